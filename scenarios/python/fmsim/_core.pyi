"""The extension module, which scenarios/python/module.cc defines. Paths and users' text are bytes."""

from typing import Any, NewType

Handle = NewType("Handle", object)

VERSION: str
MAX_NESTING: int
MAX_SCENARIO_BYTES: int


def message_of(text: bytes, /) -> str:
    """An error or a warning of the command, without a line and column in a scenario that was a dict."""


def find_results(folder: bytes, /) -> bytes:
    """The folder of the last run that ended there: `folder` or its partial/. Raises InputError if there is none."""


def open(file: bytes | None, text: bytes | None, overrides: list[bytes], plugins: list[bytes], out: bytes, force: bool,
         /) -> Handle:
    """The scenario is a `file` or a `text`. `out` may be empty."""


def fork(handle: Handle, out: bytes, force: bool, /) -> Handle:
    """An independent copy."""


def now_ps(handle: Handle, /) -> int:
    """Also during a run, and after the end."""


def run(handle: Handle, time: bytes, from_now: bool, /) -> bool:
    """False once the run is over."""


def finish(handle: Handle, at_once: bool, /) -> tuple[bytes, str]:
    """The results folder, and why the run has failed or else nothing."""


def close(handle: Handle, /) -> None:
    """May be called at any time, and again."""


def take_warnings() -> list[str]:
    """What this thread's calls have warned of since it last asked."""


def port_count(handle: Handle, /) -> int:
    """A port is one direction of a link. Link n has the ports 2n and 2n + 1."""


def ports_between(handle: Handle, source: bytes, target: bytes, /) -> list[int]:
    """Raises InputError for an unknown node."""


def port_of_link(handle: Handle, name: bytes, /) -> int:
    """The first of the two."""


def describe_port(handle: Handle, port: int, /) -> tuple[bytes, bytes, bytes]:
    """Its `from`, `to` and `link` in links.csv."""


def read_port(handle: Handle, port: int, name: str, /) -> Any:
    """`name` is that of one of Link's readings."""


def change_links(handle: Handle, event: bytes, /) -> None:
    """An item of `events` without its time, as JSON."""


def flow_count(handle: Handle, /) -> int:
    """With those that were added."""


def flows_of_entry(handle: Handle, name: bytes, /) -> tuple[int, int]:
    """The first flow, and how many there are."""


def read_flow(handle: Handle, flow: int, name: str, /) -> Any:
    """`name` is that of one of Flow's readings."""


def add_traffic(handle: Handle, entry: bytes, /) -> tuple[int, int]:
    """An item of `traffic`, as JSON. Returns its first flow, and how many it has."""


def set_window(handle: Handle, flow: int, window: bytes | None, /) -> None:
    """None releases it."""


def set_rate(handle: Handle, flow: int, rate: bytes | None, /) -> None:
    """None releases it."""
