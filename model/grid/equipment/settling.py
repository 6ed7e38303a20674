"""Completing a grid's data with a study's options and with stated assumptions."""

import cmath
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from voltloom.model.grid.equipment.data import (
    Connection,
    EquipmentData,
    LineData,
    Saturation,
    TransformerData,
    WindingData,
)
from voltloom.model.grid.equipment.longlines import equivalent_pi, totals
from voltloom.model.grid.equipment.options import (
    LineOptions,
    LoadOptions,
    Neutrals,
    TransformerOptions,
)
from voltloom.model.grid.equipment.transformers import excess_resistance, loop_impedances
from voltloom.model.grid.equipment.vector_groups import HOUR_DEGREES, bus_lags, parse_group
from voltloom.model.grid.grid import Branch, Grid, ThreeWinding
from voltloom.model.grid.options import options_by_name
from voltloom.model.grid.terminals import ENDS
from voltloom.program.errors import InputError

LEAST_IMPEDANCE = 1e-5
"""Beside anything less, rounding would lose the leakage that holds an open branch's voltage."""

MAGNETISING_CURRENT = 1e-3
"""Of a saturating core whose file gives none, on the transformer's rating."""

AIR_CORE_OVER_LEAKAGE = 2.0

_SAME_SHIFT_DEGREES = 1.0
_NEGATIVE_RESISTANCE = "a negative resistance acts only near the grid's frequency"


def settle(
    grid: Grid,
    lines: Mapping[str, LineOptions],
    transformers: Mapping[str, TransformerOptions],
    loads: Mapping[str, LoadOptions],
) -> EquipmentData:
    """Each table of options is named for its equipment, or `default`."""
    work = _Settler(grid)
    branches = [work.sound(branch) for branch in grid.branches]
    plain = [branch for branch in branches if not branch.is_transformer]
    wound: list[Branch | ThreeWinding] = [*(b for b in branches if b.is_transformer)]
    wound += grid.three_windings
    of_line = options_by_name(lines, [b.name for b in plain], "line", LineOptions())
    of_wound = options_by_name(
        transformers, [b.name for b in wound], "transformer", TransformerOptions()
    )
    of_load = options_by_name(loads, [load.name for load in grid.loads], "load", LoadOptions())
    line_data = {branch.name: work.line(branch, of_line[branch.name]) for branch in plain}
    wound_data = {each.name: work.transformer(each, of_wound[each.name]) for each in wound}
    for load in grid.loads:
        if load.power.real < 0:
            work.assume("a negative load is a source that follows its bus's voltage", load.name)

    lags = bus_lags(grid, work.shifts)
    settled = replace(
        grid,
        buses=tuple(replace(b, voltage=b.voltage * _lagging(lags[b.number])) for b in grid.buses),
        branches=tuple(
            _as_transformer(b, wound_data[b.name])
            if b.is_transformer
            else _as_line(b, line_data[b.name])
            for b in branches
        ),
        three_windings=tuple(_as_star(t, wound_data[t.name]) for t in grid.three_windings),
    )
    return EquipmentData(settled, line_data, wound_data, of_load, work.assumptions)


