"""launched_test.py FMSIM PROGRAM SCENARIOS: programs under `fmsim launch`, and what the command says of waiting."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FMSIM, PROGRAM, SCENARIOS = (Path(sys.argv.pop(1)).resolve() for _ in range(3))
SCENARIO = SCENARIOS / "two-hosts.yaml"
FAT_TREE = SCENARIOS.parents[1] / "bench/scenarios/fat-tree.yaml"
Outcome = subprocess.CompletedProcess[str]


def fmsim(*arguments: str | Path, under: Sequence[str | Path] = ()) -> Outcome:
    return subprocess.run([*under, FMSIM, *arguments], capture_output=True, text=True, timeout=120)


def launch(*ranks: str, options: str = "") -> Outcome:
    """Each rank is a list of the steps in launched_program.cc."""
    words = [word for steps in ranks for word in (":", PROGRAM, SCENARIO, *shlex.split(steps))]
    return fmsim("launch", *options.split(), "--", *words[1:])


class DifferentCalls(unittest.TestCase):
    def test_ranks_that_wait_for_each_other_fail_and_name_their_calls(self) -> None:
        # For each rank, its steps after joining and the call that it is left in.
        cases = [
            {"federate network": "Network::Network", "federate leave": "Federate::leave"},
            {"network": "Network::Network", "simulation": "Simulation::Simulation", "federate": "Federate::Federate"},
            {"simulation": "Simulation::Simulation", "barrier": "Endpoint::barrier"},
            {"close": "Job::close", "network": "Network::Network"},
            {"close": "Job::close", "barrier close": "Endpoint::barrier"},
            {"federate advance": "Federate::advance", "federate barrier": "Endpoint::barrier"},
            {"federate step leave": "Federate::leave", "federate step barrier": "Endpoint::barrier"},
            {"federate step": "Federate::advance", "federate destroy close": "Job::close"},
            {"federate leave close": "Job::close", "federate leave federate": "Federate::Federate"},
            {"network run": "Network::run", "network digest": "Network::digest"},
            {"network run run": "Network::run", "network run destroy close": "Job::close"},
            {"simulation simulate destroy close": "Job::close", "simulation simulate simulate": "Simulation::run"},
            {"simulation network simulate": "Simulation::run", "simulation network run": "Network::run"},
        ]
        # They spend their time asleep.
        with ThreadPoolExecutor(len(cases)) as pool:
            outcomes = pool.map(lambda case: launch(*(f"join {steps}" for steps in case)), cases)
        for case, outcome in zip(cases, outcomes):
            with self.subTest(case):
                self.assertEqual(outcome.returncode, 1, outcome.stderr)
                for rank, call in enumerate(case.values()):
                    self.assertRegex(outcome.stderr, rf"rank {rank}\b[^;\n]* in {call}\b")

    def test_a_busy_rank_is_waited_for_and_first_calls_may_differ(self) -> None:
        outcome = launch("federate advance pause leave", "federate leave", "federate step leave")
        self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))


class Programs(unittest.TestCase):
    @staticmethod
    def launch(line: str) -> Outcome:
        """A capital letter stands for a program that prints it, its rank and the job's size."""
        def words_for(word: str) -> list[str]:
            return ["sh", "-c", f"echo ${{FMSIM_RANK}}{word}$FMSIM_RANKS"] if word.isupper() else [word]
        return fmsim("launch", *(each for word in line.split() for each in words_for(word)))

    def test_each_program_may_have_its_own_number_of_ranks(self) -> None:
        for line, ranks in {
            "-- A : -n 3 B": "ABBB",
            "-- -n2 A : B : --ranks=2 C": "AABCC",
            "-n 3 -- --ranks 2 A : B": "AAB",
            "--hosts localhost:3 -- A : -n 2 B": "ABB",
            "-n 3 --hosts localhost -- A : -n 2 B": "ABB",
            "-n 5 -- A : B": "AAABB",
        }.items():
            with self.subTest(line):
                expected = [f"{rank}{name}{len(ranks)}" for rank, name in enumerate(ranks)]
                self.assertEqual(sorted(self.launch(line).stdout.split()), expected)

    def test_a_line_that_cannot_be_right_starts_nothing(self) -> None:
        for line, message in {
            "-n 3 -- A : -n 3 B": "add up to 4, but the -n before the -- is 3",
            "--hosts localhost:2 -- A : -n 3 B": "add up to 4, but the hosts hold 2",
            "-- A : -n 0 B": "write a number from 1",
            "-- A : -n 2x B": "write a number from 1",
            "-- A : -n": "write a number from 1",
            "-- A : -n 2": "a program is missing",
            "-- -n 2 -n 2 A": "-n twice",
            "-- -n 4096 A : B": "past the limit",
            "-- A : --stats B": "go before the --",
            "-- --ns3 A : --ns3 B": "only one program",
            "--ns3 -- A : B": "write it before that one",
        }.items():
            with self.subTest(line):
                outcome = self.launch(line)
                self.assertEqual((outcome.returncode, outcome.stdout), (2, ""))
                self.assertIn(message, outcome.stderr)

    def test_the_command_finds_itself_without_a_path(self) -> None:
        outcome = fmsim("launch", "--", "fmsim", "--version", under=["env", "PATH=/nowhere"])
        self.assertEqual(outcome.stdout, fmsim("--version").stdout, outcome.stderr)


