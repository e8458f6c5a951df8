#include "sim/partition.h"

#include <unistd.h>

#include <algorithm>
#include <complex>
#include <cstdio>
#include <random>

#include "tests/sim/partition_graphs.h"
#include "tests/support/catch.h"

using namespace fmsim::sim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// Like a carrier's map: cities in clusters, joined by a tree of short links and some longer chords, with delays by
/// distance and traffic along paths of fewest hops.
Graph generated_map(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::uint32_t bound) { return static_cast<std::uint32_t>(random() % bound); };
    Graph map;
    map.add(150 + below(50), 0);
    std::vector<std::complex<double>> places;
    for (std::uint32_t city = 0; city < map.size(); ++city) {
        const double spread = city < 12 ? 1 : 0.15;
        const std::complex<double> offset{spread * below(3000), spread * below(3000)};
        places.push_back(city < 12 ? offset : places[below(12)] + offset);
    }
    std::vector<std::vector<std::size_t>> links_at(map.size());
    for (std::uint32_t city = 1; city < map.size(); ++city) {
        const auto kilometres = [&](std::uint32_t other) { return std::abs(places[other] - places[city]); };
        std::vector<std::uint32_t> earlier(city);
        std::iota(earlier.begin(), earlier.end(), 0);
        std::ranges::stable_sort(earlier, {}, kilometres);
        earlier.resize(city > 1 && below(3) == 0 ? 2 : 1);
        for (const auto other : earlier) {
            for (const auto end : {city, other}) links_at[end].push_back(map.channels.size());
            map.link(city, other, 5us * static_cast<int>(kilometres(other)), 0);
        }
    }
    for (std::uint32_t root = 0; root < map.size(); root += 4) {
        std::vector<std::uint32_t> order{root}, parent(map.size(), root), behind(map.size(), 1);
        std::vector<std::size_t> link_up(map.size(), map.channels.size());
        for (std::size_t next = 0; next < order.size(); ++next) {
            for (const auto link : links_at[order[next]]) {
                const auto city = map.channels[link].a + map.channels[link].b - order[next];
                if (city == root || link_up[city] < map.channels.size()) continue;
                link_up[city] = link;
                parent[city] = order[next];
                order.push_back(city);
            }
        }
        for (auto city = order.rbegin(); *city != root; ++city) {
            map.carry(link_up[*city], behind[*city]);
            behind[parent[*city]] += behind[*city];
        }
    }
    return map;
}

template <class Work>
long bytes_printed(Work work) {
    std::fflush(stdout);
    std::FILE* capture = std::tmpfile();
    const int original = dup(STDOUT_FILENO);
    dup2(fileno(capture), STDOUT_FILENO);
    work();
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
    const long length = lseek(fileno(capture), 0, SEEK_END);
    std::fclose(capture);
    return length;
}

}  // namespace

TEST_CASE("a small network is still cut, if ranks are asked for") {
    const std::vector<Channel> channels{{0, 1, Time{10'000'000}}, {1, 2, Time{20'000'000}}};
    const auto owners = partition(std::vector<double>{3, 2, 1}, channels, 2);
    CHECK(owners[0] != owners[2]);
}

