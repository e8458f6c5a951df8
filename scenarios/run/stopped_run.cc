#include "scenarios/run/stopped_run.h"

#include <fmt/format.h>

#include "models/core/unusable_state.h"
#include "models/network.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/gather_results.h"
#include "scenarios/run/state_transfer.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

FoundCheckpoint latest_of(UnfinishedRuns runs, const fs::path& folder) {
    if (!runs.latest()) throw InputError(folder.string() + " holds no checkpoint");
    return std::move(*runs.latest());
}

Findings write_tables_at(const Checkpoint& checkpoint, const Scenario& scenario, const models::Registry& registry,
                         RunOutput& output) {
    try {
        sim::Team alone;
        models::Network network(scenario.spec, registry, alone,
                                {.saved = saved_states(checkpoint.run, checkpoint.parts, alone)});
        SharePacker packer;
        return gather_results(network, packer, scenario, alone, &output);
    } catch (const models::UnusableState& state) {
        throw InputError(state.what());
    }
}

}  // namespace

StoppedRun read_stopped_run(const fs::path& folder, const models::Registry& registry, const Warn& warn) {
    FoundCheckpoint checkpoint = latest_of(find_unfinished_runs(folder, warn, [](const RecordingMark&) {}), folder);
    return {load_scenario(std::move(checkpoint.scenario), registry), checkpoint.run.at, checkpoint.provenance};
}

fs::path write_results_so_far(const fs::path& folder, const fs::path& copy, const Build& build, const Warn& warn) {
    RunOutput output(copy, build.provenance);
    const auto open_copy = [&](const RecordingMark& mark) {
        // Opening a recording cuts it back to the checkpoint.
        for (const std::string& name : list_files(folder)) {
            if (!name.starts_with(file_names::recording_prefix) || !is_checkpoint_or_recording(name)) continue;
            fs::copy_file(folder / name, copy / name, fs::copy_options::overwrite_existing);
            fs::permissions(copy / name, fs::perms::owner_write, fs::perm_options::add);
        }
        output.open_recording(mark);
    };
    FoundCheckpoint checkpoint = latest_of(find_unfinished_runs(folder, warn, open_copy), folder);
    const SavedRun& run = checkpoint.run;
    if (checkpoint.provenance != build.provenance) {
        throw InputError(fmt::format("the checkpoint in {} can be read only by {}, and this is {}", folder.string(),
                                     describe(checkpoint.provenance), describe(build.provenance)));
    }
    if (run.ranks == 0) {
        throw InputError(fmt::format("the run in {} has no checkpoint yet, so nothing to report", folder.string()));
    }
    const Scenario scenario = load_scenario(std::move(checkpoint.scenario), build.registry);
    output.begin(scenario, run, checkpoint.parts);
    const Findings findings = write_tables_at(checkpoint, scenario, build.registry, output);
    const std::string notice =
        fmt::format("the run has not ended: these figures are those of its checkpoint at {}", format_time(run.at));
    warn(located({folder.string()}, notice));

    Summary summary{findings.totals, findings.flows, findings.jobs, findings.counters, run.warnings};
    summary.earlier_parts = run.parts;
    summary.warnings.push_back(notice);
    output.write_recorded(scenario, build.registry, findings.totals.simulated);
    return output.publish(scenario, summary, false);
}

}  // namespace fmsim::scenarios
