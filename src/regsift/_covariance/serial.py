"""The sandwich for rows in time (Newey and West 1987).

Rows that share a period are added up first (Driscoll and Kraay 1998), so their order is no matter.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from regsift._arrays import Floats
from regsift._covariance.estimates import Covariance
from regsift._covariance.estimator import Estimator, Regression
from regsift._covariance.scores import keyed_scores, root_of_meat, summed_scores, whitened_products
from regsift._covariance.windows import OutOfOrderError, Windows
from regsift._linalg.rows import RowBlock
from regsift._linalg.solve import Solution
from regsift._wording import option
from regsift.errors import DataError

WindowMeasure = Callable[[Floats], Floats]
Totals = Callable[[WindowMeasure, list[int]], list[Floats]]
"""Gives, for each of some widths, a measure's total over all windows of that many periods."""

_MOST_HELD = 25_000_000
"""With more cells than this, two passes are better than keeping every period's scores."""
_FEWEST_WINDOWS = 4
# On T/(lag + 1) df, t is near the limit of Kiefer and Vogelsang (2005). In simulations with 100
# periods, that still left too many false alarms.
_DF_SHARE = 0.8


class Serial(Estimator):
    """The lag grows with the residuals' autocorrelation, and the df fall as it does."""

    relation = "time"

    def covariance(self, regression: Regression) -> Covariance:
        if regression.n * len(regression.solution.coef) > _MOST_HELD:
            with suppress(OutOfOrderError):
                return self._from(partial(_in_passing, regression), regression)
        return self._from(partial(_of_periods, summed_scores(regression)), regression)

    def _from(self, totals: Totals, regression: Regression) -> Covariance:
        solution = regression.solution
        single, double = totals(partial(_squares, whitener=solution.whitener), [1, 2])
        periods = round(single[0])
        if periods < _FEWEST_WINDOWS:
            raise DataError(
                f"{option('time')} needs at least {_FEWEST_WINDOWS} different values, and has "
                f"{periods}. For a few waves of the same cases, name the cases as "
                f"{option('groups')}."
            )
        # Squares of the sums of two neighbours hold each square twice, and each lagged product.
        of_residuals, of_scores = np.abs(double[1:] / np.maximum(2 * single[1:], 1e-300) - 1)
        persistence = of_residuals
        if periods < regression.n:
            # A term for the period makes each period's residuals add up to mere rounding.
            is_real = single[1] * solution.whitener[0, 0] ** 2 > 1e-12 * single[2]
            persistence = max(of_residuals * is_real, of_scores)
        width = _bandwidth(min(persistence, 0.999), periods)
        # Sums over a moving window give each pair of periods Bartlett's weight.
        meat = totals(partial(whitened_products, solution=solution), [width])[0] / width
        df = min(_DF_SHARE * periods / width, regression.df)
        return Covariance(root_of_meat(meat, regression), df, lag=width - 1)

    def note(self, covariance: Covariance) -> str:
        return (
            "Standard errors allow for related neighbours in time (Newey-West, lag "
            f"{covariance.lag:,}), on {round(covariance.df, 1):,g} df."
        )


def _squares(sums: Floats, whitener: Floats) -> Floats:
    """Their number, and the sums of squares of the residuals and of all the orthonormal scores."""
    whitened = sums @ whitener
    return np.array([len(sums), sums[:, 0] @ sums[:, 0], np.vdot(whitened, whitened)])


def _of_periods(scores: Floats, measure: WindowMeasure, widths: list[int]) -> list[Floats]:
    return [Windows(measure, width, 0, 0, [scores]).total() for width in widths]


def _in_passing(regression: Regression, measure: WindowMeasure, widths: list[int]) -> list[Floats]:
    """From a pass that keeps few periods, and so needs the rows to be in order."""
    part = partial(_of_block, solution=regression.solution, measure=measure, widths=widths)
    return [windows.total() for windows in regression.fold(part, _each_merged)]


def _of_block(
    block: RowBlock, solution: Solution, measure: WindowMeasure, widths: list[int]
) -> list[Windows]:
    time = block.time
    assert time is not None
    if (time[1:] < time[:-1]).any():
        raise OutOfOrderError
    scores = keyed_scores(block, solution).settle()
    return [Windows(measure, width, time[0], time[-1], [scores]) for width in widths]


def _each_merged(first: list[Windows], second: list[Windows]) -> list[Windows]:
    return list(map(Windows.merged, first, second))


def _bandwidth(persistence: float, periods: int) -> int:
    """One more than the lag. Growing as √T suits tests (Sun, Phillips and Jin 2008)."""
    wanted = 1.5 * math.sqrt(periods * 2 * persistence / (1 - persistence**2))
    return max(min(round(wanted), periods // _FEWEST_WINDOWS), 1)
