#include "scenarios/run/output.h"

#include <fmt/format.h>

#include "scenarios/report/report.h"
#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/results/tables.h"

namespace fmsim::scenarios {

namespace fs = std::filesystem;

RunOutput::RunOutput(const fs::path& path, Provenance provenance, bool is_new)
    : folder_(path, is_new), provenance_(std::move(provenance)), recording_(path) {}

void RunOutput::open_recording(const RecordingMark& mark) {
    folder_.require_held();
    recording_ = Recording(folder_.path(), mark);
}

void RunOutput::begin(const Scenario& scenario, const SavedRun& from, const fs::path& checkpoint) {
    folder_.begin(scenario);
    if (from.states.empty()) {
        recording_ = Recording(folder_.path());
        write_draft(scenario.resolved, from).rename_to(folder_.start());
    } else {
        latest_ = checkpoint;
        fs::remove(folder_.start());
    }
    // The recording makes its file when it has something to write, and would make it for anyone to read.
    if (records_anything(scenario.spec.record) && folder_.results_mode() != fs::perms(0666) &&
        !fs::exists(recording_.path())) {
        write_file(recording_.path(), {}, folder_.results_mode());
    }
}

DraftFile RunOutput::write_draft(const ResolvedScenario& scenario, const SavedRun& run) const {
    return draft_checkpoint(folder_.draft(), folder_.checkpoint_mode(), provenance_, scenario, run);
}

void RunOutput::save(const ResolvedScenario& scenario, SavedRun run) {
    const fs::path current = folder_.path() / file_names::checkpoint;
    const fs::path previous = folder_.path() / file_names::previous_checkpoint;
    run.recorded = recording_.mark();
    recording_.sync();
    DraftFile draft = write_draft(scenario, run);

    folder_.require_held();
    // A damaged checkpoint, or one of the run that --force replaces, must not be kept as the one before this.
    if (latest_ == current) {
        fs::rename(current, previous);
        latest_ = previous;
    }
    draft.rename_to(current);
    if (latest_.empty()) folder_.remove_checkpoints_except({current, recording_.path()});
    latest_ = current;
    sync_to_disk(folder_.path());
    fs::remove(folder_.start());
}

void RunOutput::write_tables(const Scenario& scenario, const models::Registry& registry,
                             const models::Results& results) {
    folder_.require_held();
    write_flows(folder_.staging() / file_names::flows, scenario, results.flows);
    write_links(folder_.staging() / file_names::links, scenario, results.ports);
    if (!results.counters.empty()) write_counters(folder_.staging() / file_names::counters, scenario, results.counters);
    recording_.write_files(folder_.staging(), scenario, registry, results.totals.simulated);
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

void RunOutput::add_report(const fs::path& published, const Scenario& scenario, const models::Results& results,
                           const Warn& warn) const {
    const fs::path page = published / file_names::report;
    try {
        RunReport report(published, scenario, results);
        folder_.require_held();
        write_file(page, {}, folder_.results_mode());
        report.write();
    } catch (const std::exception& error) {
        std::error_code ignored;
        if (folder_.held()) fs::remove(page, ignored);
        warn(fmt::format("the results in {} are whole, but have no report: {}; fmsim report can add it",
                         published.string(), error.what()));
    }
}

}  // namespace fmsim::scenarios
