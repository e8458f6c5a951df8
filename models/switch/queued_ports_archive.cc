// Queued ports in checkpoints and moves.
#include <cstring>

#include "models/switch/queued_ports.h"

namespace fmsim::models {

void QueuedPorts::archive_lane_states(Archive& archive, ClassQueue& queue, std::uint32_t lanes) {
    std::vector<LaneTable::Entry> entries;
    for (const LaneTable::Entry* entry : queue.lanes.in_order()) {
        if (entry->state) entries.push_back(*entry);
    }
    archive.list("lane_state", entries, [&](LaneTable::Entry& entry) {
        archive("lane", entry.number);
        archive("length", entry.state_bytes);
        archive.require(entry.number < lanes && !queue.lanes.find(entry.number) && entry.state_bytes > 0 &&
                        entry.state_bytes <= archive.group_bytes());
        if (archive.reading()) {
            entry.state = std::memset(lane_memory_.allocate(entry.state_bytes, 8), 0, entry.state_bytes);
            queue.lanes.use(entry.number, lanes, lane_memory_) = entry;
        }
        archive.visit("bytes", entry.state, entry.state_bytes);
    });
}

void QueuedPorts::archive_class(Archive& archive, QueuedPort& queued, ClassQueue& queue) {
    archive("ingress_shared_bytes", queue.ingress.shared_bytes);
    archive("ingress_headroom_bytes", queue.ingress.headroom_bytes);
    archive("pausing", queue.ingress.pausing);
    archive.require(queue.ingress.headroom_bytes <= queue.ingress.headroom_limit &&
                    (!queued.buffer || queued.buffer->in_pool(queue.ingress.shared_bytes) <= queued.buffer->used));
    if (!archive.reading() && !queue.model) return;
    archive.group("queue", [&] {
        archive.require(queued.has_model);
        const QueueType& type = *model_of(queued, queue);
        archive.model(type, queue.model.get());
        archive_lane_states(archive, queue, type.lanes);
    });
}

void QueuedPorts::archive_port(Archive& archive, QueuedPort& queued) {
    archive("most_bytes", queued.most_bytes);
    archive("wake_at", queued.wake_at);
    archive("paused", queued.paused);
    archive("paused_since", queued.paused_since);
    archive("paused_for", queued.paused_for);
    archive("pauses", queued.pauses);
    archive("last_frame_arrives", queued.last_frame_arrives);
    if (queued.buffer) archive("buffer_used", queued.buffer->used);
    archive.require(queued.paused_for <= rank_.now() && queued.paused >> slots_.size() == 0 &&
                    (!queued.buffer || queued.buffer->used <= queued.buffer->capacity));
    archive.require(queued.may_stall || ports_.counts(*queued.port).stalled_since == sim::never);
    if (classed_) archive("control_run", queued.control_run);
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        archive.group("class", [&] {
            if (classed_) archive("lead", leads_of(queued)[slot]);
            archive_class(archive, queued, queue_of(queued, slot));
        });
    }
}

void QueuedPorts::save_port(Archive& archive, QueuedPort& queued) {
    const auto save_lane = [&](std::uint32_t lane_number, const Lane& lane) {
        for (const Cell* cell = lane.first; cell; cell = cell->next()) {
            archive.group("packet", [&] {
                archive("lane", lane_number);
                Packet packet = cell->packet;
                packet.target = packet.sender = packet.count = 0;
                rank_.archive_event(archive, packet);
            });
        }
    };
    archive("id", queued.id);
    archive_port(archive, queued);
    save_lane(none, queued.control);
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) for_lanes(queue_of(queued, slot), save_lane);
}

void QueuedPorts::save(const NodeArchives& archives) {
    if (!any()) return;
    for (const NodeId node : archives.nodes()) {
        for (const Port& port : ports_.of(node)) {
            if (!port.queued) continue;
            archives.group(node, "queued_port",
                           [&](Archive& archive) { save_port(archive, queued_[port.queued_number]); });
        }
    }
}

void QueuedPorts::load(Archive& archive) {
    archive.each("queued_port", [&] {
        PortId id = none;
        archive("id", id);
        if (!rank_.owns_saved_port(id)) return;
        archive.require(ports_.find(id).queued);
        QueuedPort& queued = queued_[number_of_[id]];
        archive.require(queued.backlog.packets == 0);
        archive_port(archive, queued);
        archive.each("packet", [&] {
            Packet packet{};
            std::uint32_t lane = none;
            archive("lane", lane);
            rank_.archive_event(archive, packet);
            archive.require(rank_.is_possible_packet(packet) && is_possible_ingress(packet, rank_.spec.source_of(id)));
            ClassQueue& queue = queue_of(queued, slot_of(packet));
            const std::uint32_t lanes = !queued.has_model ? 1 : queue.model ? model_of(queued, queue)->lanes : 0;
            archive.require(is_control(packet) ? lane == none : lane < lanes);
            Lane& into = lane == none       ? queued.control
                         : queued.has_model ? queue.lanes.use(lane, lanes, lane_memory_).lane
                                            : queue.fifo;
            push(queued, into, packet);
        });
    });
}

bool QueuedPorts::is_possible_ingress(const Packet& packet, NodeId node) const {
    // Only pause reads it.
    return !rank_.spec.switch_at(node).pfc || packet.ingress >= Packet::pulled ||
           packet.ingress < topology_.edges(node).size();
}

bool QueuedPorts::expects(const Event& saved) {
    return rank_.spec.leaves(saved.target, saved.tag) && ports_.find(saved.tag).queued &&
           saved.sequence < slots_.size();
}

}  // namespace fmsim::models
