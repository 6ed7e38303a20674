"""The host's access to programs and data, and the division of the address space."""

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import HostRequest, Transfer
from voltloom.hdl.unit_host import REPLY_CYCLES
from voltloom.hdl.wires import Part, Wire, bit, bits, decoder, delay, field, merge, word
from voltloom.program.formats import WORD_BITS
from voltloom.sched.machine import Machine
from voltloom.sched.registers import BUS_BITS, WORD_STRIDE_BITS, AddressMap, Space

_HALF_BIT = WORD_STRIDE_BITS - 1


def _depths(machine: Machine, addresses: AddressMap) -> tuple[int, ...]:
    """The number of words in each region of the address space; 0 where there is no memory."""
    depths = [0] * (1 << addresses.bits - addresses.region_shift)
    for index, (_, unit) in enumerate(machine.named_units):
        programs = addresses.base(Space.PROGRAMS, index, 0) >> addresses.region_shift
        data = addresses.base(Space.DATA, index, 0) >> addresses.region_shift
        for offset, controller in enumerate(unit.controllers):
            depths[programs + offset] = machine.program_depth(controller)
        for offset, name in enumerate(unit.data_memories):
            depths[data + offset] = machine.depth_of(name)
    return tuple(depths)


@block
def memory_access(
    machine: Machine,
    clk: Wire,
    gap: Wire,
    busy: Wire,
    transfer: Transfer,
    registers: Transfer,
    host: HostRequest,
    unit: Wire,
    fetched: list[Wire],
) -> Part:
    """Carries out transfers to the memories, and passes the rest on to `registers`.

    Data moves only between steps, so a transfer may wait for as long as a step takes. Programs
    cannot be read, nor written while the machine is `busy`. Addresses without a word are refused.
    """
    addresses = AddressMap.of(machine)
    depths = _depths(machine, addresses)
    space, region = bits(2), bits(addresses.bits - addresses.region_shift)
    depth = bits(addresses.word_bits + 1)
    arriving, answer = word(), word()
    low_half = bits(BUS_BITS)
    high, allowed, acts, waiting, arrives, answered = (bit() for _ in range(6))

    @always_comb
    def look_up() -> None:
        depth.next = depths[region]

    @always(clk.posedge)
    def check() -> None:
        # A transfer's address is there a cycle before it is valid.
        high.next = transfer.address[_HALF_BIT]
        if concat(False, host.address) >= depth or transfer.address[_HALF_BIT:0] != 0:
            allowed.next = 0
        elif space == Space.PROGRAMS:
            allowed.next = transfer.write and not busy and not transfer.address[_HALF_BIT]
        else:
            allowed.next = 1

    @always_comb
    def wait_for_gap() -> None:
        acts.next = transfer.valid and allowed and not waiting and gap

    @always_comb
    def request() -> None:
        host.write_program.next = acts and space == Space.PROGRAMS
        host.write_data.next = acts and space == Space.DATA and transfer.write and high
        host.read_data.next = acts and space == Space.DATA and not transfer.write and not high
        host.data.next = concat(transfer.data, low_half if high else transfer.data)
        registers.valid.next = transfer.valid and space == Space.REGISTERS
        registers.write.next = transfer.write
        registers.address.next = transfer.address
        registers.data.next = transfer.data

    @always(clk.posedge)
    def hold_halves() -> None:
        waiting.next = transfer.valid and (waiting or host.read_data) and not answered
        if transfer.valid and allowed and space == Space.DATA and transfer.write and not high:
            low_half.next = transfer.data
        answered.next = arrives
        if arrives:
            answer.next = arriving

    @always_comb
    def reply() -> None:
        transfer.refused.next = not allowed
        transfer.reply.next = answer[WORD_BITS:BUS_BITS] if high else answer[BUS_BITS:0]
        if space == Space.REGISTERS:
            transfer.done.next = registers.done
            transfer.refused.next = registers.refused
            transfer.reply.next = registers.reply
        elif not allowed or space == Space.PROGRAMS or transfer.write != high:
            transfer.done.next = 1
        else:
            transfer.done.next = acts if transfer.write else answered

    return (
        field(transfer.address, addresses.span("space"), space),
        field(transfer.address, addresses.span("unit"), unit),
        field(transfer.address, addresses.span("memory"), host.memory),
        field(transfer.address, addresses.span("word"), host.address),
        field(transfer.address, (addresses.bits, addresses.region_shift), region),
        merge(fetched, arriving),
        delay(clk, host.read_data, arrives, REPLY_CYCLES),
        look_up,
        check,
        wait_for_gap,
        request,
        hold_halves,
        reply,
    )


@block
def unit_select(host: HostRequest, unit: Wire, selected: list[HostRequest]) -> Part:
    """Gives the strobes of a request to the unit that it is for."""
    strobes = ("write_program", "write_data", "read_data")
    return [
        decoder(getattr(host, name), unit, [getattr(each, name) for each in selected])
        for name in strobes
    ]
