#include "scenarios/load/reach.h"

#include "sim/disjoint_sets.h"

namespace fmsim::scenarios {
namespace {

/// For each node, the least node that it is joined to by the links that `counts` accepts.
template <class Filter>
std::vector<NodeId> find_leaders(const models::NetworkSpec& spec, Filter counts) {
    sim::DisjointSets joined(spec.nodes.size());
    for (const models::LinkSpec& link : spec.links) {
        if (counts(link)) joined.join(link.a, link.b);
    }
    return joined.least_members();
}

}  // namespace

std::uint32_t count_components(const models::NetworkSpec& spec) {
    const std::vector<NodeId> leaders = find_leaders(spec, [](const models::LinkSpec&) { return true; });
    std::uint32_t components = 0;
    for (NodeId node = 0; node < leaders.size(); ++node) components += leaders[node] == node;
    return components;
}

Reach::Reach(Graph& graph) {
    const models::NetworkSpec& spec = graph.spec();
    const auto forwards = [&](NodeId node) { return spec.nodes[node] == models::Role::forwarder; };
    std::uint32_t zone_count = 0;
    std::vector<std::uint32_t> zone_of_switch =
        find_leaders(spec, [&](const models::LinkSpec& link) { return forwards(link.a) && forwards(link.b); });
    for (NodeId node = 0; node < spec.nodes.size(); ++node) {
        std::uint32_t& entry = zone_of_switch[node];
        if (forwards(node)) entry = entry == node ? zone_count++ : zone_of_switch[entry];
    }

    std::map<std::pair<NodeId, NodeId>, std::uint32_t> zone_of_pair;
    const auto zone_towards = [&](NodeId host, NodeId peer) {
        if (spec.nodes[peer] != models::Role::host) return zone_of_switch[peer];
        const auto [known, is_new] = zone_of_pair.emplace(std::minmax(host, peer), zone_count);
        zone_count += is_new;
        return known->second;
    };
    // Most servers lie within a zone of the fabric, and one of their own would only make every pattern slower to plan.
    const auto needs_zone = [&](NodeId nvswitch) {
        std::optional<std::uint32_t> common;
        return std::ranges::any_of(graph.ports_of(nvswitch), [&](PortId to_gpu) {
            const auto ports = graph.ports_of(spec.peer_of(to_gpu));
            const auto nic = std::ranges::find_if(ports, [&](PortId port) { return forwards(spec.peer_of(port)); });
            if (nic == ports.end()) return true;
            if (!common) common = zone_of_switch[spec.peer_of(*nic)];
            return common != zone_of_switch[spec.peer_of(*nic)];
        });
    };
    for (NodeId node = 0; node < spec.nodes.size(); ++node) {
        if (spec.nodes[node] == models::Role::nvswitch)
            zone_of_switch[node] = needs_zone(node) ? zone_count++ : models::none;
    }
    first_zone_.push_back(0);
    for (NodeId node = 0; node < spec.nodes.size(); ++node) {
        if (forwards(node)) {
            zones_.push_back(zone_of_switch[node]);
        } else if (spec.nodes[node] == models::Role::host) {
            for (const PortId port : graph.ports_of(node)) {
                const std::uint32_t zone = zone_towards(node, spec.peer_of(port));
                if (zone != models::none) zones_.push_back(zone);
            }
            const auto first = zones_.begin() + first_zone_.back();
            std::sort(first, zones_.end());
            zones_.erase(std::unique(first, zones_.end()), zones_.end());
        }
        first_zone_.push_back(static_cast<std::uint32_t>(zones_.size()));
    }
}

std::uint32_t Reach::shared_zones(NodeId a, NodeId b) const {
    if (zones_of(a).size() > zones_of(b).size()) std::swap(a, b);
    std::uint32_t shared = 0;
    for (const std::uint32_t zone : zones_of(a)) shared += std::ranges::binary_search(zones_of(b), zone);
    return shared;
}

ZonedHosts::ZonedHosts(std::shared_ptr<const Reach> reach, Graph& graph, std::vector<NodeId> hosts)
    : reach_(std::move(reach)), graph_(graph), hosts_(std::move(hosts)) {
    for (const NodeId host : hosts_) {
        for (const std::uint32_t zone : reach_->zones_of(host)) members_[zone].push_back(host);
    }
    for (const auto& [zone, members] : members_) zone_sizes_.insert(members.size());
}

std::span<const NodeId> ZonedHosts::members(std::uint32_t zone) const {
    const auto found = members_.find(zone);
    return found == members_.end() ? std::span<const NodeId>() : found->second;
}

ZonedHosts::Group& ZonedHosts::group(std::size_t least_peers) const {
    const auto size = zone_sizes_.upper_bound(least_peers);
    const auto [known, is_new] = groups_.try_emplace(size == zone_sizes_.end() ? 0 : *size);
    if (is_new) {
        std::ranges::copy_if(hosts_, std::back_inserter(known->second.hosts), [&](NodeId host) {
            return !reach_->zones_of(host).empty() && members(main_zone(host)).size() > least_peers;
        });
    }
    return known->second;
}

Capacity ZonedHosts::capacity(std::size_t least) const {
    Group& known = group(least);
    if (!known.capacity) known.capacity = graph_.capacity_of(known.hosts);
    return *known.capacity;
}

std::span<const NodeId> ZonedHosts::joined_to(NodeId node) const {
    const auto zones = reach_->zones_of(node);
    if (zones.size() == 1) return members(zones[0]);
    // Each host may be in zones of its own, and the unions must not then take the square of their number.
    constexpr std::size_t most_kept_per_host = 16;
    if (hosts_in_unions_ > most_kept_per_host * hosts_.size()) {
        unions_.clear();
        hosts_in_unions_ = 0;
    }
    const auto [known, is_new] = unions_.try_emplace({zones.begin(), zones.end()});
    std::vector<NodeId>& joined = known->second;
    if (!is_new) return joined;
    for (const std::uint32_t zone : zones) std::ranges::copy(members(zone), std::back_inserter(joined));
    std::ranges::sort(joined);
    joined.erase(std::unique(joined.begin(), joined.end()), joined.end());
    hosts_in_unions_ += joined.size();
    return joined;
}

/// Counts a peer once for each zone that it shares with the host.
std::uint64_t ZonedHosts::peers_by_zone(NodeId host) const {
    std::uint64_t peers = 0;
    for (const std::uint32_t zone : reach_->zones_of(host)) peers += members(zone).size() - 1;
    return peers;
}

std::uint32_t ZonedHosts::main_zone(NodeId host) const {
    return std::ranges::max(reach_->zones_of(host), {}, [&](std::uint32_t zone) { return members(zone).size(); });
}

NodeId ZonedHosts::draw_peer(NodeId host, sim::Random& random) const {
    const auto zones = reach_->zones_of(host);
    if (zones.size() == 1) {
        const std::span<const NodeId> hosts = members(zones[0]);
        const NodeId peer = hosts[random.below(hosts.size() - 1)];
        return peer == host ? hosts.back() : peer;
    }
    for (const std::uint64_t peers = peers_by_zone(host);;) {
        std::uint64_t place = random.below(peers);
        auto zone = zones.begin();
        for (; place >= members(*zone).size() - 1; ++zone) place -= members(*zone).size() - 1;
        const std::span<const NodeId> hosts = members(*zone);
        const NodeId peer = hosts[place] == host ? hosts.back() : hosts[place];
        if (random.below(reach_->shared_zones(host, peer)) == 0) return peer;
    }
}

}  // namespace fmsim::scenarios
