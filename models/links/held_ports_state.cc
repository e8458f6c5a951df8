// Setting up held ports, and reading their state.
#include <algorithm>
#include <limits>
#include <map>
#include <stdexcept>

#include "models/links/held_ports.h"

namespace fmsim::models {

HeldPorts::HeldPorts(Site& site, const Topology& topology, Ports& ports, bool switches_inspect)
    : site_(site),
      topology_(topology),
      ports_(ports),
      has_buffers_(site.spec.switches.buffer_bytes > 0),
      has_pfc_(has_buffers_ && site.spec.switches.pfc),
      rates_(site.spec) {
    const NetworkSpec& spec = site.spec;
    std::vector<bool> scheduled(spec.links.size());
    for (std::size_t number = 0; number < spec.changes.size(); ++number) {
        const LinkChange& change = spec.changes[number];
        scheduled[change.link] = true;
        if (change.kind == LinkChange::Kind::down && change.at >= site.now() && change.at < spec.duration)
            failures_.emplace_back(change.link, number);
    }
    std::ranges::sort(failures_);
    const std::uint32_t largest = largest_packet_bytes(spec);
    for (Port& port : ports.all()) {
        const PortId id = ports.ledger(port).id;
        const PortProfile& link = ports.profile(port.profile);
        // A plain port counts its waiting bytes in 32 bits.
        constexpr std::uint64_t plain_bytes = std::numeric_limits<std::int32_t>::max();
        const bool vast =
            link.limit.bytes > plain_bytes && link.limit.packets > plain_bytes / (largest + link.overhead_bytes);
        const bool at_switch = topology.forwards(spec.source_of(id));
        port.held = link.model || vast || scheduled[id / 2] || has_buffers_ ||
                    (at_switch && (switches_inspect || spec.switches.marking == Marking::all));
        if (!port.held) continue;
        number_of_.resize(2 * spec.links.size());
        number_of_[id] = port.held_number = static_cast<std::uint32_t>(held_.size());
        held_.push_back({.port = &port,
                         .fails_at = next_failure(id / 2, 0),
                         .rate_changes_at = rates_.next_change(id, site.now() - Time{1}),
                         .id = id,
                         .at_switch = at_switch,
                         .down = !topology.is_up(id / 2)});
    }
    for (const PortId id : spec.record.ports) {
        if (site.owns(spec.source_of(id)) && ports.find(id).held) ports.find(id).watched = true;
    }
    if (has_buffers_) give_buffers();
}

void HeldPorts::give_buffers() {
    const NetworkSpec& spec = site_.spec;
    buffers_.assign(spec.nodes.size(), SharedBuffer{spec.switches.buffer_bytes});
    const std::vector<std::uint64_t> headroom =
        has_pfc_ ? headroom_bytes(spec) : std::vector<std::uint64_t>(2 * spec.links.size());
    for (Held& held : held_) {
        if (!held.at_switch) continue;
        held.buffer = &buffers_[spec.source_of(held.id)];
        held.ingress.headroom_limit = headroom[held.id];
        if (held.ingress.headroom_limit > held.buffer->capacity)
            throw std::invalid_argument("a switch's buffer is smaller than its ports' headroom");
        held.buffer->capacity -= held.ingress.headroom_limit;
    }
}

Time HeldPorts::next_failure(LinkId link, std::size_t from_change) const {
    const auto next = std::ranges::lower_bound(failures_, std::pair(link, from_change));
    return next != failures_.end() && next->first == link ? site_.spec.changes[next->second].at : sim::never;
}

const Configured<QueueType>& HeldPorts::model_of(Held& held) {
    const Configured<QueueType>& model = *ports_.profile(held.port->profile).model;
    if (!held.model) held.model = model.make_state(ports_.memory());
    return model;
}

void HeldPorts::complete(const Port& port, Time end, PortResult& result) const {
    const Held& held = held_[port.held_number];
    result.max_queue_bytes = held.most_bytes;
    result.pauses = held.pauses;
    result.paused = held.paused_for + (end - std::min(end, held.paused_since));
}

std::vector<PauseFact> HeldPorts::pause_facts() {
    std::vector<PauseFact> facts;
    const Time now = site_.now();
    std::map<std::pair<PortId, PortId>, std::uint64_t> stuck_bytes;
    for (Held& held : held_) {
        if (held.paused_since == sim::never) continue;
        if (held.port->free_at + ports_.profile(held.port->profile).delay < now)
            facts.push_back({PauseFact::silent, held.id});
        if (!held.buffer) continue;
        for_data_lanes(held, [&](std::uint32_t, const Lane& lane) {
            for (std::uint32_t number = lane.first; number; number = cells_[number].next()) {
                Cell& cell = cells_[number];
                if (cell.packet.port != none) stuck_bytes[{cell.packet.port, held.id}] += bytes_of(held, cell.packet);
            }
        });
    }
    std::map<PortId, std::uint64_t> stuck_by_ingress;
    for (const auto& [ports, bytes] : stuck_bytes) stuck_by_ingress[ports.first] += bytes;
    for (const auto& [ports, bytes] : stuck_bytes) {
        const Held& ingress = held_[number_of_[ports.first]];
        if (ingress.ingress.pausing && ingress.last_frame_arrives < now &&
            stuck_by_ingress[ports.first] == ingress.ingress.bytes()) {
            facts.push_back({PauseFact::waits_for, ports.first ^ 1, ports.second});
        }
    }
    return facts;
}

}  // namespace fmsim::models
