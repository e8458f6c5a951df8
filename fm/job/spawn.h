// Starting a child process. The system kills the child if the thread that started it ends.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "fm/job/environment.h"

namespace fmsim::fm {

/// A copy of this process, in which it returns 0.
pid_t fork_child();

/// Runs `words`, the first of which is looked up in PATH, with no other variables than those of `environment` and no
/// signal blocked. `prepare` runs in the new process. It is a bad_setup if the program cannot be run.
pid_t start_program(std::vector<std::string> words, const Environment& environment,
                    const std::function<void()>& prepare);

}  // namespace fmsim::fm
