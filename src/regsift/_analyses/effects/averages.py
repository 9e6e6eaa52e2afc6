"""A fit's predictions with some variables set by hand, averaged over the rows for the others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, TypeAlias

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._covariance.estimates import Estimates
from regsift._families.family import Family
from regsift._formula.columns import Columns
from regsift._formula.design import Design, Level
from regsift._formula.syntax import Expression, columns_in
from regsift._formula.variables import as_factor, evaluate_all
from regsift._io.dataset import Dataset, Values
from regsift._linalg.rows import BLOCK_ROWS, Part, added
from regsift._model.fit import Fit
from regsift._sample.subsample import values_at
from regsift.errors import ModelError

Settings: TypeAlias = Dataset
"""The variables that are set by hand, with a row for each setting."""


@dataclass(frozen=True)
class Averages:
    """The fit over its rows: `held` in memory, or else streamed.

    Each case counts once, whatever its precision weight. A row of the model is [1, columns].
    """

    fit: Fit
    design: Design
    held: tuple[Dataset, Columns] | None

    @classmethod
    def of(cls, fit: Fit) -> Averages:
        sample, design = fit.sample.stacked, fit.sample.design.subset(fit.chosen)
        if sample.dataset is not None and sample.columns is not None:
            return cls(fit, design, (sample.dataset, replace(sample.columns, design=design)))
        return cls(fit, design, None if sample.streamed else _stand_in(fit, design))

    @property
    def has_rows(self) -> bool:
        """False for a correlation matrix."""
        return self.fit.sample.stacked.columns is not None or self.fit.sample.streamed is not None

    def thinned(self, most: int) -> Averages:
        """The same over a random sample of the rows, in memory."""
        if self.held is None:
            drawn = self.fit.sample.subsample
            assert drawn is not None and drawn.dataset and drawn.columns  # noqa: PT018
            dataset, rows = drawn.dataset, replace(drawn.columns, design=self.design)
        else:
            dataset, rows = self.held
        if len(rows) > most:
            kept = np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))
            # Rows that are the caller's own can be checked only while they are all there.
            rows.block(np.arange(len(self.coef)), rows=slice(0))
            rows = rows.take(kept)
        return replace(self, held=(dataset, rows))

    def fold(
        self, work: Callable[[Dataset, Columns], Part], merge: Callable[[Part, Part], Part]
    ) -> Part:
        """One pass over the rows."""
        if self.held is not None:
            return work(*self.held)
        streamed = self.fit.sample.streamed
        assert streamed is not None
        return streamed.fold_batches(streamed.replay(self.design), work, merge)

    @cached_property
    def _place(self) -> dict[int, int]:
        """Where each of the sample's columns stands in a row of the model."""
        return {column: at for at, column in enumerate(self.fit.design_columns.tolist(), 1)}

    @cached_property
    def _estimated(self) -> list[int]:
        """Where each of the fit's coefficients stands. An aliased column has none."""
        slopes = [self._place[column] for column in self.fit.solution.columns.tolist()]
        return [0] * self.design.intercept + slopes

    @cached_property
    def coef(self) -> Floats:
        """What multiplies a row of the model. Under separation, as the iteration left it."""
        coef = np.zeros(len(self.design.recipes) + 1)
        coef[self._estimated] = self.fit.solution.estimates[int(not self.design.intercept) :]
        return coef

    @cached_property
    def _mean_row(self) -> Floats:
        sums = self.fold(_column_sums, added)
        return sums / sums[0]

    def mean_rows(self, settings: Settings) -> Floats:
        """The average row of the model under each setting."""
        moved = _moved(self.design, settings)
        found = np.tile(self._mean_row, (settings.n_rows, 1))
        if _partners(self.design, settings):
            sums = self.fold(partial(_moved_sums, settings=settings), added)
            found[:, moved + 1] = sums[:, 1:] / sums[:, :1]
        elif len(moved):
            found[:, moved + 1] = np.hstack(_moved_columns(self.design, settings, {}))
        return found

    def mean_responses(self, each: Sequence[Settings]) -> list[tuple[Floats, Floats]]:
        """For each `Settings`, the average response, and its gradient in the coefficients."""
        work = partial(_response_sums, each=each, coef=self.coef, family=self.fit.sample.family)
        sums = self.fold(work, added)
        parts = np.split(sums[:, 1:] / sums[:, :1], np.cumsum([s.n_rows for s in each])[:-1])
        return [(part[:, 0], part[:, 1:]) for part in parts]

    @cached_property
    def _stretch(self) -> Floats | None:
        """What widens the intervals after a search."""
        allowance = self.fit.options.allowance
        return allowance.stretch(self.fit) if allowance else None

    def estimates(self, rows: Floats, values: Floats | None = None) -> Estimates:
        """These rows of the model times the coefficients, or `values` that have them as gradients.

        NaN stands for what the data cannot give: a row that breaks an exact dependency.
        """
        estimated = self.fit.estimated
        directions = np.nan_to_num(rows[:, self._estimated]) @ estimated.directions
        if self._stretch is not None:
            directions = directions @ self._stretch
        if values is None:
            is_open = (rows[:, self._estimated][:, self.fit.unbounded] != 0).any(axis=1)
            values = np.where(is_open, np.nan, rows @ self.coef)
        for column, others, slopes, constant in self.fit.dependencies:
            places = [self._place[column], 0, *(self._place[other] for other in others)]
            parts = rows[:, places] * np.append([-1, constant], slopes)
            is_broken = np.abs(parts.sum(axis=1)) > 1e-6 * np.abs(parts).sum(axis=1)
            values = np.where(is_broken, np.nan, values)
        return Estimates(values, directions, estimated.covariance)


