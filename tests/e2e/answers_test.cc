// What the report, a sweep and a replay say of jobs.
#include <fmt/format.h>

#include <algorithm>

#include "tests/e2e/sandbox.h"
#include "tests/scenarios/browser.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

const std::string fabric =
    "defaults: {protocol: rdma, link: {rate: 10Gbps}}\n"
    "topology: {generator: leaf-spine, leaves: 2, spines: 1, hosts_per_leaf: 4}\n";

/// An iteration takes about 2 ms.
const std::string training = fabric +
                             "traffic:\n"
                             "  - name: gpt\n"
                             "    kind: training\n"
                             "    model: {layers: 4, hidden: 32, sequence: 32}\n"
                             "    parallel: {tensor: 2, pipeline: 2, data: 2}\n"
                             "    global_batch: 8\n"
                             "    flops: 1e10\n"
                             "    iterations: 4\n";

const std::string ring = fabric + "traffic: [{kind: allreduce, size: 100KB, repeat: 3, rows: false}]\n";

std::string milliseconds(const std::string& ns) { return fmt::format("{:.3g} ms", std::stod(ns) / 1e6); }

bool in_order(const std::string& text, const Words& parts) {
    std::size_t at = 0;
    return std::ranges::all_of(parts, [&](const std::string& part) { return (at = text.find(part, at)) != text.npos; });
}

TEST_CASE("a job's page has its figures and its slowest iteration, with the event that slowed it") {
    const Sandbox box;
    box.write("r.yaml", training +
                            "events:\n"
                            "  - {at: 4.5ms, set_link: {between: [leaf0, spine0], rate: 20Mbps}}\n"
                            "  - {at: 6ms, set_link: {between: [leaf0, spine0], rate: 10Gbps}}\n");
    box.succeed({"run", "r.yaml", "--out", "r"});
    const std::string page = box.read("r/report.html");
    box.succeed({"report", "r"});
    CHECK((box.read("r/report.html") == page));

    const std::vector<Row> iterations = box.table("r/iterations.csv");
    const Row slowest = std::ranges::max(iterations, {}, [](const Row& row) { return std::stod(row.at("time_ns")); });
    REQUIRE(slowest.at("iteration") != "0");
    if (const auto text = shown_text(box / "r/report.html", box / ".")) {
        INFO(*text);
        CHECK(in_order(*text, {milliseconds(box.summary("r").at("/iteration_time_ns")) + "iteration time, mean of 4",
                               "bus bandwidth, tensor allreduce", "simulated, with 1 job", "Iteration times",
                               fmt::format("Timelineiteration {}, the slowest: {}", slowest.at("iteration"),
                                           milliseconds(slowest.at("time_ns"))),
                               "stage 0 (h0), forward", "stage 1 (h4), data allreduce",
                               "A4.5 ms: link leaf0 – spine0, rate 20Mbps"}));
        CHECK_THAT(*text, !ContainsSubstring("Flows") && !ContainsSubstring("completion time"));
    }

    for (const std::string name : {"r/timeline.csv", "r/iterations.csv"}) {
        const std::string table = box.read(name);
        box.write(name, table.substr(0, table.rfind('\n', table.size() - 2) + 1));
        box.fail(2, {"report", "r"}, {name, "the run wrote"});
    }
}

