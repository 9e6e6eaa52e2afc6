"""A procedure rerun in the folds and resamples of one sample."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property, partial
from hashlib import blake2b
from typing import Any

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._glm.problems import GlmProblems
from regsift._inference.approximate import pilots, select_about
from regsift._inference.held_out import HeldOutFold, ProbabilityScores
from regsift._inference.imputed_folds import ImputedFolds
from regsift._linalg.problems import Problems
from regsift._model.calibration import Outcomes
from regsift._model.likelihood import Likelihood
from regsift._sample.buckets import BUCKETS
from regsift._sample.resampler import Resampler
from regsift._sample.sample import Sample
from regsift._sample.units import MAX_UNITS, Units
from regsift._search.batches import Batch, fit_models, glm_problems_of, problems_of
from regsift._search.penalised.losses import Loss
from regsift._search.penalised.problem import PenalisedProblem
from regsift._search.procedure import Procedure

# Few rows make a cross-validation depend on how the folds fell, so it is then repeated.
_CASES_TO_AVERAGE, _MOST_ROUNDS = 2_000, 10
# The most work for one rerun that refits every move. Small tables are approximated least well.
_MOST_EXACT, _MOST_EXACT_ONCE = 1e7, 1e8


class Reruns(ABC):
    def __init__(self, sample: Sample, seed: int = 0) -> None:
        self.sample, self.seed, self.most_rounds = sample, seed, _MOST_ROUNDS
        self._losses: dict[tuple[Procedure, int, int], Floats] = {}

    @cached_property
    def units(self) -> Units:
        return Units(self.sample, self.seed)

    @abstractmethod
    def _resampled(self, counts: Floats) -> Batch:
        """The batch in which each unit appears this many times."""

    @abstractmethod
    def _held_out(self, procedure: Procedure, held: Floats) -> Floats:
        """Select and fit without the `held` units, and give the share of loss made on them."""

    @abstractmethod
    def cost(self, procedure: Procedure, size: int) -> float:
        """The work of one resample in which about `size` terms are chosen: see `Procedure.cost`."""

    def folds(self, wanted: int) -> int:
        """No more than there are cases, or groups, to hold out."""
        return int(min(wanted, self.units.copies.sum()))

    def rounds(self, folds: int) -> int:
        """How many times cross-validation is repeated."""
        if folds >= self.units.copies.sum():
            return 1
        return int(np.clip(_CASES_TO_AVERAGE // self.sample.n, 1, self.most_rounds))

    def cross_validate(self, procedure: Procedure, folds: int, rounds: int | None = None) -> Floats:
        """R² on held-out cases in each round, with the selection redone inside every fold."""
        return 1 - self.fold_losses(procedure, folds, rounds).sum(1)

    def fold_losses(self, procedure: Procedure, folds: int, rounds: int | None = None) -> Floats:
        """The share of the null model's loss that is made on each fold, as round × fold."""
        key = procedure, folds, rounds or self.rounds(folds)
        if key not in self._losses:
            self._losses[key] = self._folding().cross_validate(
                partial(self._held_out, procedure), *key[1:]
            )
        return self._losses[key]

    def held_out(self, folds: int, rounds: int) -> Floats:
        """The counts that those same folds hold out, as round × fold × unit."""
        return self._folding().held_out(folds, rounds)

    def _folding(self) -> Resampler:
        return Resampler(self.sample, self.seed, 1, self.units)

    def scored(self, procedure: Procedure, folds: int) -> tuple[Floats, ProbabilityScores | None]:
        """What `cross_validate` gives, with the scores of a yes/no model from the same folds."""
        return self.cross_validate(procedure, folds), None

    def bootstrap(self, procedure: Procedure, repeats: int) -> Bools:
        """The terms chosen in each resample."""

        def chosen(counts: Floats) -> Bools:
            return self._select(procedure, self._resampled(counts))

        resampler = Resampler(self.sample, self.seed, 2, self.units)
        return resampler.bootstrap(chosen, repeats, "Selecting in resamples")

    def _select(self, procedure: Procedure, resampled: Any) -> Bools:
        return procedure.select(resampled)

    def _fit(self, procedure: Procedure, folds: Any) -> Floats:
        return procedure.fit(folds).coef

    def penalised_folds(self, problem: PenalisedProblem, held: Floats) -> Loss:
        """Its loss in the folds that are `held_out`."""
        return problem.in_folds(self.units, held)

    def on_all_rows(self, procedure: Procedure, size: int) -> Bools:
        """The terms that it chooses from the data, of which about `size` are expected."""
        return procedure.select(problems_of(self.sample))[0]

    def is_approximate(self, procedure: Procedure) -> bool:
        """Whether the procedure is rerun on an approximation to the model."""
        return False


