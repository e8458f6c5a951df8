// What a scenario may not exceed. docs/limits.md states these to users.
#pragma once

#include <chrono>
#include <cstdint>

namespace fmsim::scenarios::limits {

inline constexpr std::uint64_t scenario_bytes = 32 << 20;
inline constexpr std::uint64_t nesting = 64;
/// What anchors and aliases copy, counting a value as its text and `value_bytes` more.
inline constexpr std::uint64_t alias_bytes = 16'000'000;
inline constexpr std::uint64_t value_bytes = 32;

#ifdef FMSIM_SMALL_LIMITS
/// A fuzzer has to get through each input in milliseconds.
inline constexpr std::uint64_t million = 200;
#else
inline constexpr std::uint64_t million = 1'000'000;
#endif

inline constexpr std::uint64_t nodes = 10 * million;
inline constexpr std::uint64_t links = 50 * million;
inline constexpr std::uint64_t flows = 50 * million;
inline constexpr std::uint64_t link_changes = 10 * million;

/// Other times are only ever added to the present, so sim::max_time does for them. A delay comes on top of a packet's
/// sending time as well.
inline constexpr std::chrono::hours link_delay{100};

}  // namespace fmsim::scenarios::limits
