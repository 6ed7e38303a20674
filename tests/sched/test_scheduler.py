import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest
from machines import MACHINES, changed, operator
from random_programs import random_program

from voltloom import Builder, schedule
from voltloom.program.errors import InputError
from voltloom.sched.limits import TooLargeError
from voltloom.sched.machine import DRAIN_CYCLES, Machine, load_machine


def chain(length):
    step = Builder()
    state = step.state("x", 1.0, output=True)
    for n in range(length):
        state.next = state.next * 0.5 + n
    return step.build()


def decays(count):
    step = Builder()
    for n in range(count):
        state = step.state(f"x{n}", 1.0)
        state.next = state * (1 - 1 / (n + 2))
    return step.build()


@pytest.mark.parametrize("machine", ["tiny", "ecp5-85", "frtds"])
def test_a_chain_takes_exactly_its_latencies(machine):
    result, latency = schedule(chain(10), machine), load_machine(machine).latency
    assert result.lower_bound_cycles == 10 * (latency.mul + latency.add) + DRAIN_CYCLES
    assert result.cycles == result.lower_bound_cycles


def test_independent_work_fills_the_read_ports():
    result = schedule(decays(1920), "frtds")
    assert result.lower_bound_cycles == 1920 // 96 - 1 + 5 + DRAIN_CYCLES
    read_ports = 16 * 8
    assert result.cycles <= 1.5 * (2 * 1920 / read_ports + 5 + DRAIN_CYCLES)


@pytest.mark.parametrize("machine", MACHINES)
def test_larger_programs_pass_the_checker_and_respect_the_bound(machine):
    result = schedule(random_program(7, 250), MACHINES[machine])
    assert result.lower_bound_cycles <= result.cycles < 2.5 * result.lower_bound_cycles
    assert result.image.program_bits < result.image.uncompressed_program_bits


def test_another_process_gives_the_same_image():
    code = (
        "from random_programs import random_program; from voltloom import schedule;"
        "print(schedule(random_program(1, 900)).image)"
    )
    other = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(inspect.getfile(random_program)).parent,
        env=os.environ | {"PYTHONHASHSEED": "12345"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert other.stdout.strip() == str(schedule(random_program(1, 900)).image)


def test_a_step_may_be_far_longer_than_its_bound():
    step = Builder()
    state = step.state("x", 1.0)
    for _ in range(300):  # every value has to cross between two units
        state.next = 2 / (state.next * state.next)
    machine = Machine.model_validate(MACHINES["cramped"].model_dump() | {"program_words": 4096})
    result = schedule(step.build(), machine)
    assert 2.25 * result.lower_bound_cycles < result.cycles < 2.5 * result.lower_bound_cycles


def test_progress_counts_up_to_its_total():
    told = []
    schedule(random_program(1, 900), progress=lambda *counts: told.append(counts))
    assert len(told) > 1
    assert told == sorted(told)
    assert all(done <= total for done, total in told)


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="no scheduler is named 'best'; there are lookahead and"):
        schedule(chain(1), "tiny", method="best")


def test_a_program_with_no_work_has_a_step():
    step = Builder()
    step.input("unused", 3.0)
    image = schedule(step.build(), "tiny").image
    assert image.cycles == DRAIN_CYCLES
    assert image.symbol("unused").memory == "u0_bank0"


def with_table(words):
    step = Builder()
    step.output("y", step.table("wave", [0.0] * words).read(step.input("phase")))
    return step.build()


@pytest.mark.parametrize(
    ("program", "fields", "message"),
    [
        (chain(1100), {}, "1,100 add operations, and the limit is 1,024"),
        (decays(400), {}, "the banks would hold 800 words, and there is room for 768"),
        (chain(40), {"program_words": 64}, r"controller u0_\w+ needs \d+ words of program"),
        (
            decays(23),
            {"bank_words": 16},
            r"u\d_bank\d would hold \d+ words, and there is room for 16",
        ),
        (with_table(600), {}, "its memories would take 1,024 words of table, .* room for 512"),
    ],
)
def test_a_program_that_is_too_large_is_refused_with_the_limit(program, fields, message):
    with pytest.raises(TooLargeError, match=f"too large for machine tiny: .*{message}"):
        schedule(program, changed("tiny", **fields))


def test_a_memory_must_fit_in_one_table():
    with pytest.raises(TooLargeError, match=r"'wave' would take 2,048 words .* room for 1,024"):
        schedule(with_table(2048), "frtds")


def test_a_machine_without_the_right_operator_is_refused():
    units = [{"banks": 1, "operators": [operator("add0", "bank0", "add0", "bank0")]}]
    with pytest.raises(InputError, match="machine tiny has no mul operator"):
        schedule(chain(3), changed("tiny", units=units))


def test_an_operator_that_cannot_get_two_operands_is_refused():
    units = [{"banks": 1, "operators": [operator("mul0", "bank0", "bank0", "bank0")]}]
    with pytest.raises(InputError, match="two operands at once"):
        schedule(decays(1), changed("tiny", units=units))
