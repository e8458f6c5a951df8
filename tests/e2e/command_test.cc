// What the command says, and what it does to the folders that it is given.
#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

const Words small_run = {"run", scenario("two-hosts")};
/// It takes far longer than any test waits.
const Words endless_run = {"run", scenario("lossy-wan"), "--set", "duration=10000min", "--set", "record=null"};

std::function<void()> limit(decltype(RLIMIT_AS) resource, rlim_t most) {
    return [=] {
        const rlimit both{most, most};
        ::setrlimit(resource, &both);
    };
}

TEST_CASE("a run says where its results are, each time in a new folder") {
    const Sandbox box;
    const Words run = small_run + Words{"--set", "name=../../$(up)"};
    const Outcome first = box.succeed(run);
    CHECK(first.err.empty());
    CHECK(box.succeed(run + Words{"--quiet"}).out.empty());
    int folders = 0, named = 0;
    for (const fs::path& folder : fs::directory_iterator(box / "results")) {
        ++folders;
        CHECK(folder.filename().string().starts_with("_._..___up_-"));
        named += first.out.find("results/" + folder.filename().string() + '\n') != std::string::npos;
        for (const char* name : {"flows.csv", "links.csv", "summary.json", "scenario.yaml", "report.html"}) {
            CHECK(fs::file_size(folder / name) > 0);
        }
        CHECK(std::distance(fs::directory_iterator(folder), {}) == 6);
    }
    CHECK(folders == 2);
    CHECK(named == 1);
}

TEST_CASE("--json prints the summary with its folder, also of a run that had finished") {
    const Sandbox box;
    const Words run = small_run + Words{"--out", "o", "--resume", "--json"};
    Row printed = flat_json(box.succeed(run).out);
    CHECK(flat_json(box.succeed(run).out) == printed);
    CHECK(printed.extract("/out").mapped() == "o");
    CHECK(printed == box.summary("o"));
}

TEST_CASE("a scenario on standard input finds its files in the current folder") {
    const Sandbox box;
    box.write("sizes.cdf", "1000 0\n9000 1\n");
    box.write("scenario.yaml",
              "topology: {generator: dumbbell}\n"
              "traffic: [{kind: flows, sizes: sizes.cdf, count: 9, stop: 1ms}]\n");
    const auto piped = [&](const Words& arguments) {
        return box.start(Words{"sh", "-c", R"(cat scenario.yaml | "$0" "$@")", FMSIM_COMMAND} + arguments).wait();
    };
    box.succeed({"run", "scenario.yaml", "--out", "file"});
    CHECK(piped({"run", "-", "-n", "2", "--out", "piped"}).status == 0);
    CHECK(box.differences("file", "piped") == no_files);
    CHECK(piped({"sweep", "-", "--seeds", "1..2"}).status == 0);
    CHECK(box.differences("file", "results/scenario-sweep/seed=1") == no_files);
    box.edit("scenario.yaml", "1ms", "1");
    CHECK(piped({"check", "-"}).err.starts_with("fmsim: scenario:2:59: traffic[0].stop"));
}

TEST_CASE("a terminal shows progress") {
    const Sandbox box;
    const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    REQUIRE(::unlockpt(terminal) == 0);
    Process run = box.start_fmsim(endless_run, [&] { ::dup2(::open(::ptsname(terminal), O_WRONLY), STDERR_FILENO); });
    std::string shown;
    CHECK(run.runs_until([&] {
        for (char c = 0; ::read(terminal, &c, 1) == 1;) shown += c;
        return shown.find(" left") != std::string::npos;
    }));
    CHECK_THAT(shown, ContainsSubstring("of 600000 s simulated") && ContainsSubstring("per second"));
    ::close(terminal);
}

