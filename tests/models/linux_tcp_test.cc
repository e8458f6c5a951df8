// Each of the keys of `preset: linux` by itself, and BBR. tests/reference/linux_cases.py checks them together.
#include <algorithm>
#include <set>

#include "models/transport/tcp/bbr.h"
#include "models/transport/tcp/reduction.h"
#include "models/transport/tcp/window_use.h"
#include "tests/models/chosen_losses.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

constexpr std::uint64_t mss = 1460;
/// Of run_losing's link, for a full packet and for an acknowledgement.
constexpr Time way_there = 1012us, way_back = 1000320ns, round_trip = way_there + way_back;

TransportSpec tcp_with(std::initializer_list<const char*> flags, const std::string& cc = "newreno") {
    TransportSpec transport = tcp(cc);
    for (const char* flag : flags) set(transport, flag, true);
    return transport;
}

/// Host 0 sends to host 2 through a bottleneck with a round trip of 40 ms.
Builder bottleneck(BitRate rate, std::uint64_t queue_packets, double loss = 0) {
    return Builder::chain({{gbps(10), 0us}, {.rate = rate, .delay = 20ms, .loss = loss}},
                          {.limit = {queue_packets, true}});
}

void record_flow(Builder& network, Time interval) {
    network.record.interval = interval;
    network.record.flows = {0};
}

/// When each data packet began to leave host 0.
std::vector<Time> departures(Builder network) {
    network.record.captures = {0};
    std::vector<Time> times;
    for (const CapturedPacket& each : run_alone(network).observed.packets) {
        if (each.port == 0 && each.packet.has_payload()) times.push_back(each.time);
    }
    return times;
}

/// From `from` until `until`, the first link is slower by `extra`. Packets sent after that overtake those before.
void delay_for_a_while(Builder& network, Time from, Time until, Time extra) {
    const ProfilePair usual = network.links[0].profiles;
    LinkProfile slow = network.profiles[usual[0]];
    slow.delay += extra;
    network.profiles.push_back(slow);
    const auto slower = static_cast<std::uint32_t>(network.profiles.size() - 1);
    network.changes.push_back({from, 0, LinkChange::Kind::set, {slower, usual[1]}});
    network.changes.push_back({until, 0, LinkChange::Kind::set, usual});
}

}  // namespace

TEST_CASE("RACK finds a loss that too few packets follow, a quarter of a round trip after it is due") {
    const Time clean = run_losing({}, tcp()).finish;
    CHECK(run_losing({98}, tcp()).finish > 200ms);
    const FlowResult flow = run_losing({98}, tcp_with({"rack"}));
    CHECK((flow.retransmits == 1 && flow.timeouts == 0));
    // The last packet takes the place of the lost one on the wire, which was sent at most one packet's time before it.
    const Time latest = clean - 12us + way_back + round_trip / 4 + way_there;
    CHECK((flow.finish <= latest && flow.finish >= latest - 12us));
}

TEST_CASE("RACK repairs a lost retransmission without a timeout") {
    // Of the packets that follow a lost one, only its resent copy takes plain TCP a timeout to replace.
    std::set<int> victims{20};
    const auto resend_of_20 = [&](const TransportSpec& transport) {
        for (int place = 30; place < 70; ++place) {
            if (run_losing({20, place}, transport).timeouts > 0) return place;
        }
        return 0;
    };
    victims.insert(resend_of_20(tcp()));
    REQUIRE(!victims.contains(0));
    const FlowResult flow = run_losing(victims, tcp_with({"rack"}));
    CHECK((flow.retransmits == 2 && flow.timeouts == 0));
    CHECK(resend_of_20(tcp_with({"rack"})) == 0);
}

