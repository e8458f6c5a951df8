// What a run that came to its end left undone, and why.
#pragma once

#include <string>
#include <vector>

#include "models/results.h"
#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

/// One for each kind: senders that gave up, transfers that were cut short, and flows that were still waiting to start.
std::vector<std::string> warnings_of_unfinished(const Scenario& scenario, const models::Results& results);

/// Names a collective that no further time would have ended, and the cause. Empty if there is none.
std::string hung_collective(const Scenario& scenario, const models::Results& results);

}  // namespace fmsim::scenarios
