"""Blocks that remember: lags, filters, integrators and delays.

They are integrated by backward Euler. So they are stable however short a time constant is, and
their outputs answer within the step. Times are in seconds, and limits do not wind up.
"""

import math

from voltloom.model.controls.nonlinear import UNLIMITED, Limits, limit
from voltloom.model.controls.states import initial_of, new_state, step_of
from voltloom.program.builder import Signal
from voltloom.program.errors import InputError
from voltloom.program.functions import equal, gate

MOST_DELAYED_STEPS = 2**20

_HARMLESS_LOOP_GAIN = 0.25


def lag(
    x: Signal, lag_s: float, *, limits: Limits = UNLIMITED, rates: Limits = UNLIMITED
) -> Signal:
    """1 / (1 + s lag). `rates` limit how fast it falls and rises, per second."""
    _require_times(lag_s)
    if not lag_s and rates is UNLIMITED:
        return limit(x, limits)
    h = step_of(x)
    state = new_state(x, "lag", initial_of(limit(x, limits)))
    change = limit((x - state) * (h / (lag_s + h)), (rates[0] * h, rates[1] * h))
    state.next = output = limit(state + change, limits)
    return output


def rate_limit(x: Signal, rates: Limits) -> Signal:
    """Follows `x`, but no faster than these rates per second; the first is negative."""
    return lag(x, 0.0, rates=rates)


def lead_lag(x: Signal, lead_s: float, lag_s: float) -> Signal:
    """(1 + s lead) / (1 + s lag)."""
    if lead_s == lag_s:
        return x
    if not lead_s:
        return lag(x, lag_s)
    before, gap, span_s = _lagging(x, lag_s, "lead_lag")
    return before + gap * ((lead_s + step_of(x)) / span_s)


def washout(x: Signal, gain_s: float, lag_s: float) -> Signal:
    """s gain / (1 + s lag). With no lag it is a plain derivative."""
    _, gap, span_s = _lagging(x, lag_s, "washout")
    return gap * (gain_s / span_s)


def second_order(x: Signal, zeros: tuple[float, float], poles: tuple[float, float]) -> Signal:
    """(1 + b1 s + b2 s^2) / (1 + a1 s + a2 s^2), for `zeros` (b1, b2) and `poles` (a1, a2)."""
    (b1, b2), (a1, a2) = zeros, poles
    _require_times(a1, a2)
    if zeros == poles:
        return x
    if not a2 and not b2:
        return lead_lag(x, b1, a1)
    h = step_of(x)
    level, rate = new_state(x, "filter", initial_of(x)), new_state(x, "filter_rate", 0.0)
    kick = (x - level - (a1 + h) * rate) * (h / (a2 + (a1 + h) * h))
    rate.next = faster = rate + kick
    level.next = output = level + h * faster
    return output + b1 * faster + (b2 / h) * kick


def integrator(
    x: Signal, gain: float = 1.0, *, initial: float = 0.0, limits: Limits = UNLIMITED
) -> Signal:
    """gain / s."""
    state = new_state(x, "integrator", initial)
    state.next = output = limit(state + (gain * step_of(x)) * x, limits)
    return output


def proportional_integral(
    x: Signal, kp: float, ki: float, *, initial: float = 0.0, limits: Limits = UNLIMITED
) -> Signal:
    """kp + ki / s, which starts at `initial`. The integral stands still while a limit holds."""
    integral = new_state(x, "integral", initial - kp * initial_of(x))
    change = (ki * step_of(x)) * x
    wanted = integral + change + kp * x
    output = limit(wanted, limits)
    integral.next = integral + gate(change, equal(output, wanted))
    return output


def delay(x: Signal, delay_s: float) -> Signal:
    """What `x` was some time ago, to the nearest step."""
    _require_times(delay_s)
    steps = round(delay_s / step_of(x))
    if steps > MOST_DELAYED_STEPS:
        raise InputError(f"a delay of {delay_s:g} s is more than {MOST_DELAYED_STEPS:,} steps")
    if not steps:
        return x
    ring = x.builder.table(x.builder.fresh_name("delay"), [initial_of(x)] * steps)
    place = new_state(x, "delay_place", 0.0)
    place.next = place + 1.0
    ring.write(place + steps, x)
    return ring.read(place)


class Feedback:
    """Closes a loop: use `value` first, and `close` it with the signal that it stands for.

    `value` is a step late. That would upset a loop with a high gain and no lag to speak of, so
    give as `loop_gain` the product of the gains and `prompt_gain`s around it.
    """

    def __init__(self, beside: Signal, initial: float, loop_gain: float = 0.0) -> None:
        self.value = new_state(beside, "feedback", initial)
        self._loop_gain = abs(loop_gain)

    def close(self, signal: Signal) -> None:
        if self._loop_gain > _HARMLESS_LOOP_GAIN:
            # This share of the change solves the loop, as far as it answers within the step.
            signal = self.value + (signal - self.value) / (1 + self._loop_gain)
        self.value.next = signal


def prompt_gain(x: Signal, lag_s: float, lead_s: float = 0.0) -> float:
    """How much of a jump in `x` passes through a lag or a lead-lag within the same step."""
    return (lead_s + step_of(x)) / (lag_s + step_of(x))


def _lagging(x: Signal, lag_s: float, stem: str) -> tuple[Signal, Signal, float]:
    """A lag's last output, the gap from there to `x`, and the time in which it would close that."""
    _require_times(lag_s)
    state, span_s = new_state(x, stem, initial_of(x)), lag_s + step_of(x)
    gap = x - state
    state.next = state + gap * (step_of(x) / span_s)
    return state, gap, span_s


def _require_times(*seconds: float) -> None:
    for each in seconds:
        if not 0 <= each < math.inf:
            raise InputError(f"a time constant must be zero or positive, not {each:g}")
