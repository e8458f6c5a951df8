"""ns3_launch_test.py FMSIM NS3_PROGRAM NS3_FEDERATE APPLICATION: an ns-3 program among a launch's other programs."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FMSIM, NS3, NS3_FEDERATE, APPLICATION = (str(Path(sys.argv.pop(1)).resolve()) for _ in range(4))
SCENARIO = str(Path(__file__).resolve().with_name("federated.yaml"))
NETWORK = ["fmsim", "federate", SCENARIO, "-q", "--out", "out", "--force"]
RING = [NS3, "--routers=4", "--hosts=1", "--seconds=0.08"]


class AmongOthers(unittest.TestCase):
    def call(self, *command, status=0):
        """Returns the outcome, with the files that the command wrote."""
        with tempfile.TemporaryDirectory() as name:
            outcome = subprocess.run(command, cwd=name, input="", capture_output=True, text=True, timeout=120)
            outcome.files = {path.name: path.is_file() and path.read_bytes() for path in Path(name).iterdir()}
        self.assertEqual(outcome.returncode, status, outcome.stderr)
        return outcome

    def launch(self, *words, status=0):
        return self.call(FMSIM, "launch", "--", *words, status=status)

    def test_an_unmodified_program_writes_what_it_does_alone_beside_a_federation(self):
        plain = self.call(*RING)
        self.assertIn("all.tr", plain.files)
        for count in [], ["-n", "2"]:
            with self.subTest(count):
                outcome = self.launch(APPLICATION, "idle", ":", "--ns3", *count, *RING, ":", "-n", "2", *NETWORK)
                self.assertEqual(outcome.stderr, plain.stderr)
                self.assertTrue(outcome.stdout == plain.stdout)
                self.assertTrue(outcome.files == plain.files | {"out": False})

    def test_the_others_do_not_wait_for_its_end_and_their_failure_ends_it(self):
        endless = [NS3, "--routers=4", "--hosts=1", "--record=0", "--seconds=100000"]
        for count in "1", "2":
            with self.subTest(count):
                self.launch("--ns3", "-n", count, *endless, ":", "sh", "-c", "exit 9", status=9)

    def test_its_failure_ends_the_others(self):
        outcome = self.launch(APPLICATION, "compute", ":", *NETWORK, ":", "--ns3", "sh", "-c", "exit 9", status=9)
        self.assertEqual(outcome.files, {})

    def test_one_that_falls_back_runs_on_one_rank_beside_the_others(self):
        program = [NS3, "--routers=4", "--hosts=1", "--record=0", "--habit=command"]
        outcome = self.launch("--ns3", "-n", "2", *program, ":", APPLICATION, "idle", ":", *NETWORK)
        self.assertIn("on one rank", outcome.stderr)
        self.assertEqual(outcome.stdout, self.call(*program).stdout)
        self.assertIn("out", outcome.files)

    def test_one_that_joins_is_a_federate_on_one_rank(self):
        for count in "1", "3":
            with self.subTest(count):
                outcome = self.launch(*NETWORK, ":", "--ns3", "-n", count, NS3_FEDERATE)
                self.assertEqual(outcome.stdout, "set up\narrived in ms 3\n")
                self.assertEqual("on one rank" in outcome.stderr, count != "1", outcome.stderr)

    def test_one_that_joins_too_late_is_told_what_to_do(self):
        outcome = self.launch("--ns3", NS3_FEDERATE, "late", ":", "true", status=7)
        self.assertIn("leave out its --ns3", outcome.stderr)


if __name__ == "__main__":
    unittest.main()
