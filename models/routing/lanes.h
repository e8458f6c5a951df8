// Searches run for a block of sixteen rows at once, each in a lane of the processor's vectors.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace fmsim::models {

inline constexpr std::uint32_t lanes_per_block = 16;

/// Lane n is bit n.
using LaneSet = std::uint32_t;
inline constexpr LaneSet all_lanes = (1U << lanes_per_block) - 1;

template <class Visit>
void for_each_lane(LaneSet lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(static_cast<std::uint32_t>(std::countr_zero(lanes)));
}

/// A number for each lane. Comparisons give the lanes in which they hold.
template <class Number>
class alignas(sizeof(Number) == 2 ? 32 : 64) Lanes {
public:
    Lanes() = default;
    explicit Lanes(Number all) { parts_.fill({Vector{} + all}); }

    Number operator[](std::uint32_t lane) const { return parts_[lane / per_part].vector[lane % per_part]; }
    void set(std::uint32_t lane, Number value) { parts_[lane / per_part].vector[lane % per_part] = value; }

    Lanes operator+(Number all) const {
        return each(*this, [all](Vector a, Vector) { return a + all; });
    }
    Lanes least_with(const Lanes& other) const {
        return each(other, [](Vector a, Vector b) { return a < b ? a : b; });
    }
    /// Keeps the lanes that are 0, and takes the others from `other`.
    Lanes zero_or(const Lanes& other) const {
        return each(other, [](Vector a, Vector b) { return a == 0 ? a : b; });
    }

    LaneSet operator<(const Lanes& other) const {
        return where(other, [](Vector a, Vector b) { return a < b; });
    }
    LaneSet operator<=(const Lanes& other) const { return (other < *this) ^ all_lanes; }
    LaneSet equals(const Lanes& other) const {
        return where(other, [](Vector a, Vector b) { return a == b; });
    }

private:
    /// The size that every processor has. The compiler takes larger vectors apart number by number.
    static constexpr std::size_t vector_bytes = 16;
    static constexpr std::size_t per_part = vector_bytes / sizeof(Number);
    // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on an alias of a template's parameter.
    typedef Number Vector __attribute__((vector_size(vector_bytes)));
    struct Part {
        Vector vector;
    };

    template <class Operation>
    [[gnu::always_inline]] Lanes each(const Lanes& other, Operation operation) const {
        Lanes result;
        for (std::size_t part = 0; part < parts_.size(); ++part)
            result.parts_[part].vector = operation(parts_[part].vector, other.parts_[part].vector);
        return result;
    }

    template <class Comparison>
    [[gnu::always_inline]] LaneSet where(const Lanes& other, Comparison holds) const {
        using Flags = decltype(holds(Vector{}, Vector{}));
        Flags found{};
        for (std::size_t part = 0; part < parts_.size(); ++part) {
            Flags bits{};
            using Flag = std::remove_cvref_t<decltype(bits[0])>;
            for (std::size_t i = 0; i < per_part; ++i) bits[i] = static_cast<Flag>(Flag{1} << (part * per_part + i));
            found |= holds(parts_[part].vector, other.parts_[part].vector) & bits;
        }
        const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(found);
        std::uint64_t folded = halves[0] | halves[1];
        for (std::size_t bits = 32; bits >= 8 * sizeof(Number); bits /= 2) folded |= folded >> bits;
        return folded & all_lanes;
    }

    std::array<Part, lanes_per_block / per_part> parts_;
};

}  // namespace fmsim::models
