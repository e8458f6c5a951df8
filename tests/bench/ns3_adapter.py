#!/usr/bin/env python3
"""Times one ns-3 program by itself, and under `fmsim launch --ns3` on two ranks.

Needs a build with the tests and the adapter, two free cores and a quiet machine. Exits 1 if a goal is missed.
"""
import argparse
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

GOALS = {2: 1.6}  # By ranks: the least speed, as a multiple of stock ns-3's.


def run(command: list[str]) -> tuple[float, int]:
    """The wall-clock seconds of the whole process, and the bytes that the sinks received."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.stderr:
        sys.exit(done.stderr)
    return seconds, int(done.stdout.split()[-1])


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default="build")
    parser.add_argument("--seconds", default="0.5", help="simulated time")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--monitor", action="store_true", help="with FlowMonitor on every node")
    options = parser.parse_args()
    build = options.build.resolve()
    program = [f"{build}/tests/sim/ns3_program", "--routers=16", "--hosts=4", "--record=0",
               f"--seconds={options.seconds}", f"--monitor={options.monitor:d}"]
    commands = {0: program} | {n: [f"{build}/fmsim", "launch", "--ns3", "-n", str(n), "--", *program] for n in GOALS}

    runs = [{ranks: run(command) for ranks, command in commands.items()} for _ in range(options.repeats)]
    if len({received for each in runs for _, received in each.values()}) > 1:
        sys.exit("the results differ")
    best = {ranks: min(each[ranks] for each in runs) for ranks in commands}
    print(f"stock ns-3  {best[0][0]:6.2f} s  {best[0][1]} bytes")
    # Each ratio is of runs that follow each other, as a virtual machine's speed drifts.
    speeds = {ranks: statistics.median(each[0][0] / each[ranks][0] for each in runs) for ranks in GOALS}
    for ranks, goal in GOALS.items():
        seconds, received = best[ranks]
        print(f"-n {ranks}        {seconds:6.2f} s  {received} bytes  "
              f"{speeds[ranks]:.2f} times stock (goal {goal:.2f})")
    return any(speeds[ranks] < goal for ranks, goal in GOALS.items())


if __name__ == "__main__":
    sys.exit(main())
