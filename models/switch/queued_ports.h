#pragma once

#include <memory_resource>
#include <utility>
#include <vector>

#include "models/core/block_pool.h"
#include "models/link/node_bandwidths.h"
#include "models/link/ports.h"
#include "models/link/rate_schedule.h"
#include "models/switch/deadlock.h"
#include "models/switch/queued_port.h"
#include "sim/prefetch.h"

namespace fmsim::models {

/// The ports that cannot know a packet's departure when it arrives: those with a queue model, classes, a shared buffer,
/// pause, telemetry, a node bandwidth, an irregular link or a place in the schedule. They keep their packets, and pay
/// an event for each that had to wait.
///
/// A packet is admitted, marked, queued, scheduled and sent, in that order. The functions of those steps are templates
/// on `classed`, so that a network with one class, no trimming and no node bandwidths pays for none of them.
class QueuedPorts {
public:
    QueuedPorts(RankContext& rank, const Topology& topology, Ports& ports, NodeBandwidths& bandwidths);

    void enqueue(Port& port, const Packet& packet) {
        if (classed_) [[unlikely]]
            return arrive<true>(queued_[port.queued_number], port, packet);
        arrive<false>(queued_[port.queued_number], port, packet);
    }
    void on_port_free(const Event& event);
    void on_pause(const Event& event);
    void on_resume(const Event& event);
    /// Follows the topology, in which the link of `port` has just changed. The spec's changes from `next_change` on are
    /// still to come.
    void on_link_change(Port& port, std::size_t next_change);

    RateSchedule& rates() { return rates_; }
    const ClassSlots& slots() const { return slots_; }
    /// Whether a port tells a NIC when a packet that it pulled has left the queue. With several classes or node
    /// bandwidths, the NIC cannot foresee that.
    bool releases_nics() const { return releases_nics_; }
    bool any() const { return !queued_.empty(); }
    /// These start to fetch what a packet for `port` will need, and a `port_free` event.
    void prefetch(const Port& port) const {
        // The port itself may still be on its way.
        if (all_are_queued_) return prefetch(queued_[ports_.index_of(port)]);
        if (port.queued) prefetch(queued_[port.queued_number]);
    }
    void prefetch_port(PortId id) const { prefetch(queued_[number_of_[id]]); }
    /// Some time after prefetch_port.
    void prefetch_next_packet(PortId id) const {
        const QueuedPort& queued = queued_[number_of_[id]];
        sim::prefetch(queued.port);
        sim::prefetch(queued.control.first ? queued.control.first : queued.first.fifo.first);
    }

    bool is_paused(const Port& port, std::uint32_t slot) const {
        return port.queued && (queued_[port.queued_number].paused & only(slot));
    }
    /// Whether a packet would find the queue of its class at its limit.
    bool is_full(const Port& port, std::uint32_t slot, std::uint32_t bytes);
    Backlog backlog(const Port& port) const { return queued_[port.queued_number].backlog; }
    /// When `bytes` that begin to leave at `from` have left. That is `at_present_rate`, unless the rate changes sooner.
    Time sent_by(const Port& port, Time from, std::uint64_t bytes, Time at_present_rate) const {
        const QueuedPort& queued = queued_[port.queued_number];
        if (queued.may_stall) [[unlikely]]
            return end_of(queued, from, bytes).at;
        return sent_by(queued, from, bytes, at_present_rate);
    }
    /// When the last packet has left any port. Port::free_at is later while the link's rate is 0.
    Time busy_until(const Port& port) const;
    /// What is still to leave at `time` of a packet that has left any port at `sending_until`.
    sim::Uint128 unsent_picobits(const Port& port, Time time, Time sending_until) const;
    /// Fills in what only a queued port knows.
    void complete(const Port& port, Time end, PortResult& result) const;
    std::uint64_t packets_waiting() const { return cells_.in_use(); }
    std::vector<PauseFact> pause_facts();

