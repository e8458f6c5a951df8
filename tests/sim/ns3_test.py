#!/usr/bin/env python3
"""`fmsim launch --ns3` against the program in tests/sim/ns3 by itself: ns3_test.py FMSIM PROGRAM [TEST...]"""
import dataclasses
import os
import pathlib
import signal
import subprocess
import sys
import tempfile
import time
import unittest

FMSIM, PROGRAM = (str(pathlib.Path(path).resolve()) for path in sys.argv[1:3])
SMALL = [PROGRAM, "--routers=4", "--hosts=1", "--record=0"]

PARALLEL = ["totals", "connect", "sockets", "poll", "monitor", "streams", "redirect", "unclosed", "own-applications",
            "reroute", "exit-in-main"]
REASONS = {
    "global": "change the same global variable",
    "local": "change the same local variable of main",
    "allocated": "change the same object",
    "sum": "main depends on what nodes on several ranks have changed",
    "sum-of-lists": "main depends on what nodes on several ranks have changed",
    "poll-counters": "main depends on what nodes on several ranks have changed",
    "controller": "main stores what it has read from a node",
    "hand-over": "what main does depends on the state of a node",
    "format": "different format flags",
    "shared-random": "share a random variable",
    "rand": "share the C library's random numbers",
    "stop": "node 0 calls Simulator::Stop",
    "exit": "exits in a node's event",
    "crash": "rank",
    "read": "node 0 reads the statistics of node",
    "reach": "node 0 schedules an event on node 2",
    "change": "changes a part of a node on another rank",
    "cancel": "node 0 cancels an event of main's",
    "routes": "recomputes the routes",
    "new-node": "makes a node after",
    "delay": "made shorter",
    "uids": "picks packets by their uids",
    "seed": "have not set up the same simulation",
    "own-simulator": "its own SimulatorImplementationType",
    "input": "reads standard input",
    "command": "starts another: echo ran",
    "read-back": "reads kept.txt",
    "rename": "renames a file",
}


@dataclasses.dataclass
class Outcome:
    status: int
    out: bytes
    err: list[str]
    files: dict[str, tuple[int, bytes]]
    said: str = dataclasses.field(compare=False)  # What fmsim itself put on standard error.


def run(command: list[str], variables: dict[str, str] = {}) -> Outcome:
    """In a folder in which the user has files already."""
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for old in "kept.txt", "old.txt", "all.tr", "runs.log":
            (folder / old).write_text("from before\n")
        done = subprocess.run(command, cwd=folder, input=b"typed\n", capture_output=True, timeout=300,
                              env=os.environ | variables)
        files = {str(path.relative_to(folder)): (path.stat().st_mode, path.read_bytes() if path.is_file() else b"")
                 for path in folder.rglob("*")}
    lines = done.stderr.decode().splitlines()
    return Outcome(done.returncode, done.stdout, [line for line in lines if not line.startswith("fmsim:")], files,
                   "\n".join(line for line in lines if line.startswith("fmsim:")))


def launch(ranks: int, program: list[str], *options: str) -> list[str]:
    return [FMSIM, "launch", "--ns3", "-n", str(ranks), *options, "--", *program]


