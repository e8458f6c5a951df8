// Scenarios on imported maps.
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using models::BitRate;

TEST_CASE("links that lack a rate or a delay take the map's median, unless the user gives one") {
    const Loader loader;
    loader.write("map.dot", R"(graph { a -- b; b -- c [rate="1Mbps", delay="2ms"]; c -- d [rate="34Mbps", delay="4ms"];
                                      d -- e [rate="10Gbps"] })");
    const std::string topology = "topology: {file: map.dot}\n";
    const auto median = loader.load(topology + "defaults: {link: {loss: 1%}}");
    CHECK(median.spec.profile_of(0).rate == BitRate{34'000'000});
    CHECK(median.spec.profile_of(1).delay == 3ms);
    CHECK(median.spec.profile_of(6).rate == BitRate{10'000'000'000});
    const auto given = loader.load(topology + "defaults: {link: {rate: 10Gbps}}");
    CHECK(given.spec.profile_of(0).rate == BitRate{10'000'000'000});
    CHECK(given.spec.profile_of(0).delay == 3ms);
}

TEST_CASE("keys give a map's units, and each direction keeps its values") {
    const Loader loader;
    loader.write("map.dot", "digraph { a -> b [capacity=100, delay=2]; b -> a [capacity=10] }");
    const auto spec = loader.load("topology: {file: map.dot, rate_unit: 1Mbps, delay_unit: 1ms}").spec;
    CHECK(spec.profile_of(0).rate == BitRate{100'000'000});
    CHECK(spec.profile_of(1).rate == BitRate{10'000'000});
    CHECK(spec.profile_of(1).delay == 2ms);
}

TEST_CASE("traffic does not run on rates that are unknown") {
    const Loader loader;
    loader.write("map.dot", "graph { a -- b [capacity=100] }");
    const std::string map = "topology: {file: map.dot}\n", traffic = "traffic: [{kind: permutation, size: 1}]\n";
    CHECK_THAT(loader.refusal(map + traffic), ContainsSubstring("write rate_unit"));
    CHECK_THAT(loader.load(map).warnings.at(0), ContainsSubstring("rate_unit"));
    CHECK(loader.load(map + traffic + "defaults: {link: {rate: 3Mbps}}").spec.profile_of(0).rate == BitRate{3'000'000});
}

TEST_CASE("a map's nodes go by their labels and by their ids") {
    const Loader loader;
    loader.write("map.dot", "graph { 7 [label=Oslo]; 0 [label=x]; 1 [label=x]; 7 -- 0 -- 1 }");
    loader.write("flows.txt", "1\n7 1 3 100 1 0\n");
    const auto scenario = loader.load(
        "topology: {file: map.dot}\ntraffic: [{kind: tcp, from: Oslo, to: 1, size: 1}, {kind: tcp, from: 7, to: 1, "
        "size: 1}, {kind: trace, file: flows.txt}]");
    CHECK(scenario.node_names[0] == "Oslo");
    REQUIRE(scenario.spec.flows.size() == 3);
    for (const models::FlowSpec& flow : scenario.spec.flows) CHECK((flow.from == 0 && flow.to == 2));
}

TEST_CASE("a management network carries no traffic") {
    const Loader loader;
    loader.write("map.dot",
                 R"(graph { m [function="oob-switch"]; s [function=leaf]; node [function=host]; {m s} -- {a b} })");
    const auto spec = loader.load("topology: {file: map.dot}\ntraffic: [{kind: permutation, size: 1}]").spec;
    CHECK(spec.nodes[0] == models::Role::host);
    REQUIRE(spec.flows.size() == 2);
    CHECK((spec.flows[0].from == 2 && spec.flows[1].from == 3));
}

TEST_CASE("an incast's load is a share of what its receiver can take in") {
    const auto spec =
        Loader()
            .load(
                "topology: {hosts: [a, b], links: [{between: [a, b], rate: 1Gbps, reverse: {rate: 1Mbps}}]}\n"
                "traffic: [{kind: incast, to: b, senders: 1, size: 125KB, load: 50%, stop: 2s}]")
            .spec;
    CHECK(spec.flows.size() == Approx(1000).epsilon(0.15));
}

TEST_CASE("a Shadow node's bandwidth is that of all its links, and a load is a share of it") {
    const Loader loader;
    loader.write("map.gml", R"(graph [
        node [ id 0 label "server" host_bandwidth_up "10 Mbit" host_bandwidth_down "20 Mbit" ]
        node [ id 1 host_bandwidth_up "1 Gbit" host_bandwidth_down "1 Gbit" ]
        node [ id 2 host_bandwidth_up "1 Gbit" host_bandwidth_down "1 Gbit" ]
        edge [ source 0 target 1 latency "1 ms" ] edge [ source 0 target 2 latency "1 ms" ] ])");
    const auto spec = loader
                          .load(
                              "topology: {file: map.gml}\n"
                              "traffic: [{kind: incast, to: server, senders: 1, size: 1250B, load: 50%, stop: 1s}]")
                          .spec;
    CHECK(spec.bandwidths.at(0) == models::NodeBandwidth{{10'000'000}, {20'000'000}});
    CHECK(spec.flows.size() == Approx(1000).epsilon(0.15));
}

}  // namespace
}  // namespace fmsim::test
