#include "models/program/runtime/trigger_signals.h"

namespace fmsim::models {

void TriggerSignals::send(std::uint32_t trigger, Time delay, NodeId to) {
    rank_.send(Kind::trigger_signal, rank_.now() + delay, to).tag = trigger;
}

void TriggerSignals::pass_on(std::uint32_t trigger) {
    const NetworkSpec& spec = rank_.spec;
    const NodeId here = rank_.here, goal = spec.triggers[trigger].node;
    if (spec.share_server(here, goal)) return send(trigger, forwarding_.scale_up.delay(here, goal), goal);
    const Topology& topology = forwarding_.topology();
    if (const auto hops = forwarding_.walk().routes().next_hops(here, goal); !hops.empty()) {
        const Topology::Edge edge = topology.edges(here)[hops.front()];
        if (edge.peer == goal || topology.forwards(edge.peer))
            return send(trigger, topology.profile_of(edge.port).delay, edge.peer);
    }
    // It waits for the routes to change. A driver's changes do not count, as they are not known before their time.
    const Time known_until = rank_.now() - spec.routing.convergence;
    const auto next = std::ranges::upper_bound(spec.changes, known_until, {}, &LinkChange::at);
    if (next != spec.changes.end()) send(trigger, next->at - known_until, here);
}

}  // namespace fmsim::models
