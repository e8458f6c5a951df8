"""What the tests of the Python package share. ctest names the example plugins in the environment."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import unittest
import warnings
from pathlib import Path

import fmsim

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/e2e/stored"
DEADLOCK = STORED / "format-2/0.2.0/deadlock/results/partial/scenario.yaml"
EXAMPLES = ROOT / "docs/examples"


def two_hops(**keys):
    return {
        "defaults": {"link": {"rate": "1Gbps", "delay": "10us"}},
        "topology": {"hosts": ["a", "b"], "switches": ["s"],
                     "links": [{"between": ["a", "s"], "rate": "10Gbps"}, {"between": ["s", "b"]}]},
        "traffic": [{"name": "bulk", "kind": "tcp", "from": "a", "to": "b", "size": "1MB"}],
        **keys,
    }


def endless():
    """It takes far longer than any test waits."""
    return two_hops(duration="100h", traffic=[{"kind": "tcp", "from": "a", "to": "b"}])


def skip(reason):
    print(f"\nskipped: {reason}")
    raise unittest.SkipTest(reason)


def needs(module):
    if not importlib.util.find_spec(module):
        skip(f"{module} is not installed")
    return importlib.import_module(module)


def plugin(name):
    return os.environ.get(f"FMSIM_{name.upper()}") or skip(f"the plugin {name} was not built")


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "fmsim", *map(str, arguments)], capture_output=True, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def tables(folder):
    return {file.name: file.read_bytes() for file in Path(folder).glob("*.csv")}


class Case(unittest.TestCase):
    """Works in an empty folder, and fails on a scenario's warning that it does not expect."""

    def setUp(self):
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.callback(os.chdir, os.getcwd())
        os.chdir(folder)
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("error", fmsim.ScenarioWarning)

    def start_script(self, text):
        """An interpreter in a process group of its own, which has imported fmsim and these helpers."""
        prelude = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); from support import *\n"
        child = subprocess.Popen([sys.executable, "-u", "-c", prelude + text], stdout=subprocess.PIPE,
                                 stderr=subprocess.PIPE, text=True, start_new_session=True)
        self.addCleanup(self.end_script, child)
        return child

    @staticmethod
    def end_script(child):
        if child.poll() is None:
            os.killpg(child.pid, 9)
        child.wait()
        child.stdout.close()
        child.stderr.close()

    def output_of(self, child):
        """Requires that it ends well, and says nothing on standard error."""
        output, errors = child.communicate(timeout=120)
        self.assertEqual((child.returncode, errors), (0, ""))
        return output

    def assert_same_outcome(self, one, other):
        def figures(results):
            return {key: value for key, value in results.summary.items() if key not in ("run", "files")}

        self.assertEqual(figures(one), figures(other))
        self.assertEqual(tables(one.folder), tables(other.folder))
        self.assertIn("flows.csv", tables(one.folder))
