// Traces, outages, jitter and bursts of loss, against calculations by hand and Mahimahi's rules.
#include <deque>

#include "models/link/rate_trace.h"
#include "models/trace/flow_tracer.h"
#include "tests/models/runs.h"
#include "tests/support/catch.h"

using namespace fmsim;
using namespace fmsim::test;
using namespace std::chrono_literals;

namespace {

/// 972 bytes of payload are 1000 on the wire: 8 us at 1 Gbps.
constexpr std::uint32_t header = 28, payload = 972;
constexpr auto set_link = LinkChange::Kind::set;

void give_trace(Builder& network, PortId port, const RateTrace& trace) {
    LinkProfile link = network.profile_of(port);
    link.rate = trace.mean_rate();
    link.trace = static_cast<std::uint32_t>(network.rate_traces.size());
    network.rate_traces.push_back(std::make_shared<const RateTrace>(trace));
    network.links[port / 2].profiles[port % 2] = static_cast<std::uint32_t>(network.profiles.size());
    network.profiles.push_back(link);
}

/// Of one direction.
std::vector<LinkChange> outage(Builder& network, PortId port, Time from, Time to = sim::never) {
    const ProfilePair before = network.links[port / 2].profiles;
    ProfilePair during = before;
    during[port % 2] = static_cast<std::uint32_t>(network.profiles.size());
    network.profiles.push_back(network.profile_of(port));
    network.profiles.back().in_outage = true;
    std::vector<LinkChange> changes{{from, port / 2, set_link, during}};
    if (to != sim::never) changes.push_back({to, port / 2, set_link, before});
    return changes;
}

/// Up to seven in a millisecond, with gaps, and 40 ms long.
std::vector<RateTrace::Opportunity> random_opportunities(sim::Random& random) {
    std::vector<RateTrace::Opportunity> opportunities;
    for (Time at = 1ms; at <= 40ms; at += 1ms) {
        if (random.chance(0.5) || at == 40ms) opportunities.push_back({at, 1500 * (1 + random.below(7))});
    }
    return opportunities;
}

/// When each packet is delivered, as mm-link's manual has it: an opportunity serves bytes of what waits at its instant.
std::vector<Time> by_mahimahi(const std::vector<RateTrace::Opportunity>& opportunities, const FlowList& packets) {
    std::vector<Time> delivered;
    std::deque<std::uint64_t> waiting;
    for (Time base{}; delivered.size() < packets.size(); base += opportunities.back().at) {
        for (auto [at, bytes] : opportunities) {
            for (auto next = static_cast<FlowId>(delivered.size() + waiting.size());
                 next < packets.size() && packets[next].start < base + at; ++next)
                waiting.push_back(packets[next].bytes + header);
            for (; !waiting.empty() && waiting.front() <= bytes; waiting.pop_front()) {
                bytes -= waiting.front();
                delivered.push_back(base + at);
            }
            if (!waiting.empty()) waiting.front() -= bytes;
        }
    }
    return delivered;
}

}  // namespace

TEST_CASE("each packet crosses a traced link in the last microsecond before Mahimahi would deliver it") {
    sim::Random random(GENERATE(1, 2, 3, 4), 0);
    const auto opportunities = random_opportunities(random);
    Builder link = Builder::chain({{.delay = 0us}});
    give_trace(link, 0, RateTrace::of_opportunities(opportunities, 1ms));
    Time start{};
    for (int packet = 0; packet < 500; ++packet) {
        start += random.chance(0.03) ? 9ms : 10us * (1 + random.below(20));
        const auto bytes = static_cast<std::uint32_t>(random.chance(0.6) ? 1472 : 1 + random.below(1472));
        link.flow(0, 1, bytes, cbr(gbps(1), bytes), start);
    }
    const Outcome outcome = run_alone(link);
    const std::vector<Time> expected = by_mahimahi(opportunities, link.flows);
    for (FlowId packet = 0; packet < link.flows.size(); ++packet) {
        CAPTURE(packet);
        const FlowResult& flow = outcome.flows[packet];
        REQUIRE((flow.finish <= expected[packet] && flow.finish > expected[packet] - 1us));
        REQUIRE(flow.ideal_fct <= flow.finish - flow.start);
    }
}

