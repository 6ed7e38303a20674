"""Which function computes each value, and where the value lives.

There are three arrays of words: `now` has the states as a step finds them, `next` as it leaves
them, and `work` the inputs, the memories, and each value that is not passed in a register. Its
words are given out in the order of their use, which the processor's prefetcher can follow.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from voltloom.engines.cpu.packs import LANES, Pack, columns, find_packs
from voltloom.engines.cpu.stages import Move, Stage, Staged
from voltloom.program.graph import Program
from voltloom.program.ops import Op

CHUNK_PACKS = 400
"""The most in one function. Longer ones take LLVM longer for each operation."""

REACH = 40
"""A value that is next needed more packs later than this goes through memory."""

MOST_COMPILED = 4000
"""A stage with more kept work runs it from a tape, which costs no time to compile."""

type Chunk = Sequence[Pack]


@dataclass(frozen=True)
class PlannedStage:
    """Its kept work is either `kept` or `taped`, and then `copies` of a value to a further word."""

    follows: Sequence[int]
    always: Sequence[Chunk]
    kept: Sequence[Chunk] = ()
    taped: Sequence[int] = ()
    copies: list[tuple[int, int]] = field(default_factory=list)


class Plan:
    """A scalar program's stages, and the words of its values.

    `homes` maps a value to its word in `work`, and `vectors` maps values that lie side by side
    there to the first of theirs. `packs` maps a varying value to the vector that holds it.
    `constants` maps words of `work` to their bits, and `states` gives the state in each word of
    the other two arrays.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.staged = staged = Staged(program)
        packed = zip(staged.stages, find_packs(staged), strict=True)
        self.stages = [_planned(staged, stage, packs) for stage, packs in packed]
        self.tasks = staged.tasks
        chunks = [chunk for stage in self.stages for chunk in stage.always]
        self.packs = {task: pack for chunk in chunks for pack in chunk for task in pack}
        self.homes: dict[int, int] = {}
        self.vectors: dict[Pack, int] = {}
        self.constants: dict[int, int] = {}
        self.states: list[int] = []
        self.state_words: dict[int, int] = {}
        self.words = 0
        self._fresh: defaultdict[int, list[int]] = defaultdict(list)

        self._claim(len(program.inputs))
        for index, (op, _, ref) in enumerate(self.tasks):
            if op is Op.INPUT or op is Op.PARAMETER:
                self.homes[index] = ref
        self._place_states([pack for chunk in chunks for pack in chunk])
        self._place_every_step(chunks)
        self.memories = [self._claim(len(memory.initial)) for memory in program.memories]
        for stage in self.stages:
            self._place_kept(stage)

    def operands(self, pack: Pack) -> list[Pack]:
        """Its columns, less an address that is constant."""
        return list(columns(self.tasks, pack))[pack[0] in self.staged.fixed :]

    def is_slow(self, column: Pack) -> bool:
        return all(map(self.staged.slow.__contains__, column))

    def place(self, values: Pack) -> tuple[str, int]:
        """The array and the first word of one value, a pack, or a column of slow values."""
        op, _, ref = self.tasks[values[0]]
        if op is Op.STATE:
            return "now", self.state_words[ref]
        return "work", self.homes[values[0]] if len(values) == 1 else self.vectors[values]

    def _place_states(self, packs: Sequence[Pack]) -> None:
        """States that are stored together lie together. The widest go first, to stay aligned."""
        stores = [pack for pack in packs if self.tasks[pack[0]][0] is Move.STORE]
        for pack in sorted(stores, key=len, reverse=True):
            refs = [self.tasks[task][2] for task in pack]
            held = tuple(self.staged.leaves[ref] for ref in refs)
            self.packs.update(dict.fromkeys(held, held))
            for ref in refs:
                self.state_words.setdefault(ref, len(self.states))
                self.states.append(ref)

    def _place_every_step(self, chunks: Sequence[Chunk]) -> None:
        """A varying value has its words from the chunk that makes it to the last that reads it."""
        slow, last_reads = self.staged.slow, self._last_reads(chunks)
        leaving: defaultdict[int, list[Pack]] = defaultdict(list)
        vacant: defaultdict[int, list[int]] = defaultdict(list)
        for number, chunk in enumerate(chunks):
            for pack in chunk:
                for column in self.operands(pack):
                    parts = (
                        [column] if self.is_slow(column) else [(x,) for x in column if x in slow]
                    )
                    for part in parts:
                        self._place_slow(part)
                if pack[0] in slow:
                    self._place(pack, self._word(len(pack)))
                elif pack in last_reads:
                    used = vacant[len(pack)]
                    self._place(pack, used.pop() if used else self._word(len(pack)))
                    leaving[last_reads[pack]].append(pack)
            for pack in leaving.pop(number, ()):
                vacant[len(pack)].append(self.vectors[pack])

    def _last_reads(self, chunks: Sequence[Chunk]) -> dict[Pack, int]:
        """For each pack that must go through memory, the last chunk that needs it."""
        made: dict[int, tuple[int, int]] = {}
        last_reads = {}
        for number, chunk in enumerate(chunks):
            for position, pack in enumerate(chunk):
                for value in [x for task in pack for x in self.tasks[task][1] if x in made]:
                    if made[value] < (number, position - REACH):
                        last_reads[self.packs[value]] = number
                made.update(dict.fromkeys(pack, (number, position)))
        return last_reads

    def _place_slow(self, column: Pack) -> None:
        """Slow values are copied into whatever vectors the step would like to read."""
        if column in self.vectors or (len(column) == 1 and column[0] in self.homes):
            return
        first = self._word(len(column))
        for word, value in enumerate(column, first):
            op, _, ref = self.tasks[value]
            if op is Op.CONSTANT:
                self.constants[word] = ref
            elif self.homes.setdefault(value, word) != word:
                self.stages[self.staged.slow[value]].copies.append((value, word))
        self._place(column, first)

    def _place_kept(self, stage: PlannedStage) -> None:
        shared = [x for task in stage.taped for x in (*self.tasks[task][1], task)]
        for chunk in stage.kept:
            own = {task for (task,) in chunk}
            shared += [x for (task,) in chunk for x in self.tasks[task][1] if x not in own]
        for value in shared:
            if value not in self.homes:
                self._place_slow((value,))

    def _place(self, values: Pack, first: int) -> None:
        self.vectors[values] = first
        for word, value in enumerate(values, first):
            self.homes.setdefault(value, word)

    def _word(self, width: int) -> int:
        """The first of so many fresh words, aligned to their number."""
        if not (fresh := self._fresh[width]):
            first = self._claim(LANES)
            fresh += reversed(range(first, first + LANES, width))
        return fresh.pop()

    def _claim(self, words: int) -> int:
        first = self.words
        self.words += round_up(words, LANES)
        return first


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _planned(staged: Staged, stage: Stage, packs: Sequence[Pack]) -> PlannedStage:
    follows, always = sorted(stage.follows), _chunks(packs)
    if len(stage.kept) > MOST_COMPILED and staged.tasks[stage.kept[0]][0] is not Op.WRITE:
        return PlannedStage(follows, always, taped=stage.kept)
    return PlannedStage(follows, always, kept=_chunks([(task,) for task in stage.kept]))


def _chunks(packs: Sequence[Pack]) -> list[Chunk]:
    count = -(-len(packs) // CHUNK_PACKS)
    return [packs[len(packs) * n // count : len(packs) * (n + 1) // count] for n in range(count)]
