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

/// The marks that a network's ports make beside those of their queues.
class DefaultMarks {
public:
    DefaultMarks(const NetworkSpec& spec, const Registry& registry);

    /// The ramp of a switch's port: for RoCE, or under Marking::all for every ECN-capable packet.
    PortRamp ramp(const LinkProfile& link, bool queue_marks) const;
    /// From where any port marks ECN-capable TCP packets, in a network that carries DCTCP or its like.
    Backlog threshold(const LinkProfile& link, bool queue_marks) const;

private:
    bool applies(const LinkProfile& link, bool queue_marks) const;
    /// What a port's queue can count on, in bytes of packets of that size.
    std::uint64_t room_bytes(const LinkProfile& link, bool at_switch, std::uint64_t packet_bytes) const;

    const NetworkSpec& spec_;
    /// The full packets of the flows that the ramp marks, and the threshold; 0 where there are none.
    std::uint32_t ramp_packet_bytes_ = 0;
    std::uint32_t threshold_packet_bytes_ = 0;
    /// Of a shared buffer.
    std::uint64_t share_bytes_ = unreachable;
};

}  // namespace fmsim::models
