import tomllib

import pytest
from relay_bench import Bench, radial

from voltloom.flow.cases import load_case
from voltloom.flow.prepare import prepare
from voltloom.model.grid.protection import relay_settings
from voltloom.program import InputError


def listed(folder, text="[protection]"):
    return tomllib.loads(relay_settings(load_case(radial(folder, text))))["protection"]["relays"]


def test_zone_1_stops_short_of_a_series_capacitor_which_has_a_differential(tmp_path):
    relays = listed(tmp_path)
    assert relays["branch1_2.from"]["zone1"] == 0.8
    assert relays["branch2_7.from"]["zone1"] == pytest.approx(0.8 * (0.10 - 0.03) / 0.10)
    assert relays["branch7_3"]["line_differential"]
    assert "distance" not in relays["branch7_3.from"]


def test_the_earth_loops_follow_the_zero_sequence_of_the_study(tmp_path):
    relays = listed(tmp_path, "lines.branch1_2 = {r0_r1 = 4.0, x0_x1 = 4.0}\n[protection]")
    assert relays["branch1_2.to"]["k0"] == [1.0, 0.0]


def test_an_end_overrides_its_line_and_that_the_whole(tmp_path):
    text = """[protection]
        zone2_delay = "0.4s"
        relays.branch1_2.zone2_delay = 0.5
        relays."Branch1_2.to".zone2_delay = 0.6"""
    relays = listed(tmp_path, text)
    ends = ("branch2_7.from", "branch1_2.from", "branch1_2.to")
    assert [relays[end]["zone2_delay"] for end in ends] == [0.4, 0.5, 0.6]


def test_the_list_can_be_pasted_into_a_study(tmp_path, caplog):
    text = relay_settings(load_case(radial(tmp_path, "protection.reclose = false")))
    again = load_case(radial(tmp_path, f"[protection]\nlist_settings = true\n{text}"))
    assert relay_settings(again) == text
    assert text in caplog.text


def test_switches_and_settings_of_a_study_reach_the_relays(tmp_path):
    text = """[protection]
        pilot = false
        zone2_delay = "0.2s"
        bus_differential = false
        relays.bus4.bus_differential = true
        relays.gen1.generator_differential = false"""
    grid = Bench(radial(tmp_path, text))
    grid.assert_selective("bus4", "abc")
    assert not grid.fault("gen1", "abc", 0.1)
    assert grid.fault("bus2", "abc", 0.3) == {"branch1_2.from": pytest.approx(0.255, abs=0.01)}
    for point, name in (("bus2", "bus_differential(bus2)"), ("branch2_7.to", "pilot(all)")):
        grid.reset().set(name, 1.0)
        grid.run.fault(point, "bc")
        grid.run.advance(0.1)
        assert grid.opened.keys() == grid.around(point)


def test_overcurrent_takes_longer_nearer_its_setting(tmp_path):
    """The transformer carries 25 + j8 MVA at about 220 kV, which is 69 A: twice the setting."""
    text = '[protection.relays."branch2_6.from"]\nphase_amperes = 34.5\novercurrent_delay = 0.1'
    grid = Bench(radial(tmp_path, text))
    grid.reset().advance(0.4)
    (tripped,) = grid.times("branch2_6.from", "overcurrent trips")
    assert tripped == pytest.approx(0.1 * 8 / (2**2 - 1), rel=0.07)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("protection.relays.branch1_3.zone1 = 0.7", "named branch1_3; did you mean 'branch"),
        ("protection.relays.bus2.zone1 = 0.7", "bus2 has no zone1; its keys are bus_differential"),
        ("protection.zone_1 = 0.7", "did you mean 'zone1'"),
        ("protection.zone1 = -0.7", "greater than 0"),
        ('step = "200us"\n[protection]', "the step must be 156 us or less"),
        ('cts."branch1_2.too".ratio = 100', "did you mean 'branch1_2.to'"),
        ('cts.gen1.ratio = "600:0"', "not a ratio such as"),
        ("vts.bus22 = {}", "did you mean 'bus2'"),
    ],
)
def test_bad_input_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        prepare(load_case(radial(tmp_path, text)))
