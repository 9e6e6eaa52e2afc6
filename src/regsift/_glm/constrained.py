"""The likelihood near its maximum, with some coefficients held fixed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._families.family import Family
from regsift._glm.irls import Maximum, split_block
from regsift._glm.newton import NewtonStep, damped, minimise
from regsift._linalg.rows import RowBlock, added

_MOST_PASSES = 15
# The models of a pass are taken this many at a time, so that a block's arrays stay in the cache.
_TOGETHER = 16


def constrained_deviances(maximum: Maximum, held: Sequence[Floats]) -> Floats:
    """The deviance with each set of combinations of the slopes held at zero. NaN did not settle.

    All the models share each pass, and all step by the Hessian at the maximum. That is the
    identity in the whitener's coordinates, so a step is the gradient, less its part along the
    constraints. Its length comes from the last two gradients (Barzilai and Borwein 1988).
    """
    model, coefficients, whitener = maximum.model, maximum.coefficients, maximum.solution.whitener
    # A basis for each model's constraints, one after another.
    sizes = np.array([len(zeros) for zeros in held], dtype=np.intp)
    is_own = np.repeat(np.arange(len(held)), sizes) == np.arange(len(held))[:, None]
    bases, start = np.empty((sizes.sum(), len(whitener))), np.zeros((len(held), len(whitener)))
    for size in set(sizes.tolist()):
        alike = np.flatnonzero(sizes == size)
        zeros = np.array([held[at] for at in alike.tolist()])
        basis, triangle = np.linalg.qr((zeros @ whitener[1:]).mT)
        moves = basis @ np.linalg.solve(triangle.mT, zeros @ coefficients.values[1:, None])
        bases[np.repeat(sizes == size, sizes)], start[alike] = (
            np.vstack([*basis.mT]),
            -moves[..., 0],
        )
    rise = np.vecdot(start, start)

    def summed(part: Callable[..., Floats], points: Floats) -> Floats:
        coef = coefficients.values + points @ whitener.T
        return model.fold(coefficients.shift, partial(part, family=model.family, coef=coef), added)

    def propose(running: Ints, taken: NewtonStep) -> NewtonStep:
        point, about = taken.end, maximum.deviance + rise[running]
        gradient = np.clip(summed(_gradients, point) @ whitener, -1e100, 1e100)
        gradient -= (gradient @ bases.T * is_own[running]) @ bases
        change = _step_length(taken, gradient)[:, None] * gradient
        decrement, tolerance = np.vecdot(change, gradient), 1e-10 * rise[running] + 1e-14 * about
        is_hopeful = (decrement < tolerance) | ((decrement > 0) & (decrement < about))
        decrement[~is_hopeful] = np.nan
        # These steps converge without lowering the deviance every time, so none is halved.
        return NewtonStep(point, change, about, decrement, tolerance, taken.ceiling)

    last = minimise(propose, NewtonStep.first(start), _MOST_PASSES)
    done, found = last.has_converged, np.full(len(held), np.nan)
    if done.any():
        found[done] = summed(_deviances, last.end[done])
    return found


def _step_length(taken: NewtonStep, gradient: Floats) -> Floats:
    """1 at first, and then the inverse of the curvature that the last step met."""
    curvature = np.maximum(taken.decrement - np.vecdot(taken.change, gradient), taken.decrement / 4)
    return np.where(np.isinf(curvature), 1.0, np.vecdot(taken.change, taken.change) / curvature)


def _gradients(block: RowBlock, family: Family, coef: Floats) -> Floats:
    """Of the log-likelihood, for each row of `coef`."""
    x = block.values[:, : coef.shape[1]]
    return np.vstack([scores @ x for scores in _weighted(block, family.score, coef)])


def _deviances(block: RowBlock, family: Family, coef: Floats) -> Floats:
    return 2 * np.hstack([h.sum(axis=1) for h in _weighted(block, family.half_deviance, coef)])


def _weighted(
    block: RowBlock, figure: Callable[[Floats, Floats], Floats], coef: Floats
) -> Iterator[Floats]:
    """A figure of each response and its linear predictor, as some models × row."""
    values, y = block.values, block.values[:, -1].copy()
    x, has_offset = values[:, : coef.shape[1]].T, values.shape[1] > coef.shape[1] + 1
    for at in range(0, len(coef), _TOGETHER):
        eta = coef[at : at + _TOGETHER] @ x
        found = figure(y, eta + values[:, -2] if has_offset else eta)
        yield found if block.weights is None else found * block.weights


def profile_limit(maximum: Maximum, at: int, root: float) -> float:
    """The value of a coefficient at which the signed root of the rise in deviance is `root`.

    Each pass takes one Newton step for the other coefficients and for the value together.
    Deviances are measured from the maximum's.
    """
    model, coefficients, solution = maximum.model, maximum.coefficients, maximum.solution
    whitener = solution.whitener[:, int(not model.intercept) :]
    loading = solution.about_zero(solution.whitener)[at, int(not model.intercept) :]
    error = float(np.linalg.norm(loading))
    # Coordinates in which the Hessian at the maximum is the identity, and the first is our own.
    basis = np.linalg.qr(loading[:, None], mode="complete")[0]
    axes = whitener @ (basis * np.sign(basis[:, 0] @ loading))

    def propose(_: Ints, taken: NewtonStep) -> NewtonStep | None:
        point = taken.end[0]
        coef = coefficients.values + axes @ point
        part = partial(_hessian, family=model.family, coef=coef, axes=axes)
        sums = model.fold(coefficients.shift, part, added)
        rise, gradient, hessian = sums[-1, -1] - maximum.deviance, sums[-1, :-1], sums[:-1, :-1]
        if taken.overshoots(rise)[0]:
            return None
        # The other coefficients' own step, and how they follow a move in ours.
        both = np.column_stack([gradient[1:], hessian[1:, 0]])
        others, follow = np.linalg.solve(damped(hessian[1:, 1:]), both).T
        decrement, slope = gradient[1:] @ others, gradient[1:] @ follow - gradient[0]
        move, tolerance = 0.0, -math.inf
        if decrement < rise / 10 and slope * root > 0:
            root_here = math.sqrt(rise - decrement)
            move = (abs(root) - root_here) * root_here / slope
            tolerance = 1e-7 - abs(move)
        change = np.append(move, others - follow * move)
        return NewtonStep.single(point, change, rise, decrement, tolerance, max(4 * root**2, rise))

    origin, change = np.zeros((2, len(loading)))
    change[0] = root / 2
    last = minimise(propose, NewtonStep.first(origin, change, 4 * root**2), 100)
    limit = solution.estimates[at] + last.end[0, 0] * error
    return float(limit) if last.has_converged[0] else math.nan


def _hessian(block: RowBlock, family: Family, coef: Floats, axes: Floats) -> Floats:
    """The Hessian along `axes`, bordered by a row of the gradient and the deviance."""
    x, offset, y, weights = split_block(block, len(coef))
    residual, variance, half = family.evaluate(y, x @ coef + offset)
    along, sums = x @ axes, np.zeros((axes.shape[1] + 1,) * 2)
    sums[:-1, :-1] = (along.T * (weights * variance)) @ along
    sums[-1, :-1], sums[-1, -1] = (weights * residual) @ along, 2 * half @ weights
    return sums
