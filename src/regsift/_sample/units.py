"""What is drawn or held out whole when a sample is resampled: rows, groups, runs or buckets."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.random import Generator

from regsift._arrays import Floats, Ints
from regsift._linalg.resamples import Resamples, RowUnits, SummedUnits, coordinates, in_coordinates
from regsift._linalg.rows import RowBlock, joined
from regsift._sample.buckets import BUCKETS, Summed, Summing, bucket_of, unit_sums
from regsift._sample.sample import Sample
from regsift._wording import option
from regsift.errors import DataError

MAX_UNITS = 4_000
"""With more rows or groups than this, they are drawn in buckets, and size costs no more time."""
_FEWEST_RUNS = 12
_STORED_CELLS = 50_000_000
# The products of longer rows take more time to store than they save.
_MOST_MULTIPLIED = 64
_BATCH_CELLS = 8_000_000


class Units:
    """The units of a sample: its rows, its groups, runs of rows in time, or buckets.

    Attributes:
        kind: "rows", "groups", "runs" or "buckets".
        copies: How many times each unit is in the data: more than once only for a frequency.
    """

    def __init__(self, sample: Sample, seed: int = 0) -> None:
        self.sample, self._seed = sample, seed
        relation = sample.spec.relation
        if sample.streamed is None or not _can_be_summed(sample):
            self.sample = sample.in_memory("Resampling")
        if self.sample.streamed is None:
            self.kind, self.of_row, self.copies = self._in_memory()
        elif relation is None and sample.audit.used > MAX_UNITS:
            self.kind, self.copies = "buckets", np.ones(BUCKETS, dtype=np.int64)
        else:
            related = "runs" if relation == "time" else "groups"
            self.kind = "buckets" if self._summed.keys is None else related
            self.copies = np.ones(len(self._summed.cases), dtype=np.int64)
        if relation and len(self) == 1:
            unit = "group" if relation == "groups" else "period"
            raise DataError(f"{option(relation)} has only one {unit}, so none can be held out.")

    def _in_memory(self) -> tuple[str, Ints, Ints]:
        columns = self.sample.rows("Resampling")
        kind, of_row = "rows", np.arange(len(columns))
        keys = columns.positions
        if columns.groups is not None:
            kind, keys = "groups", columns.groups
            of_row = np.unique(keys, return_inverse=True)[1]
        elif columns.time is not None:
            edges = _run_edges(np.unique(columns.time))
            kind, of_row = "runs", np.searchsorted(edges, columns.time, side="right")
        elif columns.counts is not None:
            return kind, of_row, np.maximum(np.rint(columns.counts), 1).astype(np.int64)
        if of_row.max() >= MAX_UNITS:
            kind, of_row = "buckets", bucket_of(keys, self._seed)
        return kind, of_row, np.ones(of_row.max() + 1, dtype=np.int64)

    @cached_property
    def of_row(self) -> Ints:
        """The unit of each row in use. Streamed rows are loaded for this, if they will fit."""
        return self._in_memory()[1]

    @cached_property
    def _summed(self) -> Summed:
        """The one pass over streamed rows. The units come in the order that they have in memory."""
        streamed, summary, edges = self.sample.streamed, self.sample.summary, None
        assert streamed is not None
        if self.sample.spec.relation == "time":
            times = streamed.fold(np.empty(0, dtype=np.intp), np.empty(0), _times, joined)
            edges = _run_edges(np.unique(np.concatenate(times)))
        shift, basis = coordinates(summary)
        most = min(MAX_UNITS, _STORED_CELLS // (summary.width + 2) ** 2)
        summing = Summing(edges, most, self._seed, shift, summary.scale, basis)
        replay = streamed.replay(self.sample.design)
        summed = streamed.fold_batches(replay, summing.of, summing.merged)
        if summed.keys is None:
            return Summed(None, summed.cases[summed.cases > 0], summed.sums[summed.cases > 0])
        return summed

    def __len__(self) -> int:
        return len(self.copies)

    def per_row(self, counts: Floats) -> Floats:
        """Counts of units as multiples of each row's own weight."""
        return (counts / self.copies)[..., self.of_row]

    @cached_property
    def resamples(self) -> Resamples:
        """The least-squares problems that counts of these units make."""
        summary, columns = self.sample.summary, self.sample.columns
        if columns is None:
            return SummedUnits(summary, self._summed.cases, self._summed.sums)
        cases = np.bincount(self.of_row, columns.counts) / self.copies
        shift, basis = coordinates(summary)

        def rows(chosen: slice | Ints) -> Floats:
            block = columns.block(np.arange(summary.width + 1), shift, chosen).weighted()
            block /= np.sqrt(self.copies[self.of_row[chosen], None])
            return in_coordinates(block, summary.scale, basis)

        is_long = self.kind == "rows" and summary.width > _MOST_MULTIPLIED
        if summary.is_wide or is_long or len(self) * (summary.width + 2) ** 2 > _STORED_CELLS:
            return RowUnits(summary, cases, rows(slice(None)), self.of_row)
        if self.kind == "rows":
            each = rows(slice(None))
            return SummedUnits(summary, cases, each[:, :, None] * each[:, None])
        sums = unit_sums(columns, self.of_row, len(self), shift, summary.scale, basis)
        return SummedUnits(summary, cases, sums)

    @property
    def batch(self) -> int:
        """How many resamples to work on at once."""
        is_linear = self.sample.family.is_linear
        return max(_BATCH_CELLS // (self.resamples.cells if is_linear else len(self.of_row)), 1)

    def bootstrap(self, repeats: int, random: Generator) -> Iterator[Floats]:
        """Batches of counts, resample × unit, from drawing with replacement."""
        size, total = len(self), int(self.copies.sum())
        for done in range(0, repeats, self.batch):
            batch = min(self.batch, repeats - done)
            if total > size:
                yield random.multinomial(total, self.copies / total, batch).astype(float)
            else:
                drawn = random.integers(size, size=(batch, size)) + size * np.arange(batch)[:, None]
                yield (
                    np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, size).astype(float)
                )

    def folds(self, folds: int, random: Generator) -> Floats:
        """The counts held out, fold × unit. Together the folds hold each case once."""
        held = np.zeros((folds, len(self)))
        held[random.permutation(len(self)) % folds, np.arange(len(self))] = 1
        if self.copies.max() > 1:
            held += random.multinomial(self.copies - 1, np.full(folds, 1 / folds)).T
        return held


def _run_edges(periods: Floats) -> Floats:
    """Where each run but the first begins. Runs grow in length as they do in number."""
    runs = min(max(round(len(periods) ** 0.5), _FEWEST_RUNS), BUCKETS, len(periods))
    return periods[np.arange(1, runs) * len(periods) // runs]


def _times(block: RowBlock) -> list[Floats]:
    assert block.time is not None
    return [np.unique(block.time)]


def _can_be_summed(sample: Sample) -> bool:
    """Whether cross-products by unit will do for these streamed rows."""
    assert sample.streamed is not None
    is_few = sample.audit.used <= MAX_UNITS and sample.streamed.stream.is_local
    is_tallied = not sample.spec.relation and "frequencies" in sample.roles
    is_wide = BUCKETS * (sample.summary.width + 2) ** 2 > _STORED_CELLS
    return sample.family.is_linear and not (is_few or is_tallied or is_wide)
