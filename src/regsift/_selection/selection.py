"""What every selection has, however its terms were chosen."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar

from regsift._arrays import Bools, Floats
from regsift._inference import view as inference_view
from regsift._inference.rivals import rivals_of
from regsift._inference.verdicts import SOLID, Inference, infer
from regsift._model import gaps_view
from regsift._model.allowance import Allowance
from regsift._model.complete_rows import complete_fit
from regsift._model.fit import Fit, FitOptions
from regsift._model.fitting import fit_terms
from regsift._model.view import short_equation
from regsift._report.document import Block, Document, Finding, Section, Table, Text
from regsift._result import Result, table
from regsift._sample.sample import Sample
from regsift._search.procedure import Procedure
from regsift._selection.allowance import search_variance, stretch_of, widest_stretch
from regsift.errors import ModelError

# In the units of `Procedure.cost`.
_SLOW = 1e8


class Selection(Result):
    """The terms that `procedure` chose from the sample's candidates."""

    kind = "selection"
    fields: ClassVar[tuple[str, ...]] = (
        "method",
        "selected",
        "solid",
        "inference_method",
        "inference",
        "fit",
    )
    seed = 0
    """For the reruns behind the verdicts."""
    is_final = True
    """False for a search that was cut short."""

    def __init__(
        self, sample: Sample, procedure: Procedure, chosen: Sequence[int], level: float
    ) -> None:
        self.sample, self.procedure, self.chosen = sample, procedure, tuple(chosen)
        self.level, self.flavour, self.notes = level, sample.flavour, sample.notes

    @property
    def method(self) -> str:
        """The procedure in a sentence or two."""
        pooled = " The search reads the mean of the imputations, and every test shown is pooled."
        text = self.procedure.describe(self.sample.design.term_names)
        return text + pooled * bool(self.sample.imputed and self.procedure.scope.has_choice)

    @property
    def straight(self) -> Sample:
        """The sample with the user's own candidates, and none that the search made."""
        return self.sample

    @property
    def selected(self) -> tuple[str, ...]:
        """The names of the chosen terms, in formula order."""
        return self.term_names(self.chosen)

    def term_names(self, terms: Sequence[int]) -> tuple[str, ...]:
        names = self.sample.design.term_names
        return tuple([names[term] for term in terms])

    @cached_property
    def fit(self) -> Fit:
        """The chosen model, whose tables ignore selection. Its predictions and effects do not."""
        was_chosen = self.procedure.scope.has_choice or self.sample.is_preselected
        options = FitOptions(self.level, after_selection=was_chosen)
        if self.procedure.scope.has_choice:
            allowance = Allowance(self._stretch, self._search_variance, self._widest)
            options = options._replace(allowance=allowance)
        return fit_terms(self.sample, self.chosen, options)

    def _stretch(self, fit: Fit) -> Floats:
        """`fit` is of the chosen terms, but may have other errors."""
        honest = self.honest if fit is self.fit else infer(fit, self.rerun_procedure, self.seed)
        return stretch_of(fit, honest.rows)

    def _widest(self, fit: Fit) -> float:
        return widest_stretch(fit, self.honest.related)

    def _search_variance(self, fit: Fit) -> float:
        return search_variance(fit, self.rerun_procedure, self.seed)

    @property
    def rerun_procedure(self) -> Procedure:
        """The procedure itself, unless it was cut short or is too slow to repeat many times."""
        cost = self.procedure.cost(self.sample.summary, len(self.chosen))
        return self.procedure if self.is_final and cost < _SLOW else self.procedure.stand_in()

    def predict(self, new: Any, **options: Any) -> Any:
        """The chosen model's predictions: see `Fit.predict`."""
        return self.fit.predict(new, **options)

    def rerun_with(self, sample: Sample, seed: int) -> Selection:
        """The same terms, with this sample's errors and this seed. This one does not change."""
        if sample is self.sample and seed == self.seed:
            return self
        other = copy(self)
        other.sample, other.seed = sample, seed
        for cached in ("fit", "honest", "rivals", "verdict", "wider_fit", "findings", "_tables"):
            vars(other).pop(cached, None)
        return other

    @cached_property
    def honest(self) -> Inference:
        return infer(self.fit, self.rerun_procedure, self.seed)

    @cached_property
    def rivals(self) -> dict[int, list[int]]:
        if self.honest.method != "reruns":
            return {}
        inflation = {term: row.inflation for term, row in self.honest.by_term.items()}
        return rivals_of(self.fit, self.procedure.scope, inflation, 1 - self.level)

    @table
    def inference(self) -> Table:
        """p-values and intervals that stay valid after selecting."""
        return inference_view.tabulate(self.honest, self.fit, self.rivals)

    @property
    def inference_method(self) -> str:
        """How `inference` was made: "reruns", "usual" or "none"."""
        return self.honest.method

    @property
    def solid(self) -> tuple[str, ...]:
        """The chosen terms that are still significant once selection is allowed for."""
        return self.term_names(self.honest.terms(SOLID))

    @cached_property
    def verdict(self) -> Finding:
        """Which terms survive, in a sentence."""
        return inference_view.verdict(self.honest, self.fit)

    def credited(self, members: Bools) -> Bools:
        """The models of reruns, where a chosen term counts as in if it is there in another form."""
        return members

    @cached_property
    def wider_fit(self) -> Fit | None:
        """The chosen terms on all the rows that have them, if other candidates cost some rows."""
        other = None if self.sample.imputed else complete_fit(self.fit, fit_terms)
        return other if other is not None and self.chosen and other.n > self.sample.n else None

    @table
    def complete_case(self) -> Table:
        """The chosen model, beside its terms on all the rows that are complete for them."""
        if self.sample.imputed:
            return self.fit.tabulate("complete_case")
        if self.sample.streamed and self.sample.audit.missing:
            raise ModelError("For streamed rows, fit the chosen terms to the file to compare them.")
        return gaps_view.comparison(self.fit, self.wider_fit or self.fit)

    def missing_blocks(self) -> list[Block]:
        """What became of the rows with gaps, if that changes the figures."""
        if self.wider_fit is not None:
            return [self.tabulate("complete_case")]
        return gaps_view.blocks(self.fit)

    def verdict_findings(self) -> list[Finding]:
        """What qualifies the verdicts."""
        regained = gaps_view.regained_rows(self.fit, self.wider_fit)
        return [*inference_view.findings(self.honest, self.fit, self.rivals), *regained]

    def search_findings(self) -> list[Finding]:
        """What the search itself showed."""
        return []

    def search_blocks(self) -> list[Block]:
        """How the search reached its model."""
        return []

    @property
    def moves(self) -> Sequence[Sequence[int]]:
        """The terms that moved at each step, if the search took steps."""
        return ()

    def _find(self) -> list[Finding]:
        of_fit = [
            f for f in self.fit.findings if not (self.honest.related and f.topic == "related")
        ]
        return [self.verdict, *self.verdict_findings(), *of_fit, *self.search_findings()]

    def inference_blocks(self) -> list[Block]:
        """The honest table and its picture, if there is anything to test."""
        return inference_view.blocks(self.honest, self.tabulate("inference"), self.fit)

    def document(self) -> Document:
        """The chosen model and what survives, then how the search reached it."""
        fit, seen = self.fit, self.verdict.seen
        others = [finding for finding in self.findings if finding.seen != seen]
        problems = [finding for finding in others if finding.severity == "problem"]
        blocks: list[Block] = [
            Text(self.method, "aside"),
            *problems,
            *short_equation(fit),
            *self.inference_blocks(),
            *(finding for finding in self.findings if finding.seen == seen),
            *others[len(problems) :],
            Section("The usual figures", [fit.headline(), fit.tabulate("coefficients")]),
            *([Section("The search", search)] if (search := self.search_blocks()) else []),
            *([Section("Missing values", gaps)] if (gaps := self.missing_blocks()) else []),
            Section("Tests of each term", [fit.tabulate("anova")], detail=True),
        ]
        title = f"{self.procedure.title} regression of {self.sample.response}"
        return Document(title, self.sample.describe(), blocks, self.notes)
