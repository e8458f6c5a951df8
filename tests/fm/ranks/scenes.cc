#include <fmt/format.h>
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

void wait_in_vain(Job& job) { job.endpoint().wait(); }

/// After some traffic, the ranks that this does not name go on to close.
void wait_in_mixed_calls(Job& job) {
    fm::Endpoint& endpoint = job.endpoint();
    endpoint.set_handler(0, [](fm::Message&) {});
    endpoint.remove_handler(endpoint.add_handler([](fm::Message&) {}));
    for (int to = 0; to < job.size(); ++to) {
        endpoint.send(to, 0, std::vector<std::byte>(job.rank() << 20));
        endpoint.send(to, fm::max_handlers / 2);
    }
    endpoint.barrier();
    if (job.rank() == 0) endpoint.barrier();
    if (job.rank() == 2) endpoint.wait();
    if (job.rank() == 3) {
        const fm::CallName outer(endpoint, "Library::call"), inner(endpoint, "Library::inner_call");
        endpoint.barrier(7);
    }
}

/// Every rank comes to report that it is blocked, but never all at once.
void take_long_turns(Job& job) {
    bool my_turn = job.rank() == 0;
    job.endpoint().set_handler(0, [&](fm::Message&) { my_turn = true; });
    while (!my_turn) job.endpoint().wait();
    if (job.rank() < 2) std::this_thread::sleep_for(2700ms);
    if (!is_last(job)) job.endpoint().send(job.rank() + 1, 0);
    job.endpoint().barrier();
}

/// The kernel's list of symbols has several megabytes.
void have_read_little(Job&) {
    std::ifstream counts("/proc/self/io");
    std::string name;
    std::size_t bytes = 0;
    EXPECT(counts >> name >> bytes && name == "rchar:" && bytes < 2'000'000);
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
    return {{"wait", wait_for_ever},
            {"meet", meet_for_ever},
            {"work", work_for_ever},
            {"keep-probing", probe_for_ever},
            {"slow", work_past_the_timeout},
            {"give-up", give_up},
            {"leave", leave_early},
            {"await-signal", await_signal},
            {"routes", show_routes},
            {"chat", chat_without_waiting},
            {"read-little", have_read_little},
            {"wait-in-vain", wait_in_vain},
            {"mixed-calls", wait_in_mixed_calls},
            {"long-turns", take_long_turns},
            {"busy-receivers", busy_receivers},
            {"busy-clients", busy_clients},
            {"busy-senders", busy_senders}};
}

}  // namespace fmsim::test
