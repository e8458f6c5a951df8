#include "scenarios/results/summary.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "scenarios/results/file_names.h"
#include "scenarios/results/output_file.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

Json ratio(double value) { return std::isfinite(value) ? Json(std::round(value * 1e6) / 1e6) : Json(); }

Json rate_json(std::optional<double> bits_per_second) {
    return bits_per_second ? Json(static_cast<std::uint64_t>(std::round(std::min(*bits_per_second, 1e19)))) : Json();
}

void add_iterations(Json& json, const IterationFigures& iterations) {
    json["iteration_time_ns"] = nanoseconds_json(iterations.mean_time());
    json["max_iteration_time_ns"] = nanoseconds_json(iterations.count ? iterations.longest : sim::never);
    json["exposed_time_ns"] = nanoseconds_json(iterations.mean_exposed());
    json["iterations_completed"] = iterations.count;
}

void add_collectives(Json& json, const CollectiveFigures& collectives) {
    json["collectives_completed"] = collectives.runs;
    json["collective_time_ns"] = nanoseconds_json(collectives.mean_time());
    json["bus_bandwidth_bps"] = rate_json(collectives.bus_bandwidth());
}

void add_response_times(Json& json, const FlowFigures& times) {
    json["calls_completed"] = times.completed;
    json["calls_unfinished"] = times.unfinished;
    json["mean_response_time_ns"] = nanoseconds_json(times.mean_fct);
    json["median_response_time_ns"] = nanoseconds_json(times.median_fct.value);
    json["p99_response_time_ns"] = nanoseconds_json(times.p99_fct.value);
}

void add_calls(Json& json, const CallFigures& calls) {
    if (calls.entries.empty()) return;
    add_response_times(json, calls.times);
    for (const CallFigures::Entry& entry : calls.entries) {
        Json of_entry{{"entry", entry.name}};
        add_response_times(of_entry, entry.times);
        json["calls"].push_back(std::move(of_entry));
    }
}

void add_jobs(Json& json, const JobFigures& jobs) {
    if (jobs.entries.empty()) return;
    add_iterations(json, jobs.iterations);
    add_collectives(json, jobs.collectives);
    json["jobs_unfinished"] = std::ranges::count_if(jobs.entries, &JobFigures::Entry::is_unfinished);
    for (const JobFigures::Entry& entry : jobs.entries) {
        Json of_entry{{"entry", entry.name}};
        add_iterations(of_entry, entry.iterations);
        of_entry["collectives"] = Json::array();
        for (const JobFigures::Group& group : entry.groups) {
            Json of_group{{"group", group.name}, {"kind", group.kind}};
            add_collectives(of_group, group.figures);
            of_entry["collectives"].push_back(std::move(of_group));
        }
        json["jobs"].push_back(std::move(of_entry));
    }
}

StoredSummary::Figures single_values(const Json& object) {
    StoredSummary::Figures figures;
    for (const auto& [key, value] : object.items()) {
        if (value.is_structured()) continue;
        figures.emplace_back(key, value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump());
    }
    return figures;
}

std::string text_of(const Json& json, int indent) {
    return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json whole_run_json(const Scenario& scenario, const Summary& summary) {
    Json::array_t parts;
    for (const std::string& part : summary.earlier_parts) parts.push_back(Json::parse(part));
    if (!summary.run.ranks.empty()) parts.push_back(run_json(scenario, summary.run));
    Json json = std::move(parts.at(parts.size() - 1));
    parts.pop_back();
    json["plugins"] = Json::array();
    for (const PluginFile& plugin : summary.provenance.plugins)
        json["plugins"].push_back({{"name", plugin.name}, {"sha256", plugin.sha256}});
    json["earlier"] = std::move(parts);
    return json;
}

}  // namespace

