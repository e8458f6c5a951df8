// Events as their differences from others of the same batch. docs/wire-protocol.md gives the format.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/core/extension.h"
#include "models/run/event_block.h"

namespace fmsim::models {

/// What both ends remember of a batch's extensions: the latest of each flow, unless another flow has taken its slot.
/// They are as Extension::append_to writes them, padded with zeros to whole words.
class RecentExtensions {
public:
    void forget() {
        filled_.reset();
        latest_ = nullptr;
    }
    /// The one most like that of `event`; empty for a batch's first.
    std::span<const std::byte> like(const Event& event) const;
    /// Leaves other bytes in `extension`.
    void remember(const Event& event, sim::Bytes& extension);

private:
    static constexpr unsigned slot_bits = 8;
    static std::size_t slot_of(const Event& event) { return event.flow_key() * 0x9e3779b97f4a7c15 >> (64 - slot_bits); }

    std::bitset<1 << slot_bits> filled_;
    std::vector<sim::Bytes> slots_;
    const sim::Bytes* latest_ = nullptr;
};

class BatchPacker {
public:
    /// Appends `events` to `batch`, which is empty or has only what this has put there since it last was. Gives their
    /// extensions back.
    void pack(std::span<const Event> events, Extensions& extensions, sim::Bytes& batch);

private:
    void pack_run(std::span<const Event> events, sim::Bytes& batch);
    void pack_extension(const Event& event, const Extension& extension, sim::Bytes& batch);

    Event base_{};
    RecentExtensions recent_;
    sim::Bytes extension_;
};

class BatchUnpacker {
public:
    /// `batch` must last until all of it is unpacked.
    void begin_batch(std::span<const std::byte> batch);
    /// The next few events, which last until the next call; none at the end. Their extensions are taken from
    /// `extensions`. Throws a DamagedBatch.
    std::span<const Event> unpack(Extensions& extensions);

private:
    void unpack_extension(const Event& event, Extension& extension);

    std::span<const std::byte> unread_;
    std::optional<Event> base_;
    std::array<Event, most_block_events> unpacked_{};
    RecentExtensions recent_;
    sim::Bytes extension_;
};

}  // namespace fmsim::models
