"""What every analysis works from: the cross-products of the columns, scaled to unit length.

Cross-products square the condition number. So each factorisation measures how many digits that
has cost, and where too many are at risk the summary goes back to the rows, once, for their QR.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from regsift._arrays import Floats, Ints, is_run
from regsift._linalg import triangular
from regsift._linalg.moments import Moments, NotFiniteError, reduce_rows
from regsift._linalg.rows import RowBlock, Rows, SomeColumns
from regsift._linalg.tolerances import (
    ARITHMETIC_NOISE,
    LARGE_RISK,
    SEARCH_RISK,
    SMALL_RISK,
    VALUE_NOISE,
)
from regsift._linalg.triangular import TriangularFactor

# A second pass is all but free below this many cells.
SMALL_CELLS = 1_000_000


class Summary:
    """The columns of a design and its response, which is the last column.

    Attributes:
        scale: Each column's weighted length: about its mean with an intercept, else about zero.
        varies: False for a column that is constant, whose scaled form is all zeros.
        gram: The scaled cross-products, which with an intercept are the correlations.
        rows: Where to go for a second pass, if anywhere.
    """

    gram: Floats
    is_wide = False

    def __init__(self, moments: Moments, rows: Rows | None, *, intercept: bool) -> None:
        self.moments, self.rows, self.intercept = moments, rows, intercept
        self.n, self.weight = moments.n, moments.weight
        self.means = moments.shift + moments.offset
        cross = moments.cross
        if not intercept:
            cross = cross + self.weight * np.outer(self.means, self.means)
        factor = self._measure(cross.diagonal())
        self.gram = cross * factor
        self.gram *= factor[:, None]

    def _measure(self, squares: Floats) -> Floats:
        """Set the columns' lengths from their sums of squares, and return their reciprocals."""
        self.width = len(squares) - 1
        self.varies = squares > (VALUE_NOISE**2 * self.weight) * self.means**2
        self.scale = np.sqrt(np.where(self.varies, squares, 1.0))
        reciprocal: Floats = self.varies / self.scale
        return reciprocal

    @property
    def tss(self) -> float:
        """The total sum of squares of the response."""
        return float(self.scale[-1]) ** 2

    @property
    def sds(self) -> Floats:
        """Each column's standard deviation: about zero, if there is no intercept."""
        return self.scale / np.sqrt(self.weight * (1 - self.intercept / self.n))

    @property
    def is_small(self) -> bool:
        return self.n * self.width < SMALL_CELLS

    @property
    def risk_allowed(self) -> float:
        return SMALL_RISK if self.is_small else LARGE_RISK

    @property
    def is_saturated(self) -> bool:
        """Whether there are so many columns that all together may leave no residual."""
        return self.is_wide or self.n <= self.width + self.intercept

    @cached_property
    def noise(self) -> Floats:
        """The rounding error that each scaled column may carry."""
        size = np.hypot(1, self.means * (self.varies * np.sqrt(self.weight) / self.scale))
        return VALUE_NOISE * size + ARITHMETIC_NOISE

    def cross_products(self, columns: Ints) -> Floats:
        """The scaled cross-products among these columns."""
        return self.gram.take(columns, 0).take(columns, 1)

    def subset(self, columns: Ints, response: int | None = None) -> Summary:
        """The summary of only these columns and the response, or another column in its place."""
        chosen = np.append(columns, self.width if response is None else response)
        rows = None if self.rows is None else SomeColumns(self.rows, chosen)
        return Summary(self._moments_of(chosen), rows, intercept=self.intercept)

    def _moments_of(self, chosen: Ints) -> Moments:
        return self.moments.subset(chosen)

    def factorise(self, columns: Ints) -> TriangularFactor:
        """The factor of these columns, in this order, and the response."""
        if len(columns) == self.width and not self.is_saturated and is_run(columns):
            return self.full
        chosen = np.empty(len(columns) + 1, dtype=np.intp)
        chosen[:-1], chosen[-1] = columns, self.width
        quick = triangular.from_cross_products(self.cross_products(chosen))
        if quick is not None and quick.risk <= self.risk_allowed:
            return quick
        return triangular.from_columns(self.root[:, chosen], self.noise[chosen])

    @cached_property
    def _cholesky(self) -> TriangularFactor | None:
        return None if self.is_saturated else triangular.from_cross_products(self.gram)

    @cached_property
    def full(self) -> TriangularFactor:
        """The factor of all the columns."""
        if self._cholesky is not None and self._cholesky.risk <= self.risk_allowed:
            return self._cholesky
        return triangular.from_columns(self._second_pass(), self.noise)

    @property
    def root(self) -> Floats:
        """A short matrix that stands in for the rows: its cross-products are `gram`."""
        return self.full.upper

    @cached_property
    def is_ill_conditioned(self) -> bool:
        """Whether a search must work from `root` rather than from cross-products."""
        if self.is_saturated or triangular.is_far_from_singular(self.gram):
            return False
        if self._cholesky and self._cholesky.risk <= SEARCH_RISK:
            return False
        return self.full.risk > SEARCH_RISK

    def _second_pass(self) -> Floats:
        if self.rows is None:
            return triangular.square_root(self.gram)
        shift = self.means if self.intercept else np.zeros_like(self.means)
        part = partial(_block_qr, intercept=self.intercept)
        upper = self.rows.fold(np.arange(self.width + 1), shift, part, _stacked_qr)
        centred = upper[1:, 1:] if self.intercept else upper
        scaled: Floats = centred * (self.varies / self.scale)
        return scaled


