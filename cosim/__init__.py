"""Running the generated Verilog under cocotb, against the reference."""
