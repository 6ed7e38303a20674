"""An inductor's or a capacitor's expression, as the straight pieces of its flux or its charge."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from voltloom.model.components import SaturableInductor
from voltloom.model.components.pieces import Points
from voltloom.model.forms import GROUND, Context, Linear
from voltloom.model.spice.formulas import Current, Term, Voltage, readings
from voltloom.program.builder import Builder, Value
from voltloom.program.errors import InputError
from voltloom.program.expand import expand
from voltloom.program.formats import Floats, from_word
from voltloom.program.ops import ARITHMETIC, Op

TOLERANCE = 2e-3
"""How far the pieces may stray, as a share of the flux or the charge."""

MOST_PIECES = 100  # on each side of zero
REACH = 1e5  # volts or amperes

_GRID = np.concatenate([[0.0], np.geomspace(1e-6, REACH, 11_001)])
_LEAST_SLOPE = 1e-7  # of the steepest; a level curve could not be inverted
_ROUNDING = 1e-12


@dataclass(frozen=True)
class SensedInductor(SaturableInductor):
    """One whose `points` follow another element's current, until that is shown to be its own."""

    _: KW_ONLY
    sensed: str


def charge_points(term: Term, a: str, b: str, *, is_slope: bool) -> Points:
    """From a charge, or if `is_slope` a capacitance, that follows the voltage from `a` to `b`."""
    own = {a.lower(), b.lower(), GROUND}
    cause = "a capacitance or a charge may follow the capacitor's own voltage, and nothing else"
    for reading in readings(term):
        if not (isinstance(reading, Voltage) and own >= _nodes(reading)):
            raise InputError(cause)
    points = _points(term, _shares(a, b, 0.0), is_slope)
    if GROUND not in (a, b) and not _alike(term, _shares(a, b, 0.0), _shares(a, b, 1.0)):
        raise InputError(cause)
    return points


def flux_points(term: Term, *, is_slope: bool) -> tuple[Points, str]:
    """From a flux or an inductance, with the one element whose current it follows."""
    match list({repr(each).lower(): each for each in readings(term)}.values()):
        case [Current(element)]:
            return _points(term, {}, is_slope), element
    raise InputError("an inductance or a flux may follow its own current, and nothing else")


def _nodes(reading: Voltage) -> set[str]:
    return {reading.node.lower(), reading.reference.lower()}


def _shares(a: str, b: str, common: float) -> dict[str, float]:
    """The nodes' voltages when the element has one volt, and `common` more is added to both."""
    return {b.lower(): -1.0} if a == GROUND else {a.lower(): 1.0 + common, b.lower(): common}


def _alike(term: Term, first: Mapping[str, float], second: Mapping[str, float]) -> bool:
    x = np.concatenate([_GRID, -_GRID])
    return np.allclose(_swept(term, first, x), _swept(term, second, x), 1e-9, 0.0, equal_nan=True)


def _points(term: Term, shares: Mapping[str, float], is_slope: bool) -> Points:
    sides = []
    for sign in (-1.0, 1.0):
        if is_slope:
            rises = _swept(term, shares, sign * (_GRID[1:] + _GRID[:-1]) / 2) * np.diff(_GRID)
        else:
            rises = sign * np.diff(_swept(term, shares, sign * _GRID))
        sides.append([(sign * x, sign * y) for x, y in _pieces(rises)])
    return (*reversed(sides[0]), (0.0, 0.0), *sides[1])


def _pieces(rises: Floats) -> list[tuple[float, float]]:
    """Points from zero outwards, as far as the curve is finite and does not fall."""
    with np.errstate(all="ignore"):
        sound = np.isfinite(rises) & (rises >= -_ROUNDING * np.cumsum(rises))
    rises = rises if sound.all() else rises[: np.argmin(sound)]
    x = _GRID[1 : len(rises) + 1]
    spans = np.diff(x, prepend=0.0)
    if not rises[:1].sum() > 0:
        raise InputError("its value must be positive and finite around zero")
    y = np.cumsum(np.maximum(rises, _LEAST_SLOPE * np.maximum.accumulate(rises / spans) * spans))
    points, first = [(0.0, 0.0)], 0
    while first < len(x) and len(points) <= MOST_PIECES:
        first += _longest_chord(points[-1], x[first:], y[first:])
        points.append((float(x[first - 1]), float(y[first - 1])))
    return points[1:]


def _longest_chord(start: tuple[float, float], x: Floats, y: Floats) -> int:
    """How many of these points a chord can pass, ending on the last of them."""
    slopes, slack = (y - start[1]) / (x - start[0]), TOLERANCE * y / (x - start[0])
    fits = slopes >= np.maximum.accumulate(slopes - slack)
    fits &= slopes <= np.minimum.accumulate(slopes + slack)
    return len(x) if fits.all() else int(np.argmin(fits))


@np.errstate(all="ignore")
def _swept(term: Term, shares: Mapping[str, float], x: Floats) -> Floats:
    """The expression at each x, where x is the current, and each node has its share of x."""
    sweep = _Sweep(shares)
    sweep.step.output("value", term if isinstance(term, float) else term(sweep))
    program = expand(sweep.step.build())
    values: list[Floats] = []
    for op, operands, ref in program.nodes:
        if operands:
            values.append(ARITHMETIC[op](*(values[each] for each in operands)))
        else:
            values.append(np.full(1, from_word(ref)) if op is Op.CONSTANT else x)
    return values[program.states[0].next] + np.zeros_like(x)


class _Sweep(Context):
    def __init__(self, shares: Mapping[str, float]) -> None:
        self.step = Builder()
        self._x = self.step.input("x")
        self._shares = shares

    @property
    def time(self) -> Value:
        return 0.0

    def v(self, node: str, reference: str = GROUND) -> Value:
        shares = self._shares
        return self._x * (shares.get(node.lower(), 0.0) - shares.get(reference.lower(), 0.0))

    def i(self, element: str) -> Value:
        return self._x

    def __getitem__(self, form: Linear) -> Value:
        raise TypeError("a netlist's expression reads voltages and currents by name")
