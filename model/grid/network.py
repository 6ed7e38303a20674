"""A solved grid as a three-phase circuit, in volts and amperes, that starts in its steady state.

Everything but the sources is passive, so the circuit is stable whatever the data's signs.
"""

from __future__ import annotations

import cmath
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from voltloom.model import components as parts
from voltloom.model.case import Case, SteadyState
from voltloom.model.circuit import Circuit, Component
from voltloom.model.forms import GROUND, Context, Expression
from voltloom.model.grid.grid import Branch, Bus, BusKind, Generator, Grid
from voltloom.model.grid.powerflow import PowerFlow, solve_power_flow
from voltloom.program.builder import Value
from voltloom.program.elementary import sqrt
from voltloom.program.errors import Place
from voltloom.program.functions import total

PHASES = "abc"
STEP_S = 50e-6
STOP_S = 0.1

GENERATOR_IMPEDANCE = 0.005 + 0.2j
"""A typical subtransient impedance, per unit on the unit's rating or its output, if larger."""

INFEED_IMPEDANCE = 0.6 + 0.8j
"""What a negative load stands behind, per unit on its own apparent power."""


@dataclass(frozen=True)
class TerminalCurrent:
    """The current into equipment that is made of several components: their weighted sum."""

    weights: tuple[tuple[str, float], ...]

    def __call__(self, now: Context) -> Value:
        return total(weight * now.i(name) for name, weight in self.weights)


@dataclass(frozen=True)
class VoltageMagnitude:
    """A bus's voltage per unit. The squares of balanced phases sum to a constant, with no delay."""

    bus: Bus

    def __call__(self, now: Context) -> Value:
        volts = [now.v(f"{self.bus.name}.{phase}") for phase in PHASES]
        return sqrt(total(v * v for v in volts)) * (1e-3 / self.bus.base_kv)


def grid_case(grid: Grid) -> Case:
    """The case that a bare grid file stands for."""
    flow = solve_power_flow(grid)
    components: list[Component] = []
    probes: dict[str, Expression] = {
        f"vmag({bus.name})": VoltageMagnitude(bus) for bus in flow.grid.buses
    }
    for index in range(len(PHASES)):
        phase = _Phase(flow, index)
        components += phase.components
        for terminal, weights in phase.currents.items():
            probes[f"i({terminal}.{PHASES[index]})"] = TerminalCurrent(tuple(weights))
    return Case(
        Circuit(components),
        step_s=STEP_S,
        stop_s=STOP_S,
        probes=_default_probes(flow.grid),
        start=SteadyState(grid.frequency_hz),
        named_probes=probes,
        place=grid.place,
    )


def _default_probes(grid: Grid) -> tuple[str, ...]:
    """The voltages at the largest load, and the slack generator's current."""
    slack = next(bus.number for bus in grid.buses if bus.kind is BusKind.SLACK)
    unit = next(unit for unit in grid.generators if unit.bus == slack)
    bus = max(grid.loads, key=lambda load: load.power.real).bus if grid.loads else slack
    return (*(f"v(bus{bus}.{phase})" for phase in PHASES), f"vmag(bus{bus})", f"i({unit.name}.a)")


def _rotation(radians: float) -> tuple[float, float, float]:
    """The weights on a phase, the next and the last that delay a balanced set by this angle.

    Their matrix is orthogonal, so it makes no power, and the zero sequence passes unchanged.
    """
    common, quadrature = (1 - math.cos(radians)) / 3, math.sin(radians) / math.sqrt(3)
    return math.cos(radians) + common, common + quadrature, common - quadrature


class _Terminal(NamedTuple):
    """Where a piece of equipment meets a bus."""

    name: str
    bus: int
    place: Place | None


