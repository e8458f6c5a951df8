#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "sim/partition/groups.h"

namespace fmsim::sim {

/// What cutting channels costs, as a part of all the load.
struct CutPrices {
    double all_traffic;   ///< If all the traffic crossed between ranks.
    double all_channels;  ///< On top of that, if every channel were cut: one that seems idle may not stay so.
};

/// The groups that have load, and what it costs to part them. Loads and costs are parts of all the load.
struct GroupGraph {
    struct Edge {
        std::uint32_t to;
        float cost;
    };
    static constexpr std::uint32_t idle = std::numeric_limits<std::uint32_t>::max();
    static constexpr std::int32_t homeless = -1;

    GroupGraph(Groups& groups, std::span<const Channel> channels, CutPrices prices);

    std::uint32_t size() const { return static_cast<std::uint32_t>(load.size()); }
    /// Each edge stands at both its ends, once.
    std::span<const Edge> edges(std::uint32_t group) const {
        return {edges_.data() + first_edge_[group], edges_.data() + first_edge_[group + 1]};
    }
    std::size_t edge_count() const { return edges_.size() / 2; }

    /// The busiest rank's load for its share, with the costs of the cut and of the moves: 1 at best.
    double cost_of(std::span<const std::int32_t> rank_of, std::span<const double> shares) const;

    /// By process: its group, or `idle`.
    std::vector<std::uint32_t> group_of;
    std::vector<double> load;
    /// The load of each tier is spread evenly by itself. Numbered from 0, without gaps.
    std::vector<std::uint8_t> tier;
    /// The rank that a group is on already, and what it costs to put it on another.
    std::vector<std::int32_t> home;
    std::vector<double> move_cost;

private:
    void connect(std::span<const Channel> channels, CutPrices prices);
    void merge_parallel_edges();

    std::vector<std::size_t> first_edge_;
    std::vector<Edge> edges_;
};

}  // namespace fmsim::sim
