"""The matrices that carry state-space equations through a step, and through its halves."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from voltloom.model.statespace.descriptor import LARGE
from voltloom.model.statespace.reduction import StateSpace
from voltloom.program.formats import Floats

type Matrix = Any
"""A NumPy array, or a sparse array of SciPy's."""

_SERIES_NORM = 2.0**-6
_PRECISION_BITS = 58

_THIN = 0.04  # a share of entries; above it, dense products are the faster
_NEGLIGIBLE = 1e-36


def changes(matrix: Floats, speed: float, step_s: float, halvings: int) -> Iterator[Matrix]:
    """`exp(t A) - I`, which is `t phi1(t A) A`, for `t = step_s / 2**halvings` up to `step_s`.

    Each is the one before squared. Leaving out the identity keeps the digits of slow modes beside
    fast ones. `speed` bounds the eigenvalues of the matrix.
    """
    norm = max(speed * step_s, _SERIES_NORM)
    depth = max(halvings, math.ceil(math.log2(norm / _SERIES_NORM)))
    scaled = _thinned(matrix * (step_s / 2.0**depth))
    change = scaled
    # An input reaches an output through a ramp's two states, however short the time.
    terms = 2 + math.ceil(_PRECISION_BITS / (depth - math.log2(norm)))
    for power in range(terms, 1, -1):
        change = _thinned(scaled + scaled @ change / power)
    for level in range(depth, -1, -1):
        if level <= halvings:
            yield change
        if level:
            change = _thinned(change @ change + 2 * change)


def h_phi1(space: StateSpace, step_s: float) -> Floats:
    """`h phi1(h A)`, with `phi1(z) = (exp(z) - 1) / z`. A step is `x += h_phi1 (A x + B w)`."""
    size = len(space.a)
    system = np.block([[space.a, np.eye(size)], [np.zeros((size, 2 * size))]])
    (change,) = changes(system, space.speed, step_s, 0)
    return dense(change[:size, size:])


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def _thinned(matrix: Matrix) -> Matrix:
    """A large matrix without its negligible entries, whose products would be subnormal."""
    if matrix.shape[0] <= LARGE:
        return matrix
    from scipy import sparse  # it is slow to import

    if isinstance(matrix, np.ndarray):
        matrix[np.abs(matrix) < _NEGLIGIBLE] = 0.0
        return (
            sparse.csr_array(matrix) if np.count_nonzero(matrix) < _THIN * matrix.size else matrix
        )
    matrix.data[np.abs(matrix.data) < _NEGLIGIBLE] = 0.0
    matrix.eliminate_zeros()
    return matrix if matrix.nnz < _THIN * math.prod(matrix.shape) else matrix.toarray()
