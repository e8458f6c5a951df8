// timeline.csv in bins, so that its size on a page does not follow its number of rows.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "scenarios/report/iterations.h"

namespace fmsim::scenarios {

inline constexpr std::size_t timeline_bins = 500;

/// What one track spent on one activity within a period.
struct BinnedActivity {
    std::size_t track;  ///< Into Timeline::tracks.
    std::string activity;
    std::string group;
    double total_ns;  ///< Time in which several runs of a collective went on counts once.
    /// A letter for the share of each bin, from `a` for none to `z` for all. Any time at all gives at least `b`.
    std::string shares;
};

/// An iteration, or the whole job.
struct TimelinePeriod {
    std::string name;
    double from_ns;
    double to_ns;
    std::vector<BinnedActivity> activities;  ///< Those that it has, by track.
};

struct Timeline {
    std::string entry;
    std::vector<std::string> tracks;  ///< The first ones, each with its host.
    std::size_t track_count = 0;
    std::vector<TimelinePeriod> periods;  ///< The slowest iteration comes first.
    std::size_t iterations_left_out = 0;
};

/// A timeline for each of `jobs` that has rows in the file. Together they have at most about `most_bins`, which
/// limits first their periods and then their tracks. `end_ns` is the run's length. Throws InputError.
std::vector<Timeline> read_timelines(const std::filesystem::path& file, std::span<const JobIterations> jobs,
                                     double end_ns, std::size_t most_bins);

}  // namespace fmsim::scenarios
