"""The SPICE netlist reader."""
