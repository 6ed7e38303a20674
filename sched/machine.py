"""The machine description, from which the hardware, the encoding and the schedules all follow."""

import hashlib
from enum import Enum, auto
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from voltloom.program.errors import InputError, Place, suggestion
from voltloom.program.formats import NumberFormat
from voltloom.program.ops import OperatorKind
from voltloom.program.tables import Table, read_table
from voltloom.program.target import Pool, Target

DEFAULT_MACHINE = "ecp5-85"

TABLE_LATENCY = 5
STORE_LATENCY = 4
"""Cycles from a store to the first read that sees it: two into a bank, and two out of it."""
OVERWRITE_LEAD = 2
"""A read this many cycles after a store still sees the old word. One cycle later it is void."""
DRAIN_CYCLES = 5
"""Cycles from a step's last store to its end. A write to a table needs one more."""


def _power_of_two(value: int) -> int:
    if value & (value - 1):
        raise ValueError(f"{value} is not a power of two")
    return value


Words = Annotated[int, Field(ge=2, le=1 << 16)]
Length = Annotated[int, Field(ge=2, le=256), AfterValidator(_power_of_two)]
Connections = Annotated[tuple[str, ...], Field(min_length=1, max_length=32)]


class Role(Enum):
    """What a controller's program decides."""

    INPUT = auto()  # where an operand comes from
    OUTPUT = auto()  # moves between a channel and the banks
    MODE = auto()  # what an adder or a table does


class ProgramWords(Table):
    """The depth of a controller's program, for each role. One number stands for all three."""

    input: Words
    output: Words
    mode: Words

    @model_validator(mode="before")
    @classmethod
    def _spread(cls, given: Any) -> Any:
        return dict.fromkeys(cls.model_fields, given) if isinstance(given, int) else given

    def of(self, role: Role) -> int:
        words: int = getattr(self, role.name.lower())
        return words


class Controller(NamedTuple):
    """A controller of a unit. `owner` is an operator or a station; `reach` is its multiplexer.

    An output controller stores to all of its reach, and loads from those banks that are in `loads`.
    """

    name: str
    role: Role
    owner: str
    reach: tuple[str, ...] = ()
    tap: int = 0
    loads: tuple[str, ...] = ()
    program_words: ProgramWords | None = None  # in place of the machine's


class Operator(Table):
    """An operator: the banks and channels that each input reads, and the banks of its output.

    `loads` narrows the banks that the output can load from, which are otherwise all of them.
    """

    name: Annotated[str, Field(pattern=r"^(add|mul|div|table)[0-9]{1,3}$")]
    a: Connections
    b: Connections
    banks: Connections
    loads: tuple[str, ...] | None = None
    program_words: ProgramWords | None = None

    @property
    def kind(self) -> OperatorKind:
        return Machine.kind_of(self.name)

    def controllers(self, index: int) -> list[Controller]:
        """The controllers of this operator, which is number `index` of its unit."""
        name, loads = self.name, self.banks if self.loads is None else self.loads
        found = [
            Controller(f"{name}_a", Role.INPUT, name, self.a, tap=2 * index),
            Controller(f"{name}_b", Role.INPUT, name, self.b, tap=2 * index + 1),
            Controller(f"{name}_out", Role.OUTPUT, name, self.banks, loads=loads),
        ]
        if self.kind in (OperatorKind.ADD, OperatorKind.TABLE):
            found.append(Controller(f"{name}_mode", Role.MODE, name))
        return [each._replace(program_words=self.program_words) for each in found]


class Unit(Table):
    """`count` alike compute units. `stations` lists the banks that each station reaches."""

    count: Annotated[int, Field(ge=1, le=64)] = 1
    banks: Annotated[int, Field(ge=1, le=32)]
    operators: Annotated[tuple[Operator, ...], Field(min_length=1, max_length=32)]
    stations: tuple[Connections, ...] = ()

    @property
    def bank_names(self) -> tuple[str, ...]:
        return tuple(f"bank{index}" for index in range(self.banks))

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.operators if each.kind is OperatorKind.TABLE)

    @property
    def data_memories(self) -> tuple[str, ...]:
        """The memories that hold numbers, in the order of their addresses."""
        return self.bank_names + self.table_names

    @property
    def controllers(self) -> tuple[Controller, ...]:
        """Every controller, in the order of their programs' addresses."""
        found = []
        for index, each in enumerate(self.operators):
            found += each.controllers(index)
        for index, banks in enumerate(self.stations):
            name = f"station{index}"
            found.append(Controller(f"{name}_out", Role.OUTPUT, name, banks, loads=banks))
        return tuple(found)

    @model_validator(mode="after")
    def _check_connections(self) -> Self:
        channels = [each.name for each in self.operators]
        if len(set(channels)) < len(channels):
            raise ValueError("two operators have the same name")
        for controller in self.controllers:
            known = [*self.bank_names, *(channels if controller.role is Role.INPUT else ())]
            for name in controller.reach:
                if name not in known:
                    hint = suggestion(name, known)
                    raise ValueError(f"{controller.name} cannot connect to {name!r}{hint}")
            if len(set(controller.reach)) < len(controller.reach):
                raise ValueError(f"{controller.name} lists a connection twice")
            if stray := [name for name in controller.loads if name not in controller.reach]:
                raise ValueError(f"{controller.owner} loads {stray[0]!r}, which its `banks` lack")
        return self


