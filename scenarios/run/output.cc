#include "scenarios/run/output.h"

#include <fmt/format.h>

#include "scenarios/report/report.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"

namespace fmsim::scenarios {

namespace fs = std::filesystem;

RunOutput::RunOutput(const fs::path& path, Provenance provenance, bool is_new)
    : folder_(path, is_new), provenance_(std::move(provenance)), recording_(path) {}

void RunOutput::open_recording(const RecordingMark& mark) {
    folder_.require_held();
    recording_ = Recording(folder_.path(), mark);
}

void RunOutput::begin(const Scenario& scenario, const SavedRun& from, const SavedParts& saved,
                      const fs::path& checkpoint) {
    folder_.begin(scenario);
    spool_ = FlowSpool(folder_.scratch());
    if (from.ranks == 0) {
        recording_ = Recording(folder_.path());
        CheckpointWriter(folder_.draft(), folder_.checkpoint_mode(), provenance_, scenario.resolved, from)
            .finish()
            .rename_to(folder_.start());
    } else {
        saved.for_each_block_of_shares([&](std::span<const std::byte> block) { spool_.append(block); });
        latest_ = checkpoint;
        fs::remove(folder_.start());
    }
    // The recording makes its file when it has something to write, and would make it for anyone to read.
    if (records_anything(scenario.spec.record) && folder_.results_mode() != fs::perms(0666) &&
        !fs::exists(recording_.path())) {
        write_file(recording_.path(), {}, folder_.results_mode());
    }
}

std::unique_ptr<CheckpointWriter> RunOutput::begin_checkpoint(const ResolvedScenario& scenario, SavedRun run) {
    run.recorded = recording_.mark();
    recording_.sync();
    auto checkpoint =
        std::make_unique<CheckpointWriter>(folder_.draft(), folder_.checkpoint_mode(), provenance_, scenario, run);
    spool_.for_each_block([&](const sim::Bytes& block) { checkpoint->add_shares(block); });
    return checkpoint;
}

void RunOutput::finish_checkpoint(CheckpointWriter& checkpoint) {
    const fs::path current = folder_.path() / file_names::checkpoint;
    const fs::path previous = folder_.path() / file_names::previous_checkpoint;
    DraftFile& draft = checkpoint.finish();

    folder_.require_held();
    // A damaged checkpoint, or one of the run that --force replaces, must not be kept as the one before this.
    // The user may have removed the latest, to make room.
    if (latest_ == current && fs::exists(current)) {
        fs::rename(current, previous);
        latest_ = previous;
    }
    draft.rename_to(current);
    if (latest_.empty()) folder_.remove_checkpoints_except({current, recording_.path()});
    latest_ = current;
    sync_to_disk(folder_.path());
    fs::remove(folder_.start());
}

void RunOutput::write_recorded(const Scenario& scenario, const models::Registry& registry, sim::Time end) {
    folder_.require_held();
    recording_.write_files(folder_.staging(), scenario, registry, end);
}

fs::path RunOutput::publish(const Scenario& scenario, Summary& summary, bool durable) {
    summary.files = folder_.staged_files();
    summary.provenance = provenance_;
    write_summary(folder_.staging() / file_names::summary, scenario, summary);
    if (durable) folder_.sync_staged();
    if (summary.partial) {
        folder_.commit_partial();
        return folder_.path() / file_names::partial;
    }
    folder_.commit();
    return folder_.path();
}

void RunOutput::add_report(const fs::path& published, RunReport& report, const Warn& warn) const {
    const fs::path page = published / file_names::report;
    try {
        folder_.require_held();
        write_file(page, {}, folder_.results_mode());
        report.write(published);
    } catch (const std::exception& error) {
        std::error_code ignored;
        if (folder_.held()) fs::remove(page, ignored);
        warn(fmt::format("the results in {} are whole, but have no report: {}; fmsim report can add it",
                         published.string(), error.what()));
    }
}

}  // namespace fmsim::scenarios
