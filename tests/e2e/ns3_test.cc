// `fmsim launch --ns3`, with the program in tests/sim/ns3.
#include <algorithm>
#include <set>
#include <sstream>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"

using namespace fmsim::test;

namespace {

Words launch(int ranks, const Words& options, const std::string& sync = "auto") {
    return Words{"launch", "--ns3", "--sync", sync, "-n", std::to_string(ranks), "--", FMSIM_NS3_PROGRAM} + options;
}

/// What all ranks printed after `start`, without their labels and in order.
std::multiset<std::string> lines(const std::string& text, const std::string& start) {
    std::multiset<std::string> found;
    std::istringstream in(text);
    for (std::string line; std::getline(in, line);) {
        if (line.starts_with('[')) line.erase(0, line.find(' ') + 1);
        if (line.starts_with(start)) found.insert(line.substr(start.size()));
    }
    return found;
}

std::multiset<std::string> repeated(const std::multiset<std::string>& once, int times) {
    std::multiset<std::string> all;
    for (int i = 0; i < times; ++i) all.insert(once.begin(), once.end());
    return all;
}

double bytes_received(const Outcome& outcome) {
    double bytes = 0;
    for (const std::string& count : lines(outcome.out, "received ")) bytes += std::stod(count);
    return bytes;
}

}  // namespace

TEST_CASE("an ns-3 program gets the same packets, captures and flow statistics on 1, 2 and 3 ranks") {
    const Sandbox stock;
    const Outcome by_itself = stock.start({FMSIM_NS3_PROGRAM}).wait();
    const Sandbox one;
    const Outcome expected = one.succeed(launch(1, {}));
    REQUIRE(lines(expected.out, "rx ").size() > 10'000);
    REQUIRE(lines(expected.out, "flow ").size() > 30);
    REQUIRE(lines(expected.out, "rx stamp ") == std::multiset<std::string>{"42"});
    CHECK(expected.err.empty());
    CHECK(lines(expected.out, "ids: ") == lines(by_itself.out, "ids: "));
    // Ties fall otherwise than in stock ns-3, and so other packets are lost.
    CHECK(bytes_received(expected) == Approx(bytes_received(by_itself)).epsilon(0.1));

    for (const int ranks : {2, 3}) {
        CAPTURE(ranks);
        const Sandbox box;
        box.write("runs.log", "before\n");
        box.write("all.tr", "from an earlier run");
        const Outcome outcome = box.succeed(launch(ranks, {}));
        CHECK((lines(outcome.out, "rx ") == lines(expected.out, "rx ")));
        CHECK((lines(outcome.out, "flow ") == repeated(lines(expected.out, "flow "), ranks)));
        CHECK(bytes_received(outcome) == bytes_received(expected));
        CHECK_THAT(outcome.err, ContainsSubstring("[0] fmsim: rank 0 runs nodes") && ContainsSubstring("all.tr.rankN"));

        // A trace that all nodes share stays in parts. Every other file is whole.
        Files files = box.files(".");
        std::string trace;
        for (int rank = 0; rank < ranks; ++rank) trace += files.extract("all.tr.rank" + std::to_string(rank)).mapped();
        Files whole = one.files(".");
        CHECK((lines(trace, "r ") == lines(whole.extract("all.tr").mapped(), "r ")));
        whole["runs.log"] = "before\nran\n";
        CHECK((files == whole));
    }
}

TEST_CASE("null messages, a shared medium and idle ranks change nothing in an ns-3 program") {
    const Sandbox box;
    const Words options{"--monitor=0", "--lan=1", "--routers=4", "--seconds=0.1"};
    const auto expected = lines(box.succeed(launch(1, options)).out, "rx ");
    REQUIRE(expected.size() > 1000);
    CHECK((lines(box.succeed(launch(2, options, "window")).out, "rx ") == expected));
    CHECK((lines(box.succeed(launch(5, options, "null-message")).out, "rx ") == expected));
}

TEST_CASE("what an ns-3 program cannot do on several ranks is an error or a warning") {
    const Sandbox box;
    const auto with_trap = [](const std::string& trap) {
        return launch(2, {"--record=0", "--routers=4", "--seconds=0.11", "--trap=" + trap});
    };
    box.fail(1, with_trap("stop"), {"warning: only some ranks called Simulator::Stop at 0.05 s", "cannot go on"});
    box.fail(1, with_trap("exit"), {"called exit during Simulator::Run"});
    box.fail(1, with_trap("read"), {"node 0 read FlowMonitor at 0.05 s"});
    box.fail(1, with_trap("read-alone"), {"must all do the same", "reads FlowMonitor at 0.05 s"});
    box.fail(1, with_trap("new-node"), {"node 12 was made after"});
    box.fail(1, with_trap("reach"), {"node 0 on rank", "scheduled an event on node"});
    box.fail(1, with_trap("delay"), {"under the lookahead"});
    box.fail(1, with_trap("seed"), {"must all do the same", "seed"});
    box.fail(1, with_trap("own-simulator"), {"never joined"});
    CHECK_THAT(box.succeed(with_trap("shared-random")).err, ContainsSubstring("drew the same random values"));
    CHECK_THAT(box.succeed(with_trap("none")).err, !ContainsSubstring("warning"));
}

TEST_CASE("--stats gives an ns-3 program's lookahead in time, not in ticks") {
    const Sandbox box;
    const Outcome outcome = box.succeed({"launch", "--ns3", "--stats", "-n", "2", "--", FMSIM_NS3_PROGRAM});
    CHECK_THAT(outcome.err, ContainsSubstring("waiting by its cause") && ContainsSubstring("up to XXX"));
}
