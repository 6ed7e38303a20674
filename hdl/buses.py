"""The bundles of wires that run between blocks.

Times are counted from the cycle in which a controller holds an instruction.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from voltloom.hdl.wires import Wire, bit, bits, word
from voltloom.sched.registers import BUS_BITS, AddressMap


@dataclass(frozen=True, eq=False)
class Timing:
    """The phases of a step of N cycles, whose instructions are held in cycles 0 to N - 1."""

    fetch: Wire  # cycles -1 to N - 2
    last: Wire  # cycle N - 2
    enable: Wire  # cycles 0 to N - 1; operators and channels hold still without it
    done: Wire  # cycle N, and during a reset

    @classmethod
    def new(cls) -> Self:
        return cls(bit(), bit(), bit(), bit())


@dataclass(frozen=True, eq=False)
class Write:
    """A write to a memory."""

    valid: Wire
    address: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class Store:
    """An output controller's write to a bank, in cycle 3. `keep` marks a state."""

    valid: Wire
    keep: Wire
    address: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class ReadPort:
    """A read of a bank or channel: the address in cycle 0 (else zero), the word in cycle 3."""

    address: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class SharedPort:
    """A read port that several controllers take turns at."""

    addresses: list[Wire]
    data: Wire

    def client(self, address_bits: int) -> ReadPort:
        self.addresses.append(bits(address_bits))
        return ReadPort(self.addresses[-1], self.data)


@dataclass(frozen=True, eq=False)
class StationPort:
    """A unit's end of a station: a word for its head (else zero), and a tap."""

    head: Wire
    position: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class HostRequest:
    """An access by the host to a unit's memories. Each strobe lasts one cycle."""

    write_program: Wire
    write_data: Wire
    read_data: Wire
    memory: Wire
    address: Wire
    data: Wire

    @classmethod
    def new(cls, addresses: AddressMap) -> Self:
        memory, address = bits(addresses.memory_bits), bits(addresses.word_bits)
        return cls(bit(), bit(), bit(), memory, address, word())


@dataclass(frozen=True, eq=False)
class Report:
    """What a unit tells the host port. The flags are pulses."""

    data: Wire  # five cycles after `read_data`, else zero
    signature: Wire
    flushed: Wire
    diverged: Wire

    @classmethod
    def new(cls) -> Self:
        return cls(word(), bits(BUS_BITS), bit(), bit())


@dataclass(frozen=True, eq=False)
class Transfer:
    """One bus transfer. `valid` stays high until the cycle after `done`."""

    valid: Wire
    write: Wire
    address: Wire
    data: Wire
    done: Wire
    refused: Wire
    reply: Wire

    @classmethod
    def new(cls, address_bits: int) -> Self:
        return cls(bit(), bit(), bits(address_bits), bits(BUS_BITS), bit(), bit(), bits(BUS_BITS))
