// Living in an interpreter that has other threads, and that may fork or exit at any time.
#pragma once

#include <Python.h>

#include <cstdint>

namespace fmsim::scenarios::python {

/// Once, when the module is imported.
void watch_forks_and_exit();

/// Differs between a process and the child of its os.fork.
std::uint64_t fork_generation();

/// While one exists, other Python threads run, and this one must not touch Python.
class WithoutGil {
public:
    WithoutGil();
    ~WithoutGil();
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;

private:
    PyThreadState* thread_;
};

}  // namespace fmsim::scenarios::python
