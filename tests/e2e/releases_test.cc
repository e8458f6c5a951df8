// What another release, or another build of a plugin, has stored.
#include "scenarios/results/provenance.h"
#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

/// Copies in results/ and stopped/, which tests/e2e/stored/make.sh made. Once released, a sample never changes.
void copy_sample(const Sandbox& box, const std::string& name) {
    fs::copy(fs::path(FMSIM_SOURCE_DIR) / "tests/e2e/stored/format-1" / name, box / ".", fs::copy_options::recursive);
}

std::string release_of(const Sandbox& box, const std::string& folder) { return box.summary(folder).at("/version"); }

TEST_CASE("a stored run opens, and its checkpoint resumes to what its scenario gives today") {
    const Sandbox box;
    copy_sample(box, GENERATE("0.1.1/lossy-wan", "0.1.1/roce", "0.1.1/collective"));
    const std::string release = release_of(box, "results");
    const Files checkpoint_files = box.files("stopped");
    box.succeed({"report", "results"});
    CHECK_THAT(box.succeed({"check", "stopped"}).out, ContainsSubstring("from fmsim " + release));

    box.succeed({"run", "results/scenario.yaml", "-n", "1", "--out", "today"});
    const Words resume =
        GENERATE(Words{"resume", "stopped"}, Words{"run", "results/scenario.yaml", "--out", "stopped", "--resume"});
    const Outcome resumed = box.succeed(resume + Words{"-n", "2"});
    CHECK(release_of(box, "stopped") == scenarios::fmsim_version());
    if (release == scenarios::fmsim_version()) {
        CHECK(std::stod(box.summary("stopped").at("/run/resumed_from_ns")) > 0);
        box.succeed({"replay", "results"});
    } else {
        const std::string kept = "stopped/checkpoint-" + release;
        CHECK_THAT(resumed.err, ContainsSubstring("again from the start") && ContainsSubstring(kept));
        CHECK(box.summary("stopped").at("/run/resumed_from_ns") == "0");
        CHECK((box.files(kept) == checkpoint_files));
        fs::remove_all(box / kept);
    }
    CHECK(box.differences("today", "stopped") == no_files);
}

TEST_CASE("an old checkpoint is kept through a failed restart and a forced run, and is not reported as today's") {
    const Sandbox box;
    copy_sample(box, "0.1.1/roce");
    const Files kept = box.files("stopped");
    box.fail(2, {"report", "stopped"}, {"only by fmsim 0.1.1"});
    CHECK(box.fmsim({"resume", "stopped", "-n", "2", "--transport", "mpi"}).status != 0);
    box.succeed({"resume", "stopped"});
    box.succeed({"run", scenario("two-hosts"), "--out", "stopped", "--force"});
    CHECK((box.files("stopped/checkpoint-0.1.1") == kept));
}

TEST_CASE("run --resume takes an earlier release's results as finished, and a sweep makes them again") {
    const Sandbox box;
    copy_sample(box, "0.1.1/collective");
    const Files before = box.files("results");
    const Outcome outcome = box.succeed({"run", "results/scenario.yaml", "--out", "results", "--resume"});
    CHECK_THAT(outcome.out, ContainsSubstring("already finished"));
    CHECK_THAT(outcome.err, ContainsSubstring("from fmsim 0.1.1"));
    CHECK((box.files("results") == before));

    box.write("sweep/sweep.csv", "seed,status,folder,digest\n1,done,seed=1,0\n");
    fs::copy(box / "results", box / "sweep/seed=1", fs::copy_options::recursive);
    box.succeed({"sweep", "results/scenario.yaml", "--seeds", "1", "--out", "sweep"});
    CHECK(release_of(box, "sweep/seed=1") == scenarios::fmsim_version());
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
