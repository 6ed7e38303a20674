"""Switches: one resistance when closed and another when open."""

from dataclasses import dataclass

from voltloom.model.components.passive import TwoTerminal
from voltloom.model.forms import Context, Linear
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less


@dataclass(frozen=True)
class SwitchModel:
    """Closes above `threshold + hysteresis`, and opens at or below `threshold - hysteresis`."""

    on_ohms: float = 1.0
    off_ohms: float = 1e12
    threshold: float = 0.0
    hysteresis: float = 0.0

    def closed(self, control: Value, was_closed: Value) -> Value:
        band = abs(self.hysteresis)
        if not band:
            return less(self.threshold, control)
        return less(self.threshold + band - gate(2 * band, was_closed), control)


@dataclass(frozen=True)
class Switch(TwoTerminal):
    """SPICE's S, controlled by v(plus, minus). `on` is its state within the band at the start."""

    plus: str
    minus: str
    model: SwitchModel = SwitchModel()
    on: bool = False

    def check(self) -> None:
        _check(self)

    def stamp(self, net: Stamps) -> None:
        control = net.v(self.plus, self.minus)
        own = set(control.symbols) == set(net.v(self.a, self.b).symbols)
        _stamp(self, net, control, natural=own)


@dataclass(frozen=True)
class CurrentSwitch(TwoTerminal):
    """SPICE's W, controlled by the current through the sensed element."""

    sensed: str
    model: SwitchModel = SwitchModel()
    on: bool = False

    def check(self) -> None:
        _check(self)

    def stamp(self, net: Stamps) -> None:
        _stamp(self, net, net.i(self.sensed), natural=False)


def _check(switch: Switch | CurrentSwitch) -> None:
    least = min(switch.model.on_ohms, switch.model.off_ohms)
    switch.require(least > 0, f"a switch's resistances must be positive, not {least:g} ohms")


def _stamp(switch: Switch | CurrentSwitch, net: Stamps, control: Linear, natural: bool) -> None:
    model = switch.model

    def rule(now: Context, was_closed: Value) -> Value:
        return model.closed(now[control], was_closed)

    mode = net.mode(f"{switch.name}.closed", rule, initial=int(switch.on), natural=natural)
    siemens = mode.choose([1 / model.off_ohms, 1 / model.on_ohms])
    net.flow(switch.name, switch.a, switch.b, siemens * net.v(switch.a, switch.b))
