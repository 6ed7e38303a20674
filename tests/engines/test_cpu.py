import _thread
import signal
import threading
from ctypes import CFUNCTYPE, c_int64, c_void_p
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from llvmlite import binding as llvm
from random_programs import random_program

from voltloom.engines import cache, jit
from voltloom.engines.cpu import CpuEngine, body, build, packs, plan
from voltloom.engines.cpu import engine as cpu_engine
from voltloom.engines.cpu.stages import Move, Staged
from voltloom.engines.engine import DivergenceError
from voltloom.engines.reference import ReferenceEngine
from voltloom.program import Builder, Op, expand, optimise, seldom, total
from voltloom.program.formats import LIMIT, SMALLEST
from voltloom.program.graph import Node, State
from voltloom.program.rewrite import prune


def contents(engine):
    saved = engine.save()
    return saved.steps, [each.tobytes() for each in (saved.states, saved.inputs, *saved.memories)]


def assert_same_bits(program):
    reference, compiled = ReferenceEngine(program), CpuEngine(program)
    for name, value in [("in0", -0.7), ("p0", 1.3), ("x1", 0.4)]:
        assert compiled.record(5, every=3).tobytes() == reference.record(5, every=3).tobytes()
        assert contents(compiled) == contents(reference)
        reference.set(name, value)
        compiled.set(name, value)
    reference.step(4)
    compiled.restore(reference.save())
    assert compiled.record(5).tobytes() == reference.record(5).tobytes()


def decay(rate=0.5):
    step = Builder()
    level = step.state("level", 1.0, output=True)
    level.next = level * rate
    return step.build()


def instances(program, count):
    """Copies that start differently, and that read each other's states here and there."""
    nodes, states, memories = [], [], []
    for copy in range(count):
        first, suffix = len(nodes), f".{copy}" * (copy > 0)
        for op, operands, ref in program.nodes:
            if op is Op.STATE:
                ref += len(program.states) * ((copy + (ref % 5 == 2)) % count)
            elif op in (Op.READ, Op.WRITE):
                ref += len(memories)
            nodes.append(Node(op, tuple(first + each for each in operands), ref))
        states += [
            State(name + suffix, initial / (1 + copy), first + source)
            for name, initial, source in program.states
        ]
        memories += [each._replace(name=each.name + suffix) for each in program.memories]
    return replace(program, nodes=tuple(nodes), states=tuple(states), memories=tuple(memories))


@pytest.fixture
def packing(monkeypatch):
    monkeypatch.setattr(packs, "LEAST_PACKED", 0)


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_give_the_reference_bits(seed):
    program = random_program(seed, size=20 + 5 * seed)
    assert_same_bits(optimise(program) if seed % 2 else program)


