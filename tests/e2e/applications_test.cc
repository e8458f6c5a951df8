// Requests and responses, and sources that are on and off.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "tests/e2e/sandbox.h"
#include "tests/scenarios/browser.h"
#include "tests/support/catch.h"

using namespace fmsim::test;

namespace {

/// A byte takes 1 ns on each link, and a round trip between two hosts 4 ms.
const std::string star =
    "defaults: {link: {rate: 8Gbps, delay: 1ms}}\n"
    "topology:\n"
    "  hosts: [a, b, c, d]\n"
    "  switches: [s]\n"
    "  links: [{between: [a, s]}, {between: [b, s]}, {between: [c, s]}, {between: [d, s]}]\n";

Words command(const Sandbox& box, const std::string& entries, const Words& sets = {}, const std::string& out = "r") {
    box.write("s.yaml", star + "traffic: [" + entries + "]\n");
    Words words{"run", "s.yaml", "--out", out, "--force"};
    for (const std::string& set : sets) words = words + Words{"--set", set};
    return words;
}

double number(const Row& row, const std::string& column) { return std::stod(row.at(column)); }

std::vector<double> column(const Sandbox& box, const std::string& table, const std::string& name) {
    std::vector<double> values;
    for (const Row& row : box.table(table)) values.push_back(number(row, name));
    return values;
}

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

}  // namespace

TEST_CASE("only the first call waits for a handshake, and each takes a round trip and its service") {
    const Sandbox box;
    const Outcome outcome = box.succeed(command(
        box, "{kind: rpc, from: a, to: b, request: 200B, response: 1000B, count: 3, think: 7ms, service: 1ms}"));
    const double call = 4e6 + 2 * 240 + 1e6 + 2 * 1040, handshake = 4e6 + 4 * 40;
    CHECK(column(box, "r/calls.csv", "response_time_ns") == std::vector{handshake + call, call, call});
    CHECK(column(box, "r/calls.csv", "start_ns") ==
          std::vector{0.0, handshake + call + 7e6, handshake + 2 * (call + 7e6)});
    CHECK(column(box, "r/flows.csv", "bytes") == std::vector<double>{200, 1000, 200, 1000, 200, 1000});
    CHECK(column(box, "r/flows.csv", "connection") == std::vector<double>{0, 1, 0, 1, 0, 1});
    CHECK(column(box, "r/flows.csv", "slowdown") == std::vector<double>(6, 1));
    const Row summary = box.summary("r");
    CHECK(number(summary, "/median_response_time_ns") == call);
    CHECK(number(summary, "/p99_response_time_ns") == handshake + call);
    CHECK(number(summary, "/calls/0/mean_response_time_ns") == Approx(call + handshake / 3));
    CHECK_THAT(outcome.out, ContainsSubstring("3 of 3 answered"));
    CHECK(outcome.err.empty());
    CHECK(!box.has("r/collectives.csv"));
}

TEST_CASE("a connection keeps its window between calls, unless it restarts after idle") {
    const Sandbox box;
    const auto last_call_rounds = [&](const Words& sets) {
        box.succeed(
            command(box, "{kind: rpc, from: a, to: b, request: 100B, response: 200KB, count: 2, think: 5s}", sets));
        return std::floor(column(box, "r/calls.csv", "response_time_ns").back() / 4e6);
    };
    CHECK(last_call_rounds({}) == 1);
    // 137 packets from a window of 10.
    CHECK(last_call_rounds({"defaults.tcp.preset=linux"}) == 4);
    CHECK(last_call_rounds({"defaults.tcp.preset=linux", "traffic.0.think=1ms"}) == 1);
}

