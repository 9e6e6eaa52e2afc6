"""How much more a chosen model errs on new cases than its own residuals suggest."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regsift._inference.reruns import LinearReruns
from regsift._model.fitting import fit_terms
from regsift._model.goodness import full_model_variance
from regsift._sample.sample import Sample
from regsift._search.fixed import Fixed
from regsift._search.procedure import Procedure

# With this many rows for each candidate, a search has little room to flatter itself.
_AMPLE_ROWS = 10
_WORK, _FEWEST_FOLDS = 3e8, 10


def variance_after_selection(
    sample: Sample, procedure: Procedure, chosen: Sequence[int], seed: int
) -> float:
    """The variance that, with that of the fitted mean, gives a new case's squared error.

    The usual one is right for a model fixed in advance. So it is scaled by the cross-validated
    error of the search over that of the chosen model, in the same folds. Where rows are ample or
    absent, the error of the model with every candidate stands for the search's.
    """
    fit, summary = fit_terms(sample, chosen), sample.summary
    if not fit.dispersion:
        return 0.0
    leverage = (fit.n - fit.df_resid) / fit.df_resid
    usual = fit.dispersion * (1 + leverage)
    if summary.rows is None or summary.n >= _AMPLE_ROWS * summary.width:
        variance, df = full_model_variance(summary)
        ratio = variance * summary.n / max(df, 1) / usual
    else:
        reruns = LinearReruns(sample, seed)
        folds = reruns.folds(max(int(_WORK / reruns.cost(procedure, len(chosen))), _FEWEST_FOLDS))
        fixed = Fixed(procedure.scope).keeping(chosen)
        searched, alone = (
            1 - reruns.cross_validate(p, folds, rounds=1) for p in (procedure, fixed)
        )
        ratio = searched[0] / alone[0]
    return float(fit.dispersion + usual * np.fmax(ratio - 1, 0))
