"""Lines of several sections, or with travelling waves, as their ends see them.

A file gives a line's equivalent pi. The totals along the conductor differ from that by the
long-line correction, which is undone here for the very model that is stepped.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voltloom.model.grid.equipment.data import LineData

type _Chain = NDArray[np.complex128]
"""The matrix that gives a two-port's voltage and current from those at its far end."""

_ROUNDS = 200
_TOLERANCE = 1e-12


class Totals(NamedTuple):
    """One sequence's series impedance and charging, summed along the line."""

    impedance: complex
    charging: float

    @property
    def surge_impedance(self) -> float:
        return math.sqrt(self.impedance.imag / self.charging)

    @property
    def radians(self) -> float:
        """The time that a wave takes along it, as an angle at the grid's frequency."""
        return math.sqrt(self.impedance.imag * self.charging)


def totals(line: LineData, impedance: complex, charging: float) -> Totals | None:
    """Those that give this equivalent pi. None if that would take a quarter of a wave or more."""
    found = Totals(impedance, charging)
    for _ in range(_ROUNDS):
        series, end = equivalent_pi(line, found)
        missing = Totals(impedance - series, charging - 2 * end.imag)
        if abs(missing.impedance / impedance) + abs(missing.charging) <= _TOLERANCE:
            return found
        found = Totals(found.impedance + missing.impedance, found.charging + missing.charging)
        if found.charging < 0 or abs(found.impedance.imag * found.charging) > (math.pi / 2) ** 2:
            break
    return None


def equivalent_pi(line: LineData, whole: Totals) -> tuple[complex, complex]:
    """The series impedance, and the admittance at each end."""
    chain = _sections(whole, line.sections) if line.model == "pi" else _waves(whole)
    # C / (A + 1) is (A - 1) / B, without the loss of digits in a short line.
    return complex(chain[0, 1]), complex(chain[1, 0] / (chain[0, 0] + 1))


def _sections(whole: Totals, count: int) -> _Chain:
    end = np.array([[1, 0], [0.5j * whole.charging / count, 1]])
    return np.linalg.matrix_power(end @ _series(whole.impedance / count) @ end, count)


def _waves(whole: Totals) -> _Chain:
    """Two lossless halves, each with a quarter of the resistance at both of its ends."""
    cos, sin, surge = (
        math.cos(whole.radians / 2),
        math.sin(whole.radians / 2),
        whole.surge_impedance,
    )
    quarter = _series(whole.impedance.real / 4)
    half: _Chain = quarter @ np.array([[cos, 1j * surge * sin], [1j * sin / surge, cos]]) @ quarter
    return half @ half


def _series(impedance: complex) -> _Chain:
    return np.array([[1, impedance], [0, 1]], np.complex128)