TEST_CASE("a call with fan-out ends with its last response, on any protocol and ranks, under loss") {
    const Sandbox box;
    const std::string protocol = GENERATE("tcp", "rdma", "uet");
    box.write("sizes.cdf", "1000 0\n30000 1\n");
    const std::string entry =
        "{kind: rpc, from: [a, b], to: [c, d], request: 3KB, response: sizes.cdf, count: 30, think: 2ms, "
        "distribution: exponential}";
    const Words sets{"defaults.protocol=" + protocol, "defaults.link.loss=0.5%", "defaults.tcp.preset=linux"};
    box.succeed(command(box, entry, sets) + Words{"-n", "1"});
    box.succeed(command(box, entry, sets, "three") + Words{"-n", "3"});
    CHECK(box.differences("r", "three") == no_files);
    box.succeed({"replay", "three"});

    const std::vector<Row> flows = box.table("r/flows.csv"), calls = box.table("r/calls.csv");
    REQUIRE(calls.size() == 60);
    REQUIRE(flows.size() == 4 * calls.size());
    std::set<double> sizes, pauses;
    for (std::size_t i = 0; i < calls.size(); ++i) {
        CHECK(calls[i].at("client") == flows[4 * i + 1].at("to"));
        CHECK(number(calls[i], "finish_ns") ==
              std::max(number(flows[4 * i + 1], "finish_ns"), number(flows[4 * i + 3], "finish_ns")));
        CHECK(flows[4 * i + 1].at("start_ns") == flows[4 * i].at("finish_ns"));
        sizes.insert(number(flows[4 * i + 1], "bytes"));
        if (i >= 2) pauses.insert(number(calls[i], "start_ns") - number(calls[i - 2], "finish_ns"));
    }
    CHECK(sizes.size() > 50);
    CHECK(pauses.size() == 58);
    CHECK(number(box.summary("r"), "/packets_dropped") > 0);
}

TEST_CASE("calls without a count last as long as the run, and that is no cause for a warning") {
    const Sandbox box;
    const std::string entry = "{name: web, kind: rpc, from: a, to: b, request: 100B, response: 100B}";
    CHECK(box.succeed(command(box, entry, {"duration=1s"})).err.empty());
    // The handshake takes one of the 250 round trips, and the last is cut short.
    CHECK(box.summary("r").at("/calls_completed") == "248");
    CHECK(box.summary("r").at("/calls_unfinished") == "1");
    CHECK(box.table("r/calls.csv").back().at("response_time_ns").empty());
    box.succeed({"report", "r", "--entry", "web"});
    box.fail(2, command(box, entry), {"s.yaml:6", "would never end"});
    box.fail(2, command(box, entry, {"duration=1s", "traffic.web.rows=true"}), {"needs a count"});
    box.fail(2, command(box, entry + ", {kind: allreduce, size: 1KB, after: web}", {"duration=1s"}),
             {"nothing can follow"});
    CHECK_THAT(box.succeed(command(box, entry, {"duration=1s", "traffic.web.count=500"})).err,
               ContainsSubstring("a waits for b in call 248"));
    box.fail(1, command(box, entry, {"traffic.web.count=2", "defaults.link.loss=1"}), {"never ended", "gave up"});
}

TEST_CASE("a server that is busy with an earlier job answers when that has ended") {
    const Sandbox box;
    box.succeed(command(box,
                        "{name: first, kind: sendrecv, hosts: [b, c], size: 100B, start: 1s}, "
                        "{kind: rpc, from: a, to: b, request: 1B, response: 1B, count: 2, after: first}"));
    const std::vector<double> times = column(box, "r/calls.csv", "response_time_ns");
    CHECK(times.at(0) > 1e9);
    CHECK(times.at(1) == Approx(4e6).epsilon(1e-3));
}

