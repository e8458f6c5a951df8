// What the system tells of processes.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace fmsim::fm {

/// How a process ended.
struct Ending {
    int status = 0;
    int signal = 0;  ///< 0 if it exited.

    /// "exited with status 3", "crashed with signal 11 (Segmentation fault)"
    std::string story() const;
};

/// The words that this process was started with, the first replaced by its program's whole path.
std::vector<std::string> own_command_line();

/// 0 where there is none, or the system does not tell.
pid_t parent_of(pid_t process);
/// Waits a moment for a process that is ending. Nothing if it runs on, or once its parent has collected it.
std::optional<Ending> ending_of(pid_t process);

}  // namespace fmsim::fm
