"""Circuits: components, readers, equations and the methods that turn them into programs."""

from voltloom.model.case import Case, GivenConditions, OperatingPoint, SteadyState
from voltloom.model.circuit import Circuit, Component
from voltloom.model.forms import Context, Scope
from voltloom.model.stamps import Stamps

__all__ = [
    "Case",
    "Circuit",
    "Component",
    "Context",
    "GivenConditions",
    "OperatingPoint",
    "Scope",
    "Stamps",
    "SteadyState",
]
