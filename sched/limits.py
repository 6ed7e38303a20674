"""Refusing a program that needs more of something than a machine has."""

from enum import StrEnum

from voltloom.program.errors import InputError
from voltloom.sched.machine import Machine
from voltloom.sched.tasks import TaskGraph


class Limit(StrEnum):
    """What can run out. Each value is what a machine would need more of."""

    OPERATIONS = "operators or `program_words`"
    PROGRAM_WORDS = "`program_words` or operators"
    BANK_WORDS = "`bank_words` or banks"
    TABLE_WORDS = "`table_words` or table operators"


_NEEDS = {
    Limit.OPERATIONS: "a step has {need} {part} operations, and the limit is {capacity}",
    Limit.PROGRAM_WORDS: "controller {part} needs {need} words of program, and has {capacity}",
    Limit.BANK_WORDS: "{part} would hold {need} words, and there is room for {capacity}",
    Limit.TABLE_WORDS: "{part} would take {need} words of table, and there is room for {capacity}",
}


class TooLargeError(InputError):
    """A `part` of the machine or the program has a `need` beyond the `capacity` of a `limit`."""

    def __init__(self, machine: Machine, limit: Limit, part: str, need: int, capacity: int) -> None:
        self.limit, self.part, self.need, self.capacity = limit, part, need, capacity
        cause = _NEEDS[limit].format(part=part, need=f"{need:,}", capacity=f"{capacity:,}")
        super().__init__(
            f"the program is too large for machine {machine.name}: {cause}; "
            f"use a machine with more {limit}, or a smaller circuit"
        )


def refuse_hopeless(graph: TaskGraph, machine: Machine) -> None:
    """Raises an error if counting alone shows that no schedule can fit."""
    for kind, count in graph.counts.items():
        most = machine.most_operations(kind)
        if count and not most:
            raise InputError(f"machine {machine.name} has no {kind} operator; this needs one")
        if count > most:
            raise TooLargeError(machine, Limit.OPERATIONS, kind.value, count, most)
    words = machine.bank_words * sum(unit.banks for _, unit in machine.named_units)
    if len(graph.leaves) > words:
        raise TooLargeError(machine, Limit.BANK_WORDS, "the banks", len(graph.leaves), words)
    need = sum(len(memory.initial) for memory in graph.program.memories)
    words = machine.table_words * sum(len(unit.table_names) for _, unit in machine.named_units)
    if need > words:
        raise TooLargeError(machine, Limit.TABLE_WORDS, "its memories", need, words)
