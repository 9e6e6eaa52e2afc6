"""Give a node its own list of free terms, weakest first, and the bounds that go with it."""

from regsift._arrays import Bools, Floats, Ints
from regsift._jit import compiled, inlined
from regsift._search.subsets.kernel.memory import Forward, TermLayout, Tree


@inlined
def extra_df(layout: TermLayout, term: int) -> int:
    return int(layout.starts[term + 1] - 1 - layout.starts[term])


@inlined
def may_enter(layout: TermLayout, tree: Tree, term: int) -> bool:
    """Whether all of a term's parents are fixed."""
    legal = True
    for i in range(len(layout.needs)):
        legal &= layout.needs[i, 0] != term or tree.fixed[layout.needs[i, 1]]
    return legal


@compiled
def _sort(order: Ints, gain: Floats, count: int) -> None:
    """Shell's sort, which on the usual short and nearly sorted list is plain insertion."""
    gap = count // 64 + 1
    while gap > 0:
        for i in range(gap, count):
            term, value, j = order[i], gain[i], i
            while j >= gap and gain[j - gap] > value:
                order[j], gain[j] = order[j - gap], gain[j - gap]
                j -= gap
            order[j], gain[j] = term, value
        gap = (gap + 1) // 3


@compiled
def _lift_parents(needs: Ints, free: Bools, strength: Floats) -> None:
    """Put every parent above its children, so that it is decided first.

    A parent is never dropped without its child, so a bound stays valid when weight moves from
    the child to the parent, as it does when weight is given up.
    """
    for _ in range(3):
        for i in range(len(needs) - 1, -1, -1):
            term, parent = needs[i, 0], needs[i, 1]
            if free[term] and free[parent] and strength[term] > strength[parent]:
                strength[term] = strength[parent] = (strength[term] + strength[parent]) / 2
    for i in range(len(needs)):
        term, parent = needs[i, 0], needs[i, 1]
        if free[term] and free[parent]:
            below = strength[parent] - abs(strength[parent]) * 1e-15 - 1e-300
            strength[term] = min(strength[term], below)


@inlined
def gather(layout: TermLayout, tree: Tree, depth: int) -> int:
    """List and mark the free terms that have lost no parent. Return how many columns they have."""
    frame = tree.frames[depth]
    old, new, free = tree.order[frame["source"]], tree.order[depth], tree.marked
    for term in range(len(free)):
        free[term] = False
    for i in range(frame["count"]):
        free[old[i]] = True
    for i in range(len(layout.needs)):
        free[layout.needs[i, 0]] &= free[layout.needs[i, 1]] | tree.fixed[layout.needs[i, 1]]
    count = columns = 0
    for i in range(frame["count"]):
        term = old[i]
        if free[term]:
            new[count], tree.strength[term] = term, 0.0
            count += 1
            columns += 1 + extra_df(layout, term)
    frame["source"], frame["count"], frame["stale"] = depth, count, False
    return columns


@compiled
def can_invert(layout: TermLayout, tree: Tree, forward: Forward, depth: int, columns: int) -> bool:
    """Whether a node has few enough columns to invert. If not, order by what each term adds."""
    frame = tree.frames[depth]
    frame["width"] = 0
    for i in range(depth):
        columns += 1 + extra_df(layout, tree.frames[i]["term"])
    if columns <= layout.most_columns:
        return True
    for i in range(frame["count"]):
        term = tree.order[depth, i]
        for j in range(layout.starts[term], layout.starts[term + 1]):
            tree.strength[term] += forward.cross[depth, j] ** 2 / max(forward.left[depth, j], 1e-12)
    tree.cursor[0]["work"] += 100 * frame["count"]
    return False


@inlined
def rank_terms(layout: TermLayout, tree: Tree, depth: int, columns: int) -> None:
    """Sort the list by strength, and add up the gains.

    With an inverse, a term's gain is its weight less the penalty for its df beyond the first.
    Without one, nothing is known of what a drop costs, and strength only sets the order.
    """
    frame, order, gain = tree.frames[depth], tree.order[depth], tree.gain[depth]
    count, bounded = frame["count"], frame["width"] > 0
    frame["mixed"] = bounded and columns > count
    if bounded:
        frame["floor"] = frame["rss"] + layout.df_penalty * (columns - count)
    if frame["mixed"]:
        for i in range(count):
            tree.strength[order[i]] -= layout.df_penalty * extra_df(layout, order[i])
    if len(layout.needs):
        _lift_parents(layout.needs, tree.marked, tree.strength)
    for i in range(count):
        gain[i] = tree.strength[order[i]]
    _sort(order, gain, count)
    total = tree.sums[depth, 0] = 0.0
    for i in range(count):
        gain[i] = gain[i] if bounded else 0.0
        total += gain[i]
        tree.sums[depth, i + 1] = total

    least_extra, added = tree.least_extra[depth], 0
    for i in range(count + 1):
        least_extra[i] = 0
    if frame["mixed"]:
        for i in range(len(layout.narrowest)):
            if tree.marked[layout.narrowest[i]]:
                least_extra[added + 1] = least_extra[added] + extra_df(layout, layout.narrowest[i])
                added += 1


@inlined
def raise_heaviest(layout: TermLayout, tree: Tree, depth: int) -> bool:
    """Move the term of most weight to the top of the list, to be branched on at once.

    A factor whose df send it to the bottom still holds much of the bound's slack. A node that
    shares its list may not move a term: it asks for a list of its own, and False is returned.
    """
    frame = tree.frames[depth]
    order, gain, sums = tree.order[frame["source"]], tree.gain[frame["source"]], tree.sums[depth]
    top = heaviest = frame["count"] - 1
    most = gain[top] + layout.df_penalty * extra_df(layout, order[top])
    for i in range(top):
        weight = gain[i] + layout.df_penalty * extra_df(layout, order[i])
        if weight > most and may_enter(layout, tree, order[i]):
            heaviest, most = i, weight
    if heaviest < top and frame["source"] != depth:
        frame["stale"] = True
        return False
    for i in range(heaviest, top):
        order[i], order[i + 1], gain[i], gain[i + 1] = order[i + 1], order[i], gain[i + 1], gain[i]
        sums[i + 1] = sums[i] + gain[i]
    return True
