// Which ports are queued, and what they start with.
#include <algorithm>
#include <limits>
#include <stdexcept>

#include "models/switch/queued_ports.h"

namespace fmsim::models {
namespace {

bool any_trims(const NetworkSpec& spec) { return std::ranges::any_of(spec.switches, &SwitchSpec::trims); }
bool any_buffer(const NetworkSpec& spec) { return std::ranges::any_of(spec.switches, &SwitchSpec::buffer_bytes); }

/// Whether some flow needs switches to mark by a ramp, or to add telemetry.
bool switches_inspect(const NetworkSpec& spec) {
    return std::ranges::any_of(spec.transports, [](const TransportSpec& transport) {
        return transport.traits.default_marks == DefaultMarks::ramp || transport.traits.wants_telemetry;
    });
}

}  // namespace

QueuedPorts::QueuedPorts(RankContext& rank, const Topology& topology, Ports& ports, NodeBandwidths& bandwidths)
    : rank_(rank),
      topology_(topology),
      ports_(ports),
      bandwidths_(bandwidths),
      slots_(rank.spec.classes_in_use()),
      classed_(slots_.size() > 1 || any_trims(rank.spec) || bandwidths.any()),
      control_flag_(any_buffer(rank.spec) || any_trims(rank.spec) ? flag::control : 0),
      rates_(rank.spec) {
    const NetworkSpec& spec = rank.spec;
    for (const SwitchSpec& profile : spec.switches) {
        if (!profile.weights.empty() && profile.weights.size() <= slots_.class_in(slots_.size() - 1))
            throw std::invalid_argument("a traffic class has no weight");
    }
    std::vector<bool> scheduled(spec.links.size());
    for (std::size_t number = 0; number < spec.changes.size(); ++number) {
        const LinkChange& change = spec.changes[number];
        scheduled[change.link] = true;
        if (change.kind == LinkChange::Kind::down && change.at >= rank.now() && change.at < spec.duration)
            failures_.emplace_back(change.link, number);
    }
    std::ranges::sort(failures_);
    const std::uint32_t largest = largest_packet_bytes(spec);
    const bool all_are_queued = classed_ || any_buffer(spec), inspects = switches_inspect(spec);
    if (all_are_queued) queued_.reserve(ports.all().size());
    for (Port& port : ports.all()) {
        const PortId id = ports.ledger(port).id;
        const NodeId node = spec.source_of(id);
        const PortProfile& link = ports.profile(port.profile);
        // A FIFO port counts its waiting bytes in 32 bits.
        constexpr std::uint64_t fifo_bytes = std::numeric_limits<std::int32_t>::max();
        const bool vast =
            link.limit.bytes > fifo_bytes && link.limit.packets > fifo_bytes / (largest + link.overhead_bytes);
        const bool at_switch = topology.forwards(node);
        port.queued = all_are_queued || link.model || vast || scheduled[id / 2] ||
                      (at_switch && (inspects || spec.switch_at(node).marking == Marking::all));
        if (!port.queued) continue;
        number_of_.resize(2 * spec.links.size());
        number_of_[id] = port.queued_number = static_cast<std::uint32_t>(queued_.size());
        queued_.push_back({.port = &port,
                           .fails_at = next_failure(id / 2, 0),
                           .at_switch = at_switch,
                           .down = !topology.is_up(id / 2),
                           .has_model = link.model != nullptr,
                           .rate_changes_at = rates_.next_change(id, rank.now() - Time{1}),
                           .id = id,
                           .first_of_node = ports.index_of(ports.of(node, 0)),
                           .profile = &spec.switch_at(node)});
    }
    higher_queues_.resize(queued_.size() * (slots_.size() - 1));
    if (classed_) leads_.resize(queued_.size() * slots_.size());
    for (const PortId id : spec.record.ports) {
        if (rank.owns(spec.source_of(id)) && ports.find(id).queued) ports.find(id).watched = true;
    }
    if (any_buffer(spec)) give_buffers();
}

void QueuedPorts::give_buffers() {
    const NetworkSpec& spec = rank_.spec;
    for (NodeId node = 0; node < spec.nodes.size(); ++node)
        buffers_.push_back({spec.switch_at(node).buffer_bytes, spec.switch_at(node).alpha});
    const std::vector<std::uint64_t> headroom = spec.has_pfc() ? headroom_bytes(spec) : std::vector<std::uint64_t>();
    for (QueuedPort& queued : queued_) {
        const NodeId peer = queued.port->peer;
        if (topology_.forwards(peer) && spec.switch_at(peer).pfc) {
            if (topology_.edges(peer).size() > max_pfc_ports)
                throw std::invalid_argument("a switch with PFC has too many ports");
            queued.number_at_peer = static_cast<std::uint16_t>(topology_.number_of(queued.id ^ 1));
        }
        if (!queued.at_switch || queued.profile->buffer_bytes == 0) continue;
        queued.buffer = &buffers_[spec.source_of(queued.id)];
        for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
            if (!(queued.profile->pfc >> slots_.class_in(slot) & 1)) continue;
            queued.lossless |= only(slot);
            if (headroom[queued.id] > queued.buffer->capacity)
                throw std::invalid_argument("a switch's buffer is smaller than its ports' headroom");
            queued.buffer->capacity -= queue_of(queued, slot).ingress.headroom_limit = headroom[queued.id];
        }
    }
}

Time QueuedPorts::next_failure(LinkId link, std::size_t from_change) const {
    const auto next = std::ranges::lower_bound(failures_, std::pair(link, from_change));
    return next != failures_.end() && next->first == link ? rank_.spec.changes[next->second].at : sim::never;
}

void QueuedPorts::complete(const Port& port, Time end, PortResult& result) const {
    const QueuedPort& queued = queued_[port.queued_number];
    result.max_queue_bytes = queued.most_bytes;
    result.pauses = queued.pauses;
    result.paused = queued.paused_for + (end - std::min(end, queued.paused_since));
}

}  // namespace fmsim::models
