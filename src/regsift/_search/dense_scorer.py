"""The least-squares scorer on a `DenseSweep`, and the choice between it and the plain one."""

from __future__ import annotations

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.dense import DenseSweep
from regsift._linalg.problems import Problems
from regsift._search.scorer import LeastSquaresScorer

_FEWEST_COLUMNS, _BREAK_EVEN, _MOST_COLUMNS = 40, 250, 1_500


class DenseScorer(LeastSquaresScorer):
    matrix: DenseSweep

    def _sweep(self, problems: Problems) -> DenseSweep:
        return DenseSweep(problems)

    def _term_moves(self, real: Bools, legal: Bools | None) -> tuple[Floats, Ints]:
        everyone, terms = np.arange(len(real)), np.arange(len(self._widths))[:, None]
        wanted = np.ones(self.member.shape, dtype=bool) if legal is None else legal.any(axis=1)
        is_held = self.member[:, self._owners]
        movable, aliased = real & (self.matrix.swept == is_held), self._aliased()
        return self.matrix.trial(
            everyone, self._starts, terms, wanted, movable, aliased, self._floor
        )

    def joint(self, chosen: Ints, bundles: Ints, legal: Bools | None = None) -> tuple[Floats, Ints]:
        wanted = np.ones((len(chosen), len(bundles)), dtype=bool) if legal is None else legal[:, 0]
        floor = np.maximum(self._floor, self._min_tolerance)
        movable = self.matrix.diagonal[chosen] > floor
        return self.matrix.trial(
            chosen, self._starts, bundles, wanted, movable, np.zeros_like(movable), floor
        )


def suits_dense(starts: Ints) -> bool:
    """A `DenseSweep` passes over the whole matrix at each step: a loss among many plain numbers."""
    widths, width = np.diff(starts), int(starts[-1])
    in_blocks = int(widths @ widths) - width
    is_ahead = in_blocks > 0 and width**2 <= _BREAK_EVEN * (width + 2 * in_blocks)
    return is_ahead and _FEWEST_COLUMNS <= width <= _MOST_COLUMNS


def is_worth_compiling(problems: Problems, starts: Ints) -> bool:
    """Whether a search, with its reruns, repays the half second that numba takes to load."""
    return problems.gram is not None and not problems.is_ill_conditioned and suits_dense(starts)


def least_squares_scorer(
    problems: Problems, starts: Ints, min_tolerance: float = 0.0
) -> LeastSquaresScorer:
    """The quicker of the two. They differ only by rounding."""
    kind = DenseScorer if is_worth_compiling(problems, starts) else LeastSquaresScorer
    return kind(problems, starts, min_tolerance)
