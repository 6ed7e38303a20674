"""M cards, with level 1 and VDMOS models: a square-law channel, its resistances and its diodes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from voltloom.model.circuit import Component
from voltloom.model.components import Assembly, Diode, DiodeModel, MosChannel, Resistor
from voltloom.model.spice.fields import Fields
from voltloom.model.spice.models import ModelCard, junction, reading_model
from voltloom.model.spice.words import assignments, require_known
from voltloom.program.errors import InputError

_USED = "level vto vt0 vth0 kp rd rs is n tnom"
_LEVEL_ONE = "tox uo u0 ld w l rsh"
_VDMOS = "theta mtriode rds rb bv ibv eg xti"
_LEFT_OUT = (
    "lambda gamma nsub subshift ksubthres rq rg js "
    "cgs cgdmax cgdmin cjo tt cgso cgdo cgbo cbd cbs cj cjsw"
)
# These only shape what is left out, follow the temperature, or are ratings.
_WITHOUT_EFFECT = (
    "phi nss tpg pb mj mjsw fc a vj m vq nbv tcvth vtotc mu bex texp0 texp1 trd1 trd2 trg1 trg2 "
    "trs1 trs2 trb1 trb2 tksubthres1 tksubthres2 rthjc rthca cthj vds ron qg vgs_max vgd_max "
    "vds_max vgsr_max vgdr_max idr_max rth_ext derating"
)
_KNOWN = f"{_USED} {_LEVEL_ONE} {_VDMOS} {_LEFT_OUT} {_WITHOUT_EFFECT}".split()
_FLAGS = ("nchan", "pchan")

_OPTIONS = ("w", "l", "m", "nrd", "nrs", "temp", "dtemp")
_IGNORED_OPTIONS = ("ad", "as", "pd", "ps", "ic")
_OXIDE_FARADS_PER_M = 3.9 * 8.854e-12
_DEFAULT_SIZE_M = 100e-6


@dataclass(frozen=True)
class _Device:
    """One card's values, for all of its `m` devices together."""

    is_vertical: bool
    p_type: bool
    threshold_v: float
    amperes_per_v2: float
    theta: float
    triode: float
    drain_ohms: float
    source_ohms: float
    shunt_ohms: float
    diode: DiodeModel


def mosfet(fields: Fields) -> Iterator[Component]:
    (drain, gate, source, *others), model, given = _card(fields)
    device, name = _device(model, fields, given), fields.name
    if len(others) > 1 or not (others or device.is_vertical):
        raise InputError("expected a drain, a gate, a source, a bulk and a model's name")
    inner_drain = f"{name}.drain" if device.drain_ohms else drain
    inner_source = f"{name}.source" if device.source_ohms else source
    if device.drain_ohms:
        yield Resistor(f"{name}.rd", drain, inner_drain, device.drain_ohms)
    if device.source_ohms:
        yield Resistor(f"{name}.rs", inner_source, source, device.source_ohms)
    law = device.threshold_v, device.amperes_per_v2, device.p_type, device.theta, device.triode
    outer_ohms = device.drain_ohms + device.source_ohms
    yield MosChannel(f"{name}.channel", inner_drain, inner_source, gate, *law, outer_ohms)

    # A vertical device's diode bypasses Rd and Rs. A lateral one has a diode from its bulk to each.
    bulk = source if device.is_vertical else others[0]
    ends = {"diode": drain if device.is_vertical else inner_drain}
    if bulk.lower() != source.lower() and not device.is_vertical:
        ends["source_diode"] = inner_source
    for part, end in ends.items():
        anode, cathode = (end, bulk) if device.p_type else (bulk, end)
        yield Diode(f"{name}.{part}", anode, cathode, device.diode)
    into_drain = {f"{name}.channel": 1.0, f"{name}.diode": 1.0 if device.p_type else -1.0}
    if device.shunt_ohms:
        yield Resistor(f"{name}.rds", drain, source, device.shunt_ohms)
        into_drain[f"{name}.rds"] = 1.0
    yield Assembly(name, drain, source, into_drain)


