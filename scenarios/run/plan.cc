#include "scenarios/run/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/results/file_names.h"
#include "scenarios/results/folder_contents.h"
#include "scenarios/run/same_scenario.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

/// Decides what to do about whatever the folder holds already.
class Planner {
public:
    Planner(const fs::path& folder, bool is_new, const Destination& destination, const Build& build, const Warn& warn)
        : folder_(folder), destination_(destination), build_(build), warn_(warn) {
        plan_.output = std::make_unique<RunOutput>(folder, build.provenance, is_new);
    }

    RunPlan run(Scenario scenario) {
        plan_.scenario = std::move(scenario);
        std::optional<FoundCheckpoint> checkpoint;
        bool ended = false;
        try {
            if (destination_.resume) checkpoint = checkpoint_of_scenario();
            ended = destination_.resume && !checkpoint && !has_checkpoint(folder_) && holds_end_of_scenario();
        } catch (const InputError&) {
            if (!destination_.force) throw;
            warn_(fmt::format("starting again, since nothing in {} can be continued", folder_.string()));
        }
        if (checkpoint) {
            require_plugins_of(*checkpoint);
            go_on_from(std::move(*checkpoint));
        } else if (ended) {
            take_up_results();
        } else {
            require_replaceable();
            start();
        }
        return std::move(plan_);
    }

    std::unique_ptr<RunOutput> claim() {
        require_replaceable();
        plan_.output->folder().require_held();
        return std::move(plan_.output);
    }

    RunPlan resume() {
        if (std::optional<FoundCheckpoint> checkpoint = std::move(unfinished_runs().latest())) {
            require_plugins_of(*checkpoint);
            plan_.scenario = load_scenario(std::move(checkpoint->scenario), build_.registry);
            for (const std::string& warning : is_ours(*checkpoint) ? checkpoint->run.warnings : plan_.scenario.warnings)
                warn_(warning);
            go_on_from(std::move(*checkpoint));
            return std::move(plan_);
        }
        const std::optional<fs::path> results = latest_results(folder_);
        if (!results) throw InputError(folder_.string() + " holds no checkpoint and no results");
        if (const std::optional<StoredSummary> summary = summary_unless_damaged(*results)) {
            accept_results(*summary);
        } else {
            plan_.scenario = load_stored_run(*results, build_.registry);
            redo_damaged(*results);
        }
        return std::move(plan_);
    }

private:
    bool is_ours(const Checkpoint& checkpoint) const { return checkpoint.provenance == build_.provenance; }

    UnfinishedRuns unfinished_runs() {
        return find_unfinished_runs(folder_, warn_,
                                    [&](const RecordingMark& mark) { plan_.output->open_recording(mark); });
    }

    std::optional<FoundCheckpoint> checkpoint_of_scenario() {
        const ResolvedScenario& wanted = plan_.scenario.resolved;
        UnfinishedRuns runs = unfinished_runs();
        for (std::optional<FoundCheckpoint>* found : {&runs.started, &runs.saved}) {
            if (!*found) continue;
            const ResolvedScenario& held = (*found)->scenario;
            if (same_scenario(held, wanted)) return std::move(*found);
            // Another release may have spelt the same scenario differently.
            if ((*found)->provenance.release != fmsim_version() &&
                was_stored_as(wanted, held.text, load_scenario(held, build_.registry).resolved, build_.registry)) {
                return std::move(*found);
            }
        }
        return std::nullopt;
    }

    bool holds_end_of_scenario() const {
        const std::optional<fs::path> results = latest_results(folder_);
        if (!results) return false;
        try {
            ResolvedScenario loaded = load_stored_run(*results, build_.registry).resolved;
            return was_stored_as(plan_.scenario.resolved, read_file(*results / file_names::scenario), std::move(loaded),
                                 build_.registry);
        } catch (const InputError&) {
            // Damaged results that no longer tell their scenario are of no use to anyone.
            if (summary_unless_damaged(*results)) throw;
            return true;
        }
    }

    /// To forget a plugin is likelier than to mean it, and would cost all the work so far.
    void require_plugins_of(const Checkpoint& checkpoint) const {
        if (checkpoint.provenance.plugins.size() <= build_.provenance.plugins.size() || may_redo()) return;
        throw InputError(fmt::format("the run in {} was started by {}; give each plugin again with --plugin",
                                     folder_.string(), describe(checkpoint.provenance)));
    }

    bool may_redo() const { return destination_.force || destination_.redo_outdated; }

