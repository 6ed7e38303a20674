"""The memory that Python and the compiled kernel share.

A step is one product. The matrix takes the state `z`, and gives the *vector* as the step ends:

    probes | reads of the control | reads of curves | guards | hulls | z = inputs, stores

A guard is a form that a mode watches, and the modes stand while each is within its bounds. Its hull
is the middle control point of the parabola through its values in the step, which leaves the bounds
if the guard does so and comes back.

A *page* lists the matrices of one switch state. Entry 0 looks a moment ahead, and entry `1 + n`
goes 2**n ticks. A step is 2**`bits` ticks, and times are counted in steps unless named otherwise.
"""

import math
from typing import NamedTuple, get_type_hints

import numpy as np
from numpy.typing import NDArray

from voltloom.program.formats import LIMIT, Floats

type Integers = NDArray[np.int64]

PANEL = 16
"""The rows that are worked out together. Every matrix has a whole number of panels."""

MOMENT_BITS = 6
"""Modes are judged by where they lead 2**6 ticks later, and are then left alone for so long."""

BATCH = 1024
"""Sources are set anew from the clock after so many steps, so that rounding cannot add up."""

SOLVER_MEMORY = "solver.memory"
"""The table of a saved state that holds all that has no name of its own."""

PAGE_SLOTS = 1 << 14
UNBOUNDED = LIMIT

# The words of a page's entry. A dense matrix has no COLUMNS and STARTS; a sparse one is CSR.
# The entry may be used once PATIENCE ticks have passed since the last jolt.
VALUES, COLUMNS, STARTS, PATIENCE = range(4)
ENTRY_WORDS = 4

# The words of a generator, a ramp or a wave. DUE is when it next needs setting.
IS_WAVE, COLUMN, DUE = range(3)
FIRST_POINT, LAST_POINT, PERIOD, REPEATS = range(3, 7)
RADIANS, DAMPING, START = range(3, 6)
GENERATOR_WORDS = 7

# The words of a mode. RULES is where the rule of its first piece is listed.
PIECE, IS_NATURAL, FIRST_GUARD, GUARDS, RULES = range(5)
MODE_WORDS = 5

# What the kernel asks of Python.
LOOK_PAGE, STEP_PAGE, MULTIPLY, MARCH, BLEND = range(5)

# Why it stops.
RUNNING, INTERRUPTED, CHATTERS, CURVE_FAILS, CONTROL_FAILS = range(5)


class Run:
    """One run, as the kernel sees it: a record in which each array is its address."""

    # The vector, its successor, and the rows at which its parts begin.
    now: Floats
    next: Floats
    low: Floats
    high: Floats
    control_row: int
    curve_row: int
    guard_row: int
    hull_row: int
    state_row: int
    width: int
    panels: int

    # Time. `due` is when a source next needs setting, and `hold` the ticks left of a moment.
    bits: int
    step: int
    tick: int
    due: float
    hold: int
    is_published: int
    status: int

    # A guard crosses its bound before the tick `wall`, and probably at `aim`.
    wall: int
    aim: int

    # A jolt is a switching or a source's corner. `hurried` counts switchings in close succession.
    is_jolted: int
    jolt_step: int
    jolt_tick: int
    hurried: int
    switchings: int
    culprit: int

    generators: Floats
    generator_count: int
    points: Floats

    # A rule is the place of its pieces in `rules`, then for each guard a range of `thresholds`.
    modes: Integers
    mode_count: int
    rules: Integers
    thresholds: Floats

    # Pages are found by a hash of the pieces, in pairs of key and address.
    key: int
    slots: Integers
    page: Integers
    ask: int
    is_remote: int
    share: float

    # Curves are straight until the tick `planned`, in stretches of 2**`stride` ticks.
    curves: int
    curves_context: int
    curve_count: int
    curve_column: int
    peaks: Floats
    stride: int
    planned: int
    strained: int

    # The control's results go to `held_count` inputs, `delay_count` ramps, and then to probes.
    control: int
    control_context: int
    results: Floats
    targets: Integers
    held_count: int
    delay_count: int
    result_count: int

    # `trace` has the probes of each step of a march. The next row is due in `until_row` steps.
    trace: Floats
    rows: Floats
    every: int
    until_row: int


FIELDS = get_type_hints(Run)
RECORD = np.dtype([(name, "f8" if kind is float else "i8") for name, kind in FIELDS.items()])


class Shape(NamedTuple):
    """The rows at which the parts of the vector begin, and the length of `z`."""

    control: int
    curves: int
    guards: int
    hulls: int
    state: int
    stores: int
    width: int

    @property
    def height(self) -> int:
        return whole_panels(self.state + self.width)


def whole_panels(rows: int) -> int:
    return -(-rows // PANEL) * PANEL


def aligned(*shape: int) -> Floats:
    """Zeros that begin on a line of the processor's cache."""
    size = math.prod(shape)
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data // 8 % 8 :][:size].reshape(shape)
