"""One model by iteratively reweighted least squares, in passes over rows kept anywhere.

Each step is an ordinary summary and solve, so it has their care for ill-conditioned columns.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._families.family import Family
from regsift._glm.newton import TOLERANCE, NewtonStep, minimise
from regsift._linalg.moments import from_sums
from regsift._linalg.rows import Part, RowBlock, Rows
from regsift._linalg.solve import Solution, solve
from regsift._linalg.summary import Summary
from regsift._linalg.tolerances import ALIASED

CERTAIN = 1e-8
"""A case whose variance is below this is predicted with certainty."""

# A floor under the variance, so that cases predicted with certainty still keep columns apart.
# It falls with the square of the linear predictor, or it would hold back a separating plane.
_LEAST_VARIANCE = 1e-18
_ROUGH_RISK = 1e8


class NotConvergedError(ArithmeticError):
    """The iteration did not settle."""


class Coefficients(NamedTuple):
    """The linear predictor values·[1, x - shift], before any offset."""

    shift: Floats
    values: Floats

    @classmethod
    def of(cls, solution: Solution) -> Coefficients:
        values = solution.coef.copy()
        values[0] += solution.shift[-1]
        return cls(solution.shift[:-1], values)

    def about(self, shift: Floats) -> Coefficients:
        """The same coefficients, written about another point."""
        values = self.values.copy()
        values[0] += (shift - self.shift) @ values[1:]
        return Coefficients(shift, values)


class ModelFrame(NamedTuple):
    """Some columns of some rows. `tail` has the columns of the offset, if any, and the response."""

    family: Family
    rows: Rows
    columns: Ints
    tail: Ints
    n: float
    intercept: bool
    least_variance: float = 0.0

    def fold(
        self,
        shift: Floats,
        part: Callable[[RowBlock], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        """One pass over blocks of [1, columns - shift, any offset, response]."""
        shift = np.concatenate([shift, np.zeros(len(self.tail))])
        return self.rows.fold(np.concatenate([self.columns, self.tail]), shift, part, merge)


def linear_predictor(block: RowBlock, coef: Floats) -> tuple[Floats, Floats]:
    """For a block of a `ModelFrame`: the linear predictor less any offset, and with it."""
    own = block.values[:, : len(coef)] @ coef
    return own, own + block.values[:, -2] if block.values.shape[1] > len(coef) + 1 else own


def split_block(block: RowBlock, size: int) -> tuple[Floats, Floats, Floats, Floats]:
    """A block of a `ModelFrame` as its first `size` columns, offset, response and weights."""
    values = block.values
    weights = np.ones(len(values)) if block.weights is None else block.weights
    return values[:, :size], values[:, size:-1].sum(axis=1), values[:, -1].copy(), weights


class WorkingRows(NamedTuple):
    """The rows of a weighted least-squares step: columns and the working response.

    They have the model's columns, or else the `shown` ones.
    """

    model: ModelFrame
    coefficients: Coefficients
    shown: Ints | None = None

    def fold(
        self,
        columns: Ints,
        shift: Floats,
        part: Callable[[RowBlock], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        model = self.model
        shown = model.columns if self.shown is None else self.shown
        has_response = bool(len(columns) and columns[-1] == len(shown))
        wanted = shown[columns[: len(columns) - has_response]]
        shifts = np.concatenate([shift[: len(wanted)], self.coefficients.shift])
        both = model._replace(columns=np.append(wanted, model.columns))
        step = partial(
            _working_part,
            part=part,
            family=model.family,
            least=model.least_variance,
            coef=self.coefficients.values,
            width=len(wanted) + 1,
            centre=shift[-1] if has_response else None,
        )
        return both.fold(shifts, step, merge)


def _working_part(
    block: RowBlock,
    part: Callable[[RowBlock], Part],
    family: Family,
    least: float,
    coef: Floats,
    width: int,
    centre: float | None,
) -> Part:
    """`block` has `width` columns to pass on, and then the model's own."""
    # The last of those lends its place to the model's column of ones.
    own = block.values[:, width - 1 :]
    lent, own[:, 0] = own[:, 0].copy(), 1.0
    working = _reweigh(block._replace(values=own), family, least, coef)
    own[:, 0] = lent
    if centre is not None:
        block.values[:, width] = working.response - centre
    values = block.values[:, : width + (centre is not None)]
    return part(block._replace(values=values, weights=working.weights))


class _Reweighed(NamedTuple):
    response: Floats
    weights: Floats
    deviance: float
    variance: Floats


