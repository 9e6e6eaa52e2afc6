"""Looking closely at one model: its residuals, and its surface."""

from __future__ import annotations

from typing import Any, Unpack

from regsift._analyses.diagnostics.result import Diagnosis
from regsift._analyses.diagnostics.view import DiagnosisView
from regsift._analyses.surface.result import Surface
from regsift._analyses.surface.view import SurfaceView
from regsift._api.inputs import ModelOptions, fit_of, takes_model_options
from regsift._io.large import is_large
from regsift._io.load import load
from regsift._result import Result


@takes_model_options
def diagnose(
    data: Any,
    model: Any = None,
    **options: Unpack[ModelOptions],
) -> Diagnosis:
    """Check a model's assumptions, and find the rows that matter most to it.

    Give a fit or selection, or else `data`, `model` and the options as in `fit`.

    Example:
        >>> checked = rs.diagnose(rs.fit("examples/stores.csv", "Sales"))
        >>> checked.rows.select("row", "label").row(0)
        (2, 'S01')
    """
    if not (isinstance(data, Result) or is_large(data)):
        # Every column is read, as the one that names the rows is seldom in the model.
        data = load(data)
    return DiagnosisView(fit_of(data, model, options))


@takes_model_options
def surface(
    data: Any,
    model: Any = None,
    **options: Unpack[ModelOptions],
) -> Surface:
    """Find the peak, pit, saddle or ridge of a model such as "y ~ quadratic(a, b)".

    Give a fit or selection, or else `data`, `model` and the options as in `fit`.

    Example:
        >>> runs = {"dose": [1, 2, 3, 4, 5], "growth": [2.0, 5.1, 6.0, 5.1, 2.0]}
        >>> found = rs.surface(runs, "growth ~ quadratic(dose)")
        >>> found.shape, round(found.point["dose"], 2)
        ('peak', 3.0)
    """
    return SurfaceView(fit_of(data, model, options))
