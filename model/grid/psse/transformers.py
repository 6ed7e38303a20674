"""A RAW file's transformers, from whichever units their codes CW, CZ and CM stand for.

In PSS/E each winding is an ideal ratio to 1 at its bus, and the impedances lie between the ratios.
An impedance on the windings' own voltages therefore needs no change of voltage base.
"""

import cmath
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from voltloom.model.grid.conventions import JUMPER_IMPEDANCE, branch_rating
from voltloom.model.grid.grid import Branch, Bus, ThreeWinding, Winding
from voltloom.model.grid.psse.corrections import Correction
from voltloom.model.grid.psse.fields import Record
from voltloom.program.errors import InputError

_WATTS_IN_A_MEGAWATT = 1e6
_WINDING_OUT = {2: 1, 3: 2, 4: 0}  # by STAT, for three windings


@dataclass(frozen=True)
class Transformers:
    """What the rest of the file says that bears on them. `bare` buses give no base voltage."""

    base_mva: float
    buses: Mapping[int, Bus]
    bare: Collection[int]
    isolated: Collection[int]
    corrections: Mapping[int, Correction]

    def ends(self, record: Record) -> list[int]:
        return [record.bus(field, self.buses) for field in "IJK"[: len(record.more) - 1]]

    def connected(self, record: Record) -> list[int]:
        """Which windings are in service, counted from 0."""
        ends = self.ends(record)
        status = record.code("STAT", range(5) if len(ends) == 3 else range(2))
        live = [
            index
            for index, bus in enumerate(ends)
            if status and index != _WINDING_OUT.get(status) and bus not in self.isolated
        ]
        return live if len(live) > 1 else []

    def convert(self, name: str, record: Record) -> Branch | ThreeWinding:
        """A transformer in service. With one of three windings out, it is a two-winding one."""
        windings, connected = self._windings(record), self.connected(record)
        magnetising = self._magnetising(record) if 0 in connected else 0j
        rating = self._rating(record)
        if len(connected) == 3:
            one, two, three = windings
            return ThreeWinding(name, (one, two, three), magnetising, rating, record.place)
        near, far = (windings[index] for index in connected)
        impedance = (near.impedance + far.impedance) * abs(far.ratio) ** 2
        return Branch(
            name,
            near.bus,
            far.bus,
            impedance or JUMPER_IMPEDANCE,
            ratio=near.ratio / far.ratio,
            place=record.place,
            is_transformer=True,
            shunts=(magnetising, 0j),
            rating=rating,
        )

    def _windings(self, record: Record) -> list[Winding]:
        ends, windings = self.ends(record), []
        for index, (bus, impedance) in enumerate(zip(ends, self._star(record), strict=True)):
            line = record.more[1 + index]
            ratio = complex(self._tap(record, line, bus))
            if len(ends) == 3 or index == 0:  # the second of two has a voltage and nothing else
                ratio *= cmath.rect(1.0, math.radians(line.number("ANG")))
                impedance *= self._correction(record, line, ratio)
            windings.append(Winding(bus, impedance, ratio))
        return windings

    def _star(self, record: Record) -> Sequence[complex]:
        if len(record.more) == 3:
            return self._between(record, "1-2"), 0j
        z12, z23, z31 = (self._between(record, pair) for pair in ("1-2", "2-3", "3-1"))
        if not (z12 and z23 and z31):
            raise record.more[0].error("windings need an impedance between each two")
        # Where the pairs add up exactly, rounding would leave a leg of 1e-17 in place of none.
        legs = (z12 + z31 - z23) / 2, (z12 + z23 - z31) / 2, (z23 + z31 - z12) / 2
        return [complex(round(leg.real, 14), round(leg.imag, 14)) for leg in legs]

    def _between(self, record: Record, pair: str) -> complex:
        line, code = record.more[0], record.code("CZ", (1, 2, 3))
        resistance, reactance = line.number(f"R{pair}"), line.number(f"X{pair}", None)
        if code == 1:
            return complex(resistance, reactance)
        mva = line.positive(f"SBASE{pair}", self.base_mva)
        if code == 3:  # the load loss in watts, and the impedance's magnitude
            resistance /= _WATTS_IN_A_MEGAWATT * mva
            reactance = _quadrature(reactance, resistance, line, f"load loss R{pair}")
        return complex(resistance, reactance) * self.base_mva / mva

    def _tap(self, record: Record, line: Record, bus: int) -> float:
        """Per unit of the bus's base voltage."""
        match record.code("CW", (1, 2, 3)):
            case 1:
                return line.positive("WINDV", 1.0)
            case 2:
                return self._per_unit(line, "WINDV", bus)
        return line.positive("WINDV", 1.0) * self._per_unit(line, "NOMV", bus)

    def _per_unit(self, line: Record, field: str, bus: int) -> float:
        if line.number(field) and bus in self.bare:
            raise line.error(f"{field} is in kV, so bus {bus} needs a base voltage")
        return line.positive(field, self.buses[bus].base_kv) / self.buses[bus].base_kv

    def _magnetising(self, record: Record) -> complex:
        given = record.pair("MAG1", "MAG2")
        if record.code("CM", (1, 2)) == 1 or not given:
            return given
        # The no-load loss in watts, and the exciting current on the first winding's own base.
        mva = record.more[0].positive("SBASE1-2", self.base_mva)
        conductance = given.real / (_WATTS_IN_A_MEGAWATT * mva)
        current = abs(given.imag) or conductance
        susceptance = -_quadrature(current, conductance, record, "no-load loss MAG1")
        nominal = self._per_unit(record.more[1], "NOMV", self.ends(record)[0])
        return complex(conductance, susceptance) * mva / self.base_mva / nominal**2

    def _correction(self, record: Record, line: Record, ratio: complex) -> complex:
        if not (table := line.whole("TAB")):
            return 1.0
        if table not in self.corrections:
            raise InputError(f"there is no impedance correction table {table}", line.place)
        if len(record.more) == 4 and record.whole("ZCOD"):
            cause = "impedance correction between buses (ZCOD is 1) is not simulated"
            raise InputError(cause, record.place)
        return self.corrections[table].factor(ratio)

    def _rating(self, record: Record) -> float:
        """The first winding's first rating, or else the base on which its impedance is given."""
        own_base = record.more[0].positive("SBASE1-2", self.base_mva) / self.base_mva
        return branch_rating(record.more[1].number("RATE"), self.base_mva, own_base)


def _quadrature(magnitude: float, real: float, line: Record, what: str) -> float:
    if abs(real) > abs(magnitude):
        raise line.error(f"{what}, in watts, is more than the magnitude beside it allows")
    return math.copysign(math.sqrt((magnitude - real) * (magnitude + real)), magnitude)