class _Phase:
    """The components of one phase, and how each terminal's current follows from theirs.

    The arguments of its methods are per unit.
    """

    def __init__(self, flow: PowerFlow, index: int) -> None:
        self.components: list[Component] = []
        self.currents = defaultdict[str, list[tuple[str, float]]](list)
        self._grid, self._voltages = flow.grid, flow.voltages
        self._buses = {bus.number: bus for bus in flow.grid.buses}
        self._omega = 2 * math.pi * flow.grid.frequency_hz
        self._index = index
        self._phases = PHASES[index:] + PHASES[:index]
        self._susceptances = defaultdict[int, dict[str, float]](dict)

        for branch in flow.grid.branches:
            self._branch(branch)
        for unit in flow.grid.generators:
            self._generator(unit, flow.generation[unit.name])
        for load in flow.grid.loads:
            admittance = load.power.conjugate() / abs(flow.voltages[load.bus]) ** 2
            self._to_earth(_Terminal(load.name, load.bus, load.place), admittance)
        for shunt in flow.grid.shunts:
            self._to_earth(_Terminal(shunt.name, shunt.bus, shunt.place), shunt.admittance)
        for bus, susceptances in self._susceptances.items():
            self._capacitor(self._buses[bus], susceptances)

    def _branch(self, branch: Branch) -> None:
        near = _Terminal(branch.name, branch.from_bus, branch.place)
        far = _Terminal(f"{branch.name}.to", branch.to_bus, branch.place)
        tap = abs(branch.ratio)
        self._to_earth(near, 0.5j * branch.charging / tap**2)
        self._to_earth(far, 0.5j * branch.charging)

        turns = self._buses[far.bus].base_kv / (self._buses[near.bus].base_kv * tap)
        weights = [turns * weight for weight in _rotation(cmath.phase(branch.ratio))]
        nodes = {self._node(near.bus, k): weight for k, weight in enumerate(weights) if weight}
        self._series(branch, nodes)
        for k, weight in enumerate(weights):
            if weight:
                self.currents[near.name].append((self._name(f"{branch.name}.series", -k), weight))
        self.currents[far.name].append((self._name(f"{branch.name}.series"), -1.0))

    def _series(self, branch: Branch, nodes: dict[str, float]) -> None:
        """The impedance, on the second bus's side. A negative reactance is a capacitor."""
        name, bus, place = self._name(f"{branch.name}.series"), branch.to_bus, branch.place
        ohms = branch.impedance * self._base_ohms(bus)
        emf: parts.Drive = 0.0
        if ohms.real < 0:
            # The resistance is made positive, and a source makes up the power flow's difference.
            across = self._voltages[branch.from_bus] / branch.ratio - self._voltages[bus]
            emf = self._sine(2 * branch.impedance.real * across / branch.impedance, bus)
        end = self._node(bus)
        if ohms.imag < 0:
            farads, end = -1 / (self._omega * ohms.imag), self._name(f"{branch.name}.inner")
            capacitor = self._name(f"{branch.name}.capacitor")
            self.components.append(
                parts.Capacitor(capacitor, end, self._node(bus), farads, place=place)
            )
        henries = max(ohms.imag, 0.0) / self._omega
        self.components.append(
            parts.Branch(name, {**nodes, end: -1.0}, abs(ohms.real), henries, emf, place=place)
        )

    def _generator(self, unit: Generator, power: complex) -> None:
        drawn = -(power / self._voltages[unit.bus]).conjugate()
        impedance = GENERATOR_IMPEDANCE / max(unit.rating, abs(power))
        name = self._behind(_Terminal(unit.name, unit.bus, unit.place), impedance, drawn)
        self.currents[unit.name].append((name, -1.0))

    def _to_earth(self, at: _Terminal, admittance: complex) -> None:
        """R in series with L, R in parallel with C, or a source if it delivers power."""
        if admittance.real < 0:
            drawn = admittance * self._voltages[at.bus]
            name = self._behind(at, INFEED_IMPEDANCE / abs(admittance), drawn)
            self.currents[at.name].append((name, 1.0))
            return
        if admittance.imag > 0:
            self._susceptances[at.bus][at.name] = admittance.imag
            admittance = admittance.real
        if admittance:
            self.currents[at.name].append((self._behind(at, 1 / admittance), 1.0))

    def _behind(self, at: _Terminal, impedance: complex, drawn: complex | None = None) -> str:
        """An impedance to earth, or to the source that makes it draw this current."""
        name, ohms = self._name(f"{at.name}.earth"), impedance * self._base_ohms(at.bus)
        emf: parts.Drive = 0.0
        if drawn is not None:
            emf = self._sine(self._voltages[at.bus] - impedance * drawn, at.bus)
        nodes, henries = {self._node(at.bus): 1.0}, ohms.imag / self._omega
        self.components.append(parts.Branch(name, nodes, ohms.real, henries, emf, place=at.place))
        return name

    def _capacitor(self, bus: Bus, susceptances: dict[str, float]) -> None:
        """One capacitor stands for all at a bus, which keeps the program small."""
        name, whole = self._name(f"{bus.name}.capacitor"), sum(susceptances.values())
        farads = whole / (self._omega * self._base_ohms(bus.number))
        node = self._node(bus.number)
        self.components.append(parts.Capacitor(name, node, GROUND, farads, place=bus.place))
        for terminal, susceptance in susceptances.items():
            self.currents[terminal].append((name, susceptance / whole))

    def _sine(self, phasor: complex, bus: int) -> parts.Sine:
        """This phase of a balanced voltage. Phase a is a cosine at the phasor's angle."""
        peak = abs(phasor) * self._buses[bus].base_kv * 1e3 * math.sqrt(2 / 3)
        degrees = math.degrees(cmath.phase(phasor)) + 90 - 120 * self._index
        return parts.Sine(0.0, peak, self._grid.frequency_hz, phase_deg=degrees)

    def _base_ohms(self, bus: int) -> float:
        return self._buses[bus].base_kv ** 2 / self._grid.base_mva

    def _node(self, bus: int, later: int = 0) -> str:
        return self._name(self._buses[bus].name, later)

    def _name(self, stem: str, later: int = 0) -> str:
        """A name in this phase, or in one that comes later in the sequence."""
        return f"{stem}.{self._phases[later]}"
