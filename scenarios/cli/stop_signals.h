#pragma once

namespace fmsim::scenarios::cli {

/// From now on the first SIGINT, SIGTERM or SIGUSR1 only asks to stop, and a second one ends the process.
/// SIGHUP, SIGUSR2 and SIGXCPU only ever ask, and not even that where they are ignored, as under nohup.
/// A closed pipe or a file past its size limit gives an error instead of a signal.
void catch_stop_signals();

/// Whether a signal has asked this process to stop, or any that is related to it by a fork since catch_stop_signals.
bool asked_to_stop();

}  // namespace fmsim::scenarios::cli
