"""Each chosen term's p-value, interval and verdict, allowing for the search that chose it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from regsift._arrays import Floats
from regsift._covariance.estimates import Estimates
from regsift._inference.imputed import PooledEvidence
from regsift._inference.linearised import Linearised
from regsift._inference.related import Related, related_rows
from regsift._inference.statistic import Statistic, TermTest, own_slopes
from regsift._inference.stepdown import Effort, Maxima, StepDown
from regsift._inference.working import Restricted
from regsift._model.fit import Fit
from regsift._model.fitting import fit_terms
from regsift._model.pooled import PooledFit, one_completed
from regsift._sample.related import ROW_ORDER
from regsift._sample.resampler import Resampler
from regsift._search.procedure import Procedure
from regsift._search.scope import Scope
from regsift._stats.tails import t_multiplier, two_sided_p

SOLID, CHANCE, IF_INDEPENDENT = "solid", "may be chance", "solid if rows are independent"

# The work, in the units of `Procedure.cost`, that a round begins with, and that doubt may add.
_FIRST_WORK, _MOST_WORK = 2e9, 6e8
_MARGIN = 0.5


class Judged(NamedTuple):
    """A coefficient; or, with no estimate, a whole term of several.

    Attributes:
        term: The term that it belongs to.
        inflation: Its variance over the classical one.
        usual: The p-value and the ends of the interval that ignore selection.
    """

    name: str
    term: int
    df: int
    estimate: float
    p: float
    low: float
    high: float
    inflation: float
    usual: tuple[float, float, float]
    verdict: str = ""

    def at_worst(self, other: Judged) -> Judged:
        """The more cautious of two judgements."""
        return self._replace(
            p=float(np.fmax(self.p, other.p)),
            low=float(np.fmin(self.low, other.low)),
            high=float(np.fmax(self.high, other.high)),
            inflation=max(self.inflation, other.inflation),
        )


class Inference(NamedTuple):
    """`reason` says why there is none, or else how the null responses were made."""

    method: Literal["reruns", "usual", "none"]
    rows: Sequence[Judged] = ()
    reason: str = ""
    reruns: int = 0
    related: Related | None = None

    @property
    def by_term(self) -> dict[int, Judged]:
        """Each term's leading row, which has its verdict."""
        return {row.term: row for row in reversed(self.rows)}

    def terms(self, verdict: str) -> list[int]:
        return sorted(term for term, row in self.by_term.items() if row.verdict == verdict)


def infer(fit: Fit, procedure: Procedure, seed: int) -> Inference:
    """`fit` is of the terms that the procedure chose from its sample."""
    sample, alpha = fit.sample, 1 - fit.options.level
    if not len(fit.solution.columns):
        return Inference("none", (), "No term was chosen, so there is nothing to test.")
    if not fit.dispersion:
        return Inference("none", (), "The fit is exact, so there is no scatter to test against.")
    if sample.summary.is_saturated and 1 - fit.r2 < 1e-8 and 4 * len(fit.chosen) > fit.n:
        reason = "The search went on until it fitted the response, as it would any. Stop it sooner."
        return Inference("none", (), reason)
    if sample.is_preselected:
        reason = "An earlier search of these rows chose the candidates. Search the data just once."
        return Inference("none", (), reason)

    judges, related = [_Judge(fit, procedure, seed)], None
    if "time" in sample.roles:
        # By row allows for unequal variance, and by frequency for related neighbours.
        in_time = _Judge(fit, procedure, seed, in_time=True)
        judges = [in_time, *judges] if in_time.source.is_held else [in_time]
    elif sample.is_small_experiment:
        # In standard order, any effect that the model lacks would pass for related neighbours.
        pass
    elif "groups" not in sample.roles and sample.stacked.summary.rows is not None:
        related = related_rows(one_completed(fit), judges[0].source.neighbours)
    declared = rows = judges[0].rows
    for other in judges[1:]:
        declared = rows = [*map(Judged.at_worst, rows, other.rows)]
    if related is not None:
        rows = [*map(Judged.at_worst, rows, _as_related(fit, procedure, seed, related))]
    rows = [
        row._replace(
            verdict=SOLID if row.p < alpha else IF_INDEPENDENT if own.p < alpha else CHANCE
        )
        for row, own in zip(rows, declared, strict=True)
    ]
    if not (reruns := sum(judge.reruns for judge in judges)):
        return Inference("usual", rows, related=related)
    how = " and ".join(judge.source.null_method for judge in judges)
    return Inference("reruns", rows, how, reruns, related)


