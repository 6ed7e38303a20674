import math

import numpy as np
import pytest

from voltloom.engines.reference import ReferenceEngine
from voltloom.program import Builder, InputError, Signal, clamp, dot, select, total


def test_names_are_unique_and_initial_values_finite():
    step = Builder()
    step.state("x")
    with pytest.raises(InputError, match="already has a value named 'x'"):
        step.input("x")
    with pytest.raises(InputError, match="not finite"):
        step.table("t", [1.0, math.inf])


def test_signals_of_two_programs_do_not_mix():
    with pytest.raises(InputError, match="another"):
        Builder().input("a") + Builder().input("b")


def test_python_cannot_branch_on_a_signal():
    with pytest.raises(TypeError, match="select"):
        max(Builder().input("a"), 0.0)


def test_equality_is_an_operation_of_the_program():
    step = Builder()
    x = step.state("x", output=True)
    x.next = select(x == 0, 1.0, 2.0) + 10 * (x != 1)
    assert ReferenceEngine(step.build()).record(2)[:, 0].tolist() == [11.0, 12.0]


def test_a_numpy_scalar_defers_to_the_signal():
    assert isinstance(np.float64(2.0) * Builder().input("a"), Signal)


def test_functions_of_plain_numbers_give_numbers():
    found = [clamp(5.0, -1.0, 2.0), select(0.0, 1.0, 2.0), total([0.5, 1.5]), dot([1, 2], [4, -1])]
    assert found == [2.0] * 4