def _card(fields: Fields) -> tuple[list[str], str, dict[str, float]]:
    """The nodes, the model's name and the options."""
    fields.rest, named = assignments(fields.rest)
    require_known(named, [*_OPTIONS, *_IGNORED_OPTIONS])
    names = [fields.word("three or four nodes and a model's name") for _ in range(4)]
    while fields.rest.strip():
        names.append(fields.word("a model's name"))
    if names[-1].lower() == "thermal":
        raise InputError("self-heating is not simulated")
    *nodes, model = names[:-1] if names[-1].lower() == "off" and len(names) > 4 else names
    given = {key: fields.scope.number(text) for key, text in named.items() if key in _OPTIONS}
    return [fields.scope.node(node) for node in nodes], model, given


def _device(name: str, fields: Fields, given: Mapping[str, float]) -> _Device:
    settings, count, celsius = fields.scope.settings, fields.count(given), fields.celsius(given)
    _require_square_law(name, fields)
    with reading_model(name, fields.scope, ["nmos", "pmos", "vdmos"], _KNOWN, _FLAGS) as model:
        values, is_vertical = model.values, model.kind == "vdmos"
        if skipped := [key for key in _LEFT_OUT.split() if values.get(key)]:
            names = ", ".join(skipped).upper()
            settings.warn(model.card, f"the MOSFET {name} is simulated without its {names}")
        if celsius != (nominal := values.get("tnom", settings.nominal_celsius)):
            settings.warn(model.card, f"the channel of {name} is simulated as at {nominal:g} °C")
        body = {key: value for key, value in values.items() if key not in ("rs", "js")}
        diode = junction({**body, "rs": values.get("rb", 0.0)}, count, celsius, nominal)
        sheet_ohms = values.get("rsh", 0.0)
        return _Device(
            is_vertical=is_vertical,
            p_type=model.kind == "pmos" or "pchan" in model.flags,
            threshold_v=_threshold(model),
            amperes_per_v2=count * _transconductance(model, given),
            theta=values.get("theta", 0.0) if is_vertical else 0.0,
            triode=values.get("mtriode", 1.0),
            drain_ohms=values.get("rd", sheet_ohms * given.get("nrd", 1.0)) / count,
            source_ohms=values.get("rs", sheet_ohms * given.get("nrs", 1.0)) / count,
            shunt_ohms=values.get("rds", 0.0) / count,
            diode=diode,
        )


def _require_square_law(name: str, fields: Fields) -> None:
    """Before its other parameters are read, since each level has its own."""
    card, owner = fields.scope.model(name)
    level = assignments(card.rest)[1].get("level", "1").split()[0].rstrip(")")
    if owner.number(level) != 1:
        raise InputError(f"the model {name} is of level {level}; only level 1 and VDMOS are read")


def _threshold(model: ModelCard) -> float:
    given = [model.values[key] for key in ("vto", "vt0", "vth0") if key in model.values]
    if model.kind == "vdmos" and not (given and "kp" in model.values):
        raise InputError("a VDMOS model needs Vto and Kp, for which simulators' defaults differ")
    if "nsub" in model.values and not given:
        raise InputError("the threshold is not worked out from NSUB; give VTO")
    return given[0] if given else 0.0


def _transconductance(model: ModelCard, given: Mapping[str, float]) -> float:
    values = model.values
    if model.kind == "vdmos":
        return values["kp"]
    width_m, length_m = (given.get(key, values.get(key, _DEFAULT_SIZE_M)) for key in "wl")
    length_m -= 2 * values.get("ld", 0.0)
    if min(width_m, length_m) <= 0:
        raise InputError("the channel's width and length must be positive")
    mobility = values.get("uo", values.get("u0", 600.0)) * 1e-4  # given in cm²/(V s)
    process = mobility * _OXIDE_FARADS_PER_M / values["tox"] if values.get("tox") else 2e-5
    return values.get("kp", process) * width_m / length_m
