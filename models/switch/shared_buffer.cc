#include "models/switch/shared_buffer.h"

#include <fmsim/models/wire_time.h>
#include <bit>

#include "models/link/rate_trace.h"

namespace fmsim::models {

std::uint32_t largest_packet_bytes(const NetworkSpec& spec) {
    std::uint32_t largest = pause_frame_bytes;
    for (const TransportSpec& transport : spec.listed_transports())
        largest = std::max(largest, transport.traits.largest_packet_bytes());
    return largest;
}

std::vector<PortHeadroom> headroom_of_ports(const NetworkSpec& spec) {
    struct Extremes {
        Time delay;
        std::uint64_t fastest, slowest;
        /// Jitter, and a trace's opportunities, can bring this much time's bytes at once.
        Time bunching;
    };
    const auto extremes_of = [&](const LinkProfile& link) {
        const RateTrace* trace = link.trace == none ? nullptr : spec.rate_traces[link.trace].get();
        return Extremes{link.delay, (trace ? trace->highest_rate() : link.rate).bits_per_second,
                        link.rate.bits_per_second, link.jitter + (trace ? trace->grain() : Time{})};
    };
    std::vector<Extremes> ports;
    for (PortId port = 0; port < 2 * spec.links.size(); ++port) ports.push_back(extremes_of(spec.profile_of(port)));
    for (const LinkChange& change : spec.changes) {
        if (change.kind != LinkChange::Kind::set) continue;
        for (const PortId id : {2 * change.link, 2 * change.link + 1}) {
            const Extremes set = extremes_of(spec.profiles[change.profiles[id % 2]]);
            Extremes& port = ports[id];
            port = {std::max(port.delay, set.delay), std::max(port.fastest, set.fastest),
                    std::min(port.slowest, set.slowest), std::max(port.bunching, set.bunching)};
        }
    }
    // A node's own packet may wait for one on each of its other ports.
    std::vector<std::uint32_t> degrees(spec.bandwidths.size());
    for (PortId id = 0; id < ports.size() && !degrees.empty(); ++id) ++degrees[spec.source_of(id)];
    for (PortId id = 0; id < ports.size() && !degrees.empty(); ++id) {
        const NodeId node = spec.source_of(id);
        if (const std::uint64_t up = spec.bandwidths[node].up.bits_per_second)
            ports[id].slowest = std::clamp<std::uint64_t>(up / degrees[node], 1, ports[id].slowest);
    }
    const std::uint32_t largest = largest_packet_bytes(spec);
    std::vector<PortHeadroom> headroom;
    for (PortId id = 0; id < ports.size(); ++id) {
        const Extremes &out = ports[id], &in = ports[id ^ 1];
        const double packet =
            largest + std::max(spec.profile_of(id).overhead_bytes, spec.profile_of(id ^ 1).overhead_bytes);
        // A round trip's bytes; what comes in while the frame waits for a packet and a frame ahead of it, and leaves;
        // the packet that caused the pause, the one being received, and the one that the neighbour has just begun.
        const double while_frame_leaves =
            (packet + 2 * pause_frame_bytes) * static_cast<double>(in.fastest) / static_cast<double>(out.slowest);
        const double bytes =
            bytes_in(out.delay + in.delay + in.bunching, {in.fastest}) + while_frame_leaves + 3 * packet;
        const std::uint64_t needed = static_cast<std::uint64_t>(std::min(bytes, 1e13)) + 1;
        const Headroom& given = spec.switch_at(spec.source_of(id)).headroom;
        const double wanted = static_cast<double>(given.bytes) + given.delays * bytes_in(in.delay, {in.fastest});
        headroom.push_back({needed, given.is_automatic ? needed : static_cast<std::uint64_t>(std::min(wanted, 1e13))});
    }
    return headroom;
}

std::vector<std::uint64_t> pause_headroom_by_profile(const NetworkSpec& spec) {
    std::vector<std::uint64_t> most(spec.switches.size());
    if (!spec.has_pfc()) return most;
    const std::vector<PortHeadroom> headroom = headroom_of_ports(spec);
    const unsigned in_use = spec.classes_in_use();
    std::vector<std::uint64_t> needed(spec.nodes.size());
    for (PortId port = 0; port < 2 * spec.links.size(); ++port) {
        const NodeId node = spec.source_of(port);
        if (spec.nodes[node] != Role::forwarder) continue;
        const SwitchSpec& profile = spec.switch_at(node);
        needed[node] += (headroom[port].bytes + profile.reserve_bytes) * std::popcount(profile.pfc & in_use);
        most[spec.switch_profile(node)] = std::max(most[spec.switch_profile(node)], needed[node]);
    }
    return most;
}

}  // namespace fmsim::models
