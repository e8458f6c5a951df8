#pragma once

#include <algorithm>
#include <vector>

#include "sim/adapters/ns2/host.h"

namespace fmsim::sim::ns2 {

/// Events by time and then by uid, which is the order of all of ns-2's schedulers. Theirs cannot serve, as they order
/// ties by insertion, and a packet from another rank is inserted late. A queued event's uid may change, if the order
/// stays as it is.
class EventQueue {
public:
    /// Null if there is none.
    Event* first() const { return heap_.empty() ? nullptr : heap_.front().event; }

    void push(Event& event) {
        heap_.emplace_back();
        rise(heap_.size() - 1, {event.time, &event});
    }

    /// Does nothing to an event that is not here.
    void remove(const Event& event) {
        std::size_t hole = event.place;
        if (hole >= heap_.size() || heap_[hole].event != &event) return;
        const Slot last = heap_.back();
        heap_.pop_back();
        if (hole == heap_.size()) return;
        // The last one is mostly late, so it is cheapest to move the hole down to a leaf and let it rise from there.
        for (std::size_t child = 0; (child = hole * 2 + 1) < heap_.size(); hole = child) {
            if (child + 1 < heap_.size()) child += heap_[child + 1] < heap_[child];
            put(hole, heap_[child]);
        }
        rise(hole, last);
    }

    /// In no particular order.
    std::vector<Event*> all() const {
        std::vector<Event*> events(heap_.size());
        std::ranges::transform(heap_, events.begin(), &Slot::event);
        return events;
    }

private:
    struct Slot {
        double time;
        Event* event;
        bool operator<(const Slot& other) const {
            if (time == other.time) [[unlikely]]
                return event->uid < other.event->uid;
            return time < other.time;
        }
    };

    void put(std::size_t place, const Slot& slot) {
        heap_[place] = slot;
        slot.event->place = place;
    }

    void rise(std::size_t hole, const Slot& slot) {
        for (std::size_t parent = 0; hole > 0 && slot < heap_[parent = (hole - 1) / 2]; hole = parent)
            put(hole, heap_[parent]);
        put(hole, slot);
    }

    std::vector<Slot> heap_;
};

}  // namespace fmsim::sim::ns2
