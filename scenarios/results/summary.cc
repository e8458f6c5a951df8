#include "scenarios/results/summary.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "scenarios/results/output_file.h"
#include "scenarios/results/tables.h"
#include "scenarios/text/files.h"

namespace fmsim::scenarios {
namespace {

/// By nearest rank.
template <class T>
T percentile(std::vector<T>& values, std::size_t percent) {
    const auto place = values.begin() + (values.size() * percent + 99) / 100 - 1;
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

Json ratio(double value) { return value == 0 ? Json() : Json(std::round(value * 1e6) / 1e6); }

StoredSummary::Figures single_values(const Json& object) {
    StoredSummary::Figures figures;
    for (const auto& [key, value] : object.items()) {
        if (value.is_structured() || key == "version" || key == "format_version") continue;
        figures.emplace_back(key, value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump());
    }
    return figures;
}

}  // namespace

std::string_view fmsim_version() { return FMSIM_VERSION; }

FlowFigures figures_of(const std::vector<models::FlowResult>& flows) {
    __extension__ using Wide = __int128;
    std::vector<sim::Time> times;
    std::vector<double> slowdowns;
    Wide total_picoseconds = 0;
    for (const models::FlowResult& flow : flows) {
        if (flow.finish == sim::never) continue;
        total_picoseconds += times.emplace_back(completion_time(flow)).count();
        if (const auto factor = slowdown(flow)) slowdowns.push_back(*factor);
    }
    FlowFigures figures{times.size()};
    if (!times.empty()) {
        figures.mean_fct = sim::Time(static_cast<std::int64_t>(total_picoseconds / std::ssize(times)));
        figures.median_fct = percentile(times, 50);
        figures.p99_fct = percentile(times, 99);
    }
    if (!slowdowns.empty()) {
        figures.mean_slowdown =
            std::accumulate(slowdowns.begin(), slowdowns.end(), 0.0) / static_cast<double>(slowdowns.size());
        figures.p99_slowdown = percentile(slowdowns, 99);
    }
    return figures;
}

std::string digest_text(std::uint64_t digest) { return fmt::format("{:016x}", digest); }

void write_summary(const std::filesystem::path& path, const Scenario& scenario, const Summary& summary) {
    Json json;
    json["format_version"] = results_format;
    json["version"] = std::string(fmsim_version());
    json["name"] = scenario.name;
    json["seed"] = scenario.spec.seed;
    json["digest"] = digest_text(summary.totals.digest);
    json["nodes"] = scenario.spec.nodes.size();
    json["links"] = scenario.spec.links.size();
    json["flows"] = scenario.spec.flows.size();
    json["flows_completed"] = summary.flows.completed;
    json["packets_sent"] = summary.totals.packets_sent;
    json["packets_delivered"] = summary.totals.packets_delivered;
    json["packets_dropped"] = summary.totals.packets_dropped;
    json["packets_in_flight"] = summary.totals.packets_in_flight;
    json["packet_hops"] = summary.totals.packet_hops;
    json["simulated_ns"] = nanoseconds_json(summary.totals.simulated);
    json["mean_fct_ns"] = nanoseconds_json(summary.flows.mean_fct);
    json["median_fct_ns"] = nanoseconds_json(summary.flows.median_fct);
    json["p99_fct_ns"] = nanoseconds_json(summary.flows.p99_fct);
    json["mean_slowdown"] = ratio(summary.flows.mean_slowdown);
    json["p99_slowdown"] = ratio(summary.flows.p99_slowdown);
    json["files"] = summary.files;
    json["run"] = run_json(scenario, summary.run);
    write_file(path, {bytes_of(json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n')});
}

StoredSummary read_summary(const std::filesystem::path& path) {
    constexpr std::uint64_t limit_bytes = std::uint64_t{16} << 20;
    constexpr int deepest = 16;
    const Location where{path.string()};
    const auto refuse_nesting = [&](int depth, Json::parse_event_t, Json&) {
        if (depth > deepest) throw InputError(where, fmt::format("nesting passes the limit of {} levels", deepest));
        return true;
    };
    try {
        const Json json = Json::parse(read_file(path, {}, limit_bytes), refuse_nesting);
        StoredSummary summary{json.at("version").get<std::string>()};
        if (json.at("format_version").get<int>() > results_format) {
            throw InputError(where, fmt::format("fmsim {} wrote this in a later format than fmsim {} reads",
                                                in_quotes(summary.version), fmsim_version()));
        }
        summary.outcome = single_values(json);
        summary.run = single_values(json.at("run"));
        summary.files = json.at("files").get<std::vector<std::string>>();
        return summary;
    } catch (const Json::exception& error) {
        throw InputError(where, fmt::format("this is not the summary of a run: {}", error.what()));
    }
}

std::string figure(const StoredSummary::Figures& figures, std::string_view key) {
    const auto found = std::ranges::find_if(figures, [&](const auto& entry) { return entry.first == key; });
    return found == figures.end() ? "" : found->second;
}

}  // namespace fmsim::scenarios
