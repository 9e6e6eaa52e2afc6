"""What the public functions share: the options of a model, and the sample that they describe."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, TypeVar

import numpy as np

from regsift._covariance import ESTIMATORS, Robust
from regsift._families import FAMILIES, FamilyName
from regsift._model.fit import Fit
from regsift._model.fitting import fit_terms
from regsift._options import one_of, require_whole
from regsift._progress import watch_by_default
from regsift._report.progress_bars import terminal_watcher
from regsift._result import Result
from regsift._sample.omission import row_names
from regsift._sample.prepare import prepare
from regsift._sample.response import level_named
from regsift._sample.sample import Sample
from regsift._sample.specification import MOST_IMPUTATIONS, RELATIONS, Request
from regsift._selection.selection import Selection
from regsift._signatures import checked
from regsift._wording import listing, option, suggestion
from regsift.errors import OptionError

watch_by_default(terminal_watcher)

Function = TypeVar("Function", bound=Callable[..., Any])


class ModelOptions(TypedDict, total=False):
    """The options of every analysis that takes a model.

    Args:
        weights: Precision weights: a column, arithmetic such as 1/x, or a vector.
        frequencies: How many cases each row stands for: a column or a vector.
        family: The kind of response. With auto, one that has two levels is logistic.
        event: Which level of a yes/no response is modelled.
        trials: For a response that counts events, the column that has each row's trials.
        firth: Fit by Firth's penalised likelihood, for rare events and separation.
        offset: For a count or logistic model, a known part of the predictor, such as log(years).
        groups: A column whose value related rows share, such as a school or patient.
        time: A column that puts the rows in order, where neighbours may be related.
        robust: The kind of standard errors. HC0 to HC3 allow for unequal variance. With groups
            the default is CR2, and with time HAC. With none, they are the classical ones.
        impute: Keep incomplete rows, by multiple imputation. A number says how many imputations.
        omit_rows: Rows to leave out, as the table of unusual rows names them: by line in a file,
            and in a frame by position from 1, unless it has an index other than 0, 1, 2...
    """

    weights: Any
    frequencies: Any
    family: FamilyName
    event: Any
    trials: Any
    firth: bool
    offset: Any
    groups: Any
    time: Any
    robust: Robust | None
    impute: bool | int
    omit_rows: Sequence[str | int]


MODEL_OPTIONS = tuple(ModelOptions.__annotations__)


def takes_model_options(function: Function) -> Function:
    """List each of `ModelOptions` in the signature, for `help` and for the command line.

    The function's own options are `checked`.
    """
    signature, function = inspect.signature(function), checked(function)
    *own, rest = signature.parameters.values()
    shared = [
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=Request._field_defaults[name])
        for name in MODEL_OPTIONS
    ]
    more = [rest] if rest.annotation == "Any" else []
    function.__signature__ = signature.replace(parameters=[*own, *shared, *more])  # type: ignore[attr-defined]
    return function


def request_of(model: Any, options: Mapping[str, Any]) -> Request:
    """The model and its options, checked."""
    if not options:
        return Request(model)
    for name in options.keys() - Request._fields[1:]:
        raise OptionError(f"There is no option {option(name)}. {suggestion(name, MODEL_OPTIONS)}")
    request = Request(model, **options)
    for name in ("family", "robust"):
        if not isinstance(given := options.get(name), str | bool | None):
            raise OptionError(f"{option(name)} must be a name, not this {type(given).__name__}.")
    if not isinstance(request.impute, bool | np.bool_):
        require_whole(2, MOST_IMPUTATIONS, impute=request.impute)
    if not isinstance(request.firth, bool | np.bool_):
        raise OptionError(f"{option('firth')} must be True or False.")
    if request.groups is not None and request.time is not None:
        raise OptionError(
            f"Give {option('groups')} or {option('time')}, not both. Groups already allow for any "
            "relation among the rows of one group, over time too."
        )
    return request._replace(
        family=one_of("family", request.family or "auto", "auto", *FAMILIES),
        robust=one_of("robust", request.robust or None, *ESTIMATORS),
        omit_rows=row_names(request.omit_rows),
    )


def sample_of(data: Any, model: Any, options: Mapping[str, Any]) -> Sample:
    """The sample for `(data, model)`, or for a fit or selection given in their place."""
    if isinstance(data, Sample):
        return data
    if not isinstance(data, Fit | Selection):
        if isinstance(data, Result) and data.kind != "read":
            raise OptionError(
                "This result cannot stand for data. Give the data, a fit or a selection, such as "
                "a study's own 'selection'."
            )
        return prepare(data, request_of(model, options))
    sample = respecified(data.sample, model, options).restricted(data.chosen)
    return replace(sample, is_preselected=was_selected(data))


def fit_of(data: Any, model: Any, options: ModelOptions) -> Fit:
    """A fit that was given keeps its options, and is fitted again only for other errors."""
    if not isinstance(data, Fit | Selection):
        return fit_terms(sample_of(data, model, options))
    fit = data if isinstance(data, Fit) else data.fit
    sample = respecified(fit.sample, model, options)
    return fit if sample is fit.sample else fit_terms(sample, fit.chosen, fit.options)


def respecified(sample: Sample, model: Any, options: Mapping[str, Any]) -> Sample:
    """The sample of a fit or selection, of which only the kind of errors can be changed."""
    request = request_of(model, options)
    fixed = [role for role in request.roles() if role not in RELATIONS]
    if fixed := fixed + ["family"] * (request.family not in ("auto", sample.family.name)):
        given = listing("another model" if role == "response" else option(role) for role in fixed)
        raise OptionError(
            f"A fit or selection brings its own model, weights and family. For {given}, give the "
            "data again."
        )
    if request.event is not None and level_named(str(request.event), sample.spec.levels) != 1:
        raise OptionError(f"For another {option('event')}, give the data again, not a fit.")
    if "firth" in options and request.firth != sample.spec.firth:
        raise OptionError(f"To change {option('firth')}, give the data again, not a fit.")
    if request.omit_rows and set(request.omit_rows) != set(sample.audit.omitted):
        raise OptionError(f"For {option('omit_rows')}, give the data again, not a fit.")
    if request.impute and not sample.imputed and sample.complete_for:
        raise OptionError(f"For {option('impute')}, give the data again, not a fit.")
    if sample.imputed and (request.roles() or request.impute not in (False, True)):
        raise OptionError(
            f"These imputations are already made. For others, or for {option('groups')} or "
            f"{option('time')}, which they must allow for, give the data again."
        )
    return sample.with_errors(request.robust, request.groups, request.time)


def was_selected(data: Any) -> bool:
    """Whether `data` is a selection, or the fit of terms that were selected from its own rows."""
    fit = data.fit if isinstance(data, Selection) else data
    return isinstance(fit, Fit) and fit.after_selection
