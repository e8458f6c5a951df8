// A forked child has only the thread that forked, so LeakSanitizer would take all that the other threads held for
// leaks. A program that links this is still checked in its first process.
#include <unistd.h>

namespace {

const pid_t first_process = ::getpid();

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer looks for this name.
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() { return ::getpid() == first_process ? 0 : 1; }
