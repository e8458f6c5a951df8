#pragma once

#include <utility>
#include <vector>

#include "models/links/deadlock.h"
#include "models/links/lane_table.h"
#include "models/links/ports.h"
#include "models/links/rate_schedule.h"
#include "models/links/shared_buffer.h"

namespace fmsim::models {

/// The ports that cannot know a packet's departure when it arrives: those with a queue model, a shared buffer, pause,
/// telemetry or a place in the schedule. They keep their packets, and pay an event for each that had to wait.
class HeldPorts {
public:
    /// `switches_inspect`: some flow needs switches to mark by a ramp, or to add telemetry.
    HeldPorts(Site& site, const Topology& topology, Ports& ports, bool switches_inspect);

    void enqueue(Port& port, const Event& packet);
    void on_port_free(const Event& event);
    void on_pause(const Event& event);
    void on_resume(const Event& event);
    /// Follows the topology, in which the spec's `change` has just altered the link of `port`.
    void on_link_change(Port& port, std::size_t change);

    const RateSchedule& rates() const { return rates_; }
    bool any() const { return !held_.empty(); }
    /// These start to fetch what a packet for `port` will need, and a `port_free` event.
    void prefetch(const Port& port) const {
        if (port.held) prefetch(held_[port.held_number]);
    }
    void prefetch_next_packet(PortId id) const {
        const Held& held = held_[number_of_[id]];
        prefetch(held);
        __builtin_prefetch(held.port);
        if (held.data.first) __builtin_prefetch(&cells_[held.data.first]);
    }

    bool is_paused(const Port& port) const { return held_[port.held_number].paused_since != sim::never; }
    Backlog backlog(const Port& port) const { return held_[port.held_number].backlog; }
    /// When `bytes` that begin to leave at `from` have left. That is `at_present_rate`, unless the rate changes sooner.
    Time sent_by(const Port& port, Time from, std::uint64_t bytes, Time at_present_rate) const {
        const Held& held = held_[port.held_number];
        return at_present_rate <= held.rate_changes_at ? at_present_rate : rates_.sent_by(held.id, from, bytes);
    }
    /// Fills in what only a held port knows.
    void complete(const Port& port, Time end, PortResult& result) const;
    std::uint64_t packets_held() const { return cells_.in_use(); }
    std::vector<PauseFact> pause_facts();

    void save(Archive& archive);
    void load(Archive& archive);

private:
    class ModelView;

    /// A waiting packet, in one cache line: the heading that brought it here is spent, and holds the port's notes.
    /// For a queue model, its `time` is when it came.
    struct Cell {
        Event packet;

        std::uint32_t& next() { return packet.count; }
    };

    struct alignas(64) Held {
        Port* port;
        /// Null at a host, and where switches have none.
        SharedBuffer* buffer = nullptr;
        Backlog backlog;
        std::uint64_t most_bytes = 0;
        Time wake_at = sim::never;
        Time paused_since = sim::never;
        /// The link's next failure.
        Time fails_at = sim::never;
        Time rate_changes_at = sim::never;
        PortId id;
        bool at_switch = false;
        bool down = false;
        /// RoCE's acknowledgements in a fabric with shared buffers: they go first, and no pause holds them.
        Lane control;
        /// The only lane, if there is no queue model.
        Lane data;
        IngressAccount ingress;

        /// The queue model's state and lanes, made for its first packet.
        void* model = nullptr;
        LaneTable lanes;
        Time last_frame_arrives{};
        Time paused_for{};
        std::uint64_t pauses = 0;
    };

    static void prefetch(const Held& held) {
        __builtin_prefetch(&held);
        __builtin_prefetch(&held.data);
    }
    void give_buffers();
    /// By the order of the changes and not their times: a link may come up and fail again in one instant.
    Time next_failure(LinkId link, std::size_t from_change) const;
    const Configured<QueueType>& model_of(Held& held);
    /// Calls `visit` with the number of each lane of data that may hold packets, and the lane.
    static void for_data_lanes(Held& held, auto visit) {
        if (!held.model) visit(0u, held.data);
        for (LaneTable::Entry* entry : held.lanes.in_order()) visit(entry->number, entry->lane);
    }

    bool mark(Held& held, Event& packet);
    /// Whether the port marks an arriving packet, whatever a queue model says.
    bool port_marks(const Held& held, const Event& packet);
    bool make_room(Held& held, const Event& packet, std::uint32_t bytes);
    void enqueue_by_model(Held& held, Event packet, std::uint32_t bytes);
    Event& push(Held& held, Lane& lane, const Event& packet);
    /// The cell lasts until the next push.
    Cell& pop(Held& held, Lane& lane);
    void discard(Held& held, Lane& lane);
    void release_room(Held& held, Cell& cell);

    bool can_send(const Held& held) const {
        return held.control.first || (held.backlog.packets && held.paused_since == sim::never);
    }
    void serve(Held& held);
    void send_next(Held& held);
    void send_by_model(Held& held);
    void transmit(Held& held, const Event& packet);
    void update_pause(Held& ingress);
    void end_pause(Held& held);

    std::uint32_t bytes_of(const Held& held, const Event& packet) const {
        return packet.bytes + ports_.profile(held.port->profile).overhead_bytes;
    }
    bool is_control(const Event& packet) const { return has_buffers_ && is_roce_control(packet.kind); }
    Held* ingress_of(const Event& packet) {
        return has_pfc_ && packet.port != none ? &held_[number_of_[packet.port]] : nullptr;
    }
    void archive_lane_states(Archive& archive, Held& held);
    void archive_held(Archive& archive, Held& held);

    Site& site_;
    const Topology& topology_;
    Ports& ports_;
    const bool has_buffers_;
    const bool has_pfc_;
    const RateSchedule rates_;
    /// With the number of the change; sorted.
    std::vector<std::pair<LinkId, std::size_t>> failures_;
    sim::LargeVector<Held> held_;
    /// By PortId.
    sim::LargeVector<std::uint32_t> number_of_;
    /// By node.
    std::vector<SharedBuffer> buffers_;
    Pool<Cell> cells_;
};

}  // namespace fmsim::models
