"""Timing and pin constraints, for each board."""
