// Per-flow ECMP, which ns-3 lacks: its global routing picks one path or sprays.
#pragma once

#include "ns3/internet-module.h"

#include <vector>

#include "tests/reference/ns3/plan.h"

namespace ns3::reference {

constexpr uint32_t first_address = 10u << 24;  // link i is the subnet 10.0.0.0 + 4i, /30

inline uint64_t mix(uint64_t x) {  // the splitmix64 finaliser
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

}  // namespace ns3::reference
