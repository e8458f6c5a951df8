#pragma once

#include "models/switch/forwarding.h"

namespace fmsim::models {

/// Takes the news for a trigger to the trigger's node. It goes from neighbour to neighbour, as all events must, and
/// takes each link's delay. It is no packet: it has no size, never queues, and is never dropped.
class TriggerSignals {
public:
    TriggerSignals(RankContext& rank, const Forwarding& forwarding) : rank_(rank), forwarding_(forwarding) {}

    /// From the node that is acting, which is not the trigger's: makes the next `trigger_signal` event on the way.
    void pass_on(std::uint32_t trigger);

private:
    void send(std::uint32_t trigger, Time delay, NodeId to);

    RankContext& rank_;
    const Forwarding& forwarding_;
};

}  // namespace fmsim::models
