// What a run's page shows of its jobs, beyond the figures of the summary.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "scenarios/report/timeline.h"

namespace fmsim::scenarios {

struct StoredSummary;

struct JobSteps {
    std::string entry;
    std::vector<IterationStep> steps;
};

struct JobReport {
    std::vector<JobSteps> first_jobs;
    std::size_t jobs = 0;
    bool of_collectives = false;  ///< The steps are runs of collectives, as no job has iterations.
    std::vector<Timeline> timelines;
};

/// Of the timelines of a page that shows one run.
inline constexpr std::size_t most_timeline_bins = 600'000;

/// Empty for a folder without jobs, or of a release that had none. Throws InputError.
JobReport read_job_report(const std::filesystem::path& folder, const StoredSummary& summary, std::size_t most_bins);

}  // namespace fmsim::scenarios
