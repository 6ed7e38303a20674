"""The language that components are written in: linear forms over a circuit's quantities.

Together the forms are a descriptor system, `E x' + G(m) x = B(m) u`. `x` holds the unknowns,
`m` the modes of the switches, and `u` the inputs, which are traced Python expressions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from voltloom.model.changes import step_ending
from voltloom.program.builder import Builder, StateSignal, Value
from voltloom.program.errors import InputError, Place
from voltloom.program.functions import equal

if TYPE_CHECKING:
    from voltloom.model.waveforms import Waveform

GROUND = "0"

_NOT_LINEAR = "this product is not linear; write it as a formula"


class Context(ABC):
    """The circuit at one instant, as a traced expression sees it."""

    @property
    @abstractmethod
    def time(self) -> Value:
        """Seconds since the start."""

    @abstractmethod
    def v(self, node: str, reference: str = GROUND) -> Value:
        """The voltage of one node over another."""

    @abstractmethod
    def i(self, element: str) -> Value:
        """The current through an element, from its first node to its second."""

    @abstractmethod
    def __getitem__(self, form: Linear) -> Value:
        """The value of a linear form."""

    def signal(self, name: str) -> Value:
        """A state or an input of a process, by name. Only probes and processes can read one."""
        raise InputError(f"only a probe or a process can read the signal {name}")


class Scope(Context):
    """The circuit as a step ends, and the program in which a process keeps its states.

    `signal` gives a state as the step found it, if that is a held value, a contact, or a state of
    an earlier process. `step.initial_value` gives any value as it is at t = 0.
    """

    step: Builder
    count: Value
    """The number of this step, from 1."""

    @property
    def step_s(self) -> float:
        assert self.step.step_s
        return self.step.step_s

    def reaches(self, time_s: float) -> Value:
        """1 in the one step that ends nearest to this time."""
        return equal(self.count, step_ending(time_s, self.step_s))

    def assign(self, name: str, value: Value) -> None:
        """Gives a held value or a contact what it will be in the next step."""
        state = self.step.named(name)
        assert isinstance(state, StateSignal), f"{name} is not a state"
        state.next = value

    @abstractmethod
    def phasor(self, form: Linear) -> complex:
        """The peak phasor of a form at t = 0, if the run starts in a steady state; else 0."""


type Expression = Callable[[Context], Value]
"""A pure function of the circuit's present values. It is called with numbers and with signals."""


@dataclass(frozen=True, eq=False)
class Symbol:
    """Something that equations speak of. It equals only itself."""

    name: str
    place: Place | None


@dataclass(frozen=True, eq=False)
class Unknown(Symbol):
    """A node's voltage or a branch's current. Each has one equation."""

    is_node: bool


@dataclass(frozen=True, eq=False)
class Store(Symbol):
    """A quantity whose derivative is used; in a form, it stands for that derivative.

    `initial` is its value when the run starts from given conditions.
    """

    quantity: Linear
    initial: float | None


@dataclass(frozen=True, eq=False)
class Source(Symbol):
    """An input that follows a waveform."""

    waveform: Waveform


@dataclass(frozen=True, eq=False)
class Delay(Symbol):
    """An input that repeats what a quantity was some time ago."""

    quantity: Linear
    delay_s: float


@dataclass(frozen=True, eq=False)
class Formula(Symbol):
    """An input that is any function of the present values."""

    expression: Expression


@dataclass(frozen=True, eq=False)
class Register(Symbol):
    """An input that holds still during a step, and takes `update` when the step ends.

    With no `update` it is set from outside the running program.
    """

    initial: float
    update: Callable[[Context, Value], Value] | None


@dataclass(frozen=True, eq=False)
class Held(Register):
    """A register that a process assigns.

    Until t = 0 it was `initial`, plus the real part of a `phasor` that turns at the frequency of
    the steady state.
    """

    phasor: complex


@dataclass(frozen=True, eq=False)
class Parameter(Symbol):
    """A value that may be set while running. The coefficient that it gives is its `law`."""

    initial: float
    law: Callable[[Value], Value]


