from importlib import resources

import pytest
from machines import changed

from voltloom.program.errors import InputError
from voltloom.program.target import DEFAULT_TARGET
from voltloom.sched.machine import load_machine, presets

TINY = (resources.files("voltloom.sched.presets") / "tiny.toml").read_text()


def test_the_default_machine_has_the_default_target():
    assert load_machine().target == DEFAULT_TARGET


@pytest.mark.parametrize("name", presets())
def test_a_preset_has_its_own_name(name):
    assert load_machine(name).name == name


def test_the_hash_follows_the_hardware_alone():
    tiny = load_machine("tiny")
    assert changed("tiny", name="other", clock_mhz=75).digest == tiny.digest
    assert changed("tiny", channel_taps=1).digest != tiny.digest


def test_a_file_saved_on_windows_is_the_same_machine(tmp_path):
    path = tmp_path / "machine.toml"
    path.write_text(TINY, "utf-8-sig", newline="\r\n")
    assert load_machine(path) == load_machine("tiny")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bank_words", "bank_word", "unknown key 'bank_word'; did you mean 'bank_words'"),
        ("channel_length = 8", "channel_length = 6", "channel_length: 6 is not a power of two"),
        ("add = 7", "add = 2", "latency.add: Input should be greater than or equal to 5"),
        ('"bank0", "div0"], b', '"bank0", "div1"], b', "cannot connect to 'div1'; did you mean"),
        ('stations = [["bank0"]]', "", "the same number of stations"),
        ('name = "mul0"', 'name = "add0"', "two operators have the same name"),
        ("banks = 1", "banks = 2", "leads from u0_bank0 to u1_bank1"),
        ("version = 1", "version = ", "line 2"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, message):
    path = tmp_path / "machine.toml"
    path.write_text(TINY.replace(old, new))
    with pytest.raises(InputError, match=message) as refusal:
        load_machine(path)
    assert str(refusal.value).startswith(str(path))


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(InputError, match=r"presets: .*tiny"):
        load_machine("tinny")
