"""A balanced power system as a power flow sees it, whichever file it came from.

Quantities are per unit on the grid's `base_mva` and each bus's `base_kv`. A grid holds only
equipment that is in service.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

from voltloom.program.errors import Place

DEFAULT_BASE_KV = 138.0
DEFAULT_FREQUENCY_HZ = 60.0


class BusKind(Enum):
    """What the power flow holds fixed at a bus."""

    LOAD = auto()  # active and reactive power
    REGULATED = auto()  # active power and voltage magnitude
    SLACK = auto()  # voltage magnitude and angle


@dataclass(frozen=True)
class Bus:
    """`base_kv` is RMS, line to line. `voltage` is where the power flow starts its search."""

    number: int
    kind: BusKind = BusKind.LOAD
    base_kv: float = DEFAULT_BASE_KV
    voltage: complex = 1.0
    place: Place | None = None

    @property
    def name(self) -> str:
        return f"bus{self.number}"


@dataclass(frozen=True)
class Branch:
    """A line or a transformer: an ideal `ratio` to 1 at the first bus, then a pi section.

    The ratio's magnitude is the tap, and its angle is the phase shift by which the second bus
    lags. Half of `charging`, a susceptance, stands at each end of `impedance`. `shunts` are
    admittances at the first and the second bus that are switched with the branch: a line's
    reactors, or a transformer's magnetising branch. `km` is 0 if the length is not known, and
    `rating` is 1 if it is not.
    """

    name: str
    from_bus: int
    to_bus: int
    impedance: complex
    charging: float = 0.0
    ratio: complex = 1.0
    place: Place | None = None
    is_transformer: bool = False
    shunts: tuple[complex, complex] = (0j, 0j)
    rating: float = 1.0
    km: float = 0.0


@dataclass(frozen=True)
class Winding:
    """An ideal `ratio` to 1 at its bus, then an impedance to the star point, of any sign or 0."""

    bus: int
    impedance: complex
    ratio: complex = 1.0


@dataclass(frozen=True)
class ThreeWinding:
    """A transformer as a star. `magnetising` is an admittance at the first winding's bus."""

    name: str
    windings: tuple[Winding, Winding, Winding]
    magnetising: complex = 0j
    rating: float = 1.0
    place: Place | None = None


@dataclass(frozen=True)
class Generator:
    """It supplies `power`, except for the part that its bus's kind leaves to the power flow.

    `impedance` is the source impedance on its own `rating`, if the file gives one.
    `identifier` tells it from the other units at its bus in a DYR file.

    It holds `remote_bus` at the `setpoint`, or else its own, and the plants that hold one bus take
    up reactive power in proportion to their `participation`. If the file's record includes a
    step-up transformer, `bus` is a new one behind that, and `plant_bus` is the file's.
    """

    name: str
    bus: int
    power: complex
    setpoint: float = 1.0
    rating: float = 1.0
    place: Place | None = None
    impedance: complex | None = None
    identifier: str = "1"
    reactive_limits: tuple[float, float] = (-math.inf, math.inf)
    remote_bus: int | None = None
    participation: float = 1.0
    plant_bus: int | None = None

    @property
    def key(self) -> tuple[int, str]:
        """The bus and identifier by which a DYR record refers to it."""
        return self.plant_bus or self.bus, self.identifier


@dataclass(frozen=True)
class Load:
    """It draws `power` at the power flow's voltage.

    A file may add parts that go with the voltage and with its square, given as their power at 1 per
    unit. In a solved grid they have become part of `power`.
    """

    name: str
    bus: int
    power: complex
    place: Place | None = None
    constant_current: complex = 0j
    constant_admittance: complex = 0j


@dataclass(frozen=True)
class Shunt:
    """An admittance to earth; a capacitor's is positive imaginary."""

    name: str
    bus: int
    admittance: complex
    place: Place | None = None


@dataclass(frozen=True)
class Inventory:
    """What a file lists, in its order and whether in service or not, for others that refer to it.

    A unit is its bus and identifier, and the rest are names. `branches` has the terminals of a
    three-winding transformer, one for each winding.
    """

    units: tuple[tuple[int, str], ...] = ()
    branches: tuple[str, ...] = ()
    loads: tuple[str, ...] = ()
    shunts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Grid:
    """Buses, and the equipment that refers to them by number."""

    base_mva: float
    buses: tuple[Bus, ...]
    branches: tuple[Branch, ...]
    generators: tuple[Generator, ...]
    loads: tuple[Load, ...] = ()
    shunts: tuple[Shunt, ...] = ()
    frequency_hz: float = DEFAULT_FREQUENCY_HZ
    place: Place | None = None
    three_windings: tuple[ThreeWinding, ...] = ()
    inventory: Inventory = Inventory()

    @property
    def idle_units(self) -> frozenset[tuple[int, str]]:
        """The bus and identifier of each unit that the file lists, but that is out of service."""
        return frozenset(self.inventory.units) - {unit.key for unit in self.generators}

    def within(self, numbers: set[int]) -> Grid:
        """The part of the grid that stands on these buses."""
        return replace(
            self,
            buses=tuple(bus for bus in self.buses if bus.number in numbers),
            branches=tuple(
                branch for branch in self.branches if {branch.from_bus, branch.to_bus} <= numbers
            ),
            three_windings=tuple(
                each for each in self.three_windings if {w.bus for w in each.windings} <= numbers
            ),
            generators=tuple(unit for unit in self.generators if unit.bus in numbers),
            loads=tuple(load for load in self.loads if load.bus in numbers),
            shunts=tuple(shunt for shunt in self.shunts if shunt.bus in numbers),
        )
