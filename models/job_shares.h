// What single ranks know of the spans and activities of jobs. As with flows, shares add up in any order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// A *span* is an iteration, a run of a collective or a call. All of a network's are numbered together: by program,
/// and within one in that order. So there may be at most this many.
inline constexpr std::uint64_t max_spans = std::uint64_t{1} << 62;

inline std::uint64_t spans_of(const ProgramSpec& program) {
    return program.job ? program.job->iterations() + program.job->collectives() + program.job->calls() : 0;
}

/// Some hosts' parts in a span.
struct SpanShare {
    void add(const SpanShare& other) {
        start = std::min(start, other.start);
        finish = std::max(finish, other.finish);
        hosts_ended += other.hosts_ended;
        compute = std::max(compute, other.compute);
    }

    std::uint64_t span = 0;
    Time start = sim::never;
    Time finish{};
    std::uint64_t hosts_ended = 0;
    /// Of the busiest GPU.
    Time compute{};
};

/// What the host of a track did for a while. All of a network's tracks are numbered together, by program.
struct ActivityShare {
    /// In `what`, a HostActivity stands as itself, and a collective as this plus its number.
    static constexpr std::uint64_t first_collective = 4;

    std::uint64_t track = 0;
    Time start{};
    Time finish{};
    std::uint64_t what = 0;
};

/// Each list is in no particular order.
struct JobShares {
    std::vector<SpanShare> spans;
    std::vector<ActivityShare> activities;
};

}  // namespace fmsim::models
