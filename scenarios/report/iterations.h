// How long each of a job's iterations took.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace fmsim::scenarios {

struct Iteration {
    bool has_ended() const;
    double time_ns() const { return finish_ns - start_ns; }

    std::uint64_t number;
    double start_ns;
    double finish_ns;   ///< NaN unless it has ended.
    double exposed_ns;  ///< NaN also for a run of a collective.
};

struct JobIterations {
    std::string entry;
    std::vector<Iteration> iterations;
};

struct IterationTable {
    std::vector<JobIterations> first_jobs;  ///< As many as a plot can tell apart.
    std::size_t jobs = 0;
    std::uint64_t ended = 0;  ///< Of all jobs.
};

/// Reads iterations.csv, or collectives.csv, where a row is an iteration if its entry is a single collective.
/// Throws InputError.
IterationTable read_iterations(const std::filesystem::path& file);

/// Iterations that follow each other, as one step of a plot.
struct IterationStep {
    std::uint64_t first;
    std::uint64_t last;
    double start_ns;
    double finish_ns;
    double mean_ns;
    double longest_ns;
    double exposed_ns;  ///< The mean.
};

/// Of those that ended. A step is one iteration, unless there are more than a plot can show.
std::vector<IterationStep> steps_of(std::span<const Iteration> iterations);

}  // namespace fmsim::scenarios
