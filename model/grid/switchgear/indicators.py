"""The state of all switchgear, for the list of events."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from voltloom.model.circuit import Component
from voltloom.model.forms import Context, Expression, Scope
from voltloom.model.grid.switchgear.breaker import Breaker
from voltloom.model.grid.switchgear.fault import FaultPoint
from voltloom.model.stamps import Stamps
from voltloom.model.status import MOST_FLAGS, Flag, status_word
from voltloom.program.builder import StateSignal, Value
from voltloom.program.functions import gate, seldom


@dataclass(frozen=True)
class Indicators(Component):
    """Reports contacts, by the names of their signals. It must follow what moves them."""

    flags: Mapping[str, Flag]

    def stamp(self, net: Stamps) -> None:
        names = list(self.flags)
        for first in range(0, len(names), MOST_FLAGS):
            word, contacts = f"{self.name}{first // MOST_FLAGS}", names[first:][:MOST_FLAGS]
            net.status(word, [self.flags[name] for name in contacts])
            net.process(f"{word}.packing", partial(_pack, word, contacts))


@dataclass(frozen=True)
class _Indication:
    signal: str

    def __call__(self, now: Context) -> Value:
        return gate(1.0, now.signal(self.signal))


def indications(components: Iterable[Component]) -> dict[str, Expression]:
    """The probes of all switchgear, such as `closed(gen2.a)`."""
    gear = (each for each in components if isinstance(each, Breaker | FaultPoint))
    flags = (pair for each in gear for pair in each.flags.items())
    return {f"{flag.name}({flag.device})": _Indication(signal) for signal, flag in flags}


def _pack(word: str, contacts: Sequence[str], now: Scope) -> None:
    states = [now.signal(name) for name in contacts]
    now.assign(word, status_word([seldom(s.next) for s in states if isinstance(s, StateSignal)]))
