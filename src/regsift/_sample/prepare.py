"""The door: data of any kind and a request become a `Sample`.

Here it is decided whether the rows are held, streamed, or absent as in a correlation matrix.
Held and streamed rows differ only in when they are reduced: after the design is fixed, or before.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from regsift._arrays import Ints
from regsift._families import family_named
from regsift._formula.columns import Columns
from regsift._formula.design import MAX_COLUMNS, Design, make_design
from regsift._formula.fingerprint import Fingerprint
from regsift._formula.syntax import Expression, columns_in, spell
from regsift._formula.terms import Term, label, learners_in, variables_in
from regsift._io.correlations import Correlations, undeclared_matrix
from regsift._io.dataset import Dataset, Values
from regsift._io.large import is_large, stream_of
from regsift._io.load import column_values, load
from regsift._io.snapshot import are_equal, copied
from regsift._linalg.moments import Moments, NotFiniteError
from regsift._linalg.summary import Summary
from regsift._sample.audit import Audit, require_rows
from regsift._sample.binding import Binding, bind, bind_columns
from regsift._sample.bookkeeping import codes_in
from regsift._sample.completed import imputed_sample, roughly_filled, with_columns
from regsift._sample.first_pass import TooWide, first_pass
from regsift._sample.learning import OneBatch, learn
from regsift._sample.omission import require_found
from regsift._sample.plan import Plan, make_plan, revised
from regsift._sample.related import carried
from regsift._sample.response import coded, response_notes, specify
from regsift._sample.sample import WIDE_COLUMNS, Sample, summarise
from regsift._sample.specification import Request, Specification
from regsift._sample.stream import StreamedRows
from regsift._wording import listing, option
from regsift.errors import DataError, ModelError, OptionError

if TYPE_CHECKING:
    from regsift._io.stream import Stream


def prepare(data: Any, request: Request) -> Sample:
    """Read the data, fix the rows and reduce them."""
    try:
        if not isinstance(data, np.ndarray) and is_large(data):
            return _from_large(stream_of(data), request)
        source = load(data, request.wanted())
        if isinstance(source, Correlations):
            return _from_correlations(source, request)
        request = _by_name(request, source)
        if not request.has_vectors() and (warning := undeclared_matrix(source)):
            raise DataError(warning)
        make = _with_imputations if request.impute else _from_dataset
        return make(source, _plan(request, source))
    except NotFiniteError:
        raise DataError("Some values are too large to square (over 1e150). Rescale them.") from None


def with_candidates(
    dataset: Dataset, request: Request, terms: Sequence[Term], notes: Sequence[str]
) -> Sample:
    """As `prepare`, with these terms for the dot, and these notes on what they leave out."""
    plan = _plan(_by_name(request, dataset), dataset).with_terms(terms)
    return _from_dataset(dataset, plan._replace(left_out=notes, is_settled=True))


def _by_name(request: Request, dataset: Dataset) -> Request:
    """A series that is a column of the data, value for value, is that column."""
    names: dict[str, Any] = {}
    for role, vector in request.roles().items():
        name = getattr(vector, "name", None)
        if isinstance(name, str) and name in dataset.columns:
            with suppress(DataError):
                if are_equal(column_values(vector), dataset.column(name)):
                    names["model" if role == "response" else role] = name
    return request._replace(**names)


def _plan(request: Request, dataset: Dataset) -> Plan:
    """The file's case weight gives the frequencies, unless the user has put it to use."""
    weight = dataset.case_weight
    is_taken = isinstance(request.weights, str) and request.weights == weight
    if weight and request.frequencies is None and not is_taken:
        request = request._replace(frequencies=weight)
    return make_plan(request, dataset.columns, dataset.labels, codes_in(dataset))


def _from_large(stream: Stream, request: Request) -> Sample:
    """Streamed if the model allows it, and otherwise loaded if the rows will fit."""
    if request.impute:
        raise ModelError(
            f"{option('impute')} needs the rows in memory, and these are streamed. Read the "
            "columns that you need into a data frame, and give that."
        )
    if request.has_vectors():
        purpose = "A response, weight or group given as a vector, and not as a column's name,"
    else:
        head = stream.head(request.wanted())
        try:
            return _from_stream(stream, _plan(request, head))
        except TooWide:
            purpose = f"A model with more columns than rows, or over {MAX_COLUMNS:,} of them,"
    return prepare(stream.whole(request.wanted(), purpose), request)


def _from_dataset(dataset: Dataset, plan: Plan) -> Sample:
    plan = learn(plan, OneBatch(dataset))
    binding = bind(plan, dataset)

    def reduced(used: Ints | None, audit: Audit) -> Sample:
        if audit.missing and (other := revised(plan, dataset, audit)) is not None:
            return _from_dataset(dataset, other)
        sample = _reduced(binding, used, audit)
        if audit.missing.keys() <= audit.needed:
            return sample
        return replace(sample, complete_for=partial(_complete_for, dataset, plan))

    return binding.over_usable_rows(reduced)


