"""What a component writes its equations with."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from voltloom.model.circuit import Circuit, Component
from voltloom.model.forms import (
    GROUND,
    ZERO,
    Choice,
    Contact,
    Context,
    Delay,
    Entry,
    Expression,
    Formula,
    Held,
    Linear,
    Mode,
    Parameter,
    Process,
    Register,
    Scope,
    Source,
    Store,
    Symbol,
    Term,
    Unknown,
)
from voltloom.model.status import MOST_FLAGS, Flag, Status
from voltloom.model.waveforms import Waveform
from voltloom.program.builder import Value
from voltloom.program.errors import InputError, suggestion

LEAKAGE_SIEMENS = 1e-12
"""What is left of a path that is cut: SPICE's GMIN."""

GROUND_NAMES = frozenset({GROUND, "gnd"})


class Path(NamedTuple):
    """A way for current: `current` leaves each node of `voltage`, weighted as it is there."""

    name: str
    owner: Component
    voltage: Linear
    current: Linear


class Stamps:
    """Collects the equations of a circuit's components. Names ignore case.

    A node's equation is Kirchhoff's current law. A branch's says that the voltage across it is
    the sum of its drops.
    """

    def __init__(self, circuit: Circuit) -> None:
        self.nodes: dict[str, Unknown] = {}
        self.paths: dict[str, Path] = {}
        self.meters: dict[str, Linear] = {}
        self.drops: dict[Unknown, Linear] = {}
        self.symbols: dict[str, Symbol] = {}
        self._components = {component.name.lower(): component for component in circuit}
        self._begun: set[str] = set()
        self._active: list[Component] = []
        for component in circuit:
            self._stamp(component)

    def v(self, node: str, reference: str = GROUND) -> Linear:
        """The voltage of one node over another."""
        return self._node(node) - self._node(reference)

    def i(self, element: str) -> Linear:
        """The current through another element."""
        if element.lower() not in self.paths:
            self.component(element, Component)  # type: ignore[type-abstract]
        self._owner.require(element.lower() in self.paths, f"it cannot sense {element}'s current")
        return self.paths[element.lower()].current

    def component[C: Component](self, name: str, kind: type[C]) -> C:
        """Another component, which must be of this kind."""
        found = self._components.get(name.lower())
        if isinstance(found, kind):
            self._stamp(found)
            return found
        known = [other.name for other in self._components.values() if isinstance(other, kind)]
        cause = f"there is no {kind.__name__.lower()} named {name}{suggestion(name, known)}"
        raise InputError(f"{self._owner.name}: {cause}", self._owner.place)

    def flow(self, name: str, a: str, b: str, current: Linear) -> None:
        """A current from `a` to `b`, known as `i(name)`."""
        self._path(name, self.v(a, b), current)

    def meter(self, name: str, current: Linear) -> None:
        """Makes a sum of currents known to probes and processes as `i(name)`."""
        self.meters[name.lower()] = current

    def branch(self, name: str, a: str, b: str) -> Linear:
        """A new unknown: the current from `a` to `b`. It is a short until given a `drop`."""
        return self._branch(name, self.v(a, b))

    def winding(self, name: str, nodes: Mapping[str, float]) -> Linear:
        """A branch across a weighted sum of node voltages, which draws on each by its weight."""
        return self._branch(name, sum((w * self.v(node) for node, w in nodes.items()), ZERO))

    def drop(self, branch: Linear, voltage: Linear) -> None:
        """Adds to the voltage across a branch."""
        (current,) = branch.symbols
        assert isinstance(current, Unknown)
        self.drops[current] += voltage

    def rate(self, name: str, quantity: Linear, initial: float | None = None) -> Linear:
        """The time derivative of a sum of voltages and branch currents, kept under this name."""
        if not all(isinstance(t.symbol, Unknown) and not t.choice for t in quantity.terms):
            raise TypeError(f"{name}: only node voltages and branch currents have a rate")
        known = self.symbols.get(name.lower())
        if isinstance(known, Store) and known.quantity.terms == quantity.terms:
            return Linear.of(known)
        return Linear.of(self._declare(Store(name, self._owner.place, quantity, initial)))

    def source(self, name: str, waveform: Waveform) -> Linear:
        """An input that follows a waveform."""
        self._owner.require(waveform.fault is None, waveform.fault or "")
        return Linear.of(self._declare(Source(name, self._owner.place, waveform)))

    def delay(self, name: str, quantity: Linear, delay_s: float) -> Linear:
        """What a quantity was `delay_s` ago."""
        return Linear.of(self._declare(Delay(name, self._owner.place, quantity, delay_s)))

    def formula(self, name: str, expression: Expression) -> Linear:
        """Any function of the present values."""
        return Linear.of(self._declare(Formula(name, self._owner.place, expression)))

    def register(
        self, name: str, initial: float, update: Callable[[Context, Value], Value] | None = None
    ) -> Linear:
        """A value that becomes `update(now, itself)` as each step ends, or is set from outside."""
        known = self.symbols.get(name.lower())
        if isinstance(known, Register) and (known.initial, known.update) == (initial, update):
            return Linear.of(known)
        return Linear.of(self._declare(Register(name, self._owner.place, initial, update)))

    def mode(
        self,
        name: str,
        rule: Callable[[Context, Value], Value],
        *,
        count: int = 2,
        initial: int = 0,
        natural: bool = False,
    ) -> Mode:
        """A choice between linear pieces; see `Mode`."""
        return self._declare(Mode(name, self._owner.place, count, initial, rule, natural))

    def process(
        self, name: str, run: Callable[[Scope], None], period_s: float | None = None
    ) -> None:
        """Work to do as each step ends. Processes run in the order in which they are declared."""
        self._declare(Process(name, self._owner.place, run, period_s))

    def held(self, name: str, initial: float = 0.0, phasor: complex = 0j) -> Linear:
        """A value that a process assigns for the next step; see `Held`."""
        return Linear.of(self._declare(Held(name, self._owner.place, initial, None, phasor)))

    def contact(self, name: str, closed: bool) -> Linear:
        """A coefficient, 1 or 0, that a process assigns for the next step."""
        contact = Contact(name, self._owner.place, 2, int(closed), lambda _, piece: piece, False)
        return self._declare(contact).choose([0.0, 1.0])

    def entry(self, name: str) -> Linear:
        """A coefficient that a process assigns for the next step; see `Entry`."""
        entry = Entry(name, self._owner.place, 2, 0, lambda _, piece: piece, False)
        return self._declare(entry).choose([0.0, 1.0])

    def parameter(
        self, name: str, initial: float, law: Callable[[Value], Value] = lambda value: value
    ) -> Linear:
        """A coefficient that is the `law` of a value that may be set while running."""
        parameter = self._declare(Parameter(name, self._owner.place, initial, law))
        return Linear({Term(None, Choice(None, (1.0,), parameter)): 1.0})

    def status(self, name: str, *turns: Sequence[Flag]) -> None:
        """Flags for the list of events. A process assigns `name` their `status_word`."""
        self._owner.require(max(map(len, turns)) <= MOST_FLAGS, f"{name} has too many flags")
        word = sum(2.0**position for position, flag in enumerate(turns[0]) if flag.initial)
        self._declare(Status(name, self._owner.place, word, None, 0j, tuple(map(tuple, turns))))

    @property
    def _owner(self) -> Component:
        return self._active[-1]

    def _stamp(self, component: Component) -> None:
        if component.name.lower() not in self._begun:
            self._begun.add(component.name.lower())
            self._active.append(component)
            component.stamp(self)
            self._active.pop()

    def _node(self, name: str) -> Linear:
        if name.lower() in GROUND_NAMES:
            return ZERO
        if name.lower() not in self.nodes:
            self.nodes[name.lower()] = Unknown(name, self._owner.place, is_node=True)
        return Linear.of(self.nodes[name.lower()])

    def _branch(self, name: str, voltage: Linear) -> Linear:
        current = Unknown(name, self._owner.place, is_node=False)
        self.drops[current] = ZERO
        self._path(name, voltage, Linear.of(current))
        return Linear.of(current)

    def _path(self, name: str, voltage: Linear, current: Linear) -> None:
        self._owner.require(name.lower() not in self.paths, f"the name {name} is already used")
        self.paths[name.lower()] = Path(name, self._owner, voltage, current)

    def _declare[S: Symbol](self, symbol: S) -> S:
        taken = symbol.name.lower() in self.symbols
        self._owner.require(not taken, f"the name {symbol.name} is already used")
        self.symbols[symbol.name.lower()] = symbol
        return symbol
