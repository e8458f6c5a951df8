#pragma once

#include "scenarios/load/inputs.h"
#include "scenarios/load/node.h"

namespace fmsim::scenarios {

/// Makes a scenario that 0.1.1 stored say what it meant, where its files or its `load` would now be refused as
/// ambiguous. What 0.1.1 merely misread is left to be read right. Throws InputError.
void migrate_inputs(Node& root, Inputs& inputs);

}  // namespace fmsim::scenarios
