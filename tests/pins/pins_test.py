"""Holds every example and every frozen network to its pinned outcome.

pins_test.py FMSIM                  compares the outcomes with outcomes.csv
pins_test.py FMSIM --accept REASON  pins those that differ, each with the reason
pins_test.py FMSIM --show NAME      prints a network's scenario

Columns and figures are taken by name, so that a new one disturbs nothing.
"""

import argparse
import csv
import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import networks

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "scenarios" / "examples"
PINS = HERE / "outcomes.csv"

TABLES = {
    "flows": "flow kind from to bytes start_ns finish_ns fct_ns slowdown sent_packets delivered_packets "
    "delivered_bytes dropped_packets retransmits mean_delay_ns max_delay_ns entry ideal_fct_ns acked_ns base_rtt_ns "
    "ideal_send_ns gave_up_ns",
    "links": "from to packets bytes drops marks max_queue_bytes utilization link pauses paused_ns loaded_utilization",
    "link_series": "time_ns from to link queue_packets queue_bytes throughput_bps bytes drops marks",
    "flow_series": "time_ns flow window_bytes rate_bps rtt_ns pacing_rate_bps acked_bytes",
}
FIGURES = (
    "nodes links flows flows_completed packets_sent packets_delivered packets_dropped packets_in_flight packet_hops "
    "simulated_ns mean_fct_ns median_fct_ns p99_fct_ns mean_slowdown p99_slowdown flows_unfinished"
)
# These also stand in the clear, to show how far an outcome has moved.
SHOWN = ["flows_completed", "packet_hops", "simulated_ns"]
COLUMNS = ["case", "status", *SHOWN, "summary", *TABLES, "reason"]

Row = dict[str, str]


def short_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:10]


def table_hash(path: Path, columns: str) -> str:
    if not path.exists():
        return ""
    with path.open(newline="") as file:
        return short_hash([[row[column] for column in columns.split()] for row in csv.DictReader(file)])


def outcome_of(fmsim: str, case: str, arguments: list[str], folder: Path) -> Row:
    out = folder / "results" / case
    command = [fmsim, "run", *arguments, "-n", "1", "-q", "--out", str(out)]
    run = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if run.returncode not in (0, 1):
        sys.exit(f"{case} exits with {run.returncode}: {run.stderr}")
    row = dict.fromkeys(COLUMNS[:-1], "") | {"case": case, "status": str(run.returncode)}
    if (out / "summary.json").exists():
        summary = json.loads((out / "summary.json").read_text())
        row |= {figure: str(summary[figure]) for figure in SHOWN}
        row["summary"] = short_hash([summary[figure] for figure in FIGURES.split()])
    return row | {table: table_hash(out / f"{table}.csv", columns) for table, columns in TABLES.items()}


def cases(folder: Path) -> dict[str, list[str]]:
    found = {}
    for example in sorted(EXAMPLES.glob("*.yaml")):
        found[example.stem] = [str(example)]
        for variant in re.findall(r"^  ([\w-]+):", example.read_text().partition("\nvariants:")[2], re.M):
            found[f"{example.stem}.{variant}"] = [str(example), "--set", f"variant={variant}"]
    for number in range(1, networks.COUNT + 1):
        file = folder / f"network-{number}.yaml"
        file.write_text(networks.scenario_text(number))
        found[file.stem] = [str(file)]
    return found


def difference(pinned: Row | None, now: Row) -> str:
    if pinned is None or not pinned["reason"]:
        return "is not pinned with a reason"
    return ", ".join(
        f"{key} {pinned[key]} -> {now[key]}" if key in ["status", *SHOWN] else key
        for key in now
        if pinned[key] != now[key]
    )


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("fmsim")
    parser.add_argument("--accept")
    parser.add_argument("--show")
    options = parser.parse_args()
    if options.show:
        print(networks.scenario_text(int(options.show.removeprefix("network-"))), end="")
        return 0
    with PINS.open(newline="") as file:
        pins = {row["case"]: row for row in csv.DictReader(file)}
    with tempfile.TemporaryDirectory() as name:
        outcomes = [outcome_of(options.fmsim, *case, Path(name)) for case in cases(Path(name)).items()]

    changes = {row["case"]: text for row in outcomes if (text := difference(pins.get(row["case"]), row))}
    changes |= {case: "is gone" for case in pins.keys() - {row["case"] for row in outcomes}}
    for case, text in changes.items():
        print(f"{case}: {text}")
    print(f"{len(changes)} of {len(outcomes)} outcomes differ from their pins")
    if not options.accept:
        if changes:
            print("If that is meant, say why: pins_test.py FMSIM --accept REASON")
        return 1 if changes else 0
    with PINS.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        for row in outcomes:
            writer.writerow(row | {"reason": options.accept} if row["case"] in changes else pins[row["case"]])
    return 0


if __name__ == "__main__":
    sys.exit(main())
