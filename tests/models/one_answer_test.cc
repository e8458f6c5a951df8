#include "models/partitioning.h"
#include "models/queues/droptail.h"
#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// Goes through the queue interface, where "droptail" itself is built into the ports.
struct DroptailByInterface : Droptail {
    using Droptail::Droptail;
    static constexpr const char* name = "by-interface";
};

/// Breaks the rules: what it does depends on the order in which a rank runs different nodes.
struct OrderDependent : Queue {
    static constexpr const char* name = "order-dependent";
    static inline int arrivals = 0;
    Verdict admit(const QueuedPacket&, QueueContext&) { return ++arrivals % 7 ? Verdict::pass : Verdict::drop; }
};

/// Uses what no built-in model does: pacing and a timer under TCP, notes, telemetry, and the random stream.
struct Restless : CongestionControl {
    static constexpr const char* name = "restless";
    static constexpr bool wants_telemetry = true;
    void on_start(Connection& connection, Context& context) { on_timer(connection, context); }
    void on_timer(Connection& connection, Context& context) {
        connection.pacing_rate = 1e9 + context.exponential(3e9);
        connection.timer = context.now() + 20us;
        connection.note = ++ticks;
    }
    void on_ack(Connection& connection, const Ack& ack, Context&) {
        if (ack.note == 0 || ack.note > ticks) throw std::logic_error("a note came back changed");
        connection.window = 5000.0 * static_cast<double>(1 + ack.hops.size() + ack.note % 3);
    }
    std::uint32_t ticks = 0;
};

struct ShortestQueue : PathChooser {
    static constexpr const char* name = "shortest-queue";
    std::uint32_t choose(PathContext& path) {
        turn = (turn + 1) % path.choices();
        return path.queue_bytes(turn) <= path.queue_bytes(0) ? turn : 0;
    }
    std::uint32_t turn = 0;
};

Builder busy_fat_tree(const TransportSpec& transport) {
    Builder tree = Builder::fat_tree(4, {});
    for (NodeId host = 1; host < 16; ++host) tree.flow(host, host % 2 ? 0 : host - 1, 100'000, transport);
    return tree;
}

}  // namespace

TEST_CASE("random networks have one answer, under any partition, protocol, timing, moves and checkpoints") {
    for (std::uint64_t seed = 1; seed <= 400; ++seed) {
        CAPTURE(seed);
        const NetworkSpec spec = random_network(seed);
        REQUIRE(fault_in(spec, seed, run_alone(spec)).empty());
    }
}

