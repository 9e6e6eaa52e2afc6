"""The wording of a comparison."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from regsift._analyses.compare import apa
from regsift._analyses.compare.change import PENALISED, RATIO, WALD
from regsift._analyses.compare.result import Comparison
from regsift._formula.design import INTERCEPT, Level, level_name
from regsift._model.fit import Fit
from regsift._model.view import slopes_panel
from regsift._report.document import Block, Document, Figure, Finding, ModelCells, SideBySide
from regsift._report.marks import Panel, PointRanges, Rule, Tone
from regsift._stats.multiplicity import LABELS
from regsift._wording import listing

_LAST_ROWS = ("AIC", "Test of model", "ΔR²", "Test of change", "p of change")
_TONES: tuple[Tone, ...] = ("main", "second", "third", "muted")


class ComparisonView(Comparison):
    def _find(self) -> list[Finding]:
        return [*_problems(self), *_selected(self), *(f for f in _untested(self) if f.remedy)]

    def document(self) -> Document:
        responses = listing(dict.fromkeys(fit.response for fit in self.fits))
        blocks: list[Block] = [_table(self, responses), *self.findings]
        if any(len(fit.solution.columns) for fit in self.fits):
            caption = "Each slope is for a change of one standard deviation in its column."
            blocks.append(Figure("coefficients", "Coefficients", lambda: _panels(self), caption))
        subtitle = "; ".join(dict.fromkeys(fit.sample.describe() for fit in self.fits))
        title = f"{'Models' if len(self.fits) > 1 else 'Model'} of {responses}"
        return Document(title, subtitle, blocks, self.notes)


def _rows(fit: Fit) -> dict[str, apa.CoefficientRow]:
    table = fit.tabulate("coefficients")
    numeric = [column for column in table.columns if column.style not in ("text", "flag")]
    return {
        name: {column.key: float(column.values[at]) for column in numeric}
        for at, name in enumerate(table["term"])
    }


def _coefficients(
    fit: Fit,
    rows: Mapping[str, apa.CoefficientRow],
    names: Sequence[str],
    places: int,
    is_alone: bool,
) -> list[list[str]]:
    """Intervals go below their coefficients, so that three models fit on a page; or beside one."""
    cells, key = [], apa.effect_size(fit)[0]
    for name in names:
        three, interval = apa.coefficient(rows[name], key, places) if name in rows else ([], "")
        if is_alone:
            cells.append([*three, interval, apa.p_text(apa.p_of(rows[name]))])
        else:
            cells += [three, [interval]]
    return cells


def _table(result: Comparison, responses: str) -> SideBySide:
    fits, is_alone = result.fits, len(result.fits) == 1
    rows = [_rows(fit) for fit in fits]
    names = sorted(dict.fromkeys(name for each in rows for name in each), key=INTERCEPT.__ne__)
    places = apa.shared_places(row["se"] for each in rows for row in each.values())
    r2s = [float(fit.r2) for fit in fits]
    below = [apa.statistics(*pair, r2s) for pair in zip(fits, result.changes, strict=True)]
    labels = dict.fromkeys(label for each in below for label in each if label not in _LAST_ROWS)
    statistics = [*labels, *(label for label in _LAST_ROWS if label in below[-1])]
    cells = [
        _coefficients(fit, own, names, places, is_alone)
        for fit, own in zip(fits, rows, strict=True)
    ]
    terms = names if is_alone else [text for name in names for text in (name, "")]
    kept = [at for at, term in enumerate(terms) if term or any(any(each[at]) for each in cells)]
    models = []
    for title, fit, own, figures in zip(result.names, fits, cells, below, strict=True):
        headings = ["B", "SE", apa.effect_size(fit)[1]]
        headings += [f"{100 * fit.options.level:g}% CI", "p"] * is_alone
        body = [*(own[at] for at in kept), *([figures.get(label, "")] for label in statistics)]
        models.append(ModelCells(title + " (selected)" * fit.after_selection, headings, body))
    data = [result.tabulate("coefficients"), result.tabulate("models")]
    title = f"Regression of {responses}" + ", ignoring selection" * all(
        f.after_selection for f in fits
    )
    return SideBySide(title, [terms[at] for at in kept], statistics, models, _note(result), data)


def _of_each(result: Comparison, say: Callable[[Fit], str]) -> list[str]:
    """What holds for each model, said once, and with the models' names unless it holds for all."""
    said: dict[str, list[str]] = {}
    for name, fit in zip(result.names, result.fits, strict=True):
        said.setdefault(say(fit), []).append(name)
    return [
        text if len(said) == 1 else f"{listing(who)}: {text}" for text, who in said.items() if text
    ]


