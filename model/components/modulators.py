"""Pulse-width modulation."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from voltloom.model.circuit import Component
from voltloom.model.forms import Context, Expression
from voltloom.model.stamps import Stamps
from voltloom.model.waveforms import Pulse
from voltloom.program.builder import Value
from voltloom.program.functions import less, less_equal

# The carrier keeps this far inside its range, so that a demand at either end gives no pulse.
_MARGIN = 1e-7


@dataclass(frozen=True)
class PwmModulator(Component):
    """Compares v(demand) with a carrier, and drives the nodes `high` and `low` to 0 or 1 V.

    The duty ratio goes from 0 to 1 as the demand crosses `span`. Each output turns on `dead_s`
    after the other has turned off, and a pulse shorter than that is dropped. They are never both
    on. The carrier is at the bottom at t = 0, or later by `phase_deg` of its period.
    """

    demand: str
    high: str
    low: str | None
    frequency_hz: float
    _: KW_ONLY
    dead_s: float = 0.0
    carrier: Literal["triangle", "sawtooth"] = "triangle"
    span: tuple[float, float] = (0.0, 1.0)
    phase_deg: float = 0.0

    def check(self) -> None:
        self.require(self.frequency_hz > 0, f"its frequency is {self.frequency_hz:g} Hz")
        cause = f"the dead time, {self.dead_s:g} s, must be from 0 to less than half a period"
        self.require(0 <= self.dead_s * self.frequency_hz < 0.5, cause)
        self.require(self.span[0] < self.span[1], f"its span must rise, unlike {self.span}")
        cause = f"the carrier is a triangle or a sawtooth, not {self.carrier!r}"
        self.require(self.carrier in ("triangle", "sawtooth"), cause)

    def stamp(self, net: Stamps) -> None:
        demand, (most, least) = net.v(self.demand), self._envelopes()
        upper = lower = net.source(f"{self.name}.carrier", most)
        if self.dead_s and self.low:
            lower = net.source(f"{self.name}.lower_carrier", least)
        above, below = demand - upper, demand - lower
        self._drive(net, "high", self.high, lambda now: less(0.0, now[above]))
        if self.low:
            self._drive(net, "low", self.low, lambda now: less_equal(now[below], 0.0))

    def _drive(self, net: Stamps, output: str, node: str, is_on: Expression) -> None:
        def rule(now: Context, _: Value) -> Value:
            return is_on(now)

        name = f"{self.name}.{output}"
        net.drop(net.branch(name, node, "0"), net.mode(name, rule).choose([0.0, 1.0]))

    def _envelopes(self) -> tuple[Pulse, Pulse]:
        """The most and the least that the carrier has been during the last dead time.

        A demand above the first has been above the carrier for all that time. So the delay needs
        no timer, and it is exact however long the solver's step is.
        """
        margin = _MARGIN * (self.span[1] - self.span[0])
        bottom, top = self.span[0] + margin, self.span[1] - margin
        period_s, dead_s = 1 / self.frequency_hz, self.dead_s
        lost = (top - bottom) * dead_s / period_s
        start_s = (self.phase_deg / 360 % 1 - 2) * period_s
        if self.carrier == "triangle":
            rise_s = fall_s = (period_s - dead_s) / 2
            upper_start_s = start_s + dead_s / 2
        else:
            rise_s, fall_s, upper_start_s = period_s - dead_s, 0.0, start_s + dead_s
        return (
            Pulse(bottom + lost, top, upper_start_s, rise_s, fall_s, dead_s, period_s),
            Pulse(bottom, top - lost, start_s + dead_s, rise_s, fall_s, 0.0, period_s),
        )
