#include "models/switch/forwarding.h"

#include <fmt/format.h>

#include <stdexcept>

#include "models/routing/paths_ahead.h"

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

    NodeId next_node(std::uint32_t choice) const override { return port_of(choice).peer; }
    std::uint64_t queue_bytes(std::uint32_t choice) override {
        Port& port = port_of(choice);
        return port.queued ? owner_.queued.backlog(port).bytes : owner_.ports.waiting_bytes(port);
    }
    BitRate rate(std::uint32_t choice) const override { return owner_.ports.profile(port_of(choice).profile).rate; }
    bool is_paused(std::uint32_t choice) const override {
        return owner_.queued.is_paused(port_of(choice), owner_.queued.slots().slot_of(packet_.traffic_class()));
    }
    bool is_up(std::uint32_t choice) const override { return owner_.topology_.is_up(port(choice) / 2); }
    std::uint32_t port(std::uint32_t choice) const override { return owner_.ports.id_of(port_of(choice)); }

    BitRate capacity(std::uint32_t choice) override { return {ahead_of(choice).bits_per_second}; }
    std::uint32_t paths(std::uint32_t choice) override { return ahead_of(choice).paths; }

    Port& port_of(std::uint32_t choice) const { return owner_.ports.of(node(), hops_[checked(choice)]); }

private:
    std::uint32_t checked(std::uint32_t choice) const {
        if (choice < hops_.size()) return choice;
        throw std::logic_error(
            fmt::format("the path chooser \"{}\" took choice {} of {}", owner_.chooser_->name, choice, hops_.size()));
    }
    const PathsAhead::NextHop& ahead_of(std::uint32_t choice) {
        if (ahead_.empty()) {
            if (!owner_.paths_ahead_)
                owner_.paths_ahead_ = std::make_unique<PathsAhead>(owner_.topology_, owner_.routes_);
            ahead_ = owner_.paths_ahead_->of(node(), packet_.destination, now());
        }
        return ahead_[checked(choice)];
    }

    std::span<const std::byte> stamp_bytes() const override {
        return packet_.extension ? rank_.extensions[packet_.extension].stamp.view() : std::span<const std::byte>();
    }
    void set_stamp_bytes(std::span<const std::byte> bytes) override { rank_.extend(packet_).stamp.assign(bytes); }

    Forwarding& owner_;
    std::span<const std::uint32_t> hops_;
    Packet& packet_;
    /// Empty until it is needed.
    std::span<const PathsAhead::NextHop> ahead_;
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

Forwarding::~Forwarding() = default;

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
    return &view.port_of(chooser_->choose(chooser_state(here), view));
}

void* Forwarding::chooser_state(NodeId node) {
    OwnedState& state = chooser_states_[node];
    if (!state) state = chooser_.make_state();
    return state.get();
}

Time Forwarding::drained_at(const Port& port) const {
    const std::uint64_t bytes = port.queued ? queued.backlog(port).bytes : 0;
    if (bytes == 0) return port.queued ? queued.busy_until(port) : port.free_at;
    if (port.free_at == sim::never) return sim::never;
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
