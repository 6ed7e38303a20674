"""The settings that a protection engineer would choose for a network."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from voltloom.model.grid.equipment import EquipmentData, TransformerData
from voltloom.model.grid.machines import Stator
from voltloom.model.grid.powerflow import PowerFlow
from voltloom.model.grid.protection.differential import Differential, Member
from voltloom.model.grid.protection.distance import Distance
from voltloom.model.grid.protection.instruments import neutral_end
from voltloom.model.grid.protection.meters import Meter
from voltloom.model.grid.protection.overcurrent import Overcurrent
from voltloom.model.grid.protection.reclose import Recloser
from voltloom.model.grid.protection.survey import survey
from voltloom.model.grid.terminals import Kind, Terminal, Terminals

BUS, GENERATOR = "bus_differential", "generator_differential"
TRANSFORMER, LINE = "transformer_differential", "line_differential"

type Relay = Differential | Distance | Overcurrent | Recloser

_HEADROOM = 4.0
"""A converter's full scale, over the three-phase fault level."""

_SPAN = 25.0
"""The fault level counts up to this many through-fault currents. Beside an infinite bus a converter
then clips a close fault, and still resolves a far one."""

_RESOLVED = 0.004
"""No setting is a smaller share of the fault level: it is 65 counts."""

_SHORTEST = 0.02
"""A line is too short to measure if a fault at one end leaves less voltage at the other."""

_OVERLOAD, _EARTH = 1.5, 0.3  # of the rated current
_SENSITIVE = 3.5  # a fault at the far end should draw this many phase settings
_LEAST_OVERLOAD = 1.2  # of the rated current, to which that may bring the setting down
_HIGH_SET = 1.3  # of the most that can pass to a fault beyond
_VOLTAGE_FACTOR = 1.1  # the survey is at 1 per unit, and exciters force the voltage above it
_INRUSH = 1.5  # of the current that a saturated core would draw all through the cycle
_LOAD_VOLTAGE, _LOAD_RADIANS = 0.85, math.radians(30)  # at which zones must carry an overload
_BACKUP_RADIANS = math.radians(85)  # of the faults whose offset a backup removes
_OVERCURRENT_DELAYS = {Kind.LINE: 0.5, Kind.TRANSFORMER: 0.7, Kind.GENERATOR: 0.9}


@dataclass(frozen=True)
class Settings:
    """`distances`, `directionals` and `reclosers` are at the same line ends, which come in pairs.

    `backups` are at all other breakers.
    """

    differentials: Sequence[Differential]
    distances: Sequence[Distance]
    directionals: Sequence[Overcurrent]
    reclosers: Sequence[Recloser]
    backups: Sequence[Overcurrent]

    @property
    def overcurrents(self) -> list[Overcurrent]:
        """There is one at every breaker."""
        return [*self.directionals, *self.backups]

    def __iter__(self) -> Iterator[Relay]:
        yield from self.differentials
        yield from self.distances
        yield from self.overcurrents
        yield from self.reclosers


def derive_settings(
    flow: PowerFlow, data: EquipmentData, terminals: Terminals, stators: Mapping[str, Stator]
) -> Settings:
    engineer = _Engineer(flow, data, terminals, stators)
    ends = [at for at in terminals.values() if engineer.has_distance(at)]
    breakers = (at for at in terminals.values() if at.kind is not Kind.LOAD)
    others = [at for at in breakers if not engineer.has_distance(at)]
    return Settings(
        list(engineer.differentials()),
        [engineer.distance(at) for at in ends],
        [engineer.overcurrent(at) for at in ends],
        [
            Recloser(at.name, dead_time=0.5, reclaim_time=5.0, synchronism_degrees=60.0)
            for at in ends
        ],
        [engineer.overcurrent(at) for at in others],
    )


def _amperes(at: Terminal, per_unit: float) -> float:
    return per_unit * at.base.amperes / math.sqrt(2)


