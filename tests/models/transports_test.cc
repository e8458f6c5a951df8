#include <algorithm>
#include <set>

#include <fmsim/models/range_set.h>
#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// Drops chosen packets among the full ones that come to it, counted from 0.
struct Dropper : Queue {
    static constexpr const char* name = "dropper";
    static inline std::set<int> victims;
    Verdict admit(const QueuedPacket& packet, QueueContext&) {
        return packet.bytes > 1000 && victims.contains(seen++) ? Verdict::drop : Verdict::pass;
    }
    int seen = 0;
};

struct ThirdMarker : Queue {
    static constexpr const char* name = "third-marker";
    Verdict admit(const QueuedPacket& packet, QueueContext&) {
        return packet.ecn_capable && ++seen == 3 ? Verdict::mark : Verdict::pass;
    }
    int seen = 0;
};

/// 100 packets over a round trip of about 2 ms.
FlowResult run_losing(const std::set<int>& victims, const TransportSpec& transport) {
    Registry registry = built_in_models();
    registry.add<Dropper>();
    Dropper::victims = victims;
    Builder chain = Builder::chain({{gbps(1), 1ms}}, {{Dropper::name}});
    NodeId from = 0;
    // A host drops none of its own RoCE packets.
    if (transport.model.name == "rdma") {
        chain.nodes[0] = Role::forwarder;
        chain.link(from = chain.add(Role::host), 0, {gbps(1)});
    }
    chain.flow(from, 1, 100 * transport.traits.payload_bytes, transport);
    const FlowResult flow = run_alone(chain, registry).flows[0];
    REQUIRE(flow.delivered_bytes == 100 * transport.traits.payload_bytes);
    return flow;
}

Time last_finish(const Outcome& outcome) { return std::ranges::max(outcome.flows, {}, &FlowResult::finish).finish; }

std::uint64_t pauses(const Outcome& outcome) {
    std::uint64_t total = 0;
    for (const PortResult& port : outcome.ports) total += port.pauses;
    return total;
}

}  // namespace

TEST_CASE("a range set agrees with a set of numbers") {
    sim::Random random(1, 0);
    RangeSet ranges;
    std::set<std::uint64_t> numbers;
    for (std::uint64_t floor = 0, step = 0; step < 3000; ++step) {
        const std::uint64_t first = floor + random.below(60), end = first + 1 + random.below(4);
        std::uint64_t gaps = 0, first_gap = first;
        for (std::uint64_t number = first; number < end + 9; ++number) gaps += !numbers.contains(number);
        while (numbers.contains(first_gap)) ++first_gap;
        if (ranges.gaps_in({first, end + 9}) != gaps || ranges.first_gap(first) != first_gap) FAIL("step " << step);
        ranges.add({first, end});
        for (std::uint64_t number = first; number < end; ++number) numbers.insert(number);
        ranges.drop_below(floor += random.below(7));
        numbers.erase(numbers.begin(), numbers.lower_bound(floor));
        REQUIRE(ranges.size() == numbers.size());
    }
}

TEST_CASE("a lone TCP flow matches a calculation by hand to the picosecond") {
    Builder chain = Builder::chain({{gbps(10), 1us}, {gbps(1), 50us}});
    TransportSpec transport = tcp(GENERATE("newreno", "cubic", "dctcp"));
    const Time empty = 32ns + 1us + 320ns + 50us, full = 1200ns + 1us + 12us + 50us;
    SECTION("within the first window") {
        set(transport, "handshake", GENERATE(true, false));
        chain.flow(0, 2, 3 * 1460 + 10, transport);
        const FlowResult flow = run_alone(chain).flows[0];
        CHECK(flow.finish == transport.traits.has_handshake * 2 * empty + full + 2 * 12us + 400ns);
        CHECK(flow.ideal_fct == flow.finish);
        CHECK(flow.acked == flow.finish + empty);
        CHECK(flow.base_rtt == full + empty);
        CHECK(flow.ideal_send == 3 * 12us + 400ns);
    }
    SECTION("doubling from one packet") {
        set(transport, "initial_cwnd", 1);
        chain.flow(0, 2, 7 * 1460, transport);
        CHECK(run_alone(chain).flows[0].finish == 2 * empty + 2 * (full + empty) + full + 3 * 12us);
    }
    SECTION("under a window of two packets") {
        set(transport, "window", 2 * 1460);
        chain.flow(0, 2, 10 * 1460, transport);
        CHECK(run_alone(chain).flows[0].finish == 2 * empty + 4 * (full + empty) + full + 12us);
    }
}

