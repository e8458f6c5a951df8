// Runs one scenario in ns-3.37. Started by ns3_reference.py, which does the YAML and the units.
//
// Standard input is a plan (read by read_plan), standard output one line per result (print_results).
// Arguments are ns-3 attribute defaults (--ns3::TcpCubic::HyStart=true) and the options in main.
//
// Links, IP, UDP, TCP, congestion control, RED and CoDel are ns-3's own. Two parts are not:
//   Port         the device's one queue, so that no second buffer hides below a queue disc;
//   EcmpRouting  per-flow ECMP, which ns-3 lacks (its global routing picks one path or sprays).

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"
#include "ns3/traffic-control-module.h"

#include <sys/resource.h>

#include <chrono>
#include <deque>
#include <iostream>
#include <unordered_map>
#include <vector>

using namespace ns3;

namespace {

constexpr uint32_t big_buffer = 1u << 29;
constexpr uint32_t first_address = 10u << 24;  // link i is the subnet 10.0.0.0 + 4i, /30
constexpr uint32_t first_port = 1024;          // flow i is received on port 1024 + i
constexpr uint32_t max_flows = 49152 - first_port;
constexpr uint32_t ppp_bytes = 2;
constexpr uint32_t ip_bytes = 20;

// ---- The plan. Times are picoseconds, rates bits per second, and nodes are numbered. ----

struct QueueSpec {
    std::string kind;
    QueueSize limit;
    QueueSize ecn_threshold;  // droptail; 0 for none
    bool ecn;                 // red and codel: mark instead of dropping
    double min_threshold, max_threshold, max_probability, weight;
    uint32_t mean_packet_bytes;
    int64_t target, interval;
};

struct LinkSpec {
    uint32_t ends[2];
    uint64_t rate;
    int64_t delay;
    QueueSpec queue;
};

struct FlowSpec {
    bool tcp;
    uint32_t from, to;
    int64_t start;
    uint64_t size;  // cbr: of one packet; tcp: of the transfer, 0 for endless
    uint64_t rate, packets;
    std::string congestion_control;
    uint32_t mss, initial_cwnd, window;
    int64_t min_rto;
    bool sack, delayed_ack;
};

struct Plan {
    int64_t duration;  // 0: until all traffic has ended
    std::vector<bool> forwards;
    std::vector<LinkSpec> links;
    std::vector<FlowSpec> flows;
};

Plan read_plan(std::istream& in) {
    Plan plan;
    size_t nodes, links, flows;
    in >> plan.duration >> nodes >> links >> flows;
    NS_ABORT_MSG_IF(!in || flows > max_flows, "no plan, or too many flows");
    for (size_t i = 0; i < nodes; ++i) {
        bool forwards;
        in >> forwards;
        plan.forwards.push_back(forwards);
    }
    plan.links.resize(links);
    for (LinkSpec& l : plan.links) {
        QueueSpec& q = l.queue;
        in >> l.ends[0] >> l.ends[1] >> l.rate >> l.delay >> q.kind >> q.limit >> q.ecn_threshold >> q.ecn >>
            q.min_threshold >> q.max_threshold >> q.max_probability >> q.weight >> q.mean_packet_bytes >> q.target >>
            q.interval;
    }
    plan.flows.resize(flows);
    for (FlowSpec& f : plan.flows) {
        in >> f.tcp >> f.from >> f.to >> f.start >> f.size;
        if (f.tcp) {
            in >> f.congestion_control >> f.mss >> f.initial_cwnd >> f.window >> f.min_rto >> f.sack >> f.delayed_ack;
        } else {
            in >> f.rate >> f.packets;
        }
    }
    NS_ABORT_MSG_IF(!in, "the plan is malformed");
    return plan;
}

int64_t now() { return Simulator::Now().GetPicoSeconds(); }

// ---- Queues ----

// Sets CE on an ECN-capable frame, and says whether it did.
bool mark_frame(Ptr<Packet> frame) {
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

Ptr<QueueDisc> make_queue_disc(const LinkSpec& link) {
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

// ---- Routing ----

uint64_t mix(uint64_t x) {  // the splitmix64 finaliser
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

// The graph, with the shortest paths to every node that sends or receives.
class Paths {
public:
    explicit Paths(const Plan& plan) : plan_(plan), neighbours_(plan.forwards.size()), choices_(plan.forwards.size()) {
        for (const LinkSpec& l : plan.links) {
            neighbours_[l.ends[0]].push_back(l.ends[1]);
            neighbours_[l.ends[1]].push_back(l.ends[0]);
        }
        for (const FlowSpec& f : plan.flows) {
            search(f.from);
            search(f.to);
            NS_ABORT_MSG_IF(choices(f.from, f.to).empty(), "a flow has no path");
        }
    }

    static Ipv4Address address(uint32_t link, uint32_t end) { return Ipv4Address(first_address + 4 * link + 1 + end); }

    uint32_t owner(Ipv4Address address) const {
        const uint32_t offset = address.Get() - first_address;
        return plan_.links[offset / 4].ends[offset % 4 - 1];
    }

    // The links of `node`, numbered in the plan's order, that start a shortest path to `target`.
    const std::vector<uint16_t>& choices(uint32_t node, uint32_t target) const { return choices_[target][node]; }

private:
    void search(uint32_t target) {
        auto& choices = choices_[target];
        if (!choices.empty()) return;
        choices.resize(neighbours_.size());
        auto may_enter = [&](uint32_t node) { return node == target || plan_.forwards[node]; };
        std::vector<int> hops(neighbours_.size(), -1);
        std::vector<uint32_t> order{target};
        hops[target] = 0;
        for (size_t i = 0; i < order.size(); ++i) {
            const uint32_t node = order[i];
            for (size_t link = 0; link < neighbours_[node].size(); ++link) {
                const uint32_t next = neighbours_[node][link];
                if (hops[next] < 0 && may_enter(node)) {
                    hops[next] = hops[node] + 1;
                    order.push_back(next);
                } else if (hops[next] >= 0 && hops[next] == hops[node] - 1 && may_enter(next)) {
                    choices[node].push_back(link);
                }
            }
        }
    }

    const Plan& plan_;
    std::vector<std::vector<uint32_t>> neighbours_;
    std::vector<std::vector<std::vector<uint16_t>>> choices_;  // by target, then by node
};

class EcmpRouting : public Ipv4RoutingProtocol {
public:
    EcmpRouting(const Paths& paths, uint32_t node)
        : paths_(paths), node_(node), salt_(mix(RngSeedManager::GetRun() << 32 | node)) {}

    Ptr<Ipv4Route> RouteOutput(Ptr<Packet> packet, const Ipv4Header& ip, Ptr<NetDevice>,
                               Socket::SocketErrno& error) override {
        error = Socket::ERROR_NOTERROR;
        // A UDP socket asks before it adds its header, so there are no ports to hash.
        return route(ip.GetProtocol() == TcpL4Protocol::PROT_NUMBER ? PeekPointer(packet) : nullptr, ip);
    }

    bool RouteInput(Ptr<const Packet> packet, const Ipv4Header& ip, Ptr<const NetDevice> device,
                    UnicastForwardCallback forward, MulticastForwardCallback, LocalDeliverCallback deliver,
                    ErrorCallback) override {
        if (paths_.owner(ip.GetDestination()) == node_) {
            deliver(packet, ip, ipv4_->GetInterfaceForDevice(device));
        } else {
            forward(route(PeekPointer(packet), ip), packet, ip);
        }
        return true;
    }

    void NotifyInterfaceUp(uint32_t interface) override {
        if (interface == 0) return;  // loopback
        Ptr<Ipv4Route> route = Create<Ipv4Route>();
        route->SetSource(ipv4_->GetAddress(1, 0).GetLocal());
        route->SetGateway(Ipv4Address::GetAny());
        route->SetOutputDevice(ipv4_->GetNetDevice(interface));
        routes_.push_back(route);
    }

    void SetIpv4(Ptr<Ipv4> ipv4) override { ipv4_ = PeekPointer(ipv4); }
    void NotifyInterfaceDown(uint32_t) override {}
    void NotifyAddAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void NotifyRemoveAddress(uint32_t, Ipv4InterfaceAddress) override {}
    void PrintRoutingTable(Ptr<OutputStreamWrapper>, Time::Unit) const override {}

private:
    Ptr<Ipv4Route> route(const Packet* segment, const Ipv4Header& ip) const {
        const auto& choices = paths_.choices(node_, paths_.owner(ip.GetDestination()));
        if (choices.size() == 1) return routes_[choices[0]];
        uint32_t ports = 0;
        if (segment) segment->CopyData(reinterpret_cast<uint8_t*>(&ports), sizeof ports);
        const uint64_t addresses = uint64_t(ip.GetSource().Get()) << 32 | ip.GetDestination().Get();
        return routes_[choices[mix(mix(addresses ^ salt_) ^ ports) % choices.size()]];
    }

    const Paths& paths_;
    const uint32_t node_;
    const uint64_t salt_;
    Ipv4* ipv4_ = nullptr;
    std::vector<Ptr<Ipv4Route>> routes_;  // one for each link of this node
};

// ---- Traffic ----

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

// ---- The whole run ----

class Experiment {
public:
    Experiment(const Plan& plan, bool global_routing, bool count_segments) : plan_(plan), paths_(plan) {
        NodeContainer nodes(plan.forwards.size());
        InternetStackHelper stack;
        stack.SetIpv6StackInstall(false);
        if (!global_routing) stack.SetRoutingHelper(Ipv4StaticRoutingHelper());  // replaced just below
        stack.Install(nodes);
        for (uint32_t i = 0; i < nodes.GetN() && !global_routing; ++i) {
            nodes.Get(i)->GetObject<Ipv4>()->SetRoutingProtocol(CreateObject<EcmpRouting>(paths_, i));
        }
        for (uint32_t i = 0; i < plan.links.size(); ++i) add_link(i);
        if (global_routing) Ipv4GlobalRoutingHelper::PopulateRoutingTables();

        for (const FlowSpec& spec : plan.flows) {
            Flow& flow = flows_.emplace_back(spec, first_port + flows_.size(), count_segments,
                                             MakeCallback(&Experiment::flow_ended, this));
            Simulator::ScheduleWithContext(spec.from, PicoSeconds(spec.start), &Flow::start, &flow);
        }
        if (plan.duration) Simulator::Stop(PicoSeconds(plan.duration));
    }

    void print_results(std::ostream& out) const {
        for (const Flow& flow : flows_) flow.print(out);
        for (const Ptr<Port>& port : ports_) port->print(out);
    }

private:
    void add_link(uint32_t index) {
        const LinkSpec& link = plan_.links[index];
        auto channel = CreateObject<PointToPointChannel>();
        channel->SetAttribute("Delay", TimeValue(PicoSeconds(link.delay)));
        for (uint32_t end = 0; end < 2; ++end) {
            Ptr<Node> node = NodeList::GetNode(link.ends[end]);
            ports_.push_back(CreateObject<Port>(link, MakeCallback(&Experiment::frame_dropped, this)));
            auto device = CreateObject<PointToPointNetDevice>();
            device->SetAddress(Mac48Address::Allocate());
            device->SetDataRate(DataRate(link.rate));
            device->SetMtu(UINT16_MAX);
            device->SetQueue(ports_.back());
            node->AddDevice(device);
            device->Attach(channel);

            Ptr<Ipv4> ipv4 = node->GetObject<Ipv4>();
            const uint32_t interface = ipv4->AddInterface(device);
            ipv4->AddAddress(interface, Ipv4InterfaceAddress(Paths::address(index, end), Ipv4Mask("/30")));
            ipv4->SetUp(interface);
        }
    }

    // Only the sender's packets carry payload, and their destination port names the flow.
    void frame_dropped(Ptr<const Packet> frame) {
        uint8_t head[ppp_bytes + ip_bytes + 13] = {};
        frame->CopyData(head, sizeof head);
        const uint8_t *ip = head + ppp_bytes, *transport = ip + ip_bytes;
        const uint32_t transport_bytes = ip[9] == TcpL4Protocol::PROT_NUMBER ? (transport[12] >> 4) * 4 : 8;
        if (frame->GetSize() == ppp_bytes + ip_bytes + transport_bytes) return;
        flows_.at((transport[2] << 8 | transport[3]) - first_port).payload_dropped(frame->GetUid());
    }

    void flow_ended() {
        if (++ended_ == flows_.size() && !plan_.duration) Simulator::Stop();
    }

    const Plan& plan_;
    const Paths paths_;
    std::vector<Ptr<Port>> ports_;  // link i: 2i from its first end, 2i + 1 from its second
    std::deque<Flow> flows_;
    size_t ended_ = 0;
};

void set_defaults() {
    Config::SetDefault("ns3::TcpSocketBase::Timestamp", BooleanValue(false));
    Config::SetDefault("ns3::TcpSocketBase::ClockGranularity", TimeValue(MicroSeconds(1)));
    Config::SetDefault("ns3::TcpSocket::ConnTimeout", TimeValue(Seconds(1)));
    Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(30));
    // The default, PRR, multiplies two byte counts in 32 bits, which overflows beyond 64 KB windows.
    Config::SetDefault("ns3::TcpL4Protocol::RecoveryType", TypeIdValue(TcpClassicRecovery::GetTypeId()));
    // 3.37's HyStart has thresholds unlike Linux's, and the scenario format does not ask for HyStart.
    Config::SetDefault("ns3::TcpCubic::HyStart", BooleanValue(false));
    // RED as Floyd and Jacobson published it.
    Config::SetDefault("ns3::RedQueueDisc::Wait", BooleanValue(false));
    Config::SetDefault("ns3::RedQueueDisc::Gentle", BooleanValue(false));
    GlobalValue::Bind("SchedulerType", StringValue("ns3::PriorityQueueScheduler"));
}

}  // namespace

int main(int argc, char** argv) {
    using Clock = std::chrono::steady_clock;
    auto elapsed = [began = Clock::now()] { return std::chrono::duration<double>(Clock::now() - began).count(); };

    Time::SetResolution(Time::PS);  // 1502 bytes take 120.16 ns at 100 Gbps
    set_defaults();
    bool global_routing = false, count_segments = false;
    CommandLine options;
    options.AddValue("globalRouting", "Use ns-3's own single-path global routing", global_routing);
    options.AddValue("countSegments", "Trace TCP senders to count segments", count_segments);
    options.Parse(argc, argv);

    const Plan plan = read_plan(std::cin);
    Experiment experiment(plan, global_routing, count_segments);
    const double setup_seconds = elapsed();
    Simulator::Run();
    const double wall_seconds = elapsed();

    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    experiment.print_results(std::cout);
    std::cout << "run " << now() << ' ' << Simulator::GetEventCount() << ' ' << setup_seconds << ' ' << wall_seconds
              << ' ' << usage.ru_maxrss * 1024 << std::endl;
    std::_Exit(0);  // ns-3's teardown is slow and is no part of the result
}
