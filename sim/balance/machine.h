// What Linux tells of the machine that this process runs on. A figure that it does not give is 0.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace fmsim::sim {

/// The same for all processes that share their CPUs and memory.
std::string machine_identity();

/// The most memory that this process has held.
std::uint64_t peak_resident_bytes();
/// How much more it can have, by the machine and by its control groups.
std::uint64_t available_bytes();

/// How long the CPUs that this process may use have been idle, all together. It grows in ticks of about 10 ms.
std::chrono::nanoseconds idle_cpu_time();

}  // namespace fmsim::sim
