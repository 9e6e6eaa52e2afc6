"""What a logistic or Poisson fit learns by refitting with some coefficients held fixed."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._glm.constrained import constrained_deviances, profile_limit
from regsift._glm.irls import Maximum
from regsift._glm.separation import Separation, separation
from regsift._linalg.solve import Solution
from regsift._model.constraints import zero_without
from regsift._model.equations import dependencies, tangled_terms
from regsift._model.likelihood import Likelihood
from regsift._stats.tails import t_multiplier

# Beyond this many, terms that separate together are not tried one by one for any to spare.
_MOST_PRUNED = 12
# Beyond this many rows × terms, all that lack an estimate are named for a partial separation.
_MOST_SEARCHED = 30_000


class NestedModels:
    """The models within one that has the `chosen` terms. `linear` is its least-squares solution."""

    def __init__(
        self, likelihood: Likelihood, chosen: Sequence[int], linear: Solution, maximum: Maximum
    ) -> None:
        self._likelihood, self._design = likelihood, likelihood.sample.design
        self._chosen, self._linear, self._maximum = chosen, linear, maximum

    @cached_property
    def separation(self) -> Separation | None:
        return separation(self._maximum, self._linear)

    def term_tests(self) -> tuple[Floats, Ints]:
        """Each term's drop in deviance and its df, given all others but its own interactions."""
        above = self._design.containing(self._chosen)
        larger = [frozenset(above[term]) for term in self._chosen]
        smaller = [frozenset({term, *above[term]}) for term in self._chosen]
        models = self._without([*{*larger, *smaller} - {frozenset()}])
        models[frozenset()] = self._maximum.deviance, len(self._linear.columns)
        change = np.subtract([models[a] for a in smaller], [models[b] for b in larger])
        drop, df = change.reshape(-1, 2).T
        return np.maximum(drop, 0), (-df).astype(np.intp)

    def _without(
        self, dropped: Sequence[frozenset[int]]
    ) -> dict[frozenset[int], tuple[float, int]]:
        """The deviance and number of slopes with each of these sets of terms left out."""
        design, columns, separated = self._design, self._linear.columns, self.separation
        owners = design.owners[columns]
        sample, everything = self._likelihood.sample, design.columns_of(self._chosen)
        aliases = dependencies(sample.summary, everything, self._linear.triangle)
        tangled = tangled_terms(design, aliases)
        given, scale = (design, sample.summary, columns, aliases), sample.summary.scale[columns]
        held = [zero_without(terms, *given) * scale for terms in dropped]
        refitted = tangled.union(owners[separated.unbounded[1:]].tolist()) if separated else set()
        near = [at for at, ts in enumerate(dropped) if len(held[at]) and ts.isdisjoint(refitted)]
        deviances = np.where([len(zeros) for zeros in held], np.nan, self._maximum.deviance)
        deviances[near] = constrained_deviances(self._maximum, [held[at] for at in near])
        if separated and separated.cases >= sample.n and not self._maximum.deviance:
            # Any model that keeps the separating terms is perfect too.
            needed = tangled.union(self.separating_terms)
            deviances[[terms.isdisjoint(needed) for terms in dropped]] = 0.0
        found = {}
        for terms, zeros, deviance in zip(dropped, held, deviances.tolist(), strict=True):
            found[terms] = deviance, len(columns) - len(zeros)
            if math.isnan(deviance):
                rest = design.columns_of([term for term in self._chosen if term not in terms])
                linear, maximum = self._likelihood.fit(rest)
                found[terms] = maximum.deviance, len(linear.columns)
        return found

    def profile_limits(self, level: float, first: int) -> Floats:
        """Where the deviance has risen by the χ² quantile, for coefficients from the `first`."""
        critical, size = t_multiplier(level, math.inf), len(self._linear.coef)
        limits = np.full((2, size), np.nan)
        for at in range(first, size):
            if not (self.separation and self.separation.unbounded[at]):
                limits[:, at] = [
                    profile_limit(self._maximum, at, side * critical) for side in (-1, 1)
                ]
        return limits[:, first:]

    @cached_property
    def separating_terms(self) -> list[int]:
        """Few terms that separate as many cases as the whole model does, in formula order."""
        if (whole := self.separation) is None:
            return []
        design, columns = self._design, self._linear.columns
        scale = self._likelihood.sample.summary.scale[columns]
        size = np.abs(self._maximum.solution.coef[1:]) * scale
        suspects = design.owners[columns][np.argsort(-size)].tolist()
        open_ended = set(design.owners[columns[whole.unbounded[1:]]].tolist())
        suspects = [term for term in dict.fromkeys(suspects) if term in open_ended]

        @cache
        def suffice(terms: tuple[int, ...]) -> bool:
            linear, maximum = self._likelihood.fit(design.columns_of(terms))
            found = separation(maximum, linear)
            return found is not None and found.cases >= whole.cases

        if len(suspects) <= 1 or suffice(tuple(suspects[:1])):
            return suspects[:1]
        sample = self._likelihood.sample
        if whole.cases < sample.n and sample.audit.used * len(suspects) > _MOST_SEARCHED:
            return sorted(suspects)
        needed = 1 + bisect_left(
            range(1, len(suspects)), True, key=lambda size: suffice(tuple(suspects[:size]))
        )
        terms = suspects[:needed]
        for spare in terms[-2::-1] if needed <= _MOST_PRUNED else ():
            if suffice(rest := tuple(term for term in terms if term != spare)):
                terms = list(rest)
        return sorted(terms)
