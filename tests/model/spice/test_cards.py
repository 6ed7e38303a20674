import pytest

from voltloom.flow.cases import load_case, read_case
from voltloom.model.components import Capacitor, Resistor
from voltloom.model.spice import cards
from voltloom.program.errors import InputError

R1 = Resistor("R1", "a", "0", 1000.0)


@pytest.mark.parametrize(
    "text",
    [
        "R1 a 0 1k ; note",
        "R1 a 0 1k $ note",
        "R1 a 0 1k // note",
        "  R1\ta\t0\t1k  ",
        "R1\N{NO-BREAK SPACE}a 0 1k",
        "R1 a\n* between\n\n+0\n  + 1k",
        "R1 a 0 \\\\\n1k",
        "R1 (a, GND) 1k",
        "R1 a 0 1k\n.END\n",
        "R1 a 0 1k\n\x1a",
    ],
)
def test_layout_does_not_matter(read, text):
    assert list(read(text).circuit) == [R1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_does_not_matter(tmp_path, encoding, newline):
    path = tmp_path / "saved.cir"
    path.write_text("* Filtre à 25 °C\nC1 a 0 1µF\n", encoding=encoding, newline=newline)
    case = load_case(path)
    assert (case.title, list(case.circuit)) == ("Filtre à 25 °C", [Capacitor("C1", "a", "0", 1e-6)])


def test_comments_in_another_code_page_do_no_harm(tmp_path):
    path = tmp_path / "saved.cir"
    path.write_text("* Фильтр нижних частот\nR1 a 0 1k ; нагрузка\n", encoding="cp1251")
    assert list(load_case(path).circuit) == [R1]


def test_an_element_is_never_lost_as_the_title(tmp_path):
    path = tmp_path / "untitled.cir"
    path.write_text("V1 a 0 10\nR1 a 0 1k\n")
    with pytest.raises(InputError, match=r"untitled.cir:1: the first line is the title, so V1"):
        load_case(path)
    for opening in ("\n", "\n\nRC low pass filter\n", ".param r=1\n"):
        path.write_text(f"{opening}V1 a 0 10\nR1 a 0 1k\n")
        assert [part.name for part in load_case(path).circuit] == ["V1", "R1"]


def test_cards_after_the_end_are_reported(read, caplog):
    assert list(read("R1 a 0 1k", ".end", "R2 a 0 1k").circuit) == [R1]
    assert "test.cir:4: warning" in caplog.text


def test_includes_are_relative_to_their_file_and_listed(tmp_path):
    (tmp_path / "my lib").mkdir()
    texts = {
        "top.cir": 'Top\n.include "my lib\\outer.inc"\nR1 a 0 {r}\n',
        "my lib/outer.inc": ".lib corners.lib typical\n.end\n",
        "my lib/corners.lib": ".lib low\n.param r=1\n.endl\n.lib typical\n.param r=1k\n.endl\nR9",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    case, files = read_case(tmp_path / "top.cir")
    assert list(case.circuit) == [R1]
    assert files == tuple(tmp_path / name for name in texts)


def test_an_error_in_an_included_file_names_that_file(tmp_path, read):
    (tmp_path / "part.inc").write_text("* parts\nR1 a 0 1O0\n")
    with pytest.raises(InputError, match=r"part.inc:2: R1: '1O0' is not a number"):
        read(".inc part.inc")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (".include absent.inc", "cannot read"),
        (".lib absent.lib", "cannot read"),
        (".include test.cir", "includes itself"),
        (".lib test.cir fast", "no section named fast"),
        (".include", "needs a file"),
        (".control", "no .endc"),
    ],
)
def test_bad_includes_and_blocks(refusal, line, cause):
    number, message = refusal("R1 a 0 1", line)
    assert number == 3
    assert cause in message


def test_includes_that_multiply_are_stopped(tmp_path, refusal):
    for level in range(8):
        (tmp_path / f"{level}.inc").write_text(f".include {level + 1}.inc\n" * 10)
    (tmp_path / "8.inc").write_text("* nothing\n")
    assert f"limit of {cards.MAX_INCLUDES:,}" in refusal(".include 0.inc")[1]


def test_too_many_lines_are_refused(refusal):
    assert "limit" in refusal("*\n" * cards.MAX_LINES)[1]


def test_a_control_block_gives_its_analysis_and_runs_nothing(tmp_path, read):
    mark = tmp_path / "mark"
    case = read("R1 a 0 1k", ".control", f"shell touch {mark}", "tran 1u 2m uic", ".endc")
    assert (case.step_s, case.stop_s, case.uic) == (1e-6, 2e-3, True)
    assert not mark.exists()


def test_a_command_that_changes_the_circuit_is_refused(refusal):
    line, cause = refusal("R1 a 0 1k", ".control", "alter R1 2k", "run", ".endc")
    assert line == 4
    assert "alter" in cause
