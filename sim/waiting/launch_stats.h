// What `fmsim launch --stats` shows of any program whose ranks keep in step.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "sim/team.h"
#include "sim/waiting/ledger.h"

namespace fmsim::sim {

/// The variable by which the option reaches the programs, with the value 1. Rank 0's holds for the job.
inline constexpr const char* stats_variable = "FMSIM_STATS";

bool launched_with_stats();

/// Lines of progress come every second at first, and then less often.
std::chrono::nanoseconds next_progress_after(std::chrono::nanoseconds elapsed);

/// Wraps every rank's synchronizer. Rank 0's then writes its progress to standard error, and stats_text when it ends.
std::unique_ptr<Synchronizer> with_stats(std::unique_ptr<Synchronizer> synchronizer, Team& team, Ledger& ledger,
                                         const Participant& participant);

/// A table of the ranks' times, the channels that held them back, and the verdict.
std::string stats_text(std::span<const RankReport> ranks, const Participant& participant);

}  // namespace fmsim::sim
