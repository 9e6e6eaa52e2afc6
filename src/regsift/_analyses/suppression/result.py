"""The figures and tables of `suppressors`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from regsift._analyses.suppression import verdicts
from regsift._analyses.suppression.intervals import change_intervals
from regsift._analyses.suppression.pairs import PairSet, require_few
from regsift._analyses.suppression.pooled_tests import pooled_tests
from regsift._analyses.suppression.robust_tests import retested
from regsift._analyses.suppression.verdicts import SAMPLE_ONLY, SUPPORTED, RankedPairs
from regsift._analyses.suppression.weights import (
    Reversal,
    comparison_table,
    reversals,
    weights_table,
)
from regsift._model.comparable import require_comparable
from regsift._model.fitting import fit_terms
from regsift._model.generalised_view import with_finite_estimates
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._sample.sample import Sample

MOST_SHOWN = 20
MOST_SHOWN_UNSUPPORTED = 3
FEW_PAIRS = 10


class Suppression(Result):
    """Suppression among the `chosen` terms of a sample, or all of them, and by those left out."""

    kind = "suppressors"
    fields = (
        "response", "n", "terms", "supported", "examined", "pairs", "changes", "weights",
        "reversals", "comparison",
    )  # fmt: skip

    def __init__(
        self,
        sample: Sample,
        chosen: Sequence[int] | None = None,
        *,
        max_vif: float | None = None,
        level: float = 0.95,
        repeats: int = 1000,
        seed: int = 0,
    ) -> None:
        self.sample, self.max_vif = sample, max_vif
        self.level, self.repeats, self.seed = level, repeats, seed
        self.response, self.n = sample.response, sample.n
        self.flavour = sample.flavour
        everything = np.arange(len(sample.design.terms))
        left_out = everything[:0] if chosen is None else np.setdiff1d(everything, chosen)
        require_comparable(sample.design)
        require_few(len(everything) - len(left_out), len(left_out))
        self.fit = with_finite_estimates(fit_terms(sample, chosen))
        self.notes = self.fit.notes
        self.is_selection, self.terms = chosen is not None, self.fit.terms
        self.pair_set = PairSet(self.fit, left_out)
        self.pair_set.tests, increase = pooled_tests(self.pair_set, left_out)
        self.pair_set.tests = retested(self.pair_set, 1 - level, increase)
        self.rows = verdicts.rank(self.pair_set, 1 - level, max_vif)

    @property
    def examined(self) -> int:
        """How many pairs the verdicts allow for."""
        return len(self.pair_set.terms)

    @property
    def supported(self) -> tuple[str, ...]:
        """The terms that are supported as suppressors, the strongest first."""
        pairs, sides, verdict, _ = self.rows
        terms = self.pair_set.terms[pairs, 1 - sides][verdict == SUPPORTED]
        return tuple(self.sample.design.term_names[term] for term in dict.fromkeys(terms.tolist()))

    @table
    def pairs(self) -> Table:
        """Every pair: who suppresses whom, of what kind, by how much, and the verdict."""
        return verdicts.tabulate(self.pair_set, self.rows, self.max_vif)

    @cached_property
    def shown(self) -> RankedPairs:
        """The leading rows, which are what a page shows. Among many pairs, chance ones are not."""
        pairs, _, verdict, p = self.rows
        is_first = np.diff(pairs, prepend=-1) != 0
        near = (verdict == SAMPLE_ONLY) & is_first & ((p < 0.5) | (self.examined <= FEW_PAIRS))
        tested = np.flatnonzero(verdict < SAMPLE_ONLY)
        leading = np.append(tested, np.flatnonzero(near)[:MOST_SHOWN_UNSUPPORTED])[:MOST_SHOWN]
        return RankedPairs._make(part[leading] for part in self.rows)

    @table
    def changes(self) -> Table:
        """The leading rows of `pairs`, with an interval for each change."""
        rows, level = self.shown, f"{100 * self.level:g}%"
        found = verdicts.tabulate(self.pair_set, rows, self.max_vif)
        low, high, method = change_intervals(
            self.pair_set, rows.pairs, rows.sides, self.level, self.repeats, self.seed
        )
        at = [column.key for column in found.columns].index("change") + 1
        ends = [
            Column("low", f"{level} low", low, "fraction"),
            Column("high", f"{level} high", high, "fraction"),
            Column("interval", "Interval", method, "text"),
        ]
        columns = [*found.columns[:at], *ends, *found.columns[at:]]
        return replace(found, title="Changes in weight", columns=columns)

    @table
    def weights(self) -> Table:
        """Each term's beta, its correlation alone, and its structure coefficient."""
        return weights_table(self.pair_set)

    @cached_property
    def reversals(self) -> list[Reversal]:
        """The terms whose sign in the model is the opposite of their sign alone."""
        return reversals(self.pair_set, self.tabulate("weights"), 1 - self.level)

    @table
    def comparison(self) -> Table:
        """The model without the leading suppressor, and with it."""
        if not len(self.shown.pairs):
            return comparison_table(self.fit, None, None)
        terms, side = self.pair_set.terms[self.rows.pairs[0]].tolist(), self.rows.sides[0]
        return comparison_table(self.fit, terms[1 - side], terms[side])
