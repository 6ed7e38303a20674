"""Study files, and `--set` on them."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from study_files import FAULT, command, study, write_files

import voltloom
from voltloom import InputError
from voltloom.flow.cases import examples, load_case, read_case


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    write_files(tmp_path, monkeypatch)


def changes(case):
    return {(change.at_s, change.name): change.value for change in case.changes}


def test_a_study_gives_its_case_the_times_probes_and_events():
    case, files = read_case("fault.toml")
    assert (case.title, case.step_s, case.stop_s) == ("A fault at the load", 50e-6, 0.1)
    assert (case.probes, case.start.frequency_hz) == (("v(bus2.a)", "i(branch1_2.a)"), 50)
    assert changes(case)[0.02, "resistance(bus2)"] == 5
    assert files == (Path("fault.toml"), Path("pair.m"))


def test_a_study_of_a_netlist_sets_its_parameters():
    name = study('network = "rc.cir"\nstop = "2ms"\nprobes = ["i(R1)"]\n[parameters]\nr = "2k"')
    for overrides, ohms in (({}, 2e3), ({"r": "500", "stop": "1ms"}, 500)):
        result = voltloom.run(name, overrides=overrides)
        expected = 10 / ohms * np.exp(-result.time / (ohms * 1e-6))
        assert result["i(R1)"] == pytest.approx(expected, abs=2e-5)
    assert (result.time[-1], result.title) == (1e-3, "A capacitor charging")
    assert voltloom.run(name, overrides={"parameters.r": "5k"})["i(R1)"][0] == pytest.approx(2e-3)


def test_a_study_that_extends_another_replaces_keys_singly_and_events_whole():
    tables = "\n[lines.default]\nx0_x1 = 2\nr0_r1 = 2\n"
    study(FAULT.replace("pair.m", "../pair.m") + tables, "base/one.toml")
    own = 'lines.default.x0_x1 = 4\n[[events]]\nat = "30ms"\nfault = "bus2"\nphases = "bg"\n'
    name = study(f'extends = "base/one.toml"\n{own}')
    whole = study(FAULT.partition("[[")[0] + f"lines.default.r0_r1 = 2\n{own}", "whole.toml")
    assert voltloom.run(name).values.tobytes() == voltloom.run(whole).values.tobytes()
    assert [path.name for path in read_case(name)[1]] == ["study.toml", "one.toml", "pair.m"]


def test_false_removes_a_table_of_the_extended_study():
    base = study(f"{FAULT}[lines.default]\nx0_x1 = 2", "base.toml")
    plain = voltloom.run("fault.toml").values.tobytes()
    assert voltloom.run(base).values.tobytes() != plain
    assert voltloom.run(study('extends = "base.toml"\nlines = false')).values.tobytes() == plain


def test_a_study_can_extend_an_example():
    case, files = read_case(study('extends = "rlc"\nstop = "1ms"'))
    assert (case.stop_s, files[1]) == (1e-3, examples()["rlc"])
    case = load_case(study('extends = "ieee14"\n[[events]]\nat = 0.2\nfault = "bus4"'))
    assert (case.step_s, {at for at, _ in changes(case)}) == (25e-6, {0.2})


@pytest.mark.parametrize(
    ("encoding", "newline", "path"),
    [
        ("utf-8-sig", "\r\n", r'"new\two.m"'),
        ("utf-16", "\r\n", r'".\\new\\two.m"'),
        ("cp1252", "\r", r"'new\two.m'"),
    ],
)
def test_a_study_reads_however_it_was_saved(encoding, newline, path):
    Path("new").mkdir()
    shutil.copy("pair.m", "new/two.m")
    text = FAULT.replace('"pair.m"', path).replace("the load", "Göteborg")
    text = text.replace("stop = ", "stop =\N{NO-BREAK SPACE}")
    Path("saved.toml").write_text(text, encoding, newline=newline)
    case = load_case("saved.toml")
    assert (case.title, changes(case)) == ("A fault at Göteborg", changes(load_case("fault.toml")))


@pytest.mark.parametrize(
    "table", ['[breakers."branch1_2.to"]', "[breakers.branch1_2.to]", "[breakers.Branch1_2.to]"]
)
def test_an_end_of_a_branch_needs_no_quotes(table):
    case = load_case(study(f"{FAULT}{table}\nopening_time = '7ms'"))
    times = {
        part.name: part.options.opening_time for part in case.circuit if "breaker" in part.name
    }
    assert times["branch1_2.to.breaker"] == 7e-3 != times["branch1_2.from.breaker"]


def test_set_reaches_keys_by_their_paths_and_parameters_by_name():
    given = {"events.0.resistance": "2k", "events.0.at": "10ms", "stop": "0.2", "frequency": 60}
    case = load_case("fault.toml", given | {"Fault(bus2.b)": "1", "probes": "['vmag(bus1)']"})
    assert (changes(case)[0.01, "resistance(bus2)"], case.stop_s) == (2e3, 0.2)
    assert (case.probes, case.start.frequency_hz) == (("vmag(bus1)",), 60)
    assert voltloom.prepare(case).details.parameters == {"fault(bus2.b)": 1}


def test_a_parameter_that_is_set_acts_from_the_first_step():
    result = voltloom.run("quiet.toml", overrides={"trip(branch1_2.to)": 1})
    assert [event.device[:-2] for event in result.events] == ["branch1_2.to"] * 3


def test_naming_a_load_as_live_makes_it_so():
    text = 'network = "pair.m"\nprobes = ["i(load2.a)"]\nlive = ["load2.power"]\n'
    whole = voltloom.run(study(text))
    half = voltloom.run(study(f"{text}[parameters]\nload2.power = 0.5", "half.toml"))
    assert half.values[-400:].max() / whole.values.max() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("stop =", "stpo =", ":5: unknown key 'stpo'; did you mean 'stop'"),
        ("stop =", "Stop =", ":5: unknown key 'Stop'; did you mean 'stop'"),
        ("phases", "phase", ":11: unknown key 'events.0.phase'; did you mean 'phases'"),
        (
            'until = "50ms"',
            'probes = [\n"a",\n]',
            ":13: .*'events.0.probes'; the keys there are at,",
        ),
        ('until = "50ms"', "[lines.default]\nsection = 2", ":14: .*; did you mean 'sections'"),
        ('"0.1s"', '"0,1s"', ":5: stop: '0,1s' is not a time; write a decimal point"),
        ('"0.1s"', "0", ":5: stop: .* greater than 0"),
        ('"0.1s"', "0.1s", r': .*\(at line 5.*needs quotes: "0.1s"'),
        ('"0.1s"', '"never"', ":5: stop: this version cannot run without end"),
        ('at = "20ms"', "", ":8: events.0.at: this key is required"),
        ("[[events]]", "[events]", r":8: events: expected a list"),
        ("[[events]]", "[[outputs]]", ":8: outputs: this version has no"),
        ("[[events]]", "[sweep]", ":8: sweep: this version has no sweeps"),
        ("frequency = 50", "version = 2\nnovelty = 1", ":3: .* of version 1, not 2"),
        ("frequency = 50", "verify = {start = 2, stop = 1}", ":3: verify: 'stop' must be later"),
        ("frequency = 50", "live = ['resistence(bus2)']", ":3: .*did you mean 'resistance"),
        ("frequency = 50", "extends = 'study.toml'", ":3: study.toml extends itself"),
        ("frequency = 50", "extends = 'ieee41'", ":3: .*did you mean 'ieee14'"),
        ("pair.m", "PAIR.M", ":1: network: there is no file PAIR.M; did you mean 'pair.m'"),
        ("pair.m", "rc.cir", ":8: events: this key is for grids"),
        ("pair.m", "quiet.toml", ":1: network: .* write `extends`"),
        ('fault = "bus2"', 'fault = "bus22"', ":10: nothing in service is named bus22"),
        ("v(bus2.a)", "angle(gen1,gen7)", r":6: .*the case has no angle\(gen7\); did you mean"),
        ("v(bus2.a)", "efd(gen1)", ":6: .*this case also has vmag"),
        ("v(bus2.a)", "v(bus3.a)", r":6: probe v\(bus3.a\): there is no node"),
        ("v(bus2.a)", "i(branch2_1.a)", r":6: .* other way round; did you mean .i\(branch1_2.a"),
    ],
)
def test_a_fault_in_a_study_is_named_with_its_line(old, new, message):
    with pytest.raises(InputError, match=rf"^study\.toml{message}"):
        voltloom.prepare(load_case(study(FAULT.replace(old, new))))


def test_a_fault_in_an_extended_study_is_laid_to_that_file():
    study(FAULT.replace("resistance = 5", "resistance = -5"), "fault.toml")
    with pytest.raises(InputError, match=r"^fault\.toml:12: events\.0\.resistance"):
        load_case(study('extends = "fault.toml"\nstop = 1'))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("frequncy=50", "did you mean 'frequency'"),
        ("frequency=0", "greater than 0"),
        ("events.1.at=1s", "an index below 1"),
        ("events.0.resistence=1", "did you mean 'resistance'"),
        ("fault(bus2.x)=1", r"no parameter named fault\(bus2.x\); did you mean"),
        ("resistance(bus2)=high", "'high' is not a number"),
        ("extends=ieee14", "only a study's file"),
    ],
)
def test_a_bad_setting_is_named(setting, message):
    done = command(f"run fault.toml --set '{setting}'")
    assert done.exit_code == 2
    assert re.search(f"Error: --set {re.escape(setting)}: .*{message}", done.stderr)


def test_a_bare_raw_file_tells_of_the_dynamics_beside_it(caplog):
    for suffix in (".raw", ".dyr"):
        shutil.copy(examples()["ieee14"].with_suffix(suffix), f"mine{suffix}")
    case, files = read_case("mine.raw")
    assert (case.step_s, case.stop_s, files) == (50e-6, 0.1, (Path("mine.raw"),))
    assert "add --set dynamics=mine.dyr" in caplog.text
    assert "efd(gen6)" not in case.named_probes
    caplog.clear()
    assert "efd(gen6)" in load_case("mine.raw", {"dynamics": "mine.dyr"}).named_probes
    assert "--set" not in caplog.text


def test_a_depfile_lists_every_file_that_was_read():
    name = study('extends = "base.toml"\nstep = "1ms"')
    study('network = "rc.cir"', "base.toml")
    for _ in ("read", "cached"):
        assert command(f"compile {name} -o out --machine tiny --depfile d").exit_code == 0
        assert Path("d").read_text().startswith("out/manifest.json: study.toml base.toml rc.cir\n")


@pytest.mark.parametrize("lines", ['set = "gen1.vrf"\nto = 1', 'fault = "bus2"\nposition = 0.5'])
def test_a_faulty_event_is_found_by_its_line(lines):
    text = 'network = "pair.m"\n[[events]]\nat = 0.01\nfault = "bus2"\n[[events]]\nat = 0.02\n'
    with pytest.raises(InputError, match=r"\.toml:7: "):
        voltloom.run(study(text + lines))


def test_a_study_with_no_stop_runs_past_its_events():
    text = 'network = "pair.m"\nevents = [{at = "1s", fault = "bus2", until = "1.1s"}]'
    assert load_case(study(text)).stop_s == 1.2


def test_naming_a_parameter_adds_its_switchgear():
    name = study('network = "pair.m"\nlive = ["fault(bus2.a)"]')
    result = voltloom.run(name, overrides={"trip(branch1_2.to.b)": 1})
    assert [(each.device, each.what) for each in result.events] == [("branch1_2.to.b", "opens")]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('step = "1ms"\n[protection]', ":3: .*the step must be"),
        (
            "lines.default.sections = 2\n"
            '[[events]]\nat = 0.01\nfault = "branch1_2"\nposition = 0.3\n'
            '[[events]]\nat = 0.02\nfault = "branch1_2"\nposition = 0.6',
            ":9: branch1_2 has waves or sections",
        ),
    ],
)
def test_what_the_equipment_cannot_do_is_refused_with_its_line(lines, message):
    with pytest.raises(InputError, match=message):
        voltloom.run(study(f'network = "pair.m"\n{lines}'))
