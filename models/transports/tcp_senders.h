#pragma once

#include "models/transports/endpoints.h"
#include "models/transports/scoreboard.h"

namespace fmsim::models {

/// The sending ends of TCP flows: the handshake, loss recovery by RFC 6675 (RFC 6582 without SACK), and the timer of
/// RFC 6298. The window is the congestion control's.
class TcpSenders : public Senders {
public:
    using Senders::Senders;

    void start(FlowIndex flow, BitRate line_rate);
    void on_syn_ack(const Event& packet);
    void on_ack(const Event& packet);
    void on_timer(std::uint32_t number);

    void shrink() { senders_.shrink(); }
    std::size_t live() const { return senders_.in_use(); }
    const Sender& sender(std::uint32_t number) const { return senders_[number]; }
    FlowSample sample(std::uint32_t number) const;
    void archive(Archive& archive, FlowId flow);

private:
    struct TcpSender : Sender {
        Time timeout{};
        Time rtt_variation{};
        /// The next measurement is of this packet or a later one, so there is one in each round trip.
        std::uint64_t timed_from = 0;
        /// No new recovery begins until this is acknowledged.
        std::uint64_t recovery_point = 0;
        /// Without SACK: how many packets past a hole the duplicates have shown to have arrived.
        std::uint64_t arrived_early = 0;
        bool established = false;
        bool partly_recovered = false;
        Scoreboard board;
    };

    TcpSender& make(FlowIndex flow);
    TcpSender* sender_of(const Event& packet);
    void end(TcpSender& sender);
    void send_syn(TcpSender& sender);
    void establish(TcpSender& sender);
    void measure(TcpSender& sender, Time rtt);
    static void count_early_arrivals(TcpSender& sender, std::uint64_t acked);
    std::uint64_t take_new_ack(TcpSender& sender, const Event& ack);
    void begin_recovery(TcpSender& sender);
    void time_out(TcpSender& sender);
    void send_what_fits(TcpSender& sender);
    void send(TcpSender& sender, std::uint64_t number);

    Pool<TcpSender> senders_;
};

}  // namespace fmsim::models
