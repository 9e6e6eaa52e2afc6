"""Sharing R² among the terms."""

from __future__ import annotations

from typing import Any, Unpack

from regsift._analyses.importance.result import Importance, ImportanceMethod
from regsift._analyses.importance.view import ImportanceView
from regsift._api.inputs import (
    ModelOptions,
    sample_of,
    takes_model_options,
    was_selected,
)
from regsift._options import one_of, require_between, require_whole


@takes_model_options
def importance(
    data: Any,
    model: Any = None,
    *,
    method: ImportanceMethod = "shapley",
    orderings: int | None = None,
    repeats: int | None = None,
    level: float = 0.95,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Importance:
    """Share R² among the terms, with dominance, commonality and relative weights.

    `data`, `model` and the options of a model are as in `fit`.

    Args:
        method: Shapley shares, also called LMG, are exact up to 25 terms and sampled beyond. Ask
            for exact or sampled ones, or for Johnson's relative weights.
        orderings: How many orders of entry are sampled. The default suits the model's size.
        repeats: The number of bootstrap resamples for intervals, if any are wanted.
        level: The confidence level of the intervals.
        seed: Fixes the orderings and resamples.

    Example:
        >>> shares = rs.importance("examples/wheat.csv", "Yield").shares
        >>> max(shares, key=shares.get)
        'Heading'
    """
    method = one_of("method", method, ImportanceMethod) or "shapley"
    require_whole(4, 100_000, orderings=orderings)
    require_whole(20, 100_000, repeats=repeats or None)
    require_between(0, 1, ends=False, level=level)
    require_whole(0, seed=seed)
    return ImportanceView(
        sample_of(data, model, options),
        method,
        orderings=orderings,
        repeats=repeats or 0,
        level=level,
        seed=seed,
        after_selection=was_selected(data),
    )
