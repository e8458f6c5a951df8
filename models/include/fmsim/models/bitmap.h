#pragma once

#include <fmsim/models/ring.h>

namespace fmsim::models {

/// A set of packet numbers that lie close together and move up, such as those that have arrived past a hole.
class Bitmap {
public:
    static constexpr std::uint64_t word_bits = 64;

    bool has(std::uint64_t number) const { return word(number / word_bits) >> number % word_bits & 1; }
    /// The numbers from `position` times word_bits on.
    std::uint64_t word(std::uint64_t position) const { return words_.holds(position) ? words_[position] : 0; }
    /// It can hold none below this.
    std::uint64_t least() const { return words_.first() * word_bits; }

    /// Memory follows the distance from least(), which `number` is not below.
    void add(std::uint64_t number) {
        while (words_.end() <= number / word_bits) words_.push(0);
        words_[number / word_bits] |= std::uint64_t{1} << number % word_bits;
    }
    /// Those in the word of `number` stay.
    void forget_below(std::uint64_t number) { words_.drop_below(number / word_bits); }

    void fields(Fields& field) {
        field("words", words_);
        field.require(words_.first() <= max_flow_bytes * 4 / word_bits);
    }

private:
    Ring<std::uint64_t> words_;
};

}  // namespace fmsim::models
