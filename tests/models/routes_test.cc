#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "models/routing/route_walk.h"
#include "models/run/schedule.h"
#include "tests/models/runs.h"
#include "tests/support/catch.h"
#include "tests/support/fake_job.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

using Hops = std::vector<std::uint32_t>;

/// Each node's ports on its shortest ways to `to`, by a plain search of the whole graph.
std::vector<Hops> next_hops_by_definition(const Topology& topology, NodeId to) {
    constexpr std::uint64_t far = ~std::uint64_t{};
    const Metric metric = topology.spec().routing.metric;
    std::vector<std::uint64_t> distance(topology.nodes(), far);
    const auto by_way_of = [&](PortId port) {
        const NodeId peer = topology.spec().peer_of(port);
        if (!topology.is_up(port / 2) || distance[peer] == far || (peer != to && !topology.forwards(peer))) return far;
        const LinkProfile& link = topology.profile_of(port);
        const std::int64_t cost = metric == Metric::weight ? std::llround(link.weight * 1e6) : link.delay.count();
        return distance[peer] + (metric == Metric::hops ? 1 : std::max<std::int64_t>(cost, 1));
    };
    distance[to] = 0;
    for (std::queue<NodeId> changed({to}); !changed.empty(); changed.pop()) {
        for (const auto [peer, port] : topology.edges(changed.front())) {
            if (by_way_of(port ^ 1) >= distance[peer]) continue;
            distance[peer] = by_way_of(port ^ 1);
            changed.push(peer);
        }
    }
    std::vector<Hops> hops(topology.nodes());
    for (PortId port = 0; port < 2 * topology.spec().links.size(); ++port) {
        const NodeId node = topology.spec().source_of(port);
        if (distance[node] != far && by_way_of(port) == distance[node]) hops[node].push_back(topology.number_of(port));
    }
    return hops;
}

/// `routes` must be the shortest where there is a way, and those of a fresh search also where there is none.
void require_fresh(const Routes& routes, const Topology& topology, const Destinations& destinations) {
    const Routes fresh(topology, destinations);
    for (NodeId to = 0; to < topology.nodes(); ++to) {
        if (!destinations.wanted[to]) continue;
        const std::vector<Hops> shortest = next_hops_by_definition(topology, to);
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            if (node == to) continue;
            const auto hops = routes.next_hops(node, to);
            if (!std::ranges::equal(hops, fresh.next_hops(node, to)) ||
                (!shortest[node].empty() && !std::ranges::equal(hops, shortest[node])))
                FAIL("from " << node << " to " << to);
        }
    }
}

/// A fat-tree, or a sparse or dense graph with twins, parallel links, stubs and hosts in the middle. Its costs tie
/// often or seldom, and need each width of distance.
class RandomGraph : public Builder {
public:
    explicit RandomGraph(std::uint64_t seed_to_use) : state_(seed_to_use << 32) {
        unit_ = std::array<std::uint64_t, 4>{1, 100'000, 1'000'000'000, 1'000'000'000'000'000}[below(4)];
        spread_ = std::array<std::uint32_t, 3>{1, 3, 50}[below(3)];
        if (below(5) == 0) {
            static_cast<Builder&>(*this) = fat_tree(4 + 2 * below(2), {});
        } else {
            add_irregular(2 + below(50));
        }
        routing.metric = static_cast<Metric>(below(3));
        // An odd cost, so that no common unit makes the others small.
        profile({.delay = Time{1}, .weight = 1e-6});
    }

    std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(sim::mix(++state_) % bound); }

