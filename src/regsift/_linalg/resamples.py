"""Least-squares problems for resamples of the data, each given as a count for every unit.

A unit is what is drawn or held out whole: a row, a group of rows, or a bucket of many rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._linalg.problems import Problems
from regsift._linalg.summary import Summary
from regsift._linalg.triangular import square_root
from regsift._threads import side_by_side

_CACHED_CELLS = 2**16


class ResampledProblems(NamedTuple):
    """A batch of problems. `means` are those of their scaled [X, y], about the data's own."""

    problems: Problems
    means: Floats


def coordinates(summary: Summary) -> tuple[Floats, Floats | None]:
    """The shift of the columns, and a basis in which their cross-products keep their digits.

    A block [1, columns - shift] goes through `in_coordinates` before it is summed.
    """
    shift = summary.means * summary.intercept
    if not summary.is_ill_conditioned:
        return shift, None
    full = summary.full
    basis = np.zeros((summary.width + 1, len(full.kept) + 1))
    basis[full.kept, :-1] = full.inverse
    if full.unexplained:
        basis[[*full.kept, -1], -1] = np.append(-full.beta, 1) / full.upper[-1, -1]
    return shift, basis


def in_coordinates(values: Floats, scale: Floats, basis: Floats | None) -> Floats:
    """A block, scaled in place, and turned to the basis if there is one."""
    values[:, 1:] /= scale
    return values if basis is None else np.column_stack([values[:, 0], values[:, 1:] @ basis])


class Resamples(ABC):
    """`cases` says how many cases one copy of each unit holds."""

    def __init__(self, summary: Summary, cases: Floats) -> None:
        self.summary, self.cases = summary, cases

    @abstractmethod
    def sums(self, counts: Floats) -> Floats:
        """For each row of counts, the cross-products of [1, X, y] in `coordinates`."""

    @property
    def cells(self) -> int:
        """The memory that each resample takes, in numbers."""
        return (self.summary.width + 2) ** 2 + len(self.cases)

    def draw(self, counts: Floats) -> ResampledProblems:
        """The problems in which each unit appears this many times."""
        summary, sums, n = self.summary, self.sums(counts), counts @ self.cases
        means = sums[:, 0, 1:] * (summary.intercept / sums[:, 0, :1])
        grams = sums[:, 1:, 1:]
        size = max(_CACHED_CELLS // sums[0].size, 1)
        for at in (slice(first, first + size) for first in range(0, len(sums), size)):
            grams[at] -= sums[at, 1:, :1] * means[at, None]
        if not summary.is_ill_conditioned:
            return ResampledProblems(Problems.from_grams(summary, grams, n), means)
        roots = square_root(grams) @ summary.root
        return ResampledProblems(Problems.from_roots(summary, roots, n), means @ summary.root)

    def squared_error(self, counts: Floats, slopes: Floats, means: Floats) -> Floats:
        """The error, over these units, of the planes with these slopes through these means."""
        contrast = np.column_stack([-slopes, np.ones(len(slopes))])
        constant = -np.vecdot(contrast, means)
        if self.summary.is_ill_conditioned:
            contrast = contrast @ self.summary.root.T
        return self._squares(counts, np.column_stack([constant, contrast]))

    def _squares(self, counts: Floats, contrast: Floats) -> Floats:
        return np.vecdot(contrast, (self.sums(counts) @ contrast[..., None])[..., 0])


class SummedUnits(Resamples):
    """Each unit is kept as its own cross-products, so a whole batch is one matrix product."""

    def __init__(self, summary: Summary, cases: Floats, sums: Floats) -> None:
        super().__init__(summary, cases)
        size = sums.shape[1]
        rows, columns = np.triu_indices(size)
        self._packed = sums[:, rows, columns]
        self._unpack = np.empty((size, size), dtype=np.intp)
        self._unpack[rows, columns] = self._unpack[columns, rows] = np.arange(len(rows))

    def sums(self, counts: Floats) -> Floats:
        return (counts @ self._packed).take(self._unpack, axis=1)


class RowUnits(Resamples):
    """The weighted rows themselves, where each unit's cross-products would take too much room."""

    def __init__(self, summary: Summary, cases: Floats, rows: Floats, unit: Ints) -> None:
        super().__init__(summary, cases)
        self._rows, self._unit = np.ascontiguousarray(rows), unit

    @property
    def cells(self) -> int:
        return int(self._rows.size) if self.summary.is_wide else super().cells

    def sums(self, counts: Floats) -> Floats:
        sums = np.empty((len(counts), self._rows.shape[1], self._rows.shape[1]))

        def add_up(at: int) -> None:
            copies = counts[at, self._unit]
            rows = self._rows[drawn := np.flatnonzero(copies)]
            rows *= np.sqrt(copies[drawn, None])
            np.matmul(rows.T, rows, out=sums[at])

        side_by_side(add_up, range(len(counts)))
        return sums

    def draw(self, counts: Floats) -> ResampledProblems:
        if not self.summary.is_wide:
            return super().draw(counts)
        rows = self._rows * np.sqrt(counts[:, self._unit, None])
        ones, roots = rows[:, :, :1], rows[:, :, 1:]
        means = (ones.mT @ roots) * (self.summary.intercept / (ones.mT @ ones))
        roots -= ones * means
        return ResampledProblems(
            Problems.from_roots(self.summary, roots, counts @ self.cases), means[:, 0]
        )

    def _squares(self, counts: Floats, contrast: Floats) -> Floats:
        return np.vecdot(counts[:, self._unit], (contrast @ self._rows.T) ** 2)
