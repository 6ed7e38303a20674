"""The bundles of wires that run between blocks.

Times are counted from the cycle in which a controller asks for a word.
"""

from dataclasses import dataclass
from typing import Self

from voltloom.hdl.wires import Wire, bit, bits, word
from voltloom.sched.registers import BUS_BITS, AddressMap


@dataclass(frozen=True, eq=False)
class Timing:
    """The phases of a step of N cycles, whose instructions take effect in cycles 0 to N - 1."""

    play: Wire  # cycles -5 to N - 7, which is how far ahead the sequencers fetch
    gap: Wire  # from N - 3 to the next step's -3; the host may ask for data
    waking: Wire  # cycles -1 to N - 2; a cycle later it enables operators and channels
    ending: Wire  # cycle N, and during a reset; a cycle later the signatures are taken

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
    """An output controller's write to a bank, in cycle 4. `keep` marks a state.

    Unless `passes` is high too, the word is written as zero.
    """

    valid: Wire
    passes: Wire
    keep: Wire
    address: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class ReadPort:
    """A read of a bank or a channel: the address in cycle 0, and the word in cycle 3."""

    valid: Wire
    address: Wire
    data: Wire


@dataclass(frozen=True, eq=False)
class SharedPort:
    """A read port that several controllers take turns at."""

    valid: list[Wire]
    address: list[Wire]
    data: Wire

    @classmethod
    def new(cls) -> Self:
        return cls([], [], word())

    def client(self, address_bits: int) -> ReadPort:
        self.valid.append(bit())
        self.address.append(bits(address_bits))
        return ReadPort(self.valid[-1], self.address[-1], self.data)


@dataclass(frozen=True, eq=False)
class StationPort:
    """A unit's end of a station: a word for its head (else zero), and a tap."""

    head: Wire
    tap: ReadPort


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

    data: Wire  # seven cycles after `read_data`, else zero
    signature: Wire
    flushed: Wire
    diverged: Wire

    @classmethod
    def new(cls) -> Self:
        return cls(word(), bits(BUS_BITS), bit(), bit())


@dataclass(frozen=True, eq=False)
class Transfer:
    """One bus transfer. `valid` rises a cycle after the rest, and falls after `done`."""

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
