"""The matrices of each switch state, worked out when it first occurs and kept within a budget."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from voltloom.engines.exponential.device import Device, Stored
from voltloom.engines.exponential.layout import (
    ENTRY_WORDS,
    MOMENT_BITS,
    PATIENCE,
    Integers,
    whole_panels,
)
from voltloom.engines.exponential.plan import Plan
from voltloom.model.statespace.exponentials import Matrix, changes, dense
from voltloom.model.statespace.generators import Wave
from voltloom.model.statespace.reduction import StateSpace, look_ahead, state_space
from voltloom.program.errors import InputError
from voltloom.program.formats import Floats

LEAST_BUDGET_BYTES = 128 << 20
_PAGES_IN_BUDGET = 16
_MEMORY_SHARE = 0.5
_PAGE_OVERHEAD = 1e7  # operations that take as long as a page's calls do

# A sub-step turns a ringing mode by no more than this angle, until it has decayed by so many time
# constants. The circuit's own ringing divides a step no further than `_FINEST_WATCH` halvings.
_WIDEST_RADIANS = 1.0
_TIME_CONSTANTS = 7.0
_FINEST_WATCH = 8
_FOR_EVER = 2.0**62

# A sub-step of fewer than 2**12 ticks needs no hull.
_HULL_BITS = 12


@dataclass
class Page:
    """`words` is what the kernel reads. It points into the `stored` matrices."""

    words: Integers
    stored: list[Stored] = field(default_factory=list)

    @property
    def bytes(self) -> int:
        return sum(each.bytes for each in self.stored)

    def enter(self, entry: int, stored: Stored) -> None:
        self.stored.append(stored)
        self.words[entry : entry + len(stored.addresses), :PATIENCE] = stored.addresses


class Book:
    """The pages of one system. When they outgrow `budget_bytes`, the oldest are `dropped`."""

    def __init__(self, plan: Plan, device: Device) -> None:
        self._system, self._device = plan.system, device
        self._bits, self._published, self._scale_s = plan.bits, plan.published, plan.scale_s
        self._pages: dict[bytes, Page] = {}
        self.bytes = self.built = self.dropped = 0
        matrix_bytes = 8 * device.shape.height * device.shape.width
        room = int(_MEMORY_SHARE * device.memory_bytes)
        if 4 * matrix_bytes > room:
            stores = len(plan.system.descriptor.stores)
            raise InputError(f"{stores:,} states need too much memory for the exponential method")
        wanted = max(LEAST_BUDGET_BYTES, _PAGES_IN_BUDGET * (plan.bits + 1) * matrix_bytes)
        self.budget_bytes = min(wanted, room) if plan.budget_bytes is None else plan.budget_bytes

    @property
    def operations(self) -> float:
        """About what building its pages has cost. Unlike a time, it is the same on any computer."""
        shape, unknowns = self._device.shape, self._system.descriptor.unknowns
        rows = shape.hulls + shape.width
        solves = (4 * unknowns + 20 * rows) * unknowns**2
        return self.built * (_PAGE_OVERHEAD + solves + 2 * self._bits * rows * shape.width**2)

    def page(self, pieces: Integers, *, steps: bool) -> Page:
        """One that can look ahead, and if it `steps` do that too."""
        page = self._pages.pop(key := pieces.tobytes(), None)
        page = self._pages[key] = page or Page(np.zeros((self._bits + 2, ENTRY_WORDS), np.int64))
        before = page.bytes
        if not page.stored:
            page.enter(0, self._device.store_dense(self._looking_ahead(pieces)))
        if steps and not page.words[-1, 0]:
            self._add_steps(page, pieces)
            self.built += 1
        self.bytes += page.bytes - before
        return page

    def trim(self) -> bool:
        """Drops all that it must, but never the latest page. True if it dropped any."""
        count = len(self._pages)
        while self.bytes > self.budget_bytes and len(self._pages) > 1:
            self.bytes -= self._pages.pop(next(iter(self._pages))).bytes
        self.dropped += count - len(self._pages)
        return len(self._pages) < count

    def _looking_ahead(self, pieces: Integers) -> Floats:
        system, shape = self._system, self._device.shape
        moment_s = system.step_s * 2.0 ** (MOMENT_BITS - self._bits)
        matrix = np.zeros((1, whole_panels(shape.hulls), shape.width))
        matrix[0, : shape.hulls] = look_ahead(system.descriptor, pieces, system.dynamics, moment_s)
        return matrix

    def _add_steps(self, page: Page, pieces: Integers) -> None:
        system = self._system
        space = state_space(system.descriptor, pieces, system.dynamics, self._scale_s)
        if self._published:
            ladder = [self._published_change(space)]
        else:
            ladder = list(changes(space.matrix, space.speed, system.step_s, self._bits))
            page.words[1:, PATIENCE] = self._patience(space)
        first = len(page.words) - len(ladder)
        heads = self._heads(space, ladder)
        if not system.descriptor.is_large:
            page.enter(first, self._store(space, heads, np.array(ladder)))
            return
        for entry, head, change in zip(range(first, len(page.words)), heads, ladder, strict=True):
            # The whole step is the dense product of the published method. Its halves are only
            # for switchings, and dense they would take twenty times the memory.
            if isinstance(change, np.ndarray) or change is ladder[-1] or space.expand is not None:
                page.enter(entry, self._store(space, head[None], dense(change)[None]))
            else:
                page.enter(entry, self._store_sparse(head, change))

    def _published_change(self, space: StateSpace) -> Matrix:
        """`h phi1(h A) (A x + g)`, with `g` held over the step while the inputs go on."""
        inputs, step_s = space.inputs, self._system.step_s
        held = space.matrix.copy()
        held[:inputs] = 0.0
        (change,) = map(dense, changes(held, replace(space, matrix=held).speed, step_s, 0))
        (moved,) = changes(self._system.dynamics, space.speed, step_s, 0)
        change[:inputs, :inputs] = dense(moved)
        return change

    def _heads(self, space: StateSpace, ladder: list[Matrix]) -> Floats:
        """For each sub-step, the rows of the observed forms and of the guards' hulls."""
        ends = space.observed + np.array([space.observed @ change for change in ladder])
        guards = ends[:, self._device.shape.guards :]
        hulls = guards.copy()
        if len(ladder) > 1:
            # A moment's delay lets the kick of a switching go by.
            bent = slice(_HULL_BITS, None)
            middles = guards[_HULL_BITS - 1 : -1]
            hulls[bent] = 2 * middles - (guards[MOMENT_BITS] + guards[bent]) / 2
        return np.concatenate([ends, hulls], axis=1)

    def _store(self, space: StateSpace, heads: Floats, ladder: Floats) -> Stored:
        shape, diagonal = self._device.shape, np.arange(ladder.shape[1])
        ladder[:, diagonal, diagonal] += 1.0
        if space.expand is not None and space.project is not None:
            heads, ladder = heads @ space.project, space.expand @ ladder @ space.project
        matrices = np.zeros((len(ladder), shape.height, shape.width))
        matrices[:, : shape.state] = heads
        matrices[:, shape.state : shape.state + shape.width] = ladder
        return self._device.store_dense(matrices)

    def _store_sparse(self, head: Floats, change: Matrix) -> Stored:
        from scipy import sparse

        shape = self._device.shape
        rest = sparse.eye_array(shape.height - shape.state, shape.width)
        change.resize(rest.shape)
        return self._device.store_sparse(sparse.vstack([head, change + rest], "csr"))

    def _patience(self, space: StateSpace) -> Integers:
        """For each sub-step, the ticks after a jolt before it is short against all that rings."""
        ticks = np.zeros(self._bits + 1)
        for rate, finest in self._ringing(space):
            too_long = np.arange(self._bits + 1) > max(
                math.log2(_WIDEST_RADIANS / rate.imag), self._bits - finest
            )
            lasts = _TIME_CONSTANTS / max(-rate.real, _TIME_CONSTANTS / _FOR_EVER)
            ticks[too_long] = np.maximum(ticks[too_long], lasts)
        return ticks.astype(np.int64)

    def _ringing(self, space: StateSpace) -> Iterator[tuple[complex, int]]:
        """The modes that turn far in a step, as rates for each tick, and the halvings for each."""
        system, shape = self._system, self._device.shape
        if shape.guards == shape.hulls or space.speed * system.step_s < _WIDEST_RADIANS:
            return
        waves = [each for each in system.generators if isinstance(each, Wave)]
        watched = [(complex(-w.damping, abs(w.radians_s)), self._bits - MOMENT_BITS) for w in waves]
        # The eigenvalues of a large system would cost more than its run.
        if _senses_stores(space, shape.guards) and not system.descriptor.is_large:
            watched += [(complex(rate), _FINEST_WATCH) for rate in np.linalg.eigvals(space.a)]
        for rate, finest in watched:
            if rate.imag > max(_WIDEST_RADIANS / system.step_s, -rate.real / 2):
                yield rate * system.step_s / 2.0**self._bits, finest


def _senses_stores(space: StateSpace, first_guard: int) -> bool:
    return bool(space.observed[first_guard:, space.inputs :].any())
