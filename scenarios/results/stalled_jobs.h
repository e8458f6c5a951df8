// What to say of the collectives and jobs that a run left unfinished.
#pragma once

#include <string>
#include <vector>

#include "models/stalls.h"
#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

struct StalledJobs {
    /// Names one that no further time would have ended, with the hosts that wait and the cause. Empty if there is none.
    std::string error;
    /// Where there is no error.
    std::vector<std::string> warnings;
};

StalledJobs stalled_jobs(const Scenario& scenario, const models::Stalls& stalls);

}  // namespace fmsim::scenarios
