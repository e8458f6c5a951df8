// The key `after`, by which collectives and other jobs follow each other.
#pragma once

#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

/// Makes each job wait for those of its `after`, which may stand later in the list.
void chain_jobs(TrafficContext& context);

}  // namespace fmsim::scenarios
