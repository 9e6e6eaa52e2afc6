"""The record of one search, as figures for each step."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._model.goodness import Figures
from regsift._report.document import Column
from regsift._sample.sample import Sample
from regsift._search.lookahead import JointEntry, best_joint_entry
from regsift._search.scorer import Entries
from regsift._search.stepwise import Step, Stepwise
from regsift._selection.losses import loss_of
from regsift._selection.pooled_tests import with_pooled_tests


class Trace:
    """Runs a procedure on the observed data. `loss` and `rank` begin with the first model's."""

    def __init__(self, sample: Sample, procedure: Stepwise) -> None:
        self.sample, self.procedure = sample, procedure
        self.losses = loss_of(sample, procedure)
        self.problems = self.losses.problems
        self._scorer = procedure.scorer(self.problems)
        self._steps = [Step(np.empty((1, 0), dtype=np.intp), self._scorer.loss, self._scorer.rank)]
        self.chosen: list[int] = np.flatnonzero(procedure.run(self._scorer, self._steps)).tolist()

    @cached_property
    def moved(self) -> list[list[int]]:
        """The terms that moved at each step: one, unless look-ahead entered several."""
        return [[t for t in step.terms[0].tolist() if t >= 0] for step in self._steps[1:]]

    @cached_property
    def models(self) -> list[frozenset[int]]:
        """The first model, and the model after each step."""
        models = [frozenset(self.procedure.start)]
        for terms in self.moved:
            models.append(models[-1].symmetric_difference(terms))
        return models

    @property
    def entered(self) -> list[bool]:
        return [terms[0] in model for terms, model in zip(self.moved, self.models[1:], strict=True)]

    @cached_property
    def loss(self) -> Floats:
        return np.concatenate([step.loss for step in self._steps])

    @cached_property
    def rank(self) -> Floats:
        return np.concatenate([step.rank for step in self._steps])

    def tests(self) -> list[Column]:
        """The test of each step."""
        drop, df, df_resid = -np.diff(self.loss), np.diff(self.rank), self.sample.n - self.rank[:-1]
        own = np.array([step.statistic for step in self._steps[1:]])
        tests = self.test_columns(np.where(np.isnan(own), drop, own), df, self.loss[:-1], df_resid)
        return with_pooled_tests(tests, self.sample, pairwise(self.models))

    def test_columns(
        self, drop: Floats, df: Floats, loss: Floats, df_resid: Floats
    ) -> list[Column]:
        """The df, statistic and p of some moves. A move with no df has no test."""
        real = (df != 0) & (df < df_resid)
        f, log_p = self._scorer.test(np.where(real, drop, 0), np.where(real, df, 1), loss, df_resid)
        exact = (np.minimum(loss, loss - drop) <= 2 * self.losses.exact) & (f > 0)
        f, log_p = np.where(exact, np.inf, f), np.where(exact, -np.inf, log_p)
        return [
            Column("df", "df", np.abs(df), "integer"),
            Column(*self.losses.statistic, np.where(real, f, np.nan), "statistic"),
            Column("p", "p", np.where(real, np.exp(log_p), np.nan), "p"),
            Column("log_p", "log p", np.where(real, log_p, np.nan), detail=True),
        ]

    @cached_property
    def left_out(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.procedure.scope)), self.chosen)

    @cached_property
    def entries(self) -> Entries:
        """What each term that was left out would do if it entered the final model."""
        return self._scorer.entries(self.left_out)

    def joint_entry(self) -> JointEntry:
        """The best that look-ahead could enter into the final model."""
        return best_joint_entry(self._scorer, self.procedure.scope, np.zeros(1, dtype=np.intp))

    def goodness_of(self, loss: Floats, rank: Floats) -> Figures:
        """The fit of models with these losses, as the scorer gives them."""
        return self.losses.goodness_of(loss, rank)
