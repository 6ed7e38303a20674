"""Numbers as engineers write them: `4.7k`, `4k7`, `100uF`, `25us`."""

import math
import re

from voltloom.program.errors import InputError

# `casefold` turns the micro sign into the Greek letter, and the ohm sign into a small omega.
_MICRO = "\N{GREEK SMALL LETTER MU}"
_OHM = "\N{GREEK SMALL LETTER OMEGA}"

_EXPONENTS = {"t": 12, "g": 9, "meg": 6, "k": 3, "m": -3, "u": -6, _MICRO: -6}
_EXPONENTS |= {"n": -9, "p": -12, "f": -15, "r": 0, "": 0}
_METRES_PER_MIL = 25.4e-6

_DIGITS = r"(?P<digits>[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))(?:e(?P<exponent>[+-]?[0-9]{1,4}))?"
_SCALE = rf"meg|[tgkmu{_MICRO}npf]"
_SECONDS = "s|secs?|seconds?"

# SPICE ignores any letters after the scale, and so reads the slip `1O0k` as 1. Only units pass.
_UNIT = (
    rf"[va](?:dc|ac|rms|pp|pk|p)?|volts?|amps?|amperes?|ohms?|r|{_OHM}|mhos?|siemens|"
    rf"f|fd|farads?|h|hy|henrys?|henries|hz|hertz|w|watts?|va|deg|degrees?|c|{_SECONDS}"
)

_NUMBER = re.compile(rf"{_DIGITS}(?P<scale>mil|{_SCALE}|)(?:{_UNIT})?")
_SCALE_AS_POINT = re.compile(rf"([+-]?[0-9]+)({_SCALE}|r)([0-9]+)(?:{_UNIT})?")
_TIME = re.compile(rf"{_DIGITS}\s*(?P<scale>[mu{_MICRO}npf]|)(?:{_SECONDS})?")


def parse_number(text: str) -> float:
    """A SPICE number, correctly rounded. Case is ignored, so `M` is milli and `F` is femto.

    >>> parse_number("200n"), parse_number("1MegOhm"), parse_number("4k7")
    (2e-07, 1000000.0, 4700.0)
    """
    folded = text.casefold()
    if match := _NUMBER.fullmatch(folded):
        return _scaled(text, *match.groups())
    if match := _SCALE_AS_POINT.fullmatch(folded):
        whole, scale, fraction = match.groups()
        return _scaled(text, f"{whole}.{fraction}", None, scale)
    raise InputError(f"{text!r} is not a number{_comma_hint(text)}")


def is_number(text: str) -> bool:
    """Whether the text has the form of a SPICE number."""
    folded = text.casefold()
    return bool(_NUMBER.fullmatch(folded) or _SCALE_AS_POINT.fullmatch(folded))


def parse_time(text: str) -> float:
    """A time in seconds, from `25us`, `0.2s`, `200n` or `1e-6`. It is never negative."""
    match = _TIME.fullmatch(text.strip().casefold())
    if match is None:
        hint = _comma_hint(text) or "; write it like 25us, 0.2s or 1e-6"
        raise InputError(f"{text!r} is not a time{hint}")
    seconds = _scaled(text, *match.groups())
    if seconds < 0:
        raise InputError(f"the time {text!r} is negative")
    return seconds


def _scaled(text: str, digits: str, exponent: str | None, scale: str) -> float:
    if scale == "mil":
        return _scaled(text, digits, exponent, "") * _METRES_PER_MIL
    # One conversion rounds once; 200 * 1e-9 is not 200e-9.
    value = float(f"{digits}e{int(exponent or 0) + _EXPONENTS[scale]}")
    if math.isinf(value):
        raise InputError(f"the number {text!r} is too large")
    return value


def _comma_hint(text: str) -> str:
    if re.match(r"[+-]?\d+,\d", text):
        return f"; write a decimal point, not a comma: {text.replace(',', '.', 1)}"
    return ""