    void go_on_from(FoundCheckpoint checkpoint) {
        ResultsFolder& folder = plan_.output->folder();
        folder.keep_start();
        if (is_ours(checkpoint)) {
            plan_.from = std::move(checkpoint.run);
            plan_.saved = std::move(checkpoint.parts);
            return begin(checkpoint.path);
        }
        plan_.from.checkpoint_every = checkpoint.run.checkpoint_every;
        start();
        if (checkpoint.path == folder.start()) return;
        const std::string maker = describe(checkpoint.provenance);
        warn_(
            fmt::format("the checkpoint in {} is from {}, and this is {}, so the run is simulated again from the "
                        "start; the checkpoint is kept in {}, where {} can still resume it",
                        folder_.string(), maker, describe(build_.provenance),
                        folder.set_checkpoints_aside(checkpoint.provenance.release).string(), maker));
    }

    /// For `run --resume` on results of the same scenario.
    void take_up_results() {
        const fs::path results = latest_results(folder_).value();
        const std::optional<StoredSummary> summary = summary_unless_damaged(results);
        if (!summary) return redo_damaged(results);
        if (summary->provenance == build_.provenance) return accept_results(*summary);
        if (may_redo()) {
            require_only_own_files(folder_);
            return start();
        }
        if (summary->provenance.release != fmsim_version()) return accept_results(*summary);
        throw InputError(
            fmt::format("{} already holds results from {}, and this is {}; choose another --out, or add "
                        "--force to replace them",
                        folder_.string(), describe(summary->provenance), describe(build_.provenance)));
    }

    void accept_results(const StoredSummary& summary) {
        if (summary.provenance.release != fmsim_version()) {
            warn_(
                fmt::format("the results in {} are from fmsim {}; run the scenario with --force for those of fmsim {}",
                            folder_.string(), summary.provenance.release, fmsim_version()));
        }
        if (!summary.error.empty()) throw std::runtime_error(describe_failure(summary.error, summary.partial, folder_));
        plan_.finished = true;
    }

    void redo_damaged(const fs::path& results) {
        warn_(fmt::format("the results in {} are damaged, so the run is simulated again", results.string()));
        start();
    }

    /// Throws unless a new run may fill the folder.
    void require_replaceable() const {
        require_only_own_files(folder_);
        const bool stopped = has_checkpoint(folder_);
        if (destination_.force || (!stopped && !latest_results(folder_))) return;
        const std::string_view held = stopped                        ? "a checkpoint"
                                      : has_partial_results(folder_) ? "partial results"
                                                                     : "results";
        const std::string_view other = destination_.resume ? " of a different scenario, seed or input file"
                                       : stopped           ? ", which --resume would continue"
                                                           : "";
        throw InputError(
            fmt::format("{} already holds {}{}; choose another --out, or add --force to replace what is there",
                        folder_.string(), held, other));
    }

    void start() {
        plan_.from.warnings = plan_.scenario.warnings;
        begin({});
    }

    void begin(const fs::path& checkpoint) {
        if (destination_.checkpoint_every.count() > 0) plan_.from.checkpoint_every = destination_.checkpoint_every;
        plan_.output->begin(plan_.scenario, plan_.from, plan_.saved, checkpoint);
    }

    const fs::path folder_;
    const Destination& destination_;
    const Build& build_;
    const Warn& warn_;
    RunPlan plan_;
};

}  // namespace

RunPlan plan_run(Scenario scenario, const Destination& destination, const Build& build, const Warn& warn) {
    const bool is_new = destination.folder.empty();
    const fs::path folder = is_new ? make_default_folder(scenario.name) : destination.folder;
    return Planner(folder, is_new, destination, build, warn).run(std::move(scenario));
}

std::unique_ptr<RunOutput> claim_folder(std::string_view scenario_name, const Destination& destination,
                                        const Build& build) {
    const bool is_new = destination.folder.empty();
    const fs::path folder = is_new ? make_default_folder(scenario_name) : destination.folder;
    return Planner(folder, is_new, destination, build, {}).claim();
}

RunPlan plan_resume(const Destination& destination, const Build& build, const Warn& warn) {
    if (!fs::is_directory(destination.folder))
        throw InputError(destination.folder.string() + " is not a results folder");
    return Planner(destination.folder, false, destination, build, warn).resume();
}

void share_plan(RunPlan& plan, bool has_plan, const models::Registry& registry, sim::Team& team) {
    const std::vector<sim::Bytes> answers = team.all_gather(encode(has_plan));
    if (std::ranges::count(answers, encode(true)) == team.size()) return;

    sim::Bytes block;
    if (team.rank() == 0)
        block = encode(plan.scenario.resolved, plan.from, plan.protocol, plan.owners, plan.balance, plan.finished,
                       plan.throwaway);
    team.broadcast(block);
    if (has_plan) return;
    ResolvedScenario resolved;
    decode(block, resolved, plan.from, plan.protocol, plan.owners, plan.balance, plan.finished, plan.throwaway);
    if (!plan.finished) plan.scenario = load_scenario(std::move(resolved), registry);
}

}  // namespace fmsim::scenarios