TEST_CASE("TCP repairs losses without a timeout, and resends only what was lost") {
    TransportSpec transport = tcp();
    set(transport, "sack", GENERATE(true, false));
    const FlowResult flow = run_losing({20, 22, 23, 27}, transport);
    CHECK(flow.retransmits == 4);
    CHECK(flow.finish < 30ms);
}

TEST_CASE("SACK repairs many losses in one round trip, where NewReno takes one each") {
    TransportSpec transport = tcp();
    const std::set<int> victims{31, 33, 35, 37, 39, 41, 43, 45};
    const Time with_sack = run_losing(victims, transport).finish;
    set(transport, "sack", false);
    const FlowResult patient = run_losing(victims, transport);
    CHECK(patient.finish > with_sack + 5 * 2ms);
    CHECK(patient.retransmits == victims.size());
    // A timer that the later partial acknowledgements do not restart runs out, and all that is outstanding is resent.
    set(transport, "min_rto", 6ms);
    CHECK(run_losing(victims, transport).retransmits > victims.size());
}

TEST_CASE("a lost tail waits for the timer, which doubles") {
    const Time clean = run_losing({}, tcp()).finish;
    const Time once = run_losing({99}, tcp()).finish;
    // The timer restarts with the acknowledgement of packet 98, which is 12 us ahead of the last.
    CHECK(once == clean - 12us + 1000320ns + 200ms + 1012us);
    CHECK(run_losing({99, 100}, tcp()).finish == once + 400ms);
}

TEST_CASE("a sender that hears nothing gives up") {
    Builder chain = Builder::chain({{.loss = 1}});
    TransportSpec transport = tcp();
    set(transport, "max_timeouts", 4);
    chain.flow(0, 1, 1000, transport);
    chain.flow(0, 1, 1000, rdma());
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.flows[0].finish == sim::never);
    CHECK(outcome.flows[0].gave_up == (1 + 2 + 4 + 8) * 1s);
    CHECK(outcome.flows[1].sent_packets == 15);
    CHECK(outcome.totals.packets_sent == 4 + 15);
}

TEST_CASE("delayed acknowledgements answer every second packet, and a lone one after a wait") {
    Builder chain = Builder::chain({{}});
    TransportSpec transport = tcp();
    set(transport, "delayed_ack", true);
    chain.flow(0, 1, 1000 * 1460, transport);
    CHECK(run_alone(chain).ports[1].packets == 1 + 500);
    set(chain.transports[0], "initial_cwnd", 1);
    const FlowResult flow = run_alone(chain).flows[0];
    CHECK(flow.retransmits == 0);
    CHECK((flow.finish > 40ms && flow.finish < 42ms));
}

TEST_CASE("a change of marking is acknowledged at once, also where acknowledgements are delayed") {
    Registry registry = built_in_models();
    registry.add<ThirdMarker>();
    Builder chain = Builder::chain({{}}, {{ThirdMarker::name}});
    TransportSpec transport = tcp("dctcp");
    set(transport, "delayed_ack", true);
    set(transport, "handshake", false);
    chain.flow(0, 1, 10 * 1460, transport);
    chain.record.captures = {0};
    std::vector<std::pair<std::uint64_t, bool>> acks;
    for (const CapturedPacket& packet : run_alone(chain, registry).observed.packets) {
        if (packet.port == 1) acks.emplace_back(packet.packet.sequence, packet.packet.has(flag::ecn_echo));
    }
    CHECK((acks == decltype(acks){{2, false}, {3, true}, {4, false}, {6, false}, {8, false}, {10, false}}));
}

