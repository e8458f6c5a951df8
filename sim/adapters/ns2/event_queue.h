#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "sim/adapters/ns2/host.h"

namespace fmsim::sim::ns2 {

/// Events by time and then by uid, which is the order of all of ns-2's schedulers. Theirs cannot serve, as they order
/// ties by insertion, and a packet from another rank is inserted late.
///
/// Events lie far apart in memory, so the heap leaves them alone: it has its own copy of their keys, and knows each by
/// a ticket, which the event keeps.
class EventQueue {
public:
    using Ticket = std::uint32_t;

    struct Slot {
        double time;  ///< Not negative, so that its bits are in its order.
        std::int64_t uid;
        Ticket ticket;

        bool operator<(const Slot& other) const { return key() < other.key(); }

    private:
        __extension__ using Key = unsigned __int128;
        Key key() const { return Key{std::bit_cast<std::uint64_t>(time)} << 64 | static_cast<std::uint64_t>(uid); }
    };

    /// Null if there is none.
    const Slot* first() const { return heap_.empty() ? nullptr : &heap_.front(); }
    Event& event(const Slot& slot) const { return *events_[slot.ticket]; }

    Ticket push(Event& event) {
        if (free_tickets_.empty()) {
            free_tickets_.push_back(static_cast<Ticket>(events_.size()));
            events_.emplace_back();
            places_.emplace_back();
        }
        const Ticket ticket = free_tickets_.back();
        free_tickets_.pop_back();
        events_[ticket] = &event;
        event.ticket = ticket;
        heap_.emplace_back();
        rise(heap_.size() - 1, {event.time + 0.0, event.uid, ticket});
        return ticket;
    }

    /// Null for an event that is not here.
    const Slot* find(const Event& event) const {
        const bool is_here = event.ticket < events_.size() && events_[event.ticket] == &event;
        return is_here ? &heap_[places_[event.ticket]] : nullptr;
    }

    void remove(const Slot& slot) {
        std::size_t hole = &slot - heap_.data();
        events_[slot.ticket] = nullptr;
        free_tickets_.push_back(slot.ticket);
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

    /// The order must stay as it is.
    void change_uid(Ticket ticket, std::int64_t uid) { heap_[places_[ticket]].uid = uid; }

    /// In no particular order.
    std::vector<Event*> all() const {
        std::vector<Event*> events;
        for (const Slot& slot : heap_) events.push_back(&event(slot));
        return events;
    }

private:
    void put(std::size_t place, const Slot& slot) {
        heap_[place] = slot;
        places_[slot.ticket] = static_cast<std::uint32_t>(place);
    }

    void rise(std::size_t hole, const Slot& slot) {
        for (std::size_t parent = 0; hole > 0 && slot < heap_[parent = (hole - 1) / 2]; hole = parent)
            put(hole, heap_[parent]);
        put(hole, slot);
    }

    std::vector<Slot> heap_;
    // By ticket.
    std::vector<Event*> events_;
    std::vector<std::uint32_t> places_;
    std::vector<Ticket> free_tickets_;
};

}  // namespace fmsim::sim::ns2
