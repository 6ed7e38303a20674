"""The published scheduler, which is the baseline."""

import pytest
from machines import MACHINES
from random_programs import random_program

from voltloom import Builder, schedule
from voltloom.sched.isa import Action, Move


def published(program, machine):
    return schedule(program, machine, method="published")


@pytest.mark.parametrize("machine", MACHINES)
def test_its_schedules_pass_the_checker(machine):
    result = published(random_program(7, 250), MACHINES[machine])
    assert result.lower_bound_cycles <= result.cycles < 3 * result.lower_bound_cycles


def test_the_task_that_could_start_later_goes_first():
    step = Builder()
    long, short = step.state("long", 1.0), step.state("short", 1.0)
    long.next = long * 0.5 + 1
    short.next = short * 0.25
    result = published(step.build(), "tiny")
    issued = {issue.node: issue.cycle for issue in result.issues}
    states = result.program.states
    assert issued[states[1].next] == 0
    assert result.cycles == result.lower_bound_cycles + 1


def test_a_producer_is_delayed_until_its_value_stays_in_the_channel():
    step = Builder()
    x, y = step.state("x", 1.0), step.input("y", 1.0)
    early, late = y * 0.5, x
    for n in range(6):
        late = late + (n + 1)
    x.next = late + early
    result = published(step.build(), "tiny")
    (product,) = (issue for issue in result.issues if "mul" in issue.operator)
    use = max(issue.cycle for issue in result.issues)
    machine = result.image.machine
    assert 0 <= use - product.cycle - machine.latency.mul < machine.channel_length
    moves = [each for name in result.image.stores for _, each in result.image.instructions(name)]
    assert [each.action for each in moves if isinstance(each, Move)] == [Action.KEEP]
