#include "scenarios/run/checkpoint_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <memory>

#include "fm/descriptor.h"
#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/run/same_scenario.h"

namespace fmsim::scenarios {
namespace {

/// It keeps the file open, since a run that is still going may give the name to its next checkpoint.
ByteSource open_checkpoint(const std::filesystem::path& path) {
    const auto unreadable = [path] {
        return InputError(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(errno)));
    };
    const auto file = std::make_shared<fm::Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status {};
    if (!*file || ::fstat(file->get(), &status) != 0) throw unreadable();
    return {static_cast<std::uint64_t>(status.st_size),
            [file, unreadable](std::uint64_t at, std::span<std::byte> into) {
                if (!read_all(file->get(), at, into)) throw unreadable();
            }};
}

}  // namespace

UnfinishedRuns find_unfinished_runs(const std::filesystem::path& folder, const Warn& warn,
                                    const std::function<void(const RecordingMark&)>& open_recording) {
    std::vector<std::string> faults;
    const auto read = [&](const std::filesystem::path& path) -> std::optional<FoundCheckpoint> {
        if (!std::filesystem::exists(path)) return std::nullopt;
        try {
            FoundCheckpoint found{parse_checkpoint(open_checkpoint(path), readers_of(path)), path};
            if (found.run.ranks > 0) open_recording(found.run.recorded);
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
