// A few events, as the nibbles in which any of them differs from another event, the base. Events that a rank sends in
// a row agree in most: the upper parts of times and numbers, and all of a field that no transport uses.
//
// All events of a block are treated alike, whatever their bits mean. So no branch and no address depends on an event,
// which makes this several times as fast as giving each field its own length.
#pragma once

#include <cstddef>
#include <span>

#include "models/core/event.h"

namespace fmsim::models {

inline constexpr std::size_t most_block_events = 32;
/// With room for what pack_block writes past the end.
inline constexpr std::size_t most_block_bytes = most_block_events * sizeof(Event) + 32;

/// Returns the block's end.
std::byte* pack_block(std::span<const Event> events, const Event& base, std::byte* to);
/// Fills `events`, and returns what follows the block. Throws a DamagedBatch.
std::span<const std::byte> unpack_block(std::span<const std::byte> bytes, const Event& base, std::span<Event> events);

}  // namespace fmsim::models
