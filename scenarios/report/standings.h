// Settings in order of how fast their jobs ran, for a sweep's last lines and for the top of a comparison.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/report/comparison.h"

namespace fmsim::scenarios {

struct StoredSummary;

/// How one run's jobs did.
struct JobOutcome {
    /// `unfinished`: the run has yet to end, or it ended before one of its jobs.
    enum class End { finished, unfinished, failed };

    End end;
    bool has_jobs = false;
    double iteration_ns = no_figure;
    double exposed_ns = no_figure;
    double collective_ns = no_figure;
    double bus_bandwidth_bps = no_figure;
    double iterations = 0;  ///< This and the next count those that ended.
    double collectives = 0;
};

JobOutcome outcome_of(const StoredSummary& summary);

/// Runs that differ only in the seed.
struct Setting {
    std::string label;
    std::vector<JobOutcome> runs;
};

struct Standing {
    std::string label;
    /// From 1, and shared by equals. 0 where a run failed or is unfinished: the mean of what did end would flatter it.
    std::size_t place = 0;
    std::string why_unplaced;
    std::size_t seeds = 0;
    /// Means over the seeds. An unplaced setting has them only if none of its runs failed.
    Estimate iteration_ns;
    Estimate exposed_ns;
    Estimate collective_ns;
    Estimate bus_bandwidth_bps;
};

struct Standings {
    /// Else by bus bandwidth, which gives the order of collective time where the size is the same, and is fair where
    /// it is not.
    bool by_iteration_time = false;
    std::vector<Standing> best_first;  ///< Empty if no run has jobs.
};

Standings rank_settings(const std::vector<Setting>& settings);

/// Adds one varied key to a setting's label.
void append_to_label(std::string& label, std::string_view key, std::string_view value);

}  // namespace fmsim::scenarios
