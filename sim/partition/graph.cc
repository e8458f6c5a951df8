#include "sim/partition/graph.h"

#include <numeric>
#include <utility>

#include "sim/partition/packing.h"

namespace fmsim::sim {

GroupGraph::GroupGraph(Groups& groups, std::span<const Channel> channels, CutPrices prices)
    : group_of(groups.processes(), idle) {
    for (std::uint32_t process = 0; process < groups.processes(); ++process) {
        std::uint32_t& group = group_of[groups.of(process)];
        if (group == idle && groups.load_of(process) > 0) {
            group = size();
            load.push_back(groups.load_of(process));
        }
        group_of[process] = group;
    }
    tier.assign(size(), 0);
    home.assign(size(), homeless);
    move_cost.assign(size(), 0);
    connect(channels, prices);
    merge_parallel_edges();
}

void GroupGraph::connect(std::span<const Channel> channels, CutPrices prices) {
    const auto is_edge = [](std::uint32_t a, std::uint32_t b) { return a != b && a != idle && b != idle; };
    first_edge_.assign(size() + 1, 0);
    double traffic = 0;
    for (const Channel& channel : channels) {
        traffic += channel.traffic;
        const auto a = group_of[channel.a];
        const auto b = group_of[channel.b];
        if (!is_edge(a, b)) continue;
        ++first_edge_[a + 1];
        ++first_edge_[b + 1];
    }
    std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());
    edges_.resize(first_edge_.back());
    if (edges_.empty()) return;

    const double event_price = traffic > 0 ? prices.all_traffic / traffic : 0;
    const double channel_price = prices.all_channels / static_cast<double>(channels.size());
    std::vector<std::size_t> next = first_edge_;
    for (const Channel& channel : channels) {
        const auto a = group_of[channel.a];
        const auto b = group_of[channel.b];
        if (!is_edge(a, b)) continue;
        const auto cost = static_cast<float>(channel.traffic * event_price + channel_price);
        edges_[next[a]++] = {b, cost};
        edges_[next[b]++] = {a, cost};
    }
}

void GroupGraph::merge_parallel_edges() {
    std::vector<std::size_t> end_of_edge_to(size());
    std::size_t kept = 0;
    for (std::uint32_t group = 0; group < size(); ++group) {
        const std::span<const Edge> unmerged = edges(group);
        first_edge_[group] = kept;
        for (const Edge edge : unmerged) {
            if (end_of_edge_to[edge.to] > first_edge_[group]) {
                edges_[end_of_edge_to[edge.to] - 1].cost += edge.cost;
            } else {
                edges_[kept] = edge;
                end_of_edge_to[edge.to] = ++kept;
            }
        }
    }
    first_edge_.back() = kept;
    edges_.resize(kept);
}

double GroupGraph::cost_of(std::span<const std::int32_t> rank_of, std::span<const double> shares) const {
    double cost = busiest(load, rank_of, shares);
    for (std::uint32_t group = 0; group < size(); ++group) {
        if (rank_of[group] != home[group]) cost += move_cost[group];
        for (const Edge& edge : edges(group))
            if (rank_of[edge.to] < rank_of[group]) cost += edge.cost;
    }
    return cost;
}

}  // namespace fmsim::sim
