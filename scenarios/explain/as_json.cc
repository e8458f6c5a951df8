#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

#include "scenarios/explain/explanation.h"
#include "scenarios/results/json.h"

namespace fmsim::scenarios {
namespace {

using models::FlowTrace;
using sim::Time;

constexpr std::int64_t picoseconds_per_ns = 1000;

std::int64_t rounded_ns(Time time) { return (time.count() + picoseconds_per_ns / 2) / picoseconds_per_ns; }
Json whole_ns(Time time) { return time == sim::never ? Json() : Json(rounded_ns(time)); }

/// Each is rounded up or down, those with the largest fractions up, so that their sum is the rounded sum.
Json parts_json(const models::TimeByCause& parts) {
    std::array<std::int64_t, models::cause_count> whole{};
    std::array<std::size_t, models::cause_count> order{};
    std::ranges::transform(parts, whole.begin(), [](Time part) { return part.count() / picoseconds_per_ns; });
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t i) { return parts[i].count() % picoseconds_per_ns; });
    const std::int64_t missing =
        rounded_ns(std::reduce(parts.begin(), parts.end())) - std::reduce(whole.begin(), whole.end());
    for (const std::size_t cause : std::span(order).first(static_cast<std::size_t>(missing))) ++whole[cause];
    Json json;
    for (std::size_t cause = 0; cause < whole.size(); ++cause)
        json[std::string(name_of(static_cast<models::Cause>(cause)).key)] = whole[cause];
    return json;
}

Json nodes_json(const Scenario& scenario, const std::vector<models::PortId>& ports) {
    Json nodes = Json::array();
    if (!ports.empty()) nodes.push_back(scenario.node_names[scenario.spec.source_of(ports.front())]);
    for (const models::PortId port : ports) nodes.push_back(scenario.node_names[scenario.spec.peer_of(port)]);
    return nodes;
}

Json port_json(const Scenario& scenario, models::PortId port) {
    return {{"from", scenario.node_names[scenario.spec.source_of(port)]},
            {"to", scenario.node_names[scenario.spec.peer_of(port)]}};
}

Json hops_json(const Scenario& scenario, const std::vector<models::HopTrace>& hops) {
    Json list = Json::array();
    for (const models::HopTrace& hop : hops) {
        list.emplace_back(port_json(scenario, hop.port))
            .update({{"packets", hop.packets},
                     {"mean_queue_ns", nanoseconds_json(hop.mean_wait())},
                     {"max_queue_ns", nanoseconds_json(hop.longest_wait)},
                     {"paused_ns", nanoseconds_json(hop.paused)},
                     {"drops", hop.drops},
                     {"marks", hop.marks},
                     {"trims", hop.trims},
                     {"header_drops", hop.header_drops}});
    }
    return list;
}

void add_blame(Json& json, const Scenario& scenario, const FlowTrace& trace) {
    for (const char* list : {"competitors", "competitor_costs", "queues", "pauses", "node_drops"})
        json[list] = Json::array();
    for (const models::Competitor& competitor : trace.competitors) {
        const bool has_row = competitor.flow != models::none;
        if (has_row) json["competitors"].push_back(competitor.flow);
        json["competitor_costs"].push_back({{"flow", has_row ? Json(competitor.flow) : Json()},
                                            {"queueing_ns", nanoseconds_json(competitor.queueing)},
                                            {"pause_ns", nanoseconds_json(competitor.pause)}});
    }
    for (const auto& [port, time] : trace.queues)
        json["queues"].emplace_back(port_json(scenario, port))["queueing_ns"] = nanoseconds_json(time);
    for (const models::PauseChain& chain : trace.pauses) {
        json["pauses"].push_back({{"chain", nodes_json(scenario, chain.ports)},
                                  {"origin", port_json(scenario, chain.ports.back())},
                                  {"flows", chain.flows},
                                  {"pause_ns", nanoseconds_json(chain.time)}});
    }
    for (const auto& [node, packets] : trace.node_drops)
        json["node_drops"].push_back({{"node", scenario.node_names[node]}, {"drops", packets}});
}

}  // namespace

std::string as_json(const Explanation& explanation) {
    const auto& [scenario, id, measure, trace, has_stored_row] = explanation;
    const models::FlowSpec flow = scenario.spec.flows[id];
    const models::FlowResult& result = trace.result;
    const Json explained = whole_ns(trace.until - result.start);
    Json json{{"flow", id},
              {"worst_by", measure.empty() ? Json() : Json(measure)},
              {"has_row", has_stored_row},
              {"kind", scenario.spec.transports[flow.transport].model.name},
              {"from", scenario.node_names[flow.from]},
              {"to", scenario.node_names[flow.to]},
              {"bytes", flow.bytes == 0 ? Json() : Json(flow.bytes)},
              {"delivered_bytes", result.delivered_bytes},
              {"start_ns", nanoseconds_json(result.start)},
              {"gave_up_ns", nanoseconds_json(result.gave_up)},
              {"fct_ns", result.finish == sim::never ? Json() : explained},
              {"ideal_fct_ns", whole_ns(result.ideal_fct)},
              {"explained_ns", explained},
              {"parts", parts_json(trace.parts)},
              {"timeouts", result.timeouts},
              {"retransmits", result.retransmits},
              {"path", nodes_json(scenario, trace.path)},
              {"hops", hops_json(scenario, trace.hops)},
              {"reply_hops", hops_json(scenario, trace.reply_hops)}};
    add_blame(json, scenario, trace);
    return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace fmsim::scenarios
