"""What every fitted model has, whatever its family: coefficients and their usual inference."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._covariance.estimates import Estimates
from regsift._covariance.estimator import Estimator, Regression
from regsift._formula.design import INTERCEPT
from regsift._linalg.residuals import Signs
from regsift._linalg.rows import Rows
from regsift._linalg.solve import Solution
from regsift._linalg.summary import Summary
from regsift._model import coefficient_table, equations, saved
from regsift._model.allowance import Allowance
from regsift._model.coding import coded_table, is_worth_coding, with_coded
from regsift._model.contrasts import Hypothesis, equations_for
from regsift._model.goodness import Figures
from regsift._model.new_rows import predictions_from
from regsift._model.predictor import Predictor, farthest_if_normal, spread_of
from regsift._model.ranges import saved_ranges
from regsift._report.document import Column, Facts, Table
from regsift._result import Result, table
from regsift._sample.sample import Sample
from regsift._wording import count
from regsift.errors import ModelError


class FitOptions(NamedTuple):
    """How inference on the coefficients is done and shown."""

    level: float = 0.95
    adjust: coefficient_table.CoefficientAdjustment | None = None
    after_selection: bool = False
    allowance: Allowance | None = None


class Fit(Result, Figures):
    """A model with the terms `chosen` from a sample's design.

    Attributes:
        summary: The weighted cross-products that `solution` solves.
        dispersion: The variance of a case of unit weight.
        df_test: The df of that variance, or infinity if the family fixes it.
    """

    kind = "fit"
    summary: Summary
    solution: Solution
    dispersion: float
    df_test: float
    df_resid: Any

    def __init__(self, sample: Sample, chosen: Sequence[int], options: FitOptions) -> None:
        self.sample, self.chosen, self.options = sample, tuple(chosen), options
        self.flavour, self.notes = sample.flavour, sample.notes
        self.design_columns: Ints = sample.design.columns_of(chosen)
        # Only aliasing could leave a residual df, and at this width finding that out is slow.
        if sample.summary.is_wide and len(self.design_columns) >= sample.n:
            raise self._too_few_rows()

    def _too_few_rows(self) -> ModelError:
        wanted = count(len(self.design_columns) + self.sample.summary.intercept, "coefficient")
        return ModelError(
            f"Too few rows: {count(self.n, 'row')} cannot give {wanted} and their errors. "
            f"Use fewer terms, or let stepwise choose some. {self.sample.audit.sentence()}".strip()
        )

    @property
    @abstractmethod
    def regression(self) -> Regression:
        """The weighted least-squares fit that the covariance is estimated from."""

    @cached_property
    def signs(self) -> Signs:
        part = partial(Signs.of, solution=self.solution, unit=self.case_dispersion**0.5)
        return self.regression.fold(part, Signs.merged)

    @property
    def estimator(self) -> Estimator:
        return self.sample.spec.estimator

    @property
    def robust(self) -> str | None:
        """The kind of standard errors, or None for the classical ones."""
        return self.estimator.name if self.estimator.is_robust else None

    @property
    def lag(self) -> int | None:
        """With `time`, the longest lag that the errors allow for."""
        return self.estimated.covariance.lag if self.estimator.relation else None

    @property
    def n_groups(self) -> int | None:
        """With `groups`, how many the errors rest on."""
        return self.estimated.covariance.groups if self.estimator.relation else None

    @property
    def n(self) -> float:
        return self.sample.n

    @property
    def df_model(self) -> int:
        """The number of slopes."""
        return len(self.solution.columns)

    @property
    def response(self) -> str:
        return self.sample.response

    @property
    def family(self) -> str:
        return self.sample.family.name

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the terms."""
        names = self.sample.design.term_names
        return tuple([names[term] for term in self.chosen])

    @property
    def formula(self) -> str:
        return self.sample.design.formula(self.chosen)

    @cached_property
    def _shown(self) -> slice:
        """Which of [intercept, slopes] there are."""
        return slice(int(not (self.sample.summary.intercept and self.sample.has_means)), None)

    @cached_property
    def names(self) -> list[str]:
        """The coefficients' names. An aliased column has no coefficient."""
        names = self.sample.design.column_names
        return [INTERCEPT, *[names[c] for c in self.solution.columns.tolist()]][self._shown]

    @cached_property
    def estimated(self) -> Estimates:
        """The coefficients with their covariance, which every test and interval reads."""
        solution, shown = self.solution, self._shown
        if self.estimator.is_robust and self.df_resid <= 0:
            raise self._too_few_rows()
        covariance = self.estimator.covariance(self.regression)
        return Estimates(self.estimates, solution.about_zero(solution.whitener)[shown], covariance)

    @cached_property
    def estimates(self) -> Floats:
        return self.solution.estimates[self._shown]

    @property
    def errors(self) -> Floats:
        return self.estimated.errors

    @property
    def unbounded(self) -> Bools:
        """Which coefficients have no finite estimate, because of separation."""
        return np.zeros(len(self.names), dtype=bool)

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the coefficients, in the order of `coef`."""
        root = self.estimated.root
        return np.where(self.unbounded | self.unbounded[:, None], np.nan, root @ root.T)

    def _by_name(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.names, values.tolist(), strict=True))

    @cached_property
    def coef(self) -> dict[str, float]:
        """Each coefficient, by name."""
        return self._by_name(self.estimates)

    @cached_property
    def se(self) -> dict[str, float]:
        """Each coefficient's standard error."""
        return self._by_name(self.errors)

    @cached_property
    def p(self) -> dict[str, float]:
        """Each coefficient's usual two-sided p-value, which ignores any selection."""
        return self._by_name(self._p_values)

    @property
    def _p_values(self) -> Floats:
        return self.estimated.p

    def limits(self, dimensions: int | None = None) -> tuple[Floats, Floats]:
        """Each coefficient's usual interval: see `Estimates.interval`."""
        return self.estimated.interval(self.options.level, dimensions)

    def _of_slopes(self, values: Floats) -> Floats:
        """A figure that only slopes have, lined up with the coefficients."""
        return np.append(np.nan, values)[self._shown]

    @property
    def inflation(self) -> Floats:
        """Each slope's variance inflation factor."""
        return self.solution.triangle.inflation

    @abstractmethod
    def _more_columns(self, low: Floats, high: Floats) -> list[Column]:
        """The family's own columns of the coefficient table."""

    def heading(self, title: str) -> str:
        """The title for a table of the usual figures, which warns if the terms were selected."""
        return f"{title}, ignoring selection" if self.after_selection else title

    @table
    def coefficients(self) -> Table:
        """Estimates, standard errors, tests, intervals and collinearity."""
        return self._with_coded(self._coefficient_table())

    def _with_coded(self, found: Table) -> Table:
        if not is_worth_coding(self.sample, self.solution.columns) or self.unbounded.any():
            return found
        return with_coded(found, self.tabulate("coded"))

    @table
    def coded(self) -> Table:
        """The coefficients with each number coded from -1 to 1, with their Betas and VIFs."""
        sample, solution = self.sample, self.solution
        if not sample.design.intercept or sample.columns is None or self.unbounded.any():
            return Table("Coded coefficients", [Column("term", "Term", [], "text")])
        title = self.heading("Coded coefficients")
        return coded_table(title, sample, solution, self.estimated, self.names, self.summary.tss)

    def _coefficient_table(self) -> Table:
        level, adjust, after_selection, _ = self.options
        estimates, p, is_scheffe = self.estimated, self._p_values, adjust == "scheffe"
        low, high = self.limits(self.df_model if is_scheffe else None)
        return Table(
            self.heading("Coefficients"),
            [
                Column("term", "Term", self.names, "text"),
                Column("estimate", "Coefficient", estimates.values),
                *coefficient_table.inference_columns(estimates, p),
                *coefficient_table.adjusted_columns(p, self.df_model, adjust),
                *coefficient_table.interval_columns(level, low, high),
                *self._more_columns(low, high),
                Column("tolerance", "Tolerance", self._of_slopes(1 / self.inflation), detail=True),
                Column("vif", "VIF", self._of_slopes(self.inflation), "statistic"),
            ],
            note=coefficient_table.note(
                estimates, self.estimator, is_scheffe=is_scheffe, after_selection=after_selection
            ),
        )

    @cached_property
    def dependencies(self) -> list[equations.Dependency]:
        return equations.dependencies(self.summary, self.design_columns, self.solution.triangle)

    @property
    def aliased(self) -> dict[str, str]:
        """Each column that was set aside, with its equation in terms of the others."""
        names = self.sample.design.column_names
        return {names[found.column]: found.equation(names) for found in self.dependencies}

    @property
    def separating(self) -> tuple[str, ...]:
        """The terms that predict some outcomes perfectly. Least squares has none."""
        return ()

    @property
    def left_side(self) -> str:
        return self.sample.family.left_side(self.response, self.sample.spec.event)

    @property
    def equation(self) -> str:
        """The model, with enough digits that rounding moves a prediction by under 1% of s."""
        digits = equations.digits_needed(self.sample.summary, self.solution, self.dispersion)
        labels = ["", *self.names[len(self.names) - self.df_model :]][self._shown]
        values = np.where(self.unbounded, np.inf, self.estimates)
        values = np.copysign(values, self.solution.estimates[self._shown])
        parts = list(zip(values.tolist(), labels, strict=True))
        return equations.write_equation(self.left_side, parts, digits=digits)

    def test(self, *hypotheses: str, scheffe: bool = False) -> Hypothesis:
        """Test equations in the coefficients, each alone and all together.

        A term's name says that its coefficients are zero, so naming terms tests this model against
        the one nested in it. With `scheffe`, the figures hold for contrasts chosen after looking.

        Example:
            >>> model = rs.fit("examples/stores.csv", "Sales")
            >>> model.test("Size", "Satisfaction").df
            2
        """
        if not self.dispersion:
            raise ModelError("The fit is exact, so there is no error to test against.")
        terms = self.sample.design, self.chosen, self.solution.columns
        equations = [text for given in hypotheses for text in equations_for(given, *terms)]
        is_scheffe = scheffe or self.options.adjust == "scheffe"
        return Hypothesis(
            self.sample,
            self.names,
            self.estimated,
            equations,
            title=self.heading("Hypotheses"),
            level=self.options.level,
            scheffe_slopes=self.df_model if is_scheffe else None,
        )

    @property
    @abstractmethod
    def overall_p(self) -> float:
        """The p-value of all terms together."""

    @property
    def share_explained(self) -> float:
        """What cross-validation estimates: R², or the share of the null deviance."""
        return float(self.r2)

    @abstractmethod
    def _farthest_of(self, rows: Rows) -> float:
        """The largest leverage that any of these rows would have at unit weight."""

    @property
    def farthest(self) -> float:
        """The largest leverage at unit weight. With no rows, that of as many normal ones."""
        sample = self.sample
        if (rows := sample.columns or sample.summary.rows) is not None:
            return self._farthest_of(rows)
        return farthest_if_normal(self.n, self.df_model) / sample.summary.weight

    @cached_property
    def predictor(self) -> Predictor:
        """All that prediction needs, and nothing else."""
        if not self.sample.has_means:
            raise ModelError("To predict from correlations, give their means and SDs too.")
        covariance, allowance = self.estimated.covariance, self.options.allowance
        usual = covariance, self.solution.whitener, self.case_dispersion
        return Predictor.of(
            self.sample,
            self.chosen,
            self.solution,
            self.dependencies,
            spread=allowance.spread(self) if allowance else spread_of(*usual),
            region=self._region,
            farthest=self.farthest,
            dispersion=self.case_dispersion,
            df=covariance.df,
            mean=self._baseline,
        )

    @property
    def case_dispersion(self) -> float:
        """That of a new case."""
        return self.dispersion

    @property
    def _region(self) -> Floats:
        """The whitener that gives a row's leverage at unit weight."""
        return self.solution.whitener

    @property
    def _baseline(self) -> float:
        """What one would predict with no terms."""
        return float(self.sample.summary.means[-1])

    def predict(self, new: Any, *, level: float | None = None) -> Any:
        """A table with a row for each new row: its `fit`, and intervals for the mean and a case.

        `outside` flags a row beyond the joint region of the data. A row with a missing value or an
        unseen level has no prediction, and its `note` says why.

        Example:
            >>> model = rs.fit("examples/stores.csv", "Sales ~ Advertising")
            >>> model.predict({"Advertising": [30, 90]})["outside"].to_list()
            [False, True]
        """
        level = self.options.level if level is None else level
        return predictions_from(self.predictor, new, level, self.flavour)

    @property
    def after_selection(self) -> bool:
        """Whether the terms were chosen from these same rows, which flatters the usual figures."""
        return self.options.after_selection

    @property
    def model(self) -> dict[str, Any] | None:
        """What `load` reads back in order to predict."""
        if not self.sample.has_means:
            return None
        return saved.describe(self.predictor) | saved_ranges(self.sample, self.predictor)

    @table
    def missing(self) -> Table:
        """The rows lost to each column."""
        return self.sample.audit.table()

    @abstractmethod
    def headline(self) -> Facts:
        """The figures that sum the model up."""
