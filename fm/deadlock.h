// Finds that every rank waits for a message and none is on its way.
//
// A rank that has waited for long reports how many messages it has sent to each peer and handled from each. If the
// latest reports of all ranks agree on every pair, no message was sent after one report and handled before another. So
// the first rank to stop waiting would have needed a message that nobody had sent, however old the reports are. This is
// the channel counting of Mattern's "Algorithms for distributed termination detection" (1987), with the counts hashed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fmsim::fm {

/// The report of a rank that only a message can wake.
class BlockedRank {
public:
    BlockedRank(int rank, std::string call) : rank_(rank), call_(std::move(call)) {}
    /// Throws PeerUnreachable unless `bytes` are from encode.
    static BlockedRank decode(int rank, std::string_view bytes);
    std::string encode() const;

    void count(int peer, std::uint64_t sent, std::uint64_t handled);

private:
    friend class DeadlockDetector;

    int rank_;
    std::string call_;
    std::uint64_t balance_ = 0;  ///< Over all ranks, these add up to 0 if what each pair sent was handled.
};

/// Rank 0's record of the reports.
class DeadlockDetector {
public:
    explicit DeadlockDetector(int ranks) : calls_(ranks), balances_(ranks), unheard_(ranks) {}

    /// If the job can never go on, returns a message that names each rank's call.
    std::optional<std::string> note(const BlockedRank& report);

private:
    std::string describe() const;

    std::vector<std::optional<std::string>> calls_;
    std::vector<std::uint64_t> balances_;
    int unheard_;
    std::uint64_t total_balance_ = 0;
};

}  // namespace fmsim::fm
