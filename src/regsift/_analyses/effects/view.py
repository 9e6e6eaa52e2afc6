"""The wording of effects."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regsift._analyses.effects import plots
from regsift._analyses.effects.effect import Effect
from regsift._analyses.effects.result import Effects
from regsift._analyses.effects.variables import interacting
from regsift._report.document import Block, Document, Figure, Finding, Section
from regsift._report.marks import Panel
from regsift._wording import listing, number, option

_MOST_PLOTTED, _MOST_TOLD = 12, 4


def effects_figure(result: Effects) -> Figure:
    """Nothing is computed until it is drawn."""
    fit, has_rows = result.fit, result.averages.has_rows
    caption = f"Each prediction has its {100 * result.level:g}% interval, and is averaged over "
    if not has_rows:
        caption += "the other variables. It runs for two SDs to either side of the mean."
    elif fit.sample.audit.used > plots.MOST_AVERAGED:
        caption += f"the other variables in {plots.MOST_AVERAGED:,} random rows."
    else:
        caption += "the observed values of the other variables."
    if has_rows:
        binned = "" if fit.sample.family.is_linear else ", averaged in bins"
        caption += f" Points are partial residuals{binned}: they follow a curve of the right shape."
    if fit.after_selection:
        caption += f" The intervals {'allow for' if fit.options.allowance else 'ignore'} selection."
    if result.variable is None and len(result.names) > _MOST_PLOTTED:
        caption += f" Only {_MOST_PLOTTED} are shown: interactions, curves and then the strongest."

    def panels() -> list[Panel]:
        return plots.effect_panels(_plotted(result), result.scale)

    return Figure("effects", "What the model predicts", panels, caption)


def _plotted(result: Effects) -> list[Effect]:
    """A variable that is drawn under a moderator is not drawn again by itself."""
    moderated = {effect.variable.name for effect in result.each if effect.by}
    found = [e for e in result.each if e.by or e.variable.name not in moderated]
    if len(found) <= _MOST_PLOTTED:
        return sorted(found, key=lambda effect: effect.by is None)

    def rank(effect: Effect) -> tuple[bool, bool, float]:
        strength = float(np.nan_to_num(np.abs(effect.slopes.t)).max(initial=0))
        return effect.by is None, not effect.variable.is_curved, -strength

    return sorted(found, key=rank)[:_MOST_PLOTTED]


def slopes_figure(result: Effects) -> list[Figure]:
    """Where a slope changes along a number."""
    shown = [effect for effect in _moderated(result) if effect.regions][:_MOST_PLOTTED]
    caption = (
        f"Each is a change in {result.fit.left_side}, with its {100 * result.level:g}% interval. "
        "An upright line marks where that interval meets zero."
    )
    title = "How each slope changes"
    figure = Figure("slopes", title, lambda: [*map(plots.slope_panel, shown)], caption)
    return [figure] if shown else []


def _moderated(result: Effects) -> list[Effect]:
    pairs = {frozenset(pair) for pair in interacting(result.averages.design)}
    return [e for e in result.each if e.by and frozenset([e.variable.name, e.by.name]) in pairs]


def interaction_findings(result: Effects) -> list[Finding]:
    """Where each slope has a clear sign, in words."""
    return [_regions(effect) for effect in _moderated(result) if effect.regions][:_MOST_TOLD]


def _regions(effect: Effect) -> Finding:
    assert effect.by is not None
    by, regions, name = effect.by, effect.regions, plots.slope_name(effect.variable)
    span = f"{number(by.low, 3)} to {number(by.high, 3)}"
    parts = []
    for low, high, sign in regions:
        where = f"from {number(low)} to {number(high)}"
        if low == by.low or high == by.high:
            where = f"below {number(high)}" if low == by.low else f"above {number(low)}"
        where = "has any value seen" if len(regions) == 1 else f"is {where}"
        parts += [f"{'positive' if sign > 0 else 'negative'} where {by.name} {where}"] * abs(sign)
    meaning = f"{by.name} runs from {span} in the data."
    if not parts:
        return Finding("note", f"The {name} has no clear sign at any {by.name} seen.", meaning)
    if len(regions) > 1:
        meaning += f" Elsewhere the {100 * effect.level:g}% interval includes zero."
    return Finding("note", f"The {name} is clearly {listing(parts)}.", meaning)


def _findings(result: Effects) -> list[Finding]:
    found = interaction_findings(result)
    if result.by and result.variable and not _moderated(result):
        found.append(
            Finding(
                "caution",
                f"The model has no interaction of {result.variable} with {result.by}.",
                "So it gives the same slope everywhere, whatever the data might show.",
                f"To let the slope change, fit {result.variable} * {result.by}.",
            )
        )
    pairs = [pair for pair in interacting(result.averages.design) if result.variable in pair]
    if others := [n for pair in pairs for n in pair if n not in (result.variable, result.by)]:
        found.append(
            Finding(
                "note",
                f"{result.variable} interacts with {listing(others, most=4)}.",
                "These figures are averaged over that.",
                f"{option('by', others[0])} shows how they change.",
            )
        )
    if outside := _outside(result.each):
        seen = f"Outside the range of the data: {listing(outside, most=4)}."
        found.append(Finding("caution", seen, "The figures there are extrapolations."))
    if blank := {e.variable.name: 0 for e in result.each if np.isnan(e.slopes.values).any()}:
        causes = {
            "The data never change some aliased columns without others.": result.fit.aliased,
            "Separation leaves some coefficients with no finite estimate.": result.fit.separating,
        }
        meaning = " ".join(text for text, holds in causes.items() if holds)
        seen = f"Some effects of {listing(blank, most=5)} cannot be estimated, and are blank."
        found.append(Finding("caution", seen, meaning or "The formula has no value there."))
    return found


def _outside(effects: Sequence[Effect]) -> list[str]:
    places = (
        f"{along.name} = {number(value)}"
        for effect in effects
        if effect.at is not None and not (along := effect.by or effect.variable).levels
        for value in effect.at
        if not along.low <= value <= along.high
    )
    return list(dict.fromkeys(places))


class EffectsView(Effects):
    """What `effects` returns: the figures, with their wording."""

    def _find(self) -> list[Finding]:
        return _findings(self)

    def document(self) -> Document:
        curve = self.tabulate("curve")
        # A curve's table is long, and its plot says the same.
        predictions = curve if len(curve) <= 24 else Section("Predictions", [curve], detail=True)
        blocks: list[Block] = [*self.findings, effects_figure(self), self.tabulate("slopes")]
        blocks += [*slopes_figure(self), predictions]
        subject = f"Effect of {self.variable}" if self.variable else "Effects"
        title = f"{subject} on {self.fit.response}" + (f", by {self.by}" if self.by else "")
        return Document(title, self.fit.sample.describe(), blocks, self.notes)
