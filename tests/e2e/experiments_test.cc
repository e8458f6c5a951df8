// Replays and checkpoints.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "scenarios/results/output_file.h"
#include "scenarios/run/runner.h"
#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;

const std::string previous_checkpoint = "out/checkpoint-previous.fmsim";

/// Leaves out/ with two checkpoints.
void stop_long_run(const Sandbox& box) {
    stop_midway(box, long_run());
    if (!box.has(previous_checkpoint)) fs::copy(box / checkpoint, box / previous_checkpoint);
}

void flip_a_bit(const Sandbox& box, const std::string& name) {
    std::string bytes = box.read(name);
    bytes[bytes.size() / 2] ^= 1;
    box.write(name, bytes);
}

bool is_writing_a_checkpoint(const Sandbox& box) {
    std::error_code gone;
    for (fs::directory_iterator work(box / "out/.fmsim-unfinished", gone); work != end(work); work.increment(gone)) {
        if (fs::exists(work->path() / "next", gone)) return true;
    }
    return false;
}

/// Whether the process has used a tenth of a second of processor time.
bool has_worked(pid_t pid) {
    clockid_t clock{};
    timespec used{};
    return ::clock_getcpuclockid(pid, &clock) == 0 && ::clock_gettime(clock, &used) == 0 &&
           (used.tv_sec > 0 || used.tv_nsec > 100'000'000);
}

std::vector<pid_t> children_of(pid_t pid) {
    std::vector<pid_t> children;
    for (const fs::path& process : fs::directory_iterator("/proc")) {
        const std::string name = process.filename();
        if (std::isdigit(name[0]) && std::stoi(name) != pid && ::getpgid(std::stoi(name)) == pid) {
            children.push_back(std::stoi(name));
        }
    }
    return children;
}

TEST_CASE("a moved folder replays on other ranks without its inputs, and stays as it was") {
    const Sandbox box;
    box.write("in/flows.csv", "from,to,size,start\na,b,50KB,0s\nb,a,7KB,1ms\n");
    box.write("in/trace.yaml",
              "topology: {hosts: [a, b], links: [{between: [a, b], loss: 0.05}]}\n"
              "traffic: [{kind: trace, file: flows.csv}]\n");
    box.succeed({"run", "in/trace.yaml", "--seed", "9", "--set", "defaults.tcp.cc=newreno", "--out", "out"});
    fs::remove_all(box / "in");
    fs::rename(box / "out", box / "moved");
    fs::create_directory(box / "tmp");
    const Files before = box.files(".");
    const Outcome outcome = box.fmsim({"replay", "moved", "-n", "2"}, [] { ::setenv("TMPDIR", "tmp", 1); });
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, ContainsSubstring("matches"));
    CHECK((box.files(".") == before));
    CHECK(fs::is_empty(box / "tmp"));
}

TEST_CASE("a stored scenario may be larger than a user's file") {
    const Sandbox box;
    const Words run = {"run", scenario("two-hosts"), "--out", "out"};
    box.succeed(run);
    box.write("out/scenario.yaml", box.read("out/scenario.yaml") + std::string(32 << 20, '\n'));
    box.fail(2, {"check", "out/scenario.yaml"}, {"limit of 32 MiB"});
    box.succeed({"replay", "out"});
    CHECK_THAT(box.succeed(run + Words{"--resume"}).out, ContainsSubstring("already finished"));
}

TEST_CASE("a replay that differs names the first difference") {
    const Sandbox box;
    box.succeed({"run", scenario("lossy-wan"), "--out", "out"});
    const Words replay = {"replay", "out"};
    flip_a_bit(box, "out/r1-r2.pcap");
    box.fail(1, replay, {"r1-r2.pcap"});
    box.edit("out/summary.json", box.summary("out").at("/digest"), "0");
    box.fail(1, replay, {"digest"});
    box.edit("out/links.csv", "\nr2,r3,", "\nr2,r3,1");
    box.fail(1, replay, {"link r2 -> r3", "packets"});
    box.edit("out/flows.csv", "\n3,cbr,r5,b,", "\n3,cbr,r5,b,1");
    box.fail(1, replay, {"flow 3", "bytes", "flows.csv:5"});
    const std::string version = box.summary("out").at("/version");
    box.edit("out/summary.json", version, "0.0.1");
    box.fail(1, replay, {"0.0.1", version});
    box.edit("out/summary.json", "\"format_version\": 2", "\"format_version\": 999");
    box.fail(2, replay, {"later format"});
}

