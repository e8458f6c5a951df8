// Servers in a topology: generated, written and imported.
#include "models/routing/topology.h"
#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using models::BitRate;
using models::NodeId;
using scenarios::Scenario;

/// Those that a node's packets can go to.
std::vector<std::string> neighbours(const Scenario& scenario, NodeId node) {
    const models::Topology topology(scenario.spec);
    std::vector<std::string> names;
    for (const auto& edge : topology.edges(node)) names.emplace_back(scenario.node_names[edge.peer]);
    return names;
}

const models::LinkProfile& way_out(const Scenario& scenario, NodeId gpu) {
    return scenario.spec.profile_of(scenario.spec.scale_up_ports.at(gpu));
}

const std::string small_rail = "topology: {generator: rail, servers: 2, gpus_per_server: 2}\n";
/// Two servers of two GPUs, on one switch.
const std::string simai_links =
    "0 4 2400Gbps 0.000025ms 0\n1 4 2400Gbps 0.000025ms 0\n5 2 2400Gbps 0.000025ms 0\n3 5 2400Gbps 0.000025ms 0\n"
    "0 6 100Gbps 0.0005ms 0\n1 6 100Gbps 0.0005ms 0\n2 6 100Gbps 0.0005ms 0\n3 6 100Gbps 0.0005ms 0\n";

TEST_CASE_METHOD(Loader, "the rail generator puts GPU i of each server on rail i") {
    const Scenario rail = load("topology: {generator: rail, servers: 5, gpus_per_server: 4, servers_per_leaf: 2}");
    CHECK(rail.spec.nodes.size() == 20 + 12 + 2 + 5);
    CHECK(rail.spec.links.size() == 20 + 12 * 2 + 20);
    for (const auto& [gpu, leaf] : {std::pair{0, "leaf0"}, {5, "leaf1"}, {10, "leaf6"}, {19, "leaf11"}})
        CHECK(neighbours(rail, gpu) == std::vector<std::string>{leaf});
    CHECK(neighbours(rail, 21) == std::vector<std::string>{"h1", "h5", "spine0", "spine1"});
    CHECK(rail.node_names[rail.spec.nvswitch_of(7)] == "nvswitch1");
    CHECK((rail.spec.share_server(4, 7) && !rail.spec.share_server(3, 4) && !rail.spec.share_server(20, 21)));
}

TEST_CASE_METHOD(Loader, "rails do without spines only where each has one leaf") {
    CHECK(load("topology: {generator: rail, servers: 1}").spec.nodes.size() == 8 + 8 + 1);
    const std::string apart = "topology: {generator: rail, servers: 2, gpus_per_server: 2, spines: 0}\n";
    CHECK(load(apart + "traffic: [{kind: rdma, from: h0, to: h2, size: 1}, {kind: rdma, from: h0, to: h1, size: 1}]")
              .spec.flows.size() == 2);
    CHECK_THAT(refusal(apart + "traffic: [{kind: rdma, from: h0, to: h3, size: 1}]"),
               ContainsSubstring("no path joins"));
    CHECK_THAT(refusal(apart, {"topology.servers_per_leaf=1"}), ContainsSubstring("servers_per_leaf: 2"));
    CHECK_THAT(refusal("topology: {generator: rail, servers: 9000000}"), ContainsSubstring("above the limit"));
}

TEST_CASE_METHOD(Loader, "a link within a server takes only its delay from the defaults") {
    const std::string defaults = "defaults: {link: {rate: 400Gbps, delay: 2us, loss: 1%, overhead: 20B}}\n";
    CHECK(way_out(load(defaults + small_rail), 0) == models::LinkProfile{{3'600'000'000'000}, 2us});
    CHECK(way_out(load(defaults + small_rail, {"defaults.link.rate=9Tbps"}), 0).rate == BitRate{9'000'000'000'000});
    CHECK(way_out(load(small_rail + "overrides: [{between: [h1, nvswitch0], rate: 5bps}]"), 1).rate == BitRate{5});
}

