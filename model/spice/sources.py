"""What a V or an I card follows, with SPICE's defaults for the values that it leaves out."""

import math
from collections.abc import Mapping, Sequence

from voltloom.model.components import Drive, Exponential, PiecewiseLinear, Pulse, Sine
from voltloom.model.spice.cards import Card
from voltloom.model.spice.scope import Scope
from voltloom.model.spice.words import listed
from voltloom.program.errors import InputError

_SHAPES = ("sin", "sine", "pulse", "exp", "pwl")
_OTHER_ANALYSES = ("ac", "acmag", "acphase", "distof1", "distof2")
_UNSUPPORTED = ("sffm", "am", "trnoise", "trrandom", "file", "wavefile", "repeat", "external")

DRIVE_KEYWORDS = frozenset({"dc", *_SHAPES, *_OTHER_ANALYSES, *_UNSUPPORTED})
PWL_KEYWORDS = frozenset({"r", "td"})


def read_drive(groups: Mapping[str, list[str]], card: Card, scope: Scope) -> Drive:
    """A source's value, from the words after each of its keywords."""
    for keyword in groups:
        if keyword in _UNSUPPORTED:
            raise InputError(f"{keyword.upper()} is not supported; use SIN, PULSE, PWL, EXP or a B")
        if keyword in _OTHER_ANALYSES:
            _padded(keyword, groups[keyword], scope, least=0, most=2)
    if groups[""] and "dc" in groups:
        raise InputError("the DC value is given twice")
    (level,) = _padded("dc", groups[""] or groups.get("dc", []), scope, least=0, most=1)
    shapes = [keyword for keyword in groups if keyword in _SHAPES]
    match shapes:
        case []:
            return level
        case ["pulse"]:
            return _pulse(groups["pulse"], card, scope)
        case ["exp"]:
            return _exponential(groups["exp"], scope)
        case ["pwl"]:
            return _piecewise_linear(groups, scope)
        case [sine]:
            return _sine(groups[sine], scope)
    raise InputError(f"a source follows one waveform, not {' and '.join(shapes).upper()}")


def _padded(shape: str, texts: Sequence[str], scope: Scope, least: int, most: int) -> list[float]:
    """The values, with zeros for those left out: SPICE takes both to ask for the default."""
    values = [scope.number(text) for text in texts]
    if not least <= len(values) <= most:
        span = f"{least} to {most} values" if most > 1 else "one value"
        raise InputError(f"{shape.upper()} takes {span}, not {len(values)}")
    return values + [0.0] * (most - len(values))


def _sine(texts: Sequence[str], scope: Scope) -> Sine:
    offset, amplitude, hertz, delay_s, damping, degrees = _padded("sin", texts, scope, 2, 6)
    if not (hertz or scope.settings.stop_s):
        raise InputError("SIN needs a frequency when there is no .tran to take one from")
    return Sine(offset, amplitude, hertz or 1 / scope.settings.stop_s, delay_s, damping, degrees)


def _pulse(texts: Sequence[str], card: Card, scope: Scope) -> Pulse:
    values = _padded("pulse", texts, scope, 2, 8)
    initial, pulsed, delay_s, rise_s, fall_s, width_s, period_s, count = values
    if count < 0 or not count.is_integer():
        raise InputError(f"the number of pulses must be whole, not {count:g}")
    is_triangle = bool(period_s and not width_s and (rise_s or fall_s))
    if is_triangle:
        remark = "a pulse width of 0 is read as 0, where ngspice 41 would hold the pulse high"
        scope.settings.warn(card, remark)
    rise_s, fall_s = rise_s or scope.settings.step_s, fall_s or scope.settings.step_s
    # SPICE's default width and period are the stop time, which `--stop` may move.
    width_s, period_s = width_s or (0.0 if is_triangle else math.inf), period_s or math.inf
    return Pulse(initial, pulsed, delay_s, rise_s, fall_s, width_s, period_s, int(count) or None)


def _exponential(texts: Sequence[str], scope: Scope) -> Exponential:
    initial, pulsed, rise_at_s, rise_s, fall_at_s, fall_s = _padded("exp", texts, scope, 2, 6)
    step_s = scope.settings.step_s
    if not (step_s or (rise_s and fall_at_s and fall_s)):
        raise InputError("EXP needs all its times when .tran gives no step to take them from")
    rise_at_s = rise_at_s or step_s
    fall_at_s = fall_at_s or rise_at_s + step_s
    return Exponential(initial, pulsed, rise_at_s, rise_s or step_s, fall_at_s, fall_s or step_s)


def _piecewise_linear(groups: Mapping[str, list[str]], scope: Scope) -> PiecewiseLinear:
    texts = listed(groups["pwl"])
    if not texts or len(texts) % 2:
        raise InputError(f"PWL takes pairs of a time and a value, not {len(texts)} numbers")
    points: list[tuple[float, float]] = []
    for time, value in zip(texts[::2], texts[1::2], strict=True):
        since_s = points[-1][0] if points and time.startswith("+") else 0.0  # LTspice's form
        points.append((since_s + scope.number(time), scope.number(value)))
    (repeat_s,) = _padded("r", groups.get("r", ["-1"]), scope, least=0, most=1)
    (delay_s,) = _padded("td", groups.get("td", []), scope, least=0, most=1)
    return PiecewiseLinear(tuple(points), repeat_s if repeat_s >= 0 else None, delay_s)
