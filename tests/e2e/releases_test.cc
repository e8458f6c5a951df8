// What another release, or another build of a plugin, has stored.
#include <algorithm>

#include "scenarios/results/output_file.h"
#include "scenarios/run/checkpoint.h"
#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

std::string release_of(const Sandbox& box, const std::string& folder) { return box.summary(folder).at("/version"); }

/// Gives a file of this release another's name, of the same length.
void backdate(const Sandbox& box, const std::string& name) {
    const std::string release(scenarios::fmsim_version());
    std::string earlier = release;
    std::ranges::replace_if(
        earlier, [](char c) { return c != '.'; }, '0');
    box.edit(name, release, earlier);
    if (!name.ends_with(".fmsim")) return;
    const std::string file = box.read(name);
    const std::string body = file.substr(scenarios::checkpoint_header({}).size());
    scenarios::write_file(box / name,
                          {scenarios::checkpoint_header(scenarios::bytes_of(body)), scenarios::bytes_of(body)});
}

/// Copies in a sample that tests/e2e/stored/make.sh made. Once released, a sample never changes. One of this very
/// release is read as the next will read it, so that its models may still change.
void copy_sample(const Sandbox& box, const std::string& name) {
    fs::copy(fs::path(FMSIM_SOURCE_DIR) / "tests/e2e/stored" / name, box / ".", fs::copy_options::recursive);
    if (fs::path(name).parent_path().filename() != scenarios::fmsim_version()) return;
    for (const auto& [file, bytes] : box.files(".")) {
        if (file.ends_with("summary.json") || file.ends_with("checkpoint.fmsim")) backdate(box, file);
    }
}

TEST_CASE("a stored run opens, and its checkpoint resumes to what its scenario gives today") {
    const Sandbox box;
    copy_sample(box, GENERATE("format-1/0.1.1/lossy-wan", "format-1/0.1.1/roce", "format-1/0.1.1/collective",
                              "format-2/0.2.0/collective"));
    const std::string release = release_of(box, "results");
    const Files checkpoint_files = box.files("stopped");
    box.succeed({"report", "results"});
    CHECK_THAT(box.succeed({"check", "stopped"}).out, ContainsSubstring("from fmsim " + release));

    box.succeed({"run", "results/scenario.yaml", "-n", "1", "--out", "today"});
    const Words resume =
        GENERATE(Words{"resume", "stopped"}, Words{"run", "results/scenario.yaml", "--out", "stopped", "--resume"});
    const std::string kept = "stopped/checkpoint-" + release;
    CHECK_THAT(box.succeed(resume + Words{"-n", "2"}).err,
               ContainsSubstring("again from the start") && ContainsSubstring(kept));
    CHECK(release_of(box, "stopped") == scenarios::fmsim_version());
    CHECK(box.summary("stopped").at("/run/resumed_from_ns") == "0");
    CHECK((box.files(kept) == checkpoint_files));
    fs::remove_all(box / kept);
    CHECK(box.differences("today", "stopped") == no_files);
}

TEST_CASE("a job that is requeued after an upgrade knows its run, though the defaults have changed") {
    const Sandbox box;
    copy_sample(box, "format-1/0.1.1/collective");
    const Words run = {"run", FMSIM_SOURCE_DIR "/tests/e2e/stored/collective.yaml", "--resume"};
    for (const char* change : {"seed=2", "defaults.link.rate=null", "defaults.rdma.timeout=5ms", "routing.metric=delay",
                               "defaults.link.queue.limit=999p", "defaults.switch.ecn=false", "record=null"}) {
        for (const char* folder : {"stopped", "results"})
            box.fail(2, run + Words{"--set", change, "--out", folder}, {"different scenario"});
    }
    // A default may as well have been written by the user.
    for (const char* same : {"seed=1", "defaults.rdma.timeout=4ms", "defaults.link.queue.limit=1000p"}) {
        CHECK_THAT(box.succeed(run + Words{"--set", same, "--out", "results"}).out,
                   ContainsSubstring("already finished"));
    }
    CHECK_THAT(box.succeed(run + Words{"--out", "stopped"}).err, ContainsSubstring("again from the start"));
    fs::remove_all(box / "stopped/checkpoint-0.1.1");
    box.succeed(run + Words{"--out", "today"});
    CHECK(box.differences("today", "stopped") == no_files);
}

