"""Iterative refinement of least-squares coefficients, with residuals in extra precision.

The extra precision comes from error-free splitting (Ozaki, Ogita, Oishi and Rump 2012): cut both
factors into slices so short that BLAS multiplies and sums them without rounding.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._linalg.rows import RowBlock

# Two slices of 19 bits multiply exactly, and 2^15 such products sum exactly.
_SLICE = 2.0**19
_ROUNDER = 1.5 * 2.0**52


class Imbalance(NamedTuple):
    """X'Wr as the unrounded sum `high + low`, and r'Wr. At the solution, X'Wr is zero."""

    high: Floats
    low: Floats
    rss: float

    def merged(self, other: Imbalance) -> Imbalance:
        high, error = _two_sum(self.high, other.high)
        return Imbalance(high, self.low + other.low + error, self.rss + other.rss)


def imbalance(block: RowBlock, coef: Floats) -> Imbalance:
    """How far `coef` is from solving the normal equations of a block [1, X, y]."""
    values = block.values
    unit = _power_of_two(np.maximum(values.max(axis=0), -values.min(axis=0)))
    slices = _sliced(np.divide(values, unit, out=values))
    residual, tail = _product(slices, np.append(-coef, 1.0) * unit)
    weights = 1.0 if block.weights is None else block.weights
    high, low = _product([piece.T for piece in slices], weights * residual)
    low += (weights * tail) @ slices[0]
    return Imbalance((high * unit)[:-1], (low * unit)[:-1], float(weights * residual @ residual))


def _power_of_two(size: Floats) -> Floats:
    power: Floats = np.ldexp(1.0, np.frexp(size)[1])
    return power


def _sliced(values: Floats) -> list[Floats]:
    """Values in [-1, 1] as an exact sum of two short slices and a remainder, left in place."""
    slices = []
    for rounder in (_ROUNDER / _SLICE, _ROUNDER / _SLICE**2):
        slices.append(piece := values + rounder)
        piece -= rounder
        values -= piece
    return [*slices, values]


def _product(matrix: list[Floats], vector: Floats) -> tuple[Floats, Floats]:
    """A sliced matrix times a vector, to about 90 bits, as a rounded value and its error."""
    unit = _power_of_two(np.abs(vector).max())
    pieces = np.column_stack(_sliced(vector / unit))
    first, second, third = (piece @ pieces for piece in matrix)
    high, error = _two_sum(first[:, 0], first[:, 1])
    high, more = _two_sum(high, second[:, 0])
    small = first[:, 2] + second[:, 1:].sum(axis=1) + third.sum(axis=1)
    high, low = _two_sum(high, error + more + small)
    return high * unit, low * unit


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    b_part = total - a
    return total, (a - (total - b_part)) + (b - b_part)
