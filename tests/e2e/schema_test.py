"""schema_test.py FMSIM PLUGIN: the schema takes every scenario of the project, and finds what the loader refuses."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import jsonschema
    import yaml
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit()

ROOT = Path(__file__).resolve().parents[2]
FMSIM, PLUGIN = sys.argv[1:]
sys.path.insert(0, str(ROOT / "tests/pins"))
import networks  # noqa: E402


def validator(*options):
    schema = json.loads(subprocess.run([FMSIM, "schema", *options], check=True, capture_output=True).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


BUILT_IN = validator()
TREE = "topology: {generator: fat-tree, k: 4}\n"


class Schema(unittest.TestCase):
    def test_it_takes_the_projects_scenarios(self):
        folders = "scenarios/examples", "tests/e2e", "tests/bench/scenarios", "tests/reference/cases"
        files = [file for folder in folders for file in (ROOT / folder).rglob("*.yaml") if "format-1" not in file.parts]
        self.assertGreater(len(files), 30)
        for file in files:
            with self.subTest(file):
                BUILT_IN.validate(yaml.safe_load(file.read_text()))
        for seed in range(1, 61):
            with self.subTest(seed):
                BUILT_IN.validate(yaml.safe_load(networks.scenario_text(seed)))

    def test_it_agrees_with_the_loader(self):
        for is_right, text in (
            (True, TREE + "x-s: [1]\ntraffic: [{kind: incast, to: h0, senders: h1..h3, size: 1e3, protocol: rdma}]"),
            (True, TREE + "defaults: {link: {delay: {uniform: [0, 2 us]}, queue: {limit: {exactly: 5B}}}}\nrecord:"),
            (True, TREE + "overrides: [{switches: core, buffer: 1MB, ecn: {kmin: 5KB}}]"),
            (True, TREE + "overrides: [{between: [h0, edge0], loss: 1%}]"),
            (False, TREE + "durations: 1s"),
            (False, TREE + "duration: 5"),
            (False, TREE + "defaults: {link: {rate: fast}}"),
            (False, TREE + "defaults: {link: {queue: {kind: codel, min_threshold: 5p}}}"),
            (False, TREE + "defaults: {tcp: {cc: dcqcn}}"),
            (False, TREE + "traffic: [{kind: tcp, from: h0, size: 1MB}]"),
            (False, TREE + "traffic: [{kind: tcp, from: h0, to: h1, size: 1MB, mtu: 1000}]"),
            (False, TREE + "traffic: [{kind: permutations, size: 1MB}]"),
            (False, TREE + "events: [{link_down: [h0, edge0]}]"),
            (False, "topology: {generator: fat-tree, k: 4, leaves: 2}"),
        ):
            with self.subTest(text), tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
                print(text, file=file, flush=True)
                status = subprocess.run([FMSIM, "check", "-q", file.name], capture_output=True).returncode
                self.assertEqual(status, 0 if is_right else 2)
                self.assertEqual(BUILT_IN.is_valid(yaml.safe_load(text)), is_right)

    def test_it_has_a_plugins_keys(self):
        scenario = yaml.safe_load((ROOT / "docs/examples/ndp.yaml").read_text())
        self.assertFalse(BUILT_IN.is_valid(scenario))
        validator("--plugin", PLUGIN).validate(scenario)


unittest.main(argv=sys.argv[:1])
