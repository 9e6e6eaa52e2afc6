"""Models side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

from regsift._analyses.compare.change import difference
from regsift._analyses.compare.view import ComparisonView
from regsift._analyses.penalised.result import Penalised
from regsift._api.inputs import ModelOptions, fit_of, sample_of, takes_model_options
from regsift._formula.design import Design, make_design
from regsift._formula.terms import label
from regsift._model.fit import Fit, FitOptions
from regsift._model.fitting import fit_terms
from regsift._options import require_between
from regsift._result import Result
from regsift._sample.sample import Sample
from regsift._selection.selection import Selection
from regsift._selection.stepwise import StepwiseSelection
from regsift._wording import count, option
from regsift.errors import OptionError


@takes_model_options
def compare(
    data: Any,
    *models: Any,
    names: Sequence[str] | None = None,
    level: float | None = None,
    **options: Unpack[ModelOptions],
) -> ComparisonView:
    """Set models side by side, as a journal prints them, and test each against the one before.

    Give fits or selections; or one selection with blocks; or data and formulas, which are fitted
    to the rows that they all can use. The options of a model are as in `fit`.

    Args:
        data: The first fit or selection, or else the data.
        models: More fits or selections, or else formulas. One such as "+ x" adds to the one before.
        names: A heading for each model.
        level: The confidence level of the intervals. The default is each fit's own, or 0.95.

    Example:
        >>> result = rs.compare("examples/stores.csv", "Sales ~ Size", "+ Advertising")
        >>> result.models["df"].to_list()
        [None, 1]
    """
    require_between(0, 1, ends=False, level=level)
    given = [_own_model(each) for each in (data, *models)]
    fitted = [isinstance(each, Fit | Selection) for each in given]
    if any(fitted) and not all(fitted):
        raise OptionError("Give only fits and selections, or else the data and then formulas.")
    notes: list[str] = []
    if not any(fitted):
        fits, notes = _of_formulas(data, models or [None], options)
    elif isinstance(alone := given[0], StepwiseSelection) and alone.entered_blocks and not models:
        fits = [fit_of(fit, None, options) for fit in _of_blocks(alone)]
    else:
        fits = [fit_of(each, None, options) for each in given]
    if level is not None:
        fits = [fit_terms(f.sample, f.chosen, f.options._replace(level=level)) for f in fits]
    result = ComparisonView(fits, _headings(names, len(fits)), notes)
    # Errors that these rows cannot give are refused now, and not when they are first read.
    result.tabulate("coefficients")
    return result


def _own_model(given: Any) -> Any:
    """A study or validation stands for its selection."""
    if isinstance(given, Penalised):
        raise OptionError(
            "Shrunk coefficients have no standard errors or tests, so a lasso or ridge cannot be "
            "compared in this way. Compare its cv_r2 with that of validate."
        )
    own = getattr(given, "selection", None) if isinstance(given, Result) else None
    return own if isinstance(own, Selection) else given


def _headings(names: Sequence[str] | None, wanted: int) -> list[str]:
    if names is None:
        return [f"Model {at}" for at in range(1, wanted + 1)]
    found = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(found) != wanted or len(set(found)) < wanted:
        raise OptionError(
            f"{option('names')} needs {count(wanted, 'different name')}, one for each model."
        )
    return found


def _of_blocks(selection: StepwiseSelection) -> list[Fit]:
    """The model after each block, and then any that a search went on to."""
    sample, (kept, *stages) = selection.sample, selection.stages
    options = FitOptions(selection.level, after_selection=sample.is_preselected)
    fits = [fit_terms(sample, sorted(terms), options) for terms in [kept] * bool(kept) + stages]
    return fits + [selection.fit] * (set(selection.chosen) != set(stages[-1]))


def _of_formulas(
    data: Any, models: Sequence[Any], options: ModelOptions
) -> tuple[list[Fit], list[str]]:
    samples: list[Sample] = []
    for model in models:
        if samples and isinstance(model, str) and model.lstrip().startswith("+"):
            model = f"{_formula(samples[-1].design)} {model}"
        samples.append(sample_of(data, model, options))
    designs = [sample.design for sample in samples]
    is_alike = len({(design.response, design.intercept) for design in designs}) == 1
    is_named = all(isinstance(model, str) for model in models)
    if is_alike and is_named and any(difference(samples[0], other) for other in samples[1:]):
        extra = "".join(
            f" + {label(t, ticks=True)}" for design in designs[1:] for t in design.terms
        )
        whole = sample_of(data, _formula(designs[0]) + extra, options)
        within = [_terms_within(whole.design, design) for design in designs]
        if None not in within:
            note = f"Fitted every model to the {count(whole.audit.used, 'row')} that all can use."
            return [fit_terms(whole, terms) for terms in within], [note]
    return [fit_terms(sample) for sample in samples], []


def _formula(design: Design) -> str:
    return design.formula(range(len(design.terms)))


def _terms_within(whole: Design, part: Design) -> list[int] | None:
    """Where its terms are in the whole, unless a factor is coded otherwise there."""
    places = {frozenset(term): at for at, term in enumerate(whole.terms)}
    terms = [places[frozenset(term)] for term in part.terms]
    own = make_design(part.response, part.terms, whole.levels, intercept=part.intercept).recipes
    is_same = {*map(frozenset, own)} == {*map(frozenset, whole.subset(terms).recipes)}
    return terms if is_same else None
