"""The wording of a logistic or count fit."""

from __future__ import annotations

import math
from copy import copy
from functools import cached_property

import numpy as np

from regsift._arrays import Ints
from regsift._covariance import UNASKED
from regsift._model.calibration import calibration
from regsift._model.coefficient_table import interval_columns
from regsift._model.firth import FirthFit
from regsift._model.fit import Fit
from regsift._model.generalised import GeneralisedFit
from regsift._model.view import common_findings, fit_document
from regsift._model.wild import wild_values
from regsift._report.document import Block, Column, Document, Finding, Table, Text, graded
from regsift._result import table
from regsift._sample.sample import Sample
from regsift._stats import impact
from regsift._wording import count, listing, number, option
from regsift.errors import ModelError

_FEW_EVENTS, _MOST_QUOTED, _RARE = 5, 3, 0.005
# Under separation each term's test is a long refit. Beyond this many rows × slopes³ they wait.
_TEST_WORK = 5e8
FROM_FIRTH = "These figures are from Firth's fit, because of separation by"


class GeneralisedFitView(GeneralisedFit):
    @cached_property
    def penalised(self) -> GeneralisedFit | None:
        """The same model with Firth's penalty, unless that fit does not settle."""
        try:
            return self if self.firth else self._by_firth(self.sample.with_spec(firth=True))
        except ModelError:
            return None

    def _by_firth(self, sample: Sample) -> GeneralisedFit:
        return FirthFitView(sample, self.chosen, self.options)

    @table
    def firth_estimates(self) -> Table:
        """Firth's estimates of the coefficients that separation leaves without one."""
        fit = self.penalised
        rows: Ints = np.flatnonzero(self.unbounded & (fit is not None))
        figures, note = np.empty((5, 0)), ""
        if len(rows) and fit is not None:
            estimated = fit.estimated
            ends, p = np.array(estimated.interval(self.options.level))[:, rows], estimated.p[rows]
            note = f"These tests and intervals are Wald's. {option('firth', True)} profiles them."
            if not isinstance(fit, FirthFit):
                note = "These tests and intervals are Wald's, pooled over the imputations."
            elif fit.is_small:
                try:
                    limits = np.transpose([*map(fit.limits_of, rows.tolist())])
                    ends, p = limits, np.array([*map(fit.p_of, rows.tolist())])
                    note = f"{option('firth', True)} gives the whole model, and predicts from it."
                except ModelError:
                    note = "These tests and intervals are Wald's, as a profile did not settle."
            figures = np.vstack([estimated.values[rows], estimated.errors[rows], p, ends])
        estimate, se, p, low, high = figures
        with np.errstate(over="ignore"):
            ratios = np.where(
                rows < len(self.names) - self.df_model, np.nan, np.exp([estimate, low, high])
            )
        return Table(
            self.heading("Firth's estimates for what separates"),
            [
                Column("term", "Term", [self.names[at] for at in rows], "text"),
                Column("estimate", "Coefficient", estimate),
                Column("se", "SE", se),
                Column("p", "p", p, "p"),
                *interval_columns(self.options.level, low, high, detail=True),
                *self.ratio_columns(ratios),
            ],
            note=note,
        )

    @property
    def equation(self) -> str:
        """Under separation maximum likelihood has none to write, so it is Firth's, and says so."""
        if self.unbounded.any() and self.penalised:
            return f"{self.penalised.equation} (Firth's estimates)"
        return super().equation

    def _find(self) -> list[Finding]:
        own = _separation, wild_values, _few_events, _overdispersion, _poisson_limit
        return [*common_findings(self), *filter(None, (find(self) for find in own))]

    def document(self) -> Document:
        kind = "Firth's " * self.firth + self.sample.family.adjective
        tests: list[Block] = [self.tabulate("firth_estimates")] if self.unbounded.any() else []
        if self.separation and self.sample.audit.used * self.df_model**3 > _TEST_WORK:
            text = "The tests of terms take a refit each, so they wait in the table anova."
            tests.append(Text(f"{text} A report saved as .xlsx or .json has it.", "aside"))
        else:
            tests.append(self.tabulate("anova"))
        title = f"{kind[0].upper()}{kind[1:]} regression of {self.response}"
        usual = fit_document(self, title, tests)
        plot = [calibration(self.outcomes, self.sample.spec)] if self.df_model else []
        return usual._replace(blocks=[*usual.blocks, *plot])


class FirthFitView(FirthFit, GeneralisedFitView):
    pass


def with_finite_estimates(fit: Fit) -> Fit:
    """Where a few rows are separated, Firth's fit, with a note that says so."""
    if not isinstance(fit, GeneralisedFitView) or fit.separation is None:
        return fit
    if 2 * fit.separation.cases > fit.n or fit.penalised is None:
        return fit
    finite = copy(fit.penalised)
    finite.notes = (*fit.notes, f"{FROM_FIRTH} {listing(fit.separating)}.")
    return finite


