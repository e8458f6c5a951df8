// The state of a port that keeps its packets.
#pragma once

#include "models/link/port.h"
#include "models/switch/lane_table.h"
#include "models/switch/scheduler.h"
#include "models/switch/shared_buffer.h"

namespace fmsim::models {

/// One traffic class of a port, in both its roles: what waits to leave by it, and what has come in by it.
struct ClassQueue {
    /// All of the class's packets. With a queue model they lie in `lanes`, and this only has their backlog.
    Lane fifo;
    IngressAccount ingress;
    /// The queue model's state, made for its first packet.
    OwnedState model;
    LaneTable lanes;
};

/// What every packet needs comes first.
struct alignas(64) QueuedPort {
    /// Null in a place that is vacant.
    Port* port = nullptr;
    /// Null at a host, and at a switch that has none.
    SharedBuffer* buffer = nullptr;
    /// Of all classes, and control packets.
    Backlog backlog;
    std::uint64_t most_bytes = 0;
    Time wake_at = sim::never;
    /// The link's next failure.
    Time fails_at = sim::never;
    /// Packet::ingress for what it sends.
    std::uint16_t number_at_peer = 0;
    SlotSet paused = 0;
    /// Kept only in a network with classes.
    SlotSet waiting = 0;
    SlotSet lossless = 0;
    bool at_switch = false;
    bool has_model = false;
    bool down : 1 = false;
    /// It may stall, or its link has jitter or bursts of loss now.
    bool is_irregular : 1 = false;
    /// See RateSchedule::may_stall.
    bool may_stall : 1 = false;

    Time rate_changes_at = sim::never;
    PortId id = none;
    /// The number of the node's first port, where all ports are queued.
    std::uint32_t first_of_node = 0;
    /// Packets with flag::control: they go first, take no room in the buffer, and no pause holds them.
    Lane control;
    const SwitchSpec* profile = nullptr;
    /// The control packets that have gone in a row while data waited.
    std::uint32_t control_run = 0;

    /// The lowest class in use. QueuedPorts keeps any others.
    ClassQueue first;

    /// Since when some class has been paused.
    Time paused_since = sim::never;
    Time paused_for{};
    std::uint64_t pauses = 0;
    Time last_frame_arrives{};
};

}  // namespace fmsim::models
