#pragma once

#include <ns3/event-id.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "sim/adapters/ns3/event_order.h"

namespace fmsim::sim::adapters {

/// The node whose rank runs an event.
using Owner = std::uint32_t;
/// The owner of main's events, which every rank runs.
inline constexpr Owner every_rank = ~Owner{0};

/// The pending events: main's, and those of this rank's nodes. An EventId's uid names the slot that holds the event
/// until it runs or is removed. Main's events have slots of their own, and so the same uids on every rank.
class EventQueue {
public:
    struct Event {
        EventKey key;
        std::uint32_t context = 0;
        Owner owner = every_rank;
        ns3::Ptr<ns3::EventImpl> action;
    };
    enum Kind : std::uint32_t { of_main, of_nodes };

    /// Returns the uid.
    std::uint32_t add(Kind kind, const EventKey& key, std::uint32_t context, Owner owner, ns3::EventImpl* action);
    /// Null once the event has run, or was removed.
    Event* find(const ns3::EventId& id);
    /// Null if there is none.
    const EventKey* next(Kind kind);
    /// The event that next() found.
    Event take(Kind kind);

    /// Offers each of main's events to `settle`, which may give it an owner, or drop it by resetting its action.
    void distribute(const std::function<void(Event&)>& settle);
    /// Changes the parents of the nodes' events that were added since the last call. Their order must stay the same.
    template <class Renumber>
    void renumber(Renumber final_number) {
        for (const std::uint32_t uid : fresh_)
            if (Slot& added = slot(uid); std::exchange(added.is_fresh, false))
                added.key.parent = final_number(added.key.parent);
        fresh_.clear();
    }
    /// Whatever the events' destructors cancel finds the queue empty already.
    void clear();

private:
    struct Slot : Event {
        bool is_fresh = false;
    };
    struct Entry {
        std::uint64_t ticks;
        std::uint32_t uid;
    };
    struct Pool {
        /// The lowest uids have meanings of their own.
        std::vector<Slot> slots{std::size_t{ns3::EventId::UID::VALID}};
        std::vector<std::uint32_t> free;
        std::vector<Entry> heap;
    };

    Slot& slot(std::uint32_t uid) { return pools_[uid % 2].slots[uid / 2]; }
    auto later() {
        return [this](const Entry& a, const Entry& b) {
            return a.ticks != b.ticks ? a.ticks > b.ticks : slot(b.uid).key < slot(a.uid).key;
        };
    }
    void push(Kind kind, const Entry& entry);
    void pop(Kind kind);

    std::array<Pool, 2> pools_;
    std::vector<std::uint32_t> fresh_;
};

}  // namespace fmsim::sim::adapters
