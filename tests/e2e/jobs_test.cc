// Real jobs: the contract over every transport, starting by each means, and losing ranks.
#include <fmt/format.h>
#include <netinet/in.h>

#include <csignal>
#include <list>
#include <thread>

#include "fm/tcp/sockets.h"
#include "tests/e2e/sandbox.h"
#include "tests/support/catch.h"
#include "tests/support/skip.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

const Words ranks_program{FM_RANKS};

std::uint16_t free_port() { return fm::tcp::local_address(fm::tcp::listen_on({"localhost"}).get()).port; }

void require_passed(const Outcome& outcome, int ranks, const std::string& transport) {
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    REQUIRE(outcome.out == fmt::format("passed on {} ranks over {}\n", ranks, transport));
}

void check_contract(int ranks, const std::string& transport) {
    const Words command = Words{"env", "FMSIM_TRANSPORT=" + transport} + ranks_program +
                          Words{"--start", std::to_string(ranks), "contract"};
    require_passed(Sandbox().start(command).wait(), ranks, ranks == 1 ? "none" : transport);
}

/// Ranks that are started one by one, as with --rank and --coordinator.
class JobByHand {
public:
    explicit JobByHand(int ranks, std::chrono::milliseconds timeout = 60s) : ranks_(ranks), timeout_(timeout) {}

    /// `settings` are variables that override the job's.
    Process& start(int rank, const Words& arguments, const Words& settings = {}) {
        const Words environment{"env",
                                fmt::format("FMSIM_RANK={}", rank),
                                fmt::format("FMSIM_RANKS={}", ranks_),
                                fmt::format("FMSIM_COORDINATOR=localhost:{}", port),
                                fmt::format("FMSIM_TIMEOUT_MS={}", timeout_.count()),
                                fmt::format("FMSIM_HOST=node{}", rank),
                                "FMSIM_JOB_KEY=a key for tests only"};
        return processes_.emplace_back(sandbox_ / ".", environment + settings + ranks_program + arguments, nullptr);
    }

    /// Returns once all have announced themselves.
    std::vector<Process*> start_all(const std::string& scene, const std::string& transport) {
        std::vector<Process*> started;
        for (int rank = 0; rank < ranks_; ++rank)
            started.push_back(&start(rank, {scene}, {"FMSIM_TRANSPORT=" + transport}));
        for (int rank = 0; rank < ranks_; ++rank)
            REQUIRE(started[rank]->runs_until([&] { return sandbox_.has(fmt::format("rank{}.pid", rank)); }));
        return started;
    }

    const std::uint16_t port = free_port();

private:
    int ranks_;
    std::chrono::milliseconds timeout_;
    Sandbox sandbox_;
    std::list<Process> processes_;
};

void require_failure(Process& process, int status, const std::string& message) {
    const Outcome outcome = process.wait();
    REQUIRE_THAT(outcome.out + outcome.err, ContainsSubstring(message));
    REQUIRE(outcome.status == status);
}

std::vector<pid_t> await_pids(const Sandbox& sandbox, Process& launcher, int ranks) {
    std::vector<pid_t> pids;
    for (int rank = 0; rank < ranks; ++rank) {
        const std::string file = fmt::format("rank{}.pid", rank);
        REQUIRE(launcher.runs_until([&] { return sandbox.has(file); }));
        pids.push_back(std::stoi(sandbox.read(file)));
    }
    return pids;
}

/// A process that has ended has no executable, even while nobody has collected it.
bool ends(pid_t pid) {
    const auto deadline = Clock::now() + 20s;
    while (std::filesystem::exists(fmt::format("/proc/{}/exe", pid))) {
        if (Clock::now() > deadline) return false;
        std::this_thread::sleep_for(2ms);
    }
    return true;
}

fm::Descriptor call(std::uint16_t port, Process& listener) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    fm::Descriptor socket;
    REQUIRE(listener.runs_until([&] {
        socket = fm::Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
        return ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    }));
    return socket;
}

TEST_CASE("the contract holds on one rank") { check_contract(1, "auto"); }

