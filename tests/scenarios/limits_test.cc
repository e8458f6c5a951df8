#include <fmt/format.h>

#include "tests/scenarios/load_support.h"

namespace fmsim::test {
namespace {

std::string repeated(std::string_view text, int times) {
    std::string out;
    while (times-- > 0) out += text;
    return out;
}

TEST_CASE_METHOD(Loader, "input past a limit is refused") {
    std::string laughs = "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
    for (int i = 1; i < 12; ++i)
        laughs += fmt::format("x-{0}: &a{0} [{1}]\n", i, repeated(fmt::format("*a{}, ", i - 1), 10));
    const std::string flows = chain + "traffic: [{kind: flows, sizes: 1KB, ";
    write("far.gml", R"(graph [node [id 0] node [id 1] edge [source 0 target 1 latency "400000 s"]])");
    for (const std::string& text : {
             laughs,
             std::string("x-loop: &loop [*loop]"),
             "seed: " + repeated("[", 100),
             "seed: " + repeated("[", 1'000'000),
             repeated("- ", 100'000),
             chain + "duration: 1e9s",
             chain + "defaults: {link: {delay: 101h}}",
             chain + "defaults: {link: {delay: {uniform: [1s, 101h]}}}",
             chain + "events: [{at: 1s, set_link: {name: middle, delay: 101h}}]",
             std::string("topology: {file: far.gml}"),
             chain + "duration: 1000s\nrecord: {interval: 1ns, links: all}",
             std::string("topology: {generator: fat-tree, k: 4000000}"),
             std::string("topology: {generator: leaf-spine, leaves: 100000, spines: 100000, hosts_per_leaf: 1}"),
             "topology: {generator: torus, dimensions: [" + repeated("65536, ", 100) + "]}",
             std::string("topology: {generator: dragonfly, routers_per_group: 100000}"),
             flows + "stop: 1s, count: 1e12}]",
             flows + "stop: 10000s, load: 1}]",
             flows + "stop: 1s, load: 1e300}]",
             chain + "traffic: [{kind: allreduce, size: 1MB, repeat: 40000000}]",
         }) {
        INFO(text.substr(0, 400));
        CHECK_THAT(refusal(text), ContainsSubstring("limit"));
    }
    const std::filesystem::path large = write("large.yaml", chain);
    std::filesystem::resize_file(large, 33 << 20);
    CHECK_THROWS_WITH(load_file(large), ContainsSubstring("limit"));
}

TEST_CASE_METHOD(Loader, "aliases and overrides cannot nest past the limit") {
    const auto nested = [](int levels, const std::string& inside) {
        return repeated("[", levels) + inside + repeated("]", levels);
    };
    const std::string anchor = chain + "x-a: &a " + nested(40, "") + "\nx-b: ";
    CHECK(refusal(anchor + nested(23, "*a")) == "not refused");
    const auto too_deep = ContainsSubstring("nested deeper than the limit of 64");
    CHECK_THAT(refusal(anchor + nested(24, "*a")), too_deep);
    CHECK_THAT(refusal(chain, {repeated("x-a.", 40) + "b=" + nested(40, "")}), too_deep);
    CHECK_THAT(refusal(chain, {"topology={? " + repeated("a.", 100'000) + "a : 1}"}), too_deep);
}

TEST_CASE_METHOD(Loader, "flows are counted over all entries before any is made") {
    // Making the first entry's flows would find its unknown node.
    write("t.csv", "from,to,size,start\n# no flow\na,nowhere,1,0\n\n");
    write("t.txt", "20000000\n");
    write("t.cm", "Nodes 2\nConnections 20000000\n");
    const std::string first =
        chain + "traffic:\n  - {kind: trace, file: t.csv}\n  - {kind: flows, sizes: 1, count: 3e7, stop: 1s}\n  - ";
    for (const char* entry : {
             "{kind: flows, sizes: 1, count: 2e7, stop: 1s}",
             "{kind: flows, sizes: 125B, load: 1, stop: 1s}",
             "{kind: incast, to: a, senders: 1, size: 125B, load: 1, stop: 2s}",
             "{kind: incast, to: random, senders: 1, size: 1, count: 2e7, stop: 1s}",
             "{kind: trace, file: t.txt}",
             "{kind: trace, file: t.cm}",
         }) {
        CHECK(refusal(first + entry) ==
              "s.yaml:11:5: traffic[2] brings the number of flows to 50000001, above the limit of 50000000");
    }
    CHECK(refusal(first + "{kind: allreduce, size: 1MB, repeat: 5e6}") ==
          "s.yaml:11:5: traffic[2] brings the number of flows to 50000001, above the limit of 50000000; with rows: "
          "false its messages are not flows");
    CHECK_THAT(refusal(first + "{kind: permutation, size: 1}\nduration: 1h\nrecord: {interval: 1ns, flows: all}"),
               ContainsSubstring("more samples than the limit"));
}

TEST_CASE_METHOD(Loader, "one event cannot make more changes than the limit") {
    CHECK_THAT(refusal("topology: {generator: dumbbell, pairs: 9999}\nevents: [{at: 0, node_down: [" +
                       repeated("left, ", 100'000) + "]}]"),
               ContainsSubstring("node_down[1000] brings the changes of links above the limit of 10000000"));
}

TEST_CASE_METHOD(Loader, "an entry that record names many times takes its memory once") {
    const scenarios::Scenario scenario =
        load(chain + "traffic: [{name: w, kind: flows, sizes: 1, count: 2e5, stop: 1s}]\nrecord: {flows: [7, " +
             repeated("w, ", 20'000) + "]}");
    CHECK(scenario.spec.record.flows.size() == 200'000);
}

TEST_CASE_METHOD(Loader, "an imported file is counted before it is parsed") {
    // None of these is well formed, so parsing would give another cause.
    write("g.gml", "graph [" + repeated("node [", 4'000'001));
    write("g.xml", "<graphml>" + repeated("<node>", 4'000'001));
    write("g.dot", "graph {" + repeated("-- ", 16'000'001));
    write("g.cch", repeated("1 @A\n", 4'000'001));
    write("g.txt", "1 2\n" + repeated("1\n", 16'000'000));
    write("t.csv", "from,to,size,start\n" + repeated("1\n", 20'000'001));
    CHECK(refusal("topology: {file: g.gml}") == "g.gml: there are more nodes than the limit of 4000000");
    CHECK(refusal("topology: {file: g.xml}") == "g.xml: there are more nodes than the limit of 4000000");
    CHECK(refusal("topology: {file: g.dot}") == "g.dot: there are more links than the limit of 16000000");
    CHECK(refusal("topology: {file: g.cch}") == "g.cch: there are more nodes than the limit of 4000000");
    CHECK(refusal("topology: {file: g.txt}") == "g.txt: there are more links than the limit of 16000000");
    CHECK(refusal(chain + "traffic: [{kind: trace, file: t.csv}]") ==
          "t.csv: there are more flows than the limit of 20000000");
}

}  // namespace
}  // namespace fmsim::test
