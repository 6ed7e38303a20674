"""Initial conditions: the circuit at t = 0, and the histories that the first step needs."""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from voltloom.model.case import Case, GivenConditions, SteadyState
from voltloom.model.equations import Equations, Reading
from voltloom.model.forms import Delay, Mode, Store, Symbol
from voltloom.model.nodal.instant import Instant
from voltloom.model.nodal.network import Network
from voltloom.model.nodal.rest import operating_point
from voltloom.model.nodal.rules import DAMPED, TRAPEZOIDAL, Rule, exact_at
from voltloom.model.nodal.settle import inputs_at, number, settle
from voltloom.model.nodal.steady import steady_state
from voltloom.model.nodal.sums import Name
from voltloom.program.builder import Value
from voltloom.program.errors import InputError

_FIRST_STEPS = 4  # of backward Euler, which take the stores through the first half step

# Shares of a step. The longest that is no time at all to the circuit loses the fewest digits.
_MOMENTS = (1e-4, 1e-6, 1e-8, 1e-10)
_STRAIGHT = 2e-3  # of the drift in a moment
_NEGLIGIBLE = 1e-6  # volts or amperes, and as a share of the largest voltage


@dataclass(frozen=True)
class Beginning:
    """Where a run starts. `histories`, and the `tails` that the first step adds, suit the `rule`.

    Before t = 0, a delay's quantity was its `level` plus its `phasor`, turning at `radians_s`.
    """

    now: Reading
    rule: Rule
    histories: Mapping[Store, float]
    pieces: Mapping[Mode, Value]
    levels: Mapping[Delay, float]
    phasors: Mapping[Delay, complex] = field(default_factory=dict)
    radians_s: float = 0.0
    tails: Mapping[Store, float] = field(default_factory=dict)

    def past(self, delay: Delay, time_s: float) -> float:
        """What a delay's quantity was at or before t = 0."""
        if time_s == 0:
            return number(self.now[delay.quantity])
        swing = self.phasors.get(delay, 0j) * cmath.exp(1j * self.radians_s * time_s)
        return self.levels[delay] + swing.real


def begin(case: Case, equations: Equations, step_s: float) -> Beginning:
    """The initial conditions that a case asks for."""
    if isinstance(case.start, SteadyState):
        return _steady_state(equations, case.start.frequency_hz, step_s)
    held = _node_voltages(case, equations)
    if isinstance(case.start, GivenConditions):
        levels = dict.fromkeys(equations.delays, 0.0)
        stored = {store: _given(store, held) for store in equations.stores}
        now = _first_moment(equations, stored, levels, step_s)
    else:
        now = operating_point(equations, held, inputs_at(equations, 0.0))
        levels = {delay: number(now[delay.quantity]) for delay in equations.delays}
        stored = _quantities(now)
    # A trapezoidal history is the quantity half a step on. Backward Euler gets there without
    # handing on the rates of fast modes, which would ring.
    later = now
    network = Network(equations, 2 * _FIRST_STEPS / step_s)
    for done in range(_FIRST_STEPS):
        time_s = (done + 1) * step_s / (2 * _FIRST_STEPS)
        inputs = inputs_at(equations, time_s) | _memory(network, stored, levels)
        later = settle(network, time_s, inputs, after=later, gates=False)
        stored = _quantities(later)
    return Beginning(now, Rule(2 / step_s), stored, later.pieces, levels)


def _node_voltages(case: Case, equations: Equations) -> dict[Symbol, float]:
    held: dict[Symbol, float] = {}
    for name, volts in case.node_voltages.items():
        try:
            held |= dict.fromkeys(equations.v(name).symbols, volts)
        except InputError as error:
            raise InputError(f"initial condition: {error.cause}", case.places.get(name)) from None
    return held


def _given(store: Store, held: Mapping[Symbol, float]) -> float:
    if store.initial is not None:
        return store.initial
    terms = store.quantity.terms.items()
    return sum((weight * held.get(term.symbol, 0.0) for term, weight in terms if term.symbol), 0.0)


