#include "models/routing/hop_sets.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace fmsim::models {

HopSets::Id& HopSets::slot_for(std::span<const std::uint32_t> members) {
    std::uint64_t hash = 0;
    for (const std::uint32_t member : members) hash = (hash + member + 1) * 0x9e3779b97f4a7c15;
    // Most sets have a member or two, for which a call of memcmp is slow.
    const auto same = [](std::uint32_t a, std::uint32_t b) { return a == b; };
    for (std::size_t slot = hash >> 32;; ++slot) {
        Id& set = index_[slot & (index_.size() - 1)];
        if (set == empty || std::ranges::equal((*this)[set], members, same)) return set;
    }
}

HopSets::Id HopSets::intern(std::span<const std::uint32_t> members) {
    if (members.empty()) return empty;
    Id& slot = slot_for(members);
    if (slot != empty) return slot;
    if (words_.size() + members.size() >= std::size_t{1} << 31)
        throw std::length_error("the routes are past their limit of 8 GB");
    const Id set = slot = static_cast<Id>(words_.size());
    words_.push_back(static_cast<std::uint32_t>(members.size()));
    words_.insert(words_.end(), members.begin(), members.end());
    if (2 * ++count_ > index_.size()) {
        for (const Id known : std::exchange(index_, std::vector<Id>(2 * index_.size()))) {
            if (known != empty) slot_for((*this)[known]) = known;
        }
    }
    return set;
}

}  // namespace fmsim::models
