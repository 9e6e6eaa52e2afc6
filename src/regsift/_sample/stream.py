"""A design over streamed rows, for the passes that follow the first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.columns import Columns
from regsift._formula.design import Design
from regsift._formula.syntax import columns_in
from regsift._formula.terms import Term
from regsift._io.dataset import Dataset
from regsift._linalg.rows import Part, RowBlock, joined
from regsift._sample.audit import Audit
from regsift._sample.binding import bind
from regsift._sample.extremes import Extremes, RowScorer, extremes_of
from regsift._sample.plan import Plan
from regsift._sample.related import Relation, carried
from regsift._sample.response import coded
from regsift._sample.specification import Specification
from regsift._sample.subsample import Piece, Subsampler, joined_pieces

if TYPE_CHECKING:
    from regsift._io.stream import Stream

KEPT = 25_000_000
"""The most cells that are kept in memory only to save reading them again: 200 MB of them."""


class Replay(NamedTuple):
    """What makes the same columns of the same rows again, from any part of the table."""

    plan: Plan
    design: Design
    spec: Specification
    is_complete: bool
    n_rows: int
    relation: Relation | None

    def columns(self) -> list[str]:
        """The columns of the table that it reads."""
        related = self.relation
        more = columns_in(related.expression) if related and related.given is None else []
        return list(dict.fromkeys([*self.plan.columns(), *more]))

    def over(self, dataset: Dataset) -> Columns:
        """The rows in use among these."""
        binding = bind(self.plan, dataset)
        used = None if self.is_complete else binding.usable_rows()[0]
        response = coded(binding.roles["response"], self.spec)
        if self.relation is None:
            related = carried(binding.roles, used)
        else:
            related = self.relation.over(dataset, used, self.n_rows)
        weighting = binding.weighting(used)
        return Columns(self.design, binding.values, response, used, *weighting, **related)


@dataclass(eq=False)
class StreamedRows:
    """The rows of a design, for passes that read them again. Each reads only what it needs.

    A `relation` was declared after the rows were fixed, and overrules any in the plan.
    """

    stream: Stream
    plan: Plan
    design: Design
    spec: Specification
    audit: Audit
    outline: Dataset
    subsampler: Subsampler | None
    relation: Relation | None = None
    _loaded: Dataset | None = None

    def replay(self, design: Design, terms: Sequence[Term] | None = None) -> Replay:
        """For a design made of some of our terms. Columns with gaps still decide the rows."""
        gaps = [(name,) for name in self.audit.missing]
        needed = list(dict.fromkeys([*(design.terms if terms is None else terms), *gaps]))
        is_complete = self.audit.used == self.audit.read
        plan = self.plan.with_terms(needed)
        return Replay(plan, design, self.spec, is_complete, self.audit.read, self.relation)

    def fold(
        self,
        columns: Ints,
        shift: Floats,
        part: Callable[[RowBlock], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        design = self.design
        owners = np.unique(design.owners[columns[columns < len(design.recipes)]])
        replay = self.replay(design, [design.terms[term] for term in owners])
        work = partial(_folded, columns=columns, shift=shift, part=part, merge=merge)
        return self.fold_batches(replay, work, merge)

    def fold_batches(
        self,
        replay: Replay,
        work: Callable[[Dataset, Columns], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        """One pass: `work` on each batch that has rows in use."""
        each = partial(_replayed, replay=replay, work=work)
        wanted = replay.columns()
        if (kept := self._at_hand(wanted)) is not None:
            total = each(replace(kept, index=range(1, kept.n_rows + 1)))
        else:
            total = self.stream.fold(wanted, each, merge, "Reading again")
        if total is None:
            raise self.stream.changed()
        return total

    def with_offset(self, design: Design) -> StreamedRows:
        """The rows of this design, with the offset as one more column before the response."""
        term = (self.plan.roles["offset"],)
        starts = np.append(design.starts, design.starts[-1] + 1)
        terms, recipes = [*design.terms, term], [*design.recipes, term]
        return replace(self, design=replace(design, terms=terms, recipes=recipes, starts=starts))

    def loaded(self, wanted: Collection[str], purpose: str) -> Dataset:
        """These columns in memory. They are kept for whoever asks next."""
        if not self._has(wanted):
            self._loaded = None
            self._loaded = self.stream.whole(wanted, purpose)
        assert self._loaded is not None
        return self._loaded

    def _has(self, wanted: Collection[str]) -> bool:
        return self._loaded is not None and self._loaded.faults.keys().isdisjoint(wanted)

    def _at_hand(self, wanted: Collection[str]) -> Dataset | None:
        """A second pass is seldom the last, so it keeps its columns if they take little room."""
        if self._has(wanted):
            return self._loaded
        for columns in ({*self.plan.columns(), *wanted}, wanted):
            if self.stream.is_local and len(columns) * self.audit.read <= KEPT:
                return self.loaded(columns, "Another pass")
        return None

    def with_extremes(
        self, design: Design, scorer: RowScorer, limits: Floats | float
    ) -> tuple[Dataset, Ints]:
        """One pass, for `Sample.with_extremes`."""
        replay, drawn = self.replay(design), self._drawn
        work = partial(extremes_of, names=replay.plan.columns(), scorer=scorer, limits=limits)
        found = self.fold_batches(replay, work, Extremes.merged)
        both = joined_pieces([drawn, found.piece])
        once = np.unique(both.rows, return_index=True)[1]
        return both.taken(once).dataset(self.outline), found.counts

    @property
    def subsample(self) -> Dataset:
        return self._drawn.dataset(self.outline)

    @cached_property
    def _drawn(self) -> Piece:
        """A random sample of the rows in use. From a cluster it takes a pass of its own."""
        subsampler = self.subsampler
        if subsampler is None:
            replay = self.replay(self.design)
            subsampler = Subsampler(replay.columns(), self.audit.used)
            work = partial(_candidates, subsampler=subsampler)
            for piece in self.fold_batches(replay, work, joined):
                subsampler.add(piece)
        self.subsampler = None
        return subsampler.drawn()


def _replayed(
    batch: Dataset, replay: Replay, work: Callable[[Dataset, Columns], Part]
) -> Part | None:
    rows = replay.over(batch)
    return work(batch, rows) if len(rows) else None


def _folded(
    batch: Dataset,
    rows: Columns,
    columns: Ints,
    shift: Floats,
    part: Callable[[RowBlock], Part],
    merge: Callable[[Part, Part], Part],
) -> Part:
    return rows.fold(columns, shift, part, merge)


def _candidates(batch: Dataset, rows: Columns, subsampler: Subsampler) -> list[Piece]:
    return [subsampler.candidates(batch, rows.used)]
