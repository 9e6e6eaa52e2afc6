"""The passes over the rows that a fit needs: residuals, leverage and PRESS."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._linalg.rows import RowBlock, Rows
from regsift._linalg.solve import Solution

FULL_LEVERAGE = 1 - 1e-10
"""A row above this is fitted exactly whatever its response, so it cannot be left out."""


class Cases(NamedTuple):
    """Rows against a fit. `position` has orthonormal columns, once weighted.

    `weight` and `leverage` are those of a single case; `counts` says how many a row stands for.
    """

    residual: Floats
    position: Floats
    distance: Floats
    weight: Any
    counts: Any

    @property
    def leverage(self) -> Floats:
        return self.distance * self.weight


def cases(block: RowBlock, solution: Solution) -> Cases:
    """`block` holds the solution's columns and the response, less the solution's shift."""
    design, response = block.values[:, :-1], block.values[:, -1]
    position = (solution.whitener.T @ design.T).T
    counts = 1.0 if block.counts is None else block.counts
    weight = 1.0 if block.weights is None else block.weights / counts
    residual = response - design @ solution.coef
    return Cases(residual, position, np.einsum("ij,ij->i", position, position), weight, counts)


class LeaveOneOut(NamedTuple):
    """PRESS, and how far from the centre the farthest row lies, as leverage at unit weight."""

    press: float
    farthest: float

    @classmethod
    def of(cls, rows: Cases) -> LeaveOneOut:
        """PRESS is undefined if a row has leverage 1."""
        leverage, press = rows.leverage, math.nan
        if leverage.max() < FULL_LEVERAGE:
            press = float(np.sum(rows.counts * rows.weight * (rows.residual / (1 - leverage)) ** 2))
        return cls(press, float(rows.distance.max()))

    def merged(self, other: LeaveOneOut) -> LeaveOneOut:
        return LeaveOneOut(self.press + other.press, max(self.farthest, other.farthest))


def _leave_one_out(block: RowBlock, solution: Solution) -> LeaveOneOut:
    return LeaveOneOut.of(cases(block, solution))


def leave_one_out(rows: Rows, solution: Solution, response: int) -> LeaveOneOut:
    """One pass for the `LeaveOneOut`. `response` is the number of that column of the rows."""
    chosen = np.append(solution.columns, response)
    return rows.fold(
        chosen, solution.shift, partial(_leave_one_out, solution=solution), LeaveOneOut.merged
    )


class Signs(NamedTuple):
    """Over rows: the largest Cook's distance, less its constant, and where; and plain sums.

    Attributes:
        gram: Of 1, the fitted value f, and the squared residual.
        curve: f² against each position, the residual and itself.
        lagged: The products of neighbouring residuals, and their squares.
    """

    rows: int
    cooks: float
    row: int
    gram: Floats
    curve: Floats
    lagged: Floats
    left_out: LeaveOneOut

    @classmethod
    def of(cls, block: RowBlock, solution: Solution, unit: float) -> Signs:
        found = cases(block, solution)
        leverage, scaled = found.leverage, found.residual * np.sqrt(found.weight) / unit
        squares = scaled**2
        cooks = (leverage < FULL_LEVERAGE) * squares * leverage / ((1 - leverage) ** 2 + 1e-300)
        fitted = (block.values[:, -1] - found.residual) / unit
        parts, bend = np.array([block.values[:, 0], fitted, squares]), fitted**2
        weighted = bend * (found.weight * found.counts)
        curve = np.append(
            weighted @ found.position, [weighted @ found.residual / unit, weighted @ bend]
        )
        products, row = scaled[1:] * scaled[:-1], int(cooks.argmax())
        lagged = np.array([products.sum(), products @ products])
        gram = (parts * found.counts) @ parts.T
        return cls(len(scaled), float(cooks[row]), row, gram, curve, lagged, LeaveOneOut.of(found))

    def merged(self, other: Signs) -> Signs:
        worst = (other.cooks, self.rows + other.row) if other.cooks > self.cooks else self[1:3]
        sums = self.gram + other.gram, self.curve + other.curve, self.lagged + other.lagged
        left_out = self.left_out.merged(other.left_out)
        return Signs(self.rows + other.rows, worst[0], worst[1], *sums, left_out)
