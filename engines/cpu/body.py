"""One straight-line function over the arrays `%now`, `%next` and `%work`.

It reads `%work` under a second name, `%view`. LLVM cannot tell that the two are one, so it does not
hold a stored value in a register for its next reader, only to spill it.
"""

from collections import defaultdict
from collections.abc import Sequence

from voltloom.engines.cpu.operations import ADDRESS, templates, vector
from voltloom.engines.cpu.packs import Pack
from voltloom.engines.cpu.plan import REACH, Plan
from voltloom.engines.cpu.stages import Move
from voltloom.program.ops import Op

_ARRAYS = "ptr noalias %now, ptr noalias %next, ptr %work, ptr %view"


class Body:
    """With `watch`, the function returns a word that is not zero if a SELDOM value changed."""

    def __init__(self, plan: Plan, *, watch: bool = False) -> None:
        self._plan = plan
        self._watches = watch
        self._lines: list[str] = []
        self._values: dict[Pack, str] = {}
        self._lasts: dict[Pack, float] = {}  # the last position at which each is in a register
        self._made: dict[Pack, int] = {}
        self._changed: dict[int, str] = {}

    def compute(self, pack: Pack) -> None:
        plan, width = self._plan, len(pack)
        op, _, ref = plan.tasks[pack[0]]
        operands = [self._value(column) for column in plan.operands(pack)] or [""]
        a, b, result = operands[0], operands[-1], f"%v{pack[0]}"
        if op is Move.STORE:
            self.store(a, width, "next", plan.state_words[ref])
            return
        if pack[0] in plan.staged.fixed:
            word = plan.memories[ref] + plan.staged.fixed[pack[0]]
            self._lines.append(f"{result}.at = {_element('work', word)}")
        elif op is Op.READ or op is Op.WRITE:
            mask = len(plan.program.memories[ref].initial) - 1
            self._lines.append(ADDRESS.format(r=result, a=a, mask=mask, offset=plan.memories[ref]))
        self._lines.append(templates(width)[op].format(r=result, a=a, b=b))
        self._values[pack], self._made[pack] = result, len(self._made)
        self._lasts[pack] = float("inf")
        if (home := plan.homes.get(pack[0])) is not None:
            self._lasts[pack] = len(self._made) + REACH
            if op is Op.SELDOM and self._watches:
                self._compare(result, self.load(width, "work", home), width)
            self.store(result, width, "work", home)

    def load(self, width: int, array: str, word: int) -> str:
        pointer = self._emit(_element("view" if array == "work" else array, word))
        return self._emit(f"load {vector('double', width)}, ptr {pointer}")

    def store(self, value: str, width: int, array: str, word: int) -> None:
        pointer = self._emit(_element(array, word))
        self._lines.append(f"store {vector('double', width)} {value}, ptr {pointer}")

    def function(self, name: str) -> str:
        changed = "0"
        for width, words in self._changed.items():
            reduction = f"call i64 @llvm.vector.reduce.or.v{width}i64(<{width} x i64> {words})"
            changed = self._emit(f"or i64 {changed}, {self._emit(reduction)}")
        head = f"define internal i64 {name}({_ARRAYS}) nounwind {{"
        return "\n".join([head, *self._lines, f"ret i64 {changed}", "}"])

    def _compare(self, new: str, old: str, width: int) -> None:
        floats, words = vector("double", width), f"<{width} x i64>"
        a, b = (self._emit(f"bitcast {floats} {each} to {words}") for each in (new, old))
        differs = self._emit(f"xor {words} {a}, {b}")
        so_far = self._changed.get(width, "zeroinitializer")
        self._changed[width] = self._emit(f"or {words} {so_far}, {differs}")

    def _value(self, column: Pack) -> str:
        position = len(self._made)
        if not self._is_held(column):
            self._values[column] = self._fetch(column)
        # A slow vector is read anew, as part of the instruction that uses it.
        if len(column) == 1 or not self._plan.is_slow(column):
            self._lasts[column] = max(self._lasts.get(column, 0), position + REACH)
        return self._values[column]

    def _is_held(self, column: Pack) -> bool:
        return self._lasts.get(column, -1) >= len(self._made)

    def _fetch(self, column: Pack) -> str:
        plan, width = self._plan, len(column)
        source = plan.packs.get(column[0])
        if width == 1 and source in self._made and self._is_held(source):
            lane = f"{self._value(source)}, i32 {source.index(column[0])}"
            return self._emit(f"extractelement {vector('double', len(source))} {lane}")
        if width == 1 or column == source or plan.is_slow(column):
            return self.load(width, *plan.place(column))
        return self._gather(column)

    def _gather(self, column: Pack) -> str:
        """Takes whole vectors where they supply several values, and else single words."""
        sources: defaultdict[Pack, list[int]] = defaultdict(list)
        for lane, value in enumerate(column):
            sources[self._plan.packs.get(value, (value,))].append(lane)
        width, built = len(column), "poison"
        for source, lanes in sorted(sources.items(), key=lambda each: -len(each[1])):
            values = {column[lane] for lane in lanes}
            if len(lanes) == 1:
                built = self._insert(built, width, values.pop(), lanes[0])
                continue
            if len(values) == 1:
                single = self._insert("poison", width, values.pop(), 0)
                part = self._shuffle(single, "poison", width, [0] * width)
            else:
                picks = [source.index(each) if each in values else None for each in column]
                part = self._shuffle(self._value(source), "poison", len(source), picks)
            blend = [lane + width * (lane in lanes) for lane in range(width)]
            built = part if built == "poison" else self._shuffle(built, part, width, blend)
        return built

    def _insert(self, into: str, width: int, value: int, lane: int) -> str:
        word = f"double {self._value((value,))}"
        return self._emit(f"insertelement {vector('double', width)} {into}, {word}, i32 {lane}")

    def _shuffle(self, first: str, second: str, width: int, picks: Sequence[int | None]) -> str:
        floats = vector("double", width)
        lanes = ", ".join(["i32 poison" if each is None else f"i32 {each}" for each in picks])
        mask = f"{vector('i32', len(picks))} <{lanes}>"
        return self._emit(f"shufflevector {floats} {first}, {floats} {second}, {mask}")

    def _emit(self, instruction: str) -> str:
        name = f"%t{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return name


def _element(array: str, word: int) -> str:
    return f"getelementptr double, ptr %{array}, i64 {word}"
