#!/usr/bin/env python3
"""Projects a fat-tree run onto 64 and 1,024 cores, from costs measured here and the counts of a real 64-rank run.

It also gives the serial part of a larger fat-tree: what does not divide among ranks, as a share of one core's time.
The model is in docs/performance.md. It needs a quiet machine with two cores and about 4 GB of memory.
"""
import argparse
import dataclasses
import json
import math
import pathlib
import subprocess
import tempfile
import time
from typing import Any

HERE = pathlib.Path(__file__).resolve().parent
FAT_TREE = HERE / "scenarios/fat-tree.yaml"
# One packet in each microsecond of lookahead, so that the time is that of the windows.
EMPTY_WINDOWS = """topology: {hosts: [a, b], links: [{between: [a, b]}]}
traffic: [{kind: cbr, from: a, to: b, rate: 800Mbps, size: 100B, stop: 100ms}]
"""


@dataclasses.dataclass
class Fmsim:
    command: pathlib.Path
    folder: pathlib.Path

    def seconds_of(self, *words: str | pathlib.Path) -> float:
        start = time.perf_counter()
        subprocess.run([self.command, *words], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def run(self, scenario: pathlib.Path, ranks: int, *more: str) -> dict[str, Any]:
        """The summary's `run`, with the whole process's `seconds`."""
        out = pathlib.Path(tempfile.mkdtemp(dir=self.folder))
        # Ranks that share cores, or have little to do, would otherwise gather on fewer.
        seconds = self.seconds_of("run", scenario, "-n", str(ranks), "--balance", "off", "--quiet", "--out", out, *more)
        return dict(json.loads((out / "summary.json").read_text())["run"], seconds=seconds)


@dataclasses.dataclass
class OneCore:
    """Where a fat-tree's time goes on one core, in seconds."""
    events: int
    working: float
    set_up_and_writing: float
    partitioning: float

    @property
    def serial(self) -> float:
        return self.set_up_and_writing + self.partitioning

    def __str__(self) -> str:
        return (f"{self.events / 1e6:.1f} M events at {self.working / self.events * 1e9:.0f} ns; "
                f"set-up and writing {self.set_up_and_writing:.2f} s, partitioning for 64 {self.partitioning:.2f} s: "
                f"{self.serial / (self.serial + self.working):.1%} is serial")


def fat_tree(k: int, kilobytes: int) -> list[str]:
    return ["--set", f"topology.k={k}", "--set", f"traffic.all.size={kilobytes}KB"]


def measure_one_core(fmsim: Fmsim, sets: list[str]) -> OneCore:
    one = fmsim.run(FAT_TREE, 1, *sets)
    partitioned, whole = (min(fmsim.seconds_of("check", FAT_TREE, "-n", count, *sets) for _ in range(3))
                          for count in ("64", "1"))
    working = one["per_rank"][0]["working_seconds"]
    return OneCore(one["events"], working, one["seconds"] - working, partitioned - whole)


def project(fmsim: Fmsim, k: int, kilobytes: int) -> None:
    windows_file = fmsim.folder / "windows.yaml"
    windows_file.write_text(EMPTY_WINDOWS)
    empty = {name: fmsim.run(windows_file, 2, "--transport", name, "--sync", "window") for name in ("shm", "tcp")}
    one = measure_one_core(fmsim, fat_tree(k, kilobytes))
    many = fmsim.run(FAT_TREE, 64, *fat_tree(k, kilobytes))

    ranks = many["per_rank"]
    imbalance = max(rank["events"] for rank in ranks) * len(ranks) / many["events"]
    windows = ranks[0]["grants"]
    sent = [transport for rank in ranks for transport in rank["transports"].values()]
    messages = sum(each["messages_sent"] for each in sent) / len(ranks) / windows
    print(f"k={k}, one rank: {one}\n"
          f"64 ranks: {windows} windows, {messages:.0f} messages per rank and window, "
          f"busiest rank {imbalance:.2f} of the mean")
    scale = 2000 / kilobytes
    for name, result in empty.items():
        window = result["seconds"] / result["per_rank"][0]["grants"]
        print(f"{name}: an empty window of two ranks takes {window * 1e6:.1f} us")
        for cores in (64, 1024):
            work = scale * one.working * imbalance / cores
            # Each message is charged a whole empty window, and a rank's neighbours are taken to grow as a square root.
            exchange = scale * windows * window * (math.log2(cores) + messages * math.sqrt(cores / 64))
            total = one.serial + work + exchange
            print(f"  {cores:5} cores: {one.serial:.2f} serial + {work:.2f} events + {exchange:.2f} windows = "
                  f"{total:.2f} s, {(one.set_up_and_writing + scale * one.working) / total:.0f} times one core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", type=pathlib.Path, default=HERE.parent.parent / "build/fmsim")
    parser.add_argument("-k", type=int, default=48, help="of the fat-tree that is projected; 0 for none")
    parser.add_argument("--large-k", type=int, default=96, help="of the one whose serial part is given; 0 for none")
    parser.add_argument("--kilobytes", type=int, default=50,
                        help="of each flow in the runs; the projection is for 2 MB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fmsim = Fmsim(options.fmsim.resolve(), pathlib.Path(folder))
        if options.k:
            project(fmsim, options.k, options.kilobytes)
        if options.large_k:
            large = measure_one_core(fmsim, fat_tree(options.large_k, options.kilobytes))
            print(f"k={options.large_k}, one rank: {large}")


if __name__ == "__main__":
    main()