TEST_CASE("killed at random moments and resumed on other ranks, a run ends with the same files") {
    const Sandbox box;
    const Words run = long_run(GENERATE("lossy-wan", "roce"));
    box.succeed(run + Words{"-n", "1", "--out", "whole"});

    std::mt19937 random(1);
    const std::vector<Words> jobs = {{"-n", "2"},
                                     {"-n", "3", "--sync", "null-message"},
                                     {"-n", "1"},
                                     {"-n", "2", "--transport", "tcp", "--sync", "window"}};
    int kills = 0;
    for (; kills < 8 && !box.has("out/summary.json"); ++kills) {
        const Words start = kills % 2 ? Words{"resume", "out"} : run + often + Words{"--out", "out", "--resume"};
        std::error_code absent;
        const auto written = [&] { return fs::last_write_time(box / checkpoint, absent); };
        const auto before = written();
        Process process = box.start_fmsim(start + jobs[kills % jobs.size()]);
        // In turn: before any new checkpoint, while one is being written, and some time after one.
        const bool alive = process.runs_until([&] {
            if (kills % 3 == 0) return box.has("out/.fmsim-unfinished/start") || kills > 0;
            return (kills % 3 == 1 && is_writing_a_checkpoint(box)) || written() != before;
        });
        if (kills % 3 != 1) std::this_thread::sleep_for(milliseconds(random() % 60));
        if (alive) ::kill(process.pid(), SIGKILL);
        const Outcome outcome = process.wait();
        CAPTURE(kills, outcome.err);
        REQUIRE((outcome.status == 0 || outcome.status == 128 + SIGKILL));
    }
    box.succeed({"resume", "out", "-n", "1"});
    CHECK(box.differences("whole", "out") == no_files);
    CHECK(std::stod(box.summary("out").at("/run/resumed_from_ns")) > 0);
}

TEST_CASE("a signal to any rank stops the run after a checkpoint") {
    const Sandbox box;
    const int signal = GENERATE(SIGINT, SIGTERM, SIGUSR1, SIGHUP, SIGUSR2, SIGXCPU);
    Process run = box.start_fmsim(endless_run + Words{"-n", "3"}, [&] { std::signal(signal, SIG_DFL); });
    REQUIRE(run.runs_until([&] { return children_of(run.pid()).size() == 2; }));
    const std::vector<pid_t> ranks = children_of(run.pid());
    // A terminal signals the whole group.
    ::kill(signal == SIGINT || signal == SIGHUP ? -run.pid() : signal == SIGTERM ? run.pid() : ranks.back(), signal);
    const Outcome outcome = run.wait();
    CHECK(outcome.status == 75);
    CHECK(outcome.err.empty());
    CHECK_THAT(outcome.out, ContainsSubstring("fmsim resume out"));
    CHECK_FALSE(box.has("out/summary.json"));
    CHECK(box.has(checkpoint));
    for (const pid_t rank : ranks) CHECK(::kill(rank, 0) != 0);
    box.fail(2, endless_run, {"--resume"});
}

TEST_CASE("a second signal ends the job at once") {
    const Sandbox box;
    Process run = box.start_fmsim(endless_run + Words{"-n", "2"});
    REQUIRE(run.runs_until([&] { return children_of(run.pid()).size() == 1; }));
    ::kill(children_of(run.pid()).at(0), SIGSTOP);  // So that no checkpoint can be made.
    run.runs_until([&] {
        std::this_thread::sleep_for(milliseconds(100));
        return ::kill(run.pid(), SIGINT) != 0;
    });
    CHECK(run.wait().status == 128 + SIGINT);
}

TEST_CASE("a lost rank fails the run, which leaves no results") {
    const Sandbox box;
    Process run = box.start_fmsim(endless_run + often + Words{"-n", "2"});
    REQUIRE(run.runs_until([&] { return box.has(previous_checkpoint); }));
    ::kill(children_of(run.pid()).at(0), SIGKILL);
    const Outcome outcome = run.wait();
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("rank 1") && ContainsSubstring("fmsim resume out"));
    for (const auto& [name, bytes] : box.files("out")) CHECK(name.ends_with(".fmsim"));
}

