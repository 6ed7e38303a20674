"""A cocotb bench for `wrapper.v`. Run it with `make`, or with `pytest`."""

import os
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotb_tools.runner import get_runner
from plant import program

import voltloom
from voltloom.cosim import Driver, Scoreboard

HERE = Path(__file__).parent


@cocotb.test()
async def the_pump_fills_the_tank(dut):
    Clock(dut.aclk, 20, "ns").start()
    driver = Driver(dut, dut.aclk, prefix="host", base=0x4000_0000)
    dut.aresetn.value = 0
    await ClockCycles(dut.aclk, 8)
    dut.aresetn.value = 1

    await driver.load(voltloom.schedule(program, "tiny").image)
    scoreboard = Scoreboard(driver, program)
    await scoreboard.set("pump", 1.0)
    await scoreboard.step(30)  # every state, after every step, against the NumPy reference
    await scoreboard.compare()
    assert await driver.read("level") == 1.5
    assert dut.healthy.value == 1


def test_wrapper(tmp_path):
    core = tmp_path / "core"
    voltloom.export(None, core, machine="tiny", prefix="plant")
    runner = get_runner(os.environ.get("SIM", "icarus"))
    sources = [*core.glob("*.v"), HERE / "wrapper.v"]
    runner.build(sources=sources, hdl_toplevel="wrapper", build_dir=tmp_path)
    runner.test("test_wrapper", hdl_toplevel="wrapper")