TEST_CASE("a probe repairs a lost tail after two round trips and 2 ms") {
    TransportSpec transport = tcp_with({"tail_loss_probe"});
    set(transport, "rack", GENERATE(false, true));
    const Time clean = run_losing({}, transport).finish;
    const FlowResult flow = run_losing({97, 98, 99}, transport);
    CHECK((flow.retransmits == 3 && flow.timeouts == 0));
    // The answer to packet 96, the wait, the probe and its answer, and the other two. The link's queue has raised the
    // smoothed round trip by some microseconds.
    const Time expected = clean - 36us + way_back + (2 * round_trip + 2ms) + round_trip + way_there + 12us;
    CHECK((flow.finish > expected - 30us && flow.finish < expected + 200us));
}

TEST_CASE("proportional rate reduction sends one packet for every two that arrive, and then keeps to the threshold") {
    RateReduction reduction;
    reduction.begin(20);
    std::string sends;
    // RFC 6937, section 3.1: one loss in a window of 20, found after three duplicates and two limited transmits.
    for (double pipe = 18; sends.size() < 17; --pipe) {
        const double allowed = reduction.window(10, pipe, 1, false) - pipe;
        sends += std::to_string(static_cast<int>(allowed));
        pipe += allowed;
        if (allowed > 0) reduction.on_send();
    }
    CHECK(sends == "10101010101010100");

    // After a burst of losses it does no more than slow start, and that only while recovery makes progress.
    reduction.begin(20);
    CHECK(reduction.window(10, 4, 1, false) == 5);
    reduction.on_send();
    CHECK(reduction.window(10, 4, 1, true) == 6);
}

TEST_CASE("with prr a sender does not fall silent for half a round trip after a loss") {
    const auto longest_silence = [](const TransportSpec& transport) {
        Builder network = bottleneck(mbps(12), 40);
        network.flow(0, 2, 0, transport);
        network.duration = 8s;
        const std::vector<Time> times = departures(network);
        Time longest{};
        for (std::size_t i = 1; i < times.size(); ++i) {
            if (times[i] > 2s) longest = std::max(longest, times[i] - times[i - 1]);
        }
        return longest;
    };
    // A packet takes 1 ms, and the path holds 80.
    CHECK(longest_silence(tcp()) > 35ms);
    CHECK(longest_silence(tcp_with({"prr"})) <= 4ms);
}

TEST_CASE("undo takes back the reduction for a packet that was only late, and no other") {
    const bool is_timeout = GENERATE(false, true);
    CAPTURE(is_timeout);
    const auto last_window = [&](TransportSpec transport) {
        set(transport, "window", 40 * mss);
        set(transport, "initial_cwnd", 40);
        Builder network = bottleneck(mbps(10), 1000);
        // Two packets come 10 ms late, or all of a window 300 ms.
        delay_for_a_while(network, 1s, is_timeout ? 1300ms : 1002ms, is_timeout ? 300ms : 10ms);
        network.flow(0, 2, 0, transport);
        network.duration = 1450ms;
        record_flow(network, 10ms);
        const Outcome outcome = run_alone(network);
        CHECK((outcome.flows[0].retransmits > 0 && outcome.flows[0].dropped_packets == 0));
        CHECK(outcome.flows[0].timeouts == is_timeout);
        return outcome.observed.flows.back().window_bytes / mss;
    };
    CHECK(last_window(tcp()) < 32);
    CHECK(last_window(tcp_with({"undo"})) >= 40);
    CHECK(run_losing({20, 22}, tcp_with({"undo"})).finish == run_losing({20, 22}, tcp()).finish);
}

TEST_CASE("needless resends lengthen RACK's wait, until the path's reordering causes no more") {
    const auto resends = [](TransportSpec transport, Time duration) {
        set(transport, "window", 30 * mss);
        Builder network = bottleneck(mbps(10), 1000);
        // A quarter of the round trip is 10 ms.
        for (Time at = 1s; at < duration; at += 200ms) delay_for_a_while(network, at, at + 2ms, 25ms);
        network.flow(0, 2, 0, transport);
        network.duration = duration;
        return run_alone(network).flows[0].retransmits;
    };
    const TransportSpec with_dsack = tcp_with({"rack", "undo"}), without = tcp_with({"rack"});
    CHECK(resends(with_dsack, 3s) > 0);
    CHECK(resends(with_dsack, 6s) == resends(with_dsack, 3s));
    CHECK(resends(without, 6s) > resends(without, 3s) + 5);
}