class Federates(unittest.TestCase):
    def test_a_federate_may_join_again_fork_a_helper_and_start_a_job_of_its_own(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            runs = [shlex.join(map(str, [FMSIM, "run", SCENARIO, "-qn", n, "--out", f"{folder}/{n}"])) for n in (1, 2)]
            outcome = launch(*(f"federate step fork {shlex.quote(run)} leave federate step leave" for run in runs))
            self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))
            for ranks in 1, 2:
                self.assertEqual(json.loads(Path(f"{folder}/{ranks}/summary.json").read_text())["run"]["ranks"], ranks)

    def test_a_forked_helper_that_calls_leave_does_not_leave_for_its_parent(self) -> None:
        for transport in "shm", "tcp":
            with self.subTest(transport):
                ranks = "federate fork-and-leave step fork-and-leave leave", "federate step leave"
                outcome = launch(*ranks, options=f"--transport {transport} --stats")
                self.assertEqual(outcome.returncode, 0, outcome.stderr)
                self.assertRegex(outcome.stderr, r"\n  federate 0 +5\d ")

    def test_a_federate_that_a_rank_starts_shows_no_statistics_of_its_own(self) -> None:
        child = shlex.join(map(str, [PROGRAM, SCENARIO, "federate", "step", "leave"]))
        outcome = launch(f"federate {shlex.quote(child)} step leave", "federate step leave", options="--stats")
        self.assertEqual((outcome.returncode, outcome.stderr.count("waiting by its cause")), (0, 1), outcome.stderr)

    def test_stats_show_progress_grants_and_the_channel_that_holds_a_federate_back(self) -> None:
        for sync in "window", "null-message":
            with self.subTest(sync):
                options = f"--stats --sync {sync}"
                outcome = launch("router step-slowly fork leave", "federate step leave", options=options)
                self.assertEqual((outcome.returncode, outcome.stdout), (0, ""))
                self.assertRegex(outcome.stderr, r"federate 0 \(router\) has had \d+ grants, up to .*, and has waited")
                self.assertRegex(outcome.stderr, r"\n  federate 1 +[1-9]\d+ ")
                self.assertRegex(
                    outcome.stderr,
                    r"federate 1 was held back .* by the lookahead of 1 us from federate 0 \(router\) to federate 1",
                )
                self.assertEqual(outcome.stderr.count("waiting by its cause"), 1)

    def test_stats_cover_networks_simulations_and_a_federate_alone(self) -> None:
        for ranks in ["join network run close"] * 2, ["join simulation simulate close"] * 2, ["federate step leave"]:
            with self.subTest(ranks):
                outcome = launch(*ranks, options="--stats")
                self.assertEqual(outcome.returncode, 0)
                self.assertRegex(outcome.stderr, rf"bandwidth +CPU\n(  (rank|federate) \d .*\n){{{len(ranks)}}}")


