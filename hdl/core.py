"""The whole machine, and its Verilog."""

import dataclasses

from myhdl import always, block

from voltloom.hdl.axi import AxiLite, axi_port
from voltloom.hdl.buses import HostRequest, Report, SharedPort, StationPort, Timing, Transfer
from voltloom.hdl.channel import channel
from voltloom.hdl.control import control
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory_access import memory_access, unit_select
from voltloom.hdl.unit import compute_unit
from voltloom.hdl.wires import Part, Wire, bit, bits, word
from voltloom.sched.isa import index_bits
from voltloom.sched.machine import Machine
from voltloom.sched.registers import AddressMap, machine_id

DEFAULT_PREFIX = "voltloom"
_STRETCH_BITS = 4


@block
def core(
    library: Library,
    machine: Machine,
    clk: Wire,
    rst: Wire,
    s_axil: AxiLite,
    busy: Wire,
    fault: Wire,
) -> Part:
    """A Voltloom compute array behind an AXI4-Lite port.

    IMAGE is the start of the image files' paths, usually a folder with its closing slash. `rst`
    is synchronous and active high; hold it for 8 cycles. It stops the machine and leaves the
    memories alone. `busy` is STATUS's BUSY, and `fault` is any of its sticky flags.
    """
    addresses = AddressMap.of(machine)
    timing, host, unit_index = Timing.new(), HostRequest.new(addresses), bits(addresses.unit_bits)
    transfer, registers = Transfer.new(addresses.bits), Transfer.new(addresses.bits)
    units = machine.named_units
    reports = [Report.new() for _ in units]
    requests = [
        dataclasses.replace(host, write_program=bit(), write_data=bit(), read_data=bit())
        for _ in units
    ]
    taps = [[SharedPort.new() for _ in units] for _ in range(machine.stations)]
    position_bits = index_bits(machine.station_length)
    ends = [
        [StationPort(word(), station[index].client(position_bits)) for station in taps]
        for index in range(len(units))
    ]
    reset = bit()
    parts = [
        _stretch(clk, rst, reset),
        library.instance("axi", axi_port, clk=clk, rst=reset, bus=s_axil, transfer=transfer),
        library.instance(
            "memories",
            memory_access,
            machine=machine,
            clk=clk,
            gap=timing.gap,
            busy=busy,
            transfer=transfer,
            registers=registers,
            host=host,
            unit=unit_index,
            fetched=[each.data for each in reports],
        ),
        unit_select(host, unit_index, requests),
        library.instance(
            "control",
            control,
            "",
            library=library,
            identity=machine_id(machine),
            clk=clk,
            rst=reset,
            transfer=registers,
            report=reports,
            timing=timing,
            busy=busy,
            fault=fault,
        ),
    ]
    for (name, unit), ports, request, report in zip(units, ends, requests, reports, strict=True):
        shared = {"library": library, "machine": machine, "clk": clk, "timing": timing}
        own = {"unit": unit, "station": ports, "host": request, "report": report}
        parts.append(library.instance(name, compute_unit, f"{name}_", **shared, **own))
    for index, station in enumerate(zip(*ends, strict=True)):
        heads = [end.head for end in station]
        wires = {"clk": clk, "waking": timing.waking, "head": heads, "tap": taps[index]}
        parts.append(library.instance(f"station{index}", channel, **wires))
    return parts


@block
def _stretch(clk: Wire, rst: Wire, reset: Wire) -> Part:
    """Makes a reset last until the instructions that were under way have run out."""
    left = bits(_STRETCH_BITS)

    @always(clk.posedge)
    def count() -> None:
        reset.next = rst or left != 0
        if rst:
            left.next = (1 << _STRETCH_BITS) - 1
        elif left != 0:
            left.next = left - 1

    return count


def verilog(machine: Machine, prefix: str = DEFAULT_PREFIX) -> dict[str, str]:
    """The text of each Verilog file by name. The last holds the top module, `<prefix>_core`."""
    library = Library(prefix)
    bus = AxiLite.new(AddressMap.of(machine).bits)
    pins = {"clk": bit(), "rst": bit(), "s_axil": bus, "busy": bit(), "fault": bit()}
    library.define(core, has_images=True, library=library, machine=machine, **pins)
    return library.files
