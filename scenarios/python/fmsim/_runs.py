"""`run` and `sweep`: from Python's arguments to the command's, and back."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._command import Outcome, execute
from ._errors import InputError, RunError
from ._results import Results, Sweep
from ._values import (PathLike, Scenario, Time, checked_key, encoded, is_list, option_value, overrides, path_text,
                      plugin_files, scalar_text, scenario_file, to_json)


def run(
    scenario: Scenario, *, set: Mapping[str, Any] | None = None, seed: int | None = None,
    plugins: PathLike | Iterable[PathLike] = (), out: PathLike | None = None, force: bool = False, resume: bool = False,
    checkpoint_every: Time | None = None, ranks: int | None = None, transport: str | None = None,
    sync: str | None = None, balance: str | None = None, partition: PathLike | None = None,
    timeout: Time | None = None, hosts: str | Iterable[str] | None = None, hostfile: PathLike | None = None,
    interface: str | None = None, encrypt: bool | None = None,
) -> Results:
    """Runs a scenario to its end, as `fmsim run` does, and returns its results.

    `scenario` is the path of a YAML file, or a dict with the same keys, whose files are found from the current folder.
    `set` changes keys, as in {"traffic.web.load": 0.5}; None removes one. `out` is the results folder, by default a new
    one under results/. The other arguments are the command's options of the same names.

    Raises InputError for a mistake, and RunError for a run that fails. Ctrl-C stops the run with a checkpoint, from
    which the same call with `resume=True` and that `out` goes on.
    """
    if hosts is not None and not isinstance(hosts, str):
        hosts = ",".join(hosts)
    options = _options(out=out, checkpoint_every=checkpoint_every, ranks=ranks, transport=transport, sync=sync,
                       balance=balance, partition=partition, timeout=timeout, hosts=hosts, hostfile=hostfile,
                       interface=interface, encrypt={True: "on", False: "off", None: None}.get(encrypt, encrypt))
    outcome = _simulate(["run", "--json", *options, *_flags(force=force, resume=resume)], scenario, set, seed, plugins)
    # A plugin may have printed before the summary.
    printed, start, rest = outcome.output.partition('{\n  "format_version"')
    print(printed, end="")
    if start:
        results: Results | None = Results(json.JSONDecoder().raw_decode(start + rest)[0]["out"] if out is None else out)
    else:
        results = _earlier_failure(out, outcome) if resume and out else None
    if results is None or outcome.status != 0:
        raise _exception(outcome, results)
    return results


def sweep(
    scenario: Scenario, vary: Mapping[str, Iterable[Any] | None] | None = None, *, seeds: Iterable[int] | None = None,
    set: Mapping[str, Any] | None = None, seed: int | None = None, plugins: PathLike | Iterable[PathLike] = (),
    out: PathLike | None = None, force: bool = False, checkpoint_every: Time | None = None,
    jobs: int | None = None, ranks: int | None = None, transport: str | None = None, sync: str | None = None,
    balance: str | None = None, partition: PathLike | None = None, timeout: Time | None = None,
) -> Sweep:
    """Runs every combination of some values and seeds, as `fmsim sweep` does.

    `vary` gives each key its values, as in {"defaults.tcp.cc": ["cubic", "dctcp"]}; {"variant": None} is all of the
    scenario's variants. `seeds` is a list or a range. `jobs` runs go at a time. The other arguments are those of `run`.
    The same call again skips what is finished, and continues what was stopped.

    If a run fails, the others go on, and RunError is raised at the end with the sweep as its `results`.
    """
    if not isinstance(vary, (Mapping, type(None))):
        raise TypeError(f"vary should be a dict, as in {{'seed': [1, 2]}}, not {type(vary).__name__}")
    options = _options(out=out, seeds=None if seeds is None else _seed_list(seeds), checkpoint_every=checkpoint_every,
                       jobs=jobs, ranks=ranks, transport=transport, sync=sync, balance=balance, partition=partition,
                       timeout=timeout)
    options += [f"--vary={_axis(key, values)}" for key, values in (vary or {}).items()]
    outcome = _simulate(["sweep", *options, *_flags(force=force)], scenario, set, seed, plugins)
    table = re.search(r"^  table +(.*)$", outcome.output, re.M)
    results = Sweep(Path(table[1]).parent if out is None else out) if table and not outcome.is_refusal else None
    if results is None or outcome.status != 0:
        raise _exception(outcome, results)
    return results


def _simulate(arguments: list[str], scenario: Scenario, changes: Mapping[str, Any] | None, seed: int | None,
              plugins: PathLike | Iterable[PathLike]) -> Outcome:
    arguments = [*arguments, *(f"--set={change}" for change in overrides(changes, seed)),
                 *(f"--plugin={file}" for file in plugin_files(plugins))]
    if isinstance(scenario, Mapping):
        return execute([*arguments, "-"], encoded(to_json(scenario)))
    file = scenario_file(scenario)
    return execute([*arguments, os.path.join(".", file) if file.startswith("-") else file])


def _earlier_failure(folder: PathLike, outcome: Outcome) -> Results | None:
    """A run that has failed in the model is not resumed: the command only repeats its error."""
    try:
        results = Results(folder)
    except InputError:
        return None
    error = results.summary.get("error")
    return results if error and any(line.startswith(error) for line in outcome.errors) else None


def _exception(outcome: Outcome, results: Results | Sweep | None) -> Exception:
    error = outcome.exception()
    if isinstance(error, RunError):
        error.results = results
    return error


def _options(**values: object) -> list[str]:
    words = []
    for name, value in values.items():
        if value is None:
            continue
        text = path_text(value, name) if name in ("out", "partition", "hostfile") else scalar_text(value)
        if not text:
            raise InputError(f"{name} is {value!r}, which should be a single value")
        words.append(f"--{name.replace('_', '-')}={text}")
    return words


def _flags(**values: bool) -> list[str]:
    return [f"--{name}" for name, value in values.items() if value]


def _listed(values: Any, subject: str) -> list[Any]:
    if not is_list(values) and (isinstance(values, (str, bytes, Mapping)) or not isinstance(values, Iterable)):
        raise InputError(f"{subject} is {values!r}, which should be a list of values")
    listed = list(values)
    if not listed:
        raise InputError(f"{subject} has no values")
    return listed


def _axis(key: str, values: Iterable[Any] | None) -> str:
    if key == "variant" and values is None:
        return key
    texts = [option_value(value, key) for value in _listed(values, f"vary[{checked_key(key, 'vary')!r}]")]
    return f"{key}={','.join(texts)}"


def _seed_list(seeds: Iterable[int]) -> str:
    if isinstance(seeds, range) and seeds.step == 1 and seeds:
        return f"{seeds[0]}..{seeds[-1]}"
    texts = [option_value(seed, "seeds") for seed in _listed(seeds, "seeds")]
    # The command refuses a lone number, which could be a count.
    return ",".join(texts) if len(texts) > 1 else f"{texts[0]}..{texts[0]}"
