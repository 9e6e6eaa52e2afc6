"""Wald tests of whole terms, which take the place of sums of squares when errors are robust."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from regsift._arrays import Floats
from regsift._covariance.estimates import Estimates, WaldTest
from regsift._model.constraints import NEGLIGIBLE, null_space, zero_without
from regsift._model.fit import Fit
from regsift._report.document import Column


def overall_test(fit: Fit) -> WaldTest:
    """That every slope is zero."""
    return _tested(_slopes(fit), np.eye(len(fit.solution.columns)))


def joint_test(fit: Fit, terms: Collection[int]) -> WaldTest:
    """That these terms add nothing to the others."""
    return _tested(_slopes(fit), _without(fit, terms))


def term_tests(fit: Fit) -> list[WaldTest]:
    """Each term given the others. That is type II, as in Fox and Weisberg's car::Anova.

    A term is tested in the directions uncorrelated with the interactions that hold it.
    """
    slopes, above = _slopes(fit), fit.sample.design.containing(fit.chosen)
    tests = []
    for term in fit.chosen:
        higher = above[term]
        own = _without(fit, [term, *higher])
        if len(higher) and len(held := _without(fit, higher)):
            own = null_space(held @ own.T) @ own
            root = np.nan_to_num(slopes.root)
            own -= np.linalg.lstsq((held @ root).T, (own @ root).T, rcond=1e-10)[0].T @ held
        tests.append(_tested(slopes, own))
    return tests


def span_test(fit: Fit, span: Floats) -> WaldTest:
    """That the slopes of columns of unit length are a combination of the columns of `span`."""
    return _tested(_slopes(fit), null_space(span.T))


def error_df(tests: Sequence[WaldTest], blank: int = 0) -> Column:
    """The column of each test's second df, followed by some blank rows."""
    df = [*(np.nan if np.isnan(test.f) else test.df_resid for test in tests), *[np.nan] * blank]
    return Column("df_resid", "Error df", df, "statistic")


def note(fit: Fit, tests: Sequence[WaldTest]) -> str:
    """What a table of these tests says of them."""
    text = f"These are Wald tests with the same {fit.robust} errors as the coefficients."
    if any(test.df and np.isnan(test.p) for test in tests):
        text += " A blank one asks more than these errors can tell, as when there are few groups."
    return text


def _slopes(fit: Fit) -> Estimates:
    """Of columns of unit length, so that no tolerance depends on their units."""
    columns, estimated = fit.solution.columns, fit.estimated
    scale, first = fit.sample.summary.scale[columns], len(fit.names) - len(columns)
    directions = estimated.directions[first:] * scale[:, None]
    return Estimates(estimated.values[first:] * scale, directions, estimated.covariance)


def _without(fit: Fit, terms: Collection[int]) -> Floats:
    design, summary = fit.sample.design, fit.sample.summary
    return zero_without(terms, design, summary, fit.solution.columns, fit.dependencies)


def _tested(slopes: Estimates, weights: Floats) -> WaldTest:
    is_unbounded = (np.abs(weights[:, np.isnan(slopes.values)]) > NEGLIGIBLE).any()
    test = slopes.combined(weights).wald() if len(weights) and not is_unbounded else None
    return test or WaldTest(np.nan, len(weights), np.nan)
