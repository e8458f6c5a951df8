// Ranks on simulated machines, whose time passes only as a test says: its figures are the same on any real one.
#pragma once

#include <chrono>
#include <functional>

#include "sim/team.h"

namespace fmsim::test {

/// Between every two ranks, each way.
struct SimulatedLink {
    std::chrono::nanoseconds latency{};
    std::chrono::nanoseconds time_per_byte{};
};

class SimulatedMachine {
public:
    virtual void work(std::chrono::nanoseconds time) = 0;
    /// Lets time pass in which the rank could run, but another process has its CPU.
    virtual void lose_cpu(std::chrono::nanoseconds time) = 0;

protected:
    ~SimulatedMachine() = default;
};

/// Runs `body` as each rank. The machines' clocks are hours apart, and a look for messages takes 5 us.
void run_cluster(int ranks, SimulatedLink link, const std::function<void(sim::Team&, SimulatedMachine&)>& body);

}  // namespace fmsim::test
