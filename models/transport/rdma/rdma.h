#pragma once

#include <fmsim/models/controlled_sender.h>

namespace fmsim::models {

struct RdmaSender : ControlledSender {
    /// After a timeout one packet is sent as a probe, and nothing more until there is an answer.
    enum class Probe : std::uint8_t { no, due, sent } probe = Probe::no;
    /// How often it has gone back since anything new was acknowledged.
    std::uint32_t fruitless_returns = 0;
    Time timeout{};
    /// The packet to send next; behind Source::sent after going back.
    std::uint64_t next = 0;
    /// News of packets sent before this is no reason to go back.
    Time went_back_at{};
    Time timed_out_at{};

    void fields(Fields& field);
};

/// Exists from a flow's first mark or trimmed packet to its end.
struct RdmaReceiver {
    static constexpr std::uint64_t no_packet = std::numeric_limits<std::uint64_t>::max();

    /// Section 3.1 of the DCQCN paper: a mark is answered at once if no CNP was sent in the last interval, and
    /// otherwise at the end of that interval.
    Time quiet_until{};
    bool has_mark = false;
    /// The first packet still to come whose payload a switch has cut off.
    std::uint64_t trimmed = no_packet;

    void fields(Fields& field);
};

/// RoCEv2 with go-back-N. A sender pushes nothing: its NIC asks it for each packet. A receiver takes packets in order
/// only, and answers every one.
class Rdma : public Transport<RdmaSender, RdmaReceiver> {
public:
    static constexpr const char* name = "rdma";
    static constexpr const char* default_control = "dcqcn";
    static bool accepts(const CongestionControlType& control) { return control.for_rdma; }
    static constexpr bool can_be_held = true;
    static std::vector<Key> keys();

    Rdma(const Settings& settings, const ChosenControl& control);
    TransportTraits traits() const { return traits_; }

    // sender.cc
    void on_start(Sender& sender, Source& source, const Route& route) const;
    void on_data(Sender& sender, Source& source) const;
    void on_reply(Sender& sender, Source& source, const Packet& packet) const;
    void on_timer(Sender& sender, Source& source) const;
    void on_turn(Sender& sender, Source& source, const Turn& link) const;
    void on_hold(Sender& sender, Source& source, const Hold& hold) const;
    SenderStatus status(const Sender& sender, const Source&) const { return sender.status(); }
    bool is_possible(const Sender& sender, const Source& source) const;

    // receiver.cc
    void on_packet(Sink& sink, const Packet& packet) const;
    void on_receiver_timer(Sink& sink) const;

    std::string capture(const Packet& packet, const CapturedMessage& message) const;

private:
    /// IPv4, UDP, the base transport header and the invariant CRC. An acknowledgement has one more header, and a CNP 16
    /// reserved bytes.
    static constexpr std::uint32_t header_bytes = 44, ack_bytes = 48, cnp_bytes = 60;
    /// The types of replies.
    static constexpr std::uint8_t ack = 0, nak = 1, cnp = 2;

    static bool take_ack(Sender& sender, Source& source, const Packet& packet);
    bool can_send(const Sender& sender, const Source& source) const;
    void offer(Sender& sender, Source& source) const;

    static bool note_trimmed(Sink& sink, const Packet& packet);
    void answer_mark(Sink& sink) const;
    void send_cnp(Sink& sink) const;

    TransportTraits traits_;
    std::uint64_t most_outstanding_;
    /// 0 to fit the route.
    Time timeout_;
    Time cnp_interval_;
};

}  // namespace fmsim::models