class Latency(Table):
    """Cycles from an issue to a dependent issue, the input multiplexer and channel included."""

    add: Annotated[int, Field(ge=5, le=10)]
    mul: Annotated[int, Field(ge=5, le=9)]
    div: Annotated[int, Field(ge=10, le=60)]


class Machine(Table):
    """A compute array. `docs/machines.md` describes each field."""

    version: Literal[1]
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
    number_format: NumberFormat
    clock_mhz: Annotated[float, Field(gt=0, le=2000)]
    clock_basis: Literal["routed", "assumed"] = "assumed"
    program_words: ProgramWords
    bank_words: Words
    table_words: Words
    channel_length: Length
    channel_taps: Annotated[int, Field(ge=1, le=8)]
    station_length: Length
    latency: Latency
    units: Annotated[tuple[Unit, ...], Field(min_length=1, max_length=64)]

    @cached_property
    def named_units(self) -> tuple[tuple[str, Unit], ...]:
        """Each unit, with the prefix that the names of its parts carry."""
        each = [unit for unit in self.units for _ in range(unit.count)]
        return tuple((f"u{index}", unit) for index, unit in enumerate(each))

    @property
    def stations(self) -> int:
        return len(self.units[0].stations)

    @property
    def clock_hz(self) -> float:
        return self.clock_mhz * 1e6

    @staticmethod
    def kind_of(operator: str) -> OperatorKind:
        return OperatorKind(operator.rstrip("0123456789"))

    def latency_of(self, kind: OperatorKind) -> int:
        cycles: int = TABLE_LATENCY if kind is OperatorKind.TABLE else getattr(self.latency, kind)
        return cycles

    def length_of(self, channel: str) -> int:
        """The length of an operator's or a station's channel."""
        return self.station_length if channel.startswith("station") else self.channel_length

    def depth_of(self, memory: str) -> int:
        """The depth of a bank or a table."""
        return self.bank_words if memory.startswith("bank") else self.table_words

    def program_depth(self, controller: Controller) -> int:
        return (controller.program_words or self.program_words).of(controller.role)

    def most_operations(self, kind: OperatorKind) -> int:
        """A word of program for each: all that a step can count on, for operators of a kind."""
        operators = [each for _, unit in self.named_units for each in unit.operators]
        depths = (
            each.program_words or self.program_words for each in operators if each.kind is kind
        )
        return sum(depth.input for depth in depths)

    def tap_of(self, controller: Controller) -> int:
        """The tap on which an input controller reads channels. A tap serves one value a cycle."""
        return controller.tap % self.channel_taps

    @cached_property
    def target(self) -> Target:
        kinds = [each.kind for _, unit in self.named_units for each in unit.operators]
        pools = (Pool(kind, kinds.count(kind), self.latency_of(kind)) for kind in OperatorKind)
        return Target(self.number_format, tuple(pools))

    @cached_property
    def digest(self) -> str:
        """A hash of all that shapes the hardware. Images and bitstreams carry it."""
        text = self.model_dump_json(exclude={"name", "clock_mhz", "clock_basis"})
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        if any(len(unit.stations) != self.stations for unit in self.units):
            raise ValueError("every unit must list the same number of stations")
        moves, banks = set(), set()
        for prefix, unit in self.named_units:
            banks |= {f"{prefix}_{bank}" for bank in unit.bank_names}
            for each in (each for each in unit.controllers if each.role is Role.OUTPUT):
                channel = each.owner if "station" in each.owner else f"{prefix}_{each.owner}"
                moves |= {(f"{prefix}_{bank}", channel) for bank in each.loads}
                moves |= {(channel, f"{prefix}_{bank}") for bank in each.reach}
        ways = {"from u0_bank0 to": moves, "to u0_bank0 from": {move[::-1] for move in moves}}
        for way, steps in ways.items():
            if apart := banks - _reached("u0_bank0", steps):
                raise ValueError(f"no output controller or station leads {way} {max(apart)}")
        return self


def _reached(start: str, steps: set[tuple[str, str]]) -> set[str]:
    reached = {start}
    while further := {end for begin, end in steps if begin in reached} - reached:
        reached |= further
    return reached


def presets() -> tuple[str, ...]:
    """The names of the built-in machines."""
    files = resources.files("voltloom.sched.presets").iterdir()
    return tuple(sorted(each.name[:-5] for each in files if each.name.endswith(".toml")))


def load_machine(source: str | Path | Machine = DEFAULT_MACHINE) -> Machine:
    """A preset by name, or the machine that a TOML file describes."""
    if isinstance(source, Machine):
        return source
    place = Place(str(source))
    if source in presets():
        data = (resources.files("voltloom.sched.presets") / f"{source}.toml").read_bytes()
    elif Path(source).is_file():
        data = Path(source).read_bytes()
    else:
        known = ", ".join(presets())
        raise InputError(f"no machine file or preset is named {str(source)!r} (presets: {known})")
    try:
        return read_table(Machine, data.decode("utf-8-sig"), place)
    except UnicodeDecodeError:
        raise InputError("a TOML file must be saved as UTF-8", place) from None
