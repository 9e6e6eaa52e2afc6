"""A batch of logistic or count problems on the same rows: what a search procedure is run on."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._families.family import Family
from regsift._linalg.problems import Problems
from regsift._linalg.rows import RowBlock
from regsift._linalg.summary import Summary

_PIECE_CELLS = 2**19


@dataclass(frozen=True)
class GlmProblems:
    """B problems that differ in their weights or responses. A leading axis of 1 is shared.

    Attributes:
        summary: The observed rows' least-squares summary, which sets the scale of `x`.
        x: A row for each column, standardised; then one for the intercept (zeros if there is
            none); then one of zeros, so that the index -1 stands for no column.
        y, weights: problem × row.
        n: Each problem's number of cases.
        precision: The weight of one case of each row.
        firth: Whether coefficients that are to predict get Firth's penalty. A search has none.
        dispersion: What a search divides each drop in deviance by.
    """

    family: Family
    summary: Summary
    x: Floats
    y: Floats
    weights: Floats
    n: Floats
    precision: Floats
    offset: Floats | None = None
    is_reweighted: bool = False
    firth: bool = False
    dispersion: float = 1.0

    def __len__(self) -> int:
        return len(self.n)

    @property
    def width(self) -> int:
        return len(self.x) - 2

    @property
    def height(self) -> int:
        """The number of rows."""
        return int(self.x.shape[1])

    @property
    def intercept(self) -> bool:
        return self.summary.intercept

    @classmethod
    def of(
        cls, family: Family, summary: Summary, block: RowBlock, offset: Floats | None
    ) -> GlmProblems:
        """The data as observed: a batch of one. `block` has every row and column, unshifted."""
        x = np.zeros((summary.width + 2, len(block.values)))
        centre = summary.means[:-1, None] * summary.intercept
        np.subtract(block.values[:, 1:-1].T, centre, out=x[:-2])
        x[:-2] *= (summary.varies * math.sqrt(summary.weight) / summary.scale)[:-1, None]
        x[-2] = summary.intercept
        weights = np.ones(len(block.values)) if block.weights is None else block.weights
        precision = weights if block.counts is None else weights / block.counts
        y, n = block.values[None, :, -1].copy(), np.array([summary.n])
        return cls(family, summary, x, y, weights[None], n, precision, offset)

    def reweighted(self, counts: Floats | Ints) -> GlmProblems:
        """A problem for each row of `counts`, which says how many cases each row stands for.

        The counts take the place of any frequencies. A row with none is left out.
        """
        n = counts.sum(axis=1, dtype=float)
        return replace(self, weights=counts * self.precision, n=n, is_reweighted=True)

    def with_responses(self, y: Floats) -> GlmProblems:
        """The same rows with other responses, given as problem × row."""
        return replace(self, y=np.asarray(y, dtype=float), n=np.broadcast_to(self.n, len(y)))

    def take(self, chosen: Ints | slice) -> GlmProblems:
        """Some of the batch. An index may be repeated."""
        y, weights = (v if len(v) == 1 else v[chosen] for v in (self.y, self.weights))
        family = self.family
        if np.ndim(family.shape):
            family = replace(family, shape=family.shape[chosen])
        return replace(self, family=family, y=y, weights=weights, n=self.n[chosen])

    def pieces(self) -> list[GlmProblems]:
        """The batch in pieces whose copies of the columns hold about `_PIECE_CELLS` numbers."""
        size = max(_PIECE_CELLS // self.x.size, 1)
        return [self.take(slice(at, at + size)) for at in range(0, len(self), size)]

    def geometry(self) -> Problems:
        """Least-squares problems with these columns and weights, which tell what is aliased."""
        summary = self.summary
        if not self.is_reweighted:
            response = np.broadcast_to(summary.root[:, -1], (len(self), len(summary.root)))
            return Problems.with_responses(summary, response)
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        centred = self.x[:-1] - (shares @ self.x[:-1].T * self.intercept)[:, :, None]
        centred *= np.sqrt(shares)[:, None]
        return Problems.from_roots(summary, centred.mT, self.n)

    @cached_property
    def is_ill_conditioned(self) -> bool:
        """Whether cross-products of the columns would lose too many digits."""
        return not self.summary.is_wide and self.summary.is_ill_conditioned

    def linear(self, coef: Floats) -> Floats:
        """Every row's linear predictor, as model × row, from coefficients as a fit gives them."""
        eta = coef @ self.x[:-1]
        return eta if self.offset is None else eta + self.offset

    def deviances(self, eta: Floats) -> Floats:
        """The deviance of one case of each row, as model × row, whatever its weight in the fit."""
        return 2 * self.precision * self.family.evaluate(self.y, eta)[2]
