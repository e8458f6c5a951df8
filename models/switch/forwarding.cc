#include "models/switch/forwarding.h"

#include <fmt/format.h>

#include <stdexcept>

namespace fmsim::models {

class Forwarding::ChooserView final : public ModelContext<PathContext> {
public:
    ChooserView(Forwarding& owner, std::span<const std::uint32_t> hops, Packet& packet)
        : ModelContext(owner.rank_, owner.chooser_counters_), owner_(owner), hops_(hops), packet_(packet) {}

    std::uint32_t choices() const override { return static_cast<std::uint32_t>(hops_.size()); }
    std::uint32_t flow_hash() const override { return hash_flow(owner_.seed_, node(), packet_.path_key()); }
    const Packet& packet() const override { return packet_; }
    NodeId node() const override { return rank_.here; }
    NodeId switch_of(NodeId end) const override {
        const Topology& topology = owner_.topology_;
        if (end >= topology.nodes()) throw std::logic_error(fmt::format("there is no node {}", end));
        return topology.forwards(end) || topology.edges(end).empty() ? end : topology.edges(end).front().peer;
    }

    NodeId next_node(std::uint32_t choice) const override { return port(choice).peer; }
    std::uint64_t queue_bytes(std::uint32_t choice) override {
        return owner_.read(port(choice), now() + Time{1}).waiting.bytes;
    }
    BitRate rate(std::uint32_t choice) const override { return owner_.ports.profile(port(choice).profile).rate; }
    bool is_paused(std::uint32_t choice) const override {
        return owner_.queued.is_paused(port(choice), owner_.queued.slots().slot_of(packet_.traffic_class()));
    }

    Port& port(std::uint32_t choice) const {
        if (choice < hops_.size()) return owner_.ports.of(node(), hops_[choice]);
        throw std::logic_error(
            fmt::format("the path chooser \"{}\" took choice {} of {}", owner_.chooser_->name, choice, hops_.size()));
    }

private:
    std::span<const std::byte> stamp_bytes() const override {
        return packet_.extension ? rank_.extensions[packet_.extension].stamp.view() : std::span<const std::byte>();
    }
    void set_stamp_bytes(std::span<const std::byte> bytes) override { rank_.extend(packet_).stamp.assign(bytes); }

    Forwarding& owner_;
    std::span<const std::uint32_t> hops_;
    Packet& packet_;
};

Forwarding::Forwarding(RankContext& rank, const Topology& topology, const Routes& routes, const Registry& registry)
    : ports(rank, topology, registry),
      bandwidths(rank, topology, ports),
      queued(rank, topology, ports, bandwidths),
      scale_up(rank, topology, queued.rates()),
      rank_(rank),
      topology_(topology),
      routes_(routes),
      seed_(rank.spec.seed),
      chooser_(registry.path_choosers(), rank.spec.routing.multipath),
      chooser_counters_(rank.counters.of(*chooser_)),
      hashes_(rank.spec.routing.multipath.is_built_in(Ecmp::name)),
      sole_ports_(topology.nodes()),
      chooser_states_(hashes_ ? 0 : topology.nodes()) {}

void Forwarding::adopt(std::span<const NodeId> nodes) {
    ports.adopt(nodes);
    bandwidths.adopt(nodes);
    queued.adopt(nodes);
    for (NodeId node = 0; node < topology_.nodes(); ++node) {
        if (rank_.owns(node) && topology_.edges(node).size() == 1 && !topology_.forwards(node))
            sole_ports_[node] = &ports.of(node, 0);
    }
    for (const auto* changes : {&rank_.spec.changes, &rank_.spec.drive.changes}) {
        for (const LinkChange& change : *changes) expect_changes_of(change.link);
    }
}

void Forwarding::release(std::span<const NodeId> nodes) {
    queued.release(nodes);
    ports.release(nodes);
    scale_up.release(nodes);
    for (const NodeId node : nodes) {
        sole_ports_[node] = nullptr;
        if (!hashes_) chooser_states_[node].reset();
    }
}

void Forwarding::forward(const Packet& packet) {
    // A packet comes to a host that it is not for only where the way that it needs is gone.
    if (!topology_.forwards(rank_.here)) return rank_.count_dropped(packet);
    route(packet);
}

void Forwarding::route(const Packet& packet) {
    Packet stamped = packet;
    if (Port* port = choose_port(stamped)) {
        send_by(*port, stamped);
    } else {
        rank_.count_dropped(stamped);
    }
}

std::span<Port> Forwarding::possible_ports(const Packet& packet) {
    const NodeId here = rank_.here;
    Port* port = sole_port(here);
    if (!port && !hashes_ && !topology_.edges(here).empty()) return {&ports.of(here, 0), topology_.edges(here).size()};
    if (!port) port = hashed_port(here, packet);
    return {port, port ? 1U : 0U};
}

Port* Forwarding::ask_chooser(Packet& packet) {
    const NodeId here = rank_.here;
    const auto hops = routes_.next_hops(here, packet.destination);
    if (hops.empty()) return nullptr;
    if (hops.size() == 1 && !(chooser_->wants_every_packet && topology_.forwards(here)))
        return &ports.of(here, hops[0]);
    ChooserView view(*this, hops, packet);
    return &view.port(chooser_->choose(chooser_state(here), view));
}

void* Forwarding::chooser_state(NodeId node) {
    OwnedState& state = chooser_states_[node];
    if (!state) state = chooser_.make_state();
    return state.get();
}

Time Forwarding::drained_at(const Port& port) const {
    const std::uint64_t bytes = port.queued ? queued.backlog(port).bytes : 0;
    if (bytes == 0) return port.free_at;
    return queued.sent_by(port, port.free_at, bytes,
                          port.free_at + sending_time(bytes, ports.profile(port.profile).rate));
}

PortReading Forwarding::read(const Port& port, Time time) {
    if (!port.queued) return ports.read(port, time);
    return {ports.sent(port), queued.backlog(port), ports.counts(port).sending_until};
}

PortResult Forwarding::result(const Port& port, Time end) {
    const Backlog sent = read(port, end).sent;
    const PortLedger& ledger = ports.counts(port);
    PortResult result{sent.packets, sent.bytes, ledger.drops, ledger.marks, port.most_waiting_bytes};
    result.trims = ledger.trims;
    if (port.queued) queued.complete(port, end, result);
    return result;
}

void Forwarding::save(const NodeArchives& archives) {
    ports.save(archives);
    bandwidths.save(archives);
    queued.save(archives);
    scale_up.save(archives);
    for (NodeId node : archives.nodes()) {
        if (hashes_ || !chooser_states_[node]) continue;
        archives.group(node, "chooser", [&](Archive& archive) {
            archive("node", node);
            archive.model(*chooser_, chooser_state(node));
        });
    }
}

void Forwarding::load(Archive& archive) {
    ports.load(archive);
    bandwidths.load(archive);
    queued.load(archive);
    scale_up.load(archive);
    archive.each("chooser", [&] {
        NodeId node = none;
        archive("node", node);
        archive.require(!hashes_);
        if (rank_.owns_saved(node)) archive.model(*chooser_, chooser_state(node));
    });
}

}  // namespace fmsim::models
