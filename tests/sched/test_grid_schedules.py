"""Real grids on the default machine."""

import pytest
from benchmark_grids import program_of
from machines import changed

from voltloom import schedule
from voltloom.sched.machine import load_machine

MACHINE = load_machine("ecp5-85")


@pytest.mark.parametrize(
    "name", ["three_bus", "kundur", "case14", "case39", "case9+switchgear", "ieee14"]
)
def test_a_schedule_is_near_the_lower_bound(cases, name):
    result = schedule(program_of(name, cases / "grids", MACHINE), MACHINE)
    assert result.lower_bound_cycles <= result.cycles <= 1.3 * result.lower_bound_cycles


def test_the_default_scheduler_beats_the_published_one(cases):
    program = program_of("kundur", cases / "grids", MACHINE)
    assert schedule(program, MACHINE).cycles < schedule(program, MACHINE, method="published").cycles


def test_shallow_programs_are_met_by_spreading_the_work(cases):
    program = program_of("case9+switchgear", cases / "grids", MACHINE)
    used = schedule(program, MACHINE).words_used
    longest = max(words for name, words in used.items() if name.endswith(("_a", "_b", "_out")))
    shallow = changed(MACHINE.name, program_words=longest * 9 // 10)
    result = schedule(program, shallow)
    assert result.cycles <= 1.3 * result.lower_bound_cycles
