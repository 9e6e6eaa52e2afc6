"""A fit as a second-order function of some of its variables, with the others held fixed."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from regsift._arrays import Floats
from regsift._formula.columns import Columns
from regsift._formula.design import Level
from regsift._formula.syntax import Expression, columns_in, spell
from regsift._formula.variables import evaluate
from regsift._io.dataset import Dataset, Factor
from regsift._linalg.cholesky import forward_solve, whitener
from regsift._model.blocks import blocks_in
from regsift._model.coding import Multiplicand, multiplied
from regsift._model.fit import Fit
from regsift._sample.sample import Sample
from regsift._wording import listing
from regsift.errors import ModelError


def _products(fit: Fit) -> list[list[Multiplicand]]:
    recipes = fit.sample.design.recipes
    return [[*chain(*map(multiplied, recipes[column]))] for column in fit.design_columns]


def squared_variables(fit: Fit) -> list[Multiplicand]:
    """The variables that are in a fit both alone and squared, which give it a surface."""
    products = _products(fit)
    squared = {parts[0] for parts in products if len(parts) == 2 and parts[0] == parts[1]}
    return [parts[0] for parts in products if len(parts) == 1 and parts[0] in squared]


class Quadratic:
    """Points are in coded units, in which each variable runs from -1 to 1 in the data.

    Attributes:
        variables: Those that are squared, and the numbers that interact with them.
        held: Each other number at its mean, and each factor at its commonest level. Blocks are
            averaged.
        coded: The rows of the data, as points.
    """

    def __init__(self, fit: Fit) -> None:
        self.fit, self._products = fit, _products(fit)
        if not (squared := squared_variables(fit)):
            raise ModelError(
                "A surface needs a variable together with its square. Write a model such as "
                "'y ~ quadratic(a, b)'."
            )
        self._sample = fit.sample.subsample or fit.sample.stacked
        self._rows = self._sample.rows("A surface")
        joined = (parts for parts in self._products if set(parts) & set(squared))
        partners = [part for part in chain(*joined) if self._is_graded(part)]
        graded = dict.fromkeys([*squared, *partners])
        self.variables = [part for part in graded if not isinstance(part, Level)]
        self.names = [spell(variable) for variable in self.variables]
        _require_second_order(fit, self._products, self.variables)
        values = np.column_stack([self._values(variable) for variable in self.variables])
        if fit.sample.streamed is not None:
            values = _with_outermost(fit.sample, self.variables, values)
        low, high = values.min(axis=0), values.max(axis=0)
        self.centre, self.half_range = (high + low) / 2, (high - low) / 2
        self.coded = (values - self.centre) / self.half_range
        # Rows that are the caller's must be read now, and must be as the fit found them.
        self._rows.block(fit.design_columns, rows=slice(0))
        self._blocks = {
            fit.predictor.design.terms[at][0] for at in blocks_in(fit.predictor).values()
        }
        self.held = {part: at for part, at in self._held().items() if part not in self._blocks}

    def _values(self, variable: Expression) -> Floats:
        assert self._sample.dataset is not None
        values = evaluate(variable, self._sample.dataset, self._sample.design.learnt)
        values = values.codes if isinstance(values, Factor) else values.astype(float)
        return self._rows.in_use(values)

    def _is_graded(self, part: Multiplicand) -> bool:
        """A number with only two values is a switch, and not a direction to move in."""
        return not isinstance(part, Level) and len(np.unique(self._values(part))) > 2

    def _held(self) -> dict[Expression, float | str]:
        found: dict[Expression, float | str] = {}
        for part in dict.fromkeys(chain(*self._products)):
            if isinstance(part, Level):
                factor = self._rows.values[part.factor]
                assert isinstance(factor, Factor)
                commonest = np.bincount(self._values(part.factor), self._rows.counts).argmax()
                found[part.factor] = factor.levels[commonest]
            elif part not in self.variables:
                found[part] = float(np.average(self._values(part), weights=self._rows.counts))
        return found

    def natural(self, points: Floats) -> Floats:
        return self.centre + self.half_range * points

    def rows_at(self, points: Floats) -> Floats:
        """[1, columns - shift] at each point, which is what the fit's predictor works on."""
        values: dict[Any, Floats] = {**self.held}
        values.update(zip(self.variables, self.natural(points).T, strict=True))
        rows = np.ones((len(points), len(self._products) + 1))
        for column, parts in zip(rows.T[1:], self._products, strict=True):
            for part in parts:
                if not isinstance(part, Level):
                    column *= values[part]
                elif part.factor in self._blocks:
                    column /= len(self._sample.design.levels[part.factor])
                else:
                    column *= values[part.factor] == part.level
        rows[:, 1:] -= self.fit.predictor.shift[:-1]
        return rows

    def height(self, points: Floats) -> Floats:
        predictor = self.fit.predictor
        return self.rows_at(points) @ predictor.coef + predictor.shift[-1]

    def slopes(self, directions: Floats) -> Floats:
        """Rows that give the slope at the centre along each direction, times the coefficients."""
        return (self.rows_at(directions) - self.rows_at(-directions)) / 2

    def curvatures(self, directions: Floats) -> Floats:
        """Rows that give the coefficient of the squared distance along each direction."""
        return (self.rows_at(directions) + self.rows_at(-directions)) / 2 - self.rows_at(
            0 * directions
        )

    @property
    def matrix(self) -> Floats:
        """B, where the height is b₀ + b'x + x'Bx."""
        axes = np.eye(len(self.variables))
        sums = [self.curvatures(axis + axes) - self.curvatures(axis - axes) for axis in axes]
        return np.array(sums) @ self.fit.predictor.coef / 4

    def contains(self, point: Floats) -> bool:
        """Whether a point is in each variable's range, and in the ellipsoid that holds the rows."""
        rows = np.vstack([self.coded, point]) - self.coded.mean(axis=0)
        distance = np.sum(forward_solve(rows[:-1].T @ rows[:-1], rows.T)[0] ** 2, axis=0)
        return bool(max(*np.abs(point), distance[-1] / distance[:-1].max()) <= 1 + 1e-9)


