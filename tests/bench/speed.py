#!/usr/bin/env python3
"""Measures fmsim's speed and memory against its goals, with each peer beside it in the same run.

Needs a built fmsim and a quiet machine with two cores. Times are of whole processes, and the median of the repeats.
A comparison whose peer is absent is skipped, and says so. Exits 1 if a goal is missed.
"""
import argparse
import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
K8, FAT_TREE, SHORT_FLOWS, WAN, ROCE = (HERE / "scenarios" / f"{name}.yaml"
                                        for name in ("fat-tree-k8", "fat-tree", "short-flows", "wan", "roce"))
NS3_REFERENCE = CHECKOUT / "tests/reference/ns3_reference.py"


class Skip(Exception):
    pass


@dataclass
class Run:
    seconds: float
    out: Path
    summary: dict[str, Any]

    @property
    def hops(self) -> int:
        return int(self.summary["packet_hops"])

    @property
    def rate(self) -> float:
        return self.hops / self.seconds

    @property
    def mb(self) -> float:
        return float(self.summary["run"]["peak_rss_bytes"]) / 1e6


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder, self.missed = options, folder, 0

    def timed(self, command: Sequence[str | Path]) -> tuple[float, str]:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - start, done.stdout

    def once(self, scenario: Path, ranks: int | None = 1, options: Sequence[str] = (), **sets: object) -> Run:
        out = Path(tempfile.mkdtemp(dir=self.folder))
        command = [self.options.fmsim, "run", scenario, "--quiet", "--out", out, *options]
        command += ["-n", str(ranks)] if ranks else []
        for key, value in sets.items():
            command += ["--set", f"{key.replace('__', '.')}={value}"]
        seconds, _ = self.timed(command)
        return Run(seconds, out, json.loads((out / "summary.json").read_text()))

    def medians(self, *cases: Callable[[], Run]) -> list[Run]:
        """Runs the cases in turn, so that a drift of the machine touches all alike."""
        rounds = [[case() for case in cases] for _ in range(self.options.repeats)]
        return [sorted(runs, key=attrgetter("seconds"))[len(runs) // 2] for runs in zip(*rounds)]

    def judge(self, what: str, value: float, detail: str, least: float | None = None,
              most: float | None = None) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        self.missed += not met
        goal = f">= {least}" if most is None else f"<= {most}"
        print(f"{'ok    ' if met else 'MISSED'} {what:<52}{value:8.2f}  {goal:<8} {detail}", flush=True)

    def against_ns3(self, what: str, scenario: Path) -> Run:
        tool = [self.options.python, NS3_REFERENCE]
        if subprocess.run([*tool, "--build-only"], capture_output=True).returncode:
            raise Skip("ns3_reference.py does not build; it needs libns3-dev libgsl-dev libsqlite3-dev python3-yaml")
        self.timed([*tool, scenario, "--out", self.folder / "ns3"])
        peer = json.loads((self.folder / "ns3/summary.json").read_text())
        ours, = self.medians(lambda: self.once(scenario))
        same_flows = peer["flows_completed"] == ours.summary["flows_completed"]
        if not same_flows or abs(peer["packet_hops"] / ours.hops - 1) > 0.05:
            sys.exit(f"{scenario}: ns-3 and fmsim did not do the same work")
        seconds = peer["run"]["wall_seconds"]
        self.judge(what, seconds / ours.seconds, f"{ours.seconds:.3f} s against {seconds:.1f} s", least=100)
        return ours

    def fat_tree(self) -> None:
        ours = self.against_ns3("k=8 fat-tree: times Debian's ns-3", K8)
        self.judge("k=8 fat-tree: MB", ours.mb, f"{ours.rate / 1e6:.1f} M packet-hops/s", most=40)

    def short_flows(self) -> None:
        """ns-3's side knows traces only, so both sides run the generated flows as one."""
        with open(self.once(SHORT_FLOWS).out / "flows.csv", newline="") as rows:
            lines = [f"{row['from']},{row['to']},{row['bytes']},{row['start_ns']}ns\n" for row in csv.DictReader(rows)]
        (self.folder / "trace.csv").write_text("from,to,size,start\n" + "".join(lines))
        scenario = self.folder / "trace.yaml"
        scenario.write_text(SHORT_FLOWS.read_text().split("traffic:")[0] +
                            "traffic: [{kind: trace, file: trace.csv}]\n")
        self.against_ns3(f"{len(lines):,} short flows: times Debian's ns-3", scenario)

    def htsim(self) -> None:
        if not self.options.htsim:
            raise Skip("give --htsim")
        ours, = self.medians(lambda: self.once(K8))
        with open(ours.out / "flows.csv", newline="") as rows:
            # htsim_roce reads starts as picoseconds.
            lines = [f"{row['from'][1:]}->{row['to'][1:]} id {int(row['flow']) + 1} "
                     f"start {round(float(row['start_ns']) * 1000)} size {row['bytes']}\n"
                     for row in csv.DictReader(rows)]
        (self.folder / "flows.cm").write_text(f"Nodes 128\nConnections {len(lines)}\n" + "".join(lines))
        options = "-strat ecmp_host -paths 1 -q 1000 -nodes 128 -linkspeed 100000 -mtu 1500 -hop_latency 1 -end 3000"
        command = [self.options.htsim, *options.split(), "-tm", "flows.cm"]
        seconds, output = sorted(self.timed(command) for _ in range(self.options.repeats))[self.options.repeats // 2]
        if output.count("finished at") != len(lines):
            sys.exit("htsim did not finish the same flows")
        self.judge("k=8 fat-tree: times htsim's RoCE", seconds / ours.seconds,
                   f"{ours.seconds:.3f} s against {seconds:.2f} s", least=10)

    def phold(self) -> None:
        if not self.options.ross:
            raise Skip("give --ross")
        for processes, end, goal in ((1024, 300, 10), (65536, 5, 25)):
            _, output = self.timed([self.options.ross, "--synch=1", f"--nlp={processes}", "--start-events=16",
                                    "--mean=2", "--remote=0.1", f"--end={end}", "--extramem=20480"])
            peer = float(re.findall(r"Event Rate \(events/sec\)\s+([\d.]+)", output)[0])
            command = [self.options.fmsim, "bench", "phold", "--lps", str(processes), "--json"]
            ours = statistics.median(json.loads(self.timed(command)[1])["events_per_s"]
                                     for _ in range(self.options.repeats))
            self.judge(f"PHOLD, {processes:,} processes: times ROSS", ours / peer,
                       f"{ours / 1e6:.1f} against {peer / 1e6:.2f} M events/s", least=goal)

    def ranks(self) -> None:
        def on_two_cores() -> Run:
            os.sched_setaffinity(0, sorted(allowed)[:2])
            try:
                return self.once(FAT_TREE, 8)
            finally:
                os.sched_setaffinity(0, allowed)

        allowed = os.sched_getaffinity(0)
        runs = self.medians(lambda: self.once(FAT_TREE), lambda: self.once(FAT_TREE, 2),
                            lambda: self.once(FAT_TREE, 2, ["--transport", "tcp"]), on_two_cores)
        if len({run.summary["digest"] for run in runs}) > 1:
            sys.exit("the rank counts disagree")
        one, shm, tcp, eight = (run.seconds for run in runs)
        self.judge("k=16: two ranks over shm, times one", one / shm, f"{shm:.2f} s against {one:.2f} s", least=1.8)
        self.judge("k=16: two ranks over tcp, times one", one / tcp, f"{tcp:.2f} s", least=1.6)
        self.judge("k=16: eight ranks on two cores, time over two's", eight / shm, f"{eight:.2f} s", most=1.5)

    def wire(self) -> None:
        frame_bytes = 20
        cases: list[tuple[str, Path, dict[str, str], int]]
        cases = [(each.stem, each, {}, 32) for each in (FAT_TREE, ROCE, SHORT_FLOWS, WAN)]
        for name, scenario, sets, most in (*cases, ("roce with HPCC", ROCE, {"defaults__rdma__cc": "hpcc"}, 56)):
            run = self.once(scenario, 2, ["--transport", "tcp", "--balance", "off"], **sets)
            first = set(run.summary["run"]["partition"][0])
            with open(run.out / "links.csv", newline="") as rows:
                crossed = sum(int(row["packets"]) for row in csv.DictReader(rows)
                              if (row["from"] in first) != (row["to"] in first))
            sent = [rank["transports"]["tcp"] for rank in run.summary["run"]["per_rank"]]
            total = sum(each["bytes_sent"] + frame_bytes * each["messages_sent"] for each in sent)
            self.judge(f"{name}: bytes over tcp for a packet", total / crossed, f"{crossed:,} crossed", most=most)

    def other_networks(self) -> None:
        tree, wan, roce = self.medians(*(partial(self.once, each) for each in (K8, WAN, ROCE)))
        for name, run, goal in (("WAN", wan, 0.5), ("RoCE with PFC", roce, 0.75)):
            self.judge(f"{name}: packet-hops/s over the fat-tree's", run.rate / tree.rate,
                       f"{run.rate / 1e6:.1f} against {tree.rate / 1e6:.1f} M/s", least=goal)

    def linux_preset(self) -> None:
        plain, linux = self.medians(partial(self.once, K8), partial(self.once, K8, defaults__tcp__preset="linux"))
        self.judge("preset linux: packet-hops/s over plain TCP's", linux.rate / plain.rate,
                   f"{linux.rate / 1e6:.1f} against {plain.rate / 1e6:.1f} M/s", least=0.7)

    def large(self) -> None:
        one = self.once(FAT_TREE, topology__k=96, traffic__all__size="15KB")
        self.judge("k=96: seconds on one rank", one.seconds, f"{one.hops / 1e6:.0f} M packet-hops", most=30)
        self.judge("k=96: MB on one rank", one.mb, "", most=1000)

    def growth(self) -> None:
        few, many = self.medians(partial(self.once, SHORT_FLOWS),
                                 partial(self.once, SHORT_FLOWS, traffic__all__count=100000,
                                         traffic__all__stop="30ms"))
        self.judge("ten times the flows: times the time", many.seconds / few.seconds, f"{many.seconds:.2f} s", most=12)
        endless = partial(self.once, FAT_TREE, topology__k=8, traffic__all__size="1000GB")
        short, long = self.medians(*(partial(endless, duration=each) for each in ("1ms", "10ms")))
        self.judge("ten times the duration: times the time", long.seconds / short.seconds, f"{long.seconds:.2f} s",
                   most=12)
        self.judge("ten times the duration: times the memory", long.mb / short.mb, f"{long.mb:.0f} MB", most=1.05)
        small, large = self.medians(*(partial(self.once, FAT_TREE, topology__k=k) for k in (8, 18)))
        self.judge("eleven times the hosts: times the time per hop", small.rate / large.rate,
                   f"{1e9 / large.rate:.0f} against {1e9 / small.rate:.0f} ns", most=2)

    def chosen_ranks(self) -> None:
        for scenario in (K8, SHORT_FLOWS, WAN, ROCE, CHECKOUT / "scenarios/examples/dumbbell.yaml"):
            one, chosen = self.medians(lambda: self.once(scenario), lambda: self.once(scenario, ranks=None))
            self.judge(f"without -n, {scenario.stem}: time over one rank's", chosen.seconds / one.seconds,
                       f"{chosen.summary['run']['ranks']} chosen", most=1.1)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def run_parts(kind: type[Bench], parts: list[str], parser: argparse.ArgumentParser) -> int:
    """Each part is a method. Returns the exit status."""
    parser.add_argument("--fmsim", type=absolute, default=CHECKOUT / "build/fmsim")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = kind(options, Path(folder))
        for part in options.only:
            try:
                getattr(bench, part)()
            except Skip as reason:
                print(f"skip   {part}: {reason}", flush=True)
    return 1 if bench.missed else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="/usr/bin/python3", help="a Python that has PyYAML")
    parser.add_argument("--htsim", type=absolute, help="htsim's htsim_roce")
    parser.add_argument("--ross", type=absolute, help="ROSS's phold")
    return run_parts(Bench, ["fat_tree", "short_flows", "htsim", "phold", "ranks", "wire", "other_networks",
                             "linux_preset", "large", "growth", "chosen_ranks"], parser)


if __name__ == "__main__":
    sys.exit(main())
