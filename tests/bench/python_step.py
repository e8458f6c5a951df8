#!/usr/bin/env python3
"""Measures what a step of fmsim.Simulation costs beyond its events. Run it with PYTHONPATH=build/python.

A scenario runs in many short steps, and again in one call. The difference in time is shared among the steps. The
actions leave both runs the same packets, which the digests must confirm. Exits 1 if a step is over the goal.
"""
import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import fmsim

GOAL_US = 20
WINDOW_BYTES = 30_000


@dataclass
class Network:
    topology: dict[str, Any]
    pairs: list[tuple[int, int]]
    link: tuple[str, str]


NETWORKS = {
    "dumbbell": Network({"generator": "dumbbell"}, [(0, 2), (1, 3)], ("left", "right")),
    "fat-tree, k=8": Network({"generator": "fat-tree", "k": 8}, [(host, host + 64) for host in range(0, 64, 8)],
                             ("edge0", "agg0")),
}

Step = Callable[[fmsim.Simulation, Network, int], object]


def only_run(simulation: fmsim.Simulation, network: Network, number: int) -> None:
    pass


def read_and_set_window(simulation: fmsim.Simulation, network: Network, number: int) -> int:
    # A window of whole packets is the same with one more byte, but the action is a change.
    simulation.flow(0).set_window(WINDOW_BYTES + number % 2)
    return simulation.link(*network.link).queue_bytes


def read_and_set_link(simulation: fmsim.Simulation, network: Network, number: int) -> int:
    # Likewise, one more bit a second shortens no packet by a picosecond.
    simulation.set_link(*network.link, rate=10**10 + number % 2)
    return simulation.link(*network.link).queue_bytes


def timed(network: Network, steps: int, step_us: int, step: Step) -> tuple[float, str]:
    """The seconds, and the digest."""
    traffic = [{"kind": "tcp", "from": f"h{a}", "to": f"h{b}", "window": "60KB"} for a, b in network.pairs]
    scenario = {"duration": f"{steps * step_us}us", "topology": network.topology, "traffic": traffic}
    with tempfile.TemporaryDirectory() as out, fmsim.Simulation(scenario, out) as simulation:
        simulation.flow(0).set_window(WINDOW_BYTES)
        began = time.perf_counter()
        for number in range(steps):
            step(simulation, network, number)
            simulation.run_until(f"{(number + 1) * step_us}us")
        return time.perf_counter() - began, simulation.finish().summary["digest"]


def cost_us(network: Network, steps: int, step_us: int, step: Step) -> float:
    stepped, digest = timed(network, steps, step_us, step)
    whole, expected = timed(network, 1, steps * step_us, only_run)
    if digest != expected:
        sys.exit(f"{step.__name__} has changed the packets, so the times cannot be compared")
    return (stepped - whole) / steps * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--step-us", type=int, default=5, help="the simulated time of a step")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    worst = 0.0
    for name, network in NETWORKS.items():
        for step in only_run, read_and_set_window, read_and_set_link:
            costs = [cost_us(network, arguments.steps, arguments.step_us, step) for _ in range(arguments.repeats)]
            worst = max(worst, statistics.median(costs))
            print(f"{name:15}{step.__name__:21}{statistics.median(costs):6.1f} µs a step", flush=True)
    return 0 if worst < GOAL_US else 1


if __name__ == "__main__":
    sys.exit(main())
