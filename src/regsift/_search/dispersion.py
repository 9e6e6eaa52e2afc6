"""The dispersion that makes a search of counts or shares a quasi-likelihood one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regsift._model.fitting import fit_terms
from regsift._model.generalised import GeneralisedFit
from regsift._sample.sample import Sample
from regsift._search.batches import problems_of
from regsift._search.scope import Scope
from regsift._search.stepwise import Stepwise

_MOST_COLUMNS_PER_ROW = 0.75


def search_dispersion(sample: Sample, scope: Scope) -> float:
    """That of the model with every candidate (Burnham and Anderson 2002), if it is clearly over 1.

    Where that model leaves few df, the one that QBIC chooses stands in for it.
    """
    family = sample.family
    if not family.can_be_overdispersed or family.has_shape or sample.spec.robust == "none":
        return 1.0
    sample = sample.stacked.in_memory(f"Comparing {family.adjective} models")
    if sample.summary.width < _MOST_COLUMNS_PER_ROW * sample.n:
        return _dispersion(sample, range(len(scope)))
    first = _dispersion(sample, scope.keep)
    pilot = Stepwise(scope, "forward", "bic", start=scope.keep, dispersion=first)
    return _dispersion(sample, np.flatnonzero(pilot.select(problems_of(sample))[0]).tolist())


def _dispersion(sample: Sample, terms: Sequence[int]) -> float:
    fit = fit_terms(sample, terms)
    assert isinstance(fit, GeneralisedFit)
    return (fit.overdispersion or 1.0) if fit.is_overdispersed else 1.0
