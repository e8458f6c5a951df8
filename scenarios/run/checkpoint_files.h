// Finding the checkpoints in a results folder.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "scenarios/run/checkpoint.h"
#include "scenarios/run/warn.h"

namespace fmsim::scenarios {

struct FoundCheckpoint : Checkpoint {
    std::filesystem::path path;
};

/// What a folder holds of runs that did not end. There are two where one was replacing the other, and was killed
/// before it had a checkpoint of its own.
struct UnfinishedRuns {
    std::optional<FoundCheckpoint> saved;    ///< The latest checkpoint that is sound.
    std::optional<FoundCheckpoint> started;  ///< The start of a run, unless `saved` is further on in the same.

    /// The run that was last at work there.
    std::optional<FoundCheckpoint>& latest() { return started ? started : saved; }
};

/// Only reads. `open_recording` is called for a checkpoint with a state that this release can read, and throws Damaged
/// to turn it down. Throws InputError if there are checkpoints, and all are damaged.
UnfinishedRuns find_unfinished_runs(const std::filesystem::path& folder, const Warn& warn,
                                    const std::function<void(const RecordingMark&)>& open_recording);

}  // namespace fmsim::scenarios
