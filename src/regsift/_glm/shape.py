"""The shape of a family that has one, such as the negative binomial's θ, by maximum likelihood.

It is searched for as the `excess`, log(1 + mean/θ). That is zero in the Poisson limit, and the
log-likelihood is close to a parabola in it from there to the most overdispersed counts.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._families.family import Family
from regsift._glm import irls
from regsift._glm.irls import Coefficients, Maximum, ModelFrame, linear_predictor
from regsift._glm.problems import GlmProblems
from regsift._linalg.rows import RowBlock, added

LEAST_EXCESS, _MOST_EXCESS = 1e-6, 30.0
"""Counts whose variance is within the first of a Poisson's are taken to be Poisson counts."""
_MOST_ROUNDS = 200


class ShapeScale(NamedTuple):
    """Converts between θ and the excess at this `mean` response."""

    mean: float

    def shape(self, excess: Any) -> Any:
        return self.mean / np.expm1(excess)

    def excess(self, shape: Any) -> Any:
        return np.maximum(np.log1p(self.mean / shape), LEAST_EXCESS)

    def step(self, excess: Any, sums: Floats) -> tuple[Any, Any]:
        """Newton's step, no longer than 1, and its decrement, from `Family.shape_sums`."""
        slope = np.exp(excess) / self.mean
        gradient = sums[1] * slope
        curvature = np.maximum(-sums[2] * slope**2 - gradient, np.abs(gradient) + 1e-300)
        change = np.clip(gradient / curvature, LEAST_EXCESS - excess, _MOST_EXCESS - excess)
        return change, change * gradient


def with_own_shapes(problems: GlmProblems, eta: Floats) -> GlmProblems:
    """The problems, each with the shape that suits its own `eta`, and observed information."""
    family, scale = problems.family, ShapeScale(problems.summary.means[-1])
    excess = np.broadcast_to(scale.excess(family.shape), (len(problems), 1))
    for _ in range(_MOST_ROUNDS):
        family = family.with_shape(scale.shape(excess), is_stepping=True)
        sums = family.shape_sums(problems.y, eta, problems.weights)
        change, decrement = scale.step(excess[:, 0], sums)
        excess = excess + change[:, None]
        if decrement.max() < 1e-6 * problems.precision.mean():
            break
    return replace(problems, family=family.with_shape(scale.shape(excess), is_stepping=True))


def shape_sums(model: ModelFrame, coefficients: Coefficients) -> Floats:
    """One pass, for `Family.shape_sums`."""
    part = partial(_sums, family=model.family, coef=coefficients.values)
    return model.fold(coefficients.shift, part, added)


def _sums(block: RowBlock, family: Family, coef: Floats) -> Floats:
    weights = block.values[:, 0] if block.weights is None else block.weights
    return family.shape_sums(block.values[:, -1], linear_predictor(block, coef)[1], weights)


def maximise(model: ModelFrame, start: Coefficients, unit: float, scale: ShapeScale) -> Maximum:
    """Over the coefficients and the shape in turn, which are all but independent.

    The maximum's own family has the shape. Its errors are those with the shape held there.
    """

    def held(excess: float) -> ModelFrame:
        return model._replace(family=model.family.with_shape(scale.shape(excess), is_stepping=True))

    excess, coefficients, is_fitted = math.log(2), start, False
    for _ in range(_MOST_ROUNDS):
        change, decrement = scale.step(excess, shape_sums(held(excess), coefficients))
        excess += float(change)
        if is_fitted and (decrement < 1e-15 * unit or abs(change) < 1e-8 * excess + 1e-10):
            break
        if abs(change) < 0.3:
            coefficients = irls.maximise(held(excess), coefficients, unit).coefficients
            is_fitted = True
    else:
        raise irls.NotConvergedError
    shape = float(scale.shape(excess)) if excess > 1.001 * LEAST_EXCESS else math.inf
    return irls.maximise(model._replace(family=model.family.with_shape(shape)), coefficients, unit)