std::string digest_text(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

std::string part_json(const Scenario& scenario, const RunFacts& run, sim::Time end) {
    Json json = run_json(scenario, run);
    json.erase("partition");
    json["stopped_at_ns"] = nanoseconds_json(end);
    return text_of(json, -1);
}

void write_summary(const std::filesystem::path& path, const Scenario& scenario, const Summary& summary) {
    Json json;
    json["format_version"] = results_format;
    json["version"] = summary.provenance.release;
    json["name"] = scenario.name;
    json["seed"] = scenario.spec.seed;
    json["digest"] = digest_text(summary.totals.digest);
    json["nodes"] = scenario.spec.nodes.size();
    json["links"] = scenario.spec.links.size();
    json["flows"] = scenario.spec.flows.size();
    json["flows_completed"] = summary.flows.completed;
    json["flows_unfinished"] = summary.flows.unfinished;
    json["packets_sent"] = summary.totals.packets_sent;
    json["packets_delivered"] = summary.totals.packets_delivered;
    json["packets_dropped"] = summary.totals.packets_dropped;
    json["packets_in_flight"] = summary.totals.packets_in_flight;
    json["packet_hops"] = summary.totals.packet_hops;
    json["simulated_ns"] = nanoseconds_json(summary.totals.simulated);
    json["mean_fct_ns"] = nanoseconds_json(summary.flows.mean_fct);
    json["median_fct_ns"] = nanoseconds_json(summary.flows.median_fct.value);
    json["p99_fct_ns"] = nanoseconds_json(summary.flows.p99_fct.value);
    json["mean_slowdown"] = ratio(summary.flows.mean_slowdown);
    json["p99_slowdown"] = ratio(summary.flows.p99_slowdown);
    add_jobs(json, summary.jobs);
    add_calls(json, summary.jobs.calls);
    json["counters"] = Json::object();
    for (const models::CounterResult& counter : summary.counters) {
        Json& total = json["counters"][counter.model + '.' + counter.name];
        std::uint64_t sum = total.is_null() ? 0 : total.get<std::uint64_t>();
        for (const auto& [node, value] : counter.by_node) sum += value;
        total = sum;
    }
    json["warnings"] = summary.warnings;
    if (!summary.error.empty()) json["error"] = summary.error;
    if (summary.partial) json["partial"] = true;
    json["files"] = summary.files;
    for (const char* name : {file_names::link_series, file_names::flow_series, file_names::timeline}) {
        const std::filesystem::path series = path.parent_path() / name;
        if (exists(series)) json["series_bytes"][name] = file_size(series);
    }
    json["run"] = whole_run_json(scenario, summary);
    write_file(path, {bytes_of(text_of(json, 2) + '\n')});
}

StoredSummary read_summary(const std::filesystem::path& path) {
    constexpr int deepest = 16;
    const Location where{path.string()};
    const auto refuse_nesting = [&](int depth, Json::parse_event_t, Json&) {
        if (depth > deepest) throw InputError(where, fmt::format("nesting passes the limit of {} levels", deepest));
        return true;
    };
    try {
        Json json = Json::parse(read_file(path), refuse_nesting);
        StoredSummary summary{json.at("format_version").get<int>(), {json.at("version").get<std::string>()}};
        if (summary.format > results_format) {
            throw InputError(where, fmt::format("fmsim {} wrote this in a later format than fmsim {} reads",
                                                in_quotes(summary.provenance.release), fmsim_version()));
        }
        for (const Json& plugin : json.at("run").value("plugins", Json::array())) {
            summary.provenance.plugins.push_back(
                {plugin.at("name").get<std::string>(), plugin.at("sha256").get<std::string>()});
        }
        summary.run = single_values(json.at("run"));
        summary.warnings = json.value("warnings", summary.warnings);
        summary.error = json.value("error", "");
        summary.partial = json.value("partial", false);
        summary.files = json.at("files").get<std::vector<std::string>>();
        summary.series_bytes = single_values(json.value("series_bytes", Json::object()));
        for (const char* key : {"format_version", "version", "error", "partial"}) json.erase(key);
        summary.outcome = single_values(json);
        return summary;
    } catch (const Json::exception& error) {
        throw NotASummary(where, fmt::format("this is not the summary of a run: {}", error.what()));
    }
}

std::string figure(const StoredSummary::Figures& figures, std::string_view key) {
    const auto found = std::ranges::find_if(figures, [&](const auto& entry) { return entry.first == key; });
    return found == figures.end() ? "" : found->second;
}

}  // namespace fmsim::scenarios
