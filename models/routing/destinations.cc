#include "models/routing/destinations.h"

namespace fmsim::models {

Destinations destinations_of(const NetworkSpec& spec) {
    if (spec.drive.driver != Driver::nobody) return all_destinations(spec);
    std::vector<bool> wanted(spec.nodes.size());
    for (const FlowSpec& flow : spec.flows) {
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
