#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "fm/transport.h"

namespace fmsim::fm::shm {

/// Some processors fetch cache lines in pairs, so fields with different writers lie this far apart.
inline constexpr std::size_t line_pair_bytes = 128;

static_assert(std::atomic<std::uint32_t>::is_always_lock_free && std::atomic<std::uint64_t>::is_always_lock_free,
              "only lock-free atomics work between processes");
static_assert(sizeof(std::atomic<std::uint32_t>) == 4 && sizeof(std::atomic<std::uint64_t>) == 8);

/// A ring from one sender to one receiver, in zeroed shared memory. A frame takes one or more slots.
///
/// Every slot begins with a header word, where no payload ever lies, and which is written on every lap. So a word with
/// this lap's mark is a valid header and nothing stale can look like one.
struct FastBox {
    static constexpr std::uint32_t slot_count = 512;
    static constexpr std::size_t slot_payload_bytes = 56;
    static constexpr std::size_t max_frame_bytes = 16 * slot_payload_bytes;

    struct alignas(64) Slot {
        /// Bits 0-31: the sequence number. 32-62: the frame's size, or 0 in its later slots. 63: the lap mark.
        std::atomic<std::uint64_t> header;
        std::array<std::byte, slot_payload_bytes> payload;
    };

    static constexpr std::uint64_t lap_bit = std::uint64_t{1} << 63;
    static std::uint64_t lap_mark(std::uint32_t position) { return (position / slot_count) % 2 == 0 ? lap_bit : 0; }
    static std::uint32_t slots_for(std::size_t bytes) {
        return static_cast<std::uint32_t>((bytes + slot_payload_bytes - 1) / slot_payload_bytes);
    }
    Slot& at(std::uint32_t position) { return slots[position % slot_count]; }

    /// The position up to which the receiver is done.
    alignas(line_pair_bytes) std::atomic<std::uint32_t> consumed;
    /// See Shuttle.
    alignas(line_pair_bytes) Slot shuttle;
    alignas(line_pair_bytes) std::array<Slot, slot_count> slots;
};
static_assert(sizeof(FastBox::Slot) == 64 && offsetof(FastBox::Slot, payload) == 8);
static_assert(offsetof(FastBox, slots) == 256 && sizeof(FastBox) == 256 + 512 * 64);

class FastBoxWriter {
public:
    explicit FastBoxWriter(FastBox* box = nullptr) : box_(box) {}
    explicit operator bool() const { return box_ != nullptr; }

    /// Requires frame.size <= FastBox::max_frame_bytes.
    bool try_write(const Frame& frame, std::uint32_t sequence) {
        const std::uint32_t end = position_ + FastBox::slots_for(frame.size);
        if (end - consumed_ > FastBox::slot_count) {
            consumed_ = box_->consumed.load(std::memory_order_acquire);
            if (end - consumed_ > FastBox::slot_count) return false;
        }
        FastBox::Slot& first = box_->at(position_);
        if (frame.size <= FastBox::slot_payload_bytes) {
            frame.copy_to(first.payload.data());
        } else {
            scatter(frame, end);
        }
        first.header.store(FastBox::lap_mark(position_) | std::uint64_t{frame.size} << 32 | sequence,
                           std::memory_order_release);
        position_ = end;
        return true;
    }

private:
    // The receiver watches the first slot, so that one is written last.
    void scatter(const Frame& frame, std::uint32_t end) {
        std::array<std::byte, FastBox::max_frame_bytes> joined;
        frame.copy_to(joined.data());
        for (std::uint32_t index = end - position_; index-- > 0;) {
            FastBox::Slot& slot = box_->at(position_ + index);
            std::memcpy(slot.payload.data(), &joined[index * FastBox::slot_payload_bytes], slot.payload.size());
            if (index > 0) slot.header.store(FastBox::lap_mark(position_ + index), std::memory_order_relaxed);
        }
    }

    FastBox* box_;
    std::uint32_t position_ = 0;
    std::uint32_t consumed_ = 0;
};

class FastBoxReader {
public:
    explicit FastBoxReader(FastBox* box = nullptr) : box_(box) {}
    explicit operator bool() const { return box_ != nullptr; }

    /// If the next frame has come and has this sequence number, gives it to `use`.
    template <class Use>
    bool try_read(std::uint32_t sequence, Use use) {
        const FastBox::Slot& first = box_->at(position_);
        const std::uint64_t header = first.header.load(std::memory_order_acquire) ^ FastBox::lap_mark(position_);
        if ((header & FastBox::lap_bit) != 0 || static_cast<std::uint32_t>(header) != sequence) return false;
        const std::size_t size = std::min<std::size_t>(header >> 32, FastBox::max_frame_bytes);
        const std::uint32_t slots = FastBox::slots_for(size);
        if (slots == 1) {
            use(ByteView(first.payload.data(), size));
        } else {
            std::array<std::byte, FastBox::max_frame_bytes> joined;
            for (std::uint32_t index = 0; index < slots; ++index)
                std::memcpy(&joined[index * FastBox::slot_payload_bytes], box_->at(position_ + index).payload.data(),
                            FastBox::slot_payload_bytes);
            use(ByteView(joined.data(), size));
        }
        position_ += slots;
        box_->consumed.store(position_, std::memory_order_release);
        return true;
    }

private:
    FastBox* box_;
    std::uint32_t position_ = 0;
};

}  // namespace fmsim::fm::shm