def _as_related(fit: Fit, procedure: Procedure, seed: int, related: Related) -> list[Judged]:
    """The same model, judged as if the user had declared what the residuals suggest."""
    time = ROW_ORDER if related.column is None else None
    refit = fit_terms(fit.sample.with_errors(None, related.column, time), fit.chosen, fit.options)
    return _Judge(refit, procedure, seed, in_time=time is not None).rows


class _Judge:
    """The chosen terms under one assumption about the errors."""

    def __init__(self, fit: Fit, procedure: Procedure, seed: int, *, in_time: bool = False) -> None:
        self._fit, self._procedure, self._seed = fit, procedure, seed
        self._design, self._level = fit.sample.design, fit.options.level
        self._owners = self._design.owners[fit.solution.columns]
        self.reruns = 0
        self._statistic: Callable[[Restricted, Scope], Statistic] = Statistic
        if isinstance(fit, PooledFit):
            evidence = PooledEvidence(fit, in_time=in_time)
            self.source, self._statistic = evidence.sources[0], evidence.statistic
        else:
            self.source = Linearised(fit, in_time=in_time)

    @cached_property
    def _slopes(self) -> Estimates:
        return own_slopes(self._fit)

    @cached_property
    def _usual_p(self) -> dict[int, float]:
        """A term that has no test, as when the others hold all of it, gets 1."""
        fit, found = (
            self._fit,
            dict(zip(self._owners.tolist(), self._slopes.p.tolist(), strict=True)),
        )
        sizes = np.bincount(self._owners, minlength=len(self._design.terms))
        tangled = {t for d in fit.dependencies for t in self._design.owners[[d.column, *d.others]]}
        for at, term in enumerate(fit.chosen):
            is_own = sizes[term] == 1 and term not in tangled and not fit.sample.spec.firth
            if not is_own or math.isnan(found[term]):
                found[term] = float(fit.tabulate("anova")["p"][1 + at])
        return {term: 1.0 if math.isnan(p) else p for term, p in found.items()}

    @cached_property
    def rows(self) -> list[Judged]:
        fit, procedure, alpha = self._fit, self._procedure, 1 - self._level
        resampler = Resampler(fit.sample, self._seed, 5)
        given = procedure, resampler, self._effort, alpha, self._statistic
        stepdown = StepDown(self.source.rows_at, *given)
        settled = stepdown.run(fit.chosen, self._usual_p)
        self.reruns = stepdown.reruns
        own = self._in_own_model()
        rows = []
        for term in dict.fromkeys(self._owners.tolist()):
            found = settled.get(term)
            p = found.p if found else max(self._usual_p[term], math.exp(-own[term].evidence))
            slopes = np.flatnonzero(self._owners == term).tolist()
            if len(slopes) > 1:
                name, usual = (
                    self._design.term_names[term],
                    (self._usual_p[term], math.nan, math.nan),
                )
                blank = math.nan, p, math.nan, math.nan
                rows.append(
                    Judged(name, term, len(slopes), *blank, max(own[term].inflation, 1), usual)
                )
            for at in slopes:
                column = int(fit.solution.columns[at])
                evidence = found.test.column_evidence.get(column, 0.0) if found else 0.0
                inflation = own[term].column_inflation.get(column, own[term].inflation)
                rows.append(
                    self._slope(at, p, inflation, evidence, found and found.maxima, len(slopes) > 1)
                )
        return rows

    def _in_own_model(self) -> dict[int, TermTest]:
        """Each term's test about the fit itself. With nothing selected, the usual figures stand."""
        fit, scope = self._fit, self._procedure.scope
        if not scope.has_choice:
            return dict.fromkeys(fit.chosen, TermTest(math.inf, 0.0, {}, {}))
        return self._statistic(Restricted(self.source.rows_at(fit.chosen), ()), scope).observed(
            fit.chosen
        )

    def _slope(
        self,
        at: int,
        term_p: float,
        inflation: float,
        evidence: float,
        maxima: Maxima | None,
        is_one_of_several: bool,
    ) -> Judged:
        """The interval holds the estimate, and leaves out zero just when p is below the level's."""
        fit, slopes, alpha = self._fit, self._slopes, 1 - self._level
        estimate, size = float(slopes.values[at]), abs(float(slopes.values[at]))
        low, high = (float(end[at]) for end in self._usual_interval)
        usual_p = float(slopes.p[at]) if is_one_of_several else self._usual_p[int(self._owners[at])]
        se = math.sqrt(fit.dispersion * inflation) * float(np.linalg.norm(slopes.directions[at]))
        se = max(se, 1e-300)
        near, far = (estimate - low, high - estimate)[:: 1 if estimate > 0 else -1]
        toward, away = (max(t_multiplier(self._level, fit.df_test) * se, d) for d in (near, far))
        p = float(np.fmax(term_p, usual_p))
        if maxima is None:
            p = float(np.fmax(p, two_sided_p(size / se, fit.df_test)))
        else:
            p = max(p, maxima.p(evidence)) if is_one_of_several else p
            t, critical = (
                _as_t(value, fit.df_test) for value in (evidence, maxima.critical(alpha))
            )
            toward = max(toward, (critical - max(t - critical, 0) / 2) * se)
        # Where the reruns' statistic is not the estimate over its error, the verdict decides.
        if p < alpha and toward >= size:
            toward = (size + near) / 2
        elif p >= alpha and toward <= size:
            toward = size * (1 + _MARGIN * p)
        ends = (toward, away) if estimate > 0 else (away, toward)
        return Judged(
            self._design.column_names[fit.solution.columns[at]],
            int(self._owners[at]),
            1,
            estimate,
            math.nan if is_one_of_several and math.isnan(estimate) else p,
            estimate - ends[0],
            estimate + ends[1],
            max(inflation, 1),
            (usual_p, low, high),
        )

    @cached_property
    def _usual_interval(self) -> tuple[Floats, Floats]:
        """Firth's are from the profile, for a slope that is as it stands in the fit."""
        usual, size = self._slopes.interval(self._level), len(self._owners)
        if not self._fit.sample.spec.firth:
            return usual
        is_own = self._slopes.values == self._fit.estimates[-size:]
        low, high = np.where(is_own, np.array(self._fit.limits())[:, -size:], usual)
        return low, high

    @property
    def _effort(self) -> Effort:
        """At the 5% level, from 199 reruns to 1,999; and no fewer than 59, however slow."""
        summary, size = self._fit.sample.summary, len(self._fit.chosen)
        cost = self._procedure.cost(summary, size) + 1e4
        if self.source.is_held:
            # A search of noise takes a share of the columns, however few the data gave.
            taken = size if summary.is_wide else max(size, summary.width / 4)
            each_row = summary.width * (2 + size * summary.is_wide) / 8 + 10 * (taken + 2)
            cost += summary.n * (each_row + taken**2 / 8)
        unit = min(round(1 / (1 - self._level)), 2_000)
        first = unit * int(np.clip(_FIRST_WORK / cost // unit, 3, 10))
        return Effort(
            first - 1, int(np.clip(_MOST_WORK / cost // unit * unit, first, 100 * unit)) - 1
        )


def _as_t(evidence: float, df: float) -> float:
    """The |t| with this evidence, or at most one that is out of all doubt."""
    return -float(special.stdtrit(df, math.exp(-min(evidence, 300)) / 2))
