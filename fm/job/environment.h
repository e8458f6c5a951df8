// What launchers tell a rank through its environment.
#pragma once

#include <fmsim/fm/job.h>

#include <map>

namespace fmsim::fm {

inline constexpr const char* rank_variable = "FMSIM_RANK";
inline constexpr const char* ranks_variable = "FMSIM_RANKS";
inline constexpr const char* key_variable = "FMSIM_JOB_KEY";
inline constexpr const char* coordinator_variable = "FMSIM_COORDINATOR";
/// With a rank's number: where rank 0 may call that rank, if the rank cannot reach it.
inline constexpr const char* address_variable_prefix = "FMSIM_ADDRESS_OF_";
std::string address_variable(int rank);
/// The machine's name as the user typed it.
inline constexpr const char* host_variable = "FMSIM_HOST";

using Environment = std::map<std::string, std::string>;

/// Nothing for a variable that is unset or empty.
std::optional<std::string> variable(const char* name);
/// It is a bad_setup if the variable holds anything but a whole number.
std::optional<long> number_variable(const char* name);
Environment own_environment();

/// It is a bad_setup if the user has given a job key that is too short.
void check_given_key();
/// It is a bad_setup if there is none, and its message then begins with `why_not_mpi`.
std::string key_from_environment(const std::string& why_not_mpi);

/// Fills in what is unset: from the variables that a launcher gave this process, or else by default.
JobOptions with_inherited_defaults(JobOptions options);
/// The variables that give a rank its place, and pass on such filled-in options.
Environment environment_for(const JobOptions& options, int rank, int ranks);

}  // namespace fmsim::fm
