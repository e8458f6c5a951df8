#include <fmsim/models/wire_time.h>

#include <algorithm>

#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// 972 bytes of payload are 1000 on the wire: 8 us at 1 Gbps.
constexpr std::uint32_t payload = 972;
constexpr BitRate every(Time gap) { return {payload * 8'000'000'000'000 / static_cast<std::uint64_t>(gap.count())}; }

}  // namespace

TEST_CASE("vast weights still find the lighter way") {
    const double weight = GENERATE(1e12, 1e15, 1e307);
    Builder ring = Builder::chain(std::vector<LinkProfile>(12, {.weight = weight}));
    const LinkId direct = ring.link(0, 12, {.weight = 13 * weight});
    ring.routing.metric = Metric::weight;
    ring.flow(0, 12, payload, cbr(gbps(1), payload));
    const Outcome outcome = run_alone(ring);
    CHECK(outcome.flows[0].delivered_packets == 1);
    CHECK(outcome.ports[2 * direct].packets == 0);
}

TEST_CASE("a packet takes its sending time, rounded up, and the delay on each link") {
    Builder chain = Builder::chain({{gbps(1), 10us, 2}, {mbps(3), 0us}, {gbps(10), 1ns}});
    chain.flow(0, 3, payload, cbr(gbps(1), payload), 5ns);
    const Outcome outcome = run_alone(chain);
    const Time expected = 8016ns + 10us + Time(2'666'666'667) + 800ns + 1ns;
    CHECK(outcome.flows[0].finish == 5ns + expected);
    CHECK(outcome.flows[0].ideal_fct == expected);
    CHECK(outcome.totals.simulated == 5ns + expected);
    CHECK(outcome.ports[0].bytes == 1002);
}

TEST_CASE("a limit counts what waits, and a departure precedes an arrival at the same instant") {
    // Packets arrive every 4 us and leave every 8: the queue gains one with each second arrival.
    Builder chain =
        Builder::chain({{gbps(10)}, {gbps(1)}}, {.limit = GENERATE(QueueSize{3, true}, QueueSize{3999, false})});
    chain.flow(0, 2, 20 * payload, cbr(every(4us), payload));
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.ports[2].max_queue_bytes == 3000);
    // Packets 7, 9, ..., 19 find three waiting; the even ones come just as one leaves.
    CHECK(outcome.flows[0].dropped_packets == 7);
    CHECK(outcome.flows[0].finish == sim::never);
}

TEST_CASE("exactly the events before the duration run, and later departures are not counted") {
    Builder chain = Builder::chain({{gbps(1), 1us}});
    chain.flow(0, 1, 100 * payload, cbr(every(1us), payload));
    chain.flow(1, 0, 1000, tcp(), 16us);
    chain.duration = 16us;
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.flows[0].sent_packets == 16);
    CHECK(outcome.ports[0].packets == 2);
    CHECK(outcome.ports[0].utilization == 1);
    CHECK(outcome.totals.packets_in_flight == 15);
    CHECK(outcome.flows[1].start == 16us);
    CHECK(outcome.ports[1].packets == 0);
}

TEST_CASE("time past the limit is an error, unless the run ends first") {
    Builder chain = Builder::chain({{{1}, 100h}});
    SECTION("an arrival") {
        chain.flow(0, 1, 65'000, cbr(mbps(1), 65'000), 1280h);
        CHECK_THROWS_WITH(run_alone(chain), ContainsSubstring("limit"));
        for (std::uint64_t seed = 1; seed <= 10; ++seed)
            CHECK_THROWS_WITH(run_scrambled(chain, seed, 1s), ContainsSubstring("limit"));
        chain.duration = 1281h;
        CHECK(run_alone(chain).totals.packets_in_flight == 1);
    }
    SECTION("a queue of packets that never arrive") {
        chain.profiles[0].loss = 1;
        chain.flow(0, 1, 100 * 65'000, cbr(mbps(1), 65'000));
        CHECK_THROWS_WITH(run_alone(chain), ContainsSubstring("limit"));
    }
}

