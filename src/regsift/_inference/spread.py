"""Robust variances of many models' terms at once, and null errors that are spread as the data's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from regsift._arrays import Floats, Ints
from regsift._linalg.cholesky import whitener

# Below these shares of 1 - leverage, a residual says nothing of its row's or its group's error.
_ROW_ROOM, _GROUP_ROOM = 1e-7, 0.05
# Signs alone give too few patterns with fewer groups than this (Webb 2023).
_FEW_GROUPS = 12
_SIX_POINTS = np.sqrt([0.5, 1, 1.5]) * [[-1], [1]]
_SKEWED, _LEAST_SCALE = 0.6, 0.1

Errors = Callable[[int], Floats]
"""Draws that many sets of errors, as set × row."""


class Spread(ABC):
    """How the errors may vary, beyond what the classical variance allows."""

    @abstractmethod
    def variances(
        self,
        shared: Floats,
        basis: Floats,
        directions: Floats,
        along: Floats,
        residuals: Floats,
        together: Floats,
    ) -> Floats:
        """For each model and place, the summed variances of the effects in its test.

        `shared` and each model's `basis` are together orthonormal, and span that model. The
        response lies `along` each of its `directions`. The last axis of these is the rows.
        """

    @abstractmethod
    def errors(self, basis: Floats, residual: Floats, random: Generator) -> Errors:
        """Errors like those that left this residual, in the model that `basis` spans."""


class ByRow(Spread):
    """Independent rows of any variances: HC2, and the wild bootstrap (Wu 1986; Liu 1988)."""

    def variances(
        self,
        shared: Floats,
        basis: Floats,
        directions: Floats,
        along: Floats,
        residuals: Floats,
        together: Floats,
    ) -> Floats:
        room = 1 - _leverage(shared) - _leverage(basis)
        is_exact = room < _ROW_ROOM
        squares = residuals**2 / np.where(is_exact, np.inf, room)
        each = (directions**2 @ squares[..., None])[..., 0]
        found = np.vecdot(together, each[:, None])
        # A row that is fitted exactly counts with the residual that it has without the term.
        if len(rows := np.flatnonzero(is_exact.any(axis=0))):
            without = together @ (directions[..., rows] * along[..., None])
            found += np.vecdot(without**2, is_exact[:, None, rows])
        return found

    def errors(self, basis: Floats, residual: Floats, random: Generator) -> Errors:
        room = 1 - _leverage(basis)
        is_exact = room < _ROW_ROOM
        sizes = residual / np.sqrt(np.where(is_exact, 1, room))
        sizes[is_exact] = np.sqrt(np.mean(sizes[~is_exact] ** 2))
        return lambda count: _signs(random, count, len(sizes)) * sizes


@dataclass(frozen=True, eq=False)
class ByGroup(Spread):
    """Independent groups, whose rows lie in runs of these `sizes`: equal sizes together.

    Each group's score is scaled to be unbiased for independent rows, as in CR2, but without an
    eigendecomposition for each model and group. For groups of one, this is HC2.
    """

    sizes: Ints

    def _alike(self, *arrays: Floats) -> Iterator[list[Floats]]:
        """For each size of group: the arrays, from place × row to group × place × row."""
        start = 0
        for size, count in zip(*np.unique(self.sizes, return_counts=True), strict=True):
            runs = (values[..., start : start + size * count] for values in arrays)
            yield [run.reshape(*run.shape[:-1], count, size).swapaxes(-2, -3) for run in runs]
            start += size * count

    def variances(
        self,
        shared: Floats,
        basis: Floats,
        directions: Floats,
        along: Floats,
        residuals: Floats,
        together: Floats,
    ) -> Floats:
        parts, lost = [], together @ (directions * along[..., None])
        for common, own, u, e, more in self._alike(
            shared, basis, directions, residuals[:, None], lost
        ):
            if u.shape[-1] < u.shape[-2]:
                fitted = np.vecdot(u @ (common.mT @ common + own.mT @ own), u)
            else:
                fitted = sum(np.vecdot(part, part) for part in (u @ common.mT, u @ own.mT))
            scores = np.vecdot(u, e)
            parts.append([np.vecdot(u, u), fitted, scores**2, (scores + np.vecdot(u, more)) ** 2])
        lengths, fitted, squares, without = np.concatenate(parts, axis=2) @ together
        room = 1 - fitted / np.maximum(lengths, 1e-300)
        return np.where(room > _GROUP_ROOM, squares / np.maximum(room, _GROUP_ROOM), without).sum(1)

    def errors(self, basis: Floats, residual: Floats, random: Generator) -> Errors:
        adjusted = []
        for own, e in self._alike(basis, residual[None]):
            # (I - H)^(-1/2), for each group's block of the hat matrix.
            _, sizes, axes = np.linalg.svd(own, full_matrices=False)
            room = 1 - sizes**2
            gain = np.where(room > _ROW_ROOM, np.maximum(room, _ROW_ROOM) ** -0.5, 1) - 1
            adjusted.append((e + (e @ axes.mT * gain[:, None]) @ axes).ravel())
        errors, groups = np.concatenate(adjusted), len(self.sizes)

        def draw(count: int) -> Floats:
            if groups < _FEW_GROUPS:
                weights = random.choice(_SIX_POINTS.ravel(), (count, groups))
            else:
                weights = _signs(random, count, groups)
            return weights.repeat(self.sizes, axis=1) * errors

        return draw


@dataclass(frozen=True, eq=False)
class BySandwich(Spread):
    """So many rows or groups that their scores sum to a normal, with covariance `root root'`.

    The rows are then a summary's root, whose last row is all that no column can fit.
    """

    root: Floats
    rest: float

    def variances(
        self,
        shared: Floats,
        basis: Floats,
        directions: Floats,
        along: Floats,
        residuals: Floats,
        together: Floats,
    ) -> Floats:
        loadings = directions[..., :-1] @ self.root
        return np.vecdot(together, np.vecdot(loadings, loadings)[:, None])

    def errors(self, basis: Floats, residual: Floats, random: Generator) -> Errors:
        def draw(count: int) -> Floats:
            scores = random.standard_normal((count, self.root.shape[1])) @ self.root.T
            return np.column_stack([scores, np.full(count, self.rest)])

        return draw


def skewed_errors(
    basis: Floats, residual: Floats, wider: Floats, random: Generator
) -> Errors | None:
    """Errors that keep the residuals' skew, which flipping signs would lose; if they have any.

    Where a few rows vary most, their skew cannot be seen in those rows alone. So the scale of the
    errors is fitted as a linear function of the `wider` basis, and all rows' standardised residuals
    are pooled and drawn from.
    """
    scale, wider = np.ones(len(residual)), np.vstack([wider, np.ones(len(residual))])
    for _ in range(3):
        size = np.abs(residual)
        scale = np.maximum(_fitted(wider, size, scale), _LEAST_SCALE * size.mean())
        residual = residual - _fitted(basis, residual, scale)
    pool = residual / scale
    pool -= pool.mean()
    # By chance, normal errors have a skewness of about sqrt(6/n).
    if abs(np.mean(pool**3)) < max(_SKEWED, 2.5 * (6 / len(pool)) ** 0.5) * np.mean(pool**2) ** 1.5:
        return None
    return lambda count: pool[random.integers(len(pool), size=(count, len(pool)))] * scale


def _leverage(basis: Floats) -> Floats:
    leverage: Floats = np.einsum("...ji,...ji->...i", basis, basis)
    return leverage


def _fitted(basis: Floats, values: Floats, scale: Floats) -> Floats:
    weighted = basis / scale**2
    inverse = whitener(weighted @ basis.T)
    return inverse @ (weighted @ values) @ inverse @ basis


def _signs(random: Generator, count: int, size: int) -> Floats:
    bits = np.unpackbits(np.frombuffer(random.bytes(-(-count * size // 8)), np.uint8))
    return (1 - 2 * bits[: count * size].view(np.int8)).reshape(count, size)
