"""Vector groups as IEC 60076-1 writes them, and how their shifts spread through a grid."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from voltloom.model.grid.equipment.data import Connection
from voltloom.model.grid.grid import BusKind, Grid
from voltloom.model.topology import listed
from voltloom.program.errors import InputError

HOURS = 12
HOUR_DEGREES = 30.0

_GROUP = re.compile(r"(YN|Y|D)(YN|Y|D)(\d\d?)(?:(YN|Y|D)(\d\d?))?")


def parse_group(text: str) -> list[tuple[Connection, int]]:
    """Each winding's connection, and the hours by which it lags the first.

    >>> [(connection.value, clock) for connection, clock in parse_group("YNyn0d11")]
    [('YN', 0), ('YN', 0), ('D', 11)]
    """
    match = _GROUP.fullmatch(text.upper().replace(" ", ""))
    if not match:
        raise ValueError(f"{text!r} is not a group of Y, YN and D such as Dyn11, Yd1 or YNyn0d1")
    first = Connection(match[1])
    group = [(first, 0)]
    for letters, number in zip(match.groups()[1::2], match.groups()[2::2], strict=True):
        if letters:
            group.append((Connection(letters), clock := int(number)))
            mixed = (first is Connection.DELTA) != (letters == Connection.DELTA.value)
            if clock >= HOURS or clock % 2 != mixed:
                wanted = "odd" if mixed else "even"
                raise ValueError(
                    f"in {text}, the clock number {clock} must be {wanted} and below 12"
                )
    return group


class _Link(NamedTuple):
    """The way to a `bus` that lags by `hours`."""

    name: str
    bus: int
    hours: int


def bus_lags(grid: Grid, shifts: Mapping[str, Mapping[int, int]]) -> dict[int, int]:
    """The hours by which each bus comes to lag, when its island's slack bus stays where it is.

    `shifts` has the hours that each transformer adds at each of its buses.
    """
    links = defaultdict[int, list[_Link]](list)
    lines = {b.name: {b.from_bus: 0, b.to_bus: 0} for b in grid.branches}
    for name, hours in {**lines, **shifts}.items():
        for near in hours:
            links[near] += [_Link(name, far, hours[far] - hours[near]) for far in hours]
    lags: dict[int, int] = {}
    passed: dict[int, frozenset[str]] = {}  # the shifting transformers on the way to each bus
    for root in sorted(grid.buses, key=lambda bus: bus.kind is not BusKind.SLACK):
        if root.number in lags:
            continue
        lags[root.number], passed[root.number] = 0, frozenset()
        pending = deque([root.number])
        while pending:
            near = pending.popleft()
            for name, far, step in links[near]:
                lag, way = (lags[near] + step) % HOURS, passed[near] | ({name} if step else set())
                if far not in lags:
                    lags[far], passed[far] = lag, way
                    pending.append(far)
                elif lags[far] != lag:
                    raise _disagreement(name, way ^ passed[far] or way, lags[far] - lag)
    return lags


def _disagreement(closing: str, shifting: frozenset[str], hours: int) -> InputError:
    degrees = HOUR_DEGREES * min(hours % HOURS, -hours % HOURS)
    return InputError(
        f"vector groups leave {degrees:g} degrees round the loop through "
        f"{listed(sorted(shifting | {closing}))}; every way between two buses must shift alike"
    )
