// A TCP transfer or a stream of datagrams over ns-3's sockets, and its counters.
#pragma once

#include "ns3/internet-module.h"

#include <ostream>
#include <unordered_map>

#include "tests/reference/ns3/plan.h"

namespace ns3::reference {

constexpr uint32_t big_buffer = 1u << 29;

inline int64_t now() { return Simulator::Now().GetPicoSeconds(); }

class Flow {
public:
    Flow(const FlowSpec& spec, uint16_t port, bool count_segments, Callback<void> on_end)
        : spec_(spec), port_(port), count_segments_(count_segments), on_end_(on_end) {}

    void start() {
        Ptr<Node> from = NodeList::GetNode(spec_.from), to = NodeList::GetNode(spec_.to);
        sender_ = make_socket(from);
        receiver_ = make_socket(to);
        receiver_->Bind(InetSocketAddress(Ipv4Address::GetAny(), port_));
        sender_->Bind();
        if (spec_.tcp) {
            receiver_->Listen();
            receiver_->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                                         MakeCallback(&Flow::accepted, this));
            sender_->SetConnectCallback(MakeCallback(&Flow::connected, this), MakeNullCallback<void, Ptr<Socket>>());
            if (count_segments_) {
                sender_->TraceConnectWithoutContext("Tx", MakeCallback(&Flow::segment_sent, this));
            }
        } else {
            receiver_->SetRecvCallback(MakeCallback(&Flow::receive_datagrams, this));
        }
        sender_->Connect(InetSocketAddress(to->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), port_));
        if (!spec_.tcp) send_datagram();
    }

    void payload_dropped(uint64_t uid) {
        ++dropped_;
        if (!spec_.tcp) datagram_ended(uid);
    }

    void print(std::ostream& out) const {
        out << "flow " << finish_ << ' ' << sent_ << ' ' << delivered_ << ' ' << delivered_bytes_ << ' ' << dropped_
            << ' ' << retransmits_ << ' ' << int64_t(delivered_ ? delay_sum_ / delivered_ : 0) << ' ' << max_delay_
            << '\n';
    }

private:
    Ptr<Socket> make_socket(Ptr<Node> node) const {
        if (!spec_.tcp) return Socket::CreateSocket(node, UdpSocketFactory::GetTypeId());
        Ptr<Socket> socket =
            node->GetObject<TcpL4Protocol>()->CreateSocket(TypeId::LookupByName(spec_.congestion_control));
        socket->SetAttribute("SegmentSize", UintegerValue(spec_.mss));
        socket->SetAttribute("InitialCwnd", UintegerValue(spec_.initial_cwnd));
        socket->SetAttribute("MinRto", TimeValue(PicoSeconds(spec_.min_rto)));
        socket->SetAttribute("Sack", BooleanValue(spec_.sack));
        socket->SetAttribute("DelAckCount", UintegerValue(spec_.delayed_ack ? 2 : 1));
        socket->SetAttribute("SndBufSize", UintegerValue(big_buffer));
        socket->SetAttribute("RcvBufSize", UintegerValue(spec_.window ? spec_.window : big_buffer));
        return socket;
    }

    void send_datagram() {
        Ptr<Packet> packet = Create<Packet>(spec_.size);
        sent_at_[packet->GetUid()] = now();
        if (++sent_ < spec_.packets) {
            const int64_t offset = __int128(sent_) * spec_.size * 8'000'000'000'000 / spec_.rate;
            Simulator::Schedule(PicoSeconds(spec_.start + offset - now()), &Flow::send_datagram, this);
        }
        sender_->Send(packet);
    }

    void receive_datagrams(Ptr<Socket> socket) {
        while (Ptr<Packet> packet = socket->Recv()) {
            const int64_t delay = now() - sent_at_.at(packet->GetUid());
            ++delivered_;
            delivered_bytes_ += packet->GetSize();
            delay_sum_ += delay;
            max_delay_ = std::max(max_delay_, delay);
            if (delivered_ == spec_.packets) finish_ = now();
            datagram_ended(packet->GetUid());
        }
    }

    void datagram_ended(uint64_t uid) {
        sent_at_.erase(uid);
        if (delivered_ + dropped_ == spec_.packets) on_end_();
    }

    void connected(Ptr<Socket> socket) {
        write(socket, 0);
        if (written_ != spec_.size) socket->SetSendCallback(MakeCallback(&Flow::write, this));
    }

    // Whole segments only, so that the sender never runs dry on a short one before the end.
    void write(Ptr<Socket> socket, uint32_t) {
        const uint64_t chunk = big_buffer / 2 / spec_.mss * spec_.mss;
        const uint64_t bytes = spec_.size ? std::min(chunk, spec_.size - written_) : chunk;
        if (bytes == 0 || socket->GetTxAvailable() < bytes) return;
        written_ += bytes;
        socket->Send(Create<Packet>(bytes));
    }

    void segment_sent(Ptr<const Packet> payload, const TcpHeader& tcp, Ptr<const TcpSocketBase>) {
        if (payload->GetSize() == 0) return;
        ++sent_;
        if (tcp.GetSequenceNumber() < highest_sent_) ++retransmits_;
        highest_sent_ = std::max(highest_sent_, tcp.GetSequenceNumber() + payload->GetSize());
    }

    void accepted(Ptr<Socket> socket, const Address&) {
        socket->SetRecvCallback(MakeCallback(&Flow::receive_stream, this));
    }

    void receive_stream(Ptr<Socket> socket) {
        // One segment at a time: asking for more makes ns-3 join them, which copies the payload.
        while (Ptr<Packet> packet = socket->Recv(spec_.mss, 0)) delivered_bytes_ += packet->GetSize();
        if (spec_.size && delivered_bytes_ == spec_.size && finish_ < 0) {
            finish_ = now();
            on_end_();
        }
    }

    const FlowSpec& spec_;
    const uint16_t port_;
    const bool count_segments_;
    Callback<void> on_end_;
    Ptr<Socket> sender_, receiver_;
    std::unordered_map<uint64_t, int64_t> sent_at_;  // datagrams in flight, by packet uid
    SequenceNumber32 highest_sent_{0};
    int64_t finish_ = -1, max_delay_ = 0;
    __int128 delay_sum_ = 0;
    uint64_t written_ = 0, sent_ = 0, delivered_ = 0, delivered_bytes_ = 0, dropped_ = 0;
    uint64_t retransmits_ = 0;
};

}  // namespace ns3::reference
