#include "sim/partition.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <queue>

#include "sim/disjoint_sets.h"
#include "sim/partition/graph.h"

namespace fmsim::sim {
namespace {

/// Twice the lookahead is worth this much more load on the busiest rank...
constexpr double worth_of_doubling = 1.08;
/// ...up to this much in all, or one long link to one remote node would leave all the work on one rank.
constexpr double most_paid_for_lookahead = 1.6;
constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

/// Disjoint sets of processes. Each is named by one member, and of two that are joined the heavier keeps its name.
class Groups {
public:
    explicit Groups(std::span<const double> load)
        : sets_(load.size()), names_(load.size()), load_(load.begin(), load.end()) {
        std::iota(names_.begin(), names_.end(), 0);
        // An idle process still takes memory, so it weighs a little.
        const double mean = std::accumulate(load.begin(), load.end(), 0.0) / static_cast<double>(load.size());
        for (double& each : load_) each += mean > 0 ? mean / 100 : 1;
    }

    std::uint32_t processes() const { return static_cast<std::uint32_t>(names_.size()); }

    std::uint32_t of(std::uint32_t process) { return names_[sets_.find(process)]; }

    void join(std::uint32_t a, std::uint32_t b) {
        a = of(a);
        b = of(b);
        if (a == b) return;
        if (load_[a] < load_[b]) std::swap(a, b);
        sets_.join(a, b);
        names_[sets_.find(a)] = a;
        load_[a] += load_[b];
    }

    /// In the order of the groups' names.
    std::vector<double> loads() {
        std::vector<double> result;
        for (std::uint32_t process = 0; process < processes(); ++process)
            if (of(process) == process) result.push_back(load_[process]);
        return result;
    }

