"""Maximum likelihood for a sample's columns, and the figures that follow from a deviance."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._families.family import Family
from regsift._formula.syntax import Call
from regsift._glm import irls, shape
from regsift._glm.irls import Coefficients, Maximum, ModelFrame
from regsift._linalg.rows import RowBlock, Rows, added
from regsift._linalg.solve import Solution, solve
from regsift._model.goodness import Figures
from regsift._report.document import Style
from regsift._sample.sample import Sample
from regsift._stats import criteria
from regsift.errors import ModelError

_OFFSET = Call("offset", ())


class Likelihood:
    """Fits a logistic or count sample's models, one at a time, in passes over its rows.

    Each model has its own shape, if the family has one, unless it `holds_shape` at the sample's.
    """

    def __init__(self, sample: Sample, *, holds_shape: bool = False) -> None:
        sample, summary = sample.stacked, sample.summary
        self.sample, self.finds_shape = sample, sample.family.has_shape and not holds_shape
        first = summary.means[-1] if self.finds_shape else sample.family.shape
        self.family = sample.family.with_shape(first, is_stepping=holds_shape)
        tail = summary.width + np.arange(1 + ("offset" in sample.roles))
        nothing = np.empty(0, dtype=np.intp)
        self._empty = ModelFrame(
            self.family, _rows(sample), nothing, tail, summary.n, summary.intercept
        )
        self._unit = summary.weight / summary.n
        self._is_plain = summary.intercept and len(tail) == 1

    @cached_property
    def null(self) -> Maximum:
        """The model with no terms: only any intercept and offset."""
        if self._is_plain:
            start = Coefficients(np.empty(0), self.family.link(self.sample.summary.means[-1:]))
        else:
            start = irls.cold_start(self._empty, np.empty(0))
        return self._maximise(self._empty, start)

    @cached_property
    def null_loss(self) -> float:
        return self.loss_of(self.null)

    def loss_of(self, maximum: Maximum) -> float:
        """A deviance that compares across shapes: from the saturated model of infinite shape."""
        if not self.finds_shape or math.isinf(maximum.model.family.shape):
            return maximum.deviance
        return maximum.deviance + 2 * float(
            shape.shape_sums(maximum.model, maximum.coefficients)[0]
        )

    @cached_property
    def saturated(self) -> tuple[float, float]:
        """The log-likelihood of a model with no loss: of the rows, and of their single trials."""
        if self.sample.spec.event:
            return 0.0, 0.0
        part = partial(_saturated, family=self.family.with_shape(math.inf))
        rows, trials = self._empty.fold(np.empty(0), part, added).tolist()
        return rows, trials

    def frame(self, columns: Ints) -> ModelFrame:
        return self._empty._replace(columns=columns)

    def fit(self, columns: Ints) -> tuple[Solution, Maximum]:
        """The least-squares solution, which tells what is aliased, and the maximum on the rest."""
        linear = solve(self.sample.summary, columns, refine=False)
        if not len(linear.columns):
            return linear, self.null
        model, shift = self.frame(linear.columns), self.sample.summary.means[linear.columns]
        if self.finds_shape:
            return linear, self._maximise(model, irls.cold_start(model, shift))
        flat = Coefficients(shift, np.append(self.null.coefficients.values, np.zeros(len(shift))))
        fallback = flat, self.null.deviance
        if (guess := self._from_least_squares(linear)) is not None:
            # It saves steps, unless it throws a rare level so far out that they have to be halved.
            with suppress(irls.NotConvergedError):
                start = Coefficients(shift, guess)
                return linear, irls.maximise(model, start, self._unit, fallback, most_halvings=2)
        return linear, self._maximise(model, irls.cold_start(model, shift), fallback)

    def _from_least_squares(self, linear: Solution) -> Floats | None:
        """Coefficients about the means: the family's own, or a short Newton step from the null."""
        summary, unexplained = self.sample.summary, linear.triangle.unexplained
        if not (self._is_plain and linear.rss):
            return None
        mean, slopes = summary.means[-1], linear.coef[1:]
        own = self.family.start(mean, slopes * summary.weight / linear.rss, unexplained)
        slope = self.family.slope(centre := self.null.coefficients.values)
        if own is None and (1 - unexplained) * summary.tss < summary.weight * slope[0] ** 2 / 2:
            return np.append(centre, slopes / slope)
        return own

    def _maximise(
        self,
        model: ModelFrame,
        start: Coefficients,
        fallback: tuple[Coefficients, float] | None = None,
    ) -> Maximum:
        summary, unit = self.sample.summary, self._unit
        with explaining_divergence(self.family):
            if self.finds_shape:
                return shape.maximise(model, start, unit, shape.ShapeScale(summary.means[-1]))
            return irls.maximise(model, start, unit, fallback)


