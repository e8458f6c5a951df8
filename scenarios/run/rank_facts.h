#pragma once

#include "scenarios/results/summary.h"
#include "sim/team.h"

namespace fmsim::fm {
class Job;
}

namespace fmsim::scenarios {

/// Fills in `run.transport` and, on rank 0, `run.ranks` and `run.reports`. `job` carries the team, or is null.
void gather_rank_facts(RunFacts& run, std::uint64_t events, sim::Team& team, fm::Job* job);
/// Renews that figure of the facts that were gathered. All ranks call it together.
void update_peak_memory(RunFacts& run, sim::Team& team);

}  // namespace fmsim::scenarios
