// What a GOAL, Chakra or AICB file says, as plain data that names no format.
#pragma once

#include <fmsim/models/job.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fmsim::models {

struct Operation {
    /// A `join` takes no time, and only passes dependencies on.
    enum class Kind : std::uint8_t { join, compute, send, receive, collective };
    /// When a send ends: at once; when all of it is acknowledged; or when a receive has matched it as well.
    enum class Mode : std::uint8_t { eager, acknowledged, rendezvous };

    static constexpr std::uint16_t no_processor = UINT16_MAX;
    static constexpr std::uint32_t any_rank = UINT32_MAX;
    static constexpr std::uint64_t any_tag = UINT64_MAX;

    Kind kind = Kind::join;
    Mode mode = Mode::eager;
    HostActivity activity = HostActivity::compute;
    /// Work of the CPU that drives a GPU, which is no part of an iteration's compute time.
    bool is_overhead = false;
    /// Whether a wildcard can take this send's message.
    bool suits_wildcards = false;
    /// What a computation holds, and a send needs for an instant.
    std::uint16_t processor = no_processor;
    /// The rank at the other end of a send or a receive.
    std::uint32_t peer = 0;
    /// A position in the schedule's `messages` or `collectives`. A send to oneself has none.
    std::uint32_t number = 0;
    std::uint64_t tag = 0;
    std::uint64_t bytes = 0;
    /// Of a computation, or of the delay that follows a collective.
    Time time{};
    /// Its line, or its node's id.
    std::uint64_t place = 0;

    std::uint32_t dependencies = 0;
    /// Where its parts of the graph's `dependencies` and `names` end.
    std::uint32_t successors_end = 0;
    std::uint32_t name_end = 0;

    bool is_wildcard() const { return kind == Kind::receive && (peer == any_rank || tag == any_tag); }
};

/// What one rank does in an iteration. Operations are known by their positions.
struct OperationGraph {
    struct Edge {
        std::uint32_t before;
        std::uint32_t after;
        bool is_on_start;  ///< `after` waits for the other's start, not its end.
    };

    std::vector<Operation> operations;
    std::vector<Edge> dependencies;  ///< In the order of `before`.
    std::vector<std::uint32_t> roots;
    std::string names;  ///< Fit to be printed.
    bool has_wildcards = false;

    std::span<const Edge> successors(std::uint32_t operation) const {
        const std::uint32_t first = operation == 0 ? 0 : operations.at(operation - 1).successors_end;
        return std::span(dependencies).subspan(first, operations.at(operation).successors_end - first);
    }
};

struct RankOperation {
    std::uint32_t rank;
    std::uint32_t operation;
    friend auto operator<=>(const RankOperation&, const RankOperation&) = default;
};

/// One group that lists its ranks, or all groups of one kind of parallelism.
struct RankGroups {
    enum class Kind : std::uint8_t { all, listed, tensor, data, expert, expert_data };

    Kind kind;
    std::vector<std::uint32_t> ranks = {};
};

struct ScheduledCollective {
    std::uint32_t groups;
    CollectiveKind kind;
    std::uint64_t bytes;     ///< The whole buffer, as nccl-tests counts it. At least 1.
    std::uint32_t root = 0;  ///< A position in the group.
};

/// The dependencies put each rank's collectives of one group in a row, which is the same on all its ranks.
struct ImportedSchedule {
    /// Tensor ranks are adjacent, then data, then pipeline. Experts divide a data-parallel group.
    struct Parallelism {
        std::uint32_t tensor = 1;
        std::uint32_t pipeline = 1;
        std::uint32_t expert = 1;

        /// What the number of ranks must be a multiple of.
        double least_ranks() const { return static_cast<double>(tensor) * pipeline * expert; }
    };

    /// 0 if the file leaves it open.
    std::uint32_t ranks = 0;
    /// One for each rank, or one for all, which then has no sends or receives.
    std::vector<OperationGraph> graphs;
    /// The sends between different ranks.
    std::vector<RankOperation> messages;
    std::vector<RankGroups> groups;
    std::vector<ScheduledCollective> collectives;
    Parallelism parallelism;
    /// Whether a processor takes the operation that has waited longest, or else the lowest.
    bool serves_oldest_first = true;
    bool places_are_lines = true;
    /// The sends and collectives of one iteration, as the files list them.
    Volume volume;

    const OperationGraph& graph_of(std::uint32_t rank) const { return graphs.at(graphs.size() == 1 ? 0 : rank); }
    const Operation& operator[](RankOperation at) const { return graph_of(at.rank).operations.at(at.operation); }
    /// Such as "rank 0's send to rank 1 with tag 2 (l3, line 7)".
    std::string describe(RankOperation at) const;
};

}  // namespace fmsim::models
