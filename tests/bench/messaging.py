#!/usr/bin/env python3
"""Runs `fmsim bench fm` and the same benchmark on Open MPI in turns, and prints the ratios beside their goals."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
MPI_TRANSPORTS = {"shm": "self,vader", "tcp": "self,tcp"}
# How many times better than Open MPI each figure should be.
GOALS: dict[str, dict[str, float | None]] = {
    "shm": {"latency_ns": 1.3, "messages_per_s": 3, "bandwidth_MBps": 1, "barrier_ns": 1},
    "tcp": {"latency_ns": 1, "messages_per_s": 10, "bandwidth_MBps": None, "barrier_ns": None},
}


def figures(command: list[str]) -> dict[str, float]:
    environment = dict(os.environ, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout))


def mpirun(transport: str, peer: str) -> list[str]:
    settings = {"pml": "ob1", "btl": MPI_TRANSPORTS[transport], "btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
    options = [word for setting in settings.items() for word in ("--mca", *setting)]
    return ["mpirun", "-n", "2", "--bind-to", "core", *options, peer]


def compare(transport: str, fmsim: str, peer: str, rounds: int) -> bool:
    """Prints a row for each figure, and returns whether all goals are met."""
    bench = [fmsim, "bench", "fm", "--json", "--transport", transport]
    pairs = [(figures(bench), figures(mpirun(transport, peer))) for _ in range(rounds)]
    all_met = True
    for key, goal in GOALS[transport].items():
        ours, theirs = (statistics.median(pair[side][key] for pair in pairs) for side in (0, 1))
        ratio = theirs / ours if key.endswith("_ns") else ours / theirs
        met = goal is None or ratio >= goal
        all_met &= met
        verdict = "" if goal is None else f"{goal} {'met' if met else 'MISSED'}"
        print(f"{transport:<5}{key:<16}{ours:>14,.0f}{theirs:>14,.0f}{ratio:>8.2f}  {verdict}", flush=True)
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", default=str(HERE.parent.parent / "build/fmsim"))
    parser.add_argument("--transport", choices=GOALS, help="default: both")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        peer = f"{folder}/peer_mpi"
        subprocess.run(["mpicxx", "-O2", "-std=c++17", HERE / "peer_mpi.cc", "-o", peer], check=True)
        print(f"{'':<21}{'fmsim':>14}{'Open MPI':>14}{'better':>8}  goal")
        transports = [options.transport] if options.transport else list(GOALS)
        met = [compare(transport, options.fmsim, peer, options.rounds) for transport in transports]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
