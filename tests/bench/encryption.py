#!/usr/bin/env python3
"""Times the k=16 fat-tree on two network namespaces, with and without encryption in turns.

Needs root, a built fmsim and a quiet machine with two cores. Exits 1 if encryption takes more than 15% longer.
"""
import argparse
import json
import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
GOAL = 1.15
MACHINES = """
mount -t tmpfs tmpfs /run
ip netns add m0
ip netns add m1
ip link add eth0 netns m0 type veth peer name eth0 netns m1
for n in 0 1; do
    ip -n m$n address add 10.77.0.$((n + 1))/24 dev eth0
    ip -n m$n link set eth0 up
    ip -n m$n link set lo up
done
"""


def run_once(fmsim: Path, encrypt: str, out: Path) -> tuple[float, str]:
    """Returns the seconds from the start of both ranks to their end, and the digest."""
    command = [str(fmsim), "run", str(HERE / "scenarios/fat-tree.yaml"), "--out", str(out), "--force", "--quiet",
               "--transport", "tcp", "--encrypt", encrypt, "-n", "2", "--coordinator", "10.77.0.1:7000"]
    environment = dict(os.environ, FMSIM_JOB_KEY=secrets.token_hex(16))
    start = time.perf_counter()
    ranks = [subprocess.Popen(["ip", "netns", "exec", f"m{rank}", *command, "--rank", str(rank)], env=environment)
             for rank in (0, 1)]
    if any([rank.wait() for rank in ranks]):
        sys.exit("the run failed")
    return time.perf_counter() - start, json.loads((out / "summary.json").read_text())["digest"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", default=HERE.parents[1] / "build/fmsim", type=Path)
    parser.add_argument("--rounds", type=int, default=25)
    options = parser.parse_args()
    if os.getpid() != 1:
        # The machines vanish with these namespaces.
        private = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        return subprocess.run([*private, sys.executable, *sys.argv]).returncode

    subprocess.run(["sh", "-ec", MACHINES], check=True)
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[run_once(options.fmsim, encrypt, Path(folder) / encrypt) for encrypt in ("on", "off")]
                  for _ in range(options.rounds)]
    if len({digest for pair in rounds for _, digest in pair}) != 1:
        sys.exit("the runs differ in their digests")
    encrypted, plain = (statistics.median(seconds for seconds, _ in side) for side in zip(*rounds))
    met = encrypted / plain <= GOAL
    print(f"encrypted {encrypted:.3f} s, unencrypted {plain:.3f} s: {encrypted / plain:.3f} times as long; "
          f"the goal of {GOAL} is {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
