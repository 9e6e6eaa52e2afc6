"""The columns and notes that tables of estimates share."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from regsift._arrays import Floats
from regsift._covariance.estimates import Estimates
from regsift._covariance.estimator import Estimator
from regsift._report.document import Column
from regsift._stats import multiplicity

CoefficientAdjustment: TypeAlias = multiplicity.Adjustment | Literal["scheffe"]


def inference_columns(estimates: Estimates, p: Floats) -> list[Column]:
    """The standard error, the t or z, the df if each estimate has its own, and the p-value."""
    df = [Column("df", "df", estimates.df, "statistic")] if np.ndim(estimates.df) else []
    return [
        Column("se", "SE", estimates.errors),
        Column(estimates.statistic, estimates.statistic, estimates.t, "statistic"),
        *df,
        Column("p", "p", p, "p"),
    ]


def adjusted_columns(p: Floats, slopes: int, adjust: CoefficientAdjustment | None) -> list[Column]:
    """The p-values of the last so many coefficients, corrected for their number if asked."""
    if not adjust or adjust == "scheffe":
        return []
    first = len(p) - slopes
    values = np.append(np.full(first, np.nan), multiplicity.adjusted(p[first:], adjust))
    return [Column("p_adjusted", f"p ({multiplicity.LABELS[adjust]})", values, "p")]


def interval_columns(
    level: float, low: Floats, high: Floats, *, detail: bool = False
) -> list[Column]:
    """The two ends of each interval."""
    ends = {"low": low, "high": high}
    return [Column(key, f"{100 * level:g}% {key}", end, detail=detail) for key, end in ends.items()]


def note(
    estimates: Estimates, estimator: Estimator, *, is_scheffe: bool, after_selection: bool
) -> str:
    """What a reader must know of the errors and intervals."""
    lacks_df = bool(np.isnan(estimates.df).any())
    notes = [
        "Scheffé intervals hold for all combinations of the slopes at once." * is_scheffe,
        estimator.note(estimates.covariance),
        "A coefficient that rests on single groups has no test or interval." * lacks_df,
        "These figures ignore selection: they flatter the chosen terms." * after_selection,
    ]
    return " ".join(filter(None, notes))
