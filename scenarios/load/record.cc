#include "scenarios/load/record.h"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "models/link/rate_trace.h"
#include "models/run/sample_times.h"
#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using Ids = std::vector<std::uint32_t>;
/// The first id of each range, and the one after its last.
using Ranges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

/// Each once and in order, however the ranges overlap.
Ids ids_in(Ranges ranges) {
    std::ranges::sort(ranges);
    Ids ids;
    for (const auto& [first, end] : ranges) {
        for (std::uint32_t id = ids.empty() ? first : std::max(first, ids.back() + 1); id < end; ++id)
            ids.push_back(id);
    }
    return ids;
}

/// Refuses any other word.
bool is_all(const Node& selection) {
    if (selection.is_scalar() && !equal_ignoring_case(selection.text, "all"))
        selection.refuse("should be all, or a list");
    return selection.is_scalar();
}

/// The value of `key`, which is `all` or a list, unless that asks for nothing.
Node* find_selection(Node& record, std::string_view key) {
    Node* selection = record.find(key);
    return selection && (is_all(*selection) || !selection->items().empty()) ? selection : nullptr;
}

Ids read_links(Node& record, std::string_view key, Graph& graph) {
    Node* selection = find_selection(record, key);
    if (!selection) return {};
    Ranges ranges;
    if (selection->is_scalar()) ranges.emplace_back(0, graph.next_link());
    for (Node& item : selection->children) {
        for (const PortId port : graph.read_links(item)) ranges.emplace_back(port / 2, port / 2 + 1);
    }
    return ids_in(std::move(ranges));
}

Ids read_flows(Node& selection, const Scenario& scenario) {
    const auto total = static_cast<FlowId>(scenario.spec.flows.size());
    if (selection.is_scalar()) return ids_in({{0, total}});
    std::unordered_map<std::string_view, const TrafficEntry*> entries;
    for (const TrafficEntry& entry : scenario.entries) entries.emplace(entry.name, &entry);
    Ranges ranges;
    for (const Node& item : selection.items()) {
        if (is_digits(item.scalar())) {
            const auto flow = static_cast<FlowId>(read_count(item, 0, limits::flows));
            if (flow >= total) item.refuse(fmt::format("is not a flow: there are {}, counted from 0", total));
            ranges.emplace_back(flow, flow + 1);
        } else if (const auto found = entries.find(item.text); found != entries.end()) {
            if (found->second->job != models::none && found->second->flows == 0)
                item.refuse("has no flows, as its messages have no rows; give it rows: true");
            ranges.emplace_back(found->second->first_flow, found->second->first_flow + found->second->flows);
        } else {
            item.refuse("is neither a flow's number nor an entry's name" +
                        did_you_mean(item.text, names_of(scenario.entries)));
        }
    }
    return ids_in(std::move(ranges));
}

void check_samples(const Node& interval, double samples) {
    if (samples > models::max_samples)
        interval.refuse(fmt::format("gives more samples than the limit of {}", models::max_samples));
}

/// Of a run without a duration: as if every flow had the fastest link to itself.
double least_samples(const models::NetworkSpec& spec) {
    std::uint64_t fastest = 1;
    for (const models::LinkProfile& link : spec.profiles)
        fastest = std::max(fastest, models::peak_rate(spec, link).bits_per_second);
    const auto samples_between = [&](double from, double to) {
        from = std::max(from, models::in_seconds(spec.record.start));
        if (spec.record.stop != sim::never) to = std::min(to, models::in_seconds(spec.record.stop));
        return std::max(0.0, to - from) / models::in_seconds(spec.record.interval);
    };
    const auto earliest_end = [&](const models::FlowSpec& flow) {
        const models::TransportTraits& transport = spec.traits_of(flow);
        const std::uint64_t rate = transport.is_stream() ? transport.stream_rate.bits_per_second : fastest;
        const std::uint64_t before_last = flow.bytes - std::min<std::uint64_t>(flow.bytes, transport.payload_bytes);
        return models::in_seconds(flow.start) + 8 * static_cast<double>(before_last) / static_cast<double>(rate);
    };
    double end = 0, of_flows = 0;
    for (const models::FlowSpec& flow : spec.flows) end = std::max(end, earliest_end(flow));
    for (const FlowId id : spec.record.flows) {
        const models::FlowSpec flow = spec.flows[id];
        of_flows += samples_between(models::in_seconds(flow.start), earliest_end(flow));
    }
    return samples_between(0, end) * static_cast<double>(spec.record.ports.size()) + of_flows;
}

void read_window(Node& record, Time duration, models::RecordSpec& spec) {
    if (const Node* start = record.find("start")) {
        spec.start = read_time(*start);
        if (spec.start >= duration)
            start->refuse("is too late: the run ends at its duration of " + format_time(duration));
    }
    if (const Node* stop = record.find("stop")) {
        spec.stop = read_time(*stop);
        if (spec.stop <= spec.start) stop->refuse("should be after the start, which is " + format_time(spec.start));
    }
}

void read_captured_flows(Node& selection, Scenario& scenario) {
    models::RecordSpec& spec = scenario.spec.record;
    if (spec.captures.empty()) selection.fail("needs links to capture; add pcap: all, or a list of links");
    if (spec.captured_flows.emplace(read_flows(selection, scenario)).empty())
        selection.fail("has no flow, so nothing would be captured");
}

}  // namespace

models::RecordSpec read_record(Node& record, Graph& graph) {
    record.allow_keys(names_of(declared::record));
    models::RecordSpec spec;
    for (const LinkId link : read_links(record, "links", graph)) {
        spec.ports.insert(spec.ports.end(), {2 * link, 2 * link + 1});
    }
    spec.captures = read_links(record, "pcap", graph);
    const auto is_scale_up = [&](LinkId link) { return graph.spec().is_scale_up(link); };
    if (std::erase_if(spec.captures, is_scale_up) > 0 && record.at("pcap").is_list())
        record.at("pcap").fail("names a link within a server, which carries no packets to capture");

    const Time duration = graph.spec().duration;
    read_window(record, duration, spec);

    const Node& interval = record.fill("interval", "1ms");
    spec.interval = read_positive_time(interval);
    // A flow is sampled only while it runs, so only the ports are sure to be sampled throughout.
    const std::size_t series = std::max<std::size_t>(spec.ports.size(), find_selection(record, "flows") ? 1 : 0);
    const std::uint64_t times = models::SampleTimes(spec).count_until(duration);
    if (series > 0 && times == 0 && (spec.start != Time{} || spec.stop != sim::never)) {
        record.fail(
            fmt::format("would take no sample: no multiple of its interval, {}, lies between its start and its stop",
                        format_time(spec.interval)));
    }
    if (duration != sim::never) check_samples(interval, static_cast<double>(series) * static_cast<double>(times));
    return spec;
}

void read_recorded_flows(Node& record, Scenario& scenario) {
    models::RecordSpec& spec = scenario.spec.record;
    if (Node* selection = find_selection(record, "flows")) {
        spec.flows = read_flows(*selection, scenario);
        spec.has_all_flows = selection->is_scalar();
    }
    // `all` leaves out nothing, so messages that are not flows stay too.
    if (Node* selection = record.find("pcap_flows"); selection && !is_all(*selection))
        read_captured_flows(*selection, scenario);
    if (spec.ports.empty() && spec.flows.empty() && !spec.has_all_flows) {
        spec.interval = {};
    } else if (scenario.spec.duration == sim::never) {
        check_samples(record.at("interval"), least_samples(scenario.spec));
    }
}

}  // namespace fmsim::scenarios
