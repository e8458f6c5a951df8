#include "models/transports/ideal_times.h"

#include "models/core/wire_time.h"

namespace fmsim::models {
namespace {

using Wide = sim::Uint128;

Wide wide(Time time) { return static_cast<std::uint64_t>(time.count()); }
Time narrow(Wide picoseconds) { return picoseconds > wide(sim::max_time) ? sim::never : clamped_time(picoseconds); }
Wide time_on(const LinkProfile& link, std::uint32_t bytes) {
    return wide(wire_time(bytes + link.overhead_bytes, link.rate));
}

}  // namespace

Time cbr_offset(const Transport& transport, std::uint64_t number) {
    return sending_time(number * transport.payload_bytes, transport.rate);
}

BitRate note_ideal_times(const RouteWalk& walk, const FlowSpec& flow, std::uint32_t label, const Transport& transport,
                         SourceRecord& record) {
    const Topology& topology = walk.topology();
    const std::uint32_t header = header_bytes(transport.kind);
    const std::uint32_t full_bytes = transport.payload_bytes + header;
    const std::uint64_t full_packets = flow.bytes ? transport.packets_in(flow.bytes) - 1 : 0;
    const auto last_bytes = static_cast<std::uint32_t>(flow.bytes - full_packets * transport.payload_bytes) + header;

    // Each link stores and forwards. The full packets clear a link at the pace of the slowest link so far, and the last
    // packet leaves when both it has arrived and they have gone.
    Wide delay = 0, one_full = 0, one_empty = 0, slowest_full = 0, last_leaves = 0, sending = 0;
    BitRate line_rate;
    const bool arrives = walk(flow.from, flow.to, label, [&](const Topology::Edge& edge) {
        const LinkProfile& link = topology.profile_of(edge.port);
        if (line_rate == BitRate{}) line_rate = link.rate;
        const Wide full = time_on(link, full_bytes);
        const Wide last = time_on(link, last_bytes);
        delay += wide(link.delay);
        one_full += full;
        one_empty += time_on(link, header);
        slowest_full = std::max(slowest_full, full);
        last_leaves = std::max(last_leaves, full_packets ? one_full + (full_packets - 1) * slowest_full : 0) + last;
        sending = std::max(sending, full_packets * full + last);
    });
    if (!arrives) return topology.profile_of(topology.edges(flow.from).front().port).rate;

    Wide handshake = 0;
    if (transport.kind == FlowKind::cbr) {
        last_leaves = std::max(last_leaves, wide(cbr_offset(transport, full_packets)) + one_full);
    } else {
        Wide back = 0;
        const std::uint32_t ack_bytes = transport.kind == FlowKind::tcp ? header : roce_ack_bytes;
        walk(flow.to, flow.from, label, [&](const Topology::Edge& edge) {
            const LinkProfile& link = topology.profile_of(edge.port);
            back += wide(link.delay) + time_on(link, ack_bytes);
        });
        record.base_rtt = narrow(delay + one_full + back);
        if (transport.kind == FlowKind::tcp && transport.handshake) handshake = delay + one_empty + back;
    }
    if (flow.bytes) {
        record.ideal_fct = narrow(handshake + delay + last_leaves);
        record.ideal_send = narrow(sending);
    }
    return line_rate;
}

}  // namespace fmsim::models
