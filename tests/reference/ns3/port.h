// A device's one queue, so that no second buffer hides below a queue disc.
#pragma once

#include "ns3/internet-module.h"
#include "ns3/point-to-point-module.h"
#include "ns3/traffic-control-module.h"

#include <deque>
#include <ostream>

#include "tests/reference/ns3/plan.h"

namespace ns3::reference {

constexpr uint32_t ppp_bytes = 2;

// Sets CE on an ECN-capable frame, and says whether it did.
inline bool mark_frame(Ptr<Packet> frame) {
    uint8_t head[ppp_bytes + 2];
    frame->CopyData(head, sizeof head);
    if ((head[ppp_bytes + 1] & 3) == Ipv4Header::ECN_NotECT) return false;
    PppHeader ppp;
    Ipv4Header ip;
    frame->RemoveHeader(ppp);
    frame->RemoveHeader(ip);
    ip.SetEcn(Ipv4Header::ECN_CE);
    frame->AddHeader(ip);
    frame->AddHeader(ppp);
    return true;
}

class FrameItem : public QueueDiscItem {
public:
    explicit FrameItem(Ptr<Packet> frame) : QueueDiscItem(frame, Address(), 0) {}
    void AddHeader() override {}
    bool Mark() override { return mark_frame(GetPacket()); }
};

inline Ptr<QueueDisc> make_queue_disc(const LinkSpec& link) {
    const QueueSpec& q = link.queue;
    Ptr<QueueDisc> disc;
    if (q.kind == "red") {
        disc = CreateObject<RedQueueDisc>();
        disc->SetAttribute("MinTh", DoubleValue(q.min_threshold));
        disc->SetAttribute("MaxTh", DoubleValue(q.max_threshold));
        disc->SetAttribute("LInterm", DoubleValue(1 / q.max_probability));
        disc->SetAttribute("QW", DoubleValue(q.weight));
        disc->SetAttribute("MeanPktSize", UintegerValue(q.mean_packet_bytes));
        disc->SetAttribute("LinkBandwidth", DataRateValue(DataRate(link.rate)));
    } else {
        disc = CreateObject<CoDelQueueDisc>();
        disc->SetAttribute("Target", TimeValue(PicoSeconds(q.target)));
        disc->SetAttribute("Interval", TimeValue(PicoSeconds(q.interval)));
    }
    disc->SetAttribute("MaxSize", QueueSizeValue(q.limit));
    disc->SetAttribute("UseEcn", BooleanValue(q.ecn));
    disc->Initialize();
    return disc;
}

// The queue of one direction of a link, and that direction's counters.
class Port : public Queue<Packet> {
public:
    using DropCallback = Callback<void, Ptr<const Packet>>;

    Port(const LinkSpec& link, DropCallback on_drop) : spec_(link.queue), on_drop_(on_drop) {
        if (spec_.kind == "droptail") return;
        disc_ = make_queue_disc(link);
        disc_->TraceConnectWithoutContext("Drop", MakeCallback(&Port::disc_dropped, this));
    }

    bool Enqueue(Ptr<Packet> frame) override {
        if (!(disc_ ? disc_->Enqueue(Create<FrameItem>(frame)) : push(frame))) return false;
        // An idle device takes the frame straight back, so it never waits.
        if (sending_) max_bytes_ = std::max(max_bytes_, disc_ ? disc_->GetNBytes() : waiting_);
        return true;
    }

    Ptr<Packet> Dequeue() override {
        Ptr<Packet> frame = pop();
        sending_ = bool(frame);
        if (frame) {
            ++packets_;
            bytes_ += frame->GetSize();
        }
        return frame;
    }

    Ptr<Packet> Remove() override { NS_FATAL_ERROR("the device never removes"); }
    Ptr<const Packet> Peek() const override { NS_FATAL_ERROR("the device never peeks"); }

    void print(std::ostream& out) const {
        out << "link " << packets_ << ' ' << bytes_ << ' ' << drops_ << ' '
            << (disc_ ? disc_->GetStats().nTotalMarkedPackets : marks_) << ' ' << max_bytes_ << '\n';
    }

private:
    bool push(Ptr<Packet> frame) {
        const bool in_packets = spec_.limit.GetUnit() == QueueSizeUnit::PACKETS;
        if (waiting(spec_.limit) + (in_packets ? 1 : frame->GetSize()) > spec_.limit.GetValue()) {
            dropped(frame);
            return false;
        }
        const uint32_t threshold = spec_.ecn_threshold.GetValue();
        if (threshold && waiting(spec_.ecn_threshold) >= threshold) marks_ += mark_frame(frame);
        waiting_ += frame->GetSize();
        fifo_.push_back(frame);
        return true;
    }

    Ptr<Packet> pop() {
        if (disc_) {
            Ptr<QueueDiscItem> item = disc_->Dequeue();
            return item ? item->GetPacket() : nullptr;
        }
        if (fifo_.empty()) return nullptr;
        Ptr<Packet> frame = fifo_.front();
        fifo_.pop_front();
        waiting_ -= frame->GetSize();
        return frame;
    }

    uint32_t waiting(const QueueSize& in_units_of) const {
        return in_units_of.GetUnit() == QueueSizeUnit::PACKETS ? fifo_.size() : waiting_;
    }

    void disc_dropped(Ptr<const QueueDiscItem> item) { dropped(item->GetPacket()); }

    void dropped(Ptr<const Packet> frame) {
        ++drops_;
        on_drop_(frame);
    }

    const QueueSpec& spec_;
    DropCallback on_drop_;
    Ptr<QueueDisc> disc_;  // red and codel; droptail uses fifo_
    std::deque<Ptr<Packet>> fifo_;
    bool sending_ = false;
    uint32_t waiting_ = 0, max_bytes_ = 0;
    uint64_t packets_ = 0, bytes_ = 0, drops_ = 0, marks_ = 0;
};

}  // namespace ns3::reference
