"""Checking a selection."""

from __future__ import annotations

from typing import Any

from regsift._analyses.validation.view import ValidationView
from regsift._api.inputs import MODEL_OPTIONS, respecified, sample_of, takes_model_options
from regsift._api.methods import Method, refuse_search_options, select
from regsift._inference.reruns import reruns_of
from regsift._model.fit import Fit
from regsift._options import require_whole
from regsift._selection.selection import Selection
from regsift.errors import OptionError

MAX_REPEATS, MAX_FOLDS = 100_000, 5_000


@takes_model_options
def validate(
    data: Any,
    model: Any = None,
    *,
    method: Method = "stepwise",
    repeats: int = 1000,
    folds: int = 10,
    new: Any = None,
    seed: int = 0,
    **options: Any,
) -> ValidationView:
    """Rerun a selection on noise, in folds and on resamples, to see how far it can be trusted.

    `data` is a selection. Or give data and a model, with a `method` and that method's `options`.
    A fit is validated as a model that was fixed in advance.

    Args:
        method: How terms are chosen.
        repeats: The number of bootstrap resamples, and of runs on noise.
        folds: The number of folds in cross-validation.
        new: New rows with their responses, to confirm the model on.
        seed: Another seed gives other folds and resamples.

    Example:
        >>> checked = rs.validate(rs.stepwise("examples/stores.csv", "Sales"))
        >>> round(checked.cv_r2, 1), checked.noise_p < 0.01
        (0.9, True)
    """
    require_whole(20, MAX_REPEATS, repeats=repeats)
    require_whole(2, MAX_FOLDS, folds=folds)
    require_whole(0, seed=seed)
    of_model = {name: options.pop(name) for name in MODEL_OPTIONS if name in options}
    if isinstance(data, Selection | Fit):
        refuse_search_options(options, method)
    if isinstance(data, Fit) and data.after_selection:
        raise OptionError("These terms were selected: give the selection, so that it can be rerun.")
    if isinstance(data, Fit):
        data = select(data, None, "forward", {"keep": "."})
    if isinstance(data, Selection):
        selection = data.rerun_with(respecified(data.sample, model, of_model), data.seed)
    else:
        sample = sample_of(data, model, of_model)
        selection = select(sample, None, method, options)
    return ValidationView(selection, reruns_of(selection.fit.sample, seed), repeats, folds, new)
