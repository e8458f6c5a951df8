// Every host sends as much as every other, so ranks that each see half of a total agree on it.
#include "tests/sim/ns3/habits.h"

#include <fcntl.h>
#include <ns3/bulk-send-helper.h>
#include <ns3/config.h>
#include <ns3/error-model.h>
#include <ns3/flow-monitor-helper.h>
#include <ns3/global-value.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-global-routing-helper.h>
#include <ns3/packet-sink-helper.h>
#include <ns3/packet-sink.h>
#include <ns3/point-to-point-net-device.h>
#include <ns3/pointer.h>
#include <ns3/queue-disc.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/string.h>
#include <ns3/tcp-socket-factory.h>
#include <ns3/traffic-control-layer.h>
#include <ns3/udp-client-server-helper.h>
#include <ns3/udp-server.h>
#include <ns3/uinteger.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>

using namespace ns3;

namespace {

constexpr std::uint64_t transfer_bytes = 60'000;

std::uint32_t across(const Network& network, std::uint32_t host) {
    return (host + network.hosts.GetN() / 2) % network.hosts.GetN();
}

void start_transfers(Network& network) {
    network.sinks =
        PacketSinkHelper("ns3::TcpSocketFactory", InetSocketAddress(Ipv4Address::GetAny(), 80)).Install(network.hosts);
    for (std::uint32_t i = 0; i < network.hosts.GetN(); ++i) {
        BulkSendHelper sender("ns3::TcpSocketFactory", InetSocketAddress(network.addresses[across(network, i)], 80));
        sender.SetAttribute("MaxBytes", UintegerValue(transfer_bytes));
        sender.Install(network.hosts.Get(i)).Start(MilliSeconds(1));
    }
}

void run() {
    Simulator::Stop(MilliSeconds(200));
    Simulator::Run();
}

std::uint64_t received(const Network& network) {
    std::uint64_t bytes = 0;
    for (auto sink = network.sinks.Begin(); sink != network.sinks.End(); ++sink)
        bytes += DynamicCast<PacketSink>(*sink)->GetTotalRx();
    return bytes;
}

using OnBytes = std::function<void(std::uint32_t host, std::uint32_t bytes)>;

void on_bytes(const Network& network, const OnBytes& action) {
    const auto tell = +[](std::shared_ptr<OnBytes> to, std::uint32_t host, Ptr<const Packet> packet, const Address&) {
        (*to)(host, packet->GetSize());
    };
    for (std::uint32_t i = 0; i < network.sinks.GetN(); ++i)
        network.sinks.Get(i)->TraceConnectWithoutContext("Rx",
                                                         MakeBoundCallback(tell, std::make_shared<OnBytes>(action), i));
}

template <class Action>
void in_first_node(Action action) {
    Simulator::ScheduleWithContext(0, MilliSeconds(10), action);
}

void poll(std::function<bool()> is_done) {
    if (!is_done()) return void(Simulator::Schedule(MilliSeconds(3), &poll, is_done));
    std::cout << "done at " << Simulator::Now().GetTimeStep() << '\n';
    Simulator::Stop();
}

Ptr<PointToPointNetDevice> ring_device(const Network& network, std::uint32_t index) {
    return DynamicCast<PointToPointNetDevice>(network.ring.Get(index));
}

void print_queues(const Network* network) {
    for (std::uint32_t i = 0; i < network->ring.GetN(); ++i) {
        const auto device = ring_device(*network, i);
        const auto disc = device->GetNode()->GetObject<TrafficControlLayer>()->GetRootQueueDiscOnDevice(device);
        std::cout << device->GetQueue()->GetCurrentSize() << ' ' << device->GetQueue()->GetTotalReceivedBytes() << ' '
                  << disc->GetNPackets() << disc->GetStats();
    }
}

/// An application with a counter and a timer of its own.
struct Ticker : Application {
    void StartApplication() override { tick(); }
    void tick() {
        ticks.push_back(Simulator::Now().GetSeconds());
        timer = Simulator::Schedule(MilliSeconds(7), &Ticker::tick, this);
    }
    std::vector<double> ticks;
    EventId timer;
};

std::vector<Ptr<Ticker>> add_tickers(const Network& network) {
    std::vector<Ptr<Ticker>> tickers;
    for (std::uint32_t i = 0; i < network.hosts.GetN(); ++i)
        network.hosts.Get(i)->AddApplication(tickers.emplace_back(CreateObject<Ticker>()));
    return tickers;
}

std::uint64_t global_bytes = 0;
std::array<std::uint64_t, 64> bytes_by_host;
std::ofstream global_file;
std::uint64_t sum_by_host() { return std::accumulate(bytes_by_host.begin(), bytes_by_host.end(), std::uint64_t{0}); }

void count_in(const Network& network, std::uint64_t& total) {
    on_bytes(network, [&total](std::uint32_t, std::uint32_t bytes) { total += bytes; });
    run();
    std::cout << total << '\n';
}

void count_by_host(const Network& network) {
    on_bytes(network, [](std::uint32_t host, std::uint32_t bytes) { bytes_by_host[host] += bytes; });
}

using Habits = std::map<std::string, void (*)(Network&)>;

const Habits parallel_habits{
    {"totals",
     [](Network& network) {
         const auto server = UdpServerHelper(9).Install(network.hosts.Get(0));
         UdpClientHelper(network.addresses[0], 9).Install(network.hosts.Get(across(network, 0)));
         Simulator::Schedule(MilliSeconds(27), &print_queues, &network);
         run();
         print_queues(&network);
         std::cout << Simulator::GetEventCount() << " events\n";
         Simulator::Destroy();
         std::cout << received(network) << ' ' << DynamicCast<UdpServer>(server.Get(0))->GetReceived() << '\n';
     }},
    {"connect",
     [](Network& network) {
         Simulator::Schedule(MicroSeconds(1001), [&network] {
             const auto log = +[](Ptr<OutputStreamWrapper> file, std::uint32_t, std::uint32_t window) {
                 *file->GetStream() << Simulator::Now().GetTimeStep() << ' ' << window << '\n';
             };
             for (const std::uint32_t host : {0U, across(network, 0)}) {
                 const std::string node = std::to_string(network.hosts.Get(host)->GetId());
                 Config::ConnectWithoutContext(
                     "/NodeList/" + node + "/$ns3::TcpL4Protocol/SocketList/1/CongestionWindow",
                     MakeBoundCallback(log, AsciiTraceHelper().CreateFileStream(node + ".cwnd")));
             }
         });
         run();
     }},
    {"sockets",
     [](Network& network) {
         for (std::uint32_t i = 0; i < network.hosts.GetN(); ++i)
             Simulator::Schedule(MilliSeconds(5 * i), [&network, i] {
                 const auto socket = Socket::CreateSocket(network.hosts.Get(i), TcpSocketFactory::GetTypeId());
                 socket->Connect(InetSocketAddress(network.addresses[across(network, i)], 80));
                 std::cout << socket->Send(Create<Packet>(9000)) << ' ' << socket->GetTxAvailable() << '\n';
             });
         Simulator::Run();
         std::cout << received(network) << " by " << Simulator::Now().GetTimeStep() << '\n';
     }},
    {"poll",
     [](Network& network) {
         Simulator::ScheduleNow(&poll, [&] { return received(network) == network.hosts.GetN() * transfer_bytes; });
         Simulator::Run();
     }},
    {"monitor",
     [](Network&) {
         FlowMonitorHelper helper;
         const auto monitor = helper.InstallAll();
         Simulator::Schedule(MilliSeconds(21), [monitor] {
             monitor->GetFlowStats();
             monitor->CheckForLostPackets(MilliSeconds(1));
             monitor->SerializeToXmlFile("midway.xml", true, true);
         });
         run();
         Simulator::Destroy();
         std::cout << monitor->SerializeToXmlString(0, false, false);
     }},
    {"streams",
     [](Network& network) {
         const bool has_folder = std::system("mkdir -p results/deep") == 0;
         std::filesystem::create_directories("results/other");
         std::remove("old.txt");
         global_file.open("results/deep/global.txt");
         std::ofstream local("kept.txt", std::ios::app);
         std::FILE* file = std::fopen("results/other/c.txt", "w");
         const int descriptor = open("raw.txt", O_WRONLY | O_CREAT | O_TRUNC, 0600);
         on_bytes(network, [&](std::uint32_t host, std::uint32_t bytes) {
             global_file << std::fixed << std::setprecision(3) << Simulator::Now().GetSeconds() << ' ' << host << '\n';
             local << host << std::endl;
             std::fprintf(file, "%u %u\n", host, bytes);
             std::fstream("reopened.txt", std::ios::in | std::ios::out | std::ios::app) << host << '\n';
             std::printf("%u %zd ", host, write(descriptor, &"0123456789"[host % 10], 1));
             std::cout << bytes << '\n';
             std::clog << host << '\n';
         });
         std::cout << "start " << has_folder << ' ' << std::ofstream("missing/file").is_open() << '\n';
         run();
         std::cout << "end";
     }},
    {"redirect",
     [](Network& network) {
         if (!std::freopen("output.txt", "w", stdout)) return;
         on_bytes(network, [](std::uint32_t host, std::uint32_t) { std::cout << host << '\n'; });
         run();
     }},
    {"unclosed",
     [](Network& network) {
         network.links.EnablePcap("ring", network.ring);
         // ns-3 keeps these in a static object.
         InternetStackHelper().EnablePcapIpv4("host", network.hosts);
         run();
         // The devices, and so their files, are never destroyed.
         std::exit(0);
     }},
    {"own-applications",
     [](Network& network) {
         add_tickers(network);
         count_by_host(network);
         run();
         std::cout << received(network) << '\n';
     }},
    {"reroute",
     [](Network& network) {
         Simulator::Schedule(MilliSeconds(15), [&network] {
             const auto ipv4 = network.routers.Get(0)->GetObject<Ipv4>();
             ipv4->SetDown(ipv4->GetInterfaceForDevice(network.ring.Get(0)));
             Ipv4GlobalRoutingHelper::RecomputeRoutingTables();
             ring_device(network, 4)->SetDataRate(DataRate("20Mbps"));
         });
         Ipv4RoutingHelper::PrintRoutingTableAllAt(MilliSeconds(16), AsciiTraceHelper().CreateFileStream("routes.txt"));
         run();
         std::cout << received(network) << '\n';
     }},
    {"exit-in-main",
     [](Network& network) {
         Simulator::Schedule(MilliSeconds(30), [&network] {
             std::cout << received(network) << '\n';
             std::exit(3);
         });
         run();
     }},
};

const Habits habits_of_variables{
    {"global", [](Network& network) { count_in(network, global_bytes); }},
    {"local",
     [](Network& network) {
         std::uint64_t bytes = 0;
         count_in(network, bytes);
     }},
    {"allocated", [](Network& network) { count_in(network, *std::make_unique<std::uint64_t>()); }},
    {"sum",
     [](Network& network) {
         count_by_host(network);
         run();
         std::cout << sum_by_host() << '\n';
     }},
    {"sum-of-lists",
     [](Network& network) {
         const auto tickers = add_tickers(network);
         run();
         std::size_t ticks = 0;
         for (const auto& ticker : tickers) ticks += ticker->ticks.size();
         std::cout << ticks << '\n';
     }},
    {"poll-counters",
     [](Network& network) {
         count_by_host(network);
         Simulator::ScheduleNow(&poll, [&] { return sum_by_host() == network.hosts.GetN() * transfer_bytes; });
         Simulator::Run();
     }},
    {"controller",
     [](Network& network) {
         count_by_host(network);
         Simulator::Schedule(MilliSeconds(25), [&network] {
             for (std::uint32_t i = 0; i < network.ring.GetN(); ++i)
                 ring_device(network, i)->SetDataRate(DataRate(1'000'000 + 100 * bytes_by_host[0]));
         });
         run();
         std::cout << received(network) << '\n';
     }},
    {"hand-over",
     [](Network& network) {
         count_by_host(network);
         Simulator::Schedule(MilliSeconds(25), [] {
             Simulator::ScheduleWithContext(2, Seconds(0), [bytes = bytes_by_host[0]] { std::cout << bytes << '\n'; });
         });
         run();
     }},
    {"format",
     [](Network& network) {
         on_bytes(network, [](std::uint32_t host, std::uint32_t bytes) {
             if (host == 0) std::cout << std::hex;
             std::cout << bytes << '\n';
         });
         run();
     }},
    {"shared-random",
     [](Network& network) {
         const auto errors = CreateObject<RateErrorModel>();
         errors->SetRate(1e-5);
         for (std::uint32_t i = 0; i < network.ring.GetN(); ++i) ring_device(network, i)->SetReceiveErrorModel(errors);
         run();
         std::cout << received(network) << '\n';
     }},
    {"rand",
     [](Network& network) {
         on_bytes(network, [](std::uint32_t, std::uint32_t) { std::cout << std::rand() << '\n'; });
         run();
     }},
};

/// Each of these goes before a run, whose total is then printed.
const Habits other_habits{
    {"stop", [](Network&) { in_first_node([] { Simulator::Stop(); }); }},
    {"exit", [](Network&) { in_first_node([] { std::exit(0); }); }},
    {"crash", [](Network&) { in_first_node([] { std::abort(); }); }},
    {"read", [](Network& network) { in_first_node([&network] { std::cout << received(network) << '\n'; }); }},
    {"reach",
     [](Network&) {
         in_first_node([] { Simulator::ScheduleWithContext(2, Seconds(0), [] { std::cout << "2\n"; }); });
     }},
    {"change",
     [](Network& network) { in_first_node([&network] { ring_device(network, 4)->SetDataRate(DataRate("1Mbps")); }); }},
    {"cancel",
     [](Network&) {
         const EventId timer = Simulator::Schedule(MilliSeconds(20), [] { std::cout << "timeout\n"; });
         in_first_node([timer] { Simulator::Cancel(timer); });
     }},
    {"routes", [](Network&) { in_first_node([] { Ipv4GlobalRoutingHelper::RecomputeRoutingTables(); }); }},
    {"new-node", [](Network&) { Simulator::Schedule(MilliSeconds(10), [] { CreateObject<Node>(); }); }},
    {"delay",
     [](Network&) {
         Simulator::Schedule(MilliSeconds(10), [] { Config::Set("/ChannelList/*/Delay", TimeValue(MicroSeconds(1))); });
     }},
    {"uids",
     [](Network& network) {
         const auto errors = CreateObject<ListErrorModel>();
         errors->SetList({30, 50, 70, 90});
         for (std::uint32_t i = 0; i < network.ring.GetN(); ++i) ring_device(network, i)->SetReceiveErrorModel(errors);
     }},
    {"seed", [](Network&) { RngSeedManager::SetSeed(getpid()); }},
    {"own-simulator", [](Network&) {}},
    {"input", [](Network&) { std::cout << std::cin.rdbuf(); }},
    {"command", [](Network&) { std::cout << std::system("echo ran >> kept.txt") << '\n'; }},
    {"read-back",
     [](Network&) {
         std::ofstream("kept.txt", std::ios::app) << "more\n";
         std::cout << std::ifstream("kept.txt").rdbuf();
     }},
    {"rename", [](Network&) { std::rename("old.txt", "new.txt"); }},
    // A node that reads what a node of another rank has set leaves no sign but in its results.
    {"unseen",
     [](Network& network) {
         in_first_node([] { global_bytes = 1; });
         on_bytes(network, [](std::uint32_t, std::uint32_t) { std::cout << global_bytes; });
     }},
};

}  // namespace

void prepare_habit(const std::string& name) {
    if (name != "own-simulator") return;
    GlobalValue::Bind("SimulatorImplementationType", StringValue("ns3::DefaultSimulatorImpl"));
}

int show_habit(const std::string& name, Network& network) {
    start_transfers(network);
    if (other_habits.contains(name)) {
        other_habits.at(name)(network);
        run();
        std::cout << received(network) << '\n';
    } else {
        (parallel_habits.contains(name) ? parallel_habits : habits_of_variables).at(name)(network);
    }
    Simulator::Destroy();
    return 0;
}
