"""A least-squares fit. It holds its solution, and each statistic is derived from that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regsift._arrays import Floats
from regsift._covariance.estimates import WaldTest
from regsift._covariance.estimator import Regression
from regsift._linalg import residuals
from regsift._linalg.rows import Rows
from regsift._linalg.solve import solve
from regsift._model import anova, interactions, wald
from regsift._model.fit import Fit, FitOptions
from regsift._model.goodness import Goodness
from regsift._report.document import Column, Fact, Facts, Table
from regsift._result import table
from regsift._sample.sample import Sample
from regsift._stats.tails import f_tail


class LinearFit(Fit, Goodness):
    """The result of `fit` for a numeric response."""

    fields = (
        "response", "formula", "family", "robust", "terms", "equation", "n", "df_resid", "rss",
        "sigma", "r", "r2", "adj_r2", "pred_r2", "press", "f", "f_p", "log_likelihood", "aic",
        "aicc", "bic", "cp", "coef", "se", "p", "aliased", "coefficients", "anova", "missing",
        "lag", "n_groups", "after_selection", "model",
    )  # fmt: skip

    def __init__(self, sample: Sample, chosen: Sequence[int], options: FitOptions) -> None:
        Fit.__init__(self, sample, chosen, options)
        summary = sample.summary
        self.solution = solve(summary, self.design_columns)
        rank = len(self.solution.columns) + summary.intercept
        Goodness.__init__(self, summary, self.solution.rss, rank)
        self.df_test = self.df_resid
        if self.df_test <= 0:
            raise self._too_few_rows()
        self.dispersion = self.rss / self.df_test

    @property
    def regression(self) -> Regression:
        summary, figures = self.summary, (self.n, self.df_resid, self.dispersion, self.df_test)
        return Regression(summary.rows, self.solution, summary.width, *figures)

    @cached_property
    def _left_out(self) -> residuals.LeaveOneOut:
        if "signs" in vars(self):
            return self.signs.left_out
        rows = self.summary.rows or self.sample.rows("PRESS")
        return residuals.leave_one_out(rows, self.solution, self.summary.width)

    @property
    def rows_at_hand(self) -> bool:
        """Whether figures that need the rows can be had without reading anything again."""
        return self.sample.columns is not None or "_left_out" in vars(self)

    def _farthest_of(self, rows: Rows) -> float:
        if rows is self.summary.rows:
            return self._left_out.farthest
        return residuals.leave_one_out(rows, self.solution, self.summary.width).farthest

    @property
    def press(self) -> float:
        """The sum of squared errors in predicting each row from the others."""
        return self._left_out.press

    @property
    def pred_r2(self) -> float:
        """Predicted R², from PRESS."""
        return 1 - self.press / self.summary.tss

    @property
    def r(self) -> float:
        """The multiple correlation."""
        return math.sqrt(max(self.r2, 0))

    @property
    def f(self) -> float:
        """The F of all terms together."""
        return self._overall.f

    @cached_property
    def _overall(self) -> WaldTest:
        if self.robust:
            return wald.overall_test(self)
        f = float(self._f_ratio(self._explained, self.df_model))
        return WaldTest(f, self.df_model, self.df_resid)

    @property
    def f_p(self) -> float:
        return self._overall.p

    @property
    def overall_p(self) -> float:
        return self.f_p

    @property
    def _explained(self) -> float:
        effects = self.solution.triangle.effects
        return float(effects @ effects) * self.summary.tss

    def _f_ratio(self, squares: Any, df: Any) -> Any:
        return squares / np.where(df > 0, df, np.nan) / (self.dispersion or np.nan)

    def _more_columns(self, low: Floats, high: Floats) -> list[Column]:
        columns, usual = self.solution.columns, self.solution.triangle.beta
        beta = interactions.standardised(self.sample.design, self.summary, columns, usual)
        return [Column("beta", "Beta", self._of_slopes(beta), "fraction")]

    @table
    def anova(self) -> Table:
        """The overall F, and each term's F given the others (type II), with type I sums beside."""
        design, summary, triangle = self.sample.design, self.summary, self.solution.triangle
        each = anova.adjusted(design, summary, self.chosen, triangle, self.dependencies)
        in_turn = anova.sequential(design, self.chosen, triangle)
        tested = np.append(self._explained, each.share * summary.tss)
        df = np.append(self.df_model, each.df)
        f = self._f_ratio(tested, df)
        p, blank, more, note = f_tail(f, df, self.df_resid), [np.nan, np.nan], [], ""
        if self.robust:
            tests = [self._overall, *wald.term_tests(self)]
            f, p, note = [t.f for t in tests], [t.p for t in tests], wald.note(self, tests)
            more = [wald.error_df(tests, len(blank))] if self.estimator.relation else []
        mean_squares = [*(tested / np.where(df > 0, df, np.nan)), self.dispersion, np.nan]
        in_turn_squares = [np.nan, *(in_turn.share * summary.tss), *blank]
        return Table(
            self.heading("Analysis of variance"),
            [
                Column("term", "Source", ["Regression", *self.terms, "Error", "Total"], "text"),
                Column("df", "df", [*df, self.df_resid, self.n - summary.intercept], "integer"),
                Column("ss", "Adj. SS", [*tested, self.rss, summary.tss]),
                Column("ms", "Mean square", mean_squares),
                Column("f", "F", [*f, *blank], "statistic"),
                *more,
                Column("p", "p", [*p, *blank], "p"),
                Column("sequential_ss", "Seq. SS", in_turn_squares),
                Column("sequential_df", "Seq. df", [np.nan, *in_turn.df, *blank], "integer", True),
            ],
            note=note,
            limit=63,
        )

    def headline(self) -> Facts:
        facts = [
            Fact("s", self.sigma),
            Fact("R", self.r, "fraction"),
            Fact("R²", self.r2, "fraction"),
            Fact("Adj. R²", self.adj_r2, "fraction"),
        ]
        if self.rows_at_hand and not math.isnan(self.press):
            facts.append(Fact("Pred. R²", self.pred_r2, "fraction"))
        if self.rss:
            facts += self._facts("aic", "aicc", "bic", *["cp"] * self.options.after_selection)
        return Facts(facts)

    def _field(self, name: str) -> Any:
        absent = name in ("press", "pred_r2") and not self.rows_at_hand
        return None if absent else super()._field(name)
