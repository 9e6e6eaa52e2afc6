"""The wording and the plots of a best setting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from regsift._analyses.diagnostics import form
from regsift._analyses.diagnostics.view import DiagnosisView
from regsift._analyses.optimum.confirmation import confirmation_findings, on_own_scale
from regsift._analyses.optimum.result import Optimum
from regsift._report.document import Block, Document, Fact, Facts, Figure, Finding, Text
from regsift._report.marks import Band, Line, Mark, Panel, PointRanges, Points, Rule
from regsift._wording import listing, number, option

_MOST_PLOTTED, _MOST_LEVELS = 12, 25


def in_words(setting: Mapping[str, float | str]) -> str:
    return listing(f"{k} = {v if isinstance(v, str) else _figure(v)}" for k, v in setting.items())


def _figure(value: float) -> str:
    """A whole number, such as a count or a 0/1 switch, has no decimals."""
    return number(value).removesuffix(".000").removesuffix(".00").removesuffix(".0")


def _best(result: Optimum) -> Finding:
    found, where, response = result.prediction, in_words(result.setting), result.response
    value, level = number(found["fit"]), f"{100 * result.level:g}%"
    meaning = (
        f"The {level} interval of that is {number(found['ci_low'])} to {number(found['ci_high'])}."
    )
    if "pi_low" in found:
        unit = "run" if result.experiment else "case"
        meaning = (
            f"A new {unit} there should give {_figure(found['pi_low'])} to "
            f"{_figure(found['pi_high'])} ({level} prediction interval)."
        )
    if not result.reached:
        seen = f"No setting gives {response} = {result.goal:g}. The nearest is {value}, at {where}."
        return Finding("caution", seen, meaning, f"Widen the {option('limits')}, if that is safe.")
    remedy = ""
    if result.experiment and result.checked is None:
        remedy = f"Make a few confirmation runs there, and give them as {option('new')}."
    if isinstance(result.goal, str):
        most = "highest" if result.goal == "max" else "lowest"
        return Finding(
            "note", f"The {most} predicted {response} is {value}, at {where}.", meaning, remedy
        )
    if np.sum(result.region.sizes == 0) > 1:
        meaning += " Other settings hit it too: this is the one predicted most precisely."
    return Finding(
        "note", f"The model predicts {response} = {result.goal:g} at {where}.", meaning, remedy
    )


def _qualifications(result: Optimum) -> Iterator[Finding]:
    fit, ranges = result.fit, result.ranges
    numbers = {name: value for name, value in result.setting.items() if name in ranges}
    if result.experiment and fit:
        yield from form.misfit(DiagnosisView(fit))
    beyond = [n for n, v in numbers.items() if not ranges[n][0] <= float(v) <= ranges[n][1]]
    if beyond or not result.inside:
        meaning = "Each value is in range, yet no row was so far out in all of them at once."
        if fit and fit.aliased:
            meaning = "The model has aliased columns, which the data never changed separately."
        yield Finding(
            "caution",
            "The setting is outside the region of the data.",
            f"The data have no such value of {listing(beyond)}." if beyond else meaning,
            f"Treat the prediction as an extrapolation, or narrow the {option('limits')}.",
        )
    ends = [
        variable.name
        for variable, at, size in zip(
            result.region.variables, result.point, result.region.sizes, strict=True
        )
        if not size and at in (0, 1) and variable.name not in result.limits
    ]
    if ends and result.experiment and isinstance(result.goal, str):
        yield Finding(
            "note",
            f"The setting is at the end of the tested range of {listing(ends)}.",
            "A better one may lie beyond.",
            "If the process allows it, make new runs in that direction.",
        )
    if fit and not result.experiment:
        yield Finding(
            "note",
            "The rows do not look like a designed experiment.",
            "The model says what goes with these values, not what setting them would cause.",
        )


def _asides(result: Optimum) -> str:
    parts = [
        f"The model does not use {listing(result.free)}: choose by cost." if result.free else "",
        f"Predictions are averaged over {listing(result.averaged)}." if result.averaged else "",
        "The offset is taken as zero, so predictions are for one unit." if result.is_rate else "",
    ]
    if (
        result.response != result.predicted(result.point[None]).response
        and not result.predictor.spec.event
    ):
        parts.append("Transformed back, the prediction is a median.")
    return " ".join(filter(None, parts))


def profiles(result: Optimum) -> Figure:
    caption = (
        f"Each variable is moved with the others at the best setting. The {100 * result.level:g}% "
        "interval is that of the mean. Where a curve is flat, the setting matters little."
    )
    axes = np.argsort(result.region.sizes == 1, kind="stable")[:_MOST_PLOTTED].tolist()
    return Figure(
        "profiles", "Around the best setting", lambda: [_profile(result, a) for a in axes], caption
    )


def _profile(result: Optimum, axis: int) -> Panel:
    variable, best = result.region.variables[axis], result.prediction["fit"]
    steps = variable.span(0)[:_MOST_LEVELS] if variable.levels else np.linspace(0, 1, 61)
    points = np.tile(result.point, (len(steps), 1))
    points[:, axis] = steps
    found, label = on_own_scale(result.predicted(points)), f"Predicted {result.response}"
    fit, low, high = (found[key] for key in ("fit", "ci_low", "ci_high"))
    marks: list[Mark]
    if variable.levels:
        marks = [Rule("x", best, "alert"), PointRanges(fit, low, high)]
        return Panel(marks, label, variable.name, rows=variable.levels[:_MOST_LEVELS])
    x, ends = (
        result.region.values(points)[axis],
        np.where(np.isfinite([low, high]), [low, high], np.nan),
    )
    marks = [
        Band(x, *ends),
        Line(x, fit),
        Points([float(result.setting[variable.name])], [best], "alert"),
    ]
    return Panel(marks, variable.name, label)


class OptimumView(Optimum):
    """What `optimize` returns: the figures, with their wording."""

    def _find(self) -> list[Finding]:
        checked = confirmation_findings(self.checked) if self.checked else []
        return [*checked, _best(self), *_qualifications(self)]

    def document(self) -> Document:
        labels = {
            "fit": f"Predicted {self.response}",
            "ci_low": "Mean low",
            "ci_high": "Mean high",
            "pi_low": "Case low",
            "pi_high": "Case high",
        }
        blocks: list[Block] = [
            Text(self.equation, "equation"),
            *self._find(),
            self.tabulate("settings"),
            Facts([Fact(labels[key], value) for key, value in self.prediction.items()]),
            *([Text(asides, "aside")] if (asides := _asides(self)) else []),
            *([self.tabulate("confirmation")] if self.checked else []),
            profiles(self),
        ]
        subtitle = self.fit.sample.describe() if self.fit else ""
        return Document(f"Best setting for {self.response}", subtitle, blocks, self.notes)
