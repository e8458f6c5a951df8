#include "models/partitioning.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmsim/models/wire_time.h>
#include "models/run/workload.h"

namespace fmsim::models {
namespace {

// Costs in seconds, rounded against more ranks: docs/performance.md has the measurements.
constexpr double event_cost = 20e-9;
constexpr double crossing_cost = 20e-9;
constexpr double window_cost = 2e-6;
constexpr double rank_start_cost = 4e-3;
constexpr double search_cost_per_link = 10e-9;
/// More ranks must be expected to take at most this share of the time of fewer.
constexpr double worthwhile = 0.85;

Partition describe(const Workload& workload, int ranks) {
    Partition partition{workload.partition(ranks)};
    for (std::size_t link = 0; link < workload.channels.size(); ++link) {
        const sim::Channel& channel = workload.channels[link];
        if (partition.owners[channel.a] == partition.owners[channel.b]) continue;
        ++partition.cut_links;
        if (channel.delay < partition.lookahead) partition.limiting_link = link;
        partition.lookahead = std::min(partition.lookahead, channel.delay);
    }
    return partition;
}

double expected_seconds(const Workload& workload, int ranks, double events) {
    const Partition partition = describe(workload, ranks);
    std::vector<double> cost(ranks);
    for (std::size_t node = 0; node < workload.load.size(); ++node)
        cost[partition.owners[node]] += workload.load[node] * event_cost;
    for (const sim::Channel& channel : workload.channels) {
        if (partition.owners[channel.a] == partition.owners[channel.b]) continue;
        for (const NodeId end : {channel.a, channel.b})
            cost[partition.owners[end]] += channel.traffic * crossing_cost / 2;
    }
    const double windows = std::min(events, workload.seconds / in_seconds(partition.lookahead));
    // Each window waits for its busiest rank, which has a few standard deviations more than its share.
    const double unevenness = 4 * std::sqrt(events * windows / ranks) * event_cost;
    return *std::ranges::max_element(cost) + unevenness + windows * window_cost * std::log2(ranks) +
           rank_start_cost * std::sqrt(ranks);
}

}  // namespace

Partition partition_for(const NetworkSpec& spec, int ranks) {
    if (ranks == 1) return {std::vector<std::int32_t>(spec.nodes.size())};
    const Topology topology(spec);
    return describe(Workload(topology, Routes(topology, destinations_of(spec))), ranks);
}

std::uint64_t route_bytes(const NetworkSpec& spec) {
    return Routes::size_for(Topology(spec), destinations_of(spec)).bytes;
}

int choose_ranks(const NetworkSpec& spec, int cores) {
    if (cores < 2) return 1;
    BitRate fastest;
    for (const LinkProfile& link : spec.profiles)
        fastest.bits_per_second = std::max(fastest.bits_per_second, link.rate.bits_per_second);
    double packets = 0;
    for (const FlowSpec& flow : spec.flows) packets += expected_packets(spec, flow, fastest);
    // Looking closer costs routes and partitions of its own, so the run must promise to dwarf them.
    constexpr double events_per_packet = 10;
    const double rough_seconds = packets * events_per_packet * event_cost;
    if (rough_seconds < 8 * rank_start_cost) return 1;
    const Topology topology(spec);
    const std::vector<bool> destinations = destinations_of(spec);
    const auto searched_links =
        static_cast<double>(Routes::size_for(topology, destinations).searches * spec.links.size());
    if (rough_seconds < 5 * searched_links * search_cost_per_link) return 1;

    const Workload workload(topology, Routes(topology, destinations));
    const double events = std::accumulate(workload.load.begin(), workload.load.end(), 0.0);
    int best = 1;
    double best_seconds = events * event_cost;
    for (int ranks = 2; best < cores; ranks = std::min(2 * ranks, cores)) {
        const double seconds = expected_seconds(workload, ranks, events);
        if (seconds > worthwhile * best_seconds) break;
        best = ranks;
        best_seconds = seconds;
    }
    return best;
}

}  // namespace fmsim::models
