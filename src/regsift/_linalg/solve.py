"""Least-squares coefficients in the columns' own units, from a summary."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._linalg.refine import Imbalance, imbalance
from regsift._linalg.rows import Rows
from regsift._linalg.summary import Summary
from regsift._linalg.triangular import TriangularFactor

_CONDITION_MARGIN = 1e4


class Solution(NamedTuple):
    """The coefficients, written about a point near the data so that predictions keep their digits.

    For a row x of the kept `columns`, let z = [1, x - shift[:-1]]. The fitted value is
    shift[-1] + z·coef, and its variance is σ²‖z·whitener‖². Without an intercept, the shift and
    the entries for the 1 are zero.
    """

    triangle: TriangularFactor
    columns: Ints
    shift: Floats
    coef: Floats
    whitener: Floats
    rss: float

    @property
    def estimates(self) -> Floats:
        """The intercept, then the slopes."""
        estimates = self.coef.copy()
        estimates[0] += self.shift[-1] - self.shift[:-1] @ self.coef[1:]
        return estimates

    def about_zero(self, whitener: Floats) -> Floats:
        """A root of the covariance of `estimates`, from one of the covariance of `coef`."""
        moved = whitener.copy()
        moved[0] -= self.shift[:-1] @ whitener[1:]
        return moved


def solve(summary: Summary, columns: Ints, *, refine: bool = True) -> Solution:
    """Regress the response on these columns, going back to the rows if digits are at risk.

    Only the last digits of `coef` and `rss` depend on `refine`.
    """
    triangle = summary.factorise(columns)
    chosen = np.empty(len(triangle.kept) + 1, dtype=np.intp)
    chosen[:-1], chosen[-1] = columns[triangle.kept], summary.width
    shift, offset = summary.moments.shift[chosen], summary.moments.offset[chosen]
    rows = summary.rows if triangle.risk > summary.risk_allowed else None
    if not summary.intercept:
        shift = offset = np.zeros(len(chosen))
    elif rows is not None:
        # Subtracting a shift rounds the data, unless they lie close around it.
        close = np.abs(shift) > 1e3 * summary.scale[chosen] / math.sqrt(summary.weight)
        shift, offset = shift * close, offset + shift * ~close

    whitener, coef = np.zeros((len(chosen), len(chosen))), np.empty(len(chosen))
    slopes = whitener[1:, 1:] = triangle.inverse / summary.scale[chosen[:-1], None]
    whitener[0, 0] = summary.intercept / math.sqrt(summary.weight)
    whitener[0, 1:] = -offset[:-1] @ slopes
    np.matmul(whitener[:, 1:], triangle.effects * summary.scale[-1], out=coef)
    coef[0] += offset[-1]
    rss = triangle.unexplained * summary.tss
    solution = Solution(triangle, chosen[:-1], shift, coef, whitener, rss)
    if rows is None or not refine:
        return solution
    return _refined(solution, rows, chosen, 3 if summary.is_small else 1)


def _refined(solution: Solution, rows: Rows, chosen: Ints, most_steps: int) -> Solution:
    """By the corrected semi-normal equations (Björck 1987), until only rounding could change."""
    whitener = solution.whitener
    # Each step is shorter than the last by the condition number times the rounding unit.
    condition = _CONDITION_MARGIN * math.sqrt(solution.triangle.risk)
    for _ in range(most_steps):
        part = partial(imbalance, coef=solution.coef)
        high, low, rss = rows.fold(chosen, solution.shift, part, Imbalance.merged)
        step = (high + low) @ whitener
        rss = max(rss - step @ step, 0.0) if solution.rss else 0.0
        solution = solution._replace(coef=solution.coef + whitener @ step, rss=float(rss))
        moves = np.linalg.norm(whitener, axis=1) * np.linalg.norm(step)
        if (moves <= np.abs(solution.coef) / condition).all():
            break
    return solution
