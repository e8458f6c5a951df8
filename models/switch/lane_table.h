#pragma once

#include <fmsim/models/queue.h>

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// Waiting packets in order, as the ends of a chain of a port's cells.
struct Lane {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    Backlog backlog;
};

/// The lanes of a queue model that a port has used. Flow queueing has a thousand, of which most ports need a few.
class LaneTable {
public:
    struct Entry {
        Lane lane;
        std::uint32_t number = none;
        /// See QueueContext::lane_state.
        std::uint32_t state_bytes = 0;
        void* state = nullptr;
    };

    /// Null for a lane that was never used.
    Entry* find(std::uint32_t number) const {
        Entry* entry = entries_.empty() ? nullptr : &place_of(number);
        return entry && entry->number == number ? entry : nullptr;
    }

    /// `number` must be below `lanes`. The reference lasts until another lane is first used.
    Entry& use(std::uint32_t number, std::uint32_t lanes, std::pmr::memory_resource& memory) {
        if (Entry* entry = find(number)) return *entry;
        // With a place for every lane, none collide.
        if (2 * ++used_ > entries_.size() && entries_.size() < lanes) grow(memory);
        return place_of(number) = {.number = number};
    }

    /// By number, as the table's own order depends on its past.
    std::vector<Entry*> in_order() const {
        std::vector<Entry*> used;
        for (Entry& entry : entries_) {
            if (entry.number != none) used.push_back(&entry);
        }
        std::ranges::sort(used, {}, &Entry::number);
        return used;
    }

    /// Frees the table and its lanes' states.
    void clear(std::pmr::memory_resource& memory) {
        for (const Entry& entry : entries_) {
            if (entry.state) memory.deallocate(entry.state, entry.state_bytes, 8);
        }
        if (!entries_.empty())
            std::pmr::polymorphic_allocator<Entry>(&memory).deallocate(entries_.data(), entries_.size());
        *this = {};
    }

private:
    Entry& place_of(std::uint32_t number) const {
        for (std::size_t at = number;; ++at) {
            Entry& entry = entries_[at & (entries_.size() - 1)];
            if (entry.number == number || entry.number == none) return entry;
        }
    }

    void grow(std::pmr::memory_resource& memory) {
        std::pmr::polymorphic_allocator<Entry> allocator(&memory);
        const std::span<Entry> old = entries_;
        const std::size_t size = std::max<std::size_t>(2 * old.size(), 2);
        entries_ = {allocator.allocate(size), size};
        std::uninitialized_default_construct(entries_.begin(), entries_.end());
        for (const Entry& entry : old) {
            if (entry.number != none) place_of(entry.number) = entry;
        }
        if (!old.empty()) allocator.deallocate(old.data(), old.size());
    }

    /// Open addressing; the size is a power of two.
    std::span<Entry> entries_;
    std::uint32_t used_ = 0;
};

}  // namespace fmsim::models
