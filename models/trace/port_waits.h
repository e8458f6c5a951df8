#pragma once

#include <list>
#include <map>
#include <optional>
#include <vector>

#include "models/core/observer.h"
#include "models/link/rate_schedule.h"
#include "models/trace/critical_path.h"
#include "models/trace/port_history.h"

namespace fmsim::models {

/// One packet of the traced flow on its way.
struct Journey {
    Packet packet;
    CriticalPath path;
    std::vector<PortId> ports = {};
    /// When it came to the port or node at which it is.
    Time came_at{};
    /// Of the narrowest link so far.
    BitRate least_rate{~std::uint64_t{0}};
    std::uint32_t overhead_bytes = 0;

    /// By the fields that no node changes. Packets that agree in all of them can stand for each other.
    bool is_of(const Packet& other) const {
        return packet.sequence == other.sequence && packet.sent_at == other.sent_at && packet.kind == other.kind &&
               packet.tag == other.tag && packet.entropy == other.entropy && packet.bytes == other.bytes;
    }
};

/// The traced flow's waits at ports, in their queues and for their NICs, and whom each is owed to.
///
/// A packet that waits behind one of its own flow could not have left sooner by coming sooner. So its critical path
/// is then that packet's, followed by what the port did between the two.
class PortWaits {
public:
    PortWaits(const NetworkSpec& spec, FlowKey traced);

    /// Of the traced flow's class.
    PauseOrigins pause_origins;

    /// For the packets of all flows, and for frames.
    void note_sending(Time now, const Departure& departure, FlowKey flow);
    void begin_pause(PortId port, Time now) { histories_[port].begin_pause(now, pause_origins.on_pause(port, now)); }
    void end_pause(PortId port, Time now);

    Journey& enter(PortId port, Journey journey);
    /// Null unless it has entered.
    Journey* find(PortId port, const Packet& packet);
    /// These two take out a journey that `find` has given. The first brings it to the other end of the link.
    Journey depart(Journey& journey, const Departure& departure);
    Journey remove(PortId port, const Journey& journey, Time now);

    /// The sender waits for a turn from `path.at` on.
    void request_turn(PortId port, CriticalPath path);
    /// Its path up to now, if it has asked.
    std::optional<CriticalPath> take_turn(Time now);
    /// Ends all waits. Gives the path of the packet that has waited longest, or else of the sender if it is due.
    std::optional<CriticalPath> end_waits(Time now);

    HopTrace& hop(PortId port, const Journey& journey);
    /// By depth.
    std::vector<HopTrace> hops(bool of_replies) const;

private:
    /// A port to which the flow has come.
    struct Visited {
        /// In the order of their coming.
        std::list<Journey> waiting;
        /// Up to when the flow's latest packet had left.
        std::optional<CriticalPath> last_sent;
        Time pauses_counted_until{};
        /// For the sender's packets, and for replies.
        std::array<std::optional<HopTrace>, 2> hops;
    };
    struct TurnRequest {
        PortId port;
        CriticalPath path;
    };

    void wait(PortId port, CriticalPath& path, Time until, bool heeds_pauses);
    void wait(PortId port, Journey& journey, Time until) {
        wait(port, journey.path, until, !journey.packet.has(flag::control));
    }
    void spend_outage(PortId port, CriticalPath& path, Time until) const;
    void charge_pause(PortId port, CriticalPath& path, Time until, const PauseOrigin& origin);
    /// Before a wait at the port ends.
    void count_pauses(PortId port, Time now);
    /// After the waits at the port have changed.
    void keep_history(PortId port);
    void bring_up_to_date(PortId port, Time now);
    HopTrace& hop(PortId port, bool of_replies, std::size_t depth);

    const FlowKey traced_;
    RateSchedule rates_;
    std::vector<PortHistory> histories_;
    std::map<PortId, Visited> visited_;
    std::optional<TurnRequest> request_;
    ChargeTree charges_;
};

}  // namespace fmsim::models
