"""Results that outgrow memory."""

import subprocess
import sys

import numpy as np
import pytest

import voltloom
from voltloom import spool


def test_a_spooled_run_gives_the_same_rows_and_files(tmp_path, monkeypatch):
    held = voltloom.run("buck")
    monkeypatch.setattr(spool, "MEMORY_BYTES", 20_000)
    with voltloom.start("buck") as running:
        running.advance("20us")
        early = running.waveforms
        spooled = running.finish()
    assert spool.is_spooled(spooled.values)
    assert not spool.is_spooled(early.values)
    assert np.array_equal(spooled.extremes(), [held.values.min(axis=0), held.values.max(axis=0)])
    for name, result in ("held", held), ("spooled", spooled):
        for suffix in (".csv", ".cfg", ".npz"):
            result.save(tmp_path / f"{name}{suffix}")
    for suffix in (".csv", ".cfg", ".dat"):
        first, second = (tmp_path / f"{name}{suffix}" for name in ("held", "spooled"))
        assert first.read_bytes() == second.read_bytes()
    with np.load(tmp_path / "spooled.npz") as arrays:
        assert all(np.array_equal(arrays[name], held[name]) for name in ("time", *held))
    spooled.plot(tmp_path / "spooled.png")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_memory_does_not_grow_with_the_rows(tmp_path):
    voltloom.run("buck")
    code = f"""
import voltloom
voltloom.run("buck", step="10ns", stop="0.12s", probes=["v(out)"]).save({str(tmp_path / "a.npz")!r})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    peak_bytes = 1024 * int(subprocess.check_output([sys.executable, "-P", "-c", code]))
    size = (tmp_path / "a.npz").stat().st_size
    (tmp_path / "a.npz").unlink()
    assert peak_bytes < size
