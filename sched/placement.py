"""A schedule without addresses: what a search hands to the layout."""

from collections.abc import Sequence
from dataclasses import dataclass

from voltloom.sched.fabric import Records
from voltloom.sched.image import Symbol
from voltloom.sched.tasks import Integers


@dataclass(frozen=True)
class Placement:
    """Where and when everything happens in a step of `cycles`.

    - `issues`, one for each task: its `site` and `cycle`, the copies `copy_a` and `copy_b` of its
      operands, and whether they are `swapped` between the operator's inputs.
    - `copies`: a `value` in a `place`, from `ready` to `last_read`. A move over `link` in `cycle`
      made it from the copy `source`; without a link, it is a result or is preset.
    - `keeps`, one for each state: the store of the copy `source` over `link` in `cycle`.
    - `tables`, one for each memory.
    - `busy_cycles`, one for each of the fabric's resources.
    """

    cycles: int
    issues: Records
    copies: Records
    keeps: Records
    tables: Sequence[Symbol]
    busy_cycles: Integers
