// Ultra Ethernet: whole runs, with nothing tuned.
#include <algorithm>
#include <set>

#include <fmsim/models/wire_time.h>
#include "models/link/round_trip.h"
#include "models/transport/uet/uet.h"
#include "tests/models/chosen_losses.h"
#include "tests/models/key_values.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t payload = 4096, full = payload + 64;
/// At 100 Gbps.
constexpr Time full_time = full * Time{80}, small_time = 64 * Time{80};

Value span(Time time) { return {static_cast<double>(time.count())}; }

TransportSpec ultra(const std::string& cc = "nscc", const Keys& settings = {}, const Registry& registry = built_ins()) {
    return transport_spec(registry, {"uet", values_of(uet::Uet::keys(), settings)}, {cc});
}

std::uint64_t total(const auto& items, auto member) {
    std::uint64_t sum = 0;
    for (const auto& item : items) sum += item.*member;
    return sum;
}

Builder incast(NodeId senders, BitRate rate, std::uint64_t bytes, const TransportSpec& transport,
               const QueueSpec& queue = {}) {
    Builder star = Builder::star(senders + 1, {rate}, queue);
    for (NodeId host = 0; host < senders; ++host) star.flow(host, senders, bytes, transport);
    return star;
}

/// The time of the last flow, over that which one link needs for them all.
double stretch(const Outcome& outcome) {
    const FlowResult& one = outcome.flows[0];
    return in_seconds(last_finish(outcome)) / in_seconds(outcome.flows.size() * one.ideal_send + one.base_rtt);
}

/// Hosts 0 and 1, joined at 100 Gbps by two switches with one path between them for each of `paths`. Link 2 + 2i is the
/// first of path i.
Builder parallel_paths(const std::vector<LinkProfile>& paths, const QueueSpec& queue = {}) {
    Builder network;
    const NodeId from = network.add(Role::host), to = network.add(Role::host);
    const NodeId left = network.add(Role::forwarder), right = network.add(Role::forwarder);
    network.link(from, left, {gbps(100)}, queue);
    network.link(right, to, {gbps(100)}, queue);
    for (const LinkProfile& path : paths) {
        const NodeId middle = network.add(Role::forwarder);
        network.link(left, middle, path, queue);
        network.link(middle, right, {gbps(100)}, queue);
    }
    return network;
}

Outcome losing(const std::set<int>& victims, std::uint64_t packets, const TransportSpec& transport) {
    Registry registry = built_in_models();
    registry.add<Dropper>();
    Dropper::victims = victims;
    Builder star = Builder::star(2, {gbps(100)}, {{Dropper::name}});
    star.flow(0, 1, packets * payload, transport);
    return run_alone(star, registry);
}

/// No window at first, and that of one packet from the first ACK on.
struct Shutter : CongestionControl {
    static constexpr const char* name = "shutter";
    static constexpr bool for_tcp = false;
    static constexpr const char* for_transport = "uet";
    static std::vector<std::string> counters() { return {"noted"}; }
    void on_ack(Connection& connection, const Ack& ack, Context& context) {
        connection.window = payload;
        connection.note = 7;
        if (ack.note == 7) context.count(0);
    }
};

}  // namespace

TEST_CASE("a network's round trip is that of its longest route") {
    Builder tree = Builder::fat_tree(4, {gbps(100)});
    const TransportTraits traits = ultra().traits;
    const auto round_trip = [&] {
        const Topology topology(tree);
        return NetworkRoundTrip(topology).of(traits);
    };
    CHECK(round_trip() == 6 * (2us + full_time + small_time));
    // A slow link that routes can go round does not count, and a part of its own does.
    tree.links.back().profiles = tree.profile({gbps(1)});
    CHECK(round_trip() == 6 * (2us + full_time + small_time));
    const NodeId middle = tree.add(Role::forwarder);
    for (int host = 0; host < 2; ++host) tree.link(tree.add(Role::host), middle, {gbps(100), 1ms});
    CHECK(round_trip() == 2 * (2ms + full_time + small_time));
}

