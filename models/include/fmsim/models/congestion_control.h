#pragma once

#include <fmsim/models/model.h>

#include <cstdint>
#include <span>

namespace fmsim::models {

/// The state of a switch's port when a data packet left it.
struct HopRecord {
    Time time;
    std::uint64_t sent_bytes;
    std::uint64_t queue_bytes;
    BitRate rate;
};

/// The sending end of a transfer. Windows count payload bytes; rates count bits on the wire.
struct Connection {
    // What a congestion control sets.
    double window = 0;        ///< The most bytes in flight. One packet may always be.
    double threshold = 0;     ///< The slow-start threshold, which is also the window during TCP's loss recovery.
    double pacing_rate = 0;   ///< Bits per second; 0 for no pacing.
    Time timer = sim::never;  ///< When to call on_timer, once.
    std::uint32_t note = 0;   ///< Travels in each data packet sent from now on, and comes back as Ack::note.

    // What it reads.
    std::uint32_t payload_bytes = 0;  ///< Of a full packet.
    std::uint64_t acked_bytes = 0;    ///< Acknowledged in order.
    std::uint64_t sent_bytes = 0;     ///< The end of the highest byte sent.
    Time smoothed_rtt{};              ///< 0 before the first measurement.
    Time base_rtt{};                  ///< Of a full packet and its acknowledgement, on an idle route.
    BitRate line_rate;                ///< Of the first link. For RDMA it follows the link's changes.
    bool recovering = false;          ///< In TCP's fast recovery, where the window should not grow.
    bool window_limited = true;       ///< Whether the window is what holds the sender back.
};

struct Ack {
    std::uint64_t newly_acked_bytes = 0;  ///< 0 for a duplicate.
    Time rtt{};                           ///< Of the packet that it answers.
    bool marked = false;                  ///< That packet met an ECN mark.
    std::uint32_t note = 0;
    std::span<const HopRecord> hops;  ///< With `wants_telemetry`: the first switches on the way, in order.
};

/// Derive from this, and hide the members that should differ: they are bound at compile time. One object, which must
/// be trivially copyable and hold no pointer, serves one transfer. It needs `static constexpr const char* name` and a
/// constructor from `const Settings&`.
struct CongestionControl {
    static constexpr std::uint32_t version = 1;  ///< Raise it when the members change: checkpoints hold their bytes.
    static constexpr bool for_tcp = true;
    static constexpr bool for_rdma = false;
    static constexpr bool wants_telemetry = false;
    static std::vector<Key> keys() { return {}; }

    /// Whether queues may mark this flow's data instead of dropping it. RoCE's data they always may.
    bool ecn_capable() const { return false; }
    /// The receiver answers marked packets with a notification, at most once in this time; `never` for none.
    Time notification_interval() const { return sim::never; }

    /// TCP begins with its initial window, and RDMA with no window and no pacing.
    void on_start(Connection&, Context&) {}
    void on_ack(Connection&, const Ack&, Context&) {}
    /// A loss was inferred, at most once per window. TCP then takes `threshold` as its window.
    void on_loss(Connection&, Context&) {}
    /// The retransmission timer ran out, for the first time in a row. TCP then takes one packet as its window.
    void on_timeout(Connection&, Context&) {}
    void on_notification(Connection&, Context&) {}
    void on_timer(Connection&, Context&) {}
};

}  // namespace fmsim::models
