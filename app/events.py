"""The sequence of events: what a program's status words say, and when."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from voltloom.model.status import MOST_FLAGS, Flag, Turns
from voltloom.program.formats import Floats
from voltloom.quantities import multiples

Integers: TypeAlias = NDArray[np.int64]

_TABLE_ROWS = 40


class Event(NamedTuple):
    """Something that a device did, such as `Event(0.15, "branch6_13.to.a", "opens")`."""

    time_s: float
    device: str
    what: str


class Indication(NamedTuple):
    """A flag through a run: its `first` value, and each time at which it changed."""

    flag: Flag
    first: bool
    changes_s: tuple[float, ...]


class _Change(NamedTuple):
    step: int
    word: int
    turn: int
    bit: int
    value: bool


class EventLog:
    """Follows the status words of every step. Python sees only those in which a flag changed.

    `flags` says how each turn of each word stands, as `EventLog.flags` gave it.
    """

    def __init__(
        self, status: Sequence[Turns], step_s: float, flags: Sequence[Sequence[int]] | None = None
    ) -> None:
        self._status, self._step_s = status, step_s
        if flags is None:
            flags = [[_bits([each.initial for each in turn]) for turn in word] for word in status]
        self._first = flags
        self._known = [np.array(word) + (np.arange(len(word)) << MOST_FLAGS) for word in flags]
        self._latest = np.full(len(status), -1.0)
        self._changes: list[_Change] = []

    @property
    def flags(self) -> list[list[int]]:
        return [(known % (1 << MOST_FLAGS)).tolist() for known in self._known]

    @property
    def events(self) -> tuple[Event, ...]:
        events = []
        for change, time_s in self._timed():
            flag = self._status[change.word][change.turn][change.bit]
            if what := flag.rises if change.value else flag.falls:
                events.append(Event(time_s, flag.device, what))
        return tuple(events)

    @property
    def indications(self) -> tuple[Indication, ...]:
        times: dict[tuple[int, int, int], list[float]] = {}
        for change, time_s in self._timed():
            times.setdefault((change.word, change.turn, change.bit), []).append(time_s)
        return tuple(
            Indication(flag, bool(first >> bit & 1), tuple(times.get((word, turn, bit), ())))
            for word, turns in enumerate(self._status)
            for turn, (flags, first) in enumerate(zip(turns, self._first[word], strict=True))
            for bit, flag in enumerate(flags)
        )

    def follow(self, words: Floats, done: int) -> None:
        """Takes a row of words for each step after the first `done`."""
        moved = np.empty(words.shape, np.bool_)
        moved[0] = words[0] != self._latest
        np.not_equal(words[1:], words[:-1], out=moved[1:])
        rows, columns = np.divmod(np.flatnonzero(moved), words.shape[1])
        found: list[_Change] = []
        for word in np.flatnonzero(np.bincount(columns)).tolist():
            own = rows[columns == word]
            found += self._decode(word, done + 1 + own, words[own, word].astype(np.int64))
        self._changes += sorted(found)
        self._latest = words[-1].copy()

    def _decode(self, word: int, steps: Integers, values: Integers) -> Iterator[_Change]:
        """Most values of a word with several turns only bring the next turn, as it last was."""
        known, turns = self._known[word], values >> MOST_FLAGS
        news = (known.take(turns, mode="clip") != values) & (turns >= 0) & (turns < len(known))
        for turn in set(turns[news].tolist()):
            series = np.concatenate([known[turn : turn + 1], values[turns == turn]])
            its_steps, flipped = steps[turns == turn], series[1:] ^ series[:-1]
            for at in np.flatnonzero(flipped):
                for bit in range(len(self._status[word][turn])):
                    if flipped[at] >> bit & 1:
                        value = bool(series[at + 1] >> bit & 1)
                        yield _Change(int(its_steps[at]), word, turn, bit, value)
            known[turn] = series[-1]

    def _timed(self) -> Iterator[tuple[_Change, float]]:
        steps = np.array([change.step for change in self._changes], np.float64)
        return zip(self._changes, multiples(self._step_s, steps).tolist(), strict=True)


def event_table(events: Sequence[Event], advice: str) -> str:
    """For a terminal. A long list loses its middle, and `advice` says how to see that."""
    width = max(len(each.device) for each in events)
    lines = [f"{1e3 * at:>12.3f}  {device:<{width}}  {what}" for at, device, what in events]
    if (hidden := len(lines) - _TABLE_ROWS) > 1:
        lines[_TABLE_ROWS // 2 : -_TABLE_ROWS // 2] = [
            f"{'...':>12}  {hidden:,} more; see {advice}"
        ]
    return "\n".join([f"{'time (ms)':>12}  {'device':<{width}}  event", *lines])


def _bits(values: Sequence[bool]) -> int:
    return sum(value << bit for bit, value in enumerate(values))
