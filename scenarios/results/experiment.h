#pragma once

#include <filesystem>
#include <string>

#include "scenarios/results/summary.h"

namespace fmsim::scenarios {

/// A scenario with its inputs, in short, and its seed apart. It compares only within one release, which spells
/// scenarios in one way.
struct Experiment {
    std::string hash;
    std::string seed;
};

Experiment experiment_of(const ResolvedScenario& scenario);
/// That of a results folder, without loading it. Throws InputError if a file is missing.
Experiment experiment_of(const std::filesystem::path& results, const StoredSummary& summary);

}  // namespace fmsim::scenarios
