"""A sample as a penalised problem: its penalties, its models, and their loss on held-out cases.

Penalties and coefficients here are for standardised columns, and in least squares for a
standardised response. `unit` turns a penalty into glmnet's.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._glm.problems import GlmProblems
from regsift._linalg.rows import RowBlock
from regsift._sample.buckets import unit_sums
from regsift._sample.sample import Sample
from regsift._sample.units import Units
from regsift._search.batches import glm_problems_of
from regsift._search.penalised.basis import Basis
from regsift._search.penalised.losses import Loss, RowLoss, SeparateFolds, SummaryLoss, scattered
from regsift._search.penalised.path import Path, PenalisedTerms, Precision

EXACT, FOR_PATH, FOR_FOLDS = Precision(1e-10, 20_000), Precision(1e-5, 1_000), Precision(1e-4, 300)
_ON_THE_WAY = Precision(1e-3, 100)
PENALTIES = 100
# glmnet's, as a share of the penalty at which the lasso's first term enters.
_LEAST, _LEAST_IF_SATURATED, _LEAST_MIX = 1e-4, 1e-2, 1e-3


class FoldRows(NamedTuple):
    """The rows that a fold is fitted to, and those that it holds out. `block` is unshifted."""

    block: RowBlock
    offset: Floats | None
    is_held: Bools


class PenalisedProblem:
    """`mix` is the lasso's share of the penalty, and the terms in `keep` bear none."""

    def __init__(self, sample: Sample, mix: float, keep: Sequence[int] = ()) -> None:
        self.sample, self.mix, summary = sample, mix, sample.summary
        self.basis = Basis.of(sample.design, summary)
        self.uses_rows = summary.is_wide or not sample.family.is_linear
        self.unit = math.sqrt(summary.tss / summary.weight) if sample.family.is_linear else 1.0
        owners, size = sample.design.owners, len(sample.design.terms)
        ranks = np.maximum(np.bincount(owners, self.basis.is_real, size), 1)
        is_free = np.isin(np.arange(size), keep)
        if self.uses_rows:
            owners, ranks = np.append(owners, size), np.append(ranks, 1)
            is_free = np.append(is_free, True)
        self.terms, self.width = PenalisedTerms(owners, ranks, is_free), len(owners)

    def with_mix(self, mix: float) -> PenalisedProblem:
        """Nothing that is cached depends on the mix."""
        other = copy(self)
        other.mix = mix
        return other

    @property
    def name(self) -> str:
        return "Lasso" if self.mix == 1 else "Elastic net" if self.mix else "Ridge"

    @cached_property
    def rows(self) -> GlmProblems:
        sample, summary = self.sample, self.sample.summary
        if sample.family.is_linear:
            block = sample.rows("A penalised fit").block(np.arange(summary.width + 1))
            rows = GlmProblems.of(sample.family, summary, block, None)
            rows = replace(rows, y=(rows.y - summary.means[-1] * summary.intercept) / self.unit)
        else:
            rows = glm_problems_of(sample)
            rows = replace(rows, family=rows.family.with_shape(rows.family.shape, is_stepping=True))
        self.basis.columns(rows.x)
        return rows

    def _recoded(self, sums: Floats) -> Floats:
        """Sums of products, as fold × column × column, in the basis."""
        for axis in (1, 2) if self.basis.recodings else ():
            self.basis.columns(np.moveaxis(sums, axis, 0))
        return sums

    @cached_property
    def whole(self) -> Loss:
        """The loss on all the rows. It is also what they are `held_out` on."""
        if self.uses_rows:
            return RowLoss(self.rows, self.rows.weights, self.rows.weights, math.inf)
        sums = np.zeros((1, *np.add(self.sample.summary.gram.shape, 1)))
        sums[0, :-1, :-1], sums[0, -1, -1] = self.sample.summary.gram, 1.0
        return SummaryLoss(self._recoded(sums).copy(), sums, intercept=False)

    def in_folds(self, units: Units, held: Floats) -> Loss:
        """`held` has the counts of units that are held out, as round × fold × unit."""
        sample, flat = self.sample, held.reshape(-1, len(units))
        if self.uses_rows:
            outside = units.per_row(flat) * self.rows.weights
            most = sample.family.most_deviance(sample.n)
            return RowLoss(self.rows, np.maximum(self.rows.weights - outside, 0), outside, most)
        outside = self._recoded(_held_sums(units, held))
        total = outside[: held.shape[1]].sum(axis=0)
        return SummaryLoss(total - outside, outside, intercept=sample.summary.intercept)

    def in_own_folds(self, folds: Iterable[FoldRows]) -> Loss:
        """Where each fold has rows of its own, as when it is imputed afresh."""
        if self.uses_rows:
            return SeparateFolds([*map(self._fold_loss, folds)])
        summary = self.sample.summary
        sums = []
        for block, _, is_held in folds:
            values = np.roll(block.weighted(), -1, axis=1)
            values[:, :-1] -= values[:, -1:] * summary.means * summary.intercept
            values /= np.append(summary.scale, math.sqrt(summary.weight))
            sums.append([part.T @ part for part in (values[~is_held], values[is_held])])
        inside, outside = map(self._recoded, np.swapaxes(sums, 0, 1))
        return SummaryLoss(inside, outside, intercept=summary.intercept)

    def _fold_loss(self, fold: FoldRows) -> Loss:
        rows = GlmProblems.of(self.rows.family, self.sample.summary, fold.block, fold.offset)
        self.basis.columns(rows.x)
        most = rows.family.most_deviance(self.sample.n)
        return RowLoss(rows, rows.weights * ~fold.is_held, rows.weights * fold.is_held, most)

    def path(self, loss: Loss, *, is_null: bool = False) -> Path:
        start, terms = np.zeros(self.width), self.terms
        if not self.sample.family.is_linear and self.sample.summary.intercept:
            rows = self.rows
            eta = rows.family.guess(rows.y[0]) - (0.0 if rows.offset is None else rows.offset)
            start[-1] = np.average(eta, weights=rows.weights[0])
        if is_null:
            terms = terms._replace(is_free=np.arange(len(terms.ranks)) == len(terms.ranks) - 1)
        return Path(loss, terms, self.mix, start)

    @cached_property
    def null(self) -> Floats:
        """The coefficients of the model with no terms, as a column."""
        if self.sample.family.is_linear:
            return np.zeros((self.width, 1))
        return self.path(self.whole, is_null=True).coef

    def deviance(self, coef: Floats) -> Floats:
        """On all the rows, for coefficients given as column × model."""
        found: Floats = self.whole.held_out(np.arange(len(coef))[None], coef[None])[0]
        return found

    @cached_property
    def null_deviance(self) -> float:
        return float(self.deviance(self.null)[0])

    def r2(self, coef: Floats) -> Floats:
        """The share of the null deviance that each model explains."""
        return 1 - np.maximum(self.deviance(coef), 0) / self.null_deviance

    def cost(self) -> float:
        """The work of one fold on a coarse path, in the units of `Procedure.cost`."""
        summary, rows = self.sample.summary, self.sample.audit.used
        active = min(summary.width, 2 * rows) if summary.is_wide else summary.width
        work = active * (10_000 + active * (80 + active / 10))
        if summary.is_wide:
            work += rows * summary.width * (20 if self.mix else 300)
        elif summary.is_ill_conditioned:
            work *= 8
        if self.sample.family.is_linear:
            return work
        return 3 * work + rows * (3_000 + active * (40 + active / 3))

    def penalties(self, size: int = PENALTIES) -> Floats:
        """Evenly spaced in the logarithm, from where the first term enters."""
        largest = self._largest
        least = _LEAST_IF_SATURATED if self.sample.summary.is_saturated else _LEAST
        return np.geomspace(largest * (1 + 1e-9) / max(self.mix, _LEAST_MIX), largest * least, size)

    @cached_property
    def _largest(self) -> float:
        return float(self.path(self.whole).largest[0])

    def blocks(self, penalties: Floats, power: int = 1) -> Iterator[Floats]:
        """Penalties that are solved together: those within a ratio, to this `power`."""
        ratio = 10.0 if self.whole.is_quadratic else 3.0
        if self.mix and self.sample.summary.is_wide:
            ratio = 1.6
        start = 0
        while start < len(penalties):
            end = int(np.sum(penalties * ratio**power >= penalties[start]))
            yield penalties[start:end]
            start = end

    def models(self, penalties: Floats) -> Floats:
        """The coefficients on all the rows, as column × penalty."""
        path = self.path(self.whole)
        found = [path.advance(block, FOR_PATH) for block in self.blocks(penalties)]
        return np.hstack([scattered(index, coef, self.width)[0] for index, coef in found])

    def reach(self, loss: Loss, penalty: float, precision: Precision) -> tuple[Ints, Floats]:
        """Each fold's model at one penalty, which is reached from above by stages."""
        path, stages = self.path(loss), self.penalties(9)[1:]
        for stage in stages[stages > penalty] if self.mix else ():
            path.advance(np.array([stage]), _ON_THE_WAY)
        return path.advance(np.array([penalty]), precision)

    def model(self, penalty: float, precision: Precision = EXACT) -> Floats:
        """The coefficients on all the rows at one penalty, as a column."""
        coef: Floats = scattered(*self.reach(self.whole, penalty, precision), self.width)[0]
        return coef

    def members(self, coef: Floats) -> Bools:
        """The terms that have a coefficient, as term × model."""
        design = self.sample.design
        is_in = self.basis.original(coef)[: len(design.owners)] != 0
        return np.logical_or.reduceat(is_in, design.starts[:-1])

    def df(self, coef: Floats, penalty: float) -> float:
        """The effective number of slopes in a least-squares model (Zou and Hastie 2005)."""
        summary, ridge = self.sample.summary, (1 - self.mix) * penalty
        is_in = np.flatnonzero(coef[: summary.width])
        if not ridge:
            return float(len(is_in))
        columns = self.basis.columns(summary.root.T.copy())[is_in]
        short = min(columns, columns.T, key=len)
        values = np.linalg.eigvalsh(short @ short.T)
        return float(np.sum(values / (values + ridge)))


def _held_sums(units: Units, held: Floats) -> Floats:
    """The sums of products of [X, y, 1] in each held-out fold, scaled as the summary's are."""
    summary, columns = units.sample.summary, units.sample.columns
    if columns is not None and units.copies.max() == 1:
        shift, folds = summary.means * summary.intercept, held.shape[1]
        parts = [
            unit_sums(columns, fold[units.of_row], folds, shift, summary.scale, None)
            for fold in held.argmax(axis=1)
        ]
        sums = parts[0] if len(parts) == 1 else np.concatenate(parts)
    else:
        sums = units.resamples.sums(held.reshape(-1, len(units)))
        if summary.is_ill_conditioned:
            back = np.pad(summary.root, [(1, 0), (1, 0)])
            back[0, 0] = 1.0
            sums = back.T @ sums @ back
    for part in sums:
        part[:] = np.roll(part, (-1, -1), axis=(0, 1))
    sums[:, -1] /= math.sqrt(summary.weight)
    sums[:, :, -1] /= math.sqrt(summary.weight)
    return sums
