"""An AXI4-Lite subordinate, after Arm's IHI 0022."""

from dataclasses import dataclass
from typing import Self

from myhdl import Signal, always, always_comb, block, enum

from voltloom.hdl.buses import Transfer
from voltloom.hdl.wires import Part, Wire, bit, bits
from voltloom.sched.registers import BUS_BITS

MANAGER_DRIVES = frozenset(
    {"awaddr", "awvalid", "wdata", "wstrb", "wvalid", "bready", "araddr", "arvalid", "rready"}
)

_OKAY, _SLVERR = 0, 2
_ALL_BYTES = (1 << BUS_BITS // 8) - 1
_STATE = enum("IDLE", "ACCEPT", "TRANSFER", "RESPOND")


@dataclass(frozen=True, eq=False)
class AxiLite:
    awaddr: Wire
    awvalid: Wire
    awready: Wire
    wdata: Wire
    wstrb: Wire
    wvalid: Wire
    wready: Wire
    bresp: Wire
    bvalid: Wire
    bready: Wire
    araddr: Wire
    arvalid: Wire
    arready: Wire
    rdata: Wire
    rresp: Wire
    rvalid: Wire
    rready: Wire

    @classmethod
    def new(cls, address_bits: int) -> Self:
        widths = {"addr": address_bits, "data": BUS_BITS, "strb": BUS_BITS // 8, "resp": 2}
        kinds = (name[-4:] for name in cls.__annotations__)
        return cls(*(bits(widths[kind]) if kind in widths else bit() for kind in kinds))


@block
def axi_port(clk: Wire, rst: Wire, bus: AxiLite, transfer: Transfer) -> Part:
    """Turns AXI4-Lite transactions into transfers, one at a time.

    Reads and writes take turns when both wait. A write of less than a whole word is answered
    with SLVERR and does nothing. No output depends on an input within a cycle.
    """
    state = Signal(_STATE.IDLE)
    refused = bit()

    @always(clk.posedge)
    def serve() -> None:
        if state == _STATE.IDLE:
            if bus.awvalid and bus.wvalid and not (transfer.write and bus.arvalid):
                state.next = _STATE.ACCEPT
                transfer.write.next = 1
                transfer.address.next = bus.awaddr
                transfer.data.next = bus.wdata
                refused.next = bus.wstrb != _ALL_BYTES
            elif bus.arvalid:
                state.next = _STATE.ACCEPT
                transfer.write.next = 0
                transfer.address.next = bus.araddr
                refused.next = 0
        elif state == _STATE.ACCEPT:
            state.next = _STATE.RESPOND if refused else _STATE.TRANSFER
        elif state == _STATE.TRANSFER:
            if transfer.done:
                state.next = _STATE.RESPOND
                refused.next = transfer.refused
                bus.rdata.next = transfer.reply
        elif (bus.bvalid and bus.bready) or (bus.rvalid and bus.rready):
            state.next = _STATE.IDLE
        if rst:
            state.next = _STATE.IDLE

    @always_comb
    def handshake() -> None:
        bus.awready.next = state == _STATE.ACCEPT and transfer.write
        bus.wready.next = state == _STATE.ACCEPT and transfer.write
        bus.arready.next = state == _STATE.ACCEPT and not transfer.write
        transfer.valid.next = state == _STATE.TRANSFER
        bus.bvalid.next = state == _STATE.RESPOND and transfer.write
        bus.rvalid.next = state == _STATE.RESPOND and not transfer.write
        bus.bresp.next = _SLVERR if refused else _OKAY
        bus.rresp.next = _SLVERR if refused else _OKAY

    return serve, handshake
