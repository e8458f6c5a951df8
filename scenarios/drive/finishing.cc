// How a driven run ends, and gets its results folder.
#include "scenarios/drive/driven_state.h"
#include "scenarios/run/gather_results.h"
#include "scenarios/run/rank_facts.h"
#include "sim/plain_bytes.h"

namespace fmsim::scenarios {

void DrivenRun::State::gather_transfers() {
    const auto bytes = std::as_bytes(std::span(transfers));
    const std::vector<sim::Bytes> blocks = team.gather({bytes.begin(), bytes.end()});
    transfers.clear();
    for (const sim::Bytes& block : blocks)
        sim::for_each_plain<StartedTransfer>(block, [&](const StartedTransfer& each) { transfers.push_back(each); });
    std::ranges::sort(transfers, {}, [](const StartedTransfer& each) {
        return std::tuple(each.message.at, each.message.from, each.number);
    });
    for (const StartedTransfer& each : std::exchange(transfers, {})) add_transfer(scenario, each.message, each.tag);
}

DrivenRun::Outcome DrivenRun::State::finish() {
    Outcome outcome;
    Summary& summary = outcome.summary;
    summary.error = std::exchange(failure, {});
    summary.partial = !summary.error.empty();
    ended = "the run has finished";
    summary.run = gather_run_facts(*network, team, job);
    summary.run.setup = setup;
    gather_transfers();
    if (leads()) {
        driven.resolve();
        if (!output) output = claim_folder(scenario.name, {}, *build);
        output->begin(scenario, {.warnings = scenario.warnings}, {});
    }
    gathered.hand_over(team, output.get());
    Findings findings = gather_results(*network, gathered.packer(), scenario, team, output.get());
    update_peak_memory(summary.run, team);
    summary.totals = findings.totals;
    if (leads()) {
        summary.warnings = scenario.warnings;
        publish_results(findings, summary, scenario, build->registry, *output, {started, options.warn});
        outcome.folder = std::exchange(output, nullptr)->folder().path();
    }
    sim::Bytes verdict = encode(summary.warnings, summary.error);
    team.broadcast(verdict);
    if (!leads()) decode(verdict, summary.warnings, summary.error);
    return outcome;
}

bool DrivenRun::has_failed_in_model() const { return !state_->failure.empty(); }

void DrivenRun::end_now() {
    if (!state_->failure.empty()) return;
    state_->run([&] {
        state_->network->close_instant();
        return true;
    });
    state_->scenario.spec.drive.end = now();
}

DrivenRun::Outcome DrivenRun::finish() {
    State& state = *state_;
    if (!state.options.keeps_results) throw std::logic_error("this run has no folder for its results");
    try {
        while (state.failure.empty() && advance(sim::never)) continue;
    } catch (const std::runtime_error&) {
        if (state.failure.empty()) throw;
    }
    Outcome outcome;
    failing_job_on_error(state.job, [&] { outcome = state.finish(); });
    return outcome;
}

}  // namespace fmsim::scenarios
