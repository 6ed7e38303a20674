import math
from fractions import Fraction

import numpy as np
import pytest

from voltloom.engines.cpu import CpuEngine
from voltloom.program import Builder, elementary, optimise
from voltloom.program.ops import Op, evaluate


def compiled(function, *columns):
    """The function of each row of arguments, through the optimiser and the CPU engine."""
    step = Builder()
    row = step.state("row")
    row.next = row + 1.0
    arguments = [step.table(f"x{n}", column).read(row) for n, column in enumerate(columns)]
    step.output("y", function(*arguments))
    return CpuEngine(optimise(step.build())).record(len(columns[0]))[:, 0]


def ulps(found, expected):
    return np.max(np.abs(found - expected) / np.spacing(np.abs(expected)))


def spread(low, high, count=4000):
    return np.random.default_rng(1).uniform(low, high, count)


# The bounds allow for the error of the host's library too.
@pytest.mark.parametrize(
    ("name", "arguments", "bound"),
    [
        ("sin", spread(-100, 100), 3),
        ("sin", 10 ** spread(-50, 0), 1),
        ("cos", spread(-100, 100), 3),
        ("tan", spread(-10, 10), 5),
        ("atan", spread(-4, 4) ** 5, 2),
        ("asin", spread(-1, 1), 4),
        ("acos", spread(-1, 1), 3),
        ("exp", spread(-130, 130), 1),
        ("expm1", spread(-2, 2) ** 5, 2),
        ("log", 10 ** spread(-300, 300), 1),
        ("log", spread(0.5, 2), 1),
        ("log10", spread(0, 1000), 3),
        ("log1p", spread(-1, 1) ** 5, 2),
        ("sqrt", 10 ** spread(-100, 100), 1),
        ("sinh", spread(-2, 2) ** 5, 3),
        ("cosh", spread(-30, 30), 2),
        ("tanh", spread(-4, 4) ** 5, 4),
        ("asinh", spread(-4, 4) ** 5, 3),
        ("acosh", spread(1, 10), 3),
        ("atanh", spread(-1, 1), 3),
        ("ceil", spread(-5, 5), 0),
    ],
)
def test_accuracy(name, arguments, bound):
    function = getattr(elementary, name)
    found = compiled(function, arguments)
    assert ulps(found, np.array([getattr(math, name)(x) for x in arguments], float)) <= bound
    assert [function(x) for x in arguments[:20].tolist()] == found[:20].tolist()


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_turns_lose_nothing_after_a_billion(name):
    turns = np.concatenate([spread(-2, 2), spread(-1e9, 1e9)])
    angles = [2 * math.pi * float(Fraction(each) - round(each)) for each in turns]
    found = compiled(getattr(elementary, f"{name}_turns"), turns)
    np.testing.assert_allclose(found, getattr(np, name)(angles), rtol=0, atol=1e-15)


def test_atan2_in_every_quadrant():
    y, x = spread(-3, 3, 8000).reshape(2, -1)
    assert ulps(compiled(elementary.atan2, y, x), np.arctan2(y, x)) <= 3


def test_power_of_signals():
    base, exponent = spread(0.1, 10), spread(-5, 5)[::-1]
    np.testing.assert_allclose(compiled(elementary.power, base, exponent), base**exponent, 4e-15)
    assert compiled(elementary.power, [0, 0, -1, -1], [0, 2, 3, 4]).tolist() == [1, 0, -1, 1]


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("sin", [0.0], 0.0),
        ("cos", [0.0], 1.0),
        ("sin_turns", [7.5], 0.0),
        ("exp", [0.0], 1.0),
        ("exp", [-1e9], 0.0),
        ("exp", [1e9], math.inf),
        ("exp", [math.nan], math.nan),
        ("log", [1.0], 0.0),
        ("log", [0.0], -math.inf),
        ("log", [-1.0], math.nan),
        ("sqrt", [0.0], 0.0),
        ("sqrt", [1369.0], 37.0),
        ("sqrt", [-1.0], math.nan),
        ("hypot", [3.0, -4.0], 5.0),
        ("tanh", [-1e9], -1.0),
        ("atan2", [0.0, 0.0], 0.0),
        ("atan2", [0.0, -1.0], math.pi),
        ("asin", [1.5], math.nan),
        ("acosh", [-2.0], math.nan),
        ("power", [-2.0, -3.0], -0.125),
        ("power", [4.0, 1.5], 8.0),
        ("power", [-2.0, 0.3], math.nan),
        ("power", [0.0, -1.0], math.inf),
        ("sign", [-0.1], -1.0),
        ("nearest", [2.5], 2.0),
    ],
)
def test_special_values(name, arguments, expected):
    np.testing.assert_equal(getattr(elementary, name)(*arguments) + 0.0, expected)


@pytest.mark.parametrize("name", ["sin", "cos", "sin_turns", "exp", "log", "sqrt", "tanh", "atan"])
@pytest.mark.parametrize("x", [0.0, 2.0**-100, -344.0, -720.0, 1e15])
def test_no_subnormal_arises_for_hardware_to_flush(name, x):
    step = Builder()
    step.output("y", getattr(elementary, name)(step.input("x")))
    values = []
    for op, operands, ref in step.build().nodes:
        if operands:
            values.append(evaluate(op, *(values[each] for each in operands)))
        else:
            values.append(np.uint64(ref).view(np.float64) if op is Op.CONSTANT else x)
    assert not [each for each in values if 0 < abs(each) < np.finfo(float).smallest_normal]


@pytest.mark.parametrize(("function", "phase"), [(elementary.sin, 0.5), (elementary.cos, 0.0)])
def test_a_crest_never_passes_one(function, phase):
    assert np.abs(compiled(function, (np.arange(512) + phase) * math.pi)).max() == 1.0
