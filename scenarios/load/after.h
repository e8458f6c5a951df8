// The key `after`, by which collectives follow each other.
#pragma once

#include "scenarios/load/entry.h"

namespace fmsim::scenarios {

/// Makes each collective wait for those of its `after`, which may stand later in the list.
void chain_collectives(TrafficContext& context);

}  // namespace fmsim::scenarios
