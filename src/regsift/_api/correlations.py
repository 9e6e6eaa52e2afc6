"""Correlations, and p-values corrected for their number."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from regsift._analyses.correlation.partial import CorrelationMethod
from regsift._analyses.correlation.result import CorrelationMatrix
from regsift._analyses.correlation.variables import Variables, of_list, of_model
from regsift._analyses.correlation.view import CorrelationMatrixView
from regsift._api.inputs import request_of, sample_of
from regsift._covariance import Robust
from regsift._model.fit import Fit
from regsift._options import one_of, require_between
from regsift._selection.selection import Selection
from regsift._signatures import checked
from regsift._stats.multiplicity import Adjustment, adjusted
from regsift.errors import DataError


@checked
def correlations(
    data: Any,
    columns: Any = None,
    *,
    given: Sequence[str] | None = None,
    method: CorrelationMethod = "pearson",
    adjust: Adjustment | Literal["fdr"] | None = None,
    level: float = 0.95,
    weights: Any = None,
    frequencies: Any = None,
    groups: Any = None,
    time: Any = None,
    robust: Robust | None = None,
    impute: bool | int = False,
    omit_rows: Sequence[str | int] = (),
) -> CorrelationMatrix:
    """Correlate columns, with tests and intervals, holding any covariables fixed.

    `data`, and the options from `weights` on, are as in `fit`.

    Args:
        columns: A list of names; the default is all columns. A formula, or a response's name, also
            sets each predictor alone beside the model that has them all.
        given: Covariables to hold fixed, which may be factors. This gives partial correlations.
        method: Correlate the values, or their ranks.
        adjust: Correct the p-values for the number of pairs.
        level: The confidence level of the intervals.

    Example:
        >>> result = rs.correlations("examples/stores.csv", ["Sales", "Size"], given=["Promotion"])
        >>> result.pairs.select("a", "b", "df").row(0)
        ('Sales', 'Size', 38)
    """
    require_between(0, 1, ends=False, level=level)
    method, correction = one_of("method", method, CorrelationMethod), _adjustment("adjust", adjust)
    covariables = [given] if isinstance(given, str) else [] if given is None else [*map(str, given)]
    options = {"weights": weights, "frequencies": frequencies, "omit_rows": omit_rows}
    options |= {"groups": groups, "time": time, "robust": robust, "impute": impute}
    request = request_of(columns, options | {"family": "gaussian"})
    if isinstance(data, Fit | Selection):
        sample = sample_of(data, columns, options)
        variables = Variables(sample, sample.design.find(covariables, "given"))
    elif columns is None or _is_list_of_names(columns):
        variables = of_list(data, None if columns is None else [*columns], request, covariables)
    else:
        variables = of_model(data, request, covariables)
    return CorrelationMatrixView(*variables, method=method, adjust=correction, level=level)


def _is_list_of_names(columns: Any) -> bool:
    listed = np.iterable(columns) and not isinstance(columns, str)
    return listed and all(isinstance(name, str) for name in columns)


@checked
def adjust_p(p: Any, method: Adjustment | Literal["fdr"] = "holm") -> Any:
    """Correct p-values for their number. A missing one stays missing, and is not counted.

    Args:
        p: A sequence, which gives an array, or a mapping such as `fit.p`, which gives a mapping.
        method: Bonferroni, Holm and Hochberg limit the chance of any false alarm. BH (or fdr)
            and BY limit the share of false ones among the discoveries.

    Example:
        >>> rs.adjust_p([0.01, 0.02, 0.04], "holm").tolist()
        [0.03, 0.04, 0.04]
    """
    correction = _adjustment("method", method) or "holm"
    if isinstance(p, Mapping):
        return dict(zip(p, adjust_p(list(p.values()), correction).tolist(), strict=True))
    try:
        values = np.asarray(p, dtype=float)
    except (TypeError, ValueError):
        raise DataError("p-values must be numbers, with None or NaN for a missing one.") from None
    if len(impossible := values[(values < 0) | (values > 1)]):
        raise DataError(f"A p-value must be between 0 and 1, and {impossible[0]:g} is not.")
    return adjusted(values.ravel(), correction).reshape(values.shape)


def _adjustment(name: str, value: Any) -> Adjustment | None:
    chosen = one_of(name, value, Adjustment, "fdr")
    correction: Adjustment | None = "bh" if chosen == "fdr" else chosen
    return correction
