"""Runs dumbbell scenarios under `preset: linux`, and checks them against what the Linux kernel did on each.

A case is NAME.yaml with NAME.expected.json. A check passes if the median over seeds 1 to 7 is within its tolerance.
That is a floor for the kind of figure, or one and a half times the spread of the kernel's middle five runs.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

DEFAULT_FOLDER = Path(__file__).resolve().parents[3] / "shared" / "reference" / "linux-cases"
SEEDS = range(1, 8)
SUFFIX = ".expected.json"
Rows = list[dict[str, str]]


def flows_of(fmsim: Path, scenario: Path, sets: list[str]) -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "results")
        command = [str(fmsim), "run", str(scenario), "-n", "1", "--quiet", "--out", str(out)]
        subprocess.run(command + [word for each in sets for word in ("--set", each)], check=True)
        with open(out / "flows.csv", newline="") as rows:
            return list(csv.DictReader(rows))


def measure(check: dict[str, Any], flows: Rows) -> float:
    """A flow that never finishes takes forever, so that it fails a check."""
    values = [float(flow[check["column"]] or math.inf) for flow in flows]
    if isinstance(check["flow"], int):
        return values[check["flow"]]
    overall = {"sum": math.fsum(values), "mean": statistics.fmean(values), "median": statistics.median(values)}
    return overall[check["flow"]]


def passes(fmsim: Path, expected: Path, sets: list[str]) -> bool:
    name = expected.name.removesuffix(SUFFIX)
    runs = [flows_of(fmsim, expected.with_name(f"{name}.yaml"), [*sets, f"seed={seed}"]) for seed in SEEDS]
    passed = True
    for check in json.loads(expected.read_text())["checks"]:
        ours, linux = statistics.median(measure(check, flows) for flows in runs), check["value"]
        is_within = abs(ours - linux) <= check["tolerance"] * linux
        passed &= is_within
        deviation = f"{ours / linux - 1:+.1%}" if linux else ""
        print(f"{'ok    ' if is_within else 'MISSED'} {name:<18} {check['column']:<16} {check['flow']:<7}"
              f"{ours:12.0f} against {linux:10} {deviation:>7}, within {check['tolerance']:.0%}", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmsim", type=Path)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="changes every scenario")
    arguments = parser.parse_args()
    if not arguments.folder and not DEFAULT_FOLDER.is_dir():
        print("skipped: ../shared/reference is absent")
        return 0
    cases = sorted((arguments.folder or DEFAULT_FOLDER).glob(f"*{SUFFIX}"))
    if not cases:
        parser.error("the folder holds no case")
    passed = sum(passes(arguments.fmsim, case, arguments.set) for case in cases)
    print(f"{passed} of {len(cases)} cases are within their tolerances.")
    return 0 if passed == len(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
