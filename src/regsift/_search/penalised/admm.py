"""Penalised quadratics, by the alternating direction method of multipliers (Boyd et al. 2011).

Each problem is to minimise ½b'Hb - c'b + Σ l1·‖b of a term‖ + ½ Σ l2·b². Arrays are fold × column
× penalty. The penalties of a fold share H, so an iteration for them all is one matrix product.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._linalg.cholesky import whitener
from regsift._search.penalised.active_set import finished

_RELAXATION = 1.7
_CHECK_EVERY, _FIRST_RETUNING, _PATIENCE = 4, 40, 500
_SMALLEST_RHO = 1e-9
_SINGLE_RHO = 0.02
"""Above this, H + ρI is so well conditioned that single precision does for a rough solution."""


class Hessian:
    """H for each fold: the `matrix` itself, or with `is_root` an R for which H = RR'."""

    def __init__(self, matrix: Floats, *, is_root: bool = False) -> None:
        self.matrix, self.is_root = matrix, is_root

    def times(self, b: Floats) -> Floats:
        return self.matrix @ (self.matrix.mT @ b if self.is_root else b)

    @cached_property
    def size(self) -> Floats:
        """The mean of the diagonal, as fold × 1 × 1."""
        sums = np.einsum(
            "fij,fij->f" if self.is_root else "fii->f", *[self.matrix] * (1 + self.is_root)
        )
        mean: Floats = np.maximum(sums / self.matrix.shape[1], 1e-100)
        return mean[:, None, None]

    def resolvent(self, rho: Floats, kind: type = np.float64) -> Callable[[Floats], Floats]:
        """Multiplication by ρ(H + ρI)⁻¹, in this `kind` of number. A root uses Woodbury's form."""
        if self.is_root:
            root = np.multiply(self.matrix, rho**-0.5, dtype=kind)
            inverse = root.mT @ root
        else:
            inverse = np.divide(self.matrix, rho, dtype=kind)
        np.einsum("fii->fi", inverse)[:] += 1
        inverse = whitener(inverse, np.zeros(()))
        inverse = inverse.mT @ inverse
        if self.is_root:
            return lambda b: b - root @ (inverse @ (root.mT @ b.astype(kind)))
        return lambda b: (inverse @ b.astype(kind, copy=False)).astype(float, copy=False)


class Penalty(NamedTuple):
    """`sizes` has the width of each term, fold after fold, or None if all are single columns."""

    l1: Floats
    l2: Floats
    sizes: Ints | None

    def _over_terms(self, values: Floats) -> Floats:
        """Each column gets the sum over its term."""
        assert self.sizes is not None
        sums = np.add.reduceat(
            values.reshape(-1, values.shape[2]), self.sizes.cumsum() - self.sizes
        )
        return sums.repeat(self.sizes, axis=0).reshape(values.shape)

    def value(self, b: Floats) -> Floats:
        squares = b * b
        lengths = np.sqrt((squares if self.sizes is None else self._over_terms(squares)) + 1e-300)
        total: Floats = np.sum(squares * (self.l1 / lengths + self.l2 / 2), axis=1)
        return total

    def proximal(self, rho: Floats) -> Callable[[Floats], Floats]:
        """The b that minimises the penalty plus ρ/2·‖b - v‖², as a function of v."""
        high, shrinkage = self.l1 / rho, rho / (rho + self.l2) if self.l2.any() else None
        low = -high

        def shrunk(v: Floats) -> Floats:
            if self.sizes is None:
                b = v - np.minimum(np.maximum(v, low), high)
            else:
                b = v * np.maximum(1 + low / np.sqrt(self._over_terms(v * v) + 1e-200), 0)
            return b if shrinkage is None else b * shrinkage

        return shrunk


class Solver:
    """It keeps its inverse from one call to the next. `rho` is fold × 1 × 1."""

    def __init__(self, hessian: Hessian, penalty: Penalty, rho: Floats, *, is_rough: bool) -> None:
        self.hessian, self.penalty, self._is_rough = hessian, penalty, is_rough
        self._tune(rho)

    def _tune(self, rho: Floats) -> None:
        self.rho = np.maximum(rho, _SMALLEST_RHO * self.hessian.size)
        is_single = self._is_rough and (self.rho > _SINGLE_RHO * self.hessian.size).all()
        is_single &= bool(np.abs(np.log10(self.rho)).max() < 20)
        self._resolvent = self.hessian.resolvent(self.rho, np.float32 if is_single else np.float64)
        self._proximal = self.penalty.proximal(self.rho)

    def solve(self, start: Floats, score: Floats, tolerance: Floats, most: int) -> Floats:
        """The minimum of the quadratic whose gradient at `start` is -`score`.

        This is the Douglas-Rachford form, whose state v is b plus the dual variable over ρ.
        """
        pull = score / self.rho
        v, origin = start + np.clip(pull, *self._dual_range(start)), start - pull
        retuning, before = _FIRST_RETUNING, (start, score)
        for done in range(1, most + 1):
            b = self._proximal(v)
            reflected = b - v
            reflected += b
            reflected -= origin
            gap = self._resolvent(reflected)
            gap += start
            gap -= b
            if not done % _CHECK_EVERY and (np.abs(gap) * np.sqrt(self.rho) <= tolerance).all():
                break
            if done == _PATIENCE and self._can_finish:
                return self._finished(b, score - self.hessian.times(b - start))
            gap *= _RELAXATION
            v += gap
            if done == retuning // 2:
                before = b, (v - gap - b) * self.rho
            elif done == retuning:
                # ρ should be the ratio of the dual's movement to the primal's (Xu et al. 2017).
                dual, rho = (v - gap - b) * self.rho, self.rho
                moved = [_length(now - then) for now, then in zip((b, dual), before, strict=True)]
                ratio = np.clip((moved[1] + 1e-14 * rho) / (moved[0] + 1e-14) / rho, 0.01, 100)
                self._tune(rho * np.sqrt(ratio))
                v, origin, retuning = b + dual / self.rho, start - score / self.rho, 2 * retuning
        return b

    @property
    def _can_finish(self) -> bool:
        is_one = len(self.penalty.l1) == self.penalty.l1.shape[2] == 1
        return (
            is_one and not (self._is_rough or self.hessian.is_root) and self.penalty.sizes is None
        )

    def _finished(self, b: Floats, score: Floats) -> Floats:
        l1, l2 = self.penalty.l1.ravel(), self.penalty.l2.ravel()
        hessian = self.hessian.matrix[0] + np.diag(l2)
        return finished(hessian, score.ravel() - l2 * b.ravel(), l1, b.ravel()).reshape(b.shape)

    def _dual_range(self, b: Floats) -> tuple[Floats, Floats]:
        bound = (self.penalty.l1 + self.penalty.l2 * np.abs(b)) / self.rho
        return -bound, bound


def _length(values: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("fkl,fkl->f", values, values))
    return lengths[:, None, None]
