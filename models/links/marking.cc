#include "models/links/marking.h"

#include <algorithm>

#include "models/core/wire_time.h"

namespace fmsim::models {

Backlog room_in(const QueueSpec& queue, const SwitchSpec& switches, bool at_switch) {
    if (!at_switch || switches.buffer_bytes == 0) return as_bound(queue.limit);
    const Backlog limit = queue.limits_shared_buffer ? as_bound(queue.limit) : Backlog{unreachable, unreachable};
    // Without pause, a queue may not outgrow what is still free.
    return {limit.packets, std::min(limit.bytes, switches.buffer_bytes / (switches.pfc ? 1 : 2))};
}

PortRamp scaled_ramp(const EcnRamp& ramp, BitRate rate) {
    const auto scaled = [&](std::uint64_t bytes) {
        if (ramp.per == BitRate{}) return bytes;
        const sim::Uint128 exact = sim::Uint128{bytes} * rate.bits_per_second / ramp.per.bits_per_second;
        return static_cast<std::uint64_t>(std::min<sim::Uint128>(exact, unreachable));
    };
    return {scaled(ramp.kmin_bytes), scaled(ramp.kmax_bytes)};
}

}  // namespace fmsim::models