TEST_CASE_METHOD(Loader, "a written topology lists its servers") {
    const std::string hosts = "topology: {hosts: [h0..h3, a], switches: [s], ";
    const Scenario listed = load(hosts +
                                 "servers: [h0..h1, [a, h2..h3]], scale_up_link: {rate: 1Tbps}}\n"
                                 "traffic: [{kind: tcp, from: a, to: h3, size: 1}]");
    CHECK((listed.spec.share_server(0, 1) && listed.spec.share_server(4, 2) && !listed.spec.share_server(1, 2)));
    CHECK(way_out(listed, 4).rate == BitRate{1'000'000'000'000});

    const auto [keys, cause] = GENERATE(table<std::string, std::string>({
        {"servers: [h0..h1, h1..h2]}", "is in a server already"},
        {"servers: [[h0, s]]}", "is no host"},
        {"servers: [h0, h1]}", "[[a, b]]"},
        {"servers: [[]]}", "has no hosts"},
        {"servers: 2}", "generator: rail"},
        {"servers: [h0..h3]}\ntraffic: [{kind: flows, sizes: 1KB, load: 10%, stop: 1ms}]", "no capacity"},
        {"scale_up_link: {rate: 1Tbps}}", "lists none"},
        {"servers: [h0..h1], links: [{between: [s, nvswitch0]}]}", "names an NVSwitch"},
        {"servers: [h0..h1]}\ntraffic: [{kind: tcp, from: h0, to: nvswitch0, size: 1}]", "no path joins"},
    }));
    CHECK_THAT(refusal(hosts + keys), ContainsSubstring(cause));
    CHECK_THAT(refusal("topology: {hosts: [a, nvswitch0], servers: [[a]]}"), ContainsSubstring("NVSwitch gets"));
}

TEST_CASE_METHOD(Loader, "what needs packets is refused within a server") {
    const auto [text, cause] = GENERATE(table<std::string, std::string>({
        {"overrides: [{between: [h0, nvswitch0], queue: {limit: 5p}}]", "is for packets"},
        {"overrides: [{switches: nvswitch0, buffer: 1MB}]", "is an NVSwitch"},
        {"events: [{at: 1us, set_link: {between: [h0, nvswitch0], reverse: {loss: 1%}}}]", "is for packets"},
        {"events: [{at: 1us, link_down: [h0, nvswitch0]}]", "never fail"},
        {"events: [{at: 1us, node_down: h0}]", "never fail"},
        {"record: {pcap: [[h0, nvswitch0]]}", "no packets to capture"},
    }));
    CHECK_THAT(refusal(small_rail + text), ContainsSubstring(cause));
    CHECK_THAT(refusal(small_rail, {"topology.scale_up_link.loss=1%"}), ContainsSubstring("is for packets"));
    CHECK(load(small_rail + "record: {pcap: all}").spec.record.captures.size() == 4 + 2 * 2);
}

TEST_CASE_METHOD(Loader, "SimAI's NVSwitches make servers, and their links count for no load") {
    write("net", "7 2 2 1 8 A100\n4 5 6\n" + simai_links);
    const Scenario imported =
        load("topology: {file: net}\ntraffic: [{kind: flows, protocol: rdma, sizes: 100KB, load: 30%, stop: 10ms}]");
    CHECK((imported.spec.share_server(0, 1) && imported.spec.share_server(2, 3) && !imported.spec.share_server(1, 2)));
    CHECK(neighbours(imported, 2) == std::vector<std::string>{"6"});
    // 30% of 4 x 100 Gbps for 10 ms is 1,500 flows, with a standard deviation of 39.
    CHECK(imported.spec.flows.size() > 1350);
    CHECK(imported.spec.flows.size() < 1650);
    CHECK(!load("topology: {file: net, nvswitches: false}").spec.has_servers());
}

TEST_CASE_METHOD(Loader, "several NVSwitches of a server count as one") {
    const std::string header = "8 2 3 1 10 A100\n4 5 7 6\n" + simai_links;
    write("net", header + "0 7 600Gbps 1us 0\n1 7 600Gbps 1us 0.01\n");
    const Scenario merged = load("topology: {file: net}");
    CHECK(way_out(merged, 1) == models::LinkProfile{{3'000'000'000'000}, 25ns});
    CHECK(merged.spec.links.size() == 8);
    CHECK(merged.warnings.size() == 2);
    write("net", header + "0 7 600Gbps 1us 0\n2 7 600Gbps 1us 0\n");
    CHECK_THAT(refusal("topology: {file: net}"), ContainsSubstring("shares only some of its GPUs"));
}

}  // namespace
}  // namespace fmsim::test
