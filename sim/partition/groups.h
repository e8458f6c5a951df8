// Which processes stay together, whatever rank they get.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/disjoint_sets.h"
#include "sim/partition.h"

namespace fmsim::sim {

/// Disjoint sets of processes, with the load of each.
class Groups {
public:
    /// Each process starts by itself. `load` is scaled to a sum of 1, so some of it must be above 0.
    explicit Groups(std::vector<double> load);

    std::uint32_t processes() const { return static_cast<std::uint32_t>(load_.size()); }
    /// The member that stands for the group until the next join.
    std::uint32_t of(std::uint32_t process) { return sets_.find(process); }
    double load_of(std::uint32_t process) { return load_[of(process)]; }
    /// Those above 0, in no particular order.
    std::vector<double> loads() const;

    void join(std::uint32_t a, std::uint32_t b);
    void join_shorter_than(Time lookahead, std::span<const Channel> channels);

    /// Joins each group that has one neighbour to it, as far as that costs no balance. A fabric's hosts far outnumber
    /// its switches, so this spares most of the work that follows. Groups of different `owners`, if there are any,
    /// stay apart. Returns a member of each group that took in leaves.
    std::vector<std::uint32_t> absorb_leaves(std::span<const Channel> channels, std::span<const double> shares,
                                             std::span<const std::int32_t> owners = {});

private:
    DisjointSets sets_;
    std::vector<double> load_;  ///< At the member that stands for a group, and 0 at the others.
};

}  // namespace fmsim::sim
