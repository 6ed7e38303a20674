import pytest

import voltloom


def test_everyday_forms_give_the_plain_answer(cases):
    paths = sorted((cases / "everyday").glob("*.cir"))
    volts = {path.stem: voltloom.run(path, probes=["v(out)"])["v(out)"][-1] for path in paths}
    assert volts == pytest.approx(dict.fromkeys([*volts, "plain"], 6.3212), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("bipolar_transistor", 3, "bipolar transistor"),
        ("decimal_comma", 3, "decimal point"),
        ("missing_model", 3, "1N4007"),
        ("same_name_twice", 4, "already used"),
        ("source_loop", 3, "loop"),
        ("subcircuit_calls_itself", 5, "calls itself"),
    ],
)
def test_faulty_netlists_are_refused(cases, name, line, cause):
    with pytest.raises(voltloom.InputError, match=rf"{name}\.cir:{line}: .*{cause}"):
        voltloom.run(cases / "refused" / f"{name}.cir")
