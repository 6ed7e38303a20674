"""One suite for every software engine, against answers worked out by hand."""

import math
import pickle

import numpy as np
import pytest

from voltloom.engines.cpu import CpuEngine
from voltloom.engines.engine import DivergenceError
from voltloom.engines.reference import ReferenceEngine
from voltloom.program import Builder, InputError, Op, dot, gate, seldom, total
from voltloom.program.formats import LIMIT, SMALLEST, to_word


@pytest.fixture(params=[ReferenceEngine, CpuEngine])
def start(request):
    return lambda step: request.param(step.build())


def counter():
    step = Builder()
    count = step.state("count", output=True)
    count.next = count + step.input("stride", 1.0) * (2.0 * step.parameter("gain", 0.5))
    return step


@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        (Op.ADD, (1.0, 2.0**-53), 1.0),
        (Op.SUBTRACT, (1.0, 3.0), -2.0),
        (Op.MULTIPLY, (-1.5, 4.0), -6.0),
        (Op.DIVIDE, (1.0, 3.0), 1 / 3),
        (Op.LESS, (2.0, 2.0), 0.0),
        (Op.LESS, (-3.0, 2.0), 1.0),
        (Op.LESS_EQUAL, (2.0, 2.0), 1.0),
        (Op.EQUAL, (0.0, -0.0), 1.0),
        (Op.MINIMUM, (-3.0, 2.0), -3.0),
        (Op.MAXIMUM, (-3.0, 2.0), 2.0),
        (Op.GATE, (5.0, -0.25), 5.0),
        (Op.GATE, (5.0, -0.0), 0.0),
        (Op.UNLESS, (5.0, 0.0), 5.0),
        (Op.UNLESS, (5.0, 2.0), 0.0),
        (Op.FLOOR, (-2.25,), -3.0),
        (Op.NEGATE, (2.0,), -2.0),
        (Op.ABSOLUTE, (-2.0,), 2.0),
        (Op.EXPONENT, (-12.0,), 2.0**52 + 1026),
        (Op.POWER, (2.0**52 + 1026,), 8.0),
        (Op.SELDOM, (7.0,), 7.0),
    ],
)
def test_operation(start, op, operands, expected):
    step = Builder()
    step.output("y", step.apply(op, *(step.input(f"x{n}", x) for n, x in enumerate(operands))))
    assert start(step).record(1)[0, 0] == expected


def test_a_product_is_rounded_before_it_is_added(start):
    step = Builder()
    x = step.input("x", 1 + 2.0**-30)
    step.output("y", x * x - (1 + 2.0**-29))
    assert start(step).record(1)[0, 0] == 0.0  # fused, it would be 2**-60


def test_sum_runs_from_the_left_and_dot_pairwise(start):
    step = Builder()
    terms = [step.input(f"x{n}", x) for n, x in enumerate([2.0**53, 1.0, 1.0, 1.0])]
    step.output("sum", total(terms))
    step.output("dot", dot([1.0] * 4, terms))
    assert start(step).record(1)[0].tolist() == [2.0**53, 2.0**53 + 2]


def test_states_all_change_at_once(start):
    step = Builder()
    a, b = step.state("a", 1.0, output=True), step.state("b", 2.0, output=True)
    a.next, b.next = b, a
    assert start(step).record(3).tolist() == [[2, 1], [1, 2], [2, 1]]


def test_record_keeps_the_last_of_each_group_of_steps(start):
    engine = start(counter())
    engine.step(0)
    engine.step(2)
    assert engine.record(0).shape == (0, 1)
    assert engine.record(3, every=5)[:, 0].tolist() == [7, 12, 17]
    assert engine.save().steps == 17


def test_set_reaches_states_inputs_and_parameters(start):
    engine = start(counter())
    engine.step()
    for name, value, expected in [("stride", 3, 4), ("gain", 2, 16), ("count", -1, 11)]:
        engine.set(name, value)
        assert engine.read(name) == value
        engine.step()
        assert engine.read("count") == expected


def test_bad_calls_are_refused(start):
    engine = start(counter())
    with pytest.raises(InputError, match="did you mean 'gain'"):
        engine.read("gian")
    with pytest.raises(InputError, match="nan"):
        engine.set("gain", math.nan)
    with pytest.raises(InputError):
        engine.step(-1)
    with pytest.raises(InputError):
        engine.record(1, every=0)
    with pytest.raises(InputError, match="another program"):
        engine.restore(start(Builder()).save())


def test_restore_brings_back_tables_and_parameters(start):
    step = counter()
    table, index = step.table("sums", [1.0, 2.0]), step.state("index")
    index.next = index + 1.0
    table.write(index, table.read(index) * 2.0)
    step.output("word", table.read(index))
    engine = start(step)
    engine.step(3)
    saved = engine.save()
    first = engine.record(4)
    engine.set("gain", 9.0)
    engine.step()
    engine.restore(saved)
    assert engine.record(4).tolist() == first.tolist() == [[4, 4], [5, 4], [6, 8], [7, 8]]


def test_reads_see_the_old_table_and_the_last_write_wins(start):
    step = Builder()
    table = step.table("table", [10.0, 11.0, 12.0, 13.0])
    index = step.input("index", -1.2)
    table.write(index, 1.0)
    table.write(index + 4.0, 2.0)
    table.write(0.0, SMALLEST / 2)
    step.output("word", table.read(index))
    engine = start(step)
    assert engine.record(2)[:, 0].tolist() == [13, 2]
    assert engine.save().memories[0].tolist() == [0, 11, 12, 2]


@pytest.mark.parametrize("value", [-0.0, np.nextafter(-SMALLEST, 0), 5e-324])
def test_a_tiny_state_is_stored_as_plus_zero(start, value):
    step = Builder()
    step.output("tiny", step.input("x", value))
    step.output("least", -SMALLEST)
    assert [to_word(each) for each in start(step).record(1)[0]] == [0, to_word(-SMALLEST)]


def test_divergence_names_the_step_and_the_first_state(start):
    step = counter()
    for name in ("first", "second"):
        state = step.state(name, -1.0)
        state.next = state * 2.0
    engine = start(step)
    engine.step(150)
    with pytest.raises(DivergenceError) as caught:
        engine.record(100, every=7)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.step, error.state, error.value) == (200, "first", -LIMIT)
    assert engine.read("count") == 200


def test_a_nan_diverges_unless_a_gate_stops_it(start):
    step = Builder()
    x = step.input("x")
    step.output("y", gate(x / x, step.input("open")))
    engine = start(step)
    engine.step(2)
    engine.set("open", 1.0)
    with pytest.raises(DivergenceError, match="step 3: y became nan"):
        engine.step(5)


def test_work_behind_two_layers_of_switches_follows_both(start):
    step = Builder()
    count = step.state("count")
    count.next = count + 1.0
    first = 1.0 + step.parameter("gain", 2.0) * seldom(count >= 2.0)
    second = 10.0 * seldom(count * first >= 12.0) + first
    step.output("y", second * 2.0)
    engine = start(step)
    assert engine.record(6)[:, 0].tolist() == [2, 2, 6, 6, 26, 26]
    engine.set("gain", 3.0)
    assert engine.record(1)[0, 0] == 28