def _complete_for(dataset: Dataset, plan: Plan, design: Design) -> Sample:
    """The design's terms, with their transforms as learnt, over all the rows that have them."""
    binding = bind(plan.with_terms(design.terms)._replace(learnt=design.learnt), dataset)
    return _reduced(binding, *binding.usable_rows())


def _with_imputations(dataset: Dataset, plan: Plan) -> Sample:
    """Rows that lack only predictors are kept. One with no response is no evidence of a slope."""
    if "frequencies" in plan.roles:
        raise OptionError(
            f"{option('impute')} cannot be used with {option('frequencies')}, since each case "
            "needs values of its own. Give a row for each case."
        )
    if (other := revised(plan, dataset, bind_columns(plan, dataset).usable_rows()[1])) is not None:
        return _with_imputations(dataset, other)
    used, audit = bind_columns(plan.with_terms([]), dataset).usable_rows()
    require_rows(audit)
    used = np.arange(dataset.n_rows) if used is None else used
    raw = {name: copied(dataset.column(name)) for name in plan.columns()}
    filled = {name: roughly_filled(name, values, used) for name, values in raw.items()}
    if all(filled[name] is values for name, values in raw.items()):
        sample = _from_dataset(dataset, plan)
        return replace(
            sample, notes=(*sample.notes, "No predictor has a gap, so none was imputed.")
        )
    observed, rough = (with_columns(dataset, own) for own in (raw, filled))
    binding = bind(plan := learn(plan, OneBatch(rough)), rough)
    sample = _reduced(binding, binding.usable_rows()[0], audit)
    predictors = {name: raw[name] for name in plan._replace(roles={}).columns()}
    sample = imputed_sample(sample, predictors, plan.request.impute)
    return replace(sample, complete_for=partial(_complete_for, observed, plan))


def _reduced(binding: Binding, used: Ints | None, audit: Audit) -> Sample:
    plan, dataset = binding.plan, binding.dataset
    response = binding.roles["response"]
    design, spec = _model(plan, dataset, audit, binding.levels(used), response, used)
    weighting = binding.weighting(used)
    related = carried(binding.roles, used)
    columns = Columns(design, binding.values, coded(response, spec), used, *weighting, **related)
    notes = _notes(dataset, plan, audit, spec, response, used)
    summary = summarise(columns.holding())
    if dataset.lender is not None:
        columns = replace(columns, fingerprint=Fingerprint(design, summary))
        summary.rows = columns
    return _sample(design, summary, audit, spec, notes, dataset, columns)


def _from_stream(stream: Stream, plan: Plan) -> Sample:
    plan = learn(plan, stream)
    found, subsampler = first_pass(stream, plan)
    outline = replace(stream.outline, flavour=stream.flavour)
    if (other := revised(plan, outline, found.audit)) is not None:
        return _from_stream(stream, other)
    audit, response = found.whole_audit(plan, outline), found.response(plan, outline)
    design, spec = _model(plan, outline, audit, found.levels(outline), response, None)
    if len(design.recipes) > max(WIDE_COLUMNS, audit.used - 1):
        raise TooWide
    rows = StreamedRows(stream, plan, design, spec, audit, outline, subsampler)
    summary = Summary(found.moments_of(design, spec), rows, intercept=design.intercept)
    notes = _notes(outline, plan, audit, spec, response, None)
    return _sample(design, summary, audit, spec, notes, outline, rows)


def _model(
    plan: Plan,
    source: Dataset,
    audit: Audit,
    levels: Mapping[Expression, tuple[str, ...]],
    response: Values,
    used: Ints | None,
) -> tuple[Design, Specification]:
    """The columns and the family, from what the rows in use have shown."""
    require_found(plan.request.omit_rows, audit)
    require_rows(audit)
    reading = source.conventions
    reading = reading.only(plan.columns()) if reading.columns else reading
    spec = specify(plan, response, used)._replace(
        is_response_loose=plan.is_response_loose, reading=reading
    )
    design = make_design(
        plan.roles["response"],
        plan.terms,
        levels,
        intercept=plan.intercept,
        plain=plan.is_plain and not levels,
        learnt=plan.learnt,
    )
    return design, spec


def _notes(
    source: Dataset,
    plan: Plan,
    audit: Audit,
    spec: Specification,
    response: Values,
    used: Ints | None,
) -> tuple[str, ...]:
    """Each choice that was made on the way."""
    return (
        *source.notes,
        *_weight_notes(source.case_weight, plan),
        *plan.left_out,
        *([audit.sentence()] if audit.used < audit.read else []),
        *plan.transform_notes(),
        *response_notes(spec, plan.request.family, response, used),
    )


