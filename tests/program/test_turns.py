import numpy as np
import pytest
from simulation import operations

from voltloom.engines.cpu import CpuEngine
from voltloom.engines.reference import ReferenceEngine
from voltloom.program import Builder, InputError, optimise
from voltloom.program.turns import Clock, Rota

STEP_S = 1e-4
RATE_HZ = 960.0  # 10.42 steps


def adders(count, together=1):
    """Each instance adds its own setting and its own input to its sum, once in each turn."""
    step = Builder(STEP_S)
    inputs = [step.input(f"in{k}", 100.0 * k) for k in range(count)]
    for turn in Rota(Clock(step, "clock", RATE_HZ), "adders", count, together):
        total = turn.state("total", map(float, range(count)))
        own = turn.setting("own", (k * k for k in range(count)))
        total.next = total + own + turn.pick("in", inputs)
    for k in range(count):
        step.output(f"total{k}", total.of(k))
    return optimise(step.build())


@pytest.mark.parametrize("engine", [CpuEngine, ReferenceEngine])
@pytest.mark.parametrize(
    ("count", "together"), [(1, 1), (7, 1), (8, 1), (10, 1), (16, 1), (27, 1), (27, 4)]
)
def test_every_instance_is_served_once_for_each_tick(engine, count, together):
    (totals,) = engine(adders(count, together)).record(1, 250 + 11)
    k = np.arange(count)
    assert totals.tolist() == (k + 25 * (k * k + 100 * k)).tolist()


def test_a_step_pays_for_one_body_until_a_tick_has_too_few_steps():
    each = 2  # to post an input and to read an output
    work = [operations(adders(count)) - each * count for count in (5, 9, 15)]
    assert work[0] == work[1] < work[2]


def test_ticks_keep_their_rate_and_fall_on_the_nearest_steps():
    step = Builder(STEP_S)
    step.output("ticks", Clock(step, "clock", RATE_HZ).ticks)
    ticks = CpuEngine(optimise(step.build())).record(100_000)[:, 0]
    times = (np.flatnonzero(np.diff(ticks)) + 1) * STEP_S
    assert abs(times - np.arange(1, 9600) / RATE_HZ).max() < 0.501 * STEP_S


@pytest.mark.parametrize("count", [3, 4])
def test_a_delay_gives_its_past_and_then_what_it_was_given(count):
    step = Builder(0.1)
    clock = Clock(step, "clock", 1.0)
    for turn in Rota(clock, "lines", count):
        pasts = ([-k - 0.5, -k - 0.25] for k in range(count))
        late = turn.state("late")
        late.next = turn.delay("line", 10 * clock.ticks + turn.index, pasts)
    step.output("late2", late.of(2))
    assert CpuEngine(optimise(step.build())).record(5, 10)[:, 0].tolist() == [
        -2.5,
        -2.25,
        2,
        12,
        22,
    ]


def test_a_step_too_long_for_the_clock_is_refused():
    with pytest.raises(InputError, match="fast: the step must be 1041 us or less"):
        Rota(Clock(Builder(2e-3), "clock", RATE_HZ), "fast", 3)
