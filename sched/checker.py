"""Proof that an image computes a program. It shares no code with the search.

The image is disassembled and run for one step on expressions in place of numbers, under the
machine's rules for ports and timing. Each state must end as the program's own expression for it.
"""

from collections import defaultdict
from collections.abc import Hashable

from voltloom.program.errors import CheckError
from voltloom.program.expand import expand
from voltloom.program.formats import to_word
from voltloom.program.graph import Program
from voltloom.program.ops import COMMUTATIVE, UNARY, Op
from voltloom.sched.image import Image, Symbol
from voltloom.sched.isa import Access, Action, AdderMode, Instruction, Mode, Move, Operand
from voltloom.sched.machine import DRAIN_CYCLES, OVERWRITE_LEAD, STORE_LATENCY, Controller

type Term = int
"""An expression. Equal expressions have equal numbers."""
type Word = tuple[str, int]


class ScheduleError(CheckError):
    """An image does not compute its program."""


def check(program: Program, image: Image) -> None:
    """Raises `ScheduleError` unless every step of `image` does what a step of `program` does."""
    _Checker(expand(program), image).check()


class _Checker:
    def __init__(self, program: Program, image: Image) -> None:
        self.program, self.image, self.machine = program, image, image.machine
        self.terms: dict[Hashable, Term] = {}
        self.cycle = 0
        names = tuple(each.name for each in image.symbols)
        self.require(names == program.names, "its names are not the program's")
        split = len(program.states) + len(program.inputs)
        self.scalars, self.tables = image.symbols[:split], image.symbols[split:]
        self.named = {(each.memory, each.word): index for index, each in enumerate(self.scalars)}
        self.entered: dict[Word, Term] = {}  # by channel and cycle
        self.stored: dict[Word, list[tuple[int, Term]]] = defaultdict(list)
        self.assumed_constant: set[Word] = set()
        self.kept: dict[str, list[int]] = defaultdict(list)
        self.written: dict[int, list[tuple[Term, ...]]] = defaultdict(list)
        self.modes: dict[str, Instruction] = {}
        self.ports: dict[Hashable, Hashable] = {}

    def require(self, condition: object, fault: str) -> None:
        if not condition:
            raise ScheduleError(f"the image does not compute the program: {fault}")

    def require_now(self, condition: object, fault: str) -> None:
        self.require(condition, f"in cycle {self.cycle}, {fault}")

    def term(self, op: Op, *operands: int) -> Term:
        key = (op, *(sorted(operands) if op in COMMUTATIVE else operands))
        return self.terms.setdefault(key, len(self.terms))

    def check(self) -> None:
        self.check_initial_values()
        timeline: dict[int, dict[str, Instruction]] = defaultdict(dict)
        for name in self.image.stores:
            for cycle, instruction in self.image.instructions(name):
                timeline[cycle][name] = instruction
        for cycle in sorted(timeline):
            self.cycle = cycle
            self.run_cycle(timeline[cycle])
        self.check_results()

    def check_initial_values(self) -> None:
        program = self.program
        initial: list[tuple[float, ...]] = [(state.initial,) for state in program.states]
        initial += [(external.initial,) for external in program.inputs]
        initial += [memory.initial for memory in program.memories]
        seen: set[Word] = set()
        for symbol, values in zip(self.image.symbols, initial, strict=True):
            span = range(symbol.word, symbol.word + symbol.words)
            words = self.image.contents[symbol.memory][span.start : span.stop]
            self.require(words == tuple(map(to_word, values)), f"{symbol.name} starts wrong")
            places = {(symbol.memory, word) for word in span}
            self.require(seen.isdisjoint(places), f"{symbol.name} overlaps another value")
            seen |= places
        for name, store in self.image.stores.items():
            words = self.image.contents[name]
            self.require(len(words) <= store.depth, f"{name} overflows")
            self.require(not store.controller or words[-1:] == (0,), f"{name} has no end")

    def run_cycle(self, issued: dict[str, Instruction]) -> None:
        self.require_now(self.cycle <= self.image.cycles - DRAIN_CYCLES, "the step is nearly over")
        self.ports = {}
        operands: dict[tuple[str, str], dict[str, Term]] = defaultdict(dict)
        for name, instruction in issued.items():
            unit, controller = name.partition("_")[0], self.image.stores[name].controller
            assert controller is not None
            if isinstance(instruction, Operand):
                side = name.rpartition("_")[2]
                operands[unit, controller.owner][side] = self.fetch(unit, controller, instruction)
            elif isinstance(instruction, Move):
                self.move(unit, controller, instruction)
            else:
                self.modes[f"{unit}_{controller.owner}"] = instruction
        for (unit, operator), sides in operands.items():
            self.operate(unit, operator, sides)

    def use(self, port: tuple[str, object], purpose: Hashable) -> None:
        """Takes a port for this cycle. Readers of one word may share."""
        self.require_now(self.ports.setdefault(port, purpose) == purpose, f"{port} is used twice")

    def connection(self, unit: str, controller: Controller, choice: int) -> str:
        self.require_now(choice < len(controller.reach), f"{controller.name} selects nothing")
        return f"{unit}_{controller.reach[choice]}"

    def fetch(self, unit: str, controller: Controller, operand: Operand) -> Term:
        source = self.connection(unit, controller, operand.source)
        if controller.reach[operand.source].startswith("bank"):
            return self.read_bank(source, operand.address)
        self.use((source, self.machine.tap_of(controller)), operand.address)
        return self.read_channel(source, operand.address)

    def read_channel(self, channel: str, position: int) -> Term:
        held = position < self.machine.length_of(channel)
        entry = (channel, self.cycle - position)
        self.require_now(held and entry in self.entered, f"{channel} is empty at {position}")
        return self.entered[entry]

    def read_bank(self, bank: str, address: int) -> Term:
        self.require_now(address < self.machine.bank_words, f"{bank} has no word {address}")
        self.use((bank, "read"), address)
        for cycle, term in reversed(self.stored[bank, address]):
            if self.cycle - cycle >= STORE_LATENCY:
                return term
            self.require_now(
                self.cycle - cycle <= OVERWRITE_LEAD, f"{bank} is read as it is written"
            )
        if (bank, address) in self.named:
            return self.term(Op.STATE, self.named[bank, address])
        self.require_now(address < len(self.image.contents[bank]), f"{bank} is empty at {address}")
        self.assumed_constant.add((bank, address))
        return self.term(Op.CONSTANT, self.image.contents[bank][address])

    def move(self, unit: str, controller: Controller, move: Move) -> None:
        bank, owner = self.connection(unit, controller, move.bank), controller.owner
        channel = owner if owner.startswith("station") else f"{unit}_{owner}"
        if move.action == Action.LOAD:
            loadable = controller.reach[move.bank] in controller.loads
            self.require_now(loadable, f"{channel} cannot load from {bank}")
            self.use((channel, "head"), unit)
            self.entered[channel, self.cycle + 1] = self.read_bank(bank, move.address)
            return
        self.require_now(move.action in (Action.STORE, Action.KEEP), f"{move} means nothing")
        self.use((bank, "write"), controller.name)
        self.stored[bank, move.address].append(
            (self.cycle, self.read_channel(channel, move.position))
        )
        if move.action == Action.KEEP:
            self.kept[bank].append(move.address)

    def operate(self, unit: str, operator: str, sides: dict[str, Term]) -> None:
        name, kind = f"{unit}_{operator}", self.machine.kind_of(operator)
        mode = self.modes.get(name)
        operands = [sides[side] for side in sorted(sides)]
        if isinstance(mode, Access):
            op = Op.WRITE if mode.write else Op.READ
        elif isinstance(mode, Mode):
            op = _ADDER_OPS[AdderMode(mode.mode)]
            if mode.mode == AdderMode.SUBTRACT_REVERSED:
                operands.reverse()
        else:
            self.require_now(kind in _FIXED_OPS, f"{name} has no mode")
            op = _FIXED_OPS[kind]
        needed = {"a"} if op in UNARY or op is Op.READ else {"a", "b"}
        self.require_now(set(sides) == needed, f"{name} has the wrong operands")
        if isinstance(mode, Access):
            operands.insert(0, self.access(name, mode, operands))
        result = operands[0] if op is Op.SELDOM else self.term(op, *operands)
        self.entered[name, self.cycle + self.machine.latency_of(kind)] = result

    def access(self, table: str, access: Access, operands: list[Term]) -> int:
        """Checks one access to a table, and returns the number of the memory."""
        size = 2 * (access.region & -access.region)
        block = (table, access.region - size // 2, size)
        found = [n for n, s in enumerate(self.tables) if (s.memory, s.word, s.words) == block]
        self.require_now(found, f"{table} has no memory at {access.region}")
        if access.write:
            self.require_now(self.cycle < self.image.cycles - DRAIN_CYCLES, "a write is too late")
            self.written[found[0]].append(tuple(operands))
        else:
            self.require_now(not self.written[found[0]], f"{table} is read after a write")
        return found[0]

    def check_results(self) -> None:
        terms, writes = self.evaluate_program()
        homes = defaultdict(list)
        for state, symbol in zip(self.program.states, self.scalars, strict=False):
            final = [term for _, term in self.stores_to(symbol)]
            self.require(final == [terms[state.next]], f"{state.name} gets the wrong value")
            homes[symbol.memory].append(symbol.word)
        in_order = {bank: sorted(words) for bank, words in homes.items()}
        self.require(self.kept == in_order, "the states are not kept in the order of their words")
        for symbol in self.scalars[len(self.program.states) :]:
            self.require(not self.stores_to(symbol), f"{symbol.name} is overwritten")
        for bank, address in self.assumed_constant:
            self.require(not self.stored[bank, address], f"a constant of {bank} is overwritten")
        for index, memory in enumerate(self.program.memories):
            self.require(self.written[index] == writes[index], f"{memory.name} is written wrongly")

    def stores_to(self, symbol: Symbol) -> list[tuple[int, Term]]:
        return self.stored[symbol.memory, symbol.word]

    def evaluate_program(self) -> tuple[list[Term], dict[int, list[tuple[Term, ...]]]]:
        """The expression of each node, and the writes to each memory."""
        terms: list[Term] = []
        writes = defaultdict(list)
        for op, indices, ref in self.program.nodes:
            operands = [terms[index] for index in indices]
            if op is Op.WRITE:
                writes[ref].append(tuple(operands))
            if op is Op.SELDOM:
                terms.append(operands[0])
            elif op in (Op.INPUT, Op.PARAMETER):  # numbered after the states, like their symbols
                terms.append(self.term(Op.STATE, len(self.program.states) + ref))
            elif op in (Op.CONSTANT, Op.STATE, Op.READ):
                terms.append(self.term(op, ref, *operands))
            else:
                terms.append(self.term(op, *operands))
        return terms, writes


_FIXED_OPS = {"mul": Op.MULTIPLY, "div": Op.DIVIDE}
_ADDER_OPS = {mode: Op.__members__.get(mode.name, Op.SELDOM) for mode in AdderMode}
_ADDER_OPS[AdderMode.SUBTRACT_REVERSED] = Op.SUBTRACT