TEST_CASE("the contract holds over shm and tcp") {
    const std::string transport = GENERATE("shm", "tcp");
    check_contract(GENERATE(2, 3, 16), transport);
}

TEST_CASE("shared memory keeps order with more senders than fast boxes") {
    require_passed(Sandbox().start(ranks_program + Words{"--start", "36", "order"}).wait(), 36, "shm");
}

TEST_CASE("the contract holds over gm") {
#if defined(FMSIM_HAS_GM)
    check_contract(GENERATE(2, 12), "gm");
#else
    skip("built without libfabric");
#endif
}

TEST_CASE("the contract holds over mpi, and mpirun starts one job over any transport") {
#if defined(FMSIM_HAS_MPI)
    const Sandbox sandbox;
    const int ranks = GENERATE(2, 16);
    const Words over_mpi{"env", "FMSIM_TRANSPORT=mpi", FM_RANKS, "contract"};
    require_passed(sandbox.start(mpirun(ranks) + over_mpi).wait(), ranks, "mpi");
    if (ranks == 2) require_passed(sandbox.start(mpirun(2) + ranks_program + Words{"order"}).wait(), 2, "shm");
#else
    skip("built without MPI");
#endif
}

TEST_CASE("srun's tasks form one job, given a key") {
    const Sandbox sandbox;
    const auto task = [](int rank, const std::string& key) {
        return Words{"env",
                     fmt::format("SLURM_PROCID={}", rank),
                     "SLURM_STEP_NUM_TASKS=2",
                     "SLURM_STEP_ID=0",
                     fmt::format("SLURM_JOB_ID={}", ::getpid()),
                     "SLURM_STEP_NODELIST=localhost",
                     "FMSIM_JOB_KEY=" + key,
                     FM_RANKS,
                     "order"};
    };
    Process second = sandbox.start(task(1, "a secret of sixteen"));
    require_passed(sandbox.start(task(0, "a secret of sixteen")).wait(), 2, "shm");
    Process keyless = sandbox.start(task(0, ""));
    require_failure(keyless, 2, "FMSIM_JOB_KEY");
    for (const char* key : {"0123456789abcde", "ääääääääää"}) {
        Process guessable = sandbox.start(task(0, key));
        require_failure(guessable, 2, "FMSIM_JOB_KEY has fewer than 16 characters");
    }
}

TEST_CASE("a batch script and salloc's shell are no job, however Slurm numbers them") {
    const std::string step = GENERATE("", "4294967290", "-5", "-6");
    const Words shell{"env", "SLURM_PROCID=0", "SLURM_NTASKS=8", "SLURM_STEP_ID=" + step, FM_RANKS};
    require_passed(Sandbox().start(shell).wait(), 1, "none");
}

TEST_CASE("mpirun's ranks do not take the step of its daemons for their own") {
#if defined(FMSIM_HAS_MPI)
    const std::string in_allocation =
        R"(export FMSIM_JOB_KEY=0123456789abcdef FMSIM_TIMEOUT_MS=5000 SLURM_JOB_ID=$1 SLURM_JOB_NODELIST=localhost
           [ $OMPI_COMM_WORLD_RANK = 0 ] ||
               export SLURM_STEP_ID=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NODELIST=localhost
           exec "$0")";
    const Words ranks{"sh", "-c", in_allocation, FM_RANKS, std::to_string(::getpid())};
    require_passed(Sandbox().start(mpirun(2) + ranks).wait(), 2, "shm");
#else
    skip("built without MPI");
#endif
}

TEST_CASE("words reach a remote rank unchanged, whatever the login shell") {
    const std::string shell = GENERATE("sh", "tcsh", "fish"), word = "it's a!b \\\\ \"$HOME\"\n`x`;\n";
    if (!installed(shell)) return;
    const Sandbox sandbox;
    sandbox.write("ssh", fmt::format("shift; exec {} -c \"$*\"", shell));
    const Words launch{"env",         "FMSIM_SSH=sh ssh", FMSIM_COMMAND, "launch", "--hosts",
                       "233.252.0.1", "--interface",      "lo",          "--"};
    const Outcome outcome = sandbox.start(launch + Words{"sh", "-c", R"(printf %s "$0" > "$FMSIM_RANK")", word}).wait();
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    REQUIRE(sandbox.read("1") == word);
}

