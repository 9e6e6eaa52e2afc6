"""The highest point of a function over a box of numbers and categories, or a point at a target.

In a point, a number runs from 0 to 1, and a category is the position of its level. `sizes` has
each category's count of levels, and 0 for a number. A function takes many points at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from regsift._arrays import Floats, Ints

Objective: TypeAlias = Callable[[Floats], Floats]

_DRAWN, _STARTS, _POLISHED, _SWEEPS, _STEPS = 2_000, 24, 4, 4, 41
_STEP = 1e-6


def highest(height: Objective, sizes: Ints, groups: Sequence[Sequence[int]] = ()) -> Floats:
    """If the height is a sum of parts, each in one of `groups` of axes, they are taken apart."""
    point = np.where(sizes > 0, 0, 0.5)
    for group in groups or [range(len(sizes))]:
        axes = list(group)

        def part(values: Floats, axes: list[int] = axes) -> Floats:
            points = np.tile(point, (len(values), 1))
            points[:, axes] = values
            return np.nan_to_num(height(points), nan=-np.inf, neginf=-np.inf)

        point[axes] = _climbed(part, sizes[axes]) if axes else ()
    return point


def _drawn(sizes: Ints) -> Floats:
    """Seeded points, the centre first. Half of the numbers are at an end of their range."""
    random = np.random.default_rng(0)
    shares = random.random((_DRAWN, len(sizes)))
    shares[0] = 0.5
    return np.where(sizes > 0, np.floor(shares * sizes), np.clip(2 * shares - 0.5, 0, 1))


def _climbed(height: Objective, sizes: Ints) -> Floats:
    """From the best of many points, along each whole axis in turn, and then by the gradient."""
    points = np.unique(_drawn(sizes), axis=0) if len(sizes) > 1 else np.zeros((1, 1))
    if len(points) > 2 * _STARTS:
        # The best points tend to share one hill, so some others start too.
        order = np.argsort(-height(points), kind="stable")
        points = points[[*order[:_STARTS], *order[:: len(order) // _STARTS]]]
    for _ in range(_SWEEPS if len(sizes) > 1 else 1):
        for axis, size in enumerate(sizes.tolist()):
            steps = (
                np.arange(size) if size else np.linspace(0, 1, _STEPS if len(sizes) > 1 else 501)
            )
            moved = np.repeat(points[:, None], len(steps) + 1, axis=1)
            moved[:, 1:, axis] = steps
            heights = height(moved.reshape(-1, len(sizes))).reshape(len(points), -1)
            points = np.unique(moved[np.arange(len(points)), heights.argmax(axis=1)], axis=0)
    best = points[np.argsort(-height(points), kind="stable")[:_POLISHED]]
    best = np.vstack([best, *(_polished(height, point, sizes == 0) for point in best)])
    return best[height(best).argmax()]


def _with_gradient(
    function: Objective, point: Floats, free: Floats
) -> Callable[[Floats], tuple[float, Floats]]:
    """As a function of the `free` numbers, by differences that stay within the box."""
    moves = np.eye(len(point))[free] * _STEP

    def both(values: Floats) -> tuple[float, Floats]:
        at = point.copy()
        at[free] = values
        up, down = (np.where(free, np.clip(at + side * moves, 0, 1), at) for side in (1, -1))
        found = function(np.vstack([at, up, down]))
        with np.errstate(invalid="ignore"):
            rise = np.subtract(*found[1:].reshape(2, -1)) / np.sum(up - down, axis=1)
        return float(found[0]), np.nan_to_num(rise, posinf=0, neginf=0)

    return both


def _polished(height: Objective, point: Floats, free: Floats) -> Floats:
    near = height(np.vstack([point, np.where(free, 1 - point, point), np.where(free, 0.4, point)]))
    if not free.any() or not np.isfinite(near[0]):
        return point
    unit = np.ptp(near[np.isfinite(near)]) or abs(near[0]) or 1.0
    depth = _with_gradient(lambda points: (near[0] - height(points)) / unit, point, free)
    slope = depth(point[free])[1]
    if np.all(np.where(slope > 0, point[free] == 0, point[free] == 1)):
        return point
    from scipy.optimize import minimize

    options = {"ftol": 1e-14, "gtol": 1e-9, "maxiter": 200}
    found = minimize(depth, point[free], jac=True, bounds=[(0, 1)] * len(slope), options=options)
    moved = point.copy()
    moved[free] = found.x
    return moved


def on_target(gap: Objective, error: Objective, sizes: Ints, lowest: Floats, top: Floats) -> Floats:
    """Of the points where `gap` is zero, the one with the least `error`; or else the nearest."""
    free = sizes == 0
    starts = np.vstack([lowest, top, _drawn(sizes)])
    is_under = gap(starts) < 0
    ends = np.where(free, np.where(is_under[:, None], top, lowest), starts)
    reach = np.vstack([starts, ends])
    crosses = (gap(ends) < 0) != is_under
    if not crosses.any():
        nearest = reach[np.nanargmin(np.abs(gap(reach)))]
        return _polished(lambda points: -(gap(points) ** 2), nearest, free)
    starts, ends, is_under = starts[crosses], ends[crosses], is_under[crosses]
    for _ in range(45):
        middle = (starts + ends) / 2
        is_same = ((gap(middle) < 0) == is_under)[:, None]
        starts, ends = np.where(is_same, middle, starts), np.where(is_same, ends, middle)
    return _surest(
        gap, error, starts[error(starts).argmin()], free, np.ptp(gap(np.array([lowest, top])))
    )


def _surest(gap: Objective, error: Objective, point: Floats, free: Floats, extent: float) -> Floats:
    from scipy.optimize import minimize

    if not (least := error(point[None])[0]) or free.sum() < 2:
        return point
    miss = _with_gradient(lambda points: gap(points) / extent, point, free)
    found = minimize(
        _with_gradient(lambda points: error(points) / least, point, free),
        point[free],
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * int(free.sum()),
        constraints={"type": "eq", "fun": lambda v: miss(v)[0], "jac": lambda v: miss(v)[1]},
        options={"ftol": 1e-12},
    )
    moved = point.copy()
    moved[free] = found.x
    return moved if found.fun < 1 and abs(miss(found.x)[0]) < 1e-9 else point
