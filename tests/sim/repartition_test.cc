#include "tests/sim/partition_graphs.h"
#include "tests/support/catch.h"

using namespace fmsim::sim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

using Speeds = std::vector<double>;

Owners after(const Graph& graph, const Owners& owners, const Speeds& speeds) {
    return repartition(graph.load, graph.channels, owners, speeds);
}

double moves(const Owners& before, const Owners& now) {
    return std::transform_reduce(before.begin(), before.end(), now.begin(), 0.0, std::plus{}, std::not_equal_to{});
}

FatTree busy_fat_tree(std::uint32_t k, std::uint32_t busy_pods, unsigned seed) {
    std::mt19937 random(seed);
    FatTree tree(k);
    tree.add_flows(busy_pods, 20 * busy_pods * tree.pod_hosts, random);
    return tree;
}

}  // namespace

TEST_CASE("load follows the ranks' speeds, by few moves and at little more crossing") {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::mt19937 random(seed);
        const FatTree tree = busy_fat_tree(16, 16, seed);
        const std::uint32_t ranks = 2 << seed % 3;
        Speeds speeds(ranks);
        for (double& speed : speeds) speed = 0.8 + static_cast<double>(random() % 400) / 1000;
        const Cut before(tree, tree.by_pods(ranks));
        const Cut now(tree, after(tree, before.rank_of, speeds));
        CAPTURE(seed);
        CHECK(imbalance(tree, now.rank_of, speeds) <= 1.01);
        CHECK(now.traffic <= 1.25 * before.traffic);
        double surplus = 0;
        for (const double speed : speeds)
            surplus += std::max(0.0, 1.0 / ranks - speed / std::reduce(speeds.begin(), speeds.end()));
        CHECK(moves(before.rank_of, now.rank_of) <= (1.5 * surplus + 0.01) * tree.size());
        CHECK(after(tree, now.rank_of, speeds) == now.rank_of);
    }
}

TEST_CASE("a hot spot is split between its pods, and the idle nodes stay") {
    const unsigned seed = GENERATE(range(0u, 10u));
    const FatTree tree = busy_fat_tree(16, 2, seed);
    const Owners before = tree.by_pods(2);
    const Cut now(tree, after(tree, before, {1, 1}));
    CAPTURE(seed);
    CHECK(imbalance(tree, now.rank_of, {1, 1}) <= 1.01);
    // Half the flows go from one pod to the other, each with an event either way.
    const double between_pods = 20 * 2 * tree.pod_hosts;
    CHECK(now.traffic <= 1.15 * between_pods);
    std::size_t idle_moved = 0;
    for (std::uint32_t node = 0; node < tree.size(); ++node)
        idle_moved += tree.load[node] == 0 && now.rank_of[node] != before[node];
    CHECK(idle_moved == 0);
}

TEST_CASE("a hot spot is spread over more ranks than it has switches") {
    Graph star;
    star.add(1, 0);
    for (std::uint32_t leaf = 1; leaf <= 200; ++leaf) {
        star.link(0, star.add(1, 20), 1us, 0);
        star.carry(leaf - 1, 1);
    }
    const Speeds speeds{1, 1, 1, 1};
    CHECK(imbalance(star, after(star, Owners(star.size()), speeds), speeds) <= 1.02);
}

TEST_CASE("ranks are emptied, and filled again from nothing") {
    const FatTree tree = busy_fat_tree(16, 16, 1);
    const Cut first(tree, tree.by_pods(4));

    const Owners on_two = after(tree, first.rank_of, {0, 1, 0, 1});
    CHECK(std::ranges::count(on_two, 0) + std::ranges::count(on_two, 2) == 0);
    CHECK(imbalance(tree, on_two, {0, 1, 0, 1}) <= 1.01);
    CHECK(moves(first.rank_of, on_two) <= 0.51 * tree.size());

    const Owners on_three = after(tree, first.rank_of, {1, 1, 1, 0});
    CHECK(std::ranges::count(on_three, 3) == 0);
    CHECK(imbalance(tree, on_three, {1, 1, 1, 0}) <= 1.01);
    CHECK(moves(first.rank_of, on_three) <= 0.3 * tree.size());

    const Owners on_one = after(tree, on_two, {0, 0, 1, 0});
    CHECK(on_one == Owners(tree.size(), 2));

    const Cut again(tree, after(tree, on_one, {1, 1, 1, 1}));
    CHECK(imbalance(tree, again.rank_of, {1, 1, 1, 1}) <= 1.01);
    CHECK(again.traffic <= 1.05 * first.traffic);
}

TEST_CASE("the lookahead is shortened only for balance that cannot be had otherwise") {
    Graph sites;
    Owners owners;
    for (std::uint32_t site = 0; site < 8; ++site) {
        sites.add_ring(20, 1us);
        sites.link(20 * site, 20 * ((site + 1) % 8) + 10, 5ms);
        owners.insert(owners.end(), 20, site < 4 ? 0 : 1);
    }
    const Cut by_sites(sites, after(sites, owners, {3, 1}));
    CHECK(by_sites.lookahead == 5ms);
    CHECK(by_sites.channels == 2);
    CHECK(imbalance(sites, by_sites.rank_of, {3, 1}) == Approx(1));
    CHECK(after(sites, owners, {1.05, 1}) == owners);
    CHECK(Cut(sites, after(sites, Owners(sites.size()), {1, 1})).lookahead == 5ms);

    std::fill_n(sites.load.begin(), 20, 1000);
    const Cut within_a_site(sites, after(sites, owners, {1, 1}));
    CHECK(within_a_site.lookahead == 1us);
    CHECK(imbalance(sites, within_a_site.rank_of, {1, 1}) <= 1.01);
}

TEST_CASE("nothing moves where nothing is to be gained") {
    const FatTree idle(8);
    CHECK(after(idle, idle.by_pods(2), {1, 5}) == idle.by_pods(2));

    Graph one_heavy;
    one_heavy.add_ring(10, 1us);
    one_heavy.load[0] = 1e6;
    const Owners owners{0, 0, 0, 0, 0, 1, 1, 1, 1, 1};
    CHECK(after(one_heavy, owners, {1, 1}) == owners);
}

TEST_CASE("any graph is repartitioned the same each time, never for the worse, and never across zero delay") {
    for (unsigned seed = 0; seed < 1000; ++seed) {
        std::mt19937 random(~seed);
        Graph graph = random_graph(seed);
        Speeds speeds(1 + random() % 12);
        const Owners before = Cut(graph, static_cast<int>(speeds.size())).rank_of;
        std::ranges::shuffle(graph.load, random);
        const bool empties = seed % 2 == 0;
        for (double& speed : speeds) speed = empties && random() % 3 == 0 ? 0 : 1 << random() % (1 + seed % 25);
        speeds[random() % speeds.size()] = 1;

        const Cut now(graph, after(graph, before, speeds));
        CAPTURE(seed);
        REQUIRE(now.lookahead > Time{0});
        REQUIRE(std::ranges::all_of(now.rank_of, [&](std::int32_t rank) { return speeds.at(rank) > 0; }));
        REQUIRE(now.rank_of == after(graph, before, speeds));
        if (!empties && now.rank_of != before)
            REQUIRE(imbalance(graph, now.rank_of, speeds) < imbalance(graph, before, speeds));
    }
}
