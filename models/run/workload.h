#pragma once

#include <vector>

#include "models/routing/routes.h"
#include "sim/partition.h"

namespace fmsim::models {

/// The events that a spec's traffic is expected to cause, for the partitioner.
struct Workload {
    Workload(const Topology& topology, const Routes& routes);

    std::vector<std::int32_t> partition(int ranks) const;

    /// By node.
    std::vector<double> load;
    /// By link.
    std::vector<sim::Channel> channels;
    /// About how long the traffic lasts.
    double seconds = 0;
};

/// The packets that a flow is expected to send if it has `line_rate` to itself.
double expected_packets(const NetworkSpec& spec, const FlowSpec& flow, BitRate line_rate);

}  // namespace fmsim::models