TEST_CASE("a damaged checkpoint gives way to the one before, or is refused") {
    const Sandbox box;
    stop_long_run(box);
    SECTION("the latest") {
        flip_a_bit(box, checkpoint);
        CHECK_THAT(box.succeed({"resume", "out"}).err, ContainsSubstring("warning") && ContainsSubstring("checksum"));
        box.succeed(long_run() + Words{"--out", "whole"});
        CHECK(box.differences("whole", "out") == no_files);
    }
    SECTION("both") {
        fs::resize_file(box / checkpoint, 10);
        box.edit(previous_checkpoint, "checkpoint 2", "checkpoint 9");
        const Files before = box.files("out");
        box.fail(2, {"resume", "out"}, {"cut short", "format", "--force"});
        CHECK((box.files("out") == before));
    }
    SECTION("their recording") {
        for (const auto& [name, bytes] : box.files("out")) {
            if (name.starts_with("recording")) box.write("out/" + name, std::string(bytes).replace(20, 4, "oops"));
        }
        box.fail(2, {"resume", "out"}, {"recording"});
    }
}

TEST_CASE("a user's copy of a checkpoint outlasts the run") {
    const Sandbox box;
    stop_long_run(box);
    const std::string kept = box.read(checkpoint);
    box.write("out/checkpoint-monday.fmsim", kept);
    box.succeed({"resume", "out"});
    CHECK_FALSE(box.has(checkpoint));
    CHECK((box.read("out/checkpoint-monday.fmsim") == kept));
}

TEST_CASE("a checkpoint outlasts another scenario and a failed write") {
    const Sandbox box;
    stop_long_run(box);
    const std::string before = box.read(checkpoint);
    box.fail(2, long_run() + Words{"--out", "out", "--resume", "--seed", "2"}, {"different scenario"});
    const Outcome outcome = box.fmsim(endless_run + often + Words{"-n", "1", "--force"}, [] {
        const rlimit limit{4000, 4000};
        ::setrlimit(RLIMIT_FSIZE, &limit);
    });
    CHECK(outcome.status == 1);
    CHECK((box.read(checkpoint) == before));
    CHECK_THAT(box.succeed({"resume", "out"}).err, !ContainsSubstring("checkpoint"));
    CHECK(box.succeed(long_run() + Words{"--out", "out", "--resume"}).out.find("already finished") !=
          std::string::npos);
}

TEST_CASE("a checkpoint whose checksum is right but whose state is not is refused, and stays") {
    const Sandbox box;
    stop_long_run(box);
    const std::string sound = box.read(checkpoint);
    const scenarios::Checkpoint read = scenarios::parse_checkpoint(scenarios::bytes_of(sound));
    scenarios::CheckpointWriter writer(box / "draft", fs::perms::owner_all, read.provenance, read.scenario, read.run);
    for (std::uint32_t rank = 0; rank < read.run.ranks; ++rank) {
        sim::Bytes state = read.parts.state_of(rank);
        if (rank == 0) state.resize(100);
        writer.add_state(rank, state);
    }
    writer.finish().rename_to(box / checkpoint);
    const std::string written = box.read(checkpoint);
    for (const char* ranks : {"1", "2"}) box.fail(2, {"resume", "out", "-n", ranks}, {"malformed", "--force"});
    CHECK((box.read(checkpoint) == written));
}

TEST_CASE("the command that a stopped run suggests can be pasted") {
    const Sandbox box;
    const std::string folder = "-it's $(touch oops)";
    Process run = box.start_fmsim(long_run() + often + Words{"--out=" + folder});
    REQUIRE(run.runs_until([&] { return box.has(folder + "/checkpoint.fmsim"); }));
    ::kill(run.pid(), SIGTERM);
    const std::string said = run.wait().out;
    const std::string pasted = "\"$0\"" + said.substr(said.find(" resume "));
    CHECK(box.start({"sh", "-c", pasted, FMSIM_COMMAND}).wait().status == 0);
    CHECK(box.has(folder + "/summary.json"));
    CHECK_FALSE(box.has("oops"));
}