TEST_CASE("a link loses its share of packets, up to all of them") {
    const double loss = GENERATE(0.1, 1.0);
    Builder chain = Builder::chain({{.loss = loss}});
    chain.flow(0, 1, 20'000 * payload, cbr(gbps(5), payload));
    const Outcome outcome = run_alone(chain);
    CHECK(static_cast<double>(outcome.ports[0].drops) == Approx(20'000 * loss).epsilon(0.07));
    CHECK(outcome.ports[0].packets + outcome.ports[0].drops == 20'000);
    CHECK(outcome.ports[0].packets == outcome.flows[0].delivered_packets);
}

TEST_CASE("a failed link loses what is on it, and routes follow after the convergence time") {
    Builder triangle = Builder::chain({{gbps(1), 50us}, {gbps(1), 50us}});
    const LinkId direct = triangle.link(0, 2, {gbps(1), 50us});
    triangle.flow(0, 2, 100 * payload, cbr(every(10us), payload));
    triangle.changes = {{300us, direct, LinkChange::Kind::down}, {600us, direct, LinkChange::Kind::up}};
    const int late_packets = GENERATE(0, 4);
    triangle.routing.convergence = late_packets * 10us;
    const Outcome outcome = run_alone(triangle);
    // Those sent from 250 to 290 us would have arrived 58 us later.
    CHECK(outcome.ports[2 * direct].drops == 5u + late_packets);
    CHECK(outcome.ports[0].packets == 30);
    CHECK(outcome.flows[0].delivered_packets == 95u - late_packets);
}

TEST_CASE("a change of rate applies to the bits that have not left") {
    // 100 packets take 800 us at 1 Gbps. In the dip of 100 us, 100 bits leave where 100,000 would have.
    const bool stores_packets = GENERATE(false, true);
    Builder chain = Builder::chain({{gbps(1), 1us}}, {{stores_packets ? "codel" : "droptail"}});
    chain.flow(0, 1, 100 * payload, cbr(every(1us), payload));
    const QueueSpec queue = chain.queues[0];
    chain.changes = {{204us, 0, LinkChange::Kind::set, chain.profile({mbps(1), 1us}, queue)},
                     {304us, 0, LinkChange::Kind::set, chain.profile({gbps(1), 1us}, queue)}};
    CHECK(run_alone(chain).flows[0].finish == 800us + 100us - 100ns + 1us);
}

TEST_CASE("a RoCE flow follows its own link's rate, down and up") {
    Builder chain = Builder::chain({{gbps(1), 1us}});
    chain.flow(0, 1, 0, rdma(GENERATE("dcqcn", "none")));
    chain.changes = {{1ms, 0, LinkChange::Kind::set, chain.profile({mbps(100), 1us})},
                     {2ms, 0, LinkChange::Kind::set, chain.profile({gbps(10), 1us})}};
    chain.duration = 3ms;
    CHECK(static_cast<double>(run_alone(chain).ports[0].bytes) * 8 == Approx(1e6 + 1e5 + 1e7).epsilon(0.01));
}

TEST_CASE("each direction has its own rate and delay") {
    Builder chain = Builder::chain({{gbps(1), 1us}});
    chain.links[0].profiles[1] = chain.profile({mbps(100), 7us})[0];
    chain.flow(0, 1, payload, cbr(mbps(1), payload));
    chain.flow(1, 0, payload, cbr(mbps(1), payload));
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.flows[0].finish == 8us + 1us);
    CHECK(outcome.flows[1].finish == 80us + 7us);
    CHECK(outcome.flows[1].ideal_fct == outcome.flows[1].finish);
}

TEST_CASE("a switch with one neighbour left drops what it has no route for") {
    Builder chain = Builder::chain({{}, {}, {}});
    chain.flow(0, 3, 10 * payload, cbr(every(1ms), payload));
    chain.changes = {{4500us, 2, LinkChange::Kind::down}};
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.flows[0].delivered_packets == 5);
    CHECK(outcome.flows[0].dropped_packets == 5);
    CHECK(outcome.ports[1].packets + outcome.ports[3].packets == 0);
}

TEST_CASE("a limit that was written holds beside a shared buffer") {
    const bool is_written = GENERATE(true, false);
    Builder chain = Builder::chain({{gbps(10)}, {gbps(1)}}, {.limit = {10, true}, .limits_shared_buffer = is_written});
    chain.switches[0].buffer_bytes = 1'000'000;
    chain.flow(0, 2, 101 * payload, cbr(every(1us), payload));
    // Of 101 packets, 13 have begun to leave when the last arrives.
    CHECK(run_alone(chain).ports[2].max_queue_bytes == (is_written ? 10'000 : 88'000));
}

TEST_CASE("hashing keeps a flow on one path, and spraying spreads it") {
    const auto links_used = [](const char* multipath, int flows) {
        Builder tree = Builder::fat_tree(4, {});
        tree.routing.multipath = {multipath};
        for (int i = 0; i < flows; ++i) tree.flow(0, 15, 50 * payload, cbr(mbps(100), payload));
        return std::ranges::count_if(run_alone(tree).ports, [](const PortResult& port) { return port.packets > 0; });
    };
    CHECK(links_used("ecmp", 1) == 6);
    CHECK(links_used("ecmp", 60) == 14);
    CHECK(links_used("spray", 1) == 14);
    CHECK(links_used("none", 60) == 6);
}

TEST_CASE("queues with ECN mark instead of dropping, and keep the delay low") {
    const std::string kind = GENERATE("red", "codel", "fq-codel");
    Builder chain = Builder::chain({{gbps(1), 1ms}});
    chain.nodes[1] = Role::forwarder;
    const std::map<std::string, Value> red{{"ecn", {1}}, {"max_threshold", {200, true}}, {"weight", {0.02}}};
    chain.link(1, chain.add(Role::host), {mbps(20), 5ms},
               {kind == "red" ? choose(kind, red) : choose(kind, {{"ecn", {1}}})});
    TransportSpec transport = tcp();
    set_cc(transport, choose("newreno", {{"ecn", {1}}}));
    chain.flow(0, 2, 0, transport);
    chain.duration = 10s;
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.ports[2].marks > 5);
    CHECK(outcome.ports[2].drops == 0);
    CHECK(outcome.ports[2].utilization > 0.85);
    CHECK(outcome.flows[0].mean_delay < 25ms);
}

TEST_CASE("FQ-CoDel shares a link equally, and a thin flow does not wait behind the others") {
    Builder star = Builder::star(4, {mbps(100), 10us}, {choose("fq-codel"), {200, true}});
    star.flow(0, 3, 0, cbr(mbps(90), payload));
    star.flow(1, 3, 0, cbr(mbps(60), payload));
    star.flow(2, 3, 0, cbr(mbps(1), payload));
    star.duration = 1s;
    const Outcome outcome = run_alone(star);
    CHECK(static_cast<double>(outcome.flows[0].delivered_bytes) ==
          Approx(outcome.flows[1].delivered_bytes).epsilon(0.01));
    CHECK(outcome.flows[2].dropped_packets == 0);
    CHECK(outcome.flows[2].max_delay < 2 * 90us + 3 * 80us);
}

TEST_CASE("pause keeps a fabric lossless with no more buffer than the headroom") {
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        sim::Random random(seed, 0);
        Builder tree = Builder::fat_tree(4, {});
        for (LinkSpec& link : tree.links)
            link.profiles = tree.profile({gbps(10 + random.below(4) * 30), Time(random.below(3'000'000))});
        for (NodeId host = 2; host < 16; ++host) tree.flow(host, host % 2, 300'000, rdma());
        tree.switches[0] = {least_pfc_buffer_bytes(tree) + seed % 2 * 40'000, true};
        const Outcome outcome = run_alone(tree);
        CAPTURE(seed);
        CHECK(outcome.totals.packets_dropped == 0);
        CHECK(std::ranges::any_of(outcome.ports,
                                  [](const PortResult& port) { return port.pauses > 0 && port.paused > Time{}; }));
        CHECK(
            std::ranges::all_of(outcome.flows, [](const FlowResult& flow) { return flow.delivered_bytes == 300'000; }));
    }
}

TEST_CASE("a link that comes up and fails in one instant carries no pause frame") {
    using enum LinkChange::Kind;
    Builder chain = Builder::chain({{gbps(10)}, {gbps(1)}});
    chain.flow(0, 2, 20 * payload, cbr(gbps(10), payload));
    chain.flow(0, 2, payload, cbr(gbps(1), payload), 2ms);
    chain.switches[0] = {least_pfc_buffer_bytes(chain) + 20'000, true};
    // At 21 us the switch still holds enough to pause the host. By 1 ms it has nothing left whose leaving would resume
    // it.
    chain.changes = {{20us, 0, down}, {21us, 0, up}, {21us, 0, down}, {1ms, 0, up}};
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.ports[0].pauses == 1);
    CHECK(outcome.flows[1].delivered_packets == 1);
}

TEST_CASE("a pause deadlock is an error that names its cycle") {
    Builder ring;
    ring.nodes.assign(5, Role::forwarder);
    for (NodeId node = 0; node < 5; ++node) ring.link(node, (node + 1) % 5);
    for (NodeId node = 0; node < 5; ++node) ring.link(ring.add(Role::host), node);
    for (NodeId node = 0; node < 5; ++node) ring.flow(5 + node, 5 + (node + 2) % 5, 10'000'000, rdma());
    ring.switches[0] = {least_pfc_buffer_bytes(ring) + 20'000, true, Marking::off};
    ring.duration = GENERATE(Time(2ms), sim::never);
    const Registry registry = built_in_models();
    sim::Team team;
    Network network(ring, registry, team);
    try {
        while (network.advance()) {
        }
        FAIL("the run ended");
    } catch (const PauseDeadlock& deadlock) {
        CHECK(deadlock.cycle == std::vector<PortId>{0, 2, 4, 6, 8});
    }
    CHECK(run_scrambled(ring, 1, 1ms).deadlocked);
}

TEST_CASE("a switch may have thousands of ports, and one link may be far longer than the rest") {
    Builder star = Builder::star(1500, {}, {.limit = {100'000, true}});
    star.links[7].profiles = star.profile({gbps(10), 10ms});
    for (NodeId host = 0; host < 1500; ++host) star.flow(host, (host + 1) % 1500, 10'000, tcp());
    const Outcome alone = run_alone(star);
    for (const FlowResult& flow : alone.flows) REQUIRE(flow.delivered_bytes == 10'000);
    CHECK(alone.flows[7].finish == alone.flows[7].ideal_fct);
    CHECK(fault_in(star, 2, alone).empty());
}

TEST_CASE("a node's bandwidth holds over all its links together, and not for what it forwards") {
    const TransportSpec transport = GENERATE(tcp("cubic"), rdma("none"), cbr(mbps(10), 1000));
    const std::string way = GENERATE("up", "down", "through");
    CAPTURE(transport.model.name, way);
    Builder star = Builder::star(4, {mbps(10), 1ms}, {.limit = {10'000, true}});
    const NodeId hub = 4;
    star.bandwidths.resize(5);
    star.bandwidths[hub] = {mbps(10), mbps(10)};
    for (NodeId peer = 0; peer < 2; ++peer)
        star.flow(way == "up" ? hub : peer, way == "up" ? peer : way == "down" ? hub : peer + 2, 1'000'000, transport);
    if (transport.model.name == "rdma") {
        for (TransportSpec& each : star.transports) set(each, "timeout", 10s);
    }
    const Outcome outcome = run_alone(star);
    CHECK(outcome.totals.packets_dropped == 0);
    const double sharers = way == "through" ? 1 : 2;
    for (const FlowResult& flow : outcome.flows)
        CHECK(in_seconds(flow.finish) == Approx(sharers * in_seconds(flow.ideal_send)).epsilon(0.02));
    CHECK(fault_in(star, 3, outcome).empty());
}

TEST_CASE("a node's bandwidth costs a lone flow nothing, even on a link that is faster") {
    Builder star = Builder::star(2, {mbps(GENERATE(10, 100)), 1ms});
    star.flow(2, 0, 100'000, tcp());
    const Time unlimited = run_alone(star).flows[0].finish;
    star.bandwidths.assign(3, {mbps(10), mbps(10)});
    CHECK(run_alone(star).flows[0].finish == unlimited);
}

TEST_CASE("what a node cannot download waits up to its queue's limit") {
    Builder star = Builder::star(2, {gbps(1)}, {.limit = {10, true}});
    star.bandwidths.assign(3, {gbps(1), gbps(1)});
    for (NodeId peer = 0; peer < 2; ++peer) star.flow(peer, 2, 100 * payload, cbr(every(8us), payload));
    const Outcome outcome = run_alone(star);
    // One packet in each of the 100 times of 8 us, and then those that wait.
    CHECK(outcome.totals.packets_delivered == Approx(110).margin(1));
    CHECK(outcome.flows[0].dropped_packets + outcome.flows[1].dropped_packets ==
          200 - outcome.totals.packets_delivered);
}
