#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "sim/kernel/order.h"

namespace fmsim::sim {

/// The few events that fall within the slot being run.
template <KernelEvent Event>
class EventHeap {
public:
    explicit EventHeap(EventOrder order) : order_(order) {}

    bool empty() const { return size_ == 0; }
    const Event& top() const { return *heap_.front().cell; }
    /// `never` if it is empty.
    Time earliest() const { return earliest_; }
    /// The sum, over all pushes so far, of the events that were already there.
    std::uint64_t crowding() const { return crowding_; }

    /// `fill` writes an event of that time in its place. The reference lasts until the event has been run.
    [[gnu::always_inline]] Event& push(Time time, auto fill) {
        if (size_ == capacity_) [[unlikely]]
            grow();
        Entry* const heap = heap_.data();
        // The entries past the heap's end name the free cells.
        std::size_t place = size_;
        const Entry added{time, heap[place].cell};
        crowding_ += size_++;
        earliest_ = std::min(earliest_, time);
        fill(*added.cell);
        for (; place > 0 && precedes(added, heap[(place - 1) / 2]); place = (place - 1) / 2)
            heap[place] = heap[(place - 1) / 2];
        heap[place] = added;
        return *added.cell;
    }

    /// The reference lasts until the next pop.
    [[gnu::always_inline]] const Event& pop() {
        Entry* const heap = heap_.data();
        const std::size_t size = --size_;
        Event* const first = heap[0].cell;
        const Entry last = heap[size];
        std::size_t place = 0;
        for (std::size_t child = 1; child < size; place = child, child = 2 * place + 1) {
            child += child + 1 < size && precedes(heap[child + 1], heap[child]);
            if (!precedes(heap[child], last)) break;
            heap[place] = heap[child];
        }
        heap[place] = last;
        heap[size] = {never, std::exchange(popped_, first)};
        earliest_ = heap[0].time;
        return *first;
    }

private:
    struct Entry {
        Time time;
        Event* cell;
    };

    bool precedes(Entry a, Entry b) const {
        if (a.time == b.time) [[unlikely]]
            return order_(*a.cell, *b.cell);
        return a.time < b.time;
    }

    [[gnu::noinline]] void grow() {
        if (!popped_) popped_ = &cells_.emplace_back();
        heap_.push_back({never, &cells_.emplace_back()});
        ++capacity_;
    }

    EventOrder order_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
    Time earliest_ = never;
    std::uint64_t crowding_ = 0;
    Event* popped_ = nullptr;
    std::vector<Entry> heap_;
    std::deque<Event> cells_;
};

}  // namespace fmsim::sim