TEST_CASE("ranks start in any order, and strangers do not disturb them") {
    JobByHand job(3);
    Process& early = job.start(2, {"order"});
    std::this_thread::sleep_for(30ms);
    Process& first = job.start(0, {"order"});

    std::vector<fm::Descriptor> silent(100);
    for (fm::Descriptor& socket : silent) socket = call(job.port, first);
    const std::string garbage(5000, '\xff');
    REQUIRE(::send(call(job.port, first).get(), garbage.data(), garbage.size(), MSG_NOSIGNAL) > 0);
    require_failure(job.start(1, {"order"}, {"FMSIM_JOB_KEY=another key for tests"}), 1, "another job key");

    job.start(1, {"order"});
    require_passed(first.wait(), 3, "shm");
    REQUIRE(early.wait().status == 0);
}

TEST_CASE("ranks that do not belong together say why") {
    JobByHand job(2);
    Process& first = job.start(0, {"--build", "old"});
    const auto both_say = [&](Process& second, const std::string& message) {
        require_failure(second, 2, message);
        require_failure(first, 2, message);
    };
    SECTION("build") { both_say(job.start(1, {"--build", "new"}), R"(it has "new", and rank 0 has "old")"); }
    SECTION("encryption") {
        both_say(job.start(1, {"--build", "old"}, {"FMSIM_ENCRYPT=off"}), "--encrypt off, but rank 0 has --encrypt on");
    }
    SECTION("size") { both_say(job.start(1, {"--build", "old"}, {"FMSIM_RANKS=3"}), "one of 3 ranks"); }
    SECTION("rank") { both_say(job.start(2, {"--build", "old"}, {"FMSIM_RANKS=3"}), "the job has 2 ranks"); }
}

TEST_CASE("ranks that differ in a plugin show only that") {
    JobByHand job(2);
    job.start(0, {"--build", "many models, and one plugin"});
    require_failure(job.start(1, {"--build", "many models, and another"}), 2,
                    R"(it has "... and another", and rank 0 has "... and one plugin")");
}

TEST_CASE("a rank that never starts is named") {
    JobByHand without_last(3, 1500ms), without_first(2, 300ms);
    Process& second = without_last.start(1, {}, {"FMSIM_TIMEOUT_MS=60000"});
    require_failure(without_first.start(1, {}), 1, "cannot join rank 0 on localhost");
    require_failure(without_last.start(0, {}), 1, "rank 2 never joined");
    require_failure(second, 1, "rank 2 never joined");
}

TEST_CASE("a killed rank ends the others, whether they wait, probe or work") {
    const std::string transport = GENERATE("shm", "tcp");
    const auto [scene, victim] =
        GENERATE(table<std::string, int>({{"wait", 0}, {"wait", 2}, {"keep-probing", 2}, {"work", 1}}));
    JobByHand job(3, 5s);
    const std::vector<Process*> ranks = job.start_all(scene, transport);
    ::kill(ranks[victim]->pid(), SIGKILL);
    for (int rank = 0; rank < 3; ++rank) {
        if (rank != victim) require_failure(*ranks[rank], 1, fmt::format("rank {0} on node{0} is lost", victim));
    }
}

TEST_CASE("a frozen rank ends the others") {
    JobByHand job(3, 1500ms);
    const std::vector<Process*> ranks = job.start_all("wait", "shm");
    const int victim = GENERATE(0, 2);
    ::kill(ranks[victim]->pid(), SIGSTOP);
    for (const int rank : {1, 2 - victim})
        require_failure(*ranks[rank], 1, fmt::format("rank {0} on node{0} is lost: it is frozen", victim));
}

