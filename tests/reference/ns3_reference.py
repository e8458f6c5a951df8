#!/usr/bin/env python3
"""Runs an fmsim scenario in ns-3.37, and writes flows.csv, links.csv and summary.json.

Knows explicit, fat-tree and leaf-spine topologies; droptail, red and codel queues; cbr, tcp and
CSV trace traffic. Anything else is refused (exit 2). A column ns-3 cannot tell is left empty; on
generated topologies, where speed counts, that includes TCP's sent_packets and retransmits.
run.wall_seconds includes run.setup_seconds; neither includes compiling or reading the YAML.
"""

import argparse
import csv
import hashlib
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml

# A mapping of the scenario, or a row of a table.
Fields = dict[str, Any]
# The hosts, and the ends of each link.
Graph = tuple[list[str], list[tuple[str, str]]]

SOURCE = Path(__file__).resolve().with_suffix(".cc")
# Debian's pkg-config files put a stray ';' in the flags, so the libraries are named here.
FLAGS = ["-std=c++17", "-O2"]
LIBRARIES = [f"-lns3-{m}" for m in ("internet", "point-to-point", "traffic-control", "network", "core")]

PICOSECONDS = {"ps": 1, "ns": 10**3, "us": 10**6, "µs": 10**6, "ms": 10**9, "s": 10**12, "min": 60 * 10**12}
BITS_PER_SECOND = {prefix + unit: 1000**power for unit in ("bps", "b/s")
                   for power, prefix in enumerate(("", "K", "M", "G", "T"))} | {"kbps": 1000, "kb/s": 1000}
