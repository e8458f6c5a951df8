// Where a port begins to mark, when the scenario leaves that to fmsim or scales it by the port's rate.
#pragma once

#include <fmsim/models/registry.h>

#include <limits>

#include "models/spec.h"

namespace fmsim::models {

/// As a limit or threshold, in either unit.
inline constexpr std::uint64_t unreachable = std::numeric_limits<std::uint64_t>::max();

inline Backlog as_bound(QueueSize size) {
    return size.in_packets ? Backlog{size.amount, unreachable} : Backlog{unreachable, size.amount};
}

/// The most that can ever wait at a port, to within a packet.
Backlog room_in(const QueueSpec& queue, const SwitchSpec& switches, bool at_switch);

struct PortRamp {
    std::uint64_t kmin_bytes = unreachable;
    std::uint64_t kmax_bytes = unreachable;
};

PortRamp scaled_ramp(const EcnRamp& ramp, BitRate rate);

}  // namespace fmsim::models
