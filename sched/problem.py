"""What every method of scheduling starts from."""

from collections.abc import Callable
from typing import NamedTuple

from voltloom.sched.bounds import Bounds
from voltloom.sched.fabric import Fabric
from voltloom.sched.tasks import TaskGraph

type Progress = Callable[[int, int], None]
"""Is told the work done, and the most work that there can be."""


class Problem(NamedTuple):
    fabric: Fabric
    graph: TaskGraph
    bounds: Bounds
