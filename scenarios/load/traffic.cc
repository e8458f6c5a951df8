#include "scenarios/load/traffic.h"

#include <fmt/format.h>

#include <set>

#include "scenarios/load/collectives.h"
#include "scenarios/load/patterns.h"
#include "scenarios/load/trace_entry.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using models::FlowKind;

FlowPlan plan_single_flow(const Entry& entry, std::uint64_t bytes) {
    const NodeId from = entry.context.graph.read_node(entry.keys.at("from"));
    const NodeId to = entry.context.graph.read_node(entry.keys.at("to"));
    entry.require_path(from, to);
    return {1, [=] {
                entry.make_room(1);
                entry.add_flow(from, to, bytes, entry.start);
            }};
}

FlowPlan plan_transfer(const Entry& entry) { return plan_single_flow(entry, entry.read_size_or_endless()); }

FlowPlan plan_cbr(const Entry& common) {
    Entry entry = common;
    const BitRate rate = read_positive_rate(entry.keys.at("rate"));
    const std::uint64_t size = read_size(entry.keys.fill("size", "1000B"), 1, models::max_payload_bytes);
    entry.transport = intern(entry.spec.transports, {FlowKind::cbr, static_cast<std::uint32_t>(size), rate});

    const Time span = entry.read_stop() - entry.start;
    if (const Node* stop = entry.keys.find("stop"); stop && span == Time{}) stop->refuse("should be after the start");
    const sim::Uint128 per_packet = sim::Uint128{size} * 8 * std::pico::den;
    const sim::Uint128 packets = (sim::Uint128(span.count()) * rate.bits_per_second + per_packet - 1) / per_packet;
    if (packets * size > models::max_flow_bytes) {
        entry.keys.fail(fmt::format("sends more than the limit of {} bytes", models::max_flow_bytes));
    }
    return plan_single_flow(entry, static_cast<std::uint64_t>(packets * size));
}

struct TrafficKind {
    std::string_view name;
    std::optional<FlowKind> carrier;  ///< None where the entry's `protocol` chooses.
    Words keys;
    FlowPlan (*plan)(const Entry&);
};

std::vector<TrafficKind> traffic_kinds() {
    const Words collective{"hosts", "size", "algorithm", "repeat", "after", "gap"};
    std::vector<TrafficKind> kinds{
        {"cbr", FlowKind::cbr, {"from", "to", "rate", "size", "stop"}, plan_cbr},
        {"tcp", FlowKind::tcp, {"from", "to", "size"}, plan_transfer},
        {"rdma", FlowKind::rdma, {"from", "to", "size"}, plan_transfer},
        {"permutation", {}, {"size", "hosts"}, plan_permutation},
        {"incast", {}, {"to", "senders", "size", "hosts", "load", "count", "stop"}, plan_incast},
        {"flows", {}, {"sizes", "size_unit", "discrete", "load", "count", "stop", "hosts"}, plan_random_flows},
        {"trace", {}, {"file", "format", "size_unit", "time_unit"}, plan_trace},
        {"allreduce", {}, collective, plan_collective},
        {"allgather", {}, collective, plan_collective},
        {"reducescatter", {}, collective, plan_collective},
        {"alltoall", {}, collective, plan_collective},
    };
    for (TrafficKind& kind : kinds) {
        kind.keys = Words{"kind", "name", "start"} + kind.keys;
        if (!kind.carrier) kind.keys.emplace_back("protocol");
    }
    return kinds;
}

const TrafficKind& read_kind(Node& keys, const std::vector<TrafficKind>& kinds) {
    if (!keys.find("kind")) {
        // If `kind` itself is misspelt, that is the message to give.
        for (const Node& member : keys.members()) {
            const std::string hint = did_you_mean(member.key, {"kind"});
            if (!hint.empty()) keys.fail(fmt::format("has the unknown key {}{}", in_quotes(member.key), hint));
        }
    }
    return read_named(keys.at("kind"), kinds);
}

Entry read_entry(Node& keys, const TrafficKind& kind, TrafficContext& context) {
    Entry entry{keys, kind.name, context, context.scenario.spec};
    if (kind.carrier == FlowKind::cbr) {
        keys.allow_keys(kind.keys);
    } else {
        const FlowKind protocol = kind.carrier ? *kind.carrier : context.transports.protocol_of(keys);
        keys.allow_keys(kind.keys + context.transports.keys(protocol));
        entry.transport = context.transports.read(keys, protocol);
    }
    entry.start = read_time(keys.fill("start", "0s"));
    return entry;
}

}  // namespace

Traffic::Traffic(Node& traffic, Scenario& scenario, Graph& graph, TransportReader& transports, Inputs& inputs)
    : context_{scenario, graph, transports, inputs, Reach(graph), graph.hosts()} {
    const std::vector<TrafficKind> kinds = traffic_kinds();
    std::set<std::string_view> names;
    double total = 0;
    for (Node& keys : traffic.items()) {
        const Node* name = keys.find("name");
        if (name && is_digits(read_name(*name))) name->refuse("would be taken for an entry's position; add a letter");
        if (name && !names.insert(name->text).second) name->refuse("names another entry already");
        const TrafficKind& kind = read_kind(keys, kinds);
        const Entry entry = read_entry(keys, kind, context_);
        total += plans_.emplace_back(kind.plan(entry)).flows;
        entry.check_total(total);
        scenario.entries.push_back({name ? name->text : std::to_string(scenario.entries.size())});
        scenario.entries.back().is_collective = kind.plan == plan_collective;
    }
}

void Traffic::add_flows() {
    Scenario& scenario = context_.scenario;
    for (std::size_t i = 0; i < plans_.size(); ++i) {
        TrafficEntry& entry = scenario.entries[i];
        entry.first_flow = static_cast<FlowId>(scenario.spec.flows.size());
        plans_[i].add();
        entry.flows = static_cast<std::uint32_t>(scenario.spec.flows.size() - entry.first_flow);
    }
    chain_collectives(context_);
}

}  // namespace fmsim::scenarios
