#pragma once

#include <filesystem>

#include "scenarios/results/folder.h"
#include "scenarios/results/recording.h"
#include "scenarios/results/summary.h"
#include "scenarios/run/checkpoint_files.h"

namespace fmsim::scenarios {

/// All that rank 0 keeps on disk for one run: its recording, its checkpoints and in the end its results.
class RunOutput {
public:
    /// `path` and `is_new` are those of ResultsFolder.
    RunOutput(const std::filesystem::path& path, Provenance provenance, bool is_new = false);

    ResultsFolder& folder() { return folder_; }

    /// Goes on with the recording in this folder. Throws Damaged.
    void open_recording(const RecordingMark& mark);
    /// Comes before the calls below, and finds what would make them fail where that can be known. A run with states
    /// must have had its recording opened; `checkpoint` is the file that they came from. One without leaves the
    /// folder's checkpoints alone until it has one of its own.
    void begin(const Scenario& scenario, const SavedRun& from, const std::filesystem::path& checkpoint = {});

    void record(models::Observations observations) { recording_.append(std::move(observations)); }
    /// Fills in `run.recorded`.
    void save(const ResolvedScenario& scenario, SavedRun run);

    /// Stages every file but the summary and the report.
    void write_tables(const Scenario& scenario, const models::Registry& registry, const models::Results& results);
    /// Fills in `summary.files` and `summary.provenance`, and puts the results in place: in partial/ if the summary
    /// says so. With `durable`, they are on disk before that. Returns the folder that has them.
    std::filesystem::path publish(const Scenario& scenario, Summary& summary, bool durable);
    /// Adds the report to the published results, or else warns.
    void add_report(const std::filesystem::path& published, const Scenario& scenario, const models::Results& results,
                    const Warn& warn) const;

private:
    DraftFile write_draft(const ResolvedScenario& scenario, const SavedRun& run) const;

    ResultsFolder folder_;
    Provenance provenance_;
    Recording recording_;
    /// The file of this run's latest sound checkpoint. Empty before its first.
    std::filesystem::path latest_;
};

}  // namespace fmsim::scenarios
