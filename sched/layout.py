"""From a placement to an image: addresses for every word, and then the instructions."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Sequence

from voltloom.program.errors import InputError
from voltloom.program.formats import to_word
from voltloom.program.graph import Program
from voltloom.program.ops import Op
from voltloom.sched.fabric import Fabric
from voltloom.sched.image import LENGTH, PERIOD, Image, Symbol, SymbolKind, stores
from voltloom.sched.isa import Access, Action, Instruction, Mode, Move, Operand, WordFormat
from voltloom.sched.machine import OVERWRITE_LEAD, Machine
from voltloom.sched.placement import SWAPPED_MODE, Issue, Placement
from voltloom.sched.routing import Copy, Hop
from voltloom.sched.tasks import TaskGraph


class TooLargeError(InputError):
    """A program needs more of something than the machine has."""

    def __init__(self, machine: Machine, need: str, key: str) -> None:
        super().__init__(
            f"the program is too large for machine {machine.name}: {need}; "
            f"use a machine with {key}, or a smaller circuit"
        )


def place_tables(program: Program, machine: Machine) -> list[Symbol]:
    """Gives each memory an aligned block of the emptiest table, the largest memory first."""
    filled = {f"{p}_{name}": 0 for p, unit in machine.named_units for name in unit.table_names}
    placed = {}
    for index, memory in sorted(enumerate(program.memories), key=lambda e: -len(e[1].initial)):
        size = len(memory.initial)
        table = min(filled, key=filled.__getitem__, default=None)
        if table is None or filled[table] + size > machine.table_words:
            left = 0 if table is None else machine.table_words - filled[table]
            need = f"{memory.name!r} needs {size} words of a table, and {left} are left"
            raise TooLargeError(machine, need, "more `table_words` or table operators")
        placed[index] = Symbol(memory.name, SymbolKind.TABLE, table, filled[table], size)
        filled[table] += size
    return [placed[index] for index in sorted(placed)]


class Layout:
    """A bank holds its states, then its inputs and constants, then values in passing.

    States lie in the order in which a step stores them, so that the signature can be worked out
    from the symbols alone.
    """

    def __init__(
        self, fabric: Fabric, graph: TaskGraph, tables: Sequence[Symbol], placement: Placement
    ) -> None:
        self._fabric, self._graph, self._tables = fabric, graph, tables
        self._placement = placement
        self._words: dict[str, list[int]] = defaultdict(list)
        self._addresses: dict[Copy, int] = {}
        self._timed: dict[str, list[tuple[int, Instruction]]] = defaultdict(list)
        self._states = self._lay_states()
        self._inputs = self._lay_presets()
        self._lay_temporaries()
        for symbol, memory in sorted(zip(tables, graph.program.memories, strict=True), key=_word):
            self._words[symbol.memory] += map(to_word, memory.initial)

    def image(self) -> Image:
        placement, machine = self._placement, self._fabric.machine
        for issue in placement.issues:
            self._encode_issue(issue)
        for copy in placement.copies:
            if copy.hop is not None and copy.place in self._fabric.banks:
                self._encode_store(Action.STORE, copy.hop, self._addresses[copy])
            elif copy.hop is not None:
                link, cycle, source = copy.hop
                load = Move(Action.LOAD, link.choice, 0, self._addresses[source])
                self._timed[link.controller].append((cycle, load))
        for state, hop in placement.keeps.items():
            self._encode_store(Action.KEEP, hop, self._states[state].word)
        contents = {}
        for name, store in stores(machine).items():
            if store.controller is None:
                contents[name] = tuple(self._words[name])
                continue
            words = WordFormat.of(machine, store.controller).assemble(sorted(self._timed[name]))
            if len(words) > store.depth:
                need = (
                    f"controller {name} needs {len(words)} words of program, and has {store.depth}"
                )
                raise TooLargeError(machine, need, "more `program_words` or operators")
            contents[name] = words
        contents[LENGTH] = contents[PERIOD] = (placement.cycles,)
        symbols = (*self._states, *self._inputs, *self._tables)
        return Image(machine, contents, symbols, self._graph.program.output_names)

    def _preset(self, bank: int, word: int) -> tuple[str, int]:
        name = self._fabric.names[bank]
        self._words[name].append(word)
        return name, len(self._words[name]) - 1

    def _lay_states(self) -> list[Symbol]:
        program, symbols = self._graph.program, {}
        for index, hop in sorted(self._placement.keeps.items(), key=lambda each: each[1].cycle):
            state = program.states[index]
            home = self._preset(hop.link.target, to_word(state.initial))
            symbols[index] = Symbol(state.name, SymbolKind.STATE, *home)
        return [symbols[index] for index in sorted(symbols)]

    def _lay_presets(self) -> list[Symbol]:
        """Lays inputs and constants in the order of their use, which block instructions favour."""
        inputs, homes = self._graph.program.inputs, {}
        for copy in sorted(self._placement.copies, key=lambda each: each.last_read or 0):
            leaf = self._graph.leaves.get(copy.value)
            if leaf is None or copy.hop is not None:
                continue
            if leaf.op is Op.STATE:
                self._addresses[copy] = self._states[leaf.ref].word
            elif leaf.op is Op.CONSTANT:
                _, self._addresses[copy] = self._preset(copy.place, leaf.ref)
            else:
                homes[leaf.ref] = self._preset(copy.place, to_word(inputs[leaf.ref].initial))
                self._addresses[copy] = homes[leaf.ref][1]
        for index, unread in enumerate(inputs):
            if index not in homes:
                bank = min(
                    self._fabric.banks, key=lambda b: len(self._words[self._fabric.names[b]])
                )
                homes[index] = self._preset(bank, to_word(unread.initial))
        return [Symbol(each.name, SymbolKind.INPUT, *homes[i]) for i, each in enumerate(inputs)]

    def _lay_temporaries(self) -> None:
        """Reuses a word as soon as its last reader allows."""
        machine = self._fabric.machine
        stored = defaultdict(list)
        for copy in self._placement.copies:
            if copy.hop is not None:
                stored[copy.place].append((copy.hop.cycle, copy))
        for bank in self._fabric.banks:
            name = self._fabric.names[bank]
            top = len(self._words[name])
            taken: list[tuple[int, int]] = []
            for cycle, copy in sorted(stored[bank], key=lambda each: each[0]):
                if taken and taken[0][0] <= cycle + OVERWRITE_LEAD:
                    _, address = heapq.heappop(taken)
                else:
                    address, top = top, top + 1
                self._addresses[copy] = address
                heapq.heappush(taken, (copy.last_read or 0, address))
            if top > machine.bank_words:
                need = f"bank {name} needs {top} words, and has {machine.bank_words}"
                raise TooLargeError(machine, need, "more `bank_words` or banks")

    def _encode_issue(self, issue: Issue) -> None:
        task, site, cycle = self._graph.tasks[issue.task], issue.site, issue.cycle
        for copy, inlet in zip(issue.operands, site.inlets, strict=False):
            in_bank = copy.place in self._fabric.banks
            address = self._addresses[copy] if in_bank else cycle - copy.ready
            operand = Operand(list(inlet.ports).index(copy.place), address)
            self._timed[inlet.controller].append((cycle, operand))
        if task.mode is not None:
            mode = SWAPPED_MODE[task.mode] if issue.swapped else task.mode
            self._timed[f"{site.name}_mode"].append((cycle, Mode(mode)))
        elif task.memory is not None:
            block = self._tables[task.memory]
            access = Access(task.writes, block.word + block.words // 2)
            self._timed[f"{site.name}_mode"].append((cycle, access))

    def _encode_store(self, action: Action, hop: Hop, address: int) -> None:
        store = Move(action, hop.link.choice, hop.cycle - hop.source.ready, address)
        self._timed[hop.link.controller].append((hop.cycle, store))


def _word(placed: tuple[Symbol, object]) -> int:
    return placed[0].word
