// Priority flow control: the frames, and what a paused port can tell of a deadlock.
#include <map>

#include "models/switch/queued_ports.h"

namespace fmsim::models {

/// Tells the neighbour the opposite of what it was told last. The frame follows the packet being sent, ahead of all
/// that wait, and is never lost by chance. On a link that may stall it goes beside the packets: no headroom could hold
/// what comes in while a frame waits for the end of an outage.
void QueuedPorts::send_frame(QueuedPort& ingress, std::uint32_t slot) {
    if (ingress.down) return;
    Port& port = *ingress.port;
    const PortProfile& link = ports_.profile(port.profile);
    bool& pausing = queue_of(ingress, slot).ingress.pausing;
    pausing = !pausing;
    const Time from = ingress.may_stall ? rank_.now() : std::max(port.free_at, rank_.now());
    Time sent = from + link.time_to_send(pause_frame_bytes);
    if (!ingress.may_stall) sent = port.free_at = sent_by(ingress, from, pause_frame_bytes, sent);
    // Frames keep their order even if the link's delay has just been lowered.
    const Time arrival = std::max(sent + link.delay, ingress.last_frame_arrives);
    if (rank_.observer) {
        Departure departure = ports_.departure_from(port, from, sent);
        if (ingress.may_stall) departure.free_at = from;
        departure.arrival = arrival;
        rank_.observer->on_frame(departure, slots_.class_in(slot), pausing);
    }
    if (arrival >= ingress.fails_at) return;
    ingress.last_frame_arrives = arrival;
    Event& frame = rank_.send(pausing ? Kind::pause : Kind::resume, arrival, port.peer);
    frame.tag = ingress.id ^ 1;
    frame.sequence = slot;
}

void QueuedPorts::on_pause(const Event& event) {
    QueuedPort& queued = queued_[number_of_[event.tag]];
    if (!queued.paused) queued.paused_since = rank_.now();
    queued.paused |= only(static_cast<std::uint32_t>(event.sequence));
    ++queued.pauses;
    if (rank_.observer)
        rank_.observer->on_pause(queued.id, slots_.class_in(static_cast<std::uint32_t>(event.sequence)));
}

void QueuedPorts::on_resume(const Event& event) {
    QueuedPort& queued = queued_[number_of_[event.tag]];
    end_pause(queued, only(static_cast<std::uint32_t>(event.sequence)));
    serve(queued);
}

void QueuedPorts::end_pause(QueuedPort& queued, SlotSet slots) {
    for (std::uint32_t slot = 0; rank_.observer && slot < slots_.size(); ++slot) {
        if (queued.paused & slots & only(slot)) rank_.observer->on_pause_end(queued.id, slots_.class_in(slot));
    }
    queued.paused &= static_cast<SlotSet>(~slots);
    if (!queued.paused && queued.paused_since != sim::never)
        queued.paused_for += rank_.now() - std::exchange(queued.paused_since, sim::never);
}

std::vector<PauseFact> QueuedPorts::pause_facts() {
    std::vector<PauseFact> facts;
    const Time now = rank_.now();
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
        // By the port that they came in at: the bytes that wait in each paused port.
        std::map<QueuedPort*, std::map<PortId, std::uint64_t>> stuck;
        for (QueuedPort& queued : queued_) {
            if (!(queued.paused & only(slot))) continue;
            const Port& port = *queued.port;
            if (std::max(busy_until(port) + ports_.profile(port.profile).delay, ports_.counts(port).last_arrival) < now)
                facts.push_back({PauseFact::silent, slot, queued.id});
            for_lanes(queue_of(queued, slot), [&](std::uint32_t, const Lane& lane) {
                for (const Cell* cell = lane.first; cell; cell = cell->next()) {
                    const Packet& packet = cell->packet;
                    if (QueuedPort* ingress = ingress_of(queued, packet, slot))
                        stuck[ingress][queued.id] += bytes_of(queued, packet);
                }
            });
        }
        for (const auto& [ingress, by_port] : stuck) {
            std::uint64_t total = 0;
            for (const auto& [port, bytes] : by_port) total += bytes;
            const IngressAccount& account = queue_of(*ingress, slot).ingress;
            if (!account.pausing || ingress->last_frame_arrives >= now || total != account.bytes()) continue;
            for (const auto& [port, bytes] : by_port)
                facts.push_back({PauseFact::waits_for, slot, ingress->id ^ 1, port});
        }
    }
    return facts;
}

}  // namespace fmsim::models
