#pragma once

#include <fmsim/models/bitmap.h>
#include "models/transport/uet/packets.h"

namespace fmsim::models::uet {

/// The packets that a receiver has placed, in whatever order they came.
class Arrivals {
public:
    /// The packets before the first that is missing.
    std::uint64_t in_order() const { return in_order_; }
    bool has_hole() const { return early_ != 0; }
    bool has(std::uint64_t number) const { return number < in_order_ || early_ones_.has(number); }

    /// For one that it does not have.
    void add(std::uint64_t number, std::uint32_t payload_bytes) {
        payload_bytes_ += payload_bytes;
        if (number != in_order_) {
            early_ones_.forget_below(in_order_);
            early_ones_.add(number);
            ++early_;
            return;
        }
        for (++in_order_; early_ != 0 && has(in_order_); --early_) ++in_order_;
    }

    /// Its bitmap reaches up to `last_word`, unless it can begin at the first hole and reach further.
    Report report(std::uint64_t last_word) const {
        const std::uint64_t first = std::max(word_of(in_order_) + Report::words - 1, last_word) - (Report::words - 1);
        Report report{};
        report.payload_bytes = payload_bytes_;
        report.early = early_;
        report.first_word = static_cast<std::uint32_t>(first - word_of(in_order_));
        for (std::uint64_t i = 0; i < Report::words; ++i) report.arrived[i] = early_ones_.word(first + i);
        return report;
    }

    void fields(Fields& field) {
        field("in_order", in_order_);
        field("payload_bytes", payload_bytes_);
        field("early", early_);
        field("early_ones", early_ones_);
        field.require(early_ones_.least() <= in_order_);
    }

private:
    std::uint64_t in_order_ = 0;
    std::uint64_t payload_bytes_ = 0;
    std::uint32_t early_ = 0;
    Bitmap early_ones_;
};

}  // namespace fmsim::models::uet
