"""On-off indications, packed into words so that a run can record hundreds in every step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from voltloom.model.forms import Held
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less_equal, total

MOST_FLAGS = 40
"""In one word. The rest of its 53 bits number the turn."""


class Flag(NamedTuple):
    """An indication of a device, such as `Flag("branch6_13.to.a", "closed", "closes", "opens")`.

    `rises` and `falls` are what a list of events says when it changes; None says nothing.
    """

    device: str
    name: str
    rises: str | None
    falls: str | None = None
    initial: bool = False


type Turns = tuple[tuple[Flag, ...], ...]


@dataclass(frozen=True, eq=False)
class Status(Held):
    """A word whose bits are the flags of one of its `turns`; see `status_word`."""

    turns: Turns


def status_word(bits: Sequence[Value], turn: Value = 0.0) -> Value:
    """Flag k of this turn is set if `bits[k]` is not zero. Other turns' flags stay as they were."""
    weighted = [gate(2.0**position, bit) for position, bit in enumerate(bits)]
    return total([*weighted, turn * 2.0**MOST_FLAGS])


def status_bits(word: Value, count: int) -> list[Value]:
    """The flags, each 1 or 0, of a word that has this many and no turn."""
    bits: list[Value] = []
    for position in reversed(range(count)):
        bits.insert(0, less_equal(2.0**position, word))
        word = word - 2.0**position * bits[0]
    return bits