TEST_CASE("a saturating sender gets exactly a trace's capacity, in every interval") {
    sim::Random random(5, 0);
    const auto opportunities = random_opportunities(random);
    Builder link = Builder::chain({{}});
    give_trace(link, 0, RateTrace::of_opportunities(opportunities, 1ms));
    // The one fills the queue, and the other is pulled by its NIC.
    const bool is_pulled = GENERATE(false, true);
    link.flow(0, 1, 111'100'000, is_pulled ? rdma("none") : cbr(mbps(500), 1111));
    link.duration = 200ms;
    link.record = {.interval = 1ms, .ports = {0}};
    const Outcome outcome = run_alone(link);

    std::uint64_t bytes = 0;
    REQUIRE(outcome.observed.ports.size() == 200);
    for (const PortSample& sample : outcome.observed.ports) {
        const auto found =
            std::ranges::find(opportunities, (sample.time - 1ms) % 40ms + 1ms, &RateTrace::Opportunity::at);
        const std::uint64_t offered = found == opportunities.end() ? 0 : found->bytes;
        bytes += offered;
        REQUIRE(sample.capacity.bits_per_second == offered * 8000);
        REQUIRE((sim::Uint128{sample.sent_bytes} * picobits_per_byte - sample.unsent_picobits ==
                 sim::Uint128{bytes} * picobits_per_byte));
    }
    CHECK(outcome.ports[0].utilization == 1);
}