def _stand_in(fit: Fit, design: Design) -> tuple[Dataset, Columns]:
    """For a correlation matrix, two rows that have its means and SDs."""
    if not fit.sample.has_means:
        raise ModelError(
            "Effects are in the variables' own units, and a correlation matrix has none. Give "
            "its means and SDs too, or the rows themselves."
        )
    summary, columns = fit.sample.summary, fit.design_columns
    rows = summary.means[columns] + np.outer([-(0.5**0.5), 0.5**0.5], summary.sds[columns])
    values = dict(zip(design.column_names, rows.T, strict=True))
    return Dataset(values, 2), Columns(design, values, np.zeros(2))


def variable_of(part: Expression | Level) -> Expression:
    return part.factor if isinstance(part, Level) else part


def _inputs(design: Design, column: int) -> set[str]:
    return {name for part in design.recipes[column] for name in columns_in(variable_of(part))}


def _moved(design: Design, settings: Settings) -> Ints:
    """The columns that the settings change."""
    is_moved = [bool(_inputs(design, c) & {*settings.columns}) for c in range(len(design.recipes))]
    return np.flatnonzero(is_moved)


def _partners(design: Design, settings: Settings) -> set[str]:
    """The other variables in those columns."""
    names = {name for column in _moved(design, settings) for name in _inputs(design, column)}
    return names - {*settings.columns}


def _moved_columns(
    design: Design, settings: Settings, partners: Mapping[str, Values], height: int = 1
) -> list[Floats]:
    """Each column that the settings change, as setting × row, with one row if that will do."""
    size = settings.n_rows
    recipes = [design.recipes[column] for column in _moved(design, settings)]
    variables = {variable_of(part) for recipe in recipes for part in recipe}
    alone = {v for v in variables if partners.keys().isdisjoint(columns_in(v))}
    observed = {v for v in variables if settings.columns.keys().isdisjoint(columns_in(v))}
    sources = [(alone, settings, (size, 1)), (observed, Dataset(partners, height), (1, height))]
    if mixed := variables - alone - observed:
        setting, row = np.divmod(np.arange(size * height), height)
        crossed = {name: values_at(values, setting) for name, values in settings.columns.items()}
        crossed |= {name: values_at(values, row) for name, values in partners.items()}
        sources.append((mixed, Dataset(crossed, size * height), (size, height)))
    found: dict[Expression, tuple[Any, tuple[int, int]]] = {
        variable: (as_factor(values) if variable in design.levels else values, shape)
        for wanted, dataset, shape in sources
        for variable, values in evaluate_all(wanted, dataset, design.learnt).items()
    }

    def made(part: Expression | Level) -> Floats:
        values, shape = found[variable_of(part)]
        if isinstance(part, Level):
            values = np.array([level == part.level for level in values.levels])[values.codes]
        return np.asarray(values, dtype=float).reshape(shape)

    return [reduce(np.multiply, map(made, recipe)) for recipe in recipes]


def _blocks(rows: Columns) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, len(rows), BLOCK_ROWS))


def _moved_in(dataset: Dataset, rows: Columns, used: Ints, settings: Settings) -> list[Floats]:
    names = _partners(rows.design, settings)
    partners = {name: values_at(dataset.column(name), used) for name in names}
    return _moved_columns(rows.design, settings, partners, len(used))


def _column_sums(dataset: Dataset, rows: Columns) -> Floats:
    everything, counts = np.arange(len(rows.design.recipes)), rows.frequencies
    return reduce(added, (counts[b] @ rows.block(everything, rows=b).values for b in _blocks(rows)))


def _moved_sums(dataset: Dataset, rows: Columns, settings: Settings) -> Floats:
    """For each setting: the number of cases, and the sum of each column that it changes."""
    used, counts = rows.positions, rows.frequencies

    def sums(block: slice) -> Floats:
        moved = [np.ones((settings.n_rows, 1)), *_moved_in(dataset, rows, used[block], settings)]
        return np.column_stack([(column * counts[block]).sum(axis=1) for column in moved])

    return reduce(added, map(sums, _blocks(rows)))


def _response_sums(
    dataset: Dataset, rows: Columns, each: Sequence[Settings], coef: Floats, family: Family
) -> Floats:
    """For each setting: the number of cases, the sum of their means, and that sum's gradient."""
    used, counts = rows.positions, rows.frequencies
    places = [_moved(rows.design, settings) + 1 for settings in each]

    def sums(block: slice) -> Floats:
        x, found = rows.block(np.arange(len(coef) - 1), rows=block).values, []
        observed = x @ coef + (0.0 if rows.offset is None else rows.offset[block])
        for settings, moved in zip(each, places, strict=True):
            columns = _moved_in(dataset, rows, used[block], settings)
            eta = np.tile(observed - x[:, moved] @ coef[moved], (settings.n_rows, 1))
            for place, column in zip(moved, columns, strict=True):
                eta += coef[place] * column
            slopes = family.slope(eta) * counts[block]
            gradient = slopes @ x
            for place, column in zip(moved, columns, strict=True):
                gradient[:, place] = (slopes * column).sum(axis=1)
            total = np.full(len(eta), counts[block].sum())
            found.append(np.column_stack([total, family.mean(eta) @ counts[block], gradient]))
        return np.vstack(found)

    return reduce(added, map(sums, _blocks(rows)))