TEST_CASE("a hang-up that comes twice still leaves a checkpoint, and under nohup is ignored") {
    const Sandbox box;
    const bool nohup = GENERATE(false, true);
    Process run = box.start_fmsim(endless_run + often + Words{"-n", "2"},
                                  [&] { std::signal(SIGHUP, nohup ? SIG_IGN : SIG_DFL); });
    REQUIRE(run.runs_until([&] { return box.has(checkpoint); }));
    const pid_t rank = children_of(run.pid()).at(0);
    ::kill(rank, SIGSTOP);  // So that both signals come before the checkpoint.
    for (int signals = 0; signals < 2; ++signals) {
        ::kill(run.pid(), SIGHUP);
        std::this_thread::sleep_for(milliseconds(100));
    }
    ::kill(rank, SIGCONT);
    if (!nohup) {
        CHECK(run.wait().status == 75);
        return;
    }
    std::set<fs::file_time_type> written;
    CHECK(run.runs_until([&] {
        std::error_code absent;
        written.insert(fs::last_write_time(box / checkpoint, absent));
        return written.size() > 5;
    }));
}

TEST_CASE("a run makes checkpoints unasked, and goes on if it cannot") {
    using namespace scenarios;
    STATIC_REQUIRE(default_checkpoint_interval == std::chrono::minutes(10));
    const Sandbox box;
    const Build build = build_with({});
    const Source source{scenario("lossy-wan"), {"duration=10000min", "record=null"}};
    RunPlan plan = plan_run(load_source(source, build.registry), {box / "out"}, build, {});
    const bool blocked = GENERATE(false, true);
    if (blocked) fs::create_directories(box / checkpoint / "in the way");

    Words warnings;
    bool has_tried = false;
    const RunControl control{.wants_stop = [&] { return has_tried; },
                             .show_progress =
                                 [&](const Progress&) {
                                     has_tried |= !warnings.empty() || fs::is_regular_file(box / checkpoint);
                                     // Nor does the last checkpoint need the one before it.
                                     if (has_tried) fs::remove_all(box / checkpoint);
                                 },
                             .warn = [&](const std::string& text) { warnings.push_back(text); },
                             .shortest_checkpoint_interval = milliseconds(1)};
    sim::Team alone;
    CHECK(run_plan(plan, build.registry, alone, nullptr, control).stopped);
    CHECK(warnings.size() == (blocked ? 1 : 0));
    CHECK(fs::is_regular_file(box / checkpoint));
}

TEST_CASE("resume continues the run that replaced another, though it died before its first checkpoint") {
    const Sandbox box;
    stop_long_run(box);
    const Words replacing = endless_run + Words{"--seed", "7", "-n", "2"};
    Process run = box.start_fmsim(replacing + Words{"--force"});
    // The second rank has taken processor time only once the job is under way.
    REQUIRE(
        run.runs_until([&] { return children_of(run.pid()).size() == 1 && has_worked(children_of(run.pid())[0]); }));
    const bool whole_job = GENERATE(true, false);
    ::kill(whole_job ? -run.pid() : children_of(run.pid()).at(0), SIGKILL);
    const Outcome outcome = run.wait();
    if (!whole_job) CHECK_THAT(outcome.err, ContainsSubstring("fmsim resume out"));

    const std::string of_seed_1 = box.read(checkpoint);
    Process resumed = box.start_fmsim((whole_job ? Words{"resume", "out"} : replacing + Words{"--resume"}) + often);
    REQUIRE(resumed.runs_until([&] { return !box.has("out/.fmsim-unfinished/start"); }));
    ::kill(resumed.pid(), SIGTERM);
    CHECK(resumed.wait().status == 75);
    CHECK_THAT(box.read(checkpoint), ContainsSubstring("\nseed: 7\n"));
    CHECK_THAT(of_seed_1, ContainsSubstring("\nseed: 1\n"));
}

