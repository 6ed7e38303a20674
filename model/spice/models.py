"""`.model` cards for diodes and switches."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from voltloom.model.components import DiodeModel, Segment, SwitchModel
from voltloom.model.spice.blocks import reading
from voltloom.model.spice.cards import Card
from voltloom.model.spice.scope import NOMINAL_CELSIUS, Scope
from voltloom.model.spice.words import require_known, words
from voltloom.program.errors import InputError

_KELVIN_AT_ZERO = 273.15
_VOLTS_PER_KELVIN = 8.617333262e-5  # k/q

# Ratings, part numbers and noise: none of them changes a waveform.
_LABELS = "mfg type iave vpk ipk irms diss pn kf af level fv_max bv_max id_max pd_max te_max"

_JUNCTION = "is js rs n bv ibv ib eg xti tnom tref area"
_IDEAL = "ron roff vfwd vrev rrev"
_CHARGE = "cjo cj0 cj cjp cjsw tt"
_CHARGE_SHAPE = "vj pb m mj fc fcs php mjsw cta ctc ctp tpb tphp tm1 tm2 ttt1 ttt2"
_SECOND_ORDER = (
    "isr nr ikf ik ikr jsw nbv ibvl nbvl tbv1 tbv2 tcv trs trs1 trs2 tikf "
    "epsilon revepsilon ilimit revilimit"
)
_DIODE = frozenset(f"{_JUNCTION} {_IDEAL} {_CHARGE} {_CHARGE_SHAPE} {_SECOND_ORDER}".split())


@dataclass(frozen=True)
class DiodeLaw:
    """A junction, or LTspice's idealised `segments` with `off_ohms` across them."""

    model: DiodeModel
    segments: tuple[Segment, ...] = ()
    off_ohms: float | None = None


class ModelCard(NamedTuple):
    """A model's type, its parameters, and those of its words that take no value."""

    card: Card
    kind: str
    values: dict[str, float]
    flags: set[str]


@contextmanager
def reading_model(
    name: str,
    scope: Scope,
    kinds: Collection[str],
    known: Collection[str],
    flags: Collection[str] = (),
) -> Iterator[ModelCard]:
    """Errors within the `with` are the model's card's."""
    card, owner = scope.model(name)
    with reading(card, f"model {name}"):
        _, *items = words(card.rest)
    kind = items.pop(0).lower() if items else "none"
    if kind not in kinds:
        wanted = " or ".join(kinds).upper()
        raise InputError(f"the model {name} is of type {kind.upper()}, not {wanted}")
    raised = {item.lower() for item in items if item.lower() in flags}
    items = [item for item in items if item.lower() not in flags]
    with reading(card, f"model {name}"):
        keys = [key.lower() for key in items[::2]]
        require_known(keys, [*known, *_LABELS.split()])
        if len(items) % 2:
            raise InputError(f"{items[-1]} has no value")
        texts = zip(keys, items[1::2], strict=True)
        values = {key: owner.number(text) for key, text in texts if key in known}
        yield ModelCard(card, kind, values, raised)


def diode_law(name: str, scope: Scope, area: float, celsius: float) -> DiodeLaw:
    with reading_model(name, scope, ["d"], _DIODE) as (card, _, values, _):
        if skipped := [key for key in f"{_CHARGE} {_SECOND_ORDER}".split() if values.get(key)]:
            names = ", ".join(skipped).upper()
            scope.settings.warn(card, f"the diode {name} is simulated without its {names}")
        area *= values.get("area", 1.0)
        if min(area, values.get("n", 1.0)) <= 0:
            raise InputError("the area and N must be positive")
        if values.keys().isdisjoint(_IDEAL.split()):
            return DiodeLaw(junction(values, area, celsius, scope.settings.nominal_celsius))
        on_ohms = values.get("ron", 1.0)
        segments = [Segment(values.get("vfwd", 0.0), on_ohms / area)]
        if "vrev" in values:
            segments.append(Segment(-abs(values["vrev"]), values.get("rrev", on_ohms) / area))
        off_ohms = values["roff"] / area if "roff" in values else None
        return DiodeLaw(DiodeModel(), tuple(segments), off_ohms)


def junction(
    values: Mapping[str, float], area: float, celsius: float, nominal_celsius: float
) -> DiodeModel:
    """The law at a temperature. `DiodeModel` is at 27 degrees, so N carries the ratio."""
    kelvin = celsius + _KELVIN_AT_ZERO
    measured_kelvin = values.get("tnom", values.get("tref", nominal_celsius)) + _KELVIN_AT_ZERO
    if min(kelvin, measured_kelvin) <= 0:
        raise InputError("a temperature is below absolute zero")
    emission, ratio = values.get("n", 1.0), kelvin / measured_kelvin
    gap = values.get("eg", 1.11) / (_VOLTS_PER_KELVIN * kelvin)
    growth = ((ratio - 1) * gap + values.get("xti", 3.0) * math.log(ratio)) / emission
    return DiodeModel(
        saturation_a=values.get("is", values.get("js", 1e-14)) * area * math.exp(min(growth, 700)),
        emission=emission * (kelvin / (NOMINAL_CELSIUS + _KELVIN_AT_ZERO)),
        series_ohms=values.get("rs", 0.0) / area,
        breakdown_v=abs(values.get("bv", 0.0)) or None,
        breakdown_a=values.get("ibv", values.get("ib", 0.0)) or 1e-3,
    )


def switch_model(name: str, scope: Scope, control: str) -> SwitchModel:
    """The model of a switch whose `control` is "v" or "i"."""
    kinds = ["sw", "vswitch"] if control == "v" else ["csw", "iswitch"]
    threshold, hysteresis, on, off = (control + key for key in ("t", "h", "on", "off"))
    known = ["ron", "roff", threshold, hysteresis, on, off]
    with reading_model(name, scope, kinds, known) as (card, kind, values, _):
        on_ohms = values.get("ron", 1.0)
        is_gradual = kind == kinds[1] and threshold not in values
        if not (is_gradual or on in values or off in values):
            level, band = values.get(threshold, 0.0), values.get(hysteresis, 0.0)
            return SwitchModel(on_ohms, values.get("roff", 1e12), level, band)
        # PSpice's switch turns gradually between two levels, and may close on the lower one.
        closed, opened = values.get(on, 1.0 if control == "v" else 1e-3), values.get(off, 0.0)
        level, off_ohms = (closed + opened) / 2, values.get("roff", 1e6)
        scope.settings.warn(card, f"the switch {name} turns at once at {level:g}, not gradually")
        if closed < opened:
            return SwitchModel(off_ohms, on_ohms, level)
        return SwitchModel(on_ohms, off_ohms, level)
