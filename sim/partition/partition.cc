#include "sim/partition.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "sim/partition/lookahead.h"
#include "sim/partition/metis_cut.h"
#include "sim/partition/packing.h"
#include "sim/partition/refiner.h"

namespace fmsim::sim {
namespace {

constexpr CutPrices cut_prices{.all_traffic = 0.5, .all_channels = 1};
/// All ranks wait for the partition, so a graph gets as many tries as fit into this many edges...
constexpr std::size_t edges_tried = 12'000;
/// ...up to this many at each of some levels of lookahead...
constexpr std::size_t most_tries = 4;
constexpr std::size_t most_levels_tried = 6;
/// ...which differ by at least this factor.
constexpr double level_spacing = 1.4;

/// An idle process still takes memory, so it weighs a little.
std::vector<double> with_idle_weight(std::span<const double> load) {
    const double mean = std::accumulate(load.begin(), load.end(), 0.0) / static_cast<double>(load.size());
    std::vector<double> result(load.begin(), load.end());
    for (double& each : result) each += mean > 0 ? mean / 100 : 1;
    return result;
}

/// Load moves between a fabric's edge and its core as a run goes on, and each window waits for the busiest rank of that
/// moment. So the groups with leaves, their neighbours and the rest are each spread evenly, where they can be. A
/// network with links within its first two tiers is no such fabric.
void find_tiers(GroupGraph& graph, std::span<const std::uint32_t> stems, std::span<const double> shares) {
    constexpr std::uint8_t tiers = 3;
    std::vector<std::uint8_t> depth(graph.size(), tiers - 1);
    for (const auto stem : stems) depth[graph.group_of[stem]] = 0;
    for (std::uint32_t group = 0; group < graph.size(); ++group)
        if (depth[group] == 0)
            for (const auto& edge : graph.edges(group)) depth[edge.to] = std::min<std::uint8_t>(depth[edge.to], 1);
    for (std::uint32_t group = 0; group < graph.size(); ++group) {
        const auto is_level = [&](const GroupGraph::Edge& edge) { return depth[edge.to] == depth[group]; };
        if (depth[group] < tiers - 1 && std::ranges::any_of(graph.edges(group), is_level)) return;
    }

    for (std::uint8_t tier = 0; tier < tiers; ++tier) {
        std::vector<double> load;
        for (std::uint32_t group = 0; group < graph.size(); ++group)
            if (depth[group] == tier) load.push_back(graph.load[group]);
        const double total = std::accumulate(load.begin(), load.end(), 0.0);
        if (load.empty() || least_busiest(load, shares) > 1.1 * total) return;
        for (std::uint32_t group = 0; group < graph.size(); ++group)
            if (depth[group] >= tier) graph.tier[group] = tier;
    }
}

/// The most promising levels first, without those that are near a better one.
std::vector<Level> worth_trying(std::vector<Level> levels, Time ample) {
    std::ranges::stable_sort(levels, {},
                             [&](const Level& level) { return level.busiest / worth_of(level.lookahead, ample); });
    std::vector<Level> chosen;
    for (const Level& level : levels) {
        const auto is_near = [&](const Level& other) {
            const auto [shorter, longer] = std::minmax(level.lookahead, other.lookahead);
            return longer < shorter * level_spacing;
        };
        if (chosen.size() < most_levels_tried && std::ranges::none_of(chosen, is_near)) chosen.push_back(level);
    }
    return chosen;
}

GroupGraph graph_for(Time lookahead, Groups groups, std::span<const Channel> channels, std::span<const double> shares) {
    groups.join_shorter_than(lookahead, channels);
    const std::vector<std::uint32_t> stems = groups.absorb_leaves(channels, shares);
    GroupGraph graph(groups, channels, cut_prices);
    find_tiers(graph, stems, shares);
    return graph;
}

std::vector<std::int32_t> cut(const GroupGraph& graph, std::span<const double> shares, int seed) {
    if (graph.size() <= shares.size()) return pack(graph.load, shares);
    std::vector<std::int32_t> rank_of = cut_with_metis(graph, shares, seed);
    Refiner refiner(graph, shares, rank_of);
    // METIS is weak where a few groups carry most of the load.
    refiner.balance();
    if (graph.edge_count() <= edges_tried && refiner.polish()) refiner.polish();
    return rank_of;
}

}  // namespace

std::vector<std::int32_t> partition(std::span<const double> load, std::span<const Channel> channels, int ranks,
                                    Time ample) {
    std::vector<std::int32_t> best(load.size());
    if (ranks == 1 || load.empty()) return best;

    const std::vector<double> shares(ranks, 1.0 / ranks);
    const Groups groups(with_idle_weight(load));
    const std::vector<Level> levels = lookahead_levels(groups, channels, shares);
    double least_time = std::numeric_limits<double>::infinity();
    std::size_t effort = 0;
    std::vector<std::int32_t> owners(load.size());
    for (const Level& level : worth_trying(levels, ample)) {
        if (effort >= edges_tried || level.busiest / worth_of(level.lookahead, ample) >= least_time) break;
        const GroupGraph graph = graph_for(level.lookahead, groups, channels, shares);
        for (std::size_t tries = 0; tries < most_tries && effort < edges_tried; ++tries) {
            effort += graph.edge_count() + graph.size();
            const std::vector<std::int32_t> rank_of = cut(graph, shares, static_cast<int>(tries + 1));
            std::ranges::transform(graph.group_of, owners.begin(), [&](std::uint32_t group) { return rank_of[group]; });
            const Time lookahead = std::min(lookahead_of(owners, channels), levels.back().lookahead);
            const double time = graph.cost_of(rank_of, shares) / worth_of(lookahead, ample);
            if (time >= least_time) continue;
            least_time = time;
            best = owners;
        }
    }
    return best;
}

}  // namespace fmsim::sim
