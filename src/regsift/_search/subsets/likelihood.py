"""Best subsets by maximum likelihood: branch and bound on the tree of Furnival and Wilson (1974).

A node is every model between its `fixed` terms and its `members`. No model has a lower deviance
than one that contains it, so a node is passed over if none of its sizes could be among the best.
With its free terms in order of importance, its ith child lacks the ith and fixes those before it.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.batch import BatchFits, fit_columns
from regsift._glm.bounds import OneStepApproximation
from regsift._glm.problems import GlmProblems
from regsift._linalg.ragged import padded_positions
from regsift._linalg.sweep import eliminate
from regsift._progress import task
from regsift._search.scope import Scope
from regsift._search.scorer import bundle_columns
from regsift._search.stepwise import Stepwise
from regsift._search.subsets.deadline import Deadline
from regsift._stats import criteria
from regsift._threads import cores, side_by_side
from regsift._wording import option
from regsift.errors import ModelError

MOST_TERMS = 100
"""The most terms, apart from those always kept, unless the scope allows only `_MOST_MODELS`."""
_MOST_MODELS = 100_000
# The nodes that a thread works on at once have about this many numbers in their columns.
_CELLS = 2**21


class LikelihoodSubsets(NamedTuple):
    """Models, as model × term, in order of any size and then of `values`: deviance plus penalty.

    `bounds` has, for each size from 0, a value that no model of that size can beat.
    """

    members: Bools
    deviance: Floats
    rank: Ints
    values: Floats
    bounds: Floats
    proved: bool


def best_models(
    problems: GlmProblems,
    scope: Scope,
    nbest: int,
    criterion: criteria.Criterion,
    time_limit: float | None = None,
    *,
    each_size: bool = True,
) -> LikelihoodSubsets:
    """The best `nbest` models with each number of terms, or else of all, for one problem.

    Where terms differ in df, the `criterion` ranks the models of a size.
    """
    search = _Search(problems, scope, criterion, nbest, each_size)
    with task("Searching subsets", 1.0) as advance:
        left = search.run(Deadline(time_limit, advance))
    best, bounds = search.best, np.full(len(scope) + 1, np.inf)
    bounds[: left.floors.shape[1]] = left.floors.min(axis=0, initial=np.inf)
    np.minimum.at(bounds, best.members.sum(axis=1), best.values)
    return LikelihoodSubsets(*best[1:], bounds, not len(left.problem))


def best_for_each(
    problems: GlmProblems,
    scope: Scope,
    criterion: criteria.Criterion = "bic",
    time_limit: float | None = None,
) -> Bools:
    """The criterion's best model for each problem, as problem × term. A tie goes to the smaller."""
    search = _Search(problems, scope, criterion, 1, each_size=False)
    search.run(Deadline(time_limit))
    return search.best.members


class _Fitted(NamedTuple):
    problem: Ints
    members: Bools
    deviance: Floats
    rank: Ints
    values: Floats


class _Subtrees(NamedTuple):
    """Node × anything.

    Attributes:
        floors: For each size, a value that none of its models can beat, but for `fixed` itself.
        least: A deviance that none of them can beat.
        start: A guess at the coefficients of `members`, or NaN.
        share: Of the whole tree, for the progress bar.
    """

    problem: Ints
    fixed: Bools
    members: Bools
    floors: Floats
    least: Floats
    start: Floats
    share: Floats

    def take(self, chosen: Ints | Bools | slice) -> Self:
        return type(self)(*(field[chosen] for field in self))


