"""The result of `lasso` and `ridge`."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from regsift._arrays import Floats
from regsift._formula.design import INTERCEPT
from regsift._inference.reruns import reruns_of
from regsift._model import saved
from regsift._model.equations import write_equation
from regsift._model.fitting import fit_terms
from regsift._model.new_rows import predictions_from
from regsift._model.predictor import Predictor, case_dispersion
from regsift._model.ranges import saved_ranges
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._sample.specification import Specification
from regsift._search.penalised.losses import Loss
from regsift._search.penalised.problem import FOR_FOLDS, PenalisedProblem
from regsift._search.penalised.tuning import Tuning, tune
from regsift._wording import listing, number
from regsift.errors import ModelError


class Penalised(Result):
    """A model whose coefficients are shrunk by a penalty, which was given or is chosen."""

    fields = (
        "coefficients", "response", "family", "n", "method", "mix", "penalty", "penalty_1se",
        "folds", "seed", "selected", "terms", "coef", "equation", "r2", "cv_r2", "theta", "path",
        "model",
    )  # fmt: skip

    def __init__(
        self, problem: PenalisedProblem, penalty: float | None, folds: int, seed: int
    ) -> None:
        self.problem, self.sample, self.given = problem, problem.sample, penalty
        self.flavour, self.notes = self.sample.flavour, self.sample.notes
        self.response, self.n, self.family = (
            self.sample.response,
            self.sample.n,
            self.sample.family.name,
        )
        self.mix, self.seed, self._folds = problem.mix, seed, folds
        self._reruns = reruns_of(self.sample, seed)
        self.has_rows = self.sample.stacked.summary.rows is not None
        chosen = self.penalties[self._best] if penalty is None else None
        self.penalty = float(penalty if chosen is None else chosen)  # type: ignore[arg-type]
        self._model = problem.model(self.penalty / problem.unit)
        self.chosen = tuple(np.flatnonzero(problem.members(self._model)).tolist())

    @property
    def folds(self) -> int | None:
        """No more than there are cases or groups, and none for a correlation matrix."""
        return self._reruns.folds(self._folds) if self.has_rows else None

    @cached_property
    def _held(self) -> Floats:
        return self._reruns.held_out(self._reruns.folds(self._folds), 1)

    @cached_property
    def _in_folds(self) -> Loss:
        return self._reruns.penalised_folds(self.problem, self._held)

    @cached_property
    def _tuning(self) -> Tuning:
        return tune(self.problem, self._in_folds, self.problem.penalties())

    @cached_property
    def penalties(self) -> Floats:
        """Those of the path, from the largest."""
        tried = self._tuning.penalties if self.has_rows else self.problem.penalties()
        return tried * self.problem.unit

    @cached_property
    def _models(self) -> Floats:
        return self.problem.models(self.penalties / self.problem.unit)

    def _generalised_cv(self, models: Floats, penalties: Floats) -> Floats:
        """What stands in for the held-out loss where there are no rows (Golub et al. 1979)."""
        problem = self.problem
        df = np.array([*map(problem.df, models.T, penalties / problem.unit)])
        left = np.maximum(1 - (df + self.sample.design.intercept) / self.n, 1e-9)
        return np.maximum(problem.deviance(models), 0) / left**2

    @cached_property
    def expected_r2(self) -> Floats:
        """R² on new cases, at each penalty of the path."""
        if not self.has_rows:
            return 1 - self._generalised_cv(self._models, self.penalties)
        r2: Floats = 1 - self._tuning.losses.sum(axis=0)
        return r2

    @property
    def _best(self) -> int:
        return int(self.expected_r2.argmax())

    @cached_property
    def cv_error(self) -> Floats:
        """The standard error of each `expected_r2`, from its spread over the folds."""
        if not self.has_rows:
            return np.full(len(self.penalties), np.nan)
        shares = (self._held[0].sum(axis=1) / self._held.sum())[:, None]
        gaps = self._tuning.losses / shares + (self.expected_r2 - 1)
        errors: Floats = np.sqrt(np.sum(shares * gaps**2, axis=0) / (len(shares) - 1))
        return errors

    @property
    def penalty_1se(self) -> float | None:
        """The largest penalty that predicts within one standard error of the best."""
        is_close = self.expected_r2 >= (self.expected_r2 - self.cv_error)[self._best]
        return float(self.penalties[is_close.argmax()]) if self.has_rows else None

    @cached_property
    def cv_r2(self) -> float:
        """R² on held-out cases, which have no say in the penalty. It is NaN with no rows."""
        if not self.has_rows:
            return math.nan
        if self.given is None:
            return float(1 - self._tuning.honest_losses(self._held.shape[1]).sum())
        models = self.problem.reach(self._in_folds, self.penalty / self.problem.unit, FOR_FOLDS)
        return float(1 - self._in_folds.held_out(*models).sum() / self.problem.null_deviance)

    @property
    def r2(self) -> float:
        """R² on these data; for other families, the share of the deviance explained."""
        return float(self.problem.r2(self._model)[0])

    @property
    def theta(self) -> float | None:
        """The shape at which a negative binomial is held."""
        return self.problem.rows.family.shape if self.sample.family.has_shape else None

    @property
    def selected(self) -> tuple[str, ...]:
        """The terms whose coefficients are not zero."""
        names = self.sample.design.term_names
        return tuple(names[term] for term in self.chosen)

    terms = selected

    def standardised(self, models: Floats | None = None) -> Floats:
        """Slopes for an SD of each column, and in least squares of the response: along the path."""
        found = self.problem.basis.original(self._models if models is None else models)
        return found[: self.sample.summary.width] * self.sample.summary.varies[:-1, None]

    def _slopes(self, models: Floats) -> Floats:
        summary = self.sample.summary
        units = self.problem.unit * math.sqrt(summary.weight) / summary.scale[:-1, None]
        return self.standardised(models) * units

    def _at_means(self, model: Floats) -> float:
        """The linear predictor where each column is at its mean; with no intercept, at zero."""
        summary = self.sample.summary
        centre = summary.means[-1] if self.sample.family.is_linear else 0.0
        own = model[-1, 0] * self.problem.unit if self.problem.uses_rows else 0.0
        return float(centre + own) * summary.intercept

    @cached_property
    def coef(self) -> dict[str, float]:
        """Each coefficient by name, in the data's units. Those left out are 0."""
        sample, slopes = self.sample, self._slopes(self._model)[:, 0] + 0.0
        found = dict(zip(sample.design.column_names, slopes.tolist(), strict=True))
        if not (sample.design.intercept and sample.has_means):
            return found
        constant = self._at_means(self._model) - slopes @ sample.summary.means[:-1]
        return {INTERCEPT: float(constant), **found}

    @property
    def equation(self) -> str:
        """The model, with enough digits that rounding hardly moves a prediction."""
        summary, spec = self.sample.summary, self.sample.spec
        sizes = np.abs(self._slopes(self._model)[:, 0]) * (np.abs(summary.means) + summary.sds)[:-1]
        spread = self.problem.unit * math.sqrt(max(1 - self.r2, 1e-12))
        digits = math.ceil(math.log10(max(100 * sizes.max() / spread, 1e4)))
        has_intercept = len(self.coef) > summary.width
        labels = [""] * has_intercept + self.sample.design.column_names
        parts = [(b, name) for b, name in zip(self.coef.values(), labels, strict=True) if b]
        left = spec.family.left_side(self.response, spec.event)
        return write_equation(left, parts, digits=min(digits, 15))

    @table
    def coefficients(self) -> Table:
        """The coefficients of the terms that are in. Being shrunk, they have no tests."""
        design, family = self.sample.design, self.sample.family
        columns, first = design.columns_of(self.chosen), len(self.coef) - len(design.owners)
        columns = columns[self.sample.summary.varies[columns]]
        names = [INTERCEPT] * first + [design.column_names[column] for column in columns]
        values = np.array([self.coef[name] for name in names])
        beta = np.append([np.nan] * first, self.standardised(self._model)[columns, 0])
        with np.errstate(over="ignore"):
            ratios = np.where(np.isnan(beta), np.nan, np.exp(values))
        return Table(
            "Shrunken coefficients",
            [
                Column("term", "Term", names, "text"),
                Column("estimate", "Coefficient", values),
                Column("beta", "Beta" if family.is_linear else "Per SD", beta, "fraction"),
                *([] if family.is_linear else [Column(*family.ratio, ratios)]),
            ],
        )

    @table
    def path(self) -> Table:
        """At each penalty: the number of terms, and R² on these data and on new cases."""
        key, label = ("cv_r2", "CV R²") if self.has_rows else ("gcv_r2", "GCV R²")
        return Table(
            "The path",
            [
                Column("penalty", "Penalty", self.penalties),
                Column("size", "Terms", self.problem.members(self._models).sum(axis=0), "integer"),
                Column("r2", "R²", self.problem.r2(self._models), "fraction"),
                Column(key, label, self.expected_r2, "fraction"),
                Column("se", "SE", self.cv_error, "fraction", detail=not self.has_rows),
            ],
        )

    @table
    def coefficient_path(self) -> Table:
        """Each slope at each penalty where it is not zero."""
        slopes, names = self._slopes(self._models).T, self.sample.design.column_names
        step, column = np.nonzero(slopes)
        return Table(
            "The coefficients along the path",
            [
                Column("penalty", "Penalty", self.penalties[step]),
                Column("term", "Term", [names[at] for at in column.tolist()], "text"),
                Column("estimate", "Coefficient", slopes[step, column]),
            ],
        )

    def _dispersion(self, df: float) -> float:
        """The variance of a new case of unit weight, as a multiple of the family's."""
        family = self.sample.family
        if family.is_linear:
            without_rows = self._generalised_cv(self._model, np.array([self.penalty]))[0]
            loss = 1 - self.cv_r2 if self.has_rows else without_rows
            return float(max(loss, 0) * self.sample.summary.tss / self.n)
        if not family.can_be_overdispersed:
            return 1.0
        rows = self.problem.rows
        mean = rows.family.mean(rows.linear(self._model.T))
        pearson = float(np.sum(rows.weights * (rows.y - mean) ** 2 / rows.family.variance(mean)))
        return case_dispersion(self.sample, max(pearson / df, 1))

    @cached_property
    def predictor(self) -> Predictor:
        """All that prediction needs. The region of the data is as least squares would see it."""
        sample, problem = self.sample, self.problem
        if not sample.has_means:
            raise ModelError("To predict from correlations, give their means and SDs too.")
        columns, summary = sample.design.columns_of(self.chosen), sample.summary
        df = max(
            self.n - summary.intercept - problem.df(self._model[:, 0], self.penalty / problem.unit),
            1,
        )
        region = breaches = nothing = np.zeros((len(columns) + 1, 0))
        farthest, spec, mean = 0.0, sample.spec, float(summary.means[-1])
        with suppress(ModelError):
            plain = replace(
                sample.stacked, spec=Specification({"response": sample.design.response})
            )
            usual = fit_terms(plain, self.chosen).predictor
            region, breaches, farthest = usual.region, usual.breaches, usual.farthest
        if not sample.family.is_linear:
            spec = spec._replace(family=problem.rows.family)
            mean = float(spec.family.mean(self._at_means(problem.null)))
        return Predictor(
            sample.design.subset(self.chosen),
            spec,
            np.append(summary.means[columns] * summary.intercept, 0.0),
            np.append(self._at_means(self._model), self._slopes(self._model)[columns, 0]),
            nothing,
            region,
            breaches,
            farthest,
            self._dispersion(df),
            df,
            mean,
            is_penalised=True,
        )

    def predict(self, new: Any, *, level: float = 0.95) -> Any:
        """A table with a row for each new row: its `fit`, and an interval for a new case."""
        return predictions_from(self.predictor, new, level, self.flavour)

    @property
    def model(self) -> dict[str, Any] | None:
        """What `load` reads back in order to predict."""
        if not self.sample.has_means:
            return None
        return saved.describe(self.predictor) | saved_ranges(self.sample, self.predictor)

    @property
    def method(self) -> str:
        """How the model was made, in a sentence or two."""
        how = f"chosen by {self.folds}-fold cross-validation" if self.given is None else "given"
        if self.given is None and not self.has_rows:
            how = "chosen by generalised cross-validation, which needs no rows"
        whole = {"groups": "whole groups", "time": "runs of periods"}.get(
            self.sample.spec.relation or ""
        )
        names = self.sample.design.term_names
        kept = [names[term] for term in np.flatnonzero(self.problem.terms.is_free[: len(names)])]
        return (
            f"The terms were standardised, and the penalty was {how}."
            + (f" The folds hold out {whole}." if whole else "")
            + " One fit is to all the imputations, and each fold is imputed afresh."
            * bool(self.sample.imputed)
            + (f" θ is held at {number(self.theta)}." if self.theta else "")
            + (f" Not shrunk: {listing(kept)}." if kept else "")
        )