class LinearReruns(Reruns):
    """Least squares needs only the cross-products of each unit."""

    def cost(self, procedure: Procedure, size: int) -> float:
        summary = self.sample.summary
        if summary.is_wide:
            return procedure.cost(summary, size) + summary.n * summary.width * (10 + size / 2)
        units = BUCKETS if summary.n > MAX_UNITS and summary.width < 500 else summary.n
        sums = (units / 40 + 10) * summary.width**2 + 10 * min(summary.n, 5_000)
        return procedure.cost(summary, size) + sums

    def _resampled(self, counts: Floats) -> Problems:
        return self.units.resamples.draw(counts).problems

    def _held_out(self, procedure: Procedure, held: Floats) -> Floats:
        resamples = self.units.resamples
        problems, means = resamples.draw(self.units.copies - held)
        return resamples.squared_error(held, procedure.fit(problems).coef, means)


class GeneralisedReruns(Reruns):
    """Folds and resamples are case weights on the same rows, and R² is a share of deviance.

    Held-out deviances are at one shape, if the family has one: the sample's, or the null model's.
    """

    _folds: list[HeldOutFold] | None = None

    @cached_property
    def _observed(self) -> GlmProblems:
        return glm_problems_of(self.sample)

    def cost(self, procedure: Procedure, size: int) -> float:
        if not self.is_approximate(procedure):
            return self._exact_cost(procedure, size)
        summary = self.sample.summary
        passes = self.sample.audit.used * summary.width * (3 + summary.width / 50)
        return procedure.cost(summary, size) + passes + 5e4

    def _exact_cost(self, procedure: Procedure, size: int) -> float:
        one_fit = (self.sample.audit.used + 100) * (200 + 10 * self.sample.summary.width)
        # With few cases for each column, many fits separate, and those converge slowly.
        slowness = 1 + 20 * min(self.sample.summary.width / self.sample.n, 0.2)
        return procedure.refits(size) * one_fit * slowness * (1 + 3 * self.sample.family.has_shape)

    def is_approximate(self, procedure: Procedure) -> bool:
        is_slow = self._exact_cost(procedure, len(procedure.scope) // 3) > _MOST_EXACT
        return is_slow and procedure.can_be_linearised and procedure.scope.has_choice

    def _select(self, procedure: Procedure, resampled: GlmProblems) -> Bools:
        """A resample is near the data, so their pilot serves for all."""
        if not self.is_approximate(procedure):
            return procedure.select(resampled)
        return select_about(self._pilots_for(procedure, self._observed), procedure, resampled)

    def on_all_rows(self, procedure: Procedure, size: int) -> Bools:
        if self._exact_cost(procedure, size) <= _MOST_EXACT_ONCE:
            return procedure.select(self._observed)[0]
        return self._select(procedure, self._observed)[0]

    @cached_property
    def _pilots(self) -> dict[bytes, Floats]:
        return {}

    def _pilots_for(self, procedure: Procedure, problems: GlmProblems) -> Floats:
        """The first procedure that is run on some rows gives the pilot for all that follow."""
        keys = [blake2b(weights.tobytes()).digest() for weights in problems.weights]
        if not all(key in self._pilots for key in keys):
            self._pilots.update(zip(keys, pilots(procedure, problems), strict=True))
        return np.array([self._pilots[key] for key in keys])

    def _fit(self, procedure: Procedure, folds: GlmProblems) -> Floats:
        """Each fold has a pilot of its own, in which the rows held out have no say."""
        if not self.is_approximate(procedure):
            return procedure.fit(folds).coef
        members = select_about(self._pilots_for(procedure, folds), procedure, folds)
        return fit_models(folds, procedure.scope.starts, members).coef

    def _cases(self, counts: Floats) -> Floats:
        frequencies = self.sample.rows("Resampling").counts
        return self.units.per_row(counts) * (1.0 if frequencies is None else frequencies)

    def _resampled(self, counts: Floats) -> GlmProblems:
        return self._observed.reweighted(self._cases(counts))

    @cached_property
    def _null_deviance(self) -> float:
        held = self.sample.with_family(self._observed.family)
        return Likelihood(held, holds_shape=True).null.deviance

    def scored(self, procedure: Procedure, folds: int) -> tuple[Floats, ProbabilityScores | None]:
        if not self.sample.family.is_yes_no:
            return super().scored(procedure, folds)
        seen: list[HeldOutFold] = []
        self._folds = seen
        self._losses.clear()
        try:
            return self.cross_validate(procedure, folds), ProbabilityScores.of(seen)
        finally:
            self._folds = None

    def _record(self, fitted: GlmProblems, eta: Floats, cases: Floats) -> None:
        """Each fold's held-out rows. No logit counts as beyond what the rows could support."""
        assert self._folds is not None
        family, y = fitted.family, fitted.y[0]
        n = self.sample.summary.weight if "trials" in self.sample.roles else self.sample.n
        most = family.most_deviance(n) / 2
        eta, weights = eta.clip(-most, most), self._observed.weights[0]
        baselines = family.link(family.mean(eta) @ weights / weights.sum())
        for own, counts, baseline in zip(eta, cases, baselines, strict=True):
            rows = np.array([y, own, counts * fitted.precision, counts])[:, counts > 0]
            self._folds.append(HeldOutFold(Outcomes(family, *rows), baseline))

    def _linear(self, procedure: Procedure, problems: GlmProblems, held: Floats) -> Floats:
        """Every row's linear predictor, from a search of each fold's problem."""
        return problems.linear(self._fit(procedure, problems))

    def _held_out(self, procedure: Procedure, held: Floats) -> Floats:
        problems = self._resampled(self.units.copies - held)
        deviances = problems.deviances(eta := self._linear(procedure, problems, held))
        if self._folds is not None:
            self._record(problems, eta, self._cases(held))
        most = self.sample.family.most_deviance(self.sample.n)
        deviances = np.minimum(deviances, most * problems.precision)
        return np.vecdot(self._cases(held), deviances) / self._null_deviance


class ImputedReruns(Reruns):
    """Each fold is imputed afresh. Resamples draw rows with the imputations that they have.

    Its own `sample` is one completed table, from which it takes the units and the responses.
    """

    def __init__(self, sample: Sample, seed: int = 0) -> None:
        assert sample.imputed is not None
        super().__init__(sample.imputed.completed[0], seed)
        self._afresh, self.most_rounds = ImputedFolds(sample, seed), 1
        self._whole = reruns_of(sample.stacked, seed)
        self._stacked = reruns_of(self._afresh.resampled, seed)

    def cost(self, procedure: Procedure, size: int) -> float:
        return self._stacked.cost(procedure, size)

    def bootstrap(self, procedure: Procedure, repeats: int) -> Bools:
        return self._stacked.bootstrap(procedure, repeats)

    def is_approximate(self, procedure: Procedure) -> bool:
        return self._stacked.is_approximate(procedure)

    def on_all_rows(self, procedure: Procedure, size: int) -> Bools:
        return self._whole.on_all_rows(procedure, size)

    def penalised_folds(self, problem: PenalisedProblem, held: Floats) -> Loss:
        is_held = self.units.per_row(held.reshape(-1, len(self.units))) > 0
        return problem.in_own_folds(map(self._afresh.rows, is_held))

    def _predicted(self, procedure: Procedure, held: Floats) -> Floats:
        fit = partial(self._fit, procedure)
        return np.array([self._afresh.linear(fit, r) for r in self.units.per_row(held) > 0])


class ImputedLinearReruns(ImputedReruns, LinearReruns):
    def _held_out(self, procedure: Procedure, held: Floats) -> Floats:
        summary = self.sample.summary
        block = self.sample.rows("Cross-validation").block(np.array([summary.width]))
        squares = (block.values[:, 1] - self._predicted(procedure, held)) ** 2
        weights = self.units.per_row(held) * (1.0 if block.weights is None else block.weights)
        return np.vecdot(weights, squares) / summary.tss


class ImputedGeneralisedReruns(ImputedReruns, GeneralisedReruns):
    def _linear(self, procedure: Procedure, problems: GlmProblems, held: Floats) -> Floats:
        eta = self._predicted(procedure, held)
        return eta if problems.offset is None else eta + problems.offset


def reruns_of(sample: Sample, seed: int = 0) -> Reruns:
    is_linear = sample.family.is_linear
    if sample.imputed is not None:
        return (ImputedLinearReruns if is_linear else ImputedGeneralisedReruns)(sample, seed)
    return (LinearReruns if is_linear else GeneralisedReruns)(sample, seed)
