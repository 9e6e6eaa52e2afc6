"""A model's rows, fixed once and summarised: where every analysis starts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._families.family import Family
from regsift._formula.columns import Columns
from regsift._formula.design import MAX_COLUMNS, Design
from regsift._formula.syntax import Expression, columns_in, spell
from regsift._io.dataset import Dataset, Flavour
from regsift._linalg.moments import reduce_rows
from regsift._linalg.summary import Summary, WideSummary
from regsift._sample.audit import Audit
from regsift._sample.binding import vector_values
from regsift._sample.experiment import MOST_COLUMNS, MOST_RUNS, Experiment, recognise
from regsift._sample.extremes import RowScorer
from regsift._sample.imputation.gaps import Incomplete
from regsift._sample.plan import role_expression
from regsift._sample.related import ROW_ORDER, Relation
from regsift._sample.specification import RELATIONS, Specification
from regsift._sample.stream import StreamedRows
from regsift._wording import option
from regsift.errors import ModelError

WIDE_COLUMNS = 500
_FEW_RUNS = 64


class Imputations(NamedTuple):
    """The rows of a sample whose gaps were imputed. None of them may be tested as if observed.

    Attributes:
        fills: For each column with gaps, what each imputation put in them.
        completed: A sample for each imputation.
        stacked: All of them as one, with fractional frequencies: for averages, and not for errors.
    """

    source: Incomplete
    fills: Mapping[str, Floats]
    completed: Sequence[Sample]
    stacked: Sample

    def each(self, change: Callable[[Sample], Sample]) -> Imputations:
        return self._replace(completed=[*map(change, self.completed)], stacked=change(self.stacked))


@dataclass(frozen=True)
class Sample:
    """The candidate terms over one fixed set of rows.

    Attributes:
        name: The file's name, or nothing.
        notes: Each choice made in reading the data and fixing the rows.
        dataset, columns: The rows, where they are in memory.
        has_means: False for a correlation matrix without means, which cannot give an intercept.
        streamed: The rows, where they are not in memory but can be read again.
        is_preselected: Whether an earlier search of these rows chose the candidates.
        variable_labels: The descriptions that the file gives its columns.
        is_designed: Whether the rows are the runs of an experiment, if that has been settled.
        imputed: The rows, where gaps were imputed. The summary is then the mean of theirs.
        complete_for: Where rows have gaps, gives the sample of those that lack none of some terms.
    """

    design: Design
    summary: Summary
    audit: Audit
    spec: Specification
    name: str = ""
    notes: Sequence[str] = ()
    flavour: Flavour = "polars"
    dataset: Dataset | None = None
    columns: Columns | None = None
    has_means: bool = True
    streamed: StreamedRows | None = None
    is_preselected: bool = False
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    is_designed: bool | None = None
    imputed: Imputations | None = None
    complete_for: Callable[[Design], Sample] | None = None

    @cached_property
    def experiment(self) -> Experiment | None:
        """The designed experiment that the candidates' columns make, if they make one."""
        design, is_declared = self.design, bool(self.is_designed)
        if self.is_designed is False or self.audit.read > MOST_RUNS or "frequencies" in self.roles:
            return None
        if self.summary.rows is None or (design.is_plain and len(design.terms) > MOST_COLUMNS):
            return None
        names = dict.fromkeys(n for term in design.terms for p in term for n in columns_in(p))
        roles = {name for role in self.roles.values() for name in columns_in(role)}
        dataset = (self.subsample or self).dataset
        assert dataset is not None
        inputs = [name for name in dataset.columns if name in names]
        return recognise(dataset, inputs, roles, is_declared=is_declared)

    @property
    def stacked(self) -> Sample:
        """The rows to average over, or to sum a likelihood over: see `Imputations`."""
        return self if self.imputed is None else self.imputed.stacked

    def require_observed(self, purpose: str) -> None:
        if self.imputed is not None:
            raise ModelError(
                f"{purpose} would take imputed values for observed ones. Leave out "
                f"{option('impute')} to use the complete rows."
            )

    @property
    def is_small_experiment(self) -> bool:
        """Whether it has so few runs that its errors are best taken as normal and independent."""
        is_plain = self.family.is_linear and not self.spec.estimator.is_robust
        is_few = self.audit.read <= _FEW_RUNS and self.spec.relation is None
        return is_plain and is_few and self.experiment is not None

    @property
    def family(self) -> Family:
        return self.spec.family

    @property
    def roles(self) -> Mapping[str, Expression]:
        return self.spec.roles

    @property
    def response(self) -> str:
        return spell(self.design.response)

    @property
    def n(self) -> float:
        """The number of cases: an int, unless fractional frequencies make it otherwise."""
        n = self.summary.n
        return int(n) if n == int(n) else n

    @property
    def offset(self) -> Floats | None:
        """The offset of the rows in use, if the model has one."""
        return self.rows("An offset").offset if "offset" in self.roles else None

    def rows(self, purpose: str) -> Columns:
        """The rows in memory, which `purpose` cannot do without. See `in_memory`."""
        return (self.columns or self.in_memory(purpose).rows(purpose)).unverified()

    def in_memory(self, purpose: str) -> Sample:
        """This sample with its `dataset` and `columns`: loaded now, if they will fit."""
        if self.columns is not None:
            return self
        self.require_observed(purpose)
        if self.streamed is None:
            raise ModelError(
                f"{purpose} needs the rows themselves, and a correlation matrix has none. "
                "Give the data file instead."
            )
        replay = self.streamed.replay(self.design)
        dataset = self.streamed.loaded(replay.columns(), purpose)
        columns = replay.over(dataset)
        summary = Summary(self.summary.moments, columns, intercept=self.design.intercept)
        return replace(self, summary=summary, dataset=dataset, columns=columns, streamed=None)

    @cached_property
    def subsample(self) -> Sample | None:
        """For streamed rows, a random sample of them in memory, with the same design."""
        if self.streamed is None:
            return None
        return self._over(self.streamed.subsample)

    def with_extremes(
        self, scorer: RowScorer, limits: Floats | float = np.inf
    ) -> tuple[Sample, Ints]:
        """Rows in memory that include the most extreme of all, and how many pass each limit.

        Streamed rows take a pass, and give their extremes together with the `subsample`.
        """
        if self.streamed is None:
            rows = self.rows("Finding extreme rows")
            assert self.dataset is not None
            return self, np.sum(limits < scorer(self.dataset, rows).T, axis=0)
        dataset, counts = self.streamed.with_extremes(self.design, scorer, limits)
        return self._over(dataset), counts

    def _over(self, dataset: Dataset) -> Sample:
        """The same design over some of the streamed rows."""
        assert self.streamed is not None
        columns = self.streamed.replay(self.design).over(dataset)
        summary, audit = summarise(columns), Audit(dataset.n_rows, dataset.n_rows)
        return replace(
            self, summary=summary, audit=audit, dataset=dataset, columns=columns, streamed=None
        )

    def restricted(self, terms: Sequence[int]) -> Sample:
        """The same rows, with only these terms."""
        if list(terms) == list(range(len(self.design.terms))):
            return self
        design = self.design.subset(terms)
        summary = self.summary.subset(self.design.columns_of(terms))
        columns = None if self.columns is None else replace(self.columns, design=design)
        imputed = self.imputed and self.imputed.each(lambda each: each.restricted(terms))
        return replace(self, design=design, summary=summary, columns=columns, imputed=imputed)

    def with_family(self, family: Family) -> Sample:
        """The same rows, with the shape of their family held elsewhere."""
        return self.with_spec(family=family)

    def with_spec(self, **changes: Any) -> Sample:
        imputed = self.imputed and self.imputed.each(lambda each: each.with_spec(**changes))
        return replace(self, spec=self.spec._replace(**changes), imputed=imputed)

    def with_errors(
        self, robust: str | None = None, groups: Any = None, time: Any = None
    ) -> Sample:
        """The same rows under another assumption about their errors.

        `groups` or `time` is a column's name or a vector, and `time` may be `ROW_ORDER`. Either
        takes the place of what was assumed before.
        """
        if self.imputed is not None:
            return self._with_pooled_errors(self.imputed, robust, groups, time)
        sample = self
        if groups is not None:
            sample = self._related("groups", groups)
        elif time is not None:
            sample = self._related("time", time)
        if robust in (None, sample.spec.robust):
            return sample
        spec = sample.spec._replace(robust=robust).checked()
        if spec.estimator.is_robust and self.summary.rows is None:
            self.rows(option("robust"))
        return replace(sample, spec=spec)

    def _with_pooled_errors(self, imputed: Imputations, *errors: Any) -> Sample:
        completed = [each.with_errors(*errors) for each in imputed.completed]
        if completed[0] is imputed.completed[0]:
            return self
        return replace(self, spec=completed[0].spec, imputed=imputed._replace(completed=completed))

    def _related(self, role: str, value: Any) -> Sample:
        streamed, n_rows = self.streamed, self.audit.read
        source = streamed.outline if streamed else self.in_memory(option(role)).dataset
        assert source is not None
        given = None if isinstance(value, str) else value
        if given is not None and given is not ROW_ORDER:
            given = vector_values(given, role, n_rows)
        relation = Relation(role, role_expression(role, value, source.columns), given)
        roles = {name: e for name, e in self.roles.items() if name not in RELATIONS}
        spec = self.spec._replace(roles=roles | {role: relation.expression}, robust=None)
        summary = copy(self.summary)
        if streamed is not None:
            # The subsample in hand is still good, unless it lacks the new column.
            subsampler = None if given is None else streamed.subsampler
            summary.rows = streamed = replace(
                streamed, design=self.design, relation=relation, subsampler=subsampler
            )
            return replace(self, spec=spec, summary=summary, streamed=streamed)
        columns = self.rows(option(role))
        summary.rows = columns = replace(columns, **relation.over(source, columns.used, n_rows))
        return replace(self, spec=spec, summary=summary, columns=columns)

    def describe(self) -> str:
        """Where the rows came from, for a subtitle."""
        roles = self.spec.described()
        roles += [f"{len(self.imputed.completed):,} imputations"] if self.imputed else []
        roles += [f"without {self.audit.omissions(most=4)}"] if self.audit.omitted else []
        return ", ".join(filter(None, [self.name, f"n = {round(self.n, 2):,}", *roles]))


def summarise(columns: Columns) -> Summary:
    """The one pass over rows in memory."""
    design, shift = columns.design, columns.centre()
    width = len(design.recipes)
    if width > WIDE_COLUMNS and width >= len(columns):
        shift *= design.intercept
        block = columns.block(np.arange(width + 1), shift)
        return WideSummary(
            block, columns, shift, columns.n, columns.log_weight, intercept=design.intercept
        )
    if width > MAX_COLUMNS:
        raise ModelError(
            f"The terms come to {width:,} columns, and the limit is {MAX_COLUMNS:,} unless there "
            "are more columns than rows. Leave some terms out."
        )
    moments = reduce_rows(columns, shift, columns.n, columns.log_weight)
    return Summary(moments, columns, intercept=design.intercept)
