"""The same bits in the reference, the CPU engine and the RTL, on machines of several shapes."""

import random
from functools import cache

import numpy as np
import pytest
from machines import MACHINES
from random_programs import random_program

from voltloom import schedule
from voltloom.cosim.build import Model
from voltloom.cosim.simulation import Simulation
from voltloom.engines.cpu import CpuEngine
from voltloom.sched.isa import Action, AdderMode, BlockKind, Mode, Move, WordFormat
from voltloom.sched.registers import Status

PROGRAMS_EACH = 52
ROUNDS, STEPS_EACH = 3, 2


@cache
def schedules(name):
    first = list(MACHINES).index(name) * PROGRAMS_EACH
    seeds = range(first, first + PROGRAMS_EACH)
    return [schedule(random_program(seed, 40 + seed % 5 * 30), MACHINES[name]) for seed in seeds]


def words(snapshot):
    return np.concatenate([snapshot.states, snapshot.inputs, *snapshot.memories]).tobytes()


def assert_same_bits(simulation, scheduled, rng):
    """The scoreboard holds the RTL to the reference, and the CPU engine is held to the RTL."""
    cpu = CpuEngine(scheduled.program)
    simulation.call("driver.load", scheduled.image)
    simulation.call("keep_score", scheduled.program)
    for _ in range(ROUNDS):
        name, value = rng.choice(["in0", "p0", "x1"]), rng.uniform(-8, 8)
        simulation.call("scoreboard.set", name, value)
        simulation.call("scoreboard.step", STEPS_EACH)
        cpu.set(name, value)
        cpu.step(STEPS_EACH)
    simulation.call("scoreboard.compare")
    assert words(simulation.call("driver.save")) == words(cpu.save())
    assert simulation.call("driver.cycles") == scheduled.cycles
    assert simulation.call("driver.status") == Status(0)


def features(image):
    for name, store in image.stores.items():
        if store.controller is None:
            continue
        layout = WordFormat.of(image.machine, store.controller)
        blocks = filter(None, map(layout.block, image.contents[name]))
        yield from (f"{kind.name} block" for kind, count in blocks if count)
        for _, instruction in image.instructions(name):
            if isinstance(instruction, Move):
                through = "station" if "station" in name else "channel"
                yield f"{Action(instruction.action).name} {through}"
            elif isinstance(instruction, Mode):
                yield AdderMode(instruction.mode).name


@pytest.mark.parametrize("name", MACHINES)
def test_verilator_gives_the_same_bits_as_software(name):
    machine, rng = MACHINES[name], random.Random(name)
    with Simulation(Model(machine, "verilator")) as simulation:
        for scheduled in schedules(name):
            assert_same_bits(simulation, scheduled, rng)

    used = {feature for each in schedules(name) for feature in features(each.image)}
    wanted = {f"{kind.name} block" for kind in BlockKind} | set(AdderMode.__members__)
    for through in ["channel", *["station"] * machine.stations]:
        wanted |= {f"{action.name} {through}" for action in Action}
    if name == "tiny":  # its adder's inputs are alike, so nothing is gained by swapping them
        wanted.remove("SUBTRACT_REVERSED")
    assert wanted - used == set()


@pytest.mark.parametrize("name", ["tiny", "cramped"])
def test_icarus_meets_no_unknown_bits(name):
    with Simulation(Model(MACHINES[name], "icarus")) as simulation:
        assert_same_bits(
            simulation, schedule(random_program(0, 40), MACHINES[name]), random.Random(0)
        )
