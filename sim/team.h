#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "sim/synchronizer.h"

namespace fmsim::fm {
class Endpoint;
}

namespace fmsim::sim {

using Bytes = std::vector<std::byte>;

class WallClock;
struct Effort;
struct RankReport;

/// The ranks of one simulation, as the layers above messaging see them. Every rank makes the same calls in the same
/// order; blocks may have any size.
class Team {
public:
    /// A team of one, without messaging.
    Team();
    /// `endpoint` must outlive the team. `call` is as for enter, and ranks that give different ones do not meet.
    explicit Team(fm::Endpoint& endpoint, const char* call = "Team");
    /// Some of a job's ranks, in any order: rank() is the position in `members`. They all give the same list, and have
    /// the same handlers added to the endpoint; the other ranks take no part. Throws std::invalid_argument for a rank
    /// that is unknown or listed twice, and if the caller is no member.
    Team(fm::Endpoint& endpoint, std::vector<int> members, const char* call);
    Team(fm::Endpoint& endpoint, const char* call, std::unique_ptr<WallClock> clock);
    ~Team();

    int rank() const;
    int size() const;
    /// The number that a rank of this team has in the job.
    int job_rank(int rank) const;
    /// See fm::Endpoint.
    bool shares_memory_with(int other) const;

    /// Notes the public call that this rank is in from now on, as static text such as "Network::run". If the ranks
    /// come to wait for each other, the error names it.
    void enter(const char* call);

    /// Gives every rank the block of rank 0.
    void broadcast(Bytes& block);
    /// The same for plain values, of which every rank has as many.
    void broadcast_in_place(std::span<std::byte> values);
    /// Gives rank 0 every rank's block, by rank, and the others nothing.
    std::vector<Bytes> gather(Bytes block);
    std::vector<Bytes> all_gather(Bytes block);
    /// Between two ranks, which make the matching calls at the same place among their others. Sending does not wait
    /// for that.
    void send(int to, std::span<const std::byte> block);
    Bytes receive(int from);

    /// Starts synchronising at `start`. No grant lies further beyond the earliest event of any rank than `longest_step`
    /// or, with null messages, 64 of the shortest lookahead if that is more: so ranks without a channel between them
    /// still pause together. One synchronizer exists at a time.
    std::unique_ptr<Synchronizer> synchronize(Protocol protocol, Participant& participant,
                                              std::span<const Neighbour> neighbours, Time start, Time longest_step,
                                              Part part = Part::working);
    /// The first synchronize does this. Returns whether the job was launched with --stats.
    bool start_measuring();
    /// This rank's, since then.
    Effort effort();
    RankReport own_report();
    /// Gives rank 0 where every rank's time has gone since then, and the others nothing.
    std::vector<RankReport> gather_reports();

private:
    struct State;

    std::unique_ptr<State> state_;
};

}  // namespace fmsim::sim
