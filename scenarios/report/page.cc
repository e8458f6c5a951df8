#include "scenarios/report/page.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "page_source.h"

namespace fmsim::scenarios {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_listed_groups = 1000;
constexpr std::size_t most_listed_entries = 50;
/// Keeps a page under 5 MB.
constexpr std::size_t most_detail_bytes = 3'000'000;

/// Five significant digits are more than a plot shows. NaN becomes null.
Json json_of(double value) {
    if (!std::isfinite(value)) return nullptr;
    if (std::abs(value) >= 1e4 && std::abs(value) < 1e18) return std::llround(value);
    char text[32];
    std::from_chars(text, std::to_chars(text, text + sizeof text, value, std::chars_format::scientific, 4).ptr, value);
    return value;
}

Json json_of(const Estimate& figure) { return Json::array({json_of(figure.mean), json_of(figure.margin)}); }
Json json_of(const FinishedShare& point) { return Json::array({json_of(point.time_ns), json_of(point.share)}); }
Json json_of(sim::Time time) { return json_of(static_cast<double>(time.count()) / 1000); }
Json json_of(const MarkedEvent& event) { return {{"atNs", json_of(event.at)}, {"text", event.text}}; }

Json json_of(const Drawing::Link& link) {
    return Json::array(
        {link.a, link.b, json_of(link.utilization), link.drops, link.max_queue_bytes, json_of(link.paused), link.name});
}

Json json_of(const Drawing::Node& node) {
    Json json = Json::array({node.name, node.tier, json_of(node.along)});
    if (node.place) json.insert(json.end(), {node.place->longitude_degrees, node.place->latitude_degrees});
    return json;
}

Json json_of(const NamedPort& port) {
    const models::PortResult& counters = port.counters;
    return {{"from", port.from},
            {"to", port.to},
            {"link", port.link},
            {"utilization", json_of(counters.loaded_utilization)},
            {"bytes", counters.bytes},
            {"drops", counters.drops},
            {"marks", counters.marks},
            {"queue", counters.max_queue_bytes},
            {"pausedNs", counters.paused.count() / 1000}};
}

Json json_of(const EntryTotals& entry) {
    return {{"name", entry.name},
            {"firstFlow", entry.first_flow},
            {"flows", entry.flows},
            {"finished", entry.finished},
            {"bytes", entry.delivered_bytes},
            {"sent", entry.sent_packets},
            {"dropped", entry.dropped_packets},
            {"retransmits", entry.retransmits}};
}

Json json_of(const RankedFlow& flow) {
    return {{"flow", flow.id},
            {"bytes", flow.bytes},
            {"finished", flow.finished},
            {"takenNs", json_of(flow.taken)},
            {"slowdown", flow.slowdown > 0 ? json_of(flow.slowdown) : nullptr}};
}

Json json_of(const IterationStep& step) {
    return {{"first", step.first},
            {"last", step.last},
            {"startNs", json_of(step.start_ns)},
            {"finishNs", json_of(step.finish_ns)},
            {"meanNs", json_of(step.mean_ns)},
            {"longestNs", json_of(step.longest_ns)},
            {"exposedNs", json_of(step.exposed_ns)}};
}

Json json_of(const BinnedActivity& activity) {
    return {{"track", activity.track},
            {"activity", activity.activity},
            {"group", activity.group},
            {"totalNs", json_of(activity.total_ns)},
            {"shares", activity.shares}};
}

Json json_of(const Standing& row) {
    return {{"label", row.label},
            {"place", row.place},
            {"whyUnplaced", row.why_unplaced},
            {"seeds", row.seeds},
            {"iterationNs", json_of(row.iteration_ns)},
            {"exposedNs", json_of(row.exposed_ns)},
            {"collectiveNs", json_of(row.collective_ns)},
            {"busBandwidth", json_of(row.bus_bandwidth_bps)}};
}

Json json_of(const JobSteps& job);
Json json_of(const TimelinePeriod& period);
Json json_of(const Timeline& timeline);
Json json_of(const Series& series);
Json json_of(const SizeRow& row);

template <typename Range>
Json list_of(const Range& items) {
    Json::array_t list;
    list.reserve(std::size(items));
    for (const auto& item : items) list.push_back(json_of(item));
    return list;
}

Json json_of(const JobSteps& job) { return {{"entry", job.entry}, {"steps", list_of(job.steps)}}; }

Json json_of(const TimelinePeriod& period) {
    return {{"name", period.name},
            {"fromNs", period.from_ns},
            {"toNs", period.to_ns},
            {"activities", list_of(period.activities)}};
}

Json json_of(const Timeline& timeline) {
    return {{"entry", timeline.entry},
            {"tracks", timeline.tracks},
            {"trackCount", timeline.track_count},
            {"periods", list_of(timeline.periods)},
            {"iterationsLeftOut", timeline.iterations_left_out}};
}

Json json_of(const JobReport& report) {
    return {{"firstJobs", list_of(report.first_jobs)},
            {"jobCount", report.jobs},
            {"ofCollectives", report.of_collectives},
            {"timelines", list_of(report.timelines)}};
}

Json json_of(const Standings& standings) {
    const std::span rows(standings.best_first);
    if (rows.empty()) return nullptr;
    return {{"byIterationTime", standings.by_iteration_time},
            {"count", rows.size()},
            {"rows", list_of(rows.first(std::min(rows.size(), most_listed_groups)))}};
}

Json json_of(const Series& series) {
    Json json{{"name", series.name}};
    json["timesNs"] = list_of(series.times_ns);
    for (const std::vector<double>& values : series.values) json["values"].push_back(list_of(values));
    return json;
}

Json json_of(const SeriesSet& set) {
    Json json{{"recorded", set.recorded}, {"averaged", set.averaged}};
    json["shown"] = list_of(set.shown);
    return json;
}

Json json_of(const SizeRow& row) {
    Json json{{"least", row.least_bytes},
              {"most", row.most_bytes},
              {"flows", row.flows},
              {"unfinished", row.unfinished},
              {"bytes", json_of(row.mean_bytes)}};
    json["slowdown"] = list_of(row.slowdown);
    json["fctNs"] = list_of(row.fct_ns);
    return json;
}

Json json_of(const RunDetails& details, const FlowReport& flows) {
    constexpr std::array parts{"whole", "without-leaves", "busiest"};
    const Drawing& drawing = details.links.drawing;
    Json json{{"summary", details.summary},
              {"seed", details.seed},
              {"part", parts[static_cast<std::size_t>(drawing.part)]},
              {"entryCount", flows.entries.size()}};
    json["entries"] = list_of(std::span(flows.entries).first(std::min(flows.entries.size(), most_listed_entries)));
    json["nodes"] = list_of(drawing.nodes);
    json["links"] = list_of(drawing.links);
    json["busiest"] = list_of(details.links.busiest);
    json["mostDrops"] = list_of(details.links.most_drops);
    json["utilizationBins"] = details.links.utilization_bins;
    json["jobs"] = json_of(details.jobs);
    json["windowNs"] = Json::array({details.window.from_ns, details.window.to_ns});
    json["linkSeries"] = json_of(details.link_series);
    json["flowSeries"] = json_of(details.flow_series);
    json["drawnAtFirst"] = series_drawn_at_first;
    json["events"] = list_of(details.events.first);
    json["eventCount"] = details.events.count;
    json["eventProblem"] = details.events.problem;
    json["worst"] = list_of(flows.worst.flows());
    json["explain"] = details.explain_command;
    json["transfers"] = flows.all.flows;
    json["unfinished"] = flows.all.unfinished;
    json["fctNs"] = list_of(flows.all.fct_ns);
    json["slowdown"] = list_of(flows.all.slowdown);
    return json;
}

/// Null for a group without calls.
Json calls_json(const Group& group, bool plotted) {
    std::uint64_t count = 0, unfinished = 0;
    std::array<std::vector<double>, statistic_names.size()> times_ns;
    for (const CallReport& run : group.calls) {
        count += run.calls;
        unfinished += run.unfinished;
        for (std::size_t i = 0; i < times_ns.size(); ++i) times_ns[i].push_back(run.time_ns[i]);
    }
    if (count == 0) return nullptr;
    Json json{{"count", count}, {"unfinished", unfinished}};
    for (const std::vector<double>& statistic : times_ns) json["timeNs"].push_back(json_of(estimate(statistic)));
    if (plotted) json["distribution"] = list_of(response_time_distribution(group));
    return json;
}

Json json_of(const Group& group, bool plotted) {
    const std::vector<SizeRow> rows = rows_by_size(group);
    const auto total = [&](std::uint64_t EntryTotals::*counter) {
        return json_of(estimate(group, [&](const FlowReport& run) {
            double sum = 0;
            for (const EntryTotals& entry : run.entries) sum += static_cast<double>(entry.*counter);
            return sum;
        }));
    };
    Json json{{"label", group.label}, {"seeds", group.runs.size()}, {"all", json_of(rows.back())}};
    json["hasFlows"] = std::ranges::any_of(group.runs, [](const FlowReport& run) { return !run.entries.empty(); });
    json["deliveredBytes"] = total(&EntryTotals::delivered_bytes);
    json["droppedPackets"] = total(&EntryTotals::dropped_packets);
    const auto shared = [&](double (Sharing::*figure)() const) {
        return json_of(estimate(group, [&](const FlowReport& run) { return (run.sharing.*figure)(); }));
    };
    json["throughput"] = shared(&Sharing::throughput_bps);
    json["delayNs"] = shared(&Sharing::mean_delay_ns);
    json["jain"] = shared(&Sharing::jain_index);
    json["calls"] = calls_json(group, plotted);
    if (!plotted) return json;
    json["bySize"] = list_of(std::span(rows).first(rows.size() - 1));
    json["distribution"] = list_of(fct_distribution(group));
    return json;
}

/// Without `<`, nothing in a name can end the script element that holds the data.
std::string script_text(const Json& json) {
    std::string text;
    for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        if (c == '<') {
            text += "\\u003c";
        } else {
            text += c;
        }
    }
    return text;
}

