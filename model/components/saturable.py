"""Inductors and capacitors whose flux or charge is a curve of straight pieces.

The flux or the charge is the state, so it is conserved however sharp a knee is.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

from voltloom.model.components.passive import TwoTerminal
from voltloom.model.components.pieces import Points, along, height
from voltloom.model.forms import Linear
from voltloom.model.stamps import Stamps


@dataclass(frozen=True)
class _Curved(TwoTerminal):
    points: Points
    ic: float | None = None

    def check(self) -> None:
        numbers = [number for point in self.points for number in point]
        self.require(all(map(math.isfinite, numbers)), "its curve has a point that is not finite")
        self.require(len(self.curve) > 1, "its curve needs a point besides the origin")
        for before, after in pairwise(self.curve):
            rises = before[0] < after[0] and before[1] < after[1]
            self.require(rises, f"its curve must rise, but {after} follows {before}")

    @property
    def curve(self) -> Points:
        """The points, mirrored through the origin unless some are negative."""
        if any(x < 0 for x, _ in self.points):
            return self.points
        right = [(x, y) for x, y in self.points if x or y]
        return [*((-x, -y) for x, y in reversed(right)), *right]

    def _rate(self, net: Stamps, quantity: str, x: Linear) -> Linear:
        """The time derivative of the curve's height at `x`."""
        # Scaled by the steepest slope, the state is of the same size as a linear element's.
        scale = max((y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(self.curve))
        inverse = [(y / scale, x) for x, y in self.curve]
        initial = height(self.curve, self.ic or 0.0) / scale
        # A branch that touches no node is a free unknown, and its drops must sum to zero.
        state = net.branch(f"{self.name}.{quantity}", "0", "0")
        net.drop(state, along(net, f"{self.name}.piece", inverse, state, initial) - x)
        return scale * net.rate(f"{quantity}({self.name})", state, initial)


@dataclass(frozen=True)
class SaturableInductor(_Curved):
    """v = d(flux)/dt + R i, through `points` of (amperes, weber-turns). It has no hysteresis.

    Points with no negative current are mirrored through the origin. The outer lines go on for
    ever. `ic` is its current when the run starts from given conditions.
    """

    series_ohms: float = 0.0

    def stamp(self, net: Stamps) -> None:
        i = net.branch(self.name, self.a, self.b)
        net.drop(i, self._rate(net, "flux", i) + self.series_ohms * i)


@dataclass(frozen=True)
class NonlinearCapacitor(_Curved):
    """i = d(charge)/dt, through `points` of (volts, coulombs), as for a `SaturableInductor`.

    `ic` alone sets its voltage when the run starts from given conditions.
    """

    def stamp(self, net: Stamps) -> None:
        net.flow(self.name, self.a, self.b, self._rate(net, "charge", net.v(self.a, self.b)))
