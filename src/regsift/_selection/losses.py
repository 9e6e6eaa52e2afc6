"""How a search's losses read in a table: by least squares, or by maximum likelihood."""

from __future__ import annotations

from typing import Any

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._linalg.problems import Problems
from regsift._model.goodness import Figures, Goodness
from regsift._model.likelihood import Deviances, Likelihood
from regsift._report.document import Column
from regsift._sample.sample import Sample
from regsift._search.batches import glm_problems_of
from regsift._search.procedure import Procedure
from regsift._search.scorer import Entries
from regsift._stats.criteria import penalty


class SquaredLoss:
    """A loss is a share of the total sum of squares, and one at or below `exact` is none."""

    statistic = ("f", "F")
    name = "residual sum of squares"

    def __init__(self, sample: Sample) -> None:
        self._summary, self.problems = sample.summary, Problems.of(sample.summary)
        self.exact = float(self.problems.floor[-1])

    def goodness_of(self, loss: Floats, rank: Floats | Ints) -> Goodness:
        return Goodness(self._summary, loss * (loss > self.exact) * self._summary.tss, rank)

    def entry_columns(
        self, entries: Entries, columns: Ints, loss: float, tests: list[Column]
    ) -> list[Column]:
        """The figures of terms that begin at these `columns`, set round their `tests`."""
        scale, sign = self._summary.scale, np.sign(entries.slope)
        direction = np.where(np.isnan(sign) & (entries.df > 0), 1, sign)
        partial = direction * np.sqrt(np.minimum(entries.drop / loss, 1))
        return [
            Column("estimate", "Coefficient", entries.slope * scale[-1] / scale[columns]),
            Column("t", "t", sign * np.sqrt(tests[1].values), "statistic"),
            *tests,
            Column("partial_r", "Partial r", partial, "fraction"),
        ]


class QuasiDeviances(Deviances):
    """The criteria are those that a search compares when it allows for overdispersion."""

    def __init__(self, likelihood: Likelihood, loss: Any, rank: Any, procedure: Procedure) -> None:
        super().__init__(likelihood, loss, rank)
        self._dispersion = procedure.dispersion
        quasi = {key: (procedure.label(key), style) for key, (_, style) in Figures.labels.items()}
        self.labels = {**self.labels, **quasi}

    def _information(self, criterion: str) -> Any:
        size = penalty(criterion, self.rank, self.likelihood.sample.n)
        return size - 2 * self.log_likelihood / self._dispersion


class DevianceLoss:
    """A loss is a deviance. Even where it is zero, the test of its drop is finite."""

    statistic = ("chi2", "χ²")
    name = "penalised deviance"
    exact = -np.inf

    def __init__(self, sample: Sample, procedure: Procedure) -> None:
        self._sample, self.problems = sample, glm_problems_of(sample)
        self._likelihood, self._procedure = Likelihood(sample), procedure

    def goodness_of(self, loss: Floats, rank: Floats | Ints) -> Deviances:
        if self._procedure.dispersion > 1:
            return QuasiDeviances(self._likelihood, loss, rank, self._procedure)
        return Deviances(self._likelihood, loss, rank)

    @np.errstate(over="ignore")
    def entry_columns(
        self, entries: Entries, columns: Ints, loss: float, tests: list[Column]
    ) -> list[Column]:
        summary = self._sample.summary
        slope = entries.slope * np.sqrt(summary.weight) / summary.scale[columns]
        ratio = Column(*self._sample.family.ratio, np.exp(slope))
        return [Column("estimate", "Coefficient", slope), ratio, *tests]


def loss_of(sample: Sample, procedure: Procedure) -> SquaredLoss | DevianceLoss:
    return SquaredLoss(sample) if sample.family.is_linear else DevianceLoss(sample, procedure)
