#pragma once

#include <filesystem>

#include "scenarios/load/scenario.h"
#include "scenarios/results/flow_spool.h"
#include "scenarios/results/job_figures.h"

namespace fmsim::scenarios {

/// Writes those of collectives.csv, iterations.csv, calls.csv and timeline.csv that the scenario's jobs need. `end` is
/// the time that the run reached.
JobFigures write_job_tables(const std::filesystem::path& folder, const Scenario& scenario, const FlowSpool& spool,
                            sim::Time end);

}  // namespace fmsim::scenarios
