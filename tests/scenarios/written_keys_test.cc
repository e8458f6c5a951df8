// A key that the user wrote is honoured or refused, and one that 0.1.1 wrote out for them is neither.
#include <fmt/format.h>

#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using models::Marking;
using scenarios::Scenario;

const std::string star =
    "topology: {generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: 2}\n"
    "traffic: [{kind: incast, to: h0, senders: 1, size: 1MB}]\n";

const models::QueueSpec& queue_of(const Scenario& scenario, models::PortId port) {
    return scenario.spec.queues.at(scenario.spec.profile_of(port).queue);
}

/// As 0.1.1 writes a scenario, with these keys of the default queue and the switches.
std::string stored(std::string_view queue, std::string_view switches, std::string_view rest = star) {
    return fmt::format(R"(version: 1
name: old
seed: 1
defaults:
  link: {{rate: 400Gbps, delay: 1us, overhead: 0B, loss: 0, weight: 1, queue: {{kind: droptail, {}}}}}
  switch: {{{}}}
  protocol: rdma
  tcp: {{cc: cubic, mss: 1460B, initial_cwnd: 10, min_rto: 200ms, sack: true, delayed_ack: false, handshake: true,
        window: 0B, max_timeouts: 15}}
  rdma: {{cc: dcqcn, mtu: 1000B, window: 0B, timeout: 4ms, max_timeouts: 15}}
routing: {{multipath: ecmp, metric: hops, convergence: 0s}}
{})",
                       queue, switches, rest);
}

TEST_CASE_METHOD(Loader, "reverse has what differs on the way back, as the link's ends are named") {
    const Scenario scenario = load(R"(
topology:
  hosts: [a, b, c]
  links:
    - {between: [a, b], rate: 50Mbps, delay: 2ms, reverse: {rate: 5Mbps, queue: {limit: 7p}}}
    - {between: [a, c], delay: {uniform: [1ms, 9ms]}, reverse: {loss: 1%}}
  overrides:
    - {between: [c, a], rate: 3Mbps, reverse: {rate: 4Mbps}}
events:
  - {at: 1s, set_link: {between: [b, a], reverse: {rate: 9Mbps}}}
  - {at: 2s, set_link: {between: [a, b], rate: 1Mbps}}
)");
    const models::NetworkSpec& spec = scenario.spec;
    const auto megabits = [&](models::ProfilePair pair) {
        return std::pair(spec.profiles[pair[0]].rate.bits_per_second / 1'000'000,
                         spec.profiles[pair[1]].rate.bits_per_second / 1'000'000);
    };
    using Rates = std::pair<std::uint64_t, std::uint64_t>;
    CHECK(megabits(spec.links[0].profiles) == Rates(50, 5));
    CHECK(spec.profile_of(1).delay == 2ms);
    CHECK(queue_of(scenario, 0).limit.amount == 1000);
    CHECK(queue_of(scenario, 1).limit.amount == 7);
    CHECK(megabits(spec.links[1].profiles) == Rates(4, 3));
    CHECK(spec.profile_of(2).delay == spec.profile_of(3).delay);
    CHECK((spec.profile_of(2).loss == 0 && spec.profile_of(3).loss == 0.01));
    CHECK(megabits(spec.changes[0].profiles) == Rates(9, 5));
    CHECK(megabits(spec.changes[1].profiles) == Rates(1, 1));
    CHECK_THAT(refusal(chain + "    - {between: [a, b], reverse: {reverse: {}}}"), ContainsSubstring("unknown key"));
}

TEST_CASE_METHOD(Loader, "a weight that the scenario writes becomes the default metric") {
    const std::string weighted = chain + "    - {between: [r1, r2], weight: 1000}\n";
    CHECK(load(chain).spec.routing.metric == models::Metric::hops);
    CHECK(load(weighted).spec.routing.metric == models::Metric::weight);
    CHECK(load(chain, {"topology.overrides=[{name: middle, reverse: {weight: 2}}]"}).spec.routing.metric ==
          models::Metric::weight);
    CHECK(load(weighted, {"routing.metric=delay"}).spec.routing.metric == models::Metric::delay);
}

TEST_CASE_METHOD(Loader, "only a limit that is written holds beside a shared buffer") {
    const std::string buffered = star + "defaults: {switch: {buffer: 8MB}}";
    CHECK(!queue_of(load(buffered), 1).limits_shared_buffer);
    CHECK(queue_of(load(buffered, {"defaults.link.queue.limit=1000p"}), 1).limits_shared_buffer);
    CHECK(load(buffered, {"defaults.link.queue.limit=10p"}).warnings.empty());
    CHECK_THAT(load(buffered, {"defaults.link.queue.limit=10p", "defaults.switch.pfc=true"}).warnings.at(0),
               ContainsSubstring("does not prevent drops"));
}

