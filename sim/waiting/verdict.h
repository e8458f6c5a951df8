#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/waiting/report.h"

namespace fmsim::sim {

/// Why a run's ranks waited for much of its time.
struct Verdict {
    WaitCause cause;
    double waiting_share;  ///< Of all ranks' time, whatever the cause.
    /// A clause for people: "72% of the time went to waiting, mostly for ...".
    std::string finding;
};

/// Whatever delays messages beyond their idle latency counts as a lack of bandwidth, which it cannot be where no rank
/// sends much more than synchronisation itself does.
void rule_out_bandwidth(std::span<RankReport> ranks);

/// Nothing where the waiting is too little to matter. `name_of` gives a rank as the finding calls it.
std::optional<Verdict> verdict_on(std::span<const RankReport> ranks, const std::function<std::string(int)>& name_of);

/// As in summary.json: "slower_rank", "latency", "bandwidth" or "cpu".
std::string_view key_of(WaitCause cause);

}  // namespace fmsim::sim
