"""Runs the package's own `fmsim` as a child: an interpreter with threads cannot safely fork ranks."""

from __future__ import annotations

import errno
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ._core import message_of
from ._errors import InputError, RunError, warn

COMMAND = Path(__file__).absolute().parent / "bin" / "fmsim"

_BAD_INPUT, _STOPPED = 2, 75
_OWN_LINE, _WARNING = b"fmsim: ", b"fmsim: warning: "


@dataclass
class Outcome:
    status: int
    output: str
    errors: list[str]

    @property
    def is_refusal(self) -> bool:
        return self.status == _BAD_INPUT

    def exception(self) -> InputError | RunError:
        message = "\n".join(self.errors)
        if self.is_refusal:
            return InputError(message)
        if self.status < 0:
            return RunError("\n".join([*self.errors, f"fmsim was ended by a signal: {signal.strsignal(-self.status)}"]))
        if self.status == _STOPPED:
            return RunError(message or "a signal stopped it; the same call goes on from there")
        return RunError(message or f"fmsim ended with the status {self.status}")


def execute(arguments: list[str], standard_input: bytes = b"") -> Outcome:
    """The command's warnings become Python's as they arise. After any exception, the command has ended."""
    # With files for the other two, no pipe can fill up while the errors are read.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(standard_input)
        given.seek(0)
        try:
            child = subprocess.Popen([COMMAND, *arguments], stdin=given, stdout=output, stderr=subprocess.PIPE)
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise InputError("an option is too long for a command line; put the value in the scenario") from None
            raise
        with child:
            try:
                errors = _read_errors(child.stderr or ())
                child.wait()
            except BaseException:
                _stop(child)
                raise
        output.seek(0)
        return Outcome(child.returncode, output.read().decode(errors="surrogateescape"), errors)


def _read_errors(lines: Iterable[bytes]) -> list[str]:
    errors: list[str] = []
    for line in lines:
        if line.startswith(_WARNING):
            warn(message_of(line.removeprefix(_WARNING)).rstrip("\n"))
        elif line.startswith(_OWN_LINE) or errors:
            errors.append(message_of(line.removeprefix(_OWN_LINE)).rstrip("\n"))
        else:
            print(message_of(line), end="", file=sys.stderr)  # A plugin's, or that of ssh.
    return errors


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Waits for a checkpoint, unless Ctrl-C comes again."""
    try:
        # A terminal's Ctrl-C reaches the child too, and a second SIGINT or a SIGTERM would end it without a checkpoint.
        child.send_signal(signal.SIGUSR2)
        child.communicate()
    finally:
        child.kill()
        child.wait()
