"""A way of choosing terms: what validation, verdicts and the lab rerun, and what reports name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from regsift._arrays import Bools
from regsift._linalg.summary import Summary
from regsift._model.goodness import full_model_variance
from regsift._sample.sample import Sample
from regsift._search.batches import Batch, FittedModels, fit_models
from regsift._search.scope import Scope, with_parents
from regsift._stats.criteria import LABELS
from regsift._wording import count, listing, number, option
from regsift.errors import ModelError, OptionError

TOO_LONG = "It would take too long at this size."


@dataclass(frozen=True, eq=False)
class Procedure(ABC):
    """A frozen value that maps any problem on the same columns to a model."""

    scope: Scope
    dispersion: float = field(default=1.0, kw_only=True)
    """Of overdispersed counts or shares. Every drop in deviance is divided by it."""

    weighs_terms_together: ClassVar[bool] = True
    """Whether a term is judged beside the others chosen, so that one can stand in for another."""

    can_be_linearised: ClassVar[bool] = True
    """Whether least squares about a likelihood fit may stand in for its refits, in a rerun."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a table of methods calls it."""

    @property
    def title(self) -> str:
        """As in "Stepwise regression"."""
        return self.name

    @property
    @abstractmethod
    def phrase(self) -> str:
        """What completes "The terms were chosen by"."""

    def describe(self, names: Sequence[str]) -> str:
        """A sentence or two, given the names of the terms."""
        text = f"Terms were chosen from {count(len(self.scope), 'candidate')} by {self.phrase}."
        return text + self._always_in(names)

    def _always_in(self, names: Sequence[str]) -> str:
        kept = self.scope.keep
        always = f" Always in: {listing(names[term] for term in kept)}." if kept else ""
        return self.dispersion_note + always

    @property
    def dispersion_note(self) -> str:
        """A sentence to follow another, if deviances are scaled."""
        text = f" For overdispersion, deviances were divided by {number(self.dispersion, 3)}."
        return text * (self.dispersion > 1)

    def label(self, criterion: str) -> str:
        """As in "AIC", or "QAIC" if deviances are scaled."""
        return "Q" * (self.dispersion > 1) + LABELS[criterion]

    def scaled(self, problems: Batch) -> Batch:
        """The same problems, with this dispersion in their tests and criteria."""
        if self.dispersion == 1 or problems.dispersion is None:
            return problems
        return replace(problems, dispersion=problems.dispersion * self.dispersion)

    @property
    def reasons(self) -> tuple[str | None, str | None]:
        """Why it tends to add a term that another method lacks, and to lack one, if it does."""
        return None, None

    @property
    def removes_terms(self) -> bool:
        """Whether a term that once seemed useful can still be left out."""
        return True

    @abstractmethod
    def select(self, problems: Batch) -> Bools:
        """The terms chosen in each problem of a batch, as problem × term."""

    def fit(self, problems: Batch) -> FittedModels:
        """Those terms with their coefficients, which by default are not shrunk."""
        return fit_models(problems, self.scope.starts, self.select(problems))

    def cost(self, summary: Summary, size: int) -> float:
        """The work of one least-squares run, in a batch, that chooses `size` terms: about in ns.

        It is judged from sizes alone, so what is left out for its cost is the same on any machine.
        """
        return 200.0 * summary.width

    def refits(self, size: int) -> float:
        """How many models such a run fits where each needs an iteration."""
        return float(len(self.scope))

    def check(self, sample: Sample) -> None:
        """Refuse a sample that it cannot be run on."""
        require_residual_df(sample, self.scope.keep)

    def stand_in(self) -> Procedure:
        """What is rerun in its place where it would take too long, if there is such a thing."""
        return self

    def keeping(self, terms: Iterable[int]) -> Self:
        """The same procedure, with these terms always in as well."""
        kept = with_parents([*self.scope.keep, *terms], self.scope.needs)
        return replace(self, scope=replace(self.scope, keep=kept))


def require_residual_df(sample: Sample, terms: Sequence[int]) -> None:
    """Refuse a first model that leaves no residual degrees of freedom."""
    summary, columns = sample.summary, sample.design.columns_of(terms)
    if len(columns) + summary.intercept < summary.n:
        return
    if len(columns) > 2 * summary.n or (
        len(summary.factorise(columns).kept) + summary.intercept >= summary.n
    ):
        raise ModelError(
            f"Too few rows: the first model has {len(columns) + summary.intercept:,} coefficients "
            f"for {count(summary.n, 'row')}. Start from fewer terms, as "
            f"{option('direction', 'forward')} does."
        )


def require_criterion(sample: Sample, criterion: str) -> None:
    """Refuse a criterion that the family lacks, and Cp where no model can give it a variance."""
    if criterion in ("cp", "adj_r2") and not sample.family.is_linear:
        raise OptionError(
            f"{option('criterion', criterion)} is for least squares, and this model is "
            f"{sample.family.name}. Use {option('criterion', 'aic')} or "
            f"{option('criterion', 'bic')}."
        )
    if criterion == "cp" and not full_model_variance(sample.summary)[0] > 0:
        raise ModelError(
            "Cp needs the residual variance of the model with every candidate, and that model "
            f"leaves none. Use {option('criterion', 'bic')}."
        )