TEST_CASE("transfers may pass 4 GiB, start after an idle hour, and crowd one host") {
    Builder chain = Builder::chain({{gbps(100)}});
    TransportSpec jumbo = GENERATE(tcp("cubic"), rdma());
    set(jumbo, jumbo.model.name == "tcp" ? "mss" : "mtu", 60'000);
    set(jumbo, "window", 1'000'000);
    chain.flow(0, 1, 5'000'000'001, jumbo, 1h);
    for (int i = 0; i < 70'000; ++i) chain.flow(0, 1, 100, tcp(), i * 20ns);
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.flows[0].delivered_bytes == 5'000'000'001);
    CHECK(outcome.flows[0].finish == 1h + outcome.flows[0].ideal_fct);
    CHECK(last_finish(outcome) == outcome.totals.simulated - (outcome.flows[0].acked - outcome.flows[0].finish));
}

TEST_CASE("a trigger opens after all of its dependencies and its gap") {
    Builder star = Builder::star(3);
    star.flow(0, 2, 1000, tcp());
    star.flow(1, 2, 1000, tcp(), 1ms);
    star.flows.stored(star.flow(2, 0, 1000, tcp())).trigger = 0;
    star.triggers = {{2, 2, 5us}};
    star.dependencies = {{0, Completion::received, 0}, {1, Completion::received, 0}};
    const Outcome outcome = run_alone(star);
    CHECK(outcome.flows[2].start == outcome.flows[1].finish + 5us);
}

TEST_CASE("a lone RoCE flow runs at the line rate, and two on a host take turns") {
    Builder star = Builder::star(3, {gbps(100)});
    star.flow(0, 1, 1'000'000, rdma());
    const FlowResult lone = run_alone(star).flows[0];
    CHECK(lone.finish == 1001 * Time(83'520) + 2us);
    CHECK(lone.ideal_fct == lone.finish);
    star.flow(0, 2, 1'000'000, rdma());
    const Outcome both = run_alone(star);
    CHECK(both.flows[1].finish == 2001 * Time(83'520) + 2us);
    CHECK(both.flows[1].finish - both.flows[0].finish <= 2 * Time(83'520));
    CHECK(both.ports[0].max_queue_bytes == 0);
}

TEST_CASE("RoCE goes back to a lost packet, and probes for a lost tail") {
    const FlowResult gap = run_losing({40}, rdma());
    CHECK(gap.retransmits == 60);
    CHECK(gap.finish < 5ms);
    const FlowResult tail = run_losing({98, 99}, rdma());
    CHECK(tail.retransmits == 2);
    CHECK(tail.finish > 4ms);
}

TEST_CASE("RoCE does not go back for ever to a packet that is lost each time") {
    std::set<int> victims;
    for (int round = 0; round < 1000; ++round) victims.insert(100 * round);
    // The timer's probe is the first packet too, and then shifts the pattern onto others.
    CHECK(run_losing(victims, rdma()).retransmits < 100 * 100);
}

TEST_CASE("marks within the CNP interval are answered at its end, and no more follow without marks") {
    Builder star = Builder::star(3, {}, {choose("droptail", {{"ecn_threshold", {2, true}}})});
    star.flow(0, 2, 200'000, rdma());
    star.flow(1, 2, 4 * 1472, cbr(gbps(9), 1472), 20us);
    star.record.captures = {2};
    std::vector<Time> cnps;
    for (const CapturedPacket& packet : run_alone(star).observed.packets) {
        if (packet.packet.bytes == 60) cnps.push_back(packet.time);
    }
    REQUIRE(cnps.size() == 2);
    CHECK(std::chrono::abs(cnps[1] - cnps[0] - 50us) < 100ns);
}

TEST_CASE("a 1000-to-1 DCQCN incast is lossless with pause, and finishes without it") {
    Builder tree = Builder::fat_tree(16, {gbps(100)});
    for (NodeId host = 1; host <= 1000; ++host) tree.flow(host, 0, 100'000, rdma());
    tree.switches[0] = {32'000'000, GENERATE(true, false)};
    const Outcome outcome = run_alone(tree);
    REQUIRE(last_finish(outcome) != sim::never);
    CHECK((outcome.totals.packets_dropped == 0) == (tree.switches[0].pfc != 0));
    CHECK((pauses(outcome) > 0) == (tree.switches[0].pfc != 0));
    if (tree.switches[0].pfc) CHECK(last_finish(outcome) < 3 * 100'000 * Time(83'520));
}

TEST_CASE("two long RoCE flows share a bottleneck fairly, fully and without pause") {
    const std::string cc = GENERATE("dcqcn", "hpcc");
    const std::uint64_t speed = GENERATE(25, 100);
    CAPTURE(cc, speed);
    Builder star = Builder::star(3, {gbps(speed)});
    star.switches[0] = {32'000'000, true};
    star.flow(0, 2, 0, rdma(cc));
    star.flow(1, 2, 0, rdma(cc), 1ms);
    star.duration = 40ms;
    const Outcome early = run_alone(star);
    star.duration = 80ms;
    const Outcome late = run_alone(star);
    const auto settled_bytes = [&](FlowId flow) {
        return static_cast<double>(late.flows[flow].delivered_bytes - early.flows[flow].delivered_bytes);
    };
    CHECK(settled_bytes(0) == Approx(settled_bytes(1)).epsilon(0.1));
    CHECK(static_cast<double>(late.ports[5].bytes - early.ports[5].bytes) * 8 / 40e6 >
          0.9 * static_cast<double>(speed));
    CHECK(pauses(late) == pauses(early));
}
