"""A batch of least-squares problems on the same columns: what a search procedure is run on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.cholesky import whitener
from regsift._linalg.ragged import alike_in_size, padded_positions
from regsift._linalg.summary import Summary
from regsift._linalg.tolerances import ENTRY_TOLERANCE, EXACT_FIT
from regsift._linalg.triangular import square_root


@dataclass(frozen=True)
class Problems:
    """B problems, with columns and responses scaled as in the summary they came from.

    The columns are given by `gram` (X'X), by `root` (X, or a stand-in with the same
    cross-products), or by both. A leading axis of length 1 is shared by the whole batch.

    Attributes:
        floor: The sum of squares below which a column, or last the response, has nothing left.
        response: y in the coordinates of `root`.
        is_ill_conditioned: Whether cross-products lose too many digits, so `root` must be used.
        known_squares: The columns' sums of squares, where the whole batch shares them.
        dispersion: The errors' variance, if it is known, as in a linearised logistic model.
    """

    n: Floats
    intercept: bool
    floor: Floats
    xy: Floats
    yy: Floats
    gram: Floats | None = None
    root: Floats | None = None
    response: Floats | None = None
    is_ill_conditioned: bool = False
    known_squares: Floats | None = None
    dispersion: float | None = None

    def __len__(self) -> int:
        return len(self.yy)

    @property
    def width(self) -> int:
        return int(self.xy.shape[1])

    @classmethod
    def of(cls, summary: Summary) -> Problems:
        """The data as observed: a batch of one."""
        if summary.is_ill_conditioned or summary.is_wide:
            return cls.with_responses(summary, summary.root[None, :, -1])
        return cls.from_grams(summary, summary.gram[None], np.array([summary.n]))

    @classmethod
    def with_responses(cls, summary: Summary, response: Floats) -> Problems:
        """The same columns with other responses, given in the coordinates of `summary.root`."""
        root = summary.root[:, :-1]
        return cls(
            n=np.full(len(response), summary.n),
            intercept=summary.intercept,
            floor=_floor(summary),
            xy=response @ root,
            yy=np.vecdot(response, response),
            gram=None if summary.is_wide else summary.gram[None, :-1, :-1],
            root=root[None],
            response=response,
            is_ill_conditioned=summary.is_ill_conditioned,
            known_squares=summary.varies[:-1] * 1.0,
        )

    @classmethod
    def from_grams(cls, summary: Summary, grams: Floats, n: Floats) -> Problems:
        """Other samples like the summary's, given as cross-products of [X, y]."""
        xy, yy = grams[:, -1, :-1], grams[:, -1, -1]
        return cls(n, summary.intercept, _floor(summary), xy, yy, grams[:, :-1, :-1])

    @classmethod
    def from_roots(cls, summary: Summary, roots: Floats, n: Floats) -> Problems:
        """Other samples like the summary's, given as centred rows [X, y] or stand-ins for them."""
        root, response = roots[:, :, :-1], roots[:, :, -1]
        xy, yy = (response[:, None] @ root)[:, 0], np.vecdot(response, response)
        floor, is_ill_conditioned = _floor(summary), summary.is_ill_conditioned
        return cls(n, summary.intercept, floor, xy, yy, None, root, response, is_ill_conditioned)

    def squares(self) -> Floats:
        """Each column's sum of squares."""
        if self.known_squares is not None:
            return self.known_squares
        if self.gram is not None:
            return self.gram.diagonal(axis1=1, axis2=2)
        root = self.as_rows()[0]
        return np.einsum("bij,bij->bj", root, root)

    def take(self, chosen: Ints | slice) -> Problems:
        """Some of the batch."""
        parts = {
            name: value[chosen]
            for name in ("n", "xy", "yy", "gram", "root", "response")
            if (value := getattr(self, name)) is not None and len(value) == len(self)
        }
        return replace(self, **parts)

    def restricted(self, columns: Ints) -> Problems:
        """The same batch, with only these columns."""
        parts = {
            name: value.take(columns, axis=-1)
            for name in ("xy", "gram", "root", "known_squares")
            if (value := getattr(self, name)) is not None
        }
        if self.gram is not None:
            parts["gram"] = parts["gram"].take(columns, axis=1)
        return replace(self, floor=self.floor[np.append(columns, -1)], **parts)

    def fitted(self, columns: Bools) -> tuple[Floats, Floats]:
        """From the cross-products, the coefficients and the RSS of each problem's `columns`."""
        assert self.gram is not None
        coef, rss = np.zeros((len(self), self.width + 1)), self.yy.copy()
        for some in alike_in_size(columns.sum(axis=1)):
            index = padded_positions(columns[some])
            own = some[:, None, None] % len(self.gram)
            block = self.gram[own, index[..., None], index[:, None]]
            inverse = whitener(block, np.where(index < 0, np.inf, self.floor[index]))
            effects = inverse @ self.xy[some[:, None], index][..., None]
            coef[some[:, None], index] = (inverse.mT @ effects)[..., 0]
            rss[some] -= np.sum(effects**2, axis=(1, 2))
        return coef[:, :-1], np.maximum(rss, self.floor[-1])

    def as_rows(self) -> tuple[Floats, Floats]:
        """`root` and `response`, made from the cross-products where they were not given."""
        if self.root is not None and self.response is not None:
            return self.root, self.response
        grams = np.empty((len(self), self.width + 1, self.width + 1))
        grams[:, :-1, :-1], grams[:, -1, -1] = self.gram, self.yy
        grams[:, -1, :-1] = grams[:, :-1, -1] = self.xy
        roots = square_root(grams)
        return roots[:, :, :-1], roots[:, :, -1]


def _floor(summary: Summary) -> Floats:
    floor = (10 * summary.noise) ** 2
    if not summary.is_ill_conditioned:
        floor[:-1] += ENTRY_TOLERANCE
        floor[-1] += EXACT_FIT
    return floor
