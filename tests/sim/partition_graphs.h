// Graphs for the partitioner's tests, and the measures of a cut.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

#include "sim/partition.h"

namespace fmsim::test {

using Owners = std::vector<std::int32_t>;

struct Graph {
    std::vector<double> load;
    std::vector<sim::Channel> channels;

    std::uint32_t size() const { return static_cast<std::uint32_t>(load.size()); }
    /// Returns the first of the new processes.
    std::uint32_t add(std::uint32_t count, double each = 1) {
        load.insert(load.end(), count, each);
        return size() - count;
    }
    void link(std::uint32_t a, std::uint32_t b, sim::Time delay, double traffic = 1) {
        channels.push_back({a, b, delay, traffic});
    }
    std::uint32_t add_ring(std::uint32_t count, sim::Time delay) {
        const auto first = add(count);
        for (std::uint32_t i = 0; i < count; ++i) link(first + i, first + (i + 1) % count, delay);
        return first;
    }
    /// Events pass both ways over a channel.
    void carry(std::size_t channel, double events) {
        channels[channel].traffic += 2 * events;
        load[channels[channel].a] += events;
        load[channels[channel].b] += events;
    }
};

/// Idle until it is given traffic.
struct FatTree : Graph {
    explicit FatTree(std::uint32_t k) : half(k / 2), pod_hosts(half * half), host_count(k * pod_hosts) {
        add(host_count, 0);
        edges = add(k * half, 0);
        aggregates = add(k * half, 0);
        cores = add(half * half, 0);
        const sim::Time delay = std::chrono::microseconds(1);
        for (std::uint32_t at = 0; at < k * half; ++at) {
            for (std::uint32_t i = 0; i < half; ++i) {
                link(edges + at, at * half + i, delay, 0);
                link(edges + at, aggregates + at / half * half + i, delay, 0);
                link(aggregates + at, cores + at % half * half + i, delay, 0);
            }
        }
    }

    /// Flows between random hosts of the first `pods`, each on a random shortest path.
    void add_flows(std::uint32_t pods, std::uint32_t count, std::mt19937& random) {
        const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
        while (count-- > 0) {
            const std::uint32_t ends[] = {below(pods * pod_hosts), below(pods * pod_hosts)};
            const std::uint32_t aggregate = below(half);
            const std::uint32_t core = below(half);
            for (const std::uint32_t host : ends) {
                carry(std::size_t{3} * host, 1);
                if (ends[0] / half != ends[1] / half) carry(3 * (host / half * half + aggregate) + 1, 1);
                if (ends[0] / pod_hosts != ends[1] / pod_hosts)
                    carry(3 * ((host / pod_hosts * half + aggregate) * half + core) + 2, 1);
            }
        }
    }

    /// Whole pods in turn, and the cores in turn.
    Owners by_pods(std::uint32_t ranks) const {
        Owners owners;
        for (const std::uint32_t count : {host_count, aggregates - edges, cores - aggregates, size() - cores})
            for (std::uint32_t i = 0; i < count; ++i) owners.push_back(static_cast<std::int32_t>(i * ranks / count));
        return owners;
    }

    std::uint32_t half, pod_hosts, host_count;
    std::uint32_t edges, aggregates, cores;  ///< The first of each tier.
};

/// Anything at all: idle and very heavy processes, loops, parallel channels, islands and zero delays.
inline Graph random_graph(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
    Graph graph;
    const auto size = below(40);
    for (std::uint32_t i = 0; i < size; ++i) graph.add(1, below(3) == 0 ? 0 : 1 << below(1 + seed % 30));
    for (auto i = below(1 + 3 * size); i > 0; --i) {
        const auto a = below(size);
        const auto b = below(size);
        const sim::Time delay{below(8) == 0 ? 0 : 1 << below(1 + seed % 20)};
        graph.link(a, b, delay, below(4));
    }
    return graph;
}

struct Cut {
    Cut(const Graph& graph, Owners owners) : rank_of(std::move(owners)) {
        for (const sim::Channel& channel : graph.channels) {
            if (rank_of.at(channel.a) == rank_of.at(channel.b)) continue;
            ++channels;
            traffic += channel.traffic;
            lookahead = std::min(lookahead, channel.delay);
        }
    }
    Cut(const Graph& graph, int ranks) : Cut(graph, sim::partition(graph.load, graph.channels, ranks)) {}

    double share(int rank, std::uint32_t first, std::uint32_t count) const {
        return static_cast<double>(std::count(rank_of.begin() + first, rank_of.begin() + first + count, rank)) / count;
    }

    Owners rank_of;
    int channels = 0;
    double traffic = 0;
    sim::Time lookahead = sim::never;
};

/// The most load that a rank with a speed has, over what its speed entitles it to.
inline double imbalance(const Graph& graph, const Owners& owners, const std::vector<double>& speeds) {
    std::vector<double> held(speeds.size());
    for (std::uint32_t process = 0; process < graph.size(); ++process) held.at(owners[process]) += graph.load[process];
    double most = 0;
    for (std::size_t rank = 0; rank < speeds.size(); ++rank)
        if (speeds[rank] > 0) most = std::max(most, held[rank] / speeds[rank]);
    return most == 0 ? 1 : most * std::reduce(speeds.begin(), speeds.end()) / std::reduce(held.begin(), held.end());
}

}  // namespace fmsim::test
