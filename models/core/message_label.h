#pragma once

#include <algorithm>
#include <cstdint>

#include "models/flow_list.h"

namespace fmsim::models {

/// A message of a job, and its place in the connection that carries it.
struct MessageLabel {
    std::uint64_t number = 0;
    std::uint64_t bytes = 0;  ///< 0 for no label.
    std::uint64_t packets = 0;
    std::uint64_t chunk_packets = 0;
    std::uint64_t first_packet = 0;
    std::uint64_t first_byte = 0;
    std::uint64_t ordinal = 0;  ///< How many came before it.
    FlowId row = none;
    std::uint32_t transport = 0;

    std::uint64_t end_packet() const { return first_packet + packets; }
    bool holds(std::uint64_t packet) const { return packet - first_packet < packets; }
    /// How many of its packets are among the connection's first `count`.
    std::uint64_t packets_below(std::uint64_t count) const {
        return std::clamp(count, first_packet, end_packet()) - first_packet;
    }
    /// These two are of its own first `count` packets. The first gives packets.
    std::uint64_t whole_chunks_in(std::uint64_t count) const {
        return count == packets ? count : count - count % chunk_packets;
    }
    std::uint64_t bytes_in(std::uint64_t count, std::uint32_t payload_bytes) const {
        return std::min(count * payload_bytes, bytes);
    }

    /// Of one from a checkpoint.
    bool is_possible() const {
        return packets > 0 && packets <= bytes && bytes <= max_flow_bytes && chunk_packets > 0 &&
               first_packet <= first_byte && first_byte <= 4 * max_flow_bytes;
    }
};

}  // namespace fmsim::models
