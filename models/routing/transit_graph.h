#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/routing/topology.h"
#include "sim/huge_pages.h"

namespace fmsim::models {

/// The nodes that have more than one neighbour while all links are up, and the links between them: all that a search
/// needs to see. A node's number here is its *column*.
class TransitGraph {
public:
    /// One direction of a link.
    struct Arc {
        std::uint32_t to;
        /// The number of its port at the node that it leaves.
        std::uint32_t port_number;
        /// Both are `none` while the link is down.
        std::uint32_t profile;
        std::uint32_t profile_back;

        bool is_up() const { return profile != none; }
    };

    /// An arc that has changed, and how it was before.
    struct Change {
        std::uint32_t from;
        const Arc* arc;
        std::uint32_t old_profile;
    };

    explicit TransitGraph(const Topology& topology);

    std::uint32_t columns() const { return static_cast<std::uint32_t>(nodes_.size()); }
    /// The steps of one pass over the graph.
    std::size_t size() const { return nodes_.size() + arcs_.size(); }
    /// `none` for a node that is left out.
    std::uint32_t column_of(NodeId node) const { return columns_[node]; }
    NodeId node_of(std::uint32_t column) const { return nodes_[column]; }
    bool forwards(std::uint32_t column) const { return forwards_[column]; }
    /// In the order of their ports.
    std::span<const Arc> arcs(std::uint32_t column) const {
        return {arcs_.data() + first_arc_[column], arcs_.data() + first_arc_[column + 1]};
    }
    bool has(const LinkSpec& link) const { return columns_[link.a] != none && columns_[link.b] != none; }
    /// The column of a node, or else that of its only neighbour; `none` if neither has one.
    std::uint32_t column_near(const Topology& topology, NodeId node) const;

    /// Makes the arc of `port` as it is in `topology`.
    Change update(const Topology& topology, PortId port);

private:
    Arc arc_of(const Topology& topology, Topology::Edge edge, std::uint32_t port_number) const;

    sim::LargeVector<std::uint32_t> columns_;
    std::vector<NodeId> nodes_;
    std::vector<std::uint8_t> forwards_;
    std::vector<std::uint32_t> first_arc_;
    sim::LargeVector<Arc> arcs_;
};

}  // namespace fmsim::models
