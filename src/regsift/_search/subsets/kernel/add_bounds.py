"""Lower bounds on the RSS of the fixed terms, alone or with one more, by Cholesky's method.

The cross-products' diagonal is first lowered by more than rounding could raise it. Each RSS then
comes out just below the truth, or, if a pivot is lost altogether, as −∞, which rules out nothing.
Rows are computed only when a leaf asks for them, and serve every leaf below the same fixed terms.
"""

import math

import numpy as np

from regsift._arrays import Floats
from regsift._jit import NONE, compiled, dot, inlined, vectorised
from regsift._search.subsets.kernel.householder import factorise
from regsift._search.subsets.kernel.memory import Forward, Householder, TermLayout, Tree

_ROUNDING = 2 * np.finfo(float).eps


def reset(layout: TermLayout, forward: Forward) -> None:
    """Start from no fixed terms."""
    squares = np.einsum("ij,ij->i", layout.columns, layout.columns)
    margin = _ROUNDING * (len(forward.rows) + 8) * np.maximum(squares, 1)
    forward.left[0, : len(squares)] = squares - margin
    forward.cross[0, : len(squares)] = np.einsum("ij,j->i", layout.columns, layout.columns[-1])


@vectorised
def _subtract_rows(row: Floats, rows: Floats, rank: int, column: int) -> None:
    """row −= Σ rows[i, column]·rows[i], four at a time so that `row` is seldom stored."""
    for i in range(0, rank, 4):
        a, b = rows[i], rows[min(i + 1, rank - 1)]
        c, d = rows[min(i + 2, rank - 1)], rows[min(i + 3, rank - 1)]
        ta, tb = a[column], b[column] * (i + 1 < rank)
        tc, td = c[column] * (i + 2 < rank), d[column] * (i + 3 < rank)
        for j in range(len(row)):
            row[j] -= ta * a[j] + tb * b[j] + tc * c[j] + td * d[j]


@vectorised
def _fit_row(forward: Forward, old: int, new: int, row: Floats, scale: float, step: float) -> None:
    """Scale a Cholesky row, and take its part out of every column."""
    old_left, left = forward.left[old], forward.left[new]
    old_cross, cross = forward.cross[old], forward.cross[new]
    for j in range(len(row)):
        entry = row[j] = row[j] * scale
        left[j] = old_left[j] - entry * entry
        cross[j] = old_cross[j] - entry * step


@compiled
def _is_aliased(layout: TermLayout, tree: Tree, qr: Householder, depth: int, column: int) -> bool:
    """Whether this column of the term at `depth` is in the span of the fixed columns before it."""
    for i in range(depth + 1):
        qr.terms[i] = tree.frames[i]["term"]
    count = factorise(layout, qr, depth + 1, NONE)[0]
    tree.cursor[0]["work"] += count * count * qr.factor.shape[1]
    return bool(qr.pivot[count - layout.starts[qr.terms[depth] + 1] + column] == 0)


@inlined
def fit_to(layout: TermLayout, tree: Tree, forward: Forward, qr: Householder, depth: int) -> None:
    """Bring `forward` up to date with the terms of the frames above `depth`."""
    cursor, response = tree.cursor[0], len(layout.columns) - 1
    while cursor["fitted"] < depth:
        above = known = cursor["fitted"]
        term, rank = tree.frames[above]["term"], forward.rank[above]
        for column in range(layout.starts[term], layout.starts[term + 1]):
            row, pivot = forward.rows[rank], forward.left[known, column]
            if len(layout.gram):
                products = layout.gram[column]
                for j in range(len(row)):
                    row[j] = products[j]
            else:
                for j in range(len(layout.columns)):
                    row[j] = dot(layout.columns[j], layout.columns[column])
                cursor["work"] += layout.columns.size
            _subtract_rows(row, forward.rows, rank, column)
            scale = 1 / math.sqrt(pivot) if pivot > 0 else 0.0
            _fit_row(forward, known, above + 1, row, scale, forward.cross[known, column] * scale)
            cursor["work"] += (rank + 8) * len(row) // 2
            known = above + 1
            if pivot > 0:
                rank += 1
            elif not _is_aliased(layout, tree, qr, above, column):
                forward.left[known, response] = -np.inf
        forward.rank[above + 1] = rank
        cursor["fitted"] += 1
