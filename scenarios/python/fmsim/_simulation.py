"""A run that Python steps."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from . import _core
from ._errors import InputError, RunError, warn
from ._network import Flow, Link
from ._results import Results
from ._values import (PathLike, Scenario, Time, encoded, overrides, path_text, plugin_files, quantity, quoted,
                      scalar_text, scenario_file, to_json)


class Simulation:
    """A run on one rank in this process, which the caller steps, reads and changes.

        with fmsim.Simulation("web.yaml", out="steered") as simulation:
            while simulation.run_for("100us"):
                if simulation.link("a", "b").queue_bytes > 50_000:
                    simulation.flow(0).set_window("20KB")

    The arguments are those of `fmsim.run`. `out` is claimed at once; without it, nothing is written unless `finish` is
    called. Actions take effect at `now`, and are stored with the results, so `fmsim replay` repeats the run. One that
    raises InputError has changed nothing.

    Leaving a `with` block normally calls `finish_now` if there is an `out`, and otherwise `close`.
    """

    results: Results | None = None
    """What `finish` or `finish_now` wrote."""

    def __init__(self, scenario: Scenario, out: PathLike | None = None, *, set: Mapping[str, Any] | None = None,
                 seed: int | None = None, plugins: PathLike | Iterable[PathLike] = (), force: bool = False) -> None:
        if isinstance(scenario, Mapping):
            file, text = None, encoded(to_json(scenario))
        else:
            file, text = os.fsencode(scenario_file(scenario)), None
        changes = [encoded(change) for change in overrides(set, seed)]
        libraries = [os.fsencode(plugin) for plugin in plugin_files(plugins)]
        with _Warnings():
            self._adopt(_core.open(file, text, changes, libraries, _folder(out), bool(force)), out)

    def _adopt(self, handle: _core.Handle, out: PathLike | None) -> None:
        self._handle = handle
        self._writes_on_exit = out is not None

    @property
    def now(self) -> float:
        """The simulated time in seconds. All events before it have run. Any thread can read it during a run."""
        return _core.now_ps(self._handle) / 10**12

    @property
    def now_ns(self) -> float:
        """The same in nanoseconds, the unit of the readings and the tables."""
        return _core.now_ps(self._handle) / 1000

    def run_until(self, time: Time) -> bool:
        """Runs the events before a time such as "5ms", or up to the scenario's duration if that comes first.

        Returns False when the duration is reached or, without one, when nothing more will happen. After Ctrl-C, the
        simulation can go on from `now`. If the run fails, this raises RunError, and `finish` writes what it measured.
        """
        return _core.run(self._handle, encoded(quantity(time, "the time")), False)

    def run_for(self, time: Time) -> bool:
        """As `run_until`, for a time that counts from now."""
        return _core.run(self._handle, encoded(quantity(time, "the time")), True)

    def link(self, a: str, b: str | None = None) -> Link:
        """The direction from the node `a` to `b`. With one name, the link of that name, from its first node."""
        if b is None:
            return Link(self._handle, _core.port_of_link(self._handle, encoded(_name(a))))
        ports = _core.ports_between(self._handle, encoded(_name(a)), encoded(_name(b)))
        if len(ports) != 1:
            raise InputError(f"{len(ports)} links join {a} and {b}; give the name of one, or choose from links()"
                             if ports else f"no link joins {a} and {b}")
        return Link(self._handle, ports[0])

    def links(self) -> list[Link]:
        """Both directions of every link, in the order of links.csv."""
        return [Link(self._handle, port) for port in range(_core.port_count(self._handle))]

    def flow(self, number: int) -> Flow:
        """Flows are numbered from 0 in the order of `traffic`, and added ones follow."""
        number, count = operator.index(number), _core.flow_count(self._handle)
        if not 0 <= number < count:
            raise InputError(f"there is no flow {scalar_text(number)}: the scenario has {count}, counted from 0")
        return Flow(self._handle, number)

    def flows(self, entry: str | None = None) -> list[Flow]:
        """All flows, or those of the traffic entry of this name."""
        if entry is None:
            return self._flows(0, _core.flow_count(self._handle))
        return self._flows(*_core.flows_of_entry(self._handle, encoded(_name(entry))))

    def _flows(self, first: int, count: int) -> list[Flow]:
        return [Flow(self._handle, number) for number in range(first, first + count)]

    def set_link(self, a: str, b: str | None = None, *, rate: str | float | Mapping[str, Any] | None = None,
                 delay: Time | None = None, loss: str | float | Mapping[str, Any] | None = None,
                 jitter: Time | None = None, reverse: Mapping[str, Any] | None = None) -> None:
        """Changes the links between two nodes, or the link of one name, as the event `set_link` does.

        Both directions change, but for what `reverse` has for the way from `b` to `a`, as in {"rate": "5Mbps"}. A rate
        may be a number of bits per second, 0 for an outage, or {"trace": FILE}.
        """
        keys = f'"{"name" if b is None else "between"}": {_links_json(a, b)}'
        for key, value, unit in ("rate", rate, "bps"), ("delay", delay, ""), ("loss", loss, ""), ("jitter", jitter, ""):
            if isinstance(value, Mapping) and key in ("rate", "loss"):
                keys += f', "{key}": {to_json(value, key)}'
            elif value is not None:
                keys += f', "{key}": {quoted(quantity(value, key, unit))}'
        if isinstance(reverse, Mapping) and not isinstance(reverse.get("rate"), (Mapping, type(None))):
            reverse = {**reverse, "rate": quantity(reverse["rate"], "reverse.rate", "bps")}
        if reverse is not None:
            keys += f', "reverse": {to_json(reverse, "reverse")}'
        _core.change_links(self._handle, encoded(f'{{"set_link": {{{keys}}}}}'))

    def link_down(self, a: str, b: str | None = None) -> None:
        """Fails the links between two nodes, or the link of one name. The packets that wait there are lost."""
        _core.change_links(self._handle, encoded(f'{{"link_down": {_links_json(a, b)}}}'))

    def link_up(self, a: str, b: str | None = None) -> None:
        """Repairs the links between two nodes, or the link of one name."""
        _core.change_links(self._handle, encoded(f'{{"link_up": {_links_json(a, b)}}}'))

    def add_traffic(self, entry: Mapping[str, Any]) -> list[Flow]:
        """Adds an entry as under the scenario's `traffic`, and returns its flows.

        It starts now, unless it has a later `start`. Its times count from the start of the run.
        """
        if not isinstance(entry, Mapping):
            raise TypeError(f"the entry should be a dict, not {type(entry).__name__}")
        with _Warnings():
            try:
                return self._flows(*_core.add_traffic(self._handle, encoded(to_json(entry, "entry"))))
            except InputError as error:
                # The loader reads it as a list of one, and that position is not the scenario's.
                raise InputError(re.sub(r"^traffic\[0\]", "entry", str(error))) from None

    def fork(self, out: PathLike | None = None, *, force: bool = False) -> Simulation:
        """An independent copy in the present state, with its own `out`. The same actions give both the same results."""
        other = Simulation.__new__(Simulation)
        other._adopt(_core.fork(self._handle, _folder(out), bool(force)), out)
        return other

    def finish(self) -> Results:
        """Runs to the end, writes the results folder, and closes. A failed run raises RunError, with its `results`."""
        return self._finish(at_once=False)

    def finish_now(self) -> Results:
        """As `finish`, but ends the run at `now`, as a duration would."""
        return self._finish(at_once=True)

    def _finish(self, at_once: bool) -> Results:
        with _Warnings():
            folder, failure = _core.finish(self._handle, at_once)
            self._writes_on_exit = False
            self.results = Results(os.fsdecode(folder))
        if failure:
            error = RunError(failure)
            error.results = self.results
            raise error
        return self.results

    def close(self) -> None:
        """Discards the run, and writes nothing. A run that another thread has under way stops with a RuntimeError."""
        self._writes_on_exit = False
        _core.close(self._handle)

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, exception: type[BaseException] | None, *details: object) -> None:
        try:
            if exception is None and self._writes_on_exit:
                self.finish_now()
        finally:
            self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Simulation cannot be pickled or copied; fork() makes a copy in this process")

    def __repr__(self) -> str:
        return f"<fmsim.Simulation at {self.now} s>"


class _Warnings:
    """Gives what the extension has warned of within the block."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        for message in _core.take_warnings():
            warn(message)


def _folder(out: PathLike | None) -> bytes:
    """Absolute, as the current folder may change before the results are written."""
    return b"" if out is None else os.fsencode(Path(path_text(out, "out")).absolute())


def _name(name: object) -> str:
    text = scalar_text(name)
    if text is None:
        raise TypeError(f"a name should be text, not {type(name).__name__}")
    return text


def _links_json(a: object, b: object) -> str:
    return quoted(_name(a)) if b is None else f"[{quoted(_name(a))}, {quoted(_name(b))}]"
