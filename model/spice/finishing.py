"""What can be settled about an element only once the whole netlist is known."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from voltloom.model.circuit import Circuit, Component
from voltloom.model.components import (
    BehaviouralCurrent,
    BehaviouralVoltage,
    Inductor,
    LinearSource,
    NonlinearCapacitor,
    TwoTerminal,
    VoltageSource,
)
from voltloom.model.forms import GROUND
from voltloom.model.spice.curves import SensedInductor
from voltloom.model.spice.formulas import Current, Operation, Voltage
from voltloom.model.spice.linear import weights_of
from voltloom.model.stamps import Stamps


def finished(circuit: Circuit, node_voltages: Mapping[str, float]) -> Iterator[Component]:
    ends = [end for part in circuit if isinstance(part, TwoTerminal) for end in (part.a, part.b)]
    nodes = {GROUND, *(end.lower() for end in ends)}
    branches = {part.name.lower() for part in circuit if isinstance(part, VoltageSource | Inductor)}
    volts = {node.lower(): value for node, value in node_voltages.items()}
    stamps = Stamps(circuit) if any(isinstance(part, SensedInductor) for part in circuit) else None
    for part in circuit:
        match part:
            case BehaviouralVoltage() | BehaviouralCurrent():
                yield _linear(part, nodes, branches) or part
            case SensedInductor() if stamps:
                yield _following_itself(part, stamps)
            case NonlinearCapacitor(ic=None):
                yield replace(part, ic=volts.get(part.a.lower(), 0) - volts.get(part.b.lower(), 0))
            case _:
                yield part


def _linear(
    source: BehaviouralVoltage | BehaviouralCurrent,
    nodes: Collection[str],
    branches: Collection[str],
) -> LinearSource | None:
    """A linear expression goes into the matrix, where feedback needs no iteration."""
    term = source.volts if isinstance(source, BehaviouralVoltage) else source.amperes
    weights = weights_of(term) if isinstance(term, Operation | Voltage | Current) else None
    if weights is None:
        return None
    voltages = {key.node: weight for key, weight in weights.items() if isinstance(key, Voltage)}
    currents = {key.element: weight for key, weight in weights.items() if isinstance(key, Current)}
    # A misspelt name is left to the formula, which knows how to refuse it.
    if any(n.lower() not in nodes for n in voltages) or any(
        e.lower() not in branches for e in currents
    ):
        return None
    law = isinstance(source, BehaviouralVoltage), weights.get(None, 0.0), voltages, currents
    return LinearSource(source.name, source.a, source.b, *law, place=source.place)


def _following_itself(inductor: SensedInductor, stamps: Stamps) -> SensedInductor:
    """ngspice senses an inductor's current with a source in series, either way round."""
    pair = {inductor.name.lower(), inductor.sensed.lower()}
    for end in (inductor.a, inductor.b):
        node = stamps.nodes.get(end.lower())
        weights = {
            name: weight
            for name, path in stamps.paths.items()
            for term, weight in path.voltage.terms.items()
            if term.symbol is node
        }
        if weights.keys() == pair:
            if sum(weights.values()) == 0:
                return inductor
            return replace(inductor, points=tuple((-x, -y) for x, y in reversed(inductor.points)))
    cause = f"it may follow its own current only, and {inductor.sensed} is not in series with it"
    inductor.require(len(pair) == 1, cause)
    return inductor
