#include "models/links/shared_buffer.h"

#include "models/core/event.h"
#include "models/core/wire_time.h"

namespace fmsim::models {

std::uint32_t largest_packet_bytes(const NetworkSpec& spec) {
    std::uint32_t largest = pause_frame_bytes;
    for (const TransportSpec& transport : spec.transports) {
        largest = std::max(largest, transport.payload_bytes + header_bytes(transport.kind));
    }
    return largest;
}

std::vector<std::uint64_t> headroom_bytes(const NetworkSpec& spec) {
    struct Extremes {
        Time delay;
        std::uint64_t fastest, slowest;
    };
    std::vector<Extremes> ports;
    for (PortId port = 0; port < 2 * spec.links.size(); ++port) {
        const LinkProfile& profile = spec.profile_of(port);
        ports.push_back({profile.delay, profile.rate.bits_per_second, profile.rate.bits_per_second});
    }
    for (const LinkChange& change : spec.changes) {
        if (change.kind != LinkChange::Kind::set) continue;
        for (const PortId id : {2 * change.link, 2 * change.link + 1}) {
            const LinkProfile& profile = spec.profiles[change.profiles[id % 2]];
            Extremes& port = ports[id];
            port = {std::max(port.delay, profile.delay), std::max(port.fastest, profile.rate.bits_per_second),
                    std::min(port.slowest, profile.rate.bits_per_second)};
        }
    }
    const std::uint32_t largest = largest_packet_bytes(spec);
    std::vector<std::uint64_t> headroom;
    for (PortId id = 0; id < ports.size(); ++id) {
        const Extremes &out = ports[id], &in = ports[id ^ 1];
        const double packet =
            largest + std::max(spec.profile_of(id).overhead_bytes, spec.profile_of(id ^ 1).overhead_bytes);
        // A round trip's bytes; what comes in while the frame waits for a packet and a frame ahead of it, and leaves;
        // the packet that caused the pause, the one being received, and the one that the neighbour has just begun.
        const double while_frame_leaves =
            (packet + 2 * pause_frame_bytes) * static_cast<double>(in.fastest) / static_cast<double>(out.slowest);
        const double bytes = bytes_in(out.delay + in.delay, {in.fastest}) + while_frame_leaves + 3 * packet;
        headroom.push_back(static_cast<std::uint64_t>(std::min(bytes, 1e13)) + 1);
    }
    return headroom;
}

std::uint64_t least_pfc_buffer_bytes(const NetworkSpec& spec) {
    const std::vector<std::uint64_t> headroom = headroom_bytes(spec);
    std::vector<std::uint64_t> needed(spec.nodes.size());
    std::uint64_t most = 0;
    for (PortId port = 0; port < 2 * spec.links.size(); ++port) {
        const NodeId node = spec.source_of(port);
        if (spec.nodes[node] == Role::forwarder) most = std::max(most, needed[node] += headroom[port]);
    }
    return most;
}

}  // namespace fmsim::models
