"""McFadden's R² of subsets of terms, for a logistic or count response. Each is a fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from regsift._analyses.importance.subset_r2 import LeastSquaresR2, SubsetR2, recoding
from regsift._arrays import Bools, Floats, Ints
from regsift._glm.batch import fit_columns
from regsift._glm.problems import GlmProblems
from regsift._glm.working import finite_predictors, linearised
from regsift._progress import task
from regsift._sample.resampler import Resampler
from regsift._sample.sample import Sample
from regsift._search.batches import glm_problems_of

MAX_EXACT = 16
_USUAL_EXACT, _USUAL_ROWS = 12, 5_000
"""The most that is exact unasked. Each doubling of the rows beyond this costs one term."""
_FITS_AT_ONCE = 256


@dataclass(frozen=True)
class McFaddenR2:
    """A `SubsetR2` whose batch is always of one."""

    sample: Sample
    problems: GlmProblems
    most_exact: int = MAX_EXACT

    @classmethod
    def of(cls, sample: Sample) -> McFaddenR2:
        sample = sample.stacked.in_memory(f"Comparing {sample.family.adjective} models")
        problems = glm_problems_of(sample)
        if (matrix := recoding(sample)) is not None:
            problems.x[:-2] = matrix.T @ problems.x[:-2]
        return cls(sample, problems)

    @property
    def starts(self) -> Ints:
        return self.sample.design.starts

    @property
    def _fit_cost(self) -> float:
        return max(self.problems.height / _USUAL_ROWS, 1) / (1 << _USUAL_EXACT)

    @property
    def subset_cost(self) -> float:
        return 2.0 ** min(len(self.starts) - 1, 100) * self._fit_cost

    @property
    def ordering_cost(self) -> float:
        return (len(self.starts) - 1) * self._fit_cost

    def _r2(self, models: Bools) -> Floats:
        """For each row of `models`, which is model × term. The first is the empty model."""
        problems, owners = self.problems, self.sample.design.owners
        deviance = np.empty(len(models))
        with task("Fitting subsets", len(models)) as advance:
            for done in range(0, len(models), _FITS_AT_ONCE):
                some = slice(done, done + _FITS_AT_ONCE)
                deviance[some] = fit_columns(problems, models[some, owners]).deviance
                advance(min(some.stop, len(models)))
        limit, used = problems.family.with_shape(np.inf), problems.weights[0] > 0
        y, weights = problems.y[0, used], problems.weights[0, used]
        saturated = limit.saturated_total(y, weights, weights / problems.precision[used])
        return (deviance[0] - deviance) / (deviance[0] - 2 * saturated or np.inf)

    def subsets(self) -> Floats:
        terms = np.arange(len(self.starts) - 1)
        return self._r2((np.arange(1 << len(terms))[:, None] >> terms) % 2 == 1)[None]

    def sequential_gains(self, orders: Ints) -> Floats:
        terms = orders.shape[1]
        stages = np.argsort(orders, axis=1)[:, None] < np.arange(terms + 1)[:, None]
        models, which = np.unique(stages.reshape(-1, terms), axis=0, return_inverse=True)
        return np.diff(self._r2(models)[which].reshape(1, len(orders), -1), axis=2)

    def alone_and_unique(self) -> Floats:
        each = np.eye(len(self.starts) - 1, dtype=bool)
        nothing = np.zeros(len(each), dtype=bool)
        r2 = self._r2(np.vstack([nothing, each, ~each, ~nothing]))
        alone, without = np.split(r2[1:-1], 2)
        return np.array([alone, r2[-1] - without])

    def bootstrap(
        self, statistic: Callable[[SubsetR2], Floats], resampler: Resampler, repeats: int
    ) -> Floats:
        frequencies = self.problems.weights[0] / self.problems.precision

        def of_each(counts: Floats) -> Floats:
            cases = resampler.units.per_row(counts) * frequencies
            each = (replace(self, problems=self.problems.reweighted(row[None])) for row in cases)
            return np.vstack([*map(statistic, each)])

        return resampler.bootstrap(of_each, repeats, "Bootstrap")


class ApproximateR2(McFaddenR2):
    """Subsets of the least-squares problem about the whole model, scaled to that model's R²."""

    @cached_property
    def _working(self) -> LeastSquaresR2:
        problems = self.problems
        fit = fit_columns(problems, np.ones((1, problems.width), dtype=bool))
        rows = linearised(problems, finite_predictors(problems, fit)).as_rows()
        return LeastSquaresR2(self.sample, None, np.empty(0)).with_rows(*rows)

    @cached_property
    def _scale(self) -> float:
        terms = np.arange(len(self.starts) - 1)
        whole = self._r2(np.array([terms < 0, terms >= 0]))[1]
        return float(whole / max(self._working.sequential_gains(terms[None]).sum(), 1e-300))

    @property
    def subset_cost(self) -> float:
        return self._working.subset_cost

    @property
    def ordering_cost(self) -> float:
        return self._working.ordering_cost

    def subsets(self) -> Floats:
        return self._working.subsets() * self._scale

    def sequential_gains(self, orders: Ints) -> Floats:
        return self._working.sequential_gains(orders) * self._scale

    def alone_and_unique(self) -> Floats:
        return self._working.alone_and_unique() * self._scale
