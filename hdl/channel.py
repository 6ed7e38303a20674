"""The buffer channel, which is also the body of an exchange station."""

from myhdl import always, always_comb, block

from voltloom.hdl.buses import SharedPort
from voltloom.hdl.wires import Part, Wire, bit, delay, like, merge, pick, replica, word


@block
def channel(clk: Wire, waking: Wire, head: list[Wire], tap: list[SharedPort]) -> Part:
    """Behaves as a shift register: a word enters at position 0, and moves one place each clock.

    It is built as a ring in LUT RAM, which costs a twentieth as much for each tap. The words of
    `head` are ORed together. It holds still from the cycle after `waking` falls. It has no reset,
    and a position that nothing has reached yet is undefined.
    """
    newest = like(tap[0].address[0])
    ring = [word() for _ in range(1 << len(newest))]
    entering, enable = word(), bit()

    @always(clk.posedge)
    def shift() -> None:
        if enable:
            ring[newest].next = entering
            newest.next = newest + 1

    taps = [_tap(clk, ring, newest, port) for port in tap]
    return replica(clk, waking, enable), merge(head, entering), shift, taps


@block
def _tap(clk: Wire, ring: list[Wire], newest: Wire, port: SharedPort) -> Part:
    asked, position, slot = like(newest), like(newest), like(newest)
    data = port.data

    @always(clk.posedge)
    def locate() -> None:
        slot.next = newest - position

    @always_comb
    def read() -> None:
        data.next = ring[slot]

    return pick(port.valid, port.address, asked), delay(clk, asked, position, 2), locate, read
