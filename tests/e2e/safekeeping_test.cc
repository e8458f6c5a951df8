// A run's work is not lost, mixed up with another's, or opened to others.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fm/descriptor.h"
#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"

namespace fmsim::test {
namespace {

namespace fs = std::filesystem;

const Words small_run = {"run", scenario("two-hosts"), "--out", "out"};
const Words deadlocking_run = {"run", scenario("deadlock"), "--out", "out"};

/// Makes a system call fail in the new process, as it does on some file systems.
std::function<void()> failing(unsigned call, unsigned error) {
    return [=] {
        sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        const sock_fprog filter{std::size(steps), steps};
        if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
            ::_exit(125);
    };
}

unsigned mode_of(const fs::path& path) { return static_cast<unsigned>(fs::status(path).permissions()); }

TEST_CASE("a lock that another machine holds, or that cannot be had, keeps a run out") {
    const Sandbox box;
    const Outcome outcome = box.fmsim(small_run, failing(SYS_flock, ENOLCK));
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("cannot lock out"));
    CHECK_FALSE(box.has("out"));

    // Over NFS, other machines see a lock on the file alone. fmsim 0.1.1 takes one on the folder alone.
    box.write("out/.fmsim-lock", "");
    fm::Descriptor lock(::open((box / GENERATE("out/.fmsim-lock", "out")).c_str(), O_RDONLY | O_CLOEXEC));
    REQUIRE(::flock(lock.get(), LOCK_EX) == 0);
    box.fail(2, small_run, {"another fmsim"});
    lock = {};
    box.succeed(small_run);
    CHECK_FALSE(box.has("out/.fmsim-lock"));
}

TEST_CASE("a run whose folder another has taken writes nothing more there") {
    const Sandbox box;
    Process first = box.start_fmsim(long_run() + often + Words{"-n", "1", "--out", "out"});
    REQUIRE(first.runs_until([&] { return box.has(checkpoint); }));
    first.suspend();
    fs::rename(box / "out", box / "moved");
    box.succeed(small_run);
    const Files second = box.files("out");
    ::kill(-first.pid(), SIGCONT);
    CHECK(first.wait().status == 1);
    Files now = box.files("out");
    // The first may have been stopped between its look at the folder and a write to its recording.
    std::erase_if(now, [](const auto& file) { return file.first.starts_with("recording-"); });
    CHECK((now == second));

    box.succeed({"resume", "moved"});
    box.succeed(long_run() + Words{"--out", "whole"});
    CHECK(box.differences("whole", "moved") == no_files);
}

TEST_CASE("results that the disk does not confirm are not published") {
    const Sandbox box;
    stop_midway(box, long_run());
    const Outcome outcome = box.fmsim({"resume", "out", "--checkpoint-every", "1h"}, failing(SYS_fsync, EIO));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("Input/output error"));
    CHECK_FALSE(box.has("out/flows.csv"));
    CHECK(box.has(checkpoint));
}

TEST_CASE("results outlive a report that cannot be written") {
    const Sandbox box;
    const Outcome outcome = box.fmsim(small_run, [] {
        const rlimit limit{10'000, 10'000};
        ::setrlimit(RLIMIT_FSIZE, &limit);
    });
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.err, ContainsSubstring("warning") && ContainsSubstring("no report"));
    CHECK_FALSE(box.has("out/report.html"));
    box.succeed({"replay", "out"});
    box.write("out/report.html", "");  // As a run leaves it that is killed while it makes the report.
    box.succeed({"report", "out"});
    CHECK_THAT(box.read("out/report.html"), ContainsSubstring("</html>"));
}

TEST_CASE("a summary may be as long as the list of a run's captures makes it") {
    const Sandbox box;
    box.succeed(small_run);
    box.edit("out/summary.json", "\"files\": [", "\"files\": [" + std::string(17 << 20, ' '));
    box.succeed(small_run + Words{"--force"});
}

TEST_CASE("results that a power cut has damaged are made again") {
    const Sandbox box;
    const Words run = {"run", scenario("lossy-wan"), "--out"};
    box.succeed(run + Words{"whole"});
    fs::copy(box / "whole", box / "out", fs::copy_options::recursive);
    const std::string summary = box.read("out/summary.json");
    box.write("out/summary.json",
              GENERATE_COPY(std::string(), std::string(summary.size(), '\0'), summary.substr(0, 200)));
    box.fail(2, {"report", "out"}, {"damaged", "fmsim resume"});
    box.fail(2, {"replay", "out"}, {"damaged", "fmsim resume"});
    box.fail(2, run + Words{"out", "--resume", "--seed", "2"}, {"different scenario"});
    box.succeed(GENERATE_COPY(run + Words{"out", "--resume"}, run + Words{"out", "--force"}, Words{"resume", "out"}));
    CHECK(box.differences("whole", "out") == no_files);
}

TEST_CASE("results that have lost their summary are made again, and a user's tables of those names never") {
    const Sandbox box;
    box.succeed({"run", scenario("two-hosts"), "--out", "whole"});
    box.succeed({"run", scenario("two-hosts"), "--set", "record={interval: 1ms, flows: all}", "--out", "out"});
    fs::remove(box / "out/summary.json");
    box.fail(2, {"report", "out"}, {"damaged", "fmsim resume"});
    box.fail(2, small_run, {"already holds results", "--force"});
    box.fail(2, small_run + Words{"--resume"}, {"different scenario"});
    box.succeed(small_run + Words{"--force"});
    CHECK(box.differences("whole", "out") == no_files);
    fs::remove(box / "out/summary.json");
    box.succeed(GENERATE(small_run + Words{"--resume"}, Words{"resume", "out"}));
    CHECK(box.differences("whole", "out") == no_files);

    fs::remove(box / "out/summary.json");
    box.write("out/flows.csv", "from,to,size,start\na,b,1KB,0s\n");
    box.fail(2, small_run + Words{"--force"}, {"flows.csv", "never replaced"});
}

