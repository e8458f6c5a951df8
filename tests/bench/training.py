#!/usr/bin/env python3
"""Measures large collectives and a training job on one rank, against the goals. Exits 1 if one is missed.

The speed needs a quiet machine. The job takes some minutes.
"""
import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
LARGE_RING = ("topology.leaves=256", "topology.hosts_per_leaf=64", "topology.spines=64", "traffic.ring.size=1GB")
# On the job's own fabric, with its own switches and packets.
PERMUTATION = "traffic=[{kind: permutation, size: 200MB}]"


class Row(NamedTuple):
    work: str
    measured: float
    unit: str
    goal: float
    is_least: bool = False


class Run(NamedTuple):
    seconds: float
    megabytes: float
    packet_hops: int


def execute(fmsim: Path, command: str, scenario: str, *settings: str) -> Run:
    """The whole process."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        words = [str(fmsim), command, str(HERE / "scenarios" / scenario), "-n", "1"]
        words += [word for setting in settings for word in ("--set", setting)]
        words += ["--out", str(out)] if command == "run" else []
        began = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "--format=%M", f"--output={folder}/kibibytes", *words, "--json"],
                              check=True, capture_output=True)
        seconds = time.perf_counter() - began
        return Run(seconds, 1024 * int(Path(folder, "kibibytes").read_text()) / 1e6,
                   json.loads(done.stdout).get("packet_hops", 0))


def rings(fmsim: Path) -> Iterator[Row]:
    yield Row("Ring of 1,024 hosts", execute(fmsim, "run", "ring.yaml").megabytes, "MB", 100)
    yield Row("Ring of 16,384 hosts, check", execute(fmsim, "check", "ring.yaml", *LARGE_RING).seconds, "s", 2)
    first = execute(fmsim, "run", "ring.yaml", *LARGE_RING, "duration=1ms")
    yield Row("Ring of 16,384 hosts, first millisecond", first.megabytes, "MB", 500)


def job(fmsim: Path) -> Iterator[Row]:
    def permutation() -> Run:
        return execute(fmsim, "run", "training.yaml", PERMUTATION)

    before, training, after = permutation(), execute(fmsim, "run", "training.yaml"), permutation()
    peer = statistics.mean(run.packet_hops / run.seconds for run in (before, after))
    yield Row(f"Job of {training.packet_hops:,} packet-hops in {training.seconds:.0f} s",
              training.packet_hops / training.seconds / peer, f"of a permutation's {peer:,.0f} a second", 0.8, True)
    yield Row("The same", training.megabytes, "MB", 200)


WORKS: dict[str, Callable[[Path], Iterator[Row]]] = {"rings": rings, "job": job}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", default=HERE.parents[1] / "build/fmsim", type=Path)
    parser.add_argument("--only", choices=WORKS, action="append", help="may be repeated")
    options = parser.parse_args()
    missed = False
    for name in options.only or WORKS:
        for row in WORKS[name](options.fmsim):
            is_met = row.measured >= row.goal if row.is_least else row.measured <= row.goal
            missed |= not is_met
            print(f"{row.work:44} {row.measured:8.3g} {row.unit}; goal {row.goal:g}: {'met' if is_met else 'MISSED'}",
                  flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
