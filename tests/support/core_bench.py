"""cocotb tests of an exported `tiny` core that starts from the images of `counter()`."""

import itertools

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, gather
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp

from voltloom import Builder, DivergenceError, InputError, schedule
from voltloom.cosim import Driver, Scoreboard
from voltloom.sched.registers import STEP_GAP_CYCLES, Register, Status, machine_id

PERIOD = 60


def counter():
    step = Builder()
    count, level = step.state("count", output=True), step.state("level", 1.0)
    count.next = count + step.input("stride", 1.0)
    level.next = level * step.parameter("gain", 1.0)
    history = step.table("history", [0.0] * 4)
    history.write(count, count)
    step.output("past", history.read(count))
    return step.build()


PROGRAM = counter()
IMAGE = schedule(PROGRAM, "tiny").image.paced(PERIOD / 50e6)


async def reset(dut):
    dut.rst.value = 1
    await ClockCycles(dut.clk, 8)
    dut.rst.value = 0


async def started(dut, load=True):
    Clock(dut.clk, 20, "ns").start()
    driver = Driver(dut, dut.clk)
    await reset(dut)
    await (driver.load if load else driver.attach)(IMAGE)
    return driver


async def raises(kind, call):
    try:
        await call
    except kind as error:
        return error
    raise AssertionError(f"{kind.__name__} was not raised")


@cocotb.test()
async def the_core_starts_from_its_image_files(dut):
    driver = await started(dut, load=False)
    scoreboard = Scoreboard(driver, PROGRAM)
    await scoreboard.step(6)
    await scoreboard.compare()
    assert await driver.read_register(Register.PERIOD) == PERIOD


@cocotb.test()
async def unpaced_steps_take_their_cycles_and_a_gap(dut):
    driver = await started(dut)
    stepping = cocotb.start_soon(driver.step(3))
    await RisingEdge(dut.busy)
    busy = 0
    while dut.busy.value:
        await ClockCycles(dut.clk, 1, rising=False)
        busy += int(dut.busy.value)
    await stepping
    assert busy == 3 * (IMAGE.cycles + STEP_GAP_CYCLES)
    assert await driver.cycles() == IMAGE.cycles


@cocotb.test()
@cocotb.parametrize(spare=[20, 1, 0, -1, -20])
async def a_run_keeps_its_period_or_flags_an_overrun(dut, spare):
    driver = await started(dut)
    await driver.write_register(Register.PERIOD, IMAGE.cycles + spare)
    await driver.start()
    await ClockCycles(dut.clk, 10 * (IMAGE.cycles + max(spare, 0)) - 10)
    await driver.stop()
    assert driver.steps == 10
    assert await driver.status() == (Status.OVERRUN if spare < 0 else 0)
    assert dut.fault.value == (spare < 0)
    scoreboard = Scoreboard(driver, PROGRAM)
    scoreboard.reference.step(10)
    await scoreboard.compare()
    await driver.write_register(Register.STATUS, Status.OVERRUN)
    assert await driver.status() == 0


@cocotb.test()
async def the_host_gets_in_between_steps_that_have_no_gap(dut):
    driver = await started(dut)
    await driver.write_register(Register.PERIOD, IMAGE.cycles)
    await driver.start()
    seen = [await driver.read("count") for _ in range(4)]
    await driver.set("stride", 1000.0)
    await ClockCycles(dut.clk, 3 * IMAGE.cycles)
    await driver.stop()
    assert seen == [seen[0] + n for n in range(4)]
    long_strides, short_strides = divmod(await driver.read("count"), 1000)
    assert long_strides >= 3
    assert long_strides + short_strides == driver.steps
    assert await driver.status() == 0


@cocotb.test()
async def divergence_stops_at_the_step_that_caused_it(dut):
    driver = await started(dut)
    await driver.set("gain", 2.0**70)
    error = await raises(DivergenceError, driver.step(5))
    assert (error.step, error.state, error.value) == (3, "level", 2.0**210)
    assert await driver.read("count") == 3
    assert dut.fault.value == 1


@cocotb.test()
async def a_small_state_becomes_zero_and_a_subnormal_is_flagged(dut):
    driver = await started(dut)
    await driver.set("gain", -(2.0**-200))
    await driver.step()
    assert await driver.read("level") == -(2.0**-200)
    await driver.set("gain", 0.75)
    await driver.step()
    assert str(await driver.read("level")) == "0.0"
    assert await driver.status() == 0
    await driver.set("level", 2.0**-100)
    await driver.set("gain", 2.0**-950)
    await driver.step()
    assert await driver.status() == Status.FLUSHED


@cocotb.test()
async def a_reset_stops_a_run_and_keeps_the_image(dut):
    driver = await started(dut)
    start = await driver.save()
    await driver.start()
    await ClockCycles(dut.clk, PERIOD + 15)
    await reset(dut)
    assert dut.busy.value == 0
    assert await driver.read_register(Register.COUNT_LOW) == 0
    await driver.restore(start)
    await Scoreboard(driver, PROGRAM).step(3)


@cocotb.test()
async def an_image_for_another_machine_is_refused(dut):
    driver = await started(dut)
    error = await raises(InputError, driver.load(schedule(PROGRAM, "ecp5-85").image))
    assert "the core is another" in str(error)


async def independent_manager(dut):
    """Somebody else's AXI manager, with every channel stalling to a rhythm of its own."""
    await started(dut)
    await ClockCycles(dut.clk, 2)
    manager = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
    writer, reader = manager.write_if, manager.read_if
    channels = (
        writer.aw_channel,
        writer.w_channel,
        writer.b_channel,
        reader.ar_channel,
        reader.r_channel,
    )
    for stalls, channel in enumerate(channels, 1):
        channel.set_pause_generator(itertools.cycle([1] * stalls + [0]))
    return manager


@cocotb.test()
async def reads_and_writes_may_overlap_and_stall(dut):
    manager = await independent_manager(dut)
    table = IMAGE.address(IMAGE.symbol("history"))
    data = bytes(range(32))
    identities = (manager.read_dword(Register.MACHINE) for _ in range(8))
    _, *found = await gather(manager.write(table, data), *identities)
    assert set(found) == {machine_id(IMAGE.machine)}
    assert (await manager.read(table, 32)).data == data


@cocotb.test()
async def what_cannot_be_done_is_answered_with_an_error(dut):
    manager = await independent_manager(dut)
    program, bank = IMAGE.stores["u0_add0_a"], IMAGE.stores["u1_bank0"]
    nowhere = [
        0x28,
        0x40 + Register.RUN,
        bank.address + 8 * bank.depth,
        3 << len(dut.s_axil_awaddr) - 2,
    ]
    for address in [*nowhere, Register.MACHINE, Register.SIGNATURE, program.address + 4]:
        assert (await manager.write(address, b"\1\0\0\0")).resp == AxiResp.SLVERR
    for address in [*nowhere, program.address]:
        assert (await manager.read(address, 4)).resp == AxiResp.SLVERR
    assert (await manager.write(Register.RUN, b"\1")).resp == AxiResp.SLVERR
    assert dut.busy.value == 0

    await manager.write_dword(Register.RUN, 1)
    assert (await manager.write(program.address, bytes(4))).resp == AxiResp.SLVERR
    await ClockCycles(dut.clk, 2 * PERIOD)
    assert await manager.read_qword(IMAGE.address(IMAGE.symbol("count"))) != 0
