#pragma once

#include <fmsim/models/model_type.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace fmsim::models {

/// The sending end of a transfer. Windows count payload bytes; rates count bits on the wire.
struct Connection {
    // What a congestion control sets.
    double window = 0;        ///< The most bytes in flight. One packet may always be.
    double threshold = 0;     ///< ssthresh, which is also the window during fast recovery.
    double pacing_rate = 0;   ///< Bits per second; 0 for no pacing.
    Time timer = sim::never;  ///< When to call on_timer, once.
    std::uint32_t note = 0;   ///< Travels in each data packet sent from now on, and comes back as Ack::note.

    // What it reads.
    std::uint32_t payload_bytes = 0;  ///< Of a full packet.
    std::uint64_t acked_bytes = 0;    ///< Acknowledged in order.
    std::uint64_t sent_bytes = 0;     ///< The end of the highest byte sent.
    Time smoothed_rtt{};              ///< 0 before the first measurement.
    Time base_rtt{};                  ///< Of a full packet and its acknowledgement, on an idle route.
    Time idle_time{};                 ///< How long in all it has had nothing to send, between messages.
    BitRate line_rate;           ///< Of the first link. Where a NIC pulls the packets, it follows the link's changes.
    bool recovering = false;     ///< In fast recovery, where the window should not grow.
    bool window_limited = true;  ///< Whether the window is what holds the sender back.

    // Only a transport that calls on_lost_packet sets these.
    bool switches_trim = false;
    bool has_credits = false;  ///< The receiver's credits hold the sender back too.
    std::uint32_t header_bytes = 0;
    Time network_rtt{};  ///< As base_rtt, on the network's longest route.
};

/// How fast data has lately been delivered, as draft-cheng-iccrg-delivery-rate-estimation measures it.
struct RateSample {
    std::uint64_t delivered_bytes = 0;  ///< Since the packet that is answered was sent.
    Time interval{};                    ///< 0 where there is no sample.
    /// The connection's total when that packet was sent. A round trip has passed once this reaches an earlier total.
    std::uint64_t prior_delivered_bytes = 0;
    /// The sender had run out of data, so the path may be able to carry more.
    bool is_app_limited = false;

    /// Of payload.
    double bits_per_second() const {
        return interval > Time{} ? 8e12 * static_cast<double>(delivered_bytes) / static_cast<double>(interval.count())
                                 : 0;
    }
};

struct Ack {
    std::uint64_t newly_acked_bytes = 0;  ///< 0 for a duplicate.
    Time rtt{};                           ///< Of the packet that it answers.
    bool marked = false;                  ///< That packet met an ECN mark.
    std::uint32_t note = 0;
    std::span<const HopRecord> hops;                ///< With `wants_telemetry`: every switch on the way, in order.
    std::span<const HopRecord> previous_hops = {};  ///< Those of the acknowledgement before.
    std::uint64_t bytes_in_flight = 0;              ///< What is believed to be in the network after this.
    RateSample delivery = {};                       ///< With `wants_delivery_rate`.
    bool out_of_order = false;                      ///< It is a NAK: the packet that it answers came after a gap.
    std::uint64_t newly_lost_bytes = 0;             ///< What it shows to be lost, where the transport tells.
};

struct LostPacket {
    /// A drop is inferred, where a trim is reported.
    enum class Cause : std::uint8_t { dropped, trimmed, trimmed_at_last_hop };
    Cause cause = Cause::dropped;
    std::uint32_t bytes = 0;
    Time rtt{};                         ///< Since it was sent.
    std::uint64_t bytes_in_flight = 0;  ///< Without it.
};

/// How a receiver grants credits.
struct CreditPolicy {
    /// Whether it grants more slowly when the fabric marks or trims.
    bool backs_off = true;
    /// Of its link, however much it backs off; 0 to have it worked out.
    double least_share = 0;
};

/// Derive from this, and hide the members that should differ: they are bound at compile time. One object, which must
/// hold no pointer, serves one transfer. It may have a constructor from `const Settings&`.
struct CongestionControl : Model {
    /// A transport chooses its controls by these: see Transport::accepts.
    static constexpr bool for_tcp = true;
    static constexpr bool for_rdma = false;
    /// The name of another transport that it is for.
    static constexpr const char* for_transport = "";
    static constexpr bool wants_telemetry = false;
    static constexpr bool wants_delivery_rate = false;

    /// Whether queues may mark this flow's data instead of dropping it, if its transport leaves that to the control.
    bool ecn_capable() const { return false; }
    /// The receiver answers marked packets with a CNP, at most once in this time; `never` for none.
    Time notification_interval() const { return sim::never; }
    /// With one, the receiver's credits hold the sender back, if its transport has them.
    std::optional<CreditPolicy> credit_policy() const { return std::nullopt; }

    void on_start(Connection&, Context&) {}
    void on_ack(Connection&, const Ack&, Context&) {}
    /// A loss was inferred, at most once per window.
    void on_loss(Connection&, Context&) {}
    /// For each one, before on_loss, where the transport tells.
    void on_lost_packet(Connection&, const LostPacket&, Context&) {}
    /// The retransmission timer ran out, for the first time in a row.
    void on_timeout(Connection&, Context&) {}
    /// A CNP has come.
    void on_notification(Connection&, Context&) {}
    void on_timer(Connection&, Context&) {}
};

struct CongestionControlType : StatefulType {
    bool for_tcp, for_rdma;
    std::string for_transport;
    bool wants_telemetry, wants_delivery_rate;
    bool (*ecn_capable)(const void* state);
    Time (*notification_interval)(const void* state);
    std::optional<CreditPolicy> (*credit_policy)(const void* state);
    void (*on_ack)(void* state, Connection&, const Ack&, Context&);
    void (*on_lost_packet)(void* state, Connection&, const LostPacket&, Context&);
    using Hook = void (*)(void* state, Connection&, Context&);
    Hook on_start, on_loss, on_timeout, on_notification, on_timer;

    bool shares_a_transport_with(const CongestionControlType& other) const {
        return (for_tcp && other.for_tcp) || (for_rdma && other.for_rdma) ||
               (!for_transport.empty() && for_transport == other.for_transport);
    }
};

}  // namespace fmsim::models