@contextmanager
def explaining_divergence(family: Family) -> Iterator[None]:
    """Explains an iteration that does not converge."""
    try:
        yield
    except irls.NotConvergedError:
        raise ModelError(
            f"The {family.adjective} fit did not settle. Look for extreme values in "
            "the terms, the weights and any offset, and for terms that others all but determine."
        ) from None


def _rows(sample: Sample) -> Rows:
    """The sample's rows, with any offset as one more column before the response."""
    if "offset" not in sample.roles:
        return sample.summary.rows or sample.rows(f"A {sample.family.adjective} fit")
    if sample.streamed is not None:
        return sample.streamed.with_offset(sample.design)
    columns = sample.rows("An offset")
    offset = np.zeros(len(columns.response))
    offset[slice(None) if columns.used is None else columns.used] = sample.offset
    design = replace(columns.design, recipes=[*columns.design.recipes, (_OFFSET,)])
    values: Any = columns.values
    return replace(columns, design=design, values=ChainMap({_OFFSET: offset}, values))


def _saturated(block: RowBlock, family: Family) -> Floats:
    y, ones = block.values[:, -1], block.values[:, 0]
    weights, counts = (ones if v is None else v for v in (block.weights, block.counts))
    return np.array([family.saturated_total(y, weights, counts), family.saturated(y) @ weights])


class Deviances(Figures):
    """Of logistic or count models: one, or arrays of them. `rank` counts the intercept too.

    Deviances at different shapes do not compare, so there the `deviance` is -2 log L.
    """

    labels: Mapping[str, tuple[str, Style]] = {
        "deviance": ("Deviance", "statistic"),
        "r2": ("McFadden R²", "fraction"),
        **Figures.labels,
    }

    def __init__(self, likelihood: Likelihood, loss: Any, rank: Any) -> None:
        self.likelihood, self.loss, self.rank = likelihood, loss, rank
        if likelihood.finds_shape:
            self.labels = {**self.labels, "deviance": ("-2 log L", "statistic")}

    @property
    def deviance(self) -> Any:
        return -2 * self.log_likelihood if self.likelihood.finds_shape else self.loss

    @property
    def df_resid(self) -> Any:
        return self.likelihood.sample.n - self.rank

    @property
    def null_deviance(self) -> float:
        """The deviance with no terms."""
        return self.likelihood.null.deviance

    @property
    def log_likelihood(self) -> Any:
        return self.likelihood.saturated[0] - self.loss / 2

    @property
    def _gain(self) -> Any:
        """Twice the log-likelihood that the terms add."""
        has_terms = self.rank > self.likelihood.sample.summary.intercept
        return np.maximum(self.likelihood.null_loss - self.loss, 0) * has_terms

    @property
    def r2(self) -> Any:
        """McFadden's R²: the share of the null model's log-likelihood that the terms remove."""
        share = self._gain / (self.likelihood.null_loss - 2 * self.likelihood.saturated[0])
        return share if np.ndim(share) else float(share)

    @property
    def cox_snell_r2(self) -> float:
        """1 - (L₀/L)^(2/n), where each of a row's trials is a case."""
        return -math.expm1(-self._gain / self.likelihood.sample.summary.weight)

    @property
    def nagelkerke_r2(self) -> float:
        """Cox and Snell's R², over the most that it could be."""
        most = self.likelihood.null_loss - 2 * self.likelihood.saturated[1]
        return self.cox_snell_r2 / -math.expm1(-most / self.likelihood.sample.summary.weight)

    def r2_after(self, drop: Any) -> Any:
        return 1 - np.maximum(self.deviance - drop, 0) / self.null_deviance

    def _information(self, criterion: str) -> Any:
        penalty = criteria.penalty(
            criterion, self.rank + self.likelihood.finds_shape, self.likelihood.sample.n
        )
        return penalty - 2 * self.log_likelihood