    /// At each microsecond one link changes, or a few, or all of a node.
    void add_changes(std::uint32_t times) {
        std::vector<LinkId> changing(1 + below(links.size()));
        for (LinkId& link : changing) link = below(links.size());
        const std::uint32_t returns = below(4);
        for (Time at = 1us; at <= times * 1us; at += 1us) {
            for (std::uint32_t count = below(4) ? 1 : 1 + below(6); count > 0; --count) {
                const LinkId link = changing[below(changing.size())];
                const auto kind = below(4) < returns ? LinkChange::Kind::up : LinkChange::Kind::down;
                if (below(4) == 0) {
                    changes.push_back({at, link, LinkChange::Kind::set, random_profiles()});
                } else if (below(12) > 0) {
                    changes.push_back({at, link, kind});
                } else {
                    for (LinkId other = 0; other < links.size(); ++other) {
                        if (links[other].a == links[link].a || links[other].b == links[link].a)
                            changes.push_back({at, other, kind});
                    }
                }
            }
        }
    }

    void add_irregular(std::uint32_t count) {
        for (NodeId node = 0; node < count; ++node) {
            add(below(8) ? Role::forwarder : Role::host);
            if (node > 0 && below(20)) join(node, below(2) ? node - 1 : below(node));
        }
        for (std::uint32_t extra = 1 + below(below(2) ? count / 2 : 3 * count); extra > 0; --extra) {
            const NodeId a = below(count);
            join(a, (a + 1 + below(count - 1)) % count);
        }
        for (std::uint32_t groups = below(count); groups > 0; --groups) {
            std::vector<NodeId> neighbours(1 + below(3));
            for (NodeId& neighbour : neighbours) neighbour = below(nodes.size());
            const ProfilePair alike = random_profiles();
            for (std::uint32_t twins = 1 + below(3); twins > 0; --twins) {
                const NodeId twin = add(below(2) ? Role::forwarder : Role::host);
                for (const NodeId neighbour : neighbours) links.push_back({twin, neighbour, alike});
            }
        }
    }

private:
    ProfilePair random_profiles() {
        const auto one = [&] {
            const std::uint64_t cost = unit_ * (1 + below(spread_));
            return profile({.delay = Time(cost), .weight = static_cast<double>(cost % 999'999'999) / 1e6})[0];
        };
        const std::uint32_t there = one();
        return {there, below(3) ? there : one()};
    }
    void join(NodeId a, NodeId b) { links.push_back({a, b, random_profiles()}); }

    std::uint64_t state_;
    std::uint64_t unit_;
    std::uint32_t spread_;
};

/// Switches 0 to `count` - 1, and a host on each: link i is that of switch i's host, which is node `count` + i.
Builder switches_with_hosts(std::uint32_t count) {
    Builder network;
    for (NodeId node = 0; node < count; ++node) network.add(Role::forwarder);
    const ProfilePair alike = network.profile({});
    for (NodeId node = 0; node < count; ++node) network.links.push_back({node, network.add(Role::host), alike});
    return network;
}

Builder torus(std::uint32_t side) {
    Builder network = switches_with_hosts(side * side);
    const ProfilePair alike = network.links[0].profiles;
    for (NodeId node = 0; node < side * side; ++node) {
        network.links.push_back({node, node / side * side + (node + 1) % side, alike});
        network.links.push_back({node, (node + side) % (side * side), alike});
    }
    return network;
}

/// A ring with two chords from each switch, and a flow from each host.
Builder expander(std::uint32_t count) {
    Builder network = switches_with_hosts(count);
    const ProfilePair alike = network.links[0].profiles;
    const auto other = [&](NodeId node, std::uint64_t draw) {
        return static_cast<NodeId>((node + 1 + sim::mix(3 * std::uint64_t{node} + draw) % (count - 1)) % count);
    };
    const TransportSpec transport = tcp();
    for (NodeId node = 0; node < count; ++node) {
        for (const NodeId peer : {(node + 1) % count, other(node, 0), other(node, 1)})
            network.links.push_back({node, peer, alike});
        network.flow(count + node, count + other(node, 2), 100, transport);
    }
    return network;
}

Routes searched(const Topology& topology, const Destinations& destinations, sim::Team&& team = {}) {
    Routes routes = Routes::unsearched(topology, destinations);
    while (!routes.search_some(team)) continue;
    return routes;
}

