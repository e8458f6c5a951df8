"""Python's values as the text that the scenario's loader reads."""

from __future__ import annotations

import json
import math
import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any, Union

from ._core import MAX_NESTING, MAX_SCENARIO_BYTES
from ._errors import InputError

PathLike = Union[str, "os.PathLike[str]"]
Scenario = Union[PathLike, Mapping[str, Any]]
Time = Union[str, timedelta]

# yaml-cpp refuses the surrogate pairs that ASCII would need.
quoted = json.JSONEncoder(ensure_ascii=False).encode
_PLAIN_WORD = re.compile(r"\w[\w.%+/-]*", re.ASCII)


def scalar_text(value: object) -> str | None:
    """What a user would write in a scenario for a single value, without quotes. None for anything else."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        # A number of thousands of digits is above every limit, and Python refuses to print it.
        return int.__repr__(value) if value.bit_length() < 1000 else f"{Decimal(value):.6e}"
    if isinstance(value, float):
        return float.__repr__(value)
    if isinstance(value, timedelta):
        microseconds = (value.days * 86400 + value.seconds) * 10**6 + value.microseconds
        return f"{microseconds * 1000 + getattr(value, 'nanoseconds', 0)}ns"  # pandas has those.
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if getattr(value, "shape", None) == () and hasattr(value, "dtype"):
        return _numpy_text(value)
    if isinstance(value, Decimal):
        return str(value)
    return repr(float(value)) if isinstance(value, numbers.Real) else None


def _numpy_text(value: Any) -> str | None:
    kind = getattr(value.dtype, "kind", "")
    if kind == "f":
        return str(value)  # As a float, the float32 0.1 would be 0.10000000149.
    if kind == "m" and "[" in value.dtype.name:
        return f"{value / value.dtype.type(1, 'ps'):.0f}ps"
    return scalar_text(value.item()) if kind != "O" else None


class _JsonWriter:
    """Unlike json.dumps, it names the key of a mistake, and stops at the loader's limits."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.pieces: list[str] = []
        self.path: list[str] = []
        self.length = 0

    def refusal(self, predicate: str, steps: int = MAX_NESTING) -> InputError:
        return InputError(f"{(self.subject + ''.join(self.path[:steps])).lstrip('.') or 'the scenario'} {predicate}")

    def add(self, piece: str) -> None:
        self.pieces.append(piece)
        self.length += len(piece)
        if self.length > MAX_SCENARIO_BYTES:
            raise self.refusal(f"is larger than the limit of {MAX_SCENARIO_BYTES >> 20} MiB", 0)

    def write(self, value: Any) -> None:
        if len(self.path) > MAX_NESTING:
            raise self.refusal(f"contains itself, or is nested deeper than the limit of {MAX_NESTING}", 1)
        if value is None:
            self.add("null")
        elif (text := scalar_text(value)) is not None:
            self.write_scalar(value, text)
        elif isinstance(value, Mapping):
            self.write_map(value)
        elif is_list(value):
            self.write_list(value)
        else:
            raise self.refusal(f"is of the type {type(value).__name__}, which a scenario cannot hold")

    def write_scalar(self, value: object, text: str) -> None:
        is_text = isinstance(value, (str, os.PathLike))
        if not is_text and text.lstrip("-").lower() in ("nan", "inf", "infinity"):
            raise self.refusal(f"is {text}, which is not a finite number")
        self.add(text if not is_text and not isinstance(cell_value(text), str) else quoted(text))

    def write_map(self, members: Mapping[object, object]) -> None:
        self.add("{")
        for index, (key, member) in enumerate(members.items()):
            name = scalar_text(key)
            if name is None:
                raise self.refusal(f"has a key of the type {type(key).__name__}, which should be text")
            self.add(f"{', ' if index else ''}{quoted(name)}: ")
            self.write_below(f".{name}", member)
        self.add("}")

    def write_list(self, items: Iterable[object]) -> None:
        self.add("[")
        for index, item in enumerate(items):
            self.add(", " if index else "")
            self.write_below(f"[{index}]", item)
        self.add("]")

    def write_below(self, step: str, value: object) -> None:
        self.path.append(step)
        self.write(value)
        self.path.pop()


def is_list(value: object) -> bool:
    """A set is not, as its order would change a run from one interpreter to the next."""
    return (isinstance(value, Sequence) and not isinstance(value, (str, bytes, bytearray))
            or getattr(value, "ndim", 0) > 0 and hasattr(value, "tolist"))


def encoded(text: str) -> bytes:
    """What is not Unicode stays so, for the loader to refuse."""
    return text.encode(errors="surrogatepass")


def to_json(value: object, subject: str = "") -> str:
    """`subject` is the key that `value` stands under, for messages."""
    writer = _JsonWriter(subject)
    writer.write(value)
    return "".join(writer.pieces)


def option_value(value: object, key: str) -> str:
    """For --set and --vary. A word has no quotes, so that a sweep's folders are those that the command would make."""
    text = scalar_text(value)
    if isinstance(value, str) and text and _PLAIN_WORD.fullmatch(text) and text.lower() != "null":
        if cell_value(text) == text:
            return text
    return to_json(value, key)


def cell_value(text: str) -> object:
    """The reverse of option_value for a single value. A list or a map stays text."""
    try:
        value = text if text[:1] in "[{" else json.loads(text)
    except ValueError:
        return text
    return text if value is None or isinstance(value, float) and not math.isfinite(value) else value


def quantity(value: object, subject: str, bare_unit: str = "") -> str:
    """Text for the parsers of units. With `bare_unit`, a number counts those, and is rounded to a whole one."""
    text = scalar_text(value)
    if text is None:
        raise TypeError(f"{subject} should be text with a unit, not {type(value).__name__}")
    if not bare_unit or isinstance(value, str):
        return text
    if not text.isdigit():
        try:
            number = float(text)
        except ValueError:
            raise TypeError(f"{subject} should be a number, or text with a unit, not {type(value).__name__}") from None
        if not math.isfinite(number):
            raise InputError(f"{subject} is {text}, which is not a finite number")
        text = str(round(number)) if number >= 1 else text
    return text + bare_unit


def checked_key(key: object, option: str) -> str:
    if not isinstance(key, str) or "=" in key or "\0" in key or not key.strip():
        raise InputError(f"{option} has the key {key!r}, which should be a path such as 'defaults.tcp.cc'")
    return key


def overrides(changes: Mapping[str, Any] | None, seed: int | None) -> list[str]:
    """Each as KEY=VALUE."""
    if not isinstance(changes, (Mapping, type(None))):
        raise TypeError(f"set should be a dict, as in {{'defaults.tcp.cc': 'dctcp'}}, not {type(changes).__name__}")
    pairs = [*(changes or {}).items(), *([] if seed is None else [("seed", seed)])]
    return [f"{checked_key(key, 'set')}={option_value(value, key)}" for key, value in pairs]


def path_text(path: object, subject: str) -> str:
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"{subject} should be a path, not {type(path).__name__}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise InputError(f"{subject} is {text!r}, which is no path")
    return text


def scenario_file(scenario: object) -> str:
    if not isinstance(scenario, (str, os.PathLike)):
        raise TypeError(f"the scenario should be a path or a dict, not {type(scenario).__name__}")
    return path_text(scenario, "the scenario")


def plugin_files(plugins: PathLike | Iterable[PathLike]) -> list[str]:
    listed = [plugins] if isinstance(plugins, (str, os.PathLike)) else plugins
    return [path_text(plugin, "a plugin") for plugin in listed]