TEST_CASE("a resumed run's summary keeps its earlier parts, and the warnings of its first") {
    const Sandbox box;
    const Words run = long_run() + Words{"--set", "nothing=null"};
    box.succeed(run + Words{"--out", "whole"});
    stop_midway(box, run);
    CHECK_THAT(box.succeed({"resume", "out", "-n", "2"}).err, ContainsSubstring("--set nothing"));
    CHECK(box.differences("whole", "out") == no_files);
    const Row summary = box.summary("out");
    CHECK_THAT(summary.at("/warnings/0"), ContainsSubstring("--set nothing"));
    CHECK(summary.at("/run/ranks") == "2");
    CHECK(summary.at("/run/earlier/0/ranks") == "1");
    CHECK(summary.at("/run/earlier/0/stopped_at_ns") == summary.at("/run/resumed_from_ns"));
    CHECK(summary.at("/run/earlier/0/per_rank/0/host") == summary.at("/run/per_rank/0/host"));
    CHECK(std::stod(summary.at("/run/earlier/0/wall_seconds")) > 0);
    CHECK_FALSE(summary.contains("/run/earlier/1/ranks"));
}

TEST_CASE("check and report read a stopped run, which stays as it was") {
    const Sandbox box;
    stop_long_run(box);
    const Files before = box.files("out");
    CHECK_THAT(box.succeed({"check", "out"}).out,
               ContainsSubstring("has its checkpoint at") && ContainsSubstring("9 nodes"));
    CHECK(flat_json(box.succeed({"check", "out", "-n", "3", "--json"}).out).at("/ranks") == "3");
    box.fail(2, {"check", "out", "--seed", "2"}, {"cannot change"});

    CHECK_THAT(box.succeed({"report", "out"}).err, ContainsSubstring("has not ended"));
    Files after = box.files("out");
    CHECK_THAT(after.at("report.html"), ContainsSubstring("has not ended") && !ContainsSubstring("fmsim explain"));
    const std::string table_so_far = box.read("out/fct.csv");
    CHECK(after.erase("report.html") + after.erase("fct.csv") == 2);
    CHECK((after == before));

    box.succeed({"resume", "out"});
    CHECK_FALSE(box.has("out/fct.csv"));
    box.succeed({"report", "out"});
    CHECK(box.read("out/fct.csv") != table_so_far);
    box.succeed({"check", "out"});
}

TEST_CASE("a replay leaves nothing behind, however it ends") {
    const Sandbox box;
    box.succeed({"run", scenario("lossy-wan"), "--set", "record=null", "--out", "out"});
    box.edit("out/scenario.yaml", "duration: 1500ms", "duration: 10000min");
    fs::create_directory(box / "tmp");
    Process replay = box.start_fmsim({"replay", "out", "-n", "2"}, [] {
        std::signal(SIGHUP, SIG_DFL);
        ::setenv("TMPDIR", "tmp", 1);
    });
    REQUIRE(replay.runs_until(
        [&] { return !fs::is_empty(box / "tmp") && !fs::is_empty(*fs::directory_iterator(box / "tmp")); }));
    ::kill(-replay.pid(), GENERATE(SIGHUP, SIGKILL));
    CHECK(replay.wait().status != 0);
    CHECK(box.start({"sleep", "60"}).runs_until([&] { return fs::is_empty(box / "tmp"); }));
}

TEST_CASE("a replay follows no link out of its folder") {
    const Sandbox box;
    box.succeed({"run", scenario("two-hosts"), "--out", "out"});
    const std::string name = GENERATE("flows.csv", "summary.json");
    fs::rename(box / "out" / name, box / "outside");
    fs::create_symlink(box / "outside", box / "out" / name);
    box.fail(2, {"replay", "out"}, {name, "not a plain file"});
}

TEST_CASE("what fmsim stores, it reads") {
    const Sandbox box;
    box.write(
        "caf\xe9.yaml",
        "topology: {hosts: [a, b], links: [{between: [a, b]}]}\ntraffic: [{kind: tcp, from: a, to: b, size: 1KB}]\n");
    const std::string name =
        GENERATE("", R"("a\rb")", R"(" a\t\0\e\x7f ")", R"("\u0085\u00a0\u2028\ufeff\\\"")", R"("<<")", R"("~")");
    const Words run =
        Words{"run", "caf\xe9.yaml", "--out", "out"} + (name.empty() ? Words{} : Words{"--set", "name=" + name});
    box.succeed(run);
    box.succeed({"replay", "out"});
    CHECK_THAT(box.succeed(run + Words{"--resume"}).out, ContainsSubstring("already finished"));
}

}  // namespace
}  // namespace fmsim::test