std::uint64_t steps_to_follow(Routes& routes, const LinkChange& change) {
    const std::uint64_t before = routes.repair_steps();
    routes.follow(change);
    while (!routes.repair_some()) continue;
    return routes.repair_steps() - before;
}

}  // namespace

TEST_CASE("routes hold exactly the shortest next hops") {
    for (std::uint64_t seed = 0; seed <= 150; ++seed) {
        CAPTURE(seed);
        const NetworkSpec spec = seed ? random_network(seed) : Builder::fat_tree(4, {});
        Topology topology(spec);
        for (const LinkChange& change : spec.changes) topology.apply(change);
        require_fresh(searched(topology, all_destinations(spec)), topology, all_destinations(spec));
    }
    const Builder tree = Builder::fat_tree(8, {});
    std::vector<bool> hosts(128, true);
    hosts.resize(tree.nodes.size());
    CHECK(Routes::size_for(Topology(tree), {hosts}).searches == 8);
}

TEST_CASE("routes that follow changes are those of a fresh search") {
    for (std::uint64_t seed = 1; seed <= 150; ++seed) {
        RandomGraph graph(seed);
        graph.add_changes(20);
        graph.routing.convergence = graph.below(2) * 2500ns;
        Destinations destinations = all_destinations(graph);
        for (NodeId node = 0; node < graph.nodes.size() && seed % 2; ++node)
            destinations.wanted[node] = graph.below(3) == 0;
        Schedule schedule(graph, destinations, graph.below(3) * 5us);
        for (sim::Team alone; !schedule.search_some(alone);) continue;
        Topology known(graph);
        auto unknown = graph.changes.begin();
        for (Time now = schedule.next_change(); now != sim::never; now = schedule.next_change()) {
            CAPTURE(seed, now.count());
            schedule.apply(now, [](const LinkChange&, bool) {});
            while (unknown != graph.changes.end() && unknown->at + graph.routing.convergence <= now)
                known.apply(*unknown++);
            require_fresh(schedule.routes(), known, destinations);
        }
    }
}

TEST_CASE("routes cost a change only what it alters") {
    Builder network = torus(20);
    const LinkId to_host = 7, between_switches = 500;
    network.changes = {{1us, to_host, LinkChange::Kind::down},
                       {2us, between_switches, LinkChange::Kind::down},
                       {3us, between_switches, LinkChange::Kind::up}};
    Routes routes = searched(Topology(network), all_destinations(network));
    constexpr std::uint64_t one_pass_for_each_block = 400 * 5 * (400 / 16);
    CHECK(steps_to_follow(routes, network.changes[0]) == 0);
    for (const LinkChange& change : std::span(network.changes).subspan(1)) {
        const std::uint64_t steps = steps_to_follow(routes, change);
        CHECK(steps > 0);
        CHECK(steps < one_pass_for_each_block / 10);
    }
}

TEST_CASE("routes do not grow while links come and go") {
    Builder tree = Builder::fat_tree(16, {});
    const auto link = [&](std::uint64_t draw) { return static_cast<LinkId>(sim::mix(draw) % tree.links.size()); };
    for (std::uint64_t draw = 0; draw < 1500; ++draw) {
        tree.changes.push_back({{}, link(draw + 300), LinkChange::Kind::down});
        tree.changes.push_back({{}, link(draw), LinkChange::Kind::up});
    }
    std::vector<bool> hosts(tree.nodes.size());
    for (NodeId host = 0; host < 1024; host += 8) hosts[host] = true;
    Topology known(tree);
    Routes routes = searched(known, {hosts});
    std::size_t shrinkings = 0;
    for (const LinkChange& change : tree.changes) {
        const std::uint64_t before = routes.bytes();
        known.apply(change);
        steps_to_follow(routes, change);
        if (routes.bytes() < before && ++shrinkings == 1) require_fresh(routes, known, {hosts});
    }
    CHECK(shrinkings > 0);
}

