#include "models/links/fabric.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace fmsim::models {
namespace {

bool switches_inspect(const NetworkSpec& spec, const Registry& registry) {
    return std::ranges::any_of(spec.transports, [&](const TransportSpec& transport) {
        const CongestionControlType* cc = Registry::find(registry.congestion_controls(), transport.cc.name);
        return transport.kind == FlowKind::rdma || (transport.kind == FlowKind::tcp && cc && cc->wants_telemetry);
    });
}

}  // namespace

class Fabric::ChooserView final : public SiteContext<PathContext> {
public:
    ChooserView(Fabric& fabric, std::span<const std::uint32_t> hops, std::uint32_t hash)
        : SiteContext(fabric.site_), fabric_(fabric), hops_(hops), hash_(hash) {}

    std::uint32_t choices() const override { return static_cast<std::uint32_t>(hops_.size()); }
    std::uint32_t flow_hash() const override { return hash_; }
    std::uint64_t queue_bytes(std::uint32_t choice) override {
        return fabric_.read(fabric_.ports.of(fabric_.site_.here, hops_[checked(choice)]), now() + Time{1})
            .waiting.bytes;
    }

    std::uint32_t checked(std::uint32_t choice) const {
        if (choice < hops_.size()) return choice;
        throw std::logic_error(
            fmt::format("the path chooser \"{}\" took choice {} of {}", fabric_.chooser_->name, choice, hops_.size()));
    }

private:
    Fabric& fabric_;
    std::span<const std::uint32_t> hops_;
    std::uint32_t hash_;
};

Fabric::Fabric(Site& site, const Topology& topology, const Routes& routes, const Registry& registry)
    : ports(site, topology, registry),
      held(site, topology, ports, switches_inspect(site.spec, registry)),
      site_(site),
      topology_(topology),
      routes_(routes),
      seed_(site.spec.seed),
      chooser_(registry.path_choosers(), site.spec.routing.multipath),
      hashes_(chooser_->name == Ecmp::name),
      sole_ports_(topology.nodes()),
      chooser_states_(hashes_ ? 0 : topology.nodes()) {
    for (NodeId node = 0; node < topology.nodes(); ++node) {
        if (site.owns(node) && topology.edges(node).size() == 1 && !topology.forwards(node))
            sole_ports_[node] = &ports.of(node, 0);
    }
    for (const LinkChange& change : site.spec.changes) {
        sole_ports_[site.spec.links[change.link].a] = sole_ports_[site.spec.links[change.link].b] = nullptr;
    }
}

void Fabric::forward(const Event& packet) {
    // A packet comes to a host that it is not for only where the way that it needs is gone.
    if (!topology_.forwards(site_.here)) return site_.count_dropped(packet);
    route(packet);
}

void Fabric::route(const Event& packet) {
    if (Port* port = choose_port(packet)) {
        send_by(*port, packet);
    } else {
        site_.count_dropped(packet);
    }
}

Port* Fabric::ask_chooser(const Event& packet) {
    const NodeId here = site_.here;
    const auto hops = routes_.next_hops(here, packet.destination);
    if (hops.size() < 2) return hops.empty() ? nullptr : &ports.of(here, hops[0]);
    ChooserView view(*this, hops, hash_flow(seed_, here, packet.flow_key()));
    return &ports.of(here, hops[view.checked(chooser_->choose(chooser_state(here), view))]);
}

void* Fabric::chooser_state(NodeId node) {
    void*& state = chooser_states_[node];
    if (!state) state = chooser_.make_state(ports.memory());
    return state;
}

Time Fabric::drained_at(const Port& port) const {
    const std::uint64_t bytes = port.held ? held.backlog(port).bytes : 0;
    if (bytes == 0) return port.free_at;
    return held.sent_by(port, port.free_at, bytes,
                        port.free_at + sending_time(bytes, ports.profile(port.profile).rate));
}

PortReading Fabric::read(const Port& port, Time time) {
    if (!port.held) return ports.read(port, time);
    return {ports.sent(port), held.backlog(port), ports.ledger(port).sending_until};
}

PortResult Fabric::result(const Port& port, Time end) {
    const Backlog sent = read(port, end).sent;
    const PortLedger& ledger = ports.ledger(port);
    PortResult result{sent.packets, sent.bytes, ledger.drops, ledger.marks, port.most_waiting_bytes};
    if (port.held) held.complete(port, end, result);
    return result;
}

void Fabric::save(Archive& archive) {
    ports.save(archive);
    held.save(archive);
    for (NodeId node = 0; node < chooser_states_.size(); ++node) {
        if (!chooser_states_[node]) continue;
        archive.group("chooser", [&] {
            archive("node", node);
            archive.model(*chooser_, chooser_states_[node]);
        });
    }
}

void Fabric::load(Archive& archive) {
    ports.load(archive);
    held.load(archive);
    archive.each("chooser", [&] {
        NodeId node = none;
        archive("node", node);
        archive.require(!hashes_);
        if (site_.owns_saved(node)) archive.model(*chooser_, chooser_state(node));
    });
}

}  // namespace fmsim::models
