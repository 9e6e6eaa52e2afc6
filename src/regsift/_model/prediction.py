"""Predictions for new rows, with their intervals, and how they compare with what happened."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._formula.syntax import columns_in, spell
from regsift._formula.variables import as_factor, evaluate, interval_about, missing, untransform
from regsift._io.correlations import Correlations
from regsift._io.dataset import Dataset, Factor, Values
from regsift._io.load import load
from regsift._model.blocks import over_blocks
from regsift._model.calibration import calibration
from regsift._model.confirmation import Confirmation, GeneralisedConfirmation
from regsift._model.predictor import UNSEEN, Linear, Predictor
from regsift._options import require_between
from regsift._report.document import (
    Block,
    Column,
    Document,
    Figure,
    Finding,
    Style,
    Table,
)
from regsift._report.marks import Line, Mark, Panel, Points
from regsift._result import Result, table
from regsift._sample.response import level_named
from regsift._stats.tails import t_multiplier
from regsift._wording import count, listing, some_of
from regsift.errors import DataError

_MOST_PLOTTED = 5_000
_CASE_ENDS = ("pi_low", "pi_high")
# A linear predictor with a larger standard error rests on a coefficient that separation freed.
_UNBOUNDED_SE = 1e3


def unpredicted(places: str, note: str) -> Finding:
    """Rows that got no prediction, for the reason in their `note`."""
    remedy = "To predict for new levels, such as new batches, fit the model without that factor."
    return Finding(
        "caution", f"No prediction for {places}: {note}.", "", remedy if UNSEEN in note else ""
    )


def _zero_or_one(values: Values, levels: tuple[str, ...]) -> Floats:
    """New rows' responses as the model coded its own, with NaN where there is none."""
    factor = as_factor(values)
    codes = [level_named(level, levels) for level in factor.levels]
    return np.array([*codes, None], dtype=float)[factor.codes]


