"""Element cards. The first letter of a name says which kind it is."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from voltloom.model.circuit import Component
from voltloom.model.components import (
    BehaviouralCurrent,
    Capacitor,
    Coupling,
    CurrentSource,
    CurrentSwitch,
    Diode,
    Inductor,
    LosslessLine,
    NonlinearCapacitor,
    Resistor,
    Switch,
    TwoTerminal,
    VoltageSource,
)
from voltloom.model.components.pieces import Points
from voltloom.model.spice.code_models import code_model
from voltloom.model.spice.controlled import behavioural, controlled
from voltloom.model.spice.curves import REACH, SensedInductor, charge_points, flux_points
from voltloom.model.spice.fields import Fields
from voltloom.model.spice.formulas import Current, Operation, Voltage, operate
from voltloom.model.spice.mathematics import multiply
from voltloom.model.spice.models import diode_law, switch_model
from voltloom.model.spice.mosfets import mosfet
from voltloom.model.spice.sources import DRIVE_KEYWORDS, PWL_KEYWORDS, read_drive
from voltloom.model.spice.words import listed, words
from voltloom.program.elementary import divide
from voltloom.program.errors import InputError

MAX_COUPLED = 16

_NOT_SIMULATED = {
    "j": "a junction FET",
    "n": "a compiled Verilog-A device",
    "o": "a lossy transmission line",
    "p": "a coupled transmission line",
    "q": "a bipolar transistor",
    "u": "a distributed RC line or a digital part",
    "y": "a lossy transmission line",
    "z": "a MESFET or an IGBT",
}
_PARASITICS = ("rser", "rpar", "cpar", "lser")
_RATINGS = ("v", "irms", "ipk", "mfg", "pn", "type", "tol", "pwr", "noisy", "ac", "bv_max")


def read_element(fields: Fields) -> list[Component]:
    """The components that one card stands for."""
    letter = fields.card.text[0].lower()
    if letter in _NOT_SIMULATED:
        hint = "; a switch (S) can stand for one that only switches" if letter in "jqz" else ""
        raise InputError(f"{_NOT_SIMULATED[letter]} cannot be simulated{hint}")
    if letter not in _READERS:
        raise InputError("this is not an element, a statement or a comment")
    return list(_READERS[letter](fields))


def _resistor(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    ohms = fields.scope.term(fields.value("resistance", ("r", "resistance")))
    given = fields.options("m", "scale", "temp", "dtemp", "tc1", "tc2", "tc", ignored=_RATINGS)
    scale = _scale(fields, given) / fields.count(given)
    if isinstance(ohms, float):
        yield Resistor(fields.name, a, b, ohms * scale)
    else:
        amperes = Operation(divide, (Voltage(a, b), operate(multiply, ohms, scale)))
        yield BehaviouralCurrent(fields.name, a, b, amperes)


def _capacitor(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    is_charge = fields.assigns("q")
    text = fields.value("capacitance", ("c", "cap", "capacitance", "q"))
    value = fields.scope.term(text, {"x": Voltage(a, b)} if is_charge else {})
    given = _storage_options(fields)
    scale, ic = _scale(fields, given) * fields.count(given), given.get("ic")
    if isinstance(value, float) and not is_charge:
        yield from _with_parasitics(Capacitor(fields.name, a, b, value * scale, ic), given)
        return
    points = _scaled(fields, charge_points(value, a, b, is_slope=not is_charge), scale, "V")
    yield from _with_parasitics(NonlinearCapacitor(fields.name, a, b, points, ic), given)


def _inductor(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    is_flux = fields.assigns("flux")
    text = fields.value("inductance", ("l", "inductance", "flux"))
    value = fields.scope.term(text, {"x": Current(fields.name)} if is_flux else {})
    given = _storage_options(fields)
    scale, count, ic = _scale(fields, given), fields.count(given), given.get("ic")
    ohms = given.pop("rser", 0.0) / count
    if isinstance(value, float) and not is_flux:
        core = Inductor(fields.name, a, b, value * (scale / count), ic, ohms)
        yield from _with_parasitics(core, given)
        return
    if count != 1:
        raise InputError("m is not supported on an inductor that saturates; scale its expression")
    curve, sensed = flux_points(value, is_slope=not is_flux)
    points = _scaled(fields, curve, scale, "A")
    saturable = SensedInductor(fields.name, a, b, points, ic, ohms, sensed=sensed)
    yield from _with_parasitics(saturable, given)


def _scaled(fields: Fields, points: Points, scale: float, unit: str) -> Points:
    (low, _), *_, (high, _) = points
    if min(-low, high) < REACH:
        span = f"from {low:.3g} {unit} to {high:.3g} {unit}"
        remark = f"{fields.card.name} follows its expression {span}, and is linear beyond"
        fields.scope.settings.warn(fields.card, remark)
    return tuple((x, scale * y) for x, y in points)


def _storage_options(fields: Fields) -> dict[str, float]:
    scaling = ("m", "scale", "temp", "dtemp", "tc1", "tc2", "tc")
    given = fields.options("ic", *scaling, *_PARASITICS, ignored=_RATINGS)
    if "ic" in given and not fields.scope.settings.uic:
        fields.scope.settings.warn(fields.card, "ic= has no effect unless .tran says uic")
    return given


def _scale(fields: Fields, given: Mapping[str, float]) -> float:
    rise = fields.celsius(given) - fields.scope.settings.nominal_celsius
    drift = (given.get("tc1", 0.0) + given.get("tc2", 0.0) * rise) * rise
    return given.get("scale", 1.0) * (1 + drift)


def _with_parasitics(core: TwoTerminal, given: Mapping[str, float]) -> Iterator[Component]:
    """LTspice's series and parallel parts, as components named after their element."""
    name, count, end = core.name, Fields.count(given), core.b
    if ohms := given.get("rpar"):
        yield Resistor(f"{name}.rpar", core.a, core.b, ohms / count)
    if farads := given.get("cpar"):
        yield Capacitor(f"{name}.cpar", core.a, core.b, farads * count)
    ohms, henries = given.get("rser", 0.0) / count, given.get("lser", 0.0) / count
    if henries:
        end = f"{name}.inner"
        yield Inductor(f"{name}.lser", end, core.b, henries, series_ohms=ohms)
    elif ohms:
        end = f"{name}.inner"
        yield Resistor(f"{name}.rser", end, core.b, ohms)
    yield replace(core, b=end)


