"""The page that `compile` writes."""

import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import voltloom
from voltloom.hardware import LateError
from voltloom.program import Builder
from voltloom.report import page, tables
from voltloom.report.verdict import verdict


def compiled_chain(step="10u"):
    """Two divisions for one part, then three products for another, beside some short work."""
    builder = Builder()
    x, y = builder.input("x", 2.0), builder.input("y", 3.0)
    with builder.doing("<script>T1", "dividing"):
        value = y / (y / x)
    with builder.within("gen2"), builder.within("exciter"):
        builder.output("out", value * x * y * x)
    builder.output("sum", x + y)
    return voltloom.compile(builder.build(), machine="tiny", step=step, stop="1m")


def page_of(compiled):
    return page(compiled, verdict(compiled))


def test_the_critical_path_is_given_by_component():
    schedule = compiled_chain().schedule
    first, second = tables.critical_path(schedule)
    assert (first.subject, first.work, first.latency) == ("<script>T1", "dividing", 2 * 32)
    assert (second.subject, second.operations, second.latency) == ("gen2.exciter", {"mul": 3}, 18)
    last_issue = max(issue.cycle for issue in schedule.issues)
    assert sum(stage.latency + stage.waiting for stage in (first, second)) == last_issue + 6


def test_the_timeline_has_a_mark_for_each_operation_in_its_cycle():
    compiled = compiled_chain()
    encoded = re.search(r"base64,([^\"]+)", page_of(compiled))[1]
    pixels = np.array(Image.open(io.BytesIO(base64.b64decode(encoded))))
    rows = ["u0_add0", "u0_mul0", "u1_div0", "u1_table0"]
    marked = {(rows[row], cycle) for row, cycle in np.argwhere((pixels != pixels[3, 0]).any(2))}
    assert marked == {(issue.operator, issue.cycle) for issue in compiled.schedule.issues}
    work = {each.name: each.operations.total() for each in tables.work_done(compiled.schedule)}
    assert work == {"exciter": 3, "dividing": 2, "other": 1}


def test_the_page_stands_alone_and_keeps_names_as_text():
    compiled = compiled_chain()
    text = page_of(compiled)
    assert "&lt;script&gt;T1" in text
    assert not re.search(r"<script|<link|src=|url\(|href=\"(?!data:)", text)
    assert f"with {1 - compiled.schedule.cycles / 500:.0%} to spare" in text
    assert "at an assumed 50 MHz" in text


def test_every_resource_and_memory_is_listed():
    schedule = compiled_chain().schedule
    for groups, names in (
        (tables.resources(schedule), schedule.busy_cycles),
        (tables.memories(schedule), schedule.words_used),
    ):
        assert sorted(use.name for group in groups for use in group.members) == sorted(names)
        assert "Others" not in [group.name for group in groups]


def test_a_long_chain_is_named_as_the_limit():
    assert verdict(compiled_chain("1u")).limit.startswith("the critical path takes")


def test_a_faster_clock_is_offered_only_within_reason():
    compiled = compiled_chain("2u")
    clock_mhz = float(re.search(r"a clock of (\S+) MHz", page_of(compiled))[1])
    assert 1 <= clock_mhz * 2 / compiled.schedule.cycles < 1.01
    assert "a clock of" not in page_of(compiled_chain("100n"))


def test_what_a_late_case_is_told_would_fit_does_fit(tmp_path):
    lines = [f"R{n} in n{n} {n + 1}\nC{n} n{n} 0 1u" for n in range(40)]
    netlist = tmp_path / "wide.cir"
    netlist.write_text("\n".join(["wide", "V1 in 0 1", *lines, ".tran 1.5u 1m uic", ".save v(n1)"]))
    with pytest.raises(LateError, match=r"add operations, 1 in a cycle"):
        voltloom.compile(netlist, tmp_path, machine="tiny")
    text = Path(tmp_path, "report.html").read_text()
    assert "does not fit" in text

    step = re.search(r"--step (\S+)", text)[1]
    assert voltloom.compile(netlist, machine="tiny", step=step).real_time
    machine = re.search(r"--machine (\S+)", text)[1]
    assert voltloom.compile(netlist, machine=machine).real_time
