// The rates and bursts by which Linux paces a connection, and bounds what it may queue at its host.
#pragma once

#include <fmsim/models/congestion_control.h>
#include <fmsim/models/wire_time.h>

#include <algorithm>
#include <cmath>

namespace fmsim::models {

inline constexpr std::uint32_t tcp_header_bytes = 40;
inline constexpr double most_host_queue_bytes = 4 << 20;

/// The rate on the wire that carries so much payload.
inline double wire_rate(const Connection& connection, double payload_rate) {
    return payload_rate * (connection.payload_bytes + tcp_header_bytes) / connection.payload_bytes;
}

/// Twice the window in a round trip early in slow start, and else 1.2 times. 0 before the first measurement.
inline double rate_of_window(const Connection& connection) {
    if (connection.smoothed_rtt == Time{} || std::isinf(connection.window)) return 0;
    const double gain = connection.window < connection.threshold / 2 ? 2 : 1.2;
    const auto flight = static_cast<double>(connection.sent_bytes - connection.acked_bytes);
    return wire_rate(connection, gain * 8 * std::max(connection.window, flight) / in_seconds(connection.smoothed_rtt));
}

/// The packets that segmentation offload sends at once: a millisecond's, from two up to 64 KB; one below 1.2 Mbps.
inline double burst_packets(const Connection& connection) {
    if (connection.pacing_rate < 1.2e6) return 1;
    const double bytes = std::min(connection.pacing_rate / 8 / 1000, 65536.0);
    return std::max(std::floor(bytes / (connection.payload_bytes + tcp_header_bytes)), 2.0);
}

/// TCP Small Queues: a millisecond's packets, from two up to 4 MB.
inline double host_queue_packets(const Connection& connection) {
    const double rate = connection.pacing_rate > 0 ? connection.pacing_rate : rate_of_window(connection);
    return std::max(std::min(rate / 8 / 1000, most_host_queue_bytes) / (connection.payload_bytes + tcp_header_bytes),
                    2.0);
}

}  // namespace fmsim::models