@pytest.mark.parametrize("seed", range(5))
def test_bits_do_not_depend_on_how_the_work_is_cut(seed, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_PACKS", 7)
    monkeypatch.setattr(cpu_engine, "OPERATIONS_PER_CALL", 1500)
    assert_same_bits(random_program(seed, size=200))


@pytest.mark.usefixtures("packing")
@pytest.mark.parametrize("seed", range(24))
def test_packs_and_tapes_give_the_reference_bits(seed, monkeypatch):
    monkeypatch.setattr(plan, "CHUNK_PACKS", [300, 40, 7][seed % 3])
    monkeypatch.setattr(plan, "MOST_COMPILED", [0, 4000][seed % 2])
    for module in (plan, body):
        monkeypatch.setattr(module, "REACH", [0, 5, 40, 40][seed % 4])
    assert_same_bits(instances(random_program(seed, size=40 + 3 * seed), count=1 + seed % 7))


@pytest.mark.usefixtures("packing")
def test_a_processor_without_wide_vectors_gives_the_same_bits(monkeypatch):
    monkeypatch.setattr(jit, "_host", lambda: ("generic", ""))
    assert_same_bits(instances(random_program(1, size=150), count=7))


@pytest.mark.usefixtures("packing")
def test_like_instances_share_instructions():
    program = prune(expand(instances(random_program(0, size=100), count=4)))
    stages = plan.Plan(program).stages
    chosen = [pack for stage in stages for chunk in stage.always for pack in chunk]
    assert sum(len(set(pack)) for pack in chosen) > 2.5 * len(chosen)


@pytest.mark.usefixtures("packing")
@pytest.mark.parametrize("size", [7, 12, 13])
def test_a_substitution_is_packed_by_columns(size):
    weights = np.random.default_rng(size).uniform(-0.3, 0.3, (size, size))
    step, solved = Builder(), []
    drive = step.input("in0", 1.0) * step.parameter("p0", 0.5)
    for row in range(size):
        state = step.state(f"x{row}", 0.1 * row, output=True)
        state.next = total(
            [
                0.5 * state + drive,
                *(float(weights[row, column]) * value for column, value in enumerate(solved)),
            ]
        )
        solved.append(state.next)
    program = optimise(step.build())
    assert_same_bits(program)
    planned = plan.Plan(program)
    products = [
        planned.operands(pack)[1]
        for chunk in planned.stages[0].always
        for pack in chunk
        if planned.tasks[pack[0]][0] is Op.MULTIPLY
    ]
    assert sum(column == column[:1] * 4 for column in products) >= size**2 // 24


@pytest.mark.parametrize("size", [2, 4, 16])
def test_writes_at_constant_addresses_land_in_order_after_the_reads(size):
    step = Builder()
    table = step.table("table", range(size))
    values = [step.input("in0", 1.0), step.parameter("p0", 2.0), step.state("x1", 3.0), 4.0]
    for word in range(11):
        step.output(f"word{word}", table.read(float(word)))
        table.write(float(word + 1), values[word % 4] if word % 3 else table.read(word + 2.0))
    table.write(values[0] * 3.0, SMALLEST / 2)
    assert_same_bits(step.build())


@pytest.mark.usefixtures("packing")
def test_parameters_are_posted_a_step_late_and_again_after_a_restore():
    step = Builder()
    board, switch = step.table("board", [9.0] * 8), seldom(step.state("x1", 3.0))
    values = [step.parameter("p0", 2.0), 4.0, 2.0 * switch, step.input("in0", 1.0), SMALLEST / 2]
    for word in range(8):
        step.output(f"word{word}", board.read(float(word)))
        board.write(float(word), values[word % 5])
    program = step.build()
    assert len(Staged(program).writes) == 1
    assert_same_bits(program)
    engine = CpuEngine(program)
    start = engine.save()
    for _ in range(2):
        assert engine.record(2).tolist() == [[9] * 8, [2, 4, 6, 1, 0, 2, 4, 6]]
        engine.restore(start)


@pytest.mark.usefixtures("packing")
def test_a_subtracted_multiple_keeps_the_sign_of_a_zero():
    step = Builder()
    for n, (a, x) in enumerate(product([0.0, -0.0, 1.5], [0.0, -0.0, 0.5])):
        difference = step.input(f"a{n}", a) - 3.0 * step.input(f"x{n}", x)
        step.output(f"positive{n}", 1.0 / difference > 0.0)
    program = step.build()
    assert CpuEngine(program).record(1).tolist() == [[1, 1, 0, 0, 1, 0, 1, 1, 1]]


@pytest.mark.usefixtures("packing")
class TestManyStates:
    """These lie out of order, some in two words, and are scanned several vectors at a time."""

    @pytest.fixture
    def engine(self):
        step = Builder()
        for n in range(131):
            state = step.state(f"x{n}", 1.0)
            state.next = [state * 0.5, -state, state * 2.0 + 1.0][n % 3]
        return CpuEngine(step.build())

    @pytest.mark.parametrize("value", [0.0, SMALLEST / 2, -5e-324])
    def test_each_is_flushed(self, engine, value):
        for n in range(1, 131, 3):
            engine.set(f"x{n}", value)
            engine.step()
            assert engine.save().states[n].tobytes() == bytes(8)
            engine.set(f"x{n}", 1.0)

    def test_the_first_to_diverge_is_named(self, engine):
        engine.set("x130", LIMIT)
        engine.set("x128", LIMIT / 2)
        with pytest.raises(DivergenceError, match="step 1: x128 became"):
            engine.step(5)

    def test_just_below_the_limit_is_no_divergence(self, engine):
        engine.set("x130", np.nextafter(LIMIT, 0))
        engine.step(2)
        assert engine.read("x130") == np.nextafter(LIMIT, 0)


def test_a_step_can_be_called_from_machine_code():
    step = Builder()
    level = step.state("level", output=True)
    level.next = level + step.input("stride") * (2.0 * step.parameter("gain", 0.0))
    engine = CpuEngine(step.build())
    address, context = engine.function()
    function, output = CFUNCTYPE(c_int64, *[c_void_p] * 3)(address), np.zeros(1)

    def once(*values):
        inputs = np.array(values)
        return function(context, inputs.ctypes.data, output.ctypes.data), output[0]

    assert [once(1.0, 1.0), once(3.0, 0.5)] == [(0, 2.0), (0, 5.0)]
    assert (engine.read("level"), engine.save().steps) == (5.0, 2)
    assert once(LIMIT, 1.0)[0] == 1


def test_random_programs_use_every_operation_and_keep_moving():
    for seed in range(10):
        program = random_program(seed, size=30)
        assert {node.op for node in program.nodes} == set(Op)
        assert len(set(ReferenceEngine(program).record(40)[:, 0])) == 40


def test_work_that_follows_from_a_switch_is_kept():
    step = Builder()
    x = step.state("x")
    x.next = x / (seldom(x < 1.0) + step.parameter("r", 2.0) * 3.0)
    staged = Staged(step.build())

    def operations(work):
        return [staged.tasks[index][0] for index in work]

    assert [operations(stage.kept) for stage in staged.stages] == [[Op.MULTIPLY], [Op.ADD]]
    first, second = (operations(stage.always) for stage in staged.stages)
    assert (first, second) == ([Op.LESS, Op.SELDOM], [Op.DIVIDE, Move.STORE])


def test_an_endless_run_can_be_interrupted(request):
    # A shell starts its background jobs with SIGINT ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    step = Builder()
    count = step.state("count")
    count.next = count + 1.0
    engine = CpuEngine(step.build())
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, _thread.interrupt_main).start()
        engine.step(10**15)
    assert engine.read("count") == engine.save().steps