def _reweigh(
    block: RowBlock, family: Family, least: float, coef: Floats, *, cold: bool = False
) -> _Reweighed:
    y, (own, eta) = block.values[:, -1], linear_predictor(block, coef)
    if cold:
        guess = family.guess(y)
        own, eta = guess - (eta - own), guess
    residual, variance, half = family.evaluate(y, eta)
    variance = np.maximum(variance, least or _LEAST_VARIANCE / (1 + eta * eta))
    weights = variance if block.weights is None else variance * block.weights
    deviance = 2 * float(half.sum() if block.weights is None else half @ block.weights)
    return _Reweighed(own + residual / variance, weights, deviance, variance)


class _Sums(NamedTuple):
    cross: Floats
    deviance: float
    has_certain_cases: bool
    is_moving: bool

    def merged(self, other: _Sums) -> _Sums:
        return _Sums(
            self.cross + other.cross,
            self.deviance + other.deviance,
            self.has_certain_cases or other.has_certain_cases,
            self.is_moving or other.is_moving,
        )


def _sums(
    block: RowBlock, family: Family, least: float, coef: Floats, step: Floats | None
) -> _Sums:
    """`step` is how `coef` was reached. Without one, the pass starts cold from the responses."""
    working, is_moving = _reweigh(block, family, least, coef, cold=step is None), False
    values = block.values[:, : len(coef) + 1]
    if step is not None and block.weights is not None:
        # A separated case of little weight barely shows in the deviance, so it is watched itself.
        moved = np.abs(values[:, :-1] @ step) > 0.5
        is_moving = bool(np.any(moved & (working.variance > CERTAIN / 10)))
    values[:, -1] = working.response - coef[0]
    values = RowBlock(values, working.weights).weighted()
    has_certain_cases = bool(working.variance.min() < CERTAIN)
    return _Sums(values.T @ values, working.deviance, has_certain_cases, is_moving)


class _Rough(Summary):
    """A step on the way needs few digits, so it seldom goes back to the rows for more."""

    @property
    def risk_allowed(self) -> float:
        return _ROUGH_RISK

    @property
    def is_small(self) -> bool:
        return False


class Maximum(NamedTuple):
    """The last step of the iteration. Its columns are numbered within the model's."""

    model: ModelFrame
    summary: Summary
    solution: Solution
    deviance: float
    has_certain_cases: bool

    @property
    def coefficients(self) -> Coefficients:
        return Coefficients.of(self.solution)


def cold_start(model: ModelFrame, shift: Floats) -> Coefficients:
    """The weighted least-squares fit to a linear predictor that is near every response."""
    flat = Coefficients(shift, np.zeros(len(shift) + 1))
    summary = _summarise(model, flat, _pass(model, flat, None), _Rough)
    # With no rows to go back to, a ridge keeps rounding out of nearly dependent columns' slopes.
    summary.rows, summary.gram = None, summary.gram + ALIASED * np.eye(len(summary.gram))
    return _whole(solve(summary, np.arange(len(shift))), shift)


def maximise(
    model: ModelFrame,
    start: Coefficients,
    unit: float,
    fallback: tuple[Coefficients, float] | None = None,
    most_halvings: float = math.inf,
) -> Maximum:
    """The maximum of the likelihood. No column may be aliased.

    `unit` is a typical case's weight. `fallback` is a point and its deviance, to retreat towards
    if `start` proves worse. Under separation this stops when the deviance has reached its limit.
    """
    safe, deviance = fallback or (start, math.inf)
    origin, steps = np.concatenate(safe.about(start.shift)), _Steps(model, unit, most_halvings)
    first = NewtonStep.first(origin, np.concatenate(start) - origin, steps.ceiling(deviance))
    last = minimise(steps.propose, first)
    if not last.has_converged[0]:
        raise NotConvergedError
    coefficients, sums, solution = steps.latest
    summary = _summarise(model, coefficients, sums)
    # Under separation the risk lies along what has no estimate, and one refinement is enough.
    is_refined = sums.has_certain_cases and solution.triangle.risk > _ROUGH_RISK
    if solution.triangle.risk > summary.risk_allowed and not is_refined:
        solution = solve(summary, np.arange(summary.width))
    deviance = sums.deviance - float(last.decrement[0]) if sums.deviance > 1e-8 * unit else 0.0
    if len(solution.columns) < summary.width:
        # Only certain cases keep some nearly dependent columns apart, so they need more weight.
        floored = model._replace(least_variance=CERTAIN / 2)
        return step_at(floored, coefficients)._replace(deviance=deviance)
    return Maximum(model, summary, solution, deviance, sums.has_certain_cases)


