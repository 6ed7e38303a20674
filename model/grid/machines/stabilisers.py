"""Power system stabilisers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from voltloom.model.controls import initial_of, lag, lead_lag, limit, second_order, washout
from voltloom.model.grid.machines.plant import RATE_FILTER_S, Plant, Stabiliser
from voltloom.program.builder import Signal, Value
from voltloom.program.functions import gate, less

_INPUTS: Mapping[float, Callable[[Plant], Signal]] = {
    1: lambda plant: plant.slip,
    2: lambda plant: plant.frequency_deviation,
    3: lambda plant: plant.electrical_power,
    4: lambda plant: plant.mechanical_power - plant.electrical_power,
    5: lambda plant: plant.voltage,
    6: lambda plant: washout(plant.voltage, 1.0, RATE_FILTER_S),
}
_AT_A_BUS = (2, 5, 6)


class _Sensing(Stabiliser):
    """What PSS/E's stabilisers share: their inputs, washout and output limits."""

    vcl: float
    vcu: float

    def sensed(self, plant: Plant, code: float, bus: float) -> Signal:
        self.require(code in _INPUTS, f"an input's code must be from 1 to 6, not {code:g}")
        remote = code in _AT_A_BUS and bus not in (0, plant.terminal.bus)
        self.require(not remote, f"an input from another bus ({bus:g}) is not simulated")
        return _INPUTS[code](plant)

    def washed(self, x: Signal, gain_s: float, lag_s: float) -> Signal:
        """With no gain the numerator is 1, not 0."""
        return washout(x, gain_s, lag_s) if gain_s else lag(x, lag_s)

    def limited(self, x: Signal, plant: Plant, about: float = 0.0) -> Value:
        """Within LSMIN and LSMAX, and 0 while the voltage is beyond a VCL or VCU that is not 0."""
        output: Value = limit(x, self.limits("lsmin", "lsmax", 0.0))
        if self.vcl:
            output = gate(output, less(about + self.vcl, plant.voltage))
        if self.vcu:
            output = gate(output, less(plant.voltage, about + self.vcu))
        return output


@dataclass(frozen=True)
class Ieeest(_Sensing):
    """One input, a filter of up to fourth order, two lead-lags and a washout."""

    ics: float
    ib: float
    a1: float
    a2: float
    a3: float
    a4: float
    a5: float
    a6: float
    t1: float
    t2: float
    t3: float
    t4: float
    t5: float
    t6: float
    ks: float
    lsmax: float
    lsmin: float
    vcu: float
    vcl: float

    def output(self, plant: Plant) -> Value:
        x = self.sensed(plant, self.ics, self.ib)
        x = second_order(x, (0.0, 0.0), (self.a1, self.a2))
        x = second_order(x, (self.a5, self.a6), (self.a3, self.a4))
        x = lead_lag(lead_lag(x, *self.lead("t1", "t2")), *self.lead("t3", "t4"))
        x = self.ks * self.washed(x, self.t5, self.t6)
        return self.limited(x, plant)


@dataclass(frozen=True)
class St2cut(_Sensing):
    """Two inputs, a washout and three lead-lags. VCU and VCL count from the initial voltage."""

    ic1: float
    ib1: float
    ic2: float
    ib2: float
    k1: float
    k2: float
    t1: float
    t2: float
    t3: float
    t4: float
    t5: float
    t6: float
    t7: float
    t8: float
    t9: float
    t10: float
    lsmax: float
    lsmin: float
    vcu: float
    vcl: float

    def output(self, plant: Plant) -> Value:
        channels = (self.ic1, self.ib1, self.k1, self.t1), (self.ic2, self.ib2, self.k2, self.t2)
        inputs = [
            lag(gain * self.sensed(plant, code, bus), lag_s)
            for code, bus, gain, lag_s in channels
            if code and gain
        ]
        if not inputs:
            return 0.0
        x = self.washed(sum(inputs[1:], inputs[0]), self.t3, self.t4)
        for lead, lagging in (("t5", "t6"), ("t7", "t8"), ("t9", "t10")):
            x = lead_lag(x, *self.lead(lead, lagging))
        return self.limited(x, plant, initial_of(plant.voltage))
