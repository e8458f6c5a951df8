"""The links and flows of a Simulation."""

from __future__ import annotations

from typing import Any, Generic, NoReturn, Optional, TypeVar, overload

from . import _core
from ._values import encoded, quantity

_T = TypeVar("_T")


class _Reading(Generic[_T]):
    """A read-only attribute, whose value is the simulation's at the moment."""

    def __init__(self, meaning: str) -> None:
        self.__doc__ = meaning

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, part: None, owner: type) -> _Reading[_T]: ...

    @overload
    def __get__(self, part: Link | Flow, owner: type) -> _T: ...

    def __get__(self, part: Link | Flow | None, owner: type) -> Any:
        return self if part is None else part._read(part._handle, part._number, self._name)

    def __set__(self, part: object, value: NoReturn) -> None:
        raise AttributeError(f"{self._name} can only be read; set_link, set_window and set_rate make changes")


class _Part:
    """Names a part of a simulation, which it keeps from being collected."""

    __slots__ = ("_handle", "_number")

    def __init__(self, handle: _core.Handle, number: int) -> None:
        self._handle = handle
        self._number = number

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, _Part) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[_core.Handle, int]:
        return self._handle, self._number


class Link(_Part):
    """One direction of a link, from Simulation.link. Counts are totals since the start of the run."""

    __slots__ = ()
    _read = staticmethod(_core.read_port)

    queue_bytes = _Reading[int]("The bytes that wait, without the packet that is leaving.")
    queue_packets = _Reading[int]("The packets that wait, without the one that is leaving.")
    sent_bytes = _Reading[int]("The bytes sent on the wire, with the packet that is leaving.")
    sent_packets = _Reading[int]("The packets sent, with the one that is leaving.")
    drops = _Reading[int]("The packets dropped here.")
    marks = _Reading[int]("The packets marked with ECN here.")
    rate_bps = _Reading[int]("The rate now in force.")
    delay_ns = _Reading[float]("The propagation delay now in force.")
    loss = _Reading[float]("The chance that a packet is lost; with bursts, in the long run.")
    is_up = _Reading[bool]("False while the link is down.")
    is_paused = _Reading[bool]("Whether PFC has paused any class.")

    @property
    def source(self) -> str:
        """The name of the node that sends."""
        return self._describe()[0]

    @property
    def target(self) -> str:
        """The name of the node that receives."""
        return self._describe()[1]

    @property
    def name(self) -> str:
        """As in links.csv: the link's name, or else its position."""
        return self._describe()[2]

    @property
    def reverse(self) -> Link:
        """The other direction."""
        return Link(self._handle, self._number ^ 1)

    def _describe(self) -> list[str]:
        return [text.decode(errors="replace") for text in _core.describe_port(self._handle, self._number)]

    def __repr__(self) -> str:
        try:
            return f"<fmsim.Link from {self.source} to {self.target}>"
        except RuntimeError:
            return f"<fmsim.Link {self._number // 2}>"


class Flow(_Part):
    """A flow, from Simulation.flow or add_traffic. A reading is None where it has not happened or does not apply."""

    __slots__ = ()
    _read = staticmethod(_core.read_flow)

    acked_bytes = _Reading[int]("The payload that the sender knows to have arrived. For a stream, the bytes sent.")
    sent_packets = _Reading[int]("The packets sent, retransmissions included.")
    retransmits = _Reading[int]("The packets sent again.")
    timeouts = _Reading[int]("How often its retransmission timer has run out.")
    window_bytes = _Reading[Optional[int]]("The congestion window, while it is sending.")
    pacing_rate_bps = _Reading[Optional[int]]("The rate that it is paced at, while it is sending.")
    rtt_ns = _Reading[Optional[float]]("The smoothed round-trip time, while it is sending.")
    base_rtt_ns = _Reading[Optional[float]]("The round trip of its route with empty queues, while it is sending.")
    start_ns = _Reading[Optional[float]]("When it started.")
    finish_ns = _Reading[Optional[float]]("When its last byte had arrived.")
    ended_ns = _Reading[Optional[float]]("When its sender was done, or gave up.")

    @property
    def number(self) -> int:
        """Its `flow` in flows.csv."""
        return self._number

    def set_window(self, window: str | float | None) -> None:
        """Holds the congestion window at a size such as "20KB", or a number of bytes. None releases it."""
        text = None if window is None else encoded(quantity(window, "the window", "B"))
        _core.set_window(self._handle, self._number, text)

    def set_rate(self, rate: str | float | None) -> None:
        """Paces the sender at a rate such as "2Gbps", or a number of bits per second. None releases it."""
        text = None if rate is None else encoded(quantity(rate, "the rate", "bps"))
        _core.set_rate(self._handle, self._number, text)

    def __repr__(self) -> str:
        return f"<fmsim.Flow {self._number}>"
