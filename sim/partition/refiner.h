#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/partition/graph.h"

namespace fmsim::sim {

/// Improves a partition by moving groups between two ranks at a time, after Fiduccia and Mattheyses. It lowers the sum
/// of the cut's cost, the moves' cost and a penalty for load above a rank's share.
class Refiner {
public:
    /// `graph`, `shares` and `rank_of`, which it changes, must outlive the refiner.
    Refiner(const GroupGraph& graph, std::span<const double> shares, std::span<std::int32_t> rank_of);

    /// Takes load from the ranks that have too much, and leaves the others alone as far as it can.
    void balance();
    /// Works on the pairs of ranks that have the most to gain, a few for each rank. Returns whether anything moved.
    bool polish();

private:
    struct Candidate {
        double gain_for_load;
        std::uint32_t group;
        friend auto operator<=>(const Candidate&, const Candidate&) = default;
    };
    using Heap = std::vector<Candidate>;
    /// Which moves a pass makes.
    enum class Moves {
        relieving,  ///< Those that gain at once, from where there is too much load.
        gaining,    ///< All that gain at once.
        climbing,   ///< Also some that lose, if later ones make up for them.
    };
    struct Pair {
        std::int32_t a, b;
        std::int32_t other(std::int32_t rank) const { return rank == a ? b : a; }
    };

    double& held(std::int32_t rank, std::size_t tier) { return held_[rank * limits_.size() + tier]; }
    double penalty(std::int32_t rank, std::size_t tier, double load) const;
    double penalty(std::int32_t rank);
    std::vector<std::int32_t> partners_of(std::int32_t rank);

    bool exchange(Pair pair, Moves first);
    bool pass(Pair pair, Moves moves);
    void list_candidates(Pair pair, Moves moves);
    Candidate candidate(std::uint32_t group) const { return {gain_[group] / graph_.load[group], group}; }
    Heap& heap_of(std::uint32_t group, Pair pair);
    std::pair<Heap*, double> best_heap(Pair pair);
    void move(std::uint32_t group, Pair pair);
    void update_neighbours(std::uint32_t group, Pair pair);

    const GroupGraph& graph_;
    std::span<const double> shares_;
    std::span<std::int32_t> rank_of_;
    std::vector<std::vector<std::uint32_t>> members_;  ///< By rank.
    std::vector<double> limits_;                       ///< By tier: the load for its share that a rank may have.
    std::vector<double> held_;                         ///< By rank and tier.

    // Of the pass under way.
    std::vector<double> gain_;  ///< What a group's move would save in the cut and in moves.
    std::vector<bool> fixed_;
    std::vector<Heap> heaps_;  ///< By side and tier. A candidate whose gain has changed since is passed over.
};

}  // namespace fmsim::sim
