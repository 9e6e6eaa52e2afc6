"""Many models fitted at once in memory, each with its own columns, weights and response."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.newton import TOLERANCE, NewtonStep, damped, minimise
from regsift._glm.problems import GlmProblems
from regsift._glm.shape import ShapeScale
from regsift._linalg.ragged import padded_positions

_WORKING_CELLS = 2**18
# No step moves a linear predictor further than this, or than it has already come.
_LONGEST = 10.0


class BatchFits(NamedTuple):
    """For each model: coefficients of the problems' `x`, with the intercept last, and the deviance.

    Where a model is `separated`, the deviance is the limit that it approaches, and some of the
    coefficients are on their way to infinity: they can predict, but they are not estimates.
    `last_step` is the last step of each, which is next to nothing for one that has settled.
    If the family has a shape, each model has its own, and the deviance is from the saturated model
    whose shape is infinite, so that any two compare.
    """

    coef: Floats
    deviance: Floats
    separated: Bools
    last_step: Floats

    @classmethod
    def blank(cls, count: int, width: int) -> BatchFits:
        coef, last_step = np.zeros((2, count, width))
        return cls(coef, np.zeros(count), np.zeros(count, dtype=bool), last_step)

    def take(self, chosen: Ints) -> BatchFits:
        return BatchFits(*(field[chosen] for field in self))


def fit_columns(problems: GlmProblems, columns: Bools, start: Floats | None = None) -> BatchFits:
    """Fit a model for each row of `columns`, which is model × column.

    Model i is fitted to problem i. A single problem, or a single model, serves for all.
    `start` holds a guess at each model's coefficients, or NaN.
    """
    count = len(problems) if len(columns) == 1 else len(columns)
    columns = np.broadcast_to(columns, (count, problems.width))
    coef, deviance, separated, last_step = BatchFits.blank(count, problems.width + 2)
    sizes = columns.sum(axis=1)
    order = np.argsort(-sizes, kind="stable")
    while len(order):
        room = max(_WORKING_CELLS // (problems.height * (sizes[order[0]] + 3)), 1)
        some, order = order[:room], order[room:]
        index = positions(columns[some])
        first = np.full(index.shape, np.nan)
        if start is not None:
            first = start[some[:, None], index] * (index >= 0)
        own = problems if len(problems) == 1 else problems.take(some)
        at = some[:, None], index
        coef[at], deviance[some], separated[some], last_step[at] = _fit(
            own, problems.x[index], first
        )
    return BatchFits(coef[:, :-1], deviance, separated, last_step[:, :-1])


def positions(columns: Bools) -> Ints:
    """Each model's rows of `x`: the intercept's, then its columns', padded with -1."""
    return np.column_stack([np.full(len(columns), columns.shape[1]), padded_positions(columns)])


def _fit(problems: GlmProblems, x: Floats, start: Floats) -> BatchFits:
    """`x` is model × column × row. Columns that are nearly dependent are first made orthogonal."""
    if not problems.is_ill_conditioned:
        return _maximise(problems, x, start)
    vectors, values, rows = np.linalg.svd(x, full_matrices=False)
    real = values > 10 * problems.summary.noise[:-1].max(initial=0) * values[:, :1]
    fits = _maximise(problems, rows * real[..., None], np.full(values.shape, np.nan))
    back = vectors * (real / np.where(real, values, 1))[:, None]
    coef, last_step = (np.vecdot(back, along[:, None]) for along in (fits.coef, fits.last_step))
    return fits._replace(coef=coef, last_step=last_step)


def _step(x: Floats, weights: Floats, residuals: Floats) -> tuple[Floats, Floats]:
    """The solution of (X'WX) step = X'r for weighted residuals r, and its Newton decrement."""
    gradient, root = x @ residuals[..., None], x * np.sqrt(weights)[:, None]
    step = np.linalg.solve(damped(root @ root.mT), gradient)[..., 0]
    return step, np.vecdot(step, gradient[..., 0])