    void save(const NodeArchives& archives);
    void load(Archive& archive);
    /// After Ports::adopt, and before Ports::release.
    void adopt(std::span<const NodeId> nodes);
    void release(std::span<const NodeId> nodes);
    /// Whether a saved packet can have come to `node` as it says, and a saved event of a port can be handled.
    bool is_possible_ingress(const Packet& packet, NodeId node) const;
    bool expects(const Event& saved);

private:
    class ModelView;

    static void prefetch(const QueuedPort& queued) {
        sim::prefetch(&queued);
        sim::prefetch(&queued.control);
        sim::prefetch(&queued.first);
    }
    std::size_t number_of(const QueuedPort& queued) const { return &queued - queued_.data(); }
    template <bool classed = true>
    ClassQueue& queue_of(QueuedPort& queued, std::uint32_t slot) {
        return !classed || slot == 0 ? queued.first
                                     : higher_queues_[number_of(queued) * (slots_.size() - 1) + slot - 1];
    }
    template <bool classed = true>
    std::uint32_t slot_of(const Packet& packet) const {
        return classed ? slots_.slot_of(packet.traffic_class()) : 0;
    }
    /// What limits and marks judge by. Without classes, a port is one queue, in which control packets count too.
    template <bool classed>
    Backlog waiting_in(QueuedPort& queued, std::uint32_t slot) {
        return classed ? queue_of(queued, slot).fifo.backlog : queued.backlog;
    }
    bool is_control(const Packet& packet) const { return packet.flags & control_flag_; }
    std::uint32_t bytes_of(const QueuedPort& queued, const Packet& packet) const {
        return packet.bytes + ports_.profile(queued.port->profile).overhead_bytes;
    }
    Time sent_by(const QueuedPort& queued, Time from, std::uint64_t bytes, Time at_present_rate) const {
        return at_present_rate <= queued.rate_changes_at ? at_present_rate : rates_.sent_by(queued.id, from, bytes);
    }
    /// The port of the same switch whose neighbour a lossless packet came from; else null.
    QueuedPort* ingress_of(const QueuedPort& queued, const Packet& packet, std::uint32_t slot) {
        const bool is_lossless = (queued.lossless & only(slot)) && packet.ingress < Packet::pulled;
        return is_lossless ? &queued_[queued.first_of_node + packet.ingress] : nullptr;
    }
    /// Calls `visit` with the number of each lane of the class that may hold packets, and the lane.
    static void for_lanes(ClassQueue& queue, auto visit) {
        if (!queue.model) visit(0u, queue.fifo);
        for (LaneTable::Entry* entry : queue.lanes.in_order()) visit(entry->number, entry->lane);
    }

    // queued_ports.cc: the way of a packet.
    template <bool classed>
    [[gnu::flatten]] void arrive(QueuedPort& queued, Port& port, const Packet& arriving);
    template <bool classed>
    [[gnu::noinline, gnu::flatten]] void admit(QueuedPort& queued, Port& port, const Packet& arriving);
    template <bool classed>
    bool make_room(QueuedPort& queued, const PortProfile& link, const Packet& packet, std::uint32_t bytes);
    template <bool classed>
    void release_room(QueuedPort& queued, const Packet& packet, std::uint32_t bytes);
    template <bool classed>
    bool port_marks(QueuedPort& queued, const PortProfile& link, const Packet& packet);
    template <bool classed>
    bool port_marks_leaving(QueuedPort& queued, const Packet& packet);
    bool mark(QueuedPort& queued, Packet& packet);
    template <bool classed>
    [[gnu::noinline]] void admit_by_model(QueuedPort& queued, Packet packet, std::uint32_t bytes);
    /// These are for a packet that does not fit.
    template <bool classed>
    [[gnu::noinline]] void overflow(QueuedPort& queued, const PortProfile& link, const Packet& arriving,
                                    std::uint32_t bytes);
    void trim_or_drop(QueuedPort& queued, const Packet& packet);
    void drop(QueuedPort& queued, const Packet& packet);
    template <bool classed>
    Packet& push(QueuedPort& queued, Lane& lane, const Packet& packet, std::uint32_t bytes);
    void push(QueuedPort& queued, Lane& lane, const Packet& packet);
    /// The cell lasts until the next push.
    template <bool classed>
    Cell& pop(QueuedPort& queued, Lane& lane);
    void discard(QueuedPort& queued, Lane& lane);
    template <bool classed>
    bool can_send(const QueuedPort& queued) const {
        return queued.control.first ||
               (classed ? (queued.waiting & ~queued.paused) != 0 : queued.backlog.packets && !queued.paused);
    }
    template <bool classed>
    void serve(QueuedPort& queued);
    void serve(QueuedPort& queued) { classed_ ? serve<true>(queued) : serve<false>(queued); }
    bool control_goes_next(QueuedPort& queued);
    std::uint32_t next_class(const QueuedPort& queued);
    template <bool classed>
    void send_next(QueuedPort& queued);
    template <bool classed>
    [[gnu::noinline, gnu::flatten]] void send_due(QueuedPort& queued);
    /// Returns the bytes that it has sent.
    template <bool classed>
    [[gnu::noinline]] std::uint32_t send_by_model(QueuedPort& queued, std::uint32_t slot);
    template <bool classed>
    void transmit(QueuedPort& queued, Port& port, const Packet& packet);
    [[gnu::noinline]] bool survives_watch(QueuedPort& queued, const Packet& packet, Time at_link_rate);
    [[gnu::noinline]] void add_telemetry(const QueuedPort& queued, Packet& sent);
    void release_nic(const QueuedPort& queued, const Packet& packet, Time at);
    const QueueModel& model_of(QueuedPort& queued, ClassQueue& queue);
    std::span<double> leads_of(const QueuedPort& queued) {
        return std::span(leads_).subspan(number_of(queued) * slots_.size(), slots_.size());
    }

