"""A study's tables for one kind of equipment: a named table lies over the default one."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import ClassVar, Self

from voltloom.program.errors import InputError, suggestion
from voltloom.program.tables import Table

DEFAULT = "default"


class Options(Table):
    """Each of `together` is a set of keys that a table takes from another as a whole, or not."""

    together: ClassVar[tuple[set[str], ...]] = ()

    def under(self, table: Self) -> Self:
        """That table, with these values for what it leaves out."""
        own = table.model_fields_set
        overruled = own.union(*(keys for keys in self.together if keys & own))
        inherited = {key: getattr(self, key) for key in self.model_fields_set - overruled}
        return table.model_copy(update=inherited)


def options_by_name[O: Options](
    tables: Mapping[str, O], names: Collection[str], kind: str, usual: O
) -> dict[str, O]:
    """The options of each of these, which are all of their kind that the grid has.

    The table of an end, such as `branch7_8.to`, lies over its equipment's.
    """
    given = {name.lower(): table for name, table in tables.items()}
    layers = {name: (DEFAULT, name.partition(".")[0], name) for name in names}
    known = {DEFAULT}.union(*layers.values())
    for name in sorted(given.keys() - known):
        raise InputError(f"{kind}s: no {kind} in service is named {name}{suggestion(name, known)}")
    return {
        name: reduce(type(usual).under, (given[each] for each in own if each in given), usual)
        for name, own in layers.items()
    }
