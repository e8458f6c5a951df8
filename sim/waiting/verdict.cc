#include "sim/waiting/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sim/rough_figures.h"

namespace fmsim::sim {
namespace {

using Seconds = std::chrono::duration<double>;

/// Two ranks that only take turns wait for half of the time, so this must lie well below a half.
constexpr double notable_share = 0.3;
/// A shorter wait is not worth a user's thought, and is as likely the machine's doing as the run's.
constexpr Seconds notable_wait{0.1};

int rank_with_most(std::span<const RankReport> ranks, auto figure) {
    return static_cast<int>(std::ranges::max_element(ranks, {}, figure) - ranks.begin());
}

std::string evidence(WaitCause cause, std::span<const RankReport> ranks, const TimeSplit& all,
                     const std::function<std::string(int)>& name_of) {
    if (cause == WaitCause::slower_rank) {
        const int busiest = rank_with_most(ranks, [](const RankReport& rank) { return rank.time.work; });
        const TimeSplit& time = ranks[busiest].time;
        if (time.waiting_for(cause) > time.work / 2) return "a slower rank: the work moved from one to another";
        return fmt::format("a slower rank: {} did {} of the work", name_of(busiest),
                           rough_share(Seconds(time.work) / all.work));
    }
    if (cause == WaitCause::latency) {
        const RankReport& rank = ranks[rank_with_most(ranks, &RankReport::grants)];
        const auto grants = static_cast<double>(std::max<std::uint64_t>(rank.grants, 1));
        return fmt::format("latency: there was {} of work for each grant, and {} of waiting for it",
                           rough_time(rank.time.work / grants), rough_time(rank.time.waiting_for(cause) / grants));
    }
    if (cause == WaitCause::bandwidth) {
        const int sender = rank_with_most(ranks, &RankReport::bytes_sent);
        const RankReport& rank = ranks[sender];
        const double rate = 8 * static_cast<double>(rank.bytes_sent) / Seconds(rank.time.total()).count();
        return fmt::format("bandwidth: {} sent {}, at {}", name_of(sender), rough_bytes(rank.bytes_sent),
                           rough_rate(rate));
    }
    if (ranks.size() == 1) return "a CPU: the run shared its core with other programs";
    return "a CPU: ranks shared their cores, with each other or with other programs";
}

}  // namespace

void rule_out_bandwidth(std::span<RankReport> ranks) {
    constexpr std::uint64_t few_bytes_per_grant = 128;
    const auto sent_much = [](const RankReport& rank) { return rank.bytes_sent > few_bytes_per_grant * rank.grants; };
    if (std::ranges::any_of(ranks, sent_much)) return;
    for (RankReport& rank : ranks)
        rank.time.waiting_for(WaitCause::latency) += std::exchange(rank.time.waiting_for(WaitCause::bandwidth), {});
}

std::optional<Verdict> verdict_on(std::span<const RankReport> ranks, const std::function<std::string(int)>& name_of) {
    TimeSplit all;
    for (const RankReport& rank : ranks) {
        all.work += rank.time.work;
        for (const WaitCause cause : wait_causes) all.waiting_for(cause) += rank.time.waiting_for(cause);
    }
    if (all.waiting() <= notable_wait * ranks.size()) return std::nullopt;
    const double share = Seconds(all.waiting()) / all.total();
    if (share < notable_share) return std::nullopt;
    const WaitCause cause = std::ranges::max(wait_causes, {}, [&](WaitCause each) { return all.waiting_for(each); });
    return Verdict{cause, share,
                   fmt::format("{} of the time went to waiting, mostly for {}", rough_share(share),
                               evidence(cause, ranks, all, name_of))};
}

std::string_view key_of(WaitCause cause) {
    constexpr std::array<std::string_view, wait_causes.size()> keys{"slower_rank", "latency", "bandwidth", "cpu"};
    return keys[static_cast<std::size_t>(cause)];
}

}  // namespace fmsim::sim
