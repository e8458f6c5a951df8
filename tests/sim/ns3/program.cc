// An ordinary ns-3 program that knows nothing of fmsim: a ring of routers with hosts, under TCP and UDP traffic.
// The adapter's tests and its benchmark run it.
#include <ns3/bulk-send-helper.h>
#include <ns3/command-line.h>
#include <ns3/config.h>
#include <ns3/csma-helper.h>
#include <ns3/error-model.h>
#include <ns3/flow-monitor-helper.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-address-helper.h>
#include <ns3/ipv4-global-routing-helper.h>
#include <ns3/ipv4-l3-protocol.h>
#include <ns3/packet-sink-helper.h>
#include <ns3/packet-sink.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/pointer.h>
#include <ns3/string.h>
#include <ns3/udp-socket-factory.h>
#include <ns3/uinteger.h>

#include <fstream>
#include <iostream>

#include "tests/sim/ns3/habits.h"

using namespace ns3;

namespace {

struct Options {
    std::uint32_t routers = 6;
    std::uint32_t hosts = 2;
    double seconds = 0.2;
    bool record = true;
    bool monitor = true;
    bool lan = false;
    std::string habit;
};

void build(Network& network, const Options& options) {
    network.routers.Create(options.routers);
    network.hosts.Create(options.routers * options.hosts);
    InternetStackHelper().InstallAll();
    Ipv4AddressHelper subnets("10.0.0.0", "255.255.255.252");
    const auto link = [&](const Ptr<Node>& a, const Ptr<Node>& b, const char* rate, const char* delay) {
        network.links.SetDeviceAttribute("DataRate", StringValue(rate));
        network.links.SetChannelAttribute("Delay", StringValue(delay));
        const auto devices = network.links.Install(a, b);
        const auto interfaces = subnets.Assign(devices);
        subnets.NewNetwork();
        return std::pair(devices, interfaces.GetAddress(0));
    };
    for (std::uint32_t i = 0; i < network.hosts.GetN(); ++i)
        network.addresses.push_back(
            link(network.hosts.Get(i), network.routers.Get(i / options.hosts), "100Mbps", "10us").second);
    for (std::uint32_t i = 0; i < options.routers; ++i)
        network.ring.Add(
            link(network.routers.Get(i), network.routers.Get((i + 1) % options.routers), "50Mbps", "2ms").first);

    if (options.lan)
        subnets.Assign(CsmaHelper().Install(NodeContainer(network.routers.Get(0), network.routers.Get(2))));

    for (std::uint32_t i = 0; i < network.ring.GetN(); ++i) {
        const auto errors = CreateObject<RateErrorModel>();
        errors->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
        errors->SetRate(options.record ? 0.002 : 0);
        network.ring.Get(i)->SetAttribute("ReceiveErrorModel", PointerValue(errors));
    }
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();
}

/// Like many programs' tags, it is registered only when first used.
struct Stamp : Tag {
    TypeId GetInstanceTypeId() const override {
        static const TypeId id = TypeId("Stamp").SetParent<Tag>();
        return id;
    }
    std::uint32_t GetSerializedSize() const override { return 1; }
    void Serialize(TagBuffer buffer) const override { buffer.WriteU8(value); }
    void Deserialize(TagBuffer buffer) override { value = buffer.ReadU8(); }
    void Print(std::ostream& /*out*/) const override {}
    std::uint8_t value = 0;
};

/// Only the first host ever makes a stamp, and only the one across the ring reads it.
void send_stamp(const Network& network) {
    const std::uint32_t across = network.hosts.GetN() / 2;
    const auto receiver = Socket::CreateSocket(network.hosts.Get(across), UdpSocketFactory::GetTypeId());
    receiver->Bind(InetSocketAddress(Ipv4Address::GetAny(), 7));
    receiver->SetRecvCallback(MakeCallback(+[](Ptr<Socket> socket) {
        Stamp stamp;
        socket->Recv()->PeekPacketTag(stamp);
        std::cout << "rx stamp " << int{stamp.value} << '\n';
    }));
    const auto sender = Socket::CreateSocket(network.hosts.Get(0), UdpSocketFactory::GetTypeId());
    Simulator::ScheduleWithContext(network.hosts.Get(0)->GetId(), MilliSeconds(2),
                                   [sender, to = network.addresses[across]] {
                                       Stamp stamp;
                                       stamp.value = 42;
                                       const auto packet = Create<Packet>(20);
                                       packet->AddPacketTag(stamp);
                                       sender->SendTo(packet, 0, InetSocketAddress(to, 7));
                                   });
}

/// Makes a random stream during the run.
void send_datagrams(Ptr<Socket> socket) {
    socket->Send(Create<Packet>(CreateObject<UniformRandomVariable>()->GetInteger(10, 3000)));
    Simulator::Schedule(MilliSeconds(7), &send_datagrams, socket);
}

/// From an event without a context, in an order that is not that of the nodes.
void open_sockets(const Network* network) {
    for (std::uint32_t i = network->hosts.GetN(); i-- > 0;) {
        const auto socket = Socket::CreateSocket(network->hosts.Get(i), UdpSocketFactory::GetTypeId());
        socket->Connect(InetSocketAddress(network->addresses[(i + 3) % network->hosts.GetN()], 9));
        socket->Send(Create<Packet>(100));
        Simulator::ScheduleWithContext(network->hosts.Get(i)->GetId(), MilliSeconds(1), &send_datagrams, socket);
    }
}

/// The transfers all start at once, so ties abound.
void add_traffic(Network& network, const Options& options) {
    const std::uint32_t hosts = network.hosts.GetN();
    network.sinks =
        PacketSinkHelper("ns3::TcpSocketFactory", InetSocketAddress(Ipv4Address::GetAny(), 80)).Install(network.hosts);
    PacketSinkHelper("ns3::UdpSocketFactory", InetSocketAddress(Ipv4Address::GetAny(), 9)).Install(network.hosts);
    for (std::uint32_t i = 0; i < hosts; ++i) {
        const InetSocketAddress to(network.addresses[(i + 2 * options.hosts) % hosts], 80);
        BulkSendHelper("ns3::TcpSocketFactory", to).Install(network.hosts.Get(i)).Start(MilliSeconds(1));
    }
    Simulator::Schedule(MilliSeconds(20), &open_sockets, &network);

    // Main sends from a router, straight onto a link that is captured.
    const auto early = Socket::CreateSocket(network.routers.Get(options.routers - 1), UdpSocketFactory::GetTypeId());
    Simulator::ScheduleNow(
        [early, to = network.addresses[0]] { early->SendTo(Create<Packet>(50), 0, InetSocketAddress(to, 9)); });
}

void print_reception(Ptr<const Packet> packet, Ptr<Ipv4> stack, std::uint32_t interface) {
    std::cout << "rx " << stack->GetObject<Node>()->GetId() << ' ' << interface << ' ' << Simulator::Now().GetTimeStep()
              << ' ' << packet->GetSize() << '\n';
}

void print_flows(Ptr<FlowMonitor> monitor) {
    for (const auto& [id, flow] : monitor->GetFlowStats())
        std::cout << "flow " << Simulator::Now().GetTimeStep() << ' ' << id << ' ' << flow.txPackets << ' '
                  << flow.rxBytes << ' ' << flow.delaySum.GetTimeStep() << '\n';
}

/// What a program relies on of its scheduler.
void print_event_ids() {
    static EventId own;
    const EventId cancelled = Simulator::Schedule(MilliSeconds(2), [] { std::cout << "ids: cancelled ran\n"; });
    const EventId removed = Simulator::Schedule(Seconds(100), [] { std::cout << "ids: removed ran\n"; });
    const EventId same_time = Simulator::Schedule(MilliSeconds(1), [] {});
    own = Simulator::Schedule(MilliSeconds(1), [=] {
        std::cout << "ids: " << own.IsExpired() << same_time.IsExpired() << cancelled.IsExpired() << ' '
                  << Simulator::GetDelayLeft(cancelled).GetTimeStep();
        Simulator::Cancel(cancelled);
        Simulator::Remove(removed);
        std::cout << ' ' << cancelled.IsExpired() << removed.IsExpired() << EventId().IsExpired() << '\n';
    });
    Simulator::Schedule(Time::Max(), [] {});
    Simulator::ScheduleDestroy([] { std::cout << "ids: destroyed at " << Simulator::Now().GetTimeStep() << '\n'; });
    Simulator::Remove(Simulator::ScheduleDestroy([] { std::cout << "ids: removed ran\n"; }));
}

}  // namespace

