"""Power semiconductors as switches, from a data sheet's few numbers.

Each conducts from `a` to `b`, and its gate is on while v(plus, minus) is above its threshold. The
default threshold suits a drive of 0 and 1, such as a `PwmModulator`'s.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from voltloom.model.components.diode import Diode, Segment
from voltloom.model.components.passive import TwoTerminal
from voltloom.model.components.switches import Switch, SwitchModel
from voltloom.model.forms import Context
from voltloom.model.stamps import Stamps
from voltloom.program.builder import Value
from voltloom.program.functions import gate, less, maximum


@dataclass(frozen=True)
class _Gated(TwoTerminal):
    plus: str
    minus: str = "0"
    _: KW_ONLY
    on_ohms: float = 10e-3
    off_ohms: float = 1e7
    threshold_v: float = 0.5

    def check(self) -> None:
        resistances = f"{self.on_ohms:g} and {self.off_ohms:g} ohms"
        cause = f"on_ohms must be positive and less than off_ohms, not {resistances}"
        self.require(0 < self.on_ohms < self.off_ohms, cause)

    def _with_diode(self, net: Stamps, line: Segment | None) -> None:
        """Adds the antiparallel diode, and gives this name to the current through both."""
        current = net.i(f"{self.name}.switch")
        if line:
            name = f"{self.name}.diode"
            Diode(name, self.b, self.a, segments=[line], place=self.place).stamp(net)
            current -= net.i(name)
        net.meter(self.name, current)


@dataclass(frozen=True)
class Mosfet(_Gated):
    """Conducts both ways while its gate is on. `a` is the drain, and `diode` the body diode.

    Its current is the sum of `i(NAME.switch)` and the reverse of `i(NAME.diode)`.
    """

    _: KW_ONLY
    diode: Segment | None = Segment(0.8, 10e-3)  # noqa: RUF009

    def stamp(self, net: Stamps) -> None:
        model = SwitchModel(self.on_ohms, self.off_ohms, self.threshold_v)
        Switch(f"{self.name}.switch", self.a, self.b, self.plus, self.minus, model).stamp(net)
        self._with_diode(net, self.diode)


@dataclass(frozen=True)
class _OneWay(_Gated):
    _: KW_ONLY
    knee_v: float = 1.0

    def check(self) -> None:
        super().check()
        self.require(self.knee_v >= 0, f"knee_v cannot be negative ({self.knee_v:g} V)")

    def _conduct(self, net: Stamps, name: str, latched: Callable[[Value, Value], Value]) -> None:
        """v = knee + R i, while it is forward with its gate on, or while it is `latched(v, on)`."""
        v, drive = net.v(self.a, self.b), net.v(self.plus, self.minus)

        def rule(now: Context, was_on: Value) -> Value:
            driven = gate(less(self.knee_v, now[v]), less(self.threshold_v, now[drive]))
            return maximum(driven, latched(now[v], was_on))

        mode = net.mode(f"{name}.on", rule, natural=True)
        # The leakage flows on both pieces, so that they meet at the knee.
        leak, siemens = 1 / self.off_ohms, 1 / self.on_ohms
        current = mode.choose([leak, leak + siemens]) * v - mode.choose([0, siemens * self.knee_v])
        net.flow(name, self.a, self.b, current)


@dataclass(frozen=True)
class Igbt(_OneWay):
    """Conducts from the collector `a` while its gate is on, with v = `knee_v` + `on_ohms` i.

    It blocks in reverse, where its antiparallel `diode` conducts if it has one. Its currents are
    named as a `Mosfet`'s are.
    """

    _: KW_ONLY
    diode: Segment | None = Segment(1.0, 10e-3)  # noqa: RUF009

    def stamp(self, net: Stamps) -> None:
        self._conduct(net, f"{self.name}.switch", lambda *_: 0.0)
        self._with_diode(net, self.diode)


@dataclass(frozen=True)
class Thyristor(_OneWay):
    """Fires when its gate is on and its anode `a` is forward, with v = `knee_v` + `on_ohms` i.

    It then conducts whatever its gate does, until its current falls to `holding_a`.
    """

    _: KW_ONLY
    holding_a: float = 0.0

    def check(self) -> None:
        super().check()
        self.require(self.holding_a >= 0, f"holding_a cannot be negative ({self.holding_a:g} A)")

    def stamp(self, net: Stamps) -> None:
        holding_v = self.knee_v + self.on_ohms * self.holding_a
        self._conduct(net, self.name, lambda volts, was_on: gate(less(holding_v, volts), was_on))
