"""The compute array in MyHDL, and its export as Verilog."""
