#include "models/partitioning.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmsim/models/wire_time.h>
#include "models/run/schedule.h"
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

Partition on_one_rank(const NetworkSpec& spec) { return {1, std::vector<std::int32_t>(spec.nodes.size())}; }

Partition describe(std::span<const sim::Channel> channels, std::vector<std::int32_t> owners, int ranks) {
    Partition partition{ranks, std::move(owners)};
    for (std::size_t link = 0; link < channels.size(); ++link) {
        const sim::Channel& channel = channels[link];
        if (partition.owners[channel.a] == partition.owners[channel.b]) continue;
        ++partition.cut_links;
        if (channel.delay < partition.lookahead) partition.limiting_link = link;
        partition.lookahead = std::min(partition.lookahead, channel.delay);
    }
    return partition;
}

Partition partition_of(const Workload& workload, int ranks) {
    return describe(workload.channels, workload.partition(ranks), ranks);
}

/// What it costs to start so many ranks and keep them in step.
double overhead_seconds(const Workload& workload, int ranks, Time lookahead) {
    const double windows = std::min(workload.events, workload.seconds / in_seconds(lookahead));
    // Each window waits for its busiest rank, which has a few standard deviations more than its share.
    const double unevenness = 4 * std::sqrt(workload.events * windows / ranks) * event_cost;
    return unevenness + windows * window_cost * std::log2(ranks) + rank_start_cost * std::sqrt(ranks);
}

double expected_seconds(const Workload& workload, const Partition& partition) {
    std::vector<double> cost(partition.ranks);
    for (std::size_t node = 0; node < workload.load.size(); ++node)
        cost[partition.owners[node]] += workload.load[node] * event_cost;
    for (const sim::Channel& channel : workload.channels) {
        if (partition.owners[channel.a] == partition.owners[channel.b]) continue;
        for (const NodeId end : {channel.a, channel.b})
            cost[partition.owners[end]] += channel.traffic * crossing_cost / 2;
    }
    return std::ranges::max(cost) + overhead_seconds(workload, partition.ranks, partition.lookahead);
}

/// Doubles the ranks, up to `cores`, while `seconds_on` them falls enough. Returns the last number that did.
int double_while_worthwhile(int ranks, double seconds, int cores, auto seconds_on) {
    while (ranks < cores) {
        const int more = std::min(2 * ranks, cores);
        const double then = seconds_on(more);
        if (then > worthwhile * seconds) break;
        ranks = more;
        seconds = then;
    }
    return ranks;
}

Partition best_partition(const NetworkSpec& spec, const Workload& workload, int cores) {
    std::map<int, Partition> tried{{1, on_one_rank(spec)}};
    const auto seconds_on = [&](int ranks) {
        if (!tried.contains(ranks)) tried.emplace(ranks, partition_of(workload, ranks));
        return expected_seconds(workload, tried.at(ranks));
    };
    const double alone = workload.events * event_cost;
    if (seconds_on(2) > worthwhile * alone) return std::move(tried.at(1));

    // A large network mostly divides as well among many ranks as among two, which spares the partitions in between.
    const Time lookahead = tried.at(2).lookahead;
    const double work = 2 * (seconds_on(2) - overhead_seconds(workload, 2, lookahead));
    const auto hoped_on = [&](int ranks) { return work / ranks + overhead_seconds(workload, ranks, lookahead); };
    int ranks = double_while_worthwhile(2, seconds_on(2), cores, hoped_on);
    if (worthwhile * seconds_on(ranks) > hoped_on(ranks))
        ranks = double_while_worthwhile(2, seconds_on(2), ranks, seconds_on);
    return std::move(tried.at(ranks));
}

}  // namespace

Partition partition_for(const NetworkSpec& spec, int ranks) {
    if (ranks == 1) return on_one_rank(spec);
    const Workload workload = [&] {
        const Topology topology(spec);
        return Workload(topology, Routes(topology, destinations_of(spec)));
    }();
    return partition_of(workload, ranks);
}

Partition partition_with(const NetworkSpec& spec, std::vector<std::int32_t> owners, int ranks) {
    return describe(channels_of(spec), std::move(owners), ranks);
}

std::uint64_t route_bytes(const NetworkSpec& spec) {
    return Routes::size_for(Topology(spec), destinations_of(spec)).bytes;
}

Partition choose_partition(const NetworkSpec& spec, int cores, const std::function<bool()>& wants_stop) {
    if (cores < 2) return on_one_rank(spec);
    const TrafficSample flows(spec);
    // Looking closer costs routes and partitions of its own, so the run must promise to dwarf them.
    constexpr double events_per_packet = 10;
    const double rough_seconds = flows.packets() * events_per_packet * event_cost;
    if (rough_seconds < 8 * rank_start_cost) return on_one_rank(spec);
    const Topology topology(spec);
    const Destinations destinations = destinations_of(spec);
    const auto searched_links =
        static_cast<double>(Routes::size_for(topology, destinations).searches * spec.links.size());
    if (rough_seconds < 5 * searched_links * search_cost_per_link) return on_one_rank(spec);

    const Workload workload(topology, Routes(topology, destinations, wants_stop), flows);
    if (wants_stop && wants_stop()) return on_one_rank(spec);
    return best_partition(spec, workload, cores);
}

}  // namespace fmsim::models
