"""The tables of a results folder as pandas frames, whose types depend on the column and not on what it holds."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._values import cell_value

if TYPE_CHECKING:
    import pandas

_TEXT = {
    "activity", "client", "counter", "digest", "entry", "error", "folder", "from", "group", "host", "kind", "link",
    "model", "node", "status", "to", "track",
}
_FLOAT_ENDINGS = ("_ns", "_seconds", "slowdown", "utilization")
_INTEGERS = {
    "acked_bytes", "bytes", "call", "capacity_bps", "class", "connection", "delivered_bytes", "delivered_packets",
    "dropped_packets", "drops", "flow", "hosts", "iteration", "marks", "max_queue_bytes", "packets", "pauses",
    "queue_bytes", "queue_packets", "rate_bps", "retransmits", "sent_packets", "throughput_bps", "timeouts", "trims",
    "value",
}
# Whole numbers whose cells can be empty, by file.
_OPTIONAL_INTEGERS = {
    "collectives.csv": {"algorithm_bandwidth_bps", "bus_bandwidth_bps"},
    "flows.csv": {"bytes"},
    "flow_series.csv": {"pacing_rate_bps", "window_bytes"},
    "sweep.csv": {"bus_bandwidth_bps", "calls_completed", "calls_unfinished", "collectives_completed", "events",
                  "flows", "flows_completed", "flows_unfinished", "iterations_completed", "jobs_unfinished", "links",
                  "nodes", "packet_hops", "packets_delivered", "packets_dropped", "packets_in_flight", "packets_sent",
                  "ranks"},
}
# The apostrophe that keeps a spreadsheet from taking a name for a formula, as in scenarios/text/csv.cc.
_FORMULA_GUARD = re.compile(r"\A'(?=[' ]*[=+\-@\t\r\n])")


def unguarded(cell: str) -> str:
    return _FORMULA_GUARD.sub("", cell)


def read_table(file: Path) -> pandas.DataFrame:
    names = _header(file)
    return _read(file, names, {name: _type_of(file.name, name) for name in names})


def read_sweep_table(file: Path) -> pandas.DataFrame:
    names = _header(file)
    varied = names[:names.index("seed")]
    types = {name: _type_of(file.name, name) for name in names} | dict.fromkeys([*varied, "seed"], str)
    frame, pandas = _read(file, names, types), _import_pandas()
    # From text, some releases of pandas would go by way of a float, which does not hold every seed.
    frame["seed"] = pandas.array([int(cell) if cell.isdigit() else None for cell in frame["seed"]], dtype="UInt64")
    for key in varied:
        frame[key] = [cell_value(cell) if cell else None for cell in frame[key]]
    return frame


def _import_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("fmsim needs pandas to give a table as a frame: install pandas (on Debian, python3-pandas), "
                          "or read the CSV files in the results folder", name="pandas") from error
    return pandas


def _header(file: Path) -> list[str]:
    with open(file, newline="", encoding="utf-8") as rows:
        return [unguarded(name) for name in next(csv.reader(rows), [])]


def _type_of(file: str, column: str) -> object:
    """None for a column that this release does not know, which is left to pandas."""
    if column in _TEXT:
        return str
    if column.endswith(_FLOAT_ENDINGS):
        return "float64"
    if column in _OPTIONAL_INTEGERS.get(file, ()):
        return "Int64"
    return "int64" if column in _INTEGERS else None


def _read(file: Path, names: list[str], types: dict[str, object]) -> pandas.DataFrame:
    texts = [name for name in names if types[name] is str]
    frame = _import_pandas().read_csv(
        file, header=0, names=names, dtype={name: kind for name, kind in types.items() if kind}, keep_default_na=False,
        na_values={name: [""] for name in names if name not in texts}, float_precision="round_trip",
        encoding_errors="replace")
    for name in texts:
        guarded = {cell: unguarded(cell) for cell in frame[name].unique() if cell.startswith("'")}
        if guarded:
            frame[name] = frame[name].map(lambda cell: guarded.get(cell, cell))
    return frame