    // irregular_links.cc
    void note_regularity(QueuedPort& queued);
    /// For a port that is free. If nothing can leave now, the port counts as busy until something can.
    bool stalls(QueuedPort& queued);
    void end_stall(QueuedPort& queued);
    RateSchedule::End end_of(const QueuedPort& queued, Time from, std::uint64_t bytes) const;
    bool loses_next(const LinkProfile& link, PortLedger& ledger);
    void transmit_irregularly(QueuedPort& queued, const Packet& packet);

    // pause.cc
    void send_frame(QueuedPort& ingress, std::uint32_t slot);
    void end_pause(QueuedPort& queued, SlotSet slots);

    // queued_ports_setup.cc
    std::uint32_t take_place(const Port& port);
    void give_buffer(NodeId node, std::span<const PortHeadroom> headroom);
    /// By the order of the changes and not their times: a link may come up and fail again in one instant.
    Time next_failure(LinkId link, std::size_t from_change) const;

    // queued_ports_archive.cc
    void archive_lane_states(Archive& archive, ClassQueue& queue, std::uint32_t lanes);
    void archive_class(Archive& archive, QueuedPort& queued, ClassQueue& queue);
    void archive_port(Archive& archive, QueuedPort& queued);
    void save_port(Archive& archive, QueuedPort& queued);

    RankContext& rank_;
    const Topology& topology_;
    Ports& ports_;
    NodeBandwidths& bandwidths_;
    const ClassSlots slots_;
    const bool releases_nics_;
    const bool classed_;
    /// Then a port has the same number here as in Ports.
    const bool all_are_queued_;
    /// flag::control, in a network that honours it.
    const std::uint8_t control_flag_;
    RateSchedule rates_;
    /// With the number of the change; sorted.
    std::vector<std::pair<LinkId, std::size_t>> failures_;
    sim::LargeVector<QueuedPort> queued_;
    /// Places in that, unless all ports are queued.
    std::vector<std::uint32_t> vacant_;
    /// By port, and then by slot from 1.
    sim::LargeVector<ClassQueue> higher_queues_;
    /// By port and slot, in a network with classes: see least_served.
    std::vector<double> leads_;
    /// By PortId.
    sim::LargeVector<std::uint32_t> number_of_;
    /// By node.
    std::vector<SharedBuffer> buffers_;
    std::pmr::unsynchronized_pool_resource lane_memory_;
    BlockPool cells_{sizeof(Cell)};
};

}  // namespace fmsim::models
