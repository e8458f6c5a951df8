#include "fm/deadlock.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "fm/transport.h"

namespace fmsim::fm {
namespace {

/// An odd number with no relation to that of any other pair: SplitMix64's finaliser.
std::uint64_t weight_of_pair(int from, int to) {
    auto bits = static_cast<std::uint64_t>(from) * max_ranks + static_cast<std::uint64_t>(to) + 1;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) | 1;
}

/// "0, 2-5". `ranks` ascend.
std::string list_ranks(const std::vector<int>& ranks) {
    std::vector<std::string> runs;
    for (auto first = ranks.begin(); first != ranks.end();) {
        auto last = first;
        while (last + 1 != ranks.end() && last[1] == *last + 1) ++last;
        runs.push_back(last == first ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
        first = last + 1;
    }
    return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace

BlockedRank BlockedRank::decode(int rank, std::string_view bytes) {
    if (bytes.size() < sizeof balance_) throw PeerUnreachable(rank, "it sent a malformed control message");
    BlockedRank report(rank, std::string(bytes.substr(sizeof balance_)));
    std::memcpy(&report.balance_, bytes.data(), sizeof balance_);
    return report;
}

std::string BlockedRank::encode() const {
    return std::string(reinterpret_cast<const char*>(&balance_), sizeof balance_) + call_;
}

void BlockedRank::count(int peer, std::uint64_t sent, std::uint64_t handled) {
    balance_ += sent * weight_of_pair(rank_, peer) - handled * weight_of_pair(peer, rank_);
}

std::optional<std::string> DeadlockDetector::note(const BlockedRank& report) {
    if (!std::exchange(calls_.at(report.rank_), report.call_)) --unheard_;
    total_balance_ += report.balance_ - std::exchange(balances_[report.rank_], report.balance_);
    if (unheard_ > 0 || total_balance_ != 0) return std::nullopt;
    return describe();
}

std::string DeadlockDetector::describe() const {
    std::vector<std::vector<int>> groups;
    for (int rank = 0; rank < std::ssize(calls_); ++rank) {
        auto group = std::ranges::find(groups, calls_[rank], [&](const auto& ranks) { return calls_[ranks[0]]; });
        if (group == groups.end()) group = groups.emplace(group);
        group->push_back(rank);
    }
    std::vector<std::string> clauses;
    for (const std::vector<int>& ranks : groups) {
        const bool one = ranks.size() == 1;
        clauses.push_back(fmt::format("{} {} {} in {}", one ? "rank" : "ranks", list_ranks(ranks),
                                      one ? "waits" : "wait", *calls_[ranks[0]]));
    }
    return fmt::format("deadlock: {}; no message is on its way", fmt::join(clauses, "; "));
}

}  // namespace fmsim::fm
