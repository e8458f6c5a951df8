#!/usr/bin/env python3
"""Times `--sync window` against `--sync null-message`, for the table in docs/synchronisation.md.

Needs a quiet machine.
"""
import argparse
import json
import pathlib
import subprocess
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[2]


def chain_of_sites(sites: int = 8) -> str:
    """Sites 5 ms apart, but for the first two. Each host sends to one in its own site and to one in the next."""
    def host(site: int, index: int) -> str:
        return f"h{site % sites}-{index % 4}"
    hosts = [(site, index) for site in range(sites) for index in range(4)]
    links = [{"between": [host(site, index), f"s{site}"], "delay": "100ns"} for site, index in hosts]
    links += [{"between": [f"s{site}", f"s{site + 1}"], "delay": "5ms" if site else "5us"}
              for site in range(sites - 1)]
    traffic = [{"kind": "cbr", "from": host(site, index), "to": to, "rate": rate, "size": "1000B", "stop": "200ms"}
               for site, index in hosts
               for to, rate in ((host(site, index + 1), "1Gbps"), (host(site + 1, index), "10Mbps"))]
    topology = {"hosts": [host(*each) for each in hosts], "switches": [f"s{site}" for site in range(sites)],
                "links": links}
    return json.dumps({"topology": topology, "traffic": traffic})


SCENARIOS = {
    # Much work in each window, and every rank a neighbour of every other.
    "fat-tree": """
defaults: {link: {rate: 100Gbps, delay: 1us}}
topology: {generator: fat-tree, k: 8}
traffic: [{kind: permutation, size: 4MB}]
""",
    # Little work in each window, and uneven lookahead.
    "torus": """
defaults: {link: {rate: 1Gbps, delay: {uniform: [20us, 2ms]}}}
topology: {generator: torus, dimensions: [8, 8]}
traffic: [{kind: flows, sizes: 100KB, count: 5000, stop: 2s}]
""",
    # Mostly idle time.
    "sparse": """
defaults: {link: {rate: 10Gbps, delay: 1us}}
topology: {generator: fat-tree, k: 4}
traffic: [{kind: flows, sizes: 3KB, count: 3000, stop: 10s}]
""",
    # Few neighbours, and on eight ranks one lookahead far shorter than the rest.
    "chain": chain_of_sites(),
}


def simulating_seconds(fmsim: pathlib.Path, folder: pathlib.Path, options: list[str]) -> float:
    subprocess.run([fmsim, "run", "scenario.yaml", "--out", "out", "--force", "--quiet", *options], cwd=folder,
                   check=True)
    run = json.loads((folder / "out/summary.json").read_text())["run"]
    return float(run["wall_seconds"] - run["setup_seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fmsim", type=pathlib.Path, default=ROOT / "build/fmsim")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", default=["2:shm", "2:tcp", "8:shm"], metavar="RANKS:TRANSPORT")
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=SCENARIOS)
    options = parser.parse_args()
    print("scenario  ranks transport  window  null-message  ratio")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        for scenario in options.scenarios:
            (folder / "scenario.yaml").write_text(SCENARIOS[scenario])
            for ranks, transport in (each.split(":") for each in options.jobs):
                job = ["-n", ranks, "--transport", transport]
                runs = [[simulating_seconds(options.fmsim.resolve(), folder, [*job, "--sync", sync])
                         for sync in ("window", "null-message")] for _ in range(options.repeats)]
                window, null = (min(seconds) for seconds in zip(*runs))
                print(f"{scenario:9} {ranks:>5} {transport:9} {window:6.3f}s {null:12.3f}s {null / window:6.2f}",
                      flush=True)


if __name__ == "__main__":
    main()
