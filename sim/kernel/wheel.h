#pragma once

#include <fmsim/sim/random.h>
#include <fmsim/sim/time.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "sim/kernel/buckets.h"

namespace fmsim::sim {

/// Cuts time into slots of any width with one multiplication. No slot is wider than asked.
class SlotScale {
public:
    static constexpr Time least_width{2};

    explicit SlotScale(Time width) : inverse_(~std::uint64_t{0} / static_cast<std::uint64_t>(width.count()) + 1) {}

    std::uint64_t slot(Time time) const {
        return static_cast<std::uint64_t>(Uint128{static_cast<std::uint64_t>(time.count())} * inverse_ >> 64);
    }
    /// Where a time lies within its slot, out of 2^64.
    std::uint64_t fraction(Time time) const { return static_cast<std::uint64_t>(time.count()) * inverse_; }
    Time start_of(std::uint64_t slot) const {
        return Time(static_cast<std::int64_t>(((Uint128{slot} << 64) + inverse_ - 1) / inverse_));
    }

private:
    std::uint64_t inverse_;
};

/// Pending events, sorted into slots of time and no further. Near slots have a bucket each. Far ones share buckets on
/// ever coarser levels, and move down as their time nears.
template <class Event>
class Wheel {
public:
    using Pool = Buckets<Event>;
    using Bucket = typename Pool::Bucket;

    explicit Wheel(Time width) : scale_(width), near_(near_slots), far_(levels * level_buckets) {}

    const SlotScale& scale() const { return scale_; }
    Pool& pool() { return pool_; }
    /// The slot last taken. No event is earlier.
    std::uint64_t cursor() const { return cursor_; }

    /// Whether `slot` is near and after the cursor: the case to keep quick.
    bool is_ahead(std::uint64_t slot) const { return slot - cursor_ - 1 < near_slots - 1; }

    [[gnu::always_inline]] Event& add_near(std::uint64_t slot, Time time) {
        const std::size_t index = slot % near_slots;
        Bucket& bucket = near_[index];
        if (bucket.needs_chunk()) [[unlikely]] {
            pool_.add_chunk(bucket);
            near_used_[index / 64] |= std::uint64_t{1} << index % 64;
            near_words_used_ |= std::uint64_t{1} << index / 64;
        }
        return bucket.append(time);
    }

    /// Returns the place for an event at `time`, which the caller fills in.
    Event& add(Time time) {
        const std::uint64_t slot = scale_.slot(time);
        return slot - cursor_ < near_slots ? add_near(slot, time) : add_far(slot, time);
    }

    Time earliest() const {
        return near_words_used_ ? std::min(near_[first_near()].earliest, far_earliest_) : far_earliest_;
    }

    /// Removes the slot of `time`, which must be earliest(). The caller gives its chunks back to pool().
    Bucket take(Time time) {
        cursor_ = scale_.slot(time);
        while (far_earliest_ != never && scale_.slot(far_earliest_) == cursor_) bring_nearer();
        const std::size_t index = cursor_ % near_slots;
        near_used_[index / 64] &= ~(std::uint64_t{1} << index % 64);
        near_words_used_ &= ~(std::uint64_t{near_used_[index / 64] == 0} << index / 64);
        // With long delays a slot's events have left the cache by its turn, and it is too small to hide that itself.
        if (const Bucket& following = near_[(index + 1) % near_slots]; !following.empty()) {
            Pool::prefetch(following.newest->events, following.next);
        }
        return std::exchange(near_[index], {});
    }

