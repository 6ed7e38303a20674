"""From the descriptor's matrices to ordinary state-space equations.

Most switch states give them directly. The others have stores that are not free: capacitors in a
loop, inductors in a cut-set or behind an open switch, windings with no leakage. Those are all one
case, that of modes which are over at once. A step of backward Euler wipes such modes out, so its
matrix has them as its null space, and the free states are its range.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from voltloom.model.statespace.descriptor import Descriptor, Pieces
from voltloom.program.formats import Floats

INSTANT = 2.0**-26
"""A mode whose time constant is below this share of a step is over at once."""

# In rates for each step. Rounding errs on the slow modes by the fastest one's last bit, unless
# the two are first given coordinates of their own. A large system would take too long over that.
_STIFF = 2.0**12
_STIFF_AND_LARGE = 1 / INSTANT

# A mode that rings with no leakage to speak of has less than this share outside the windings.
_NO_LEAKAGE = 1e-8

# No circuit grows by a factor of e in less than this share of a step.
_TOO_SUDDEN = 2.0**-18

_SHIFT = 0.7318  # of a step; no round number, at which a growing mode might make it singular


@dataclass(frozen=True)
class StateSpace:
    """`s' = matrix s`, and the observed forms are `observed s`.

    The first `inputs` entries of `s` are `w`. In most switch states the rest are the stores, and
    `s` is `z`. Otherwise `z = expand s`, and `s = project z` makes any jump that the switch state
    forces on the stores, conserving charge and flux. `scale` weighs `s` by its energy.
    """

    matrix: Floats
    observed: Floats
    inputs: int
    scale: Floats
    expand: Floats | None = None
    project: Floats | None = None

    @property
    def a(self) -> Floats:
        """Of `x' = A x + B w`."""
        return self.matrix[self.inputs :, self.inputs :]

    @property
    def b(self) -> Floats:
        return self.matrix[self.inputs :, : self.inputs]

    @cached_property
    def speed(self) -> float:
        """A bound on the magnitude of its eigenvalues."""
        inputs = np.abs(self.matrix[: self.inputs, : self.inputs]).sum(axis=1)
        states = np.abs(self.a) @ (1 / self.scale) * self.scale
        return float(np.concatenate([inputs, states]).max())


def state_space(system: Descriptor, pieces: Pieces, dynamics: Floats, step_s: float) -> StateSpace:
    """The equations in one switch state, for inputs that follow `w' = dynamics w`.

    `step_s` sets the time scale against which a mode counts as instant. Raises `LinAlgError` if
    the circuit has no solution in this switch state.
    """
    stores, scale = len(system.stores), np.sqrt(system.sizes)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        rows = system.solve(pieces, 0.0)
        matrix = np.zeros((system.inputs + stores,) * 2)
        matrix[: system.inputs, : system.inputs], matrix[system.inputs :] = dynamics, rows[:stores]
        direct = StateSpace(matrix, rows[stores:], system.inputs, scale)
        if direct.speed * step_s < (_STIFF_AND_LARGE if system.is_large else _STIFF):
            return direct
    return _deflated(system, pieces, dynamics, _SHIFT * step_s)


def look_ahead(
    system: Descriptor, pieces: Pieces, dynamics: Floats, ahead_s: float, *, rates: bool = False
) -> Floats:
    """`Descriptor.solve`, with the inputs carried along as the stores are."""
    rows = system.solve(pieces, ahead_s, rates=rates)
    rows[:, : system.inputs] @= _backward_euler(dynamics, ahead_s)
    return rows


def _backward_euler(dynamics: Floats, ahead_s: float) -> Floats:
    return np.linalg.inv(np.eye(len(dynamics)) - ahead_s * dynamics)


def _deflated(system: Descriptor, pieces: Pieces, dynamics: Floats, ahead_s: float) -> StateSpace:
    inputs, stores = system.inputs, len(system.stores)
    rows = look_ahead(system, pieces, dynamics, ahead_s, rates=True)
    step = np.eye(inputs + stores)
    step[:inputs, :inputs] = _backward_euler(dynamics, ahead_s)
    step[inputs:] += ahead_s * rows[:stores]
    if system.is_wound.any():
        step -= _leakage_ringing(step, system)

    expand, reduce = _coordinates(step, inputs, np.sqrt(system.sizes))
    back = np.linalg.inv(reduce @ step @ expand)
    matrix = (np.eye(len(back)) - back) / ahead_s
    project = back @ (reduce @ step)
    # The inputs are known better than rounding has left them.
    matrix[:inputs], project[:inputs] = 0.0, reduce[:inputs]
    matrix[:inputs, :inputs] = dynamics
    observed = rows[stores:] @ expand @ back
    return StateSpace(matrix, observed, inputs, np.ones(len(back) - inputs), expand, project)


def _leakage_ringing(step: Floats, system: Descriptor) -> Floats:
    """The part of a step in which capacitors ring with the trace of leakage that stands for none.

    Ideal windings would share the capacitors' charge at once, so these modes are taken out.
    """
    inputs, scale = system.inputs, np.sqrt(system.sizes)
    weighed = scale[:, None] * step[inputs:, inputs:] / scale
    gains, shapes = np.linalg.eig(weighed)
    outside = np.sum(np.abs(shapes[~system.is_wound]) ** 2, axis=0)
    rings = (np.abs(gains.imag) > np.abs(gains.real)) & (np.abs(gains) > INSTANT)
    part = np.zeros(step.shape, np.complex128)
    for mode in np.flatnonzero(rings & (outside < _NO_LEAKAGE)):
        gain, right = gains[mode], shapes[:, mode] / scale
        left = np.linalg.svd(weighed - gain * np.eye(len(scale)))[0][:, -1].conj() * scale
        driven = np.linalg.inv(gain * np.eye(inputs) - step[:inputs, :inputs])
        row = np.concatenate([left @ step[inputs:, :inputs] @ driven, left])
        part[inputs:] += np.outer(right, row) * (gain / (left @ right))
    return part.real


def _coordinates(step: Floats, inputs: int, scale: Floats) -> tuple[Floats, Floats]:
    """A basis for the range of a step of backward Euler, and a left inverse of it.

    Singular vectors run from slow modes to fast ones, so large rates get columns of their own.
    Fast coordinates count from where the inputs hold them, so they stay near zero.
    """
    weighed = scale[:, None] * step[inputs:, inputs:] / scale
    basis, gains, _ = np.linalg.svd(weighed)
    # Gain between two stages can make a singular value small, but never an eigenvalue.
    modes = np.linalg.eigvals(weighed)
    least = _least_gain(modes)
    free = max(np.sum(gains > least), np.sum(np.abs(modes) > least))
    vectors, weights = basis / scale[:, None], basis.T * scale
    fast = (gains < 1 / _STIFF) | (np.arange(len(gains)) >= free)
    forced = step[inputs:, :inputs] @ np.linalg.inv(step[:inputs, :inputs])
    held = vectors[:, fast] @ (weights[fast] @ forced)

    expand, reduce = np.eye(len(step), inputs + free), np.eye(inputs + free, len(step))
    expand[inputs:] = np.hstack([held, vectors[:, :free]])
    reduce[inputs:] = np.hstack([-weights[:free] @ held, weights[:free]])
    return expand, reduce


def _least_gain(modes: NDArray[np.inexact]) -> float:
    """The gain below which a mode is over at once.

    In a part that hangs on leakage, rounding can leave such a mode a small negative gain, which
    would stand for an explosion. It shows how large the rounding is.
    """
    false = (modes.real < -np.abs(modes.imag)) & (np.abs(modes) < _TOO_SUDDEN)
    return max(INSTANT, 2 * float(np.abs(modes[false]).max(initial=0.0)))
