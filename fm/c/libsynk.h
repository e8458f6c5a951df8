// For the layer of libSynk that stands on <fmsim/fm.h>.
#pragma once

#include <fmsim/fm/job.h>

#include <functional>

namespace fmsim::fm::c {

bool is_initialised();
/// Throws unless FM is initialised.
Job& joined_job();

/// Runs the program's handlers as their messages come, for as long as `wait` takes.
void wait_handling(const std::function<void()>& wait);

/// FM_finalize first calls this, once.
void before_finalize(std::function<void()> action);

/// Reports the exception that is being handled, and ends the job.
[[noreturn]] void fail_in(const char* call) noexcept;

/// The C calls have no way to report a failure, so one ends the job.
auto guarded(const char* call, auto action) noexcept {
    try {
        return action();
    } catch (...) {
        fail_in(call);
    }
}

}  // namespace fmsim::fm::c
