#pragma once

#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// The traffic that routes are needed for.
struct Destinations {
    /// By node: whether packets go to it.
    std::vector<bool> wanted;
    /// Packets travel only between the two ends of each of the spec's flows. Otherwise they may come from any node.
    bool of_flows_only = false;
};

/// Where the flows and programs of `spec` send to, acknowledgements included.
Destinations destinations_of(const NetworkSpec& spec);
Destinations all_destinations(const NetworkSpec& spec);

/// The node that sees the dependency met.
NodeId witness_of(const NetworkSpec& spec, const Dependency& dependency);

}  // namespace fmsim::models