    /// For each process, the place of its group in loads().
    std::vector<std::uint32_t> numbered() {
        std::vector<std::uint32_t> number(processes());
        std::uint32_t next = 0;
        for (std::uint32_t process = 0; process < processes(); ++process)
            if (of(process) == process) number[process] = next++;
        for (std::uint32_t process = 0; process < processes(); ++process) number[process] = number[of(process)];
        return number;
    }

private:
    DisjointSets sets_;
    std::vector<std::uint32_t> names_;  ///< By the member that DisjointSets::find gives.
    std::vector<double> load_;          ///< By name.
};

/// Heaviest first, each to the rank that has least: even load, with no regard for traffic.
std::vector<std::int32_t> pack(std::span<const double> load, int ranks) {
    std::vector<std::uint32_t> order(load.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t group) { return load[group]; });
    using Bin = std::pair<double, std::int32_t>;
    std::priority_queue<Bin, std::vector<Bin>, std::greater<>> bins;
    for (int rank = 0; rank < ranks; ++rank) bins.emplace(0, rank);
    std::vector<std::int32_t> rank_of(load.size());
    for (const auto group : order) {
        const auto [held, rank] = bins.top();
        bins.pop();
        bins.emplace(held + load[group], rank);
        rank_of[group] = rank;
    }
    return rank_of;
}

double busiest(std::span<const double> load, std::span<const std::int32_t> rank_of, int ranks) {
    std::vector<double> held(ranks);
    for (std::size_t group = 0; group < load.size(); ++group) held[rank_of[group]] += load[group];
    return std::ranges::max(held);
}

/// About the least load that the busiest rank can have. Only the heavy groups can make it more than an even share.
double least_busiest(std::vector<double> load, int ranks) {
    const double even = std::accumulate(load.begin(), load.end(), 0.0) / ranks;
    const auto heavy = std::min(load.size(), std::size_t{16} * ranks);
    std::ranges::nth_element(load, load.begin() + static_cast<std::ptrdiff_t>(heavy) - 1, std::greater{});
    load.resize(heavy);
    return std::max(even, busiest(load, pack(load, ranks), ranks));
}

/// Joins the ends of the short channels, as far as the lookahead that this gains is worth the balance that it loses.
Groups group_for_lookahead(Groups groups, std::span<const Channel> channels, int ranks) {
    std::vector<Channel> left(channels.begin(), channels.end());
    Groups best = groups;
    double least_cost = std::numeric_limits<double>::infinity();
    double most_load = least_cost;
    for (Time up_to{0}, lookahead{1};; up_to = lookahead + lookahead / 8) {
        for (const auto& channel : left)
            if (channel.delay <= up_to) groups.join(channel.a, channel.b);
        std::erase_if(left, [&](const Channel& channel) { return groups.of(channel.a) == groups.of(channel.b); });
        // Whoever asks for ranks wants them used. To cut nothing between islands counts as one more doubling.
        if (left.empty() && std::isfinite(least_cost) && groups.loads().size() == 1) return best;
        lookahead =
            left.empty() ? saturating_add(lookahead, lookahead) : std::ranges::min(left, {}, &Channel::delay).delay;

        const double load = least_busiest(groups.loads(), ranks);
        most_load = std::min(most_load, load * most_paid_for_lookahead);
        if (load > most_load) return best;
        const double cost = load / std::pow(worth_of_doubling, std::log2(static_cast<double>(lookahead.count())));
        if (cost < least_cost) {
            least_cost = cost;
            best = groups;
        }
        if (left.empty()) return best;
    }
}

/// Joins each group that has one neighbour to it, unless that costs balance. A fabric's hosts far outnumber its
/// switches, so this spares METIS most of its work. Returns a member of each group that had such leaves.
std::vector<std::uint32_t> absorb_leaves(Groups& groups, std::span<const Channel> channels, int ranks) {
    constexpr std::uint32_t several = none - 1;
    std::vector<std::uint32_t> neighbour(groups.processes(), none);
    const auto note = [&](std::uint32_t from, std::uint32_t to) {
        if (from != to) neighbour[from] = neighbour[from] == none || neighbour[from] == to ? to : several;
    };
    for (const auto& channel : channels) {
        note(groups.of(channel.a), groups.of(channel.b));
        note(groups.of(channel.b), groups.of(channel.a));
    }
    Groups absorbed = groups;
    std::vector<std::uint32_t> stems;
    for (std::uint32_t leaf = 0; leaf < groups.processes(); ++leaf) {
        if (neighbour[leaf] >= several) continue;
        absorbed.join(leaf, neighbour[leaf]);
        stems.push_back(neighbour[leaf]);
    }
    if (least_busiest(absorbed.loads(), ranks) > 1.02 * least_busiest(groups.loads(), ranks)) return {};
    groups = std::move(absorbed);
    return stems;
}

void connect(GroupGraph& graph, std::span<const std::uint32_t> group_of, std::span<const Channel> channels) {
    graph.edges.resize(graph.load.size());
    for (const auto& channel : channels) {
        const auto a = group_of[channel.a];
        const auto b = group_of[channel.b];
        if (a == b) continue;
        graph.edges[a].push_back({b, channel.traffic});
        graph.edges[b].push_back({a, channel.traffic});
    }
    for (auto& edges : graph.edges) {
        std::ranges::stable_sort(edges, {}, &GroupGraph::Edge::to);
        std::vector<GroupGraph::Edge> merged;
        for (const auto& edge : edges) {
            if (merged.empty() || merged.back().to != edge.to) merged.push_back({edge.to, 0});
            merged.back().traffic += edge.traffic;
        }
        edges = std::move(merged);
    }
}

/// Load moves between a fabric's edge and its core as a run goes on, and each window waits for the busiest rank of that
/// moment. So the groups with leaves, their neighbours and the rest are each spread evenly, where they can be.
void find_tiers(GroupGraph& graph, std::span<const std::uint32_t> stems, int ranks) {
    constexpr int tiers = 3;
    std::vector<int> depth(graph.load.size(), tiers - 1);
    for (const auto stem : stems) depth[stem] = 0;
    for (std::size_t group = 0; group < depth.size(); ++group)
        if (depth[group] == 0)
            for (const auto& edge : graph.edges[group]) depth[edge.to] = std::min(depth[edge.to], 1);

    graph.tier.assign(depth.size(), 0);
    for (int tier = 0; tier < tiers; ++tier) {
        std::vector<double> load;
        for (std::size_t group = 0; group < depth.size(); ++group)
            if (depth[group] == tier) load.push_back(graph.load[group]);
        const double even = std::accumulate(load.begin(), load.end(), 0.0) / ranks;
        if (load.empty() || least_busiest(load, ranks) > 1.1 * even) return;
        for (std::size_t group = 0; group < depth.size(); ++group)
            if (depth[group] >= tier) graph.tier[group] = tier;
    }
}

std::vector<std::int32_t> spread(const GroupGraph& graph, int ranks) {
    auto packed = pack(graph.load, ranks);
    if (graph.load.size() <= static_cast<std::size_t>(ranks)) return packed;
    // METIS is weak where a few groups carry most of the load.
    auto cut = cut_with_metis(graph, ranks);
    return busiest(graph.load, cut, ranks) <= 1.15 * busiest(graph.load, packed, ranks) ? cut : packed;
}

}  // namespace

std::vector<std::int32_t> partition(std::span<const double> load, std::span<const Channel> channels, int ranks) {
    std::vector<std::int32_t> rank_of(load.size());
    if (ranks == 1 || load.empty()) return rank_of;

    Groups groups = group_for_lookahead(Groups(load), channels, ranks);
    auto stems = absorb_leaves(groups, channels, ranks);
    const auto group_of = groups.numbered();
    for (auto& stem : stems) stem = group_of[stem];

    GroupGraph graph{groups.loads()};
    connect(graph, group_of, channels);
    find_tiers(graph, stems, ranks);
    const auto rank_of_group = spread(graph, ranks);
    for (std::size_t process = 0; process < load.size(); ++process) rank_of[process] = rank_of_group[group_of[process]];
    return rank_of;
}

}  // namespace fmsim::sim
