#pragma once

#include <fmsim/models/controlled_sender.h>
#include <fmsim/models/range_set.h>

#include <array>

#include "models/transport/tcp/pacing.h"
#include "models/transport/tcp/refinements.h"
#include "models/transport/tcp/scoreboard.h"

namespace fmsim::models {

struct TcpSender : ControlledSender {
    bool established = false;
    bool partly_recovered = false;
    /// A retransmission that need not wait for the window waits for room at its host.
    bool resend_is_due = false;
    Time timeout{};
    Time rtt_variation{};
    /// The next measurement is of this packet or a later one, so there is one in each round trip.
    std::uint64_t timed_from = 0;
    /// No new recovery begins until this is acknowledged.
    std::uint64_t recovery_point = 0;
    /// Without SACK: how many packets past a hole the duplicates have shown to have arrived.
    std::uint64_t arrived_early = 0;
    /// The most packets that were ever outstanding when a connection that persists had no more to send.
    std::uint64_t most_used = 0;
    Scoreboard board;
    /// None or one: a sender without refinements should not pay for their size.
    std::vector<RefinedSender> refinements;

    bool is_refined() const { return !refinements.empty(); }
    RefinedSender& refined() { return refinements.front(); }
    void fields(Fields& field);
};

/// Exists only while packets are missing or acknowledgements are being delayed.
struct TcpReceiver {
    static constexpr std::size_t most_sacks = 3;

    RangeSet early;
    /// The packets whose payload a switch has cut off.
    RangeSet trimmed;
    /// A packet in each of the blocks reported last, newest first.
    std::array<std::uint64_t, most_sacks> reported{};
    /// What the acknowledgement being delayed repeats of its packet, if `ack_due` is not `never`.
    Time delayed_sent_at{};
    std::uint32_t delayed_tag = 0;
    std::uint8_t delayed_flags = 0;
    bool timer_pending = false;
    /// The last packet was marked.
    bool marked = false;
    /// So many more packets are acknowledged at once.
    std::uint8_t quick_acks = 0;
    Time ack_due = sim::never;
    /// When data last came, with `quick_ack`.
    Time heard_at = sim::never;

    void fields(Fields& field);
};

/// The handshake, loss recovery by RFC 6675 (RFC 6582 without SACK), and the timer of RFC 6298. The window is the
/// congestion control's. Each acknowledgement says whether its own packet was marked, as DCTCP needs.
///
/// A sender pushes its packets into its host's queue. Once that is full, it takes turns at the NIC instead, for as long
/// as it has packets to send.
///
/// Each of the Refinements replaces or adds to one of these steps.
class Tcp : public Transport<TcpSender, TcpReceiver> {
public:
    static constexpr const char* name = "tcp";
    static constexpr const char* default_control = "cubic";
    static bool accepts(const CongestionControlType& control) { return control.for_tcp; }
    static constexpr bool can_be_held = true;
    static std::vector<Key> keys();
    static std::vector<Preset> presets();

    Tcp(const Settings& settings, const ChosenControl& control);
    TransportTraits traits() const { return traits_; }

    // sender.cc
    void on_start(Sender& sender, Source& source, const Route& route) const;
    void on_data(Sender& sender, Source& source) const;
    void on_reply(Sender& sender, Source& source, const Packet& packet) const;
    void on_timer(Sender& sender, Source& source) const;
    void on_turn(Sender& sender, Source& source, const Turn&) const;
    void on_hold(Sender& sender, Source& source, const Hold& hold) const;
    SenderStatus status(const Sender& sender, const Source& source) const;
    bool is_possible(const Sender& sender, const Source& source) const;

    // receiver.cc
    void on_packet(Sink& sink, const Packet& packet) const;
    void on_receiver_timer(Sink& sink) const;

    std::string capture(const Packet& packet, const CapturedMessage& message) const;

private:
    static constexpr std::uint32_t header_bytes = tcp_header_bytes;
    /// The types of packets. An `ack_of_loss` also says that the first packet that is missing was trimmed.
    static constexpr std::uint8_t syn = 1, ack = 0, syn_ack = 1, ack_of_loss = 2;

    double first_window() const { return static_cast<double>(initial_cwnd_) * traits_.payload_bytes; }
    void send_syn(Sender& sender, Source& source) const;
    Packet make_syn(Sender& sender, Source& source) const;
    void on_syn_ack(Sender& sender, Source& source, const Packet& packet) const;
    void establish(Sender& sender, Source& source) const;
    void measure(Sender& sender, const Source& source, Time rtt) const;
    std::uint64_t take_new_ack(Sender& sender, Source& source, const Packet& packet) const;
    void begin_recovery(Sender& sender, Source& source) const;
    void time_out(Sender& sender, Source& source) const;
    void send_what_fits(Sender& sender, Source& source) const;
    bool has_packet_to_send(Sender& sender, const Source& source) const;
    Packet make_next(Sender& sender, Source& source) const;
    Packet make_data(Sender& sender, Source& source, std::uint64_t number) const;
    Packet make_probe(Sender& sender, Source& source) const;

    // refinements.cc
    void measure_as_linux(Sender& sender, const Source& source, Time rtt) const;
    /// These two come before and after the control hears of an acknowledgement.
    void refine_news(Sender& sender, Source& source, const Packet& packet, AckNews& news) const;
    void refine_window(Sender& sender, const Source& source, const AckNews& news) const;
    /// `before` is the connection as it was until the control heard of the loss.
    void refine_recovery_start(Sender& sender, const Source& source, const Connection& before) const;
    static void refine_recovery_end(Sender& sender);
    void refine_timeout(Sender& sender, const Source& source) const;
    void refine_send(Sender& sender, const Source& source, const Packet& packet) const;
    void refine_resumption(Sender& sender, const Source& source) const;
    void run_refined_timers(Sender& sender, Source& source) const;
    static bool detect_losses(Sender& sender, const Source& source);
    void schedule_probe(Sender& sender, const Source& source) const;
    void settle_probe(Sender& sender, Source& source, const Packet& packet, const AckNews& news) const;
    void set_pacing_rate(Sender& sender) const;
    static bool waits_for_small_queue(Sender& sender, Source& source);
    void note_window_use(Sender& sender, const Source& source) const;

    bool acknowledges_quickly(Receiver& receiver, Time now, bool is_duplicate) const;
    void receive_with_state(Sink& sink, const Packet& packet) const;
    static void send_delayed(Sink& sink, Receiver& receiver);

    TransportTraits traits_;
    std::uint64_t most_outstanding_;
    Time min_rto_;
    std::uint32_t initial_cwnd_;
    bool sack_;
    bool delayed_ack_;
    bool quick_ack_;
    Refinements uses_;
};

}  // namespace fmsim::models
