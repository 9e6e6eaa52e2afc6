"""The swept matrix from a QR, for columns too nearly dependent for their cross-products."""

from __future__ import annotations

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.problems import Problems
from regsift._linalg.ragged import padded_positions
from regsift._linalg.sweep import Swept, in_blocks, of_each

_FEW_TO_EXTEND = 8


class QrSweep(Swept):
    """With X_S = QR, the matrix is E'E - VV' + VW + (VW)'.

    E is what Q leaves of the other columns, and W their coordinates along Q: both have the response
    as a last column. V is R⁻¹ with its rows put in the places of S. An entry extends the QR, and a
    removal makes it anew.
    """

    _per_problem = (*Swept._per_problem, "_root", "_target", "_left", "_inverse", "_along")

    def __init__(self, problems: Problems) -> None:
        root, response = problems.as_rows()
        self._root = root
        super().__init__(problems, np.zeros(problems.width))
        self._target = np.broadcast_to(response, (len(problems), response.shape[1]))
        columns = np.broadcast_to(root, (len(problems), *root.shape[1:]))
        self._left = np.concatenate([columns, self._target[..., None]], axis=2)
        self._inverse, self._along = np.zeros((2, len(problems), 1, problems.width + 1))
        self._read_off()

    def pivot(self, column: Ints, active: Bools | None = None) -> None:
        at = np.arange(len(column)), column
        moves = np.ones(len(column), dtype=bool) if active is None else active
        leaves = moves & self.swept[at]
        self.swept[at] ^= moves
        if (enters := moves & ~leaves).any():
            self._extend(column, enters)
        self._refresh(np.flatnonzero(leaves))

    def _extend(self, column: Ints, enters: Bools) -> None:
        """A step of modified Gram-Schmidt, which keeps R and E as a QR would (Björck 1967)."""
        own = np.arange(len(column)), slice(None), column
        left, is_own = self._left[own], np.arange(self._left.shape[2]) == column[:, None]
        scale = 1 / np.where(enters, np.linalg.norm(left, axis=1), np.inf)[:, None]
        direction = left * scale
        along = direction[:, None] @ self._left
        inverse = (is_own - (self._along[own][:, None] @ self._inverse)[:, 0]) * scale
        self._left -= direction[..., None] * along
        self._along = np.hstack([self._along, along])
        self._inverse = np.hstack([self._inverse, inverse[:, None]])
        self._left[enters, :, column[enters]] = self._along[enters, :, column[enters]] = 0.0

    def pivot_block(self, columns: Bools, floor: Floats) -> None:
        index = padded_positions(columns)
        if not index.size:
            return
        if _FEW_TO_EXTEND < index.shape[1] <= self._left.shape[1]:
            left = np.take_along_axis(self._left, index[:, None], 2) * (index >= 0)[:, None]
            pivots = np.diagonal(np.linalg.qr(left, mode="r"), 0, 1, 2) ** 2
            is_leaving = np.take_along_axis(self.swept, index, 1)
            if ((pivots > floor[index]) | is_leaving | (index < 0)).all():
                self.swept ^= columns
                self._refresh(np.flatnonzero(columns.any(axis=1)))
                return
        leaves = (columns & self.swept).any(axis=1)
        self.swept &= ~columns
        for column in index[:, : columns[~leaves].sum(axis=1).max(initial=0)].T:
            at = np.arange(len(column)), column
            left = self._left[at[0], :, column]
            enters = (column >= 0) & ~leaves & (np.vecdot(left, left) > floor[column])
            self.swept[at] |= enters
            self._extend(np.maximum(column, 0), enters)
        self._refresh(np.flatnonzero(leaves))

    def rows(self, chosen: Ints, index: Ints) -> Floats:
        parts = [part[chosen, :, :-1] for part in (self._left, self._inverse, self._along)]
        left, inverse, along = (np.take_along_axis(part, index[:, None], 2).mT for part in parts)
        rows = left @ parts[0] + inverse @ (parts[2] - parts[1]) + along @ parts[1]
        return self._with_diagonal(rows, chosen, index)

    def _refresh(self, chosen: Ints) -> None:
        if len(chosen):
            swept, root = self.swept[chosen], of_each(self._root, chosen)
            rank = swept.sum(axis=1)
            most = max(int(rank.max()), 1)
            order = np.argsort(~swept, axis=1, kind="stable")[:, :most]
            real = (np.arange(most) < rank[:, None])[:, None]
            basis, upper = np.linalg.qr(np.take_along_axis(root, order[:, None], 2) * real)
            basis *= real
            inverse = np.zeros((len(rank), most, self._left.shape[2]))
            solved = np.linalg.inv(upper + np.eye(most) * ~real) * real
            np.put_along_axis(inverse, order[:, None], solved.mT, 2)
            others = np.concatenate([root * ~swept[:, None], self._target[chosen, :, None]], axis=2)
            along = basis.mT @ others
            self._left[chosen] = others - basis @ along
            self._inverse = _with_rows(self._inverse, chosen, inverse)
            self._along = _with_rows(self._along, chosen, along)
        self._read_off()

    def _read_off(self) -> None:
        left, inverse = self._left, self._inverse
        response = (left[:, None, :, -1] @ left + self._along[:, None, :, -1] @ inverse)[:, 0]
        self.response, self.rss = response[:, :-1], response[:, -1]
        squares = (np.einsum("bij,bij->bj", part, part)[:, :-1] for part in (left, inverse))
        self.diagonal = np.subtract(*squares)

    def _entries(self, index: Ints, chosen: Ints | slice) -> Floats:
        left, inverse, along = (
            in_blocks(part[chosen, :, :-1], index)
            for part in (self._left, self._inverse, self._along)
        )
        slopes = inverse.mT @ along
        return left.mT @ left - inverse.mT @ inverse + slopes + slopes.mT


def _with_rows(values: Floats, chosen: Ints, rows: Floats) -> Floats:
    """With these rows for some problems. Rows of zeros make up any difference in their number."""
    if len(chosen) == len(values):
        return rows
    if (more := rows.shape[1] - values.shape[1]) > 0:
        values = np.pad(values, [(0, 0), (0, more), (0, 0)])
    values[chosen] = 0.0
    values[chosen, : rows.shape[1]] = rows
    return values
