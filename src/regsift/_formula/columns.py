"""A design's columns over rows in memory, made a block at a time unless they are few."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from regsift._arrays import Floats, Ints, is_run
from regsift._formula.design import Design, Level, Recipe
from regsift._formula.fingerprint import Fingerprint
from regsift._formula.syntax import Expression
from regsift._io.dataset import Factor, MatrixColumns, Values, changed
from regsift._io.snapshot import MOST_COPIED
from regsift._linalg.rows import BLOCK_ROWS, Part, RowBlock
from regsift._threads import cores, side_by_side

# Below this many cells, starting threads costs more than it saves.
_THREADED_CELLS = 400_000


@dataclass(frozen=True)
class Columns:
    """The rows in use. `values` and `response` span all rows of the dataset; the rest only these.

    Attributes:
        values: Each single variable of the design.
        used: The positions of these rows in the dataset, or None for all of them.
        weights: Precision weights times frequencies, or None for ones.
        counts: The frequencies, or None for ones.
        offset: The model's offset, if it has one.
        groups, time: See `RowBlock`.
    """

    design: Design
    values: Mapping[Any, Values]
    response: Floats
    used: Ints | None = None
    weights: Floats | None = None
    counts: Floats | None = None
    offset: Floats | None = None
    groups: Ints | None = None
    time: Floats | None = None
    fingerprint: Fingerprint | None = None
    """Of values that are the caller's own, and so may change."""

    def __len__(self) -> int:
        return len(self.response if self.used is None else self.used)

    @property
    def n(self) -> float:
        """The number of cases, counting repeats."""
        return float(len(self) if self.counts is None else self.counts.sum())

    @property
    def positions(self) -> Ints:
        """Where these rows are in the dataset."""
        return np.arange(len(self)) if self.used is None else self.used

    @property
    def frequencies(self) -> Floats:
        """How many cases each row stands for."""
        return np.ones(len(self)) if self.counts is None else self.counts

    def in_use(self, values: Floats) -> Floats:
        """From a value for each row of the dataset, those of these rows."""
        return values if self.used is None else values[self.used]

    def take(self, kept: Ints) -> Columns:
        """Only some of these rows, which a fingerprint of them all cannot check."""
        carried: dict[str, Any] = {
            name: values[kept]
            for name in ("weights", "counts", "offset", "groups", "time")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, used=self.positions[kept], fingerprint=None, **carried)

    @property
    def log_weight(self) -> float:
        """The sum over cases of the logarithm of the precision weight."""
        if self.weights is None:
            return 0.0
        counts = 1.0 if self.counts is None else self.counts
        return float(np.sum(counts * np.log(self.weights / counts)))

    def block(
        self,
        columns: Ints,
        shift: Floats | None = None,
        rows: slice | Ints = slice(None),
        space: Floats | None = None,
    ) -> RowBlock:
        """[1, columns - shift] for these rows. The response, if asked for, comes last."""
        if self.fingerprint and not self.fingerprint.verified.issuperset(self._recipes(columns)):
            everything = np.union1d(columns, [len(self.design.recipes)])
            self.fold(everything, self.centre_of(everything), lambda block: 0, max)
        return self._block(columns, shift, rows, space)

    def _recipes(self, columns: Ints) -> list[Recipe | None]:
        recipes = self.design.recipes
        return [recipes[at] if at < len(recipes) else None for at in columns.tolist()]

    def unverified(self) -> Columns:
        """The caller may have run since these were last read, so the next block is checked."""
        if self.fingerprint:
            self.fingerprint.verified.clear()
        return self

    def _block(
        self, columns: Ints, shift: Floats | None, rows: slice | Ints, space: Floats | None = None
    ) -> RowBlock:
        source = rows if self.used is None else self.used[rows]
        response = self.response[source]
        height, width = len(response), len(columns) + 1
        cells = np.empty(height * width) if space is None else space[: height * width]
        shift = np.zeros(len(columns)) if shift is None else shift
        matrix = self.values.matrix if isinstance(self.values, MatrixColumns) else None
        by_row = matrix is not None and matrix.strides[0] > matrix.strides[1]
        out = cells.reshape((height, width), order="C" if by_row else "F")
        out[:, 0] = 1.0
        end = len(columns) - bool(len(columns) and columns[-1] == len(self.design.recipes))
        if end < len(columns):
            np.subtract(response, shift[end:], out=out[:, -1])
        if "_held" in vars(self) and isinstance(rows, slice):
            own = columns[:end]
            breaks = [] if is_run(own) else (np.flatnonzero(np.diff(own) - 1) + 1).tolist()
            for first, last in pairwise([0, *breaks, end] if end else ()):
                run = self._held[rows, own[first] : own[last - 1] + 1]
                np.subtract(run, shift[first:last], out=out[:, first + 1 : last + 1])
        elif matrix is not None:
            chosen = self._from_matrix(matrix, source, columns[:end])
            np.subtract(chosen, shift[:end], out=out[:, 1 : end + 1])
        elif end:
            made = self._from_recipes(source, columns[:end])
            np.concatenate(made, out=cells[height : height * (end + 1)], casting="unsafe")
            out[:, 1 : end + 1] -= shift[:end]
        return RowBlock(
            out,
            None if self.weights is None else self.weights[rows],
            None if self.counts is None else self.counts[rows],
            None if self.groups is None else self.groups[rows],
            None if self.time is None else self.time[rows],
        )

    def holding(self) -> Columns:
        """These, with every column made once and for all, if that takes little memory."""
        is_small = len(self) * len(self.design.recipes) <= MOST_COPIED
        if is_small and self.design.recipes and not isinstance(self.values, MatrixColumns):
            self._held  # noqa: B018
        return self

    @cached_property
    @np.errstate(invalid="ignore", over="ignore")
    def _held(self) -> Floats:
        rows = slice(None) if self.used is None else self.used
        return np.array(self._from_recipes(rows, np.arange(len(self.design.recipes))), float).T

    @cached_property
    def _matrix_positions(self) -> Ints:
        assert isinstance(self.values, MatrixColumns)
        names = self.design.term_names
        if names == list(self.values.names):
            return np.arange(len(names))
        return np.array([self.values.positions[name] for name in names], dtype=np.intp)

    def _from_matrix(self, matrix: Floats, rows: slice | Ints, columns: Ints) -> Floats:
        wanted = self._matrix_positions[columns]
        if is_run(wanted):
            return matrix[rows, wanted[0] : wanted[-1] + 1]
        return matrix[rows, wanted] if isinstance(rows, slice) else matrix[rows[:, None], wanted]

    @cached_property
    def _codes(self) -> dict[Level, int]:
        """Each level's code in these data. A level that is not in them matches no row."""
        return {
            Level(factor, level): code
            for factor in self.design.levels
            if isinstance(values := self.values.get(factor), Factor)
            for code, level in enumerate(values.levels)
        }

    def _from_recipes(self, rows: slice | Ints, columns: Ints) -> list[Floats]:
        taken: dict[Expression, Floats] = {}

        def made(part: Expression | Level) -> Floats:
            variable = part.factor if isinstance(part, Level) else part
            if variable not in taken:
                values = self.values[variable]
                taken[variable] = (values.codes if isinstance(values, Factor) else values)[rows]
            if isinstance(part, Level):
                return taken[variable] == self._codes.get(part, -2)
            return taken[variable]

        recipes = self.design.recipes
        return [reduce(_times, map(made, recipes[column])) for column in columns.tolist()]

    def centre(self) -> Floats:
        """A point near the means of all columns, from a few rows spread through the data."""
        return self.centre_of(np.arange(len(self.design.recipes) + 1))

    def centre_of(self, columns: Ints) -> Floats:
        spread = self._block(columns, None, slice(0, None, max(len(self) // 32, 1))).values
        with np.errstate(all="ignore"):
            return np.add.reduce(spread[:, 1:]) / len(spread)

    def fold(
        self,
        columns: Ints,
        shift: Floats,
        part: Callable[[RowBlock], Part],
        merge: Callable[[Part, Part], Part],
    ) -> Part:
        """One pass, with a stretch of the rows for each core."""
        height, fingerprint, sums = len(self), self.fingerprint, list[Floats]()

        def of_block(rows: slice, space: Floats) -> Part:
            block = self._block(columns, shift, rows, space)
            if fingerprint:
                sums.append(self._sums(block, rows, fingerprint.centre))
            return part(block)

        @np.errstate(invalid="ignore", over="ignore")
        def stretch(ends: tuple[int, int]) -> Part:
            # Blocks of equal size, since each costs a square matrix however short it is.
            rows = ends[1] - ends[0]
            size = -(-rows // max(round(rows / BLOCK_ROWS), 1))
            space = np.empty(size * (len(columns) + 1))
            cuts = pairwise([*range(*ends, size), ends[1]])
            return reduce(merge, (of_block(slice(*cut), space) for cut in cuts))

        is_short = height <= BLOCK_ROWS or height * len(columns) < _THREADED_CELLS
        stretches = 1 if is_short else min(cores(), -(-height // BLOCK_ROWS))
        ends = [height * at // stretches for at in range(stretches + 1)]
        total = reduce(merge, side_by_side(stretch, list(pairwise(ends))))
        if fingerprint:
            fingerprint.require(self._recipes(columns), shift, np.sum(sums, axis=0))
        return total

    def _sums(self, block: RowBlock, rows: slice, centre: float) -> Floats:
        """A block's part in what `Fingerprint.require` takes."""
        left = np.ones((2, len(block.values)))
        left[1] = self.response[rows if self.used is None else self.used[rows]]
        left[1] -= centre
        sums = (left if block.weights is None else left * block.weights) @ block.values
        if not np.isfinite(sums).all():
            raise changed("")
        return sums[:, 1:]


def _times(first: Floats, second: Floats) -> Floats:
    return np.multiply(first, second, dtype=float)
