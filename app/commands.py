"""The parameters that make a fault, or command a breaker, while a grid runs."""

from collections.abc import Collection

from voltloom.program.errors import InputError, suggestion

_PHASES = "abc"


class Switchboard:
    """A program's fault points and breakers, as the names of its values show them."""

    def __init__(self, names: Collection[str]) -> None:
        self._points = _between(names, "fault(", ".g)")
        self._breakers = _between(names, "closed(", ".a)")

    def fault(
        self,
        point: str,
        phases: str,
        resistance: float,
        angle: float | None,
        position: float | None,
    ) -> dict[str, float]:
        from voltloom.model.grid.switchgear import Event
        from voltloom.program.tables import check_table

        keys = {"phases": phases, "resistance": resistance, "angle": angle, "position": position}
        event = check_table(Event, {"at": 0, "fault": point, **keys}, lambda _: None)
        line = point.strip().lower().removesuffix(".along")
        found = self._point(point if position is None else f"{line}.along")
        values = {change.name: change.value for change in event.fault_changes(found, None)}
        return values if position is None else {f"position({line})": position} | values

    def clear(self, point: str) -> dict[str, float]:
        along = f"{point.strip().lower()}.along"
        found = along if along in self._points else self._point(point)
        return {f"fault({found}.{each})": 0.0 for each in f"{_PHASES}g"}

    def commands(self, verb: str, name: str, poles: str) -> list[str]:
        """Those of a breaker's poles, or of the poles at all ends of a piece of equipment."""
        name, chosen = name.strip().lower(), sorted(set(poles.lower()))
        if not chosen or not set(chosen) <= set(_PHASES):
            raise InputError(f"a breaker's poles are a, b and c, not {poles!r}")
        found = [each for each in self._breakers if name in (each, each.partition(".")[0])]
        if not found:
            raise _absent("breaker", name, self._breakers)
        return [f"{verb}({breaker}.{pole})" for breaker in found for pole in chosen]

    def _point(self, name: str) -> str:
        if (name := name.strip().lower()) in self._points:
            return name
        if ends := [each for each in self._points if each.startswith(f"{name}.")]:
            raise InputError(f"say where the fault on {name} is: {' or '.join(ends)}")
        raise _absent("fault point", name, self._points)


def _between(names: Collection[str], start: str, end: str) -> list[str]:
    framed = [name for name in names if name.startswith(start) and name.endswith(end)]
    return [name[len(start) : -len(end)] for name in framed]


def _absent(what: str, name: str, known: Collection[str]) -> InputError:
    cause = f"the case has no {what} named {name}: a study's `switchgear` lists those it has"
    return InputError(f"{cause}{suggestion(name, known)}")
