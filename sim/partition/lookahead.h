// The trade between lookahead and balance: the more short channels stay uncut, the coarser are the groups.
#pragma once

#include <span>
#include <vector>

#include "sim/partition/groups.h"

namespace fmsim::sim {

/// Lookahead is worth at most this much more load on the busiest rank, or one long link to one remote node would leave
/// all the work on one rank.
inline constexpr double most_paid_for_lookahead = 1.6;

/// What can be had if no channel shorter than `lookahead` is cut.
struct Level {
    Time lookahead;
    double busiest;  ///< By least_busiest.
};

/// The levels that are worth a thought, from the shortest lookahead, which is above 0, up to `longest`. Never empty.
std::vector<Level> lookahead_levels(Groups groups, std::span<const Channel> channels, std::span<const double> shares,
                                    Time longest = never);

/// By what factor `lookahead` is expected to shorten a run. Only ratios of this mean anything.
double worth_of(Time lookahead, Time ample);

/// The least delay of a channel between two ranks.
Time lookahead_of(std::span<const std::int32_t> owners, std::span<const Channel> channels);

}  // namespace fmsim::sim