class Ns3Test(unittest.TestCase):
    def assert_same(self, outcome: Outcome, plain: Outcome) -> None:
        self.assertEqual(sorted(outcome.files), sorted(plain.files), outcome.said)
        self.assertEqual([name for name in plain.files if outcome.files[name] != plain.files[name]], [], outcome.said)
        self.assertEqual(outcome.out[:300], plain.out[:300], outcome.said)
        self.assertTrue(outcome == plain, outcome.said)

    def test_ties_and_random_streams_are_those_of_the_plain_program(self) -> None:
        program = [PROGRAM, "--seconds=0.12"]
        plain = run(program)
        self.assertGreater(plain.out.count(b"\nrx "), 5000)
        self.assertGreater(plain.out.count(b"\nflow "), 30)
        self.assertIn(b"\nrx stamp 42\n", plain.out)
        self.assertLessEqual({"all.tr", "flows.xml", "ring-0-3.pcap"}, set(plain.files))
        for ranks in 1, 2, 3:
            with self.subTest(ranks=ranks):
                outcome = run(launch(ranks, program))
                self.assertEqual(outcome.said, "")
                self.assert_same(outcome, plain)

    def test_a_shared_medium_and_idle_ranks_change_nothing(self) -> None:
        program = [PROGRAM, "--monitor=0", "--lan=1", "--routers=4", "--seconds=0.05"]
        outcome = run(launch(5, program, "--transport", "tcp"))
        self.assertEqual(outcome.said, "")
        self.assert_same(outcome, run(program))

    def test_habits_that_run_in_parallel(self) -> None:
        for habit in PARALLEL:
            with self.subTest(habit):
                program = [*SMALL, f"--habit={habit}"]
                plain = run(program)
                self.assertEqual(plain.status, 3 if habit == "exit-in-main" else 0)
                self.assertTrue(plain.out or len(plain.files) > 4)
                outcome = run(launch(2, program))
                self.assertEqual(outcome.said, "")
                self.assert_same(outcome, plain)

    def test_habits_that_fall_back(self) -> None:
        for habit, reason in REASONS.items():
            with self.subTest(habit):
                program = [*SMALL, f"--habit={habit}"]
                outcome = run(launch(2, program))
                self.assertRegex(outcome.said, f"^fmsim: running on one rank, because [^\n]*{reason}[^\n]*$")
                self.assert_same(outcome, run(program))

    def test_what_is_no_simulation_runs_once(self) -> None:
        for program in [PROGRAM, "--PrintHelp"], [PROGRAM, "--no-such-option"], ["sh", "-c", "cat >> kept.txt; ls"]:
            with self.subTest(program):
                outcome = run(launch(2, program))
                self.assertIn("on one rank", outcome.said)
                self.assert_same(outcome, run(program))

    def test_a_wrapper_may_turn_into_the_program(self) -> None:
        program = ["sh", "-c", 'exec env A=1 "$@"', "sh", *SMALL, "--habit=totals"]
        outcome = run(launch(2, program))
        self.assertEqual(outcome.said, "")
        self.assert_same(outcome, run(program))

    def test_verify_finds_what_leaves_no_other_sign(self) -> None:
        program = [*SMALL, "--habit=streams"]
        outcome = run(launch(2, program, "--verify"))
        self.assertEqual(outcome.said, "fmsim: verified: 2 ranks write the same as one")
        self.assert_same(outcome, run(program))

        program = [*SMALL, "--habit=unseen"]
        outcome = run(launch(2, program, "--verify"))
        self.assertIn("2 ranks differ from one in standard output", outcome.said)
        self.assert_same(outcome, dataclasses.replace(run(program), status=1))

    def test_other_machines_get_the_variables_of_ns3(self) -> None:
        program = [*SMALL, "--habit=streams"]
        variables = {"NS_ATTRIBUTE_DEFAULT": "ns3::TcpSocket::InitialCwnd=2", "NS_GLOBAL_VALUE": "RngRun=7"}
        plain = run(program, variables)
        self.assertNotEqual(plain.out, run(program).out)
        with tempfile.NamedTemporaryFile("w") as ssh:
            # Like ssh, this passes on no variable.
            print('shift; exec env -i PATH="$PATH" SSH_CONNECTION="127.0.0.1 1 127.0.0.1 22" sh -c "$*"', file=ssh,
                  flush=True)
            outcome = run(launch(2, program, "--hosts", "localhost,127.0.0.2", "--interface", "lo"),
                          variables | {"FMSIM_SSH": f"sh {ssh.name}"})
        self.assertEqual(outcome.said, "")
        self.assert_same(outcome, plain)

    def test_a_signal_ends_the_run_without_a_second(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            command = launch(2, [PROGRAM, "--seconds=1000"])
            job = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
            children = pathlib.Path(f"/proc/{job.pid}/task/{job.pid}/children")
            while job.poll() is None and len(children.read_text().split()) < 2:
                time.sleep(0.05)
            job.terminate()
            self.assertRegex(job.communicate(timeout=60)[1], "^fmsim: stopped")
            self.assertEqual(job.returncode, 128 + signal.SIGTERM)
            self.assertEqual(os.listdir(folder), [])

    def test_stats_give_the_time_in_seconds(self) -> None:
        outcome = run(launch(2, [*SMALL, "--habit=poll"], "--stats"))
        self.assertRegex(outcome.said, r"grants, up to [\d.]+ ms. Work, and waiting by its cause")
        self.assertRegex(outcome.out, b"^done at")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
