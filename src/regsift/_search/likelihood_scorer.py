"""What each move is worth in a logistic or count model: its exact drop in deviance."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.batch import BatchFits, fit_columns
from regsift._glm.bounds import OneStepApproximation
from regsift._glm.problems import GlmProblems
from regsift._glm.shape import with_own_shapes
from regsift._linalg.ragged import padded_positions
from regsift._linalg.tolerances import ENTRY_TOLERANCE
from regsift._search import lookahead
from regsift._search.best_moves import best_moves
from regsift._search.scorer import Entries, LeastSquaresScorer, bundle_columns, with_df
from regsift._stats import criteria
from regsift._stats.tails import log_chi2_tail

# Refits are made in groups whose coefficients come to about this many numbers.
_COEFFICIENTS = 2**20
_SETTLED = 1e-3
# A rare level with no events saves twice its score statistic, and few other terms come near that.
_BEYOND_SCORE = 2.5


class GlmScorer:
    """Likelihood-ratio tests and criteria. A move is refitted unless a bound shows that it loses.

    `sides` says whether the search makes [entries, removals] at all.
    """

    def __init__(
        self,
        problems: GlmProblems,
        starts: Ints,
        min_tolerance: float = 0.0,
        sides: Bools | Sequence[bool] = (True, True),
    ) -> None:
        self.problems, self.starts, self.widths = problems, starts, np.diff(starts)
        self.owners = np.repeat(np.arange(len(self.widths)), self.widths)
        self._sides = np.array(sides)[:, None]
        self.geometry = LeastSquaresScorer(problems.geometry(), starts, min_tolerance)
        self.resolution = 1e-9 * float(problems.precision.mean())
        self._fits: BatchFits | None = None
        self._start = np.full((len(problems), problems.width + 1), np.nan)
        self._tried: list[tuple[Ints, Ints, BatchFits]] = []
        self._follow()

    def _follow(self) -> None:
        self.member, self.n, self.rank = self.geometry.member, self.geometry.n, self.geometry.rank

    @property
    def fits(self) -> BatchFits:
        """Each problem's current model."""
        if self._fits is None:
            self._fits = fit_columns(self.problems, self.geometry.matrix.swept, self._start)
        return self._fits

    @property
    def loss(self) -> Floats:
        return self.fits.deviance

    def retain(self, chosen: Ints) -> None:
        place = np.full(len(self.n), -1)
        place[chosen] = np.arange(len(chosen))
        self._tried = [(place[problem], move, fits) for problem, move, fits in self._tried]
        self._fits, self._start = self.fits.take(chosen), self._start[chosen]
        self.problems = self.problems.take(chosen)
        self.geometry.retain(chosen)
        self._follow()

    def move(self, term: Ints, active: Bools | None = None) -> None:
        """The refit that scored a move becomes the model, or at least the start of its fit."""
        tried, self._tried = self._tried if active is None else [], []
        self.geometry.move(term, active)
        self._follow()
        count, width = self._start.shape
        fits, known = BatchFits.blank(count, width), np.zeros(count, dtype=bool)
        for problem, move, refits in tried:
            made = np.flatnonzero((problem >= 0) & (term[problem] == move))
            for ours, theirs in zip(fits, refits, strict=True):
                ours[problem[made]] = theirs[made]
            known[problem[made]] = True
        # A refit shares an effect among aliased columns, where the model must keep only the first.
        known &= ~np.any(fits.coef[:, :-1], axis=1, where=~self.geometry.matrix.swept)
        self._start = np.where((known & ~fits.separated)[:, None], fits.coef, np.nan)
        self._fits = fits if known.all() else None

    def toggle(self, terms: Bools) -> None:
        self.geometry.toggle(terms)
        self._follow()
        self._tried, self._fits, self._start = [], None, np.full(self._start.shape, np.nan)

    def moves(self, legal: Bools | None = None) -> tuple[Floats, Ints | None]:
        df = with_df(*self.geometry.moves())[1]
        if legal is not None:
            legal = legal & self._sides
        refits = _Refits(self, np.arange(len(df)), np.arange(df.shape[1])[:, None], toggles=True)
        drop = refits.drops(df, legal)
        self._tried = refits.made
        return drop, df

    def joint(self, chosen: Ints, bundles: Ints, legal: Bools | None = None) -> tuple[Floats, Ints]:
        df = self.geometry.joint(chosen, bundles)[1]
        least = None
        if legal is not None:
            tried = np.maximum(legal.sum(axis=2), 1)
            least = special.chdtri(np.maximum(df, 1), lookahead.ALPHA / tried) / _BEYOND_SCORE
        return _Refits(self, chosen, bundles, toggles=False).drops(df, legal, least), df

    def entries(self, terms: Ints) -> Entries:
        found = self.geometry.entries(terms)
        drop, slope, separates = np.zeros(len(terms)), found.slope, found.separates
        refits = _Refits(self, np.zeros(1, dtype=np.intp), terms[:, None], toggles=False)
        for _, at, fits in refits.refit(found.df[None] > 0):
            last_step = np.abs(fits.last_step[:, :-1]) * (self.owners == terms[at, None])
            drop[at] = np.maximum(self.loss[0] - fits.deviance, 0)
            slope[at] = fits.coef[np.arange(len(at)), self.starts[terms[at]]]
            separates[at] = fits.separated & (
                (last_step.max(axis=1) > _SETTLED) | (fits.deviance == 0)
            )
        slope[np.isnan(found.tolerance) | separates] = np.nan
        return found._replace(drop=drop)

    def test(self, drop: Floats, df: Any, loss: Any, df_resid: Any) -> tuple[Floats, Floats]:
        chi2 = np.abs(drop) / self.problems.dispersion
        return chi2, log_chi2_tail(chi2, np.abs(df))

    def score(self, criterion: criteria.Criterion, loss: Floats, rank: Any) -> Floats:
        n = self.n[(slice(None), *[None] * (loss.ndim - 1))]
        size = rank + self.problems.family.has_shape
        penalty = self.problems.dispersion * criteria.penalty(criterion, size, n)
        return loss + np.minimum(penalty, 1e300)


