#include "scenarios/explain/explanation.h"

#include <fmt/format.h>

#include <cmath>

#include "models/network.h"
#include "scenarios/explain/slowest_span.h"
#include "scenarios/explain/stored_flow.h"
#include "scenarios/load/file_snapshot.h"
#include "scenarios/results/file_names.h"
#include "scenarios/run/replay.h"
#include "scenarios/run/runner.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

namespace fs = std::filesystem;

/// In the order of models::Cause.
constexpr std::array<CauseName, models::cause_count> cause_names{{
    {"sending", "its own packets on the links"},
    {"propagation", "the links' delay, one way"},
    {"handshake", "round trips before the first data"},
    {"queueing", "behind the packets of others"},
    {"pause", "at ports that PFC had paused"},
    {"window", "round trips in which its window let it send no more"},
    {"pacing", "held back by its own sending rate"},
    {"recovery", "round trips to learn of a loss"},
    {"retransmission", "its resent packets on the links"},
    {"timeout", "silent until the retransmission timer fired"},
    {"receiver", "the receiver held back an acknowledgement or a credit"},
    {"application", "its job had no more of it ready"},
    {"node_bandwidth", "held to a node's own bandwidth"},
    {"nic", "the NIC gave no turn though nothing was sent, as on a link that is down"},
    {"outage", "at links whose rate was 0"},
}};

void require_one_run(const fs::path& results) {
    if (!fs::is_directory(results)) throw InputError({results.string()}, "there is no such folder");
    if (fs::exists(results / file_names::sweep)) {
        throw InputError(
            {results.string()},
            "this is a sweep; name the folder of one of its runs, as the column folder of sweep.csv has it");
    }
}

void require_flow(std::uint64_t flow, const models::FlowList& flows) {
    if (flow < flows.size()) return;
    const std::string present = flows.empty()       ? "the run has none"
                                : flows.size() == 1 ? "the run has only flow 0"
                                                    : fmt::format("the run's flows are 0 to {}", flows.size() - 1);
    throw InputError({"--flow"}, fmt::format("there is no flow {}: {}", flow, present));
}

Time end_of(const StoredSummary& summary) {
    const double nanoseconds = to_number(figure(summary.outcome, "simulated_ns")).value_or(0);
    return Time(std::llround(std::clamp(nanoseconds, 0.0, 9e15) * 1000));
}

/// Gives the explanation a scenario in which the message is a flow.
ChosenFlow choose_message(const SlowestSpan& slowest, const models::Holdup& holdup, Explanation& explanation,
                          const models::Registry& registry) {
    const auto program = [&]() -> const auto& { return explanation.scenario.spec.programs.at(slowest.span.program); };
    explanation.has_stored_row = program().flows > 0;
    // A driver's holds name flows by number.
    if (!explanation.has_stored_row && explanation.scenario.spec.drive.holds.empty())
        explanation.scenario = with_rows(explanation.scenario, registry);
    if (program().flows == 0)
        throw InputError("the messages of this driven run's job cannot be traced; drive it again with rows: true");
    return {program().first_flow + static_cast<models::FlowId>(holdup.message),
            holdup.is_critical
                ? "the message that held up " + slowest.name
                : fmt::format("the most delayed message of {}, though none in the fabric held it up", slowest.name)};
}

}  // namespace

const CauseName& name_of(models::Cause cause) { return cause_names.at(static_cast<std::size_t>(cause)); }

Explanation explain(const fs::path& results, std::optional<std::uint64_t> flow, const Build& build,
                    const std::function<void(Time)>& on_round) {
    require_one_run(results);
    const StoredSummary summary = summary_of_finished(results);
    const fs::path table = stored_file(results, file_names::flows);
    Explanation explanation{load_stored_run(results, build.registry)};
    models::NetworkSpec& spec = explanation.scenario.spec;
    const auto does_not_repeat = [&](const std::string& difference) {
        return std::runtime_error(fmt::format("the run does not repeat, so it cannot be explained: {}{}", difference,
                                              why_it_may_differ(summary, build.provenance, explanation.scenario)));
    };
    if (flow) require_flow(*flow, spec.flows);
    std::optional<ChosenFlow> found;
    if (flow) found = {static_cast<models::FlowId>(*flow)};
    if (const auto slowest = flow ? std::nullopt : slowest_span(results, explanation.scenario)) {
        const auto [repeats, holdup] = models::find_holdup(spec, build.registry, slowest->span, on_round);
        if (!repeats) throw does_not_repeat(slowest->name + ", ends at another time");
        if (holdup) found = choose_message(*slowest, *holdup, explanation, build.registry);
    }
    const ChosenFlow chosen = found ? *found : worst_flow(table, spec, end_of(summary));
    explanation.flow = chosen.id;
    explanation.measure = chosen.measure;

    const auto stored = explanation.has_stored_row ? std::optional(StoredFlow(table, chosen.id)) : std::nullopt;
    if (stored && !stored->has_started(end_of(summary))) {
        const bool waited = spec.flows[chosen.id].trigger != models::none;
        throw InputError(fmt::format(
            "flow {} never started: {}", chosen.id,
            waited ? "what it waits for did not come before the run's end" : "the run ended before its time"));
    }
    if (const models::FlowSpec planned = spec.flows[chosen.id]; spec.share_server(planned.from, planned.to)) {
        throw InputError(fmt::format(
            "flow {} stays within a server, where it travels in chunks; only flows of packets can be explained",
            chosen.id));
    }
    spec.record = {};
    std::optional<std::string> difference;
    try {
        explanation.trace = models::trace_flow(spec, build.registry, chosen.id, on_round);
        if (stored) difference = stored->first_difference(explanation.trace.result);
    } catch (const models::RunFailure& failure) {
        difference = "it fails: " + describe(failure, explanation.scenario);
    }
    if (!difference) return explanation;
    throw does_not_repeat(*difference);
}

}  // namespace fmsim::scenarios
