"""Current and voltage transformers. They do not load the network."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from voltloom.model.circuit import Component
from voltloom.model.forms import Context, Expression, Scope
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.protection.options import Positive
from voltloom.model.grid.protection.phasors import starting_phasors
from voltloom.model.grid.terminals import Kind, Terminals, phases_of
from voltloom.model.probes import Secondary
from voltloom.model.stamps import Stamps
from voltloom.program.builder import StateSignal, Value
from voltloom.program.errors import InputError, suggestion
from voltloom.program.functions import clamp
from voltloom.program.tables import Table

SECONDARY_VOLTS = 115.0
"""What a voltage transformer of no stated ratio gives at its bus's base voltage, line to line."""

_SATURATED_OHMS = 0.02  # the reactance of a winding whose core has saturated


def _quotient(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        primary, secondary = map(float, value.replace("/", ":").split(":"))
        return primary / secondary
    except ValueError, ZeroDivisionError:
        raise ValueError(f'{value!r} is not a ratio such as "600:5"') from None


def _for_each_phase(value: object) -> object:
    return (value,) * 3 if isinstance(value, int | float) else value


_Ratio = Annotated[Positive, BeforeValidator(_quotient)]
_Share = Annotated[float, Field(gt=-1, lt=1, strict=True)]


class CtOptions(Table):
    """`[cts."branch6_13.to"]`.

    `burden` is the ohms of the whole secondary circuit, winding and leads included. `knee_volts`
    is the RMS secondary voltage at which the core saturates. `remanence` is the flux left in it at
    the start, as a share of the knee's: one number, or one for each phase.
    """

    ratio: _Ratio
    burden: Positive = 2.0
    power_factor: Annotated[float, Field(gt=0, le=1, strict=True)] = 1.0
    knee_volts: Positive = 400.0
    remanence: Annotated[tuple[_Share, _Share, _Share], BeforeValidator(_for_each_phase)] = (0,) * 3


class VtOptions(Table):
    """`[vts.bus13]`, or `[vts."branch6_13.to"]` for the line's side of the breaker."""

    ratio: _Ratio | None = None


@dataclass(frozen=True)
class CurrentTransformer(Component):
    """Three cores that take no current below the knee, and so keep whatever flux they are left.

    It senses the three currents of `primary`, and gives the signals `NAME.a` and `NAME.a.flux`.
    """

    primary: str
    options: CtOptions
    radians_s: float

    @property
    def burden(self) -> complex:
        cosine = self.options.power_factor
        return self.options.burden * complex(cosine, math.sqrt(1 - cosine**2))

    def stamp(self, net: Stamps) -> None:
        net.process(self.name, self._transform)

    def seen(self, now: Scope) -> list[Value]:
        """This step's secondary currents in primary amperes, for a later process."""
        states = [now.signal(name) for name in phases_of(self.name)]
        return [self.options.ratio * s.next for s in states if isinstance(s, StateSignal)]

    def _transform(self, now: Scope) -> None:
        ideal = [now.i(name) / self.options.ratio for name in phases_of(self.primary)]
        starts = zip(starting_phasors(now.step, ideal), self.options.remanence, strict=True)
        for name, amperes, start in zip(phases_of(self.name), ideal, starts, strict=True):
            self._core(now, name, amperes, *start)

    def _core(self, now: Scope, name: str, ideal: Value, phasor: complex, remanence: float) -> None:
        """Flux is per unit of the knee's, and impedances are the flux that an ampere adds."""
        knee_volts = math.sqrt(2) * self.options.knee_volts
        resistive = self.burden.real / knee_volts * self.radians_s * now.step_s
        inductive, saturated = self.burden.imag / knee_volts, _SATURATED_OHMS / knee_volts
        swing = (phasor * self.burden / (1j * knee_volts)).real + resistive / 2 * phasor.real
        flux = now.step.state(f"{name}.flux", remanence + swing)
        secondary = now.step.state(name, phasor.real)

        # Backward Euler, solved exactly: a saturated core is too fast for the step.
        unchecked = flux + (resistive + inductive) * ideal - inductive * secondary
        magnetising = (unchecked - clamp(unchecked, -1, 1)) / (saturated + resistive + inductive)
        secondary.next = ideal - magnetising
        flux.next = unchecked - (resistive + inductive) * magnetising


def current_transformers(
    terminals: Terminals, cts: Mapping[str, CtOptions]
) -> dict[str, CurrentTransformer]:
    """By the name of what each senses: a terminal, or a generator's neutral end."""
    bases = {name: terminal.base for name, terminal in terminals.items()}
    bases |= {neutral_end(n): t.base for n, t in terminals.items() if t.kind is Kind.GENERATOR}
    return {
        name: CurrentTransformer(f"{name}.ct", name, options, bases[name].radians_s)
        for name, options in named(cts, bases, "cts", "terminal")
    }


def neutral_end(generator: str) -> str:
    """The name of a generator's currents as they leave its star point."""
    return f"{generator}.stator"


def instruments(
    flow: PowerFlow,
    terminals: Terminals,
    cts: Mapping[str, CtOptions],
    vts: Mapping[str, VtOptions],
) -> tuple[list[Component], dict[str, Expression]]:
    """The transformers that a study names, and their probes in secondary units."""
    cores = current_transformers(terminals, cts).values()
    probes: dict[str, Expression] = {}
    for core in cores:
        for name in phases_of(core.name):
            probes[f"i({name})"] = Secondary(Reading(name), core.options.ratio)
            probes[f"flux({name})"] = Reading(f"{name}.flux")

    places = {bus.name: (phases_of(bus.name), bus.base_kv) for bus in flow.grid.buses}
    places |= {name: (terminal.nodes, terminal.base.kv) for name, terminal in terminals.items()}
    for name, options in named(vts, places, "vts", "bus or terminal"):
        nodes, kv = places[name]
        ratio = options.ratio or 1e3 * kv / SECONDARY_VOLTS
        for phase, node in zip(phases_of(f"{name}.vt"), nodes, strict=True):
            probes[f"v({phase})"] = Secondary(_SecondaryVolts(node, ratio), ratio)
    return list(cores), probes


def named[T](
    tables: Mapping[str, T], known: Collection[str], key: str, what: str
) -> Iterator[tuple[str, T]]:
    """A study's tables under their names in lower case, each of which must be known."""
    for written, table in tables.items():
        if (name := written.lower()) not in known:
            raise InputError(f"{key}: there is no {what} named {written}{suggestion(name, known)}")
        yield name, table


@dataclass(frozen=True)
class Reading:
    """A probe of a signal."""

    name: str

    def __call__(self, now: Context) -> Value:
        return now.signal(self.name)


@dataclass(frozen=True)
class _SecondaryVolts:
    node: str
    ratio: float

    def __call__(self, now: Context) -> Value:
        return now.v(self.node) / self.ratio
