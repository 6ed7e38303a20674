import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voltloom.sched.isa import BlockKind, Mode, Operand, WordFormat
from voltloom.sched.machine import Role, load_machine

OPERAND = WordFormat(Operand, (2, 6))


def blocks(layout, words):
    return [layout.block(word) for word in words]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([1, 1, 1, 2, 70, 200]), st.integers(-2, 2))))
def test_a_program_disassembles_to_what_was_assembled(moves):
    cycle, payload, timed = -1, 62, []
    for gap, stride in moves:
        cycle, payload = cycle + gap, (payload + stride) % 256
        timed.append((cycle, OPERAND.unpack(payload)))
    assert list(OPERAND.disassemble(OPERAND.assemble(timed))) == timed


def test_runs_become_blocks():
    addresses = [5, 6, 7, 8, 8, 8, 7, 6]
    words = OPERAND.assemble((3 + n, Operand(1, each)) for n, each in enumerate(addresses))
    assert blocks(OPERAND, words) == [
        (BlockKind.STOP, 3),
        None,
        (BlockKind.INCREMENT, 3),
        (BlockKind.REPEAT, 2),
        (BlockKind.DECREMENT, 2),
        (BlockKind.STOP, 0),
    ]


def test_a_run_longer_than_a_count_takes_several_blocks():
    words = OPERAND.assemble((cycle, Operand(0, 9)) for cycle in range(100))
    assert blocks(OPERAND, words)[1:3] == [(BlockKind.REPEAT, 63), (BlockKind.REPEAT, 36)]


def test_a_mode_is_not_repeated():
    layout = WordFormat(Mode, (4,))
    words = layout.assemble([(0, Mode(3)), (1, Mode(3)), (9, Mode(3)), (10, Mode(8))])
    assert list(layout.disassemble(words)) == [(0, Mode(3)), (10, Mode(8))]


def test_a_field_that_overflows_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        OPERAND.pack(Operand(0, 64))


def test_a_field_is_only_as_wide_as_its_controller_needs():
    machine = load_machine("tiny")  # 256 words in a bank, 8 positions in a channel
    reader, _, mover, _ = machine.units[0].operators[0].controllers(0)

    def widths(controller):
        return WordFormat.of(machine, controller).widths

    assert widths(reader) == (2, 8)
    assert widths(reader._replace(reach=("add0", "mul0"))) == (1, 3)
    assert widths(mover) == (2, 1, 3, 8)
    assert widths(mover._replace(loads=())) == (1, 1, 3, 8)


def test_the_default_machine_keeps_to_the_published_word_widths():
    machine = load_machine()
    for controller in machine.units[0].controllers:
        assert WordFormat.of(machine, controller).bits <= (
            24 if controller.role is Role.OUTPUT else 16
        )
