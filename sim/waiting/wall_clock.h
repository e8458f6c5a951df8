#pragma once

#include <chrono>
#include <memory>

namespace fmsim::sim {

/// The machine's time as one rank sees it. Tests put a simulated machine in its place.
class WallClock {
public:
    virtual ~WallClock() = default;
    /// Cheap enough to read a few times for each grant.
    virtual std::chrono::nanoseconds now() = 0;
    /// How long, since the last call, this thread was ready to run but had no CPU. It takes a system call.
    virtual std::chrono::nanoseconds take_cpu_delay() = 0;
};

std::unique_ptr<WallClock> make_system_clock();

}  // namespace fmsim::sim
