"""Where equipment meets buses: the names of nodes and currents, and the per-unit bases."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from voltloom.model.forms import Linear
from voltloom.model.grid.grid import Bus, Grid
from voltloom.model.stamps import Stamps

PHASES = "abc"
ENDS = ("from", "to", "third")


def phases_of(stem: str) -> tuple[str, ...]:
    """The three names of a three-phase node or current."""
    return tuple(f"{stem}.{phase}" for phase in PHASES)


@dataclass(frozen=True)
class Base:
    """What is 1 per unit. `kv` is RMS and line to line; volts and amperes are a phase's peak."""

    mva: float
    kv: float
    hz: float

    @staticmethod
    def of(grid: Grid, bus: Bus) -> Base:
        return Base(grid.base_mva, bus.base_kv, grid.frequency_hz)

    @property
    def ohms(self) -> float:
        return self.kv**2 / self.mva

    @property
    def volts(self) -> float:
        return self.kv * 1e3 * math.sqrt(2 / 3)

    @property
    def amperes(self) -> float:
        return self.volts / self.ohms

    @property
    def radians_s(self) -> float:
        return 2 * math.pi * self.hz


class Kind(Enum):
    """What stands behind a terminal."""

    LINE = auto()
    TRANSFORMER = auto()
    GENERATOR = auto()
    LOAD = auto()  # or a shunt


@dataclass(frozen=True)
class Terminal:
    """One end of a piece of equipment, named like `branch6_13.to`, `gen2` or `load7`.

    A `switched` terminal has a breaker, and behind that its own nodes and a fault point. Its
    `currents` are measured at the bus's side of both.
    """

    name: str
    equipment: str
    kind: Kind
    bus: int
    base: Base
    switched: bool = False

    @property
    def bus_nodes(self) -> tuple[str, ...]:
        return phases_of(f"bus{self.bus}")

    @property
    def nodes(self) -> tuple[str, ...]:
        """Where the equipment is connected."""
        return phases_of(self.name) if self.switched else self.bus_nodes

    @property
    def currents(self) -> tuple[str, ...]:
        """The names that `i(...)` takes."""
        return phases_of(self.name)

    @property
    def inward(self) -> float:
        """The sign that makes those currents flow into the equipment. A generator's flow out."""
        return -1.0 if self.kind is Kind.GENERATOR else 1.0

    def meter(self, net: Stamps, phase: int, drawn: Linear) -> None:
        """Equipment calls this with all that it draws from each of the `nodes`."""
        if not self.switched:
            net.meter(self.currents[phase], self.inward * drawn)


type Terminals = Mapping[str, Terminal]


def terminals_of(grid: Grid, switched: Collection[str] = ()) -> dict[str, Terminal]:
    """Every terminal of a grid, by name."""
    bases = {bus.number: Base.of(grid, bus) for bus in grid.buses}
    return {
        name: Terminal(name, equipment, kind, bus, bases[bus], name in switched)
        for name, equipment, kind, bus in _ends(grid)
    }


def _ends(grid: Grid) -> Iterator[tuple[str, str, Kind, int]]:
    for unit in grid.generators:
        yield unit.name, unit.name, Kind.GENERATOR, unit.bus
    for branch in grid.branches:
        kind = Kind.TRANSFORMER if branch.is_transformer else Kind.LINE
        for end, bus in zip(ENDS, (branch.from_bus, branch.to_bus), strict=False):
            yield f"{branch.name}.{end}", branch.name, kind, bus
    for each in grid.three_windings:
        for end, winding in zip(ENDS, each.windings, strict=True):
            yield f"{each.name}.{end}", each.name, Kind.TRANSFORMER, winding.bus
    for load in grid.loads:
        yield load.name, load.name, Kind.LOAD, load.bus
    for shunt in grid.shunts:
        yield shunt.name, shunt.name, Kind.LOAD, shunt.bus
