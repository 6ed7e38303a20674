"""What breakers and faults share: a contact that conducts until its current is zero."""

from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.forms import GROUND, Scope
from voltloom.model.grid.terminals import Base
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import less

CLOSED_PU = 1e-6
"""The resistance of a closed pole, and the least of a fault."""

LEAKAGE_PU = 1e-6
"""The conductance to earth that fixes the voltage of whatever open poles cut off."""

CHOPPED_PU = 1e-4
"""A current this small is cut at once. In a dead circuit it may never pass through zero."""


def burns_on(now: Scope, name: str, amperes: Value, least_square: Value) -> Value:
    """1 unless a current is too small for an arc, or would reach zero within the next step.

    The next value is foreseen as `2 amperes - last`.
    """
    last = now.step.state(f"{name}.arc", now.step.initial_value(amperes))
    last.next = amperes
    return less(least_square, amperes * (amperes + amperes - last))


@dataclass(frozen=True)
class Insulation(Component):
    """The leakage from these nodes to earth."""

    nodes: tuple[str, ...]
    base: Base

    def stamp(self, net: Stamps) -> None:
        for node in self.nodes:
            net.flow(f"{node}.leakage", node, GROUND, LEAKAGE_PU / self.base.ohms * net.v(node))
