#include "scenarios/run/runner.h"

#include <fmt/core.h>

#include "models/core/unusable_state.h"
#include "models/network.h"
#include "scenarios/run/rank_facts.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios {
namespace {

/// What each rank tells the others between two steps, and what they then agree on.
struct Status {
    bool stop = false;
    bool checkpoint = false;
    std::uint64_t flows_completed = 0;
};

void fields(auto& io, MaybeConst<Status> auto& status) { io(status.stop, status.checkpoint, status.flows_completed); }

Status agree(const Status& own, sim::Team& team) {
    Status agreed;
    for (const sim::Bytes& block : team.all_gather(encode(own))) {
        Status status;
        decode(block, status);
        agreed.stop |= status.stop;
        agreed.checkpoint |= status.checkpoint;
        agreed.flows_completed += status.flows_completed;
    }
    return agreed;
}

/// One rank's part in a run.
class Runner {
public:
    Runner(RunPlan& plan, const models::Registry& registry, sim::Team& team, const RunControl& control)
        : plan_(plan),
          team_(team),
          control_(control),
          network_(plan.scenario.spec, registry, team, {.protocol = plan.protocol, .saved = plan.from.states}) {
        plan.from.states = {};
    }

    models::Network& network() { return network_; }
    /// The time inside the network's steps, in which a rank also waits for the others.
    Clock::duration stepping() const { return stepping_; }

    /// False if the run was stopped before its end.
    bool simulate() {
        while (step()) {
            const Status status =
                agree({control_.wants_stop(), checkpoint_is_due(), network_.flows_completed()}, team_);
            if (leads()) control_.show_progress({network_.now(), status.flows_completed});
            if ((status.stop || status.checkpoint) && !plan_.throwaway) checkpoint();
            if (status.stop) return false;
        }
        return true;
    }

private:
    bool leads() const { return team_.rank() == 0; }

    bool step() {
        const Clock::time_point before = Clock::now();
        const bool more = network_.advance();
        stepping_ += Clock::now() - before;
        if (records_anything(plan_.scenario.spec.record)) {
            models::Observations observations = gather_observations(network_.take_observations(), team_);
            if (leads()) plan_.output->record(std::move(observations));
        }
        return more;
    }

    bool checkpoint_is_due() const {
        const auto every = plan_.from.checkpoint_every;
        return leads() && every.count() > 0 && Clock::now() - last_checkpoint_ >= every;
    }

    void checkpoint() {
        SavedRun run{network_.now(), plan_.from.checkpoint_every, {}, team_.gather(network_.save())};
        if (leads()) plan_.output->save(plan_.scenario.resolved, std::move(run));
        last_checkpoint_ = Clock::now();
    }

    RunPlan& plan_;
    sim::Team& team_;
    const RunControl& control_;
    models::Network network_;
    Clock::duration stepping_{};
    Clock::time_point last_checkpoint_ = Clock::now();
};

/// Everything that needs the network, whose memory is then free for writing the results.
RunOutcome simulate(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job,
                    const RunControl& control, models::Results& results) {
    Runner runner(plan, registry, team, control);
    RunOutcome outcome;
    RunFacts& run = outcome.summary.run;
    run.setup = Clock::now() - control.started;
    outcome.stopped = !runner.simulate();
    outcome.reached = runner.network().now();
    if (outcome.stopped) return outcome;

    results = runner.network().collect();
    run.sync = runner.network().protocol();
    run.resumed_from = plan.from.at;
    run.owners = runner.network().owners();
    gather_rank_facts(run, runner.network().events(), runner.stepping(), team, job);
    return outcome;
}

}  // namespace

RunOutcome run_plan(RunPlan& plan, const models::Registry& registry, sim::Team& team, fm::Job* job,
                    const RunControl& control) {
    models::Results results;
    RunOutcome outcome;
    try {
        outcome = simulate(plan, registry, team, job, control, results);
    } catch (const models::PauseDeadlock& deadlock) {
        throw std::runtime_error(describe_deadlock(plan.scenario, deadlock.cycle));
    } catch (const models::UnusableState& state) {
        throw InputError(fmt::format("{}; to start again, run the scenario with --force", state.what()));
    }
    Summary& summary = outcome.summary;
    summary.totals = results.totals;
    if (outcome.stopped || team.rank() != 0) return outcome;

    plan.output->write_tables(plan.scenario, results);
    summary.warnings = plan.scenario.warnings;
    summary.flows = figures_of(results.flows);
    results = {};
    summary.run.ranks.front().peak_rss_bytes = peak_rss_bytes();
    summary.run.wall = Clock::now() - control.started;
    plan.output->finish(plan.scenario, summary, !plan.throwaway);
    return outcome;
}

std::string describe_deadlock(const Scenario& scenario, const std::vector<models::PortId>& cycle) {
    std::string path;
    for (const models::PortId port : cycle)
        path += fmt::format("{} -> ", scenario.node_names[scenario.spec.source_of(port)]);
    return fmt::format("pause deadlock: each switch of the cycle {}{} waits for the next to take its packets", path,
                       scenario.node_names[scenario.spec.peer_of(cycle.back())]);
}

}  // namespace fmsim::scenarios
