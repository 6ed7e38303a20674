"""The exponential solver behind the calls that every engine offers."""

import math
from collections.abc import Callable
from ctypes import CFUNCTYPE, c_int64, c_void_p, cast
from typing import Any

import numpy as np

from voltloom.engines.cpu import CpuEngine
from voltloom.engines.engine import DivergenceError, Engine, Snapshot
from voltloom.engines.exponential import layout
from voltloom.engines.exponential.device import Device, Remote
from voltloom.engines.exponential.machine_code import kernel
from voltloom.engines.exponential.pages import Book
from voltloom.engines.exponential.plan import SCALARS, Plan
from voltloom.engines.exponential.tables import generator_tables, rule_tables
from voltloom.model.statespace.system import System
from voltloom.model.topology import listed
from voltloom.program.errors import CheckError, InputError, suggestion
from voltloom.program.formats import Floats, diverged

PRODUCTS_PER_CALL = 20_000_000
"""Python sees Ctrl-C only between calls, so none should be long."""

_Ask = CFUNCTYPE(c_int64, c_int64, c_int64, c_int64)


class StalledError(CheckError):
    """Time cannot go on: switches chatter, or a formula is too steep."""


class ExponentialEngine(Engine):
    """Runs a plan on a device. `book` holds its matrices, and `switchings` counts them."""

    def __init__(self, plan: Plan, device: Callable[[layout.Shape], Device] = Device) -> None:
        self.program, self._plan, self._system = plan.contents, plan, plan.system
        system, shape = plan.system, plan.shape
        self.device = device(shape)
        self.book = Book(plan, self.device)
        self._advance, self._failure = kernel(), list[BaseException]()
        self._steps_per_call = 1 + PRODUCTS_PER_CALL // (shape.height * shape.width)
        if isinstance(self.device, Remote):
            self._steps_per_call = layout.BATCH
        self._curves = CpuEngine(system.piecewise.program) if system.piecewise.curves else None
        self._control = CpuEngine(system.control.program) if system.control else None

        self._run = np.zeros((), layout.RECORD)
        self._arrays: dict[str, Any] = {}
        self._ask = _Ask(self._answer)
        self._fill(ask=cast(self._ask, c_void_p).value, is_remote=isinstance(self.device, Remote))
        self._lay_out_vector()
        self._lay_out_tables()
        self._lay_out_programs()
        self._rows = dict(zip(self.program.output_names, range(shape.control), strict=True))
        self._rows |= plan.rows
        self._now[: shape.control] = system.first_row
        self._now[shape.state :][: shape.width] = system.initial
        self.device.send(self._present)

    @property
    def switchings(self) -> int:
        return int(self._run["switchings"])

    def step(self, count: int = 1) -> None:
        if count:
            self.record(1, count)

    def record(self, rows: int, every: int = 1) -> Floats:
        if rows < 0 or every < 1:
            raise InputError(f"cannot record {rows} rows of {every} steps each")
        recorded = np.empty((rows, self._plan.shape.control))
        self._fill(rows=recorded, every=every, until_row=every)
        for done in range(0, rows * every, self._steps_per_call):
            steps = min(self._steps_per_call, rows * every - done)
            if self._advance(self._run.ctypes.data, steps):
                raise self._why_stopped()
        return recorded

    def set(self, name: str, value: float) -> None:
        self.read(name)
        if not math.isfinite(value):
            raise InputError(f"cannot set {name!r} to {value}")
        if self._control and name in self._control.program.names:
            self._control.set(name, value)
        if name in self._rows:
            self._now[self._rows[name]] = value
            self.device.send(self._present)
            self._fill(is_jolted=True)

    def read(self, name: str) -> float:
        if name in self._rows:
            self.device.fetch(self._present)
            return float(self._now[self._rows[name]])
        if self._control and name in self.program.names:
            return self._control.read(name)
        hint = suggestion(name, self.program.names)
        raise InputError(f"the circuit has no state or input named {name!r}{hint}")

    def save(self) -> Snapshot:
        self.device.fetch(self._present)
        values = {name: self._now[row] for name, row in self._rows.items()}
        memories: tuple[Floats, ...] = ()
        if self._control:
            control = self._control.save()
            values = dict(zip(self._control.program.names, control.states, strict=False)) | values
            memories = control.memories
        states = np.array([values[state.name] for state in self.program.states])
        scalars = [self._run[name] for name in (*SCALARS, "is_jolted")]
        own = np.concatenate([scalars, *self._lasting()], dtype=np.float64)
        return Snapshot(int(self._run["step"]), states, np.zeros(0), (own, *memories))

    def restore(self, snapshot: Snapshot) -> None:
        own, *memories = snapshot.memories
        names, lasting = (*SCALARS, "is_jolted"), self._lasting()
        ends = np.cumsum([len(names), *map(len, lasting)])
        if (len(snapshot.states), len(own)) != (len(self.program.states), ends[-1]):
            raise InputError("the snapshot was saved from another circuit")
        scalars, *parts = np.split(own, ends[:-1])
        for array, part in zip(lasting, parts, strict=True):
            array[:] = part
        self._fill(**dict(zip(names, scalars, strict=True)))
        self._fill(step=snapshot.steps, tick=0, planned=0, status=layout.RUNNING, key=0)
        values = dict(zip(self.program.names, snapshot.states, strict=False))
        for name, row in self._rows.items():
            self._now[row] = values[name]
        if self._control:
            states = np.array([values[state.name] for state in self._control.program.states])
            inputs = self._control.save().inputs
            self._control.restore(Snapshot(snapshot.steps, states, inputs, tuple(memories)))
        self.device.send(self._present)
        self._arrays["slots"][:] = 0  # keys count from the switch state of the moment
        self._fill(page=self.book.page(self._pieces, steps=True).words)

    @property
    def _present(self) -> int:
        """Which of the two vectors is the present one."""
        return int(self._run["now"] != self.device.vectors.ctypes.data)

    @property
    def _now(self) -> Floats:
        return self.device.vectors[self._present]  # type: ignore[no-any-return]

    @property
    def _pieces(self) -> layout.Integers:
        return self._arrays["modes"][:, layout.PIECE]  # type: ignore[no-any-return]

    def _lasting(self) -> list[Any]:
        """The arrays that have no names, and that a run needs in order to go on."""
        shape, arrays = self._plan.shape, self._arrays
        inputs = self._now[shape.state :][: self._system.descriptor.inputs]
        reads = self._now[shape.curves : shape.guards]
        bounds = self.device.bounds[:, shape.guards : shape.state]
        dues = arrays["generators"][:, layout.DUE]
        return [inputs, reads, *bounds, self._pieces, dues, arrays["peaks"]]

    def _fill(self, **fields: Any) -> None:
        """Sets fields of the run. An array is kept alive, and the kernel gets its address."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self._arrays[name], value = value, value.ctypes.data
            self._run[name] = value

    def _lay_out_vector(self) -> None:
        shape, (low, high) = self._plan.shape, self.device.bounds
        low[:], high[:] = -layout.UNBOUNDED, layout.UNBOUNDED
        low[shape.guards : shape.hulls] = layout.UNBOUNDED  # so that every mode is looked up
        self._fill(now=self.device.vectors[0], next=self.device.vectors[1], low=low, high=high)
        self._fill(control_row=shape.control, curve_row=shape.curves, guard_row=shape.guards)
        self._fill(hull_row=shape.hulls, state_row=shape.state, width=shape.width)
        self._fill(panels=shape.height // layout.PANEL, trace=self.device.trace)

    def _lay_out_tables(self) -> None:
        generators, points = generator_tables(self._system)
        modes, rules, thresholds = rule_tables(self._system)
        self._fill(generators=generators, generator_count=len(generators), points=points)
        self._fill(modes=modes, mode_count=len(modes), rules=rules, thresholds=thresholds)
        self._fill(slots=np.zeros(2 * layout.PAGE_SLOTS, np.int64), is_jolted=True)
        self._fill(bits=self._plan.bits, is_published=self._plan.published)

    def _lay_out_programs(self) -> None:
        system, curves = self._system, self._system.piecewise.curves
        targets = _targets(system, self._plan.shape.state)
        self._fill(results=np.zeros(len(curves) + len(targets)), peaks=np.zeros(len(curves)))
        if self._curves:
            address, context = self._curves.function()
            self._fill(curves=address, curves_context=context, stride=self._plan.bits)
            self._fill(curve_count=len(curves), curve_column=system.columns[curves[0]])
        if self._control and system.control:
            address, context = self._control.function()
            self._fill(control=address, control_context=context, targets=targets)
            self._fill(held_count=len(system.control.held), delay_count=len(system.delays))
            self._fill(result_count=len(targets))

    def _answer(self, request: int, first: int, second: int) -> int:
        """An exception cannot pass through the kernel, so it waits for `_why_stopped`."""
        try:
            return 1 + self._serve(request, first, second)
        except BaseException as error:
            self._failure.append(error)
            return 0

    def _serve(self, request: int, first: int, second: int) -> int:
        if request in (layout.LOOK_PAGE, layout.STEP_PAGE):
            page = self.book.page(self._pieces, steps=request == layout.STEP_PAGE)
            if self.book.trim():
                self._arrays["slots"][:] = 0
            return int(page.words.ctypes.data)
        assert isinstance(self.device, Remote)
        if request == layout.BLEND:
            self.device.blend(self._present, float(self._run["share"]))
            return 0
        entry = int(self._run["page"]) + 8 * layout.ENTRY_WORDS * first
        matrix = (c_int64 * layout.PATIENCE).from_address(entry)[:]
        if request == layout.MULTIPLY:
            return self.device.march(matrix, self._present, second, 1)
        return self.device.march(matrix, self._present, self._plan.shape.height, second)

    def _why_stopped(self) -> BaseException:
        status, system, step = self._run["status"], self._system, int(self._run["step"])
        when = f"at t = {(step + self._run['tick'] / 2**self._plan.bits) * system.step_s:.9g} s"
        if status == layout.INTERRUPTED:
            failure = self._failure.pop() if self._failure else KeyboardInterrupt()
            if not isinstance(failure, np.linalg.LinAlgError):
                return failure
            closed = [m.name for m, piece in zip(system.modes, self._pieces, strict=True) if piece]
            return InputError(f"{when} the circuit has no solution, with {listed(closed)} on")
        self.device.fetch(self._present)
        for name, row in self._rows.items():
            if diverged(self._now[row]):
                return DivergenceError(step + 1, name, float(self._now[row]))
        if status == layout.CHATTERS:
            mode = system.modes[self._run["culprit"]]
            cause = f"{mode.name} chatters {when}: it switches again at once, for ever"
            advice = "give it hysteresis or a delay, or use --method nodal with a --step"
            return StalledError(f"{cause}; {advice}", mode.place)
        if status == layout.CONTROL_FAILS:
            assert self._control
            states = self._control.save().states
            ref = int(diverged(states).argmax())
            return DivergenceError(step + 1, self._control.program.names[ref], float(states[ref]))
        results = self._arrays["results"][: len(system.piecewise.curves)]
        if diverged(results).any():
            ref = int(diverged(results).argmax())
            return DivergenceError(step + 1, system.piecewise.curves[ref].name, float(results[ref]))
        curve = system.piecewise.curves[self._run["culprit"]]
        cause = f"{curve.name} is too steep {when} for the exponential method"
        return StalledError(f"{cause}; use a shorter --step, or --method nodal", curve.place)


def _targets(system: System, state_row: int) -> layout.Integers:
    """The row of the vector to which each output of the control goes."""
    if system.control is None:
        return np.zeros(0, np.int64)
    rows = [state_row + system.columns[each] for each in (*system.control.held, *system.delays)]
    return np.array([*rows, *map(system.probes.index, system.control.first)], np.int64)
