"""The `fmsim` that pip installs is the command itself."""

import json
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import fmsim
from support import Case, command, endless, wait_until


class Command(Case):
    def test_it_is_of_the_same_release(self):
        self.assertEqual(command("--version").stdout, f"fmsim {fmsim.__version__}\n")

    def test_a_signal_leads_to_a_checkpoint(self):
        Path("endless.yaml").write_text(json.dumps(endless()))
        child = self.start_script("from fmsim.__main__ import main\n"
                                  "sys.argv[1:] = 'run endless.yaml --out o'.split()\n"
                                  "main()")
        wait_until(Path("o/.fmsim-unfinished/start").exists)
        child.send_signal(signal.SIGTERM)
        self.assertEqual(child.wait(), 75)
        self.assertTrue(Path("o/checkpoint.fmsim").exists())

    def test_launched_programs_do_not_ignore_what_python_does(self):
        probe = ["launch", "-n", "1", "--", "grep", "SigIgn", "/proc/self/status"]
        direct = subprocess.run([Path(fmsim.__path__[0], "bin/fmsim"), *probe], capture_output=True, text=True)
        self.assertIn("SigIgn", direct.stdout)
        self.assertEqual(command(*probe).stdout, direct.stdout)

    def test_it_can_be_a_rank_of_a_job(self):
        Path("s.yaml").write_text("topology: {generator: dumbbell}")
        command("launch", "-n", 2, "--", sys.executable, "-m", "fmsim", "run", "s.yaml", "--out", "o")
        self.assertEqual(fmsim.load("o").summary["run"]["ranks"], 2)

    def test_each_task_of_a_job_has_runs_of_its_own(self):
        script = ("import fmsim, os; rank = os.environ['FMSIM_RANK']\n"
                  "fmsim.run({'topology': {'generator': 'dumbbell'}}, seed=int(rank), out=rank)")
        done = command("launch", "-n", 2, "--", sys.executable, "-c", script)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual([fmsim.load(rank).summary["seed"] for rank in "01"], [0, 1])


if __name__ == "__main__":
    unittest.main()
