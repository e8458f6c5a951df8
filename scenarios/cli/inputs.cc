#include "scenarios/cli/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "models/run/schedule.h"
#include "scenarios/cli/console.h"
#include "scenarios/load/file_snapshot.h"
#include "scenarios/load/limits.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/stopped_run.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios::cli {
namespace {

bool reads_standard_input(const Arguments& arguments) { return arguments.input == "-"; }

/// Not by opening /dev/stdin, which fails for a socket, and for a pipe that another user made.
std::string read_standard_input() {
    std::string text;
    char block[65536];
    while (const std::size_t count = std::fread(block, 1, sizeof block, stdin)) {
        text.append(block, count);
        if (text.size() > limits::scenario_bytes)
            throw InputError(
                fmt::format("the scenario is larger than the limit of {} MiB", limits::scenario_bytes >> 20));
    }
    if (std::ferror(stdin)) throw InputError(fmt::format("cannot read standard input: {}", std::strerror(errno)));
    return text;
}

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
    Source source{reads_standard_input(arguments) ? "scenario" : arguments.input, arguments.sets, arguments.plugins};
    if (!arguments.seed.empty()) source.overrides.push_back("seed=" + arguments.seed);
    return source;
}

FileSnapshot* with_standard_input(const Arguments& arguments, FileSnapshot& files) {
    if (!reads_standard_input(arguments)) return nullptr;
    files.supply(source_of(arguments).file, read_standard_input());
    return &files;
}

std::optional<PartitionFile> partition_of(const Arguments& arguments) {
    if (arguments.partition.empty()) return std::nullopt;
    if (arguments.balance == "auto")
        throw InputError("--balance auto would move nodes, and --partition holds them in place; give only one of them");
    return PartitionFile(arguments.partition, read_file(arguments.partition, {"--partition"}));
}

std::vector<std::int32_t> owners_in(const PartitionFile& file, const Scenario& scenario, int ranks) {
    for (models::NodeId node = 0; node < scenario.spec.scale_up_ports.size(); ++node) {
        if (const models::NodeId nvswitch = scenario.spec.nvswitch_of(node); nvswitch != models::none)
            file.require_together(scenario.node_names[node], scenario.node_names[nvswitch]);
    }
    return file.owners(scenario.node_names, models::channels_of(scenario.spec), ranks);
}

Scenario scenario_of(const Arguments& arguments, const models::Registry& registry) {
    if (reads_standard_input(arguments) || !std::filesystem::is_directory(arguments.input)) {
        FileSnapshot files;
        return load_source(source_of(arguments), registry, say_warning, with_standard_input(arguments, files));
    }
    Scenario scenario = scenario_in_folder(arguments, registry);
    std::ranges::for_each(scenario.warnings, say_warning);
    return scenario;
}

}  // namespace fmsim::scenarios::cli