TEST_CASE("a fat-tree is split evenly in every tier, and only at its core") {
    const std::uint32_t k = GENERATE(8, 16, 24);
    const int ranks = GENERATE(2, 4);
    const std::uint32_t half = k / 2;
    std::mt19937 random(k);
    Graph network;
    const auto hosts = network.add(k * half * half, 2);
    const auto edges = network.add(k * half, k);
    const auto aggregates = network.add(k * half, k);
    const auto cores = network.add(half * half, k);
    for (double& load : network.load) load *= 0.9 + static_cast<double>(random() % 200) / 1000;
    for (std::uint32_t at = 0; at < k * half; ++at) {
        for (std::uint32_t i = 0; i < half; ++i) {
            network.link(edges + at, hosts + at * half + i, 1us);
            network.link(edges + at, aggregates + at / half * half + i, 1us);
            network.link(aggregates + at, cores + at % half * half + i, 1us);
        }
    }
    const Cut cut(network, ranks);
    CAPTURE(k, ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        CHECK(cut.share(rank, hosts, k * half * half) == Approx(1.0 / ranks).epsilon(0.04));
        CHECK(cut.share(rank, aggregates, k * half) == Approx(1.0 / ranks).epsilon(0.04));
        CHECK(cut.share(rank, cores, half * half) == Approx(1.0 / ranks).epsilon(0.07));
    }
    CHECK(cut.channels <= 1.1 * k * half * half * (ranks - 1) / ranks);
}

TEST_CASE("long links are cut, even at some cost in balance") {
    Graph network;
    const auto west = network.add_ring(60, 1us);
    const auto east = network.add_ring(40, 1us);
    for (std::uint32_t i = 0; i < 10; ++i) network.link(west + i, east + i, 5ms);
    CHECK(Cut(network, 2).lookahead == 5ms);
}

TEST_CASE("ample lookahead is not lengthened at a cost in balance") {
    Graph network;
    const auto west = network.add_ring(60, 1ms);
    const auto east = network.add_ring(40, 1ms);
    network.link(west, east, 20ms);
    const auto cut_for = [&](double events_in_a_second) {
        return Cut(network, partition(network.load, network.channels, 2, ample_lookahead(events_in_a_second, 1s, 2)));
    };
    CHECK(cut_for(1e4).lookahead == 20ms);
    CHECK(imbalance(network, cut_for(1e8).rank_of, {1, 1}) <= 1.01);
}

TEST_CASE("a wide-area map is cut into compact parts of even load") {
    for (unsigned seed = 0; seed < 21; ++seed) {
        const Graph map = generated_map(seed);
        const auto ranks = static_cast<int>(2 + seed % 7);
        const Cut cut(map, partition(map.load, map.channels, ranks, 100us));
        CAPTURE(seed);
        CHECK(cut.channels <= 7 * ranks);
        CHECK(cut.lookahead >= 50us);
        CHECK(imbalance(map, cut.rank_of, std::vector<double>(ranks, 1)) <= 1.15);
    }
}

TEST_CASE("one long link to one remote node does not leave a rank idle") {
    Graph network;
    const auto ring = network.add_ring(100, 1us);
    network.link(ring, network.add(1), 10ms);
    CHECK(Cut(network, 2).share(0, ring, 100) == Approx(0.5).margin(0.03));
}

TEST_CASE("islands and stars are spread") {
    Graph islands;
    for (int i = 0; i < 6; ++i) islands.add_ring(10, 1us);
    CHECK(Cut(islands, 3).channels == 0);
    CHECK(Cut(islands, 3).share(2, 0, 60) == Approx(1.0 / 3));

    Graph star;
    star.add(100);
    for (std::uint32_t leaf = 1; leaf < 100; ++leaf) star.link(0, leaf, 1us);
    CHECK(Cut(star, 2).share(0, 0, 100) == Approx(0.5).margin(0.08));
}

TEST_CASE("any graph is partitioned quietly, the same each time, and never across zero delay") {
    int faults = 0;
    const long printed = bytes_printed([&] {
        for (unsigned seed = 0; seed < 300; ++seed) {
            const Graph network = random_graph(seed);
            const auto ranks = static_cast<int>(1 + seed * 7 % 23);
            const Cut cut(network, ranks);
            const auto out_of_range = [&](int rank) { return rank < 0 || rank >= ranks; };
            if (cut.lookahead == Time{0} || std::ranges::any_of(cut.rank_of, out_of_range) ||
                cut.rank_of != Cut(network, ranks).rank_of)
                ++faults;
        }
    });
    CHECK(faults == 0);
    CHECK(printed == 0);
}
