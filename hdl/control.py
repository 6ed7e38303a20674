"""The control and status registers. `voltloom.sched.registers` is their map."""

from myhdl import always, always_comb, block, concat

from voltloom.hdl.buses import Report, Timing, Transfer
from voltloom.hdl.hierarchy import Library
from voltloom.hdl.memory import setting
from voltloom.hdl.timer import step_timer
from voltloom.hdl.unit_host import merge_signatures
from voltloom.hdl.wires import Part, Wire, bit, bits, connect, field, merge, register
from voltloom.sched.registers import BUS_BITS, Register, Status

_OFFSET_BITS = max(Register).bit_length()
_, _OVERRUN, _FLUSHED, _DIVERGED = (flag.bit_length() - 1 for flag in Status)
_HALF_BITS, _COUNT_BITS = BUS_BITS // 2, BUS_BITS * 2


@block
def control(
    library: Library,
    identity: int,
    clk: Wire,
    rst: Wire,
    transfer: Transfer,
    report: list[Report],
    timing: Timing,
    busy: Wire,
    fault: Wire,
) -> Part:
    """The registers, and the step timer that they govern.

    A reset stops the run, and clears the flags and the count. LENGTH and PERIOD keep their values.
    """
    offset = bits(_OFFSET_BITS)
    length, period, cycles, steps, merged, signature, status, count_high = (
        bits(BUS_BITS) for _ in range(8)
    )
    count = bits(_COUNT_BITS)
    run, single, active, settled, overrun, flushed, diverged = (bit() for _ in range(7))
    writing, sets_length, sets_period, known = (bit() for _ in range(4))
    identity_high, identity_low = divmod(identity, 1 << _HALF_BITS)  # MyHDL widens large numbers
    address_bits = len(transfer.address) - 2

    @always_comb
    def decode() -> None:
        known.next = transfer.address[address_bits:_OFFSET_BITS] == 0

    @always_comb
    def strobe() -> None:
        writing.next = transfer.valid and transfer.write and known

    @always_comb
    def derive() -> None:
        sets_length.next = writing and offset == Register.LENGTH
        sets_period.next = writing and offset == Register.PERIOD
        single.next = steps != 0 and not status[_DIVERGED]
        busy.next = active or run or steps != 0
        fault.next = status[_OVERRUN] or status[_FLUSHED] or status[_DIVERGED]

    @always(clk.posedge)
    def command() -> None:
        if single and not active:
            steps.next = steps - 1
        if writing and offset == Register.STEPS:
            steps.next = transfer.data
        if writing and offset == Register.RUN:
            run.next = transfer.data[0]
        if rst or status[_DIVERGED]:
            steps.next = 0
            run.next = 0

    @always(clk.posedge)
    def record() -> None:
        if writing and offset == Register.STATUS:
            status.next = status & ~transfer.data
        if overrun:
            status.next[_OVERRUN] = 1
        if flushed:
            status.next[_FLUSHED] = 1
        if diverged:
            status.next[_DIVERGED] = 1
        if settled and not status[_DIVERGED]:
            count.next = count + 1
        if transfer.valid and offset == Register.COUNT_LOW:
            count_high.next = count[_COUNT_BITS:BUS_BITS]
        if rst or (writing and offset == Register.COUNT_LOW):
            count.next = 0
        if rst:
            status.next = 0

    @always_comb
    def answer() -> None:
        transfer.refused.next = not known
        transfer.reply.next = 0
        if offset == Register.STATUS:
            transfer.reply.next = concat(status[BUS_BITS:1], busy)
        elif offset == Register.RUN:
            transfer.reply.next[0] = run
        elif offset == Register.STEPS:
            transfer.reply.next = steps
        elif offset == Register.LENGTH:
            transfer.reply.next = length
        elif offset == Register.PERIOD:
            transfer.reply.next = period
        elif offset == Register.COUNT_LOW:
            transfer.reply.next = count[BUS_BITS:0]
        elif offset == Register.COUNT_HIGH:
            transfer.reply.next = count_high
            transfer.refused.next = transfer.write or not known
        elif offset == Register.MACHINE:
            transfer.reply.next[BUS_BITS:_HALF_BITS] = identity_high
            transfer.reply.next[_HALF_BITS:0] = identity_low
            transfer.refused.next = transfer.write or not known
        elif offset == Register.CYCLES:
            transfer.reply.next = cycles
            transfer.refused.next = transfer.write or not known
        elif offset == Register.SIGNATURE:
            transfer.reply.next = signature
            transfer.refused.next = transfer.write or not known
        else:
            transfer.refused.next = 1

    stored = {"clk": clk, "data": transfer.data}
    return (
        field(transfer.address, (_OFFSET_BITS, 0), offset),
        connect(transfer.valid, transfer.done),
        merge([each.flushed for each in report], flushed),
        merge([each.diverged for each in report], diverged),
        merge_signatures([each.signature for each in report], merged),
        register(clk, merged, signature),
        library.instance(
            "length_setting", setting, "length", write=sets_length, value=length, **stored
        ),
        library.instance(
            "period_setting", setting, "period", write=sets_period, value=period, **stored
        ),
        library.instance(
            "timer",
            step_timer,
            clk=clk,
            rst=rst,
            length=length,
            period=period,
            run=run,
            single=single,
            timing=timing,
            active=active,
            settled=settled,
            overrun=overrun,
            cycles=cycles,
        ),
        decode,
        strobe,
        derive,
        command,
        record,
        answer,
    )
