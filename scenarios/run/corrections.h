// The outcomes that each release has corrected, so that `replay` can say why an older folder differs.
#pragma once

#include <string_view>
#include <vector>

#include "scenarios/load/scenario.h"
#include "scenarios/results/summary.h"

namespace fmsim::scenarios {

struct Correction {
    std::string_view release;  ///< The first that has it.
    std::string_view text;
};

/// Those of later releases that can have changed the `stored` results of the scenario.
std::vector<Correction> corrections_to(const StoredSummary& stored, const Scenario& scenario);

}  // namespace fmsim::scenarios
