"""Which breakers and fault points a grid gets, and the components that they are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from voltloom.model.changes import Change
from voltloom.model.circuit import Component
from voltloom.model.grid.grid import Grid
from voltloom.model.grid.options import options_by_name
from voltloom.model.grid.switchgear.arc import Insulation
from voltloom.model.grid.switchgear.breaker import Breaker, BreakerOptions
from voltloom.model.grid.switchgear.events import Event
from voltloom.model.grid.switchgear.fault import FaultPoint, PointOnWave
from voltloom.model.grid.switchgear.indicators import Indicators
from voltloom.model.grid.switchgear.patrol import patrolled
from voltloom.model.grid.terminals import Base, Kind, Terminal, Terminals, phases_of, terminals_of
from voltloom.program.errors import InputError, Place, suggestion, written_at

ALL = "all"

_MIDDLE = 0.5

_PARAMETER = re.compile(r"(trip|close|fault|resistance|inception|position)\((.+?)(\.[abcg])?\)")

_Times = defaultdict[str, list[float]]


@dataclass
class Layout:
    """Switchgear, gathered from the names that a study mentions.

    Each `switched` terminal has a breaker and a fault point. So do `buses` have a fault point,
    and the lines in `along`, at that fraction of their length.
    """

    grid: Grid
    switched: set[str] = field(default_factory=set)
    buses: set[int] = field(default_factory=set)
    along: dict[str, float] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._terminals = terminals_of(self.grid)
        self._numbers = {bus.name: bus.number for bus in self.grid.buses}
        self._ends = defaultdict[str, list[Terminal]](list)
        for terminal in self._terminals.values():
            self._ends[terminal.equipment].append(terminal)
        self._parts_at, self._touches_at = _Times(list), _Times(list)

    def add(self, name: str) -> None:
        """Equipment, one of its ends, a bus, `LINE.along`, or all but loads and such places."""
        if name == ALL:
            self.buses.update(self._numbers.values())
            self.switched.update(t.name for t in self._terminals.values() if t.kind != Kind.LOAD)
        elif name in self._numbers or name.endswith(".along"):
            self._point(name, None)
        else:
            self._breakers(name)

    def provide(self, parameter: str) -> list[str]:
        """Adds the switchgear that has this parameter, if any could. Gives what the name means.

        A command to a whole branch means one at each end.
        """
        if match := _PARAMETER.fullmatch(parameter.lower()):
            verb, name, pole = match.groups("")
            with suppress(InputError):  # the program's own names make a better suggestion
                if verb in ("trip", "close"):
                    return [f"{verb}({at.name}{pole})" for at in self._breakers(name)]
                self._point(f"{name}.along" if verb == "position" else name, None)
        return [parameter]

    def play(self, events: Iterable[tuple[Event, Place | None]]) -> None:
        """Adds the switchgear that these events name, and makes them happen."""
        faults = defaultdict[str, list[Event]](list)
        settings: list[tuple[float, str, float, Place | None]] = []
        for event, place in sorted(events, key=lambda each: each[0].at):
            with written_at(place):
                if event.fault is not None:
                    faults[self._point(event.fault, event.position)].append(event)
                    if event.position is not None:
                        line = event.fault.removesuffix(".along")
                        self._move(line, event.at, event.position, place)
                elif event.set is not None and event.to is not None:
                    settings.append((event.at, event.set, event.to, place))
                else:
                    self._operate(event)
        for at_s, parameter, value, place in settings:  # after the faults, which say where they are
            self.changes += [Change(at_s, name, value, place) for name in self.provide(parameter)]
        for point, listed in faults.items():
            for event, later in zip(listed, [*listed[1:], None], strict=True):
                self.changes += event.fault_changes(point, later)

    def components(
        self,
        terminals: Terminals,
        options: Mapping[str, BreakerOptions],
        trips: Mapping[str, str],
        closes: Mapping[str, str],
    ) -> list[Component]:
        """The switchgear, after what it needs beside it."""
        switched = [terminal for terminal in terminals.values() if terminal.switched]
        own = options_by_name(options, terminals, "breaker", BreakerOptions())
        breakers = [
            Breaker(
                f"{at.name}.breaker",
                at,
                own[at.name],
                trips.get(at.name),
                closes.get(at.name),
                self._parts_at,
                self._touches_at,
            )
            for at in switched
        ]
        beside: list[Component] = [Insulation(f"{t.name}.air", t.nodes, t.base) for t in switched]
        bases = {bus.number: Base.of(self.grid, bus) for bus in self.grid.buses}
        points = list(self._points(switched))
        faults = [FaultPoint(f"{p}.fault", p, bases[bus], f"bus{bus}.wave") for p, bus in points]
        faults, patrols = patrolled(faults, {change.name for change in self.changes})
        beside += [Insulation(f"bus{n}.air", phases_of(f"bus{n}"), bases[n]) for n in bases]
        for bus in sorted({bus for _, bus in points}):
            nodes = phases_of(f"bus{bus}")
            beside.append(PointOnWave(f"bus{bus}.wave", nodes[0], bases[bus]))
        watched: list[Breaker | FaultPoint] = [
            *breakers,
            *(point for point in faults if not point.patrolled),
        ]
        flags = {signal: flag for each in watched for signal, flag in each.flags.items()}
        return [*beside, *breakers, *faults, *patrols, Indicators("switchgear", flags)]

    def _points(self, switched: Iterable[Terminal]) -> Iterator[tuple[str, int]]:
        """Each fault point, and the bus whose voltage times it."""
        yield from ((f"bus{bus}", bus) for bus in sorted(self.buses))
        yield from ((terminal.name, terminal.bus) for terminal in switched)
        yield from ((f"{line}.along", self._ends[line][0].bus) for line in self.along)

    def _move(self, line: str, at_s: float, position: float, place: Place | None) -> None:
        """Only a single pi section has a point that can move, so a needless move is left out."""
        name = f"position({line})"
        if position != self.along[line] or any(change.name == name for change in self.changes):
            self.changes.append(Change(at_s, name, position, place))

    def _operate(self, event: Event) -> None:
        times = self._parts_at if event.close is None else self._touches_at
        for terminal in self._breakers(event.open or event.close or ""):
            for phase in event.connections:
                times[f"{terminal.name}.{phase}"].append(event.at)

    def _breakers(self, name: str) -> list[Terminal]:
        found = self._named(name)
        self.switched.update(terminal.name for terminal in found)
        return found

    def _named(self, name: str) -> list[Terminal]:
        if name in self._terminals:
            return [self._terminals[name]]
        if name in self._ends:
            return self._ends[name]
        if name in self._numbers:
            raise InputError(f"{name} has no breaker of its own; name the equipment that is on it")
        known = [*self._ends, *self._terminals, *self._numbers]
        if (turned := re.sub(r"^branch(\d+)_(\d+)", r"branch\2_\1", name)) in known:
            known = [turned]
        raise InputError(f"nothing in service is named {name}{suggestion(name, known)}")

    def _point(self, name: str, position: float | None) -> str:
        """Adds the fault point that this name means, and gives its own name."""
        if position is not None or name.endswith(".along"):
            line = name.removesuffix(".along")
            ends = [] if line in self._numbers else self._named(line)
            if len(ends) != 2 or ends[0].kind is not Kind.LINE:
                raise InputError(f"a fault can have a position only along a line; {line} is none")
            self.along.setdefault(line, position or _MIDDLE)
            return f"{line}.along"
        if name in self._numbers:
            self.buses.add(self._numbers[name])
        elif len(ends := self._breakers(name)) > 1:
            places = " or ".join(end.name for end in ends)
            hint = ", or give a position" if ends[0].kind is Kind.LINE else ""
            raise InputError(f"say where the fault on {name} is: write {places}{hint}")
        return name
