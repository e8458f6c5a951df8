#pragma once

#include <fmsim/models/packet.h>
#include <fmsim/models/queue.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// A waiting packet, in one cache line: the heading that brought it here is spent, and holds the port's notes.
/// For a queue model, its `time` is when it came.
struct Cell {
    Packet packet;

    Cell* next() const {
        Cell* cell = nullptr;
        std::memcpy(&cell, reinterpret_cast<const std::byte*>(this) + offsetof(Packet, target), sizeof(void*));
        return cell;
    }
    void set_next(Cell* cell) {
        std::memcpy(reinterpret_cast<std::byte*>(this) + offsetof(Packet, target), &cell, sizeof(void*));
    }
    /// With the link's overhead.
    std::uint32_t& bytes() { return packet.count; }
};

/// Waiting packets in order, as the ends of a chain of cells.
struct Lane {
    Cell* first = nullptr;
    Cell* last = nullptr;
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
        Entry* entry = size_ == 0 ? nullptr : &place_of(number);
        return entry && entry->number == number ? entry : nullptr;
    }

    /// `number` must be below `lanes`. The reference lasts until another lane is first used.
    Entry& use(std::uint32_t number, std::uint32_t lanes, std::pmr::memory_resource& memory) {
        if (Entry* entry = find(number)) return *entry;
        // With a place for every lane, none collide.
        if (2 * ++used_ > size_ && size_ < lanes) grow(memory);
        return place_of(number) = {.number = number};
    }

    /// By number, as the table's own order depends on its past.
    std::vector<Entry*> in_order() const {
        std::vector<Entry*> used;
        for (Entry& entry : entries()) {
            if (entry.number != none) used.push_back(&entry);
        }
        std::ranges::sort(used, {}, &Entry::number);
        return used;
    }

    /// Frees the table and its lanes' states.
    void clear(std::pmr::memory_resource& memory) {
        for (const Entry& entry : entries()) {
            if (entry.state) memory.deallocate(entry.state, entry.state_bytes, 8);
        }
        if (size_ != 0) std::pmr::polymorphic_allocator<Entry>(&memory).deallocate(entries_, size_);
        *this = {};
    }

private:
    std::span<Entry> entries() const { return {entries_, size_}; }
    Entry& place_of(std::uint32_t number) const {
        for (std::size_t at = number;; ++at) {
            Entry& entry = entries_[at & (size_ - 1)];
            if (entry.number == number || entry.number == none) return entry;
        }
    }

    void grow(std::pmr::memory_resource& memory) {
        std::pmr::polymorphic_allocator<Entry> allocator(&memory);
        const std::span<Entry> old = entries();
        size_ = std::max<std::uint32_t>(2 * size_, 2);
        entries_ = allocator.allocate(size_);
        std::uninitialized_default_construct_n(entries_, size_);
        for (const Entry& entry : old) {
            if (entry.number != none) place_of(entry.number) = entry;
        }
        if (!old.empty()) allocator.deallocate(old.data(), old.size());
    }

    /// Open addressing; the size is a power of two.
    Entry* entries_ = nullptr;
    std::uint32_t size_ = 0;
    std::uint32_t used_ = 0;
};

}  // namespace fmsim::models