class _Settler:
    """Gathers what was assumed, and the hours that vector groups add at transformers' buses."""

    def __init__(self, grid: Grid) -> None:
        self.shifts: dict[str, dict[int, int]] = {}
        self._kv = {bus.number: bus.base_kv for bus in grid.buses}
        self._assumed = defaultdict[str, list[str]](list)

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(f"{what} ({_briefly(names)})" for what, names in self._assumed.items())

    def assume(self, what: str, name: str) -> None:
        self._assumed[what].append(name)

    def sound(self, branch: Branch) -> Branch:
        """What changes the voltage is a transformer, whatever its file calls it."""
        if branch.ratio != 1 or self._kv[branch.from_bus] != self._kv[branch.to_bus]:
            branch = replace(branch, is_transformer=True)
        if abs(branch.impedance) < LEAST_IMPEDANCE:
            self.assume(f"an impedance is raised to j{LEAST_IMPEDANCE:g} per unit", branch.name)
            branch = replace(branch, impedance=1j * LEAST_IMPEDANCE)
        if branch.impedance.real < 0:
            self.assume(_NEGATIVE_RESISTANCE, branch.name)
        if branch.impedance.real < -abs(branch.impedance.imag):
            self.assume("a negative resistance above its reactance may be unstable", branch.name)
        return branch

    def line(self, branch: Branch, options: LineOptions) -> LineData:
        z1, b1 = branch.impedance, branch.charging
        resistance = abs(z1.real)
        if z1.imag < 0 or abs(z1) <= LEAST_IMPEDANCE:  # a capacitor or a jumper couples no phases
            if options.r0 is not None or options.x0 is not None:
                raise _refusal(branch, "a series capacitor or a jumper takes no r0 or x0")
            z0 = complex(resistance, z1.imag)
        else:
            r0 = options.r0_r1 * resistance if options.r0 is None else options.r0
            z0 = complex(r0, options.x0 or options.x0_x1 * z1.imag)
            if not options.states_zero_sequence:
                self.assume(f"lines are assumed to have {_ratios(options)}", branch.name)
        if not z0:
            raise _refusal(branch, "its zero-sequence impedance would be 0")
        if options.b0 and b1 <= 0:
            raise _refusal(branch, "it has no charging, so it takes no b0")
        b0 = options.b0_b1 * b1 if options.b0 is None else options.b0
        line = LineData(z1, z0, b1, b0 if b1 > 0 else b1, shunts=branch.shunts)
        return self._distributed(branch, line, options)

    def _distributed(self, branch: Branch, line: LineData, options: LineOptions) -> LineData:
        wanted = replace(line, model=options.model, sections=options.sections)
        if wanted.is_one_section:
            return line
        if min(line.z1.imag, line.b1) <= 0 or line.z1.real < 0:
            self.assume("with no charging, or negative R or X, a line stays one pi", branch.name)
            return line
        if wanted.model != "pi" and not line.b0:
            raise _refusal(branch, "a travelling wave needs zero-sequence charging")
        if not (totals(wanted, line.z1, line.b1) and totals(wanted, line.z0, line.b0)):
            raise _refusal(branch, "it is near a quarter of a wave long; make it one pi section")
        return wanted

    def transformer(
        self, given: Branch | ThreeWinding, options: TransformerOptions
    ) -> TransformerData:
        windings = _windings(given)
        loops = loop_impedances(windings)
        reactances = np.linalg.eigvalsh(loops.imag)
        if len(windings) == 3 and excess_resistance(loops):
            self.assume(_NEGATIVE_RESISTANCE, given.name)
        if len(windings) == 3 and reactances[0] <= 0:
            cause = (
                "no windings can have its three reactances, for they would store negative energy"
            )
            raise _refusal(given, cause)
        if reactances[0] < 0 and options.z0_z1 != 1:
            raise _refusal(given, "its reactance is negative, so it takes no z0_z1")
        windings = self._connected(given, windings, options)
        windings[0] = self._magnetised(given, windings[0], options)
        stated, saturation = options.model_fields_set, None
        if stated & {"knee", "air_core_reactance"} and "saturation" not in stated:
            raise _refusal(given, "a knee or an air-core reactance needs saturation = true")
        if options.saturation:
            if options.air_core_reactance:
                air_core = options.air_core_reactance / given.rating
            else:
                self.assume("the air-core reactance is assumed twice the leakage", given.name)
                air_core = AIR_CORE_OVER_LEAKAGE * sum(w.impedance.imag for w in windings[:2])
            if air_core <= 0:
                raise _refusal(given, "it has no leakage reactance, so give air_core_reactance")
            saturation = Saturation(options.knee, air_core)
        return TransformerData(tuple(windings), options.z0_z1, saturation)

    def _connected(
        self,
        given: Branch | ThreeWinding,
        windings: Sequence[WindingData],
        options: TransformerOptions,
    ) -> list[WindingData]:
        group = [(Connection.EARTHED_STAR, 0)] * len(windings)
        if options.vector_group is None:
            self.assume("transformers are assumed to be earthed stars on all sides", given.name)
        elif len(group := parse_group(options.vector_group)) != len(windings):
            cause = f"it has {len(windings)} windings, but {options.vector_group} has {len(group)}"
            raise _refusal(given, cause)
        order = sorted(range(len(windings)), key=lambda n: -self._kv[windings[n].bus])
        connected = list(windings)
        self.shifts[given.name] = {}
        for n, (connection, clock) in zip(order, group, strict=True):
            winding, hours = windings[n], clock
            apart = cmath.phase(winding.ratio / windings[order[0]].ratio / _lagging(clock))
            if clock and abs(math.degrees(apart)) < _SAME_SHIFT_DEGREES:
                self.assume("the file's phase shift is taken for the vector group's", given.name)
                hours = 0
            self.shifts[given.name][winding.bus] = hours
            connected[n] = replace(
                winding,
                ratio=winding.ratio * _lagging(hours),
                connection=connection,
                clock=clock,
                neutral_ohms=options.neutral_ohms(n)
                if connection is Connection.EARTHED_STAR
                else 0j,
            )
        _require_neutrals(given, connected, options)
        return connected

    def _magnetised(
        self, given: Branch | ThreeWinding, first: WindingData, options: TransformerOptions
    ) -> WindingData:
        current = options.magnetising_current
        if current is None and options.saturation and first.shunt.imag >= 0:
            current = MAGNETISING_CURRENT
            self.assume(f"the magnetising current is assumed to be {current:.1%}", given.name)
        if current is None:
            return first
        return replace(first, shunt=complex(first.shunt.real, -current * given.rating))


