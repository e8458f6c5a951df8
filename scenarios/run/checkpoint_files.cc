#include "scenarios/run/checkpoint_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>

#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/run/same_scenario.h"

namespace fmsim::scenarios {

UnfinishedRuns find_unfinished_runs(const std::filesystem::path& folder, const Warn& warn,
                                    const std::function<void(const RecordingMark&)>& open_recording) {
    std::vector<std::string> faults;
    const auto read = [&](const std::filesystem::path& path) -> std::optional<FoundCheckpoint> {
        if (!std::filesystem::exists(path)) return std::nullopt;
        try {
            const InputFile file = read_input(path, {}, std::numeric_limits<std::uint64_t>::max());
            FoundCheckpoint found{parse_checkpoint(bytes_of(file.bytes), file.readers), path};
            if (!found.run.states.empty()) open_recording(found.run.recorded);
            return found;
        } catch (const Damaged& damage) {
            faults.push_back(fmt::format("the checkpoint {} is damaged: {}", path.string(), damage.what()));
            return std::nullopt;
        }
    };
    UnfinishedRuns runs{read(folder / file_names::checkpoint)};
    if (!runs.saved) runs.saved = read(folder / file_names::previous_checkpoint);
    if (runs.saved && !faults.empty()) warn(faults.front() + "; going on from the checkpoint before it");
    if (runs.saved) faults.clear();

    runs.started = read(folder / file_names::work / file_names::start);
    if (!runs.started && !faults.empty())
        throw InputError(fmt::format("{}; to start again, run the scenario with --force", fmt::join(faults, "; ")));
    if (runs.started && runs.saved && runs.started->provenance == runs.saved->provenance &&
        same_scenario(runs.started->scenario, runs.saved->scenario)) {
        runs.started.reset();
    }
    return runs;
}

}  // namespace fmsim::scenarios