TEST_CASE("check gives a scenario's figures and writes nothing") {
    const Sandbox box;
    const Row figures = flat_json(box.succeed({"check", scenario("two-hosts"), "-n", "3", "--json"}).out);
    const Row expected = {{"/nodes", "3"}, {"/links", "2"},     {"/components", "1"},      {"/flows", "2"},
                          {"/ranks", "3"}, {"/cut_links", "2"}, {"/lookahead_ns", "10000"}};
    for (const auto& [key, value] : expected) CHECK(figures.at(key) == value);
    CHECK_THAT(box.succeed({"check", scenario("two-hosts")}).out, ContainsSubstring("3 nodes, 2 links"));
    CHECK(box.files(".").empty());
}

TEST_CASE("wrong input or usage exits 2 with the cause, and leaves nothing") {
    const Sandbox box;
    box.write("in/typo.yaml", box.read(scenario("two-hosts")));
    box.edit("in/typo.yaml", "delay: 10us", "dealy: 10us");
    for (const char* command : {"run", "check"})
        box.fail(2, {command, "in/typo.yaml", "-n", "2"}, {"typo.yaml:6", "delay"});
    box.fail(2, {"run", "absent.yaml"}, {"absent.yaml"});
    box.fail(2, {}, {"sweep"});
    box.fail(2, {"rnu"}, {"did you mean \"run\""});
    box.fail(2, {"run"}, {"SCENARIO", "see fmsim run --help"});
    box.fail(2, {"launch", "-n", "2", "./program"}, {"write -- before"});
    box.fail(2, {"bench", "phold", "--seed", "-1"}, {"--seed"});
    box.fail(2, {"bench", "phold", "--lps", "0"}, {"see fmsim bench phold --help"});
    box.fail(2, small_run + Words{"--froce"}, {"did you mean \"--force\""});
    box.fail(2, small_run + Words{"-n", "0"}, {"--ranks"});
    box.fail(2, small_run + Words{"--transport", "pigeon"}, {"pigeon"});
    box.fail(2, small_run + Words{"--sync", "optimistic"}, {"null-message"});
    box.fail(2, small_run + Words{"--timeout", "5"}, {"--timeout", "unit"});
    box.fail(2, small_run + Words{"--checkpoint-every", "0s"}, {"--checkpoint-every"});
    box.fail(2, small_run + Words{"--seed", "-1"}, {"seed"});
    box.fail(2, small_run + Words{"--set", "nonsense"}, {"KEY=VALUE"});
    box.fail(2, small_run + Words{"--resume"}, {"--out"});
    box.fail(2, small_run + Words{"--rank", "2", "-n", "2", "--coordinator", "localhost:1"}, {"--rank 2"});
    box.fail(2, small_run + Words{"--plugin", "in/typo.yaml"}, {"typo.yaml"});
    box.fail(2, small_run + Words{"--out", "in/typo.yaml"}, {"cannot make the folder"});
    box.fail(2, {"resume", "absent"}, {"absent"});
    box.fail(2, {"resume", "in"}, {"no checkpoint"});
    box.fail(2, {"replay", "in"}, {"summary.json"});
    CHECK(std::distance(fs::recursive_directory_iterator(box / "."), {}) == 2);
}

TEST_CASE("removing a key that is not there gives a warning") {
    const Sandbox box;
    const Words check = {"check", scenario("lossy-wan"), "--set"};
    CHECK(box.succeed(check + Words{"record.pcap=null"}).err.empty());
    CHECK_THAT(box.succeed(check + Words{"record.pacp=null"}).err,
               ContainsSubstring("--set record.pacp: the scenario has no such"));
}

TEST_CASE("results are replaced only by force, and then wholly") {
    const Sandbox box;
    box.succeed({"run", scenario("lossy-wan"), "--out", "out"});
    const Files before = box.files("out");
    box.fail(2, small_run + Words{"--out", "out"}, {"--force"});
    box.fail(2, small_run + Words{"--out", "out", "--resume"}, {"different scenario"});
    box.fail(2, small_run + Words{"--out", "out", "--force", "--set", "sede=1"}, {"seed"});
    CHECK((box.files("out") == before));

    box.succeed(small_run + Words{"--out", "out/", "--force"});
    box.succeed(small_run + Words{"--out", "deep/and new"});
    CHECK(box.differences("out", "deep/and new") == no_files);
    box.succeed({"run", "out/scenario.yaml", "--out", "out", "--force"});
    CHECK(box.differences("out", "deep/and new") == no_files);
}

