// What a driver reads of its run.
#include <fmt/format.h>

#include "scenarios/drive/driven_state.h"

namespace fmsim::scenarios {

void DrivenRun::State::note_ends(const models::FlowShares& shares) {
    for (const models::SinkShare& sink : shares.sinks) {
        Time& finish = flow_states[static_cast<FlowId>(sink.flow)].finish;
        finish = std::min(finish, sink.finish);
    }
    for (const models::SourceShare& source : shares.sources) {
        models::FlowState& state = flow_states[static_cast<FlowId>(source.flow)];
        state.start = source.start;
        state.ended = source.ended;
        state.sent_packets = source.sent_packets;
        state.retransmits = source.retransmits;
        state.timeouts = source.timeouts;
        const models::FlowSpec flow = scenario.spec.flows[static_cast<FlowId>(source.flow)];
        state.acked_bytes = source.acked_packets * models::unit_of_progress(scenario.spec, flow);
        if (flow.bytes != 0) state.acked_bytes = std::min(state.acked_bytes, flow.bytes);
    }
}

std::uint64_t DrivenRun::digest() { return state_->idle().digest(); }

std::vector<PortId> DrivenRun::ports_between(NodeId from, NodeId to) const {
    std::vector<PortId> ports;
    std::ranges::copy_if(state_->driven.graph().ports_of(state_->checked(from)), std::back_inserter(ports),
                         [&](PortId port) { return scenario().spec.peer_of(port) == to; });
    return ports;
}

models::PortState DrivenRun::read_port(PortId port) {
    if (port / 2 >= scenario().spec.links.size()) throw std::out_of_range("there is no such link");
    return state_->steered().read_port(port);
}

models::FlowState DrivenRun::read_flow(FlowId flow) {
    const models::NetworkSpec& spec = scenario().spec;
    if (flow >= spec.flows.size())
        throw std::out_of_range(fmt::format("there is no flow {}: the run has {}", flow, spec.flows.size()));
    const auto known = state_->flow_states.find(flow);
    models::FlowState state = known == state_->flow_states.end() ? models::FlowState{} : known->second;
    state_->steered().read_flow(flow, state);
    if (state.ended != sim::never) return state;
    if (state.hold.window_bytes != 0) state.window_bytes = state.hold.window_bytes;
    if (state.hold.rate != models::BitRate{}) state.pacing_rate = state.hold.rate;
    return state;
}

}  // namespace fmsim::scenarios
