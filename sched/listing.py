"""The disassembly of an image, for people."""

import json
from collections.abc import Iterator

from voltloom.program.formats import from_word
from voltloom.sched.image import Image, SymbolKind
from voltloom.sched.isa import Access, Action, AdderMode, Instruction, Mode, Operand, WordFormat
from voltloom.sched.machine import Controller
from voltloom.sched.registers import Space


def listing(image: Image) -> str:
    """Each controller's words with the cycles that they start in, then each bank's first words."""
    machine = image.machine
    lines = [f"; machine {machine.name} ({machine.digest}), {image.cycles} cycles a step"]
    for name, store in image.stores.items():
        if store.controller is not None:
            lines += ["", f"{name}:", ";  word      code  cycle"]
            lines += _program(image, name, store.controller)
    names = {(each.memory, each.word): each for each in image.symbols}
    for name, store in image.stores.items():
        if store.space is Space.DATA:
            lines += ["", f"{name}:"]
            for address, word in enumerate(image.contents[name]):
                symbol = names.get((name, address))
                line = f"{address:7}  {from_word(word)!r:>24}"
                if symbol is not None:
                    extent = f", {symbol.words} words" if symbol.kind is SymbolKind.TABLE else ""
                    line += f"  ; {symbol.kind} {json.dumps(symbol.name)}{extent}"
                lines.append(line)
    return "\n".join(lines) + "\n"


def _program(image: Image, name: str, controller: Controller) -> Iterator[str]:
    layout, cycle = WordFormat.of(image.machine, controller), 0
    for address, word in enumerate(image.contents[name]):
        kind, count = layout.block(word) or (None, 1)
        if kind is None:
            text = _instruction(controller, layout.unpack(word))
        else:
            text = f"{kind.name.lower()} {count}" if count else "stop"
        yield f"{address:7}  {word:8x}  {cycle:5}  {text}"
        cycle += count


def _instruction(controller: Controller, instruction: Instruction) -> str:
    if isinstance(instruction, Operand):
        return f"{controller.reach[instruction.source]}[{instruction.address}]"
    if isinstance(instruction, Mode):
        return AdderMode(instruction.mode).name.lower()
    if isinstance(instruction, Access):
        half = instruction.region & -instruction.region
        block = f"{instruction.region - half}:{instruction.region + half}"
        return f"{'write' if instruction.write else 'read'} {controller.owner}[{block}]"
    word = f"{controller.reach[instruction.bank]}[{instruction.address}]"
    if instruction.action == Action.LOAD:
        return f"load {word} -> {controller.owner}[0]"
    verb = Action(instruction.action).name.lower()
    return f"{verb} {controller.owner}[{instruction.position}] -> {word}"
