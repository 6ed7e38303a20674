"""The parts that circuits are made of."""
