// Held ports in checkpoints.
#include "models/links/held_ports.h"

namespace fmsim::models {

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
        });
    }
}

void HeldPorts::save(Archive& archive) {
    const auto save_lane = [&](const Lane& lane, std::uint32_t lane_number) {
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
            save_lane(held.control, none);
            const std::span<Lane> lanes = data_lanes(held);
            for (std::uint32_t number = 0; number < lanes.size(); ++number) save_lane(lanes[number], number);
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
            const bool lacks_model = ports_.profile(held.port->profile).model && !held.model;
            archive.require(is_control(packet) ? lane == none : lane < data_lanes(held).size() && !lacks_model);
            push(held, lane == none ? held.control : data_lanes(held)[lane], packet);
        });
    });
}

}  // namespace fmsim::models
