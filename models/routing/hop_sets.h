#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fmsim::models {

/// Sets of next hops, as a node's own numbers of its ports. Equal sets are stored once, whichever nodes have them.
class HopSets {
public:
    /// Less than 2^31.
    using Id = std::uint32_t;
    static constexpr Id empty = 0;

    /// Lasts until the next call of intern.
    std::span<const std::uint32_t> operator[](Id set) const { return {&words_[set + 1], words_[set]}; }
    Id intern(std::span<const std::uint32_t> members);

    /// Each set is its size and then its members, and its id is its position.
    std::span<const std::uint32_t> words() const { return words_; }

private:
    /// The slot of `index_` that has this set, or else a free one for it.
    Id& slot_for(std::span<const std::uint32_t> members);

    std::vector<std::uint32_t> words_{0, 0};
    /// Open addressing, at most half full.
    std::vector<Id> index_ = std::vector<Id>(64);
    std::size_t count_ = 0;
};

}  // namespace fmsim::models
