// Which ports are queued, what they start with, and how they leave.
#include <algorithm>
#include <limits>
#include <stdexcept>

#include "models/switch/queued_ports.h"

namespace fmsim::models {
namespace {

bool any_trims(const NetworkSpec& spec) { return std::ranges::any_of(spec.switches, &SwitchSpec::trims); }
bool any_buffer(const NetworkSpec& spec) { return std::ranges::any_of(spec.switches, &SwitchSpec::buffer_bytes); }

bool has_control_queues(const NetworkSpec& spec) {
    const auto needs_one = [](const TransportSpec& transport) { return transport.traits.needs_control_queue; };
    return any_buffer(spec) || any_trims(spec) || std::ranges::any_of(spec.listed_transports(), needs_one);
}

/// Whether some flow needs switches to mark by a ramp, or to add telemetry.
bool switches_inspect(const NetworkSpec& spec) {
    return std::ranges::any_of(spec.transports, [](const TransportSpec& transport) {
        return transport.traits.has_ramp() || transport.traits.wants_telemetry;
    });
}

}  // namespace

QueuedPorts::QueuedPorts(RankContext& rank, const Topology& topology, Ports& ports, NodeBandwidths& bandwidths)
    : rank_(rank),
      topology_(topology),
      ports_(ports),
      bandwidths_(bandwidths),
      slots_(rank.spec.classes_in_use()),
      releases_nics_(slots_.size() > 1 || bandwidths.any()),
      classed_(releases_nics_ || any_trims(rank.spec)),
      all_are_queued_(classed_ || has_control_queues(rank.spec) || rank.spec.is_steered()),
      control_flag_(has_control_queues(rank.spec) ? flag::control : 0),
      rates_(rank.spec) {
    const NetworkSpec& spec = rank.spec;
    for (const SwitchSpec& profile : spec.switches) {
        if (!profile.weights.empty() && profile.weights.size() <= slots_.class_in(slots_.size() - 1))
            throw std::invalid_argument("a traffic class has no weight");
    }
    for (std::size_t number = 0; number < spec.changes.size(); ++number) {
        const LinkChange& change = spec.changes[number];
        if (change.kind == LinkChange::Kind::down && change.at < spec.duration)
            failures_.emplace_back(change.link, number);
    }
    std::ranges::sort(failures_);
    if (any_buffer(spec)) buffers_.resize(spec.nodes.size());
}

void QueuedPorts::adopt(std::span<const NodeId> nodes) {
    const NetworkSpec& spec = rank_.spec;
    std::vector<bool> scheduled(spec.links.size());
    for (const LinkChange& change : spec.changes) scheduled[change.link] = true;
    const std::size_t next_change =
        std::ranges::lower_bound(spec.changes, rank_.now(), {}, &LinkChange::at) - spec.changes.begin();
    const std::uint32_t largest = largest_packet_bytes(spec);
    const bool inspects = switches_inspect(spec);
    if (all_are_queued_) queued_.resize(ports_.all().size());
    for (const NodeId node : nodes) {
        const bool at_switch = topology_.forwards(node);
        for (Port& port : ports_.of(node)) {
            const PortId id = ports_.id_of(port);
            const PortProfile& link = ports_.profile(port.profile);
            // A FIFO port counts its waiting bytes in 32 bits.
            constexpr std::uint64_t fifo_bytes = std::numeric_limits<std::int32_t>::max();
            const bool vast =
                link.limit.bytes > fifo_bytes && link.limit.packets > fifo_bytes / (largest + link.overhead_bytes);
            const LinkProfile& first = spec.profile_of(id);
            const bool is_irregular = first.may_stall() || first.jitter > Time{} || first.has_bursts();
            port.queued = all_are_queued_ || link.model || vast || scheduled[id / 2] || is_irregular ||
                          (at_switch && (inspects || spec.switch_at(node).marking == Marking::all));
            if (!port.queued) continue;
            number_of_.resize(2 * spec.links.size());
            number_of_[id] = port.queued_number = take_place(port);
            queued_[port.queued_number] = {.fails_at = next_failure(id / 2, next_change),
                                           .at_switch = at_switch,
                                           .has_model = link.model != nullptr,
                                           .down = !topology_.is_up(id / 2),
                                           .rate_changes_at = rates_.next_change(id, rank_.now() - Time{1}),
                                           .id = id,
                                           .first_of_node = ports_.index_of(ports_.of(node, 0)),
                                           .profile = &spec.switch_at(node)};
            note_regularity(queued_[port.queued_number]);
        }
    }
    if (!any()) return;
    for (Port& port : ports_.all()) {
        if (port.queued) queued_[port.queued_number].port = &port;
    }
    higher_queues_.resize(queued_.size() * (slots_.size() - 1));
    if (classed_) leads_.resize(queued_.size() * slots_.size());
    for (const PortId id : spec.record.ports) {
        if (rank_.owns(spec.source_of(id)) && !spec.is_scale_up(id / 2) && ports_.find(id).queued)
            ports_.find(id).watched = true;
    }
    if (buffers_.empty()) return;
    const std::vector<PortHeadroom> headroom = spec.has_pfc() ? headroom_of_ports(spec) : std::vector<PortHeadroom>();
    for (const NodeId node : nodes) give_buffer(node, headroom);
}

std::uint32_t QueuedPorts::take_place(const Port& port) {
    if (all_are_queued_) return ports_.index_of(port);
    if (vacant_.empty()) {
        queued_.emplace_back();
        return static_cast<std::uint32_t>(queued_.size() - 1);
    }
    const std::uint32_t place = vacant_.back();
    vacant_.pop_back();
    return place;
}

void QueuedPorts::give_buffer(NodeId node, std::span<const PortHeadroom> headroom) {
    const NetworkSpec& spec = rank_.spec;
    const SwitchSpec& profile = spec.switch_at(node);
    buffers_[node] = {.capacity = profile.buffer_bytes,
                      .reserve_bytes = profile.reserve_bytes,
                      .resume_gap_bytes = profile.resume_gap_bytes,
                      .headroom_only_when_full = profile.headroom.only_when_full};
    for (const Port& port : ports_.of(node)) {
        QueuedPort& queued = queued_[port.queued_number];
        if (topology_.forwards(port.peer) && spec.switch_at(port.peer).pfc) {
            if (topology_.edges(port.peer).size() > max_pfc_ports)
                throw std::invalid_argument("a switch with PFC has too many ports");
            queued.number_at_peer = static_cast<std::uint16_t>(topology_.number_of(queued.id ^ 1));
        }
        if (!queued.at_switch || queued.profile->buffer_bytes == 0) continue;
        queued.buffer = &buffers_[node];
        for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
            if (!(queued.profile->pfc >> slots_.class_in(slot) & 1)) continue;
            queued.lossless |= only(slot);
            const std::uint64_t set_aside = headroom[queued.id].bytes + profile.reserve_bytes;
            if (set_aside > queued.buffer->capacity)
                throw std::invalid_argument("a switch's buffer is smaller than its ports' headroom");
            queued.buffer->capacity -= set_aside;
            IngressAccount& account = queue_of(queued, slot).ingress;
            account.alpha = profile.ports_of(spec.profile_of(queued.id ^ 1).rate).alpha.value_or(profile.alpha);
            // A driver may make a link faster or longer, or packets larger, and the class must stay lossless.
            account.headroom_limit =
                spec.is_steered() && profile.headroom.is_automatic ? unreachable : headroom[queued.id].bytes;
        }
    }
}

void QueuedPorts::release(std::span<const NodeId> nodes) {
    const auto forget_packets = [&](std::uint32_t, const Lane& lane) {
        for (Cell* cell = lane.first; cell; cell = cell->next()) {
            rank_.discard_extension(cell->packet);
            cells_.give_back(cell);
        }
    };
    for (const NodeId node : nodes) {
        for (const Port& port : ports_.of(node)) {
            if (!port.queued) continue;
            QueuedPort& queued = queued_[port.queued_number];
            forget_packets(none, queued.control);
            for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
                ClassQueue& queue = queue_of(queued, slot);
                for_lanes(queue, forget_packets);
                queue.lanes.clear(lane_memory_);
                queue = {};
            }
            if (classed_) std::ranges::fill(leads_of(queued), 0);
            queued = {};
            if (!all_are_queued_) vacant_.push_back(port.queued_number);
        }
    }
    cells_.shrink();
    if (std::ranges::any_of(queued_, &QueuedPort::port)) return;
    queued_ = decltype(queued_)();
    higher_queues_ = decltype(higher_queues_)();
    leads_.clear();
    vacant_.clear();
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
