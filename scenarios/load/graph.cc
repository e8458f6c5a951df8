#include "scenarios/load/graph.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "scenarios/load/limits.h"

namespace fmsim::scenarios {

void Graph::reserve(const Node& where, double nodes, double links) {
    if (nodes > limits::nodes) where.fail(fmt::format("has {:.0f} nodes, above the limit of {}", nodes, limits::nodes));
    if (links > limits::links) where.fail(fmt::format("has {:.0f} links, above the limit of {}", links, limits::links));
    scenario_.spec.nodes.reserve(static_cast<std::size_t>(nodes));
    scenario_.spec.links.reserve(static_cast<std::size_t>(links));
}

NodeId Graph::add_node(std::string_view name, models::Role role) {
    scenario_.node_names.push_back(name);
    has_name_with_hash_ |= name.starts_with('#');
    scenario_.spec.nodes.push_back(role);
    return scenario_.node_names.size() - 1;
}

NodeId Graph::add_nodes(std::string_view prefix, std::uint32_t count, models::Role role) {
    const NodeId first = scenario_.node_names.size();
    for (std::uint32_t i = 0; i < count; ++i) add_node(fmt::format(FMT_COMPILE("{}{}"), prefix, i), role);
    return first;
}

void Graph::add_ids(std::span<const std::pair<std::string, NodeId>> ids, bool number_nodes) {
    nodes_by_id_.insert(ids.begin(), ids.end());
    ids_number_nodes_ = number_nodes;
}

void Graph::set_bandwidth(NodeId node, models::NodeBandwidth bandwidth) {
    if (bandwidth == models::NodeBandwidth{}) return;
    scenario_.spec.bandwidths.resize(spec().nodes.size());
    scenario_.spec.bandwidths[node] = bandwidth;
}

void Graph::add_scale_up_link(NodeId a, NodeId b, models::ProfilePair profiles) {
    const PortId port = 2 * next_link() + (spec().nodes[a] == models::Role::nvswitch);
    add_link(a, b, profiles);
    scenario_.spec.scale_up_ports.resize(spec().nodes.size(), models::none);
    scenario_.spec.scale_up_ports[spec().source_of(port)] = port;
}

void Graph::name_link(LinkId link, const Node& name) {
    if (links_by_name_.emplace(read_name(name), link).first->second != link) name.refuse("names another link already");
    scenario_.link_names[link] = name.text;
}

std::optional<NodeId> Graph::find_by_name(std::string_view name) {
    if (!nodes_by_name_) nodes_by_name_.emplace(scenario_.node_names);
    return nodes_by_name_->find(name);
}

std::optional<NodeId> Graph::find_node(std::string_view name) {
    if (const std::optional<NodeId> node = find_by_name(name)) return node;
    const auto found = nodes_by_id_.find(std::string(name));
    return found == nodes_by_id_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<NodeId> Graph::find_numbered_node(std::string_view number) {
    return ids_number_nodes_ ? find_node(number) : find_by_name(number);
}

std::string Graph::unknown_node(std::string_view name) const {
    Words names;
    for (NodeId node = 0; node < scenario_.node_names.size(); ++node) names.push_back(scenario_.node_names[node]);
    const std::string hint = advice(name, names);
    if (!hint.empty() || names.empty()) return "is not a node" + hint;
    return fmt::format("is not a node; their names run from {} to {}", in_quotes(names.front()),
                       in_quotes(names.back()));
}

NodeId Graph::read_node(const Node& name) {
    const std::optional<NodeId> node = find_node(name.scalar());
    if (!node) name.refuse(unknown_node(name.text));
    return *node;
}

std::pair<NodeId, NodeId> Graph::read_pair(Node& pair) {
    if (pair.items().size() != 2) pair.fail("should be two nodes, as in [a, b]");
    const NodeId a = read_node(pair.children.front());
    const NodeId b = read_node(pair.children.back());
    if (a == b) pair.fail(fmt::format("joins {} to itself", quoted_name(a)));
    return {a, b};
}

std::vector<PortId> Graph::read_links(Node& selector) {
    if (selector.is_scalar()) {
        const auto found = links_by_name_.find(selector.text);
        if (found != links_by_name_.end()) return {2 * found->second};
        Words names;
        for (const auto& named : links_by_name_) names.push_back(named.first);
        const std::string hint = advice(selector.text, names);
        selector.refuse("is not a link's name" + (hint.empty() ? "; a pair of nodes is written [a, b]" : hint));
    }
    const auto [a, b] = read_pair(selector);
    // Searching from the end with fewer ports keeps a star's links from taking quadratic time.
    const bool reversed = ports_of(b).size() < ports_of(a).size();
    std::vector<PortId> ports;
    for (const PortId port : ports_of(reversed ? b : a)) {
        if (spec().peer_of(port) == (reversed ? a : b)) ports.push_back(reversed ? port ^ 1 : port);
    }
    if (ports.empty())
        selector.fail(fmt::format("names {} and {}, which no link joins", quoted_name(a), quoted_name(b)));
    return ports;
}

std::vector<PortId> Graph::read_links_of(Node& map) {
    Node* name = map.find("name");
    return read_links(name && !map.find("between") ? *name : map.at("between"));
}

void Graph::index_ports() {
    ports_.resize(2 * spec().links.size());
    first_port_.assign(spec().nodes.size() + 1, 0);
    for (PortId port = 0; port < ports_.size(); ++port) ++first_port_[spec().source_of(port)];
    std::partial_sum(first_port_.begin(), first_port_.end(), first_port_.begin());
    for (auto port = static_cast<PortId>(ports_.size()); port-- > 0;) {
        ports_[--first_port_[spec().source_of(port)]] = port;
    }
}

std::span<const PortId> Graph::ports_of(NodeId node) {
    if (first_port_.empty()) index_ports();
    return std::span(ports_).subspan(first_port_[node], first_port_[node + 1] - first_port_[node]);
}

void Graph::index_capacities() {
    const auto bps = [](BitRate rate) { return static_cast<double>(rate.bits_per_second); };
    capacities_.resize(spec().nodes.size());
    std::vector<Capacity> most;
    for (const auto& [up, down] : spec().bandwidths)
        most.push_back({up == BitRate{} ? HUGE_VAL : bps(up), down == BitRate{} ? HUGE_VAL : bps(down)});
    for (PortId port = 0; port < 2 * spec().links.size(); ++port) {
        if (spec().is_scale_up(port / 2)) continue;
        const NodeId from = spec().source_of(port), to = spec().peer_of(port);
        const double rate = bps(spec().profile_of(port).rate);
        capacities_[from].outward_bps += rate;
        capacities_[to].inward_bps += rate;
        if (most.empty()) continue;
        most[from].outward_bps = std::max(most[from].outward_bps, rate);
        most[to].inward_bps = std::max(most[to].inward_bps, rate);
    }
    for (NodeId node = 0; node < most.size(); ++node) {
        capacities_[node] = {std::min(capacities_[node].outward_bps, most[node].outward_bps),
                             std::min(capacities_[node].inward_bps, most[node].inward_bps)};
    }
}

Capacity Graph::capacity_of(std::span<const NodeId> nodes) {
    if (capacities_.empty()) index_capacities();
    Capacity sum;
    for (const NodeId node : nodes) {
        sum.outward_bps += capacities_[node].outward_bps;
        sum.inward_bps += capacities_[node].inward_bps;
    }
    return sum;
}

std::vector<NodeId> Graph::hosts() const {
    const std::vector<models::Role>& roles = spec().nodes;
    const bool any_host = std::ranges::find(roles, models::Role::host) != roles.end();
    std::vector<NodeId> hosts;
    for (NodeId node = 0; node < roles.size(); ++node) {
        if (std::ranges::binary_search(out_of_patterns_, node)) continue;
        if (!any_host || roles[node] == models::Role::host) hosts.push_back(node);
    }
    return hosts;
}

}  // namespace fmsim::scenarios
