"""The result of `analyze`. Each part is an ordinary result, or None if it is `skipped`."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from regsift._analyses.collinearity.result import Collinearity
from regsift._analyses.collinearity.view import CollinearityView
from regsift._analyses.correlation.result import CorrelationMatrix
from regsift._analyses.correlation.view import CorrelationMatrixView
from regsift._analyses.diagnostics.view import DiagnosisView
from regsift._analyses.effects.result import Effects
from regsift._analyses.effects.view import EffectsView
from regsift._analyses.importance.result import Importance
from regsift._analyses.importance.view import ImportanceView
from regsift._analyses.suppression.result import Suppression
from regsift._analyses.suppression.view import SuppressionView
from regsift._analyses.surface.quadratic import squared_variables
from regsift._analyses.surface.result import Surface
from regsift._analyses.surface.view import SurfaceView
from regsift._analyses.validation.result import Validation
from regsift._analyses.validation.view import ValidationView
from regsift._inference.reruns import reruns_of
from regsift._model.fit import Fit
from regsift._progress import task
from regsift._report.document import Table
from regsift._result import Result, table
from regsift._sample.sample import Sample
from regsift._selection.selection import Selection
from regsift._selection.shapes import ShapeSelection
from regsift._study.coefficients import coefficient_table
from regsift._study.comparison import FOLDS, Contender, compare, comparison_table
from regsift._study.rival import Rival, rival_of, straight_contenders
from regsift.errors import ModelError

Part = TypeVar("Part", bound=Result)

PARTS = (
    "validation",
    "correlations",
    "collinearity",
    "suppressors",
    "importance",
    "diagnostics",
    "surface",
)
# Work, in the units of `Procedure.cost`: what resamples or runs on noise usually get, the most that
# the fewest of them may take, and the most for all the folds.
_RERUN_WORK, _MOST_RERUN_WORK, _FOLD_WORK = 2.5e8, 4e9, 1e10
_FEWEST_REPEATS, _MOST_REPEATS = 100, 1000
_MOST_EXPLAINED = 300
# The share of its usual work that importance may do.
_EFFORT = 0.04


class Study(Result):
    """A selection, and all that is worth knowing about it."""

    kind = "analysis"
    fields: ClassVar[tuple[str, ...]] = (
        "response", "n", "equation", "selected", "solid", "r2", "cv_r2", "summary", "selection",
        "comparison", *PARTS, "skipped", "methods", "call", "seed",
    )  # fmt: skip

    def __init__(
        self,
        selection: Selection,
        call: str,
        *,
        repeats: int | None = None,
        new: Any = None,
        seed: int = 0,
    ) -> None:
        self.selection, self.sample, self.call, self.seed = selection, selection.sample, call, seed
        self.flavour, self.notes = selection.flavour, selection.notes
        self.response, self.n = self.sample.response, self.sample.n
        self.selected = selection.selected
        self._reruns = reruns_of(selection.fit.sample, seed)
        self._cost = self._reruns.cost(selection.procedure, len(selection.chosen))
        affordable = max(int(_RERUN_WORK / (FOLDS * self._cost)), 1)
        self._reruns.most_rounds = min(self._reruns.most_rounds, affordable)
        self._repeats, self._new = repeats, new
        self._reasons: dict[str, str] = {}

    @property
    def fit(self) -> Fit:
        """The chosen model."""
        return self.selection.fit

    @property
    def equation(self) -> str:
        return self.fit.equation

    @property
    def solid(self) -> tuple[str, ...]:
        """The chosen terms that are still significant once selection is allowed for."""
        return self.selection.solid

    @property
    def r2(self) -> float:
        """R² on these data, as `cv_r2` is on new ones: for counts, the deviance explained."""
        return self.fit.share_explained

    @property
    def cv_r2(self) -> float:
        """R² on held-out cases, or NaN where that cannot be had."""
        checked = self.validation
        return checked.cv_r2 if checked and "folds" not in checked.unavailable else math.nan

    @property
    def is_chance(self) -> bool:
        """Whether the same search does as well on noise."""
        return self.validation is not None and self.validation.is_chance

    def predict(self, new: Any, **options: Any) -> Any:
        """The chosen model's predictions: see `Fit.predict`."""
        return self.fit.predict(new, **options)

    def _attempt(self, name: str, make: Callable[[], Part]) -> Part | None:
        """A part that these data cannot give is left out, and the rest goes on."""
        try:
            part = make()
            # Parts are lazy, so a refusal may come only now.
            part.document()
        except ModelError as error:
            self._reasons[name] = str(error)
            return None
        return part

    @cached_property
    def validation(self) -> Validation | None:
        def make() -> Validation:
            cost, repeats = self._cost, self._repeats
            if repeats is None:
                if cost * FOLDS > _FOLD_WORK:
                    raise ModelError("It would take too long at this size. Run validate to wait.")
                repeats = min(int(_RERUN_WORK / cost) // 100 * 100, _MOST_REPEATS)
                if not repeats and cost * _FEWEST_REPEATS < _MOST_RERUN_WORK:
                    repeats = _FEWEST_REPEATS
            return ValidationView(self.selection, self._reruns, repeats, FOLDS, self._new)

        return self._attempt("validation", make)

    @cached_property
    def _explained(self) -> Sample:
        """The sample whose terms are explained: every candidate, unless they are too many."""
        summary = self.sample.summary
        is_few = summary.width <= _MOST_EXPLAINED and not summary.is_saturated
        if is_few and not isinstance(self.selection, ShapeSelection):
            return self.sample
        return self._chosen

    @cached_property
    def _chosen(self) -> Sample:
        return self.sample.restricted(self.selection.chosen)

    @property
    def explains_all(self) -> bool:
        """Whether correlations and collinearity cover every candidate, or only those chosen."""
        return self._explained is self.sample

    @cached_property
    def correlations(self) -> CorrelationMatrix | None:
        return self._attempt("correlations", lambda: CorrelationMatrixView(self._explained))

    @cached_property
    def collinearity(self) -> Collinearity | None:
        return self._attempt("collinearity", lambda: CollinearityView(self._explained))

    @cached_property
    def suppressors(self) -> Suppression | None:
        chosen = self.selection.chosen if self.explains_all else None
        return self._attempt(
            "suppressors", lambda: SuppressionView(self._explained, chosen, seed=self.seed)
        )

    @cached_property
    def importance(self) -> Importance | None:
        def make() -> Importance:
            return ImportanceView(
                self._chosen, seed=self.seed, after_selection=True, effort=_EFFORT
            )

        return self._attempt("importance", make)

    @cached_property
    def diagnostics(self) -> DiagnosisView | None:
        return self._attempt("diagnostics", lambda: DiagnosisView(self.fit))

    @cached_property
    def effects(self) -> Effects | None:
        """A model with no terms has none, nor has a correlation matrix without its means."""
        try:
            return EffectsView(self.fit)
        except ModelError:
            return None

    @cached_property
    def surface(self) -> Surface | None:
        """Only a model with a square in it has one."""
        is_curved = squared_variables(self.fit)
        return self._attempt("surface", lambda: SurfaceView(self.fit)) if is_curved else None

    @cached_property
    def rival(self) -> Rival | None:
        """The search for shapes, if this study has none and they predict clearly better."""
        # An experiment's candidates already hold the shapes that its runs can show.
        return None if self.sample.experiment else rival_of(self.selection, self.cv_r2, self.seed)

    @cached_property
    def contenders(self) -> list[Contender]:
        if isinstance(self.selection, ShapeSelection):
            return straight_contenders(self.selection, self._reruns, self.cv_r2)
        return list(compare(self.selection, self._reruns, self.cv_r2))

    @table
    def comparison(self) -> Table:
        """Screening, the searches, the lasso and ridge, and why they differ."""
        return comparison_table(self.contenders, self.selection)

    @table
    def coefficients(self) -> Table:
        """Every coefficient, the intercept included, with figures that allow for selection."""
        return coefficient_table(self.selection)

    def _csv(self, name: str | None = None) -> Table:
        return self.tabulate(name or "coefficients")

    @cached_property
    def skipped(self) -> dict[str, str]:
        """Each part that was left out, with the reason."""
        with task("Analysing", len(PARTS) + 1) as advance:
            for done, name in enumerate([*PARTS, "contenders"], 1):
                getattr(self, name)
                advance(done)
        return self._reasons