class _Engineer:
    """Currents and impedances are per unit until they become settings."""

    def __init__(
        self,
        flow: PowerFlow,
        data: EquipmentData,
        terminals: Terminals,
        stators: Mapping[str, Stator],
    ) -> None:
        self._data, self._survey = data, survey(flow, data, stators)
        self._on_bus = defaultdict[int, list[Terminal]](list)
        self._ends = defaultdict[str, list[Terminal]](list)
        for at in terminals.values():
            self._on_bus[at.bus].append(at)
            self._ends[at.equipment].append(at)
        grid = flow.grid
        self._impedances = {branch.name: branch.impedance for branch in grid.branches}
        for each in grid.three_windings:
            self._impedances[each.name] = sum(
                sorted((w.impedance for w in each.windings), key=abs)[:2]
            )
        self._ratings = {each.name: each.rating for each in grid.branches + grid.three_windings}
        self._ratings |= {name: stator.rating for name, stator in stators.items()}

    def has_distance(self, at: Terminal) -> bool:
        if at.kind is not Kind.LINE:
            return False
        impedance = self._impedances[at.equipment]
        return impedance.imag > 0 and abs(impedance) * self._level(at) > _SHORTEST

    def differentials(self) -> Iterator[Differential]:
        for bus, ends in self._on_bus.items():
            rated = max(self._rated(at) for at in ends if at.kind is not Kind.LOAD)
            members = [Member(at.name) for at in ends]
            yield self._zone(f"bus{bus}", BUS, ends[0], members, rated, 0.2)
        for name, ends in self._ends.items():
            at, members = ends[0], [Member(end.name) for end in ends]
            if at.kind is Kind.GENERATOR:
                members.append(Member(neutral_end(name)))
                yield self._zone(name, GENERATOR, at, members, self._rated(at), 0.1)
            elif at.kind is Kind.TRANSFORMER:
                yield self._transformer(name, ends)
            elif at.kind is Kind.LINE and not self.has_distance(at):
                yield self._zone(name, LINE, at, members, self._rated(at), 0.3)

    def distance(self, at: Terminal) -> Distance:
        line = self._data.lines[at.equipment]
        (far,) = (end for end in self._ends[at.equipment] if end is not at)
        beyond = [
            self._impedances[end.equipment]
            for end in self._on_bus[far.bus]
            if end is not far and end.equipment in self._impedances
        ]
        lengths = [abs(impedance / line.z1) for impedance in beyond] or [0.0]
        cancelled = min([0.0, *(impedance.imag / line.z1.imag for impedance in beyond)])
        zone2 = max(1.2, 1 + min(lengths) / 2)
        heaviest = _LOAD_VOLTAGE / (_OVERLOAD * self._rated(at))
        load_limit = heaviest / math.cos(cmath.phase(line.z1) - _LOAD_RADIANS) / abs(line.z1)
        k0 = (line.z0 - line.z1) / (3 * line.z1)
        return Distance(
            at.name,
            self._meter(at),
            ohms=abs(line.z1) * at.base.ohms,
            load_amperes=_amperes(at, _OVERLOAD * self._rated(at)),
            zone1=0.8 * max(1 + cancelled, 0.1),
            zone2=max(1.2, min(zone2, load_limit)),
            zone3=max(1.2, min(1.2 * (1 + max(lengths)), load_limit)),
            zone2_delay=0.3,
            zone3_delay=0.8,
            k0=(round(k0.real, 6), round(k0.imag, 6)),
            least_amperes=_amperes(at, self._least(at, 0.1)),
        )

    def overcurrent(self, at: Terminal) -> Overcurrent:
        through = self._survey.through[at.name]
        if at.kind is not Kind.GENERATOR:  # whose own current has fallen by the end of the delay
            through *= _VOLTAGE_FACTOR
        overload = self._least(at, _OVERLOAD)
        phase = max(min(overload, through / _SENSITIVE), self._least(at, _LEAST_OVERLOAD))
        return Overcurrent(
            at.name,
            self._meter(at),
            phase_amperes=_amperes(at, phase),
            earth_amperes=_amperes(at, self._least(at, _EARTH)),
            overcurrent_delay=_OVERCURRENT_DELAYS[at.kind],
            high_set_amperes=_amperes(at, max(_HIGH_SET * through, 2 * overload)),
            high_set_delay=0.15,
        )

    def _transformer(self, name: str, ends: Sequence[Terminal]) -> Differential:
        at, data = ends[0], self._data.transformers[name]
        zone = self._zone(name, TRANSFORMER, at, _windings(data, ends), self._rated(at), 0.3)
        air_core = data.saturation.air_core if data.saturation else math.inf
        inrush = _INRUSH / (1 / self._level(at) + min(abs(self._impedances[name]), air_core))
        return replace(zone, second_harmonic=0.15, unrestrained_amperes=_amperes(at, inrush))

    def _zone(
        self, name: str, kind: str, at: Terminal, members: list[Member], rated: float, share: float
    ) -> Differential:
        level = self._bus_range(at.bus) if kind == BUS else self._range(at)
        standing = 0.0 if kind == BUS else self._standing(at)
        return Differential(
            name,
            kind,
            tuple(members),
            rated_amperes=_amperes(at, rated),
            full_scale_amperes=_amperes(at, _HEADROOM * level),
            differential_amperes=_amperes(at, max(share * rated, _RESOLVED * level, 2 * standing)),
            slope=0.25,
        )

    def _meter(self, at: Terminal) -> Meter:
        radians = _BACKUP_RADIANS
        if self.has_distance(at):
            radians = cmath.phase(self._impedances[at.equipment])
        return Meter(at, _amperes(at, _HEADROOM * self._range(at)), min(radians, math.pi / 2))

    def _level(self, at: Terminal) -> float:
        """The fault level at the strongest of the equipment's buses."""
        return max(self._survey.fault_levels[end.bus] for end in self._ends[at.equipment])

    def _range(self, at: Terminal) -> float:
        """The fault current that a terminal's relays are scaled for."""
        level = self._bus_range(at.bus) if at.kind is Kind.GENERATOR else self._level(at)
        return min(level, _SPAN * self._survey.through[at.name])

    def _bus_range(self, bus: int) -> float:
        branches = (at for at in self._on_bus[bus] if at.equipment in self._impedances)
        through = max((self._survey.through[at.name] for at in branches), default=math.inf)
        return min(self._survey.fault_levels[bus], _SPAN * through)

    def _rated(self, at: Terminal) -> float:
        """A branch's rating is often a mere default, so it counts only if faults far exceed it."""
        rating = self._ratings[at.equipment]
        if at.kind is not Kind.GENERATOR:
            rating = min(rating, self._survey.through[at.name] / 4)
        return max(rating, self._survey.emergency[at.name])

    def _least(self, at: Terminal, share_of_rated: float) -> float:
        resolved = _RESOLVED * self._range(at)
        return max(share_of_rated * self._rated(at), resolved, 2 * self._standing(at))

    def _standing(self, at: Terminal) -> float:
        """The current that healthy equipment draws for itself."""
        if line := self._data.lines.get(at.equipment):
            return abs(line.b1) + sum(map(abs, line.shunts))
        wound = self._data.transformers.get(at.equipment)
        return sum(abs(winding.shunt) for winding in wound.windings) if wound else 0.0


def _windings(transformer: TransformerData, ends: Sequence[Terminal]) -> list[Member]:
    """Ampere-turns balance, so each current counts by its ratio's conjugate, over its base."""
    turns = [
        complex(winding.ratio).conjugate() / at.base.amperes
        for winding, at in zip(transformer.windings, ends, strict=True)
    ]
    return [Member(at.name, own / turns[0]) for at, own in zip(ends, turns, strict=True)]
