// The examples of a transport and of an application, as their users run them.
#include <csignal>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

using namespace fmsim::test;

namespace {

Words run_of(const std::string& example, const std::string& plugin) {
    return {"run", FMSIM_SOURCE_DIR "/docs/examples/" + example + ".yaml", "--plugin", plugin, "--quiet"};
}

double sum_of(const std::vector<Row>& rows, const std::string& column) {
    double sum = 0;
    for (const Row& row : rows) sum += std::stod(row.at(column));
    return sum;
}

}  // namespace

TEST_CASE("NDP gives one answer, with its counters and its captures") {
    const Sandbox box;
    const Words run =
        run_of("ndp", FMSIM_NDP) + Words{"--set", "record.pcap=[[h0, edge0]]", "--set", "traffic.0.size=50KB"};
    box.succeed(run + Words{"-n", "1", "--out", "one"});
    box.succeed(run + Words{"-n", "3", "--out", "three"});
    CHECK(box.differences("one", "three") == no_files);
    CHECK(box.table("one/flows.csv")[0].at("kind") == "ndp");
    CHECK(std::stod(box.summary("one").at("/counters/ndp.nacks")) == sum_of(box.table("one/links.csv"), "trims"));
    CHECK(box.table("one/counters.csv")[0] == Row{{"model", "ndp"},
                                                  {"counter", "nacks"},
                                                  {"node", "h0"},
                                                  {"value", box.summary("one").at("/counters/ndp.nacks")}});
    CHECK(box.read("one/h0-edge0.pcap").size() > 100 * 50'000);
    box.succeed({"replay", "one", "--plugin", FMSIM_NDP, "-n", "2"});
    box.fail(2, {"replay", "one"}, {"ndp"});
}

TEST_CASE("an application starts its own messages, and resumes from a checkpoint on other ranks") {
    const Sandbox box;
    const Words run = run_of("closed_loop", FMSIM_CLOSED_LOOP) + Words{"--set", "traffic.shop.requests=20000"};
    box.succeed(run + Words{"-n", "1", "--out", "whole"});
    const Row summary = box.summary("whole");
    CHECK(std::stoi(summary.at("/counters/closed-loop.late")) > 0);
    CHECK(std::stoi(summary.at("/counters/closed-loop.late")) +
              std::stoi(summary.at("/counters/closed-loop.on_time")) ==
          20'000);
    const std::vector<Row> flows = box.table("whole/flows.csv");
    CHECK(flows[1].at("start_ns") == flows[0].at("finish_ns"));

    Process stopped = box.start_fmsim(run + Words{"-n", "2", "--checkpoint-every", "1ms", "--out", "parts"});
    REQUIRE(stopped.runs_until([&] { return box.has("parts/checkpoint.fmsim"); }));
    ::kill(stopped.pid(), SIGTERM);
    REQUIRE(stopped.wait().status == 75);
    box.succeed({"resume", "parts", "--plugin", FMSIM_CLOSED_LOOP, "-n", "1"});
    CHECK(std::stod(box.summary("parts").at("/run/resumed_from_ns")) > 0);
    CHECK(box.differences("whole", "parts") == no_files);
}
