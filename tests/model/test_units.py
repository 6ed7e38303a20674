import pytest

from voltloom.model.units import parse_number, parse_time
from voltloom.program.errors import InputError


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("200n", 200e-9),
        ("4.7u", 4.7e-6),
        ("4.7\N{MICRO SIGN}F", 4.7e-6),
        ("4.7\N{GREEK SMALL LETTER MU}", 4.7e-6),
        ("1M", 1e-3),
        ("0.001MEGOHM", 1e3),
        ("2k\N{OHM SIGN}", 2e3),
        ("1F", 1e-15),
        ("2A", 2.0),
        ("10Vdc", 10.0),
        ("-.5e-3k", -0.5),
        ("+5.", 5.0),
        ("4k7", 4700.0),
        ("2R2", 2.2),
        ("100R", 100.0),
        ("1mil", 25.4e-6),
    ],
)
def test_numbers_are_correctly_rounded(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize(
    "text", ["", "k", "1O0", "1O", "1kk", "1.2.3", "1e", "1_000", "nan", "inf", "1e999", "1.5k3"]
)
def test_a_garbled_number_is_refused(text):
    with pytest.raises(InputError):
        parse_number(text)


def test_a_decimal_comma_gets_its_remedy():
    with pytest.raises(InputError, match=r"decimal point.*1\.5k"):
        parse_number("1,5k")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("25us", 25e-6), ("0.2s", 0.2), ("200n", 200e-9), ("1 ms", 1e-3), ("1e-6", 1e-6), ("0", 0)],
)
def test_times(text, seconds):
    assert parse_time(text) == seconds


@pytest.mark.parametrize("text", ["fast", "-1ms", "5V", "1min", "50Hz", "0,2s", ""])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(InputError):
        parse_time(text)
