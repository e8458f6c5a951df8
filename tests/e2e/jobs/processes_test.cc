// What a rank may do with its process, and which processes belong in one job. networks_test.sh and slurm_test.sh do
// the like across machines.
#include <fmt/format.h>

#include <csignal>

#include "tests/e2e/long_runs.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace fmsim::test {
namespace {

const Words program{JOB_PROGRAM};

Words launch(int ranks, const std::string& transport = "auto") {
    return {FMSIM_COMMAND, "launch", "-n", std::to_string(ranks), "--transport", transport, "--"};
}

bool has_mpi() {
#if defined(FMSIM_HAS_MPI)
    return true;
#else
    skip("built without MPI");
    return false;
#endif
}

/// What starts two ranks, and the transport that they then use. Nothing where this build lacks it.
std::pair<Words, std::string> two_ranks_by(const std::string& means) {
    if (means == "launch") return {launch(2), "shm"};
    if (means == "tcp") return {launch(2, "tcp"), "tcp"};
    if (!has_mpi()) return {};
    if (means == "mpirun") return {mpirun(2), "shm"};
    if (means == "mpi") return {mpirun(2) + Words{"env", "FMSIM_TRANSPORT=mpi"}, "mpi"};
    return {mpirun(2) + Words{"env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE"}, "shm"};
}

std::string output_of(const Sandbox& sandbox, const Words& command) {
    const Outcome outcome = sandbox.start(command).wait();
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome.out;
}

void require_failure(const Outcome& outcome, int status, const std::string& message) {
    REQUIRE_THAT(outcome.out + outcome.err, ContainsSubstring(message));
    REQUIRE(outcome.status == status);
}

/// A copy of a program that works the same, but has another hash.
void copy_changed(const Sandbox& sandbox, const std::string& original, const std::string& name) {
    std::filesystem::copy_file(original, sandbox / name);
    sandbox.write(name, sandbox.read(name) + "changed");
}

TEST_CASE("a program may join again, and fork helpers that exit") {
    const std::string means = GENERATE("launch", "tcp", "mpirun", "mpi", "PMIX_RANK alone");
    const auto [starter, transport] = two_ranks_by(means);
    if (starter.empty()) return;
    CAPTURE(means);
    const std::string met = "2 ranks met over " + transport + '\n';
    REQUIRE(output_of(Sandbox(), starter + program + Words{"thrice"}) == met + met + met);
    REQUIRE(output_of(Sandbox(), starter + program + Words{"helpers"}) == met);
}

TEST_CASE("a rank that MPI does not know does not run as a job of its own") {
    if (!has_mpi()) return;
    const Sandbox sandbox;
    const Words run{FMSIM_COMMAND, "run", scenario("two-hosts"), "--out", "out"};
    require_failure(
        sandbox
            .start(Words{"env", "PMIX_RANK=1", "OMPI_MCA_ess_singleton_isolated=1", "ASAN_OPTIONS=detect_leaks=0"} +
                   run)
            .wait(),
        2, "rank 0 of 1");
    REQUIRE(!sandbox.has("out"));
}

TEST_CASE("a script may pass its place on to one program after another") {
    REQUIRE(output_of(Sandbox(), launch(2) + Words{"sh", "-c", R"("$0" meet && "$0" meet; exit)", JOB_PROGRAM}) ==
            "2 ranks met over shm\n2 ranks met over shm\n");
}

TEST_CASE("an fmsim that a rank starts is a job of its own") {
    const auto [means, when] = GENERATE(table<std::string, std::string>({{"tcp", "before"},
                                                                         {"tcp", "during"},
                                                                         {"tcp", "with-old-environment"},
                                                                         {"tcp", "after"},
                                                                         {"mpi", "before"},
                                                                         {"mpi", "during"}}));
    const Words starter = two_ranks_by(means).first;
    if (starter.empty()) return;
    CAPTURE(means, when);
    const Sandbox sandbox;
    const std::string run = fmt::format("'{}' run '{}' -q -n 3 --seed 1$0 --out $0", FMSIM_COMMAND, scenario("incast"));
    output_of(sandbox, starter + program + Words{"call", when, run});
    for (const std::string rank : {"0", "1"}) {
        REQUIRE(sandbox.summary(rank).at("/seed") == "1" + rank);
        REQUIRE(sandbox.summary(rank).at("/run/ranks") == "3");
        REQUIRE_THAT(sandbox.summary(rank).at("/run/transport"), ContainsSubstring("shm"));
    }
}

TEST_CASE("a rank may start a sweep before it joins") {
    const Sandbox sandbox;
    const std::string sweep =
        fmt::format("'{}' sweep '{}' -q --seeds 1..2 --out $0", FMSIM_COMMAND, scenario("incast"));
    output_of(sandbox, launch(2) + program + Words{"call", "before", sweep});
    for (const std::string rank : {"0", "1"}) REQUIRE(sandbox.summary(rank + "/seed=2").at("/seed") == "2");
}

TEST_CASE("a rank's children are alone, unless it launches them as a job") {
    const Sandbox sandbox;
    const std::string children =
        fmt::format("'{0}' meet >$0 && '{1}' launch -n 3 -- '{0}' meet >>$0", JOB_PROGRAM, FMSIM_COMMAND);
    output_of(sandbox, launch(2, "tcp") + program + Words{"call", "during", children});
    for (const char* rank : {"0", "1"}) REQUIRE(sandbox.read(rank) == "1 ranks met over none\n3 ranks met over shm\n");
}

TEST_CASE("different commands under one mpirun are not merged") {
    if (!has_mpi()) return;
    const Sandbox sandbox;
    const Words run{FMSIM_COMMAND, "run", scenario("two-hosts"), "--out", "out"}, then{":", "-n", "1"};
    const auto refuses = [&](const Words& command) {
        require_failure(sandbox.start(command).wait(), 2, "need the same command line");
        REQUIRE(!sandbox.has("out"));
    };
    refuses(mpirun(1) + run + then + run + Words{"--seed", "2"});
    refuses(mpirun(2) + Words{"sh", "-c", R"(exec "$@" --seed $OMPI_COMM_WORLD_RANK)", "sh"} + run);
    sandbox.write("other/file", "");
    refuses(mpirun(1) + run + then + Words{"-wdir", sandbox / "other"} + run);

    output_of(sandbox, mpirun(1) + run + then + run + Words{"--interface", "lo", "-q"});
    REQUIRE(sandbox.summary("out").at("/run/ranks") == "2");
}

TEST_CASE("a run under mpirun leaves a checkpoint however mpirun is stopped") {
    if (!has_mpi()) return;
    const Sandbox sandbox;
    const int number = GENERATE(SIGUSR1, SIGTERM, SIGHUP);
    CAPTURE(number);
    // With its usual second, the test would depend on the machine's load.
    const Words patient{"env", "--default-signal=HUP", "OMPI_MCA_odls_base_sigkill_timeout=3"};
    const Words interval{"--checkpoint-every", "1h"};
    Process job = sandbox.start(patient + mpirun(2) + Words{FMSIM_COMMAND} + endless_run + interval);
    REQUIRE(job.runs_until([&] { return sandbox.has("out"); }));
    ::kill(job.pid(), number);
    const int status = job.wait().status;
    if (number == SIGUSR1) REQUIRE(status == 75);
    sandbox.succeed({"report", "out"});
}

TEST_CASE("all ranks of a command need the same build, wherever it lies") {
    const Sandbox sandbox;
    std::filesystem::copy_file(FMSIM_COMMAND, sandbox / "same");
    copy_changed(sandbox, FMSIM_COMMAND, "other");
    const Words run{"run", scenario("two-hosts"), "--out", "out"};
    const Words first = launch(2) + Words{FMSIM_COMMAND} + run + Words{":"};
    require_failure(sandbox.start(first + Words{"./other"} + run).wait(), 2, "other is another build");
    output_of(sandbox, first + Words{"./same"} + run);
}

TEST_CASE("different programs of one launch work together") {
    const Sandbox sandbox;
    copy_changed(sandbox, JOB_PROGRAM, "job_program");
    REQUIRE(output_of(sandbox, launch(4) + program + Words{"meet", ":", "./job_program", "meet"}) ==
            "4 ranks met over shm\n");
}

TEST_CASE("a lost rank's message tells an exit status from a crash") {
    const auto [how, status, story] =
        GENERATE(table<std::string, int, std::string>({{"exit", 3, "exited with status 3"},
                                                       {"_exit", 3, "exited with status 3"},
                                                       {"crash", 1, "crashed with signal 6"},
                                                       {"kill", 1, "was ended by signal 9"}}));
    const std::string rank = GENERATE("0", "2");
    const Outcome outcome = Sandbox().start(launch(3) + program + Words{"end", rank, how}).wait();
    REQUIRE_THAT(outcome.out, ContainsSubstring("rank " + rank + " on") && ContainsSubstring("is lost: it " + story));
    require_failure({outcome.status, "", outcome.err}, status, story);
}

TEST_CASE("TCP keeps little for each peer after a flood") {
    if (sanitized()) return skip("a sanitizer holds on to freed memory");
    constexpr int peers = 32, most_kilobytes = 4096 + 32 * peers;
    REQUIRE(std::stoi(output_of(Sandbox(), launch(peers + 1, "tcp") + program + Words{"flood"})) < most_kilobytes);
}

TEST_CASE("launch passes a hang-up on, unless it is under nohup") {
    const Sandbox sandbox;
    const bool nohup = GENERATE(false, true);
    const Words rank{"env", "--default-signal=HUP", "sh", "-c",
                     "trap 'exit 4' HUP; trap 'exit 5' USR1; : >ready; while :; do sleep 0.01; done"};
    Process job = sandbox.start(launch(1) + rank, [&] { std::signal(SIGHUP, nohup ? SIG_IGN : SIG_DFL); });
    REQUIRE(job.runs_until([&] { return sandbox.has("ready"); }));
    ::kill(job.pid(), SIGHUP);
    if (nohup) ::kill(job.pid(), SIGUSR1);
    REQUIRE(job.wait().status == (nohup ? 5 : 4));
}

}  // namespace
}  // namespace fmsim::test
