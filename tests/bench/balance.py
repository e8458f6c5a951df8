#!/usr/bin/env python3
"""Measures what moving nodes between ranks gains: under a load that shifts, and beside other programs.

Needs a built fmsim and a quiet machine with two cores, and keeps to two of them. Exits 1 if a goal is missed.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from speed import CHECKOUT, FAT_TREE, ROCE, SHORT_FLOWS, WAN, Bench, Run, absolute

OFF = ["--balance", "off"]


def shifting_traffic(hosts: int = 1024, parts: int = 4, phases: int = 4) -> str:
    """A permutation within one part of a k=16 fat-tree after another, each for about two seconds of one rank."""
    size = hosts // parts
    entries = [{"kind": "permutation", "size": "18MB", "start": f"{20 * phase}ms",
                "hosts": [f"h{phase % parts * size + host}" for host in range(size)]} for phase in range(phases)]
    return FAT_TREE.read_text().split("traffic:")[0] + f"traffic: {json.dumps(entries)}\n"


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


class BalanceBench(Bench):
    def compare(self, *cases: partial[Run]) -> list[Run]:
        runs = self.medians(*cases)
        if len({run.summary["digest"] for run in runs}) > 1:
            sys.exit("the runs disagree")
        return runs

    def shifting(self) -> None:
        scenario = self.folder / "shifting.yaml"
        scenario.write_text(shifting_traffic())
        run = partial(self.once, scenario)
        one, two, fixed = self.compare(run, partial(run, 2), partial(run, 2, OFF))
        self.judge("shifting traffic: two ranks, times one", one.seconds / two.seconds,
                   f"{two.seconds:.2f} s against {one.seconds:.2f} s; {fixed.seconds:.2f} s without moves", least=1.7)

    def busy(self) -> None:
        cases: list[tuple[Path, dict[str, object]]] = [
            (FAT_TREE, {}), (ROCE, {}), (WAN, {}),
            (SHORT_FLOWS, {"traffic__all__count": 100000, "traffic__all__stop": "30ms"})]
        with busy_processes(2):
            for scenario, sets in cases:
                one, two, chosen = self.compare(*(partial(self.once, scenario, ranks, (), **sets)
                                                  for ranks in (1, 2, None)))
                for what, run in (("-n 2", two), ("no -n", chosen)):
                    self.judge(f"busy machine, {scenario.stem}, {what}: time over -n 1", run.seconds / one.seconds,
                               f"{run.seconds:.2f} s against {one.seconds:.2f} s", most=1.25)


def main() -> int:
    parts = ["shifting", "busy"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", type=absolute, default=CHECKOUT / "build/fmsim")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        bench = BalanceBench(options, Path(folder))
        for part in options.only:
            getattr(bench, part)()
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
