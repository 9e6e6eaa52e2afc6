"""A prediction at one setting, and along each variable with the others held there."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from regsift._analyses.effects.variables import Variable
from regsift._analyses.optimum.confirmation import on_own_scale, own_name
from regsift._arrays import Floats
from regsift._formula.syntax import spell
from regsift._io.dataset import Dataset
from regsift._model.blocks import over_blocks
from regsift._model.prediction import Prediction
from regsift._report.marks import Band, Line, Mark, Panel, Points
from regsift._web.inputs import Model, start_of
from regsift._wording import listing, number

_POINTS, _MOST_PLOTTED, _MOST_LEVELS, _MOST_NAMED = 41, 24, 60, 6
_INTERVALS = {"ci": "95% interval of the mean", "pi": "95% interval for a new case"}

SliderValues = Mapping[str, float]
CurvePoints = dict[str, Floats]


class Profile:
    """`setting` has each variable's value, or the position of its level, but no averaged block."""

    def __init__(self, model: Model, setting: SliderValues) -> None:
        self.model, self.setting = model, setting
        self.predictor = over_blocks(model.predictor, but=setting)
        self.variables = [v for v in model.variables if v.name in setting]
        self.plotted = [
            v for v in self.variables if 0 < len(v.levels) <= _MOST_LEVELS or v.low < v.high
        ][:_MOST_PLOTTED]
        self.prediction, (self.here, *self.curves) = self._around(setting)

    def _around(self, setting: SliderValues) -> tuple[Prediction, list[CurvePoints]]:
        """All in one batch of rows: the setting itself, and then each variable's curve."""
        grids = [_grid(variable, setting[variable.name]) for variable in self.plotted]
        ends = np.cumsum([0, 1, *map(len, grids)]).tolist()
        values = {name: np.full(ends[-1], float(value)) for name, value in setting.items()}
        for variable, grid, first in zip(self.plotted, grids, ends[1:], strict=False):
            values[variable.name][first : first + len(grid)] = grid
        rows = Dataset({v.name: v.column(values[v.name]) for v in self.variables}, ends[-1])
        prediction = Prediction(self.predictor, rows)
        found = on_own_scale(prediction) | {"outside": prediction.linear.outside}
        return prediction, [
            {key: column[first:last] for key, column in found.items()} | {"x": grid}
            for (first, last), grid in zip(pairwise(ends), [np.zeros(1), *grids], strict=True)
        ]

    def figures(self) -> list[tuple[str, str]]:
        here, design = {key: float(v[0]) for key, v in self.here.items()}, self.predictor.design
        name, spec = own_name(self.predictor), self.predictor.spec
        is_median = name != spell(design.response) and not spec.event
        lead = "Predicted median" if is_median else "Predicted"
        lead += " share of" if "trials" in spec.roles else ""
        found = [(f"{lead} {name}", _text(here["fit"]))]
        for key, label in _INTERVALS.items():
            if f"{key}_low" in here:
                ends = [_text(here[f"{key}_{end}"]) for end in ("low", "high")]
                label = (
                    label.replace("of the mean", "of that") if is_median or spec.event else label
                )
                found.append((label, " to ".join(dict.fromkeys(ends))))
        return found

    def warning(self) -> str:
        """Why the prediction cannot be trusted, if there is a reason."""
        linear = self.prediction.linear
        for note in (note for note, where in linear.notes.items() if where[0]):
            return f"No prediction: {note}."
        if self.prediction.is_unbounded[0]:
            return "Separation decides this prediction, so it has no useful interval."
        beyond = [
            v.name
            for v in self.variables
            if max(v.low - self.setting[v.name], self.setting[v.name] - v.high)
            > self.model.slack * (v.high - v.low)
        ]
        if beyond and self.model.has_ranges:
            return f"Outside the data, which have no such value of {listing(beyond, most=3)}."
        if linear.outside[0]:
            return "Outside the data: no row was so far out in all of these values at once."
        return ""

    def panels(self) -> dict[str, Panel]:
        limits = self._limits()
        return {
            variable.name: self._panel(variable, curve, limits)
            for variable, curve in zip(self.plotted, self.curves, strict=True)
        }

    def _limits(self) -> tuple[float, float]:
        """One axis for all. It suits the start, and gives way only to a curve that leaves it."""
        if self.predictor.spec.family.is_yes_no:
            return -0.03, 1.03
        first = self._around({v.name: start_of(v) for v in self.variables})[1]
        low, high = _ends([curve["fit"] for curve in first])
        span = high - low or abs(high) or 1
        floor = -math.inf if self.predictor.spec.family.is_linear else 0
        # The intervals too, unless they are so wide that they would flatten the curves.
        ends = [curve[key] for curve in first for key in ("ci_low", "ci_high") if key in curve]
        shown = [np.clip(end, low - 2 * span, high + 2 * span) for end in ends]
        shown += [np.array([max(low - span / 4, floor), high + span / 4])]
        low, high = _ends([*shown, *(curve["fit"] for curve in (self.here, *self.curves))])
        return low - span / 20, high + span / 20

    def _panel(self, variable: Variable, curve: CurvePoints, limits: tuple[float, float]) -> Panel:
        x, fit, at = curve["x"], curve["fit"], self.setting[variable.name]
        low, high = (np.clip(curve.get(key, fit), *limits) for key in ("ci_low", "ci_high"))
        now = Points([at], self.here["fit"], "alert")
        marks: list[Mark]
        if not variable.levels:
            marks = [Band(x, low, high, "main"), Line(x, fit, dashed=True), *_inside(curve), now]
            return Panel(marks, x_range=(x[0], x[-1]), y_range=limits)
        marks = [Line([each] * 2, ends) for each, *ends in zip(x, low, high, strict=True)]
        is_few = len(variable.levels) <= _MOST_NAMED
        names = [level * (is_few or k == at) for k, level in enumerate(variable.levels)]
        marks += [Points(x, fit), now]
        return Panel(marks, columns=names, x_range=(-0.5, len(x) - 0.5), y_range=limits)


def _grid(variable: Variable, at: float) -> Floats:
    if variable.levels:
        return variable.span(0)
    return np.linspace(min(variable.low, at), max(variable.high, at), _POINTS)


def _inside(curve: CurvePoints) -> Iterator[Line]:
    """Each stretch that lies within the data."""
    edges = np.flatnonzero(np.diff(np.r_[True, curve["outside"], True]))
    for first, last in edges.reshape(-1, 2):
        yield Line(curve["x"][first:last], curve["fit"][first:last])


def _ends(parts: list[Floats]) -> tuple[float, float]:
    values = np.concatenate(parts)
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def _text(value: float) -> str:
    if math.isnan(value):
        return "none"
    return (f"{value:.0f}" if value.is_integer() and abs(value) < 1e12 else number(value)).replace(
        "-", "−"
    )