@dataclass(frozen=True, eq=False)
class Process(Symbol):
    """Work with states of its own, done as each step ends: a rotor, a controller, a relay.

    One that samples has a `period_s`, and is on time only if a step ends at each multiple of it.
    """

    run: Callable[[Scope], None]
    period_s: float | None = None


@dataclass(frozen=True, eq=False)
class Mode(Symbol):
    """Which of `count` linear pieces a switch or a diode is on, counted from 0.

    `rule` gives the right piece from the circuit's values and the piece that they were solved
    with. A `natural` mode follows the element's own voltage or current, as a diode's does; the
    others are gates. Leaving or entering piece 0 is a switching. The other pieces must meet one
    another without a jump.
    """

    count: int
    initial: int
    rule: Callable[[Context, Value], Value]
    natural: bool

    def choose(self, values: Iterable[float]) -> Linear:
        """A coefficient that has one of these values on each piece."""
        return Linear({Term(None, Choice(self, tuple(values))): 1.0})


@dataclass(frozen=True, eq=False)
class Contact(Mode):
    """A gate that a process assigns: 1 for closed, and 0 for open."""


@dataclass(frozen=True, eq=False)
class Entry(Contact):
    """A coefficient of any size that a process assigns.

    It starts at 0, and its owner keeps the circuit passive, so pivots are chosen without it.
    """


class Choice(NamedTuple):
    """A coefficient that depends on a mode, on a parameter, or on both as their product."""

    mode: Mode | None
    values: tuple[float, ...]
    parameter: Parameter | None = None


class Term(NamedTuple):
    """A symbol times a choice. Either may be absent, and then counts as 1."""

    symbol: Symbol | None
    choice: Choice | None = None


type FormKey = frozenset[tuple[Term, float]]


@dataclass(frozen=True, eq=False)
class Linear:
    """A weighted sum of terms. Forms add, and scale by numbers or by a mode's choice."""

    terms: Mapping[Term, float]

    __array_ufunc__ = None  # makes NumPy's scalars defer to the reflected operators below

    @staticmethod
    def of(symbol: Symbol) -> Linear:
        return Linear({Term(symbol): 1.0})

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(dict.fromkeys(term.symbol for term in self.terms if term.symbol))

    @cached_property
    def key(self) -> FormKey:
        """Equal for equal forms."""
        return frozenset(self.terms.items())

    def __add__(self, other: Linear | float) -> Linear:
        terms = dict(self.terms)
        for term, weight in as_form(other).terms.items():
            terms[term] = terms.get(term, 0.0) + weight
        return Linear({term: weight for term, weight in terms.items() if weight})

    def __mul__(self, other: Linear | float) -> Linear:
        product: dict[Term, float] = {}
        for a, left in self.terms.items():
            for b, right in as_form(other).terms.items():
                if a.symbol and b.symbol:
                    raise TypeError(_NOT_LINEAR)
                term = Term(a.symbol or b.symbol, _product(a.choice, b.choice))
                product[term] = product.get(term, 0.0) + left * right
        return Linear({term: weight for term, weight in product.items() if weight})

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Linear:
        return self * -1.0

    def __sub__(self, other: Linear | float) -> Linear:
        return self + -other

    def __rsub__(self, other: float) -> Linear:
        return -self + other

    def __truediv__(self, divisor: float) -> Linear:
        return self * (1.0 / divisor)


def _product(first: Choice | None, second: Choice | None) -> Choice | None:
    if first is None or second is None:
        return first or second
    if (first.mode and second.mode) or (first.parameter and second.parameter):
        raise TypeError(_NOT_LINEAR)
    switched = first if first.mode else second
    return switched._replace(parameter=first.parameter or second.parameter)


def as_form(value: Linear | float) -> Linear:
    if isinstance(value, Linear):
        return value
    return Linear({Term(None): float(value)} if value else {})


def weighted_sum(parts: Iterable[tuple[float, Linear]]) -> Linear:
    """The sum of many scaled forms, in time proportional to their length."""
    terms: dict[Term, float] = {}
    for scale, form in parts:
        for term, weight in form.terms.items():
            terms[term] = terms.get(term, 0.0) + scale * weight
    return Linear({term: weight for term, weight in terms.items() if weight})


ZERO = as_form(0.0)
