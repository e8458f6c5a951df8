// `fmsim launch` has to learn whether a program for an adapter joins the launch's other programs, or runs beside them.
#pragma once

namespace fmsim::fm {

/// A `void()` that Job::join calls first, if a preloaded library has it.
inline constexpr const char* join_hook_symbol = "fmsim_on_join";

/// Has the number of a process that was taken for one that does not join. Job::join refuses that process.
inline constexpr const char* apart_variable = "FMSIM_APART";

}  // namespace fmsim::fm
