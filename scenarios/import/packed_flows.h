#pragma once

#include <cstdint>
#include <deque>

#include "scenarios/import/trace.h"

namespace fmsim::scenarios {

/// A trace's flows without triggers, in about ten bytes each: LEB128 numbers, with starts and lines as differences.
class PackedFlows {
public:
    using Flow = ImportedTrace::Flow;

    /// Valid until a flow is added.
    class Reader {
    public:
        explicit Reader(const PackedFlows& flows) : next_(flows.bytes_.begin()), left_(flows.size_) {}

        bool at_end() const { return left_ == 0; }
        const Flow& next() {
            --left_;
            flow_.from = static_cast<std::uint32_t>(number());
            flow_.to = static_cast<std::uint32_t>(number());
            flow_.bytes = number();
            flow_.start += Time(static_cast<std::int64_t>(number()));
            flow_.line += static_cast<std::uint32_t>(number());
            return flow_;
        }

    private:
        std::uint64_t number() {
            std::uint64_t value = 0;
            for (int shift = 0;; shift += 7) {
                const std::uint8_t byte = *next_++;
                value |= std::uint64_t{byte & 0x7fU} << shift;
                if (byte < 0x80) return value;
            }
        }

        std::deque<std::uint8_t>::const_iterator next_;
        std::size_t left_;
        Flow flow_{};
    };

    std::size_t size() const { return size_; }
    bool is_in_time_order() const { return is_in_time_order_; }

    void push_back(const Flow& flow) {
        const auto later = static_cast<std::uint64_t>((flow.start - last_.start).count());
        for (std::uint64_t number : {std::uint64_t{flow.from}, std::uint64_t{flow.to}, flow.bytes, later,
                                     std::uint64_t{flow.line - last_.line}}) {
            for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<std::uint8_t>(number | 0x80));
            bytes_.push_back(static_cast<std::uint8_t>(number));
        }
        is_in_time_order_ &= flow.start >= last_.start;
        last_ = flow;
        ++size_;
    }

private:
    std::deque<std::uint8_t> bytes_;  ///< Which grows without a copy.
    std::size_t size_ = 0;
    bool is_in_time_order_ = true;
    Flow last_{};
};

}  // namespace fmsim::scenarios
