#pragma once

#include <cstdint>

#include "models/core/event.h"
#include "models/spec.h"

namespace fmsim::models {

class RankContext;

/// A packet's time on a link. A FIFO port tells of it beforehand, when the packet arrives.
struct Departure {
    PortId port;
    Time start;
    /// When the last bit has left at the link's rate, and when the port is free: later under a node's bandwidth.
    Time sent;
    Time free_at;
    Time arrival;
    BitRate rate;
    std::uint32_t overhead_bytes;
};

/// Hears of all that happens to packets in a run on one rank, and changes nothing. The node that acts is
/// RankContext::here. A flow is named by its key, as in its shares.
class Observer {
public:
    virtual ~Observer() = default;

    /// Before any other call.
    virtual void attach(RankContext& rank) = 0;
    /// Around each event. A link's change and a driver's action come between events.
    virtual void before(const Event& event) = 0;
    virtual void after(const Event& event) = 0;

    /// It may be told again in the same event.
    virtual void on_start(std::uint64_t flow, std::uint32_t connection, BitRate least_rate) = 0;
    virtual void on_timeout(std::uint32_t connection) = 0;
    /// For a connection that persists: it had sent all that was ready, and it is done with one of its messages.
    virtual void on_more_data(std::uint32_t connection) = 0;
    virtual void on_message_end(std::uint64_t flow) = 0;
    virtual void on_whole(std::uint64_t flow) = 0;

    /// A connection asks the NIC of `port` for a turn from `due` on, and gets it.
    virtual void on_turn_request(std::uint32_t connection, PortId port, Time due) = 0;
    virtual void on_turn(std::uint32_t connection) = 0;

    /// A packet comes to a queued port at which it may have to wait.
    virtual void on_arrival(PortId port, const Packet& packet) = 0;
    virtual void on_departure(const Departure& departure, const Packet& packet) = 0;
    virtual void on_mark(PortId port, const Packet& packet) = 0;
    virtual void on_trim(PortId port, const Packet& packet) = 0;
    /// Follows the packet's on_departure, and on_drop follows it.
    virtual void on_wire_loss(const Packet& packet) = 0;
    /// `port` is `none` where the node has no route, or no bandwidth to take the packet in.
    virtual void on_drop(PortId port, const Packet& packet) = 0;

    /// A lossless packet that came by `upstream`, a neighbour's port, takes room in the buffer while it waits at
    /// `port`. `bytes` is negative when it gives the room back.
    virtual void on_buffered(PortId upstream, PortId port, const Packet& packet, std::int64_t bytes) = 0;
    /// A PFC frame, for the port of the other direction.
    virtual void on_frame(const Departure& departure, std::uint8_t traffic_class, bool pauses) = 0;
    virtual void on_pause(PortId port, std::uint8_t traffic_class) = 0;
    virtual void on_pause_end(PortId port, std::uint8_t traffic_class) = 0;
};

}  // namespace fmsim::models
