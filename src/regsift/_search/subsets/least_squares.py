"""The best subsets by least squares: of each size, by a criterion, or for each of many responses.

What the three searches share:

- `root` is any matrix whose cross-product is that of [X, y], scaled to a unit (or zero) diagonal.
- Term t has columns `starts[t]:starts[t + 1]`. Each row of `needs` is a term and a parent of it.
- The criterion is rss·scale[rank] + shift[rank], and never falls as the rank rises.
- `keep` names terms that are always in, along with their parents. `max_size` counts them.
- A subset is no model if a term of it, unless kept, can go without lowering the rank.
- Values that agree to about 1e-10 are tied. Fewer terms win a tie, and then earlier terms.
- `most_work` stops the search by a count and not a clock, and keeps it from being compiled.
- `advance` is given the fraction done, on the calling thread, and may raise to cancel.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypedDict, Unpack

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._progress import Advance, task
from regsift._search.subsets import breadth_first
from regsift._search.subsets.deadline import Deadline
from regsift._search.subsets.problem import Problem, prepare
from regsift._search.subsets.ranking import EXACT, SearchResult, value_of

_ALWAYS_NUMPY = 20  # terms
_TRY_NUMPY = 32  # terms
# NumPy's work is counted as nodes × columns². It is given about as much as it can do in the time
# that the compiled search takes to load from its cache, and to set up each problem.
_WORK_TO_LOAD = 3e8
_WORK_TO_SET_UP = 1e5


class SubsetOptions(TypedDict, total=False):
    """By default there is no hierarchy, nothing is kept, nothing is limited, and one thread."""

    needs: Ints | Sequence[tuple[int, int]]
    keep: Ints | Sequence[int]
    max_size: int | None
    max_rank: Ints | int | None
    time_limit: float | None
    most_work: float | None
    threads: int
    advance: Advance | None


@dataclass(frozen=True)
class Subsets:
    """The best models: by size and then value, or by value alone."""

    members: Bools  # models × terms
    rss: Floats
    rank: Ints
    proved: bool
    lower_bound: Floats
    """No model has a lower value: one figure for each size from 0, or one in all.

    It is the best model's own value where that is settled, and infinite where there is no model.
    """


@dataclass(frozen=True)
class Winners:
    """The best model of each problem in a batch."""

    members: Bools  # problems × terms
    proved: Bools


def best_by_size(
    root: Floats,
    starts: Ints,
    scale: Floats,
    shift: Floats,
    *,
    nbest: int = 1,
    **options: Unpack[SubsetOptions],
) -> Subsets:
    """The best `nbest` models of each number of terms, from the kept terms alone upwards.

    >>> root = np.array([[1, 0, 0.48], [0, 1, 0.64], [0, 0, 0.6]])
    >>> best_by_size(root, np.arange(3), np.ones(3), np.zeros(3)).members.astype(int).tolist()
    [[0, 0], [0, 1], [1, 1]]
    """
    x, y = root[None, :, :-1], root[None, :, -1]
    return _subsets(*_solve(x, y, starts, scale, shift, nbest, True, options))


def best_by_criterion(
    root: Floats,
    starts: Ints,
    scale: Floats,
    shift: Floats,
    *,
    nbest: int = 1,
    **options: Unpack[SubsetOptions],
) -> Subsets:
    """The best `nbest` models of any size.

    >>> root = np.array([[1, 0, 0.48], [0, 1, 0.64], [0, 0, 0.6]])
    >>> best_by_criterion(root, np.arange(3), np.ones(3), 0.3 * np.arange(3)).members.tolist()
    [[False, True]]
    """
    x, y = root[None, :, :-1], root[None, :, -1]
    return _subsets(*_solve(x, y, starts, scale, shift, nbest, False, options))


def best_for_each(
    root: Floats,
    response: Floats,
    starts: Ints,
    scale: Floats,
    shift: Floats,
    **options: Unpack[SubsetOptions],
) -> Winners:
    """The best model for each row of `response` (B × m), which should be of about unit length.

    Here `root` is X alone, B × m × p or 1 × m × p. `scale`, `shift` and `max_rank` may each
    have a leading axis of B.

    >>> responses = np.array([[0.8, 0, 0.6], [0, 0.8, 0.6]])
    >>> criterion = np.ones(3), 0.1 * np.arange(3)
    >>> best_for_each(np.eye(3, 2)[None], responses, np.arange(3), *criterion).members.tolist()
    [[True, False], [False, True]]
    """
    if not len(response):
        return Winners(np.zeros((0, len(starts) - 1), dtype=bool), np.zeros(0, dtype=bool))
    problem, outcome = _solve(root, response, starts, scale, shift, 1, False, options)
    members = np.tile(problem.kept, (len(response), 1))
    members[outcome.models.shortlist[:, None], problem.terms] = outcome.models.members
    return Winners(members, np.isinf(outcome.unexplored))


def _solve(
    x: Floats,
    y: Floats,
    starts: Ints,
    scale: Floats,
    shift: Floats,
    nbest: int,
    by_size: bool,
    options: SubsetOptions,
) -> tuple[Problem, SearchResult]:
    """Search in NumPy if the problem is small or proves easy, and else with the compiled kernel."""
    deadline = Deadline(options.get("time_limit"), options.get("advance"))
    problem = prepare(
        x,
        y,
        starts,
        scale,
        shift,
        needs=options.get("needs", ()),
        keep=options.get("keep", ()),
        max_size=options.get("max_size"),
        max_rank=options.get("max_rank"),
        nbest=nbest,
        by_size=by_size,
    )
    terms, outcome = len(problem.terms), None
    if (most := options.get("most_work")) is not None:
        # A node's factor is gone over once for each column of the term that it decides.
        each = (problem.x.shape[2] + 1) ** 3 / (terms + 1)
        return problem, breadth_first.search(problem, deadline, most / each)
    if terms <= _ALWAYS_NUMPY:
        outcome = breadth_first.search(problem, deadline, math.inf)
    elif terms <= _TRY_NUMPY:
        work = _WORK_TO_LOAD + _WORK_TO_SET_UP * len(y)
        outcome = breadth_first.search(problem, deadline, work / problem.x.shape[2] ** 2)
    if outcome is None or not (outcome.proved or deadline.spent() >= 1):
        with deadline.paused():
            search = _compiled_search()
        outcome = search(problem, deadline, options.get("threads", 1), outcome)
    if outcome.proved:
        deadline.report(1.0)
    return problem, outcome


@cache
def _compiled_search() -> Callable[[Problem, Deadline, int, SearchResult | None], SearchResult]:
    with task("Compiling the search, the first time only", None):
        from regsift._search.subsets.kernel import parallel, subtree

        subtree.load()
    return parallel.search


def _subsets(problem: Problem, outcome: SearchResult) -> Subsets:
    """Put a single problem's outcome back in the caller's terms."""
    models = outcome.models
    members = np.tile(problem.kept, (len(models.key), 1))
    members[:, problem.terms] = models.members
    rss = np.where(models.rss > EXACT, models.rss, 0)
    bound = outcome.unexplored.copy()
    value = value_of(rss, problem.scale[0, models.rank], problem.shift[0, models.rank])
    np.minimum.at(bound, models.shortlist, value)
    if problem.by_size:
        bound = np.r_[np.full(problem.kept.sum(), np.inf), bound]
    return Subsets(
        members=members,
        rss=rss,
        rank=models.rank + problem.kept_rank[0],
        proved=outcome.proved,
        lower_bound=bound + problem.offset[0],
    )
