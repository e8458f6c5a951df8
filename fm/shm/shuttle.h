#pragma once

#include "fm/shm/fast_box.h"

namespace fmsim::fm::shm {

/// One rank's end of a slot that two ranks write in turns: whoever has read a frame there may write the next.
///
/// An answer thus goes into the cache line that its question came in, which is already at hand. A ring's next slot
/// would have to be fetched from the rank that watches it.
class Shuttle {
public:
    enum class End { box_writer, box_reader };

    Shuttle() = default;
    /// The box's writer has the first turn.
    Shuttle(FastBox& box, End end)
        : slot_(&box.shuttle),
          own_mark_(end == End::box_writer ? writer_bit : reader_bit),
          state_(end == End::box_writer ? State::may_write : State::may_read) {}

    bool try_write(const Frame& frame, std::uint32_t sequence) {
        if (state_ != State::may_write || frame.size > FastBox::slot_payload_bytes) return false;
        frame.copy_to(slot_->payload.data());
        slot_->header.store(own_mark_ | std::uint64_t{frame.size} << 32 | sequence, std::memory_order_release);
        state_ = State::may_read;
        return true;
    }

    /// If a frame with this sequence number has come, gives it to `use`, which may already write the next.
    template <class Use>
    bool try_read(std::uint32_t sequence, Use use) {
        if (state_ != State::may_read) return false;
        const std::uint64_t header = slot_->header.load(std::memory_order_acquire);
        const std::uint64_t other_mark = own_mark_ ^ (writer_bit | reader_bit);
        if (!(header & other_mark) || static_cast<std::uint32_t>(header) != sequence) return false;
        const auto payload = slot_->payload;
        state_ = State::may_write;
        use(ByteView(payload.data(), std::min<std::size_t>(header >> 32 & 0xff, payload.size())));
        return true;
    }

private:
    /// In the header, beside a sequence number and a size as in a ring: who wrote it.
    static constexpr std::uint64_t writer_bit = std::uint64_t{1} << 63, reader_bit = writer_bit >> 1;
    enum class State : std::uint8_t { absent, may_write, may_read };

    FastBox::Slot* slot_ = nullptr;
    std::uint64_t own_mark_ = 0;
    State state_ = State::absent;
};

}  // namespace fmsim::fm::shm
