"""A logistic or Poisson fit by Firth's penalised likelihood, with its profile tests."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._covariance.estimates import WaldTest
from regsift._glm import irls
from regsift._glm.firth import PenalisedLikelihood, PenalisedMaximum
from regsift._glm.irls import Coefficients, Maximum
from regsift._linalg.solve import Solution, solve
from regsift._model import wald
from regsift._model.fit import Fit
from regsift._model.generalised import GeneralisedFit
from regsift._model.likelihood import Likelihood, explaining_divergence
from regsift._report.document import Table
from regsift._stats.tails import f_quantile

_PROFILE_WORK = 5e7
"""Up to this many rows × coefficients³, every coefficient is profiled."""
# Below this, a profile's ends are within about 0.03 of a standard error of Wald's.
_SKEWED = 0.05


class FirthFit(GeneralisedFit):
    """Errors are from the information at the estimates, as in brglm2.

    Tests and intervals are from the profile of the penalised likelihood, as in logistf. Robust
    errors see too little scatter where nothing happened, so they can only widen those.
    """

    separation, separating = None, ()

    def _maximise(self) -> tuple[Solution, Maximum]:
        self.likelihood = self._held = Likelihood(self.sample, holds_shape=True)
        linear = solve(self.sample.summary, self.design_columns, refine=False)
        self._penalised, self._peak, maximum = self._fitted(linear)
        return linear, maximum

    def _fitted(self, linear: Solution) -> tuple[PenalisedLikelihood, PenalisedMaximum, Maximum]:
        model = self.likelihood.frame(linear.columns)._replace(family=self.sample.family)
        shift, first = linear.shift[:-1], int(not model.intercept)
        axes = linear.whitener[:, first:]
        penalised = PenalisedLikelihood.of(model, shift, axes)
        if not axes.size:
            nothing = np.empty(0)
            return penalised, PenalisedMaximum(nothing, 0.0, nothing, nothing), self.likelihood.null
        start = irls.cold_start(model, shift).values
        with explaining_divergence(model.family):
            peak = penalised.maximise(np.linalg.solve(axes[first:], start[first:]))
            return penalised, peak, irls.step_at(model, Coefficients(shift, axes @ peak.point))

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with no terms, whose intercept is penalised too."""
        return self._fitted(solve(self.sample.summary, self.design_columns[:0]))[2].deviance

    @cached_property
    def _directions(self) -> Floats:
        """Each coefficient, as a combination of the coordinates of the peak."""
        first = int(not self.sample.summary.intercept)
        return self.linear.about_zero(self.linear.whitener)[first:, first:]

    @property
    def is_small(self) -> bool:
        """Whether it is quick to profile every coefficient."""
        return self.sample.audit.used * len(self.names) ** 3 <= _PROFILE_WORK

    @cached_property
    def _is_profiled(self) -> Bools:
        """In a large table, Wald's figures stand in where the profile is all but a parabola."""
        if self.is_small:
            return np.ones(len(self.names), dtype=bool)
        return self._penalised.skewness(self._peak, self._directions) > _SKEWED

    @cached_property
    def _rises(self) -> dict[tuple[int, ...], float]:
        return {(): 0.0}

    def _rise(self, held: Ints) -> float:
        """In the penalised deviance, with these coefficients at zero."""
        if (key := tuple(held.tolist())) not in self._rises:
            directions, values = self._directions[held], self.estimates[held]
            lengths = np.linalg.norm(directions, axis=1)
            if self._is_profiled[held].any():
                with explaining_divergence(self.sample.family):
                    units = directions / lengths[:, None]
                    found = self._penalised.constrained(self._peak, units, -values / lengths)
                self._rises[key] = max(found.loss - self._peak.loss, 0.0)
            else:
                root = self.estimated.directions[held]
                self._rises[key] = float(np.sum(np.linalg.lstsq(root, values)[0] ** 2))
        return self._rises[key]

    def p_of(self, coefficient: int) -> float:
        own = self._likelihood_ratio(self._rise(np.array([coefficient])), 1).p
        return float(np.fmax(own, self.estimated.p[coefficient])) if self.robust else own

    @cached_property
    def _p_values(self) -> Floats:
        return np.array([*map(self.p_of, range(len(self.names)))])

    @cached_property
    def _ends(self) -> dict[tuple[int, int], list[float]]:
        return {}

    def profile_of(self, coefficient: int, dimensions: int = 1) -> list[float]:
        """The two ends of its interval."""
        if (key := (coefficient, dimensions)) not in self._ends:
            chi2 = dimensions * f_quantile(self.options.level, dimensions, math.inf)
            length = float(np.linalg.norm(direction := self._directions[coefficient]))
            with explaining_divergence(self.sample.family):
                moves = [
                    self._penalised.profile_limit(
                        self._peak, direction / length, side * math.sqrt(chi2)
                    )
                    for side in (-1, 1)
                ]
            self._ends[key] = [self.estimates[coefficient] + move * length for move in moves]
        return self._ends[key]

    def limits_of(self, coefficient: int, dimensions: int | None = None) -> list[float]:
        ends = self.profile_of(coefficient, dimensions or 1)
        if self.robust:
            ends = ends + [end[coefficient] for end in Fit.limits(self, dimensions)]
        return [float(np.nanmin(ends)), float(np.nanmax(ends))]

    def limits(self, dimensions: int | None = None) -> tuple[Floats, Floats]:
        low, high = super().limits(dimensions)
        for at in np.flatnonzero(self._is_profiled).tolist():
            low[at], high[at] = self.limits_of(at, dimensions)
        return low, high

    def _profile_limits(self) -> Floats:
        return np.reshape([*map(self.profile_of, range(len(self.names)))], (-1, 2)).T

    def _test_of(self, terms: list[int], given: list[int]) -> WaldTest:
        """That these terms add nothing to the model that lacks those `given` as well."""
        owners, first = self.sample.design.owners[self.linear.columns], self.rank - self.df_model
        both, others = (first + np.flatnonzero(np.isin(owners, t)) for t in (terms + given, given))
        rise = max(self._rise(both) - self._rise(others), 0.0)
        return self._likelihood_ratio(rise, len(both) - len(others))

    def _cautious(self, own: WaldTest, robust: WaldTest) -> WaldTest:
        return own if own.p > robust.p else robust

    @cached_property
    def _overall(self) -> WaldTest:
        own = self._test_of(list(self.chosen), [])
        return self._cautious(own, wald.overall_test(self)) if self.robust else own

    def _term_tests(self) -> list[WaldTest]:
        above = self.sample.design.containing(self.chosen)
        tests = [self._test_of([term], list(above[term])) for term in self.chosen]
        if self.robust:
            tests = [*map(self._cautious, tests, wald.term_tests(self))]
        return [self._overall, *tests]

    @property
    def _how(self) -> str:
        if self.robust:
            return "Each test and interval is the more cautious of Wald's and the profile's."
        text = "Tests and intervals are from the profile of the penalised likelihood"
        return text + ("." if self._is_profiled.all() else ", or Wald's where the two agree.")

    def _coefficient_table(self) -> Table:
        found = super()._coefficient_table()
        columns = [c._replace(detail=c.detail or c.key in ("z", "t")) for c in found.columns]
        return replace(found, columns=columns, note=f"{self._how} {found.note}".strip())

    def _anova_table(self) -> Table:
        found = super()._anova_table()
        title = "Tests of terms" if self.robust else "Penalised likelihood-ratio tests"
        note = self._how if self.robust or not self._is_profiled.all() else ""
        return replace(found, title=self.heading(title), note=note)
