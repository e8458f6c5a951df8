#include "models/run/workload.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include <fmsim/models/wire_time.h>
#include "models/routing/route_walk.h"
#include "models/run/schedule.h"

namespace fmsim::models {
namespace {

/// More flows than this are sampled.
constexpr std::size_t most_flows_followed = 1 << 16;
/// A packet costs its ends about this much more than a switch on its way.
constexpr double end_weight = 2;

}  // namespace

double expected_packets(const NetworkSpec& spec, const FlowSpec& flow, BitRate line_rate) {
    if (flow.start >= spec.duration) return 0;
    const TransportTraits& transport = spec.traits_of(flow);
    double bytes = bytes_in(spec.duration - flow.start, transport.is_stream() ? transport.stream_rate : line_rate);
    if (flow.bytes) bytes = std::min(bytes, static_cast<double>(flow.bytes));
    return bytes / transport.payload_bytes + 1;
}

std::vector<std::int32_t> Workload::partition(int ranks) const {
    const double events = std::accumulate(load.begin(), load.end(), 0.0);
    const double picoseconds = std::min(seconds * 1e12, static_cast<double>(sim::never.count()) / 2);
    const Time span{static_cast<Time::rep>(picoseconds)};
    return sim::partition(load, channels, ranks, sim::ample_lookahead(events, span, ranks));
}

Workload::Workload(const Topology& topology, const Routes& routes)
    : load(topology.nodes(), 1), channels(channels_of(topology.spec())) {
    const NetworkSpec& spec = topology.spec();
    const RouteWalk walk(topology, routes);
    const std::size_t stride = spec.flows.size() / most_flows_followed + 1;
    std::vector<double> busy_seconds(2 * spec.links.size());
    std::vector<Topology::Edge> path;
    for (std::size_t first = 0; first < spec.flows.size(); first += stride) {
        // Not every stride-th flow, which could follow a pattern in the traffic.
        const auto id =
            static_cast<FlowId>(std::min(first + sim::mix(first) % stride, spec.flows.size() - std::size_t{1}));
        const FlowSpec& flow = spec.flows[id];
        const TransportTraits& transport = spec.traits_of(flow);
        const auto follow = [&](const Topology::Edge& edge) { path.push_back(edge); };
        path.clear();
        if (flow.start >= spec.duration || !walk(flow.from, flow.to, id, follow)) continue;
        BitRate narrowest{std::numeric_limits<std::uint64_t>::max()};
        double delay = 0;
        for (const Topology::Edge& edge : path) {
            narrowest.bits_per_second =
                std::min(narrowest.bits_per_second, topology.profile_of(edge.port).rate.bits_per_second);
            delay += in_seconds(topology.profile_of(edge.port).delay);
        }
        const double packets = expected_packets(spec, flow, narrowest);
        const double bytes = packets * transport.payload_bytes;
        double bytes_per_second =
            static_cast<double>((transport.is_stream() ? transport.stream_rate : narrowest).bits_per_second) / 8;
        if (transport.window_bytes && delay > 0)
            bytes_per_second = std::min(bytes_per_second, static_cast<double>(transport.window_bytes) / (2 * delay));
        seconds = std::max(seconds, in_seconds(flow.start) + bytes / bytes_per_second + 2 * delay);
        for (const Topology::Edge& edge : path) {
            const auto& edge_profile = topology.profile_of(edge.port);
            const auto rate = static_cast<double>(edge_profile.rate.bits_per_second);
            seconds = std::max(seconds, busy_seconds[edge.port] += static_cast<double>(stride) * bytes * 8 / rate);
        }
        if (transport.ack_bytes > 0) walk(flow.to, flow.from, id, follow);
        const double events = packets * static_cast<double>(stride);
        for (const Topology::Edge& edge : path) {
            load[edge.peer] += events;
            channels[edge.port / 2].traffic += events;
        }
        load[flow.from] += (end_weight - 1) * events;
        load[flow.to] += (end_weight - 1) * events;
    }
    if (spec.duration != sim::never && seconds > in_seconds(spec.duration)) {
        // The busiest link cannot carry all that is offered, and the others are taken to fare alike.
        for (double& events : load) events = 1 + (events - 1) * in_seconds(spec.duration) / seconds;
        for (sim::Channel& channel : channels) channel.traffic *= in_seconds(spec.duration) / seconds;
        seconds = in_seconds(spec.duration);
    }
}

}  // namespace fmsim::models
