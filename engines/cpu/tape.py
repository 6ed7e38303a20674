"""Large kept work runs from a table instead of being compiled.

A tape is a sequence of entries of three 32-bit numbers. The head of a run gives its operation and
its length. Each entry of the run gives the words in `work` of a result and of two operands. A head
of zeros ends the tape.
"""

from collections import defaultdict

from voltloom.engines.cpu.operations import templates
from voltloom.engines.cpu.plan import Plan, PlannedStage
from voltloom.program.ops import Op

type Entry = tuple[int, int, int]

# A load that follows a store waits for the store's address, so several entries load first.
_TOGETHER = 4

_PLAYER = """\
define internal void @play(ptr noalias %tape, ptr noalias %work) nounwind {{
entry:
br label %head
head:
%op.at = phi ptr [%tape, %entry]{returns}
%op = load i32, ptr %op.at
%length.at = getelementptr i32, ptr %op.at, i64 1
%length = load i32, ptr %length.at
%first = getelementptr [3 x i32], ptr %op.at, i64 1
%end = getelementptr [3 x i32], ptr %first, i32 %length
switch i32 %op, label %done [{cases}]
{runs}
done:
ret void
}}"""

_RUN = """\
{op}:
%{op}.entry = phi ptr [%first, %head], [%{op}.after, %{op}]
{body}
%{op}.after = getelementptr [3 x i32], ptr %{op}.entry, i64 {together}
%{op}.more = icmp ne ptr %{op}.after, %end
br i1 %{op}.more, label %{op}, label %head"""

_FIELD = """\
{name}.field = getelementptr [3 x i32], ptr %{op}.entry, i64 {entry}, i64 {field}
{name}.word = load i32, ptr {name}.field
{name}.at = getelementptr double, ptr %work, i32 {name}.word"""


class Tape:
    """The entries of all a step's stages."""

    def __init__(self, plan: Plan) -> None:
        self.entries: list[Entry] = []
        self._plan = plan
        self._ops: dict[Op, None] = {}

    def add(self, stage: PlannedStage) -> int:
        """Returns the number of the stage's first entry. Those of one run are independent."""
        first, homes = len(self.entries), self._plan.homes
        depths: dict[int, int] = {}
        runs: defaultdict[tuple[int, Op], list[Entry]] = defaultdict(list)
        for task in stage.taped:
            op, operands, _ = self._plan.program.nodes[task]
            a, b = operands[0], operands[-1]
            depths[task] = 1 + max(depths.get(a, 0), depths.get(b, 0))
            runs[depths[task], op].append((homes[task], homes[a], homes[b]))
        for depth, op in sorted(runs, key=lambda run: run[0]):
            self._add_run(op, runs[depth, op])
        if stage.copies:
            self._add_run(Op.SELDOM, [(word, homes[value], 0) for value, word in stage.copies])
        self.entries.append((0, 0, 0))
        return first

    def player(self) -> str:
        """The function `@play(tape, work)`."""
        return _PLAYER.format(
            returns="".join(f", [%end, %{op.name}]" for op in self._ops),
            cases=" ".join(f"i32 {op.value}, label %{op.name}" for op in self._ops),
            runs="\n".join(map(_run, self._ops)),
        )

    def _add_run(self, op: Op, entries: list[Entry]) -> None:
        entries += entries[-1:] * (-len(entries) % _TOGETHER)
        self.entries += [(op.value, len(entries), 0), *entries]
        self._ops[op] = None


def _run(op: Op) -> str:
    lines, stores = [], []
    for entry in range(_TOGETHER):
        result, a, b = names = [f"%{op.name}.{entry}.{each}" for each in ("result", "a", "b")]
        for field, name in enumerate(names):
            lines.append(_FIELD.format(name=name, op=op.name, entry=entry, field=field))
        lines += [f"{each} = load double, ptr {each}.at" for each in (a, b)]
        lines.append(templates(1)[op].format(r=result, a=a, b=b))
        stores.append(f"store double {result}, ptr {result}.at")
    return _RUN.format(op=op.name, body="\n".join(lines + stores), together=_TOGETHER)
