"""The result of `effects`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from regsift._analyses.effects.averages import Averages
from regsift._analyses.effects.effect import Effect, curves, predicted_name
from regsift._analyses.effects.variables import interacting, levels_in, names_in, variables_of
from regsift._arrays import Floats
from regsift._model.fit import Fit
from regsift._report.document import Column, Table
from regsift._result import Result, table
from regsift._wording import option, suggestion
from regsift.errors import FormulaError, ModelError, OptionError

_CURVE_POINTS = 41
_SIGNS = {-1: "negative", 0: "unclear", 1: "positive"}


class Effects(Result):
    """What a fit predicts along one variable or each, and how steeply."""

    kind = "effects"
    fields = ("formula", "n", "variable", "by", "level", "slopes", "curve", "johnson_neyman")

    def __init__(
        self,
        fit: Fit,
        variable: str | None = None,
        by: str | None = None,
        at: Sequence[Any] | None = None,
        level: float | None = None,
    ) -> None:
        self.fit, self.formula, self.n = fit, fit.formula, fit.n
        self.flavour, self.notes = fit.flavour, fit.notes
        self.variable, self.by, self._at = variable, None if by == variable else by, at
        self.level = fit.options.level if level is None else level
        self.averages = Averages.of(fit)
        self.names = names_in(self.averages.design)
        self.levels = levels_in(self.averages.design)
        if not self.names:
            raise ModelError("The model has no terms, so it has no effects to show.")
        for name in (variable, by):
            if name is not None and name not in self.names:
                advice = suggestion(str(name), self.names)
                raise FormulaError(f"The model has no variable '{name}'. {advice}")
        if at is not None and (not len(at) or (variable is None and by is None)):
            raise OptionError(
                f"{option('at')} takes values of the moderator in {option('by')}, or else of the "
                "one variable that is named."
            )

    @cached_property
    def each(self) -> list[Effect]:
        """With no variable named: each by itself, and then each pair that interacts."""
        variables = variables_of(self.averages, self.levels)
        names = [self.variable] if self.variable else [n for n in self.names if n != self.by]
        wanted = [(name, self.by) for name in names]
        if self.variable is None and self.by is None:
            for pair in interacting(self.averages.design):
                # A factor or a yes/no number makes the better moderator, and a curve the worse.
                first, second = sorted(
                    (variables[name] for name in pair),
                    key=lambda v: (bool(v.levels) or v.is_binary, not v.is_curved),
                )
                wanted.append((first.name, second.name))
        found = []
        for name, by in wanted:
            variable, moderator = variables[name], None if by is None else variables[by]
            at = (moderator or variable).typical() if moderator or variable.is_curved else None
            if self._at is not None:
                at = (moderator or variable).given(self._at)
            found.append(Effect(self.averages, variable, moderator, at, self.level))
        if not found:
            raise ModelError(f"The model has no variable but '{self.by}', so it moderates none.")
        return found

    @property
    def scale(self) -> str:
        """What the curves are predictions of."""
        return predicted_name(self.averages.design, self.fit.sample.spec.event)

    def _values(self, effect: Effect) -> Floats:
        if effect.by is None and effect.at is not None and self._at is not None:
            return effect.at
        return effect.variable.span(2 if effect.variable.is_binary else _CURVE_POINTS)

    def _heading(self, title: str) -> str:
        allows = self.fit.options.allowance
        return f"{title}, allowing for selection" if allows else self.fit.heading(title)

    def _limits(self, low: Floats, high: Floats) -> list[Column]:
        level = f"{100 * self.level:g}%"
        return [Column("low", f"{level} low", low), Column("high", f"{level} high", high)]

    @table
    def slopes(self) -> Table:
        """Each number's slope, and each level's difference from its factor's reference."""
        rows, figures = [], []
        for effect in self.each:
            variable, estimates = effect.variable, effect.slopes
            contrasts = [f"{level} - {variable.levels[0]}" for level in variable.levels[1:]]
            along = effect.by or (None if variable.levels or effect.at is None else variable)
            for at in [None] if along is None or effect.at is None else map(along.label, effect.at):
                by = along and along.name
                rows += [
                    (variable.name, c, by, at) for c in (contrasts if variable.levels else [None])
                ]
            limits = estimates.interval(self.level)
            figures.append([estimates.values, estimates.errors, estimates.t, estimates.p, *limits])
        estimate, se, t, p, low, high = np.hstack(figures)
        names, contrast, moderators, places = ([row[at] for row in rows] for at in range(4))
        statistic, family = self.fit.estimated.statistic, self.fit.sample.family
        with np.errstate(over="ignore"):
            ratio = [] if family.is_linear else [Column(*family.ratio, np.exp(estimate))]
        notes = [f"Each is a change in {self.fit.left_side}."]
        if any(effect.by and effect.variable.is_curved for effect in self.each):
            notes.append("Under a moderator, a curve's slope is that at the variable's mean.")
        notes.append(self.fit.estimator.note(self.fit.estimated.covariance))
        return Table(
            self._heading("Slopes and contrasts" if any(contrast) else "Slopes"),
            [
                Column("variable", "Variable", names, "text"),
                Column("contrast", "Contrast", contrast, "text", detail=not any(contrast)),
                *_moderator_columns(moderators, places),
                Column("estimate", "Estimate", estimate),
                Column("se", "SE", se),
                Column(statistic, statistic, t, "statistic", detail=True),
                Column("p", "p", p, "p"),
                *self._limits(low, high),
                *ratio,
            ],
            note=" ".join(filter(None, notes)),
        )

    @table
    def curve(self) -> Table:
        """Predictions along each variable, averaged over the observed values of the others."""
        values = [self._values(effect) for effect in self.each]
        rows = [
            (effect.variable.name, effect.variable.label(value), effect.by and effect.by.name, at)
            for effect, own in zip(self.each, values, strict=True)
            for at in (
                [None] if not effect.by or effect.at is None else map(effect.by.label, effect.at)
            )
            for value in own
        ]
        names, labels, moderators, places = ([row[at] for row in rows] for at in range(4))
        found = [np.reshape(curve, (len(curve), -1)) for curve in curves(self.each, values)]
        fit, se, low, high, _ = np.hstack(found)
        levels = [label if isinstance(label, str) else None for label in labels]
        numbers = np.array([np.nan if isinstance(label, str) else label for label in labels])
        return Table(
            self._heading(f"Predicted {self.scale}"),
            [
                Column("variable", "Variable", names, "text"),
                Column("value", "Value", numbers, detail=None not in levels),
                Column("level", "Level", levels, "text", detail=not any(levels)),
                *_moderator_columns(moderators, places),
                Column("fit", "Fit", fit),
                Column("se", "SE", se),
                *self._limits(low, high),
            ],
        )

    @table
    def johnson_neyman(self) -> Table:
        """The stretches of each numeric moderator's range over which a slope has a clear sign."""
        rows = [(effect, region) for effect in self.each for region in effect.regions]
        return Table(
            self._heading("Johnson-Neyman ranges"),
            [
                Column("variable", "Variable", [e.variable.name for e, _ in rows], "text"),
                Column("by", "Where", [e.by and e.by.name for e, _ in rows], "text"),
                Column("low", "Is from", np.array([region.low for _, region in rows])),
                Column("high", "To", np.array([region.high for _, region in rows])),
                Column("slope", "Slope", [_SIGNS[region.sign] for _, region in rows], "text"),
            ],
        )


def _moderator_columns(names: Sequence[Any], places: Sequence[Any]) -> list[Column]:
    """`at` holds numbers, unless some moderator is a factor."""
    by = Column("by", "Where", names, "text", detail=not any(names))
    if not any(isinstance(place, str) for place in places):
        return [by, Column("at", "Is", np.array(places, dtype=float), detail=by.detail)]
    texts = [f"{place:.6g}" if isinstance(place, float) else place for place in places]
    return [by, Column("at", "Is", texts, "text")]
