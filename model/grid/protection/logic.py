"""What relays of every kind share: logic, timers, and their part in the sequence of events.

A condition is true if it is not zero, and is never negative.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from voltloom.model.forms import Scope
from voltloom.model.grid.protection.fourier import SAMPLES
from voltloom.model.stamps import Stamps
from voltloom.model.status import Flag, status_word
from voltloom.program.builder import Value
from voltloom.program.functions import clamp, gate, maximum, minimum
from voltloom.program.turns import Cell, Clock, Rota, Turn

SURE = SAMPLES // 2
"""The samples in a row for which an element must hold before it counts as picked up."""

_TOGETHER = 8

type Indication = tuple[str, str, str | None]
"""A flag's name, and what the sequence of events says as it rises and as it falls."""

type Indications = dict[Indication, Value]


def every(first: Value, *others: Value) -> Value:
    """The first, if all the others are true."""
    return reduce(gate, others, first)


def largest(values: Iterable[Value]) -> Value:
    """Of conditions, this is true if any is."""
    return reduce(maximum, values)


def least(values: Iterable[Value]) -> Value:
    return reduce(minimum, values)


def timer(turn: Turn, name: str, condition: Value) -> Cell:
    """Its `next` is the number of samples in a row, with this one, for which a condition held."""
    count = turn.state(name)
    count.next = gate(count + 1.0, condition)
    return count


def pick_up(element: str) -> Indication:
    return f"{element} pick-up", f"{element} picks up", f"{element} resets"


def trip(element: str) -> Indication:
    return f"{element} trip", f"{element} trips", None


@dataclass(frozen=True)
class Annunciator:
    """The same flags for each of these devices, which are the instances of a rota.

    A status word is declared before the step is known, and so before it is known how many bodies
    there are. Each word therefore has a few instances, which one body serves together.
    """

    name: str
    devices: Sequence[str]
    flags: Sequence[Indication]

    def stamp(self, net: Stamps) -> None:
        for first in range(0, len(self.devices), _TOGETHER):
            devices = self.devices[first : first + _TOGETHER]
            turns = [[Flag(device, *flag) for flag in self.flags] for device in devices]
            net.status(self._word(first), (), *turns, ())

    def rota(self, clock: Clock) -> Rota:
        return Rota(clock, self.name, len(self.devices), _TOGETHER)

    def show(self, now: Scope, turn: Turn, shown: Indications) -> None:
        bits = status_word([shown[flag] for flag in self.flags])
        for first in turn.instances[::_TOGETHER]:
            after = min(_TOGETHER, turn.instances.stop - first) + 1
            position = turn.rota.clock.elapsed + (turn.instances.start - first + 1)
            now.assign(self._word(first), bits + status_word([], clamp(position, 0, after)))

    def _word(self, first: int) -> str:
        return f"{self.name}.status{first // _TOGETHER}"
