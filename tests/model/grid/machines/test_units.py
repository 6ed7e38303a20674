import pytest
from stations import ROUND, SEXS, station, study, write_stations

import voltloom
from voltloom.model.grid.machines import GeneratorOptions, stators
from voltloom.model.grid.powerflow import solve_power_flow
from voltloom.model.grid.psse.dyr import read_dyr
from voltloom.model.grid.psse.raw import read_raw
from voltloom.program import InputError

STEAM = "IEEEG1 {} 1 20 0.2 0 0.15 1 -1 1 0 0.25 0.3 {} 5 0.7 0 0 0 0 0 0 0"
STABILISER = "IEEEST {} {} 0 0 0 0 0 0 0 0 0 0 5 5 10 0.1 -0.1 0 0"


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([ROUND, "HYGOV 1 2 3"], "the model HYGOV is not simulated"),
        (["GENRUO 1"], "not simulated; did you mean 'GENROU'"),
        ([ROUND, "SEXS 1 2 3"], "SEXS needs 6 values, not 3: TA_OVER_TB TB K"),
        ([ROUND, SEXS, SEXS], "gen1 already has a SEXS as its exciter"),
        ([SEXS], "gen1 has no machine model"),
        (["GENCLS 0 0", STEAM.format(0, 0)], "gen1 is an infinite bus"),
        (["GENCLS 3 0", SEXS], "no field winding"),
        ([ROUND, STABILISER.format(1, 0)], "gen1 has no exciter"),
        ([ROUND, SEXS, STABILISER.format(7, 0)], "code must be from 1 to 6"),
        ([ROUND, SEXS, STABILISER.format(5, 99)], r"another bus \(99\) is not simulated"),
        ([ROUND, STEAM.format(99, 0)], "a second shaft"),
        ([ROUND, "SEXS 0.2 5 80 0.1 5 4"], "EMIN, 5, is above EMAX, 4"),
        ([ROUND, "SEXS 0.2 5 80 -0.1 0 4"], "SEXS: a time constant must be zero or positive"),
        ([ROUND, "SEXS 0.2 5 0 0.1 0 4"], "K must be positive"),
        ([ROUND.replace("0.22", "0.4")], "d axis's reactances must fall"),
        ([ROUND.replace("0.05", "1e-4")], "q axis's short-circuit time .* needs a shorter step"),
        ([ROUND.removesuffix("0 0") + "0.4 0.1"], "GENROU: saturation must rise"),
    ],
)
def test_a_fault_in_the_last_record_is_refused_with_its_line(tmp_path, records, cause):
    with pytest.raises(InputError, match=f"stations.dyr:{len(records)}: .*{cause}"):
        voltloom.run(station(tmp_path, *records))


def test_a_record_needs_its_unit_unless_that_is_out_of_service(tmp_path):
    raw, dyr = write_stations(tmp_path, [[ROUND], ["NOSUCH 1"]])
    raw.write_text(
        raw.read_text().replace("0,0,1,1,100,999,0,1,1\n99", "0,0,1,0,100,999,0,1,1\n99")
    )
    assert "speed(gen2)" not in study(tmp_path, raw, dyr).named_probes
    dyr.write_text("1 'GENCLS' 'G' 3 0 /")
    with pytest.raises(InputError, match=r"dyr:1: GENCLS: bus 1 has no generator 'G', only '1'"):
        study(tmp_path, raw, dyr)


@pytest.mark.parametrize(
    ("records", "remark"),
    [
        ([ROUND.removesuffix("0 0") + "0 0.3"], "GENROU: one saturation point is 0"),
        ([ROUND, STEAM.format(0, 0.2)], "K2, K4, K6 and K8 have no effect"),
        ([ROUND, "TGOV1 0.05 0.1 1 0 2 0 0"], "T2 has no effect, because T3 is 0"),
        ([], "with no machine model, these are fixed sources: gen1"),
        ([ROUND], "assumed to have X/R = 40 (gen99); X0 = X''; solid earthing"),
    ],
)
def test_what_is_assumed_or_left_out_is_said_once(tmp_path, caplog, records, remark):
    voltloom.run(station(tmp_path, *records), stop=1e-3)
    assert caplog.text.count(remark) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[generators.gen11]\nearthing = 'none'", "service is named gen11; did you mean 'gen1'"),
        ("[generators.gen1]\nearthing = 'impedance'", "needs neutral_resistance"),
        ("[generators.gen1]\nearthing = 'none'\nneutral_reactance = 3", "cannot have a neutral"),
        ("[generators.gen1]\nreactance = 0.3", "has its reactances here"),
    ],
)
def test_bad_options_are_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        station(tmp_path, ROUND, text=text)


def test_impedances_come_from_the_study_then_the_files(tmp_path):
    raw, dyr = write_stations(tmp_path, [[ROUND], ["GENCLS 3 0"], []])
    options = {
        "default": GeneratorOptions(
            neutral_resistance=5, zero_sequence_reactance=0.1, reactance=0.4
        ),
        "gen1": GeneratorOptions(earthing="none"),
        "Gen3": GeneratorOptions(armature_resistance=0.01, reactance=0.5),
    }
    flow, dynamics = solve_power_flow(read_raw(raw)), read_dyr(dyr)
    plain, changed = stators(flow, dynamics), stators(flow, dynamics, options)
    assert (plain["gen1"].subtransient, plain["gen1"].transient) == (0.003 + 0.22j, 0.003 + 0.3j)
    assert plain["gen2"].subtransient == plain["gen3"].zero == 0.003 + 0.3j
    assert [changed[f"gen{k}"].neutral_ohms for k in (1, 2, 3)] == [None, 5, 5]
    assert [changed[f"gen{k}"].subtransient.imag for k in (1, 2, 3)] == [0.22, 0.4, 0.5]
    assert changed["gen3"].zero == 0.01 + 0.1j