TEST_CASE("neither a busy rank nor a job that was stopped as a whole is lost") {
    const Sandbox sandbox;
    const Words start{"env", "FMSIM_TIMEOUT_MS=1000", FM_RANKS, "--start", "3"};
    Process busy = sandbox.start(start + Words{"slow"}), stopped = sandbox.start(start + Words{"await-signal"});
    await_pids(sandbox, stopped, 3);
    stopped.suspend();
    require_passed(busy.wait(), 3, "shm");
    ::kill(-stopped.pid(), SIGCONT);
    std::this_thread::sleep_for(200ms);
    ::kill(-stopped.pid(), SIGUSR1);
    require_passed(stopped.wait(), 3, "shm");
}

TEST_CASE("one rank can fail the job, and does so by leaving it") {
    const std::string transport = GENERATE("shm", "tcp");
    const auto [scene, status, message] = GENERATE(table<std::string, int, std::string>(
        {{"give-up", 7, "the input is wrong"}, {"leave", 1, "rank 2 on node2 left the job"}}));
    JobByHand job(3);
    Process &second = job.start(1, {scene}), &first = job.start(0, {scene}, {"FMSIM_TRANSPORT=" + transport});
    job.start(2, {scene});
    require_failure(first, status, message);
    require_failure(second, status, message);
}

TEST_CASE("no rank outlives the process that started it, frozen or not") {
    const Sandbox sandbox;
    const Words starter =
        GENERATE(Words{FM_RANKS, "--start", "3"}, Words{FMSIM_COMMAND, "launch", "-n", "3", "--", FM_RANKS});
    Process job = sandbox.start(starter + Words{"work"});
    const std::vector<pid_t> pids = await_pids(sandbox, job, 3);
    ::kill(pids[2], SIGSTOP);
    SECTION("the starter is killed") { ::kill(job.pid(), SIGKILL); }
    SECTION("a rank is killed") {
        ::kill(pids[1], SIGKILL);
        require_failure(job, 1, "rank 1 on");
    }
    for (const pid_t pid : pids) REQUIRE(ends(pid));
}

TEST_CASE("launch shares the ranks among programs, and leaves their words alone") {
    const Sandbox sandbox;
    const Words note{"sh", "-c", R"(echo "$0 $FMSIM_RANKS" > "$FMSIM_RANK")"};
    sandbox.succeed(Words{"launch", "-n", "3", "--"} + note + Words{"[a,b]", ":"} + note + Words{"-n"});
    REQUIRE(sandbox.read("0") + sandbox.read("1") + sandbox.read("2") == "[a,b] 3\n[a,b] 3\n-n 3\n");
    require_passed(sandbox.fmsim({"launch", "--transport", "tcp", "--", FM_RANKS, "order", ":", FM_RANKS, "order"}), 2,
                   "tcp");
}

TEST_CASE("launch passes signals on, and reports what goes wrong") {
    const Sandbox sandbox;
    Process job = sandbox.start_fmsim({"launch", "-n", "2", "--", FM_RANKS, "await-signal"});
    await_pids(sandbox, job, 2);
    ::kill(job.pid(), SIGUSR1);
    require_passed(job.wait(), 2, "shm");

    sandbox.fail(3, {"launch", "--", "true", ":", "sh", "-c", "exit 3"}, {"rank 1 on", "status 3"});
    sandbox.fail(2, {"launch", "-n", "2", "--", "./absent"}, {"cannot run ./absent"});
    sandbox.fail(2, {"launch", "-n", "2", "--", "true", ":"}, {"a program is missing"});
    sandbox.fail(2, {"launch", "-n", "1", "--", "true", ":", "true"}, {"2 programs"});
}

TEST_CASE("bench fm reports every figure") {
    const Row figures = flat_json(Sandbox().succeed({"bench", "fm", "--json", "--transport", "tcp"}).out);
    REQUIRE_THAT(figures.at("/transport"), ContainsSubstring("tcp"));
    for (const char* key : {"/latency_ns", "/messages_per_s", "/bandwidth_MBps", "/barrier_ns"})
        REQUIRE(std::stod(figures.at(key)) > 0);
}

}  // namespace
}  // namespace fmsim::test
