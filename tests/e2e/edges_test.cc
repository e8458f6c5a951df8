// Scenarios at the edges of what a parallel simulator expects, each on one rank and on several.
#include <fmt/format.h>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

/// Leaves the results of one rank in one/, and requires the same of five ranks under each protocol.
void run_everywhere(const Sandbox& box, const std::string& scenario_text) {
    box.write("edge.yaml", scenario_text);
    box.succeed({"run", "edge.yaml", "-n", "1", "--out", "one"});
    for (const char* sync : {"window", "null-message"}) {
        box.succeed({"run", "edge.yaml", "-n", "5", "--sync", sync, "--balance", "off", "--out", sync});
        CHECK(box.differences("one", sync) == no_files);
    }
}

/// With its headers a packet has 1,250 bytes, which take 1 us on a default link.
std::string one_packet(const char* from, const char* to, const char* start = "0s", const char* stop = "1ns") {
    return fmt::format("  - {{kind: cbr, from: {}, to: {}, rate: 1Mbps, size: 1222B, start: {}, stop: {}}}\n", from, to,
                       start, stop);
}

const std::string two_hosts = "topology: {hosts: [a, b], links: [{between: [a, b]}]}\ntraffic:\n";

TEST_CASE("more ranks than nodes leave some idle") {
    const Sandbox box;
    run_everywhere(box, two_hosts + one_packet("a", "b"));
    CHECK(box.table("one/flows.csv").at(0).at("finish_ns") == "2000");
    CHECK(box.summary("window").at("/run/cut_links") == "1");
}

TEST_CASE("links of zero delay take only their sending time, and are never cut") {
    const Sandbox box;
    run_everywhere(box, R"(
defaults: {link: {delay: 0s}}
topology: {hosts: [a, b], switches: [r], links: [{between: [a, r]}, {between: [r, b]}]}
traffic:
)" + one_packet("a", "b") + "  - {kind: tcp, from: b, to: a, size: 100KB, start: 1ms}\n");
    CHECK(box.table("one/flows.csv").at(0).at("finish_ns") == "2000");
    CHECK(box.summary("one").at("/flows_completed") == "2");
    CHECK(box.summary("window").at("/run/cut_links") == "0");
}

TEST_CASE("islands run side by side, and a node may have no link") {
    const Sandbox box;
    run_everywhere(box, R"(
topology: {hosts: [a, b, c, d, alone], links: [{between: [a, b]}, {between: [c, d], delay: 1s}]}
traffic:
)" + one_packet("a", "b") + one_packet("c", "d"));
    CHECK(box.table("one/flows.csv").at(0).at("finish_ns") == "2000");
    CHECK(box.summary("one").at("/simulated_ns") == "1000001000");
}

TEST_CASE("a link that loses everything ends the run with unfinished flows") {
    const Sandbox box;
    run_everywhere(box, "defaults: {link: {loss: 1}}\n" + two_hosts + one_packet("a", "b") +
                            "  - {kind: tcp, from: a, to: b, size: 1MB}\n"
                            "  - {kind: rdma, from: b, to: a, size: 10KB}\n");
    const Row summary = box.summary("one");
    CHECK(summary.at("/flows_completed") == "0");
    CHECK(summary.at("/packets_delivered") == "0");
    CHECK(summary.at("/packets_dropped") == summary.at("/packets_sent"));
    CHECK(box.table("one/flows.csv").at(0).at("dropped_packets") == "1");
}

TEST_CASE("a flow that starts at the end sends nothing, and one a picosecond earlier does") {
    const Sandbox box;
    run_everywhere(box, "duration: 1ms\n" + two_hosts + one_packet("a", "b", "1ms", "2ms") +
                            one_packet("b", "a", "999999999ps", "2ms"));
    const std::vector<Row> flows = box.table("one/flows.csv");
    CHECK(flows.at(0).at("start_ns") == "1000000");
    CHECK(flows.at(0).at("sent_packets") == "0");
    CHECK(flows.at(1).at("sent_packets") == "1");
    CHECK(box.summary("one").at("/packets_in_flight") == "1");
}

TEST_CASE("an idle hour is skipped in a few steps") {
    const Sandbox box;
    run_everywhere(box, two_hosts + one_packet("a", "b") + one_packet("b", "a", "60min", "3600.000001s"));
    CHECK(box.table("one/flows.csv").at(1).at("finish_ns") == "3600000002000");
    for (const char* sync : {"window", "null-message"})
        CHECK(std::stoi(box.summary(sync).at("/run/per_rank/0/grants")) < 100);
}

TEST_CASE("a transfer past 4 GiB is counted whole") {
    const Sandbox box;
    run_everywhere(box, "defaults: {link: {delay: 1ms}}\n" + two_hosts +
                            "  - {kind: tcp, from: a, to: b, size: 5GiB, mss: 60000B, window: 10MB}\n");
    const Row flow = box.table("one/flows.csv").at(0);
    CHECK(flow.at("delivered_bytes") == "5368709120");
    CHECK(std::stod(flow.at("fct_ns")) == Approx(5368709120 * 0.8).epsilon(0.01));
}

TEST_CASE("a switch of 1,100 ports brings 70,000 flows to one host") {
    const Sandbox box;
    std::string trace = "from,to,size,start\n";
    for (int flow = 0; flow < 70'000; ++flow) trace += fmt::format("h{},h0,100,{}ns\n", 1 + flow % 1099, flow * 10);
    box.write("trace.csv", trace);
    run_everywhere(box, R"(
defaults: {link: {queue: {limit: 200000p}}}
topology: {generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: 1100}
traffic: [{kind: trace, file: trace.csv}]
)");
    CHECK(box.summary("one").at("/flows_completed") == "70000");
    CHECK(box.summary("one").at("/packets_dropped") == "0");
}

TEST_CASE("one link of 10 ms in a fabric of microseconds delays only its own host") {
    const Sandbox box;
    run_everywhere(box, R"(
topology:
  hosts: [a, b, far]
  switches: [r, s]
  links: [{between: [a, r]}, {between: [r, s]}, {between: [s, b]}, {between: [s, far], delay: 10ms}]
traffic:
)" + one_packet("a", "b") + one_packet("far", "a"));
    const std::vector<Row> flows = box.table("one/flows.csv");
    CHECK(flows.at(0).at("finish_ns") == "6000");
    CHECK(flows.at(1).at("finish_ns") == "10005000");
}

}  // namespace
}  // namespace fmsim::test
