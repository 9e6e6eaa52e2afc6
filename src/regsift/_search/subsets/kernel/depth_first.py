"""The depth-first search.

A node has fixed terms, free terms, and a range of sizes at which it could still make the cutoff.
It branches on its strongest free term. Fixing that term pushes a frame, which shares the node's
list and costs next to nothing. When that frame is done, the node itself goes on as the branch that
drops the term. That branch first inherits the term's weight, and pays for a new list only if it
survives and could still add more than two terms. Fixing first meets the good models early.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from regsift import _jit
from regsift._jit import Entry, inlined
from regsift._linalg.tolerances import ENTRY_LENGTH
from regsift._search.subsets import ranking
from regsift._search.subsets.kernel.add_bounds import fit_to
from regsift._search.subsets.kernel.drop_bounds import invert, weigh
from regsift._search.subsets.kernel.incumbents import (
    can_win_tie,
    key_of,
    mark_earliest,
    most_rss,
    offer,
)
from regsift._search.subsets.kernel.memory import (
    Forward,
    Householder,
    Incumbents,
    Inverse,
    TermLayout,
    Tree,
)
from regsift._search.subsets.kernel.ordering import (
    can_invert,
    extra_df,
    gather,
    may_enter,
    raise_heaviest,
    rank_terms,
)

FEW = 2
"""With room for no more terms than this, fitting them is cheaper than bounding them anew."""

_FIXING_SHARE = 0.7  # of a bounded node's work, typically


@inlined
def _narrow(layout: TermLayout, tree: Tree, incumbents: Incumbents, depth: int) -> int:
    """Shrink the node's range of sizes from both ends. Return a size left only by a tie, or −1."""
    frame = tree.frames[depth]
    full, sums = depth + frame["count"], tree.sums[frame["source"]]
    low, high, from_top, tied = frame["low"], min(frame["high"], full), True, -1
    while low <= high:
        size = high if from_top else low
        # Extra df that are certain count in the rank, which is exact, and not by their penalty.
        extra = tree.least_extra[frame["source"], size - depth]
        rss = frame["floor"] + sums[full - size] - layout.df_penalty * extra
        key = key_of(layout, rss, frame["rank"] + size - depth + extra, size)
        shortlist = size * layout.by_size
        cutoff = incumbents.cutoff[shortlist]
        if key < cutoff or (key == cutoff and can_win_tie(tree, incumbents, shortlist, size)):
            tied = size if key == cutoff else tied
            if low == high or not from_top:
                break
            from_top = False
        elif from_top:
            high -= 1
        else:
            low += 1
    frame["low"], frame["high"] = low, high
    return tied


@inlined
def _drop_hopeless(
    layout: TermLayout, tree: Tree, forward: Forward, depth: int, limit: float
) -> bool:
    """With room for one term, drop those that leave an RSS over `limit`. Say if any remains."""
    frame = tree.frames[depth]
    order, sums = tree.order[frame["source"]], tree.sums[frame["source"]]
    gain, left, cross = tree.gain[frame["source"]], forward.left[depth], forward.cross[depth]
    needed, count = left[len(layout.columns) - 1] - limit, frame["count"]
    least_gain = (frame["floor"] + sums[count]) * (1 - 1e-14) - limit
    tree.cursor[0]["work"] += 2 * count
    while count > 0 and gain[count - 1] >= least_gain:
        term = order[count - 1]
        j = layout.starts[term]
        if extra_df(layout, term) > 0 or needed <= 0 or cross[j] ** 2 >= needed * left[j]:
            frame["floor"] += sums[frame["count"]] - sums[count]
            frame["count"] = count
            return True
        count -= 1
    frame["high"] = -1
    return False


@inlined
def _has_branch(
    layout: TermLayout, tree: Tree, forward: Forward, incumbents: Incumbents, depth: int
) -> bool:
    """Bring the term to branch on to the top of the node's list, if there is one to be had."""
    frame = tree.frames[depth]
    if frame["high"] == depth + 1:
        limit = most_rss(layout, incumbents, frame["rank"] + 1, depth + 1)
        return _drop_hopeless(layout, tree, forward, depth, limit)
    if frame["high"] > depth + FEW and tree.frames[frame["source"]]["mixed"]:
        return raise_heaviest(layout, tree, depth)
    return True