int main(int argc, char** argv) {
    Options options;
    CommandLine line;
    line.AddValue("routers", "Routers in the ring", options.routers);
    line.AddValue("hosts", "Hosts at each router", options.hosts);
    line.AddValue("seconds", "Simulated time", options.seconds);
    line.AddValue("record", "Lose some packets, print each that is received, and write traces", options.record);
    line.AddValue("monitor", "Use FlowMonitor", options.monitor);
    line.AddValue("lan", "Join two routers by a shared medium as well", options.lan);
    line.AddValue("habit", "One of those in habits.cc, in place of all other traffic", options.habit);
    line.Parse(argc, argv);
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
    prepare_habit(options.habit);

    Network network;
    build(network, options);
    if (!options.habit.empty()) return show_habit(options.habit, network);
    add_traffic(network, options);
    if (options.record) send_stamp(network);
    FlowMonitorHelper flows;
    if (options.monitor) Simulator::Schedule(MilliSeconds(71), &print_flows, flows.InstallAll());
    if (options.record) {
        Config::ConnectWithoutContext("/NodeList/*/$ns3::Ipv4L3Protocol/Rx", MakeCallback(&print_reception));
        network.links.EnablePcap("ring", network.ring);
        network.links.EnableAscii(AsciiTraceHelper().CreateFileStream("all.tr"), network.ring);
        std::ofstream("runs.log", std::ios::app) << "ran\n";
        print_event_ids();
    }

    for (int half = 0; half < 2; ++half) {
        Simulator::Stop(Seconds(options.seconds / 2));
        Simulator::Run();
    }
    if (options.monitor) {
        flows.GetMonitor()->CheckForLostPackets(MilliSeconds(1));
        flows.SerializeToXmlFile("flows.xml", true, true);
    }
    std::uint64_t received = 0;
    for (std::uint32_t i = 0; i < network.sinks.GetN(); ++i)
        received += DynamicCast<PacketSink>(network.sinks.Get(i))->GetTotalRx();
    std::cout << "received " << received << '\n';
    Simulator::Destroy();
}
