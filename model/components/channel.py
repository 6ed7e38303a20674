"""A MOSFET's channel by the square law, for gates that are not simply on or off."""

from dataclasses import dataclass

from voltloom.model.components.passive import TwoTerminal
from voltloom.model.components.pieces import Points, along
from voltloom.model.stamps import Stamps

OFF_SIEMENS = 1e-9

_LEAST_CHORD_V = 0.25
_MOST_OVERDRIVE_V = 30.0
_CHORD_SPAN = 0.2  # the share by which the on resistance changes along one chord


@dataclass(frozen=True)
class MosChannel(TwoTerminal):
    """From the drain `a` to the source `b`, i = f(Vgs - Vt) - f(Vgd - Vt), where f(u) = K u² / 2.

    That is SPICE's level 1, with f in chords. It saturates, so it also serves a gate that is
    driven weakly or from ground, where a plain switch would find no consistent state.

    `threshold_v` has SPICE's sign. As in VDMOS, `theta` divides K by 1 + theta Vgs, and `triode`
    multiplies Vds. `outer_ohms` is not part of the channel: the more resistance there is in series,
    the fewer chords it needs.
    """

    gate: str
    threshold_v: float
    amperes_per_v2: float
    p_type: bool = False
    theta: float = 0.0
    triode: float = 1.0
    outer_ohms: float = 0.0

    def check(self) -> None:
        self.require(min(self.amperes_per_v2, self.triode) > 0, "KP and MTRIODE must be positive")
        self.require(min(self.theta, self.outer_ohms) >= 0, "THETA, RD and RS cannot be negative")

    def stamp(self, net: Stamps) -> None:
        sign, law = -1.0 if self.p_type else 1.0, self._law()
        v = net.v(self.a, self.b)
        at_source = sign * (net.v(self.gate, self.b) - self.threshold_v)
        at_drain = at_source - sign * self.triode * v
        forward = along(net, f"{self.name}.source", law, at_source)
        reverse = along(net, f"{self.name}.drain", law, at_drain, usual_most=at_source)
        net.flow(self.name, self.a, self.b, sign * (forward - reverse) + OFF_SIEMENS * v)

    def _law(self) -> Points:
        points = [(-1.0, 0.0), (0.0, 0.0)]
        while (volts := points[-1][0]) < _MOST_OVERDRIVE_V:
            share = _CHORD_SPAN * (1 + self.outer_ohms * self._siemens(volts))
            span = max(_LEAST_CHORD_V, volts * min(share, 1.0))
            points.append((volts + span, points[-1][1] + span * self._siemens(volts + span / 2)))
        return points

    def _siemens(self, overdrive_v: float) -> float:
        gate_v = overdrive_v + abs(self.threshold_v)
        return self.amperes_per_v2 * overdrive_v / (1 + self.theta * gate_v)