class Scenarios(unittest.TestCase):
    def test_check_names_the_link_that_limits_the_lookahead(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            chain = Path(folder, "chain.yaml")
            chain.write_text(
                "topology:\n  hosts: [a, 'c\"']\n  switches: [b]\n  links:\n"
                "    - {between: [a, b], rate: 1Gbps, delay: 11us}\n"
                "    - {between: [b, 'c\"'], rate: 1Gbps, delay: 10us}\n"
                "traffic:\n  - {kind: tcp, from: a, to: 'c\"', size: 1MB}\n"
            )
            self.assertIn('the link between b and c"', fmsim("check", chain, "-n", "3").stdout)
            for ranks, link in ("3", ["b", 'c"']), ("1", None):
                facts = json.loads(fmsim("check", chain, "-n", ranks, "--json").stdout)
                self.assertEqual(facts["lookahead_link"], link)


# On a busy machine, the nodes would otherwise gather on one rank and use no network.
APART = "-n", "2", "--transport", "tcp", "--balance", "off"


class Verdicts(unittest.TestCase):
    """Each run has so much of its cause that other load on the machine does not hide it."""

    def check_verdict(self, cause: str, evidence: str, *options: str, under: Sequence[str | Path] = ()) -> None:
        with tempfile.TemporaryDirectory() as folder:
            outcome = fmsim("run", *options, "--out", f"{folder}/out", under=under)
            self.assertEqual(outcome.returncode, 0, outcome.stderr)
            run = json.loads(Path(folder, "out/summary.json").read_text())["run"]
            report = Path(folder, "out/report.html").read_text()
        self.assertEqual((run["waiting"] or {}).get("cause"), cause, run)
        self.assertRegex(run["waiting"]["finding"], evidence)
        for text in outcome.stdout, report:
            self.assertIn(run["waiting"]["finding"], text)
            self.assertIn(run["waiting"]["advice"], text)
        for rank in run["per_rank"]:
            self.assertAlmostEqual(sum(rank["waiting_for"].values()), rank["waiting_seconds"], places=4)
            self.assertGreaterEqual(min(rank["waiting_for"].values()), 0)

    def require(self, network: Sequence[str | Path], tool: str) -> None:
        if subprocess.run(["env", *network, "true"], capture_output=True).returncode != 0:
            self.skipTest(f"it needs {tool}, and the right to make network namespaces")

    def test_a_slower_federate(self) -> None:
        for sync in "window", "null-message":
            with self.subTest(sync):
                outcome = launch("federate step leave", "router step-slowly leave", options=f"--stats --sync {sync}")
                self.assertRegex(outcome.stderr, r"mostly for a slower rank: federate 1 \(router\) did .*\n  try: ")

    def test_ranks_on_one_core(self) -> None:
        if not Path("/proc/self/schedstat").exists():
            self.skipTest("the kernel does not count the time in its run queues")
        options = "--set", "topology.k=8", "--set", "traffic.all.size=20MB", "-n", "4"
        one_core = "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))
        self.check_verdict("cpu", "mostly for a CPU", str(FAT_TREE), *options, under=one_core)

    def test_a_narrow_network(self) -> None:
        # The bytes of one grant take several time slices, which is more than other load can delay a rank.
        throttle = "ip link set lo mtu 1500 up && tc qdisc add dev lo root tbf rate 400kbit burst 16kb limit 4mb"
        network = "unshare", "--net", "sh", "-c", f'{throttle} && exec "$@"', "sh"
        self.require(network, "tc")
        options = "--set", "topology.k=4", "--set", "traffic.all.size=500KB", *APART
        self.check_verdict("bandwidth", r"bandwidth: rank \d sent ", str(FAT_TREE), *options, under=network)

    def test_a_long_network(self) -> None:
        network = "unshare", "--net", sys.executable, Path(__file__).with_name("delayed_loopback.py"), "20"
        self.require(network, "/dev/net/tun")
        # Enough crosses for each grant that a lack of bandwidth is not ruled out beforehand.
        options = "--set", "topology.k=4", "--set", "traffic.all.size=500KB", *APART
        self.check_verdict("latency", "latency: there was .* for each grant", str(FAT_TREE), *options, under=network)


os.environ["PATH"] += ":/usr/sbin:/sbin"
result = unittest.main(exit=False).result
for test, reason in result.skipped:
    print(f"skipped: {test.id()}: {reason}")
sys.exit(not result.wasSuccessful())
