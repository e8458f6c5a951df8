#pragma once

#include <bitset>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sim/adapters/ns2/calls.h"
#include "sim/adapters/ns2/crossings.h"
#include "sim/adapters/ns2/event_queue.h"
#include "sim/adapters/ns2/serial_order.h"

namespace fmsim::sim::ns2 {

/// The objects on which links schedule packets for another site, by their handlers.
class LinkEnds {
public:
    void add(const void* handler, ObjectId end) {
        ends_[handler] = end;
        may_have_.set(bit_of(handler));
    }

    /// Or no_object. It is asked for every event, and mostly in vain.
    ObjectId find(const void* handler) const {
        if (!may_have_[bit_of(handler)]) return no_object;
        const auto found = ends_.find(handler);
        return found == ends_.end() ? no_object : found->second;
    }

private:
    static constexpr std::size_t bits = 1 << 14;
    static std::size_t bit_of(const void* handler) {
        return reinterpret_cast<std::uintptr_t>(handler) / alignof(std::max_align_t) % bits;
    }

    std::unordered_map<const void*, ObjectId> ends_;
    std::bitset<bits> may_have_;
};

/// The scheduler of one rank. It runs in rounds. Each rank runs its own events, up to a lookahead after the earliest
/// of all, to the next `$ns at` script, or to an event that needs Tcl. Then the ranks swap their journals and packets,
/// and if Tcl is due they all run it.
class Engine {
public:
    /// With `streams`, each site's events draw from a stream of their own in place of the shared generator.
    Engine(World& world, Calls& calls, bool streams);

    /// ns-2's calls to its scheduler.
    void insert(Event& event);
    void cancel(Event& event);
    Event* find_script(std::int64_t uid) const;
    void run(Scheduler& scheduler);
    /// The script has deleted its scheduler.
    void forget_events();
    /// Whether a link of this rank delivers to this object at another site.
    bool is_link_end(TclObject* object) const { return link_ends_.find(handler_of(object)) != no_object; }

    /// Once the nodes are placed: refuses an object that would show or depend on a packet's stand-in uid.
    void check_class(const Object& object) const;

    /// For an event that cannot go on by itself: waits until all earlier ones have run, and leads the ranks in `work`.
    void in_turn(const std::function<void()>& work);

    /// Whether nothing is left to run, and which scripts come before any node's event. Neither counts the events that
    /// the running script has scheduled.
    bool is_idle() const;
    std::vector<std::string_view> scripts_before_events() const;

    const SerialOrder& order() const { return order_; }
    /// Whether an event of this rank has drawn from its site's stream.
    bool used_streams() const { return used_streams_; }

private:
    using Slot = EventQueue::Slot;
    enum class Next { run_events, take_turn, stop };

    void place();
    void run_events();
    void open_entry(double time, std::int64_t uid);
    void close_entry(bool waits);
    void send_across(Packet& packet, ObjectId end);
    Event& take_script(const Slot& slot);
    Event& take_event(const Slot& slot);

    Next finish_round();
    /// Returns the time of the earliest event that any rank has yet to run, not counting scripts.
    double swap_news();
    void give_true_uids();
    void run_together(const std::function<void()>& work);
    void allow_events_from(double time);
    void go_apart();

    World& world_;
    Calls& calls_;
    SerialOrder order_;
    Crossings crossings_;
    Scheduler* scheduler_ = nullptr;
    bool running_ = false;

    EventQueue events_;
    EventQueue scripts_;  ///< The same on every rank.
    std::unordered_map<std::int64_t, Event*> scripts_by_uid_;
    LinkEnds link_ends_;
    std::vector<std::string> removed_headers_;
    double lookahead_ = 0;
    double next_event_ = 0;  ///< On any rank, as of the last round.
    double bound_ = 0;       ///< Events before this time may run.

    Counters own_{};  ///< With provisional uids, and the shared generator as this rank has last seen it.
    /// The events with the last provisional uids, from `first_provisional_` on, as far as they are still queued.
    std::vector<EventQueue::Ticket> provisional_;
    std::int64_t first_provisional_ = SerialOrder::first_provisional_uid;
    std::int64_t entry_uid_ = 0;
    std::size_t printed_before_entry_ = 0;

    bool has_streams_;
    bool used_streams_ = false;
    std::vector<RandomState> streams_;  ///< By site.
    std::string message_;
};

}  // namespace fmsim::sim::ns2
