"""A planned step, and the loop around it, as LLVM IR.

No instruction carries a fast-math flag, so LLVM neither fuses nor re-associates anything.
Constants are read from the work area: cases that differ only in their values share their code.

The states are double-buffered. A step reads `%now` and writes plain results to `%next`; a vector
scan then looks for the rare value that must be flushed or that has diverged. Nothing waits for
the scan, which keeps the format's rule for stored values off the critical path.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from voltloom.engines.cpu_plan import CHUNK_OPERATIONS, Plan
from voltloom.program.formats import EXPONENT_MASK, FRACTION_BITS, LIMIT, SMALLEST, to_word
from voltloom.program.ops import Op

ENTRY = "run"
"""`run(states, work, clock, rows, steps, every, until_row, stale)`: see `_RUN`."""

_LANES = 4
_SMALLEST, _LIMIT = (f"0x{to_word(bound):016X}" for bound in (SMALLEST, LIMIT))
_AREAS = "ptr noalias %now, ptr noalias %next, ptr noalias %work"

# In each, {r} names the result and {a} and {b} the operands.
_COMPARE = "{r}.c = fcmp %s double {a}, {b}\n{r} = select i1 {r}.c, double %s, double %s"
_GATE = "{r}.c = fcmp %s double {b}, 0.0\n{r} = select i1 {r}.c, double {a}, double 0.0"
_OPERATIONS = {
    Op.ADD: "{r} = fadd double {a}, {b}",
    Op.SUBTRACT: "{r} = fsub double {a}, {b}",
    Op.MULTIPLY: "{r} = fmul double {a}, {b}",
    Op.DIVIDE: "{r} = fdiv double {a}, {b}",
    Op.LESS: _COMPARE % ("olt", "1.0", "0.0"),
    Op.LESS_EQUAL: _COMPARE % ("ole", "1.0", "0.0"),
    Op.EQUAL: _COMPARE % ("oeq", "1.0", "0.0"),
    Op.MINIMUM: _COMPARE % ("olt", "{a}", "{b}"),
    Op.MAXIMUM: _COMPARE % ("ogt", "{a}", "{b}"),
    Op.GATE: _GATE % "une",
    Op.UNLESS: _GATE % "oeq",
    Op.FLOOR: "{r} = call double @llvm.floor.f64(double {a})",
    Op.NEGATE: "{r} = fneg double {a}",
    Op.ABSOLUTE: "{r} = call double @llvm.fabs.f64(double {a})",
    Op.SELDOM: "{r} = bitcast double {a} to double",
    Op.EXPONENT: f"""\
{{r}}.w = bitcast double {{a}} to i64
{{r}}.s = lshr i64 {{r}}.w, {FRACTION_BITS}
{{r}}.f = and i64 {{r}}.s, {EXPONENT_MASK}
{{r}}.e = or i64 {{r}}.f, {to_word(2.0**FRACTION_BITS)}
{{r}} = bitcast i64 {{r}}.e to double""",
    Op.POWER: f"""\
{{r}}.w = bitcast double {{a}} to i64
{{r}}.f = and i64 {{r}}.w, {EXPONENT_MASK}
{{r}}.s = shl i64 {{r}}.f, {FRACTION_BITS}
{{r}} = bitcast i64 {{r}}.s to double""",
    Op.READ: "{r} = load double, ptr {r}.at",
    Op.WRITE: f"""\
{{r}}.m = call double @llvm.fabs.f64(double {{b}})
{{r}}.c = fcmp olt double {{r}}.m, {_SMALLEST}
{{r}} = select i1 {{r}}.c, double 0.0, double {{b}}
store double {{r}}, ptr {{r}}.at""",
}

_ADDRESS = """\
{r}.w = bitcast double {a} to i64
{r}.i = and i64 {r}.w, {mask}
{r}.o = add i64 {r}.i, {offset}
{r}.at = getelementptr double, ptr %work, i64 {r}.o"""

_WATCH = """\
{r}.old = load i64, ptr {slot}
{r}.new = bitcast double {r} to i64
{r}.x = xor i64 {r}.old, {r}.new
{r}.any = or i64 {changed}, {r}.x"""

_DECLARATIONS = f"""\
declare double @llvm.floor.f64(double)
declare double @llvm.fabs.f64(double)
declare <{_LANES} x double> @llvm.fabs.v{_LANES}f64(<{_LANES} x double>)
declare i1 @llvm.vector.reduce.or.v{_LANES}i1(<{_LANES} x i1>)"""

# A loop over the states that returns whether {body} set `%hit` for any.
_SCAN = """\
define internal i1 @{name}(ptr %states) nounwind {{
entry:
br label %loop
loop:
%i = phi i64 [0, %entry], [%i.next, %loop]
%found = phi {flags} [zeroinitializer, %entry], [%found.next, %loop]
%at = getelementptr double, ptr %states, i64 %i
%x = load {floats}, ptr %at, align 8
%size = call {floats} @llvm.fabs.v{lanes}f64({floats} %x)
%tiny = fcmp olt {floats} %size, splat (double {smallest})
%huge = fcmp uge {floats} %size, splat (double {limit})
{body}
%found.next = or {flags} %found, %hit
%i.next = add i64 %i, {lanes}
%more = icmp ult i64 %i.next, {stride}
br i1 %more, label %loop, label %done
done:
%any = call i1 @llvm.vector.reduce.or.v{lanes}i1({flags} %found.next)
ret i1 %any
}}"""

_UNUSUAL = """\
%words = bitcast {floats} %x to <{lanes} x i64>
%set = icmp ne <{lanes} x i64> %words, zeroinitializer
%flush = and {flags} %tiny, %set
%hit = or {flags} %flush, %huge"""

_SETTLE = """\
%stored = select {flags} %tiny, {floats} zeroinitializer, {floats} %x
store {floats} %stored, ptr %at, align 8
%hit = or {flags} %huge, zeroinitializer"""

# Takes `steps` steps, at least one, and adds them to `clock`. It records a row after `until_row`
# of them, and then after each `every`. `stale` makes the first redo all kept work. It returns 1
# as soon as a step diverges, else 0. Either way the states end in the first of the two buffers.
_RUN = """\
define i64 @{entry}(ptr %states, ptr %work, ptr %clock, ptr %rows,
    i64 %steps, i64 %every, i64 %until_row, i64 %stale) nounwind {{
entry:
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


def state_stride(states: int) -> int:
    """The words in each of the two state buffers: a whole number of vectors."""
    return max(-(-states // _LANES), 1) * _LANES


def module(plan: Plan) -> str:
    """The text of an LLVM module whose one public function is `ENTRY`."""
    writer = _Module(plan)
    step = "\n".join(writer.step())
    record = "\n".join(writer.record())
    stride = state_stride(len(plan.program.states))
    outputs = len(plan.program.outputs)
    run = _RUN.format(entry=ENTRY, stride=stride, step=step, record=record, outputs=outputs)
    scans = [_scan("unusual", _UNUSUAL, stride), _scan("settle", _SETTLE, stride)]
    return "\n".join([_DECLARATIONS, run, *scans, *writer.functions])


def _scan(name: str, body: str, stride: int) -> str:
    types = {"lanes": _LANES, "floats": f"<{_LANES} x double>", "flags": f"<{_LANES} x i1>"}
    body = body.format(**types)
    return _SCAN.format(
        name=name, body=body, stride=stride, smallest=_SMALLEST, limit=_LIMIT, **types
    )


def _batches(items: tuple[int, ...]) -> Iterator[tuple[int, tuple[int, ...]]]:
    for start in range(0, len(items), CHUNK_OPERATIONS):
        yield start, items[start : start + CHUNK_OPERATIONS]


class _Module:
    """Writes the calls that make up a step, and collects the functions that they call."""

    def __init__(self, plan: Plan) -> None:
        self.functions: list[str] = []
        self._plan = plan
        self._takers: defaultdict[int, list[int]] = defaultdict(list)
        copied = set(plan.copied)
        for ref, state in enumerate(plan.program.states):
            if ref not in copied:
                self._takers[state.next].append(ref)

    def step(self) -> Iterator[str]:
        """`%changedN` is not zero if a SELDOM value of stage N has changed."""
        for n, stage in enumerate(self._plan.stages):
            causes = ["%changed0", f"%changed{n}", *(f"%dirty{each}" for each in stage.follows)]
            yield from _any(f"%dirty{n}", causes)
            if stage.kept:
                yield f"%redo{n} = icmp ne i64 %dirty{n}, 0"
                yield f"br i1 %redo{n}, label %kept{n}, label %always{n}\nkept{n}:"
                yield from (self._call(self._chunk(chunk)) for chunk in stage.kept)
                yield f"br label %always{n}\nalways{n}:"
            results = [f"%chunk{n}.{number}" for number in range(len(stage.always))]
            for result, chunk in zip(results, stage.always, strict=True):
                yield f"{result} = {self._call(self._chunk(chunk))}"
            yield from _any(f"%changed{n + 1}", results)
        for _, refs in _batches(self._plan.copied):
            body = _Body(self._plan)
            for ref in refs:
                body.store(body.value(self._plan.program.states[ref].next), "next", ref)
            yield self._call(body)

    def record(self) -> Iterator[str]:
        for start, refs in _batches(self._plan.program.outputs):
            body = _Body(self._plan)
            for column, ref in enumerate(refs, start):
                body.store(body.load("now", ref), "next", column)
            yield self._call(body, "ptr %next, ptr %row, ptr %work")

    def _chunk(self, chunk: Iterable[int]) -> _Body:
        body = _Body(self._plan)
        for index in chunk:
            result = body.compute(index)
            for ref in self._takers.get(index, ()):
                body.store(result, "next", ref)
        return body

    def _call(self, body: _Body, arguments: str = "ptr %now, ptr %next, ptr %work") -> str:
        name = f"@part{len(self.functions)}"
        head = f"define internal i64 {name}({_AREAS}) nounwind {{"
        self.functions.append("\n".join([head, *body.lines, f"ret i64 {body.changed}", "}"]))
        return f"call i64 {name}({arguments})"


def _any(result: str, words: Iterable[str]) -> Iterator[str]:
    so_far = "0"
    for number, word in enumerate(words):
        yield f"{result}.{number} = or i64 {so_far}, {word}"
        so_far = f"{result}.{number}"
    yield f"{result} = or i64 {so_far}, 0"


class _Body:
    """One straight-line function. `changed` is not zero if one of its SELDOM values changed."""

    def __init__(self, plan: Plan) -> None:
        self.lines: list[str] = []
        self.changed = "0"
        self._plan = plan
        self._nodes = plan.program.nodes
        self._values: dict[int, str] = {}

    def compute(self, index: int) -> str:
        op, operands, ref = self._nodes[index]
        a, b = self.value(operands[0]), self.value(operands[-1])
        result = self._values[index] = f"%v{index}"
        if op is Op.READ or op is Op.WRITE:
            mask = len(self._plan.program.memories[ref].initial) - 1
            offset = self._plan.memory_offsets[ref]
            self.lines.append(_ADDRESS.format(r=result, a=a, mask=mask, offset=offset))
        self.lines.append(_OPERATIONS[op].format(r=result, a=a, b=b))
        if op is Op.SELDOM:
            slot = self._pointer("work", self._plan.slots[index])
            self.lines.append(_WATCH.format(r=result, slot=slot, changed=self.changed))
            self.changed = f"{result}.any"
        if index in self._plan.slots:
            self.store(result, "work", self._plan.slots[index])
        return result

    def value(self, index: int) -> str:
        if index not in self._values:
            op, _, ref = self._nodes[index]
            area, word = ("now", ref) if op is Op.STATE else ("work", self._plan.slots[index])
            self._values[index] = self.load(area, word)
        return self._values[index]

    def load(self, area: str, word: int) -> str:
        pointer = self._pointer(area, word)
        self.lines.append(f"{pointer}.x = load double, ptr {pointer}")
        return f"{pointer}.x"

    def store(self, value: str, area: str, word: int) -> None:
        self.lines.append(f"store double {value}, ptr {self._pointer(area, word)}")

    def _pointer(self, area: str, word: int) -> str:
        name = f"%p{len(self.lines)}"
        self.lines.append(f"{name} = getelementptr double, ptr %{area}, i64 {word}")
        return name
