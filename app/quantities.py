"""What a probe measures, and how amounts are written for people."""

import math
from fractions import Fraction
from typing import NamedTuple

from voltloom.program.formats import Floats


class Quantity(NamedTuple):
    """`prefixed` says whether the unit takes SI prefixes."""

    name: str
    unit: str = ""
    prefixed: bool = False


ON_OFF = Quantity("State")
_POWER = Quantity("Power", "pu")

_QUANTITIES = {
    "v": Quantity("Voltage", "V", prefixed=True),
    "i": Quantity("Current", "A", prefixed=True),
    "vmag": Quantity("Voltage magnitude", "pu"),
    "angle": Quantity("Angle", "deg"),
    "speed": Quantity("Speed", "pu"),
    "efd": Quantity("Field voltage", "pu"),
    "pe": _POWER,
    "pm": _POWER,
    "flux": Quantity("Core flux", "pu"),
    "closed": ON_OFF,
    "faulted": ON_OFF,
}

_PREFIXES = {-4: "p", -3: "n", -2: "\N{MICRO SIGN}", -1: "m", 0: "", 1: "k", 2: "M", 3: "G"}


def quantity_of(probe: str) -> Quantity:
    function, bracket, _ = probe.partition("(")
    known = _QUANTITIES.get(function.strip().lower()) if bracket else None
    return known or Quantity("Value")


def si_prefix(size: float) -> tuple[float, str]:
    """The power of a thousand in which an amount of this size is written, and its prefix."""
    thousands = math.floor(math.log10(size) / 3 + 1e-9) if 0 < size < math.inf else 0
    if thousands not in _PREFIXES:
        thousands = 0
    return 1000.0**thousands, _PREFIXES[thousands]


def multiples[Counts: (Floats, float)](interval_s: float, counts: Counts) -> Counts:
    """Times as a person would write them: 3e-06, not 2.9999999999999997e-06."""
    decimal = Fraction(f"{interval_s:.15g}")
    if decimal.denominator > 2**53:
        return counts * interval_s
    return counts * float(decimal.numerator) / decimal.denominator


def format_time(seconds: float, digits: int = 6) -> str:
    """A time as the command line takes it, such as `25 us`, in plain ASCII."""
    scale, prefix = si_prefix(min(seconds, 1.0))
    return f"{seconds / scale:.{digits}g} {prefix}s".replace("\N{MICRO SIGN}", "u")