def _coupling(fields: Fields) -> Iterator[Component]:
    items = words(fields.rest)
    if not 2 <= len(items) - 1 <= MAX_COUPLED:
        raise InputError(f"expected 2 to {MAX_COUPLED} inductors, and their coupling")
    inductors = [fields.scope.element(name) for name in items[:-1]]
    k = fields.scope.number(items[-1])
    for index, first in enumerate(inductors):
        for second in inductors[index + 1 :]:
            pair = f".{first}.{second}" if len(inductors) > 2 else ""
            yield Coupling(fields.name + pair, first, second, k)


def _independent(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    is_voltage = fields.card.text[0] in "vV"
    extras = ("rser", "cpar") if is_voltage else ("m",)
    timing = PWL_KEYWORDS if "pwl" in fields.rest.lower() else ()
    groups = fields.groups({*DRIVE_KEYWORDS, *timing, *extras})
    given = fields.singles(groups, extras)
    drive = read_drive(groups, fields.card, fields.scope)
    if fields.count(given) != 1:
        raise InputError("m is not supported on a source; scale its values")
    if is_voltage:
        yield from _with_parasitics(VoltageSource(fields.name, a, b, drive), given)
    else:
        yield CurrentSource(fields.name, a, b, drive)


def _diode(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    model = fields.word("a model's name")
    # `off` and `ic` are hints for SPICE's first iteration.
    groups = fields.groups(("area", "m", "temp", "dtemp", "ic", "off"))
    groups["area"] = [*groups.get("area", []), *groups[""], *groups.get("off", [])] or ["1"]
    given = fields.singles(groups, ("area", "m", "temp", "dtemp", "ic"))
    law = diode_law(model, fields.scope, given["area"] * fields.count(given), fields.celsius(given))
    yield Diode(fields.name, a, b, law.model, law.segments)
    if law.off_ohms:
        yield Resistor(f"{fields.name}.roff", a, b, law.off_ohms)


def _switch(fields: Fields) -> Iterator[Component]:
    a, b, plus, minus = fields.nodes(4)
    model = switch_model(fields.word("four nodes and a model's name"), fields.scope, "v")
    yield Switch(fields.name, a, b, plus, minus, model, _starts_on(fields))


def _current_switch(fields: Fields) -> Iterator[Component]:
    a, b = fields.nodes(2)
    sensed = fields.scope.element(fields.word("the source that it senses"))
    model = switch_model(fields.word("a model's name"), fields.scope, "i")
    yield CurrentSwitch(fields.name, a, b, sensed, model, _starts_on(fields))


def _starts_on(fields: Fields) -> bool:
    groups = fields.groups(("on", "off"))
    fields.require_nothing([word for group in groups.values() for word in group])
    return "on" in groups


def _line(fields: Fields) -> Iterator[Component]:
    a, b, far_a, far_b = fields.nodes(4)
    keywords = ("z0", "zo", "td", "f", "nl")
    groups = fields.groups((*keywords, "ic"))
    fields.require_nothing(groups[""])
    if any(fields.scope.number(text) for text in listed(groups.get("ic", []))):
        raise InputError("initial conditions on a line are not supported")
    given = fields.singles(groups, keywords)
    ohms = given.get("z0", given.get("zo"))
    if ohms is None or not ("td" in given or given.get("f")):
        raise InputError("a line needs Z0, and either TD or F")
    delay_s = given["td"] if "td" in given else given.get("nl", 0.25) / given["f"]
    yield LosslessLine(fields.name, a, b, far_a, far_b, ohms, delay_s)


_READERS: Mapping[str, Callable[[Fields], Iterator[Component]]] = {
    "a": code_model,
    "b": behavioural,
    "c": _capacitor,
    "d": _diode,
    **dict.fromkeys("efgh", controlled),
    **dict.fromkeys("iv", _independent),
    "k": _coupling,
    "l": _inductor,
    "m": mosfet,
    "r": _resistor,
    "s": _switch,
    "t": _line,
    "w": _current_switch,
}
