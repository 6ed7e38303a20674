import dataclasses

import pytest
from random_programs import random_program

from voltloom import Builder, schedule
from voltloom.sched.checker import ScheduleError, check
from voltloom.sched.image import LENGTH, Image, Symbol, SymbolKind, blank_image
from voltloom.sched.isa import Action, Move, Operand, WordFormat
from voltloom.sched.machine import load_machine

TINY = load_machine("tiny")
ONE, HALF = 0x3FF0000000000000, 0x3FE0000000000000


def halving():
    step = Builder()
    x = step.state("x", 1.0)
    x.next = x * 0.5
    return step.build()


def by_hand(cycles=11, banks=((ONE,), (HALF,)), **programs):
    """An image of `halving`, with x in bank 0 and the constant in bank 1 unless told otherwise."""
    programs = {
        "mul0_a": [(0, Operand(0, 0))],
        "mul0_b": [(0, Operand(1, 0))],
        "mul0_out": [(6, Move(Action.KEEP, 0, 0, 0))],
    } | programs
    blank = blank_image(TINY)
    contents = {**blank.contents, LENGTH: (cycles,), "u0_bank0": banks[0], "u0_bank1": banks[1]}
    for name, timed in programs.items():
        layout = WordFormat.of(TINY, blank.stores[f"u0_{name}"].controller)
        contents[f"u0_{name}"] = layout.assemble(timed)
    return Image(TINY, contents, (Symbol("x", SymbolKind.STATE, "u0_bank0", 0),))


def test_a_schedule_made_by_hand_passes():
    check(halving(), by_hand())
    check(halving(), by_hand(18, mul0_out=[(13, Move(Action.KEEP, 0, 7, 0))]))


@pytest.mark.parametrize(
    ("image", "fault"),
    [
        (by_hand(cycles=10), "nearly over"),
        (by_hand(mul0_out=[(5, Move(Action.KEEP, 0, 0, 0))]), "u0_mul0 is empty at 0"),
        (by_hand(mul0_out=[(6, Move(Action.STORE, 0, 0, 0))]), "not kept"),
        (by_hand(mul0_out=[]), "x gets the wrong value"),
        (by_hand(mul0_b=[]), "wrong operands"),
        (by_hand(banks=((ONE,), (ONE,))), "x gets the wrong value"),
        (by_hand(banks=((HALF,), (HALF,))), "x starts wrong"),
        (by_hand(banks=((ONE, HALF), ()), mul0_b=[(0, Operand(0, 1))]), "used twice"),
        (by_hand(20, add0_out=[(9, Move(Action.LOAD, 0, 0, 0))]), "read as it is written"),
        (
            by_hand(
                20, mul0_out=[(6, Move(Action.KEEP, 0, 0, 0)), (7, Move(Action.STORE, 1, 1, 0))]
            ),
            "a constant of u0_bank1 is overwritten",
        ),
    ],
)
def test_each_broken_rule_is_found(image, fault):
    with pytest.raises(ScheduleError, match=fault):
        check(halving(), image)


def test_dropping_any_instruction_is_found():
    program = random_program(3, 30)
    image, tried = schedule(program, TINY).image, 0
    for name, store in image.stores.items():
        timed = list(image.instructions(name))
        for index in range(0, len(timed), 3):
            words = WordFormat.of(TINY, store.controller).assemble(
                timed[:index] + timed[index + 1 :]
            )
            with pytest.raises(ScheduleError):
                check(program, dataclasses.replace(image, contents={**image.contents, name: words}))
            tried += 1
    assert tried > 50


def test_the_image_of_another_program_is_found():
    with pytest.raises(ScheduleError):
        check(random_program(1), schedule(random_program(2), TINY).image)
