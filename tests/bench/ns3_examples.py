#!/usr/bin/env python3
"""Runs ns-3 programs by themselves and under `fmsim launch --ns3`, and compares their output and files.

Prints a line for each: whether it ran in parallel, or why not. Exits 1 if one differs.
"""
import argparse
import collections
import hashlib
import os
import pathlib
import re
import resource
import shlex
import subprocess
import sys
import tempfile

FALL_BACK = "fmsim: running on one rank, because "
ADDRESS = re.compile("0x[0-9a-f]{12}")  # As ns-3's logging prints them.
NO_LINK = ("no point-to-point link", "without running a simulation")


def run(command: list[str], options: argparse.Namespace) -> tuple[dict[str, str] | None, str]:
    """Digests of all that the command left, unless it ran out of time, and why it fell back."""
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (options.cpu_seconds, options.cpu_seconds))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for entry in options.link:
            os.symlink(entry.resolve(), folder / entry.name)
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, preexec_fn=limit)
        left = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    lines = done.stderr.decode(errors="replace").splitlines()
    reason = "".join(line.removeprefix(FALL_BACK) for line in lines if line.startswith(FALL_BACK))
    log = "\n".join(ADDRESS.sub("", line) for line in lines if not line.startswith("fmsim:"))
    left |= {"standard output": done.stdout, "standard error": log.encode(), "status": str(done.returncode).encode()}
    if done.returncode == -9 or "signal 9" in reason:
        return None, reason
    return {name: hashlib.sha256(content).hexdigest() for name, content in left.items()}, reason


def judge(program: list[str], options: argparse.Namespace) -> tuple[str, str]:
    launch = [str(options.fmsim.resolve()), "launch", "--ns3", "-n", options.ranks, "--"]
    launched, reason = run(launch + program, options)
    kind = "parallel" if not reason else "no link to cut" if any(text in reason for text in NO_LINK) else "one rank"
    plain = run(program, options)[0] if launched else None
    if launched is None or plain is None:
        return f"{kind}, out of time", reason
    differences = {name for name, _ in launched.items() ^ plain.items()}
    if differences:
        # Some print the wall clock or uninitialised bytes, or name their files by the time.
        again = run(program, options)[0] or {}
        if again.keys() != plain.keys():
            differences &= plain.keys()
        if again != plain and differences <= {name for name, _ in again.items() ^ plain.items()}:
            return f"{kind}, unrepeatable", f"{reason} {sorted(differences)[:4]}"
        return "WRONG", f"{reason} {sorted(differences)[:4]}"
    return kind, reason


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", help="each a path, with any arguments in the same word")
    parser.add_argument("--fmsim", type=pathlib.Path, default="build/fmsim")
    parser.add_argument("--ranks", default="2")
    parser.add_argument("--cpu-seconds", type=int, default=600, help="for each process")
    parser.add_argument("--link", type=pathlib.Path, action="append", default=[], help="a folder that they read")
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    for text in options.programs:
        path, *arguments = shlex.split(text)
        verdict, detail = judge([os.path.abspath(path), *arguments], options)
        counts[verdict] += 1
        print(f"{os.path.basename(path):42} {verdict}{': ' if detail else ''}{detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()))
    return "WRONG" in counts


if __name__ == "__main__":
    sys.exit(main())
