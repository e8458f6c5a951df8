#include "models/trace/blame.h"

#include <algorithm>
#include <functional>

namespace fmsim::models {
namespace {

PauseChain chain_of(const std::vector<PortId>& ports, const std::map<FlowId, Time>& by_flow) {
    PauseChain chain{ports};
    for (const auto& [flow, time] : by_flow) {
        chain.time += time;
        if (flow != none) chain.flows.push_back(flow);
    }
    std::ranges::stable_sort(chain.flows, std::greater{}, [&](FlowId flow) { return by_flow.at(flow); });
    return chain;
}

}  // namespace

void add_blame(FlowTrace& trace, const ChargeTree::Sums& charges, const FlowKeys& keys, const PauseOrigins& origins) {
    std::map<PortId, Time> queues;
    std::map<FlowId, Competitor> competitors;
    // By their ports, as their numbers depend on the order in which nodes ran.
    std::map<std::vector<PortId>, std::map<FlowId, Time>> pauses;
    for (const auto& [charge, time] : charges) {
        const FlowId flow = keys.row_of(charge.flow);
        const bool is_pause = charge.pause_chain != none;
        (is_pause ? pauses[origins.chain(charge.pause_chain)][flow] : queues[charge.port]) += time;
        if (charge.flow == keys.traced() || time == Time{}) continue;
        Competitor& competitor = competitors.try_emplace(flow, Competitor{flow}).first->second;
        (is_pause ? competitor.pause : competitor.queueing) += time;
    }
    for (const auto& [port, time] : queues) trace.queues.push_back({port, time});
    for (const auto& [flow, competitor] : competitors) trace.competitors.push_back(competitor);
    for (const auto& [ports, by_flow] : pauses) trace.pauses.push_back(chain_of(ports, by_flow));
    std::ranges::stable_sort(trace.queues, std::greater{}, &QueueingCost::time);
    std::ranges::stable_sort(trace.competitors, std::greater{}, &Competitor::total);
    std::ranges::stable_sort(trace.pauses, std::greater{}, &PauseChain::time);
}

}  // namespace fmsim::models
