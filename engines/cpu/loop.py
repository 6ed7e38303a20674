"""A planned step, and the loop around it, as an LLVM module.

Constants are read from the work area, so cases that differ only in their values share their code.
The two arrays of states change places after each step.
"""

from collections.abc import Iterable, Iterator
from itertools import batched

from voltloom.engines.cpu.body import Body
from voltloom.engines.cpu.plan import CHUNK_PACKS, Chunk, Plan, PlannedStage
from voltloom.engines.cpu.scans import scans, state_stride
from voltloom.engines.cpu.tape import Tape
from voltloom.program.ops import Op

# A context is five words: the addresses of the states, the work area, the tape and the clock, and
# last a flag that makes the next step redo all kept work.
#
# `run` takes `steps` steps, at least one, and adds them to the clock. It records a row after
# `until_row` of them, and then after each `every`. It returns 1 as soon as a step diverges, else 0.
# Either way the states end in the first of their two arrays.
_ENTRIES = """\
%context = type {{ptr, ptr, ptr, ptr, i64}}

define i64 @once(ptr %context, ptr %inputs, ptr %outputs) nounwind {{
%work.at = getelementptr %context, ptr %context, i64 0, i32 1
%work = load ptr, ptr %work.at
call void @llvm.memcpy.p0.p0.i64(ptr %work, ptr %inputs, i64 {input_bytes}, i1 0)
%stale.at = getelementptr %context, ptr %context, i64 0, i32 4
%was = load i64, ptr %stale.at
%stale = or i64 %was, {has_parameters}
store i64 %stale, ptr %stale.at
%status = call i64 @run(ptr %context, ptr %outputs, i64 1, i64 1, i64 1)
ret i64 %status
}}

define i64 @run(ptr %context, ptr %rows, i64 %steps, i64 %every, i64 %until_row) nounwind {{
entry:
%fields = load %context, ptr %context
%states = extractvalue %context %fields, 0
%work = extractvalue %context %fields, 1
%tape = extractvalue %context %fields, 2
%clock = extractvalue %context %fields, 3
%stale = extractvalue %context %fields, 4
%stale.at = getelementptr %context, ptr %context, i64 0, i32 4
store i64 0, ptr %stale.at
%spare = getelementptr double, ptr %states, i64 {stride}
br label %loop
loop:
%now = phi ptr [%states, %entry], [%next, %again]
%next = phi ptr [%spare, %entry], [%now, %again]
%row = phi ptr [%rows, %entry], [%row.next, %again]
%before = phi i64 [0, %entry], [%taken, %again]
%until = phi i64 [%until_row, %entry], [%until.next, %again]
%changed0 = phi i64 [%stale, %entry], [0, %again]
%taken = add i64 %before, 1
{step}
%unusual = call i1 @unusual(ptr %next)
br i1 %unusual, label %settle, label %count
settle:
%diverged = call i1 @settle(ptr %next)
br i1 %diverged, label %stop, label %count
count:
%left = sub i64 %until, 1
%due = icmp eq i64 %left, 0
br i1 %due, label %record, label %again
record:
{record}
%row.after = getelementptr double, ptr %row, i64 {outputs}
br label %again
again:
%row.next = phi ptr [%row, %count], [%row.after, %record]
%until.next = phi i64 [%left, %count], [%every, %record]
%more = icmp ult i64 %taken, %steps
br i1 %more, label %loop, label %stop
stop:
%status = phi i64 [1, %settle], [0, %again]
%past = load i64, ptr %clock
%present = add i64 %past, %taken
store i64 %present, ptr %clock
br label %copy
copy:
%i = phi i64 [0, %stop], [%i.next, %copy]
%from = getelementptr double, ptr %next, i64 %i
%to = getelementptr double, ptr %states, i64 %i
%word = load double, ptr %from
store double %word, ptr %to
%i.next = add i64 %i, 1
%copying = icmp ult i64 %i.next, {stride}
br i1 %copying, label %copy, label %done
done:
ret i64 %status
}}"""


def module(plan: Plan, tape: Tape) -> str:
    """The text of a module with the public functions `run` and `once`. It fills the tape."""
    program, writer = plan.program, _Module(plan, tape)
    entries = _ENTRIES.format(
        step="\n".join(writer.step()),
        record="\n".join(writer.record()),
        stride=state_stride(len(plan.states)),
        outputs=len(program.outputs),
        input_bytes=8 * len(program.inputs),
        has_parameters=int(any(node.op is Op.PARAMETER for node in program.nodes)),
    )
    player = [tape.player()] if tape.entries else []
    return "\n".join([entries, scans(len(plan.states)), *writer.functions, *player])


class _Module:
    """Writes the calls that make up a step, and collects the functions that they call."""

    def __init__(self, plan: Plan, tape: Tape) -> None:
        self.functions: list[str] = []
        self._plan = plan
        self._tape = tape

    def step(self) -> Iterator[str]:
        """`%changedN` is not zero if a SELDOM value of stage N has changed."""
        for n, stage in enumerate(self._plan.stages):
            causes = ["%changed0", f"%changed{n}", *(f"%dirty{each}" for each in stage.follows)]
            yield from _any(f"%dirty{n}", causes)
            if kept := list(self._kept(stage)):
                yield f"%redo{n} = icmp ne i64 %dirty{n}, 0"
                yield f"br i1 %redo{n}, label %kept{n}, label %always{n}\nkept{n}:"
                yield from kept
                yield f"br label %always{n}\nalways{n}:"
            results = [f"%chunk{n}.{number}" for number in range(len(stage.always))]
            for result, chunk in zip(results, stage.always, strict=True):
                yield f"{result} = {self._chunk(chunk, watch=True)}"
            yield from _any(f"%changed{n + 1}", results)

    def record(self) -> Iterator[str]:
        for outputs in batched(enumerate(self._plan.program.outputs), CHUNK_PACKS, strict=False):
            body = Body(self._plan)
            for column, ref in outputs:
                body.store(body.load(1, "now", self._plan.state_words[ref]), 1, "next", column)
            yield self._call(body, "ptr %next, ptr %row")

    def _kept(self, stage: PlannedStage) -> Iterator[str]:
        yield from map(self._chunk, stage.kept)
        if stage.taped or stage.copies:
            first = self._tape.add(stage)
            yield f"%tape{first} = getelementptr [3 x i32], ptr %tape, i64 {first}"
            yield f"call void @play(ptr %tape{first}, ptr %work)"

    def _chunk(self, chunk: Chunk, *, watch: bool = False) -> str:
        body = Body(self._plan, watch=watch)
        for pack in chunk:
            body.compute(pack)
        return self._call(body, "ptr %now, ptr %next")

    def _call(self, body: Body, source_and_destination: str) -> str:
        name = f"@part{len(self.functions)}"
        self.functions.append(body.function(name))
        return f"call i64 {name}({source_and_destination}, ptr %work, ptr %work)"


def _any(result: str, words: Iterable[str]) -> Iterator[str]:
    so_far = "0"
    for number, word in enumerate(words):
        yield f"{result}.{number} = or i64 {so_far}, {word}"
        so_far = f"{result}.{number}"
    yield f"{result} = or i64 {so_far}, 0"
