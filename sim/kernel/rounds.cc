#include "sim/kernel/rounds.h"

#include <chrono>
#include <limits>

#include "sim/kernel/kernel.h"

namespace fmsim::sim {
namespace {

constexpr std::uint64_t unbounded = std::numeric_limits<std::uint64_t>::max();
/// A rank that is alone reads the clock once in this many events.
constexpr std::uint64_t events_between_looks = 1 << 14;

}  // namespace

Rounds::Rounds(Team& team, Protocol protocol, Stepper& stepper, const Placement& placement, Time start)
    : team_(team), protocol_(protocol), stepper_(stepper) {
    follow(placement, start, Part::idle);
}

void Rounds::follow(const Placement& placement, Time now, Part if_idle) {
    if (synchronizer_) synchronizer_->give_way();
    synchronizer_.reset();
    alone_ = placement.is_alone();
    neighbours_ = placement.neighbours();
    synchronizer_ = team_.synchronize(protocol_, stepper_, neighbours_, now, placement.longest_delay(),
                                      placement.is_idle() ? if_idle : Part::working);
}

Rounds::End Rounds::run(Time limit, std::chrono::nanoseconds length) {
    const Clock::time_point deadline = Clock::now() + length;
    if (alone_) {
        const End end = run_alone(limit, deadline);
        // It has no event before that time, so this ends the round for the idle ranks.
        if (team_.size() > 1) synchronizer_->request(end.reached, false);
        return end;
    }
    // On a busy machine a window with few events can take milliseconds, so the clock is read for each.
    for (bool wants_pause = false;; wants_pause = Clock::now() >= deadline) {
        send_batches();
        const Grant grant = synchronizer_->request(limit, wants_pause);
        // Even where the round ends, the stepper may have samples to take on its way to that time.
        stepper_.run_before(grant.before, unbounded);
        // Grants go no further, so what is left would be waited for in vain.
        if (grant.before > max_time && stepper_.next_event() != never) throw_past_limit();
        if (grant.ends_round) return {grant.before, grant.next_anywhere != never};
    }
}

Rounds::End Rounds::run_alone(Time limit, Clock::time_point deadline) {
    for (;;) {
        const Time reached = stepper_.run_before(limit, events_between_looks);
        const bool has_events = stepper_.next_event() != never;
        if (reached >= limit || (!has_events && limit == never) || Clock::now() >= deadline)
            return {reached, has_events};
    }
}

void Rounds::send_batches() {
    for (const Neighbour& neighbour : neighbours_) {
        for (;;) {
            batch_.clear();
            const Time earliest = stepper_.take_batch(neighbour.rank, batch_);
            if (earliest == never) break;
            synchronizer_->send(neighbour.rank, earliest, batch_);
        }
    }
}

}  // namespace fmsim::sim