TEST_CASE("an on/off stream sends at its rate while it is on, and keeps its mean rate however short that is") {
    const Sandbox box;
    const std::string entry = "{kind: cbr, from: a, to: b, rate: 8Mbps, on_time: 10ms, off_time: 30ms, stop: 85ms}";
    box.succeed(command(box, entry));
    CHECK(column(box, "r/flows.csv", "start_ns") == std::vector{0.0, 40e6, 80e6});
    CHECK(column(box, "r/flows.csv", "delivered_packets") == std::vector<double>{10, 10, 5});

    const std::string distribution = GENERATE("constant", "exponential", "pareto");
    box.succeed(command(box, entry,
                        {"traffic.0.on_time=300us", "traffic.0.off_time=900us", "traffic.0.stop=40s",
                         "traffic.0.distribution=" + distribution}));
    const double tolerance = distribution == "constant" ? 1e-3 : distribution == "exponential" ? 0.02 : 0.15;
    CHECK(sum(column(box, "r/flows.csv", "delivered_packets")) == Approx(10'000).epsilon(tolerance));
    box.fail(2, command(box, "{kind: cbr, from: a, to: b, rate: 1Mbps, stop: 1s, on_time: 1ms}"), {"off_time"});
    box.fail(2, command(box, entry, {"traffic.0.shape=2"}), {"only with distribution: pareto"});
    box.fail(2, command(box, entry, {"traffic.0.distribution=pareto", "traffic.0.shape=1"}), {"above 1"});
    box.fail(2, command(box, entry, {"traffic.0.distribution=pareto", "traffic.0.shape=1.000000001"}), {"limit"});
}

TEST_CASE("an on/off application writes at its rate to one connection, which may fall behind") {
    const Sandbox box;
    const std::string entry =
        "{kind: onoff, from: a, to: b, rate: 8Mbps, on_time: 100ms, off_time: 100ms, stop: 450ms}";
    box.succeed(command(box, entry) + Words{"-n", "1"});
    CHECK(column(box, "r/flows.csv", "start_ns") == std::vector{0.0, 200e6, 400e6});
    CHECK(column(box, "r/flows.csv", "delivered_bytes") == std::vector{100e3, 100e3, 50e3});
    CHECK(column(box, "r/flows.csv", "connection") == std::vector<double>{0, 0, 0});
    // The last of 69 packets has 720 bytes, and is written after 99.28 ms.
    CHECK(column(box, "r/flows.csv", "fct_ns").at(1) == 99.28e6 + 2e6 + 2 * 760);
    box.succeed(command(box, entry, {}, "two") + Words{"-n", "2"});
    CHECK(box.differences("r", "two") == no_files);

    box.succeed(command(box, entry, {"defaults.link.rate=2Mbps"}));
    CHECK(column(box, "r/flows.csv", "finish_ns").back() == Approx(250e3 * 1500 / 1460 * 4e3).epsilon(0.03));
    const std::string endless = "{kind: onoff, from: a, to: b, rate: 8Mbps, on_time: 1s, off_time: 1s}";
    CHECK_THAT(box.succeed(command(box, endless, {"duration=500ms"})).err, !ContainsSubstring("job"));
}

TEST_CASE("a comparison shows response times, throughput against delay, Jain's index, and a link's capacity") {
    const Sandbox box;
    box.write("s.yaml", star +
                            "duration: 1s\n"
                            "record: {interval: 10ms, links: [[s, d]]}\n"
                            "traffic:\n"
                            "  - {kind: cbr, from: a, to: d, rate: 8Mbps}\n"
                            "  - {name: other, kind: cbr, from: b, to: d, rate: 8Mbps}\n"
                            "  - {kind: rpc, from: c, to: d, request: 100B, response: 100B}\n");
    box.succeed({"sweep", "s.yaml", "--vary", "traffic.other.rate=8Mbps,24Mbps", "--out", "both"});
    CHECK(column(box, "both/sweep.csv", "median_response_time_ns").at(0) == 4e6 + 4 * 140 + 2 * 40);
    box.succeed({"report", "both"});
    const auto text = shown_text(box / "both/report.html", box / "");
    if (!text) return;
    // (1 + 3)^2 / (2 (1 + 9)) = 0.8. What is on its way at the end is 0.2% of all.
    for (const char* expected : {"Throughput against delay", "31.9 Mbps2 ms0.8", "16 Mbps2 ms1", "Calls answered",
                                 "8Mbps24914.02 ms4 ms", "Queueing delay", ": capacity"}) {
        CHECK_THAT(*text, ContainsSubstring(expected));
    }
}