class _Search:
    """The search of a batch of problems. `best` has their best models so far, in order."""

    def __init__(
        self,
        problems: GlmProblems,
        scope: Scope,
        criterion: criteria.Criterion,
        nbest: int,
        each_size: bool,
    ) -> None:
        self._problems, self._scope, self._criterion = problems, scope, criterion
        self._nbest, self._each_size, self._widths = nbest, each_size, np.diff(scope.starts)
        most = len(scope) if scope.max_terms is None else min(scope.max_terms, len(scope))
        _require_few(len(scope) - len(scope.keep), most - len(scope.keep))
        self._sizes = np.arange(most + 1)
        self._cutoffs = np.full((len(problems), most + 1), np.inf)
        self._geometry = problems.geometry()
        self._aliased = np.full(len(problems), problems.width)
        if not problems.summary.is_wide:
            whole = Stepwise(scope, start=tuple(range(len(scope)))).scorer(self._geometry)
            self._aliased += problems.intercept - whole.rank
        everyone = np.arange(len(problems))
        self._kept = np.tile(scope.members(scope.keep), (len(problems), 1))
        self.best = self._fitted(everyone, self._kept)[0]
        self._record()
        if nbest == 1:
            chosen = Stepwise(scope, criterion=criterion, start=scope.keep).select(problems)
            self._record(self._fitted(everyone, chosen)[0])

    def run(self, deadline: Deadline) -> _Subtrees:
        """Depth first, a batch of nodes at a time. It gives those that there was no time for."""
        count, kept = len(self._problems), self._kept
        everything, nothing = np.ones(kept.shape, dtype=bool), np.zeros(count)
        start = np.full((count, self._problems.width + 1), np.nan)
        floors = self._floors(np.arange(count), kept, everything, nothing)[1]
        shares = np.full(count, 1 / count)
        stack = _Subtrees(np.arange(count), kept, everything, floors, nothing, start, shares)
        size = max(_CELLS // (self._problems.x.size + len(self._scope) ** 2), 1)
        while len((stack := stack.take(self._may_win(stack.problem, stack.floors))).problem):
            left, last = (
                stack.take(slice(-size * cores())),
                stack.take(slice(-size * cores(), None)),
            )
            pieces = [last.take(slice(at, at + size)) for at in range(0, len(last.problem), size)]
            found = side_by_side(self._children, pieces)
            self._record(*(models for _, some in found for models in some))
            parts = zip(left, *(children for children, _ in found), strict=True)
            stack = _Subtrees._make(map(np.concatenate, parts))
            if not deadline.report(1 - stack.share.sum()):
                return stack.take(self._may_win(stack.problem, stack.floors))
        return stack

    def _children(self, nodes: _Subtrees) -> tuple[_Subtrees, list[_Fitted]]:
        """The children that could hold a winner, and the models fitted on the way."""
        free, fitted = nodes.members & ~nodes.fixed, []
        importance, cost = np.zeros((2, *free.shape))
        least, start = nodes.least.copy(), np.full((*free.shape, nodes.start.shape[1]), np.nan)
        # A model that is too large to list, and all but saturated, would bound nothing.
        is_listed = nodes.members.sum(axis=1) < len(self._sizes)
        is_worth = is_listed | (
            2 * (nodes.members @ self._widths) < self._problems.n[nodes.problem]
        )
        if is_worth.any():
            some = nodes.take(is_worth)
            models, fits = self._fitted(some.problem, some.members, some.start)
            fitted.append(models)
            least[is_worth] = fits.deviance
            importance[is_worth], cost[is_worth], start[is_worth] = self._removals(some, fits)
        place = np.argsort(np.argsort(-importance, axis=1, kind="stable"), axis=1)
        node, term = free.nonzero()
        fixed: Bools = nodes.fixed[node] | (free[node] & (place[node] < place[node, term, None]))
        members = nodes.members[node] & (np.arange(free.shape[1]) != term[:, None])
        for higher, parent in self._scope.needs.tolist():
            fixed[:, parent] |= fixed[:, higher]
            members[:, higher] &= members[:, parent]
        problem, least = nodes.problem[node], least[node] + cost[node, term]
        own, floors = self._floors(problem, fixed, members, least)
        is_new = (fixed != nodes.fixed[node]).any(axis=1) & self._may_win(problem, own)
        if is_new.any():
            fitted.append(self._fitted(problem[is_new], fixed[is_new])[0])
        alive = np.flatnonzero(self._may_win(problem, floors))
        alive = alive[np.argsort(-least[alive], kind="stable")]
        share = (nodes.share / np.maximum(np.bincount(node[alive], minlength=len(free)), 1))[node]
        children = _Subtrees(problem, fixed, members, floors, least, start[node, term], share)
        return children.take(alive), fitted

    def _removals(self, nodes: _Subtrees, fits: BatchFits) -> tuple[Floats, Floats, Floats]:
        """Node × term: about what it costs to remove, at least what, and the coefficients then."""
        problems, free = self._problems.take(nodes.problem), nodes.members & ~nodes.fixed
        columns = nodes.members.repeat(self._widths, axis=1)
        about, least = np.zeros((2, *free.shape))
        start = np.full((*free.shape, columns.shape[1] + 1), np.nan)
        if problems.family.is_canonical and not problems.is_ill_conditioned:
            one_step, terms = OneStepApproximation(problems, columns, fits.coef), free.shape[1]
            for some, index in bundle_columns(
                self._scope.starts, np.arange(terms)[:, None], len(free)
            ):
                about[:, some], least[:, some] = -np.array(one_step.drops(index, columns[:, index]))
                node, at = free[:, some].nonzero()
                moving = np.ones(index[at].shape, dtype=bool)
                start[node, some[at]] = one_step.start(node, index[at], moving)
        # Under aliasing or separation there is no bound, and only a fit can tell.
        node, term = (free & (about <= 0) & (fits.deviance > 0)[:, None]).nonzero()
        if len(node):
            without = columns[node] & (
                np.arange(free.shape[1]).repeat(self._widths) != term[:, None]
            )
            refits = fit_columns(problems.take(node), without)
            about[node, term] = least[node, term] = refits.deviance - fits.deviance[node]
            start[node, term] = np.where(refits.separated[:, None], np.nan, refits.coef)
        return about, np.maximum(least, 0) * (fits.deviance > 0)[:, None], start

    def _floors(
        self, problem: Ints, fixed: Bools, members: Bools, least: Floats
    ) -> tuple[Floats, Floats]:
        """Node × size: what `fixed` itself, and what the larger models, cannot beat."""
        free, added = members & ~fixed, self._sizes - fixed.sum(axis=1, keepdims=True)
        narrowest = np.sort(np.where(free, self._widths, np.inf), axis=1).cumsum(axis=1)
        narrowest = np.pad(narrowest, [(0, 0), (1, 0)])
        width = np.take_along_axis(narrowest, np.maximum(added, 0), 1)
        is_legal = ~(fixed & ~members).any(axis=1, keepdims=True)
        is_possible = np.isfinite(width) & (added >= 0) & is_legal
        width = np.where(is_possible, width, 0) + (fixed @ self._widths)[:, None]
        rank = np.maximum(width - self._aliased[problem, None], 0) + self._problems.intercept
        floors = least[:, None] + self._penalty(rank, self._problems.n[problem, None])
        floors[~is_possible] = np.inf
        return np.where(added == 0, floors, np.inf), np.where(added > 0, floors, np.inf)

    def _may_win(self, problem: Ints, floors: Floats) -> Bools:
        cutoffs = self._cutoffs[problem] * (1 + 1e-8) + 1e-8
        return ((floors <= cutoffs) & np.isfinite(floors)).any(axis=1)

    def _penalty(self, rank: Floats, n: Floats) -> Floats:
        size = rank + self._problems.family.has_shape
        penalty = self._problems.dispersion * criteria.penalty(self._criterion, size, n)
        return np.minimum(penalty, 1e300)

    def _fitted(
        self, problem: Ints, members: Bools, start: Floats | None = None
    ) -> tuple[_Fitted, BatchFits]:
        """A model that leaves no residual df has no value."""
        columns, problems = np.repeat(members, self._widths, axis=1), self._problems.take(problem)
        fits, rank = fit_columns(problems, columns, start), columns.sum(axis=1)
        if len(unsure := np.flatnonzero(self._aliased[problem] * rank)):
            index, root = padded_positions(columns[unsure]), self._geometry.as_rows()[0].mT
            own = root[problem[unsure, None] % len(root), index] * (index >= 0)[..., None]
            floor = np.maximum(self._geometry.floor[index], 1e-13)
            rank[unsure] = eliminate(own @ own.mT, np.zeros(index.shape), floor)[1]
        rank += problems.intercept
        values = np.where(
            rank < problems.n, fits.deviance + self._penalty(rank, problems.n), np.inf
        )
        return _Fitted(problem, members, fits.deviance, rank, values), fits

    def _record(self, *found: _Fitted) -> None:
        """Values closer than a fit's own precision are a tie, which goes to the earlier terms."""
        models = _Fitted._make(map(np.concatenate, zip(self.best, *found, strict=True)))
        size = models.members.sum(axis=1)
        place = models.problem * len(self._sizes) + size * self._each_size
        keys = *np.packbits(~models.members, axis=1).T[::-1], size, np.log1p(models.values).round(9)
        order = np.lexsort([*keys, place])
        order = order[(size < len(self._sizes))[order] & np.isfinite(models.values[order])]
        standing = np.arange(len(order)) - np.searchsorted(place[order], place[order])
        self.best = _Fitted._make(field[order[standing < self._nbest]] for field in models)
        last = order[standing == self._nbest - 1]
        sizes = size[last, None] if self._each_size else self._sizes
        self._cutoffs[models.problem[last, None], sizes] = models.values[last, None]


def _require_few(terms: int, most: int) -> None:
    if terms > MOST_TERMS and sum(math.comb(terms, k) for k in range(most + 1)) > _MOST_MODELS:
        raise ModelError(
            f"Best subsets of a logistic or count model takes up to {MOST_TERMS} candidate "
            f"terms, and there are {terms:,}. Use stepwise, or give {option('max_size')} so small "
            f"that it leaves at most {_MOST_MODELS:,} models."
        )
