#pragma once

#include <cstdint>
#include <optional>

#include <fmsim/models/wire_time.h>
#include "models/core/configured.h"
#include "models/core/counters.h"
#include "models/core/event.h"
#include "models/switch/marking.h"

namespace fmsim::models {

/// A queue model with its settings and its counters.
struct QueueModel : Configured<QueueType> {
    Counters::Range counters;
};

/// A link profile at a node of some switch profile, in the form that a packet needs it. A limit or threshold that does
/// not apply cannot be reached.
struct PortProfile {
    PortProfile(const LinkProfile& link, const QueueSpec& queue, const QueueModel& configured, const PortMarks& marks);

    Time time_to_send(std::uint32_t bytes) const {
        return per_byte != Time{} ? bytes * per_byte : wire_time(bytes, rate);
    }
    /// Whether a packet of `bytes` does not fit behind what waits.
    bool overflows(Backlog waiting, std::uint32_t bytes) const {
        return waiting.packets >= limit.packets || waiting.bytes + bytes > limit.bytes;
    }
    /// The default threshold is not for the packets that have the ramp.
    bool is_congested(Backlog waiting, const Packet& packet) const {
        return ((waiting.packets >= mark_from.packets) | (waiting.bytes >= mark_from.bytes)) &&
               (queue_marks || !packet.has(flag::marked_by_ramp));
    }

    /// 0 where a byte does not take a whole number of picoseconds.
    Time per_byte{};
    Time delay;
    std::uint32_t overhead_bytes;
    /// Below both of these, nothing is dropped or marked.
    std::uint32_t quiet_packets;
    std::uint32_t quiet_bytes;
    bool queue_marks;
    bool limits_shared_buffer;
    Backlog limit;
    /// Droptail's threshold, or else the default one.
    Backlog mark_from;
    BitRate rate;
    double loss;
    PortRamps ramps;
    /// Null for droptail, which `mark_from` stands for.
    const QueueModel* model = nullptr;
};

/// One direction of a link, as far as every packet needs it: one cache line.
///
/// A *FIFO* port keeps no packet. It works out on arrival when a packet will leave, sends it on at once, and only
/// remembers the sizes of those that would still be waiting. A *queued* port keeps its packets: see QueuedPorts.
struct alignas(64) Port {
    Time free_at{};
    /// Of a FIFO port these count what it has accepted; of a queued port, what has left.
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    NodeId peer = 0;
    std::uint32_t profile : 29 = 0;
    /// Of a FIFO port: the packet before the oldest waiting one is lost on the wire.
    bool sending_lost : 1 = false;
    bool queued : 1 = false;
    /// Lossy or captured; or queued and sampled; or FIFO and observed.
    bool watched : 1 = false;

    /// When the oldest waiting packet leaves; `free_at` if none waits. Until an arrival needs to know better, packets
    /// that have left may still count as waiting.
    Time oldest_leaves_at{};
    /// Packet number n's size, without the link's overhead, is at n modulo the capacity, a power of two. On a lossy
    /// link a second ring follows, which tells the packets that take their time on the wire, but are lost there.
    std::uint16_t* sizes = nullptr;
    std::uint32_t capacity = 0;
    union {
        std::uint32_t oldest = 0;
        std::uint32_t queued_number;
    };
    std::uint32_t waiting_bytes = 0;
    std::uint32_t most_waiting_bytes = 0;

    void set_profile(std::uint32_t number) { profile = number & 0x1fffffff; }
    std::uint32_t waiting_packets() const { return static_cast<std::uint32_t>(packets) - oldest; }
    std::uint16_t& size_of(std::uint32_t number) const { return sizes[number & (capacity - 1)]; }
    std::uint16_t& is_lost(std::uint32_t number) const { return (&size_of(number))[capacity]; }
};
static_assert(sizeof(Port) == 64);

/// What few ports need, and those seldom.
struct PortLedger {
    bool captured = false;
    std::uint64_t drops = 0;
    std::uint64_t marks = 0;
    std::uint64_t trims = 0;
    /// The part of Port::packets and Port::bytes that was lost on the wire.
    Backlog lost;
    /// Of a queued port that is watched: when the last packet that counts as sent has left.
    Time sending_until{};

    // The rest is for irregular links.
    /// Unless this is `never`, it is when the last packet left, and Port::free_at is when the link has a rate again.
    Time stalled_since = sim::never;
    /// Of the last packet: see RateSchedule::End.
    std::uint64_t spare_picobits = 0;
    Time last_arrival{};
    bool in_burst = false;
};

/// A port's traffic just before some time.
struct PortReading {
    Backlog sent;
    Backlog waiting;
    /// When the last packet that counts as sent has left, if that is later.
    Time sending_until{};
};

}  // namespace fmsim::models
