"""An image: all that a machine must hold to run one program."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from voltloom.program.errors import InputError, suggestion
from voltloom.program.formats import WORD_BITS, Floats
from voltloom.sched.isa import Instruction, WordFormat
from voltloom.sched.machine import Controller, Machine
from voltloom.sched.registers import (
    BUS_BITS,
    BUS_MASK,
    AddressMap,
    Register,
    Space,
    bank_signature,
    merge_signatures,
)

LENGTH, PERIOD = "length", "period"


class Store(NamedTuple):
    """One of a machine's memories. `address` is that of its first word on the host port."""

    name: str
    space: Space
    width: int
    depth: int
    address: int
    controller: Controller | None = None


def stores(machine: Machine) -> dict[str, Store]:
    """Every memory of a machine that an image fills, by name."""
    addresses, found = AddressMap.of(machine), []
    for index, (prefix, unit) in enumerate(machine.named_units):
        for offset, each in enumerate(unit.controllers):
            shape = WordFormat.of(machine, each).bits, machine.program_depth(each)
            base = addresses.base(Space.PROGRAMS, index, offset)
            found.append(Store(f"{prefix}_{each.name}", Space.PROGRAMS, *shape, base, each))
        for offset, name in enumerate(unit.data_memories):
            shape = WORD_BITS, machine.depth_of(name)
            base = addresses.base(Space.DATA, index, offset)
            found.append(Store(f"{prefix}_{name}", Space.DATA, *shape, base))
    found.append(Store(LENGTH, Space.REGISTERS, BUS_BITS, 1, Register.LENGTH))
    found.append(Store(PERIOD, Space.REGISTERS, BUS_BITS, 1, Register.PERIOD))
    return {store.name: store for store in found}


class SymbolKind(StrEnum):
    STATE = "state"
    INPUT = "input"  # or a parameter
    TABLE = "table"


class Symbol(NamedTuple):
    """Where a named value lives: `words` words of a bank or a table, from `word` on."""

    name: str
    kind: SymbolKind
    memory: str
    word: int
    words: int = 1


@dataclass(frozen=True)
class Image:
    """The first words of each memory; the rest do not matter, and are zero in files.

    `symbols` lists the program's states, then its inputs, then its tables, each in its own order.
    `outputs` names the states that a run records.
    """

    machine: Machine
    contents: Mapping[str, tuple[int, ...]]
    symbols: tuple[Symbol, ...] = ()
    outputs: tuple[str, ...] = ()

    @cached_property
    def stores(self) -> Mapping[str, Store]:
        return stores(self.machine)

    @cached_property
    def _by_name(self) -> Mapping[str, Symbol]:
        return {symbol.name: symbol for symbol in self.symbols}

    @property
    def cycles(self) -> int:
        """The cycles that one step takes."""
        return self.contents[LENGTH][0]

    @property
    def period(self) -> int:
        """The cycles from the start of one step of a run to the next."""
        return self.contents[PERIOD][0]

    def paced(self, step_s: float) -> Image:
        """This image, with the period that is nearest to `step_s` at the machine's clock."""
        cycles = step_s * self.machine.clock_hz
        if not (math.isfinite(cycles) and 0 < cycles <= BUS_MASK):
            longest = BUS_MASK / self.machine.clock_hz
            raise InputError(
                f"the step timer cannot count {step_s:g} s; its limit is {longest:.3g} s"
            )
        return dataclasses.replace(
            self, contents={**self.contents, PERIOD: (max(round(cycles), 1),)}
        )

    def symbol(self, name: str) -> Symbol:
        if name not in self._by_name:
            raise InputError(f"no value is named {name!r}{suggestion(name, self._by_name)}")
        return self._by_name[name]

    def address(self, symbol: Symbol) -> int:
        """The byte address of a symbol's first word on the host port."""
        return self.stores[symbol.memory].address + symbol.word * (WORD_BITS // 8)

    def instructions(self, name: str) -> Iterator[tuple[int, Instruction]]:
        """What the named controller issues, and in which cycles."""
        controller = self.stores[name].controller
        if controller is not None:
            yield from WordFormat.of(self.machine, controller).disassemble(self.contents[name])

    @cached_property
    def _kept(self) -> list[list[list[tuple[int, int]]]]:
        """For each unit and each of its banks, the word and the number of each state in it."""
        by_bank = defaultdict(list)
        for number, symbol in enumerate(self.symbols):
            if symbol.kind is SymbolKind.STATE:
                by_bank[symbol.memory].append((symbol.word, number))
        return [
            [sorted(by_bank[f"{prefix}_{bank}"]) for bank in unit.bank_names]
            for prefix, unit in self.machine.named_units
        ]

    def signature(self, states: Floats) -> int:
        """What SIGNATURE reads after a step that leaves these values in the states."""
        words = states.view(np.uint64).tolist()

        def of_bank(kept: list[tuple[int, int]]) -> int:
            return bank_signature((address, words[number]) for address, number in kept)

        return merge_signatures(merge_signatures(map(of_bank, unit)) for unit in self._kept)

    @property
    def program_bits(self) -> int:
        programs = [store for store in self.stores.values() if store.controller]
        return sum(store.width * len(self.contents[store.name]) for store in programs)

    @property
    def uncompressed_program_bits(self) -> int:
        """What the programs would take without block instructions: a word in every cycle."""
        return self.cycles * sum(store.width for store in self.stores.values() if store.controller)


def blank_image(machine: Machine) -> Image:
    """An image whose steps do nothing."""
    return Image(machine, dict.fromkeys(stores(machine), (0,)))
