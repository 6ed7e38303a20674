"""The instruction set: what the words of a controller's program mean.

A word's top bit tells an instruction (1) from a block (0). An instruction takes one cycle. A
block stands for `count` cycles that follow from the instruction before it. Field widths follow
from the machine.

    instruction  1 | fields, the address last
    block        0 | kind (2 bits) | count
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from voltloom.sched.machine import Controller, Machine, Role

ADDER_MODE_BITS = 4
BLOCK_KIND_BITS = 2
NARROWEST_WORD_BITS = 9
"""Leaves a block room for a useful count, and costs no more block RAM than a narrower word."""


class AdderMode(IntEnum):
    """What an adder does with its operands. All but two are the operation of the same name."""

    ADD = 0
    SUBTRACT = 1
    SUBTRACT_REVERSED = 2  # b - a, so that either operand can come from either side
    FLOOR = 3
    LESS = 4
    LESS_EQUAL = 5
    EQUAL = 6
    COPY = 7  # a
    MINIMUM = 8
    MAXIMUM = 9
    GATE = 10
    UNLESS = 11
    NEGATE = 12
    ABSOLUTE = 13
    EXPONENT = 14
    POWER = 15


class Action(IntEnum):
    """What an output controller does. One that cannot load needs a single bit for it."""

    STORE = 0  # from a position of the channel to a bank
    KEEP = 1  # a store of a state: under the format's rule, and counted in the signature
    LOAD = 2  # from a bank to the head of the channel, in place of the operator's result


class BlockKind(IntEnum):
    """What a block does in each of its cycles."""

    STOP = 0  # nothing; with a count of 0, until the step ends
    REPEAT = 1  # the last instruction again
    INCREMENT = 2  # the last instruction, one address up
    DECREMENT = 3  # the last instruction, one address down


class Operand(NamedTuple):
    """An input controller's instruction. For a channel, the address is a position."""

    source: int
    address: int


class Move(NamedTuple):
    """An output controller's instruction."""

    action: int
    bank: int
    position: int
    address: int


class Mode(NamedTuple):
    """An adder's instruction. It stays in force until the next."""

    mode: int


class Access(NamedTuple):
    """A table's instruction. `region` is the base of an aligned block plus half its size."""

    write: int
    region: int


Instruction = Operand | Move | Mode | Access
_STRIDES = {BlockKind.REPEAT: 0, BlockKind.INCREMENT: 1, BlockKind.DECREMENT: -1}
_KINDS = {stride: kind for kind, stride in _STRIDES.items()}


def index_bits(count: int) -> int:
    """The bits of a field that picks one of `count` things."""
    return max(count - 1, 1).bit_length()


@dataclass(frozen=True)
class WordFormat:
    """The words of one controller: its kind of instruction, and the width of each field."""

    instruction: type[Instruction]
    widths: tuple[int, ...]

    @classmethod
    def of(cls, machine: Machine, controller: Controller) -> WordFormat:
        choice = index_bits(len(controller.reach))
        position = index_bits(machine.length_of(controller.owner))
        address = index_bits(machine.bank_words)
        if controller.role is Role.INPUT:
            reads_banks = any(name.startswith("bank") for name in controller.reach)
            return cls(Operand, (choice, max(address if reads_banks else 0, position)))
        if controller.role is Role.OUTPUT:
            action = index_bits(len(Action) if controller.loads else Action.LOAD)
            return cls(Move, (action, choice, position, address))
        if controller.owner.startswith("table"):
            return cls(Access, (1, index_bits(machine.table_words)))
        return cls(Mode, (ADDER_MODE_BITS,))

    @property
    def payload_bits(self) -> int:
        return sum(self.widths)

    @property
    def bits(self) -> int:
        return max(1 + self.payload_bits, NARROWEST_WORD_BITS)

    @property
    def count_bits(self) -> int:
        return self.bits - 1 - BLOCK_KIND_BITS

    def span(self, field: str) -> tuple[int, int]:
        """A field's bits in the payload, as MyHDL slices them: one past the top, and the bottom."""
        index = self.instruction._fields.index(field)
        return sum(self.widths[index:]), sum(self.widths[index + 1 :])

    def pack(self, instruction: Instruction) -> int:
        payload = 0
        for value, width in zip(instruction, self.widths, strict=True):
            if value >> width:
                raise ValueError(f"{instruction} does not fit fields of {self.widths} bits")
            payload = payload << width | value
        return payload

    def unpack(self, payload: int) -> Instruction:
        fields = []
        for width in reversed(self.widths):
            fields.append(payload & ((1 << width) - 1))
            payload >>= width
        return self.instruction._make(reversed(fields))

    def block(self, word: int) -> tuple[BlockKind, int] | None:
        """The kind and count of a block, or None if the word is an instruction."""
        if word >> (self.bits - 1):
            return None
        return BlockKind(word >> self.count_bits), word & ((1 << self.count_bits) - 1)

    def assemble(self, timed: Iterable[tuple[int, Instruction]]) -> tuple[int, ...]:
        """The program that issues each instruction in its cycle. Cycles must ascend."""
        longest = (1 << self.count_bits) - 1
        words: list[int] = []
        now, last = 0, None
        for cycle, instruction in timed:
            payload = self.pack(instruction)
            if self.instruction is Mode and payload == last:
                continue
            # A STOP's kind is 0, so its word is its count.
            words += [min(cycle - start, longest) for start in range(now, cycle, longest)]
            kind = None if last is None else _KINDS.get(payload - last)
            before = self.block(words[-1]) if words else None
            if kind is None:
                words.append(1 << (self.bits - 1) | payload)
            elif before is not None and before[0] is kind and before[1] < longest:
                words[-1] += 1
            else:
                words.append(kind << self.count_bits | 1)
            now, last = cycle + 1, payload
        return (*words, 0)

    def disassemble(self, words: Iterable[int]) -> Iterator[tuple[int, Instruction]]:
        """Each instruction that a program issues, with its cycle."""
        mask = (1 << self.payload_bits) - 1
        cycle = payload = 0
        for word in words:
            kind, count = self.block(word) or (None, 1)
            if count == 0:
                return
            if kind is not BlockKind.STOP:
                for offset in range(count):
                    payload = (word if kind is None else payload + _STRIDES[kind]) & mask
                    yield cycle + offset, self.unpack(payload)
            cycle += count
