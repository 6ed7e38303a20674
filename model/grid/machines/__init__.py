"""Generators: fixed sources, and synchronous machines with their controls."""

from voltloom.model.grid.machines.machine import SynchronousMachine
from voltloom.model.grid.machines.options import GeneratorOptions
from voltloom.model.grid.machines.plant import Exciter, Governor, Plant, Stabiliser
from voltloom.model.grid.machines.stator import Stator
from voltloom.model.grid.machines.units import generators, stators, with_control

__all__ = [
    "Exciter",
    "GeneratorOptions",
    "Governor",
    "Plant",
    "Stabiliser",
    "Stator",
    "SynchronousMachine",
    "generators",
    "stators",
    "with_control",
]
