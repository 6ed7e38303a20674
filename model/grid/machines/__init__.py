"""Generators: fixed sources, and synchronous machines with their controls."""

from voltloom.model.grid.machines.options import GeneratorOptions
from voltloom.model.grid.machines.stator import Stator
from voltloom.model.grid.machines.units import generators, stators

__all__ = ["GeneratorOptions", "Stator", "generators", "stators"]
