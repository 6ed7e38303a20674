"""The GPU engine: its kernel compiles, and its driver agrees with the CPU.

The agreement is tested on a stand-in for CuPy, and on a real GPU too where there is one.
"""

import sys

import numpy as np
import pytest
from click.testing import CliRunner
from fake_cupy import FakeCupy

import voltloom
from voltloom.cli import main
from voltloom.engines.exponential import gpu


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cupy := FakeCupy())
    return cupy


@pytest.fixture(params=["stand-in", "real"])
def device(request):
    if request.param == "stand-in":
        request.getfixturevalue("fake")
        return
    try:
        gpu.require_gpu()
    except voltloom.InputError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
def test_the_kernel_compiles(architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")
    _, program = nvrtc.nvrtcCreateProgram(gpu.SOURCE.read_bytes(), b"gpu.cu", 0, [], [])
    options = [each.encode() for each in (*gpu.OPTIONS, f"--gpu-architecture={architecture}")]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b"\0")) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, b"")
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("buck", {"stop": "0.3ms"}),
        ("buck", {"stop": "0.1ms", "method": "exponential-published"}),
        ("rectifier", {"stop": "10ms", "every": 3}),
        ("line", {"stop": "1ms"}),
        ("cable", {"stop": "0.3ms", "overrides": {"states": 900}}),
    ],
)
def test_it_agrees_with_the_cpu(device, case, options):
    options = {"method": "exponential"} | options
    ours, theirs = (voltloom.run(case, engine=name, **options).values for name in ("gpu", "cpu"))
    assert np.all(np.abs(ours - theirs) <= 1e-9 * np.abs(theirs).max(axis=0))


def test_a_state_moves_between_the_cpu_and_the_gpu(device):
    with voltloom.start("buck", method="exponential", stop="0.2ms") as whole:
        whole.advance("0.1ms")
        early = whole.save()
        expected = whole.finish().values[-1]
    with voltloom.start("buck", engine="gpu", stop="0.2ms", state=early) as middle:
        middle.advance("50us")
        late = middle.save()
    rest = voltloom.run("buck", method="exponential", stop="0.2ms", state=late)
    assert rest.values[-1] == pytest.approx(expected, rel=1e-9)


def test_the_host_is_left_alone_between_switchings(fake):
    with voltloom.start("cable", engine="gpu", overrides={"carrier_hz": 100}) as running:
        running.advance("10us")
        launches, transfers = fake.launches, fake.transfers
        running.advance("200us")
    assert fake.launches - launches <= 3
    assert fake.transfers == transfers


@pytest.mark.parametrize(
    ("cupy", "words"),
    [
        (None, "needs CuPy"),
        (FakeCupy(devices=0), "found no GPU"),
        (FakeCupy(shared_bytes=2048), "shared memory"),
    ],
)
def test_what_is_lacking_is_named(monkeypatch, cupy, words):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    result = CliRunner().invoke(main, ["run", "cable", "--engine", "gpu"])
    assert result.exit_code == 2
    assert words in result.stderr