def _cold_start(problems: GlmProblems, x: Floats) -> Floats:
    """The weighted least-squares fit to a linear predictor that is near every response."""
    eta = problems.family.guess(problems.y)
    residual, variance, _ = problems.family.evaluate(problems.y, eta)
    known = eta if problems.offset is None else eta - problems.offset
    weights = problems.weights * variance
    return _step(x, weights, weights * known + problems.weights * residual)[0]


def _stride(m: Floats, decrement: Floats, before: Floats, tolerance: Floats) -> Floats:
    """How many steps to take at once.

    Under separation each step is like the last, and divides the decrement by e. The step after a
    long one is an ordinary one, which settles the finite coefficients again.
    """
    is_steady = (m > 0.9) & (np.abs(decrement * np.e - before) < before / 10)
    left = np.log(np.maximum(decrement / tolerance, np.e))
    return np.where(is_steady, np.minimum(left, _LONGEST), 1.0)


def _maximise(problems: GlmProblems, x: Floats, coef: Floats) -> BatchFits:
    """Iterate until each model's deviance is settled.

    If a step changes no linear predictor by more than m < 1, it lowers the deviance, by its
    decrement to within a share m, and the maximum is finite. Under separation m stays at least 1.
    """
    if len(cold := np.flatnonzero(np.isnan(coef[:, 0]))):
        coef[cold] = _cold_start(problems.take(cold) if len(problems) > 1 else problems, x[cold])
    scale = 10 * problems.precision.mean()
    whole = x, problems.y, problems.weights
    arrays, separated = list(whole), np.zeros(len(x), dtype=bool)
    width, family, shapes = coef.shape[1], problems.family, ShapeScale(problems.summary.means[-1])
    if family.has_shape:
        # The shape is one more coordinate, after the coefficients.
        coef = np.hstack([coef, np.broadcast_to(shapes.excess(family.shape), (len(coef), 1))])

    def propose(running: Ints, taken: NewtonStep) -> NewtonStep:
        if len(running) < len(arrays[0]):
            arrays[:] = (v if len(v) == 1 else v[running] for v in whole)
        (own, y, weights), coef = arrays, taken.end
        eta = (coef[:, None, :width] @ own)[:, 0]
        if problems.offset is not None:
            eta += problems.offset
        held = family.with_shape(shapes.shape(coef[:, width:]), is_stepping=True)
        residual, variance, half = held.evaluate(y, eta)
        deviance = 2 * np.vecdot(half, weights)
        change, decrement = _step(own, weights * variance, weights * residual)
        m = (np.abs((change[:, None] @ own)[:, 0]) * (weights > 0)).max(axis=1)
        separated[running] = m > 0.5
        tolerance = TOLERANCE * (deviance + scale) / np.minimum(m + 1e-100, 1)
        ceiling = np.where(m > 1, deviance * (1 + 1e-9), np.inf)
        if m.max() > 0.9:
            stride = _stride(m, decrement, taken.decrement, tolerance)
            longest = np.maximum(np.abs(eta).max(axis=1), _LONGEST)
            change *= np.minimum(stride, longest / (m + 1e-100))[:, None]
            ceiling = np.where(stride > 1, deviance * (1 + 1e-9), ceiling)
        if family.has_shape:
            sums = held.shape_sums(y, eta, weights)
            move, more = shapes.step(coef[:, -1], sums)
            change, deviance = np.column_stack([change, move]), deviance + 2 * sums[0]
            decrement, tolerance = decrement + more, 100 * TOLERANCE * (deviance + scale)
            ceiling = deviance * (1 + 1e-8) + 1e-8 * scale
        return NewtonStep(coef, change, deviance, decrement, tolerance, ceiling)

    last = minimise(propose, NewtonStep.first(coef))
    deviance = np.where(last.has_converged, last.deviance - last.decrement, last.deviance)
    # What is left of a perfect fit's deviance is only where the iteration happened to stop.
    deviance[deviance < 1e3 * TOLERANCE * scale] = 0.0
    return BatchFits(last.end[:, :width], deviance, separated, last.change[:, :width])
