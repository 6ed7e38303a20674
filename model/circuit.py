"""A circuit: named components, joined where they name the same node."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from voltloom.program.errors import InputError, Place

if TYPE_CHECKING:
    from voltloom.model.stamps import Stamps


@dataclass(frozen=True)
class Component(ABC):
    """A part of a circuit: parameters, and the equations that `stamp` writes with them.

    Names of components and nodes ignore case. Ground is the node "0", or "gnd".
    """

    name: str
    place: Place | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        for parameter in fields(self):
            value = getattr(self, parameter.name)
            if isinstance(value, float):
                self.require(math.isfinite(value), f"{parameter.name} is {value}")
        self.check()

    def check(self) -> None:  # noqa: B027
        """Refuses parameters that are not physical."""

    def require(self, condition: bool, cause: str) -> None:
        if not condition:
            raise InputError(f"{self.name}: {cause}", self.place)

    @abstractmethod
    def stamp(self, net: Stamps) -> None:
        """Writes this component's equations."""


@dataclass(frozen=True, init=False)
class Circuit:
    """Components with distinct names. Each argument is a component or an iterable of them.

    >>> from voltloom.model.components import Capacitor, Resistor, VoltageSource
    >>> rc = Circuit(
    ...     VoltageSource("V1", "in", "0", 10.0),
    ...     Resistor("R1", "in", "out", 1e3),
    ...     Capacitor("C1", "out", "0", 1e-6),
    ... )
    >>> len(Circuit(rc, Resistor("R2", "out", "0", 1e4)))
    4
    """

    components: tuple[Component, ...]

    def __init__(self, *parts: Component | Iterable[Component]) -> None:
        named: dict[str, Component] = {}
        for part in parts:
            for component in [part] if isinstance(part, Component) else part:
                if first := named.get(component.name.lower()):
                    where = f" at {first.place}" if first.place else ""
                    cause = f"the name {component.name} is already used{where}"
                    raise InputError(cause, component.place)
                named[component.name.lower()] = component
        object.__setattr__(self, "components", tuple(named.values()))

    def __iter__(self) -> Iterator[Component]:
        return iter(self.components)

    def __len__(self) -> int:
        return len(self.components)
