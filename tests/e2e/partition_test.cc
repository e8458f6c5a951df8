// --partition, --save-partition and --balance, and the cuts of real maps.
#include <fmt/format.h>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"
#include "tests/support/shared_files.h"

namespace fmsim::test {
namespace {

/// The chain a, "New York, NY", #s, b, whose last link has no delay.
struct Chain : Sandbox {
    Chain() {
        write("s.yaml", R"(
topology:
  hosts: [a, b]
  switches: ["New York, NY", "#s"]
  links:
    - {between: [a, "New York, NY"], delay: 3us}
    - {between: ["New York, NY", "#s"], delay: 7us}
    - {between: ["#s", b], delay: 0s}
traffic: [{kind: tcp, from: a, to: b, size: 1MB}]
)");
        write("p.csv", "node,rank\na,2\n\"New York, NY\",0\n#s,0\nb,0\n");
    }

    void refuses(const std::string& partition, const Words& words, const Words& more = {}) const {
        write("bad.csv", partition);
        fail(2, Words{"run", "s.yaml", "--partition", "bad.csv", "--out", "refused"} + more, words);
        CHECK(!has("refused"));
        fail(2, Words{"check", "s.yaml", "--partition", "bad.csv"} + more, words);
    }
};

TEST_CASE("nodes keep to a partition file, which gives the number of ranks") {
    const Chain box;
    box.succeed({"run", "s.yaml", "-n", "1", "--out", "one"});
    box.succeed({"run", "s.yaml", "--partition", "p.csv", "--out", "given"});
    CHECK(box.differences("one", "given") == no_files);
    const Row summary = box.summary("given");
    CHECK(summary.at("/run/ranks") == "3");
    CHECK(summary.at("/run/nodes_moved") == "0");
    CHECK(summary.at("/run/partition/2/0") == "a");
    CHECK(summary.at("/run/per_rank/0/nodes") == "3");

    box.succeed({"run", "s.yaml", "--partition", "p.csv", "-n", "4", "--balance", "off", "--out", "four"});
    CHECK(box.summary("four").at("/run/per_rank/3/nodes") == "0");
    CHECK_THAT(box.succeed({"replay", "one", "--partition", "p.csv"}).out, Catch::Contains("on 3 ranks"));
    box.succeed({"sweep", "s.yaml", "--seeds", "1..2", "-j", "2", "--partition", "p.csv", "--out", "sweep"});
    CHECK(box.summary("sweep/seed=2").at("/run/partition/2/0") == "a");
}

TEST_CASE("ranks that a launcher starts get the partition from rank 0") {
    const Chain box;
    const Words run{"--", FMSIM_COMMAND, "run", "s.yaml", "--partition", "p.csv", "--out", "launched"};
    box.fail(2, Words{"launch", "-n", "2"} + run, {"p.csv:2:", "the job has 2 ranks"});
    box.succeed(Words{"launch", "-n", "3"} + run);
    CHECK(box.summary("launched").at("/run/partition/2/0") == "a");
}

TEST_CASE("a partition file is read as people save it") {
    const Chain box;
    const std::string text = GENERATE(as<std::string>{}, "a,2\n\"New York, NY\",0\n#s,0\nb,0",
                                      "\xef\xbb\xbf"
                                      "a;2\r\nNew York, NY;0\r\n#s;0\r\nb;0\r\n\r\n",
                                      "# by hand\n# west, then east\n#s\t0\nb\t0\nNew York, NY\t0\na\t2\n",
                                      "# west, then east\n \"a\" , 2 \n\"New York, NY\",0,\n\n#s,0\nb,0\n",
                                      "Rank, Node, note\n2,a,far\n0,\"New York, NY\"\n0,#s\n0,b\n");
    box.write("saved.csv", text);
    const Row facts = flat_json(box.succeed({"check", "s.yaml", "--partition", "saved.csv", "--json"}).out);
    CHECK(facts.at("/ranks") == "3");
    CHECK(facts.at("/cut_links") == "1");
    CHECK(facts.at("/lookahead_ns") == "3000");
}

TEST_CASE("a wrong partition is refused with its line and cause") {
    const Chain box;
    const std::string rest = "\"New York, NY\",0\n#s,0\nb,0\n";
    box.refuses("", {"bad.csv:1:", "empty"});
    box.refuses("node,rank\n", {"bad.csv:1:", "empty"});
    box.refuses("a,0\n\"New Yrok, NY\",0\n#s,0\nb,0\n", {"bad.csv:2:", "no node \"New Yrok, NY\"", "did you mean"});
    box.refuses(rest, {"bad.csv:3:", "without a rank for the node \"a\""});
    box.refuses("b,0\n" + rest, {"bad.csv:4:", "\"b\" has a rank already, from line 1"});
    box.refuses(rest + "a,2\n", {"bad.csv:4:", "has rank 2, but the job has 2 ranks"}, {"-n", "2"});
    box.refuses(rest + "a,-1\n", {"bad.csv:4:", "rank is \"-1\""});
    box.refuses(rest + "a,4096\n", {"bad.csv:4:", "4095"});
    box.refuses(rest + "a\n", {"bad.csv:4:", "1 cell"});
    box.refuses("b,1\na,0\n\"New York, NY\",0\n#s,0\n", {"bad.csv:4:", "zero delay", "\"b\" on rank 1 (line 1)"});
    box.refuses(rest + "a,1\n", {"bad.csv:4:", "zero delay"},
                {"--set", R"(events=[{at: 1ms, set_link: {between: [a, "New York, NY"], delay: 0s}}])"});
    box.refuses(rest + "a,1\n", {"--balance auto", "--partition"}, {"--balance", "auto"});
    box.fail(2, {"run", "s.yaml", "--partition", "absent.csv"}, {"absent.csv"});
    box.fail(2, {"run", "s.yaml", "--balance", "on"}, {"--balance"});
}

TEST_CASE("a wrong partition leaves the results that --force would replace") {
    const Chain box;
    box.succeed({"run", "s.yaml", "--out", "results"});
    const Files before = box.files("results");
    box.write("bad.csv", "a,0\n");
    box.fail(2, {"run", "s.yaml", "--partition", "bad.csv", "--out", "results", "--force"}, {"bad.csv:1:"});
    CHECK(box.files("results") == before);
}

TEST_CASE("check saves the partition that a run would start with") {
    const Chain box;
    box.succeed({"check", "s.yaml", "-n", "2", "-q", "--save-partition", "saved.csv"});
    box.succeed({"run", "s.yaml", "--partition", "saved.csv", "--out", "given"});
    box.succeed({"run", "s.yaml", "-n", "2", "--balance", "off", "--out", "own"});
    for (const char* key : {"/run/ranks", "/run/partition/0/0", "/run/partition/1/0", "/run/per_rank/0/nodes"})
        CHECK(box.summary("given").at(key) == box.summary("own").at(key));
}

TEST_CASE("the Topology Zoo's maps are cut into compact parts") {
    const auto map =
        shared_path(fmt::format("data/gml/zoo-{}.gml", GENERATE("Cogentco", "DialtelecomCz", "Interoute")));
    if (!map) return;
    const Sandbox box;
    box.write("map.yaml", fmt::format("topology: {{file: '{}'}}\n", map->string()) +
                              "traffic: [{kind: flows, sizes: 200KB, load: 0.02, stop: 100ms}]\n");
    for (int ranks = 2; ranks <= 8; ++ranks) {
        const Row facts = flat_json(box.succeed({"check", "map.yaml", "-n", std::to_string(ranks), "--json"}).out);
        CAPTURE(*map, ranks);
        CHECK(std::stoi(facts.at("/cut_links")) <= 7 * ranks);
    }
}

}  // namespace
}  // namespace fmsim::test
