"""The swept matrix held whole and updated by compiled code, for searches of many factors.

A term of several columns is worth what its own block of the matrix says. In NumPy, gathering and
factorising those blocks at every step costs several times the arithmetic.
"""

from __future__ import annotations

from functools import cache, lru_cache
from types import ModuleType

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.problems import Problems
from regsift._linalg.sweep import Swept
from regsift._progress import task


@cache
def _kernel() -> ModuleType:
    with task("Compiling the search, the first time only", None):
        from regsift._linalg import dense_kernel

        dense_kernel.load()
    return dense_kernel


@lru_cache(maxsize=4)
def _places(width: int) -> Ints:
    """Where each entry of a matrix is packed. Those of the diagonal are not."""
    places = np.zeros((width, width), dtype=np.intp)
    places[np.tril_indices(width, -1)] = np.arange(width * (width - 1) // 2)
    return places + places.T


class DenseSweep(Swept):
    """Problems with the same X'X share one matrix, until they move differently."""

    _per_problem = (*Swept._per_problem, "_slots")

    def __init__(self, problems: Problems) -> None:
        assert problems.gram is not None
        super().__init__(problems, problems.squares())
        below = np.tri(problems.width, k=-1, dtype=bool)
        self._packed = np.array([gram[below] for gram in problems.gram])
        self._slots = np.arange(len(problems)) % len(self._packed)

    def pivot(self, column: Ints, active: Bools | None = None) -> None:
        columns = np.arange(self.problems.width) == column[:, None]
        is_active = True if active is None else active[:, None]
        self.pivot_block(columns & is_active, np.full(self.problems.width, -np.inf))

    def pivot_block(self, columns: Bools, floor: Floats) -> None:
        if np.bincount(self._slots).max() > 1:
            if len(self._packed) == 1 and not self.swept.any() and (columns == columns[0]).all():
                self._enter_shared(columns[:1], floor)
                return
            self._packed, self._slots = self._packed[self._slots], np.arange(len(self._slots))
        self._pivot(slice(None), columns, floor)

    def _pivot(self, chosen: slice, columns: Bools, floor: Floats) -> None:
        kernel, state = _kernel(), (self._slots, self.diagonal, self.response, self.swept, self.rss)
        room = np.zeros((kernel.PENDING, columns.shape[1])), np.zeros(kernel.PENDING)
        given = *(part[chosen] for part in state), np.ascontiguousarray(columns), floor
        kernel.pivot(self._packed, *given, *room)

    def _enter_shared(self, columns: Bools, floor: Floats) -> None:
        """The first problem is swept, and its matrix takes the others' responses along."""
        self._pivot(slice(1), columns, floor)
        self.diagonal[:], self.swept[:] = self.diagonal[0], self.swept[0]
        inside = np.flatnonzero(self.swept[0])
        given = self.response[1:, inside]
        self.response[1:, inside] = 0
        self.response[1:] -= given @ self.rows(np.zeros(1, dtype=np.intp), inside[None])[0]
        self.rss[1:] -= np.vecdot(given, self.response[1:, inside])

    def trial(
        self,
        chosen: Ints,
        starts: Ints,
        bundles: Ints,
        wanted: Bools,
        movable: Bools,
        aliased: Bools,
        floor: Floats,
    ) -> tuple[Floats, Ints]:
        """For some problems, the drop and df if each `wanted` row of terms moved.

        Only the `movable` columns do. Where a term leaves, `aliased` columns may take its place.
        """
        width, state = self.problems.width, (self._slots, self.diagonal, self.response)
        found = np.zeros(wanted.shape), np.zeros(wanted.shape, dtype=np.intp)
        given = *(part[chosen] for part in state), movable, aliased, floor, starts, bundles, wanted
        room = np.empty((2, width), dtype=np.intp), np.empty((width + 3, width))
        _kernel().trial(self._packed, *map(np.ascontiguousarray, given), *found, *room)
        return found

    def rows(self, chosen: Ints, index: Ints) -> Floats:
        rows = self._packed[self._slots[chosen, None, None], _places(self.problems.width)[index]]
        return self._with_diagonal(rows, chosen, index)

    def _entries(self, index: Ints, chosen: Ints | slice) -> Floats:
        places = _places(self.problems.width)[index[:, :, None], index[:, None, :]]
        return self._packed[self._slots[chosen, None, None, None], places]
