#!/usr/bin/env python3
"""Measures the peak memory of whole runs, each rank by itself, against the goals. Exits 1 if one is missed.

It needs about 3 GB of memory and 6 GB of disk, but no quiet machine.
"""
import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
MEGABYTE = 1e6


class Row(NamedTuple):
    work: str
    measured: float
    goal: float
    unit: str


def peak_megabytes(fmsim: Path, scenario: str, ranks: int, *settings: str) -> float:
    """Of the largest rank."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        sets = [word for setting in settings for word in ("--set", setting)]
        # GNU time sees the report being written too, which the summary cannot. It gives the largest of the ranks.
        timed = ["/usr/bin/time", "--format=%M", f"--output={folder}/kibibytes"]
        subprocess.run([*timed, str(fmsim), "run", str(HERE / "scenarios" / scenario), "-n", str(ranks),
                        "--balance", "off", "--quiet", "--out", str(out), *sets], check=True)
        summary = json.loads((out / "summary.json").read_text())
        if summary["flows_completed"] != summary["flows"]:
            sys.exit(f"{scenario} left flows unfinished")
        peaks: list[int] = [rank["peak_rss_bytes"] for rank in summary["run"]["per_rank"]]
        return max(1024 * int(Path(folder, "kibibytes").read_text()), *peaks) / MEGABYTE


def fat_tree(fmsim: Path, k: int, ranks: int) -> float:
    return peak_megabytes(fmsim, "fat-tree.yaml", ranks, f"topology.k={k}", "traffic.all.size=15KB")


def many_flows(fmsim: Path) -> Iterator[Row]:
    yield Row("20 million short flows", peak_megabytes(fmsim, "many-flows.yaml", 1), 400, "MB")


def many_hosts(fmsim: Path) -> Iterator[Row]:
    yield Row("k=160 fat-tree, one rank", fat_tree(fmsim, 160, 1), 1500, "MB")


def many_ranks(fmsim: Path) -> Iterator[Row]:
    alone = fat_tree(fmsim, 96, 1)
    for ranks, goal in ((4, 0.35), (8, 0.22)):
        yield Row(f"k=96 fat-tree, largest of {ranks} ranks", fat_tree(fmsim, 96, ranks) / alone, goal,
                  f"of one rank's {alone:.0f} MB")


WORKS: dict[str, Callable[[Path], Iterator[Row]]] = {"flows": many_flows, "hosts": many_hosts, "ranks": many_ranks}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", default=HERE.parents[1] / "build/fmsim", type=Path)
    parser.add_argument("--only", choices=WORKS, action="append", help="may be repeated")
    options = parser.parse_args()
    missed = False
    for name in options.only or WORKS:
        for row in WORKS[name](options.fmsim):
            is_met = row.measured <= row.goal
            missed |= not is_met
            print(f"{row.work:36} {row.measured:8.4g} {row.unit}; goal {row.goal:g}: {'met' if is_met else 'MISSED'}",
                  flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
