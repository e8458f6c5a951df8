#pragma once

#include <cstdint>

#include "models/spec.h"

namespace fmsim::models {

/// The digest hashes the numbers of packets: add kinds, and renumber none.
enum class Kind : std::uint8_t {
    udp = 0,
    tcp_data = 1,
    roce_data = 2,
    tcp_syn = 3,
    tcp_syn_ack = 4,
    tcp_ack = 5,
    roce_ack = 6,
    roce_nak = 7,
    roce_cnp = 8,

    pause = 32,
    resume = 33,
    port_free = 34,
    nic_free = 35,
    flows_due = 36,
    flow_start = 37,
    cbr_due = 38,
    sender_timer = 39,
    receiver_timer = 40,
    application_timer = 41,
};

constexpr bool is_packet(Kind kind) { return kind < Kind::pause; }
constexpr bool is_about_held_port(Kind kind) { return kind >= Kind::pause && kind <= Kind::port_free; }
constexpr bool carries_payload(Kind kind) { return kind <= Kind::roce_data; }
constexpr bool is_roce_control(Kind kind) { return kind >= Kind::roce_ack && kind <= Kind::roce_cnp; }

constexpr std::uint32_t header_bytes(FlowKind kind) {
    return kind == FlowKind::cbr ? udp_header_bytes : kind == FlowKind::tcp ? tcp_header_bytes : roce_header_bytes;
}
/// RoCE's acknowledgements have one more header, and its notifications 16 reserved bytes.
inline constexpr std::uint32_t roce_ack_bytes = roce_header_bytes + 4;
inline constexpr std::uint32_t roce_cnp_bytes = roce_header_bytes + 16;

namespace flag {
inline constexpr std::uint8_t ecn_capable = 1;
inline constexpr std::uint8_t marked = 2;
/// In an acknowledgement: the packet that it answers was marked.
inline constexpr std::uint8_t echo = 4;
/// Of data, and of the acknowledgement that answers it.
inline constexpr std::uint8_t retransmitted = 8;
inline constexpr std::uint8_t wants_telemetry = 16;
}  // namespace flag

/// A packet's arrival at a node, or a node's note to itself. One cache line.
struct Event {
    Time time;
    NodeId target;
    NodeId sender;
    std::uint32_t count;

    /// A flow of the spec, or `transfer_bit` and the number that its source gave a transfer.
    std::uint32_t flow;
    /// In packets: of data its own number, and of an acknowledgement the first one missing.
    std::uint64_t sequence;
    /// An acknowledgement repeats that of the packet that it answers, as it does `note`.
    Time sent_at;
    NodeId source;
    NodeId destination;
    /// The port that an event is about; of a packet from a held port, the one that leads back. `none` at the source.
    PortId port;
    /// Into this rank's Extensions; 0 for none.
    std::uint32_t extension;
    std::uint32_t note;
    /// Payload and headers, without a link's overhead.
    std::uint16_t bytes;
    Kind kind;
    std::uint8_t flags;

    static constexpr std::uint32_t transfer_bit = 0x80000000;

    /// Tells apart the flows, and the two directions of each.
    std::uint64_t flow_key() const { return std::uint64_t{source} << 32 | flow; }
};
static_assert(sizeof(Event) == 64 && std::has_unique_object_representations_v<Event>);

}  // namespace fmsim::models
