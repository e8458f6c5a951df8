// What a run gives back. All of it is plain data, and the same for every partition.
#pragma once

#include <fmsim/models/capture.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/spec.h"

namespace fmsim::models {

/// A time that never came, or does not apply, is sim::never. Packet counts are of packets that carry payload.
struct FlowResult {
    Time start = sim::never;  ///< `never` only for a flow that was still waiting for a trigger or for its program.
    Time finish = sim::never;
    Time acked = sim::never;
    Time gave_up = sim::never;  ///< When its sender did, after too many timeouts.
    Time ideal_fct = sim::never;
    Time ideal_send = sim::never;  ///< The time that the flow's packets take to leave the narrowest link of its route.
    Time base_rtt = sim::never;
    Time mean_delay = sim::never;
    Time max_delay = sim::never;
    std::uint64_t sent_packets = 0;
    std::uint64_t delivered_packets = 0;
    std::uint64_t delivered_bytes = 0;
    std::uint64_t dropped_packets = 0;
    std::uint64_t retransmits = 0;
    std::uint64_t timeouts = 0;
};

struct PortResult {
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    std::uint64_t drops = 0;
    std::uint64_t marks = 0;
    std::uint64_t max_queue_bytes = 0;
    std::uint64_t pauses = 0;  ///< How often a class in this direction was paused.
    Time paused{};
    double utilization = 0;
    double loaded_utilization = 0;  ///< Over the part of the run in which the network had traffic to carry.
    std::uint64_t trims = 0;
};

/// These count every packet that a host made, acknowledgements too. Pause frames are not packets.
struct Totals {
    std::uint64_t digest = 0;
    std::uint64_t packets_sent = 0;
    std::uint64_t packets_delivered = 0;
    std::uint64_t packets_dropped = 0;
    std::uint64_t packets_in_flight = 0;
    std::uint64_t packet_hops = 0;
    Time simulated{};

    Totals& operator+=(const Totals& other) {
        digest += other.digest;
        packets_sent += other.packets_sent;
        packets_delivered += other.packets_delivered;
        packets_dropped += other.packets_dropped;
        packets_in_flight += other.packets_in_flight;
        packet_hops += other.packet_hops;
        simulated = std::max(simulated, other.simulated);
        return *this;
    }
};

/// One of the counters that a model declares.
struct CounterResult {
    std::string model;
    std::string name;
    std::vector<std::pair<NodeId, std::uint64_t>> by_node;  ///< In order, and without zeros.
};

struct Results {
    Totals totals;
    std::vector<FlowResult> flows;  ///< By FlowId.
    std::vector<PortResult> ports;  ///< By PortId.
    std::vector<CounterResult> counters;
};

/// Counters are totals since the start of the run.
struct PortSample {
    Time time;
    std::uint64_t port;
    std::uint64_t queue_packets;
    std::uint64_t queue_bytes;
    std::uint64_t sent_bytes;
    std::uint64_t drops;
    std::uint64_t marks;
    std::uint64_t unsent_picobits;  ///< Of `sent_bytes`: what is still to leave of the packet on the wire.
    Time paused;
    BitRate capacity = {};  ///< The mean over the interval that ends here.
    /// How long the link needs for all that the port has; `never` where that is not known.
    Time queueing_delay = sim::never;
};

/// Taken at the sender, from a flow's start up to the first sample after its end.
struct FlowSample {
    Time time;
    std::uint64_t flow;
    std::uint64_t window_bytes;  ///< 0 where there is none.
    BitRate pacing_rate;         ///< 0 where there is none.
    Time rtt;                    ///< Smoothed; `never` before the first measurement.
    std::uint64_t acked_bytes;   ///< In order or not. Of a stream, bytes sent.
};

struct CapturedPacket {
    Time time;  ///< When its first bit left.
    PortId port;
    Packet packet;  ///< With 0 in the fields that are fmsim's own.
    /// Of a packet on a persistent connection; else `none`, and the spec tells.
    std::uint32_t transport = none;
    CapturedMessage message = {};
};

/// Each list is in no particular order; (time, port) and (time, flow) are unique.
struct Observations {
    std::vector<PortSample> ports;
    std::vector<FlowSample> flows;
    std::vector<CapturedPacket> packets;
};

}  // namespace fmsim::models
