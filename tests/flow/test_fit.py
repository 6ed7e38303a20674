"""Finding what a case would fit."""

from machines import changed

import voltloom
from voltloom.flow.fit import on_time, with_room
from voltloom.program import Builder


def chain(products, machine, step_s):
    builder = Builder()
    value = factor = builder.input("x", 1.0)
    for _ in range(products):
        value = value * factor + 1
    builder.output("out", value)
    return voltloom.compile(builder.build(), machine=machine, step=step_s, stop="1m")


def test_a_longer_step_is_tried_until_its_own_program_fits():
    def trial(machine, step_s):
        return chain(10 if step_s <= 1e-7 else 13, machine, step_s)

    late = trial("tiny", 1e-7)
    (fit,) = on_time(late, trial)
    assert fit.real_time
    assert fit.prepared.step_s > 1.2 * late.shortest_step_s


def test_a_preset_that_counting_allows_and_the_scheduler_refuses_is_passed_over():
    def trial(machine, step_s):
        return None if machine.name == "ecp5-85" else chain(3, machine, step_s)

    small = chain(3, "tiny", 1e-5)
    assert with_room(small.prepared, small.machine, trial).machine.name == "artix7-200"
    assert with_room(small.prepared, small.machine, lambda machine, step_s: None) is None


def test_a_preset_with_the_same_operators_and_more_memory_is_offered():
    small = chain(3, changed("ecp5-85", name="shallow", bank_words=8), 1e-5)
    fit = with_room(
        small.prepared, small.machine, lambda machine, step_s: chain(3, machine, step_s)
    )
    assert fit.machine.name == "ecp5-85"