class TestCache:
    @pytest.fixture
    def folder(self):
        return cache.cache_root() / "cpu"

    def test_other_constants_reuse_the_code(self, monkeypatch):
        CpuEngine(decay(0.5))
        monkeypatch.delattr(llvm.TargetMachine, "emit_object")
        assert CpuEngine(decay(0.25)).record(1)[0, 0] == 0.25

    def test_a_large_program_is_planned_once(self, monkeypatch):
        monkeypatch.setattr(build, "LEAST_CACHED", 0)
        CpuEngine(decay(0.5))
        assert CpuEngine(decay(0.25)).record(1)[0, 0] == 0.25
        monkeypatch.delattr(build, "Plan")
        assert CpuEngine(decay(0.5)).record(1)[0, 0] == 0.5

    @pytest.mark.parametrize("kept", [0, 20, -9])
    def test_a_damaged_entry_is_replaced(self, folder, kept):
        CpuEngine(decay())
        (entry,) = folder.iterdir()
        whole = entry.read_bytes()
        entry.write_bytes(whole[:kept])
        assert CpuEngine(decay()).record(1)[0, 0] == 0.5
        assert entry.read_bytes() == whole

    def test_a_folder_that_cannot_be_made_is_no_fault(self, folder):
        folder.write_text("a file in the way")
        assert CpuEngine(decay()).record(1)[0, 0] == 0.5

    def test_the_size_is_bounded(self, folder, monkeypatch):
        monkeypatch.setattr(cache, "CACHE_BYTES", 3500)
        for number in range(6):
            cache.Entry("cpu", str(number)).write(bytes(1000))
        assert len(list(folder.iterdir())) == 3