TEST_CASE("the names of jobs stay text, and a job that hangs has a timeline of its last iteration") {
    const Sandbox box;
    box.write("s.yaml", training +
                            "  - {kind: allreduce, size: 10KB}\n"
                            "events: [{at: 3ms, link_down: [h1, leaf0]}]\n");
    box.edit("s.yaml", "name: gpt", R"(name: "#</script><img src=x>,\"\n")");
    box.fail(1, {"run", "s.yaml", "--out", "r"}, {"never ended"});
    CHECK(box.summary("r").at("/jobs_unfinished") == "1");
    CHECK_THAT(box.read("r/report.html"), !ContainsSubstring("<img"));
    if (const auto text = shown_text(box / "r/report.html", box / ".", 500)) {
        CHECK_THAT(*text, ContainsSubstring("Timeline of #&lt;/script&gt;&lt;img") &&
                              ContainsSubstring("iteration 1, unfinished") &&
                              ContainsSubstring("allreduce time of entry 1"));
    }
}

TEST_CASE("a sweep and its page rank settings by iteration time, with those that did not finish last") {
    const Sandbox box;
    box.write("s.yaml", training +
                            "variants:\n"
                            "  refused: {traffic.gpt.flops: 0}\n"
                            "  hung: {traffic.gpt.flops: 2e10, events: [{at: 3ms, link_down: [h1, leaf0]}]}\n"
                            "  cut: {traffic.gpt.flops: 2e10, duration: 3ms}\n"
                            "  slow: {traffic.gpt.flops: 5e9}\n"
                            "  plain: {}\n");
    const Outcome sweep = box.fmsim({"sweep", "s.yaml", "--vary", "variant", "--seeds", "1..2", "--out", "out"});
    CHECK(sweep.status == 1);
    // The errors of the failed runs are in quotes, which `table` does not read.
    const std::string table = box.read("out/sweep.csv");
    box.write("last.csv", table.substr(0, table.find('\n')) + table.substr(table.find("\nplain,2,")));
    const std::vector<Row> rows = box.table("last.csv");
    const Row summary = box.summary("out/variant=plain+seed=2");
    for (const std::string key : {"iteration_time_ns", "exposed_time_ns", "bus_bandwidth_bps", "jobs_unfinished"})
        CHECK(rows.back().at(key) == summary.at("/" + key));
    // Without its unit, as an interval may follow.
    const std::string best = fmt::format("{:.3g} ", std::stod(summary.at("/iteration_time_ns")) / 1e6);
    const Words last{"cut (unfinished in 2 of 2 seeds)", "(failed in 2 of 2 seeds)", "(failed in 2 of 2 seeds)"};
    INFO(sweep.out);
    CHECK(in_order(sweep.out, Words{"By iteration time", "1  " + best, "plain\n  2  ", "slow\n  -  "} + last));

    box.succeed({"report", "out"});
    if (const auto text = shown_text(box / "out/report.html", box / ".")) {
        INFO(*text);
        CHECK(in_order(*text, Words{"Ranked by iteration time", "1. plain" + best, "2. slow"} + last));
        CHECK_THAT(*text, !ContainsSubstring("FCT"));
    }
}

TEST_CASE("collectives alone rank by bus bandwidth, and flows alone not at all") {
    const Sandbox box;
    box.write("s.yaml", ring);
    const std::string said = box.succeed({"sweep", "s.yaml", "--vary", "traffic.0.size=1KB,100KB", "--out", "out"}).out;
    INFO(said);
    CHECK(in_order(said, {"By bus bandwidth", "size=100KB\n  2  ", "size=1KB\n"}));
    if (const auto text = shown_text(box / "out/traffic.0.size=1KB/report.html", box / "."))
        CHECK(in_order(*text, {"allreduce time, mean of 3", "bus bandwidth", "Collective times", "iteration 2: "}));
    CHECK_THAT(box.succeed({"sweep", scenario("two-hosts"), "--vary", "name=a,b"}).out,
               !ContainsSubstring("best first"));
}

TEST_CASE("a replay names the iteration, collective or activity that differs") {
    const Sandbox box;
    box.write("s.yaml", training);
    box.succeed({"run", "s.yaml", "--out", "r"});
    box.succeed({"replay", "r"});
    box.edit("r/timeline.csv", "stage 1,h4,forward,", "stage 1,h5,forward,");
    box.fail(1, {"replay", "r"}, {"forward at ", " ns on stage 1 of \"gpt\" has host \"h5\""});
    box.edit("r/iterations.csv", "\ngpt,2,", "\ngpt,2,1");
    box.fail(1, {"replay", "r"}, {"iteration 2 of \"gpt\" has start_ns", "iterations.csv:4"});
    box.edit("r/collectives.csv", "\ngpt,1,allreduce,data,2,", "\ngpt,1,allreduce,data,3,");
    box.fail(1, {"replay", "r"}, {"the data allreduce in iteration 1 of \"gpt\" has hosts \"3\""});
}

TEST_CASE("a job whose tables cannot fit on the disk is refused before it runs") {
    const Sandbox box;
    box.write("s.yaml", training);
    box.fail(1,
             {"run", "s.yaml", "--set", "traffic.gpt.iterations=1000000", "--set", "traffic.gpt.global_batch=1000000",
              "--set", "traffic.gpt.flops=1e15"},
             {"the results need at least"});
}

TEST_CASE("the plots of series span the window that was recorded") {
    const Sandbox box;
    box.write("s.yaml",
              "duration: 10s\n"
              "topology: {hosts: [a, b], links: [{between: [a, b], rate: 1Mbps}]}\n"
              "traffic: [{kind: cbr, from: a, to: b, rate: 100Kbps}]\n"
              "events: [{at: 1s, set_link: {between: [a, b], rate: 2Mbps}},\n"
              "         {at: 2.0125s, set_link: {between: [a, b], rate: 3Mbps}}]\n"
              "record: {start: 2s, stop: 2020ms, interval: 50us, links: all}\n");
    box.succeed({"run", "s.yaml", "--out", "r"});
    if (const auto text = shown_text(box / "r/report.html", box / ".", 500)) {
        CHECK_THAT(*text, ContainsSubstring("22.0052.012.0152.02Time (s)") && ContainsSubstring("A2.0125 s: link") &&
                              ContainsSubstring("Recorded from 2 s to 2.02 s.") && !ContainsSubstring("rate 2Mbps") &&
                              !ContainsSubstring("Each point stands for"));
    }
}

}  // namespace
}  // namespace fmsim::test
