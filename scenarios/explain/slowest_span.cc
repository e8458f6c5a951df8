#include "scenarios/explain/slowest_span.h"

#include <fmt/format.h>

#include <map>

#include "scenarios/load/yaml.h"
#include "scenarios/load/yaml_writer.h"
#include "scenarios/report/table_reader.h"
#include "scenarios/results/file_names.h"
#include "scenarios/run/replay.h"

namespace fmsim::scenarios {

std::optional<SlowestSpan> slowest_span(const std::filesystem::path& results, const Scenario& scenario) {
    const bool has_iterations = std::filesystem::exists(results / file_names::iterations);
    const char* const table = has_iterations ? file_names::iterations : file_names::collectives;
    if (!has_iterations && (!scenario.spec.flows.empty() || !std::filesystem::exists(results / table))) return {};
    std::map<std::string_view, std::uint32_t> programs;
    for (const TrafficEntry& each : scenario.entries) {
        if (each.job != models::none) programs[each.name] = each.job;
    }

    enum Column : std::uint8_t { entry, iteration, start, finish, time };
    TableReader rows(stored_file(results, table), {"entry", "iteration", "start_ns", "finish_ns", "time_ns"});
    std::optional<SlowestSpan> slowest;
    // One that the duration has cut short may have been slow or not.
    const bool ended_by_itself = scenario.spec.end() == sim::never;
    for (Time longest{-1}; rows.next_row();) {
        const bool has_ended = rows.time(finish) != sim::never;
        const Time length = has_ended || ended_by_itself ? rows.time(time) : scenario.spec.end() - rows.time(start);
        if (length <= longest) continue;
        longest = length;
        const auto program = programs.find(rows.text(entry));
        if (program == programs.end()) throw InputError(rows.where(), "the scenario has no such job");
        slowest = {{program->second, rows.time(start), rows.time(finish)},
                   fmt::format("iteration {} of {}, {}", rows.count(iteration), in_quotes(program->first),
                               has_ended ? "the slowest" : "which did not end")};
    }
    return slowest;
}

Scenario with_rows(const Scenario& scenario, const models::Registry& registry) {
    ResolvedScenario resolved = scenario.resolved;
    Node keys = parse_yaml(file_names::scenario, resolved.text);
    keys.erase("record");
    auto listed = keys.at("traffic").children.begin();
    for (const TrafficEntry& entry : std::span(scenario.entries).first(keys.at("traffic").children.size())) {
        if (entry.job != models::none) listed->at("rows").text = "true";
        ++listed;
    }
    resolved.text = emit_yaml(keys);
    try {
        return load_scenario(std::move(resolved), registry);
    } catch (const InputError& error) {
        throw InputError(fmt::format("to trace a job's message, all have to be flows; but {}", error.what()));
    }
}

}  // namespace fmsim::scenarios
