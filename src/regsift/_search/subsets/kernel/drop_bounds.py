"""Lower bounds on what dropping any set of free columns must cost.

With b the coefficients and H the free block of (XᵀX)⁻¹, dropping the set D raises the RSS by

    b_Dᵀ (H_DD)⁻¹ b_D  ≥  2 uᵀb − uᵀHu    for every u that is zero outside D.

Take u_j = a_j·q_j, with q_j = b_j/H_jj. In uᵀHu, leave out the pairs with q_i·H_ij·q_j < 0, use
2·a_i·a_j ≤ a_i² + a_j² on the others, and choose the best a_j. What remains is a sum over D of

    weight_j = (q_j·b_j)² / Σ_i max(0, q_i·H_ij·q_j),

which does not depend on D. So dropping d columns costs at least the d smallest weights. H's
diagonal is raised by more than rounding could lower it, which can only lower these costs.
"""

import math

import numpy as np

from regsift._jit import NONE, add_multiple, compiled, inlined, vectorised
from regsift._search.subsets.kernel.householder import factorise, has_redundant_term
from regsift._search.subsets.kernel.memory import Householder, Inverse, TermLayout, Tree

_EPS = np.finfo(float).eps
_LEAST_PIVOT = 3e-6  # a VIF of 1e11, beyond which the raised diagonal would hide real costs


@compiled
def invert(layout: TermLayout, tree: Tree, inverse: Inverse, qr: Householder, depth: int) -> None:
    """Make the inverse for the list at `depth` from scratch, if its columns are independent.

    Otherwise give strength to a term that is in the way, so that it is the next to be decided.
    """
    frame = tree.frames[depth]
    for i in range(depth):
        qr.terms[i] = tree.frames[i]["term"]
    for i in range(frame["count"]):
        qr.terms[depth + i] = tree.order[depth, frame["count"] - 1 - i]
    held, rank, _ = factorise(layout, qr, depth, NONE)
    if rank < held and has_redundant_term(layout, qr, depth, rank):
        frame["high"] = -1
        return
    count, _, rss = factorise(layout, qr, depth + frame["count"], NONE)
    tree.cursor[0]["work"] += count * count * qr.factor.shape[1]

    width, least, independent = 0, 1.0, True
    for i in range(frame["count"]):
        term = qr.terms[depth + i]
        for _ in range(layout.starts[term], layout.starts[term + 1]):
            if independent and qr.pivot[held + width] < _LEAST_PIVOT:
                tree.strength[term], independent = 1.0, False
            inverse.owner[depth, width] = term
            width += 1
    for j in range(count):
        if qr.pivot[j] > 0:
            least = min(least, qr.pivot[j])
    frame["rss"] = max(0.0, math.sqrt(rss) - 16 * _EPS / least) ** 2
    frame["floor"], frame["rank"] = frame["rss"], rank
    if not independent:
        return

    frame["width"] = width
    packed, coef = inverse.packed[inverse.offset[depth] :], inverse.coef[depth]
    for j in range(width):
        # Column j of R becomes column j of R⁻¹; H and b are sums over those columns.
        column, start = qr.factor[held + j, rank : rank + j + 1], j * (j + 1) // 2
        for i in range(j):
            entry, column[i] = -column[i] / column[j], 0.0
            add_multiple(column[: i + 1], entry, qr.factor[held + i, rank:])
        column[j], coef[j] = 1 / column[j], 0.0
        for i in range(j + 1):
            packed[start + i] = 0.0
        for i in range(j + 1):
            add_multiple(packed[i * (i + 1) // 2 :][: i + 1], column[i], column)
        add_multiple(coef[: j + 1], qr.factor[count, rank + j], column)
    for j in range(width):
        packed[j * (j + 3) // 2] *= 1 + 4 * _EPS * (width + 32)


@vectorised
def _eliminate(tree: Tree, inverse: Inverse, source: int, depth: int, pivot: int) -> None:
    """Copy the inverse at `source` to `depth` without its fixed columns, and weigh the rest.

    Column `pivot`, unless negative, is dropped on the way: H −= h·hᵀ/h_pivot. Entries only ever
    move towards the front, so the two depths may be the same.
    """
    old, new = inverse.packed[inverse.offset[source] :], inverse.packed[inverse.offset[depth] :]
    staying, h, q, load = (
        inverse.staying,
        inverse.vectors[0],
        inverse.vectors[1],
        inverse.vectors[2],
    )
    at = max(pivot, 0)
    scale = 1 / math.sqrt(old[at * (at + 3) // 2]) if pivot >= 0 else 0.0
    step = inverse.coef[source, at] * scale
    width = 0
    for j in range(tree.frames[source]["width"]):
        term = inverse.owner[source, j]
        if j != pivot and not tree.fixed[term]:
            h[width] = old[max(j, at) * (max(j, at) + 1) // 2 + min(j, at)] * scale
            b = inverse.coef[source, j] - h[width] * step
            q[width] = b / (old[j * (j + 3) // 2] - h[width] ** 2)
            staying[width], inverse.owner[depth, width], inverse.coef[depth, width] = j, term, b
            width += 1
    for i in range(width):
        kept = staying[i]
        old_row, new_row = old[kept * (kept + 1) // 2 :], new[i * (i + 1) // 2 :]
        hi, qi, total = h[i], q[i], 0.0
        for k in range(i):
            entry = old_row[staying[k]] - hi * h[k]
            new_row[k] = entry
            overlap = max(entry * qi * q[k], 0.0)
            total += overlap
            load[k] += overlap
        new_row[i] = old_row[kept] - hi * hi
        load[i] = total + qi * inverse.coef[depth, i]
    tree.frames[depth]["rss"] = tree.frames[source]["rss"] + step * step
    tree.frames[depth]["width"] = width
    tree.cursor[0]["work"] += width * (2 * width + 32)


@inlined
def weigh(tree: Tree, inverse: Inverse, source: int, depth: int) -> None:
    """Drop every column whose term is neither fixed nor marked; add up the others' weights."""
    first = True
    while True:
        pivot = NONE
        for j in range(tree.frames[source]["width"]):
            term = inverse.owner[source, j]
            if not (tree.fixed[term] | tree.marked[term]):
                pivot = j
        if pivot < 0 and not first:
            break
        _eliminate(tree, inverse, source, depth, pivot)
        source, first = depth, False
    for j in range(tree.frames[depth]["width"]):
        cost = inverse.vectors[1, j] * inverse.coef[depth, j]
        tree.strength[inverse.owner[depth, j]] += cost * cost / (inverse.vectors[2, j] + 1e-300)