TEST_CASE("routes kept for the flows alone hold every way that their packets can take") {
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
        RandomGraph graph(seed);
        for (std::uint32_t flows = 1 + graph.below(3); flows > 0; --flows) {
            const NodeId from = graph.below(graph.nodes.size());
            graph.flow(from, static_cast<NodeId>((from + 1 + graph.below(graph.nodes.size() - 1)) % graph.nodes.size()),
                       100, tcp());
        }
        const Topology topology(graph);
        const Routes kept(topology, destinations_of(graph)), all(topology, all_destinations(graph));
        for (const FlowSpec& flow : graph.flows) {
            for (const auto& [from, to] : {std::pair(flow.from, flow.to), std::pair(flow.to, flow.from)}) {
                std::vector<NodeId> reached{from};
                for (std::size_t next = 0; next < reached.size(); ++next) {
                    const NodeId node = reached[next];
                    if (!std::ranges::equal(kept.next_hops(node, to), all.next_hops(node, to)))
                        FAIL("seed " << seed << ", from " << node << " to " << to);
                    for (const std::uint32_t hop : all.next_hops(node, to)) {
                        const NodeId peer = topology.edges(node)[hop].peer;
                        if (peer != to && std::ranges::count(reached, peer) == 0) reached.push_back(peer);
                    }
                }
            }
        }
    }
}

TEST_CASE("routes take a fraction of a full table where they are alike or few are used") {
    const bool are_alike = GENERATE(true, false);
    const Builder network = are_alike ? torus(40) : expander(1600);
    const Routes routes(Topology(network), are_alike ? all_destinations(network) : destinations_of(network));
    CHECK(routes.bytes() < 1600 * 1600 * sizeof(std::uint32_t) / 4);
}

TEST_CASE("ranks that share the searches get the routes of one rank") {
    Builder network = Builder::fat_tree(16, {});
    for (NodeId node = 1024; node < 1100; ++node) network.link(node, node + 3);
    const Topology topology(network);
    const Routes alone(topology, all_destinations(network));
    std::size_t differences = 0;
    run_ranks(3, 1, [&](sim::Team& team) {
        Routes shared = Routes::unsearched(topology, all_destinations(network));
        while (!shared.search_some(team)) continue;
        for (NodeId node = 1024; node < topology.nodes(); ++node) {
            for (NodeId to = 0; to < topology.nodes(); ++to) {
                differences += to != node && !std::ranges::equal(shared.next_hops(node, to), alone.next_hops(node, to));
            }
        }
    });
    CHECK(differences == 0);
}

TEST_CASE("a run can be stopped in the middle of a search for routes, and of a repair") {
    constexpr std::uint32_t count = 2400;
    Builder network = expander(count);
    for (LinkId link = count; link < network.links.size(); link += 10)
        network.changes.push_back({5us, link, LinkChange::Kind::down});
    network.duration = 40us;
    const int ranks = GENERATE(1, 2);
    const bool while_searching = GENERATE(true, false);

    // The clock cannot end these rounds: a call that gains no simulated time has worked on routes alone.
    const Time stop_at = while_searching ? 0us : 5us;
    std::vector<sim::Bytes> saved(ranks);
    run_ranks(ranks, 1, [&](sim::Team& team) {
        Network run(network, built_ins(), team, {.wants_stop = [&] { return while_searching && team.rank() == 0; }});
        while (run.now() < stop_at) run.advance();
        if (run.advance() && run.now() == stop_at) saved[team.rank()] = run.save();
    });
    REQUIRE(std::ranges::none_of(saved, &sim::Bytes::empty));

    sim::Team alone;
    Network resumed(network, built_ins(), alone, {.saved = SavedStates::of(saved)});
    while (resumed.advance()) continue;
    static const std::uint64_t digest = run_alone(network).totals.digest;
    CHECK(resumed.collect().totals.digest == digest);
}
