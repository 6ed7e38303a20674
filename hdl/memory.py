"""Memories that start from an image file.

MyHDL cannot express `$readmemh`, so each has a Verilog template beside its MyHDL model.
"""

from myhdl import always, block

from voltloom.hdl.buses import Write
from voltloom.hdl.wires import Part, Wire


@block
def ram(depth: int, clk: Wire, write: Write, reads: Wire | None, address: Wire, data: Wire) -> Part:
    """Block RAM with one port to write and one, registered, to read: always, or while `reads`.

    It starts as the file {IMAGE, ".mem"}. A read of the word being written is undefined.
    """
    write_valid, write_address, write_data = write.valid, write.address, write.data
    top_bit, top_word = len(data) - 1, depth - 1  # noqa: F841
    reading = 1 if reads is None else reads
    words = [0] * (1 << len(address))

    @always(clk.posedge)
    def access() -> None:
        if reading:
            data.next = words[address]
        if write_valid:
            words[write_address] = int(write_data)

    data.driven = "reg"
    return access


ram.verilog_code = """\
(* no_rw_check, ramstyle = "no_rw_check" *) reg [$top_bit:0] words [0:$top_word];

initial $$readmemh({IMAGE, ".mem"}, words);

always @(posedge $clk) begin
    if ($write_valid) words[$write_address] <= $write_data;
    if ($reading) $data <= words[$address];
end
"""


@block
def setting(clk: Wire, write: Wire, data: Wire, value: Wire) -> Part:
    """A register that starts as the one word of the file {IMAGE, ".mem"}. It has no reset."""
    top_bit = len(value) - 1  # noqa: F841

    @always(clk.posedge)
    def store() -> None:
        if write:
            value.next = data

    value.driven = "wire"
    return store


setting.verilog_code = """\
reg [$top_bit:0] words [0:0];

initial $$readmemh({IMAGE, ".mem"}, words);

always @(posedge $clk) if ($write) words[0] <= $data;

assign $value = words[0];
"""
