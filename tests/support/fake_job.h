#pragma once

#include <fmsim/fm/endpoint.h>

#include <cstdint>
#include <functional>

#include "sim/team.h"

namespace fmsim::test {

/// Runs `body` as each rank of a job whose transport delays, stalls and interleaves peers as `seed` decides. The ranks
/// take turns on the calling thread, so a seed replays exactly and they may share variables. Rethrows the first
/// exception of any rank, and throws if the ranks all wait for each other.
void run_endpoints(int ranks, std::uint64_t seed, const std::function<void(fm::Endpoint&)>& body);

void run_ranks(int ranks, std::uint64_t seed, const std::function<void(sim::Team&)>& body);

/// The same, but the team is some of the ranks of a larger job, in an order that `seed` decides. The others are a team
/// of their own, and keep exchanging blocks for a while.
void run_among_others(int ranks, std::uint64_t seed, const std::function<void(sim::Team&)>& body);

}  // namespace fmsim::test