TEST_CASE("a reduction is needless once D-SACKs have reported all that was resent for it") {
    Connection connection{.window = 100, .threshold = 60};
    Undo undo;
    undo.begin(connection, 7);
    connection.window = connection.threshold = 50;
    undo.on_resend(1ms);
    undo.on_resend(2ms);
    CHECK(!undo.on_duplicate(6));
    CHECK(!undo.on_duplicate(7));
    CHECK(undo.on_duplicate(9));
    undo.restore(connection);
    CHECK((connection.window == 100 && connection.threshold == 75));
}

TEST_CASE("quick acknowledgements answer each of the first sixteen packets") {
    Builder chain = Builder::chain({{}});
    chain.flow(0, 1, 1000 * mss, tcp_with({"delayed_ack", "quick_ack"}));
    CHECK(run_alone(chain).ports[1].packets == 1 + 16 + (1000 - 16) / 2);
}

TEST_CASE("pacing spreads twice the window over a round trip, singly or in bursts") {
    Builder network = Builder::chain({{gbps(10), 5ms}});
    TransportSpec transport = tcp_with({"pacing"});
    set(transport, "initial_cwnd", 20);
    network.flow(0, 1, 20 * mss, transport);
    const Time gap = Time(10ms + 2 * 32ns) / 40;
    std::vector<Time> times = departures(network);
    CHECK(std::chrono::abs(times.at(19) - times.at(0) - 19 * gap) < 1ns);

    // The first nine are free, and a millisecond holds three more.
    set(network.transports[0], "pacing_bursts", true);
    times = departures(network);
    CHECK(times.at(11) - times.at(0) == 11 * 1200ns);
    CHECK(std::chrono::abs(times.at(12) - times.at(0) - 3 * gap) < 1ns);
    CHECK(times.at(14) - times.at(12) == 2 * 1200ns);
}

TEST_CASE("small queues keep a millisecond at the host, and its link busy") {
    const auto run = [](const TransportSpec& transport) {
        Builder network = Builder::chain({{mbps(120), 2ms}});
        network.flow(0, 1, 5000 * mss, transport);
        return run_alone(network);
    };
    const Outcome plain = run(tcp()), small = run(tcp_with({"small_queues"}));
    CHECK(plain.ports[0].max_queue_bytes > 900 * 1500);
    // A millisecond at twice the link's rate.
    CHECK(small.ports[0].max_queue_bytes <= 20 * 1500);
    CHECK(small.flows[0].finish == plain.flows[0].finish);
}

TEST_CASE("a pause halves the window for each timeout that it lasts, down to the first window") {
    const auto after = [](Time silence) {
        Connection connection{.window = 160, .threshold = 100};
        restart_after_idle(connection, silence, 200ms, 10);
        CHECK(connection.threshold == 120);
        return connection.window;
    };
    CHECK(after(201ms) == 80);
    CHECK(after(601ms) == 20);
    CHECK(after(1h) == 10);
}

TEST_CASE("Linux's timer adds min_rto to the round trip, and resends a SYN five times before it doubles") {
    TransportSpec transport = tcp();
    set_word(transport, "timer", "linux");
    const Time later = run_losing({99}, transport).finish - run_losing({99}, tcp()).finish;
    CHECK((later >= round_trip && later < round_trip + 300us));

    Builder chain = Builder::chain({{.loss = 1}});
    set(transport, "max_timeouts", 7);
    chain.flow(0, 1, 1000, transport);
    CHECK(run_alone(chain).flows[0].gave_up == (5 + 2 + 4) * 1s);
}

