"""The sequence of events: what a program's status words say, and when."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.model.status import MOST_FLAGS, Flag, Turns
from voltloom.program.formats import Floats
from voltloom.quantities import multiples

type Integers = NDArray[np.int64]

_TABLE_ROWS = 64
_IDLE = -1  # the slot of a turn past a word's last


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
    slot: int
    bit: int
    value: bool


class EventLog:
    """Follows the status words of every step. Python sees only those in which a flag changed.

    Each turn of each word has a slot. `flags` gives the bits of each, as `EventLog.flags` did.
    """

    def __init__(
        self, status: Sequence[Turns], step_s: float, flags: Sequence[int] | None = None
    ) -> None:
        self._step_s = step_s
        self._slots = [turn for word in status for turn in word]
        self._turns = np.array([len(word) for word in status], np.int64)
        self._bases = np.cumsum(self._turns) - self._turns
        self._first = flags or [_bits([flag.initial for flag in slot]) for slot in self._slots]
        self._known = np.array(self._first, np.int64)
        self._latest = np.full(len(status), np.nan)
        self._changes: list[_Change] = []

    @property
    def flags(self) -> list[int]:
        return [int(bits) for bits in self._known]

    @property
    def events(self) -> tuple[Event, ...]:
        events = []
        for change, time_s in self._timed():
            flag = self._slots[change.slot][change.bit]
            if what := flag.rises if change.value else flag.falls:
                events.append(Event(time_s, flag.device, what))
        return tuple(events)

    @property
    def indications(self) -> tuple[Indication, ...]:
        times = defaultdict[tuple[int, int], list[float]](list)
        for change, time_s in self._timed():
            times[change.slot, change.bit].append(time_s)
        return tuple(
            Indication(flag, bool(self._first[slot] >> bit & 1), tuple(times[slot, bit]))
            for slot, flags in enumerate(self._slots)
            for bit, flag in enumerate(flags)
        )

    def follow(self, words: Floats, done: int) -> None:
        """Takes a row of words for each step after the first `done`."""
        moved = np.empty(words.shape, np.bool_)
        moved[0] = words[0] != self._latest
        np.not_equal(words[1:], words[:-1], out=moved[1:])
        self._latest = words[-1].copy()
        # Most words that move only bring another turn, with its flags as they were.
        cells = np.flatnonzero(moved)
        rows = cells // words.shape[1]
        columns = cells - rows * words.shape[1]
        values = words[rows, columns].astype(np.int64)
        turns, bits = values >> MOST_FLAGS, values & ((1 << MOST_FLAGS) - 1)
        slots = np.where(turns < self._turns[columns], self._bases[columns] + turns, _IDLE)
        found: list[_Change] = []
        for slot in set(slots[self._known[slots] != bits].tolist()) - {_IDLE}:
            found += self._flips(slot, done + 1 + rows[slots == slot], bits[slots == slot])
        self._changes += sorted(found)

    def _flips(self, slot: int, steps: Integers, bits: Integers) -> Iterator[_Change]:
        flipped = bits ^ np.concatenate([self._known[slot : slot + 1], bits[:-1]])
        self._known[slot] = bits[-1]
        for at in np.flatnonzero(flipped):
            for bit in range(len(self._slots[slot])):
                if flipped[at] >> bit & 1:
                    yield _Change(int(steps[at]), slot, bit, bool(bits[at] >> bit & 1))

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
