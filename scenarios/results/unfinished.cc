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
using models::none;
using sim::never;

std::string name_of(const Scenario& scenario, FlowId id) {
    const auto after = std::ranges::upper_bound(scenario.entries, id, {}, &TrafficEntry::first_flow);
    const models::FlowSpec& flow = scenario.spec.flows[id];
    return fmt::format("flow {} (entry {}, {} to {})", id, in_quotes(std::prev(after)->name),
                       scenario.node_names[flow.from], scenario.node_names[flow.to]);
}

std::string giving_up(const Scenario& scenario, const models::Results& results, FlowId id) {
    return fmt::format("{} gave up at {}, at its max_timeouts of {}", name_of(scenario, id),
                       sim::rough_time(results.flows[id].gave_up),
                       scenario.spec.traits_of(scenario.spec.flows[id]).max_timeouts);
}

std::string progress_of(const Scenario& scenario, const models::Results& results, FlowId id) {
    const models::FlowResult& flow = results.flows[id];
    return fmt::format("{} had delivered {} of {} bytes{}", name_of(scenario, id), grouped(flow.delivered_bytes),
                       grouped(scenario.spec.flows[id].bytes),
                       flow.dropped_packets ? " and lost " + counted(flow.dropped_packets, "packet") : "");
}

/// Flows of one kind, of which a message names the first few.
class Listed {
public:
    void add(FlowId flow) {
        if (++count_ <= most_named) first_.push_back(flow);
    }
    std::size_t count() const { return count_; }

    std::string text(auto describe) const {
        std::string text;
        for (const FlowId flow : first_) text += (text.empty() ? "" : "; ") + describe(flow);
        return count_ > most_named ? fmt::format("{}; and {} more", text, grouped(count_ - most_named)) : text;
    }

private:
    static constexpr std::size_t most_named = 3;
    std::vector<FlowId> first_;
    std::size_t count_ = 0;
};

/// The positions in `items` of those with each key.
class Index {
public:
    Index(const auto& items, auto key) {
        for (std::uint32_t position = 0; position < items.size(); ++position) {
            if (items[position].*key != none) entries_.emplace_back(items[position].*key, position);
        }
        std::ranges::sort(entries_);
    }
    void for_each(std::uint32_t key, auto visit) const {
        auto entry = std::ranges::lower_bound(entries_, std::pair(key, std::uint32_t{0}));
        for (; entry != entries_.end() && entry->first == key; ++entry) visit(entry->second);
    }

private:
    std::vector<std::pair<std::uint32_t, std::uint32_t>> entries_;
};

/// For each flow that can never finish, the flow whose sender gave up and so caused that; `none` for the others.
std::vector<FlowId> causes_of_doom(const models::NetworkSpec& spec, const models::Results& results) {
    std::vector<FlowId> causes(spec.flows.size(), none);
    std::vector<std::pair<FlowId, FlowId>> silent;  // Flows that will meet no more dependencies, each with the cause.
    for (FlowId id = 0; id < spec.flows.size(); ++id) {
        if (results.flows[id].gave_up != never) silent.emplace_back(id, id);
    }
    if (silent.empty()) return causes;
    const Index dependencies_of(spec.dependencies, &models::Dependency::flow),
        waiting_at(spec.flows, &models::FlowSpec::trigger);
    std::vector<std::uint32_t> possible_dependencies(spec.triggers.size());
    for (const models::Dependency& dependency : spec.dependencies) ++possible_dependencies[dependency.trigger];
    for (std::size_t next = 0; next < silent.size(); ++next) {
        const FlowId flow = silent[next].first, cause = silent[next].second;
        const bool arrived = results.flows[flow].finish != never;
        if (!arrived) causes[flow] = cause;
        dependencies_of.for_each(flow, [&](std::uint32_t position) {
            const models::Dependency& dependency = spec.dependencies[position];
            if (arrived && dependency.when == models::Completion::received) return;
            if (possible_dependencies[dependency.trigger]-- != spec.triggers[dependency.trigger].needs) return;
            waiting_at.for_each(dependency.trigger, [&](FlowId waiting) { silent.emplace_back(waiting, cause); });
        });
    }
    return causes;
}

}  // namespace

std::vector<std::string> warnings_of_unfinished(const Scenario& scenario, const models::Results& results) {
    const models::NetworkSpec& spec = scenario.spec;
    Listed gave_up, cut_short, waiting;
    for (FlowId id = 0; id < spec.flows.size(); ++id) {
        const models::FlowResult& flow = results.flows[id];
        if (flow.gave_up != never) {
            gave_up.add(id);
        } else if (flow.finish != never) {
            continue;
        } else if (has_started(flow, results.totals.simulated)) {
            if (transfer_bytes(spec, id) > 0) cut_short.add(id);
        } else if (spec.flows[id].start < spec.duration) {  // Loading has warned of those that start later.
            waiting.add(id);
        }
    }
    const std::string ended = spec.duration == never ? "nothing was left to happen"
                                                     : "the run reached its duration of " + format_time(spec.duration);
    std::vector<std::string> warnings;
    if (gave_up.count() > 0) {
        warnings.push_back(fmt::format("{} gave up after too many timeouts in a row: {}",
                                       counted(gave_up.count(), "sender"),
                                       gave_up.text([&](FlowId id) { return giving_up(scenario, results, id); })));
    }
    if (cut_short.count() > 0) {
        warnings.push_back(fmt::format("{} of {} left unfinished, and out of the means, when {}: {}",
                                       grouped(cut_short.count()), counted(spec.flows.size(), "flow"), ended,
                                       cut_short.text([&](FlowId id) { return progress_of(scenario, results, id); })));
    }
    if (waiting.count() > 0) {
        warnings.push_back(fmt::format("{} never started, still waiting for earlier flows when {}: {}",
                                       counted(waiting.count(), "flow"), ended,
                                       waiting.text([&](FlowId id) { return name_of(scenario, id); })));
    }
    return warnings;
}

std::string hung_collective(const Scenario& scenario, const models::Results& results) {
    if (std::ranges::none_of(scenario.entries, &TrafficEntry::is_collective)) return "";
    const std::vector<FlowId> causes = causes_of_doom(scenario.spec, results);
    for (const TrafficEntry& entry : scenario.entries) {
        if (!entry.is_collective) continue;
        FlowId cause = none;
        std::uint32_t finished = 0;
        for (FlowId id = entry.first_flow; id < entry.first_flow + entry.flows; ++id) {
            finished += results.flows[id].finish != never;
            cause = std::min(cause, causes[id]);
        }
        if (finished == entry.flows || (cause == none && scenario.spec.duration != never)) continue;
        return fmt::format("the collective {} never ended, with {} of {} finished: {}", in_quotes(entry.name),
                           grouped(finished), counted(entry.flows, "flow"),
                           cause == none ? "nothing was left to happen" : giving_up(scenario, results, cause));
    }
    return "";
}

}  // namespace fmsim::scenarios
