#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace fmsim::fm {

/// Puts receives that complete in any order back into the order in which each source sent them. Taking them in the
/// order in which they were posted would do so too, but a sender that is busy halfway through one would hold up all.
template <class Item>
class Resequencer {
public:
    /// `sequence` counts a source's items from 0. Gives `use` each item that is now in turn.
    void add(std::size_t source, std::uint32_t sequence, Item item, auto use) {
        if (source >= next_.size()) next_.resize(source + 1);
        if (sequence != next_[source]) {
            early_.emplace(Key(source, sequence), item);
            return;
        }
        use(item);
        while (auto waiting = early_.extract(Key(source, ++next_[source]))) use(waiting.mapped());
    }

private:
    using Key = std::pair<std::size_t, std::uint32_t>;

    std::vector<std::uint32_t> next_;
    std::map<Key, Item> early_;
};

}  // namespace fmsim::fm
