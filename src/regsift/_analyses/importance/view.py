"""The wording of importance."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from regsift._analyses.importance.result import NEGLIGIBLE_R2, Importance
from regsift._model.view import aliased_finding
from regsift._report.document import (
    Block,
    Document,
    Fact,
    Facts,
    Figure,
    Finding,
    Section,
    Table,
    Text,
)
from regsift._report.marks import Bars, Mark, Panel, PointRanges, Rule
from regsift._wording import listing, option

_MOST_PLOTTED = 30
_MATERIAL = 0.05
"""The share of R² that a term must have to be worth a finding."""


def blocks(result: Importance) -> list[Block]:
    """The tables and the plot, without the findings."""
    if not result.terms:
        return []
    ranking, *others = (result.tabulate(name) for name in result.reported)
    label = result.sample.family.r2_label
    found: list[Block] = [Facts([Fact(label, result.r2, "fraction")]), ranking]
    found += [Text(aside, "aside") for aside in _asides(result)]
    found.append(Figure("shares", "Shares of R²", lambda: [_panel(ranking, label)]))
    # The terminal has room for one more table.
    found += others[:1]
    if rest := [table for table in others[1:] if len(table)]:
        found.append(Section("Dominance and commonality", rest, detail=True))
    return found


def _asides(result: Importance) -> list[str]:
    asides = []
    if not result.sample.summary.intercept:
        asides.append("There is no intercept, so R² is measured about zero.")
    if len(result.sample.design.needs):
        asides.append("A power or interaction is credited only with what its own parts leave.")
    if result.after_selection:
        asides.append("These figures ignore selection: they flatter the chosen terms.")
    return asides


def _panel(ranking: Table, label: str) -> Panel:
    shown = ranking.take(range(min(len(ranking), _MOST_PLOTTED)))
    marks: list[Mark] = [Bars(shown["share"])]
    if any(column.key == "low" for column in shown.columns):
        marks = [Rule("x", 0), PointRanges(shown["share"], shown["low"], shown["high"])]
    return Panel(marks, x_label=f"Share of {label}", rows=shown["term"])


def findings(result: Importance) -> list[Finding]:
    """Who leads, and whose share is not what it seems."""
    found = result.sample.audit.findings()
    if aliased := result.fit.aliased:
        shared = "Terms that stand in for each other exactly divide their share."
        found.append(replace(aliased_finding(list(aliased.values())), meaning=shared))
    if separating := result.fit.separating:
        found.append(
            Finding(
                "problem",
                f"Separation: some rows are predicted perfectly by {listing(separating)}.",
                "The shares exist, but may flatter those terms.",
                "Run fit to see which rows.",
            )
        )
    return [*found, *importance_findings(result)]


def importance_findings(result: Importance) -> list[Finding]:
    """Nothing is ranked if the model as a whole may be chance."""
    if not result.terms:
        return [Finding("note", "The model has no terms, so there is nothing to share.")]
    if result.fit.overall_p > 1 - result.level or result.r2 <= NEGLIGIBLE_R2:
        seen = f"The terms together explain no more of {result.response} than chance might."
        return [Finding("caution", seen, "Their order here may well be noise.")]
    ranking = result.tabulate("ranking")
    terms = np.array(ranking["term"], dtype=object)
    share, alone, unique = (np.array(ranking[key]) for key in ("percent", "alone", "unique"))
    found = [_leader(result, ranking)] if len(terms) > 1 else []
    # A pseudo-R² rises faster once other terms are in, even if they are independent.
    hidden = (
        (unique > 3 * alone) & (unique > _MATERIAL * result.r2) & result.sample.family.is_linear
    )
    if (hidden := hidden & (unique * result.fit.df_resid > 10 * (1 - result.r2))).any():
        verb = "explains" if hidden.sum() == 1 else "explain"
        found.append(
            Finding(
                "note",
                f"{listing(terms[hidden])} {verb} far more with the other terms than alone.",
                "That is the mark of suppression: such a term's share is not its own link with "
                f"{result.response}.",
                "Run suppressors to see which term it acts on.",
            )
        )
    if (borrowed := (share > 2 * _MATERIAL) & (unique < 0.05 * share * result.r2)).any():
        found.append(
            Finding(
                "note",
                f"Nearly all the share of {listing(terms[borrowed])} overlaps with other terms.",
                "A large share does not mean that a term is needed: while the others stay, "
                "dropping it would cost little R².",
                "To choose terms, use stepwise or best subsets.",
            )
        )
    return found


def _leader(result: Importance, ranking: Table) -> Finding:
    (first, second), (largest, next_largest) = ranking["term"][:2], ranking["percent"][:2]
    return Finding(
        "note",
        f"{first} has the largest share of {result.sample.family.r2_label}, {largest:.0%}; "
        f"{second} has {next_largest:.0%}.",
        "Shares describe these data, and not what would follow from changing a term.",
        "" if result.repeats else f"{option('repeats', 1000)} shows how sure each share is.",
    )


class ImportanceView(Importance):
    """What `importance` returns: the figures, with their wording."""

    def _find(self) -> list[Finding]:
        return findings(self)

    def document(self) -> Document:
        shown = [*self.findings, *blocks(self)]
        title = f"Importance of the terms for {self.response}"
        return Document(title, self.sample.describe(), shown, self.notes)
