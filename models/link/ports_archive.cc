// Ports in checkpoints and moves.
#include <algorithm>

#include "models/link/ports.h"

namespace fmsim::models {
namespace {

void archive_capture(Archive& archive, CapturedPacket& captured) {
    archive("transport", captured.transport);
    archive("message", captured.message);
    archive("time", captured.time);
    archive("port", captured.port);
    archive("packet", captured.packet);
}

void archive_ledger(Archive& archive, PortLedger& ledger) {
    archive("drops", ledger.drops);
    archive("marks", ledger.marks);
    archive("trims", ledger.trims);
    archive("lost_packets", ledger.lost.packets);
    archive("lost_bytes", ledger.lost.bytes);
    archive.finite("sending_until", ledger.sending_until);
    archive("stalled_since", ledger.stalled_since);
    archive("spare_picobits", ledger.spare_picobits);
    archive.finite("last_arrival", ledger.last_arrival);
    archive("in_burst", ledger.in_burst);
}

}  // namespace

void Ports::archive_port(Archive& archive, Port& port) {
    archive("free_at", port.free_at);
    archive("packets", port.packets);
    archive("bytes", port.bytes);
    if (archive.reading() || labels_[index_of(port)].ledger)
        archive.group("ledger", [&] { archive_ledger(archive, ledger(port)); });
    archive.require(port.free_at != sim::never || (port.queued && counts(port).stalled_since != sim::never));
    if (port.queued) return;
    bool sending_lost = port.sending_lost;
    archive("sending_lost", sending_lost);
    port.sending_lost = sending_lost;
    std::uint32_t waiting = port.waiting_packets();
    archive("oldest_leaves_at", port.oldest_leaves_at);
    archive("waiting_bytes", port.waiting_bytes);
    archive("most_waiting_bytes", port.most_waiting_bytes);
    archive("waiting_packets", waiting);
    archive.require(waiting <= archive.group_bytes());
    port.oldest = static_cast<std::uint32_t>(port.packets) - waiting;
    while (port.capacity < waiting) grow(port);
    const PortProfile& link = profiles_[port.profile];
    std::vector<std::uint16_t> sizes(waiting), lost(link.loss > 0 ? waiting : 0);
    const auto archive_ring = [&](const char* name, std::vector<std::uint16_t>& values, auto place) {
        if (values.empty()) return;
        for (std::uint32_t i = 0; i < waiting && !archive.reading(); ++i) values[i] = (port.*place)(port.oldest + i);
        archive.visit(name, values.data(), std::span(values).size_bytes());
        for (std::uint32_t i = 0; i < waiting; ++i) (port.*place)(port.oldest + i) = values[i];
    };
    archive_ring("sizes", sizes, &Port::size_of);
    archive_ring("lost", lost, &Port::is_lost);
    // Forgetting departed packets ends only because the sizes add up to the port's bytes and its busy time.
    std::uint64_t bytes = 0;
    Time leaves_at = port.oldest_leaves_at;
    for (const std::uint32_t size : sizes) {
        archive.require(size > 0);
        bytes += size + link.overhead_bytes;
        leaves_at = sim::saturating_add(leaves_at, link.time_to_send(size + link.overhead_bytes));
    }
    archive.require(bytes == port.waiting_bytes && leaves_at == port.free_at);
}

void Ports::save(const NodeArchives& archives) {
    for (const NodeId node : archives.nodes()) {
        for (Port& port : of(node)) {
            if (port.free_at == Time{} && !labels_[index_of(port)].ledger) continue;
            archives.group(node, "port", [&](Archive& archive) {
                archive("id", labels_[index_of(port)].id);
                archive_port(archive, port);
            });
        }
    }
    for (CapturedPacket& packet : captures_) {
        archives.group(rank_.spec.source_of(packet.port), "capture",
                       [&](Archive& archive) { archive_capture(archive, packet); });
    }
}

void Ports::load(Archive& archive) {
    archive.each("port", [&] {
        PortId id = none;
        archive("id", id);
        if (rank_.owns_saved_port(id)) archive_port(archive, find(id));
    });
    archive.each("capture", [&] {
        CapturedPacket packet{};
        archive_capture(archive, packet);
        if (!rank_.owns_saved_port(packet.port)) return;
        archive.require(counts(find(packet.port)).captured && rank_.is_possible_packet(packet.packet));
        captures_.push_back(packet);
    });
}

void Ports::adopt(std::span<const NodeId> nodes) {
    std::size_t size = ports_.size();
    for (const NodeId node : nodes) {
        const std::size_t count = topology_.edges(node).size();
        ports_in_use_ += count;
        if (const auto places = vacant_.find(count); places != vacant_.end() && !places->second.empty()) {
            first_port_[node] = places->second.back();
            places->second.pop_back();
        } else {
            first_port_[node] = static_cast<std::uint32_t>(std::exchange(size, size + count));
        }
    }
    ports_.resize(size);
    labels_.resize(size);
    for (const NodeId node : nodes) {
        for (Port* port = of(node).data(); const Topology::Edge& edge : topology_.edges(node)) {
            port->peer = edge.peer;
            labels_[index_of(*port)].id = edge.port;
            update_profile(*port);
            port->watched = profiles_[port->profile].loss > 0;
            ++port;
        }
    }
    for (const LinkId link : rank_.spec.record.captures) {
        for (const PortId id : {2 * link, 2 * link + 1}) {
            if (!rank_.owns(rank_.spec.source_of(id))) continue;
            Port& port = find(id);
            port.watched = ledger(port).captured = true;
        }
    }
}

void Ports::release(std::span<const NodeId> nodes) {
    for (const NodeId node : nodes) {
        for (Port& port : of(node)) {
            if (port.capacity) rings_.give_back(port.sizes, ring_bytes(port));
            if (const std::uint32_t number = std::exchange(labels_[index_of(port)], {}).ledger)
                ledgers_.give_back(number);
            port = {};
        }
        vacant_[of(node).size()].push_back(first_port_[node]);
        ports_in_use_ -= of(node).size();
    }
    std::erase_if(captures_,
                  [&](const CapturedPacket& packet) { return !rank_.owns(rank_.spec.source_of(packet.port)); });
    if (ports_in_use_ > 0) return;
    ports_ = decltype(ports_)();
    labels_ = decltype(labels_)();
    vacant_.clear();
    ledgers_.shrink();
    rings_.clear();
    // Nodes without a link may remain.
    std::ranges::fill(first_port_, 0);
}

}  // namespace fmsim::models