TEST_CASE("flows that outnumber a batch of starts, and whose spent timers are dropped, have one answer") {
    Builder star = Builder::star(8, {.loss = 0.001});
    const TransportSpec transport = tcp();
    sim::Random random(1, 1);
    for (std::uint32_t flow = 0; flow < 60'000; ++flow) {
        const auto from = static_cast<NodeId>(random.below(8)),
                   to = static_cast<NodeId>((from + 1 + random.below(7)) % 8);
        star.flow(from, to, 100, transport, 100ns * random.below(100'000));
    }
    star.duration = 11ms;
    const Outcome alone = run_alone(star);
    CHECK(std::ranges::count(alone.flows, sim::never, &FlowResult::finish) < 600);
    CHECK(fault_in(star, GENERATE(1, 2), alone).empty());
}

TEST_CASE("random networks use every model of a registry, and vary each key") {
    Registry registry = built_in_models();
    registry.add<Restless>();
    registry.add<DroptailByInterface>();
    registry.add<ShortestQueue>();
    std::vector<ModelChoice> transports, controls, queues, choosers;
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
        const NetworkSpec spec = random_network(seed, registry);
        for (const TransportSpec& transport : spec.transports) {
            transports.push_back(transport.model);
            controls.push_back(transport.cc);
        }
        for (const QueueSpec& queue : spec.queues) queues.push_back(queue.model);
        choosers.push_back(spec.routing.multipath);
    }
    const auto check = [](const auto& family, const std::vector<ModelChoice>& drawn) {
        for (const ModelType& type : family) {
            CAPTURE(type.name);
            CHECK(std::ranges::count(drawn, type.name, &ModelChoice::name) > 0);
            for (std::size_t key = 0; key < type.keys.size(); ++key) {
                CAPTURE(type.keys[key].name);
                CHECK(std::ranges::any_of(drawn, [&](const ModelChoice& model) {
                    return model.name == type.name && key < model.values.size() &&
                           model.values[key] != type.keys[key].default_value;
                }));
            }
        }
    };
    check(registry.congestion_controls(), controls);
    check(registry.transports(), transports);
    check(registry.queues(), queues);
    check(registry.path_choosers(), choosers);
}

TEST_CASE("the comparison notices a model whose outcome depends on the order of events") {
    Registry registry = built_in_models();
    registry.add<OrderDependent>();
    Builder tree = busy_fat_tree(cbr(gbps(1), 1000));
    tree.queues[0].model = {OrderDependent::name};
    const Outcome alone = run_alone(tree, registry);
    OrderDependent::arrivals = 0;
    CHECK_THAT(fault_in(tree, 1, alone, registry), ContainsSubstring("one rank has"));
}

TEST_CASE("a user's congestion control and path chooser have one answer") {
    Registry registry = built_in_models();
    registry.add<Restless>();
    registry.add<ShortestQueue>();
    Builder tree = busy_fat_tree(tcp(Restless::name, registry));
    tree.routing.multipath = {ShortestQueue::name};
    const Outcome alone = run_alone(tree, registry);
    for (const FlowResult& flow : alone.flows) CHECK(flow.delivered_bytes == 100'000);
    for (std::uint64_t seed = 1; seed <= 6; ++seed) CHECK(fault_in(tree, seed, alone, registry).empty());
    CHECK_THROWS_WITH(registry.add<Restless>(), ContainsSubstring("restless"));
}

TEST_CASE("a port that keeps its packets behaves as one that knows their departures") {
    Registry registry = built_in_models();
    registry.add<DroptailByInterface>();
    Builder tree = busy_fat_tree(tcp("dctcp"));
    tree.queues[0] = {choose("droptail", {{"ecn_threshold", {8, true}}}),
                      GENERATE(QueueSize{20, true}, QueueSize{25'000, false})};
    tree.duration = GENERATE(Time(150us), sim::never);
    tree.record = {.interval = 1200ns, .ports = {1}, .captures = {0}};
    set(tree.transports[0], "min_rto", 1ms);
    set(tree.transports[0], "handshake", false);
    const Outcome plain = run_alone(tree);
    REQUIRE(plain.totals.packets_dropped > 0);
    tree.queues[0].model.name = DroptailByInterface::name;
    CHECK((run_alone(tree, registry).text() == plain.text()));
}

TEST_CASE("recording changes no outcome, and the seed does") {
    Builder tree = busy_fat_tree(GENERATE(tcp("cubic"), rdma("hpcc")));
    const std::uint64_t digest = run_alone(tree).totals.digest;
    tree.record = {.interval = 3us, .ports = {0, 1}, .flows = {0, 3}, .captures = {0, 20}};
    const Outcome recorded = run_alone(tree);
    CHECK(recorded.totals.digest == digest);
    CHECK(recorded.observed.packets.size() == recorded.ports[0].packets + recorded.ports[1].packets +
                                                  recorded.ports[40].packets + recorded.ports[41].packets);
    ++tree.seed;
    CHECK(run_alone(tree).totals.digest != digest);
}

TEST_CASE("more ranks are chosen only where they will help") {
    Builder tree = Builder::fat_tree(8, {gbps(100)});
    for (NodeId host = 0; host < 128; ++host) tree.flow(host, (host + 37) % 128, 20'000'000, tcp());
    CHECK(choose_partition(tree, 2).ranks == 2);
    CHECK(choose_partition(tree, 1).ranks == 1);
    for (FlowId flow = 0; flow < tree.flows.size(); ++flow) tree.flows.stored(flow).bytes = 10'000;
    CHECK(choose_partition(tree, 64).ranks == 1);

    Builder thin = Builder::chain({{gbps(1)}, {gbps(1)}, {gbps(1)}});
    thin.flow(0, 3, 10'000'000'000, tcp());
    CHECK(choose_partition(thin, 64).ranks == 1);
}
