#!/usr/bin/env python3
"""Measures what 1,000 link failures cost: the CPU time of a whole run with them, over that of the run without.

Short flows arrive throughout, so that the traffic goes on whatever fails. Each line also gives the ratio of the
packet-hops, since a run that does less is quicker for that reason. Exits 1 if a ratio of times is over the goal.
"""
import argparse
import json
import math
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent.parent
GOAL = 2
DURATION_US = 20_000

Pair = tuple[str, str]


@dataclass
class Network:
    topology: dict[str, Any]
    fabric_links: list[Pair]
    host_links: list[Pair]
    flows: int  # Enough for some seconds.


def fat_tree(k: int) -> Network:
    half = k // 2
    fabric = [(f"edge{edge}", f"agg{edge // half * half + i}") for edge in range(k * half) for i in range(half)]
    fabric += [(f"agg{agg}", f"core{agg % half * half + i}") for agg in range(k * half) for i in range(half)]
    hosts = [(f"h{host}", f"edge{host // half}") for host in range(k * half * half)]
    return Network({"generator": "fat-tree", "k": k}, fabric, hosts, 100_000)


def listed(switches: int, delays_us: dict[tuple[int, int], float], flows: int, draw: random.Random) -> Network:
    """With a host on each switch, and weights from 1 to 100."""
    hosts = [(f"h{i}", f"s{i}") for i in range(switches)]
    links = [{"between": pair} for pair in hosts]
    fabric = [{"between": (f"s{a}", f"s{b}"), "delay": f"{delay:.6f}us", "weight": draw.randint(1, 100)}
              for (a, b), delay in delays_us.items()]
    topology = {"hosts": [host for host, _ in hosts], "switches": [switch for _, switch in hosts],
                "links": [*links, *fabric]}
    return Network(topology, [(f"s{a}", f"s{b}") for a, b in delays_us], hosts, flows)


def random_regular(switches: int) -> Network:
    """Four random cycles through all switches: degree 8, but for the few links that are drawn twice."""
    draw = random.Random(1)
    delays = {}
    for _ in range(4):
        cycle = draw.sample(range(switches), switches)
        for a, b in zip(cycle, cycle[1:] + cycle[:1]):
            delays[min(a, b), max(a, b)] = draw.uniform(1, 5)
    return listed(switches, delays, 80_000, draw)


def wide_area(switches: int) -> Network:
    """Like a map of the Topology Zoo: places in a plane, three links for two places, and long paths."""
    draw = random.Random(1)
    places = [(draw.random(), draw.random()) for _ in range(switches)]
    delays = {}
    for new in range(1, switches):
        nearest = sorted(range(new), key=lambda old: math.dist(places[new], places[old]))
        for old in nearest[:1 + new % 2]:
            delays[old, new] = 1 + 50 * math.dist(places[new], places[old])
    return listed(switches, delays, 40_000, draw)


def torus(side: int) -> Network:
    fabric = [(f"s{y * side + x}", f"s{(y + dy) % side * side + (x + dx) % side}")
              for y in range(side) for x in range(side) for dx, dy in ((1, 0), (0, 1))]
    hosts = [(f"h{i}", f"s{i}") for i in range(side * side)]
    return Network({"generator": "torus", "dimensions": [side, side]}, fabric, hosts, 20_000)


def failures(links: list[Pair], count: int, return_after_us: float | None) -> list[dict[str, Any]]:
    events = []
    for number, link in enumerate(random.Random(2).sample(links, count)):
        at = DURATION_US * (number + 0.5) / count
        events.append({"at": f"{at:.3f}us", "link_down": link})
        if return_after_us:
            events.append({"at": f"{at + return_after_us:.3f}us", "link_up": link})
    return events


def run(fmsim: Path, scenario: dict[str, Any]) -> tuple[float, int]:
    """The CPU time and the packet-hops."""
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "failures.yaml"), Path(folder, "out")
        file.write_text(json.dumps(scenario))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([fmsim, "run", file, "-n", "1", "--quiet", "--out", out], check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return seconds, json.loads((out / "summary.json").read_text())["packet_hops"]


def scenarios(network: Network, metric: str, count: int) -> dict[str, dict[str, Any]]:
    """The first has no failures."""
    def scenario(events: list[dict[str, Any]], convergence: str = "0s") -> dict[str, Any]:
        return {"duration": f"{DURATION_US}us", "defaults": {"link": {"rate": "100Gbps", "delay": "1us"}},
                "topology": network.topology, "routing": {"metric": metric, "convergence": convergence},
                "traffic": [{"kind": "flows", "sizes": "100KB", "count": network.flows}], "events": events}

    return {"none": scenario([]),
            "fabric links": scenario(failures(network.fabric_links, count, None)),
            "fabric links, back, convergence": scenario(failures(network.fabric_links, count, 205), "7us"),
            "host links, back": scenario(failures(network.host_links, count, 205))}


NETWORKS: dict[str, tuple[Callable[[], Network], list[str]]] = {
    "fat-tree": (lambda: fat_tree(32), ["hops", "delay"]),
    "random": (lambda: random_regular(3000), ["hops", "delay", "weight"]),
    "wide-area": (lambda: wide_area(3000), ["hops", "delay", "weight"]),
    "torus": (lambda: torus(60), ["hops"]),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", type=Path, default=CHECKOUT / "build/fmsim")
    parser.add_argument("--failures", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    options = parser.parse_args()
    missed = False
    for name in options.only:
        build, metrics = NETWORKS[name]
        network = build()
        for metric in metrics:
            cases = scenarios(network, metric, options.failures)
            # The cases run in turn, so that a drift of the machine touches all alike.
            rounds = [[run(options.fmsim, case) for case in cases.values()] for _ in range(options.repeats)]
            (plain_seconds, plain_hops), *medians = (statistics.median_low(runs) for runs in zip(*rounds))
            for case, (seconds, hops) in zip(list(cases)[1:], medians):
                ratio = seconds / plain_seconds
                missed |= ratio > GOAL
                print(f"{'MISSED' if ratio > GOAL else 'ok':<7}{f'{name}, {metric}: {case}':<52}{ratio:5.2f}  "
                      f"{seconds:.2f} s against {plain_seconds:.2f} s, packet-hops {hops / plain_hops:.2f}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
