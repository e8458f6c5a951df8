#pragma once

#include <fmsim/scenarios/source.h>

#include "scenarios/cli/commands.h"
#include "scenarios/load/scenario.h"
#include "scenarios/run/partition_file.h"

namespace fmsim::scenarios::cli {

/// The scenario file with --set, --seed and --plugin.
Source source_of(const Arguments& arguments);
/// If the scenario is `-`, reads standard input into `files`, and returns them. Null for a scenario that is a file.
FileSnapshot* with_standard_input(const Arguments& arguments, FileSnapshot& files);

/// For `check`: that scenario, or the one in a folder with a finished or stopped run, which it then says a line about.
/// Warnings go to standard error.
Scenario scenario_of(const Arguments& arguments, const models::Registry& registry);

/// The file of --partition, if there is one.
std::optional<PartitionFile> partition_of(const Arguments& arguments);
std::vector<std::int32_t> owners_in(const PartitionFile& file, const Scenario& scenario, int ranks);

}  // namespace fmsim::scenarios::cli