@inlined
def _branch(layout: TermLayout, tree: Tree, depth: int) -> None:
    """Drop the strongest free term here, and make the next frame the node that fixes it."""
    frame, child, cursor = tree.frames[depth], tree.frames[depth + 1], tree.cursor[0]
    source, count = frame["source"], frame["count"] - 1
    term, bounded = tree.order[source, count], tree.frames[source]["width"] > 0
    extra = extra_df(layout, term) if bounded else 0
    child["source"], child["count"] = source, count
    child["low"], child["high"] = frame["low"], frame["high"]
    child["floor"] = frame["floor"] - layout.df_penalty * extra
    child["rank"], child["stale"] = frame["rank"] + 1 + extra, not bounded

    frame["term"], frame["count"], frame["stale"] = term, count, True
    frame["floor"] += tree.gain[source, count]
    frame["since"] = cursor["work"]
    cursor["fitted"] = min(cursor["fitted"], depth)
    cursor["work"] += 100 + len(layout.needs)


@inlined
def _descend(tree: Tree, depth: int) -> None:
    """Go down to the node that `_branch` made, with its share of the work."""
    frame, child = tree.frames[depth], tree.frames[depth + 1]
    if frame["low"] > frame["high"]:
        part = 1.0
    elif tree.frames[frame["source"]]["width"] > 0:
        part = _FIXING_SHARE
    else:
        part = (frame["high"] - depth) / (frame["count"] + 1)
    child["share"] = frame["share"] * part
    frame["share"] -= child["share"]
    tree.fixed[frame["term"]] = True
    tree.cursor[0]["depth"] += 1


def _fingerprint() -> str:
    """Changes with anything that is compiled in. numba's cache watches only the entry's file."""
    elsewhere = (Path(module.__file__ or "") for module in (ranking, _jit))
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *elsewhere]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@cache
def explorer() -> Callable[..., Any]:
    """The one entry to the kernel, which searches on until the task is done or `work` is spent.

    The steps are all called from here, because numba compiles a callee again in each caller.
    """
    sources = _fingerprint(), ENTRY_LENGTH

    def explore(
        layout: TermLayout,
        tree: Tree,
        inverse: Inverse,
        forward: Forward,
        qr: Householder,
        incumbents: Incumbents,
        work: int,
    ) -> None:
        sources  # noqa: B018  (numba's cache key includes the closure)
        cursor = tree.cursor[0]
        stop = cursor["work"] + work
        while cursor["depth"] >= 0 and cursor["work"] < stop:
            depth = cursor["depth"]
            frame = tree.frames[depth]
            tied = _narrow(layout, tree, incumbents, depth)
            if tied >= 0:
                mark_earliest(tree, tied)
                offer(layout, tree, qr, incumbents)
            if frame["low"] > frame["high"]:
                cursor["depth"] -= 1
                if depth > 0:
                    tree.fixed[tree.frames[depth - 1]["term"]] = False
                continue

            source, room = frame["source"], frame["high"] - depth
            bounded = tree.frames[source]["width"] > 0
            if frame["low"] == depth or room == 1 or not bounded:
                fit_to(layout, tree, forward, qr, depth)
                frame["rank"] = max(frame["rank"], forward.rank[depth])

            if frame["low"] == depth:
                rss = forward.left[depth, len(layout.columns) - 1]
                frame["low"] += 1
                if rss <= most_rss(layout, incumbents, frame["rank"], depth):
                    mark_earliest(tree, depth)
                    offer(layout, tree, qr, incumbents)
            elif frame["stale"] and room > FEW:
                columns = gather(layout, tree, depth)
                if not bounded and can_invert(layout, tree, forward, depth, columns):
                    invert(layout, tree, inverse, qr, depth)
                source = source if bounded else depth
                if tree.frames[source]["width"] > 0:
                    weigh(tree, inverse, source, depth)
                rank_terms(layout, tree, depth, columns)
            elif _has_branch(layout, tree, forward, incumbents, depth):
                _branch(layout, tree, depth)
                if room > FEW:
                    _narrow(layout, tree, incumbents, depth)
                if may_enter(layout, tree, frame["term"]):
                    _descend(tree, depth)

    return Entry(explore)
