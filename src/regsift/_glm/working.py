"""A logistic or count model as least squares about its current fit, where moves are cheap."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from regsift._arrays import Floats
from regsift._glm.batch import BatchFits, fit_columns
from regsift._glm.problems import GlmProblems
from regsift._glm.shape import with_own_shapes
from regsift._linalg.problems import Problems
from regsift._linalg.tolerances import ENTRY_TOLERANCE, EXACT_FIT
from regsift._threads import side_by_side

_TOWARDS_NULL = 0.05


def linearised(problems: GlmProblems, etas: Floats, dispersion: Any = 1.0) -> Problems:
    """One step of Fisher scoring: each problem about its own row of `etas`, or all about one.

    The `dispersion` may be one for each problem.
    """
    summary, count, width = problems.summary, len(problems), problems.width
    family, shape = problems.family, (count, problems.height)
    if family.has_shape:
        family = family.with_shape(with_own_shapes(problems, etas).family.shape)
    score, information, _ = family.evaluate(problems.y, etas)
    information = _floored(information)
    z = etas + score / information - (0.0 if problems.offset is None else problems.offset)
    z = z / np.sqrt(dispersion).reshape(-1, 1)
    z, weights = np.broadcast_to(z, shape), np.broadcast_to(information * problems.weights, shape)
    found = np.zeros((count, problems.height if summary.is_wide else width + 1, width + 1))
    columns = problems.x[:-1].T.copy()

    def reduce(at: int) -> None:
        used = np.flatnonzero(weights[at])
        rows, total = columns[used], weights[at].sum()
        shares = weights[at, used] / total
        # The columns keep about unit length, as tolerances expect.
        rows[:, -1] = z[at, used] * math.sqrt(total / summary.n)
        rows -= shares @ rows * problems.intercept
        rows *= np.sqrt(shares)[:, None]
        if summary.is_wide:
            found[at, : len(used)] = rows
        else:
            np.matmul(rows.T, rows, out=found[at])

    side_by_side(reduce, range(count))
    if summary.is_wide:
        working = Problems.from_roots(summary, found, problems.n)
    else:
        working = Problems.from_grams(summary, found, problems.n)
    floor = np.append(np.full(width, ENTRY_TOLERANCE), EXACT_FIT)
    return replace(working, floor=floor, is_ill_conditioned=False, dispersion=1 / summary.n)


def null_predictors(problems: GlmProblems) -> Floats:
    return problems.linear(fit_columns(problems, np.zeros((1, problems.width), dtype=bool)).coef)


def finite_predictors(problems: GlmProblems, fits: BatchFits) -> Floats:
    """Those of these fits, but moved a little towards the null's where a fit is separated.

    Else its certain rows would have no weight, and the term that separates no evidence.
    """
    family, eta, at = problems.family, problems.linear(fits.coef), fits.separated
    if at.any():
        null = family.mean(null_predictors(problems)[at])
        mean = (1 - _TOWARDS_NULL) * family.mean(eta[at]) + _TOWARDS_NULL * null
        with np.errstate(divide="ignore"):
            eta[at] = np.nan_to_num(family.link(mean), posinf=30, neginf=-30)
    return eta


def overdispersion(problems: GlmProblems, fits: BatchFits) -> Floats:
    """How many times as much each problem's responses vary as their family says."""
    family = problems.family
    if not family.can_be_overdispersed or family.has_shape:
        return np.ones(len(problems))
    score, information, _ = family.evaluate(problems.y, problems.linear(fits.coef))
    pearson = np.vecdot(problems.weights, score**2 / _floored(information))
    return np.maximum(pearson / np.maximum(problems.n - np.count_nonzero(fits.coef, axis=1), 1), 1)


def _floored(information: Floats) -> Floats:
    return np.maximum(information, 1e-6 * information.mean(axis=-1, keepdims=True) + 1e-12)