TEST_CASE_METHOD(Loader, "marking is off only where the scenario says so") {
    CHECK(load(star).spec.switches[0].marking == Marking::automatic);
    CHECK(load(star, {"defaults.switch.ecn=false"}).spec.switches[0].marking == Marking::off);
    CHECK(load(star, {"defaults.switch.ecn={pmax: 1}"}).spec.switches[0].ramp.fits_port);
    CHECK(!load(star, {"defaults.switch.ecn={kmin: 1KB}"}).spec.switches[0].ramp.fits_port);
    const auto marks_by_default = [&](const std::string& inherited, const std::string& own) {
        return queue_of(load(star, {"defaults.link.queue=" + inherited, "topology.host_link.queue=" + own}), 1)
            .marks_by_default;
    };
    CHECK(marks_by_default("{}", "{}"));
    CHECK(marks_by_default("{}", "{kind: red}"));
    CHECK(marks_by_default("{ecn_threshold: 5p}", "{kind: codel}"));
    CHECK(!marks_by_default("{ecn_threshold: 0p}", "{limit: 50p}"));
    CHECK(!marks_by_default("{kind: red, ecn: false}", "{kind: codel}"));
}

TEST_CASE_METHOD(Loader,
                 "a size that holds no packet or is out of every queue's reach is refused, unless insisted on") {
    const std::pair<const char*, const char*> mistakes[] = {
        {"link.queue.limit=100", "write 100p for packets, or 100B"},
        {"link.queue.ecn_threshold=65", "write 65p"},
        {"link.queue.limit=0p", "holds no packet"},
        {"link.queue.limit=1499B", "holds no packet of 1500B; for a count of packets, write 1499p"},
        {"switch.buffer=32", "as in 32MB"},
        {"link.queue.ecn_threshold=1000p", "at most 999p"},
        {"link.queue.ecn_threshold=1.5MB", "no queue can reach"},
        {"switch.ecn.kmin=1500KB", "no queue can reach: at a port of 100Gbps it is 1.5MB"},
    };
    const std::string text = star + "defaults: {link: {rate: 100Gbps}}";
    for (const auto& [set, cause] : mistakes) {
        CHECK_THAT(refusal(text, {fmt::format("defaults.{}", set)}), ContainsSubstring(cause));
        const scenarios::Override change = scenarios::parse_override(set);
        CHECK_NOTHROW(load(text, {fmt::format("defaults.{}={{exactly: {}}}", change.key, change.value)}));
    }
    CHECK_THAT(refusal(text, {"defaults.link.queue={kind: red, limit: 20p, min_threshold: 30p, max_threshold: 40p}"}),
               ContainsSubstring("min_threshold"));
    CHECK_NOTHROW(load(text, {"defaults.link.queue={limit: 1500B}"}));
    CHECK_NOTHROW(load(text, {"defaults.link.queue.ecn_threshold=999p", "topology.host_link.queue.limit=5p"}));
    CHECK_THAT(load(text, {"defaults.switch.ecn.kmin=400KB", "topology.host_link.rate=400Gbps"}).warnings.at(0),
               ContainsSubstring("at a port of 400Gbps"));
}

TEST_CASE_METHOD(Loader, "the least buffer for PFC counts the traffic's packets") {
    const std::string text =
        "defaults: {protocol: rdma, link: {rate: 100Gbps}, switch: {buffer: 50770B, pfc: true}}\n"
        "topology: {generator: dumbbell, pairs: 1}\n"
        "traffic: [{kind: rdma, from: h0, to: h1, size: 1MB}]\n";
    CHECK_THAT(refusal(text), ContainsSubstring("at least 58610B"));
    CHECK_NOTHROW(load(text, {"defaults.switch.buffer=58610B"}));
}

TEST_CASE_METHOD(Loader, "the parameters of an algorithm are refused where cc was forgotten") {
    CHECK_THAT(refusal(star, {"defaults.tcp.dctcp.g=0.5"}), ContainsSubstring("write cc: dctcp"));
    CHECK_THAT(refusal(star, {"traffic.0.newreno.ecn=true"}), ContainsSubstring("write cc: newreno"));
    CHECK_NOTHROW(load(star, {"defaults.tcp.dctcp.g=0.5", "traffic.0.cc=dctcp"}));
    CHECK_NOTHROW(load(star, {"defaults.tcp.dctcp.g=0.5", "defaults.tcp.cc=cubic"}));
    CHECK_NOTHROW(load(star + "variants: {marked: {defaults.tcp.cc: dctcp}}", {"defaults.tcp.dctcp.g=0.5"}));
}