def _weight_notes(weight: str | None, plan: Plan) -> list[str]:
    if weight is None or plan.roles.get("frequencies") != weight:
        return []
    return [
        f"The file declares {weight} as its case weight, so each row counts as that many cases. "
        f"Reading it with {option('unweighted', True)} counts each row once."
    ]


def _sample(
    design: Design,
    summary: Summary,
    audit: Audit,
    spec: Specification,
    notes: tuple[str, ...],
    source: Dataset,
    rows: Columns | StreamedRows,
) -> Sample:
    _require_variation(design, summary)
    _require_like_scales(design, summary)
    common = (design, summary, audit, spec, source.name, notes, source.flavour)
    if isinstance(rows, StreamedRows):
        return Sample(*common, streamed=rows, variable_labels=source.variable_labels)
    return Sample(*common, dataset=source, columns=rows, variable_labels=source.variable_labels)


def _require_variation(design: Design, summary: Summary) -> None:
    """Refuse a response that leaves nothing to explain, and values whose squares underflow."""
    if summary.varies.all():
        return
    size = np.abs(summary.means[~summary.varies])
    if np.any((size > 0) & (size < 1e-140)):
        raise DataError("Some values are too small to square (under 1e-140). Rescale them.")
    if not summary.varies[-1]:
        raise DataError(
            f"The response '{spell(design.response)}' has the same value in every row used, so "
            "there is nothing to explain."
        )


def _require_like_scales(design: Design, summary: Summary) -> None:
    """A slope's variance is the square of such a ratio, and must neither overflow nor underflow."""
    if not 1e-100 < summary.weight / summary.n < 1e100 or (least := summary.scale.min()) < 1e-145:
        raise DataError("The weights or values are too large or small to square. Rescale them.")
    if summary.scale.max() * 1e-120 < least:
        return
    apart = np.abs(np.log10(summary.scale) - np.log10(summary.scale[-1])) * summary.varies
    if apart.max() > 120:
        raise DataError(
            f"'{design.column_names[apart.argmax()]}' and '{spell(design.response)}' differ in "
            f"size by a factor of 1e{apart.max():.0f}, too much to compute with. Rescale them."
        )


def _from_correlations(source: Correlations, request: Request) -> Sample:
    plan = make_plan(request, source.names, {})
    target = plan.roles["response"]
    spec = Specification(plan.roles, family_named(request.family), robust=request.robust)
    variables = [target, *variables_in(plan.terms)]
    needing_rows = [
        *(f"the {role}" for role in plan.roles if role != "response" or plan.vectors),
        *(label(term) for term in plan.terms if len(term) > 1),
        *map(spell, learners_in(plan.transforms)),
        *(spell(v) for v in variables if columns_in(v) != [v] and not learners_in([v])),
        *([option("impute")] if request.impute else []),
        *([] if request.event is None else [option("event")]),
        *([option("omit_rows")] if request.omit_rows else []),
        *([option("firth")] if request.firth else []),
        *([] if spec.family.is_linear else [f"the {request.family} family"]),
        *([f"{spec.robust} errors"] if spec.estimator.is_robust else []),
    ]
    if needing_rows:
        raise ModelError(
            f"A correlation matrix has no rows, which {listing(needing_rows)} would need. "
            "Use its variables as they stand, or give the data file."
        )
    has_means = source.means is not None and source.sds is not None
    if not (plan.intercept or has_means):
        raise ModelError("A model without an intercept needs the variables' means and SDs.")
    design = make_design(target, plan.terms, {}, intercept=plan.intercept)
    position = {name: at for at, name in enumerate(source.names)}
    chosen = np.array([position[name] for name in (*design.column_names, spell(target))])
    sds = np.ones(len(position)) if source.sds is None else np.asarray(source.sds, dtype=float)
    means = np.asarray(source.means, dtype=float) if has_means else np.zeros(len(sds))
    cross = source.matrix * np.outer(sds, sds) * (source.n - 1)
    moments = Moments(float(source.n), float(source.n), 0.0, means, np.zeros(len(sds)), cross)
    summary = Summary(moments.subset(chosen), None, intercept=plan.intercept)
    notes = list(source.notes)
    if source.sds is None:
        notes.append("Without SDs the coefficients are standardised, and there is no intercept.")
    elif not has_means:
        notes.append("Without means there is no intercept.")
    audit = Audit(int(source.n), int(source.n))
    return Sample(
        design,
        summary,
        audit,
        spec,
        name=source.name,
        notes=notes,
        flavour=source.flavour,
        has_means=has_means,
    )
