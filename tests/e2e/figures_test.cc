// What the figures of a run mean, and what it says of the flows that it left undone.
#include <algorithm>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

using namespace fmsim::test;

namespace {

const std::string two_hosts = "topology: {hosts: [a, b], links: [{between: [a, b]}]}\n";
const std::string rack = "topology: {generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: 4}\n";

Outcome run(const Sandbox& box, const std::string& text, const Words& more = {}) {
    box.write("s.yaml", text);
    return box.fmsim(Words{"run", "s.yaml", "--out", "r", "--force"} + more);
}

double highest(const std::vector<Row>& rows, const std::string& column) {
    double most = 0;
    for (const Row& row : rows) most = std::max(most, std::stod(row.at(column)));
    return most;
}

}  // namespace

TEST_CASE("a stream counts in no percentile, and the summary and the report agree") {
    const Sandbox box;
    const Outcome outcome = run(box,
                                "topology: {generator: dumbbell}\n"
                                "traffic: [{kind: flows, sizes: 10KB, count: 20, stop: 10ms},\n"
                                "  {kind: cbr, from: h0, to: h2, rate: 1Mbps, stop: 1s}]\n");
    CHECK(outcome.err.empty());
    box.succeed({"report", "r"});
    const Row summary = box.summary("r"), all = box.table("r/fct.csv").back();
    CHECK(std::stod(summary.at("/p99_fct_ns")) < 30'000);
    CHECK(std::stod(summary.at("/p99_fct_ns")) == std::stod(all.at("p99_fct_ns")));
    CHECK(std::stod(summary.at("/median_fct_ns")) == std::stod(all.at("p50_fct_ns")));
    CHECK(std::stod(summary.at("/mean_fct_ns")) == Approx(std::stod(all.at("mean_fct_ns"))));
    CHECK(std::stod(box.table("r/flows.csv").back().at("fct_ns")) > 9e8);
}

TEST_CASE("unfinished flows rank last, and those that never started do not count") {
    const Sandbox box;
    const std::string text =
        "duration: 1ms\n" + two_hosts +
        "traffic: [{kind: tcp, from: a, to: b, size: 1KB}, {kind: tcp, from: a, to: b, size: 1KB},\n"
        "  {name: big, kind: tcp, from: b, to: a, size: 1GB, start: 250us}]\n";
    const Outcome outcome = run(box, text);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, ContainsSubstring("99th percentile at least 750 us"));
    const Row summary = box.summary("r");
    CHECK(summary.at("/flows_unfinished") == "1");
    CHECK(summary.at("/p99_fct_ns") == "null");
    CHECK(summary.at("/p99_slowdown") == "null");
    CHECK(summary.at("/median_fct_ns") == box.table("r/flows.csv")[1].at("fct_ns"));
    const std::string warning = summary.at("/warnings/0");
    CHECK_THAT(warning, ContainsSubstring("\"big\", b to a") && ContainsSubstring("duration of 1ms"));
    CHECK_THAT(run(box, text, {"-q"}).err, ContainsSubstring(warning));
    box.succeed({"report", "r"});
    CHECK(box.table("r/fct.csv").back().at("p99_fct_ns").empty());

    run(box, text, {"--set", "traffic.big.start=1ms"});
    CHECK(box.summary("r").at("/flows_unfinished") == "0");
    box.succeed({"report", "r"});
    CHECK(box.table("r/fct.csv").back().at("p99_fct_ns") == box.summary("r").at("/p99_fct_ns"));
}

TEST_CASE("a sender that gives up is named, with the time and the limit") {
    const Sandbox box;
    const Outcome outcome =
        run(box,
            two_hosts +
                "traffic: [{name: backup, kind: rdma, from: a, to: b, size: 10MB, max_timeouts: 3}]\n"
                "events: [{at: 1ms, link_down: [a, b]}]\n",
            {"-q"});
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.err,
               ContainsSubstring("\"backup\", a to b) gave up at") && ContainsSubstring("max_timeouts of 3"));
    CHECK(std::stod(box.table("r/flows.csv")[0].at("gave_up_ns")) > 3 * 4e6);
}

