"""The incumbents: the best models so far, and the cutoff that a model has to beat to join them."""

import numpy as np

from regsift._arrays import Bools
from regsift._jit import NONE, ZERO, compiled, inlined
from regsift._search.subsets import ranking
from regsift._search.subsets.kernel.householder import factorise, has_redundant_term
from regsift._search.subsets.kernel.memory import Householder, Incumbents, TermLayout, Tree
from regsift._search.subsets.ranking import EXACT, SIZE_BITS

_key_of, _value_of = inlined(ranking.key_of), inlined(ranking.value_of)


@inlined
def key_of(layout: TermLayout, rss: float, rank: int, size: int) -> int:
    key: int = _key_of(_value_of(rss, layout.scale[rank], layout.shift[rank]), size)
    return key


@inlined
def most_rss(layout: TermLayout, incumbents: Incumbents, rank: int, size: int) -> float:
    """A model of this size, and of at least this rank, needs a lower RSS to make the cutoff."""
    value = np.int64(incumbents.cutoff[size * layout.by_size] + (1 << SIZE_BITS)).view(np.float64)
    return float((value - layout.shift[rank]) / layout.scale[rank] + EXACT)


@compiled
def _comes_first(members: Bools, rival: Bools) -> bool:
    for term in range(len(members)):
        if members[term] != rival[term]:
            return bool(members[term])
    return False


@compiled
def offer(layout: TermLayout, tree: Tree, qr: Householder, incumbents: Incumbents) -> None:
    """Refit the model in `tree.marked`, and enter it if it is legal, new and good enough.

    Terms are fitted in formula order, so a model's RSS is the same however it was reached.
    """
    members = tree.marked
    for i in range(len(layout.needs)):
        if members[layout.needs[i, 0]] and not members[layout.needs[i, 1]]:
            return
    size = ZERO
    for term in range(len(members)):
        if members[term]:
            qr.terms[size] = term
            size += 1
    columns, rank, rss = factorise(layout, qr, size, NONE)
    tree.cursor[0]["work"] += (columns + 4) ** 2 * qr.factor.shape[1] // 4
    key, shortlist = key_of(layout, rss, rank, size), size * layout.by_size
    keys, rivals = incumbents.key[shortlist], incumbents.members[shortlist]

    place = len(keys)
    while place > 0 and key <= keys[place - 1]:
        if key == keys[place - 1] and not _comes_first(members, rivals[place - 1]):
            if not _comes_first(rivals[place - 1], members):
                return
            break
        place -= 1
    if place == len(keys) or (rank < columns and has_redundant_term(layout, qr, size, rank)):
        return
    for i in range(len(keys) - 1, place - 1, -1):
        new = i == place
        keys[i] = key if new else keys[i - 1]
        incumbents.rss[shortlist, i] = rss if new else incumbents.rss[shortlist, i - 1]
        incumbents.rank[shortlist, i] = rank if new else incumbents.rank[shortlist, i - 1]
        for term in range(len(members)):
            rivals[i, term] = members[term] if new else rivals[i - 1, term]
    incumbents.cutoff[shortlist] = min(incumbents.cutoff[shortlist], keys[len(keys) - 1])


@compiled
def mark_earliest(tree: Tree, size: int) -> None:
    """Mark the current node's first model of this size, in formula order."""
    depth = tree.cursor[0]["depth"]
    frame, room = tree.frames[depth], size - depth
    for term in range(len(tree.marked)):
        tree.marked[term] = False
    for i in range(frame["count"]):
        tree.marked[tree.order[frame["source"], i]] = True
    for term in range(len(tree.marked)):
        room -= tree.marked[term]
        tree.marked[term] = tree.fixed[term] or (tree.marked[term] and room >= 0)


@compiled
def can_win_tie(tree: Tree, incumbents: Incumbents, shortlist: int, size: int) -> bool:
    """Whether the current node, which at best ties the cutoff, could win on formula order.

    Without this, an exact fit or an orthogonal design would have all of its ties enumerated.
    """
    last = incumbents.key.shape[1] - 1
    mark_earliest(tree, size)
    return bool(incumbents.key[shortlist, last] > incumbents.cutoff[shortlist]) or _comes_first(
        tree.marked, incumbents.members[shortlist, last]
    )
