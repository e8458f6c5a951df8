#pragma once

#include <cstdint>
#include <span>

namespace fmsim::sim {

struct RankMemory {
    std::uint64_t peak_bytes = 0;
    /// On its machine.
    std::uint64_t available_bytes = 0;
};

/// Whether every machine has room while processes go from the ranks `before` to those `after`. A rank's memory is taken
/// to divide among its processes by their `sizes`. `machines` and `memories` are by rank.
bool move_fits_memory(std::span<const double> sizes, std::span<const std::int32_t> before,
                      std::span<const std::int32_t> after, std::span<const int> machines,
                      std::span<const RankMemory> memories);

}  // namespace fmsim::sim
