// Which nodes a path joins, given that hosts never forward.
#pragma once

#include <fmsim/sim/random.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "scenarios/load/graph.h"

namespace fmsim::scenarios {

/// The number of connected parts, whatever forwards.
std::uint32_t count_components(const models::NetworkSpec& spec);

/// A path joins two nodes exactly if they share a zone: see models::HostPool.
class Reach {
public:
    explicit Reach(Graph& graph);

    /// In order.
    std::span<const std::uint32_t> zones_of(NodeId node) const {
        return std::span(zones_).subspan(first_zone_[node], first_zone_[node + 1] - first_zone_[node]);
    }
    std::uint32_t shared_zones(NodeId a, NodeId b) const;
    bool joins(NodeId a, NodeId b) const { return shared_zones(a, b) > 0; }

private:
    std::vector<std::uint32_t> first_zone_;
    std::vector<std::uint32_t> zones_;
};

/// The end points of a traffic pattern, sorted into zones. Many entries may share a pool, so it keeps each answer that
/// takes a pass over all its hosts.
class ZonedHosts final : public models::HostPool {
public:
    /// Only capacity() needs `graph` to be alive.
    ZonedHosts(std::shared_ptr<const Reach> reach, Graph& graph, std::vector<NodeId> hosts);

    const std::vector<NodeId>& with_peers(std::size_t least) const override { return group(least).hosts; }
    Capacity capacity(std::size_t least) const override;
    std::size_t most_peers() const override { return zone_sizes_.empty() ? 0 : *zone_sizes_.rbegin() - 1; }
    std::span<const NodeId> members(std::uint32_t zone) const override;
    std::span<const NodeId> joined_to(NodeId node) const override;
    std::uint32_t main_zone(NodeId host) const override;
    NodeId draw_peer(NodeId host, sim::Random& random) const override;

private:
    struct Group {
        std::vector<NodeId> hosts;
        std::optional<Capacity> capacity;
    };

    Group& group(std::size_t least_peers) const;
    std::uint64_t peers_by_zone(NodeId host) const;

    std::shared_ptr<const Reach> reach_;
    Graph& graph_;
    std::vector<NodeId> hosts_;
    std::unordered_map<std::uint32_t, std::vector<NodeId>> members_;
    std::set<std::size_t> zone_sizes_;
    mutable std::map<std::size_t, Group> groups_;                               ///< By the size of their smallest zone.
    mutable std::map<std::vector<std::uint32_t>, std::vector<NodeId>> unions_;  ///< Of the members of several zones.
    mutable std::size_t hosts_in_unions_ = 0;
};

}  // namespace fmsim::scenarios
