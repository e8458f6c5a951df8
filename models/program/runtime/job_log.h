#pragma once

#include <map>

#include "models/core/rank_context.h"
#include "models/job_shares.h"

namespace fmsim::models {

/// Notes when this rank's hosts begin and end their parts in jobs. Each call is about the node that is acting, and now.
class JobLog {
public:
    explicit JobLog(RankContext& rank) : rank_(rank) {}

    /// Takes up the spec's programs below `end`.
    void extend_to(std::uint32_t end);

    void begin_iteration(std::uint32_t program, std::uint64_t number);
    void end_iteration(std::uint32_t program, std::uint64_t number, Time compute);
    void begin_collective(std::uint32_t program, std::uint64_t number);
    void end_collective(std::uint32_t program, std::uint64_t number, Time start);
    void begin_call(std::uint32_t program, std::uint64_t number);
    void end_call(std::uint32_t program, std::uint64_t number);
    /// `what` is as in ActivityShare.
    void note_activity(std::uint32_t program, std::uint64_t what, Time start);

    /// All since the last call. What nobody takes stays in checkpoints.
    JobShares take();
    /// Reading adds to what is here.
    void archive(Archive& archive);

private:
    std::uint64_t span_of_iteration(std::uint32_t program, std::uint64_t number) const;
    std::uint64_t span_of_collective(std::uint32_t program, std::uint64_t number) const;
    std::uint64_t span_of_call(std::uint32_t program, std::uint64_t number) const;
    void add(const SpanShare& share);

    RankContext& rank_;
    /// By program, and one more.
    std::vector<std::uint64_t> first_spans_{0};
    /// By program and host.
    std::map<std::pair<std::uint32_t, NodeId>, std::uint64_t> tracks_;
    std::map<std::uint64_t, SpanShare> spans_;
    std::vector<ActivityShare> activities_;
};

}  // namespace fmsim::models
