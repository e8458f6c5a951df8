// A scenario's nodes and links: adding them, and finding the ones that a scenario names.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "scenarios/load/scenario.h"
#include "scenarios/load/values.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {

using models::Capacity;

/// Add every node before the first look-up of one, and every link before the first look-up of a port: each index is
/// built once, and only if it is needed.
class Graph {
public:
    explicit Graph(Scenario& scenario) : scenario_(scenario) {}

    const models::NetworkSpec& spec() const { return scenario_.spec; }

    /// Refuses a size past the limits. The counts are reals so that a generator's products cannot wrap.
    void reserve(const Node& where, double nodes, double links);
    NodeId add_node(std::string_view name, models::Role role);
    /// Adds PREFIX0, PREFIX1 and so on, and returns the first.
    NodeId add_nodes(std::string_view prefix, std::uint32_t count, models::Role role);
    /// Gives nodes second names: their ids in a file. `number_nodes` says that a trace's numbers mean these too.
    void add_ids(std::span<const std::pair<std::string, NodeId>> ids, bool number_nodes);
    void set_place(NodeId node, Place place) { scenario_.places[node] = place; }
    /// Once all nodes are there.
    void set_bandwidth(NodeId node, models::NodeBandwidth bandwidth);
    /// For a host, in the order in which they are added.
    void keep_out_of_patterns(NodeId node) { out_of_patterns_.push_back(node); }
    LinkId next_link() const { return static_cast<LinkId>(spec().links.size()); }
    void add_link(NodeId a, NodeId b, models::ProfilePair profiles) {
        scenario_.spec.links.push_back({a, b, profiles});
    }
    /// Once all nodes are there. One end is an NVSwitch, and the other a host that is in no server yet.
    void add_scale_up_link(NodeId a, NodeId b, models::ProfilePair profiles);
    void set_profiles(LinkId link, models::ProfilePair profiles) { scenario_.spec.links[link].profiles = profiles; }
    void name_link(LinkId link, const Node& name);

    /// The first node of that name, or else the one of that id.
    std::optional<NodeId> find_node(std::string_view name);
    /// The node that a number in a trace means, unless that is a position.
    std::optional<NodeId> find_numbered_node(std::string_view number);
    bool has_name_that_starts_with_hash() const { return has_name_with_hash_; }
    /// `is not a node`, and the nearest name.
    std::string unknown_node(std::string_view name) const;
    NodeId read_node(const Node& name);
    /// A list of two different nodes.
    std::pair<NodeId, NodeId> read_pair(Node& pair);
    /// The link of a name, or every link between a pair of nodes: as the ports that leave the first of them.
    std::vector<PortId> read_links(Node& selector);
    /// The links of a map's `between`, or else of its `name`.
    std::vector<PortId> read_links_of(Node& map);

    std::string_view name_of(NodeId node) const { return scenario_.node_names[node]; }
    std::string quoted_name(NodeId node) const { return in_quotes(name_of(node)); }
    /// The ports that leave a node, in order.
    std::span<const PortId> ports_of(NodeId node);
    /// Without the links within servers.
    Capacity capacity_of(std::span<const NodeId> nodes);
    /// The end points of traffic patterns: the hosts, or every node where there are none.
    std::vector<NodeId> hosts() const;

private:
    std::optional<NodeId> find_by_name(std::string_view name);
    void index_ports();
    void index_capacities();

    Scenario& scenario_;
    std::optional<NameIndex> nodes_by_name_;
    std::unordered_map<std::string, NodeId> nodes_by_id_;
    bool ids_number_nodes_ = false;
    bool has_name_with_hash_ = false;
    std::vector<NodeId> out_of_patterns_;
    std::vector<Capacity> capacities_;  ///< By node.
    std::map<std::string, LinkId, std::less<>> links_by_name_;
    std::vector<std::uint32_t> first_port_;
    std::vector<PortId> ports_;
};

}  // namespace fmsim::scenarios
