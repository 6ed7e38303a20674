"""Three zones of mho distance protection, and the channel between a line's two relays."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from voltloom.model.grid.protection.fourier import SAMPLES
from voltloom.model.grid.protection.logic import (
    SURE,
    Indications,
    every,
    largest,
    least,
    pick_up,
    timer,
    trip,
)
from voltloom.model.grid.protection.meters import UNBALANCE, Meter, Phasors, voltage_square
from voltloom.model.grid.protection.phasors import Phasor
from voltloom.model.grid.protection.wiring import Wiring
from voltloom.program.builder import Value
from voltloom.program.elementary import absolute
from voltloom.program.functions import clamp, equal, gate, less, less_equal, maximum, total, unless
from voltloom.program.turns import Turn

PILOT = "pilot"

PICK_UPS = [pick_up(f"zone {zone}") for zone in (1, 2, 3)]
TRIPS = [trip(f"zone {zone}") for zone in (1, 2, 3)]
WEAK_INFEED, COMPARISON = trip("weak-infeed logic"), trip("directional comparison")

_MEMORY_SAMPLES = 2 * SAMPLES  # the polarising voltage's time constant
_FORGOTTEN = voltage_square(0.002)
_COLLAPSED = voltage_square(0.02)
_LOAD_VOLTAGE = voltage_square(0.7)
_LOAD_TANGENT = 0.7  # of load's power-factor angle
_FEEDING_TANGENT = 1.5  # the same for the power that a resistive fault draws
_AGREED = 2 * SAMPLES  # longer than a window can hold a mix of two states
_OPEN_POLE = 0.02  # of `least_amperes`
_WEAK = 1 / 3  # of the other end's current


@dataclass(frozen=True)
class Distance:
    """Reaches are multiples of the line's `ohms`. `k0` is (Z0 - Z1) / 3 Z1, real and imaginary.

    No loop is measured with less than `least_amperes`. `load_amperes` is the most that load can be.
    """

    kind: ClassVar[str] = "distance"

    name: str
    meter: Meter
    ohms: float
    load_amperes: float
    zone1: float
    zone2: float
    zone3: float
    zone2_delay: float
    zone3_delay: float
    k0: tuple[float, float]
    least_amperes: float
    pilot: bool = True


class DistanceRelay:
    """The body that serves these relays. `far` is the instance at the line's other end.

    The polarising voltage is a memory of the positive sequence, which outlasts a fault that leaves
    none. The negative sequence gives an unbalanced fault's direction, and its faulted phase.
    """

    def __init__(
        self,
        wiring: Wiring,
        turn: Turn,
        relays: Sequence[Distance],
        seen: Phasors,
        far: Value,
        starts: Sequence[complex],
    ) -> None:
        self._wiring, self._turn, self._relays, self._seen = wiring, turn, relays, seen
        self.far = far
        real = turn.state("memory.real", (each.real for each in starts))
        imag = turn.state("memory.imag", (each.imag for each in starts))
        self.memory = Phasor(real, imag) + (seen.v1 - Phasor(real, imag)) * (1 / _MEMORY_SAMPLES)
        real.next, imag.next = self.memory.real, self.memory.imag
        self.far_memory = Phasor(real.of(far), imag.of(far))

        self.on = wiring.in_service(turn, relays)
        all_off = not any(relay.pilot for relay in relays)  # then `pilot(all)` starts at 0
        channel = turn.setting(PILOT, (float(r.pilot or all_off) for r in relays))
        self.signals = every(self.on, channel, wiring.switch(PILOT))
        self._least: Value = turn.setting(
            "least", (r.meter.share(r.least_amperes) ** 2 for r in relays)
        )
        self._significant = maximum(UNBALANCE**2 * seen.i1.square, self._least)
        self._unbalanced = less(self._significant, seen.i2.square)

        # In front, the negative sequence sees minus the source; behind, the line and more.
        half = turn.setting("half", (r.meter.ratio(r.ohms / 2) for r in relays))
        self._behind = every(self._unbalanced, less(half * seen.i2.square, seen.v2.dot(seen.i2)))

    @property
    def forward(self) -> Value:
        """For an overcurrent element. With no voltage left, the fault is here on either side."""
        seen = self._seen
        flows_out = maximum(less(0.0, self.memory.dot(seen.i1)), less(seen.v1.square, _COLLAPSED))
        return unless(maximum(self._unbalanced, flows_out), self._behind)

    def operate(self) -> Indications:
        turn, relays, samples = self._turn, self._relays, self._wiring.clock.samples
        power = self._power()
        is_healthy = less(_LOAD_VOLTAGE, self._seen.v1.square)
        is_load = every(
            less(absolute(power.imag), _LOAD_TANGENT * absolute(power.real)), is_healthy
        )
        blocks = [self._behind, self._was_behind(is_healthy), unless(is_load, self._unbalanced)]
        usable = unless(every(less(_FORGOTTEN, self.memory.square), self.on), largest(blocks))
        loops = [self._phase_loop(), self._earth_loop()]
        shown: Indications = {}
        for zone in range(3):
            key = f"zone{zone + 1}"
            reach = turn.setting(key, (r.meter.ratio(getattr(r, key) * r.ohms) for r in relays))
            inside = largest(every(less(v, reach * i), valid) for v, i, valid in loops)
            count = timer(turn, f"{key}.timer", every(inside, usable)).next
            delays = (max(samples(getattr(r, f"{key}_delay", 0.0)), SURE) for r in relays)
            shown[PICK_UPS[zone]] = less_equal(SURE, count)
            shown[TRIPS[zone]] = less_equal(turn.setting(f"{key}.delay", delays), count)
        return shown | self._pilot(shown[PICK_UPS[1]], power)

    def _power(self) -> Phasor:
        """Of the positive sequence, into the line."""
        angles = [cmath.rect(1.0, relay.meter.radians) for relay in self._relays]
        cosine = self._turn.setting("cosine", (each.real for each in angles))
        sine = self._turn.setting("sine", (each.imag for each in angles))
        v1, i1 = self._seen.v1, self._seen.i1
        return Phasor(v1.dot(i1), v1.cross(i1)) * Phasor(cosine, sine)

    def _was_behind(self, is_healthy: Value) -> Value:
        """For a while after a fault behind. As it is cleared, phasors may point anywhere."""
        flows_in = unless(less(self.memory.dot(self._seen.i1), 0.0), is_healthy)
        is_behind = maximum(self._behind, unless(flows_in, self._unbalanced))
        count = self._turn.state("behind")
        count.next = clamp(count + (2.0 * is_behind - 1.0), 0.0, SURE + 2 * SAMPLES)
        return less(SURE, count.next)

    def _phase_loop(self) -> tuple[Value, Value, Value]:
        """The pair with the most current: its voltage and current along the polarising voltage."""
        (va, vb, vc), (ia, ib, ic) = self._seen.voltages, self._seen.currents
        currents = [ib - ic, ic - ia, ia - ib]
        squares = [current.square for current in currents]
        chosen = _greatest(squares)
        polarising = _chosen(self.memory.balanced(), chosen)
        voltage = polarising.cross(_chosen([vb - vc, vc - va, va - vb], chosen))
        current = polarising.cross(_chosen(currents, chosen))
        return voltage, current, every(less(0.0, current), less(3 * self._least, largest(squares)))

    def _earth_loop(self) -> tuple[Value, Value, Value]:
        """The same for the phase whose negative sequence is in line with the zero sequence.

        If two phases are faulted that is the third, so the loops that would overreach are unused.
        """
        seen, relays = self._seen, self._relays
        a, c, b = seen.i2.balanced()
        chosen = _greatest([seen.i0.dot(each) for each in (a, b, c)])
        k0 = Phasor(*(self._turn.setting(f"k0.{n}", (r.k0[n] for r in relays)) for n in (0, 1)))
        polarising = _chosen(self.memory.balanced(), chosen)
        voltage = polarising.dot(_chosen(seen.voltages, chosen))
        own = _chosen(seen.currents, chosen)
        current = polarising.dot(own + k0 * seen.i0)
        flows = every(less(self._least, own.square), less(self._significant, seen.i0.square))
        return voltage, current, every(less(0.0, current), flows)

    def _pilot(self, in_zone2: Value, power: Phasor) -> Indications:
        """Faults that both ends agree are on the line, though zone 1 reaches them from neither."""
        seen = self._seen
        is_whole = less(_OPEN_POLE**2 * self._least, least(seen.current_squares))
        unbalance_ahead = unless(every(self._unbalanced, is_whole), self._behind)
        has_current = less(3**2 * self._least, seen.i1.square)
        feeds = every(less(absolute(power.imag), _FEEDING_TANGENT * power.real), has_current)
        agreed = largest(
            [self._at_both_ends("ahead", unbalance_ahead), self._at_both_ends("feeds", feeds)]
        )
        weak_for = self._far_end_is_weak()
        unreached = every(less_equal(_AGREED, weak_for), maximum(unbalance_ahead, feeds))
        weak = maximum(every(less_equal(SURE, weak_for), in_zone2), unreached)
        return {WEAK_INFEED: weak, COMPARISON: less_equal(_AGREED, agreed)}

    def _at_both_ends(self, name: str, condition: Value) -> Value:
        """The samples in a row for which it has held."""
        count = timer(self._turn, name, every(condition, self.signals))
        return least([count.next, count.of(self.far)])

    def _far_end_is_weak(self) -> Value:
        """The samples in a row for which little of the current here has passed the other end."""
        turn, level = self._turn, self._turn.state("level")
        level.next = self._seen.largest_square
        load = turn.setting("load", (r.meter.share(r.load_amperes) ** 2 for r in self._relays))
        is_weak = less(level.of(self.far), least([_WEAK**2 * level.next, load]))
        return timer(turn, "weak", every(is_weak, less(self._least, level.next), self.signals)).next


def _greatest(scores: Sequence[Value]) -> list[Value]:
    """1 for the highest of three, and 0 for the others."""
    best = largest(scores)
    first = equal(scores[0], best)
    second = unless(equal(scores[1], best), first)
    return [first, second, equal(first, second)]


def _chosen(phasors: Sequence[Phasor], chosen: Sequence[Value]) -> Phasor:
    pairs = list(zip(phasors, chosen, strict=True))
    real = total(gate(phasor.real, is_it) for phasor, is_it in pairs)
    return Phasor(real, total(gate(phasor.imag, is_it) for phasor, is_it in pairs))
