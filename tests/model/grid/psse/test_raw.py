import cmath
import math
from dataclasses import replace

import pytest

from voltloom.model.grid.grid import BusKind
from voltloom.model.grid.psse.raw import read_raw
from voltloom.program.errors import InputError

NINE_RATINGS = "0," * 9


def names(items):
    return [item.name for item in items]


def rewritten(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    return path


@pytest.mark.parametrize("version", [32, 33, 34, 35])
def test_each_version_has_its_own_columns(small, version):
    label, ratings = ("'A, B',", NINE_RATINGS) if version >= 34 else ("", "")
    node, unit = ("7,", "'S',") if version == 35 else ("", "")
    grid = small(
        version,
        system='GENERAL, THRSHZ=0.0001\nRATING, 1, "RATE1 ", "SET 1"',
        gen=f"1,'g ',50,20,60,-30,1.02,3,{node}250,0.004,0.21,0,0,1,1,40,200,0\n"
        f"2,'1',9,0,0,0,1,0,{node}100,0,1,0,0,1,0",
        branch=f"1,-3,'1',0.01,0.1,0.2,{label}300,1,2,{ratings}0.001,-0.3,0.002,-0.4,1,2,85.5\n"
        f"1,2,'1',0,0.1,0,{label}0,0,0,{ratings}0,0,0,0,0",
        switched=f"3,{unit}1,0,1,1.05,0.95,0,{node}100,' ',-25,1,-25\n"
        f"2,{unit}1,0,0,1.05,0.95,0,{node}100,' ',50",
    )
    (gen,), (line,), (shunt,) = grid.generators, grid.branches, grid.shunts
    assert (gen.key, gen.power, gen.setpoint, gen.remote_bus) == ((1, "G"), 0.5 + 0.2j, 1.02, 3)
    assert (gen.rating, gen.impedance, gen.participation) == (2.5, 0.004 + 0.21j, 0.4)
    assert gen.reactive_limits == (-0.3, 0.6)
    assert (line.name, line.impedance, line.charging) == ("branch1_3", 0.01 + 0.1j, 0.2)
    assert (line.shunts, line.rating, line.km) == ((0.001 - 0.3j, 0.002 - 0.4j), 3.0, 85.5)
    assert not line.is_transformer
    assert (shunt.name, shunt.admittance) == ("shunt3", -0.25j)
    assert (grid.frequency_hz, grid.idle_units) == (50.0, {(2, "1")})


def test_version_23_is_known_by_its_buses(tmp_path, caplog):
    path = tmp_path / "old.raw"
    path.write_text(
        "0 200.0\ntitle\ntitle\n"
        "1,3,0,0,0,0,1,1.02,0,'ONE',230,1\n2,1,90,30,2,10,1,0.98,-4,'TWO',230,1\n0\n"
        "1,'1',90,20,99,-99,1.02,0,120,0,0.3\n0\n"
        "1,-2,'A',0.01,0.1,0,0,0,0,0.95,10,0,0,0,0.5,1\n0\n0\n0\n0\n"
        "2,1,1.1,0.9,0,40\n0\n"
    )
    grid = read_raw(path)
    assert [(load.name, load.power) for load in grid.loads] == [("load2", 0.45 + 0.15j)]
    assert {s.name: s.admittance for s in grid.shunts} == {"shunt2": 0.01 + 0.05j, "shunt2_2": 0.2j}
    (branch,) = grid.branches
    assert branch.ratio == pytest.approx(cmath.rect(0.95, math.radians(10)))
    assert (branch.is_transformer, branch.shunts, grid.frequency_hz) == (True, (0, 0.5j), 60.0)
    assert not caplog.text


@pytest.mark.parametrize(
    "record",
    [
        "3,'A/B, C',230,1,1,1,1,0.97,-5 / it's a comment, 'quoted'",
        "3 'O'NEIL 2' 230 1 1 1 1 0.97 -5",
        "3,'KINGS' LYNN ',230,,,,,0.97,-5",
        '3,"IT\'S",2.3D+2,1,,,,.97,-5.',
        "@! I,'NAME\n\n\t3\t''\t230 , 1 ,1,1,1, 0.97, -5,",
    ],
)
def test_free_format(small, record):
    bus = small(bus=f"1,'',230,3\n2,,230,2\n{record}").buses[-1]
    assert (bus.number, bus.base_kv, bus.kind) == (3, 230.0, BusKind.LOAD)
    assert bus.voltage == pytest.approx(cmath.rect(0.97, math.radians(-5)))


def test_omitted_fields_take_the_manuals_defaults(small):
    grid = small(gen="1", branch="1,3,,,0.1", load="3,,,,,40")
    (gen,), (line,), (load,) = grid.generators, grid.branches, grid.loads
    assert (gen.identifier, gen.power, gen.setpoint, gen.rating) == ("1", 0, 1.0, 1.0)
    assert (gen.impedance, line.impedance, line.rating, load.power) == (1j, 0.1j, 1.0, 0.4)


def test_the_parts_of_a_load(small):
    one, two = small(
        34, load="3,'1',1,,,90,30,10,5,20,-8,,,,15,4,1\n3,'2',1,,,90,30,0,0,0,0,,,,15,4,0"
    ).loads
    assert (one.power, one.constant_current) == (0.75 + 0.26j, 0.1 + 0.05j)
    assert one.constant_admittance == 0.2 + 0.08j
    assert (two.name, two.power) == ("load3_2", 0.9 + 0.3j)


@pytest.mark.parametrize(
    ("mode", "limits"), [(1, (-0.2, 0.2)), (2, (-0.6, 0.6)), (3, (-0.6, -0.6))]
)
def test_a_wind_machines_limits(small, mode, limits):
    (unit,) = small(gen=f"1,'1',80,0,20,-20,{',' * 20}{mode},-0.8").generators
    assert unit.reactive_limits == pytest.approx(limits)


def test_names_count_idle_equipment_and_keep_each_circuits_direction(small, caplog):
    grid = small(
        gen="1\n2,'A',,,,,,,,,,,,,0\n2,'B'",
        branch="1,2,'1',0,0.1,,,,,,,,,0\n1,2,'2',0,0.1\n2,1,'3',0,0.1",
        transformer="1,2,3\n0,0.1,,0,0.1,,0,0.1\n1\n1\n1\n1,2,0,'4'\n0,0.1\n1\n1",
    )
    assert names(grid.generators) == ["gen1", "gen2_2"]
    assert names(grid.branches) == ["branch1_2_2", "branch2_1", "branch1_2_3"]
    assert names(grid.three_windings) == ["branch1_2_3_2"]
    assert not caplog.text


def test_a_repeated_circuit_is_kept_with_a_warning(small, caplog):
    assert len(small(branch="1,2,'1',0,0.1\n2,1,'1 ',0,0.1").branches) == 2
    assert "branch2_1 repeats circuit 1 of line 16" in caplog.text


def test_an_isolated_bus_takes_its_equipment_out(small):
    grid = small(bus="1,'',230,3\n2,'',230,4\n3,'',230")
    assert (names(grid.branches), names(grid.generators)) == (["branch1_3"], ["gen1"])
    assert grid.idle_units == {(2, "1")}


def test_a_unit_at_a_load_bus_is_idle(small, caplog):
    assert small(gen="1\n3,'1',50").idle_units == {(3, "1")}
    assert "gen3 is left out" in caplog.text


def test_switching_devices_and_jumpers(small):
    ratings = "0," * 12
    switches = f"1,2,'@1',0.0002,{ratings}0\n1,2,'@2',0.0002,{ratings}2\n2,3,'*1'"
    grid = small(35, branch="1,3,'1',0,0", switch=switches)
    assert {branch.name: branch.impedance for branch in grid.branches} == {
        "branch1_3": 1e-5j,
        "branch1_2_2": 2e-4j,
        "branch2_3": 1e-4j,
    }


def test_base_voltage_and_frequency(raw_file, caplog):
    path = raw_file(bus="1,'',0,3\n2,'',,2\n3,'',230")
    grid = read_raw(path, frequency_hz=60.0, base_kv=20.0)
    assert ([bus.base_kv for bus in grid.buses], grid.frequency_hz) == ([20, 20, 230], 60)
    assert [branch.is_transformer for branch in grid.branches] == [False, True, True]
    assert not caplog.text
    assert read_raw(path).buses[0].base_kv == 138
    assert "2 buses give no base voltage" in caplog.text


def test_idle_equipment_with_no_model_is_passed_over(small):
    grid = small(
        35,
        dc="'POLE',0,5\n1,2,25\n3,2,25",
        vsc="'LINK',0,1\n1,1,1\n3,2,1",
        mtdc="'RING',1,2,1,0\n1,2\n1,1\n2,0\n1,2,'1'",
        facts="'SVC',3,0,0",
        switched="3,'1',1,0,1,,,,,,,30",
        induction="3,'1',0",
        substation="1,'YARD'\n1,'A',1\n2,'B',1\n0\n1,2,'1','TIE',2,1\n0\n1,2,'M','1'\n0",
    )
    assert replace(grid, shunts=(), inventory=None) == replace(small(35), inventory=None)
    assert grid.shunts[0].admittance == 0.3j


def test_a_comment_tells_which_section_follows_one_that_is_left_out(raw_file):
    tail = "0.02,0.12\n0 / END OF BRANCH DATA, BEGIN SWITCHED SHUNT DATA\n3,1,0,1,,,,,,30\nQ"
    path = rewritten(raw_file(34), "0.02,0.12", tail)
    assert read_raw(rewritten(path, "title\n\n0\n", "title\n\n")).shunts[0].admittance == 0.3j


def test_the_end_of_a_file(raw_file, caplog):
    path = rewritten(raw_file(), "Q\n", "\x1a")
    assert len(read_raw(path).branches) == 3
    assert not caplog.text
    head = path.read_text().partition("1,3,'1'")[0]
    path.write_text(head + "0\n")
    assert len(read_raw(path).branches) == 2
    assert "ends before any transformer" in caplog.text
    path.write_text(head)
    with pytest.raises(InputError, match=":17: the file is cut short"):
        read_raw(path)
    path.write_text(head + "0\n3,4,0\n0,0.1")
    with pytest.raises(InputError, match=":19: the file ends within this record"):
        read_raw(path)


@pytest.mark.parametrize(
    ("section", "text", "message"),
    [
        ("dc", "'POLE 1',1,5\n1\n3", "two-terminal DC line 'POLE 1' is not simulated"),
        ("vsc", "'LINK',,1\n1\n3", "VSC DC line 'LINK' is not simulated"),
        ("mtdc", "'RING',0,0,0,1", "multi-terminal DC line 'RING' is not simulated"),
        ("facts", "'SVC',3", "FACTS device 'SVC' is not simulated"),
        ("gne", "'BOX','MODEL',1,3", "GNE device 'BOX' is not simulated"),
        ("induction", "3,'1',1", "induction machine at bus 3 is not simulated"),
        ("load", "3,'1',1,1,1,9O,30", "load's PL must be a number, not '9O'"),
        ("load", "3,'1',1,1,1,1_0", "load's PL must be a number"),
        ("load", "3,'1',2,1,1,90", "load's STAT must be 0 or 1, not 2"),
        ("load", "3,'1',1,1,1,1e300", "load's PL is out of range"),
        ("load", "9,'1',1,1,1,90", "there is no bus 9"),
        ("load", "3,'1 ,1,1,1,90", "quote .* is not closed"),
        ("branch", "1,2,'1',0.01", "branch's X is missing"),
        ("branch", "1,1,'1',0,0.1", "two ends of branch1_1"),
        ("branch", "1,2.5,'1',0,0.1", "J must be a whole number"),
        ("gen", "1,'1',0,0,0,0,-1", "VS must be positive"),
        ("gen", "1,'1',0,0,0,0,1,77", "there is no bus 77"),
        ("bus", "1,'',230,5", "IDE must be 1, 2, 3 or 4, not 5"),
        ("bus", "-1,'',230", "number must be from 1"),
    ],
)
def test_a_record_is_refused_with_its_line(raw_file, section, text, message):
    path = raw_file(35, **{section: text})
    line = path.read_text().splitlines().index(text.splitlines()[0]) + 1
    with pytest.raises(InputError, match=rf"small\.raw:{line}: .*{message}"):
        read_raw(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", 35,", ", 36,", "version 36 .* is not read"),
        (", 35, 0, 0, 50.0", "", "gives no version"),
        ("0, 100.0", "1, 100.0", "changes to another case"),
        ("0, 100.0", "Title: ngspice", "not a PSS/E RAW file"),
        ("2,'TWO'", "1,'TWO'", "bus 1 is already defined on line 5"),
        ("2,'1',40", "1,'1',40", "bus 1 already has a unit 1 on line 14"),
        ("90,30\n0\n0", "90,30\n3,'1',1,0,50\n0 / END OF FIXED SHUNT DATA", "no 0 stands between"),
        ("Q\n", "3,'1',1\nQ\n", "a record after the last section"),
        ("0\nQ", "1,'YARD'\n0\n1,2,'1','TIE',2,0\n0\n0\n0\nQ", "open substation switch 'TIE'"),
    ],
)
def test_a_file_is_refused(raw_file, old, new, message):
    with pytest.raises(InputError, match=message):
        read_raw(rewritten(raw_file(35), old, new))
