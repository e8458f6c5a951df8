#include "scenarios/results/unfinished.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/results/completions.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/units.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios {
namespace {

using models::FlowId;
using sim::never;

std::string name_of(const Scenario& scenario, FlowId id) {
    const auto after = std::ranges::upper_bound(scenario.entries, id, {}, &TrafficEntry::first_flow);
    const models::FlowSpec flow = scenario.spec.flows[id];
    return fmt::format("flow {} (entry {}, {} to {})", id, in_quotes(std::prev(after)->name),
                       scenario.node_names[flow.from], scenario.node_names[flow.to]);
}

std::string giving_up(const Scenario& scenario, FlowId id, sim::Time at) {
    return fmt::format("{} gave up at {}, at its max_timeouts of {}", name_of(scenario, id), sim::rough_time(at),
                       scenario.spec.traits_of(scenario.spec.flows[id]).max_timeouts);
}

std::string progress_of(const Scenario& scenario, FlowId id, const models::FlowResult& flow) {
    return fmt::format("{} had delivered {} of {} bytes{}", name_of(scenario, id), grouped(flow.delivered_bytes),
                       grouped(scenario.spec.flows[id].bytes),
                       flow.dropped_packets ? " and lost " + counted(flow.dropped_packets, "packet") : "");
}

constexpr std::size_t most_named = 3;

}  // namespace

void UnfinishedFlows::Listed::add(FlowId flow, const models::FlowResult& result) {
    if (++count <= most_named) first.emplace_back(flow, result);
}

std::string UnfinishedFlows::Listed::text(auto describe) const {
    std::string text;
    for (const auto& [flow, result] : first) text += (text.empty() ? "" : "; ") + describe(flow, result);
    return count > most_named ? fmt::format("{}; and {} more", text, grouped(count - most_named)) : text;
}

UnfinishedFlows::UnfinishedFlows(const Scenario& scenario, sim::Time end) : scenario_(scenario), end_(end) {}

void UnfinishedFlows::add(const models::NumberedFlow& flow, const models::FlowResult& result) {
    if (result.gave_up != never) {
        gave_up_.add(flow.id, result);
    } else if (result.finish != never) {
        return;
    } else if (has_started(result, end_)) {
        if (transfer_bytes(scenario_.spec, flow.spec) > 0) cut_short_.add(flow.id, result);
    } else if (flow.spec.start < scenario_.spec.end()) {
        waiting_.add(flow.id, result);
    } else if (flow.id >= scenario_.spec.listed().flows) {  // Loading has warned of the scenario's own.
        too_late_.add(flow.id, result);
    }
}

std::vector<std::string> UnfinishedFlows::warnings() const {
    using Result = const models::FlowResult&;
    const models::NetworkSpec& spec = scenario_.spec;
    const std::string ended = spec.end() == never ? "nothing was left to happen"
                              : spec.end() == spec.duration
                                  ? "the run reached its duration of " + format_time(spec.duration)
                                  : "the run was ended at " + format_time(spec.end());
    std::vector<std::string> warnings;
    if (gave_up_.count > 0) {
        warnings.push_back(
            fmt::format("{} gave up after too many timeouts in a row: {}", counted(gave_up_.count, "sender"),
                        gave_up_.text([&](FlowId id, Result flow) { return giving_up(scenario_, id, flow.gave_up); })));
    }
    if (cut_short_.count > 0) {
        warnings.push_back(
            fmt::format("{} of {} left unfinished, and out of the means, when {}: {}", grouped(cut_short_.count),
                        counted(spec.flows.size(), "flow"), ended,
                        cut_short_.text([&](FlowId id, Result flow) { return progress_of(scenario_, id, flow); })));
    }
    if (waiting_.count > 0) {
        warnings.push_back(fmt::format("{} never started, still waiting for earlier flows when {}: {}",
                                       counted(waiting_.count, "flow"), ended,
                                       waiting_.text([&](FlowId id, Result) { return name_of(scenario_, id); })));
    }
    if (too_late_.count > 0) {
        warnings.push_back(fmt::format("{} of the driver's came too late, as {}: {}", counted(too_late_.count, "flow"),
                                       ended,
                                       too_late_.text([&](FlowId id, Result) { return name_of(scenario_, id); })));
    }
    return warnings;
}

}  // namespace fmsim::scenarios
