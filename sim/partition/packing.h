// Balance without regard for traffic. `shares` has each rank's part of the load: all above 0, and 1 in all.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fmsim::sim {

/// Gives each item a rank: heaviest first, each to the rank that has the most room.
std::vector<std::int32_t> pack(std::span<const double> load, std::span<const double> shares);

/// The most load for its share that any rank has. With perfect balance, that is the sum of `load`.
double busiest(std::span<const double> load, std::span<const std::int32_t> rank_of, std::span<const double> shares);

/// About the least that `busiest` can be.
double least_busiest(std::vector<double> load, std::span<const double> shares);

}  // namespace fmsim::sim