TEST_CASE("a stored sweep opens, and the same command does its runs again") {
    const Sandbox box;
    copy_sample(box, GENERATE("format-1/0.1.1/sweep", "format-2/0.2.0/sweep"));
    CHECK(box.succeed({"report", "results"}).err.empty());
    const Words sweep = {"sweep", FMSIM_SOURCE_DIR "/tests/e2e/stored/map.yaml", "--out", "results"};
    box.fail(2, sweep + Words{"--seeds", "1..2", "--set", "defaults.link.rate=3Gbps"}, {"different scenario"});
    box.succeed(sweep + Words{"--seeds", "1"});
    CHECK(box.table("results/sweep.csv").at(1).at("status") == "outdated");
    box.succeed(sweep + Words{"--seeds", "1..2"});
    CHECK(box.table("results/sweep.csv").at(1).at("status") == "done");
    CHECK(release_of(box, "results/seed=2") == scenarios::fmsim_version());
}

TEST_CASE("a stored driven run opens, and its actions are done again") {
    const Sandbox box;
    copy_sample(box, GENERATE("format-2/0.2.0/steering", "format-2/0.2.0/transfers"));
    box.succeed({"report", "results"});
    box.succeed({"replay", "results", "-n", "2"});
}

TEST_CASE("stored partial results open") {
    const Sandbox box;
    copy_sample(box, "format-2/0.2.0/deadlock");
    CHECK_THAT(box.succeed({"report", "results"}).err, ContainsSubstring("pause deadlock"));
    box.fail(1, {"resume", "results"}, {"pause deadlock", "results/partial"});
}

TEST_CASE(
    "a replay that differs from an earlier release's results names the corrections that can apply, and no other") {
    const Sandbox box;
    box.write("map.txt", "a s 1\ns b 1\n");
    box.write("shadow.gml", R"(graph [ node [ id 0 label "a" ] node [ id 1 label "b" ]
        node [ id 2 host_bandwidth_up "1 Gbit" host_bandwidth_down "1 Gbit" ]
        edge [ source 0 target 2 latency "1 ms" ] edge [ source 1 target 2 latency "1 ms" ] ])");
    box.write("sizes.cdf", "1000 0\n2000 1\n");
    box.write("trace.csv", "from,to,size,start\na,b,1KB,0s\n");
    box.write("s.yaml",
              "topology: {hosts: [a, b], switches: [s], links: [{between: [a, s]}, {between: [s, b]}]}\n"
              "traffic: [{kind: tcp, from: a, to: b, size: 10KB}]\n");
    const auto [sets, named] = GENERATE(table<Words, Words>({
        {{"seed=1"}, {}},
        {{"topology=null", "topology={file: map.txt}"}, {"Maps"}},
        {{"traffic=[{kind: trace, file: trace.csv}]"}, {"trace's header"}},
        {{"traffic=[{kind: flows, sizes: sizes.cdf, count: 2, stop: 1ms}]"}, {"discrete"}},
        {{"events=[{at: 1us, set_link: {between: [a, s], rate: 1Gbps}}]"}, {"packets that wait", "ideal time"}},
        {{"events=[{at: 1s, link_down: [s, b]}]"}, {"no route", "ideal time"}},
        {{"defaults.switch.buffer=1MB", "defaults.link.queue.limit=50p"}, {"shared buffer"}},
        {{"traffic.0.kind=rdma"}, {"thresholds", "CNP"}},
        {{"traffic.0.kind=rdma", "traffic.0.cc=hpcc", "defaults.switch.ecn=false"}, {"turn off"}},
        {{"traffic.0.cc=dctcp"}, {"DCTCP"}},
        {{"routing.multipath=spray"}, {"ideal time", "waits for room"}},
        {{"defaults.link.queue.limit=20KB"}, {"waits for room"}},
        {{"topology=null", "topology={file: shadow.gml}"}, {"Maps", "Shadow"}},
        {{"record={interval: 1us, links: all, flows: all}"}, {"link's series", "flow's series"}},
        {{"traffic=[{kind: allgather, size: 2KB}]"}, {"share a connection"}},
        {{"duration=5us"}, {"did not finish"}},
        {{"traffic=[{kind: cbr, from: a, to: b, rate: 1Gbps, stop: 1ms}]"}, {"streams"}},
    }));
    Words run = {"run", "s.yaml", "--out", "out"};
    for (const std::string& set : sets) run = run + Words{"--set", set};
    box.succeed(run);
    box.edit("out/summary.json", box.summary("out").at("/digest"), "0");
    CHECK_THAT(box.fmsim({"replay", "out"}).err, ContainsSubstring("digest") && !ContainsSubstring("correction"));

    box.edit("out/summary.json", release_of(box, "out"), "0.1.1");
    const Outcome outcome = box.fmsim({"replay", "out"});
    CAPTURE(sets, outcome.err);
    CHECK(outcome.status == 1);
    std::size_t listed = 0;
    for (std::size_t at = 0; (at = outcome.err.find("\n  0.2.0: ", at + 1)) != std::string::npos;) ++listed;
    CHECK(listed == named.size());
    for (const std::string& words : named) CHECK_THAT(outcome.err, ContainsSubstring(words));
}

