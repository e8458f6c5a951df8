#include "models/links/marking.h"

#include <algorithm>

#include "models/core/configured.h"
#include "models/core/event.h"
#include "models/core/wire_time.h"
#include "models/links/shared_buffer.h"

namespace fmsim::models {
namespace {

/// Scaled to a slower port, the ramp would lie within the first few packets.
constexpr BitRate slowest_ramp_rate{1'000'000'000};

/// A control that is ECN-capable unasked, as DCTCP is, is made for marks and is another algorithm without them.
bool needs_marks(const TransportSpec& transport, const Registry& registry) {
    const auto is_ecn_capable = [&](const ModelChoice& choice) {
        const Configured control(registry.congestion_controls(), choice);
        return control->ecn_capable(control.prototype());
    };
    return transport.kind == FlowKind::tcp && is_ecn_capable(transport.cc) && is_ecn_capable({transport.cc.name});
}

}  // namespace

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

DefaultMarks::DefaultMarks(const NetworkSpec& spec, const Registry& registry) : spec_(spec) {
    for (const TransportSpec& transport : spec.transports) {
        const std::uint32_t bytes = transport.payload_bytes + header_bytes(transport.kind);
        const bool meets_ramp = transport.kind == FlowKind::rdma ||
                                (transport.kind == FlowKind::tcp && spec.switches.marking == Marking::all);
        if (meets_ramp) ramp_packet_bytes_ = ramp_packet_bytes_ ? std::min(ramp_packet_bytes_, bytes) : bytes;
        if (needs_marks(transport, registry)) threshold_packet_bytes_ = std::max(threshold_packet_bytes_, bytes);
    }
    // One congested port gets half of the buffer. Under PFC, two senders are paused at a fifth, and marks must come
    // first.
    const std::uint64_t buffer = spec.switches.buffer_bytes;
    if (buffer)
        share_bytes_ = spec.switches.pfc ? (buffer - std::min(buffer, least_pfc_buffer_bytes(spec))) / 3 : buffer / 2;
}

bool DefaultMarks::applies(const LinkProfile& link, bool queue_marks) const {
    return spec_.switches.marking == Marking::automatic && !queue_marks && spec_.queues[link.queue].marks_by_default;
}

std::uint64_t DefaultMarks::room_bytes(const LinkProfile& link, bool at_switch, std::uint64_t packet_bytes) const {
    const Backlog room = room_in(spec_.queues[link.queue], spec_.switches, at_switch);
    const sim::Uint128 by_count = sim::Uint128{room.packets} * (packet_bytes + link.overhead_bytes);
    return static_cast<std::uint64_t>(std::min<sim::Uint128>(by_count, std::min(room.bytes, share_bytes_)));
}

PortRamp DefaultMarks::ramp(const LinkProfile& link, bool queue_marks) const {
    const EcnRamp& ramp = spec_.switches.ramp;
    if (spec_.switches.marking != Marking::all && !applies(link, queue_marks)) return {};
    if (!ramp.fits_port) return scaled_ramp(ramp, link.rate);
    const PortRamp scaled = scaled_ramp(ramp, {std::max(link.rate.bits_per_second, slowest_ramp_rate.bits_per_second)});
    const std::uint64_t highest_kmin = room_bytes(link, true, ramp_packet_bytes_) / 5 * 2;
    if (scaled.kmin_bytes <= highest_kmin) return scaled;
    return {highest_kmin, static_cast<std::uint64_t>(sim::Uint128{highest_kmin} * ramp.kmax_bytes / ramp.kmin_bytes)};
}

Backlog DefaultMarks::threshold(const LinkProfile& link, bool queue_marks) const {
    if (threshold_packet_bytes_ == 0 || !applies(link, queue_marks)) return {unreachable, unreachable};
    // Alizadeh et al. (SIGCOMM 2010) use 20 packets at 1 Gbps and 65 at 10 Gbps, which take 78 us, and ask for a
    // seventh of the round trip. Slow start needs the rest of the room.
    const double wanted = std::max({20.0 * threshold_packet_bytes_, bytes_in(std::chrono::microseconds(78), link.rate),
                                    bytes_in(2 * link.delay, link.rate) / 7});
    const double most = static_cast<double>(room_bytes(link, false, threshold_packet_bytes_)) / 5;
    return {unreachable, static_cast<std::uint64_t>(std::max(std::min(wanted, most), 1.0))};
}

}  // namespace fmsim::models