def _memory(
    network: Network, stored: Mapping[Store, float], levels: Mapping[Delay, float]
) -> dict[Name, Value]:
    memory: dict[Name, Value] = {network.history[store]: q for store, q in stored.items()}
    memory.update(levels.items())
    return memory


def _quantities(now: Instant) -> dict[Store, float]:
    return {store: number(now[store.quantity]) for store in now.equations.stores}


def _first_moment(
    equations: Equations,
    given: Mapping[Store, float],
    levels: Mapping[Delay, float],
    step_s: float,
) -> Instant:
    """The circuit just after any jump that the given conditions force, at t = 0.

    A fast decay looks like a jump, until the moment is shorter than its time constant.
    """
    tried: list[_Moment] = []
    for share in _MOMENTS:
        try:
            moment = _Moment(equations, given, levels, share * step_s)
        except InputError:  # so short a moment can be singular by rounding
            if not tried:
                raise
            break
        if moment.begins_at(given):
            return moment.instant()
        tried.append(moment)
    return next((each for each in tried if each.begins_at(tried[-1].origin)), tried[-1]).instant()


class _Moment:
    """Two short steps from the given conditions: one takes any jump, and one shows the drift."""

    def __init__(
        self,
        equations: Equations,
        given: Mapping[Store, float],
        levels: Mapping[Delay, float],
        length_s: float,
    ) -> None:
        self._given, self._levels = given, levels
        self._network = network = Network(equations, 1 / length_s)
        self._inputs = inputs = inputs_at(equations, 0.0)
        first = settle(network, 0.0, inputs | _memory(network, given, levels))
        once = _quantities(first)
        self._second = settle(network, 0.0, inputs | _memory(network, once, levels), after=first)
        self._drift = {store: q - once[store] for store, q in _quantities(self._second).items()}
        self.origin = {store: q - self._drift[store] for store, q in once.items()}

    def begins_at(self, quantities: Mapping[Store, float]) -> bool:
        """Whether the drift, traced back to t = 0, leads to these."""
        nodes = set(self._network.equations.nodes.values())
        volts = max(abs(number(self._second.value(node))) for node in nodes)
        for store, quantity in quantities.items():
            size = 1.0 + (volts if nodes.issuperset(store.quantity.symbols) else 0.0)
            allowed = _STRAIGHT * abs(self._drift[store]) + _NEGLIGIBLE * size
            if not abs(self.origin[store] - quantity) <= allowed:
                return False
        return True

    def instant(self) -> Instant:
        """The solution at t = 0, from one moment earlier."""
        early = {store: q - self._drift[store] for store, q in self.origin.items()}
        inputs = self._inputs | _memory(self._network, early, self._levels)
        now = Instant(self._network, 0.0, inputs, self._second.pieces, self._second.guesses)
        for store, value in self._given.items():
            if math.isclose(self.origin[store], value, abs_tol=3 * abs(self._drift[store])):
                now[store.quantity] = value
        return now


def _steady_state(equations: Equations, frequency_hz: float, step_s: float) -> Beginning:
    now = steady_state(equations, frequency_hz, step_s)
    radians_s = 2 * math.pi * frequency_hz
    switched = equations.modes or equations.parameters
    rule = exact_at(radians_s, step_s, DAMPED if switched else TRAPEZOIDAL)
    ahead = cmath.exp(1j * radians_s * step_s)
    histories, tails = {}, {}
    for store in equations.stores:
        quantity = now.phasor(store.quantity)
        excess = 1j * radians_s * quantity / rule.gain
        histories[store] = now.level(store.quantity) + ((quantity - excess) * ahead).real
        tails[store] = rule.tail * excess.real
    levels = {delay: now.level(delay.quantity) for delay in equations.delays}
    phasors = {delay: now.phasor(delay.quantity) for delay in equations.delays}
    return Beginning(now, rule, histories, now.pieces, levels, phasors, radians_s, tails)