TEST_CASE("an old checkpoint is kept through a failed restart and a forced run, and is not reported as today's") {
    const Sandbox box;
    copy_sample(box, "format-1/0.1.1/roce");
    const Files kept = box.files("stopped");
    box.fail(2, {"report", "stopped"}, {"only by fmsim 0.1.1"});
    CHECK(box.fmsim({"resume", "stopped", "-n", "2", "--transport", "mpi"}).status != 0);
    box.succeed({"resume", "stopped"});
    box.succeed({"run", scenario("two-hosts"), "--out", "stopped", "--force"});
    CHECK((box.files("stopped/checkpoint-0.1.1") == kept));
}

TEST_CASE("run --resume takes an earlier release's results as finished") {
    const Sandbox box;
    copy_sample(box, "format-1/0.1.1/collective");
    const Files before = box.files("results");
    const Outcome outcome = box.succeed({"run", "results/scenario.yaml", "--out", "results", "--resume"});
    CHECK_THAT(outcome.out, ContainsSubstring("already finished"));
    CHECK_THAT(outcome.err, ContainsSubstring("from fmsim 0.1.1"));
    CHECK((box.files("results") == before));
}

TEST_CASE("a replay of an earlier release's results compares what both have") {
    const Sandbox box;
    box.succeed({"run", scenario("two-hosts"), "--out", "out"});
    box.edit("out/flows.csv", ",slowdown,", ",since_dropped,");
    box.edit("out/summary.json", "\"packet_hops\"", "\"since_dropped\"");
    box.fail(1, {"replay", "out"}, {"no column slowdown"});
    box.edit("out/summary.json", release_of(box, "out"), "0.1.1");
    box.succeed({"replay", "out"});
}

TEST_CASE("runs and checkpoints know their plugins by their bytes") {
    const Sandbox box;
    fs::copy(FMSIM_VEGAS, box / "vegas.so");
    fs::copy(FMSIM_VEGAS, box / "renamed.so");
    box.write("rebuilt.so", box.read("vegas.so") + '\n');
    const Words vegas = {"--set", "traffic.0.cc=vegas"};
    const auto with = [](const char* plugin) { return Words{"--plugin", plugin}; };

    SECTION("a checkpoint") {
        stop_midway(box, long_run() + vegas + with("vegas.so"));
        const Files stopped = box.files("out");
        box.fail(2, {"resume", "out"}, {"vegas.so", "--plugin"});
        CHECK((box.files("out") == stopped));
        box.succeed(Words{"report", "out", "--out", "so-far"} + with("vegas.so"));
        fs::copy(box / "out", box / "again", fs::copy_options::recursive);
        box.succeed(Words{"resume", "again"} + with("renamed.so"));
        CHECK(std::stod(box.summary("again").at("/run/resumed_from_ns")) > 0);

        CHECK_THAT(box.succeed(Words{"resume", "out"} + with("rebuilt.so")).err,
                   ContainsSubstring("again from the start"));
        CHECK(box.summary("out").at("/run/resumed_from_ns") == "0");
        const std::string kept = "out/checkpoint-" + release_of(box, "out");
        box.succeed(Words{"resume", kept} + with("vegas.so"));
        CHECK(box.differences("again", kept) == no_files);
    }
    SECTION("results") {
        const Words run = Words{"run", scenario("lossy-wan"), "--out", "out", "--resume"} + vegas;
        box.succeed(run + with("vegas.so"));
        CHECK(box.summary("out").at("/run/plugins/0/sha256") + "  vegas.so\n" ==
              box.start({"sha256sum", "vegas.so"}).wait().out);
        CHECK_THAT(box.succeed(run + with("renamed.so")).out, ContainsSubstring("already finished"));
        box.fail(2, run + with("rebuilt.so"), {"vegas.so", "rebuilt.so", "--force"});
        box.succeed(run + with("rebuilt.so") + Words{"--force"});
        CHECK(box.summary("out").at("/run/plugins/0/name") == "rebuilt.so");
    }
    SECTION("a sweep") {
        const Words sweep = Words{"sweep", scenario("lossy-wan"), "--seeds", "1..2", "--out", "out"} + vegas;
        for (const char* plugin : {"vegas.so", "renamed.so"}) box.succeed(sweep + with(plugin));
        CHECK(box.summary("out/seed=2").at("/run/plugins/0/name") == "vegas.so");
        box.succeed(sweep + with("rebuilt.so"));
        CHECK(box.summary("out/seed=2").at("/run/plugins/0/name") == "rebuilt.so");
    }
}

}  // namespace
}  // namespace fmsim::test