TEST_CASE("output that cannot be written fails a command whose result it is") {
    const Sandbox box;
    const auto to_full_disk = [] { ::dup2(::open("/dev/full", O_WRONLY), STDOUT_FILENO); };
    for (const Words& command :
         {Words{"check", scenario("two-hosts"), "--json"}, Words{"check", scenario("two-hosts")},
          Words{"bench", "phold", "--end", "1"}, Words{"--version"}, Words{"run", "--help"}, small_run}) {
        const Outcome outcome = box.fmsim(command, to_full_disk);
        CAPTURE(command);
        CHECK(outcome.status == (command == small_run ? 0 : 1));
        CHECK_THAT(outcome.err, ContainsSubstring("cannot write to standard output"));
    }
    CHECK(box.fmsim({"replay", "out", "-n", "2"}, [] { ::close(STDOUT_FILENO); }).status == 1);
}

TEST_CASE("nothing that is made from a private file is open to others") {
    const Sandbox box;
    const mode_t usual = ::umask(022);
    box.write("in/trace.csv", "from,to,size,start\na,b,2GB,0s\n");
    box.write("in/s.yaml",
              "topology: {hosts: [a, b], links: [{between: [a, b]}]}\n"
              "traffic: [{kind: trace, file: trace.csv}]\nrecord: {interval: 10ms, flows: all}\n");
    const std::string hidden = GENERATE("trace.csv", "s.yaml", "");
    if (!hidden.empty()) fs::permissions(box / "in" / hidden, fs::perms(0600));
    const unsigned expected = hidden.empty() ? 0644 : 0600;

    stop_midway(box, {"run", "in/s.yaml"});
    box.succeed({"report", "out"});
    for (const auto& [name, bytes] : box.files("out")) CHECK(mode_of(box / "out" / name) == expected);
    box.succeed({"resume", "out"});
    CHECK(mode_of(box / "out/inputs/trace.csv") == (hidden == "trace.csv" ? 0600 : 0644));
    CHECK(mode_of(box / "out/scenario.yaml") == (hidden == "s.yaml" ? 0600 : 0644));
    for (const char* name : {"flows.csv", "summary.json", "report.html"})
        CHECK(mode_of(box / "out" / name) == expected);
    ::umask(usual);
}

TEST_CASE("a copy of a file from a closed folder stays closed where the results are open") {
    const Sandbox box;
    const mode_t usual = ::umask(022);
    fs::permissions(box / ".", fs::perms(0755));
    box.write("closed/s.yaml", box.read(scenario("two-hosts")));
    fs::permissions(box / "closed", fs::perms(0700));
    for (const char* folder : {"out", "closed/out"}) box.succeed({"run", "closed/s.yaml", "--out", folder});
    // The sandbox itself may lie in a closed folder.
    if ((mode_of(fs::temp_directory_path()) & 011) != 0) CHECK(mode_of(box / "out/scenario.yaml") == 0600);
    CHECK(mode_of(box / "out/flows.csv") == 0644);
    CHECK(mode_of(box / "closed/out/scenario.yaml") == 0644);
    ::umask(usual);
}

TEST_CASE("a run that fails in the model keeps what it had measured") {
    const Sandbox box;
    const Words run =
        deadlocking_run + often + Words{"-n", GENERATE("1", "2"), "--set", "record={interval: 5us, flows: all}"};
    box.fail(1, run + Words{"--quiet"}, {"pause deadlock", "out/partial"});
    const Files kept = box.files("out");
    for (const auto& [name, bytes] : kept) CHECK(name.starts_with("partial/"));
    CHECK(box.summary("out/partial").at("/partial") == "true");
    CHECK_THAT(box.summary("out/partial").at("/error"), ContainsSubstring("s0 -> s1"));
    CHECK(std::stoi(box.table("out/partial/flows.csv").at(0).at("delivered_bytes")) > 0);
    CHECK_FALSE(box.table("out/partial/flow_series.csv").empty());

    box.fail(1, {"resume", "out"}, {"pause deadlock", "out/partial"});
    box.fail(1, run + Words{"--resume"}, {"pause deadlock"});
    box.fail(2, small_run, {"partial results", "--force"});
    for (const char* folder : {"out", "out/partial"}) box.fail(2, {"replay", folder}, {"failed before its end"});
    CHECK((box.files("out") == kept));
    CHECK_THAT(box.succeed({"report", "out"}).err, ContainsSubstring("failed before its end"));
    CHECK(box.has("out/partial/fct.csv"));

    box.write("out/partial/notes.txt", "mine");
    box.fail(2, small_run + Words{"--force"}, {"partial/notes.txt"});
    fs::remove(box / "out/partial/notes.txt");
    box.succeed(small_run + Words{"--force"});
    CHECK_FALSE(box.has("out/partial"));
}

TEST_CASE("a failure in the model leaves the results that the run was to replace") {
    const Sandbox box;
    box.succeed(small_run);
    const Files before = box.files("out");
    for (int times = 0; times < 2; ++times) box.fail(1, deadlocking_run + Words{"--force"}, {"out/partial"});
    const Files after = box.files("out");
    CHECK((std::ranges::includes(after, before)));
    box.fail(1, {"resume", "out"}, {"pause deadlock"});
    CHECK_THAT(box.succeed({"report", "out"}).err, ContainsSubstring("earlier results"));
}

}  // namespace
}  // namespace fmsim::test
