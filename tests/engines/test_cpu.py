import _thread
import threading

import pytest
from llvmlite import binding as llvm
from random_programs import random_program

from voltloom.engines import cache, cpu, cpu_plan
from voltloom.engines.cpu import CpuEngine
from voltloom.engines.reference import ReferenceEngine
from voltloom.program import Builder, Op, optimise, seldom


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


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_give_the_reference_bits(seed):
    program = random_program(seed, size=20 + 5 * seed)
    assert_same_bits(optimise(program) if seed % 2 else program)


@pytest.mark.parametrize("seed", range(5))
def test_bits_do_not_depend_on_how_the_work_is_cut(seed, monkeypatch):
    monkeypatch.setattr(cpu_plan, "CHUNK_OPERATIONS", 7)
    monkeypatch.setattr(cpu, "OPERATIONS_PER_CALL", 1500)
    assert_same_bits(random_program(seed, size=200))


def test_random_programs_use_every_operation_and_keep_moving():
    for seed in range(10):
        program = random_program(seed, size=30)
        assert {node.op for node in program.nodes} == set(Op)
        assert len(set(ReferenceEngine(program).record(40)[:, 0])) == 40


def test_work_that_follows_from_a_switch_is_kept():
    step = Builder()
    x = step.state("x")
    x.next = x / (seldom(x < 1.0) + step.parameter("r", 2.0) * 3.0)
    program = step.build()
    stages = cpu_plan.plan(program).stages

    def operations(chunks):
        return [program.nodes[index].op for chunk in chunks for index in chunk]

    assert [operations(stage.kept) for stage in stages] == [[Op.MULTIPLY], [Op.ADD]]
    assert [operations(stage.always) for stage in stages] == [[Op.LESS, Op.SELDOM], [Op.DIVIDE]]


def test_an_endless_run_can_be_interrupted():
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
