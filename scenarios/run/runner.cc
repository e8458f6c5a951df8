#include "scenarios/run/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "models/core/unusable_state.h"
#include "models/network.h"
#include "scenarios/run/gather_results.h"
#include "scenarios/run/rank_facts.h"
#include "scenarios/run/state_transfer.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

/// What each rank tells the others between two steps, and what they then agree on.
struct Status {
    bool stop = false;
    bool checkpoint = false;
    bool has_shares = false;  ///< Enough to be worth sending to the spool.
    std::uint64_t flows_completed = 0;
};

void fields(auto& io, MaybeConst<Status> auto& status) {
    io(status.stop, status.checkpoint, status.has_shares, status.flows_completed);
}

Status agree(const Status& own, sim::Team& team) {
    Status agreed;
    for (const sim::Bytes& block : team.all_gather(encode(own))) {
        Status status;
        decode(block, status);
        agreed.stop |= status.stop;
        agreed.checkpoint |= status.checkpoint;
        agreed.has_shares |= status.has_shares;
        agreed.flows_completed += status.flows_completed;
    }
    return agreed;
}

/// One rank's part in a run.
class Runner {
public:
    Runner(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job, const RunControl& control)
        : plan_(plan),
          team_(team),
          job_(job),
          control_(control),
          network_(plan.scenario.spec, registry, team,
                   {.protocol = plan.protocol,
                    .owners = std::move(plan.owners),
                    .balance = plan.balance,
                    .saved = saved_states(plan.from, plan.saved, team),
                    .wants_stop = control.wants_stop}) {
        plan.saved = {};
    }

    models::Network& network() { return network_; }

    /// How the run has gone since it started or was resumed. All ranks call it together.
    RunFacts facts() {
        RunFacts run = gather_run_facts(network_, team_, job_);
        run.setup = setup_;
        run.wall = Clock::now() - control_.started;
        run.resumed_from = plan_.from.at;
        return run;
    }

    void record() {
        if (leads()) plan_.output->folder().require_held();
        if (!records_anything(plan_.scenario.spec.record)) return;
        models::Observations observations = gather_observations(network_.take_observations(), team_);
        if (leads()) plan_.output->record(std::move(observations));
    }

    /// False if the run was stopped before its end.
    bool simulate() {
        while (step()) {
            const Status status = agree(
                {control_.wants_stop(), checkpoint_is_due(), shares_.is_full(), network_.flows_completed()}, team_);
            if (status.has_shares) spool_shares(shares_, team_, output());
            if (leads()) control_.show_progress({network_.now(), status.flows_completed});
            if ((status.stop || status.checkpoint) && !plan_.throwaway) checkpoint(status.stop);
            if (status.stop) return false;
        }
        return true;
    }

    Findings write_tables() { return gather_results(network_, shares_, plan_.scenario, team_, output()); }

private:
    bool leads() const { return team_.rank() == 0; }
    /// A forked rank has inherited one, which it must leave alone.
    RunOutput* output() const { return leads() ? plan_.output.get() : nullptr; }

    bool step() {
        const bool more = network_.advance();
        record();
        shares_.add(network_.take_finished());
        return more;
    }

    bool interval_was_chosen() const { return plan_.from.checkpoint_every.count() > 0; }

    Clock::duration checkpoint_interval() const {
        if (interval_was_chosen()) return plan_.from.checkpoint_every;
        constexpr int work_per_checkpoint = 50;
        return std::clamp<Clock::duration>(work_per_checkpoint * checkpoint_cost_,
                                           control_.shortest_checkpoint_interval, default_checkpoint_interval);
    }

    bool checkpoint_is_due() const { return leads() && Clock::now() - last_checkpoint_ >= checkpoint_interval(); }

    void checkpoint(bool stopping) {
        const Clock::time_point before = Clock::now();
        const RunFacts part = facts();
        SavedRun run = plan_.from;
        run.at = network_.now();
        run.ranks = static_cast<std::uint32_t>(team_.size());
        if (leads()) run.parts.push_back(part_json(plan_.scenario, part, run.at));
        spool_shares(shares_, team_, output());

        // The other ranks send their states whatever becomes of them.
        bool has_failed = false;
        const auto attempt = [&](auto step) {
            try {
                if (leads() && !has_failed) step();
            } catch (const std::system_error& error) {
                // A checkpoint that nobody asked for must not end a run whose results might still fit.
                if (stopping || interval_was_chosen()) throw;
                has_failed = true;
                if (!std::exchange(warned_, true))
                    control_.warn(fmt::format("going on without a checkpoint: {}", error.what()));
            }
        };
        std::unique_ptr<CheckpointWriter> file;
        attempt([&] { file = output()->begin_checkpoint(plan_.scenario.resolved, std::move(run)); });
        gather_in_pieces(network_.save(), team_, [&](std::uint32_t rank, std::span<const std::byte> piece) {
            attempt([&] { file->add_state(rank, piece); });
        });
        attempt([&] { output()->finish_checkpoint(*file); });
        last_checkpoint_ = Clock::now();
        checkpoint_cost_ = last_checkpoint_ - before;
    }

    RunPlan& plan_;
    sim::Team& team_;
    fm::Job* job_;
    const RunControl& control_;
    models::Network network_;
    SharePacker shares_;
    const Clock::duration setup_ = Clock::now() - control_.started;
    Clock::time_point last_checkpoint_ = Clock::now();
    Clock::duration checkpoint_cost_{};
    bool warned_ = false;
};

/// Everything that needs the network, whose memory is then free for writing the rest.
RunOutcome simulate(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job,
                    const RunControl& control, Findings& findings) {
    Runner runner(plan, registry, team, job, control);
    RunOutcome outcome;
    try {
        outcome.stopped = !runner.simulate();
    } catch (const models::RunFailure& failure) {
        outcome.summary.error = describe(failure, plan.scenario);
        outcome.summary.partial = true;
        runner.record();
    }
    outcome.reached = runner.network().now();
    if (outcome.stopped) return outcome;

    // The facts come first, or the others' wait for rank 0 to write would count as an imbalance of the run.
    outcome.summary.run = runner.facts();
    findings = runner.write_tables();
    update_peak_memory(outcome.summary.run, team);
    return outcome;
}

}  // namespace

RunOutcome run_plan(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job,
                    const RunControl& control) {
    Findings findings;
    RunOutcome outcome;
    try {
        outcome = simulate(plan, registry, team, job, control, findings);
    } catch (const models::UnusableState& state) {
        throw InputError(fmt::format("{}; to start again, run the scenario with --force", state.what()));
    }
    Summary& summary = outcome.summary;
    summary.totals = findings.totals;
    if (outcome.stopped || team.rank() != 0) return outcome;

    summary.warnings = plan.from.warnings;
    summary.earlier_parts = plan.from.parts;
    publish_results(findings, summary, plan.scenario, registry, *plan.output,
                    {control.started, control.warn, plan.throwaway});
    return outcome;
}

std::string describe(const models::RunFailure& failure, const Scenario& scenario) {
    const auto* deadlock = dynamic_cast<const models::PauseDeadlock*>(&failure);
    if (!deadlock) return failure.what();
    const std::vector<models::PortId>& cycle = deadlock->cycle;
    std::string path;
    for (const models::PortId port : cycle)
        path += fmt::format("{} -> ", scenario.node_names[scenario.spec.source_of(port)]);
    return fmt::format("pause deadlock: each switch of the cycle {}{} waits for the next to take its packets", path,
                       scenario.node_names[scenario.spec.peer_of(cycle.back())]);
}

}  // namespace fmsim::scenarios
