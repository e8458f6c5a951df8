// Where a rank's wall-clock time went.
#pragma once

#include <fmsim/sim/time.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <numeric>

namespace fmsim::sim {

/// Why a rank waits. A wait for a rank that is itself held up has that rank's cause.
enum class WaitCause { slower_rank, latency, bandwidth, cpu };
inline constexpr std::array wait_causes{WaitCause::slower_rank, WaitCause::latency, WaitCause::bandwidth,
                                        WaitCause::cpu};

struct TimeSplit {
    std::chrono::nanoseconds work{};
    std::array<std::chrono::nanoseconds, wait_causes.size()> waits{};

    std::chrono::nanoseconds& waiting_for(WaitCause cause) { return waits[static_cast<std::size_t>(cause)]; }
    std::chrono::nanoseconds waiting_for(WaitCause cause) const { return waits[static_cast<std::size_t>(cause)]; }
    std::chrono::nanoseconds waiting() const { return std::reduce(waits.begin(), waits.end()); }
    std::chrono::nanoseconds total() const { return work + waiting(); }
};

/// What a rank has done in some span of wall-clock time.
struct Effort {
    std::chrono::nanoseconds elapsed{};
    /// With a CPU, and not waiting for another rank.
    std::chrono::nanoseconds work{};
    /// Ready to run, but without a CPU.
    std::chrono::nanoseconds cpu_delay{};

    friend Effort operator-(const Effort& a, const Effort& b) {
        return {a.elapsed - b.elapsed, a.work - b.work, a.cpu_delay - b.cpu_delay};
    }
};

/// How long a rank waited for the grants that one channel's lookahead cut short.
struct ChannelWait {
    std::int32_t from = 0;
    std::int32_t to = 0;
    Time lookahead = never;
    std::chrono::nanoseconds waited{};
};

/// What one rank did since its team first synchronised. It travels as its bytes.
struct RankReport {
    TimeSplit time;
    std::uint64_t grants = 0;
    std::uint64_t bytes_sent = 0;  ///< Of events, and of the team's blocks.
    ChannelWait held_back_by;      ///< The channel that it waited longest for, if any.
};

}  // namespace fmsim::sim
