#pragma once

#include <vector>

#include "models/links/held_ports.h"
#include "models/links/ports.h"
#include "models/routing/route_walk.h"

namespace fmsim::models {

/// Takes packets from a node to the next one on their way.
class Fabric {
public:
    /// `topology` and `routes` change with the schedule.
    Fabric(Site& site, const Topology& topology, const Routes& routes, const Registry& registry);

    Ports ports;
    HeldPorts held;

    /// The port by which `packet` should leave this node; null if there is no way.
    [[gnu::always_inline]] Port* choose_port(const Event& packet) {
        return hashes_ ? hashed_port(site_.here, packet) : ask_chooser(packet);
    }

    /// The port that a packet in transit will take, if that can be told before its time; else null.
    [[gnu::always_inline]] Port* foresee_port(const Event& packet) {
        if (!hashes_ || !topology_.forwards(packet.target)) [[unlikely]]
            return nullptr;
        return hashed_port(packet.target, packet);
    }

    /// The port of a host that has just one, on a link that never changes; else null.
    Port* sole_port(NodeId node) const { return sole_ports_[node]; }

    [[gnu::always_inline]] void send_by(Port& port, const Event& packet) {
        if (port.held) {
            held.enqueue(port, packet);
        } else {
            ports.pass(port, packet);
        }
    }

    /// Sends on a packet that has come to this node.
    void forward(const Event& packet);

    /// Sends a packet that this node has made.
    [[gnu::always_inline]] void originate(const Event& packet) {
        Port* port = sole_port(site_.here);
        site_.count_sent();
        if (port) {
            send_by(*port, packet);
        } else {
            route(packet);
        }
    }

    bool is_paused(const Port& port) const { return port.held && held.is_paused(port); }
    /// When a packet that begins to leave now will have left.
    Time sent_by(const Port& port, std::uint32_t bytes) const {
        const Time at_present_rate = site_.now() + ports.profile(port.profile).time_to_send(bytes);
        return port.held ? held.sent_by(port, site_.now(), bytes, at_present_rate) : at_present_rate;
    }
    /// When all that the port has now will have left, if nothing pauses it.
    Time drained_at(const Port& port) const;
    PortReading read(const Port& port, Time time);
    /// All but the utilization.
    PortResult result(const Port& port, Time end);
    RouteWalk walk() const { return {topology_, routes_}; }

    void save(Archive& archive);
    void load(Archive& archive);

private:
    class ChooserView;

    [[gnu::always_inline]] Port* hashed_port(NodeId node, const Event& packet) {
        const auto hops = routes_.next_hops(node, packet.destination);
        if (hops.empty()) [[unlikely]]
            return nullptr;
        return &ports.of(node, hops[Ecmp::by_hash(hash_flow(seed_, node, packet.flow_key()), hops.size())]);
    }
    Port* ask_chooser(const Event& packet);
    void route(const Event& packet);
    void* chooser_state(NodeId node);

    Site& site_;
    const Topology& topology_;
    const Routes& routes_;
    const std::uint64_t seed_;
    Configured<PathChooserType> chooser_;
    /// The chooser is Ecmp, and is not worth a call.
    const bool hashes_;
    sim::LargeVector<Port*> sole_ports_;
    /// By node, made when first asked.
    std::vector<void*> chooser_states_;
};

}  // namespace fmsim::models
