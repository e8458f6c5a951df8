#include "sim/balance/memory.h"

#include <vector>

namespace fmsim::sim {

bool move_fits_memory(std::span<const double> sizes, std::span<const std::int32_t> before,
                      std::span<const std::int32_t> after, std::span<const int> machines,
                      std::span<const RankMemory> memories) {
    // State with the names of its fields, as both ranks hold it for a moment, over the state itself.
    constexpr double packed = 2.5;
    std::vector<double> held(machines.size()), needed(machines.size());
    for (std::size_t process = 0; process < sizes.size(); ++process) held[before[process]] += sizes[process];
    for (std::size_t process = 0; process < sizes.size(); ++process) {
        const std::int32_t from = before[process], to = after[process];
        if (from == to) continue;
        // What the sender frees is not counted on: it may stay in its pools.
        const double bytes = static_cast<double>(memories[from].peak_bytes) * sizes[process] / held[from];
        needed[machines[from]] += packed * bytes;
        needed[machines[to]] += (packed + 1) * bytes;
    }
    for (std::size_t rank = 0; rank < machines.size(); ++rank) {
        if (needed[machines[rank]] > static_cast<double>(memories[rank].available_bytes)) return false;
    }
    return true;
}

}  // namespace fmsim::sim
