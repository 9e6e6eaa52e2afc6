"""The swept cross-product matrix of each problem in a batch (Goodnight 1979).

With the columns S swept, H = (X_S'X_S)⁻¹, and the other columns O, the matrix is

    [ -H              H X_S'X_O                    ]
    [ X_O'X_S H       X_O'X_O - X_O'X_S H X_S'X_O  ]

So, with c the response's column and d the diagonal, moving column j either way changes the
residual sum of squares by -c_j²/d_j. Only c and d are held; other entries are made on request.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.cholesky import cholesky
from regsift._linalg.problems import Problems
from regsift._linalg.ragged import alike_in_size, padded_positions

HISTORY = 64
_AHEAD = 8


class Swept(ABC):
    """`diagonal`, `response` and `swept` are batch × column, and `rss` has one for each problem."""

    _per_problem: tuple[str, ...] = ("diagonal", "response", "swept", "rss")

    def __init__(self, problems: Problems, diagonal: Floats) -> None:
        self.problems = problems
        self.response, self.rss = problems.xy.copy(), problems.yy.copy()
        self.diagonal = np.empty_like(self.response)
        self.diagonal[:] = diagonal
        self.swept = np.zeros(self.response.shape, dtype=bool)

    def at(self, column: Ints) -> tuple[Any, Any]:
        """The index of one entry for each problem.

        For a single problem it gives a number, which costs far less than an array of one.
        """
        if len(column) == 1:
            return 0, column.item()
        return np.arange(len(column)), column

    def retain(self, chosen: Ints) -> None:
        """Go on with only these problems. One may be repeated."""
        size = len(self.rss)
        for name in self._per_problem:
            value = getattr(self, name)
            if value is not None and len(value) == size and (size > 1 or name != "_root"):
                setattr(self, name, value[chosen])

    @abstractmethod
    def pivot(self, column: Ints, active: Bools | None = None) -> None:
        """Sweep one column in, or back out, in each problem that is `active`."""

    @abstractmethod
    def pivot_block(self, columns: Bools, floor: Floats) -> None:
        """The same for each problem's `columns`, which are all swept or all not.

        One with no more than its `floor` left by those before it is passed over.
        """

    @abstractmethod
    def rows(self, chosen: Ints, index: Ints) -> Floats:
        """For some problems, each with its own row of `index`: problem × those columns × column."""

    def block_of(self, chosen: Ints, index: Ints) -> Floats:
        """The same, but only in those columns."""
        return np.take_along_axis(self.rows(chosen, index), index[:, None], 2)

    @abstractmethod
    def _entries(self, index: Ints, chosen: Ints | slice) -> Floats:
        """As `blocks`, but the diagonals need not be right."""

    def blocks(self, index: Ints, chosen: Ints | slice = slice(None)) -> Floats:
        """The square blocks on each row of `index`, as problem × block × column × column."""
        entries = self._entries(index, chosen)
        along = np.arange(index.shape[1])
        entries[..., along, along] = self.diagonal[chosen][:, index]
        return entries

    def _with_diagonal(self, rows: Floats, chosen: Ints, index: Ints) -> Floats:
        each, along = np.arange(len(index))[:, None], np.arange(index.shape[1])
        rows[each, along, index] = self.diagonal[chosen[:, None], index]
        return rows


class UpdatedSweep(Swept):
    """Each sweep is kept as a rank-one update, so it costs a product with the updates so far.

    The matrix is base - Σ weight·u u', where u is the pivot's column with 1 taken off its own
    entry (added, to sweep back out). The base is X'X, which for wide data is never formed.
    """

    _per_problem = (*Swept._per_problem, "_origin", "_root", "_updates", "_weights")

    def __init__(self, problems: Problems) -> None:
        self._gram = problems.gram
        self._root: Any = problems.as_rows()[0] if self._gram is None else None
        super().__init__(problems, problems.squares())
        self._updates = np.empty((len(problems), HISTORY, problems.width))
        self._weights = np.zeros((len(problems), HISTORY))
        # Which X'X is each problem's, so that these need not be copied as problems drop out.
        self._origin = np.arange(len(problems)) % (1 if self._gram is None else len(self._gram))
        self._count = 0
        self._rows_ahead: dict[int, Floats] = {}

    def retain(self, chosen: Ints) -> None:
        updates, count = self._updates, self._count
        self._updates = updates[:, :0]
        super().retain(chosen)
        self._updates = np.empty((len(chosen), *updates.shape[1:]))
        self._updates[:, :count] = updates[chosen, :count]

    def pivot(self, column: Ints, active: Bools | None = None) -> None:
        if self._count == self._weights.shape[1]:
            self._make_room(1)
        at, count, is_single = self.at(column), self._count, len(column) == 1
        each: Any = 0 if is_single else slice(None)
        across: Any = () if is_single else (slice(None), None)
        earlier, update = self._updates[each, :count], self._updates[:, count]
        loadings = self._updates[at[0], :count, at[1]] * self._weights[each, :count]
        correction = loadings @ earlier if is_single else (loadings[:, None] @ earlier)[:, 0]
        np.subtract(self._base(at), correction, out=update[each])
        pivot, response = self.diagonal[at], self.response[at]
        moves = True if active is None else active[each]
        weight = moves / pivot if active is None else moves / np.where(moves, pivot, 1)
        update[at] = pivot - np.sign(pivot)
        self.rss[each] -= response * response * weight
        weighted = update * weight[across]
        self.response -= weighted * response[across]
        weighted *= update
        self.diagonal -= weighted
        self.diagonal[at] = -weight if active is None else np.where(moves, -weight, pivot)
        self.swept[at] ^= moves
        self._weights[each, count] = weight
        self._count += 1

    def pivot_block(self, columns: Bools, floor: Floats) -> None:
        sizes = columns.sum(axis=1)
        is_shared = self._gram is not None and len(self._gram) == 1 and not self._count
        if is_shared and sizes[0] and (columns == columns[0]).all():
            index = padded_positions(columns[:1])
            sign, updates, _ = self._swept_block(np.arange(len(sizes)), index, floor)
            self._gram = self._gram - sign * updates.mT @ updates
            return
        if (self._filled() + sizes).max() > self._weights.shape[1]:
            self._make_room(int(sizes.max()))
        filled = self._filled()
        count = max(self._count, int((filled + sizes).max()))
        self._updates[:, self._count : count] = 0
        for chosen in alike_in_size(sizes):
            index = padded_positions(columns[chosen])
            sign, updates, is_kept = self._swept_block(chosen, index, floor)
            problem, place = is_kept.nonzero()
            at = chosen[problem], filled[chosen[problem]] + is_kept.cumsum(axis=1)[is_kept] - 1
            self._updates[at], self._weights[at] = updates[problem, place], sign[problem]
        self._count = count

    def _swept_block(
        self, chosen: Ints, index: Ints, floor: Floats
    ) -> tuple[Floats, Floats, Bools]:
        """Update all but the matrix. Give each block's sign, its u, and the columns that moved.

        `index` has a row for each of the problems, or one if they all have the same matrix.
        """
        (count, width), distinct = index.shape, chosen[: len(index)]
        sign = np.where(self.swept[distinct, index[:, 0]], -1.0, 1.0)
        rows = self.rows(distinct, index)
        block = np.take_along_axis(rows, index[:, None], 2) * sign[:, None, None]
        rows[np.arange(count)[:, None], np.arange(width), index] -= sign[:, None]
        matrix = np.concatenate([block, np.broadcast_to(np.eye(width), block.shape), rows], axis=2)
        least = np.where(index < 0, np.inf, floor[index] * (sign > 0)[:, None])
        solved = cholesky(matrix.transpose(1, 2, 0), least.T).transpose(2, 0, 1).copy()
        is_kept = solved.diagonal(0, 1, 2) > 0
        inverse, updates = solved[..., width : 2 * width], solved[..., 2 * width :]
        effects = self.response[chosen[:, None], index][:, None] @ inverse.mT
        self.rss[chosen] -= np.vecdot(effects, effects)[:, 0] * sign
        self.response[chosen] -= (effects @ updates)[:, 0] * sign[:, None]
        diagonal = self.diagonal[distinct] - np.einsum("bkj,bkj,b->bj", updates, updates, sign)
        moved, at = np.zeros(diagonal.shape, dtype=bool), (is_kept.nonzero()[0], index[is_kept])
        diagonal[at], moved[at] = np.einsum("bkj,bkj,b->bj", inverse, inverse, -sign)[is_kept], True
        self.diagonal[chosen] = diagonal
        self.swept[chosen] ^= moved
        return sign, updates, is_kept

    def _filled(self) -> Ints:
        """How many places each problem's updates take."""
        return ((self._weights != 0) * np.arange(1, self._weights.shape[1] + 1)).max(axis=1)

    def rows(self, chosen: Ints, index: Ints) -> Floats:
        if self._gram is not None:
            rows = self._gram[self._origin[chosen, None], index]
        else:
            root = of_each(self._root, chosen)
            rows = np.take_along_axis(root, index[:, None], 2).mT @ root
        updates = self._updates[chosen, : self._count]
        loadings = np.take_along_axis(updates, index[:, None], 2)
        rows -= (loadings * self._weights[chosen, : self._count, None]).mT @ updates
        return self._with_diagonal(rows, chosen, index)

    def _base(self, at: tuple[Any, Any]) -> Floats:
        """Each problem's row of X'X."""
        problem, column = at
        if self._gram is not None:
            return self._gram[self._origin[problem], column]
        if len(self.rss) == 1:
            return self._row_ahead(column)
        if len(self._root) == 1:
            return self._root[0][:, column].T @ self._root[0]
        return (self._root[problem, :, column][:, None] @ self._root)[:, 0]

    def _row_ahead(self, column: int) -> Floats:
        """A pass over wide data costs little more for several rows, so take some likely ones."""
        if column not in self._rows_ahead:
            gain = self.response[0] ** 2 / np.maximum(self.diagonal[0], 1e-3) * ~self.swept[0]
            gain[[*self._rows_ahead]], gain[column] = 0, np.inf
            likely = np.argpartition(-gain, min(_AHEAD, len(gain)) - 1)[:_AHEAD]
            rows = self._root[0][:, likely].T @ self._root[0]
            self._rows_ahead = dict([*self._rows_ahead.items()][-8 * _AHEAD :])
            self._rows_ahead.update(zip(likely.tolist(), rows, strict=True))
        return self._rows_ahead[column]

    def _make_room(self, more: int) -> None:
        """Add the updates to the base, or else keep more of them."""
        count = self._count
        if self._gram is not None and count:
            updates = self._updates[:, :count]
            folded = updates.mT @ (updates * self._weights[:, :count, None])
            self._gram = np.subtract(of_each(self._gram, self._origin), folded, out=folded)
            self._origin, self._count, self._weights[:] = np.arange(len(folded)), 0, 0
        if self._count + more > self._weights.shape[1]:
            added = max(more, self._count)
            self._updates = np.pad(self._updates, [(0, 0), (0, added), (0, 0)])
            self._weights = np.pad(self._weights, [(0, 0), (0, added)])

    def _entries(self, index: Ints, chosen: Ints | slice) -> Floats:
        if self._gram is None:
            columns = in_blocks(of_each(self._root, chosen), index)
            base = columns.mT @ columns
        else:
            origin = self._origin[chosen, None, None, None] if len(self._gram) > 1 else 0
            base = self._gram[origin, index[:, :, None], index[:, None, :]]
        if not self._count:
            return np.broadcast_to(base, (len(self.rss[chosen]), *base.shape[-3:])).copy()
        updates = in_blocks(self._updates[chosen, : self._count], index)
        weights = self._weights[chosen, None, : self._count, None]
        return base - updates.mT @ (updates * weights)


