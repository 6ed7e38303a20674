"""The published machine, and the published case on it."""

from collections import Counter

import pytest

import voltloom
from voltloom.sched.image import stores
from voltloom.sched.machine import Role, load_machine

FRTDS = load_machine("frtds")


def test_the_counts_are_the_published_ones():
    assert len(FRTDS.named_units) == 16
    for _, unit in FRTDS.named_units:
        kinds = Counter(each.kind.value for each in unit.operators)
        assert (kinds["add"], kinds["mul"], kinds["div"]) == (8, 6, 2)
    controllers = [each.owner for _, unit in FRTDS.named_units for each in unit.controllers]
    stations = Counter(owner for owner in controllers if owner.startswith("station"))
    assert list(stations.values()) == [16] * 5


def test_the_lengths_and_latencies_are_the_published_ones():
    assert (FRTDS.channel_length, FRTDS.station_length) == (32, 128)
    assert (FRTDS.latency.add, FRTDS.latency.mul, FRTDS.latency.div) == (7, 5, 10)
    assert (FRTDS.clock_mhz, FRTDS.clock_basis) == (184, "assumed")


@pytest.mark.parametrize(("role", "bits"), [(Role.INPUT, 16), (Role.OUTPUT, 24)])
def test_no_word_is_wider_than_the_published_one(role, bits):
    programs = [each for each in stores(FRTDS).values() if each.controller]
    assert max(each.width for each in programs if each.controller.role is role) <= bits


def test_the_memories_are_no_larger_than_the_published_ones():
    assert sum(each.width * each.depth for each in stores(FRTDS).values()) <= 27_000_000


@pytest.fixture(scope="module")
def ieee14():
    return voltloom.compile("ieee14", machine="frtds").schedule


def test_ieee14_takes_a_quarter_of_the_published_cycles(ieee14):
    assert ieee14.cycles <= 1250


def test_block_instructions_make_its_programs_ten_times_smaller(ieee14):
    assert ieee14.image.uncompressed_program_bits >= 10 * ieee14.image.program_bits


def test_a_bank_has_two_ports(ieee14):
    """The checker and the Verilog allow each one use in a cycle."""
    ports = {name for name in ieee14.busy_cycles if name.startswith("u0_bank0 ")}
    assert ports == {"u0_bank0 read", "u0_bank0 write"}
