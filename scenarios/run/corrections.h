// The outcomes that each release has corrected, so that `replay` can say why an older folder differs.
#pragma once

#include <string_view>
#include <vector>

#include "scenarios/load/scenario.h"

namespace fmsim::scenarios {

struct Correction {
    std::string_view release;  ///< The first that has it.
    std::string_view text;
    /// False only where it cannot have changed this scenario's results.
    bool (*can_apply)(const Scenario&);
};

/// Those of releases after `release` that can apply to the scenario.
std::vector<Correction> corrections_since(std::string_view release, const Scenario& scenario);

}  // namespace fmsim::scenarios
