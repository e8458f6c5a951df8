#include "models/routing/destinations.h"

namespace fmsim::models {

NodeId witness_of(const NetworkSpec& spec, const Dependency& dependency) {
    const FlowSpec flow = spec.flows[dependency.flow];
    return dependency.when == Completion::received ? flow.to : flow.from;
}

Destinations destinations_of(const NetworkSpec& spec) {
    if (spec.drive.driver != Driver::nobody) return all_destinations(spec);
    std::vector<bool> wanted(spec.nodes.size());
    FlowList::Iterator next = spec.flows.begin();
    for (std::uint32_t connection = 0; connection < spec.flows.connections(); ++connection) {
        next.skip_to(spec.flows.flow_on(connection));
        const FlowSpec flow = *next;
        wanted[flow.to] = true;
        if (spec.traits_of(flow).ack_bytes > 0) wanted[flow.from] = true;
    }
    for (const ProgramSpec& program : spec.programs) {
        for (const NodeId host : program.hosts) wanted[host] = true;
    }
    bool has_signals = false;
    for (const Dependency& dependency : spec.dependencies) {
        const NodeId goal = spec.triggers[dependency.trigger].node;
        if (goal != witness_of(spec, dependency)) has_signals = wanted[goal] = true;
    }
    return {std::move(wanted), spec.programs.empty() && !has_signals};
}

Destinations all_destinations(const NetworkSpec& spec) { return {std::vector<bool>(spec.nodes.size(), true)}; }

}  // namespace fmsim::models