def _with_outermost(sample: Sample, variables: Sequence[Expression], drawn: Floats) -> Floats:
    """Points drawn from streamed rows, and those that set the ranges and the ellipsoid."""
    centre = drawn.mean(axis=0)
    inverse = whitener((drawn - centre).T @ (drawn - centre)).T
    scorer = partial(_outwardness, variables=variables, centre=centre, whitener=inverse)
    found = sample.with_extremes(scorer)[0]
    assert found.dataset is not None
    return _points(found.dataset, found.rows("A surface"), variables)


def _points(dataset: Dataset, rows: Columns, variables: Sequence[Expression]) -> Floats:
    values: list[Any] = [evaluate(variable, dataset, rows.design.learnt) for variable in variables]
    return np.column_stack([*map(rows.in_use, values)]).astype(float)


def _outwardness(
    dataset: Dataset,
    rows: Columns,
    variables: Sequence[Expression],
    centre: Floats,
    whitener: Floats,
) -> Floats:
    points = _points(dataset, rows, variables) - centre
    return np.vstack([points.T, -points.T, np.linalg.norm(points @ whitener, axis=1)])


def _require_second_order(
    fit: Fit, products: Sequence[Sequence[Multiplicand]], variables: Sequence[Expression]
) -> None:
    design = fit.sample.design
    sources = {name for variable in variables for name in columns_in(variable)}
    tangled = {c for found in fit.dependencies for c in (found.column, *found.others.tolist())}
    for column, parts in zip(fit.design_columns.tolist(), products, strict=True):
        own = [part for part in parts if part in variables]
        others = [p.factor if isinstance(p, Level) else p for p in parts if p not in variables]
        name = design.column_names[column]
        if len(own) > 2 or any(sources.intersection(columns_in(part)) for part in others):
            raise ModelError(
                f"With '{name}', the model is not quadratic in {listing(map(spell, variables))}. "
                "Leave that term out."
            )
        if own and column in tangled:
            raise ModelError(
                f"These rows cannot give the surface, as {next(iter(fit.aliased.values()))}. "
                "Each variable needs at least three values, varied apart from the others"
                + (": add axial runs." if fit.sample.experiment else ".")
            )
