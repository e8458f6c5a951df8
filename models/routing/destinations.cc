#include "models/routing/destinations.h"

namespace fmsim::models {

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
    return {std::move(wanted), spec.programs.empty()};
}

Destinations all_destinations(const NetworkSpec& spec) { return {std::vector<bool>(spec.nodes.size(), true)}; }

}  // namespace fmsim::models