def step_at(model: ModelFrame, coefficients: Coefficients) -> Maximum:
    """The weighted least-squares step at coefficients that were found otherwise, and are kept."""
    sums = _pass(model, coefficients, np.zeros(len(coefficients.values)))
    summary = _summarise(model, coefficients, sums)
    solution = solve(summary, np.arange(summary.width), refine=False)
    if len(solution.columns) < summary.width:
        raise NotConvergedError
    gap = _decrement(summary, solution, coefficients, _whole(solution, coefficients.shift))
    coef = coefficients.about(solution.shift[:-1]).values
    coef[0] -= solution.shift[-1]
    solution = solution._replace(coef=coef, rss=solution.rss + gap)
    return Maximum(model, summary, solution, sums.deviance, sums.has_certain_cases)


class _Steps:
    """Newton steps, at one pass each. A point is a shift, and then the coefficients about it.

    Each step is written about the latest weighted means, which keeps the next pass accurate.
    """

    latest: tuple[Coefficients, _Sums, Solution]

    def __init__(self, model: ModelFrame, unit: float, most_halvings: float) -> None:
        self._halvings_left = most_halvings
        self._model, self._unit, self._has_leapt = model, unit, False

    def ceiling(self, deviance: float) -> float:
        return deviance * (1 + 1e-6) + 1e-6 * self._unit

    def _length(self, decrement: float, taken: NewtonStep) -> float:
        """Under separation each step leaves 1/e of the decrement. So leap, once, to the end."""
        is_steady = abs(math.e * decrement - taken.decrement[0]) < 0.05 * decrement
        if self._has_leapt or not (is_steady and 1e-9 < decrement / self._unit < 5e-3):
            return 1.0
        self._has_leapt = True
        return math.log(decrement / (TOLERANCE * self._unit)) + 1

    def propose(self, _: Ints, taken: NewtonStep) -> NewtonStep | None:
        model, end, width = self._model, taken.end[0], len(self._model.columns)
        here = Coefficients(end[:width], end[width:])
        sums = _pass(model, here, taken.change[0, width:])
        if taken.overshoots(sums.deviance)[0]:
            self._halvings_left -= 1
            if self._halvings_left < 0:
                raise NotConvergedError
            return None
        summary = _summarise(model, here, sums, _Rough)
        solution = solve(summary, np.arange(width))
        self.latest = here, sums, solution
        ahead = _whole(solution, here.shift)
        decrement = _decrement(summary, solution, here, ahead)
        tolerance = TOLERANCE * self._unit
        if sums.is_moving:
            tolerance = -math.inf
        elif decrement >= taken.decrement[0]:  # Rounding may have stalled it.
            tolerance = 1e-9 * self._unit + 1e-16 * summary.tss
        origin, end = (np.concatenate(point.about(summary.means[:-1])) for point in (here, ahead))
        ceiling, length = self.ceiling(sums.deviance), self._length(decrement, taken)
        if length > 1:
            ceiling = sums.deviance
        return NewtonStep.single(
            origin, (end - origin) * length, sums.deviance, decrement, tolerance, ceiling
        )


def _decrement(
    summary: Summary, solution: Solution, here: Coefficients, ahead: Coefficients
) -> float:
    """The weighted sum of squares of the change in the linear predictor, about one shift.

    It comes from the factor. Nearly dependent columns' cross-products can even make it negative.
    """
    change = ahead.values - here.values
    along = solution.triangle.upper[:, :-1] @ (change[1:] * summary.scale[:-1])
    level = change[0] + summary.moments.offset[:-1] @ change[1:]
    return float(along @ along + summary.intercept * summary.weight * level**2)


def _pass(model: ModelFrame, coefficients: Coefficients, step: Floats | None) -> _Sums:
    part = partial(
        _sums, family=model.family, least=model.least_variance, coef=coefficients.values, step=step
    )
    return model.fold(coefficients.shift, part, _Sums.merged)


def _summarise(
    model: ModelFrame, coefficients: Coefficients, sums: _Sums, kind: type[Summary] = Summary
) -> Summary:
    shift = np.concatenate([coefficients.shift, coefficients.values[:1]])
    moments = from_sums(sums.cross, shift, model.n)
    return kind(moments, WorkingRows(model, coefficients), intercept=model.intercept)


def _whole(solution: Solution, shift: Floats) -> Coefficients:
    """The coefficients about `shift`, with a slope of zero for any column that was set aside."""
    kept = Coefficients.of(solution).about(shift[solution.columns])
    if len(kept.shift) == len(shift):
        return kept
    coef = np.zeros(len(shift) + 1)
    coef[0], coef[1:][solution.columns] = kept.values[0], kept.values[1:]
    return Coefficients(shift, coef)
