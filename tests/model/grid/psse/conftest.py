import importlib.util
from pathlib import Path

import pytest

from voltloom.model.grid.psse.raw import read_raw

SECTIONS = (  # noqa: SIM905
    "system bus load shunt gen branch switch transformer area dc vsc correction mtdc grouping zone "
    "transfer owner facts switched gne induction substation"
).split()

SMALL = {
    "bus": "1,'ONE',230,3\n2,'TWO',230,2\n3,'THREE',230,1\n4,'FOUR',115,1\n5,'FIVE',13.8,1",
    "load": "3,'1',1,1,1,90,30",
    "gen": "1,'1',0,0,999,-999,1.03\n2,'1',40,0,999,-999,1.01",
    "branch": "1,2,'1',0.01,0.1,0.04\n2,3,'1',0.01,0.08\n1,3,'1',0.02,0.12",
}


@pytest.fixture
def raw_file(tmp_path):
    """Writes a small grid with these sections replaced. Its buses 4 and 5 stand alone."""

    def write(version=33, **sections):
        assert set(sections) <= set(SECTIONS)
        absent = () if version >= 34 else ("system", "switch", "substation")
        lines = [f"0, 100.0, {version}, 0, 0, 50.0 / made up", "it's a title", ""]
        for name in SECTIONS:
            if name not in absent:
                lines += [*(SMALL | sections).get(name, "").splitlines(), "0"]
        path = tmp_path / "small.raw"
        path.write_text("\n".join([*lines, "Q", ""]))
        return path

    return write


@pytest.fixture
def small(raw_file):
    """The same, as a grid."""
    return lambda version=33, **sections: read_raw(raw_file(version, **sections))


@pytest.fixture
def andes_cases():
    if (spec := importlib.util.find_spec("andes")) is None:
        pytest.skip("ANDES is not installed")
    return Path(spec.origin).parent / "cases"
