#pragma once

#include "sim/partition/graph.h"

namespace fmsim::sim {

/// Gives each group a rank, with about the `shares` of the load and a cheap cut. Homes play no part, nor do
/// tiers, which METIS takes several times as long to balance as the Refiner does.
std::vector<std::int32_t> cut_with_metis(const GroupGraph& graph, std::span<const double> shares, int seed = 1);

}  // namespace fmsim::sim
