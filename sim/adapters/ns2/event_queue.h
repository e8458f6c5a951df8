#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "sim/adapters/ns2/host.h"

namespace fmsim::sim::ns2 {

/// Events by time and then by uid, which is the order of all of ns-2's schedulers. Theirs cannot serve, as they order
/// ties by insertion, and a packet from another rank is inserted late.
///
/// Events lie far apart in memory, so the queue leaves them alone: it has its own copy of their keys, and knows each by
/// a ticket, which the event keeps. Only the first few are in a heap, as ns-2 clears 4 KB for each packet and so leaves
/// little in the cache. The others wait unsorted in the buckets of a calendar, whose last takes all that are later.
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
        file({event.time + 0.0, event.uid, ticket});
        if (heap_.empty()) refill();
        return ticket;
    }

    /// Null for an event that is not here.
    const Slot* find(const Event& event) const {
        const bool is_here = event.ticket < events_.size() && events_[event.ticket] == &event;
        if (!is_here) return nullptr;
        const Place place = places_[event.ticket];
        return &(place.bucket == in_heap ? heap_ : buckets_[place.bucket])[place.index];
    }

    void remove(const Slot& slot) {
        const Place place = places_[slot.ticket];
        events_[slot.ticket] = nullptr;
        free_tickets_.push_back(slot.ticket);
        if (place.bucket == in_heap) {
            ++taken_;
            remove_from_heap(place.index);
            if (heap_.empty()) refill();
            return;
        }
        std::vector<Slot>& bucket = buckets_[place.bucket];
        places_[bucket.back().ticket] = place;
        bucket[place.index] = bucket.back();
        bucket.pop_back();
    }

    /// The order must stay as it is.
    void change_uid(Ticket ticket, std::int64_t uid) {
        const Place place = places_[ticket];
        (place.bucket == in_heap ? heap_ : buckets_[place.bucket])[place.index].uid = uid;
    }

    /// In no particular order.
    std::vector<Event*> all() const {
        std::vector<Event*> events = events_;
        std::erase(events, nullptr);
        return events;
    }

private:
    struct Place {
        std::uint32_t bucket;
        std::uint32_t index;
    };
    static constexpr std::uint32_t in_heap = ~0U;

    void file(const Slot& slot) {
        const double position = (slot.time - origin_) * buckets_per_second_;
        if (!(position >= next_bucket_)) return add_to_heap(slot);
        const auto number = static_cast<std::uint32_t>(std::min<double>(position, last_bucket_));
        places_[slot.ticket] = {number, static_cast<std::uint32_t>(buckets_[number].size())};
        buckets_[number].push_back(slot);
    }
    /// Moves the next bucket that has events into the heap.
    void refill();
    /// Spreads the last bucket over the calendar, at the pace of the events that were taken from the one before.
    void turn_calendar();

    void add_to_heap(const Slot& slot) {
        heap_.emplace_back();
        rise(heap_.size() - 1, slot);
    }

    void remove_from_heap(std::size_t hole) {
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

    void put(std::size_t index, const Slot& slot) {
        heap_[index] = slot;
        places_[slot.ticket] = {in_heap, static_cast<std::uint32_t>(index)};
    }

    void rise(std::size_t hole, const Slot& slot) {
        for (std::size_t parent = 0; hole > 0 && slot < heap_[parent = (hole - 1) / 2]; hole = parent)
            put(hole, heap_[parent]);
        put(hole, slot);
    }

    /// Empty only if the buckets are too.
    std::vector<Slot> heap_;
    std::vector<std::vector<Slot>> buckets_{1};
    std::uint32_t next_bucket_ = 0;
    std::uint32_t last_bucket_ = 0;
    double origin_ = 0;
    double buckets_per_second_ = 1000;
    std::uint64_t taken_ = 0;  ///< Since the calendar was turned.
    // By ticket.
    std::vector<Event*> events_;
    std::vector<Place> places_;
    std::vector<Ticket> free_tickets_;
};

}  // namespace fmsim::sim::ns2