class Prediction(Result):
    """One row of predictions for each new row."""

    kind = "prediction"
    fields = ("response", "n", "level", "confirmation", "predictions")

    def __init__(self, predictor: Predictor, new: Any, level: float = 0.95) -> None:
        require_between(0, 1, ends=False, level=level)
        dataset = load(new, predictor.wanted, predictor.reading)
        if isinstance(dataset, Correlations) or not dataset.n_rows:
            raise DataError("Prediction needs new rows, and these data have none.")
        self.dataset: Dataset = dataset
        inputs, predictor = predictor.inputs, over_blocks(predictor, but=dataset.columns)
        self.predictor, self.level = predictor, level
        self.flavour, self.notes, self.n = dataset.flavour, dataset.notes, dataset.n_rows
        if averaged := [name for name in inputs if name not in predictor.inputs]:
            self.notes = (*self.notes, f"Predictions are averaged over {listing(averaged)}.")
        self.response = spell(predictor.design.response)
        self.linear = predictor.linear(dataset)
        self._is_linear = predictor.spec.family.is_linear
        if dataset.lender is not None:
            # The caller may change these rows, so all that is needed of them is taken now.
            self.trials, self.observed, self._strange_responses  # noqa: B018

    @cached_property
    def trials(self) -> Floats | None:
        """The new rows' numbers of trials, if the model and they have such."""
        role = self.predictor.spec.roles.get("trials")
        if role is None or not all(name in self.dataset.columns for name in columns_in(role)):
            return None
        if isinstance(values := evaluate(role, self.dataset, {}), Factor):
            return np.full(self.n, np.nan)
        return np.where(np.isfinite(values) & (values >= 0.5), np.rint(values + 0.0), np.nan)

    @cached_property
    def observed(self) -> Floats | None:
        """The new rows' own response, if they have one."""
        response = self.predictor.design.response
        is_there = all(name in self.dataset.columns for name in self.predictor.outcome_columns)
        if not is_there or self.predictor.spec.is_response_loose:
            return None
        values = evaluate(response, self.dataset, self.predictor.design.learnt)
        if levels := self.predictor.spec.levels:
            return _zero_or_one(values, levels)
        if isinstance(values, Factor):
            return np.full(self.n, np.nan)
        if self.trials is not None:
            values = np.where(values <= self.trials, values / self.trials, np.nan)
        return np.where(np.isfinite(values) & (self._is_linear | (values >= 0)), values, np.nan)

    @cached_property
    def is_unbounded(self) -> Bools:
        return (self.linear.se > _UNBOUNDED_SE) & (not self._is_linear)

    def _estimates(self) -> list[Column]:
        """The mean, with an interval made on the scale of the link; and any for a new case."""
        predictor, (eta, se) = self.predictor, self.linear[:2]
        family, half_width = predictor.spec.family, t_multiplier(self.level, predictor.df) * se
        fit, name = family.mean(eta), "Probability" if family.is_yes_no else "Mean"
        columns = [
            Column("fit", "Probability" if family.is_yes_no else "Fit", fit),
            Column("se", "SE of fit", np.where(self.is_unbounded, np.nan, family.slope(eta) * se)),
            Column("ci_low", f"{name} low", family.mean(eta - half_width)),
            Column("ci_high", f"{name} high", family.mean(eta + half_width)),
        ]
        limits = family.case_limits(fit, se, self.level, predictor.dispersion, predictor.df)
        if self.trials is not None:
            limits = family.trial_limits(fit, se, self.level, predictor.dispersion - 1, self.trials)
        if limits:
            style: Style = "number" if self._is_linear or family.is_yes_no else "integer"
            columns.append(Column("pi_low", "Case low", limits[0], style))
            columns.append(Column("pi_high", "Case high", limits[1], style))
        if self._is_linear:
            return columns + self._on_original_scale([columns[0], *columns[2:]])
        return [*columns, Column("link", "Linear predictor", eta, detail=True)]

    @np.errstate(all="ignore")
    def _on_original_scale(self, columns: list[Column]) -> list[Column]:
        response, learnt = self.predictor.design.response, self.predictor.design.learnt
        values = untransform(response, np.array([column.values for column in columns]), learnt)
        if values is None or isinstance(response, str):
            return []
        fit, (low, high) = values[0], interval_about(values[0], values[1::2], values[2::2])
        name = columns_in(response)[0]
        return [
            Column(f"{column.key}_original", f"{column.label} ({name})", value)
            for column, value in zip(columns, [fit, low[0], high[0], low[1], high[1]], strict=True)
        ]

    @table
    def predictions(self) -> Table:
        """The fit, the intervals for the mean (ci) and for a new case (pi), and any warning."""
        remarks = np.full(self.n, None, dtype=object)
        for note, where in reversed(self.linear.notes.items()):
            remarks[where] = note
        style: Style = "integer" if self.predictor.spec.levels else "number"
        seen, lacking = self.observed, ("se", "ci_") if self.predictor.is_penalised else ()
        observed = [] if seen is None else [Column("observed", "Observed", seen, style)]
        return Table(
            f"Predictions, with {100 * self.level:g}% intervals",
            [
                Column("row", "Row", np.arange(1, self.n + 1), "integer"),
                *observed,
                *(c for c in self._estimates() if not c.key.startswith(lacking)),
                Column("outside", "Outside", self.linear.outside, "flag"),
                Column("note", "Note", remarks.tolist(), "text", detail=not self.linear.notes),
            ],
        )

    @cached_property
    def confirmation(self) -> Confirmation | GeneralisedConfirmation | None:
        """How the model did on the new rows whose response is known."""
        if self.observed is None:
            return None
        known = ~np.isnan(self.observed - self.linear.value)
        if not known.any():
            return None
        actual, (value, se, *_, offset) = self.observed[known], self.linear
        ends = [c.values for c in self.tabulate("predictions").columns if c.key in _CASE_ENDS]
        inside = np.sum((ends[0] <= self.observed) & (self.observed <= ends[1])) if ends else 0
        if not self._is_linear:
            offset = np.broadcast_to(offset, self.n)[known]
            linear = Linear(value[known], se[known], known, {}, offset)
            trials = None if self.trials is None else self.trials[known]
            return GeneralisedConfirmation.of(self.predictor, linear, actual, int(inside), trials)
        error, about_mean = actual - value[known], actual - self.predictor.mean
        sums = float(error.sum()), float(error @ error), float(about_mean @ about_mean)
        variance = float(np.sum(se[known] ** 2 + self.predictor.dispersion))
        return Confirmation(len(error), int(inside), *sums, variance)

    def _field(self, name: str) -> Any:
        if name == "confirmation" and self.confirmation:
            return self.confirmation.to_dict()
        return super()._field(name)

    def _places(self, where: Floats) -> str:
        rows = np.flatnonzero(where)
        first = rows[:4] if len(rows) > 5 else rows
        return some_of([*map(self.dataset.place, first.tolist())], len(rows))

    @cached_property
    def _strange_responses(self) -> Bools:
        """Where the response is a third level, or a negative count."""
        if self.observed is None or self._is_linear:
            return np.zeros(self.n, dtype=bool)
        design = self.predictor.design
        given = ~missing(evaluate(design.response, self.dataset, design.learnt))
        return given & np.isnan(self.observed)

    def _find(self) -> list[Finding]:
        found = [
            unpredicted(self._places(where), note) for note, where in self.linear.notes.items()
        ]
        if self.linear.outside.any():
            found.append(
                Finding(
                    "caution",
                    f"Outside the region of the data: {self._places(self.linear.outside)}.",
                    "Each value may be in range, yet no row that the model saw was so far out.",
                    "Treat these predictions as extrapolations.",
                )
            )
        if (strange := self._strange_responses).any():
            found.append(
                Finding(
                    "caution",
                    f"{self.response} has a value that the model cannot have, on "
                    f"{self._places(strange)}.",
                    "Such rows are predicted, but left out of the confirmation.",
                )
            )
        if self.is_unbounded.any():
            found.append(
                Finding(
                    "caution",
                    f"Separation decides the prediction for {self._places(self.is_unbounded)}.",
                    "It rests on a coefficient with no finite estimate, so its interval is all "
                    "possible values.",
                )
            )
        if self.confirmation:
            found.append(self.confirmation.finding(self.level))
        return found

    def confirmation_blocks(self) -> list[Block]:
        """The headline figures and the picture of the confirmation, if there is one."""
        if not self.confirmation:
            return []
        figure = Figure("confirmation", "New rows against their predictions", self._agreement)
        if isinstance(self.confirmation, GeneralisedConfirmation):
            figure = calibration(self.confirmation.outcomes, self.predictor.spec)
        return [self.confirmation.facts(), figure]

    def _agreement(self) -> list[Panel]:
        assert self.observed is not None
        known = np.flatnonzero(~np.isnan(self.observed - self.linear.value))
        shown = known[:: -(-len(known) // _MOST_PLOTTED)]
        fit = self.linear.value[shown]
        span = [fit.min(), fit.max()]
        marks: list[Mark] = [
            Line(span, span, "muted", dashed=True),
            Points(fit, self.observed[shown]),
        ]
        title = f"{len(shown):,} of {len(known):,} rows" if len(shown) < len(known) else ""
        return [Panel(marks, f"Predicted {self.response}", f"Observed {self.response}", title)]

    def document(self) -> Document:
        predictions = self.tabulate("predictions")
        blocks = [*self.findings, *self.confirmation_blocks(), predictions]
        subtitle = ", ".join(filter(None, [self.dataset.name, count(self.n, "row")]))
        return Document(f"Predictions of {self.response}", subtitle, blocks, self.notes)
