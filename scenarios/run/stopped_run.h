// Looking into a run that has not ended. Its folder is only read, so the run may even be going on.
#pragma once

#include <filesystem>

#include "scenarios/run/sources.h"

namespace fmsim::scenarios {

struct StoppedRun {
    Scenario scenario;
    sim::Time reached{};
    Provenance provenance;
};

/// Requires has_unfinished_run. Throws InputError.
StoppedRun read_stopped_run(const std::filesystem::path& folder, const models::Registry& registry, const Warn& warn);

/// Writes what the run in `folder` had measured at its last checkpoint to the new folder `copy`, and returns the
/// results there. Requires has_unfinished_run. Throws InputError, as for a checkpoint of another build.
std::filesystem::path write_results_so_far(const std::filesystem::path& folder, const std::filesystem::path& copy,
                                           const Build& build, const Warn& warn);

}  // namespace fmsim::scenarios
