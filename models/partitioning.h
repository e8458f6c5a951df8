// What can be told about a run without making it.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

struct Partition {
    int ranks;
    std::vector<std::int32_t> owners;  ///< Each node's rank.
    std::uint64_t cut_links = 0;
    Time lookahead = sim::never;    ///< The least delay that a cut link ever has.
    std::size_t limiting_link = 0;  ///< The first cut link with that delay, if any link is cut.
};

/// The partition that a run on `ranks` would use.
Partition partition_for(const NetworkSpec& spec, int ranks);
/// The partition that these owners make.
Partition partition_with(const NetworkSpec& spec, std::vector<std::int32_t> owners, int ranks);

/// The most memory that the routes can take on each rank, found without computing them.
std::uint64_t route_bytes(const NetworkSpec& spec);

/// partition_for the number of ranks, at most `cores`, that is expected to finish soonest. Quick when that is 1,
/// as it is once `wants_stop` holds.
Partition choose_partition(const NetworkSpec& spec, int cores, const std::function<bool()>& wants_stop = {});

}  // namespace fmsim::models
