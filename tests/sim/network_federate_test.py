"""network_federate_test.py FMSIM PROGRAM HAS_MPI: `fmsim federate`, with the applications of transfers_program.cc."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FMSIM, PROGRAM = (str(Path(sys.argv.pop(1)).resolve()) for _ in range(2))
HAS_MPI = sys.argv.pop(1) == "1"
SCENARIO = Path(__file__).resolve().with_name("federated.yaml")


def words_of(line):
    names = {"APP": [PROGRAM], "FMSIM": [FMSIM], "NET": ["fmsim", "federate", "net.yaml", "--out", "out"]}
    return [each for word in line.split() for each in names.get(word, [word])]


def arrivals(text):
    return [line for line in text.splitlines() if line[0].isdigit()]


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copy(SCENARIO, self.folder / "net.yaml")

    def call(self, line, status=0):
        outcome = subprocess.run(words_of(line), cwd=self.folder, capture_output=True, text=True, timeout=120)
        self.assertEqual(outcome.returncode, status, outcome.stdout + outcome.stderr)
        return outcome

    def digest(self):
        return json.loads((self.folder / "out/summary.json").read_text())["digest"]

    def assert_nothing_written(self):
        self.assertEqual([path.name for path in self.folder.rglob("*")], ["net.yaml"])


class OneAnswer(InFolder):
    def check_layouts(self, *lines):
        """Ties come in the order of their starts in a federation, and in that of the events in one process."""
        alone = self.call("APP alone net.yaml").stdout
        self.assertEqual(len(arrivals(alone)), 45)
        self.assertLess(len({line.split()[0] for line in arrivals(alone)}), 45)
        found = []
        for line in lines:
            with self.subTest(line):
                heard = arrivals(self.call(line).stdout)
                self.assertEqual(sorted(heard), sorted(arrivals(alone)))
                self.assertIn(f"digest {self.digest()}", alone)
                found.append((heard, (self.folder / "out/flows.csv").read_text()))
                self.assertEqual(found[-1], found[0])

    def test_arrivals_and_digest_are_those_of_one_process_and_replay_repeats_them(self):
        self.check_layouts(
            "FMSIM launch -- APP federate : NET",
            "FMSIM launch -- APP federate : -n 3 NET --force",
            "FMSIM launch --transport tcp -- NET --force : APP federate",
            "FMSIM launch --transport tcp -- -n 3 NET --force --sync null-message --balance off : APP federate",
            "FMSIM launch -- APP idle : -n 2 NET --force : APP federate",
        )
        with open(self.folder / "out/flows.csv", newline="") as file:
            self.assertEqual(len(list(csv.DictReader(file))), 1 + 60 + 45)
        for ranks in 1, 2:
            self.assertIn("matches", self.call(f"FMSIM replay out -n {ranks}").stdout)

    def test_so_are_they_over_roce(self):
        scenario = self.folder / "net.yaml"
        scenario.write_text(scenario.read_text().replace("defaults:", "defaults:\n  protocol: rdma"))
        self.check_layouts("FMSIM launch -- APP federate : NET", "FMSIM launch -- APP federate : -n 3 NET --force")

    def test_so_are_they_where_a_host_gets_a_faster_link(self):
        with open(self.folder / "net.yaml", "a") as scenario:
            scenario.write("events:\n")
            for pair in range(0, 16, 4):
                for host in pair, pair + 1:
                    link = f"between: [h{host}, edge{pair // 2}], rate: 400Gbps, delay: 100ns"
                    scenario.write(f"  - {{at: 1us, set_link: {{{link}}}}}\n")
        self.check_layouts("FMSIM launch -- APP federate : -n 2 NET")

    @unittest.skipUnless(HAS_MPI and shutil.which("mpirun"), "needs MPI")
    def test_mpirun_starts_a_federation_too(self):
        self.check_layouts(
            "env OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
            "ASAN_OPTIONS=detect_leaks=0 mpirun -n 1 APP federate : -n 2 FMSIM federate net.yaml --out out"
        )

    def test_another_federate_hears_of_arrivals_at_a_host(self):
        text = self.call("FMSIM launch -- APP watch : NET -q : APP federate").stdout
        at_host = ["watched {} {}".format(*line.split()) for line in arrivals(text) if line.split()[3] == "h6"]
        self.assertGreater(len(at_host), 3)
        self.assertEqual([line for line in text.splitlines() if not line[0].isdigit()], at_host)


class Output(InFolder):
    def test_the_summary_names_a_new_folder_and_stats_show_each_federate_once(self):
        outcome = self.call("FMSIM launch --stats -- APP federate : -n 2 fmsim federate net.yaml --seed 5")
        (folder,) = (self.folder / "results").iterdir()
        self.assertEqual(outcome.stdout.count(f"results/{folder.name}\n"), 1)
        self.assertIn("106 of 106 finished", outcome.stdout)
        summary = json.loads((folder / "summary.json").read_text())
        self.assertEqual((summary["seed"], summary["run"]["ranks"]), (5, 2))
        self.assertRegex(outcome.stderr, r"CPU\n  federate 0 \(federate\) +\d\d .*\n  federate 1 \(network\) ")

    def test_a_duration_ends_the_federation_and_says_what_it_cut_short(self):
        outcome = self.call("FMSIM launch -- APP federate : -n 2 NET --set duration=100us")
        self.assertRegex(outcome.stderr, r"duration of 100 us .*\(federate\) had more to do, \d transfers had not")
        whole = arrivals(self.call("APP alone net.yaml").stdout)
        early = [line for line in whole if int(line.split()[0]) < 100_000_000]
        self.assertEqual(sorted(arrivals(outcome.stdout)), sorted(early))
        self.call("FMSIM replay out")

    def test_a_transfer_may_start_in_the_last_picosecond(self):
        outcome = self.call("FMSIM launch -- APP federate : -n 2 NET --set duration=40000001ps")
        self.assertIn("7 transfers had not arrived", outcome.stderr)
        self.call("FMSIM replay out")


class Mistakes(InFolder):
    def test_wrong_calls_are_refused_and_leave_no_trace(self):
        lines = self.call("FMSIM launch -- APP mistakes : NET -q").stdout.splitlines()
        self.assertEqual([line[0] for line in lines], ["1"] * 8)
        self.assertTrue(all("null pointer" in line for line in lines[:6]), lines)
        self.assertIn('no host "h16"; it has h0, h1, h2, h3 and 32 more', lines[6])
        self.assertIn(self.digest(), self.call("FMSIM run net.yaml").stdout)

    def test_what_cannot_be_a_federation_says_why_and_writes_nothing(self):
        for line, status, message in [
            ("FMSIM federate net.yaml", 2, "fmsim launch -- ./application"),
            ("FMSIM launch -n 2 -- NET", 2, "fmsim launch -- ./application"),
            ("FMSIM launch -- APP idle", 7, "has no network"),
            ("FMSIM launch -- APP idle : -n 3 NET --set topology.k=3", 2, "topology.k"),
            ("FMSIM launch -- APP idle : fmsim federate missing.yaml", 2, "missing.yaml"),
            ("FMSIM launch -- APP idle : NET : NET --seed 2", 2, "a federation has one network"),
            ("FMSIM launch -- APP network : NET", 2, "have the same name"),
            ("FMSIM launch -- APP crash : -n 2 NET", 5, "exited with status 5"),
        ]:
            with self.subTest(line):
                self.assertIn(message, self.call(line, status).stderr)
                self.assert_nothing_written()

    def test_a_transfer_that_gives_up_fails_the_launch_and_keeps_the_results(self):
        with open(self.folder / "net.yaml", "a") as scenario:
            scenario.write("events:\n  - {at: 1s, link_down: [h3, edge1]}\n")
        outcome = subprocess.run(words_of("FMSIM launch -- APP federate : -n 2 NET"), cwd=self.folder,
                                 capture_output=True, text=True, timeout=120)
        self.assertIn(outcome.returncode, (1, 7))
        self.assertRegex(outcome.stderr, r"fmsim: the transfer from h3 to h14 with tag 800, .* gave up .* are in .*out")
        self.call("FMSIM replay out")

    def test_a_run_that_fails_in_the_model_keeps_what_it_had_measured(self):
        shutil.copy(SCENARIO.parents[1] / "e2e/scenarios/deadlock.yaml", self.folder / "net.yaml")
        outcome = subprocess.run(words_of("FMSIM launch -- APP idle : -n 2 NET"), cwd=self.folder, capture_output=True,
                                 text=True, timeout=120)
        self.assertIn(outcome.returncode, (1, 7))
        self.assertRegex(outcome.stderr, r"fmsim: .*deadlock.* is in .*out/partial")
        self.assertIn("deadlock", json.loads((self.folder / "out/partial/summary.json").read_text())["error"])

    def test_a_signal_ends_a_network_that_waits_and_leaves_nothing(self):
        # The application does not end by itself, so the network has to.
        command = [*words_of("FMSIM launch -- -n 2 NET :"), "sh", "-c", 'trap "" INT TERM; exec "$0" compute', PROGRAM]
        for number, send in (signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill):
            with self.subTest(number), subprocess.Popen(command, cwd=self.folder, text=True, start_new_session=True,
                                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE) as launch:
                self.assertEqual(launch.stdout.readline(), "computing\n")
                send(launch.pid, number)
                self.assertIn("stopped by a signal", launch.communicate(timeout=60)[1])
                self.assertEqual(launch.returncode, 1)
                self.assert_nothing_written()


if __name__ == "__main__":
    unittest.main()
