#pragma once

#include <vector>

#include "models/routing/routes.h"
#include "models/run/traffic_sample.h"
#include "sim/partition.h"

namespace fmsim::models {

/// The events that a spec's traffic is expected to cause, for the partitioner.
struct Workload {
    Workload(const Topology& topology, const Routes& routes, const TrafficSample& flows);
    Workload(const Topology& topology, const Routes& routes)
        : Workload(topology, routes, TrafficSample(topology.spec())) {}

    std::vector<std::int32_t> partition(int ranks) const;

    /// By node.
    std::vector<double> load;
    /// By link.
    std::vector<sim::Channel> channels;
    /// The sum of `load`.
    double events = 0;
    /// About how long the traffic lasts.
    double seconds = 0;
};

}  // namespace fmsim::models