TEST_CASE("a lone UET flow matches a calculation by hand to the picosecond") {
    Builder star = Builder::star(2, {gbps(100)});
    const Time there = 2 * (full_time + 1us), back = 2 * (small_time + 1us);
    SECTION("at the line rate, with an ACK for the first packet, each fourth and the last") {
        star.flow(0, 1, 100 * payload + 1, ultra());
        const Outcome outcome = run_alone(star);
        CHECK(outcome.flows[0].finish == there + 99 * full_time + 65 * Time{80});
        CHECK(outcome.flows[0].acked == outcome.flows[0].finish + back);
        CHECK(outcome.flows[0].ideal_fct == outcome.flows[0].finish);
        CHECK(outcome.ports[2].packets == 1 + 25);
    }
    SECTION("under a window of two packets") {
        star.flow(0, 1, 10 * payload, ultra("none", {{"window", {2 * payload}}}));
        CHECK(run_alone(star).flows[0].finish == 4 * (there + back) + there + full_time);
    }
    SECTION("under credits, at 99% of the receiver's link") {
        star.flow(0, 1, 10'000 * payload, ultra(GENERATE("rccc", "nscc"), {{"credits", {1}}}));
        const FlowResult flow = run_alone(star).flows[0];
        CHECK(std::abs(in_seconds(flow.ideal_fct) / in_seconds(flow.finish) - 0.99) < 0.002);
    }
}

TEST_CASE("UET resends only what was lost") {
    const std::string cc = GENERATE("nscc", "rccc");
    CAPTURE(cc);
    const Time round_trip = 2 * (2us + full_time + small_time), patience = round_trip * 17 / 4;
    SECTION("once later packets have come through") {
        const Outcome outcome = losing({20, 22, 23, 150}, 400, ultra(cc));
        CHECK(outcome.flows[0].retransmits == 4);
        CHECK(outcome.flows[0].timeouts == 0);
        CHECK(outcome.counted("probes") == 0);
        CHECK(outcome.flows[0].finish < outcome.flows[0].ideal_fct * 11 / 10);
    }
    SECTION("once a probe has, where it was the only packet") {
        const Outcome outcome = losing({0}, 1, ultra(cc));
        const Time short_trip = 4 * (1us + small_time);
        CHECK(outcome.counted("probes") == 1);
        CHECK(outcome.flows[0].retransmits == 1);
        // Credit comes with the probe's answer.
        CHECK(outcome.flows[0].finish - (patience + short_trip + outcome.flows[0].ideal_fct) ==
              (cc == "rccc" ? small_time : Time{}));
    }
    SECTION("after a fixed timeout") {
        const FlowResult flow = losing({0}, 3, ultra(cc, {{"timeout", span(100us)}})).flows[0];
        CHECK(flow.retransmits == 1);
        CHECK(flow.timeouts == 1);
        CHECK(flow.finish == 100us + small_time + 2 * (full_time + 1us));
    }
}

TEST_CASE("UET resends a trimmed packet, and no other") {
    const TransportSpec transport = GENERATE(ultra(), ultra("rccc"), ultra("nscc", {{"credits", {1}}}));
    const std::uint64_t bytes = GENERATE(1, payload, 500'000);
    CAPTURE(transport.cc.name, bytes);
    Builder star = incast(30, gbps(100), bytes, transport, {.limit = {14, true}});
    star.switches[0].trims = true;
    const Outcome outcome = run_alone(star);
    const std::uint64_t trims = total(outcome.ports, &PortResult::trims);
    CHECK(trims >= 15);
    CHECK(outcome.counted("nacks") == trims);
    CHECK(total(outcome.flows, &FlowResult::retransmits) == trims);
    CHECK(total(outcome.flows, &FlowResult::timeouts) == 0);
    // Under credits, a flow whose only packet was trimmed has to ask for more.
    CHECK(last_finish(outcome) < 30 * outcome.flows[0].ideal_send * 11 / 10 + 3 * outcome.flows[0].base_rtt);
    CHECK(fault_in(star, bytes, outcome).empty());
}

TEST_CASE("headers leave data its share of a link, unless the switch lets them all go first") {
    // 200 headers take three times as long as the packet that a sender makes meanwhile.
    Builder star = incast(200, gbps(100), 20 * payload, ultra("none"), {.limit = {4, true}});
    star.switches[0] = {.trims = true, .control_burst = GENERATE(10U, 100'000U)};
    star.duration = 20us;
    const std::uint64_t delivered = total(run_alone(star).flows, &FlowResult::delivered_packets);
    const auto rounds = static_cast<std::uint64_t>((18us - full_time) / (full_time + 10 * small_time));
    CHECK(delivered == (star.switches[0].control_burst == 10 ? rounds : 1));
}

TEST_CASE("a full queue loses the packets of senders in step alike, whichever comes first") {
    Builder star = Builder::star(3, {gbps(100)}, {.limit = {10, true}});
    star.switches[0].trims = true;
    for (const NodeId host : {0, 1}) star.flow(host, 2, 0, ultra("none"), host * 100ns);
    star.duration = 1ms;
    const Outcome outcome = run_alone(star);
    CHECK(outcome.flows[0].delivered_packets > 1300);
    CHECK(outcome.flows[1].delivered_packets > 1300);
    CHECK(outcome.conserves_packets());
}

TEST_CASE("a plugin's control steers UET, and a window that it shuts does not strand packets without an ACK") {
    Registry registry = built_in_models();
    registry.add<Shutter>();
    Builder star = Builder::star(2, {gbps(100)});
    const Keys keys{{"ack_threshold", {1e6}}, {"timeout", span(1ms)}};
    star.flow(0, 1, 20 * payload, ultra(Shutter::name, keys, registry));
    const Outcome outcome = run_alone(star, registry);
    const FlowResult& flow = outcome.flows[0];
    // The first ACK comes when 15 packets have left. The receiver reports the others a round trip after the second.
    CHECK(flow.retransmits == 0);
    CHECK(flow.finish == full_time + 2 * flow.base_rtt + 4 * flow.base_rtt + 2 * (full_time + 1us));
    CHECK(outcome.counted("noted") == 4);
}

TEST_CASE("packets that take a longer path are not taken for lost, however far they fall behind") {
    // The long path is 600 packets behind, which is more than one ACK's bitmap has.
    Builder network = parallel_paths({{gbps(100)}, {gbps(100), 200us}});
    network.flow(0, 1, 20'000'000, ultra("none", {{"paths", Value::word("oblivious")}, {"timeout", span(500us)}}));
    const FlowResult flow = run_alone(network).flows[0];
    CHECK(flow.retransmits == 0);
    CHECK(flow.finish < flow.ideal_send + 210us);
}

TEST_CASE("selectors that listen move traffic off a slow path") {
    const std::string paths = GENERATE("mixed", "bitmap", "reps", "oblivious", "single");
    CAPTURE(paths);
    Builder network = parallel_paths({{gbps(10)}, {gbps(100)}, {gbps(100)}, {gbps(100)}}, {.limit = {40, true}});
    network.switches[0].trims = true;
    network.flow(0, 1, 20'000'000, ultra("nscc", {{"paths", Value::word(paths)}, {"ack_threshold", {1}}}));
    const Outcome outcome = run_alone(network);
    int used = 0;
    for (const PortId port : {4, 8, 12, 16}) used += outcome.ports[port].packets > 0;
    CHECK(used == (paths == "single" ? 1 : 4));
    const double slowdown = in_seconds(outcome.flows[0].finish) / in_seconds(outcome.flows[0].ideal_send);
    // A quarter of the packets at a tenth of the rate take 2.5 times as long.
    if (paths == "oblivious") CHECK(slowdown > 2);
    if (paths == "bitmap") CHECK(slowdown < 1.8);
    if (paths == "mixed" || paths == "reps") CHECK(slowdown < 1.15);
}

TEST_CASE("UET gets past a link that has failed, and past one that loses packets of every kind") {
    const std::string paths = GENERATE("mixed", "bitmap", "reps");
    const std::string cc = GENERATE("nscc", "rccc");
    const bool fails = GENERATE(true, false);
    CAPTURE(paths, cc, fails);
    const LinkProfile link{.rate = gbps(100), .loss = fails ? 0 : 0.01};
    Builder network = parallel_paths({link, link, link, link});
    network.routing.convergence = 1s;
    if (fails) network.changes.push_back({100us, 2, LinkChange::Kind::down});
    network.flow(0, 1, 20'000'000, ultra(cc, {{"paths", Value::word(paths)}}));
    const Outcome outcome = run_alone(network);
    const FlowResult& flow = outcome.flows[0];
    CHECK(flow.retransmits >= flow.dropped_packets);
    CHECK(flow.retransmits < flow.dropped_packets * 11 / 10 + 5);
    CHECK(flow.finish < flow.ideal_fct * (fails ? 20 : 12) / 10);
    CHECK(fault_in(network, 1, outcome).empty());
}

TEST_CASE("UET waits for a receiver that is cut off, and gives up in the end") {
    Builder star = Builder::star(2, {gbps(100)});
    star.flow(0, 1, 1'000'000, GENERATE(ultra(), ultra("rccc"), ultra("nscc", {{"timeout", span(100us)}})));
    star.changes.push_back({20us, static_cast<LinkId>(GENERATE(0, 1)), LinkChange::Kind::down});
    const FlowResult abandoned = run_alone(star).flows[0];
    CHECK(abandoned.gave_up > 5s);
    CHECK(abandoned.gave_up < 300s);
    star.changes.push_back({50ms, star.changes[0].link, LinkChange::Kind::up});
    CHECK(run_alone(star).flows[0].finish < 105ms);
}

TEST_CASE("UET needs no tuning at any rate, or with any kind of switch") {
    const BitRate rate = gbps(GENERATE(1, 25, 400, 1600));
    const std::string cc = GENERATE("nscc", "rccc");
    const SwitchSpec switches =
        GENERATE(SwitchSpec{}, SwitchSpec{.trims = true}, SwitchSpec{32'000'000}, SwitchSpec{128'000'000, all_classes});
    const auto [senders, bytes] =
        GENERATE(std::pair(1U, 4'000'000), std::pair(8U, 4'000'000), std::pair(200U, 100'000));
    CAPTURE(rate.bits_per_second, cc, switches.trims, switches.buffer_bytes, senders);
    Builder star = incast(senders, rate, bytes, ultra(cc));
    star.switches[0] = switches;
    const Outcome outcome = run_alone(star);
    // A drop shows only once the queue behind it has drained, which may be all the rest of so short a run.
    CHECK(stretch(outcome) <
          (outcome.totals.packets_dropped > 0 && rate.bits_per_second > 100'000'000'000 ? 1.5 : 1.15));
    CHECK(total(outcome.flows, &FlowResult::retransmits) <=
          total(outcome.flows, &FlowResult::dropped_packets) * 11 / 10);
}

TEST_CASE("default marks follow the round trip, and NSCC holds a queue near its target") {
    const BitRate rate = gbps(GENERATE(100, 400));
    Builder star = incast(4, rate, 20'000'000, ultra());
    const Outcome outcome = run_alone(star);
    for (const FlowResult& flow : outcome.flows) {
        const Time queueing = flow.mean_delay - (2us + 2 * wire_time(full, rate));
        CHECK(queueing > flow.base_rtt / 2);
        CHECK(queueing < flow.base_rtt * 2);
        CHECK(flow.finish > last_finish(outcome) * 8 / 10);
    }
    CHECK(outcome.ports[9].marks > 0);
    CHECK(run_alone(incast(4, rate, 1'000'000, ultra("rccc"))).ports[9].marks == 0);
}

TEST_CASE("under credits alone, receivers slow down for a link that they share") {
    const auto trims_if = [](bool backs_off) {
        Builder dumbbell;
        const NodeId left = dumbbell.add(Role::forwarder), right = dumbbell.add(Role::forwarder);
        const QueueSpec queue{.limit = {20, true}};
        dumbbell.switches[0].trims = true;
        dumbbell.link(left, right, {gbps(100)}, queue);
        TransportSpec transport = ultra("rccc");
        set_cc(transport, {"rccc", {{1.0 * backs_off}}});
        for (int pair = 0; pair < 4; ++pair) {
            const NodeId from = dumbbell.add(Role::host), to = dumbbell.add(Role::host);
            dumbbell.link(from, left, {gbps(100)}, queue);
            dumbbell.link(to, right, {gbps(100)}, queue);
            dumbbell.flow(from, to, 1000 * payload, transport);
        }
        const Outcome outcome = run_alone(dumbbell);
        CHECK(stretch(outcome) < 1.4);
        return outcome.ports[0].trims;
    };
    // At four times the link's rate, three packets are trimmed for each of the 4,000 that pass.
    const std::uint64_t unchecked = trims_if(false);
    CHECK(static_cast<double>(unchecked) == Approx(12'000).epsilon(0.1));
    CHECK(trims_if(true) < unchecked / 8);
}

TEST_CASE("a UET packet in a capture has the delivery sublayer's header") {
    const ConfiguredTransport transport(built_ins(), ultra());
    Packet packet{};
    packet.connection = 0x0102;
    packet.sequence = 0x0a0b0c0d;
    packet.entropy = 5;
    packet.bytes = full;
    packet.tag = uet::Request{true, 0}.tag();
    packet.flags = flag::retransmitted;
    using namespace std::string_literals;
    const std::string data = transport.model->capture(packet, {});
    CHECK(data.size() == full);
    CHECK(data.substr(20, 20) == "\xc0\x05\x12\xb9\x10\x2c\0\0\x10\x18\0\0\x0a\x0b\x0c\x0d\x01\x02\x01\x02"s);
    packet.kind = Packet::reply_bit | uet::reply::nack;
    packet.bytes = 64;
    packet.flags = flag::ecn_echo;
    CHECK(transport.model->capture(packet, {}).substr(28, 8) == "\x50\x20\x02\0\x0a\x0b\x0c\x0d"s);
}
