// The key `include`, by which scenarios share parts.
#pragma once

#include <span>

#include "scenarios/load/inputs.h"

namespace fmsim::scenarios {

/// Replaces the root's `include` by what those files have. An override of that key must come here, before all others.
void merge_includes(Node& root, std::span<const Override> overrides, Inputs& inputs);

}  // namespace fmsim::scenarios
