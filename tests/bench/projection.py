#!/usr/bin/env python3
"""Projects a fat-tree run onto 64 and 1,024 cores, from costs measured here and the counts of a real 64-rank run.

The model is in docs/performance.md. It needs a quiet machine with two cores and about 4 GB of memory.
"""
import argparse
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", default=HERE.parent.parent / "build/fmsim")
    parser.add_argument("-k", type=int, default=48)
    parser.add_argument("--kilobytes", type=int, default=50,
                        help="of each flow in the runs; the projection is for 2 MB")
    options = parser.parse_args()
    sets = ["--set", f"topology.k={options.k}", "--set", f"traffic.all.size={options.kilobytes}KB"]

    def seconds_of(*words: str | pathlib.Path) -> float:
        start = time.perf_counter()
        subprocess.run([options.fmsim, *words], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        def run(scenario: pathlib.Path, ranks: int, *more: str) -> dict[str, Any]:
            out = pathlib.Path(tempfile.mkdtemp(dir=folder))
            seconds = seconds_of("run", scenario, "-n", str(ranks), "--quiet", "--out", out, *more)
            return dict(json.loads((out / "summary.json").read_text())["run"], seconds=seconds)

        windows_file = pathlib.Path(folder, "windows.yaml")
        windows_file.write_text(EMPTY_WINDOWS)
        empty = {name: run(windows_file, 2, "--transport", name, "--sync", "window") for name in ("shm", "tcp")}
        one, many = run(FAT_TREE, 1, *sets), run(FAT_TREE, 64, *sets)
        partitioned, whole = (seconds_of("check", FAT_TREE, "-n", count, *sets) for count in ("64", "1"))
        partitioning = partitioned - whole

    ranks = many["per_rank"]
    working = one["per_rank"][0]["working_seconds"]
    serial = one["seconds"] - working + partitioning
    imbalance = max(rank["events"] for rank in ranks) * len(ranks) / many["events"]
    windows = ranks[0]["grants"]
    sent = [transport for rank in ranks for transport in rank["transports"].values()]
    messages = sum(each["messages_sent"] for each in sent) / len(ranks) / windows
    print(f"one rank: {one['events'] / 1e6:.1f} M events at {working / one['events'] * 1e9:.0f} ns; "
          f"set-up, partitioning and writing {serial:.2f} s\n"
          f"64 ranks: {windows} windows, {messages:.0f} messages per rank and window, "
          f"busiest rank {imbalance:.2f} of the mean")
    scale = 2000 / options.kilobytes
    for name, result in empty.items():
        window = result["seconds"] / result["per_rank"][0]["grants"]
        print(f"{name}: an empty window of two ranks takes {window * 1e6:.1f} us")
        for cores in (64, 1024):
            work = scale * working * imbalance / cores
            # Each message is charged a whole empty window, and a rank's neighbours are taken to grow as a square root.
            exchange = scale * windows * window * (math.log2(cores) + messages * math.sqrt(cores / 64))
            total = serial + work + exchange
            print(f"  {cores:5} cores: {serial:.2f} serial + {work:.2f} events + {exchange:.2f} windows = "
                  f"{total:.2f} s, {(serial - partitioning + scale * working) / total:.0f} times one core")


if __name__ == "__main__":
    main()
