"""Real-time simulation of power systems and power electronics for FPGAs."""
