#!/usr/bin/env python3
"""Times ns2_ring.tcl with plain ns, and under `fmsim launch --ns2` on two ranks.

Needs ns, a build with the adapter, two free cores and a quiet machine. Exits 1 if the goal is missed.
"""
import argparse
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

GOAL = 1.5  # The least speed, as a multiple of plain ns's.
SCRIPT = pathlib.Path(__file__).resolve().with_name("ns2_ring.tcl")


def run(command: list[str]) -> tuple[float, str]:
    """The wall-clock seconds of the whole command, and all that it printed."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        return time.perf_counter() - start, done.stdout + done.stderr


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=pathlib.Path, default="build")
    parser.add_argument("--seconds", default="40", help="simulated time")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--trace", action="store_true", help="with trace-all")
    options = parser.parse_args()
    plain = ["ns", str(SCRIPT), options.seconds, f"{options.trace:d}"]
    ours = [f"{options.build.resolve()}/fmsim", "launch", "-n", "2", "--ns2", "--", *plain]

    # Each ratio is of runs that follow each other, as a virtual machine's speed drifts.
    pairs = [(run(plain), run(ours)) for _ in range(options.repeats)]
    for (plain_seconds, expected), (our_seconds, printed) in pairs:
        print(f"plain ns {plain_seconds:6.2f} s   -n 2 {our_seconds:6.2f} s")
        if printed != expected:
            sys.exit(f"two ranks printed something else:\n{printed}")
    speed = statistics.median(one[0] / two[0] for one, two in pairs)
    print(f"{speed:.2f} times plain ns (goal {GOAL})")
    return speed < GOAL


if __name__ == "__main__":
    sys.exit(main())