BYTES = {"": 1, "B": 1, "KB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}

LINK_DEFAULTS = {"rate": "10Gbps", "delay": "1us", "overhead": "0B", "loss": 0, "queue": {
    "kind": "droptail", "limit": "1000p", "ecn_threshold": "0p", "ecn": False,
    "min_threshold": "5p", "max_threshold": "15p", "max_probability": 0.1, "weight": 0.002,
    "target": "5ms", "interval": "100ms"}}
TCP_DEFAULTS = {"cc": "cubic", "mss": "1460B", "initial_cwnd": 10, "min_rto": "200ms", "sack": True,
                "delayed_ack": False, "window": 0}
CONGESTION_CONTROLS = {"newreno": "ns3::TcpNewReno", "cubic": "ns3::TcpCubic", "dctcp": "ns3::TcpDctcp",
                       "linux-reno": "ns3::TcpLinuxReno"}
RED_MEAN_PACKET_BYTES = 1500

FLOW_COLUMNS = ("flow kind from to bytes start_ns finish_ns fct_ns slowdown sent_packets delivered_packets "
                "delivered_bytes dropped_packets retransmits mean_delay_ns max_delay_ns").split()
LINK_COLUMNS = "from to packets bytes drops marks max_queue_bytes utilization".split()


class Unsupported(Exception):
    """The scenario is wrong, or asks for more than this tool does."""


def quantity(text: object, units: dict[str, int]) -> int:
    match = re.fullmatch(r"([\d.]+(?:[eE][-+]?\d+)?) ?(\S*)", str(text).strip())
    if not match or (match[2] not in units and Fraction(match[1]) != 0):
        raise Unsupported(f"cannot read {text!r}")
    return round(Fraction(match[1]) * units.get(match[2], 0))


def queue_size(text: object) -> tuple[int, str]:
    """Returns the number and ns-3's unit, 'p' or 'B'."""
    return (quantity(text, {"p": 1}), "p") if str(text).endswith("p") else (quantity(text, BYTES), "B")


def nanoseconds(picoseconds: int) -> str:
    return f"{picoseconds // 1000}.{picoseconds % 1000:03}".rstrip("0").rstrip(".")


def check_keys(mapping: Fields, known: Iterable[str]) -> None:
    if unknown := sorted(set(mapping) - set(known)):
        raise Unsupported(f"unsupported key: {', '.join(unknown)}")


def overlay(base: Fields, changes: Fields, also: Iterable[str] = ()) -> Fields:
    check_keys(changes, [*base, *also])
    return base | {key: overlay(base[key], value) if isinstance(base.get(key), dict) else value
                   for key, value in changes.items()}


def fat_tree(k: int) -> Graph:
    half = k // 2
    hosts = [f"h{i}" for i in range(k * half * half)]
    pairs = [(host, f"edge{i // half}") for i, host in enumerate(hosts)]
    for i in range(k * half):
        pairs += [(f"edge{i}", f"agg{i - i % half + j}") for j in range(half)]
        pairs += [(f"agg{i}", f"core{i % half * half + j}") for j in range(half)]
    return hosts, pairs


def leaf_spine(leaves: int, spines: int, hosts_per_leaf: int) -> Graph:
    hosts = [f"h{i}" for i in range(leaves * hosts_per_leaf)]
    pairs = [(host, f"leaf{i // hosts_per_leaf}") for i, host in enumerate(hosts)]
    return hosts, pairs + [(f"leaf{i}", f"spine{j}") for i in range(leaves) for j in range(spines)]


GENERATORS: dict[str, tuple[Callable[..., Graph], list[str]]] = {
    "fat-tree": (fat_tree, ["k"]), "leaf-spine": (leaf_spine, ["leaves", "spines", "hosts_per_leaf"])}


class Scenario:
    """A scenario with its generators, traces and defaults expanded."""

    def __init__(self, path: Path) -> None:
        document = yaml.safe_load(path.read_text())
        check_keys(document, ["version", "name", "seed", "duration", "defaults", "topology", "traffic"])
        defaults = overlay({"link": LINK_DEFAULTS, "tcp": TCP_DEFAULTS}, document.get("defaults", {}))
        self.name = document.get("name", path.stem)
        self.seed = document.get("seed", 1)
        self.duration = quantity(document.get("duration", 0), PICOSECONDS)
        self.generated = "generator" in document["topology"]
        self.read_topology(document["topology"], defaults["link"])
        self.flows = [flow for entry in document["traffic"]
                      for flow in self.read_traffic(entry, defaults["tcp"], path.parent)]

    def read_topology(self, topology: Fields, defaults: Fields) -> None:
        if self.generated:
            if topology["generator"] not in GENERATORS:
                raise Unsupported(f"unsupported generator: {topology['generator']}")
            generate, keys = GENERATORS[topology["generator"]]
            check_keys(topology, ["generator", *keys])
            self.hosts, pairs = generate(*(topology[key] for key in keys))
            self.switches = list(dict.fromkeys(upper for _, upper in pairs))
            links = [{"between": pair} for pair in pairs]
        else:
            check_keys(topology, ["hosts", "switches", "links"])
            self.hosts, self.switches = topology.get("hosts", []), topology.get("switches", [])
            links = topology["links"]
        self.number = {name: i for i, name in enumerate(self.hosts + self.switches)}
        self.links = [overlay(defaults, link, ["between"]) for link in links]
        if any(link["loss"] for link in self.links):
            raise Unsupported("random loss is unsupported")
        if any(quantity(link["overhead"], BYTES) != 2 for link in self.links):
            print("warning: ns-3's links always have an overhead of 2B", file=sys.stderr)

    def read_traffic(self, entry: Fields, tcp_defaults: Fields, folder: Path) -> Iterator[Fields]:
        if entry["kind"] == "cbr":
            check_keys(entry, ["kind", "from", "to", "rate", "size", "start", "stop"])
            yield self.cbr_flow(entry)
        elif entry["kind"] == "tcp":
            yield self.tcp_flow(overlay(tcp_defaults, entry, ["kind", "from", "to", "size", "start"]))
        elif entry["kind"] == "trace":
            settings = overlay(tcp_defaults, entry, ["kind", "file"])
            with open(folder / entry["file"], newline="") as rows:
                yield from (self.tcp_flow(settings | row) for row in csv.DictReader(rows))
        else:
            raise Unsupported(f"unsupported traffic kind: {entry['kind']}")

    def cbr_flow(self, entry: Fields) -> Fields:
        start = quantity(entry.get("start", 0), PICOSECONDS)
        stop = quantity(entry["stop"], PICOSECONDS) if "stop" in entry else self.duration
        size, rate = quantity(entry["size"], BYTES), quantity(entry["rate"], BITS_PER_SECOND)
        packets = math.ceil(Fraction((stop - start) * rate, size * 8 * 10**12))
        if packets <= 0:
            raise Unsupported("a cbr flow sends nothing")
        return {"kind": "cbr", "from": entry["from"], "to": entry["to"], "start": start,
                "bytes": size * packets, "plan": [size, rate, packets]}

    def tcp_flow(self, entry: Fields) -> Fields:
        size = quantity(entry.get("size", 0), BYTES)
        if not size and not self.duration:
            raise Unsupported("a tcp flow without a size needs a duration")
        if entry["cc"] not in CONGESTION_CONTROLS:
            raise Unsupported(f"unsupported cc: {entry['cc']}")
        return {"kind": "tcp", "from": entry["from"], "to": entry["to"], "bytes": size,
                "start": quantity(entry.get("start", 0), PICOSECONDS),
                "plan": [size, CONGESTION_CONTROLS[entry["cc"]], quantity(entry["mss"], BYTES),
                         entry["initial_cwnd"], quantity(entry["window"], BYTES),
                         quantity(entry["min_rto"], PICOSECONDS), int(entry["sack"]), int(entry["delayed_ack"])]}

    def plan(self) -> str:
        """The text that read_plan in the C++ program reads."""
        lines: list[Sequence[object]]
        lines = [[self.duration, len(self.number), len(self.links), len(self.flows)],
                 [0] * len(self.hosts) + [1] * len(self.switches)]
        for link in self.links:
            lines.append([*(self.number[end] for end in link["between"]), quantity(link["rate"], BITS_PER_SECOND),
                          quantity(link["delay"], PICOSECONDS), *queue_plan(link["queue"])])
        for flow in self.flows:
            lines.append([int(flow["kind"] == "tcp"), self.number[flow["from"]], self.number[flow["to"]],
                          flow["start"], *flow["plan"]])
        return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def queue_plan(queue: Fields) -> list[object]:
    if queue["kind"] not in ("droptail", "red", "codel"):
        raise Unsupported(f"unsupported queue kind: {queue['kind']}")
    limit, ecn, low, high = (queue_size(queue[key])
                             for key in ("limit", "ecn_threshold", "min_threshold", "max_threshold"))
    if queue["kind"] == "red" and not limit[1] == low[1] == high[1]:
        raise Unsupported("ns-3's RED needs its limit and thresholds in the same unit")
    return [queue["kind"], "%d%s" % limit, "%d%s" % ecn, int(queue["ecn"]), low[0], high[0],
            queue["max_probability"], queue["weight"], RED_MEAN_PACKET_BYTES,
            quantity(queue["target"], PICOSECONDS), quantity(queue["interval"], PICOSECONDS)]


def build() -> Path:
    text = b"".join(file.read_bytes() for file in [SOURCE, *sorted(SOURCE.parent.glob("ns3/*.h"))])
    digest = hashlib.sha256(text + repr(FLAGS + LIBRARIES).encode()).hexdigest()[:16]
    program = Path(tempfile.gettempdir(), f"ns3_reference-{os.getuid()}-{digest}")
    if not program.exists():
        partial = program.with_suffix(f".{os.getpid()}")
        subprocess.run(["g++", *FLAGS, f"-I{SOURCE.parents[2]}", SOURCE, "-o", partial, *LIBRARIES], check=True)
        partial.replace(program)
    return program


def flow_row(index: int, flow: Fields, counters: list[str]) -> Fields:
    finish, sent, delivered, delivered_bytes, dropped, retransmits, mean_delay, max_delay = map(int, counters)
    row = {"flow": index, "kind": flow["kind"], "from": flow["from"], "to": flow["to"],
           "bytes": flow["bytes"] or "", "start_ns": nanoseconds(flow["start"]),
           "delivered_bytes": delivered_bytes, "dropped_packets": dropped}
    if finish >= 0:
        row |= {"finish_ns": nanoseconds(finish), "fct_ns": nanoseconds(finish - flow["start"])}
    if sent:
        row |= {"sent_packets": sent, "retransmits": retransmits}
    if flow["kind"] == "cbr":
        row["delivered_packets"] = delivered
    if delivered:
        row |= {"mean_delay_ns": nanoseconds(mean_delay), "max_delay_ns": nanoseconds(max_delay)}
    return row


def link_row(link: Fields, ends: list[str], counters: list[str], simulated: int) -> Fields:
    row: Fields = dict(zip(LINK_COLUMNS, [*ends, *map(int, counters)]))
    capacity_bits = quantity(link["rate"], BITS_PER_SECOND) * simulated / 10**12
    return row | {"utilization": f"{row['bytes'] * 8 / capacity_bits:.6f}" if simulated else ""}


def write_csv(path: Path, columns: list[str], rows: list[Fields]) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_results(scenario: Scenario, output: str, folder: Path) -> None:
    lines: dict[str, list[list[str]]] = {"flow": [], "link": [], "run": []}
    for kind, *fields in map(str.split, output.splitlines()):
        lines[kind].append(fields)
    simulated, events, setup_seconds, wall_seconds, peak_rss = lines["run"][0]
    flows = [flow_row(i, *pair) for i, pair in enumerate(zip(scenario.flows, lines["flow"]))]
    directions = [(link, link["between"][::step]) for link in scenario.links for step in (1, -1)]
    links = [link_row(*direction, counters, int(simulated))
             for direction, counters in zip(directions, lines["link"])]
    summary = {"source": "ns-3.37", "name": scenario.name, "seed": scenario.seed,
               "nodes": len(scenario.number), "links": len(scenario.links), "flows": len(flows),
               "flows_completed": sum("fct_ns" in row for row in flows),
               "packets_dropped": sum(row["drops"] for row in links),
               "packet_hops": sum(row["packets"] for row in links), "simulated_ns": int(simulated) / 1000,
               "run": {"events": int(events), "setup_seconds": float(setup_seconds),
                       "wall_seconds": float(wall_seconds), "peak_rss_bytes": int(peak_rss)}}
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(folder / "flows.csv", FLOW_COLUMNS, flows)
    write_csv(folder / "links.csv", LINK_COLUMNS, links)
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenario", nargs="?", type=Path)
    parser.add_argument("--out", type=Path, metavar="DIR")
    parser.add_argument("--build-only", action="store_true", help="compile, and print the program's path")
    parser.add_argument("--seed", type=int, help="override the scenario's seed")
    parser.add_argument("--ns3", action="append", default=[], metavar="KEY=VALUE",
                        help="an ns-3 option, such as ns3::TcpCubic::HyStart=true or globalRouting=true")
    parser.add_argument("--program", type=Path, help="use this build of ns3_reference.cc")
    args = parser.parse_args()
    if args.build_only:
        print(build())
        return 0
    if not args.scenario or not args.out:
        parser.error("a scenario and --out are needed")
    try:
        scenario = Scenario(args.scenario)
        plan = scenario.plan()
    except KeyError as error:
        parser.exit(2, f"{args.scenario}: missing key or unknown node {error}\n")
    except (Unsupported, OSError, yaml.YAMLError) as error:
        parser.exit(2, f"{args.scenario}: {error}\n")
    if args.seed is not None:
        scenario.seed = args.seed
    options = [f"RngRun={scenario.seed}", f"countSegments={int(not scenario.generated)}", *args.ns3]
    run = subprocess.run([args.program or build(), *(f"--{option}" for option in options)],
                         input=plan, stdout=subprocess.PIPE, text=True)
    if run.returncode:
        parser.exit(1, f"ns-3 failed with status {run.returncode}\n")
    write_results(scenario, run.stdout, args.out)
    return 0


if __name__ == "__main__":
    sys.exit(main())
