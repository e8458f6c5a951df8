#include "sim/partition/refiner.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "sim/partition/packing.h"

namespace fmsim::sim {
namespace {

/// A rank may have this much more than the best balance would give it.
constexpr double tolerated_imbalance = 1.004;
/// How many moves in a row may bring no gain, on the way out of a local minimum.
constexpr std::size_t most_fruitless_moves = 24;
constexpr int most_passes = 4;
/// A larger graph gets only moves that gain at once: its groups are fine, and its passes slow.
constexpr std::size_t most_edges_to_climb = 20'000;
/// How many ranks in a row may fail to take load from one that has too much.
constexpr int most_refusals = 4;
constexpr std::size_t polished_pairs_per_rank = 3;
/// Less than this may be an error of rounding.
constexpr double least_gain = 1e-9;

}  // namespace

Refiner::Refiner(const GroupGraph& graph, std::span<const double> shares, std::span<std::int32_t> rank_of)
    : graph_(graph),
      shares_(shares),
      rank_of_(rank_of),
      members_(shares.size()),
      gain_(graph.size()),
      fixed_(graph.size()) {
    std::vector<std::vector<double>> loads(std::ranges::max(graph.tier) + 1);
    for (std::uint32_t group = 0; group < graph.size(); ++group) loads[graph.tier[group]].push_back(graph.load[group]);
    for (const auto& tier : loads) {
        double tolerance = tolerated_imbalance;
        // A tier may have few groups for each rank, and the errors of several tiers partly cancel.
        if (loads.size() > 1) tolerance += 0.5 * static_cast<double>(shares.size()) / static_cast<double>(tier.size());
        limits_.push_back(tolerance * least_busiest(tier, shares));
    }
    heaps_.resize(2 * limits_.size());
    held_.resize(shares.size() * limits_.size());
    for (std::uint32_t group = 0; group < graph.size(); ++group) {
        members_[rank_of[group]].push_back(group);
        held(rank_of[group], graph.tier[group]) += graph.load[group];
    }
}

/// The time that the excess adds to a run. The square makes two ranks share an excess that neither can be rid of.
double Refiner::penalty(std::int32_t rank, std::size_t tier, double load) const {
    const double excess = std::max(0.0, load / shares_[rank] - limits_[tier]);
    return excess + excess * excess;
}

double Refiner::penalty(std::int32_t rank) {
    double sum = 0;
    for (std::size_t tier = 0; tier < limits_.size(); ++tier) sum += penalty(rank, tier, held(rank, tier));
    return sum;
}

void Refiner::balance() {
    std::vector<std::int32_t> ranks(shares_.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    bool changed = true;
    for (int round = 0; changed && round < most_passes; ++round) {
        changed = false;
        std::ranges::stable_sort(ranks, std::greater{}, [&](std::int32_t rank) { return penalty(rank); });
        for (const std::int32_t rank : ranks) {
            if (penalty(rank) == 0) continue;
            int refusals = 0;
            for (const std::int32_t partner : partners_of(rank)) {
                refusals = exchange({rank, partner}, Moves::relieving) ? 0 : refusals + 1;
                changed |= refusals == 0;
                if (refusals == most_refusals || penalty(rank) == 0) break;
            }
        }
    }
}

/// The ranks that have less than `rank` of the tier in which it has most, by their room. Its neighbours' counts double.
std::vector<std::int32_t> Refiner::partners_of(std::int32_t rank) {
    std::size_t tier = 0;
    for (std::size_t other = 1; other < limits_.size(); ++other)
        if (penalty(rank, other, held(rank, other)) > penalty(rank, tier, held(rank, tier))) tier = other;
    std::vector<bool> is_neighbour(shares_.size());
    for (const auto group : members_[rank])
        for (const auto& edge : graph_.edges(group)) is_neighbour[rank_of_[edge.to]] = true;

    const double level = held(rank, tier) / shares_[rank];
    const auto room = [&](std::int32_t other) {
        return (level * shares_[other] - held(other, tier)) * (is_neighbour[other] ? 2 : 1);
    };
    std::vector<std::int32_t> partners;
    for (int other = 0; other < std::ssize(shares_); ++other)
        if (other != rank && room(other) > 0) partners.push_back(other);
    std::ranges::stable_sort(partners, std::greater{}, room);
    return partners;
}

bool Refiner::polish() {
    std::vector<std::pair<double, Pair>> pairs;
    std::vector<double> cost(shares_.size());
    for (int rank = 0; rank < std::ssize(shares_); ++rank) {
        for (const auto group : members_[rank]) {
            if (graph_.home[group] != GroupGraph::homeless) cost[graph_.home[group]] += graph_.move_cost[group];
            for (const auto& edge : graph_.edges(group))
                if (rank_of_[edge.to] < rank) cost[rank_of_[edge.to]] += edge.cost;
        }
        for (int other = 0; other < std::ssize(shares_); ++other)
            if (other != rank && cost[other] > 0) pairs.push_back({cost[other], {rank, other}});
        std::ranges::fill(cost, 0);
    }
    std::ranges::stable_sort(pairs, std::greater{}, [](const auto& pair) { return pair.first; });
    pairs.resize(std::min(pairs.size(), polished_pairs_per_rank * shares_.size()));
    bool changed = false;
    for (const auto& pair : pairs) changed |= exchange(pair.second, Moves::gaining);
    return changed;
}

bool Refiner::exchange(Pair pair, Moves first) {
    bool changed = pass(pair, first);
    const int climbs = graph_.edge_count() <= most_edges_to_climb ? most_passes : 0;
    for (int passes = 0; passes < climbs && pass(pair, Moves::climbing); ++passes) changed = true;
    return changed;
}

/// Moves each group at most once, best first, and takes back the moves after the best state. Unless it climbs, it
/// looks past a group that is too heavy for the other rank.
bool Refiner::pass(Pair pair, Moves moves) {
    list_candidates(pair, moves);
    std::vector<std::uint32_t> made;
    std::size_t kept = 0;
    double gain_since_best = 0;
    while (made.size() - kept <= most_fruitless_moves) {
        const auto [heap, gain] = best_heap(pair);
        if (!heap) break;
        const std::uint32_t group = heap->front().group;
        std::ranges::pop_heap(*heap);
        heap->pop_back();
        if (moves != Moves::climbing && gain <= least_gain) {
            if (penalty(pair.a) + penalty(pair.b) == 0) break;
            continue;
        }
        move(group, pair);
        fixed_[group] = true;
        update_neighbours(group, pair);
        made.push_back(group);
        gain_since_best += gain;
        if (gain_since_best > least_gain) {
            gain_since_best = 0;
            kept = made.size();
        }
    }
    for (const auto group : std::span(made).subspan(kept)) move(group, pair);
    if (kept == 0) return false;

    std::vector<std::uint32_t> both = std::exchange(members_[pair.a], {});
    both.insert(both.end(), members_[pair.b].begin(), members_[pair.b].end());
    members_[pair.b].clear();
    for (const auto group : both) members_[rank_of_[group]].push_back(group);
    return true;
}

void Refiner::list_candidates(Pair pair, Moves moves) {
    for (Heap& heap : heaps_) heap.clear();
    for (const std::int32_t from : {pair.a, pair.b}) {
        const std::int32_t to = pair.other(from);
        const auto towards = [&](std::int32_t rank) { return static_cast<double>((rank == to) - (rank == from)); };
        for (const auto group : members_[from]) {
            const std::size_t tier = graph_.tier[group];
            fixed_[group] = moves == Moves::relieving && penalty(from, tier, held(from, tier)) == 0;
            if (fixed_[group]) continue;
            double gain = towards(graph_.home[group]) * graph_.move_cost[group];
            for (const auto& edge : graph_.edges(group)) gain += towards(rank_of_[edge.to]) * edge.cost;
            gain_[group] = gain;
            heap_of(group, pair).push_back(candidate(group));
        }
    }
    for (Heap& heap : heaps_) std::ranges::make_heap(heap);
}

Refiner::Heap& Refiner::heap_of(std::uint32_t group, Pair pair) {
    return heaps_[2 * graph_.tier[group] + (rank_of_[group] == pair.b)];
}

/// The heap whose first candidate gains most, penalties included, and that gain. Null if all are empty.
std::pair<Refiner::Heap*, double> Refiner::best_heap(Pair pair) {
    std::pair<Heap*, double> best{nullptr, 0};
    for (Heap& heap : heaps_) {
        while (!heap.empty() && (fixed_[heap.front().group] || heap.front() != candidate(heap.front().group))) {
            std::ranges::pop_heap(heap);
            heap.pop_back();
        }
        if (heap.empty()) continue;
        const std::uint32_t group = heap.front().group;
        const std::size_t tier = graph_.tier[group];
        const auto saved = [&](std::int32_t rank, double added) {
            return penalty(rank, tier, held(rank, tier)) - penalty(rank, tier, held(rank, tier) + added);
        };
        const std::int32_t from = rank_of_[group];
        const double gain =
            gain_[group] + saved(from, -graph_.load[group]) + saved(pair.other(from), graph_.load[group]);
        if (!best.first || gain > best.second) best = {&heap, gain};
    }
    return best;
}

void Refiner::move(std::uint32_t group, Pair pair) {
    held(rank_of_[group], graph_.tier[group]) -= graph_.load[group];
    rank_of_[group] = pair.other(rank_of_[group]);
    held(rank_of_[group], graph_.tier[group]) += graph_.load[group];
}

void Refiner::update_neighbours(std::uint32_t group, Pair pair) {
    for (const auto& edge : graph_.edges(group)) {
        const std::int32_t rank = rank_of_[edge.to];
        if ((rank != pair.a && rank != pair.b) || fixed_[edge.to]) continue;
        gain_[edge.to] += rank == rank_of_[group] ? -2 * edge.cost : 2 * edge.cost;
        Heap& heap = heap_of(edge.to, pair);
        heap.push_back(candidate(edge.to));
        std::ranges::push_heap(heap);
    }
}

}  // namespace fmsim::sim
