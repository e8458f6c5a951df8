#pragma once

#include <algorithm>
#include <utility>

#include "models/trace/charges.h"
#include "models/trace/flow_trace.h"

namespace fmsim::models {

/// The time that a sender's data packets need on the narrowest link of their way.
struct LinkWork {
    Time first_copies{};
    Time resent{};
};

/// The chain of causes that leads from the flow's start to some moment, summed up. Time only enters it by a step that
/// says what it was spent on, so the parts always add up to `at` less the start.
struct CriticalPath {
    Time at{};
    TimeByCause parts{};
    /// The parts `queueing` and `pause` in detail.
    ChargeTree::Branch charges = {};
    /// Of the packet under way, and of the one that it answers. What they count as shows when the trip ends.
    Time on_links{};
    Time propagating{};
    /// What the sender had sent before that packet.
    LinkWork work_before = {};

    void spend(Cause cause, Time until) { parts.of(cause) += until - std::exchange(at, until); }

    /// The sender could send no more before `until`, and has sent `work` so far.
    void hold_sender(Cause cause, Time until, LinkWork work) {
        if (until > at) share_with_link(cause, until - std::exchange(at, until), work);
    }
    /// A reply lets the sender go on.
    void end_round_trip(Cause cause, LinkWork work) {
        share_with_link(cause, std::exchange(on_links, {}) + std::exchange(propagating, {}), work);
    }
    /// The trip was one way, and so had to be made in any case.
    void end_trip() {
        parts.of(Cause::sending) += std::exchange(on_links, {});
        parts.of(Cause::propagation) += std::exchange(propagating, {});
    }

private:
    /// A sender's wait is lost only as far as the narrowest link had nothing of the flow to carry meanwhile.
    void share_with_link(Cause cause, Time wait, LinkWork work) {
        const Time first_copies = std::min(wait, work.first_copies - work_before.first_copies);
        const Time resent = std::min(wait - first_copies, work.resent - work_before.resent);
        parts.of(Cause::sending) += first_copies;
        parts.of(Cause::retransmission) += resent;
        parts.of(cause) += wait - first_copies - resent;
        work_before = work;
    }
};

}  // namespace fmsim::models
