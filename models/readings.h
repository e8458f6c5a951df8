// What a driver can learn of a running network.
#pragma once

#include "models/spec.h"

namespace fmsim::models {

/// Which ends of its transfers it is to be told of.
struct Listening {
    bool received = false;
    bool acknowledged = false;
    bool gave_up = false;
};

/// One direction of a link. Counts are totals since the start of the run.
struct PortState {
    BitRate rate;
    Time delay;
    double loss;
    bool is_up;
    bool is_paused;  ///< In any class.
    std::uint64_t queue_packets;
    std::uint64_t queue_bytes;
    /// With the packet that is leaving.
    std::uint64_t sent_packets;
    std::uint64_t sent_bytes;
    std::uint64_t drops;
    std::uint64_t marks;
};

/// A time that has not come, or does not apply, is sim::never.
struct FlowState {
    Time start = sim::never;
    /// When its last byte arrived, and when its sender was done or gave up.
    Time finish = sim::never;
    Time ended = sim::never;
    /// Of a stream, bytes sent.
    std::uint64_t acked_bytes = 0;
    std::uint64_t sent_packets = 0;
    std::uint64_t retransmits = 0;
    std::uint64_t timeouts = 0;
    /// These are known while it is sending. The first two are 0 where it has none.
    std::uint64_t window_bytes = 0;
    BitRate pacing_rate{};
    Time smoothed_rtt = sim::never;
    Time base_rtt = sim::never;
    Hold hold = {};
};

}  // namespace fmsim::models