def _block_qr(block: RowBlock, *, intercept: bool) -> Floats:
    return np.linalg.qr(block.weighted()[:, int(not intercept) :], mode="r")


def _stacked_qr(first: Floats, second: Floats) -> Floats:
    return np.linalg.qr(np.vstack([first, second]), mode="r")


class WideSummary(Summary):
    """For far more columns than rows: it keeps the scaled rows, and never forms `gram`.

    `block` holds all the rows, less `shift`, which is zero if there is no intercept.
    """

    is_wide = True

    def __init__(
        self,
        block: RowBlock,
        rows: Rows,
        shift: Floats,
        n: float,
        log_weight: float = 0.0,
        *,
        intercept: bool,
    ) -> None:
        self.rows, self.intercept = rows, intercept
        with np.errstate(all="ignore"):
            weighted = block.weighted()
            ones, values = weighted[:, 0], weighted[:, 1:]
            self.n, self.weight = n, float(ones @ ones)
            offset = ones @ values / self.weight
            squares = np.einsum("ij,ij->j", values, values)
        if not np.isfinite(squares.sum()):
            raise NotFiniteError
        self.moments = Moments(n, self.weight, log_weight, shift, offset, np.empty((0, 0)))
        self.means = shift + offset
        if intercept:
            squares -= self.weight * offset**2
        factor = self._measure(squares)
        # A row at a time where rows are contiguous, so that the second look at each is in cache.
        is_by_row = values.strides[1] < values.strides[0]
        for part, one in zip(values, ones, strict=True) if is_by_row else [(values, ones[:, None])]:
            if intercept:
                part -= offset if block.weights is None else one * offset
            part *= factor
        self._scaled_rows = values

    @property
    def root(self) -> Floats:
        return self._scaled_rows

    def cross_products(self, columns: Ints) -> Floats:
        chosen = self._scaled_rows[:, columns]
        return chosen.T @ chosen

    def _moments_of(self, chosen: Ints) -> Moments:
        assert self.rows is not None
        rows = SomeColumns(self.rows, chosen)
        return reduce_rows(rows, self.means[chosen], self.n, self.moments.log_weight)

    def _second_pass(self) -> Floats:
        return self._scaled_rows
