"""The step program: operations, number format, target and optimiser."""