TEST_CASE("a folder with a user's file is never replaced") {
    const Sandbox box;
    const std::string name = GENERATE("notes.txt", "mine.pcap", "inputs/mine.csv", "kept.fmsim", "recording-old.fmsim");
    box.succeed(small_run + Words{"--out", "out"});
    box.write("out/" + name, "mine");
    box.write("own/scenario.yaml", "mine");
    box.write("other/summary.json", "{}");
    const Files before = box.files(".");
    box.fail(2, small_run + Words{"--out", "out", "--force"}, {name});
    box.fail(2, small_run + Words{"--out", "own", "--force"}, {"scenario.yaml"});
    box.fail(2, small_run + Words{"--out", "other", "--force"}, {"summary.json"});
    CHECK((box.files(".") == before));
}

TEST_CASE("a run that died while its results moved into place is completed") {
    const Sandbox box;
    box.succeed({"run", scenario("lossy-wan"), "--out", "out"});
    box.succeed(small_run + Words{"--out", "new"});
    fs::create_directory(box / "out/.fmsim-unfinished");
    fs::copy(box / "new", box / "out/.fmsim-unfinished/complete", fs::copy_options::recursive);
    fs::rename(box / "out/summary.json", box / "out/.fmsim-unfinished/replaced.json");
    fs::remove(box / "out/flows.csv");
    CHECK_THAT(box.succeed({"resume", "out"}).out, ContainsSubstring("already finished"));
    CHECK(box.differences("out", "new") == no_files);
}

TEST_CASE("two jobs run at once, but not in one folder") {
    const Sandbox box;
    box.succeed(small_run + Words{"--out", "busy"});
    const std::string flows = box.read("busy/flows.csv");
    const Words job = {"-n", "2", "--transport", GENERATE("shm", "tcp")};
    Process first = box.start_fmsim(endless_run + job + Words{"--out", "busy", "--force"});
    REQUIRE(first.runs_until([&] { return box.has("busy/.fmsim-unfinished"); }));
    box.succeed(small_run + job + Words{"--out", "other"});
    if (job.back() == "shm") box.fail(2, small_run + Words{"--out", "busy", "--force"}, {"another fmsim"});
    CHECK(first.running());
    CHECK(box.read("busy/flows.csv") == flows);
    CHECK(box.read("other/flows.csv") == flows);
}

