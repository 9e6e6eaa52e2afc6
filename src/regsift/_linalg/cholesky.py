"""Cholesky's method for batches of cross-products G = R'R, passing over aliased columns."""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._linalg.tolerances import ALIASED, PIVOT_NOISE

# Beyond this many columns, matrix products beat a row at a time for the whole batch.
_NARROW = 12
# With fewer matrices than this, a call to LAPACK for each is quicker still.
_FEW = 32


def cholesky(matrix: Floats, floor: Floats | None = None) -> Floats:
    """For [G, M], give [R, R⁻ᵀM]. The batch is the trailing axes, so that small G are quick.

    A column with no more than its `floor` left, or than rounding, gets a row of zeros. By default
    those are the aliased ones.
    """
    reduced = np.zeros(matrix.shape)
    for j, given in enumerate(matrix):
        row = given[j:] - np.einsum("k...,km...->m...", reduced[:j, j], reduced[:j, j:])
        least = ALIASED * given[j] if floor is None else floor[j]
        is_kept = row[0] > np.maximum(least, PIVOT_NOISE * given[j])
        reduced[j, j:] = row / np.sqrt(np.where(is_kept, row[0], np.inf))
    return reduced


def forward_solve(
    grams: Floats, targets: Floats, floor: Floats | None = None
) -> tuple[Floats, Bools]:
    """R⁻ᵀ·targets, and which columns are kept. The batch is the leading axes.

    For G = X'X and targets X'Y, these are Y's effects along each column, given those before it.
    """
    width, floor = grams.shape[-1], _floor_of(grams, floor)
    if width > _NARROW:
        inverse = whitener(grams, floor)
        return inverse @ targets, inverse.diagonal(0, -2, -1) > 0
    matrix = np.empty((width, width + targets.shape[-1], *grams.T.shape[2:]))
    matrix[:, :width], matrix[:, width:] = grams.mT.T, targets.mT.T
    reduced = cholesky(matrix, floor.T)
    return reduced[:, width:].T.mT, reduced.T.diagonal(0, -2, -1) > 0


def whitener(grams: Floats, floor: Floats | None = None) -> Floats:
    """R⁻ᵀ, with zeros for the columns that are not kept. By halves, the work is all in products."""
    inverse = grams.copy()
    _whiten(inverse, _floor_of(grams, floor))
    return inverse


def _floor_of(grams: Floats, floor: Floats | None) -> Floats:
    squares = grams.diagonal(0, -2, -1)
    return np.broadcast_to(ALIASED * squares if floor is None else floor, squares.shape)


def _whiten(matrix: Floats, floor: Floats) -> None:
    if (width := matrix.shape[-1]) <= _NARROW:
        if floor.size < _FEW * width:
            with suppress(np.linalg.LinAlgError):
                lower = np.linalg.cholesky(matrix)
                if (lower.diagonal(0, -2, -1) ** 2 > floor).all():
                    matrix[:] = np.tril(np.linalg.inv(lower))
                    return
        matrix[:] = forward_solve(matrix, np.broadcast_to(np.eye(width), matrix.shape), floor)[0]
        return
    one, other = slice(width // 2), slice(width // 2, None)
    first, side, last = matrix[..., one, one], matrix[..., other, one], matrix[..., other, other]
    _whiten(first, floor[..., one])
    lower = side @ first.mT
    last -= lower @ lower.mT
    _whiten(last, floor[..., other])
    side[:] = -last @ (lower @ first)
    matrix[..., one, other] = 0.0


class BatchSolution(NamedTuple):
    """Least squares for a batch, which is the last axis. A column that is not kept has zeros.

    Attributes:
        upper: R.
        inverse: R⁻ᵀ, so (X'X)⁻¹ = inverse' inverse.
        effects: The response along each column, given those before it.
    """

    upper: Floats
    inverse: Floats
    effects: Floats
    rss: Floats

    @property
    def is_kept(self) -> Bools:
        return self.upper.diagonal().T > 0

    @property
    def coef(self) -> Floats:
        return np.einsum("jkb,jb->kb", self.inverse, self.effects)

    @property
    def unscaled_variances(self) -> Floats:
        """The diagonal of (X'X)⁻¹."""
        return np.einsum("jkb,jkb->kb", self.inverse, self.inverse)

    def slopes_of(self, columns: Bools) -> Floats:
        """These columns regressed on the kept ones, as kept column × column × batch."""
        return np.einsum("jkb,jcb->kcb", self.inverse, self.upper * columns)


def solve_batch(grams: Floats, wanted: Bools) -> BatchSolution:
    """Regress the last column on those `wanted`, from cross-products whose batch is last."""
    width, size = len(grams) - 1, grams.shape[2]
    identity = np.broadcast_to(np.eye(width)[..., None], (width, width, size))
    floor = np.where(wanted, ALIASED * grams.diagonal().T[:-1], np.inf)
    reduced = cholesky(np.concatenate([grams[:-1], identity], axis=1), floor)
    effects = reduced[:, width]
    rss = np.maximum(grams[-1, -1] - np.einsum("jb,jb->b", effects, effects), 0)
    return BatchSolution(reduced[:, :width], reduced[:, width + 1 :], effects, rss)
