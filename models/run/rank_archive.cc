// A rank's nodes in checkpoints, and on their way to other ranks.
#include <map>
#include <set>

#include "models/run/rank.h"

namespace fmsim::models {
namespace {

Time time_of(Archive& state) {
    Time now = sim::never;
    state("now", now);
    state.require(now != sim::never);
    return now;
}

}  // namespace

void Rank::save_nodes(const NodeArchives& archives) {
    context.save(archives);
    forwarding.save(archives);
    connections.save(archives);
}

void Rank::load_nodes(Archive& archive) {
    context.load(archive);
    forwarding.load(archive);
    connections.load(archive);
    context.load_events(archive, [&](const Event& event) {
        archive.require(can_handle(event));
        if (is_packet(event)) forwarding.bandwidths.count_if_waiting(event);
    });
}

bool Rank::can_handle(const Event& saved) {
    if (is_packet(saved))
        return context.is_possible_packet(saved) && forwarding.queued.is_possible_ingress(saved, saved.target);
    return is_for_port(kind_of(saved)) ? forwarding.queued.expects(saved) : connections.expects(saved);
}

void Rank::archive_counts(Archive& archive) {
    context.archive_counts(archive);
    connections.archive_counts(archive);
    sampler.archive_counts(archive);
}

sim::Bytes Rank::save() {
    Archive archive;
    Time now = context.kernel.reached();
    archive("now", now);
    archive_counts(archive);
    NodeArchives archives(context.spec.nodes.size());
    for (const NodeId node : context.own_nodes()) archives.add(node, archive);
    save_nodes(archives);
    return archive.finish();
}

SavedStates SavedStates::of(std::span<const sim::Bytes> states) {
    if (states.empty()) return {};
    Archive first(states[0]);
    return {static_cast<std::uint32_t>(states.size()), time_of(first),
            [states](std::uint32_t rank) { return states[rank]; }};
}

void Rank::load(const SavedStates& saved, bool inherits_counts) {
    for (std::uint32_t rank = 0; rank < saved.count; ++rank) {
        const sim::Bytes state = saved.fetch(rank);
        Archive archive(state);
        archive.require(time_of(archive) == context.now());
        if (inherits_counts) archive_counts(archive);
        load_nodes(archive);
    }
}

void Rank::release(std::span<const NodeId> nodes) {
    if (nodes.empty()) return;
    connections.release(nodes);
    sampler.release();
    forwarding.release(nodes);
    if (!context.kernel.placement().is_idle()) return;
    context.kernel.shrink();
    connections.shrink();
}

void Rank::change_owners(std::span<const std::int32_t> before, const sim::ProcessGraph& graph, sim::Team& team) {
    std::map<int, Archive> parcels;
    NodeArchives leaving(before.size());
    std::vector<NodeId> coming;
    std::set<int> senders;
    for (NodeId node = 0; node < before.size(); ++node) {
        const int from = before[node], to = graph.owners[node];
        if (from == to) continue;
        if (from == team.rank()) leaving.add(node, parcels[to]);
        if (to != team.rank()) continue;
        coming.push_back(node);
        senders.insert(from);
    }
    if (!parcels.empty()) save_nodes(leaving);
    context.change_owners(graph, team.rank());
    release(leaving.nodes());
    if (!coming.empty()) forwarding.adopt(coming);
    connections.follow_ports();
    for (auto& [to, parcel] : parcels) team.send(to, parcel.finish());
    for (const int from : senders) {
        const sim::Bytes parcel = team.receive(from);
        Archive archive(parcel);
        load_nodes(archive);
    }
    connections.timed_starts.adopt(coming);
}

}  // namespace fmsim::models
