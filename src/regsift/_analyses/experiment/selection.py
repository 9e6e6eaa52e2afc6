"""The model of an experiment: the effects that stand out, with their parts and the blocks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regsift._analyses.experiment.significance import DRAWS, Contrasts
from regsift._arrays import Bools, Floats
from regsift._formula.syntax import columns_in
from regsift._inference.verdicts import CHANCE, SOLID, Inference, Judged
from regsift._linalg.projection import Projection
from regsift._model.allowance import Allowance
from regsift._model.coding import coding_of, powers_of
from regsift._model.fit import Fit, FitOptions
from regsift._model.fitting import fit_terms
from regsift._sample.sample import Sample
from regsift._search.batches import Batch
from regsift._search.procedure import Procedure
from regsift._search.scope import Scope, with_parents
from regsift._selection.allowance import stretch_of
from regsift._selection.selection import Selection
from regsift.errors import ModelError

P_KEEP = 0.1
NO_RESAMPLING = (
    "Each run of a designed experiment has its own part to play, so the runs cannot be held out "
    "or resampled. Check the model on confirmation runs."
)


@dataclass(frozen=True, eq=False)
class EffectTests(Procedure):
    """It reads the design, which a fold or resample would break, so it cannot be rerun."""

    @property
    def name(self) -> str:
        return "Factorial"

    @property
    def phrase(self) -> str:
        return (
            "testing each in coded units beside all the others, and keeping those with "
            f"p < {P_KEEP}, with their lower-order terms"
        )

    def select(self, problems: Batch) -> Bools:
        raise ModelError(NO_RESAMPLING)


def block_terms(sample: Sample) -> list[int]:
    assert sample.experiment is not None
    blocks = [[block.name] for block in sample.experiment.blocks]
    terms = enumerate(sample.design.terms)
    return [at for at, term in terms if len(term) == 1 and columns_in(term[0]) in blocks]


class ExperimentSelection(Selection):
    """For least squares with an intercept, on rows in memory.

    Attributes:
        tests: Each term's, but for blocks and terms that are aliased with earlier ones.
        passing: The terms that are solid.
        crowded_out: Those of them that would leave the model no residual df.
    """

    def __init__(self, sample: Sample, scope: Scope, level: float, seed: int) -> None:
        self.sample, self.seed, design = sample, seed, sample.design
        self._columns = sample.summary.full.kept
        self._owners, blocks = design.owners[self._columns], block_terms(sample)
        self.coding = coding_of(sample, self._columns)
        x, y = self._coded_rows()
        projection = Projection(x)
        residuals = projection.residuals(y)
        slopes = slice(1, 1 + len(self._columns))
        self._coded, duals = projection.slopes(y)[slopes], projection.inverse[slopes]
        self._unit_errors = np.linalg.norm(duals, axis=1)
        terms = [term for term in dict.fromkeys(self._owners.tolist()) if term not in blocks]
        if not terms:
            raise ModelError("The model has no term but the blocks, so there is nothing to test.")
        tests = [projection.basis @ Projection(duals[self._owners == t].T).basis for t in terms]
        rss, df = float(residuals @ residuals), len(x) - x.shape[1]
        self.contrasts = Contrasts(tests, y, rss * bool(df), df, self._least_sd(y))
        self.tests = dict(zip(terms, self.contrasts.tested(1 - level, seed), strict=True))
        self.passing = [term for term, test in self.tests.items() if test.p < 1 - level]
        chosen = self._choose(scope)
        self.crowded_out = [term for term in self.passing if term not in chosen]
        super().__init__(sample, EffectTests(scope), chosen, level)

    def _coded_rows(self) -> tuple[Floats, Floats]:
        """The weighted columns and response. Curvature is no error, so it gets a column."""
        sample, experiment = self.sample, self.sample.experiment
        assert experiment is not None
        rows = sample.rows("Testing effects")
        block = rows.block(np.append(self._columns, sample.summary.width))
        x = np.linalg.solve(self.coding.matrix.T, block.values[:, :-1].T).T
        centre = rows.in_use(experiment.centre_runs) * 1.0
        if experiment.has_only_centre_points:
            is_new = np.linalg.norm(Projection(x).residuals(centre)) > 0.3
            x = np.column_stack([x, centre]) if is_new else x
        y = block.values[:, -1] - sample.summary.means[-1]
        root = np.ones(len(y)) if block.weights is None else np.sqrt(block.weights)
        return x * root[:, None], y * root

    def _least_sd(self, y: Floats) -> float:
        """Readings that agree to their last digit still have the error of rounding."""
        rows = self.sample.rows("Testing effects")
        read = rows.block(np.array([self.sample.summary.width])).values[:, 1]
        steps = (10.0**-digits for digits in range(7 if rows.weights is None else 0))
        step = next((s for s in steps if np.allclose(read / s, np.rint(read / s), 0, 1e-6)), 0)
        return max(min(step / math.sqrt(12), y.std() / 20), 1e-7 * y.std())

    def _choose(self, scope: Scope) -> tuple[int, ...]:
        """The strongest first, while a residual df is left. A high order needs to be solid."""
        design, chosen = self.sample.design, scope.keep
        for term in sorted(self.tests, key=lambda term: self.tests[term].usual_p):
            order = powers_of(self.sample, design.columns_of([term]))[0].total()
            if term in self.passing or (self.tests[term].usual_p < P_KEEP and order < 3):
                wider = with_parents([*chosen, term], scope.needs)
                if np.isin(self._owners, wider).sum() + 1 < self.sample.n:
                    chosen = wider
        return chosen

    @cached_property
    def fit(self) -> Fit:
        allowance = Allowance(self._stretch, self._search_variance)
        return fit_terms(self.sample, self.chosen, FitOptions(self.level, None, True, allowance))

    def _stretch(self, fit: Fit) -> Floats:
        """A solid effect would have been kept in any case, so it needs only its usual interval."""
        rows = [
            row._replace(low=row.usual[1], high=row.usual[2]) if row.verdict == SOLID else row
            for row in self.honest.rows
        ]
        return stretch_of(fit, rows)

    def _search_variance(self, fit: Fit) -> float:
        """The effects left out are the small ones, so alone they would understate the error."""
        weak = np.flatnonzero(~np.isin(list(self.tests), self.passing))
        squares, widths = self.contrasts.sizes[weak] ** 2, self.contrasts.widths[weak]
        df = widths.sum() + self.contrasts.df
        pooled = (squares @ widths + self.contrasts.rss) / df if df else 0.0
        return float(max(pooled - fit.dispersion, 0))

    def rerun_with(self, sample: Sample, seed: int) -> Selection:
        if sample is not self.sample:
            raise ModelError("For other errors in an experiment's model, give the data again.")
        if seed == self.seed:
            return self
        return ExperimentSelection(sample, self.procedure.scope, self.level, seed)

    @cached_property
    def rivals(self) -> dict[int, list[int]]:
        """An experiment's rivals are its aliases, which the report names."""
        return {}

    @cached_property
    def honest(self) -> Inference:
        rows = [row for term in self.chosen if term in self.tests for row in self._judged(term)]
        if not rows:
            return Inference("none", (), "No effect was chosen, so there is nothing to test.")
        return Inference("reruns", rows, "normal errors", DRAWS)

    def coded(self, term: int) -> float:
        """The coefficient of a term of one column, in coded units, beside all the others."""
        own = self._coded[self._owners == term]
        return float(own[0]) if len(own) == 1 else math.nan

    def _judged(self, term: int) -> list[Judged]:
        """In natural units, at the centre of the design."""
        test, design = self.tests[term], self.sample.design
        verdict, (at, *more) = (
            SOLID if term in self.passing else CHANCE,
            np.flatnonzero(self._owners == term),
        )
        if more:
            blank = math.nan, test.p, math.nan, math.nan, 1.0, (test.usual_p, math.nan, math.nan)
            return [Judged(design.term_names[term], term, 1 + len(more), *blank, verdict)]
        unit = self.coding.matrix[1 + at, 1 + at]
        estimate = float(self._coded[at] / unit)
        wide, narrow = (bar * self._unit_errors[at] / unit for bar in test[-2:])
        usual = (test.usual_p, estimate - narrow, estimate + narrow)
        ends = estimate - wide, estimate + wide
        name = design.column_names[self._columns[at]]
        return [Judged(name, term, 1, estimate, test.p, *ends, 1.0, usual, verdict)]
