"""The frozen networks whose outcomes are pinned: small scenarios that between them use every key.

Change nothing here that draws a number, or every network becomes another. To cover a new key, add networks with later
numbers, and draw the key only for those.
"""

import json
import random
from typing import Any, TypeVar

COUNT = 340
T = TypeVar("T")
Keys = dict[str, Any]


class Network:
    def __init__(self, number: int) -> None:
        # Of the module's functions, only random() is promised to stay the same.
        self.uniform = random.Random(number).random
        self.timed = self.chance(0.4)
        self.buffered = self.chance(0.3)
        self.metric = self.one_of("hops", "hops", "delay", "weight")
        self.hosts: list[str] = []
        self.pairs: list[list[str]] = []
        self.scenario: Keys = {"name": f"network-{number}", "seed": number}
        if self.timed:
            self.scenario["duration"] = f"{450 + self.below(900)}us"
        self.scenario["defaults"] = {
            "link": self.link(),
            "switch": self.switch(),
            "protocol": self.one_of("tcp", "tcp", "rdma"),
            "tcp": self.tcp(),
            "rdma": self.rdma(),
        }
        self.scenario["topology"] = self.generated() if self.chance(0.35) else self.listed()
        self.scenario["routing"] = {
            "metric": self.metric,
            "multipath": self.one_of("ecmp", "ecmp", "ecmp", "spray", "none"),
            "convergence": self.one_of("0s", "30us"),
        }
        self.scenario["traffic"] = [self.entry() for _ in range(1 + self.below(5))]
        if self.chance(0.3):
            self.scenario["events"] = [event for _ in range(1 + self.below(3)) for event in self.events()]
        if self.timed and self.chance(0.6):
            self.scenario["record"] = {"interval": "20us", "links": [self.one_of(*self.pairs)], "flows": [0]}
        if number > 300:
            self.add_keys_of_0_2()

    def add_keys_of_0_2(self) -> None:
        defaults = self.scenario["defaults"]
        for link in [defaults["link"], *self.scenario["topology"].get("links", [])]:
            link |= self.some_of(0.4, reverse=({"rate": "2Gbps"}, {"delay": "4us"}, {"loss": 0.01}))
        if self.chance(0.3):
            defaults["rdma"] = {"cc": "none"}
        if self.buffered and self.chance(0.5):
            defaults["switch"]["ecn"] = False
        if self.buffered and self.chance(0.4):
            defaults["link"]["queue"] = {"limit": "30p"}

    def below(self, bound: int) -> int:
        return int(self.uniform() * bound)

    def chance(self, share: float) -> bool:
        return self.uniform() < share

    def one_of(self, *choices: T) -> T:
        return choices[self.below(len(choices))]

    def some_of(self, share: float, **choices: tuple[Any, ...]) -> Keys:
        return {key: self.one_of(*values) for key, values in choices.items() if self.chance(share)}

    def moment(self) -> int:
        return self.below(30) * 10_000 if self.chance(0.5) else self.below(400_000)

    def link(self) -> Keys:
        keys = self.some_of(
            0.5,
            rate=("1Gbps", "10Gbps", "25Gbps", "100Gbps", "3333Mbps"),
            delay=("0s", "1ns", "1us", "2500ns", "20us", {"uniform": ["1us", "9us"]}),
        )
        keys |= self.some_of(0.12, overhead=("38B",), loss=(0.002, 0.02))
        if self.metric == "weight":
            keys |= self.some_of(0.5, weight=(0.5, 2, 3))
        if self.chance(0.35):
            keys["queue"] = self.queue()
        return keys

    def queue(self) -> Keys:
        quick = {"target": "2us", "interval": "20us"}
        kinds: list[Keys] = [
            {"kind": "droptail"},
            {"kind": "droptail", "ecn_threshold": {"exactly": self.one_of("5p", "6KB")}},
            {"kind": "red", "weight": 0.1} | self.some_of(0.5, ecn=(True,)),
            {"kind": "codel"} | quick | self.some_of(0.5, ecn=(True,)),
            {"kind": "fq-codel"} | quick | self.some_of(0.3, quantum=("500B",)),
        ]
        keys = self.one_of(*kinds)
        return keys if self.buffered else keys | self.some_of(0.6, limit=("12p", "40p", "20KB"))

    def switch(self) -> Keys:
        keys: Keys = {}
        if self.buffered:
            keys["pfc"] = self.chance(0.6)
            keys["buffer"] = self.one_of("4MB", "16MB") if keys["pfc"] else self.one_of("100KB", "4MB")
        if self.chance(0.2):
            keys["ecn"] = {"kmin": {"exactly": "3KB"}, "kmax": "30KB", "pmax": 0.5, "per": 0}
        return keys

    def tcp(self) -> Keys:
        keys = {"cc": self.one_of("newreno", "cubic", "dctcp"), "min_rto": self.one_of("100us", "1ms", "200ms")}
        return keys | self.some_of(
            0.25,
            mss=("536B", "8960B"),
            initial_cwnd=(1, 30),
            sack=(False,),
            delayed_ack=(True,),
            handshake=(False,),
            window=("30KB",),
            max_timeouts=(4,),
            cubic=({"ecn": True}, {"beta": 0.8, "fast_convergence": False}),
            newreno=({"ecn": True},),
        )

    def rdma(self) -> Keys:
        return {"cc": self.one_of("dcqcn", "dcqcn", "hpcc")} | self.some_of(
            0.25,
            mtu=("4000B",),
            window=("30KB",),
            timeout=("200us",),
            max_timeouts=(4,),
            dcqcn=({"cnp_interval": "4us", "rate_timer": "20us"}, {"byte_counter": "50KB"}),
            hpcc=({"eta": 0.9, "max_stage": 0},),
        )

    def generated(self) -> Keys:
        shapes: list[tuple[Keys, int, list[list[str]]]] = [
            ({"generator": "fat-tree", "k": 4}, 16, [["edge0", "agg0"], ["agg0", "core0"], ["h0", "edge0"]]),
            ({"generator": "leaf-spine", "leaves": 3, "spines": 2, "hosts_per_leaf": 3}, 9, [["leaf0", "spine1"]]),
            ({"generator": "dumbbell", "pairs": 3}, 6, [["left", "right"], ["h0", "left"]]),
            ({"generator": "torus", "dimensions": [3, 2]}, 6, [["s0", "s1"], ["s0", "s3"]]),
            ({"generator": "dragonfly", "routers_per_group": 2}, 6, [["r0", "r1"]]),
        ]
        keys, hosts, self.pairs = self.one_of(*shapes)
        self.hosts = [f"h{host}" for host in range(hosts)]
        return keys | {"host_link": self.link()}

    def listed(self) -> Keys:
        switches = [f"s{switch}" for switch in range(1 + self.below(6))]
        self.hosts = [f"h{host}" for host in range(3 + self.below(7))]
        self.pairs = [[switches[i], switches[self.below(i)]] for i in range(1, len(switches))]
        extra = [[self.one_of(*switches), self.one_of(*switches)] for _ in switches]
        self.pairs += [[a, b] for a, b in extra if a != b]
        self.pairs += [[host, self.one_of(*switches)] for host in self.hosts for _ in range(1 + self.chance(0.15))]
        links = [{"between": pair} | (self.link() if self.chance(0.4) else {}) for pair in self.pairs]
        return {"hosts": self.hosts, "switches": switches, "links": links}

    def entry(self) -> Keys:
        first = self.below(len(self.hosts))
        ends = {"from": self.hosts[first], "to": self.hosts[first - 1 - self.below(len(self.hosts) - 1)]}
        size = self.one_of("1B", "14KB", "70KB", "280KB", "1MB")
        start = self.moment()
        stop = f"{start + 100_000}ns"
        kinds: list[Keys] = [
            {"kind": "cbr", "rate": self.one_of("777Mbps", "8Gbps"), "size": "700B", "stop": stop} | ends,
            {"kind": "tcp", "size": size} | ends,
            {"kind": "rdma", "size": size} | ends,
            {"kind": self.one_of("tcp", "rdma")} | ({} if self.timed else {"size": "2MB"}) | ends,
            {"kind": "permutation", "size": size},
            {"kind": "incast", "to": "h0", "senders": len(self.hosts) - 1, "size": size},
            {"kind": "flows", "sizes": "20KB", "count": 30, "stop": stop},
            {"kind": self.one_of("allreduce", "allgather", "reducescatter", "alltoall"), "size": "120KB", "hosts": 3}
            | self.some_of(0.3, repeat=(2,), gap=("7us",), algorithm=("direct",)),
        ]
        return self.one_of(*kinds) | {"start": f"{start}ns"}

    def events(self) -> list[Keys]:
        pair, at = self.one_of(*self.pairs), self.moment()
        if self.chance(0.4):
            change: Keys = self.one_of({"rate": "2Gbps"}, {"rate": "5Gbps"}, {"delay": "3us"}, {"loss": 0.01})
            return [{"at": f"{at}ns", "set_link": {"between": pair} | change}]
        return [{"at": f"{at}ns", "link_down": pair}, {"at": f"{at + self.moment()}ns", "link_up": pair}]


def scenario_text(number: int) -> str:
    return json.dumps(Network(number).scenario) + "\n"
