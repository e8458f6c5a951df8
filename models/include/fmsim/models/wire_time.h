#pragma once

#include <fmsim/models/settings.h>
#include <fmsim/sim/random.h>

#include <algorithm>
#include <cstdint>

namespace fmsim::models {

/// Picoseconds times bits per second count picobits.
inline constexpr std::uint64_t picobits_per_byte = 8'000'000'000'000;

/// How long one packet takes to leave, rounded up to a picosecond.
constexpr Time wire_time(std::uint32_t bytes, BitRate rate) {
    return Time(static_cast<std::int64_t>((bytes * picobits_per_byte - 1) / rate.bits_per_second + 1));
}

/// A count of picoseconds that may be too large: it is then just past the limit, where the kernel refuses it.
constexpr Time clamped_time(sim::Uint128 picoseconds) {
    return Time(static_cast<std::int64_t>(std::min<sim::Uint128>(picoseconds, sim::max_time.count() + 1)));
}

/// How long any amount takes, rounded down.
constexpr Time sending_time(std::uint64_t bytes, BitRate rate) {
    return clamped_time(sim::Uint128{bytes} * picobits_per_byte / rate.bits_per_second);
}

constexpr double in_seconds(Time time) { return static_cast<double>(time.count()) * 1e-12; }
constexpr double bytes_in(Time time, BitRate rate) {
    return in_seconds(time) * static_cast<double>(rate.bits_per_second) / 8;
}

}  // namespace fmsim::models
