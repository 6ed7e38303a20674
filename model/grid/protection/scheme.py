"""A grid's relays, as one component."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from voltloom.model.circuit import Component
from voltloom.model.forms import Expression


class Protection(NamedTuple):
    """`trips` and `closes` name, for a terminal, the signal that commands its breaker."""

    components: list[Component]
    trips: Mapping[str, str]
    closes: Mapping[str, str]
    probes: Mapping[str, Expression]


def protect(*_: object) -> Protection:
    """Not yet any relays."""
    return Protection([], {}, {}, {})
