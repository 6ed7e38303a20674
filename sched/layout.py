"""Addresses for every word that a placement uses."""

import heapq
from collections.abc import Sequence

import numpy as np

from voltloom.program.formats import to_word
from voltloom.program.graph import Program
from voltloom.program.ops import Op
from voltloom.sched.fabric import Fabric
from voltloom.sched.image import Symbol, SymbolKind
from voltloom.sched.limits import Limit, TooLargeError
from voltloom.sched.machine import OVERWRITE_LEAD, Machine
from voltloom.sched.placement import Placement
from voltloom.sched.tasks import NONE, TaskGraph


def place_tables(program: Program, machine: Machine, units: Sequence[int] = ()) -> list[Symbol]:
    """Gives each memory an aligned block of a table, the largest memory first.

    It takes the emptiest table: of the one of `units` that it prefers, if there is room there.
    """
    filled = {f"{p}_{name}": 0 for p, unit in machine.named_units for name in unit.table_names}
    placed = {}
    for index, memory in sorted(enumerate(program.memories), key=lambda e: -len(e[1].initial)):
        size = len(memory.initial)
        prefix = machine.named_units[units[index]][0] if units else None
        near = [name for name in filled if name.partition("_")[0] == prefix]
        near = [name for name in near if filled[name] + size <= machine.table_words]
        table = min(near or filled, key=filled.__getitem__, default=None)
        if table is None or filled[table] + size > machine.table_words:
            left = 0 if table is None else machine.table_words - filled[table]
            raise TooLargeError(machine, Limit.TABLE_WORDS, repr(memory.name), size, left)
        placed[index] = Symbol(memory.name, SymbolKind.TABLE, table, filled[table], size)
        filled[table] += size
    return [placed[index] for index in sorted(placed)]


class Layout:
    """A bank holds its states, then its inputs and constants, then values in passing.

    States lie in the order in which a step stores them, so that the signature can be worked out
    from the symbols alone. `addresses` has one for each copy in a bank. `contents` has the words
    that each bank and table starts with, and `words_used` counts passing values too.
    """

    def __init__(self, fabric: Fabric, graph: TaskGraph, placement: Placement) -> None:
        self._fabric, self._graph, self._placement = fabric, graph, placement
        units = fabric.machine.named_units
        self.contents: dict[str, list[int]] = {
            f"{prefix}_{name}": [] for prefix, unit in units for name in unit.data_memories
        }
        self.addresses = np.full(len(placement.copies), NONE)
        self.states, self.tables = self._lay_states(), placement.tables
        self.inputs = self._lay_presets()
        blocks = zip(self.tables, graph.program.memories, strict=True)
        for table, memory in sorted(blocks, key=lambda block: block[0].word):
            self.contents[table.memory] += map(to_word, memory.initial)
        self.words_used = {name: len(words) for name, words in self.contents.items()}
        self._lay_temporaries()

    def _preset(self, bank: int, word: int) -> tuple[str, int]:
        name = self._fabric.names[bank]
        self.contents[name].append(word)
        return name, len(self.contents[name]) - 1

    def _lay_states(self) -> list[Symbol]:
        keeps, symbols = self._placement.keeps, {}
        banks = self._fabric.links["bank"][keeps["link"]].tolist()
        for index in np.argsort(keeps["cycle"], kind="stable").tolist():
            state = self._graph.program.states[index]
            home = self._preset(banks[index], to_word(state.initial))
            symbols[index] = Symbol(state.name, SymbolKind.STATE, *home)
        return [symbols[index] for index in sorted(symbols)]

    def _lay_presets(self) -> list[Symbol]:
        """Lays inputs and constants in the order of their use, which block instructions favour."""
        graph, copies, homes = self._graph, self._placement.copies, {}
        inputs = graph.program.inputs
        presets = np.flatnonzero((copies["link"] == NONE) & (copies["place"] < self._fabric.banks))
        presets = presets[np.argsort(copies["last_read"][presets], kind="stable")]
        for number, (value, bank) in zip(
            presets, copies[presets][["value", "place"]].tolist(), strict=True
        ):
            leaf = graph.leaves[value - len(graph.tasks)]
            if leaf.op is Op.STATE:
                self.addresses[number] = self.states[leaf.ref].word
            elif leaf.op is Op.CONSTANT:
                _, self.addresses[number] = self._preset(bank, leaf.ref)
            else:
                homes[leaf.ref] = self._preset(bank, to_word(inputs[leaf.ref].initial))
                self.addresses[number] = homes[leaf.ref][1]
        banks = [self.contents[name] for name in self._fabric.names[: self._fabric.banks]]
        for index, unread in enumerate(inputs):
            if index not in homes:
                emptiest = min(range(len(banks)), key=lambda bank: len(banks[bank]))
                homes[index] = self._preset(emptiest, to_word(unread.initial))
        return [Symbol(each.name, SymbolKind.INPUT, *homes[i]) for i, each in enumerate(inputs)]

    def _lay_temporaries(self) -> None:
        """Reuses a word as soon as its last reader allows."""
        machine, copies = self._fabric.machine, self._placement.copies
        for bank, name in enumerate(self._fabric.names[: self._fabric.banks]):
            stored = np.flatnonzero((copies["place"] == bank) & (copies["link"] != NONE))
            stored = stored[np.argsort(copies["cycle"][stored])]
            taken: list[tuple[int, int]] = []
            addresses = []
            for cycle, last_read in copies[stored][["cycle", "last_read"]].tolist():
                if taken and taken[0][0] <= cycle + OVERWRITE_LEAD:
                    _, address = heapq.heappop(taken)
                else:
                    address = self.words_used[name]
                    self.words_used[name] += 1
                addresses.append(address)
                heapq.heappush(taken, (last_read, address))
            self.addresses[stored] = addresses
        fullest = max(self._fabric.names[: self._fabric.banks], key=self.words_used.__getitem__)
        if (need := self.words_used[fullest]) > machine.bank_words:
            raise TooLargeError(machine, Limit.BANK_WORDS, fullest, need, machine.bank_words)
