"""The phasors that the relays at a terminal work from."""

from collections.abc import Sequence
from dataclasses import dataclass

from voltloom.model.grid.protection.fourier import Fourier
from voltloom.model.grid.protection.logic import every, largest
from voltloom.model.grid.protection.phasors import Phasor, sequences
from voltloom.model.grid.protection.wiring import FULL_SCALE_VOLTS, Wiring
from voltloom.model.grid.terminals import Terminal
from voltloom.program.builder import Value
from voltloom.program.functions import less
from voltloom.program.turns import Rota, Turn

UNBALANCE = 0.1
"""The least negative or zero sequence that counts, as a share of the positive."""


@dataclass(frozen=True)
class Meter:
    """A terminal's current, and its bus's voltage, as shares of their full scales.

    The current is advanced by `radians`, and so is in phase with its drop along a line.
    """

    at: Terminal
    full_scale_amperes: float
    radians: float

    def share(self, amperes: float) -> float:
        """Of an RMS current."""
        return amperes / self.full_scale_amperes

    def ratio(self, ohms: float) -> float:
        """An impedance, as the ratio of the two shares."""
        return ohms * self.full_scale_amperes * 2**0.5 / (FULL_SCALE_VOLTS * self.at.base.volts)


def voltage_square(per_unit: float) -> float:
    """What `Phasors.v1.square` is at this voltage."""
    return (3 * per_unit / FULL_SCALE_VOLTS) ** 2


class Phasors:
    """By phase, and three times each sequence. Those that no relay uses cost nothing."""

    def __init__(self, voltages: Sequence[Phasor], currents: Sequence[Phasor]) -> None:
        self.voltages, self.currents = voltages, currents
        _, self.v1, self.v2 = sequences(*voltages)
        self.i0, self.i1, self.i2 = sequences(*currents)
        self.current_squares = [current.square for current in currents]
        self.largest_square: Value = largest(self.current_squares)

    @property
    def unbalance_behind(self) -> Value:
        """True if a negative sequence comes from the bus's side."""
        is_unbalanced = less(UNBALANCE**2 * self.i1.square, self.i2.square)
        return every(less(0.0, self.v2.dot(self.i2)), is_unbalanced)


class Meters:
    """One for each instance of a rota."""

    def __init__(self, wiring: Wiring, rota: Rota, meters: Sequence[Meter]) -> None:
        self._wiring, self._ends = wiring, [meter.at for meter in meters]
        currents = [wiring.current(m.at, m.full_scale_amperes, m.radians) for m in meters]
        self.volts = Fourier(wiring.clock, rota, "volts", list(map(wiring.voltage, self._ends)))
        self.amperes = Fourier(wiring.clock, rota, "amperes", currents)

    def read(self, turn: Turn) -> Phasors:
        volts = self._wiring.voltages.read(turn, "bus", (f"bus{at.bus}" for at in self._ends))
        amperes = self._wiring.currents.read(turn, "terminal", (at.name for at in self._ends))
        return Phasors(*self.volts.update(turn, volts), *self.amperes.update(turn, amperes))
