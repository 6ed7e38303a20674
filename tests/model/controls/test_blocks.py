import numpy as np
import pytest
from scipy import signal

from voltloom.engines.cpu import CpuEngine
from voltloom.model.controls import (
    Feedback,
    Saturation,
    dead_band,
    delay,
    integrator,
    lag,
    lead_lag,
    limit,
    magnitude,
    prompt_gain,
    proportional_integral,
    rate_limit,
    second_order,
    washout,
)
from voltloom.program import Builder, InputError, optimise

STEP_S = 1e-4


def respond(block, *levels, steps=5000):
    """The block's output at t = 0, and then while its input holds each level after the first."""
    step = Builder(STEP_S)
    output = block(step.input("x", levels[0]))
    step.output("y", output)
    engine, rows = CpuEngine(optimise(step.build())), []
    for level in levels[1:]:
        engine.set("x", level)
        rows.append(engine.record(steps)[:, 0].copy())
    return step.initial_value(output), *rows


LINEAR = {
    "lag": (lambda x: lag(x, 0.1), [1], [0.1, 1]),
    "lead_lag": (lambda x: lead_lag(x, 0.3, 0.1), [0.3, 1], [0.1, 1]),
    "washout": (lambda x: washout(x, 2.0, 0.1), [2, 0], [0.1, 1]),
    "low pass": (lambda x: second_order(x, (0, 0), (0.05, 0.004)), [1], [0.004, 0.05, 1]),
    "notch": (
        lambda x: second_order(x, (0.01, 0.002), (0.05, 0.004)),
        [0.002, 0.01, 1],
        [0.004, 0.05, 1],
    ),
    "first order": (lambda x: second_order(x, (0.02, 0), (0.1, 0)), [0.02, 1], [0.1, 1]),
}


@pytest.mark.parametrize("name", LINEAR)
def test_a_block_starts_steady_and_follows_its_transfer_function(name):
    block, top, bottom = LINEAR[name]
    first, before, after = respond(block, 3.0, 3.0, 4.0)
    assert first == pytest.approx(3.0 * top[-1]) and np.ptp([first, *before]) == 0
    _, expected = signal.step((top, bottom), T=np.arange(5001) * STEP_S)
    assert after - first == pytest.approx(expected[1:], abs=2e-3 * max(abs(expected)))


@pytest.mark.parametrize("lag_s", [0.0, 1e-9, 0.3 * STEP_S, STEP_S])
def test_short_time_constants_settle_without_ringing(lag_s):
    for block in (
        lambda x: lag(x, lag_s),
        lambda x: second_order(x, (0, 0), (2 * lag_s, lag_s**2)),
    ):
        _, after = respond(block, 0.0, 1.0, steps=60)
        assert np.all(np.diff(after) >= -1e-15) and after[-1] == pytest.approx(1.0)


def test_zero_time_constants_cost_nothing():
    x = Builder(STEP_S).input("x")
    assert lag(x, 0.0) is lead_lag(x, 0.0, 0.0) is second_order(x, (0, 0), (0, 0)) is x
    assert delay(x, 0.0) is dead_band(x, 0.0) is x


@pytest.mark.parametrize(
    "block",
    [
        lambda x: lag(x, 0.05, limits=(-1.0, 1.0)),
        lambda x: integrator(x, 5.0, limits=(-1.0, 1.0)),
        lambda x: proportional_integral(x, 0.01, 5.0, limits=(-1.0, 1.0)),
    ],
)
def test_limits_do_not_wind_up(block):
    _, pushed, released = respond(block, 0.0, 10.0, -0.5)
    assert pushed.max() == pushed[-1] == 1.0
    assert released[0] < 1.0


def test_integrators_start_where_they_are_told():
    first, after = respond(lambda x: proportional_integral(x, 2.0, 3.0, initial=7.0), 0.0, 1.0)
    assert (first, after[-1]) == pytest.approx((7.0, 7.0 + 2.0 + 3.0 * 0.5))
    first, after = respond(lambda x: integrator(x, 4.0, initial=1.0), 0.0, 1.0)
    assert (first, after[-1]) == pytest.approx((1.0, 3.0))


def test_rate_limit():
    _, up, down = respond(lambda x: rate_limit(x, (-1.0, 4.0)), 0.0, 1.0, -5.0)
    assert (up[999], up[-1], down[-1]) == pytest.approx((0.4, 1.0, 0.5))


def test_dead_band():
    _, *rows = respond(lambda x: dead_band(x, 0.1), 0.0, 0.05, 0.3, -0.3, steps=1)
    assert np.ravel(rows) == pytest.approx([0.0, 0.2, -0.2])


@pytest.mark.parametrize("steps", [1, 4, 5])
def test_delay(steps):
    first, after = respond(lambda x: delay(x, steps * STEP_S), 2.0, 3.0, steps=20)
    assert first == 2.0 and list(after) == [2.0] * steps + [3.0] * (20 - steps)


@pytest.mark.parametrize("lag_s", [0.0, STEP_S, 0.05])
def test_a_loop_with_a_high_gain_settles_however_short_its_lag(lag_s):
    def loop(x):
        back = Feedback(x, 0.0, 200 * prompt_gain(x, lag_s))
        back.close(output := lag(200 * (x - back.value), lag_s))
        return output

    _, after = respond(loop, 0.0, 1.0, steps=200)
    assert after[-20:] == pytest.approx(200 / 201)


def test_magnitude_recovers_from_nothing_without_overshoot():
    first, gone, back = respond(lambda x: magnitude(0.6 * x, 0.8 * x), 1.1, 0.0, 0.5, steps=400)
    assert first == pytest.approx(1.1) and gone[-1] < 1e-8
    assert back.max() < 0.63 and back[4:] == pytest.approx(0.5, rel=1e-12)


def test_saturation_passes_through_its_points_in_either_order():
    curve = Saturation.through((1.2, 0.4), (1.0, 0.1))
    assert (curve(1.0), curve(1.2) / 1.2, curve(0.5)) == pytest.approx((0.1, 0.4, 0.0))
    assert not Saturation.through((1.0, 0.0), (1.2, 0.4))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda x: lag(x, -1.0), "must be zero or positive"),
        (lambda x: limit(x, (2.0, 1.0)), "above its upper limit"),
        (lambda x: delay(x, 1e6), "more than 1,048,576 steps"),
        (lambda x: lag(Builder().input("x"), 1.0), "needs the step"),
        (lambda x: Saturation.through((1.0, 0.5), (1.2, 0.1)), "saturation must rise"),
    ],
)
def test_refusals(write, cause):
    with pytest.raises(InputError, match=cause):
        write(Builder(STEP_S).input("x"))