std::string data_of(std::span<const Group> groups, const FlowSelection& selection, const Standings& standings) {
    Json json{{"entry", selection.entry},
              {"warmupNs", json_of(selection.warmup)},
              {"senderSide", selection.sender_side},
              {"standings", json_of(standings)},
              {"groupCount", groups.size()}};
    std::string details;
    bool full = false;
    for (std::size_t index = 0; index < std::min(groups.size(), most_listed_groups); ++index) {
        const Group& group = groups[index];
        json["groups"].push_back(json_of(group, index < most_plotted_groups));
        if (!group.details || full) continue;
        const std::string text = script_text(json_of(*group.details, group.runs.front()));
        full = index > 0 && details.size() + text.size() > most_detail_bytes;
        if (!full) details.append(index > 0 ? "," : "").append(text);
    }
    return "[" + script_text(json) + ",[" + details + "]]";
}

}  // namespace

std::string_view page_signature() { return "<!DOCTYPE html>\n<!-- fmsim report -->"; }

std::string report_page(std::span<const Group> groups, const FlowSelection& selection, const Standings& standings) {
    std::string page = page_source;
    constexpr std::string_view slot = "FIGURES_AS_JSON";
    return page.replace(page.find(slot), slot.size(), data_of(groups, selection, standings));
}

}  // namespace fmsim::scenarios