def _briefly(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"


def _ratios(options: LineOptions) -> str:
    """Those that the study leaves to their defaults."""
    keys = [sorted(pair)[1] for pair in options.together if not pair & options.model_fields_set]
    return ", ".join(f"{key} = {getattr(options, key):g}" for key in keys)


def _require_neutrals(
    given: Branch | ThreeWinding, windings: Sequence[WindingData], options: TransformerOptions
) -> None:
    """An impedance that the study gives must find an earthed star."""
    earthed = {n for n, w in enumerate(windings) if w.connection is Connection.EARTHED_STAR}
    for ohms in (options.neutral_resistance, options.neutral_reactance):
        if isinstance(ohms, Neutrals):
            for n, value in enumerate((ohms.from_, ohms.to, ohms.third)):
                if value and n not in earthed:
                    raise _refusal(given, f"it has no earthed star at its end {ENDS[n]!r}")
        elif ohms and not earthed:
            raise _refusal(given, f"{options.vector_group} has no earthed star for a neutral")


def _windings(given: Branch | ThreeWinding) -> list[WindingData]:
    names = [f"{given.name}.{end}" for end in ENDS]
    if isinstance(given, ThreeWinding):
        shunts = given.magnetising, 0j, 0j
        return [
            WindingData(name, each.bus, each.impedance, each.ratio, shunt=shunt)
            for name, each, shunt in zip(names, given.windings, shunts, strict=True)
        ]
    near = given.shunts[0] + 0.5j * given.charging / abs(given.ratio) ** 2
    far = given.shunts[1] + 0.5j * given.charging
    return [
        WindingData(names[0], given.from_bus, 0j, given.ratio, shunt=near),
        WindingData(names[1], given.to_bus, given.impedance, shunt=far),
    ]


def _as_transformer(branch: Branch, data: TransformerData) -> Branch:
    near, far = data.windings
    return replace(
        branch, ratio=near.ratio / far.ratio, charging=0.0, shunts=(near.shunt, far.shunt)
    )


def _as_star(given: ThreeWinding, data: TransformerData) -> ThreeWinding:
    pairs = zip(given.windings, data.windings, strict=True)
    first, second, third = (replace(old, ratio=new.ratio) for old, new in pairs)
    return replace(given, windings=(first, second, third), magnetising=data.windings[0].shunt)


def _as_line(branch: Branch, line: LineData) -> Branch:
    """Charging current loses a little power along a line, which one pi section does not show."""
    if line.is_one_section:
        return branch
    whole = totals(line, line.z1, line.b1)
    assert whole
    loss = equivalent_pi(line, whole)[1].real
    return replace(branch, shunts=(branch.shunts[0] + loss, branch.shunts[1] + loss))


def _lagging(hours: int) -> complex:
    return cmath.rect(1.0, -math.radians(HOUR_DEGREES * hours))


def _refusal(given: Branch | ThreeWinding, cause: str) -> InputError:
    return InputError(f"{given.name}: {cause}", given.place)
