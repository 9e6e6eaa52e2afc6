"""A logistic or count fit. Its last weighted least-squares step stands in for a linear fit's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._covariance import UNASKED
from regsift._covariance.estimates import WaldTest
from regsift._covariance.estimator import Estimator, Regression
from regsift._formula.syntax import spell
from regsift._glm.irls import Maximum, WorkingRows
from regsift._glm.separation import Separation
from regsift._glm.shape import shape_sums
from regsift._linalg import residuals
from regsift._linalg.moments import reduce_rows
from regsift._linalg.rows import RowBlock, Rows, joined
from regsift._linalg.solve import Solution
from regsift._linalg.summary import Summary, WideSummary
from regsift._model import equations, wald
from regsift._model.calibration import Outcomes, outcomes_of, overdispersion_p
from regsift._model.coefficient_table import interval_columns
from regsift._model.fit import Fit, FitOptions
from regsift._model.likelihood import Deviances, Likelihood
from regsift._model.nested import NestedModels
from regsift._model.predictor import Predictor, case_dispersion
from regsift._model.tame import FOR_ONE_FIT, require_tame
from regsift._report.document import Column, Fact, Facts, Table
from regsift._result import table
from regsift._sample.sample import Sample
from regsift._stats.tails import f_tail
from regsift._wording import number

_MATERIAL_DISPERSION = 1.25


class GeneralisedFit(Fit, Deviances):
    """The result of `fit` for a yes/no response or a count.

    Attributes:
        linear: The least-squares solution on the same columns, with the sample's own weights.
    """

    fields = (
        "response", "formula", "family", "robust", "event", "terms", "equation", "n", "df_resid",
        "deviance", "null_deviance", "r2", "cox_snell_r2", "nagelkerke_r2", "chi2", "chi2_p",
        "auc", "overdispersion", "theta", "theta_se", "firth",
        "log_likelihood", "aic", "aicc", "bic", "coef", "se", "p", "aliased", "separating",
        "coefficients", "anova", "missing", "lag", "n_groups", "after_selection", "model",
    )  # fmt: skip
    dispersion, df_test = 1.0, math.inf

    def __init__(self, sample: Sample, chosen: Sequence[int], options: FitOptions) -> None:
        Fit.__init__(self, sample, chosen, options)
        if len(self.design_columns) + sample.summary.intercept > sample.n:
            kept = sample.summary.factorise(self.design_columns).kept
            if len(kept) + sample.summary.intercept >= sample.n:
                raise self._too_few_rows()
        self.likelihood = self._held = Likelihood(sample)
        self.linear, self.maximum = self._maximise()
        if self.maximum.has_certain_cases:
            require_tame(sample, self.linear.columns, FOR_ONE_FIT)
        self.rank = len(self.linear.columns) + sample.summary.intercept
        self.loss = self.likelihood.loss_of(self.maximum)
        if sample.family.has_shape:
            # Whatever is done with this fit holds the shape at its estimate.
            self.sample = sample.with_family(self.maximum.model.family)
            self._held = Likelihood(self.sample, holds_shape=True)
        step = self.maximum.solution
        triangle = step.triangle._replace(kept=self.linear.triangle.kept)
        self.solution = step._replace(columns=self.linear.columns, triangle=triangle)
        self._nested = NestedModels(self._held, self.chosen, self.linear, self.maximum)

    def _maximise(self) -> tuple[Solution, Maximum]:
        return self.likelihood.fit(self.design_columns)

    @property
    def deviance(self) -> float:
        return self.maximum.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with no terms, and the same `theta`."""
        return self._held.null.deviance

    @property
    def firth(self) -> bool:
        """Whether the likelihood has Firth's penalty."""
        return self.sample.spec.firth

    @property
    def theta(self) -> float | None:
        """Negative binomial counts have the variance mean + mean²/theta. It may be infinite."""
        theta: float | None = self.sample.family.shape
        return theta

    @cached_property
    def theta_se(self) -> float | None:
        """From the observed information, with the coefficients held at their estimates."""
        if self.theta is None or math.isinf(self.theta):
            return None if self.theta is None else math.nan
        curvature = -float(shape_sums(self.maximum.model, self.maximum.coefficients)[2])
        return self.theta**2 / math.sqrt(curvature) if curvature > 0 else math.nan

    @property
    def regression(self) -> Regression:
        step, rows = (
            self.maximum.solution,
            WorkingRows(self.maximum.model, self.maximum.coefficients),
        )
        figures = self.n, self.df_resid, self.dispersion, self.df_test
        return Regression(rows, step, len(step.columns), *figures)

    @property
    def estimator(self) -> Estimator:
        """Clearly overdispersed rows get a sandwich, unless the user has chosen."""
        spec = self.sample.spec
        is_open = spec.robust is None and spec.relation is None
        return UNASKED if is_open and self.is_overdispersed else spec.estimator

    @cached_property
    def is_overdispersed(self) -> bool:
        """Whether the rows vary more than the family allows, by a clear and material amount."""
        if (self.overdispersion or 0.0) < _MATERIAL_DISPERSION or self.sample.family.has_shape:
            return False
        if "trials" not in self.sample.roles:
            return overdispersion_p(self.maximum) <= 0.01
        # Such tables have few rows for their terms, and the score test makes no allowance for that.
        is_ample = self.maximum.summary.weight > self.n
        pearson = f_tail(self.overdispersion, self.df_resid, math.inf) if is_ample else 1.0
        return bool(min(overdispersion_p(self.maximum), pearson) <= 0.01)

    @property
    def case_dispersion(self) -> float:
        return (self.overdispersion or 1.0) if self.robust and self.is_overdispersed else 1.0

    @property
    def separation(self) -> Separation | None:
        """None, unless some coefficients have no finite estimate. Those are NaN."""
        return self._nested.separation

    @cached_property
    def summary(self) -> Summary:  # type: ignore[override]
        """All the sample's columns and the working response, under the last step's weights."""
        whole, last = self.sample.summary, self.maximum.summary
        if last.width == whole.width:
            return last
        rows = WorkingRows(self.maximum.model, self.maximum.coefficients, np.arange(whole.width))
        shift = np.append(whole.means[:-1], last.means[-1])
        if not whole.is_wide:
            return Summary(reduce_rows(rows, shift, whole.n), rows, intercept=whole.intercept)
        shift *= whole.intercept
        blocks = rows.fold(np.arange(len(shift)), shift, _with_weights, joined)
        both = np.vstack(blocks)
        block = RowBlock(both[:, :-1], both[:, -1])
        return WideSummary(block, rows, shift, whole.n, intercept=whole.intercept)

    @property
    def event(self) -> str | None:
        """The level whose probability a logistic model gives."""
        return self.sample.spec.event

    @property
    def equation(self) -> str:
        offset = self.sample.roles.get("offset")
        return super().equation + (f" + {spell(offset)}" if offset else "")

    @cached_property
    def unbounded(self) -> Bools:
        nothing = np.zeros(len(self.solution.coef), dtype=bool)
        return (self.separation.unbounded if self.separation else nothing)[self._shown]

    @cached_property
    def estimates(self) -> Floats:
        return np.where(self.unbounded, np.nan, super().estimates)

    @property
    def inflation(self) -> Floats:
        """Under separation the weights are degenerate, so these are the unweighted columns'."""
        return (self.linear if self.separation else self.solution).triangle.inflation

    @property
    def separating(self) -> tuple[str, ...]:
        """The terms that cause separation: a set from which none can be spared."""
        names = self.sample.design.term_names
        return tuple(names[term] for term in self._nested.separating_terms)

    @cached_property
    def dependencies(self) -> list[equations.Dependency]:
        summary = self.sample.summary
        return equations.dependencies(summary, self.design_columns, self.linear.triangle)

    @property
    def _has_wald_tests(self) -> bool:
        """Separation leaves no Wald tests, so independent rows then keep the likelihood's."""
        return bool(self.robust and (self.estimator.relation or not self.separation))

    def _likelihood_ratio(self, drop: float, df: int) -> WaldTest:
        return WaldTest(drop / self.case_dispersion / (df or math.nan), df, math.inf)

    @cached_property
    def _overall(self) -> WaldTest:
        if self._has_wald_tests:
            return wald.overall_test(self)
        return self._likelihood_ratio(max(self.null_deviance - self.deviance, 0.0), self.df_model)

    @property
    def chi2(self) -> float:
        """The statistic of all terms together: the likelihood ratio, or if robust then Wald's."""
        return self._overall.f * self.df_model if self.df_model else 0.0

    @property
    def share_explained(self) -> float:
        """For a yes/no response this is McFadden's R², but for counts it is larger."""
        has_drop = self.df_model and self.null_deviance > self.deviance
        return 1 - self.deviance / self.null_deviance if has_drop else 0.0

    @property
    def chi2_p(self) -> float:
        return self._overall.p

    @property
    def overall_p(self) -> float:
        return self.chi2_p

    @cached_property
    def outcomes(self) -> Outcomes:
        """Each row's response, linear predictor and weight."""
        return outcomes_of(self.maximum, binned=self.sample.stacked.columns is None)

    @cached_property
    def auc(self) -> float | None:
        """The chance that a case with the event is given a higher probability than one without."""
        return self.outcomes.auc() if self.sample.family.is_yes_no else None

    @property
    def overdispersion(self) -> float | None:
        """Pearson's χ² over its df: 1 if counts, or events out of trials, vary as modelled."""
        is_measured = self.sample.family.can_be_overdispersed and self.df_resid > 0
        return self.solution.rss / self.df_resid if is_measured else None

    @np.errstate(over="ignore")
    def _more_columns(self, low: Floats, high: Floats) -> list[Column]:
        ratios = np.exp([self.estimates, low, high])
        ratios[:, : len(self.names) - self.df_model] = np.nan
        return self.ratio_columns(ratios)

    def ratio_columns(self, ratios: Floats) -> list[Column]:
        """For odds or rate ratios, and the two ends of their intervals."""
        (key, label), level = self.sample.family.ratio, f"{100 * self.options.level:g}%"
        return [
            Column(key, label, ratios[0]),
            Column("ratio_low", f"{level} low", ratios[1]),
            Column("ratio_high", f"{level} high", ratios[2]),
        ]

    @table
    def coefficients(self) -> Table:
        """Estimates, tests, odds or rate ratios with their intervals, and collinearity."""
        found = self._coefficient_table()
        shown = [c.key for c in found.columns if not c.detail and c.key not in ("low", "high")]
        note = found.note
        if self.separation:
            note += " A blank row has no finite estimate, because of separation."
        return self._with_coded(replace(found.showing(*shown), note=note.strip()))

    def _term_tests(self) -> list[WaldTest]:
        """All terms together, and then each."""
        if self._has_wald_tests:
            return [self._overall, *wald.term_tests(self)]
        return [self._overall, *map(self._likelihood_ratio, *self._nested.term_tests())]

    @table
    def anova(self) -> Table:
        """Tests of all terms together, and of each given the others (type II)."""
        return self._anova_table()

    def _anova_table(self) -> Table:
        tests = self._term_tests()
        if self._has_wald_tests:
            title, note = "Wald tests", wald.note(self, tests)
        else:
            title, note = (
                "Likelihood-ratio tests",
                "Each holds θ at its estimate." * bool(self.theta),
            )
            if self.case_dispersion > 1:
                note = "Each χ² is divided by the dispersion."
            elif self.robust:
                note = "These tests assume the family's own variance."
        related = bool(self.estimator.relation)
        as_f = [Column("f", "F", [test.f for test in tests], "statistic"), wald.error_df(tests)]
        return Table(
            self.heading(title),
            [
                Column("term", "Source", ["Regression", *self.terms], "text"),
                Column("df", "df", np.array([test.df for test in tests]), "integer"),
                Column("chi2", "χ²", np.array([t.f * t.df for t in tests]), "statistic", related),
                *(as_f if related else []),
                Column("p", "p", np.array([test.p for test in tests]), "p"),
            ],
            note=note,
            limit=61,
        )

    @table
    def profile_intervals(self) -> Table:
        """Intervals from the profile likelihood, which suit small samples better than Wald's."""
        low, high = self._profile_limits()
        return Table(
            self.heading("Profile-likelihood intervals"),
            [
                Column("term", "Term", self.names, "text"),
                Column("estimate", "Coefficient", self.estimates),
                *interval_columns(self.options.level, low, high),
                *self._more_columns(low, high),
            ],
            note="These assume independent rows with the family's own variance."
            * bool(self.robust),
        )

    def _profile_limits(self) -> Floats:
        first = len(self.solution.coef) - len(self.names)
        return self._nested.profile_limits(self.options.level, first)

    @cached_property
    def predictor(self) -> Predictor:
        found = super().predictor
        return replace(found, dispersion=case_dispersion(self.sample, found.dispersion))

    def _farthest_of(self, rows: Rows) -> float:
        return residuals.leave_one_out(rows, self.linear, self.sample.summary.width).farthest

    @property
    def _region(self) -> Floats:
        """The region of the data is where the rows lie, whatever weights the fit gave them."""
        region = self.linear.whitener.copy()
        region[0] += (self.solution.shift - self.linear.shift)[:-1] @ region[1:]
        return region

    @property
    def _baseline(self) -> float:
        return float(self.sample.family.mean(self._held.null.coefficients.values[0]))

    def headline(self) -> Facts:
        facts = [
            Fact("Deviance", self.deviance, "statistic"),
            Fact("Null deviance", self.null_deviance, "statistic"),
            Fact(self.sample.family.r2_label, self.r2, "fraction"),
        ]
        if self.auc is not None:
            facts.append(Fact("Cox–Snell R²", self.cox_snell_r2, "fraction"))
            facts.append(Fact("Nagelkerke R²", self.nagelkerke_r2, "fraction"))
            facts.append(Fact("AUC", self.auc, "fraction"))
        if self.theta is not None:
            error = f" (SE {number(se, 3)})" if (se := self.theta_se or 0.0) > 0 else ""
            facts.append(Fact("θ", number(self.theta) + error))
        if self.overdispersion is not None:
            facts.append(Fact("Dispersion", self.overdispersion, "statistic"))
        return Facts([*facts, *self._facts("aic", "aicc", "bic")])


def _with_weights(block: RowBlock) -> list[Floats]:
    assert block.weights is not None
    return [np.column_stack([block.values, block.weights])]