class ScoreWaldScorer(GlmScorer):
    """As SAS's PROC LOGISTIC: a term enters by its score test and leaves by its Wald test.

    Attributes:
        statistics: Of each move from the latest model that was scored, negative for a removal.
    """

    def moves(self, legal: Bools | None = None) -> tuple[Floats, Ints | None]:
        df = with_df(*self.geometry.moves())[1]
        swept, statistics = self.geometry.matrix.swept, np.zeros(df.shape)
        one_step = OneStepApproximation(self.problems, swept, self.fits.coef)
        is_free = swept | (self.geometry.matrix.diagonal > ENTRY_TOLERANCE)
        for some, index in bundle_columns(self.starts, np.arange(df.shape[1])[:, None], len(df)):
            statistics[:, some] = one_step.statistics(index, is_free[:, index])
        self.statistics = np.where(self.member, -statistics, statistics) * (df > 0)
        return self.statistics, df


class _Refits:
    """Bundles of terms, each tried on some of a scorer's problems.

    With `toggles`, a term in the model leaves it. Otherwise it stays.
    """

    def __init__(self, scorer: GlmScorer, chosen: Ints, bundles: Ints, *, toggles: bool) -> None:
        self._problems, self._fits = scorer.problems.take(chosen), scorer.fits.take(chosen)
        if has_shape := scorer.problems.family.has_shape:
            self._problems = with_own_shapes(self._problems, self._problems.linear(self._fits.coef))
        swept, self._resolution = scorer.geometry.matrix.swept[chosen], scorer.resolution
        self._held = np.repeat(scorer.member[chosen], scorer.widths, axis=1)
        self._free = ~self._held | toggles
        self._bundles, self._owners = bundles, scorer.owners
        self._groups = list(bundle_columns(scorer.starts, bundles, len(chosen)))
        self._one_step = OneStepApproximation(self._problems, swept, self._fits.coef)
        # The bounds need a canonical link, and a Hessian that is not all but singular. At one
        # shape, a negative binomial is a logistic model with weights of y + θ.
        is_sound = (self._fits.deviance > 0) & (
            (self._problems.family.is_canonical or has_shape)
            and not self._problems.is_ill_conditioned
        )
        self._is_regular = np.tile(is_sound[:, None], len(bundles))
        self.made: list[tuple[Ints, Ints, BatchFits]] = []

    def drops(self, df: Ints, legal: Bools | None, least: Floats | None = None) -> Floats:
        """Refit the likeliest move of each side and df, then all that could still beat it.

        A move whose score statistic is under the `least` is left at that.
        """
        drop, most, sign = np.zeros((3, *df.shape))
        for some, index in self._groups:
            moving = self._free[:, index]
            drop[:, some], most[:, some] = self._one_step.drops(index, moving)
            self._is_regular[:, some] &= df[:, some] == moving.sum(axis=2)
            sign[:, some] = np.where((self._held[:, index] & moving).any(axis=2), -1, 1)
        if self._problems.family.has_shape:
            most = _with_shape_free(most, self._problems)
        drop[~self._is_regular], most[~self._is_regular] = 0.0, np.inf
        loss, wanted = self._fits.deviance, df > 0
        if least is not None:
            wanted &= (drop >= least) | ~self._is_regular

        def settle(moves: Bools) -> None:
            # Nothing can improve on a perfect fit.
            for problem, move, fits in self.refit(moves & ((loss > 0)[:, None] | (sign < 0))):
                side = sign[problem, move]
                drop[problem, move] = side * np.maximum(side * (loss[problem] - fits.deviance), 0)

        if legal is not None:
            best = best_moves(drop, df, legal, self._resolution)
            first = np.zeros(df.shape, dtype=bool)
            first[np.nonzero(best.found)[0], best.move[best.found]] = True
            first &= wanted
            settle(first)
            bar = best_moves(drop, df, legal & first[:, None], self._resolution).drop
            kind = np.minimum(np.searchsorted(best.df, df), len(best.df) - 1)
            rivals = most[:, None] + self._resolution >= np.take_along_axis(
                bar, kind[:, None], axis=2
            )
            wanted &= (legal & rivals).any(axis=1) & ~first
        settle(wanted)
        return drop

    def refit(self, moves: Bools) -> Iterator[tuple[Ints, Ints, BatchFits]]:
        """Fit the models after these moves, given as problem × bundle."""
        size = max(_COEFFICIENTS // (self._problems.width + 1), 1)
        problems, bundles = np.nonzero(moves)
        for at in range(0, len(problems), size):
            problem, bundle = problems[at : at + size], bundles[at : at + size]
            own = (self._bundles[bundle, :, None] == self._owners).any(axis=1)
            index = padded_positions(own)
            columns = self._held[problem] ^ (own & self._free[problem])
            moving = self._free[problem[:, None], index] & (index >= 0)
            start = self._one_step.start(problem, index, moving)
            start[~self._is_regular[problem, bundle]] = np.nan
            fits = fit_columns(self._problems.take(problem), columns, start)
            self.made = [*self.made[-7:], (problem, bundle, fits)]
            yield self.made[-1]


def _with_shape_free(bound: Floats, problems: GlmProblems) -> Floats:
    """A new shape gains about (drop)²/2n more. This margin is many times that, but is no proof."""
    n = np.minimum(problems.weights.sum(axis=1), np.vecdot(problems.weights, problems.y))
    size = np.abs(bound)
    return bound + size / 4 + 8 * (size + 3) ** 2 / np.maximum(n, 1e-9)[:, None]
