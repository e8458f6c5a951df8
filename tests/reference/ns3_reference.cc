// Runs one scenario in ns-3.37. Started by ns3_reference.py, which does the YAML and the units.
//
// Standard input is a plan (read by read_plan), standard output one line per result (print_results).
// Arguments are ns-3 attribute defaults (--ns3::TcpCubic::HyStart=true) and the options in main.
//
// Links, IP, UDP, TCP, congestion control, RED and CoDel are ns-3's own. Port and EcmpRouting are not.

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"

#include <sys/resource.h>

#include <chrono>
#include <deque>
#include <iostream>
#include <vector>

#include "tests/reference/ns3/flow.h"
#include "tests/reference/ns3/plan.h"
#include "tests/reference/ns3/port.h"
#include "tests/reference/ns3/routing.h"

using namespace ns3;
using namespace ns3::reference;

namespace {

constexpr uint32_t ip_bytes = 20;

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
