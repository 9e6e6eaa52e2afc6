"""The figures and tables of `diagnose`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from regsift._analyses.diagnostics import checks, flagging, serial
from regsift._analyses.diagnostics.box_cox import Powers, Scale
from regsift._analyses.diagnostics.checks import ResidualShape
from regsift._analyses.diagnostics.influence import Influence
from regsift._analyses.diagnostics.lack_of_fit import (
    PureErrorTest,
    centre_points,
    lack_of_fit,
    settings_of,
)
from regsift._analyses.diagnostics.naming import naming_columns, with_labels
from regsift._arrays import Floats, Ints
from regsift._formula.syntax import Expression, spell
from regsift._io.dataset import Dataset
from regsift._model.fit import Fit
from regsift._model.generalised_view import with_finite_estimates
from regsift._model.pooled import observed_only
from regsift._report.document import Column, Style, Table
from regsift._result import Result, table
from regsift._wording import distinct, listing
from regsift.errors import ModelError

LEAST_DF = 3
"""With fewer residual df, the residuals reflect the design and not the errors."""
_MOST_UNUSUAL = 10
_ROBUST_WORK = 2e9
ALARM = 0.01
"""Several assumptions are tested, so each is held to a stricter level than the usual .05."""

_ASSUMPTIONS = {
    "lack_of_fit": "No lack of fit",
    "centre_points": "No curvature",
    "curvature": "No curvature",
    "breusch_pagan": "Equal variance",
    "breusch_pagan_original": "Equal variance",
    "shapiro_wilk": "Normal errors",
    "jarque_bera": "Normal errors",
    "durbin_watson": "Independent rows",
    "durbin_watson_positive": "Independent rows",
    "outlier": "No outlier",
}


class Diagnosis(Result):
    """Whether a fit's assumptions hold, and which rows matter most to it.

    Attributes:
        tested: The rows on which the assumptions are tested: all, or a random sample if streamed.
        influence: Those, together with the most extreme of all rows.
    """

    kind = "diagnosis"
    fields = (
        "formula", "family", "n", "rows_checked", "tests", "curvature", "counts", "lack_of_fit",
        "centre_points", "box_cox", "scales",
    )  # fmt: skip

    def __init__(self, fit: Fit) -> None:
        fit = with_finite_estimates(observed_only(fit))
        if separating := fit.separating:
            raise ModelError(
                f"Some outcomes are predicted perfectly by {listing(separating)}, so the fit has "
                "no finite coefficients to check. Merge levels, or leave a term out."
            )
        self.fit, self.formula, self.family, self.n = fit, fit.formula, fit.family, fit.n
        self.sample = self._drawn = fit.sample.subsample or fit.sample
        self.experiment = fit.sample.experiment
        self.tested = self.influence = Influence(fit, self.sample)
        self.rows_checked, self.flavour, self.notes = len(self.tested), fit.flavour, fit.notes
        self.is_whole = self.rows_checked == fit.sample.audit.used
        self._limits, self._counts = flagging.limits(fit, is_testable=self.is_testable), None
        if self.experiment is not None:
            # A run's leverage is the design's doing, and with it any large residual is influential.
            self._limits[1:] = np.inf
        if not self.is_whole:
            scorer = partial(
                flagging.scores_of_batch,
                family=fit.sample.family,
                solution=fit.solution,
                dispersion=fit.dispersion,
                df_resid=fit.df_resid,
            )
            self.sample, self._counts = fit.sample.with_extremes(scorer, self._limits)
            self.influence = Influence(fit, self.sample)

    @property
    def is_testable(self) -> bool:
        df = self.tested.columns.n - self.tested.rank
        return bool(self.fit.dispersion and df >= LEAST_DF and np.ptp(self.tested.pearson))

    @property
    def run_order(self) -> Floats | None:
        """That of an experiment's rows, if the file records it."""
        order = self.experiment and self.experiment.run_order
        return None if order is None else self.tested.columns.in_use(np.asarray(order))

    @property
    def _has_independent_errors(self) -> bool:
        """Repeats within a group, or close in time, would understate the pure error."""
        is_linear = self.sample.family.is_linear
        return is_linear and bool(self.fit.dispersion) and self.sample.spec.relation is None

    @cached_property
    def _settings(self) -> Ints | None:
        if not self._has_independent_errors:
            return None
        return settings_of(self._drawn, self.tested, self.experiment)

    @cached_property
    def pure_error(self) -> PureErrorTest | None:
        return None if self._settings is None else lack_of_fit(self.tested, self._settings)

    @property
    def lack_of_fit(self) -> dict[str, float] | None:
        """The test against pure error, if some settings are repeated and the model has df left."""
        return self.pure_error.to_dict() if self.pure_error else None

    @cached_property
    def centre_test(self) -> tuple[PureErrorTest, float] | None:
        experiment = self.experiment
        if not (experiment and experiment.has_only_centre_points and self._has_independent_errors):
            return None
        return centre_points(self.tested, experiment, self.pure_error)

    @property
    def centre_points(self) -> dict[str, float] | None:
        """The test of curvature in a two-level design, and the centre's `height` over the fit."""
        found = self.centre_test
        return found[0].to_dict() | {"height": found[1]} if found else None

    @property
    def has_few_repeats(self) -> bool:
        """Outside an experiment, a few rows that agree are more often copies than repeats."""
        test = self.pure_error
        return bool(test and not self.experiment and 8 * test.df_pure < test.df)

    @cached_property
    def misfit(self) -> str | None:
        """The key of the test by which the model has the wrong form, if it has."""
        alarm = 0.05 if self.experiment else ALARM
        if self.centre_test and self.centre_test[0].p < alarm:
            return "centre_points"
        test = self.pure_error
        if test is None or test.p >= alarm or test.share < 0.01 or self.has_few_repeats:
            return None
        # One bad reading at a setting that was run once also fails the test.
        rows, settings = self.tested, self._settings
        assert settings is not None
        worst = int(np.nan_to_num(np.abs(rows.studentised)).argmax())
        if test.df > 1 and abs(rows.studentised[worst]) > self._limits[0]:
            own = rows.pearson[worst] ** 2 / (1 - rows.leverage[worst])
            rest = test._replace(ss=max(test.ss - own, 0), df=test.df - 1)
            if np.sum(settings == settings[worst]) == 1 and rest.p >= alarm:
                return None
        return "lack_of_fit"

    @property
    def is_explained(self) -> bool:
        """Whether the residuals are mostly that wrong form, and so say nothing of the errors."""
        is_large = bool(self.experiment or (self.pure_error and self.pure_error.share > 0.5))
        return self.misfit is not None and is_large

    @cached_property
    def powers(self) -> Powers | None:
        is_free = self.fit.dispersion and self.fit.df_resid > 1 and self.sample.family.is_linear
        return Powers.of(self.tested, self._drawn) if is_free else None

    @cached_property
    def box_cox(self) -> dict[str, Any] | None:
        """The best `power` of a positive response, its interval, and the `simple` one to use."""
        if (powers := self.powers) is None or not powers.can_be_raised:
            return None
        level = self.fit.options.level
        (low, high), simple = powers.interval(level), powers.simple(level)
        formula = replace(self.sample.design, response=powers.raised(simple)).formula(
            self.fit.chosen
        )
        return {
            "power": powers.best,
            "low": low,
            "high": high,
            "simple": simple,
            "formula": formula,
        }

    @cached_property
    def compared_scales(self) -> dict[Expression, Scale]:
        """The plain response, the model's own, and the one that Box-Cox suggests."""
        if (powers := self.powers) is None:
            return {}
        suggested = [powers.raised(self.box_cox["simple"])] if self.box_cox else []
        responses = dict.fromkeys([powers.name, self.sample.design.response, *suggested])
        return {response: powers.scale(response) for response in responses}

    @table
    def scales(self) -> Table:
        """The same terms for each form of the response, compared in the response's own units."""
        found = list(self.compared_scales.values())
        return Table(
            "On the response's own scale",
            [
                Column("response", "Response", [spell(s.response) for s in found], "text"),
                Column("r2", "R²", [s.r2 for s in found], "fraction"),
                Column("rmse", "RMSE", [s.rmse for s in found]),
                Column("mae", "Mean absolute error", [s.mae for s in found]),
                Column("aic", "AIC", [s.aic for s in found], "statistic"),
            ],
            note="Predictions are transformed back. The errors are of each row from the others.",
        )

    @cached_property
    def shape(self) -> ResidualShape:
        return ResidualShape.of(self.tested.pearson, self.tested.columns.counts)

    @cached_property
    def square_tests(self) -> checks.Curvature:
        if not self.is_testable:
            none = np.empty(0, dtype=np.intp)
            return checks.Curvature(none, none, none, none, none)
        tests = checks.curvature(self.tested)
        # Each robust test takes a fit, so in a large model only the likely curves get one.
        is_small = len(self.tested) * self.tested.rank**3 <= _ROBUST_WORK
        again = np.flatnonzero((is_small | (tests.p < 0.05)) & bool(self.fit.robust))
        return checks.robust_curvature(self.tested, tests, again)

    @cached_property
    def is_curved(self) -> bool:
        """Whether a square passes HC3 too: scatter that grows with a predictor mimics a curve."""
        tests = self.square_tests
        is_classical = self.sample.family.is_linear and not self.fit.robust
        if not is_classical or self.sample.spec.robust == "none":
            return tests.overall().p < ALARM
        # Each takes a refit, so the likeliest go first.
        order, bar = np.argsort(tests.p), ALARM / max(len(tests.p), 1)
        likely = order[tests.p[order] < bar, None]
        return any(checks.robust_curvature(self.tested, tests, at).p[at] < bar for at in likely)

    @cached_property
    def checks(self) -> dict[str, checks.Check]:
        """Each test that these data allow, by its key in `tests`."""
        rows = self.tested
        found = {}
        for key, name, test in (
            ("lack_of_fit", "F against pure error", self.pure_error),
            ("centre_points", "F of the centre points", self.centre_test and self.centre_test[0]),
        ):
            if test:
                found[key] = checks.Check(name, test.f, test.df, test.p, test.share)
        if len(self.square_tests.t) and not self.centre_test:
            found["curvature"] = self.square_tests.overall()
        if self.is_testable and self.sample.family.is_linear:
            found |= checks.breusch_pagan(rows)
            found |= checks.normal_errors(rows, self.shape) if rows.columns.n > 3 else {}
            # Repeated cases, and rows drawn at random, have no neighbours.
            if self.is_whole and rows.columns.counts is None and serial.has_order(rows):
                found |= checks.durbin_watson(rows, self.run_order)
            found |= checks.outlier(self.influence)
        return found

    @table
    def tests(self) -> Table:
        """A small p is evidence against the assumption."""
        keys, found = list(self.checks), self.checks.values()
        df = [check.df if check.df < np.inf else np.nan for check in found]
        return Table(
            "Tests of the assumptions",
            [
                Column("test", "Key", keys, "text", True),
                Column("assumption", "Assumption", [_ASSUMPTIONS[key] for key in keys], "text"),
                Column("name", "Test", [check.name for check in found], "text"),
                Column("statistic", "Statistic", [check.statistic for check in found], "fraction"),
                Column("df", "df", df, "integer"),
                Column("p", "p", [check.p for check in found], "p"),
            ],
            note="A small p is evidence against the assumption. That of a largest value allows "
            "for how many were looked at.",
        )

    @table
    def curvature(self) -> Table:
        """What the square of each numeric term, and of the fitted values, would add."""
        tests, names = self.square_tests, [*self.sample.design.column_names, "fitted values"]
        return Table(
            "Curvature",
            [
                Column("term", "Square of", [names[column] for column in tests.columns], "text"),
                Column("t", "t", tests.t, "statistic"),
                Column("p", "p", tests.p, "p"),
                Column("share", "Of residual variation", tests.share, "percent"),
            ],
        )

    @cached_property
    def flagged(self) -> dict[str, Ints]:
        """The rows of each kind that deserves a look, the most extreme first."""
        found = {}
        scores = flagging.scores(self.influence)
        for kind, score, limit in zip(flagging.KINDS, scores, self._limits, strict=True):
            is_symptom = self.is_whole and self.is_explained and kind in ("outlier", "influential")
            rows = np.flatnonzero((score > limit) & (not is_symptom))
            found[kind] = rows if kind == "full_leverage" else rows[np.argsort(-score[rows])]
        return found

    @property
    def counts(self) -> dict[str, int]:
        """How many rows of each kind were flagged."""
        counts = map(len, self.flagged.values()) if self._counts is None else self._counts.tolist()
        return dict(zip(flagging.KINDS, counts, strict=True))

    @cached_property
    def notable(self) -> Ints:
        """A few flagged rows of each kind, and the three with the largest Cook's distance."""
        kinds = [rows[:_MOST_UNUSUAL] for rows in self.flagged.values()]
        cooks = np.nan_to_num(self.influence.cooks)
        leading = np.argpartition(-cooks, min(3, len(cooks) - 1))[:3]
        rows = np.unique(np.concatenate([*kinds, leading[cooks[leading] > 0]]))
        return rows[np.argsort(-cooks[rows], kind="stable")]

    @cached_property
    def _labelled(self) -> Dataset:
        assert self.sample.dataset is not None
        return with_labels(self.sample.dataset)

    def identify(self, rows: slice | Ints) -> list[Column]:
        """Where the user will find these rows: their lines or index, and any column of labels."""
        return naming_columns(self._labelled, self.influence.columns.positions[rows])

    def _row_table(self, title: str, chosen: slice | Ints) -> Table:
        rows, linear = self.influence, self.sample.family.is_linear
        figures: list[tuple[str, str, Floats, Style, bool]] = [
            ("fitted", "Fitted", rows.fitted, "number", False),
            ("residual", "Residual", rows.residual, "number", False),
            ("pearson", "Pearson", rows.pearson, "statistic", True),
            ("deviance", "Deviance", rows.deviance, "statistic", linear),
            ("standardised", "Standardised", rows.standardised, "statistic", True),
            ("studentised", "Studentised", rows.studentised, "statistic", not linear),
            ("leverage", "Leverage", rows.leverage, "fraction", False),
            ("cooks", "Cook's D", rows.cooks, "fraction", False),
            ("dffits", "DFFITS", rows.dffits, "statistic", True),
            ("covariance_ratio", "Covariance ratio", rows.covariance_ratio, "statistic", True),
        ]
        unwanted = ("pearson", "deviance") if linear else ("covariance_ratio",)
        columns = [Column(*figure) for figure in figures if figure[0] not in unwanted]
        columns = [c._replace(values=np.asarray(c.values)[chosen]) for c in columns]
        return Table(title, [*self.identify(chosen), *columns])

    @table
    def rows(self) -> Table:
        """Each row's fitted value, residuals, leverage and influence."""
        return self._row_table("Every row", slice(None))

    @table
    def unusual(self) -> Table:
        """The flagged rows and the most influential, with the coefficient that each moves most."""
        rows, found = self.notable, self._row_table("Rows that matter most", self.notable)
        moves = np.nan_to_num(np.abs(self.influence.dfbetas(rows)), nan=-1)
        most = [self.fit.names[m.argmax()] if m.max(initial=0) > 0 else "" for m in moves]
        kinds: list[Sequence[str]] = [
            tuple(kind for kind in ("outlier", "influential") if row in self.flagged[kind])
            or (("high leverage",) if row in self.flagged["high_leverage"] else ())
            for row in rows
        ]
        more = [
            Column("moves", "Moves most", most, "text"),
            Column("flag", "Flag", [", ".join(kind) for kind in kinds], "text", not any(kinds)),
        ]
        return replace(found, columns=[*found.columns, *more], limit=_MOST_UNUSUAL)

    @table
    def dfbetas(self) -> Table:
        """How many standard errors each row moves each coefficient by."""
        moves = np.vstack(self.influence.over_rows(self.influence.dfbetas)).T
        keys = distinct(self.fit.names, ("row", "label"))
        columns = map(Column, keys, self.fit.names, moves)
        return Table("DFBETAS", [*self.identify(slice(None)), *columns])

    def _csv(self, name: str | None = None) -> Table:
        return self.tabulate(name or "rows")
