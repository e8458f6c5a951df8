#pragma once

#include <stdexcept>
#include <string>

namespace fmsim::fm {

enum class ErrorCode {
    bad_rank,     ///< No such rank in this job.
    bad_handler,  ///< A handler number out of range, or a message for one that is not set.
    bad_length,   ///< Past the limit, past the length given to begin_message, or past the end of a message.
    bad_call,     ///< A call that is not allowed now, such as barrier in a handler.
    bad_setup,    ///< The options or the environment describe no job that can start. The user's mistake.
    job_failed,   ///< Always a JobFailed.
};

class Error : public std::runtime_error {
public:
    Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
    ErrorCode code() const noexcept { return code_; }

private:
    ErrorCode code_;
};

/// The job is over: a rank was lost or called Job::fail. Every rank gets one, from its next call.
class JobFailed : public Error {
public:
    JobFailed(int rank, const std::string& message, int exit_status = 1, bool lost = false)
        : Error(ErrorCode::job_failed, message), rank_(rank), exit_status_(exit_status), lost_(lost) {}
    /// The rank that was lost or gave up.
    int rank() const noexcept { return rank_; }
    /// What was given to Job::fail, and 1 for a lost rank.
    int exit_status() const noexcept { return exit_status_; }
    /// Whether the rank died, froze or became unreachable, rather than gave up.
    bool lost() const noexcept { return lost_; }

private:
    int rank_;
    int exit_status_;
    bool lost_;
};

}  // namespace fmsim::fm
