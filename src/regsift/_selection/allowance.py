"""What a search adds to the error of its model's effects and predictions."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from regsift._arrays import Floats
from regsift._inference.case_variance import variance_after_selection
from regsift._inference.related import Related
from regsift._inference.statistic import own_slopes
from regsift._inference.verdicts import SOLID, Judged
from regsift._model.fit import Fit
from regsift._search.procedure import Procedure
from regsift._stats.tails import t_multiplier

# Beyond this many columns for each row, the model with every candidate is no guide.
_MOST_LEFT_OUT = 0.25


def stretch_of(fit: Fit, rows: Sequence[Judged]) -> Floats:
    """A linear map of the fit's effects that widens each slope's interval, and only the slopes'.

    Each then reaches as far towards zero as its row's does. An unproven term of several columns
    is widened until no contrast among them leaves out zero.
    """
    identity = np.eye(fit.solution.whitener.shape[1])
    if not rows:
        return identity
    slopes, names = own_slopes(fit), fit.names[len(fit.names) - fit.df_model :]
    ends = {r.name: r.estimate - r.low if r.estimate > 0 else r.high - r.estimate for r in rows}
    low, high = slopes.interval(fit.options.level)
    with np.errstate(all="ignore"):
        factors = np.array([ends.get(name, np.nan) for name in names]) / ((high - low) / 2)
    owners = fit.sample.design.owners[fit.solution.columns]
    for row in (row for row in rows if row.df > 1 and row.verdict != SOLID):
        own = (owners == row.term) & ~np.isnan(slopes.values)
        if own.any() and (test := slopes.combined(np.eye(len(own))[own]).wald()):
            largest_t = 1.01 * math.sqrt(test.f * test.df)
            critical = np.min(((high - low) / 2 / slopes.errors)[own])
            factors[own] = np.fmax.reduce([*factors[own], largest_t / critical])
    excess = np.where(np.isfinite(factors), np.fmax(factors - 1, 0), 0)
    directions = slopes.directions / np.linalg.norm(slopes.directions, axis=1, keepdims=True)
    return identity + np.linalg.pinv(directions) * excess @ directions


def widest_stretch(fit: Fit, related: Related | None) -> float:
    """The most that the search, and any undeclared relation of rows, can multiply an error by.

    The search costs at most Bonferroni's critical value over the usual one. A verdict's interval
    is far wider where a few rows cannot prove a term, but held-out cases show no such error.
    Declared groups and time get no limit, since their own errors tend to be too small.
    """
    if "groups" in fit.sample.roles or "time" in fit.sample.roles:
        return math.inf
    level, tests = fit.options.level, max(fit.sample.summary.width, 1)
    ratio = t_multiplier(1 - (1 - level) / tests, fit.df_test) / t_multiplier(level, fit.df_test)
    return float(ratio * math.sqrt(max(related.design_effect, 1) if related else 1))


def search_variance(fit: Fit, procedure: Procedure, seed: int) -> float:
    """The mean squared error that the search adds to a prediction, at unit weight.

    A column left out is unproven, not disproved, so it costs what estimating it would have.
    """
    sample = fit.sample
    left_out = min(sample.summary.width - len(fit.design_columns), _MOST_LEFT_OUT * fit.n)
    variance = fit.case_dispersion * left_out / fit.n
    if sample.family.is_linear:
        whole = variance_after_selection(sample, procedure, fit.chosen, seed)
        variance = max(variance, whole - fit.dispersion)
    return variance
