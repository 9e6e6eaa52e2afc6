"""Triangular factors of cross-products, and the columns that they find to be dependent."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._linalg.tolerances import ORDERING_RISK, ROOT_NOISE
from regsift._threads import cores_taken

# NumPy's general inverse takes under a millisecond up to here, and importing SciPy's takes 25.
_SMALL_TRIANGLE = 200
_UNTHREADED = 64


class TriangularFactor(NamedTuple):
    """The factor of [X, y], scaled to unit length: upper' upper = [X, y]'[X, y].

    Attributes:
        upper: A row for each independent column of X, then one for what is left of y.
        kept: The positions of those independent columns. The others are aliased.
        inverse: The inverse of the kept columns' triangle, so (X'X)⁻¹ = inverse inverse'.
        risk: The largest factor by which working from cross-products would magnify rounding.
    """

    upper: Floats
    kept: Ints
    inverse: Floats
    risk: float

    @property
    def effects(self) -> Floats:
        """The response along each kept column, given those before it."""
        return self.upper[:-1, -1]

    @property
    def unexplained(self) -> float:
        """1 - R²."""
        return float(self.upper[-1, -1]) ** 2

    @property
    def beta(self) -> Floats:
        """The standardised coefficients."""
        return self.inverse @ self.effects

    @property
    def inflation(self) -> Floats:
        """Each kept column's variance inflation factor."""
        return np.vecdot(self.inverse, self.inverse)


def invert_upper(upper: Floats) -> Floats:
    """The inverse of an upper triangle."""
    if len(upper) <= _UNTHREADED:
        return np.linalg.inv(upper)
    # Threads gain nothing here, and they would spin on afterwards, in the way of the next pass.
    if len(upper) <= _SMALL_TRIANGLE:
        with cores_taken():
            return np.linalg.inv(upper)
    from scipy.linalg.lapack import dtrtri

    with cores_taken():
        return dtrtri(upper)[0]


def is_far_from_singular(gram: Floats) -> bool:
    """A quick proof for a large matrix that its risk is at most about a million over its width.

    Less a multiple of the identity that dwarfs the rounding, it has a factor in single precision.
    """
    if len(gram) <= _SMALL_TRIANGLE:
        return False
    from scipy.linalg.lapack import spotrf

    shifted = gram.astype(np.float32)
    np.fill_diagonal(shifted, gram.diagonal() - 1e-6 * len(gram))
    with cores_taken():
        return bool(spotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1] == 0)


def from_cross_products(gram: Floats) -> TriangularFactor | None:
    """The Cholesky factor, or None if some column is, to rounding, a combination of the others."""
    try:
        upper = np.linalg.cholesky(gram).T
    except np.linalg.LinAlgError:
        return None
    inverse = invert_upper(upper)
    risk = float(np.vecdot(inverse, inverse).max())
    return TriangularFactor(upper, np.arange(len(gram) - 1), inverse[:-1, :-1], risk)


def from_columns(columns: Floats, noise: Floats) -> TriangularFactor:
    """The factor of columns of unit length, by Gram-Schmidt applied twice, in the order given.

    `noise` is the rounding error that each column may carry. A column is aliased when what the
    earlier ones leave of it is no more than the noise in the combination that was subtracted.
    """
    height, width = columns.shape
    most = min(height, width)
    basis, inverse = np.empty((most, height)), np.zeros((most, most))
    upper, kept = np.zeros((most + 1, width)), np.empty(most, dtype=np.intp)
    rank = 0
    for j in range(width):
        left = columns[:, j]
        for _ in range(2):
            along = basis[:rank] @ left
            left = left - along @ basis[:rank]
            upper[:rank, j] += along
        length = math.sqrt(left @ left)
        combination = inverse[:rank, :rank] @ upper[:rank, j]
        if rank == most or length <= noise[j] + np.abs(combination) @ noise[kept[:rank]]:
            continue
        upper[rank, j] = length
        if j < width - 1:
            basis[rank], kept[rank] = left / length, j
            inverse[:rank, rank], inverse[rank, rank] = -combination / length, 1 / length
            rank += 1
    inverse, last = inverse[:rank, :rank], upper[rank, -1]
    beta = inverse @ upper[:rank, -1]
    inflation = np.vecdot(inverse, inverse) + (beta / last) ** 2 if last else np.inf
    risk = float(np.max(inflation, initial=1 / last**2 if last else np.inf))
    return TriangularFactor(upper[: rank + 1], kept[:rank], inverse, risk)


class Orderings:
    """A batch of roots [X, y], to be factorised with the columns of X in many orders."""

    def __init__(self, roots: Floats) -> None:
        self._roots, self._grams = roots, roots.mT @ roots
        self._is_well_conditioned = np.linalg.eigvalsh(self._grams).min() > 1 / ORDERING_RISK

    def effects(self, orders: Ints) -> Floats:
        """The response along each column, given those before it, as batch × order × step."""
        batch, _, width = self._roots.shape
        places = np.column_stack([orders, np.full(len(orders), width - 1)])
        if self._is_well_conditioned:
            lower = np.linalg.cholesky(self._grams[:, places[:, :, None], places[:, None]])
            return lower[..., -1, :-1]
        # Beside a faint row of its own, an aliased column explains next to nothing.
        faint = np.broadcast_to(ROOT_NOISE * np.eye(width), (batch, width, width))
        columns = np.hstack([self._roots, faint]).mT[:, places].mT
        return np.asarray(np.linalg.qr(columns, mode="r"))[..., :-1, -1]


def square_root(gram: Floats) -> Floats:
    """Any matrices whose cross-products are these, which may be singular."""
    values, vectors = np.linalg.eigh(gram)
    real = values > 4 * gram.shape[-1] * np.finfo(float).eps * values[..., -1:]
    root: Floats = np.sqrt(np.where(real, values, 0))[..., None] * vectors.mT
    return root


def symmetric_root(covariance: Floats) -> Floats:
    """Of all roots, the one that rounding cannot turn, and so the one for seeded draws."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