def _reading(fit: Fit) -> str:
    level, (key, symbol) = f"{100 * fit.options.level:g}%", apa.effect_size(fit)
    kind = "Scheffé" if fit.options.adjust == "scheffe" else "confidence"
    if key == "beta":
        return f"β = standardised coefficient. Brackets hold {level} {kind} intervals for B."
    return (
        f"B is on the scale of {fit.left_side}. {symbol} = {fit.sample.family.ratio[1].lower()}. "
        f"Brackets hold {level} {kind} intervals for {symbol}."
    )


def _references(fit: Fit) -> list[str]:
    design = fit.sample.design
    parts = {part for column in fit.design_columns for part in design.recipes[column]}
    factors = {part.factor for part in parts if isinstance(part, Level)}
    firsts = (
        Level(factor, levels[0]) for factor, levels in design.levels.items() if factor in factors
    )
    return [level_name(first) for first in firsts if first not in parts]


def _note(result: Comparison) -> str:
    fits, kinds = result.fits, {change.kind for change in result.changes}
    sentences = _of_each(result, _reading)
    if len({fit.response for fit in fits}) > 1:
        sentences += _of_each(result, lambda fit: f"The response is {fit.response}.")
    if references := dict.fromkeys(text for fit in fits for text in _references(fit)):
        sentences.append(f"Reference: {listing(references, most=12)}.")
    sentences += _of_each(result, lambda fit: fit.estimator.note(fit.estimated.covariance))
    sentences += _of_each(
        result, lambda fit: "Estimates have Firth's penalty." * fit.sample.spec.firth
    )
    sentences += _of_each(result, _correction)
    if kinds - {None}:
        how = {
            WALD: "Wald tests, with the larger model's errors",
            RATIO: "likelihood-ratio tests",
            PENALISED: "penalised likelihood-ratio tests",
        }
        by = listing((text for kind, text in how.items() if kind in kinds), last="or")
        sentences.append(f"Change is from the model to the left{by and f', by {by}'}.")
    sentences += [f"{found.seen} {found.meaning}".strip() for found in _untested(result)]
    if any(fit.after_selection for fit in fits):
        sentences.append("Figures for a selected model ignore selection, and flatter its terms.")
    return " ".join(sentences)


def _correction(fit: Fit) -> str:
    adjust = fit.options.adjust
    return (
        ""
        if adjust is None or adjust == "scheffe"
        else f"Slopes' p-values are adjusted ({LABELS[adjust]})."
    )


def _untested(result: Comparison) -> list[Finding]:
    found = []
    for (before, after), change in zip(pairwise(result.names), result.changes[1:], strict=True):
        if reason := change.reason:
            cure = "Fit both to the same rows, by giving the data and both formulas."
            remedy = cure * ("rows" in reason)
            meaning = "Their AIC can still be compared: lower is better." * ("nested" in reason)
            seen = f"{after} is not tested against {before}, as {reason}."
            found.append(Finding("caution" if remedy else "note", seen, meaning, remedy))
    return found


def _selected(result: Comparison) -> list[Finding]:
    names = [name for name, f in zip(result.names, result.fits, strict=True) if f.after_selection]
    return [
        Finding(
            "caution",
            f"The terms of {listing(names)} were selected on these same rows.",
            "The stars, intervals and tests ignore that, and so look stronger than they are.",
            "Report the p-values that allow for selection too.",
        )
    ] * bool(names)


def _problems(result: Comparison) -> list[Finding]:
    """What each fit would itself warn of, told once."""
    found: dict[str, tuple[Finding, list[str]]] = {}
    for name, fit in zip(result.names, result.fits, strict=True):
        for finding in fit.findings:
            if finding.severity in ("problem", "caution"):
                found.setdefault(finding.seen, (finding, []))[1].append(name)
    return [
        finding
        if len(who) == len(result.fits)
        else replace(finding, seen=f"{listing(who)}: {seen}")
        for seen, (finding, who) in found.items()
    ]


def _panels(result: Comparison) -> list[Panel]:
    """On one pair of axes if the models share a scale and are few, and otherwise on their own."""
    pairs = zip(result.names, result.fits, strict=True)
    panels = [
        slopes_panel(fit)._replace(title=name) for name, fit in pairs if len(fit.solution.columns)
    ]
    panels = [panel for panel in panels if panel.rows]
    if len({panel.x_label for panel in panels}) != 1 or len(panels) > len(_TONES):
        return panels
    rows = list(dict.fromkeys(row for panel in panels for row in panel.rows))
    marks = []
    for panel, tone in zip(panels, _TONES, strict=False):
        own, places = panel.marks[-1], {row: at for at, row in enumerate(panel.rows)}
        assert isinstance(own, PointRanges)
        values, low, high = (
            [each[places[row]] if each is not None and row in places else math.nan for row in rows]
            for each in own[:3]
        )
        marks.append(PointRanges(values, low, high, tone, panel.title))
    return [Panel([Rule("x", 0), *marks], panels[0].x_label, rows=rows)]
