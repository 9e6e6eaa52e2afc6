"""Shrinking coefficients by a penalty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from regsift._analyses.penalised.result import Penalised
from regsift._analyses.penalised.view import LassoView, RidgeView
from regsift._api.inputs import ModelOptions, request_of, sample_of, takes_model_options
from regsift._api.validate import MAX_FOLDS
from regsift._model.fitting import fit_terms
from regsift._options import require_between, require_whole
from regsift._search.options import make_scope
from regsift._search.penalised.problem import PenalisedProblem
from regsift._wording import count, listing, option
from regsift.errors import ModelError, OptionError

# With this many rows a column, a family's shape is the full model's. Otherwise it is the null's.
_ROWS_FOR_SHAPE = 5
FOLDS = 10
_REFUSED = {
    "robust": "a penalised fit has no standard errors",
    "firth": "the penalty already keeps every coefficient finite",
}


@takes_model_options
def lasso(
    data: Any,
    model: Any = None,
    *,
    mix: float = 1.0,
    penalty: float | None = None,
    keep: Sequence[str] | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Penalised:
    """Shrink the coefficients, some of them to zero, by as much as predicts best.

    `data`, `model` and the options of a model are as in `fit`.

    Args:
        mix: The lasso's share of the penalty, which is glmnet's alpha. Below 1, the elastic net.
        penalty: glmnet's lambda. The default is the one that predicts held-out cases best.
        keep: Terms that are always in the model, and are not shrunk.
        folds: The number of folds in cross-validation.
        seed: Another seed gives other folds.

    Example:
        >>> rs.lasso("examples/stores.csv", "Sales", penalty=20).selected
        ('Advertising', 'Size', 'Retention', 'Promotion')
    """
    require_between(0, 1, mix=mix)
    return LassoView(
        _problem(data, model, mix, penalty, keep, folds, seed, options), penalty, folds, seed
    )


@takes_model_options
def ridge(
    data: Any,
    model: Any = None,
    *,
    penalty: float | None = None,
    keep: Sequence[str] | None = None,
    folds: int = FOLDS,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Penalised:
    """Keep every term, and shrink the coefficients by as much as predicts best.

    `data`, `model` and the options of a model are as in `fit`.

    Args:
        penalty: glmnet's lambda. The default is the one that predicts held-out cases best.
        keep: Terms that are not shrunk.
        folds: The number of folds in cross-validation.
        seed: Another seed gives other folds.

    Example:
        >>> len(rs.ridge("examples/stores.csv", "Sales").selected)
        5
    """
    return RidgeView(
        _problem(data, model, 0.0, penalty, keep, folds, seed, options), penalty, folds, seed
    )


def _problem(
    data: Any,
    model: Any,
    mix: float,
    penalty: float | None,
    keep: Sequence[str] | None,
    folds: int,
    seed: int,
    options: ModelOptions,
) -> PenalisedProblem:
    if penalty is not None and not 0 <= penalty < 1e100:
        raise OptionError(f"{option('penalty', penalty)} must be 0 or a positive number.")
    require_whole(2, MAX_FOLDS, folds=folds)
    require_whole(0, seed=seed)
    request = request_of(model, options)
    for name, reason in _REFUSED.items():
        if getattr(request, name) not in (None, False, "none"):
            raise OptionError(f"Leave out {option(name)}: {reason}.")
    sample = sample_of(data, model, options)
    if sample.stacked.summary.rows is None and (folds, seed) != (FOLDS, 0):
        raise OptionError(
            f"Leave out {option('folds')} and {option('seed')}: a correlation matrix has no rows "
            "to hold out."
        )
    scope = make_scope(sample, sample.design.find(keep, "keep"))
    if not scope.has_choice:
        raise ModelError("The model has no terms to shrink. Run fit.")
    free = range(len(scope)) if penalty == 0 else scope.keep
    if len(sample.design.columns_of(free)) + sample.design.intercept >= sample.n:
        raise ModelError(
            f"Too few rows: {count(sample.n, 'row')} cannot give so many coefficients with no "
            f"penalty on them. Give a {option('penalty')} above 0, or keep fewer terms."
        )
    if penalty == 0 and (separating := fit_terms(sample).separating):
        raise ModelError(
            f"With no penalty, separation leaves {listing(separating)} with no finite estimate. "
            f"Give a {option('penalty')} above 0."
        )
    if sample.family.has_shape and sample.n >= _ROWS_FOR_SHAPE * sample.summary.width:
        sample = fit_terms(sample).sample
    return PenalisedProblem(sample, float(mix), scope.keep)
