#include "scenarios/cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/run/schedule.h"
#include "scenarios/cli/console.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/stopped_run.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios::cli {
namespace {

Scenario scenario_in_folder(const Arguments& arguments, const models::Registry& registry) {
    const std::string& folder = arguments.input;
    if (!source_of(arguments).overrides.empty())
        throw InputError(fmt::format("--set and --seed cannot change the run in {}; name a scenario file", folder));
    if (has_unfinished_run(folder)) {
        StoppedRun run = read_stopped_run(folder, registry, say_warning);
        if (!arguments.quiet && !arguments.json) {
            say(fmt::format("The run in {} has its checkpoint at {} of simulated time, from {}.", folder,
                            rough_time(run.reached), describe(run.provenance)));
        }
        return std::move(run.scenario);
    }
    if (const auto results = latest_results(folder)) return load_stored_run(*results, registry);
    throw InputError(folder + " is a folder, and holds no checkpoint and no results");
}

}  // namespace

Source source_of(const Arguments& arguments) {
    Source source{arguments.input, arguments.sets, arguments.plugins};
    if (!arguments.seed.empty()) source.overrides.push_back("seed=" + arguments.seed);
    return source;
}

std::optional<PartitionFile> partition_of(const Arguments& arguments) {
    if (arguments.partition.empty()) return std::nullopt;
    if (arguments.balance == "auto")
        throw InputError("--balance auto would move nodes, and --partition holds them in place; give only one of them");
    return PartitionFile(arguments.partition, read_file(arguments.partition, {"--partition"}));
}

std::vector<std::int32_t> owners_in(const PartitionFile& file, const Scenario& scenario, int ranks) {
    return file.owners(scenario.node_names, models::channels_of(scenario.spec), ranks);
}

Scenario scenario_of(const Arguments& arguments, const models::Registry& registry) {
    if (!std::filesystem::is_directory(arguments.input))
        return load_source(source_of(arguments), registry, say_warning);
    Scenario scenario = scenario_in_folder(arguments, registry);
    std::ranges::for_each(scenario.warnings, say_warning);
    return scenario;
}

}  // namespace fmsim::scenarios::cli
