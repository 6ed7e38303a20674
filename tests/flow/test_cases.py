import pytest

from voltloom.flow.cases import examples, load_case, read_case
from voltloom.flow.prepare import prepare
from voltloom.model.circuit import Circuit
from voltloom.model.components import Resistor
from voltloom.program.errors import InputError

PYTHON = """\
from voltloom import Circuit
from voltloom.model.components import Capacitor

def circuit(farads=1.0):
    return Circuit(Capacitor("C1", "a", "0", farads))
"""


def test_objects_pass_through():
    circuit = Circuit(Resistor("R1", "a", "0", 1.0))
    case, files = read_case(circuit)
    assert (case.circuit, files) == (circuit, ())
    assert load_case(case) is case
    with pytest.raises(InputError, match="no parameter named r"):
        prepare(load_case(case, {"r": 1}), step_s=1.0, stop_s=1.0)


def test_a_python_function_takes_overrides(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(PYTHON)
    case, files = read_case(str(path), {"farads": "2u"})
    assert ([part.farads for part in case.circuit], files) == ([2e-6], (path,))
    with pytest.raises(InputError, match="did you mean 'farads'"):
        load_case(path, {"farad": 1})
    with pytest.raises(InputError, match=r"mine\.py:5: C1: a capacitance cannot be negative"):
        load_case(path, {"farads": -1})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.py", "\nx = (", r"a\.py:2: .*never closed"),
        ("a.py", "\ncase = 1 / 0", r"a\.py:2: ZeroDivisionError"),
        ("a.py", "raise SystemExit(0)", r"a\.py:1: SystemExit"),
        ("a.py", "case = 1", "must be a Case, a Circuit or a Program, not int"),
        ("a.py", "x = 1", "defines none of case, circuit, program"),
        ("a.DYR", "1 'GENCLS' 1 3.0 0.0 /", r"holds no network; .* --set dynamics=.*a\.DYR"),
        ("a.toml", "stop = '1s'", r"a\.toml: network: this key is required"),
        ("a.cir", "", "no elements"),
        ("a.m", "", "not a MATPOWER case"),
    ],
)
def test_files_that_hold_no_case(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load_case(tmp_path / name)


def test_a_file_hides_an_example_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "buck").mkdir()
    (tmp_path / "rlc").write_text("Mine\nR1 a 0 1\n")
    assert read_case("buck")[1] == (examples()["buck"],)
    assert load_case("rlc").title == "Mine"
    with pytest.raises(InputError, match="did you mean 'rectifier'"):
        load_case("rectifer")
