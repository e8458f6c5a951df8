// The options that say where a job's ranks run, and how they talk.
#pragma once

#include <fmsim/fm/job.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace fmsim::scenarios::cli {

/// As typed. The functions below throw InputError where they are wrong.
struct JobArguments {
    int ranks = 0;  ///< 0 where not given.
    std::string transport = "auto";
    std::string timeout;
    std::string hosts;
    std::string hostfile;
    std::string interface;
    std::string encrypt;  ///< "on", "off", or empty where not given.
    int rank = -1;        ///< -1 where not given.
    std::string coordinator;
};

/// The value of an option such as --timeout; 0 for an empty text.
std::chrono::nanoseconds wall_time(const std::string& option, const std::string& text);

fm::JobOptions job_options(const JobArguments& arguments);

/// Joins the job that this process was started as a part of, by hand or by a launcher. Nothing if there is none.
std::optional<fm::Job> join_job(const JobArguments& arguments, const fm::JobOptions& options);

/// The ranks to start: those of -n, else one per entry of the hosts, else 0 for the caller to choose.
fm::JobPlan job_plan(const JobArguments& arguments);

/// Joins the job that this process is a part of, or else starts one, and does this rank's `work`, which closes the job.
/// Returns the exit status.
int work_in_job(const JobArguments& arguments, int default_ranks, const std::function<void(fm::Job&)>& work);

}  // namespace fmsim::scenarios::cli
