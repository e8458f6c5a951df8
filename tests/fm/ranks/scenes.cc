#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/fm/ranks/cases.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using fm::Job;

bool is_last(const Job& job) { return job.rank() == job.size() - 1; }

/// Writes rankR.pid once all ranks run.
void announce(Job& job) {
    job.endpoint().barrier();
    const std::string name = fmt::format("rank{}.pid", job.rank());
    std::ofstream(name + ".new") << ::getpid();
    std::rename((name + ".new").c_str(), name.c_str());
}

/// With a time limit, or it would be a deadlock.
void wait_for_ever(Job& job) {
    announce(job);
    for (;;) job.endpoint().wait_for(1h);
}

void meet_for_ever(Job& job) {
    announce(job);
    for (;;) job.endpoint().barrier();
}

void work_for_ever(Job& job) {
    announce(job);
    for (;;) std::this_thread::sleep_for(1s);
}

void probe_for_ever(Job& job) {
    announce(job);
    while (!job.endpoint().probe(job.size() - 1)) std::this_thread::sleep_for(1ms);
}

void chat_without_waiting(Job& job) {
    job.endpoint().set_handler(0, [](fm::Message&) {});
    announce(job);
    for (;; std::this_thread::sleep_for(5ms)) {
        for (int to = 0; to < job.size(); ++to) job.endpoint().send(to, 0);
        job.endpoint().extract();
    }
}

void work_past_the_timeout(Job& job) {
    if (is_last(job)) std::this_thread::sleep_for(1500ms);
}

void give_up(Job& job) {
    job.endpoint().barrier();
    if (is_last(job)) job.fail("the input is wrong", 7);
    job.endpoint().barrier();
}

void leave_early(Job& job) {
    if (is_last(job)) throw fm::Error(fm::ErrorCode::bad_call, "thrown past the job");
}

/// Every rank waits for SIGUSR1, and the job then ends normally.
void await_signal(Job& job) {
    static volatile std::sig_atomic_t signalled = 0;
    std::signal(SIGUSR1, [](int) { signalled = 1; });
    announce(job);
    while (signalled == 0) job.endpoint().wait_for(5ms);
}

void show_routes(Job& job) {
    std::string routes;
    for (int rank = 0; rank < job.size(); ++rank) {
        const fm::PeerCounters counters = job.endpoint().counters(rank);
        routes += fmt::format(" {}", counters.messages_received > 0 ? counters.transport : "unused");
    }
    fmt::print("rank {} on {}:{}\n", job.rank(), job.host_of(job.rank()), routes);
}

}  // namespace

std::map<std::string, Case> scenes() {
    return {{"wait", wait_for_ever},          {"meet", meet_for_ever},         {"work", work_for_ever},
            {"keep-probing", probe_for_ever}, {"slow", work_past_the_timeout}, {"give-up", give_up},
            {"leave", leave_early},           {"await-signal", await_signal},  {"routes", show_routes},
            {"chat", chat_without_waiting}};
}

}  // namespace fmsim::test
