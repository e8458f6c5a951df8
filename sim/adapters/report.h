// What `fmsim launch` and the ranks of an adapter tell each other.
#pragma once

namespace fmsim::sim::adapters {

/// Asks a rank to hold its output back. With "write" it is written at the commit; with "digest" it is only reported;
/// with "both" it is reported and written.
inline constexpr const char* hold_variable = "FMSIM_ADAPTER_OUTPUT";
/// The number of a descriptor to which ranks on the launcher's machine append entries: a kind, a text and a zero byte.
inline constexpr const char* report_variable = "FMSIM_ADAPTER_REPORT";
/// Where the launch has other programs: the number of a descriptor that gets one byte, Entry::runs or Entry::joins, as
/// soon as that is known.
inline constexpr const char* news_variable = "FMSIM_ADAPTER_NEWS";

/// Ours are numbered from here, so that the program's descriptors have the numbers that they would have without us.
inline constexpr int first_own_descriptor = 100;

enum class Entry : char {
    fall_back = 'f',  ///< The reason.
    note = 'n',
    digest = 'd',     ///< A number, a space and what was written: a path, or the name of a standard stream.
    committed = 'c',  ///< Nothing may be run again.
    runs = 'r',       ///< The simulation begins.
    joins = 'j',      ///< The program joins a job by itself. A fall-back follows.
};

}  // namespace fmsim::sim::adapters
