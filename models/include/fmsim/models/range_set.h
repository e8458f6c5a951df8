#pragma once

#include <fmsim/models/fields.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <vector>

namespace fmsim::models {

/// Packets `first` up to but not including `end`.
struct Range {
    std::uint64_t first;
    std::uint64_t end;
};

/// A set of packet numbers, as ranges that do not touch. A large window can have a million holes, and they are filled
/// in the middle while others open at the top, so no change may move the other ranges.
class RangeSet {
public:
    bool empty() const { return size_ == 0; }
    std::uint64_t size() const { return size_; }

    void clear() {
        ends_.clear();
        size_ = 0;
    }

    bool contains(std::uint64_t number) const { return first_gap(number) != number; }

    /// The first range that ends after `number`.
    std::optional<Range> at_or_above(std::uint64_t number) const {
        const auto found = first_ending_after(ends_, number);
        return found == ends_.end() ? std::nullopt : std::optional<Range>({found->first, found->second});
    }

    /// The lowest of the `count` highest numbers, if there are so many.
    std::optional<std::uint64_t> lowest_of_top(std::uint64_t count) const {
        for (auto top = ends_.rbegin(); top != ends_.rend(); ++top) {
            if (top->second - top->first >= count) return top->second - count;
            count -= top->second - top->first;
        }
        return std::nullopt;
    }

    /// The first number from `number` on that is not in the set.
    std::uint64_t first_gap(std::uint64_t number) const {
        const std::optional<Range> range = at_or_above(number);
        return range && range->first <= number ? range->end : number;
    }

    /// How many numbers of `within` are not in the set.
    std::uint64_t gaps_in(Range within) const {
        if (within.first >= within.end) return 0;
        std::uint64_t gaps = within.end - within.first;
        for (auto range = first_ending_after(ends_, within.first); range != ends_.end() && range->first < within.end;
             ++range)
            gaps -= std::min(range->second, within.end) - std::max(range->first, within.first);
        return gaps;
    }

    void add(Range added) {
        auto range = added.first ? first_ending_after(ends_, added.first - 1) : ends_.begin();
        if (range == ends_.end() || range->first > added.first)
            range = ends_.emplace_hint(range, added.first, added.first);
        if (range->second >= added.end) return;
        for (auto next = std::next(range); next != ends_.end() && next->first <= added.end; next = ends_.erase(next)) {
            added.end = std::max(added.end, next->second);
            size_ -= next->second - next->first;
        }
        size_ += added.end - range->second;
        range->second = added.end;
    }

    void drop_below(std::uint64_t number) {
        while (!ends_.empty() && ends_.begin()->first < number) {
            auto lowest = ends_.extract(ends_.begin());
            size_ -= std::min(lowest.mapped(), number) - lowest.key();
            lowest.key() = number;
            if (lowest.mapped() > number) ends_.insert(ends_.begin(), std::move(lowest));
        }
    }

    void fields(Fields& field) {
        std::vector<Range> ranges;
        for (const auto& [first, end] : ends_) ranges.push_back({first, end});
        field("ranges", ranges);
        if (!field.reading()) return;
        clear();
        for (const Range range : ranges) {
            field.require(range.first < range.end);
            add(range);
        }
    }

private:
    template <class Map>
    static auto first_ending_after(Map& ends, std::uint64_t number) -> decltype(ends.begin()) {
        // Nearly all that is asked for lies at the front, or among the SACK blocks at the back.
        if (ends.empty() || ends.begin()->second > number) return ends.begin();
        auto above = ends.end();
        for (int steps = 0; steps < 4; ++steps, --above) {
            if (std::prev(above)->second <= number) return above;
        }
        above = ends.upper_bound(number);
        return above != ends.begin() && std::prev(above)->second > number ? std::prev(above) : above;
    }

    /// By each range's first number.
    std::map<std::uint64_t, std::uint64_t> ends_;
    std::uint64_t size_ = 0;
};

}  // namespace fmsim::models
