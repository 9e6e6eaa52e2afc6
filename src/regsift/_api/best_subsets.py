"""The exact search over subsets of terms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

from regsift._api.inputs import ModelOptions, sample_of, takes_model_options
from regsift._options import one_of, require_between, require_whole
from regsift._search.dispersion import search_dispersion
from regsift._search.options import make_scope
from regsift._search.subsets.procedure import BestSubset
from regsift._selection.best_subsets import SubsetSelection
from regsift._stats.criteria import Criterion

MAX_NBEST = 1_000
# With no more terms than this, the best of every size costs little more than the best of all.
_EVERY_SIZE = 30


@takes_model_options
def best_subsets(
    data: Any,
    model: Any = None,
    *,
    criterion: Criterion | None = None,
    max_size: int | None = None,
    nbest: int = 1,
    each_size: bool | None = None,
    keep: Sequence[str] | None = None,
    hierarchy: bool = True,
    time_limit: float | None = 60.0,
    level: float = 0.95,
    **options: Unpack[ModelOptions],
) -> SubsetSelection:
    """Find the best models of each size, exactly, and choose among them by a criterion.

    `data`, `model` and the options of a model are as in `fit`.

    Args:
        criterion: What chooses among the sizes. The default is bic.
        max_size: The most terms in a model, counting those kept.
        nbest: How many models to list for each size, or in all.
        each_size: List every size, or only the criterion's best models, which is much faster. The
            default is every size, unless a criterion is given and there are over 30 terms.
        keep: Terms that are always in the model.
        hierarchy: An interaction or power needs its lower-order terms in the model.
        time_limit: After this many seconds, give the best found and say that it is not proved.
        level: The confidence level of the intervals.

    Example:
        >>> best = rs.best_subsets("examples/stores.csv", "Sales")
        >>> best.selected, best.proved
        (('Advertising', 'Retention', 'Promotion'), True)
    """
    require_whole(0, max_size=max_size)
    require_whole(1, MAX_NBEST, nbest=nbest)
    require_between(0, 1, ends=False, level=level)
    time_limit = None if time_limit == math.inf else time_limit
    require_between(0, math.inf, ends=False, time_limit=time_limit)
    criterion = one_of("criterion", criterion, Criterion)
    sample = sample_of(data, model, options)
    scope = make_scope(sample, sample.design.find(keep, "keep"), max_size, hierarchy=hierarchy)
    if each_size is None:
        each_size = criterion is None or len(scope) <= _EVERY_SIZE
    procedure = BestSubset(scope, criterion or "bic", time_limit)
    procedure.check(sample)
    procedure = replace(procedure, dispersion=search_dispersion(sample, scope))
    return SubsetSelection(sample, procedure, nbest, level, each_size=each_size)
