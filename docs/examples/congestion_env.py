"""A Gymnasium environment for learning a congestion control: the agent sets one TCP flow's window.

Each episode draws a path, whose rate changes now and then, and which other transfers share for a while. The agent sees
only what a sender can, and is paid for throughput and charged for delay and loss.

    python congestion_env.py     # compares two simple policies
"""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

import fmsim

Vector = NDArray[np.float32]

STEP_MS = 20
STEPS = 200
PACKET_BYTES = 1460
MAX_WINDOW_BYTES = 2_000_000
MAX_RATE_BPS = 100e6


class CongestionEnv(gymnasium.Env):
    """An action a, from -1 to 1, multiplies the window by 2 ** a.

    An observation has four shares from 0 to 1: the last step's throughput of the highest rate, the round trip that is
    spent in queues, the packets that were retransmissions, and the window of the largest.
    """

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, shape=(1,), dtype=np.float32)
        self.observation_space = gymnasium.spaces.Box(0, 1, shape=(4,), dtype=np.float32)
        self.simulation: fmsim.Simulation | None = None

    def reset(self, *, seed: int | None = None,
              options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.close()
        bottleneck = {"rate": f"{self.draw_rate_bps()}bps", "delay": f"{self.np_random.integers(2, 10)}ms",
                      "queue": {"limit": "200p"}}
        self.simulation = fmsim.Simulation({
            "duration": f"{STEPS * STEP_MS}ms",
            "defaults": {"link": {"rate": "1Gbps", "delay": "100us"}},
            "topology": {"generator": "dumbbell", "pairs": 2, "bottleneck": bottleneck},
            "traffic": [{"kind": "tcp", "from": "h0", "to": "h2"}],
        }, seed=self.np_random.integers(2**63))
        self.window_bytes = 10.0 * PACKET_BYTES
        self.totals = (0, 0, 0)
        return self.observe(self.simulation.flow(0)), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        simulation = self.simulation
        assert simulation, "call reset first"
        self.disturb(simulation)
        self.window_bytes *= 2 ** float(np.clip(action[0], -1, 1))
        self.window_bytes = min(max(self.window_bytes, 2 * PACKET_BYTES), MAX_WINDOW_BYTES)
        flow = simulation.flow(0)
        flow.set_window(self.window_bytes)
        goes_on = simulation.run_for(f"{STEP_MS}ms")

        observation = self.observe(flow)
        throughput, queueing, resent, _ = map(float, observation)
        link = simulation.link("left", "right")
        reward = throughput * MAX_RATE_BPS / link.rate_bps - 0.5 * queueing - 2 * resent
        gave_up = flow.ended_ns is not None
        return observation, reward, gave_up, not goes_on, {"queue_bytes": link.queue_bytes}

    def close(self) -> None:
        if self.simulation:
            self.simulation.close()

    def draw_rate_bps(self) -> int:
        return int(self.np_random.uniform(0.1, 1) * MAX_RATE_BPS)

    def disturb(self, simulation: fmsim.Simulation) -> None:
        if self.np_random.random() < 0.02:
            simulation.set_link("left", "right", rate=self.draw_rate_bps())
        if self.np_random.random() < 0.02:
            simulation.add_traffic({"kind": "tcp", "from": "h1", "to": "h3", "size": "500KB"})

    def observe(self, flow: fmsim.Flow) -> Vector:
        before, self.totals = self.totals, (flow.acked_bytes, flow.sent_packets, flow.retransmits)
        acked_bytes, sent, resent = (now - then for now, then in zip(self.totals, before))
        rtt_ns, base_rtt_ns = flow.rtt_ns, flow.base_rtt_ns
        shares = [8 * acked_bytes / (STEP_MS / 1000) / MAX_RATE_BPS,
                  1 - base_rtt_ns / rtt_ns if rtt_ns and base_rtt_ns else 0,
                  resent / max(sent, 1),
                  self.window_bytes / MAX_WINDOW_BYTES]
        return np.array(shares, dtype=np.float32).clip(0, 1)


gymnasium.register("fmsim/Congestion-v0", entry_point=CongestionEnv)


def always_grow(observation: Vector) -> float:
    return 0.2


def keep_queue_short(observation: Vector) -> float:
    return 0.2 if observation[1] < 0.15 else -0.1


def mean_reward(policy: Callable[[Vector], float], episodes: int = 10) -> float:
    rewards = []
    with gymnasium.make("fmsim/Congestion-v0") as env:
        for seed in range(episodes):
            observation, _ = env.reset(seed=seed)
            terminated = truncated = False
            while not (terminated or truncated):
                action = np.array([policy(observation)], dtype=np.float32)
                observation, reward, terminated, truncated, _ = env.step(action)
                rewards.append(float(reward))
    return sum(rewards) / len(rewards)


if __name__ == "__main__":
    for policy in always_grow, keep_queue_short:
        print(f"{policy.__name__}: {mean_reward(policy):.2f} a step")
