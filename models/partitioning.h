// What can be told about a run without making it.
#pragma once

#include <cstdint>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

struct Partition {
    std::vector<std::int32_t> owners;  ///< Each node's rank.
    std::uint64_t cut_links = 0;
    Time lookahead = sim::never;    ///< The least delay that a cut link ever has.
    std::size_t limiting_link = 0;  ///< The first cut link with that delay, if any link is cut.
};

/// The partition that a run on `ranks` would use.
Partition partition_for(const NetworkSpec& spec, int ranks);

/// The memory that the routes take on each rank, found without computing them.
std::uint64_t route_bytes(const NetworkSpec& spec);

/// How many ranks, at most `cores`, are expected to finish soonest. Quick when the answer is 1.
int choose_ranks(const NetworkSpec& spec, int cores);

}  // namespace fmsim::models
