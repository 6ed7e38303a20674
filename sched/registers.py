"""The register map of the AXI4-Lite host port, and the signature that it reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from voltloom.sched.isa import index_bits
from voltloom.sched.machine import Machine

BUS_BITS = 32
BUS_MASK = (1 << BUS_BITS) - 1
WORD_STRIDE_BITS = 3
"""Every word of every memory takes eight bytes of the address space."""

STEP_GAP_CYCLES = 9
"""Between steps that STEPS asks for, so that none starts after one that has diverged."""

SIGNATURE_ROTATION = 7


class Space(IntEnum):
    """The top two bits of an address."""

    REGISTERS = 0
    PROGRAMS = 1  # write-only, and only while no step runs
    DATA = 2  # low half first; writing the high half stores, reading the low half fetches


class Register(IntEnum):
    """Byte addresses in the register space."""

    MACHINE = 0x00  # the first 32 bits of the machine's hash
    STATUS = 0x04  # see `Status`; writing a 1 clears a sticky flag
    RUN = 0x08  # while 1, a step starts every PERIOD cycles
    STEPS = 0x0C  # steps still to take, unpaced; write a number to take them
    LENGTH = 0x10  # cycles that a step takes; part of the image
    PERIOD = 0x14  # cycles in one step of real time; part of the image
    COUNT_LOW = 0x18  # steps completed without diverging; any write clears the count
    COUNT_HIGH = 0x1C  # as it was when COUNT_LOW was last read
    CYCLES = 0x20  # cycles for which the array was enabled in the last step
    SIGNATURE = 0x24  # of all the states that the last step stored


class Status(IntFlag):
    """The bits of STATUS. All but BUSY are sticky."""

    BUSY = 1  # a step is running or is due
    OVERRUN = 2  # a step was due before the one before it had ended
    FLUSHED = 4  # an operator met a subnormal, so software may have other bits
    DIVERGED = 8  # a state left the format's range; no further step starts


@dataclass(frozen=True)
class AddressMap:
    """The fields of an address, from the top: space, unit, memory, word, byte."""

    unit_bits: int
    memory_bits: int
    word_bits: int

    @classmethod
    def of(cls, machine: Machine) -> AddressMap:
        most = max(max(len(unit.controllers), len(unit.data_memories)) for unit in machine.units)
        programs = (machine.program_depth(c) for unit in machine.units for c in unit.controllers)
        deepest = max(machine.bank_words, machine.table_words, *programs)
        return cls(index_bits(len(machine.named_units)), index_bits(most), index_bits(deepest))

    @property
    def bits(self) -> int:
        return 2 + self.unit_bits + self.memory_bits + self.word_bits + WORD_STRIDE_BITS

    @property
    def region_shift(self) -> int:
        """The lowest bit of the fields that pick a memory."""
        return self.word_bits + WORD_STRIDE_BITS

    def span(self, field: str) -> tuple[int, int]:
        """A field's bits, as MyHDL slices them: one past the top, and the bottom."""
        low = WORD_STRIDE_BITS
        widths = {"word": self.word_bits, "memory": self.memory_bits, "unit": self.unit_bits}
        for name, width in widths.items():
            if name == field:
                return low + width, low
            low += width
        return self.bits, low

    def base(self, space: Space, unit: int, memory: int) -> int:
        """The byte address of a memory's first word."""
        region = (space << self.unit_bits | unit) << self.memory_bits | memory
        return region << self.region_shift


def machine_id(machine: Machine) -> int:
    """What the MACHINE register of this machine reads."""
    return int(machine.digest[: BUS_BITS // 4], 16)


def _rotate(value: int, places: int) -> int:
    return (value << places | value >> (BUS_BITS - places)) & BUS_MASK


def bank_signature(kept: Iterable[tuple[int, int]]) -> int:
    """The signature of one bank's (address, word) stores of states, in the order they happen.

    Rotating and adding mixes carries in, so that like errors in two states do not cancel.
    """
    signature = 0
    for address, word in kept:
        folded = (word ^ word >> BUS_BITS ^ address) & BUS_MASK
        signature = (_rotate(signature, SIGNATURE_ROTATION) + folded) & BUS_MASK
    return signature


def merge_signatures(signatures: Iterable[int]) -> int:
    """Merges the signatures of a unit's banks, or of the machine's units."""
    merged = 0
    for index, signature in enumerate(signatures):
        merged ^= _rotate(signature, index % BUS_BITS)
    return merged
