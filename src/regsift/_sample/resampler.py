"""The one resampler: seeds, batches and progress, for any statistic."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from regsift._arrays import Floats
from regsift._progress import as_one_step, task
from regsift._sample.sample import Sample
from regsift._sample.units import Units
from regsift._threads import one_blas_thread

Drawn = TypeVar("Drawn")
_SMALL_CELLS = 1_000_000


class Resampler:
    """Each use has its own `stream` of random numbers, so that none depends on another.

    A statistic takes a batch of resamples, and gives an array with a row for each.
    """

    def __init__(self, sample: Sample, seed: int, stream: int, units: Units | None = None) -> None:
        self.sample, self.random = sample, np.random.default_rng([seed, stream])
        if units is not None:
            self.units = units

    @cached_property
    def units(self) -> Units:
        return Units(self.sample, seed=int(self.random.integers(2**31)))

    def bootstrap(self, statistic: Callable[[Floats], Any], repeats: int, label: str) -> Floats:
        """The statistic is given how many times each unit was drawn, as resample × unit."""
        return self._run(statistic, self.units.bootstrap(repeats, self.random), repeats, label)

    def held_out(self, folds: int, rounds: int) -> Floats:
        """The counts that each fold holds out, as round × fold × unit."""
        return np.array([self.units.folds(folds, self.random) for _ in range(rounds)])

    def cross_validate(self, statistic: Callable[[Floats], Any], folds: int, rounds: int) -> Floats:
        """The statistic is given the counts held out. The result is round × fold × its own axes."""
        units = self.units
        held = self.held_out(folds, rounds).reshape(-1, len(units))
        batches = np.split(held, range(units.batch, len(held), units.batch))
        found = self._run(statistic, batches, len(held), "Cross-validating")
        return found.reshape(rounds, folds, *found.shape[1:])

    def simulate(
        self,
        draw: Callable[[int], Drawn],
        statistic: Callable[[Drawn], Any],
        repeats: int,
        batch: int,
        label: str,
    ) -> Floats:
        """`draw` makes that many data sets from some model, at most `batch` at a time."""
        sizes = (min(batch, repeats - done) for done in range(0, repeats, batch))
        return self._run(statistic, map(draw, sizes), repeats, label)

    def _run(
        self, statistic: Callable[[Drawn], Any], batches: Iterable[Drawn], total: int, label: str
    ) -> Floats:
        """The statistic of each batch, with one line of progress for them all."""
        found, done, summary = [], 0, self.sample.summary
        is_small = summary.n * summary.width <= _SMALL_CELLS
        with task(label, total) as advance, one_blas_thread() if is_small else nullcontext():
            for batch in batches:
                with as_one_step():
                    found.append(statistic(batch))
                advance(done := done + len(found[-1]))
        return np.concatenate(found)
