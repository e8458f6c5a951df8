"""What the package raises and warns of."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._results import Results, Sweep


class Error(Exception):
    """The base of fmsim's own exceptions."""

    __module__ = "fmsim"


class InputError(Error, ValueError):
    """A mistake in a scenario, an option or an action, with the message that the command gives. Nothing has changed."""

    __module__ = "fmsim"


class RunError(Error, RuntimeError):
    """A run failed or was stopped. `results` has what it had measured, or the sweep that it belongs to, or is None."""

    __module__ = "fmsim"

    results: Results | Sweep | None = None


class ScenarioWarning(UserWarning):
    """What the command warns of, in a scenario or in its outcome."""

    __module__ = "fmsim"


def warn(message: str) -> None:
    """Warns at the line that called into the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ScenarioWarning, stacklevel=level)
