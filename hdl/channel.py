"""The buffer channel, which is also the body of an exchange station."""

from __future__ import annotations

from myhdl import always, always_comb, block

from voltloom.hdl.buses import SharedPort
from voltloom.hdl.wires import Part, Wire, delay, like, merge, word


@block
def channel(clk: Wire, enable: Wire, head: list[Wire], tap: list[SharedPort]) -> Part:
    """Behaves as a shift register: a word enters at position 0, and moves one place each clock.

    It is built as a ring in LUT RAM, which costs a twentieth as much for each tap. The words of
    `head` are ORed together, as are the positions asked of one tap. Without `enable` it holds
    still. It has no reset, and a position that nothing has reached yet is undefined.
    """
    newest = like(tap[0].addresses[0])
    ring = [word() for _ in range(1 << len(newest))]
    entering = word()

    @always(clk.posedge)
    def shift() -> None:
        if enable:
            ring[newest].next = entering
            newest.next = newest + 1

    return merge(head, entering), shift, [_tap(clk, ring, newest, port) for port in tap]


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

    return merge(port.addresses, asked), delay(clk, asked, position, 2), locate, read
