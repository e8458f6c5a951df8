// Where one flow's time went. docs/explain.md defines the terms.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "models/results.h"

namespace fmsim::models {

class Registry;

/// What a stretch of the critical path was spent on.
enum class Cause : std::uint8_t {
    sending,
    propagation,
    handshake,
    queueing,
    pause,
    window,
    pacing,
    recovery,
    retransmission,
    timeout,
    receiver,
    application,
    node_bandwidth,
    nic,
    outage,
};
inline constexpr std::size_t cause_count = static_cast<std::size_t>(Cause::outage) + 1;

struct TimeByCause : std::array<Time, cause_count> {
    Time& of(Cause cause) { return (*this)[static_cast<std::size_t>(cause)]; }
    Time of(Cause cause) const { return (*this)[static_cast<std::size_t>(cause)]; }
};

/// What a port did to all packets of one direction of the flow, on the critical path or not.
struct HopTrace {
    PortId port = none;
    /// How many links the first packet to come here had crossed.
    std::uint32_t depth = 0;
    /// The packets that it sent, and their waits: data only, but for the direction of the replies.
    std::uint64_t packets = 0;
    sim::Uint128 total_wait_ps = 0;
    Time longest_wait{};
    /// While the flow waited for it.
    Time paused{};
    std::uint64_t drops = 0;
    /// Of the sender's packets without payload.
    std::uint64_t header_drops = 0;
    std::uint64_t trims = 0;
    std::uint64_t marks = 0;

    Time mean_wait() const { return Time(packets ? static_cast<std::int64_t>(total_wait_ps / packets) : 0); }
};

/// Time of the critical path for which `port` sent packets of others.
struct QueueingCost {
    PortId port;
    Time time;
};

/// Another flow's part in the critical path. `flow` is `none` for all that has no row, such as PFC frames.
struct Competitor {
    FlowId flow;
    Time queueing{};
    Time pause{};

    Time total() const { return queueing + pause; }
};

struct PauseChain {
    /// From the port at which the flow waited to the congested one. Each but the last was paused for the next.
    std::vector<PortId> ports;
    Time time{};
    /// Those with packets waiting at the last port, most first. The flow itself may be one.
    std::vector<FlowId> flows;
};

/// Packets that a node dropped before they came to any port.
struct NodeDrops {
    NodeId node;
    std::uint64_t packets;
};

struct FlowTrace {
    FlowResult result;
    /// The parts reach from the start to here, which is the finish if there is one.
    Time until{};
    TimeByCause parts{};
    /// Of the packet that made the flow whole; else of the last to arrive, or of one that came furthest.
    std::vector<PortId> path;
    /// By depth.
    std::vector<HopTrace> hops;
    std::vector<HopTrace> reply_hops;
    std::vector<NodeDrops> node_drops;
    /// These three have the most time first.
    std::vector<QueueingCost> queues;
    std::vector<Competitor> competitors;
    std::vector<PauseChain> pauses;
};

/// Runs the network in this process until the flow's row is final. `on_round` gets the time reached, about every 50 ms
/// of wall-clock time. The flow must not stay within a server. Throws a RunFailure.
FlowTrace trace_flow(const NetworkSpec& spec, const Registry& registry, FlowId flow,
                     const std::function<void(Time)>& on_round = {});

}  // namespace fmsim::models
