import pytest

from voltloom.model.grid.psse.dyr import read_dyr
from voltloom.model.grid.psse.toggles import toggled
from voltloom.program.errors import InputError


@pytest.fixture
def dyr(tmp_path):
    def read(text):
        path = tmp_path / "small.dyr"
        path.write_text(text)
        return read_dyr(path)

    return read


def test_records_in_every_spelling(dyr):
    dynamics = dyr(
        "// it's a comment\n"
        "@! BUS 'MODEL' ID\n"
        "  1 'GENCLS' 1  3.5 0.25E+01 / the unit's 2 values\n"
        "\n"
        "2,'sexs  ','g ', .1, 1D1,\n"
        "\t100.\n"
        "  , -5 ,/USRWHT\n"
        "3 \"IEEEG1\" A 0 '  ' 20/"
    )
    assert [(r.bus, r.model, r.identifier, r.values, r.place.line) for r in dynamics.records] == [
        (1, "GENCLS", "1", (3.5, 2.5), 3),
        (2, "SEXS", "G", (0.1, 10.0, 100.0, -5.0), 5),
        (3, "IEEEG1", "A", (0.0, 0.0, 20.0), 8),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 'GENCLS' 1 3.5\n 1.O /", r":2: value 2 of GENCLS must be a number, not '1\.O'"),
        ("1 'GENCLS' 1 3.5 nan /", "must be a number, not 'nan'"),
        ("1 'GENCLS' 1 3.5 1e999 /", "must be a number"),
        ("1,'GENCLS',1,3.5,,0 /", "value 2 of GENCLS is left out"),
        ("1 'GENCLS' 1 3 0\n2 'GENCLS' 1 3 0 /", ":2: .* is a / missing"),
        ("1 'GENCLS' 1 3 0 /\n2 'GENCLS' 1\n3", ":2: the file ends before"),
        ("1 'GENCLS 1 3 0 /", "quote .* is not closed"),
        ("1.5 'GENCLS' 1 3 0 /", "must stand at a bus's number"),
        ("1 1 3 0 /", "must start with BUS 'MODEL' ID"),
        ("1 'USRMDL' 1 'MYGOV' 5 0 0 1 1 0 3.0 /", "user-written model MYGOV"),
        ("Line 'Toggle' Line_1 /", "a toggle reads like"),
        ("Line 'Toggle' Line_1 -1 /", "must not be negative"),
        ("/ nothing\n", "holds no record"),
    ],
)
def test_refusals(dyr, text, message):
    with pytest.raises(InputError, match=message):
        dyr(text)


MACHINES = "2 'GENCLS' 1 3 0 /\n1 'GENCLS' 1 3 0 /\n"


@pytest.fixture
def resolve(dyr, small):
    grid = small(
        branch="1,2,'1',0,0.1,,,,,,,,,0\n1,2,'2',0,0.1\n2,3,'1',0,0.1",
        transformer="3,4,5,'1',,,,,,,,2\n0,0.1,,0,0.1,,0,0.1\n1\n1\n1\n3,4,0\n0,0.1\n1\n1",
        shunt="3,'1',1,0,5",
        switched="2,1,0,1,,,,,,10",
    )

    def name(kind, device, machines=MACHINES):
        dynamics = dyr(f"{kind} 'Toggler' {device} 2.5 /\n{machines}")
        assert dynamics.toggles[0].time_s == 2.5
        return toggled(dynamics.toggles[0], grid, dynamics)

    return name


def test_toggles_count_as_andes_does(resolve):
    assert [resolve("Line", f"Line_{n}") for n in (2, 3, 4, 6, 7)] == [
        "branch1_2_2",
        "branch2_3",
        "branch3_4_5.from",
        "branch3_4_5.to",
        "branch3_4",
    ]
    assert resolve("SynGen", "GENCLS_1") == "gen2"
    assert resolve("PQ", "PQ_1") == "load3"
    assert resolve("Shunt", "Shunt_2") == "shunt2"


@pytest.mark.parametrize(
    ("toggle", "message"),
    [
        (("Line", "Line_1"), "Line_1 is branch1_2, which is out of service"),
        (("Line", "Line_5"), "winding 2 of branch3_4_5, which is out of service"),
        (("Line", "Line_8"), "there is no Line_8"),
        (("Line", "Line_0"), "there is no Line_0"),
        (("TGOV1", "TGOV1_1"), "a toggle of TGOV1 TGOV1_1 is not simulated"),
        (("GENCLS", "GENCLS_1", "1 'GENCLS' 1 3 0 /\n2 'GENROU' 1 8 /"), "ambiguous"),
    ],
)
def test_toggles_that_are_refused(resolve, toggle, message):
    with pytest.raises(InputError, match=rf"small\.dyr:1: .*{message}"):
        resolve(*toggle)
