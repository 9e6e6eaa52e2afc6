"""The figures and tables of `importance`."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

import numpy as np

from regsift._analyses.importance.dominance import (
    commonality_table,
    conditional_dominance,
    conditional_table,
    pairwise_table,
)
from regsift._analyses.importance.mcfadden import ApproximateR2, McFaddenR2
from regsift._analyses.importance.shares import (
    LEAST_ORDERINGS,
    draw_orders,
    relative_weights,
    sampled_shares,
    usual_orderings,
)
from regsift._analyses.importance.subset_r2 import LeastSquaresR2, SubsetR2
from regsift._arrays import Floats, Ints
from regsift._model.comparable import require_comparable
from regsift._model.fitting import fit_terms
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._sample.resampler import Resampler
from regsift._sample.sample import Sample
from regsift._wording import count, option
from regsift.errors import ModelError

ImportanceMethod = Literal["shapley", "lmg", "exact", "sampled", "relative_weights"]
NEGLIGIBLE_R2 = 1e-12
MAX_COLUMNS = 2_000
MAX_COMMONALITY = 16
MAX_REPORTED = 12
"""With more terms than this, `to_dict` and pages leave out the tables of subsets and pairs."""


class Importance(Result):
    """How the R² of a sample's terms is shared among them.

    Attributes:
        method: "exact" or "sampled" Shapley shares, or "relative_weights".
        effort: The share of the usual work that it may do. Below 1, it may approximate.
    """

    kind = "importance"
    fields = (
        "response", "n", "family", "terms", "method", "r2", "shares", "se", "ranking",
        "weights", "dominance", "complete_dominance", "commonality",
    )  # fmt: skip

    def __init__(
        self,
        sample: Sample,
        method: ImportanceMethod = "shapley",
        *,
        orderings: int | None = None,
        repeats: int = 0,
        level: float = 0.95,
        seed: int = 0,
        after_selection: bool = False,
        effort: float = 1.0,
    ) -> None:
        if (width := sample.summary.width) > MAX_COLUMNS:
            raise ModelError(
                f"The terms come to {width:,} columns, and importance takes {MAX_COLUMNS:,}. "
                "Select some terms first, and give the selection."
            )
        require_comparable(sample.design)
        if repeats:
            sample.require_observed("A bootstrap of the shares")
        self.sample, self.fit = sample, fit_terms(sample)
        self.repeats, self.level, self.seed = repeats, level, seed
        self.after_selection, self.effort = after_selection, effort
        self.response, self.n, self.terms = sample.response, sample.n, self.fit.terms
        self.family, self.flavour, self.notes = self.fit.family, sample.flavour, sample.notes
        self.r2: float = self.fit.r2
        self.subset_r2 = _subset_r2_of(sample, effort)
        self.orderings = orderings or usual_orderings(self.subset_r2, effort)
        self.method = self._resolve(method) if self.terms else "exact"

    def _resolve(self, method: ImportanceMethod) -> str:
        subset_r2 = self.subset_r2
        if method in ("shapley", "lmg"):
            is_cheap = subset_r2.subset_cost <= max(
                self.effort, LEAST_ORDERINGS * subset_r2.ordering_cost
            )
            return "exact" if is_cheap and len(self.terms) <= subset_r2.most_exact else "sampled"
        if method == "exact":
            self._require_few("Exact importance", subset_r2.most_exact)
        if method == "relative_weights":
            self._require_least_squares(option("method", method))
        return method

    def _require_few(self, what: str, most: int) -> None:
        if len(self.terms) > most:
            raise ModelError(
                f"{what} needs every subset, and {count(len(self.terms), 'term')} are over its "
                f"limit of {most}. Use fewer terms, or the shares of {option('method', 'sampled')}."
            )

    def _require_least_squares(self, what: str) -> LeastSquaresR2:
        if not isinstance(self.subset_r2, LeastSquaresR2):
            raise ModelError(
                f"{what} is for least squares, and this model is {self.family}. Use the default "
                f"shares, or {option('family', 'gaussian')}."
            )
        return self.subset_r2

    @cached_property
    def subsets(self) -> Floats:
        """The R² of every subset of the terms, by bit mask."""
        self._require_few("This table", self.subset_r2.most_exact)
        return self.subset_r2.subsets()[0]

    @cached_property
    def _conditional(self) -> Floats:
        return conditional_dominance(self.subsets)

    def _orders(self, orderings: int) -> Ints:
        return draw_orders(len(self.terms), orderings, np.random.default_rng(self.seed))

    @cached_property
    def _estimates(self) -> tuple[Floats, Floats]:
        """The shares, and the error that sampling the orderings left in them."""
        if self.method == "sampled":
            values, errors = sampled_shares(self.subset_r2, self._orders(self.orderings))
            return values[0], errors[0]
        exact = np.zeros(len(self.terms))
        if self.method == "relative_weights":
            return self._shares_of(self.subset_r2)[0], exact
        return self._conditional.sum(axis=0) / max(len(self.terms), 1), exact

    def _shares_of(self, subset_r2: SubsetR2) -> Floats:
        """A resample's shares. Many resamples are fitted, so they give way to sampling sooner."""
        if isinstance(subset_r2, LeastSquaresR2) and self.method == "relative_weights":
            return relative_weights(subset_r2.roots, subset_r2.starts)
        orderings = 4 * LEAST_ORDERINGS
        if subset_r2.subset_cost <= orderings * subset_r2.ordering_cost:
            return conditional_dominance(subset_r2.subsets()).mean(axis=1)
        return sampled_shares(subset_r2, self._orders(orderings))[0]

    def _by_term(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.terms, values.tolist(), strict=True))

    @property
    def shares(self) -> dict[str, float]:
        """Each term's share of R². They add up to it."""
        return self._by_term(self._estimates[0])

    @property
    def se(self) -> dict[str, float]:
        """How far each sampled share may be from the exact one. It is 0 for an exact share."""
        return self._by_term(self._estimates[1])

    @property
    def relative_weights(self) -> dict[str, float]:
        """Johnson's relative weights, which also add up to R²."""
        subset_r2 = self._require_least_squares("A relative weight")
        return (
            self._by_term(relative_weights(subset_r2.roots, subset_r2.starts)[0])
            if self.terms
            else {}
        )

    @cached_property
    def _alone_and_unique(self) -> Floats:
        """Each term's R² alone, and what it adds to all the others."""
        if self.method == "exact":
            return self._conditional[[0, -1]] if self.terms else np.empty((2, 0))
        return self.subset_r2.alone_and_unique()

    @cached_property
    def _limits(self) -> Floats:
        resampler = Resampler(self.subset_r2.sample, self.seed, 1)
        draws = self.subset_r2.bootstrap(self._shares_of, resampler, self.repeats)
        return np.quantile(draws, [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)

    @property
    def _method_note(self) -> str:
        """How the shares were made."""
        if self.method == "relative_weights":
            how = "Shares are Johnson's relative weights."
        else:
            orders = "all orders"
            if self.method == "sampled":
                orders = count(self.orderings + self.orderings % 2, "random order")
            how = f"A share (Shapley, or LMG) is the term's mean gain in R² over {orders} of entry."
        if isinstance(self.subset_r2, ApproximateR2):
            how += " The gains are from the least-squares approximation to the whole model."
        if self.repeats:
            kind = "parametric bootstrap" if self.sample.summary.rows is None else "bootstrap"
            how += f" Intervals are from {count(self.repeats, f'{kind} resample')}."
        return how

    @table
    def ranking(self) -> Table:
        """The terms by share, largest first, with any sampling error and interval."""
        (values, errors), (alone, unique) = self._estimates, self._alone_and_unique
        columns = [
            Column("term", "Term", self.terms, "text"),
            Column("share", "Share", values, "fraction"),
            Column("se", "Sampling error", errors, detail=self.method != "sampled"),
        ]
        if self.repeats and self.terms:
            columns += [
                Column(end, f"{100 * self.level:g}% {end}", limit, "fraction")
                for end, limit in zip(("low", "high"), self._limits, strict=True)
            ]
        total = self.r2 if self.r2 > NEGLIGIBLE_R2 else np.nan
        columns += [
            Column("percent", "Of R²", values / total, "percent"),
            Column("alone", "R² alone", alone, "fraction"),
            Column("unique", "Unique R²", unique, "fraction"),
        ]
        order = np.argsort(-values.round(12), kind="stable").tolist()
        return Table("Shares of R²", columns, self._method_note, limit=30).take(order)

    @table
    def weights(self) -> Table:
        """Relative weights, betas, correlations alone and structure coefficients."""
        relative = list(self.relative_weights.values())
        design, root, solution = self.sample.design, self.sample.summary.root, self.fit.solution
        beta = np.full(len(design.recipes), np.nan)
        beta[solution.columns] = solution.triangle.beta
        first, signed = design.starts[:-1], np.where(np.diff(design.starts) == 1, 1, np.nan)
        r = root[:, -1] @ root[:, first] * signed
        columns = [
            Column("term", "Term", self.terms, "text"),
            Column("relative_weight", "Relative weight", relative, "fraction"),
            Column("beta", "Beta", beta[first] * signed, "fraction"),
            Column("r", "r alone", r, "fraction"),
            Column(
                "structure", "Structure", r / (self.r2**0.5 if self.r2 > 0 else np.nan), "fraction"
            ),
        ]
        return Table("Other measures", columns, limit=30)

    @table
    def dominance(self) -> Table:
        """Each term's general dominance, and its mean gain `with_k` others in the model."""
        return conditional_table(self.terms, self._conditional)

    @table
    def complete_dominance(self) -> Table:
        """For each pair, the strongest sense in which the term of larger share dominates."""
        return pairwise_table(self.terms, self.subsets, self._conditional)

    @table
    def commonality(self) -> Table:
        """The part of R² that each set of terms shares, and no other term, largest first."""
        self._require_few("Commonality analysis", MAX_COMMONALITY)
        return commonality_table(self.terms, self.subsets)

    @property
    def reported(self) -> list[str]:
        """The tables that are cheap and small enough to give unasked."""
        names = ["ranking", "weights"] if self.sample.family.is_linear else ["ranking"]
        if self.method == "exact" and len(self.terms) <= MAX_REPORTED:
            names += ["dominance", "complete_dominance", "commonality"]
        return names

    def _field(self, name: str) -> Any:
        is_absent = name in self._table_names() and name not in self.reported
        return None if is_absent else super()._field(name)


def _subset_r2_of(sample: Sample, effort: float) -> SubsetR2:
    if sample.family.is_linear:
        return LeastSquaresR2.of(sample)
    exact = McFaddenR2.of(sample)
    is_slow = effort < 1 and exact.subset_cost > effort
    return ApproximateR2(exact.sample, exact.problems) if is_slow else exact
