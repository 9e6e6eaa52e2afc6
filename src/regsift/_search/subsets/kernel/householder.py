"""Householder QR of chosen columns: the one judge of rank, and of the RSS that is reported."""

import math

from regsift._jit import add_multiple, compiled, dot
from regsift._linalg.tolerances import ENTRY_LENGTH
from regsift._search.subsets.kernel.memory import Householder, TermLayout


@compiled
def factorise(layout: TermLayout, qr: Householder, size: int, skip: int) -> tuple[int, int, float]:
    """Fit the first `size` of `qr.terms`, but for `skip`. Return columns, rank and RSS.

    Column j of R is left in `factor[j]`, and Qᵀy after those. `pivot[j]` is 0 if j is aliased.
    """
    count = 0
    for i in range(size):
        term = qr.terms[i]
        if term != skip:
            for column in range(layout.starts[term], layout.starts[term + 1]):
                qr.chosen[count] = column
                count += 1
    qr.chosen[count] = len(layout.columns) - 1
    for j in range(count + 1):
        copy, original = qr.factor[j], layout.columns[qr.chosen[j]]
        for i in range(len(copy)):
            copy[i] = original[i]

    rank = height = 0
    for j in range(count):
        height = max(height, layout.height[qr.chosen[j]])
        mirror = qr.factor[j, rank:height]
        length = math.sqrt(dot(mirror, mirror))
        qr.pivot[j] = length if length > ENTRY_LENGTH else 0.0
        if length > ENTRY_LENGTH:
            diagonal = -math.copysign(length, mirror[0])
            mirror[0] -= diagonal
            for later in range(j + 1, count + 1):
                other = qr.factor[later, rank:height]
                add_multiple(other, dot(mirror, other) / (diagonal * mirror[0]), mirror)
            mirror[0] = diagonal
            rank += 1
    residual = qr.factor[count, rank:]
    return count, rank, dot(residual, residual)


@compiled
def has_redundant_term(layout: TermLayout, qr: Householder, size: int, rank: int) -> bool:
    """Whether one of the first `size` of `qr.terms` can go without lowering their rank."""
    for i in range(size):  # noqa: SIM110  (numba has no generator expressions)
        if factorise(layout, qr, size, qr.terms[i])[1] == rank:
            return True
    return False
