#pragma once

#include <filesystem>

#include "scenarios/results/flow_spool.h"
#include "scenarios/results/folder.h"
#include "scenarios/results/recording.h"
#include "scenarios/results/summary.h"
#include "scenarios/run/checkpoint_files.h"

namespace fmsim::scenarios {

class RunReport;

/// All that rank 0 keeps on disk for one run: its spool, its recording, its checkpoints and in the end its results.
class RunOutput {
public:
    /// `path` and `is_new` are those of ResultsFolder.
    RunOutput(const std::filesystem::path& path, Provenance provenance, bool is_new = false);

    ResultsFolder& folder() { return folder_; }
    FlowSpool& spool() { return spool_; }

    /// Goes on with the recording in this folder. Throws Damaged.
    void open_recording(const RecordingMark& mark);
    /// Comes before the calls below, and finds what would make them fail where that can be known. A run with states
    /// must have had its recording opened; `checkpoint` is the file that has them and `saved`. One without leaves the
    /// folder's checkpoints alone until it has one of its own.
    void begin(const Scenario& scenario, const SavedRun& from, const SavedParts& saved,
               const std::filesystem::path& checkpoint = {});

    void record(models::Observations observations) { recording_.append(std::move(observations)); }
    /// A checkpoint that lacks only the ranks' states. Fills in `run.recorded`.
    std::unique_ptr<CheckpointWriter> begin_checkpoint(const ResolvedScenario& scenario, SavedRun run);
    void finish_checkpoint(CheckpointWriter& checkpoint);

    /// Stages the series and captures up to `end`.
    void write_recorded(const Scenario& scenario, const models::Registry& registry, sim::Time end);
    /// Fills in `summary.files` and `summary.provenance`, and puts the results in place: in partial/ if the summary
    /// says so. With `durable`, they are on disk before that. Returns the folder that has them.
    std::filesystem::path publish(const Scenario& scenario, Summary& summary, bool durable);
    /// Adds the report to the published results, or else warns.
    void add_report(const std::filesystem::path& published, RunReport& report, const Warn& warn) const;

private:
    ResultsFolder folder_;
    Provenance provenance_;
    Recording recording_;
    FlowSpool spool_;
    /// The file of this run's latest sound checkpoint. Empty before its first.
    std::filesystem::path latest_;
};

}  // namespace fmsim::scenarios
