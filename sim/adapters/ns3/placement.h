#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fmsim::sim::adapters {

/// Which rank runs each of ns-3's nodes.
struct Placement {
    /// On all ranks together: partitions the nodes that exist now. Only plain point-to-point links are cut, and the job
    /// falls back if there is none.
    static Placement of_nodes();

    std::vector<std::int32_t> rank_of;
    std::uint64_t lookahead = 0;  ///< The least delay of a cut link, in ns-3's ticks.
};

}  // namespace fmsim::sim::adapters