    /// No event, now or later, may be before `now`.
    void set_width(Time width, Time now) {
        sort_anew(width, now, [](const Event&) { return true; });
    }
    /// The same, with only the events that it is to `keep`.
    template <class Keep>
    void sort_anew(Time width, Time now, Keep keep) {
        std::vector<Bucket> old;
        for (auto* buckets : {&near_, &far_}) {
            for (Bucket& bucket : *buckets) {
                if (!bucket.empty()) old.push_back(std::exchange(bucket, {}));
            }
        }
        near_used_ = {};
        far_used_ = {};
        near_words_used_ = 0;
        far_earliest_ = never;
        scale_ = SlotScale(width);
        cursor_ = scale_.slot(now);
        for (const Bucket& bucket : old) {
            pool_.drain(bucket, [&](const Event& event) {
                if (keep(event)) add(event.time) = event;
            });
        }
    }

    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto* buckets : {&near_, &far_}) {
            for (const Bucket& bucket : *buckets) for_each_in(bucket, visit);
        }
    }

    template <class Visit>
    void for_each_before(Time limit, Visit visit) const {
        const auto visit_due = [&](const Bucket& bucket) {
            if (bucket.earliest >= limit) return;
            for_each_in(bucket, [&](const Event& event) {
                if (event.time < limit) visit(event);
            });
        };
        if (earliest() >= limit) return;
        const std::uint64_t last = std::min(scale_.slot(limit), cursor_ + near_slots - 1);
        for (std::uint64_t slot = scale_.slot(earliest()); slot <= last; ++slot) visit_due(near_[slot % near_slots]);
        if (far_earliest_ < limit) std::ranges::for_each(far_, visit_due);
    }

private:
    static void for_each_in(const Bucket& bucket, auto&& visit) {
        Pool::for_each_chunk(bucket, [&](std::span<Event> events) {
            for (const Event& event : events) visit(event);
        });
    }

    static constexpr std::size_t near_slots = 4096;
    static constexpr std::size_t level_buckets = 64;
    static constexpr unsigned levels = 9;
    /// A bucket of the first level is half the near slots, and one of each later level the whole level below.
    static constexpr unsigned shift_of(unsigned level) { return 11 + 6 * level; }

    std::size_t first_near() const {
        const std::size_t index = cursor_ % near_slots;
        if (const std::uint64_t rest = near_used_[index / 64] >> index % 64) return index + std::countr_zero(rest);
        const std::size_t word = first_set_from(near_words_used_, index / 64 + 1);
        return word * 64 + std::countr_zero(near_used_[word]);
    }

    /// The first set bit going round from `from`.
    static std::size_t first_set_from(std::uint64_t bits, std::uint64_t from) {
        return (from + std::countr_zero(std::rotr(bits, static_cast<int>(from % 64)))) % 64;
    }

    [[gnu::noinline]] Event& add_far(std::uint64_t slot, Time time) {
        unsigned level = 0;
        while ((slot >> shift_of(level)) - (cursor_ >> shift_of(level)) >= level_buckets) ++level;
        const std::size_t index = (slot >> shift_of(level)) % level_buckets;
        Bucket& bucket = far_[level * level_buckets + index];
        if (bucket.needs_chunk()) pool_.add_chunk(bucket);
        far_used_[level] |= std::uint64_t{1} << index;
        if (time < far_earliest_) {
            far_earliest_ = time;
            far_first_ = level * level_buckets + index;
        }
        return bucket.append(time);
    }

    [[gnu::noinline]] void bring_nearer() {
        const Bucket due = std::exchange(far_[far_first_], {});
        far_used_[far_first_ / level_buckets] &= ~(std::uint64_t{1} << far_first_ % level_buckets);
        far_earliest_ = never;
        for (unsigned level = 0; level < levels; ++level) {
            if (!far_used_[level]) continue;
            const std::size_t first =
                level * level_buckets + first_set_from(far_used_[level], cursor_ >> shift_of(level));
            if (far_[first].earliest < far_earliest_) {
                far_earliest_ = far_[first].earliest;
                far_first_ = first;
            }
        }
        add_again(due);
    }

    void add_again(const Bucket& bucket) {
        pool_.drain(bucket, [this](const Event& event) { add(event.time) = event; });
    }

    SlotScale scale_;
    std::uint64_t cursor_ = 0;
    std::vector<Bucket> near_;
    std::uint64_t near_words_used_ = 0;
    std::array<std::uint64_t, near_slots / 64> near_used_{};
    std::vector<Bucket> far_;
    std::array<std::uint64_t, levels> far_used_{};
    Time far_earliest_ = never;
    std::size_t far_first_ = 0;
    Pool pool_;
};

}  // namespace fmsim::sim
