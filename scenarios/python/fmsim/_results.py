"""Results folders and sweeps, of this release or an earlier one."""

from __future__ import annotations

import csv
import html
import json
import os
import tempfile
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from ._command import execute
from ._errors import InputError, warn
from ._tables import read_sweep_table, read_table, unguarded
from ._values import PathLike, path_text, plugin_files

if TYPE_CHECKING:
    import pandas

_WHY_ABSENT = {
    "collectives": "; the scenario has no collective or job, or fmsim 0.1 ran it",
    "calls": "; only rpc entries make calls",
    "counters": "; no model of this run has counters",
    "flow_series": "; the scenario's record.flows asks for it",
    "iterations": "; only training jobs and schedules have iterations",
    "link_series": "; the scenario's record.links asks for it",
    "timeline": "; only training jobs and schedules have a timeline",
}


class _Folder:
    """Files are read when they are asked for, so each reading checks that they are still those that were opened."""

    folder: Path
    """Where the files are, as an absolute path."""

    def __init__(self, index: Path) -> None:
        self.folder = index.absolute().parent
        self._index = index.absolute()
        self._index_bytes = index.read_bytes()

    def _require_unchanged(self) -> None:
        if not self._index.exists() or self._index.read_bytes() != self._index_bytes:
            raise InputError(f"the results in {self.folder} were replaced or removed after they were opened; "
                             "give each run an `out` of its own, or load the folder again")

    def _report(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            outcome = execute(["report", "--quiet", f"--out={folder}", str(self.folder)])
            if outcome.status != 0:
                raise outcome.exception()
            return Path(folder, "report.html").read_bytes()

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its scripts and styles apart from the notebook's."""
        self._require_unchanged()
        page = html.escape(self._report().decode(errors="replace"))
        return ('<iframe title="fmsim report" sandbox="allow-scripts allow-downloads" '
                f'style="width: 100%; height: 720px; border: 0" srcdoc="{page}"></iframe>')


class Results(_Folder):
    """What one run wrote. Tables are pandas frames with the columns of the CSV files, and are read on first use."""

    summary: dict[str, Any]
    """summary.json: totals, the digest, and how the run went."""

    def __init__(self, folder: PathLike) -> None:
        results = _core.find_results(os.fsencode(path_text(folder, "the folder")))
        super().__init__(Path(os.fsdecode(results), "summary.json"))
        self.summary = json.loads(self._index_bytes)

    @cached_property
    def flows(self) -> pandas.DataFrame:
        """A row for each flow."""
        return self.table("flows")

    @cached_property
    def links(self) -> pandas.DataFrame:
        """A row for each direction of each link."""
        return self.table("links")

    @cached_property
    def collectives(self) -> pandas.DataFrame:
        """A row for each run of a collective."""
        return self.table("collectives")

    @cached_property
    def iterations(self) -> pandas.DataFrame:
        """A row for each iteration of a training job or a schedule."""
        return self.table("iterations")

    @cached_property
    def calls(self) -> pandas.DataFrame:
        """A row for each call of an `rpc` entry, with its response time."""
        return self.table("calls")

    @cached_property
    def timeline(self) -> pandas.DataFrame:
        """What some GPUs of each training job or schedule did when."""
        return self.table("timeline")

    @cached_property
    def flow_series(self) -> pandas.DataFrame:
        """The samples of the flows under `record`."""
        return self.table("flow_series")

    @cached_property
    def link_series(self) -> pandas.DataFrame:
        """The samples of the links under `record`."""
        return self.table("link_series")

    @cached_property
    def counters(self) -> pandas.DataFrame:
        """What models have counted at each node."""
        return self.table("counters")

    def table(self, name: str) -> pandas.DataFrame:
        """Reads NAME.csv. Raises FileNotFoundError if the run wrote no such table."""
        self._require_unchanged()
        file = self.folder / f"{name}.csv"
        if not file.exists():
            raise FileNotFoundError(f"{self.folder} has no {file.name}{_WHY_ABSENT.get(name, '')}")
        return read_table(file)

    def explain(self, flow: int | None = None, *, plugins: PathLike | Iterable[PathLike] = ()) -> dict[str, Any]:
        """Where a flow's time went, by default the worst one's: what `fmsim explain --json` prints."""
        self._require_unchanged()
        options = [f"--plugin={file}" for file in plugin_files(plugins)] + ([] if flow is None else [f"--flow={flow}"])
        outcome = execute(["explain", "--json", *options, str(self.folder)])
        if outcome.status != 0:
            raise outcome.exception()
        # A plugin may have printed before it.
        printed, start, rest = outcome.output.partition('{\n  "flow"')
        print(printed, end="")
        explanation: dict[str, Any] = json.JSONDecoder().raw_decode(start + rest)[0]
        return explanation

    def _report(self) -> bytes:
        page = self.folder / "report.html"
        return page.read_bytes() if page.exists() else super()._report()

    def __repr__(self) -> str:
        summary = self.summary
        finished = [f"{count} {noun}" for noun in ("iterations", "collectives", "calls")
                    if (count := summary.get(f"{noun}_completed"))]
        if summary["flows"] or not finished:
            finished.append(f"{summary['flows_completed']} of {summary['flows']} flows")
        return f"<fmsim.Results in {self.folder}: {' and '.join(finished)} finished, digest {summary['digest']}>"


class Sweep(_Folder):
    """The runs of a sweep."""

    def __init__(self, folder: PathLike) -> None:
        super().__init__(Path(path_text(folder, "the folder"), "sweep.csv"))
        lines = self._index_bytes.decode(errors="replace").splitlines(keepends=True)
        if not lines or "seed,status,folder," not in lines[0]:
            raise InputError(f"{self._index} is not the table of a sweep")
        self._rows = list(csv.DictReader(lines))

    @cached_property
    def table(self) -> pandas.DataFrame:
        """A row for each run: the varied keys, the seed, the status, the folder and the figures of its summary."""
        self._require_unchanged()
        return read_sweep_table(self._index)

    @cached_property
    def runs(self) -> dict[str, Results]:
        """The results of each run that is done, by its `folder` in the table, in the table's order."""
        self._require_unchanged()
        names = [Path(unguarded(row["folder"])).name for row in self._rows if row["status"] == "done"]
        return {name: Results(self.folder / name) for name in names if (self.folder / name).exists()}

    def __repr__(self) -> str:
        done = sum(row["status"] == "done" for row in self._rows)
        return f"<fmsim.Sweep in {self.folder}: {done} of {len(self._rows)} runs done>"


def load(folder: PathLike) -> Results | Sweep:
    """Opens a results folder or a sweep, of any release. It warns if the run there has failed."""
    if Path(path_text(folder, "the folder"), "sweep.csv").exists():
        return Sweep(folder)
    results = Results(folder)
    if error := results.summary.get("error"):
        warn(f"the run in {os.fspath(folder)} failed: {error}")
    return results
