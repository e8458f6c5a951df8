// From an exception to a message and an exit status.
#pragma once

#include <functional>
#include <string_view>

namespace fmsim::fm {
class Job;
}

namespace fmsim::scenarios::cli {

inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
/// EX_TEMPFAIL: run it again, and it goes on.
inline constexpr int exit_stopped = 75;

/// Says what the exception now being handled stands for, and returns the matching status. It also fails `job`, if
/// there is one; a forked rank then leaves the saying to rank 0. `advice` follows the message.
int report_failure(fm::Job* job = nullptr, std::string_view advice = "");

/// The same for a rank that leaves the saying to another.
int fail_silently(fm::Job& job);

/// Runs `command`, and reports its failure if it throws.
int status_of(const std::function<int()>& command);

/// Whether all that was printed has reached standard output.
bool output_was_written();

}  // namespace fmsim::scenarios::cli
