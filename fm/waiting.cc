// The calls of an endpoint that block, and how they pass the time.
#include <sched.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "fm/engine.h"

namespace fmsim::fm {
namespace {

using namespace std::chrono_literals;

constexpr int polls_before_timing = 32;
constexpr std::chrono::nanoseconds spin_time = 10us;
/// Waking from sleep takes tens of microseconds, which is little beside a wait this long.
constexpr std::chrono::nanoseconds yield_time = 1ms;
/// A yielding rank looks busy to the scheduler, which then moves no work to its core.
constexpr std::chrono::nanoseconds crowded_yield_time = 50us;
constexpr std::chrono::nanoseconds longest_nap = 2ms;
constexpr std::chrono::nanoseconds longest_sleep = 500ms;
/// Shorter waits are common, and each report costs rank 0 a little.
constexpr std::chrono::nanoseconds wait_before_report = 2s;
/// Of the barrier that closes a job.
constexpr std::uint32_t closing = UINT32_MAX;

void pause_processor() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// Returns whether the whole time passed.
bool sleep_on(std::vector<pollfd>& descriptors, std::chrono::nanoseconds time) {
    const timespec limit{time / 1s, (time % 1s).count()};
    return ::ppoll(descriptors.data(), descriptors.size(), &limit, nullptr) == 0;
}

}  // namespace

template <class Done>
bool Endpoint::Engine::wait_until(Done done, Duration limit) {
    const bool endless = limit == Duration::max();
    const Duration start = endless ? 0ns : clock_.now();
    Duration idle_since = {};
    bool report_due = false;
    // Most waits are over in a few polls, and never read the clock.
    const int quick_polls = crowded_ || limit < spin_time ? 0 : polls_before_timing;
    for (std::int64_t idle_polls = 0; !done();) {
        const bool moved = progress();
        if (done()) break;
        if (moved) idle_polls = 0;
        if (moved && endless) continue;
        if (!moved && idle_polls++ < quick_polls) {
            pause_processor();
            continue;
        }
        const Duration now = clock_.now();
        if (now - start >= limit) return false;
        if (idle_polls <= quick_polls + 1) {
            idle_since = now;
            report_due = endless;
        }
        if (report_due && now - idle_since >= wait_before_report) report_due = !try_report_blocked();
        if (!moved && rest(now, now - idle_since, limit - (now - start))) idle_polls = 0;
    }
    return true;
}

// Returns whether anything moved.
bool Endpoint::Engine::rest(Duration now, Duration waited, Duration limit) {
    if (std::exchange(shares_core_, false) || waited >= (crowded_ ? crowded_yield_time : yield_time))
        return sleep(waited, limit);
    if (!crowded_ && waited < spin_time) return false;
    if (!yields_.allows(now)) return sleep(waited, limit);
    ::sched_yield();
    const Duration after = clock_.now();
    yields_.note_yield(now, after);
    // Two ranks that take turns on one core may stay there for long. A sleeper is woken on an idle core.
    shares_core_ = !crowded_ && after - now > spin_time;
    return false;
}

// Returns whether anything moved.
bool Endpoint::Engine::sleep(Duration waited, Duration limit) try {
    ++sleeps_;
    struct Awaken {
        std::vector<Transport*>& transports;
        ~Awaken() {
            for (Transport* transport : transports) transport->end_sleep();
        }
    } const awaken{transports_};
    descriptors_.assign(1, {supervisor_.alarm(), POLLIN, 0});
    bool will_be_woken = true;
    for (Transport* transport : transports_) will_be_woken &= transport->begin_sleep(descriptors_);

    const bool was_unflushed = unflushed_;
    const auto moved = [&] { return progress() || unflushed_ != was_unflushed; };
    if (moved()) return true;
    // Nothing wakes us when a turn has been idle for too long.
    if (!requests_to_send_.empty()) limit = std::min(limit, longest_idle_turn / 4);
    if (!will_be_woken) {
        sleep_on(descriptors_, std::min({waited / 8, longest_nap, limit}));
        return false;
    }
    // A shared-memory sender spares itself a fence, so it may miss that we are falling asleep at that very moment.
    // Its frame is found after this nap; later senders see that we sleep.
    const Duration nap = std::min(longest_nap, limit);
    if (!sleep_on(descriptors_, nap)) return false;
    if (moved()) return true;
    sleep_on(descriptors_, std::min(longest_sleep, limit - nap));
    return false;
} catch (const PeerUnreachable& peer) {
    supervisor_.lose(peer);
}

bool Endpoint::Engine::try_report_blocked() {
    if (!backlogged_.empty() || unflushed_ || inbox_.size() > 0) return false;
    BlockedRank report(rank_, outer_call_ != nullptr ? outer_call_ : waiting_call_);
    for (int rank = 0; rank < size(); ++rank) {
        const Peer& peer = peers_[rank];
        report.count(rank, peer.counters.messages_sent + peer.others_sent,
                     peer.counters.messages_received + peer.others_handled);
    }
    report_blocked_(report);
    return true;
}

bool Endpoint::Engine::wait_for_message(Duration limit) {
    const std::size_t handled_before = handled_bytes_;
    return wait_until([&] { return handled_bytes_ != handled_before; }, limit);
}

// Two ranks can fill each other's queues at once. Unless each keeps receiving while it waits, neither ever drains.
template <class Done>
void Endpoint::Engine::stall(Peer& peer, Done done) {
    const Duration start = clock_.now();
    ++peer.counters.stalls;
    waiting_call_ = "Endpoint::send";
    wait_until(done);
    peer.counters.blocked += clock_.now() - start;
}

void Endpoint::Engine::wait_until_sent(Peer& peer) {
    Outgoing& message = peer.backlog.back();
    const std::uint64_t goal = peer.backlog_sent + peer.backlog.size();
    try {
        stall(peer, [&] { return peer.backlog_sent >= goal; });
    } catch (...) {
        // If it was a handler that threw, the message still goes, but its sender's memory is about to be unwound.
        if (peer.backlog_sent < goal) keep_copy(message);
        throw;
    }
}

void Endpoint::Engine::wait_for_room(Peer& peer) {
    // The grant has usually come, and only has to be read.
    progress();
    if (peer.unanswered > 1) stall(peer, [&] { return peer.unanswered <= 1; });
}

void Endpoint::Engine::handle_own_flood() {
    stall(peers_[rank_], [&] { return !inbox_.is_paused(rank_); });
    progress();
}

void Endpoint::Engine::flush() {
    try {
        flush_transports();
    } catch (const PeerUnreachable& peer) {
        supervisor_.lose(peer);
    }
    wait_until([&] { return backlogged_.empty() && !unflushed_; });
}

void Endpoint::Engine::barrier(std::uint32_t purpose, std::span<const int> members) {
    if (barrier_steps_sent_ > 0 && purpose != barrier_purpose_) complete_barrier();
    barrier_purpose_ = purpose;
    barrier_members_.resize(members.size());
    std::ranges::rotate_copy(members, std::ranges::find(members, rank_), barrier_members_.begin());
    complete_barrier();
}

int Endpoint::Engine::barrier_member(int distance) const {
    return barrier_members_.empty() ? (rank_ + distance) % size() : barrier_members_[distance];
}

// A dissemination barrier: at step k each rank tells the one 2^k above it. Those ranks get the word behind whatever
// was sent to them before. Any other rank that was sent something must first confirm that it has handled it.
// Ranks whose purposes differ go on waiting, and the report of the deadlock names their calls.
void Endpoint::Engine::complete_barrier() {
    if (barrier_steps_sent_ == 0) confirm_sends();
    for (int& step = barrier_steps_done_; (1 << step) < barrier_size(); ++step) {
        if (barrier_steps_sent_ == step) {
            post_control(barrier_member(1 << step), FrameKind::barrier, step,
                         static_cast<std::int32_t>(barrier_purpose_));
            ++barrier_steps_sent_;
        }
        std::vector<std::uint32_t>& arrivals = peers_[barrier_member(barrier_size() - (1 << step))].barrier_arrivals;
        wait_until([&] { return !arrivals.empty() && arrivals.front() == barrier_purpose_; });
        arrivals.erase(arrivals.begin());
    }
    flush();
    barrier_steps_sent_ = barrier_steps_done_ = 0;
}

void Endpoint::Engine::confirm_sends() {
    const auto confirm = [&](int distance) {
        const int to = barrier_member(distance);
        if (!std::exchange(peers_[to].sent_since_barrier, false)) return;
        if (std::has_single_bit(static_cast<unsigned>(distance))) return;
        ++awaited_fences_;
        post_control(to, FrameKind::fence);
    };
    if (barrier_members_.empty()) {
        for (const int to : sent_since_barrier_) confirm((to - rank_ + size()) % size());
    } else {
        for (int distance = 0; distance < barrier_size(); ++distance) confirm(distance);
    }
    std::erase_if(sent_since_barrier_, [&](int to) { return !peers_[to].sent_since_barrier; });
    wait_until([&] { return awaited_fences_ == 0; });
}

void Endpoint::Engine::finish() {
    if (in_handler_ || open_to_ != any)
        throw Error(ErrorCode::bad_call, "a job cannot close in a handler or a message");
    waiting_call_ = "Job::close";
    barrier(closing);
    finished_ = true;
}

}  // namespace fmsim::fm