TEST_CASE("a write that fails harms no earlier result") {
    const Sandbox box;
    box.succeed(small_run + Words{"--out", "out"});
    const Files before = box.files("out");
    // The recording fails during the run under the lower limit, and a capture at its end under the higher.
    const Outcome outcome =
        box.fmsim({"run", scenario("lossy-wan"), "-n", "2", "--transport", "tcp", "--out", "out", "--force"},
                  limit(RLIMIT_FSIZE, GENERATE(20'000, 1'000'000)));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("cannot write out/") && ContainsSubstring("File too large"));
    CHECK((box.files("out") == before));
}

TEST_CASE("a full disk is reported before simulating") {
    const Sandbox box;
    fs::create_directory(box / "disk");
    const auto on_small_disk = [&](const std::string& script, const Words& arguments) {
        const Words shell = {"unshare", "-Urm", "sh", "-c", "mount -t tmpfs -o size=1m tmpfs disk && " + script, "sh"};
        return box.start(shell + arguments).wait();
    };
    if (on_small_disk("true", {}).status != 0) {
        return skip("this user may not mount a file system in a namespace of its own");
    }
    box.succeed(small_run + Words{"--out", "out"});
    const Outcome outcome = on_small_disk(R"(cp -r out disk/out && { cat /dev/zero >disk/filler 2>&-; "$@"; }
                                             status=$?; cp -r disk/out after; exit $status)",
                                          Words{FMSIM_COMMAND} + endless_run + Words{"--out", "disk/out", "--force"});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("No space left on device"));
    CHECK((box.files("after") == box.files("out")));
}

TEST_CASE("an ordinary user can run, and is told of a folder that it may not write") {
    const Sandbox box;
    fs::permissions(box / ".", fs::perms::all);
    fs::copy(FMSIM_COMMAND, box / "fmsim");
    fs::copy(scenario("incast"), box / "incast.yaml");
    fs::create_directory(box / "locked");
    fs::permissions(box / "locked", fs::perms(0555));
    const auto as_nobody = [&](const Words& arguments) {
        const auto drop_root = [] {
            constexpr int nobody = 65534;
            if (::getuid() == 0 && (::setgroups(0, nullptr) || ::setgid(nobody) || ::setuid(nobody))) ::_exit(125);
        };
        return box.start(Words{"./fmsim", "run", "incast.yaml"} + arguments, drop_root).wait();
    };
    for (const char* transport : {"shm", "tcp"}) {
        const Outcome outcome = as_nobody({"-n", "2", "--transport", transport});
        CAPTURE(outcome.err);
        CHECK(outcome.status == 0);
    }
    for (const char* folder : {"locked", "locked/new"}) {
        const Outcome outcome = as_nobody({"--out", folder});
        CHECK(outcome.status == 2);
        CHECK_THAT(outcome.err, ContainsSubstring(folder) && ContainsSubstring("Permission denied"));
    }
}

TEST_CASE("running out of memory names the rank") {
    if (sanitized()) return skip("a sanitizer reserves more address space than the limit leaves");
    const Sandbox box;
    box.write("flood.yaml", R"(
topology:
  hosts: [a, b]
  switches: [r]
  links:
    - {between: [a, r], rate: 1Tbps, delay: 1ms}
    - {between: [r, b], rate: 1Gbps, delay: 0s, queue: {limit: 1000000000p}}
traffic: [{kind: cbr, from: a, to: b, rate: 100Gbps, size: 100B, stop: 1s}]
)");
    const Outcome outcome = box.fmsim({"run", "flood.yaml", "-n", "1", "--out", "out"}, limit(RLIMIT_AS, 200 << 20));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("rank 0 ran out of memory"));
    CHECK_FALSE(box.has("out"));
}

TEST_CASE("a pause deadlock names the cycle") {
    const Sandbox box;
    const Outcome outcome = box.fmsim({"run", scenario("deadlock"), "-n", GENERATE("1", "2"), "--out", "out"});
    CHECK(outcome.status == 1);
    for (const char* word : {"pause deadlock", "s0 -> s1", "s3 -> s4"})
        CHECK_THAT(outcome.err, ContainsSubstring(word));
    CHECK_FALSE(box.has("out/summary.json"));
}

TEST_CASE("a run that would pass the limit of simulated time says so") {
    const Sandbox box;
    box.write("late.yaml",
              "topology: {hosts: [a, b], links: [{between: [a, b]}]}\n"
              "traffic: [{kind: allreduce, size: 1MB, gap: 1280h, repeat: 2}]\n");
    box.fail(1, {"run", "late.yaml", "-n", GENERATE("1", "2"), "--out", "out"}, {"limit of simulated time"});
    CHECK_FALSE(box.has("out"));
}

TEST_CASE("names stay text in cells and cannot leave the folder") {
    const Sandbox box;
    box.write("names.yaml", R"(
topology: {hosts: ["=1+1", "../x,y"], links: [{between: ["=1+1", "../x,y"]}]}
traffic: [{name: "@sum", kind: tcp, from: "=1+1", to: "../x,y", size: 1KB}]
record: {pcap: [["=1+1", "../x,y"]]}
)");
    box.succeed({"run", "names.yaml", "--out", "out"});
    CHECK_THAT(box.read("out/flows.csv"),
               ContainsSubstring("'=1+1") && ContainsSubstring(",\"../x,y\",") && ContainsSubstring("'@sum"));
    CHECK(box.has("out/_1+1-_._x_y.pcap"));
    box.succeed({"replay", "out"});
}

}  // namespace
}  // namespace fmsim::test
