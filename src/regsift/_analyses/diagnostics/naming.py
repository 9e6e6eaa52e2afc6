"""Where the user will find a row: its line or index, and any label."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from regsift._arrays import Ints
from regsift._formula.syntax import spell
from regsift._io.cells.labels import NAMING
from regsift._io.dataset import UNREAD, Dataset, Factor
from regsift._report.document import Column
from regsift.errors import DataError

_MOST_CELLS_REREAD = 1_000_000


def with_labels(dataset: Dataset) -> Dataset:
    """The column that names the rows is seldom in the formula, and so may be unread."""
    is_small = dataset.n_rows * len(dataset.columns) <= _MOST_CELLS_REREAD
    if dataset.again is not None and is_small and UNREAD in dataset.faults.values():
        with suppress(DataError):
            return dataset.again(list(dataset.columns))
    return dataset


def naming_columns(dataset: Dataset, at: Ints) -> list[Column]:
    """For the rows in these positions."""
    if dataset.lines is not None:
        found = [Column("row", "Line", np.asarray(dataset.lines)[at], "text")]
    else:
        index = at + 1 if dataset.index is None else np.asarray(dataset.index)[at].tolist()
        found = [Column("row", "Row", index, "text")]
    naming = (name for name, why in dataset.labels.items() if why in NAMING)
    for name in [name for name in naming if name not in dataset.faults][:1]:
        values = dataset.columns[name]
        if isinstance(values, Factor):
            labels = np.array([*values.levels, None], dtype=object)[values.codes[at]].tolist()
        else:
            labels = [spell(float(v)) if v == v else None for v in values[at].tolist()]
        found.append(Column("label", name, labels, "text"))
    return found
