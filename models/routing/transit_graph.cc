#include "models/routing/transit_graph.h"

#include <algorithm>
#include <utility>

namespace fmsim::models {
namespace {

bool has_several_neighbours(const Topology::Edges& edges) {
    for (std::size_t number = 1; number < edges.size(); ++number) {
        if (edges[number].peer != edges.front().peer) return true;
    }
    return false;
}

}  // namespace

TransitGraph::TransitGraph(const Topology& topology) : columns_(topology.nodes(), none) {
    std::size_t ports = 0;
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        if (!has_several_neighbours(topology.edges(node))) continue;
        columns_[node] = columns();
        nodes_.push_back(node);
        forwards_.push_back(topology.forwards(node));
        ports += topology.edges(node).size();
    }
    arcs_.reserve(ports);
    first_arc_.push_back(0);
    for (const NodeId node : nodes_) {
        const auto edges = topology.edges(node);
        for (std::uint32_t number = 0; number < edges.size(); ++number) {
            if (columns_[edges[number].peer] != none) arcs_.push_back(arc_of(topology, edges[number], number));
        }
        first_arc_.push_back(static_cast<std::uint32_t>(arcs_.size()));
    }
}

TransitGraph::Arc TransitGraph::arc_of(const Topology& topology, Topology::Edge edge, std::uint32_t port_number) const {
    if (!topology.is_up(edge.port / 2)) return {columns_[edge.peer], port_number, none, none};
    return {columns_[edge.peer], port_number, topology.profile_number(edge.port),
            topology.profile_number(edge.port ^ 1)};
}

std::uint32_t TransitGraph::column_near(const Topology& topology, NodeId node) const {
    if (columns_[node] != none || topology.edges(node).empty()) return columns_[node];
    return columns_[topology.edges(node).front().peer];
}

TransitGraph::Change TransitGraph::update(const Topology& topology, PortId port) {
    const std::uint32_t from = columns_[topology.spec().source_of(port)], number = topology.number_of(port);
    Arc& arc = *std::ranges::lower_bound(arcs_.begin() + first_arc_[from], arcs_.begin() + first_arc_[from + 1], number,
                                         {}, &Arc::port_number);
    return {from, &arc, std::exchange(arc, arc_of(topology, {topology.spec().peer_of(port), port}, number)).profile};
}

}  // namespace fmsim::models
