#include "sim/ns3/session.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "fm/job/environment.h"
#include "sim/ns3/output_files.h"
#include "sim/ns3/watcher.h"

namespace fmsim::sim::adapter {
namespace {

/// Never destroyed, as a program's static objects may use the simulator until the very end.
Session* session = nullptr;
pid_t joined_process = 0;

/// The program's own static objects, its open files among them, are destroyed before this runs.
[[gnu::destructor]] void on_exit() { Session::finish(); }

}  // namespace

Session::Session()
    : job_(fm::Job::join({.compatibility = "the ns-3 adapter"})), team_(job_.endpoint(), "ns3::Simulator") {}

Session& Session::get() {
    if (session) return *session;
    try {
        if (const auto watcher = fm::number_variable(watcher_variable); watcher > 0)
            kill(static_cast<pid_t>(*watcher), joined_signal);
        session = new Session;
    } catch (const fm::Error& error) {
        leave(error.what(), error.code() == fm::ErrorCode::bad_setup ? 2 : 1);
    }
    joined_process = getpid();
    // What the program starts, such as gnuplot, is no rank.
    unsetenv("LD_PRELOAD");
    return *session;
}

std::vector<std::string> Session::all_gather(const std::string& text) {
    const auto bytes = std::as_bytes(std::span(text));
    std::vector<std::string> texts;
    for (const Bytes& block : team_.all_gather({bytes.begin(), bytes.end()}))
        texts.emplace_back(reinterpret_cast<const char*>(block.data()), block.size());
    return texts;
}

void Session::agree(const std::string& step) {
    const auto steps = all_gather(step);
    for (std::size_t rank = 1; rank < steps.size(); ++rank)
        if (steps[rank] != steps[0])
            fail(fmt::format("the ranks of an ns-3 program must all do the same, but rank 0 {} while rank {} {}",
                             steps[0], rank, steps[rank]));
}

void Session::note(const std::string& message) const {
    if (team_.rank() == 0) fmt::print(stderr, "fmsim: {}\n", message);
}

void Session::fail(const std::string& message) {
    job_.fail(message);
    leave(message, 1);
}

void Session::leave(const std::string& message, int exit_status) {
    std::cout.flush();
    std::fflush(nullptr);
    fmt::print(stderr, "fmsim: {}\n", message);
    std::_Exit(exit_status);
}

void Session::finish() {
    if (!session || getpid() != joined_process) return;
    std::cout.flush();
    std::fflush(nullptr);
    if (session->running_ && session->team_.size() > 1)
        session->fail(fmt::format("rank {} called exit during Simulator::Run", session->team_.rank()));
    session->guard([] {
        session->team_.enter("exit");
        session->agree("exits");
        settle_output_files(*session);
        session->job_.close();
    });
}

}  // namespace fmsim::sim::adapter