def _separation(fit: GeneralisedFitView) -> Finding | None:
    if fit.separation is None:
        return None
    terms, cases, family = fit.separating, fit.separation.cases, fit.sample.family
    who = f"{listing(terms, most=8)} {'predicts' if len(terms) == 1 else 'together predict'}"
    what = (
        f"{fit.response} perfectly" if family.is_yes_no else f"a {fit.response} of zero perfectly"
    )
    names = [name for name, is_open in zip(fit.names, fit.unbounded, strict=True) if is_open]
    switch = f"Give {option('firth', True)} for finite estimates" * family.is_canonical
    if cases > fit.n * (1 - 1e-12):
        return Finding(
            "problem",
            f"Complete separation: {who} {what} in every row.",
            "Ever larger coefficients fit ever better, so none has a finite estimate."
            + _quoted(fit),
            f"Check whether a term was derived from the response. {switch or 'Use fewer terms'} "
            "if none was.",
            impact=math.inf,
        )
    return Finding(
        # A rare level costs its own coefficient, and leaves the rest as they are.
        "problem" if cases >= _RARE * fit.n else "caution",
        f"Separation: {who} {what} in {cases:,.0f} of {count(fit.n, 'row')}.",
        f"There is no finite estimate for {listing(names, most=5)}. Any other coefficients, which "
        f"rest on the remaining rows, and the likelihood-ratio tests can still be used."
        + _quoted(fit),
        f"{switch + ', or merge' if switch else 'Merge'} a level that has only one outcome with "
        "another.",
        impact=None if cases >= _RARE * fit.n else 0.9,
    )


def _quoted(fit: GeneralisedFitView) -> str:
    """Firth's ratios, if they are few, for wherever the finding stands without their table."""
    found, (key, label) = fit.tabulate("firth_estimates"), fit.sample.family.ratio
    rows = zip(found["term"], found[key], found["ratio_low"], found["ratio_high"], strict=True)
    figures = [
        f"{number(ratio, 3)} ({number(low, 2)} to {number(high, 2)}) for {name}"
        for name, ratio, low, high in rows
        if not math.isnan(ratio + low + high)
    ]
    is_quoted = 0 < len(figures) <= _MOST_QUOTED
    return f" Firth's {label.lower()} is {listing(figures)}." if is_quoted else ""


def _few_events(fit: GeneralisedFit) -> Finding | None:
    """Below five events a slope, bias is common (Vittinghoff and McCulloch 2007)."""
    if not fit.sample.family.is_yes_no or fit.separation or fit.firth:
        return None
    outcomes, levels = fit.outcomes, fit.sample.spec.levels
    cases = outcomes.counts if levels else outcomes.weights
    sides = [float(cases @ (1 - outcomes.y)), float(cases @ outcomes.y)]
    if (rarer := round(min(sides), 6)) >= _FEW_EVENTS * fit.df_model:
        return None
    side = int(np.argmin(sides))
    seen = f"{count(rarer, 'trial is', 'trials are')} {'not ' * (1 - side)}events"
    if levels:
        seen = f"{count(rarer, 'row has', 'rows have')} {fit.response} = {levels[side]}"
    return Finding(
        "caution",
        f"Only {seen}, for {count(fit.df_model, 'slope')}.",
        f"With fewer than {_FEW_EVENTS} for each slope, odds ratios tend to be too far from 1.",
        f"Use fewer terms, or give {option('firth', True)}, which removes most of that bias.",
    )


def _overdispersion(fit: GeneralisedFit) -> Finding | None:
    if not fit.is_overdispersed:
        return None
    ratio, (what, whose, better) = fit.overdispersion or 0.0, fit.sample.family.overdispersion_words
    seen = f"Overdispersion: the {what} vary {number(ratio, 3)} times as much as {whose} {what} do."
    remedy = f"{option('family', better)} models the extra variation. " * bool(better)
    if fit.robust:
        meaning = (
            f"So the errors are robust ones ({fit.robust}), and tests and prediction intervals "
            "allow for it."
        )
        if fit.estimator is UNASKED:
            remedy += f"{option('robust', 'none')} gives the {whose}'s own errors."
        size = impact.of_errors(ratio**0.5)
        return Finding(graded(size), seen, meaning, remedy.strip(), impact=size)
    return Finding(
        "problem",
        seen,
        f"Standard errors should be about {number(ratio**0.5, 2)} times as large, so p-values are "
        "too small, and a search keeps too many terms.",
        f"{remedy}Leave out {option('robust', 'none')}, or look for a missing term.",
        impact=1 + impact.of_errors(ratio**0.5),
    )


def _poisson_limit(fit: GeneralisedFit) -> Finding | None:
    if fit.theta != math.inf:
        return None
    return Finding(
        "note",
        "The counts vary no more than Poisson counts do, so θ is infinite.",
        "This is the Poisson fit, though AIC still counts θ.",
        f"Report it as {option('family', 'poisson')}.",
    )
