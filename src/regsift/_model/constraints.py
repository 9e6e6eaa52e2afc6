"""Leaving terms out of a model, as constraints on its slopes."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.design import Design
from regsift._linalg.summary import Summary
from regsift._model.equations import Dependency

NEGLIGIBLE = 1e-7


def zero_without(
    terms: Collection[int],
    design: Design,
    summary: Summary,
    columns: Ints,
    dependencies: Sequence[Dependency],
) -> Floats:
    """Orthonormal combinations of the slopes that are zero in the model without these terms.

    The slopes are those of `columns`, each at unit length.
    """
    owners, scale = design.owners, summary.scale
    own = np.flatnonzero(np.equal.outer(list(terms), owners[columns]).any(axis=0))
    # Another term's aliased column can stand in for the combination that it equals.
    stand_ins = [found for found in dependencies if owners[found.column] not in terms]
    equals = np.zeros((len(stand_ins), len(scale)))
    for row, (column, others, slopes, _) in zip(equals, stand_ins, strict=True):
        row[others] = slopes * scale[others] / scale[column]
    equals = equals[:, columns[own]]
    free = null_space(equals) if equals.any() else np.eye(len(own))
    weights = np.zeros((len(free), len(columns)))
    weights[:, own] = free
    return weights


def null_space(matrix: Floats) -> Floats:
    _, sizes, rows = np.linalg.svd(matrix)
    return rows[np.count_nonzero(sizes > NEGLIGIBLE) :]
