"""Runs the wired scripts of Debian's ns2-examples with plain ns and with `fmsim launch --ns2`, and compares them.

A script counts if it needs no arguments, has a link, comes to `$ns run`, and plain ns ends it within the CPU limit
without crashing. Wireless and satellite scripts are left out, and so are emulations, which open real devices. Most
scripts end by starting nam or xgraph. Where those are not installed, that error is part of the output to be compared.
"""

import argparse
import gzip
import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path("/usr/share/doc/ns2/examples/tcl")
NOT_WIRED = re.compile(
    rb"(?i:wireless|mobilenode)|Sat/|satNodeType|adhocRouting|create-god|\bRealTime\b|Network/|Agent/Tap")
FALL_BACK = "fmsim: running on one rank, because "
# Ends with status 42 in place of the run, if there is a link.
PROBE = """
Simulator instproc run {} { exit [expr {[$self array size link_] > 0 ? 42 : 0}] }
set argv0 [lindex $argv 0]; set argv {}; set argc 0
source $argv0
"""


@dataclass
class Outcome:
    status: int
    out: bytes
    err: str
    files: dict[str, str]


def unpack(copy: Path) -> None:
    """The scripts read their neighbours, some of which Debian has compressed."""
    shutil.copytree(EXAMPLES, copy, ignore=shutil.ignore_patterns("test", "mobility"), ignore_dangling_symlinks=True)
    for packed in list(copy.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()


def run(command: list[str], folder: Path, cpu_seconds: int) -> Outcome | None:
    """Gives None if the command hangs. It takes away the files that the command made."""
    command = ["prlimit", f"--cpu={cpu_seconds}", "--core=0", *command]
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, start_new_session=True, env={**os.environ, "DISPLAY": ""}) as process:
        try:
            out, err = process.communicate(timeout=60 * cpu_seconds)
            outcome = Outcome(process.returncode, out, err.decode(errors="replace"), {})
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            outcome = None
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        if outcome and before.get(path) != path.stat().st_mtime_ns:
            outcome.files[str(path.relative_to(folder))] = hashlib.sha256(path.read_bytes()).hexdigest()
        if path not in before:
            path.unlink()
    return outcome


def judge(script: Path, launch: list[str], probe: Path, limit: int) -> tuple[str, str] | None:
    """The verdict and its details, or None for a script that does not count."""
    plain_command = ["ns", script.name]
    probed = run(["ns", str(probe), script.name], script.parent, limit)
    plain = run(plain_command, script.parent, limit) if probed and probed.status == 42 else None
    if not plain or plain.status < 0:
        return None
    ours = run(launch + plain_command, script.parent, 5 * limit)
    if not ours:
        return "DIFFERS", "it hangs"
    said = [line for line in ours.err.splitlines(keepends=True) if line.startswith("fmsim: ")]
    reason = next((line[len(FALL_BACK):].strip() for line in said if line.startswith(FALL_BACK)), "")
    ours.err = "".join(line for line in ours.err.splitlines(keepends=True) if line not in said)
    verdict = "one rank" if reason else "parallel"
    if ours == plain:
        return verdict, reason
    if run(plain_command, script.parent, 5 * limit) != plain:
        return verdict, f"{reason} [plain ns does not repeat itself]"
    parts = [part for part in ("status", "out", "err") if getattr(ours, part) != getattr(plain, part)]
    parts += sorted({name for name, _ in ours.files.items() ^ plain.files.items()})
    return "DIFFERS", f"{', '.join(parts)} {said}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fmsim", type=Path)
    parser.add_argument("scripts", nargs="*", help="under tcl/ex; by default all")
    parser.add_argument("-n", "--ranks", default="2")
    parser.add_argument("--limit", type=int, default=10, help="CPU seconds for plain ns")
    options = parser.parse_args()
    launch = [str(options.fmsim.resolve()), "launch", "-n", options.ranks, "--ns2", "--"]
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        probe, folder = Path(name, "probe.tcl"), Path(name, "tcl/ex")
        probe.write_text(PROBE)
        unpack(folder.parent)
        for script in [folder / name for name in options.scripts] or sorted(folder.rglob("*.tcl")):
            if NOT_WIRED.search(script.read_bytes()):
                continue
            if result := judge(script, launch, probe, options.limit):
                verdicts[result[0]] += 1
                print(f"{result[0]:9} {script.relative_to(folder)} {result[1]}", flush=True)
    print(f"{verdicts.total()} scripts:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    return 1 if verdicts["DIFFERS"] else 0


if __name__ == "__main__":
    sys.exit(main())
