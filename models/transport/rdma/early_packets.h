#pragma once

#include <fmsim/models/bitmap.h>

namespace fmsim::models {

/// The packets that a receiver has placed past a hole.
class EarlyPackets {
public:
    bool empty() const { return count_ == 0; }

    /// `number` lies above `missing`, the first packet that has not arrived.
    void add(std::uint64_t number, std::uint64_t missing) {
        packets_.forget_below(missing);
        // No sender is so far ahead, but one from a damaged checkpoint.
        if (number - packets_.least() > farthest || packets_.has(number)) return;
        packets_.add(number);
        ++count_;
    }

    /// Passes `next` and those that follow it without a gap. Returns the first that is missing.
    std::uint64_t take_from(std::uint64_t next) {
        for (; !empty() && packets_.has(next); --count_) ++next;
        return next;
    }

    void fields(Fields& field) {
        field("packets", packets_);
        field("count", count_);
    }

private:
    static constexpr std::uint64_t farthest = 1 << 25;

    Bitmap packets_;
    std::uint64_t count_ = 0;
};

}  // namespace fmsim::models
