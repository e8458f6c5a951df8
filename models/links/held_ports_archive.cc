// Held ports in checkpoints.
#include "models/links/held_ports.h"

namespace fmsim::models {

void HeldPorts::archive_lane_states(Archive& archive, Held& held) {
    std::vector<LaneTable::Entry> entries;
    for (const LaneTable::Entry* entry : held.lanes.in_order()) {
        if (entry->state) entries.push_back(*entry);
    }
    const std::uint32_t lanes = model_of(held)->lanes;
    archive.list("lane_state", entries, [&](LaneTable::Entry& entry) {
        archive("lane", entry.number);
        archive("length", entry.state_bytes);
        archive.require(entry.number < lanes && !held.lanes.find(entry.number) && entry.state_bytes > 0 &&
                        entry.state_bytes <= archive.group_bytes());
        if (archive.reading()) {
            entry.state = std::memset(ports_.memory().allocate(entry.state_bytes, 8), 0, entry.state_bytes);
            held.lanes.use(entry.number, lanes, ports_.memory()) = entry;
        }
        archive.visit("bytes", entry.state, entry.state_bytes);
    });
}

void HeldPorts::archive_held(Archive& archive, Held& held) {
    archive("most_bytes", held.most_bytes);
    archive("wake_at", held.wake_at);
    archive("paused_since", held.paused_since);
    archive("paused_for", held.paused_for);
    archive("pauses", held.pauses);
    archive("last_frame_arrives", held.last_frame_arrives);
    archive("ingress_shared_bytes", held.ingress.shared_bytes);
    archive("ingress_headroom_bytes", held.ingress.headroom_bytes);
    archive("pausing", held.ingress.pausing);
    if (held.buffer) archive("buffer_used", held.buffer->used);
    archive.require(held.paused_for <= site_.now() && held.ingress.headroom_bytes <= held.ingress.headroom_limit);
    archive.require(!held.buffer ||
                    (held.ingress.shared_bytes <= held.buffer->used && held.buffer->used <= held.buffer->capacity));
    if (archive.reading() || held.model) {
        archive.group("queue", [&] {
            archive.require(ports_.profile(held.port->profile).model);
            const QueueType& type = *model_of(held);
            archive.model(type, held.model);
            archive_lane_states(archive, held);
        });
    }
}

void HeldPorts::save(Archive& archive) {
    const auto save_lane = [&](std::uint32_t lane_number, const Lane& lane) {
        for (std::uint32_t number = lane.first; number; number = cells_[number].next()) {
            archive.group("packet", [&] {
                archive("lane", lane_number);
                Event packet = cells_[number].packet;
                packet.count = packet.sender = 0;
                site_.archive_event(archive, packet);
            });
        }
    };
    for (Held& held : held_) {
        archive.group("held_port", [&] {
            archive("id", held.id);
            archive_held(archive, held);
            save_lane(none, held.control);
            for_data_lanes(held, save_lane);
        });
    }
}

void HeldPorts::load(Archive& archive) {
    archive.each("held_port", [&] {
        PortId id = none;
        archive("id", id);
        if (!site_.owns_saved_port(id)) return;
        archive.require(ports_.find(id).held);
        Held& held = held_[number_of_[id]];
        archive.require(held.backlog.packets == 0);
        archive_held(archive, held);
        archive.each("packet", [&] {
            Event packet{};
            std::uint32_t lane = none;
            archive("lane", lane);
            site_.archive_event(archive, packet);
            archive.require(site_.is_possible_packet(packet, site_.spec.source_of(id)));
            const Configured<QueueType>* model = ports_.profile(held.port->profile).model;
            const std::uint32_t lanes = !model ? 1 : held.model ? (*model)->lanes : 0;
            archive.require(is_control(packet) ? lane == none : lane < lanes);
            Lane& into = lane == none ? held.control
                         : model      ? held.lanes.use(lane, lanes, ports_.memory()).lane
                                      : held.data;
            push(held, into, packet);
        });
    });
}

}  // namespace fmsim::models
