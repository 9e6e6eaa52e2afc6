"""The statistic of each chosen term, computed alike on the data and on every rerun.

It is the term's F in the chosen model, over the larger of the classical variance and the robust
one, which for several columns is their mean (Rao and Scott 1981). A term inside a chosen
interaction or power is tested without the terms that contain it. So no reference level or origin
changes it. Terms of unequal df are compared by their `evidence`: -log of the nominal p-value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from regsift._arrays import Bools, Floats, Ints
from regsift._covariance.estimates import Estimates
from regsift._inference.spread import Errors
from regsift._inference.working import Restricted
from regsift._linalg.cholesky import forward_solve, whitener
from regsift._linalg.ragged import padded_positions
from regsift._linalg.tolerances import ALIASED, EXACT_FIT, ROOT_NOISE, SEARCH_RISK
from regsift._linalg.triangular import from_columns
from regsift._model.fit import Fit
from regsift._search.scope import Scope
from regsift._stats.tails import log_chi2_tail, log_f_tail
from regsift._threads import side_by_side

# Reruns are scored in batches whose rows come to about this many numbers, to stay in the cache.
_CELLS = 2**17


class TermTest(NamedTuple):
    """A term, and each of its columns. `inflation` is the variance used over the classical one."""

    evidence: float
    inflation: float
    column_evidence: Mapping[int, float]
    column_inflation: Mapping[int, float]


class ChosenModels(NamedTuple):
    """Model × place × anything. The first four give the classical tests.

    Attributes:
        columns: Padded with -1.
        whitener: Takes the columns to an orthonormal basis, along which lie the `effects`.
        directions: Orthonormal within each test, in that basis. One that is aliased is zero.
        together: Which places make up one test.
    """

    columns: Ints
    whitener: Floats
    effects: Floats
    directions: Floats
    together: Floats

    def take(self, chosen: Ints, size: int) -> ChosenModels:
        """These models, none of which has more than `size` columns."""
        one, two = np.s_[chosen, :size], np.s_[chosen, :size, :size]
        columns, whitener, effects, directions, together = self
        return ChosenModels(
            columns[one], whitener[two], effects[one], directions[two], together[two]
        )

    @property
    def df(self) -> Floats:
        """At each place, that of its test."""
        return np.maximum(self.total(self.directions.any(axis=2) * 1.0), 1)

    def total(self, values: Floats) -> Floats:
        """At each place, the sum over its test."""
        return (self.together @ values[..., None])[..., 0]


class Statistic:
    """Tests the terms that a model adds to a restricted one."""

    def __init__(self, restricted: Restricted, scope: Scope) -> None:
        self._restricted, self._rows, self._scope = restricted, restricted.rows, scope
        self._owners = np.append(np.repeat(np.arange(len(scope)), np.diff(scope.starts)), -1)
        self._is_new = ~np.isin(self._owners[:-1], restricted.terms)

    def observed(self, terms: Sequence[int]) -> dict[int, TermTest]:
        """On the data, for each of these terms that the restricted model lacks."""
        is_in = np.isin(self._owners[:-1], terms) & self._is_new
        columns, response = np.flatnonzero(is_in), self._restricted.residual[None]

        def tested(*, by_column: bool) -> Floats:
            models = self._models(is_in[None], response, by_column)
            evidence, variance = self._classical(models, response)
            inflation = self._inflation(models, response, variance)
            return np.vstack([evidence(inflation), inflation])

        owners, whole = self._owners[columns], tested(by_column=False)
        each = tested(by_column=True) if np.any(np.diff(owners) == 0) else whole
        found = {}
        for term in np.unique(owners).tolist():
            at = np.flatnonzero(owners == term)
            by_column = (
                dict(zip(columns[at].tolist(), row, strict=True)) for row in each[:, at].tolist()
            )
            found[term] = TermTest._make([*whole[:, at[0]].tolist(), *by_column])
        return found

    def null_responses(self, random: Generator, *terms: Sequence[int]) -> Errors:
        """What `maxima` is to be given: see `Restricted.null_responses`."""
        return self._restricted.null_responses(random, *terms)

    def _increase(self, models: ChosenModels) -> Floats | float:
        """Any variance that the null responses have along each test, beyond their errors'."""
        return 0.0

    def maxima(self, members: Bools, responses: Floats, floor: float = 0.0) -> Floats:
        """The largest evidence in each model. Below `floor` it may be too large."""
        is_in = members[:, self._owners[:-1]] & self._is_new
        sizes, found = is_in.sum(axis=1), np.zeros(len(members))
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        pieces = []
        while len(order):
            size = int(sizes[order[0]]) + 8
            room = max(min(4 * _CELLS // size**2, 64 * _CELLS // (size * responses.shape[1])), 1)
            pieces.append(order[:room])
            order = order[room:]

        def score(some: Ints) -> None:
            found[some] = self._maxima(is_in[some], responses[some], floor)

        side_by_side(score, pieces)
        return found

    def _maxima(self, is_in: Bools, responses: Floats, floor: float) -> Floats:
        models = self._models(is_in, responses, False)
        evidence, variance = self._classical(models, responses)
        inflation = np.ones(models.columns.shape)
        # A robust variance can only lower the evidence, so only some models need theirs.
        wanted = np.flatnonzero(evidence(inflation).max(axis=1) > floor)
        while len(wanted) and self._rows.spread is not None:
            size = int(is_in[wanted[0]].sum())
            room = max(_CELLS // (size * responses.shape[1]), 1)
            some, wanted = wanted[:room], wanted[room:]
            part = models.take(some, size)
            inflation[some, :size] = self._inflation(part, responses[some], variance[some])
        return evidence(inflation + self._increase(models) / variance).max(axis=1)

    def _models(self, is_in: Bools, responses: Floats, by_column: bool) -> ChosenModels:
        columns = padded_positions(is_in) if is_in.any() else np.full((len(is_in), 1), -1)
        inverse = self._whitener(columns)
        xy = np.take_along_axis(responses @ self._restricted.x.T, columns, axis=1)
        owners = self._owners[columns]
        tests = columns if by_column else owners
        together = (tests[:, :, None] == tests[:, None]) * 1.0
        directions = without_containers(inverse.mT.copy(), owners, self._scope.needs)
        lengths = np.linalg.norm(directions, axis=2, keepdims=True)
        directions /= np.where(lengths > 0, lengths, np.inf)
        if ((tests[:, 1:] == tests[:, :-1]) & (tests[:, 1:] >= 0)).any():
            directions = forward_solve(directions @ directions.mT * together, directions)[0]
        return ChosenModels(columns, inverse, np.vecdot(inverse, xy[:, None]), directions, together)

    @cached_property
    def _gram(self) -> Floats:
        return self._restricted.x @ self._restricted.x.T

    def _whitener(self, columns: Ints) -> Floats:
        """R⁻ᵀ for each model, with zeros for what is aliased."""
        x, is_void = self._restricted.x, columns < 0
        if len(x) > x.shape[1]:
            grams = x[columns] @ x[columns].mT
        else:
            grams = self._gram[columns[:, :, None], columns[:, None]]
        inverse = whitener(grams, np.where(is_void, np.inf, ALIASED))
        if self._rows.is_ill_conditioned:
            inflation = np.einsum("bij,bij->bj", inverse, inverse)
            is_risky = (inflation > SEARCH_RISK) | ((inflation == 0) & ~is_void)
            for at in np.flatnonzero(is_risky.any(axis=1)):
                own = columns[at, ~is_void[at]]
                factor = from_columns(x[[*own, -1]].T, np.full(len(own) + 1, ROOT_NOISE))
                inverse[at] = 0.0
                inverse[at][np.ix_(factor.kept, factor.kept)] = factor.inverse.T
        return inverse

    def _classical(
        self, models: ChosenModels, responses: Floats
    ) -> tuple[Callable[[Floats], Floats], Floats]:
        """The evidence as a function of the inflation, and each model's classical variance."""
        along = np.vecdot(models.directions, models.effects[:, None])
        squares, df = models.total(along**2), models.df
        if (known := self._rows.dispersion) is not None:
            variance = np.full((len(squares), 1), known)
            return lambda inflation: -log_chi2_tail(squares / known / inflation, df), variance
        rank = models.whitener.any(axis=2).sum(axis=1, keepdims=True)
        df_resid = np.maximum(self._restricted.df - rank, 1)
        total = np.vecdot(responses, responses)
        rss = np.maximum(total - np.vecdot(models.effects, models.effects), EXACT_FIT * total)
        variance = np.maximum(rss[:, None] / df_resid, 1e-300)
        f = squares / df / variance
        return lambda inflation: -log_f_tail(f / inflation, df, df_resid), variance

    def _inflation(self, models: ChosenModels, responses: Floats, variance: Floats) -> Floats:
        if self._rows.spread is None:
            return np.ones(models.columns.shape)
        basis = models.whitener @ self._restricted.x[models.columns]
        residuals = responses - (models.effects[:, None] @ basis)[:, 0]
        along = np.vecdot(models.directions, models.effects[:, None])
        robust = self._rows.spread.variances(
            self._restricted.basis,
            basis,
            models.directions @ basis,
            along,
            residuals,
            models.together,
        )
        return np.maximum(robust / models.df / variance, 1)


def own_slopes(fit: Fit) -> Estimates:
    """Each as it is in the model without the interactions and powers that contain its term."""
    design = fit.sample.design
    owners = design.owners[fit.solution.columns]
    estimated, size = fit.estimated, len(owners)
    own = np.eye(size, len(estimated.values), len(estimated.values) - size)
    directions = estimated.directions[-size:]
    moved = without_containers(directions[None].copy(), owners[None], design.needs)
    for at in np.flatnonzero((moved[0] != directions).any(axis=1)):
        higher = design.needs[design.needs[:, 1] == owners[at], 0]
        above = np.flatnonzero(np.isin(owners, higher))
        lengths = np.linalg.norm(directions[above], axis=1)
        gap = np.linalg.lstsq(directions[above].T / lengths, moved[0, at] - directions[at])[0]
        own[at, above - size] = gap / lengths
    slopes = estimated.combined(own)
    is_unbounded = own.astype(bool) @ np.isnan(estimated.values)
    return Estimates(np.where(is_unbounded, np.nan, slopes.values), moved[0], slopes.covariance)


def without_containers(directions: Floats, owners: Ints, needs: Ints) -> Floats:
    """Coefficients' directions, each as it is in the model without the terms that contain its own.

    `directions` is model × place × effect, and is changed in place. `owners` has each place's term.
    """
    original = directions.copy() if len(needs) else directions
    for term in np.intersect1d(needs[:, 1], owners).tolist():
        above = np.isin(owners, needs[needs[:, 1] == term, 0])
        if not len(some := np.flatnonzero(above.any(axis=1))):
            continue
        places = np.flatnonzero(above.any(axis=0))
        rows = (original[some] * above[some, :, None])[:, places]
        basis = forward_solve(rows @ rows.mT, rows)[0]
        own = original[some] * (owners[some] == term)[..., None]
        directions[some] -= own @ basis.mT @ basis
    return directions
