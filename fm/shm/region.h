// The layout of a segment: one Region for each rank of the machine. Pages take memory only once they are used.
#pragma once

#include "fm/shm/cell_queue.h"
#include "fm/wire.h"

namespace fmsim::fm::shm {

struct SizeClass {
    std::size_t frame_bytes;
    std::size_t cells_per_receiver;  ///< The most that one receiver may hold.

    constexpr std::size_t cell_bytes() const { return sizeof(Cell) + frame_bytes; }
};

inline constexpr std::array<SizeClass, 4> size_classes{
    {{1984, 128}, {(32 << 10) + 64, 32}, {(256 << 10) + 64, 8}, {large_frame_bytes, 4}}};

/// A sender has small cells for every receiver at once, so that busy ones can hold up no other. As many large ones
/// would let a flood take memory by the square of the ranks.
constexpr std::size_t cells_of_class(std::size_t size_class, std::size_t members) {
    return size_classes[size_class].cells_per_receiver * (size_class == 0 ? members : 2);
}

/// Followed by the rank's cells, class by class.
struct Region {
    static constexpr std::size_t box_count = 32;
    static constexpr std::uint32_t wants_frames = 1, wants_room = 2;

    /// What the owner sleeps for, or 0. Whoever provides it clears this and rings the owner's doorbell.
    alignas(line_pair_bytes) std::atomic<std::uint32_t> asleep;
    /// The sender of each box, plus 1. Senders claim them in order and for good.
    alignas(line_pair_bytes) std::array<std::atomic<std::uint32_t>, box_count> box_senders;
    CellQueue arrived;
    CellQueue returned;
    std::array<FastBox, box_count> boxes;
};
static_assert(offsetof(Region, box_senders) == 128 && offsetof(Region, arrived) == 256 &&
                  offsetof(Region, returned) == 384 && offsetof(Region, boxes) == 512 && sizeof(Region) == 1'057'280,
              "shared layout changed: raise the protocol version");

/// How far from the start of a Region the cells of a class begin.
constexpr std::size_t start_of_class(std::size_t size_class, std::size_t members) {
    std::size_t bytes = sizeof(Region);
    for (std::size_t below = 0; below < size_class; ++below)
        bytes += size_classes[below].cell_bytes() * cells_of_class(below, members);
    return bytes;
}

/// Of a Region with its cells.
constexpr std::size_t region_bytes(std::size_t members) { return start_of_class(size_classes.size(), members); }
static_assert(region_bytes(2) == 16'272'896 && region_bytes(3) % alignof(Region) == 0,
              "shared layout changed: raise the protocol version");

}  // namespace fmsim::fm::shm
