#pragma once

#include <memory>
#include <vector>

#include "models/link/ports.h"
#include "models/link/scale_up_links.h"
#include "models/routing/route_walk.h"
#include "models/switch/queued_ports.h"

namespace fmsim::models {

class PathsAhead;

/// Takes packets from a node to the next one on their way: the load balancer chooses a port, and the port does the
/// rest.
class Forwarding {
public:
    /// `topology` and `routes` change with the schedule.
    Forwarding(RankContext& rank, const Topology& topology, const Routes& routes, const Registry& registry);
    ~Forwarding();

    Ports ports;
    NodeBandwidths bandwidths;
    QueuedPorts queued;
    ScaleUpLinks scale_up;

    /// The port by which `packet` should leave this node; null if there is no way. A load balancer may stamp it.
    Port* choose_port(Packet& packet) { return hashes_ ? hashed_port(rank_.here, packet) : ask_chooser(packet); }

    /// The port that a packet in transit will take, if that can be told before its time; else null.
    [[gnu::always_inline]] Port* foresee_port(const Packet& packet) {
        if (!hashes_ || !topology_.forwards(packet.target)) [[unlikely]]
            return nullptr;
        return hashed_port(packet.target, packet);
    }

    /// The ports of this node among which is the one that `packet` would take. Asks no load balancer.
    std::span<Port> possible_ports(const Packet& packet);
    /// Whether the queue of a class at a host would refuse a packet now.
    bool is_full(Port& port, std::uint32_t slot, std::uint32_t bytes) {
        return port.queued ? queued.is_full(port, slot, bytes) : ports.is_full(port, bytes);
    }

    /// The port of a host that has just one, on a link that never changes; else null.
    Port* sole_port(NodeId node) const { return sole_ports_[node]; }

    /// From now on that holds for neither end of the link.
    void expect_changes_of(LinkId link) {
        if (rank_.spec.is_scale_up(link)) return;
        sole_ports_[rank_.spec.links[link].a] = sole_ports_[rank_.spec.links[link].b] = nullptr;
    }

    [[gnu::always_inline]] void send_by(Port& port, const Packet& packet) {
        if (port.queued) {
            queued.enqueue(port, packet);
        } else {
            ports.pass(port, packet);
        }
    }

    /// Sends on a packet that has come to this node.
    void forward(const Packet& packet);

    /// Sends a packet that this node has made.
    [[gnu::always_inline]] void originate(const Packet& packet) {
        Port* port = sole_port(rank_.here);
        rank_.count_sent();
        if (port) {
            send_by(*port, packet);
        } else {
            route(packet);
        }
    }

    /// When a packet that begins to leave now will have left.
    Time sent_by(const Port& port, std::uint32_t bytes) const {
        const Time at_present_rate = rank_.now() + ports.profile(port.profile).time_to_send(bytes);
        return port.queued ? queued.sent_by(port, rank_.now(), bytes, at_present_rate) : at_present_rate;
    }
    /// When all that the port has now will have left, if nothing pauses it; `never` in an outage with no known end.
    Time drained_at(const Port& port) const;
    PortReading read(const Port& port, Time time);
    /// All but the utilization.
    PortResult result(const Port& port, Time end);
    bool reorders() const { return chooser_->reorders; }
    const Topology& topology() const { return topology_; }
    RouteWalk walk() const { return {topology_, routes_}; }

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// For nodes that come to this rank, before they are loaded. All ports may move in memory.
    void adopt(std::span<const NodeId> nodes);
    void release(std::span<const NodeId> nodes);

private:
    class ChooserView;

    [[gnu::always_inline]] Port* hashed_port(NodeId node, const Packet& packet) {
        const auto hops = routes_.next_hops(node, packet.destination);
        if (hops.empty()) [[unlikely]]
            return nullptr;
        return &ports.of(node, hops[Ecmp::by_hash(hash_flow(seed_, node, packet.path_key()), hops.size())]);
    }
    Port* ask_chooser(Packet& packet);
    void route(const Packet& packet);
    void* chooser_state(NodeId node);

    RankContext& rank_;
    const Topology& topology_;
    const Routes& routes_;
    const std::uint64_t seed_;
    const Configured<PathChooserType> chooser_;
    const Counters::Range chooser_counters_;
    /// The chooser is Ecmp, and is not worth a call.
    const bool hashes_;
    sim::LargeVector<Port*> sole_ports_;
    /// By node, made when first asked.
    std::vector<OwnedState> chooser_states_;
    /// Made when a chooser first looks beyond the next hops.
    std::unique_ptr<PathsAhead> paths_ahead_;
};

}  // namespace fmsim::models