TEST_CASE("a collective that can never end is a failure, and one that the duration cuts short is not") {
    const Sandbox box;
    const std::string ring =
        "defaults: {protocol: rdma}\n" + rack + "traffic: [{name: gradients, kind: allreduce, size: 4MB}]\n";
    const std::string broken = ring + "events: [{at: 2ms, link_down: [h1, leaf0]}]\n";
    const Words options = GENERATE(Words{"-n", "1"}, Words{"-n", "3"}, Words{"--set", "duration=1h"});
    const Outcome hung = run(box, broken, options + Words{"-q"});
    CHECK(hung.status == 1);
    CHECK_THAT(hung.err, ContainsSubstring("\"gradients\" never ended") && ContainsSubstring("never started"));
    CHECK_THAT(box.summary("r").at("/error"), ContainsSubstring("h1") && ContainsSubstring("gave up"));
    CHECK(box.summary("r").at("/p99_slowdown") == "null");

    const Outcome cut = run(box, ring, {"--set", "duration=2ms"});
    CHECK(cut.status == 0);
    CHECK_THAT(cut.err, ContainsSubstring("never started") && ContainsSubstring("unfinished"));
}

TEST_CASE("no series passes its link's rate") {
    const Sandbox box;
    run(box,
        "topology: {hosts: [a, b], switches: [r],\n"
        "  links: [{between: [a, r]}, {between: [r, b], rate: 1Mbps, delay: 10ms, queue: {limit: 20p}}]}\n"
        "traffic: [{kind: tcp, from: a, to: b, size: 300KB}]\n"
        "record: {links: [[r, b]], flows: all, interval: 1ms}\n");
    REQUIRE(box.table("r/flows.csv")[0].at("retransmits") != "0");
    CHECK(highest(box.table("r/link_series.csv"), "throughput_bps") == 1e6);
    CHECK(highest(box.table("r/flow_series.csv"), "rate_bps") == 1460 * 8 / 1e-3);
    // The last sample comes before the last acknowledgement.
    CHECK(highest(box.table("r/flow_series.csv"), "acked_bytes") == 300'000 - 300'000 % 1460);
}

TEST_CASE("a link's series counts its time paused, up to the total in links.csv") {
    const Sandbox box;
    run(box, rack +
                 "duration: 200us\n"
                 "defaults: {protocol: rdma, switch: {buffer: 100KB, pfc: true, ecn: false}}\n"
                 "traffic: [{kind: incast, to: h0, senders: 3, size: 1MB}]\n"
                 "record: {links: all, interval: 100us}\n");
    const std::vector<Row> links = box.table("r/links.csv");
    const std::vector<Row> samples = box.table("r/link_series.csv");
    REQUIRE(samples.size() == 2 * links.size());
    for (std::size_t i = 0; i < links.size(); ++i)
        CHECK(samples[links.size() + i].at("paused_ns") == links[i].at("paused_ns"));
    CHECK(highest(links, "paused_ns") > 0);
}

TEST_CASE("a sprayed flow does not beat its ideal time") {
    const Sandbox box;
    run(box,
        "topology: {generator: leaf-spine, leaves: 2, spines: 4, hosts_per_leaf: 1, host_link: {rate: 100Gbps}}\n"
        "routing: {multipath: spray}\n"
        "traffic: [{kind: tcp, from: h0, to: h1, size: 14600B, handshake: false}]\n");
    const double slowdown = std::stod(box.table("r/flows.csv")[0].at("slowdown"));
    CHECK((slowdown >= 1 && slowdown < 2));
}

TEST_CASE("the wait for the last timers is no part of the loaded utilization") {
    const Sandbox box;
    run(box,
        "defaults: {link: {loss: 0.01%}}\n"
        "topology: {generator: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: 2}\n"
        "traffic: [{kind: flows, sizes: 10KB, load: 50%, stop: 10ms}]\n");
    const std::vector<Row> links = box.table("r/links.csv");
    CHECK(highest(links, "utilization") < 0.05);
    CHECK(highest(links, "loaded_utilization") == Approx(0.55).margin(0.04));
}
