"""Separation: cases that a model predicts with certainty, and the coefficients that it leaves open.

In the limit those cases carry no information (Geyer 2009). A coefficient has a finite estimate
exactly when the remaining cases determine it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._families.family import Family
from regsift._glm.irls import CERTAIN, Maximum, ModelFrame, linear_predictor
from regsift._linalg.moments import reduce_rows
from regsift._linalg.rows import Part, RowBlock, added
from regsift._linalg.solve import Solution, solve
from regsift._linalg.summary import Summary

_FARTHEST = 1e3  # standard deviations of the cases that bear on the fit


class Separation(NamedTuple):
    """How many `cases` are separated, and which of [intercept, slopes] have no finite estimate."""

    cases: float
    unbounded: Bools


def separation(maximum: Maximum, linear: Solution) -> Separation | None:
    """`linear` is the least-squares solution on the same columns, whose whitener sets the scale."""
    if not maximum.has_certain_cases:
        return None
    if not (free := _free(maximum, maximum.model, linear)).size:
        return None
    # Beside one wild value the others look constant. So look again, with it weighted down.
    summary, model = maximum.summary, maximum.model
    rows = _Downweighted(model, summary.means[:-1], _FARTHEST * summary.sds[:-1])
    moments = reduce_rows(rows, np.append(rows.centre, 0.0), model.n)
    weighted = Summary(moments, rows, intercept=model.intercept)
    bounded = solve(weighted, np.arange(summary.width), refine=False)
    if len(bounded.columns) == summary.width:
        model, linear = model._replace(rows=rows._replace(is_whole=True)), bounded
        if not (free := _free(maximum, model, linear)).size:
            return None
    whitener = linear.whitener[:, int(not model.intercept) :]
    shift, coef = maximum.coefficients.about(linear.shift[:-1])
    part = partial(_separated, family=model.family, coef=coef, whitener=whitener, free=free)
    cases = maximum.model.fold(shift, part, added)
    loadings = linear.about_zero(whitener)
    along, whole = (np.linalg.norm(rows, axis=1) for rows in (loadings @ free, loadings))
    return Separation(float(cases[0]), along > 1e-6 * whole)


class _Downweighted(NamedTuple):
    """A model's rows, weighted so that none counts as farther from `centre` than `radius`.

    A pass has all the model's columns and the response, and any offset if it `is_whole`.
    """

    model: ModelFrame
    centre: Floats
    radius: Floats
    is_whole: bool = False

    def fold(
        self,
        columns: Ints,
        shift: Floats,
        part: Callable[[RowBlock], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        own = shift[: len(self.centre)]
        weigh = partial(_downweighted, part=part, centre=self.centre - own, radius=self.radius)
        response = None if self.is_whole else shift[-1]
        return self.model.fold(own, partial(weigh, response=response), merge)


def _downweighted(
    block: RowBlock,
    part: Callable[[RowBlock], Part],
    centre: Floats,
    radius: Floats,
    response: float | None,
) -> Part:
    values, end = block.values, len(centre) + 1
    x, weights = values[:, 1:end], np.ones(len(values))
    far = np.flatnonzero((x.max(axis=0) - centre > radius) | (centre - x.min(axis=0) > radius))
    weights /= np.max(np.abs(x[:, far] - centre[far]) / radius[far], axis=1, initial=1.0) ** 2
    if response is not None:
        values[:, end] = values[:, -1] - response
        values = values[:, : end + 1]
    weights *= 1.0 if block.weights is None else block.weights
    return part(RowBlock(values, weights, block.counts))


def _free(maximum: Maximum, model: ModelFrame, linear: Solution) -> Floats:
    """The directions, in the whitener's coordinates, along which only certain cases vary."""
    shift, coef = maximum.coefficients.about(linear.shift[:-1])
    whitener = linear.whitener[:, int(not model.intercept) :]
    part = partial(_uncertain_part, family=model.family, coef=coef, whitener=whitener)
    shares, vectors = np.linalg.eigh(model.fold(shift, part, added))
    return vectors[:, shares < 1e-11]


def _certain(block: RowBlock, family: Family, coef: Floats) -> Bools:
    residual = family.evaluate(block.values[:, -1], linear_predictor(block, coef)[1])[0]
    certain: Bools = (np.abs(residual) < CERTAIN) & (family.saturated(block.values[:, -1]) == 0)
    return certain


def _uncertain_part(block: RowBlock, family: Family, coef: Floats, whitener: Floats) -> Floats:
    """The cross-products of the cases that are not certain. Those of all cases are the identity."""
    weights = ~_certain(block, family, coef) * (1.0 if block.weights is None else block.weights)
    position = RowBlock(block.values[:, : len(coef)], weights).weighted() @ whitener
    return position.T @ position


def _separated(
    block: RowBlock, family: Family, coef: Floats, whitener: Floats, free: Floats
) -> Floats:
    """The number of certain cases whose linear predictor moves along the free directions."""
    certain = _certain(block, family, coef)
    position = block.values[certain, : len(coef)] @ whitener
    moved = np.linalg.norm(position @ free, axis=1) > 1e-10 * np.linalg.norm(position, axis=1)
    counts = block.values[:, 0] if block.counts is None else block.counts
    return np.array([moved @ counts[certain]])
