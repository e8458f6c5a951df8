#include "scenarios/load/entry.h"

#include <fmt/format.h>

#include <cmath>
#include <unordered_set>

#include "scenarios/load/limits.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {

std::uint64_t Entry::read_size_or_endless() const {
    if (const Node* size = keys.find("size")) return read_size(*size, 1, models::max_flow_bytes);
    if (spec.duration == sim::never) keys.fail("would never end: give it a size, or the scenario a duration");
    return 0;
}

Time Entry::read_stop() const {
    const Node* node = keys.find("stop");
    if (!node) {
        if (spec.duration == sim::never) keys.fail("would never end: give it a stop, or the scenario a duration");
        return std::max(start, spec.duration);
    }
    const Time stop = read_time(*node);
    if (stop < start) node->refuse("is before the start, " + format_time(start));
    return stop;
}

std::vector<NodeId> Entry::read_nodes(Node& list) const {
    std::vector<NodeId> nodes;
    std::unordered_set<NodeId> seen;
    for (const Node& name : list.items()) {
        nodes.push_back(context.graph.read_node(name));
        if (!seen.insert(nodes.back()).second) name.refuse("is in the list already");
    }
    if (nodes.empty()) list.fail("is empty");
    return nodes;
}

std::optional<std::uint32_t> Entry::read_host_count(std::size_t available) const {
    const Node& hosts = keys.at("hosts");
    if (!hosts.is_scalar() || lower_case(hosts.text) == "all") return std::nullopt;
    if (hosts.text.empty() || is_letter(hosts.text[0])) hosts.refuse("should be all, a number or a list of nodes");
    const std::uint64_t count = read_count(hosts, 2, limits::nodes);
    if (count > available) hosts.refuse(fmt::format("is more than the {} that can take part", available));
    return static_cast<std::uint32_t>(count);
}

Identity Entry::identity(const Identity& shape) const {
    if (const Node* name = keys.find("name")) return Identity("named entry").add(name->text);
    Identity identity = Identity("unnamed entry").add(kind).add(start.count()).add(shape.hash());
    return identity.add(context.twins[identity.hash()]++);
}

void Entry::check_total(double total) const {
    if (!(total <= limits::flows)) {
        keys.fail(fmt::format("brings the number of flows to {:.12g}, above the limit of {}", std::floor(total),
                              limits::flows));
    }
}

void Entry::make_room(double flows) const {
    check_total(static_cast<double>(spec.flows.size()) + flows);
    const std::size_t needed = spec.flows.size() + static_cast<std::size_t>(flows);
    if (needed > spec.flows.capacity()) spec.flows.reserve(std::max(needed, spec.flows.size() * 3 / 2));
}

std::optional<std::string> Entry::why_no_path(NodeId from, NodeId to) const {
    const Graph& graph = context.graph;
    if (from == to) return fmt::format("sends from {} to itself", graph.quoted_name(from));
    if (context.reach.joins(from, to)) return std::nullopt;
    return fmt::format("sends from {} to {}, which no path joins{}", graph.quoted_name(from), graph.quoted_name(to),
                       context.scenario.components == 1 ? ": hosts never forward, only switches do" : "");
}

void Entry::require_path(NodeId from, NodeId to) const {
    if (const auto reason = why_no_path(from, to)) keys.fail(*reason);
}

}  // namespace fmsim::scenarios
