"""The figures and tables of `correlations`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regsift._analyses.correlation import robust_tests
from regsift._analyses.correlation.partial import (
    CorrelationMethod,
    centred_summary,
    interval,
    partial,
    t_ratio,
)
from regsift._analyses.correlation.predictors import (
    TermEffects,
    alone,
    changes,
    clear_changes,
    together,
)
from regsift._analyses.correlation.variables import require_size, too_many_levels
from regsift._arrays import Bools, Floats
from regsift._covariance import unrefusing
from regsift._formula.design import Level
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._sample.sample import Sample
from regsift._stats.multiplicity import LABELS, Adjustment, adjusted
from regsift._stats.tails import t_multiplier, two_sided_p
from regsift._wording import count, distinct, listing
from regsift.errors import ModelError

_MOST_STREAMED = 4
"""Each robust test is a pass, so the rows of more variables than this are loaded."""


class CorrelationMatrix(Result):
    """The correlations among a sample's response and columns, given some of its terms.

    With a `place`, the response is just one of a list of variables, and stands there in it.
    """

    kind = "correlations"
    fields = (
        "response", "variables", "given", "method", "adjust", "robust", "n", "df",
        "pairs", "matrix", "predictors",
    )  # fmt: skip

    def __init__(
        self,
        sample: Sample,
        given: Sequence[int] = (),
        place: int | None = None,
        *,
        method: CorrelationMethod = "pearson",
        adjust: Adjustment | None = None,
        level: float = 0.95,
    ) -> None:
        if "offset" in sample.roles:
            raise ModelError(
                "Correlations cannot allow for an offset, and without it they would mislead. "
                "Give the data, and correlate the rate."
            )
        self.sample, self.method, self.adjust, self.level = sample, method, adjust, level
        self.n, self.flavour, self._covariables = sample.n, sample.flavour, given
        design = sample.design
        self.response = sample.response if place is None else None
        self.given = tuple(design.term_names[term] for term in given)
        self._terms = [term for term in range(len(design.terms)) if term not in given]
        # A dummy of a larger factor has a correlation that depends on the reference level.
        factors = [term for term in self._terms if self._is_large_factor(term)]
        single = sorted(set(self._terms) - set(factors))
        before = len(design.columns_of([term for term in single if term < (place or 0)]))
        self._columns = np.insert(design.columns_of(single), before, len(design.recipes))
        if place is not None or len(self._columns) > 1:
            require_size(len(self._columns))
        names = [*design.column_names, self._response_column]
        self.variables = tuple(names[column] for column in self._columns)
        left_out = [design.term_names[term] for term in factors if place is not None]
        self.notes = [*sample.notes, *too_many_levels(left_out)]
        estimator = unrefusing(sample.spec.estimator) if self.robust else sample.spec.estimator
        completed = sample.imputed.completed if sample.imputed else ()
        if self.robust and len(self._columns) > _MOST_STREAMED and not completed:
            sample = sample.in_memory(f"Testing each correlation with {self.robust} errors")
        self.summary = centred_summary(sample, method)
        each = [centred_summary(own, method) for own in completed]
        self._slopes = (
            robust_tests.Slopes(self.summary, estimator, each) if self.robust or each else None
        )
        self.partial = partial(self.summary, self._columns, design.columns_of(given))
        self.df = self.n - 2 - self.partial.rank
        if self.df <= 0:
            raise ModelError(
                f"Too few rows: {count(self.n, 'row')} can be used, and these correlations need "
                f"{self.partial.rank + 3:,} to be tested. {sample.audit.sentence()}".strip()
            )

    @property
    def robust(self) -> str | None:
        """The kind of errors behind the tests, or None for the classical ones."""
        estimator = self.sample.spec.estimator
        return estimator.name if estimator.is_robust else None

    @property
    def _errors(self) -> str:
        return " ".join(filter(None, [self.sample.imputed and "pooled", self.robust]))

    def _is_large_factor(self, term: int) -> bool:
        design = self.sample.design
        recipes = design.recipes[design.starts[term] : design.starts[term + 1]]
        levels = (part for recipe in recipes for part in recipe if isinstance(part, Level))
        return any(len(design.levels[level.factor]) > 2 for level in levels)

    @property
    def _response_column(self) -> str:
        levels = self.sample.spec.levels
        text = levels and levels != ("0", "1")
        return f"{self.sample.response}[{levels[-1]}]" if text else self.sample.response

    @property
    def is_constant(self) -> Bools:
        return ~self.summary.varies[self._columns]

    @property
    def r(self) -> Floats:
        """The correlations as an array, in the order of `variables`."""
        return self.partial.r

    @table
    def pairs(self) -> Table:
        """Each pair's correlation, test and interval, and its two semipartial correlations."""
        a, b = np.triu_indices(len(self.variables), 1)
        r, sd, names = (
            self.r[a, b],
            self.partial.residual_sd,
            np.array(self.variables, dtype=object),
        )
        t, df = t_ratio(r, self.df), np.full(len(r), self.df)
        critical, note = t_multiplier(self.level, np.inf), f"Each t has {round(self.df, 2):,} df."
        if self._slopes is not None:
            given = self.sample.design.columns_of(self._covariables)
            usual, pairs = t, self._columns[np.column_stack([a, b])]
            t, df = robust_tests.pair_tests(self._slopes, pairs, given)
            t = np.where(np.isinf(usual), usual, t)
            inflation = np.divide(
                usual, t, out=np.ones(len(t)), where=np.isfinite(usual) & (t != 0)
            )
            critical = t_multiplier(self.level, df) * np.abs(inflation)
            note = f"Each t is that of B in predicting A, with {self._errors} errors."
        p = two_sided_p(t, df)
        corrected = adjusted(p, self.adjust) if self.adjust else p
        low, high = interval(r, self.df, critical, self.method)
        label, plain = f"p ({LABELS.get(self.adjust or '', 'not adjusted')})", not self.given
        related = bool(self._slopes and (self._slopes.estimator.relation or self._slopes.completed))
        return Table(
            "Pairs",
            [
                Column("a", "A", names[a].tolist(), "text"),
                Column("b", "B", names[b].tolist(), "text"),
                Column("r", "r", r, "fraction"),
                Column("t", "t", t, "statistic"),
                Column("df", "df", df, "statistic" if related else "integer", not related),
                Column("p", "p", p, "p"),
                Column("p_adjusted", label, corrected, "p", not self.adjust),
                Column("low", f"{100 * self.level:g}% low", low, "fraction"),
                Column("high", f"{100 * self.level:g}% high", high, "fraction"),
                Column("semipartial_a", "Semipartial A", r * sd[b], "fraction", plain),
                Column("semipartial_b", "Semipartial B", r * sd[a], "fraction", plain),
            ],
            note=note
            + ("" if plain else " A semipartial takes the covariables out of that variable only."),
        )

    @table
    def matrix(self) -> Table:
        """A row and a column for each variable."""
        [key] = distinct(["variable"], self.variables)
        cells = [Column(v, v, r, "fraction") for v, r in zip(self.variables, self.r, strict=True)]
        return Table("Correlation matrix", [Column(key, "", self.variables, "text"), *cells])

    @cached_property
    def effects(self) -> tuple[TermEffects, TermEffects]:
        """Each predictor alone, and in the model."""
        design, terms = self.sample.design, self._terms if self.response else []
        first = alone(design, self.summary, terms, self._covariables)
        second = together(design, self.summary, terms) if terms else first
        if self._slopes is not None and terms:
            given = design.columns_of(self._covariables)
            p = robust_tests.p_alone(design, self._slopes, terms, given)
            first = first._replace(p=p)
            if (is_tested := second.p >= 0).any():
                p = robust_tests.p_together(design, self._slopes, terms)
                second = second._replace(p=np.where(is_tested, p, np.nan))
        return first, second

    def changed(self, *, clearly: bool = False) -> list[list[str]]:
        """The terms whose sign changes, that lose significance, and that gain it."""
        design, compare = self.sample.design, clear_changes if clearly else changes
        # Beside its powers or interactions, a term's coefficient answers another question.
        parts = set(design.needs.ravel().tolist())
        found = (np.flatnonzero(where) for where in compare(*self.effects, 1 - self.level))
        terms = ([self._terms[at] for at in positions] for positions in found)
        return [[design.term_names[t] for t in some if t not in parts] for some in terms]

    @table
    def predictors(self) -> Table:
        """Each predictor alone, beside the model that has them all. It needs a response."""
        first, second = self.effects
        names = [self.sample.design.term_names[term] for term in self._terms if self.response]
        kinds = dict(zip(("sign", "loses p", "gains p"), map(set, self.changed()), strict=True))
        change = [", ".join(kind for kind in kinds if name in kinds[kind]) for name in names]
        single, ranks = bool((first.df <= 1).all()), self.method == "spearman"
        notes = [
            "" if single else "A term with several df has a multiple correlation, with no sign.",
            f"Alone means with only {listing(self.given)}." if self.given else "",
            "" if self.sample.family.is_linear else "The model here is least squares.",
            f"The tests have {self._errors} errors." if self._errors else "",
        ]
        return Table(
            "Each predictor alone, and with all the others",
            [
                Column("term", "Term", names, "text"),
                Column("df", "df", first.df, "integer", single),
                Column("r", "r alone", first.partial, "fraction"),
                Column("p_alone", "p alone", first.p, "p"),
                Column("slope_alone", "Slope alone", first.slope, detail=ranks),
                Column("slope", "Slope", second.slope, detail=ranks),
                Column("partial", "Partial r", second.partial, "fraction"),
                Column("semipartial", "Semipartial", second.semipartial, "fraction"),
                Column("p", "p", second.p, "p"),
                Column("change", "Change", change, "text", not any(change)),
            ],
            note=" ".join(filter(None, notes)),
        )

    def _field(self, name: str) -> Any:
        return None if name == "predictors" and not self.response else super()._field(name)
