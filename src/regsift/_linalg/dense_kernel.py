"""The compiled loops of `DenseSweep`.

Each problem's matrix is a row of `packed`, found through `slots`. It has the entries below the
diagonal, row after row. The kernels allocate nothing, so they are given room to work in.
"""

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._jit import Entry, add_multiple, compiled, dot, inlined, vectorised

PENDING = 4
"""How many updates are added to a matrix in one pass over it."""


@inlined
def _place(one: int, other: int) -> int:
    row = max(one, other)
    return row * (row - 1) // 2 + min(one, other)


@vectorised
def _add_four(row: Floats, at: int, updates: Floats, weights: Floats) -> None:
    a, b = weights[0] * updates[0, at], weights[1] * updates[1, at]
    c, d = weights[2] * updates[2, at], weights[3] * updates[3, at]
    for j in range(len(row)):
        row[j] += a * updates[0, j] + b * updates[1, j] + c * updates[2, j] + d * updates[3, j]


@compiled
def _add_pending(matrix: Floats, updates: Floats, weights: Floats, count: int) -> None:
    for i in range(1, updates.shape[1]):
        first = _place(i, 0)
        if count == 1:
            add_multiple(matrix[first : first + i], weights[0] * updates[0, i], updates[0])
        else:
            _add_four(matrix[first : first + i], i, updates, weights)
    for m in range(PENDING):
        weights[m] = 0.0


@Entry
def pivot(
    packed: Floats,
    slots: Ints,
    diagonals: Floats,
    responses: Floats,
    swept: Bools,
    rss: Floats,
    columns: Bools,
    floor: Floats,
    updates: Floats,
    weights: Floats,
) -> None:
    """`Swept.pivot_block`. `updates` and `weights` are zeros, with `PENDING` rows."""
    for b in range(len(slots)):
        matrix, diagonal, response, count = packed[slots[b]], diagonals[b], responses[b], 0
        for k in range(len(diagonal)):
            if not (columns[b, k] and (swept[b, k] or diagonal[k] > floor[k])):
                continue
            u, weight, effect = updates[count], -1 / diagonal[k], response[k]
            for j in range(len(u)):
                u[j] = matrix[_place(j, k)] if j != k else 0.0
            for m in range(count):
                add_multiple(u, weights[m] * updates[m, k], updates[m])
            u[k] = diagonal[k] + (1 if swept[b, k] else -1)
            for j in range(len(u)):
                diagonal[j] += weight * u[j] * u[j]
            add_multiple(response, weight * effect, u)
            rss[b] += weight * effect * effect
            diagonal[k], swept[b, k], weights[count] = weight, not swept[b, k], weight
            count += 1
            if count == PENDING:
                _add_pending(matrix, updates, weights, count)
                count = 0
        if count:
            _add_pending(matrix, updates, weights, count)


@Entry
def trial(
    packed: Floats,
    slots: Ints,
    diagonals: Floats,
    responses: Floats,
    movable: Bools,
    aliased: Bools,
    floor: Floats,
    starts: Ints,
    bundles: Ints,
    wanted: Bools,
    drop: Floats,
    df: Ints,
    index: Ints,
    work: Floats,
) -> None:
    """`DenseSweep.trial`, by the LDL' factors of each bundle's own block of the matrix.

    `index` has two rows, and `work` three more than there are columns.
    """
    width = diagonals.shape[1]
    own, spare = index[0], index[1]
    inverse, effects, row = work[width], work[width + 1], work[width + 2]
    for b in range(len(slots)):
        matrix, diagonal, spares = packed[slots[b]], diagonals[b], 0
        for j in range(width):
            if aliased[b, j]:
                spare[spares] = j
                spares += 1
        for q in range(len(bundles)):
            if not wanted[b, q]:
                continue
            size = 0
            for term in bundles[q]:
                for j in range(starts[term], starts[term + 1] if term >= 0 else 0):
                    if movable[b, j]:
                        own[size] = j
                        size += 1
            moving, is_leaving = size, size > 0 and diagonal[own[0]] < 0
            for j in spare[: spares if is_leaving else 0]:
                if starts[bundles[q, 0]] <= j < starts[bundles[q, 0] + 1]:
                    continue
                for k in own[:moving]:
                    if matrix[_place(j, k)] ** 2 > -floor[j] * diagonal[k]:
                        own[size] = j
                        size += 1
                        break
            total, rank = 0.0, 0
            for i in range(size):
                j, scaled = own[i], work[i]
                for k in range(i):
                    given = matrix[_place(j, own[k])] if k < moving else 0.0
                    row[k] = given - dot(row[:k], work[k])
                    scaled[k] = row[k] * inverse[k]
                left = (diagonal[j] if i < moving else 0.0) - dot(row[:i], scaled)
                effects[i] = (responses[b, j] if i < moving else 0.0) - dot(effects[:i], scaled)
                is_real = left < 0 if is_leaving and i < moving else left > floor[j]
                inverse[i] = 1 / left if is_real else 0.0
                total += effects[i] * effects[i] * inverse[i]
                rank += is_real if i < moving else -is_real
            drop[b, q], df[b, q] = total, rank


def load() -> None:
    """Compile the kernels, or read them from the cache, by running them on no problems."""
    table, flags, counts = (np.zeros((0, 0), dtype=kind) for kind in (float, bool, np.intp))
    row, places = np.zeros(0), np.zeros(0, dtype=np.intp)
    state = table, places, table, table
    pivot(*state, flags, row, flags, row, table, row)
    trial(*state, flags, flags, row, places, counts, flags, table, counts, counts, np.zeros((3, 0)))
