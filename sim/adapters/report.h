// What `fmsim launch` and the ranks of an adapter tell each other.
#pragma once

namespace fmsim::sim::adapters {

/// Asks a rank to hold its output back. With "write" it is written at the commit; with "digest" it is only reported;
/// with "both" it is reported and written.
inline constexpr const char* hold_variable = "FMSIM_ADAPTER_OUTPUT";
/// The number of a descriptor to which ranks on the launcher's machine append entries: a kind, a text and a zero byte.
inline constexpr const char* report_variable = "FMSIM_ADAPTER_REPORT";

/// Ours are numbered from here, so that the program's descriptors have the numbers that they would have without us.
inline constexpr int first_own_descriptor = 100;

enum class Entry : char {
    fall_back = 'f',  ///< The reason.
    note = 'n',
    digest = 'd',     ///< A number, a space and what was written: a path, or the name of a standard stream.
    committed = 'c',  ///< Nothing may be run again.
};

}  // namespace fmsim::sim::adapters