TEST_CASE("under a table of rates, every bit leaves at the rate then in force") {
    Builder link = Builder::chain({{}});
    // 1,500 bytes, an outage, and 2,500 bytes.
    give_trace(link, 0, RateTrace({{0us, gbps(1)}, {12us, {}}, {20us, gbps(2)}}, 30us));
    link.flow(0, 1, 9 * payload, cbr(gbps(100), payload));
    link.duration = 120us;
    link.record = {.interval = 15us, .ports = {0}};
    const Outcome outcome = run_alone(link);
    // Two periods carry 8,000 bytes.
    CHECK(outcome.flows[0].finish == 60us + 8us + 1us);
    CHECK(outcome.flows[0].ideal_fct == 69us);
    CHECK(outcome.ports[0].utilization == 9000.0 / 16'000);
    CHECK(outcome.observed.ports[0].capacity == mbps(800));
    CHECK(outcome.observed.ports[0].queueing_delay == 68us - 15us);
    CHECK(outcome.observed.ports[4].queueing_delay == 0us);
    const FlowTrace trace = trace_flow(link, built_ins(), 0);
    CHECK(trace.parts.of(Cause::outage) == 16us);
    CHECK(trace.parts.of(Cause::sending) == 52us);
}

TEST_CASE("in an outage nothing leaves, and nothing that waits is lost") {
    Builder link = Builder::chain({{gbps(1)}});
    link.flow(0, 1, 10 * payload, cbr(gbps(100), payload));
    link.record = {.interval = 100us, .ports = {0}};
    const std::vector<LinkChange> changes = outage(link, 0, 20us, 520us);
    // The third packet is half sent. A driver's change was not foreseen, and lets it finish.
    const bool is_driven = GENERATE(false, true);
    if (is_driven) link.drive = {.driver = Driver::steering, .listed = link.extent()};
    (is_driven ? link.drive.changes : link.changes) = changes;
    const Outcome outcome = run_alone(link);
    CHECK(outcome.flows[0].delivered_packets == 10);
    CHECK(outcome.flows[0].finish == 520us + (is_driven ? 56us : 60us) + 1us);
    const PortSample& during = outcome.observed.ports[2];
    CHECK(during.queue_packets == 7);
    CHECK(during.capacity == BitRate{});
    CHECK(during.queueing_delay == (is_driven ? sim::never : Time(580us - 300us)));
    CHECK(trace_flow(link, built_ins(), 0).parts.of(Cause::outage) == 500us);
    CHECK(fault_in(link, 1, outcome).empty());
}

TEST_CASE("a NIC goes on when a driver ends an outage, and a run ends though none does") {
    Builder chain = Builder::chain({{}, {}});
    chain.flow(0, 2, 100'000, rdma());
    if (GENERATE(false, true)) chain.flow(0, 2, 100'000, in_class(1, tcp()));
    const Time end = GENERATE(Time(2ms), sim::never);
    chain.drive = {.driver = Driver::steering, .listed = chain.extent(), .changes = outage(chain, 0, 20us, end)};
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.totals.packets_dropped == 0);
    CHECK(outcome.conserves_packets());
    for (const FlowResult& flow : outcome.flows)
        CHECK((end == sim::never ? flow.finish == sim::never : flow.finish > end && flow.finish < end + 200us));
}

TEST_CASE("a link that is down has no capacity") {
    Builder link = Builder::chain({{gbps(1)}});
    link.duration = 300us;
    link.record = {.interval = 100us, .ports = {0}};
    link.changes = {{75us, 0, LinkChange::Kind::down}, {250us, 0, LinkChange::Kind::up}};
    const std::vector<PortSample> samples = run_alone(link).observed.ports;
    REQUIRE(samples.size() == 3);
    CHECK(std::vector{samples[0].capacity, samples[1].capacity, samples[2].capacity} ==
          std::vector{mbps(750), mbps(0), mbps(500)});
}

TEST_CASE("PFC loses nothing with no more buffer than the headroom, and sees no deadlock, where links are irregular") {
    Builder chain = Builder::chain({{gbps(10)}, {gbps(10)}, {gbps(1)}});
    const std::string what = GENERATE("outage ahead", "outage of the frames' way", "opportunities", "jitter");
    CAPTURE(what);
    if (what == "outage ahead") chain.changes = outage(chain, 4, 5us, 3ms);
    if (what == "outage of the frames' way") chain.changes = outage(chain, 3, 1us, 3ms);
    if (what == "opportunities") give_trace(chain, 2, RateTrace::of_opportunities({{100us, 150'000}}, 100us));
    if (what == "jitter") chain.links[1].profiles = chain.profile({.jitter = 200us});
    chain.flow(0, 3, 2'000'000, rdma("none"));
    chain.switches[0] = {.buffer_bytes = least_pfc_buffer_bytes(chain) + 10'000, .pfc = all_classes};
    const Outcome outcome = run_alone(chain);
    CHECK(outcome.ports[2].pauses > 0);
    CHECK(outcome.totals.packets_dropped == 0);
    CHECK(!outcome.deadlocked);
    CHECK(outcome.flows[0].delivered_bytes == 2'000'000);
}

TEST_CASE("jitter lengthens each delay by a uniform draw, and keeps the order") {
    Builder link = Builder::chain({{.rate = gbps(1), .delay = 10us, .jitter = 100us}});
    const Time gap = GENERATE(Time(200us), Time(10us));
    for (int packet = 0; packet < 2000; ++packet) link.flow(0, 1, payload, cbr(gbps(1), payload), packet * gap);
    const Outcome outcome = run_alone(link);
    std::vector<Time> extra;
    for (const FlowResult& flow : outcome.flows) extra.push_back(flow.finish - flow.start - 18us);
    std::ranges::sort(extra);
    CHECK(std::ranges::is_sorted(outcome.flows, {}, &FlowResult::finish));
    CHECK((extra.front() >= 0us && extra.back() <= 100us));
    if (gap < 100us) return;
    for (const int percent : {1, 25, 50, 75, 99}) CHECK(abs(extra[20 * percent] - percent * 1us) < 4us);
}

TEST_CASE("bursts of loss have the share and the length that their chances give") {
    const LossBursts bursts{.good_to_bad = 0.02, .bad_to_good = 0.25, .loss = GENERATE(1.0, 0.5)};
    const LinkProfile lossy{.loss = bursts.loss == 1 ? 0 : 0.01, .bursts = bursts};
    Builder link = Builder::chain({lossy});
    constexpr double packets = 200'000;
    link.flow(0, 1, 200'000 * payload, cbr(gbps(1), payload));
    link.record.captures = {0};
    const Outcome outcome = run_alone(link);
    const auto lost = static_cast<double>(outcome.flows[0].dropped_packets);
    const double share = (0.02 * bursts.loss + 0.25 * lossy.loss) / 0.27;
    CHECK(std::abs(lossy.mean_loss() - share) < 1e-12);
    CHECK(std::abs(lost / packets / share - 1) < 0.07);
    if (bursts.loss < 1) return;
    double gaps = 0;
    const std::vector<CapturedPacket>& sent = outcome.observed.packets;
    for (std::size_t i = 1; i < sent.size(); ++i) gaps += sent[i].packet.sequence > sent[i - 1].packet.sequence + 1;
    CHECK(std::abs(lost / gaps - 4) < 0.2);
}

TEST_CASE("a trace's look-ups agree with a walk over its steps") {
    sim::Random random(GENERATE(1, 2, 3), 0);
    std::vector<RateTrace::Step> steps{{0ns, {7}}};
    while (steps.size() < 200) {
        const Time length(1 + random.below(random.chance(0.1) ? 300 : 3));
        steps.push_back({steps.back().at + length, {random.below(3) * 5}});
    }
    const Time period = steps.back().at + Time{2};
    const RateTrace trace(steps, period);
    sim::Uint128 picobits = 0;
    Time last_without{};
    for (Time time{}; time < 3 * period; ++time) {
        const BitRate rate = std::prev(std::ranges::upper_bound(steps, time % period, {}, &RateTrace::Step::at))->rate;
        REQUIRE((trace.picobits_until(time) == picobits && trace.rate_at(time) == rate));
        if (rate == BitRate{}) continue;
        picobits += rate.bits_per_second;
        REQUIRE(trace.time_of(picobits, Time(random.below(last_without.count() + 1))) == time + Time{1});
        last_without = time + Time{1};
    }
}