TEST_CASE("Linux's growth adds a packet in a round trip, also where acknowledgements are delayed") {
    TransportSpec transport = tcp_with({"delayed_ack"});
    set_cc(transport, choose("newreno", {{"growth", Value::word("linux")}}));
    Builder network = bottleneck(mbps(120), 10);
    network.flow(0, 2, 0, transport);
    network.duration = 4s;
    record_flow(network, 2s);
    const std::vector<FlowSample> samples = run_alone(network).observed.flows;
    const std::uint64_t growth = samples.back().window_bytes - samples.at(samples.size() - 2).window_bytes;
    CHECK(growth % mss == 0);
    CHECK((growth / mss >= 48 && growth / mss <= 50));
}

TEST_CASE("HyStart ends slow start once the path is full") {
    const auto run = [](bool hystart) {
        TransportSpec transport = tcp("cubic");
        set_cc(transport, choose("cubic", {{"hystart", {hystart ? 1.0 : 0.0}}}));
        Builder network = bottleneck(mbps(30), 200);
        network.flow(0, 2, 1500 * mss, transport);
        return run_alone(network).flows[0];
    };
    const FlowResult plain = run(false), early = run(true);
    CHECK(plain.dropped_packets > 100);
    CHECK(early.dropped_packets == 0);
    CHECK(early.finish <= plain.finish);
}

TEST_CASE("BBR paces at the bottleneck's rate times its gains, and drains the queue every ten seconds") {
    Builder network = bottleneck(mbps(12), 1000);
    network.flow(0, 2, 0, tcp("bbr"));
    network.duration = 12s;
    record_flow(network, 10ms);
    const Outcome outcome = run_alone(network);
    std::set<long> percents;
    Time probing_rtt{};
    for (const FlowSample& sample : outcome.observed.flows) {
        if (sample.time < 2s) continue;
        const double percent = static_cast<double>(sample.pacing_rate.bits_per_second) / 0.99 / 12e4;
        const long nearest = 25 * std::lround(percent / 25);
        percents.insert(nearest);
        // With no queue, the estimate is of BBR's own pace, 1% under the link's.
        CHECK(percent == Approx(nearest).epsilon(0.011));
        if (sample.window_bytes == 4 * mss) probing_rtt += 10ms;
        CHECK((sample.window_bytes > 4 * mss || sample.time > 10s));
    }
    CHECK(percents == std::set<long>{75, 100, 125});
    // 200 ms, after the round trip in which the flight falls to four packets.
    CHECK((probing_rtt >= 230ms && probing_rtt <= 290ms));
    CHECK(outcome.flows[0].delivered_bytes > 12'000 * mss * 95 / 100);
    CHECK(outcome.flows[0].dropped_packets == 0);
}

TEST_CASE("BBR takes two lossy spans of one rate for a policer, and probes again after 48 rounds") {
    const auto after_spans = [](std::uint64_t second_bytes, double lost_bytes) {
        PolicerDetector detector;
        std::uint64_t delivered = 0;
        for (int round = 0; round <= 8; ++round) {
            delivered += round <= 4 ? 10'000 : second_bytes;
            detector.sample(round * 10ms, delivered, lost_bytes, true, false);
        }
        return detector;
    };
    CHECK(after_spans(12'000, 3000).rate() == 0);
    CHECK(after_spans(10'000, 1900).rate() == 0);
    PolicerDetector policed = after_spans(11'000, 3000);
    CHECK(policed.rate() == Approx(8.4e6));
    int rounds = 1;
    while (!policed.expires()) ++rounds;
    CHECK((rounds == 48 && policed.rate() == 0));
}

TEST_CASE("BBR keeps its rate under random loss") {
    Builder network = bottleneck(mbps(12), 100, 0.02);
    network.flow(0, 2, 0, tcp_with({"rack"}, "bbr"));
    network.duration = 8s;
    CHECK(run_alone(network).flows[0].delivered_bytes > 8000 * mss * 88 / 100);
}
