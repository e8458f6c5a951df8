#include "scenarios/python/interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace fmsim::scenarios::python {
namespace {

std::atomic<int> threads_at_work = 0;
std::uint64_t generation = 0;

void after_fork_in_child() {
    ++generation;
    threads_at_work = 0;
}

/// A daemon thread may be within a round when the libraries' statics are destroyed. It can begin no other by now.
/// The wait has a limit, as the thread may be reading a scenario from a pipe.
void wait_for_threads() {
    using namespace std::chrono;
    const auto deadline = steady_clock::now() + 10s;
    while (threads_at_work > 0 && steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
}

}  // namespace

void watch_forks_and_exit() {
    ::pthread_atfork(nullptr, nullptr, after_fork_in_child);
    Py_AtExit(wait_for_threads);
}

std::uint64_t fork_generation() { return generation; }

WithoutGil::WithoutGil() {
    ++threads_at_work;
    thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
    --threads_at_work;
    try {
        PyEval_RestoreThread(thread_);
    } catch (...) {
        // An interpreter that is exiting ends this thread by pthread_exit, whose unwinding would abort the process
        // here. Python 3.14 itself parks the thread instead.
        for (;;) ::pause();
    }
}

}  // namespace fmsim::scenarios::python
