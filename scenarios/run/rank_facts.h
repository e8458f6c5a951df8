#pragma once

#include "scenarios/results/summary.h"
#include "sim/team.h"

namespace fmsim::fm {
class Job;
}

namespace fmsim::models {
class Network;
}

namespace fmsim::scenarios {

/// All but the times. Only rank 0 gets `ranks` and `reports`. `job` carries the team, or is null.
RunFacts gather_run_facts(const models::Network& network, sim::Team& team, fm::Job* job);
/// Renews that figure of the facts that were gathered. All ranks call it together.
void update_peak_memory(RunFacts& run, sim::Team& team);

}  // namespace fmsim::scenarios
