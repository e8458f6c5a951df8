#include "scenarios/results/unfinished.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/range/irange.hpp>

#include "scenarios/results/completions.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/units.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios {
namespace {

using models::FlowId;
using models::none;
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

/// The numbers that have each key.
class Index {
public:
    Index(auto&& numbers, auto key_of) {
        for (const std::uint32_t number : numbers) entries_.emplace_back(key_of(number), number);
        std::ranges::sort(entries_);
    }
    void for_each(std::uint32_t key, auto visit) const {
        auto entry = std::ranges::lower_bound(entries_, std::pair(key, std::uint32_t{0}));
        for (; entry != entries_.end() && entry->first == key; ++entry) visit(entry->second);
    }

private:
    std::vector<std::pair<std::uint32_t, std::uint32_t>> entries_;
};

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

UnfinishedFlows::UnfinishedFlows(const Scenario& scenario, sim::Time end)
    : scenario_(scenario),
      end_(end),
      has_collectives_(std::ranges::any_of(scenario.entries, &TrafficEntry::is_collective)) {}

void UnfinishedFlows::add(const models::NumberedFlow& flow, const models::FlowResult& result) {
    if (has_collectives_) arrived_.push_back(result.finish != never);
    if (result.gave_up != never) {
        gave_up_.add(flow.id, result);
        if (has_collectives_) times_of_giving_up_.emplace_back(flow.id, result.gave_up);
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

/// For each entry, the first flow whose sender gave up and so kept one of its flows from ever finishing, or `none`.
std::vector<FlowId> UnfinishedFlows::causes_of_doom() const {
    const models::NetworkSpec& spec = scenario_.spec;
    const std::vector<TrafficEntry>& entries = scenario_.entries;
    std::vector<FlowId> causes(entries.size(), none);
    std::vector<std::pair<FlowId, FlowId>> silent;  // Flows that will meet no more dependencies, each with the cause.
    for (const auto& [flow, at] : times_of_giving_up_) silent.emplace_back(flow, flow);
    if (silent.empty()) return causes;
    const Index dependencies_of(boost::irange(static_cast<std::uint32_t>(spec.dependencies.size())),
                                [&](std::uint32_t position) { return spec.dependencies[position].flow; });
    const Index waiting_at(spec.flows.untimed(0, spec.flows.size()),
                           [&](FlowId flow) { return spec.flows[flow].trigger; });
    std::vector<std::uint32_t> possible_dependencies(spec.triggers.size());
    for (const models::Dependency& dependency : spec.dependencies) ++possible_dependencies[dependency.trigger];
    for (std::size_t next = 0; next < silent.size(); ++next) {
        const FlowId flow = silent[next].first, cause = silent[next].second;
        const bool arrived = arrived_[flow];
        FlowId& of_entry =
            causes[std::ranges::upper_bound(entries, flow, {}, &TrafficEntry::first_flow) - entries.begin() - 1];
        if (!arrived) of_entry = std::min(of_entry, cause);
        dependencies_of.for_each(flow, [&](std::uint32_t position) {
            const models::Dependency& dependency = spec.dependencies[position];
            if (arrived && dependency.when == models::Completion::received) return;
            if (possible_dependencies[dependency.trigger]-- != spec.triggers[dependency.trigger].needs) return;
            waiting_at.for_each(dependency.trigger, [&](FlowId waiting) { silent.emplace_back(waiting, cause); });
        });
    }
    return causes;
}

std::string UnfinishedFlows::hung_collective() const {
    if (!has_collectives_) return "";
    const std::vector<FlowId> causes = causes_of_doom();
    for (std::size_t i = 0; i < causes.size(); ++i) {
        const TrafficEntry& entry = scenario_.entries[i];
        if (!entry.is_collective) continue;
        const FlowId cause = causes[i];
        const auto first = arrived_.begin() + entry.first_flow;
        const auto finished = static_cast<std::uint32_t>(std::count(first, first + entry.flows, true));
        if (finished == entry.flows || (cause == none && scenario_.spec.end() != never)) continue;
        const auto gave_up = std::ranges::lower_bound(times_of_giving_up_, std::pair(cause, sim::Time{}));
        return fmt::format("the collective {} never ended, with {} of {} finished: {}", in_quotes(entry.name),
                           grouped(finished), counted(entry.flows, "flow"),
                           cause == none ? "nothing was left to happen" : giving_up(scenario_, cause, gave_up->second));
    }
    return "";
}

}  // namespace fmsim::scenarios
