"""Best subsets: the procedure that picks a criterion's best model, and the search by size."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.problems import GlmProblems
from regsift._linalg.problems import Problems
from regsift._linalg.summary import Summary
from regsift._progress import task
from regsift._sample.sample import Sample
from regsift._search.batches import Batch
from regsift._search.procedure import TOO_LONG, Procedure, require_criterion
from regsift._search.scorer import full_variances
from regsift._search.stepwise import Stepwise
from regsift._search.subsets import least_squares, likelihood
from regsift._stats import criteria
from regsift._threads import cores
from regsift._wording import count, option
from regsift.errors import ModelError

_MOST_PAIRED = 200
# The search in NumPy holds a model as the bits of one integer.
_MOST_BITS = 62
# With more columns than this, its first descent alone takes longer than a count of work allows.
_MOST_COUNTED = 100


class ListedModels(NamedTuple):
    """Models, as model × term, with their losses and ranks (the intercept counted).

    Attributes:
        values: The criterion of each, in a positive scale where lowest is best.
        bounds: For each model, a value that no model of its size, or of any size, can beat.
        choice_bound: A value that no model at all can beat.
    """

    members: Bools
    loss: Floats
    rank: Ints
    values: Floats
    bounds: Floats
    choice_bound: float
    proved: bool

    @property
    def choice(self) -> int:
        """The best of them. In a tie the first, which is the smallest, wins."""
        return int(np.argmax(self.values <= self.values.min() * (1 + 1e-10)))

    @property
    def choice_is_proved(self) -> bool:
        return self.proved or bool(self.values.min() <= self.choice_bound * (1 + 1e-9))


@dataclass(frozen=True, eq=False)
class BestSubset(Procedure):
    """The procedure that picks the legal model that is best by a criterion.

    With `most_work`, least squares gives up after so much, the same on any machine.
    """

    criterion: criteria.Criterion = "bic"
    time_limit: float | None = None
    most_work: float | None = None

    @property
    def name(self) -> str:
        return "Best subsets"

    @property
    def phrase(self) -> str:
        return f"a best-subsets search for the best {self.label(self.criterion)}"

    def describe(self, names: Sequence[str]) -> str:
        text = f"Best subsets of {count(len(self.scope), 'candidate term')}"
        if self.scope.max_terms is not None:
            text += f", of at most {count(self.scope.max_terms, 'term')}"
        text += f": the model with the best {self.label(self.criterion)}."
        return text + self._always_in(names)

    @property
    def reasons(self) -> tuple[str, str]:
        label = self.label(self.criterion)
        return "the exact search finds a better combination", f"{label} asks more of a term"

    def cost(self, summary: Summary, size: int) -> float:
        free = len(self.scope) - len(self.scope.keep)
        most = free if self.scope.max_terms is None else min(self.scope.max_terms, free)
        within = sum(math.comb(free, k) for k in range(min(most, 8) + 1))
        work = 2e4 + 30 * summary.width**2 * min(2 ** min(free / 5, 100), within)
        return min(work, (self.most_work or math.inf) / 10)

    def refits(self, size: int) -> float:
        return 2 ** min(0.6 * len(self.scope) + 1, 100)

    def stand_in(self) -> Procedure:
        looks_ahead = int(self.scope.starts[-1]) <= _MOST_PAIRED
        return Stepwise(
            self.scope,
            criterion=self.criterion,
            start=self.scope.keep,
            lookahead=looks_ahead,
            dispersion=self.dispersion,
        )

    def check(self, sample: Sample) -> None:
        super().check(sample)
        require_criterion(sample, self.criterion)
        is_large = len(self.scope) > _MOST_BITS or sample.summary.width > _MOST_COUNTED
        if self.most_work and (is_large or sample.summary.is_saturated):
            raise ModelError(TOO_LONG)

    def select(self, problems: Batch) -> Bools:
        problems = self.scaled(problems)
        if isinstance(problems, GlmProblems):
            return likelihood.best_for_each(problems, self.scope, self.criterion, self.time_limit)
        form, options = self._setting(problems)
        found = least_squares.best_for_each(
            *problems.as_rows(),
            *form,
            **options,
            time_limit=self.time_limit,
            most_work=self.most_work,
        )
        if self.most_work and not found.proved.all():
            raise ModelError(TOO_LONG)
        if not found.proved.all():
            raise ModelError(
                "Repeating the search for best subsets ran out of time. Raise "
                f"{option('time_limit')}, or set {option('max_size')}."
            )
        return found.members

    def search(self, problems: Batch, nbest: int, *, each_size: bool) -> ListedModels:
        """The best `nbest` of each size, or of all, for one problem.

        If the sizes run out of time, a last third of it goes to the criterion's choice alone.
        """
        problems = self.scaled(problems)
        if isinstance(problems, GlmProblems):
            given = self.scope, nbest, self.criterion, self.time_limit
            best = likelihood.best_models(problems, *given, each_size=each_size)
            lowest = float(best.bounds.min())
            bounds = np.where(each_size, best.bounds[best.members.sum(axis=1)], lowest)
            return ListedModels(*best[:4], bounds, lowest, best.proved)
        if not each_size:
            return self._search(problems, nbest, self.time_limit, each_size=False)
        started = time.monotonic()
        found = self._search(
            problems, nbest, self.time_limit and self.time_limit * 2 / 3, each_size=True
        )
        if found.choice_is_proved or self.time_limit is None:
            return found
        left = max(self.time_limit - (time.monotonic() - started), self.time_limit / 10)
        return _with_choice(found, self._search(problems, 1, left, each_size=False))

    def _setting(self, problems: Problems) -> tuple[tuple[Ints, Floats, Floats], dict[str, Any]]:
        scope, n = self.scope, problems.n[:, None]
        variance = full_variances(problems)[:, None] if self.criterion == "cp" else None
        ranks = np.arange(problems.width + 1) + problems.intercept
        scale, shift = criteria.linear_form(self.criterion, ranks, n, variance, problems.dispersion)
        return (scope.starts, scale, shift), {
            "needs": scope.needs,
            "keep": scope.keep,
            "max_size": scope.max_terms,
            "max_rank": np.ceil(problems.n).astype(np.intp) - 1 - problems.intercept,
            "threads": cores(),
        }

    def _search(
        self, problems: Problems, nbest: int, limit: float | None, *, each_size: bool
    ) -> ListedModels:
        (starts, scale, shift), options = self._setting(problems)
        root, response = problems.as_rows()
        search = least_squares.best_by_size if each_size else least_squares.best_by_criterion
        with task("Searching subsets", 1.0) as advance:
            found = search(
                np.column_stack([root[0], response[0]]),
                starts,
                scale[0],
                shift[0],
                nbest=nbest,
                time_limit=limit,
                advance=advance,
                **options,
            )
        values = found.rss * scale[0, found.rank] + shift[0, found.rank]
        bounds = found.lower_bound[found.members.sum(axis=1) * each_size]
        lowest, rank = float(found.lower_bound.min()), found.rank + problems.intercept
        return ListedModels(found.members, found.rss, rank, values, bounds, lowest, found.proved)


def _with_choice(sizes: ListedModels, best: ListedModels) -> ListedModels:
    """The models of each size, joined by the criterion's best if that is a new one."""
    sizes = sizes._replace(choice_bound=max(sizes.choice_bound, best.choice_bound))
    if (sizes.members == best.members[0]).all(axis=1).any():
        return sizes
    members, loss, rank, values, bounds = map(np.concatenate, zip(sizes[:5], best[:5], strict=True))
    at = np.lexsort((values, members.sum(axis=1)))
    return ListedModels(
        members[at], loss[at], rank[at], values[at], bounds[at], sizes.choice_bound, False
    )