def of_each(values: Floats, chosen: Ints | slice) -> Floats:
    """Some problems' own, unless all share one."""
    return values if len(values) == 1 else values[chosen]


def in_blocks(values: Floats, index: Ints) -> Floats:
    """problem × row × column, to problem × block × row × the block's columns."""
    return values[:, :, index].swapaxes(1, 2)


def eliminate(blocks: Floats, response: Floats, floor: Floats) -> tuple[Floats, Ints]:
    """c'D⁻¹c and the rank of D, for non-negative blocks D, passing over pivots under `floor`."""
    matrix = np.concatenate([blocks.mT.T, response.T[:, None]], axis=1)
    solved = cholesky(np.ascontiguousarray(matrix), np.broadcast_to(floor, response.shape).T)
    return (solved[:, -1] ** 2).sum(axis=0).T, (solved.T.diagonal(0, -2, -1) > 0).sum(axis=-1)


def sweep(matrix: Floats, run: slice) -> Floats:
    """A whole matrix, or a batch of them, with a run of independent columns swept in."""
    inverse = np.linalg.inv(matrix[..., run, run])
    slopes = matrix[..., run] @ inverse
    swept = matrix - slopes @ matrix[..., run, :]
    swept[..., run], swept[..., run, :] = slopes, slopes.mT
    swept[..., run, run] = -inverse
    return swept
