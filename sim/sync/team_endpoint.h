#pragma once

#include <fmsim/fm/endpoint.h>

#include <vector>

namespace fmsim::sim {

/// An endpoint as a team sees it: a rank's number is its position among the members.
class TeamEndpoint {
public:
    /// Throws std::invalid_argument unless `members` are ranks of the job, each once, and this one is among them.
    TeamEndpoint(fm::Endpoint& endpoint, std::vector<int> members);

    /// For the calls that name no rank.
    fm::Endpoint& whole() { return endpoint_; }

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(members_.size()); }
    int job_rank(int rank) const { return members_.at(rank); }
    /// Requires that a member sent it.
    int source_of(const fm::Message& message) const { return positions_[message.source()]; }

    void send(int to, int handler, std::span<const std::byte> bytes, int src_id = 0, int dest_id = 0) {
        endpoint_.send(job_rank(to), handler, bytes, src_id, dest_id);
    }
    void flush() { endpoint_.flush(); }
    void wait() { endpoint_.wait(); }
    void barrier(std::uint32_t purpose = 0);

private:
    fm::Endpoint& endpoint_;
    std::vector<int> members_;
    std::vector<int> positions_;  ///< By the rank in the job; -1 for those that are no members.
    int rank_ = 0;
    bool is_whole_job_ = false;  ///< In the job's own order.
};

}  // namespace fmsim::sim
