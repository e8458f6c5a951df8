#include "models/run/workload.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include <fmsim/models/wire_time.h>
#include "models/routing/route_walk.h"
#include "models/run/schedule.h"

namespace fmsim::models {
namespace {

/// A packet costs its ends about this much more than a switch on its way.
constexpr double end_weight = 2;

/// The ways that a sample of flows take, and the packets that get through.
class Paths {
public:
    struct Path {
        NodeId from, to;
        /// In ports_: where the data's way begins, where that of the acknowledgements does, and where it ends.
        std::size_t there, back, end;
        double packets;  ///< Of all the flows that it stands for.
    };

    Paths(const Topology& topology, const Routes& routes, const TrafficSample& flows)
        : spec_(topology.spec()), walk_(topology, routes), busy_seconds_(2 * spec_.links.size()) {
        flows.for_each([&](const NumberedFlow& flow, double weight) { follow(flow, weight); });
        if (seconds_ > in_seconds(spec_.duration)) share_full_links();
        busy_seconds_ = std::vector<float>();
    }

    std::span<const Path> paths() const { return paths_; }
    std::span<const PortId> ports(std::size_t first, std::size_t end) const {
        return std::span(ports_).subspan(first, end - first);
    }
    double seconds() const { return std::min(seconds_, in_seconds(spec_.duration)); }

private:
    void follow(const NumberedFlow& numbered, double weight) {
        const FlowSpec& flow = numbered.spec;
        const auto note = [&](const Topology::Edge& edge) { ports_.push_back(edge.port); };
        const std::size_t there = ports_.size();
        // Its chunks are few beside packets, and never cross to another rank.
        if (spec_.share_server(flow.from, flow.to)) return;
        if (!walk_(flow.from, flow.to, numbered.id, note)) return ports_.resize(there);
        const std::size_t back = ports_.size();
        if (spec_.traits_of(flow).ack_bytes > 0) walk_(flow.to, flow.from, numbered.id, note);
        paths_.push_back(
            {flow.from, flow.to, there, back, ports_.size(), weight * offer(flow, ports(there, back), weight)});
    }

    /// Adds a flow's bytes to its ports, and returns the packets that it would send by itself.
    double offer(const FlowSpec& flow, std::span<const PortId> path, double weight) {
        const TransportTraits& transport = spec_.traits_of(flow);
        BitRate rate{std::numeric_limits<std::uint64_t>::max()};
        double round_trip = 0;
        for (const PortId port : path) {
            const LinkProfile& profile = walk_.topology().profile_of(port);
            rate.bits_per_second = std::min(rate.bits_per_second, profile.rate.bits_per_second);
            round_trip += 2 * in_seconds(profile.delay);
        }
        if (transport.is_stream()) rate = transport.stream_rate;
        if (const double window_bits = 8 * static_cast<double>(transport.window_bytes);
            window_bits > 0 && window_bits < round_trip * static_cast<double>(rate.bits_per_second)) {
            rate.bits_per_second = 1 + static_cast<std::uint64_t>(window_bits / round_trip);
        }
        const double packets = expected_packets(spec_, flow, rate);
        const double bits = 8 * packets * transport.payload_bytes;
        seconds_ =
            std::max(seconds_, in_seconds(flow.start) + bits / static_cast<double>(rate.bits_per_second) + round_trip);
        for (const PortId port : path) {
            const double busy = bits / static_cast<double>(walk_.topology().profile_of(port).rate.bits_per_second);
            // The others that this flow stands for need not use this port.
            seconds_ = std::max(seconds_, busy_seconds_[port] + busy);
            busy_seconds_[port] += static_cast<float>(weight * busy);
        }
        return packets;
    }

    /// A link that is offered more than it can carry within the duration holds back all its flows alike.
    void share_full_links() {
        const double duration = in_seconds(spec_.duration);
        for (Path& path : paths_) {
            double longest = duration;
            for (const PortId port : ports(path.there, path.back))
                longest = std::max<double>(longest, busy_seconds_[port]);
            path.packets *= duration / longest;
        }
    }

    const NetworkSpec& spec_;
    RouteWalk walk_;
    std::vector<float> busy_seconds_;  ///< By port.
    std::vector<PortId> ports_;
    std::vector<Path> paths_;
    double seconds_ = 0;
};

}  // namespace

Workload::Workload(const Topology& topology, const Routes& routes, const TrafficSample& flows) {
    const Paths paths(topology, routes, flows);
    load.assign(topology.nodes(), 1);
    channels = channels_of(topology.spec());
    for (const Paths::Path& path : paths.paths()) {
        for (const PortId port : paths.ports(path.there, path.end)) {
            sim::Channel& channel = channels[port / 2];
            channel.traffic += path.packets;
            load[port % 2 == 0 ? channel.b : channel.a] += path.packets;
        }
        for (const NodeId end : {path.from, path.to}) load[end] += (end_weight - 1) * path.packets;
    }
    events = std::accumulate(load.begin(), load.end(), 0.0);
    seconds = paths.seconds();
}

std::vector<std::int32_t> Workload::partition(int ranks) const {
    const Time span{static_cast<Time::rep>(std::min(seconds, in_seconds(sim::never / 2)) * 1e12)};
    return sim::partition(load, channels, ranks, sim::ample_lookahead(events, span, ranks));
}

}  // namespace fmsim::models
