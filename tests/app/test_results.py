import csv

import comtrade
import numpy as np
import pytest

from voltloom import InputError, Waveforms
from voltloom.plots import decimate, plot_comparison

NAMES = ("v(a,b)", "i(Line7.b)", "=1+1", "file")


@pytest.fixture
def waveforms():
    values = np.random.default_rng(0).normal(size=(500, 4)) * [3e5, 2e-3, 1.0, 0.0]
    return Waveforms(np.arange(500) * 2e-7, NAMES, values, "Costs $5, or $6", 50.0)


def test_probes_are_found_in_any_spelling(waveforms):
    assert np.array_equal(waveforms["V(A, B)"], waveforms.values[:, 0])
    assert "i(line7.B)" in waveforms
    assert tuple(waveforms) == NAMES
    with pytest.raises(KeyError, match=r"did you mean .*Line7"):
        waveforms["i(Line8.b)"]


def test_csv_round_trips_and_names_stay_text(waveforms, tmp_path):
    waveforms.save(tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["time", "v(a,b)", "i(Line7.b)", "'=1+1", "file"]
    expected = np.column_stack([waveforms.time, waveforms.values])
    assert np.array(rows, float).tobytes() == expected.tobytes()


def test_npz_has_an_array_for_each_probe(waveforms, tmp_path):
    waveforms.save(tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as archive:
        assert archive.files == ["time", *NAMES]
        assert all(np.array_equal(archive[name], waveforms[name]) for name in archive.files)


def test_another_reader_takes_the_comtrade_record(waveforms, tmp_path):
    waveforms.save(tmp_path / "out.cfg")
    record = comtrade.load(str(tmp_path / "out.cfg"), use_double_precision=True)
    voltage, current = record.cfg.analog_channels[:2]
    assert (voltage.name, voltage.uu, current.uu, current.ph) == ("v(a;b)", "V", "A", "B")
    assert record.frequency == 50
    np.testing.assert_allclose(record.time, waveforms.time, rtol=1e-9)
    for found, expected in zip(record.analog, waveforms.values.T, strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=6e-6 * np.abs(expected).max())


def test_unknown_kinds_of_file_are_refused(waveforms, tmp_path):
    with pytest.raises(InputError, match=r"\.csv, \.npz or \.cfg"):
        waveforms.save(tmp_path / "out.xlsx")
    with pytest.raises(InputError, match=r"\.png"):
        waveforms.plot(tmp_path / "out.doc")
    assert not list(tmp_path.iterdir())


def test_each_quantity_has_its_own_axis(waveforms, tmp_path):
    waveforms.plot(tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text()
    for label in ("Current (mA)", "Voltage (", "Time (\N{MICRO SIGN}s)", "Costs $5, or $6"):
        assert label in picture


@pytest.mark.parametrize(("flip", "verdict"), [(0, "All 2,000 plotted"), (1, "1 of 2,000 plotted")])
def test_a_comparison_notices_the_last_bit(waveforms, tmp_path, flip, verdict):
    rtl = waveforms.values.copy()
    rtl.view(np.uint64)[7, 1] ^= flip
    plot_comparison(tmp_path / "plot.svg", waveforms.time, NAMES, waveforms.values, rtl)
    assert verdict in (tmp_path / "plot.svg").read_text()


def test_decimation_keeps_single_spikes_and_both_ends():
    time = np.arange(100_003.0)
    values = np.sin(time / 5000)
    values[[777, 100_001]] = 9, -9
    kept_time, kept = decimate(time, values, bins=100)
    assert len(kept) <= 202
    assert {0, 777, 100_001, 100_002} <= set(kept_time)
    assert np.array_equal(kept, values[kept_time.astype(int)])
