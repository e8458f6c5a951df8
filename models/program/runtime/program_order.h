#pragma once

#include <map>
#include <vector>

#include "models/core/rank_context.h"

namespace fmsim::models {

/// Which hosts have finished which programs, and so which may start those that are `after` them.
class ProgramOrder {
public:
    explicit ProgramOrder(RankContext& rank) : rank_(rank) {}

    /// Takes up the spec's programs below `end`.
    void extend_to(std::uint32_t end);

    /// Whether the host has a part in a program that this one is after, and has not finished it.
    bool waits(std::uint32_t program, NodeId host) const;
    /// The first such program, or `none`.
    std::uint32_t awaited(std::uint32_t program, NodeId host) const;
    bool has_finished(std::uint32_t program, NodeId host) const { return finished_[program][place_of(program, host)]; }
    /// Returns the programs for which the host now waits no more.
    std::vector<std::uint32_t> finish(std::uint32_t program, NodeId host) { return set_finished(program, host, true); }

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// Forgets the nodes that have left this rank.
    void release();

private:
    std::vector<std::uint32_t> set_finished(std::uint32_t program, NodeId host, bool is_finished);
    std::size_t place_of(std::uint32_t program, NodeId host) const;
    bool runs_on(std::uint32_t program, NodeId host) const;

    RankContext& rank_;
    /// By program, and by place among its hosts.
    std::vector<std::vector<bool>> finished_;
    /// By program and host: the programs that wait for it there.
    std::multimap<std::pair<std::uint32_t, NodeId>, std::uint32_t> followers_;
    /// By program and host: how many it still waits for there. Only where there ever was any.
    std::map<std::pair<std::uint32_t, NodeId>, std::uint32_t> waits_;
};

}  // namespace fmsim::models