TEST_CASE_METHOD(Loader, "traffic that will never run gets a warning") {
    const std::string text = star + "duration: 10ms\n";
    CHECK(load(text, {"traffic.0.start=9999us"}).warnings.empty());
    CHECK_THAT(load(text, {"traffic.0.start=10ms"}).warnings.at(0), ContainsSubstring("1 flow will never run"));
    CHECK_THAT(load(text, {"traffic.0={kind: flows, sizes: 1KB, load: 10%, start: 1s}"}).warnings.at(0),
               ContainsSubstring("has no flow"));
}

TEST_CASE_METHOD(Loader, "samples are limited without a duration too") {
    const std::string text = star + "record: {interval: 1us, links: all}\n";
    CHECK_NOTHROW(load(text, {"traffic.0.start=10s"}));
    CHECK_THAT(refusal(text, {"traffic.0.start=1h"}), ContainsSubstring("more samples than the limit"));
    CHECK_THAT(refusal(text, {"traffic.0.size=1TB"}), ContainsSubstring("more samples than the limit"));
    CHECK_NOTHROW(load(text, {"traffic.0.start=1h", "record.links=null", "record.flows=all"}));
}

TEST_CASE_METHOD(Loader, "only the samples of the window count towards their limit") {
    const std::string text = star + "record: {interval: 1us, links: all}\n";
    for (const char* const long_run : {"duration=1h", "traffic.0.start=1h"}) {
        CAPTURE(long_run);
        CHECK_NOTHROW(load(text, {long_run, "record.stop=1s"}));
        CHECK_NOTHROW(load(text, {long_run, "record.start=3599s"}));
        CHECK_THAT(refusal(text, {long_run, "record.start=1s"}), ContainsSubstring("more samples than the limit"));
    }
    CHECK_THAT(refusal(text, {"duration=1s", "record.start=1s"}), ContainsSubstring("is too late"));
}

TEST_CASE_METHOD(Loader, "a scenario that 0.1.1 stored says what it meant") {
    const std::string usual = "limit: 1000p, ecn_threshold: 0p";
    const std::string buffered =
        stored(usual, "buffer: 32MB, pfc: true, ecn: {kmin: 400KB, kmax: 1.6MB, pmax: 0.2, per: 100Gbps}");
    const Scenario scenario = load(buffered);
    CHECK((!queue_of(scenario, 1).limits_shared_buffer && queue_of(scenario, 1).marks_by_default));
    CHECK(scenario.spec.switches[0].ramp.fits_port);
    CHECK(scenario.resolved.text.starts_with("version: 2\n"));
    CHECK(queue_of(load(buffered, {"defaults.link.queue.limit=1000p"}), 1).limits_shared_buffer);
    CHECK(queue_of(load("version: 1\ndefaults: {link: {queue: {limit: 1000p}}}\n" + star), 1).limits_shared_buffer);

    const std::string unlikely =
        stored("limit: 100, ecn_threshold: 5p", "buffer: 0B, pfc: false, ecn: {kmin: 9MB, kmax: 9MB}");
    CHECK(queue_of(load(unlikely), 1).limit == models::QueueSize{100, false});
    CHECK_THAT(refusal(unlikely, {"defaults.link.queue.limit=200"}), ContainsSubstring("write 200p"));

    const std::string links =
        "topology: {hosts: [a, b], links: [{between: [a, b], queue: {kind: red, ecn: false}},"
        " {between: [a, b], queue: {ecn_threshold: 0p}}]}";
    const Scenario mixed = load(stored("limit: 1000p, ecn_threshold: 20p", "buffer: 0B, pfc: false", links));
    CHECK(queue_of(mixed, 0).marks_by_default);
    CHECK(queue_of(mixed, 2).model.values.at(0).number == 0);
}

TEST_CASE_METHOD(Loader, "a name that 0.1.1 stored as no valid YAML is read") {
    const auto [written, meant] = GENERATE(std::pair<std::string, std::string>{"caf\xe9", "caf\xc3\xa9"},
                                           std::pair<std::string, std::string>{"a\rb", "a\rb"});
    std::string text = stored("limit: 1000p", "buffer: 0B, pfc: false");
    CHECK(load(text.replace(text.find("old"), 3, written)).name == meant);
}

}  // namespace
}  // namespace fmsim::test
