// Figures for people, to three digits: "12.5 ms", "3.2 GB".
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace fmsim::sim {

std::string rough_time(std::chrono::duration<double> time);
std::string rough_bytes(std::uint64_t bytes);
std::string rough_rate(double bits_per_second);
/// 0.125 gives "13%".
std::string rough_share(double share);

}  // namespace fmsim::sim
