"""The wording of verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from regsift._arrays import Floats
from regsift._inference.verdicts import CHANCE, IF_INDEPENDENT, SOLID, Inference, Judged
from regsift._model.fit import Fit
from regsift._report.document import Block, Column, Figure, Finding, Table, graded
from regsift._report.marks import Panel, PointRanges, Rule
from regsift._stats import impact
from regsift._wording import listing, option

_MOST_SHOWN, _MOST_LEVELS = 30, 8


def explanation(inference: Inference, fit: Fit) -> str:
    """How the figures were made, and what they are about."""
    if inference.method == "none":
        return inference.reason
    text = "No term was searched for, so each is tested alone."
    if inference.method == "reruns":
        text = (
            f"p is how often chance does as well, in {inference.reruns:,} reruns of the search. "
            "Each interval is for the coefficient in this model."
        )
    higher, lower = fit.sample.design.needs.T
    if len(inner := np.unique(lower[np.isin(higher, fit.chosen) & np.isin(lower, fit.chosen)])):
        names = listing(fit.sample.design.term_names[term] for term in inner)
        text += f" The figures for {names} are without the powers and interactions that hold "
        text += "it." if len(inner) == 1 else "them."
    return text


def tabulate(inference: Inference, fit: Fit, rivals: Mapping[int, Sequence[int]]) -> Table:
    """A row for each coefficient, and for each whole term that has several."""
    rows, level, names = (
        inference.rows,
        f"{100 * fit.options.level:g}%",
        fit.sample.design.term_names,
    )
    leading = inference.by_term
    others = [
        tuple(names[t] for t in rivals.get(row.term, ()) if leading[row.term] is row)
        for row in rows
    ]

    def column(field: str) -> Floats:
        return np.array([getattr(row, field) for row in rows], dtype=float)

    return Table(
        "Allowing for selection",
        [
            Column("term", "Term", [row.name for row in rows], "text"),
            Column("estimate", "Coefficient", column("estimate")),
            Column("p", "p", column("p"), "p"),
            Column("low", f"{level} low", column("low")),
            Column("high", f"{level} high", column("high")),
            Column("solid", "Solid", [row.verdict == SOLID for row in rows], "flag", detail=True),
            Column("p_usual", "Usual p", np.array([row.usual[0] for row in rows]), "p"),
            Column("df", "df", [row.df for row in rows], "integer", detail=True),
            Column("source", "Of term", [names[row.term] for row in rows], "text", detail=True),
            Column("verdict", "Verdict", [row.verdict for row in rows], "text"),
            Column("rivals", "Rivals", others, "text", detail=not any(others)),
        ],
        note=explanation(inference, fit)
        + " A rival was left out, but could take the term's place." * any(others),
    )


def verdict(inference: Inference, fit: Fit) -> Finding:
    """Which of the chosen terms survive."""
    if not fit.chosen:
        meaning = (
            "That does not show that none matters, only that these data cannot single one out."
        )
        return Finding("note", "No term was chosen.", meaning)
    if inference.method == "none":
        return Finding(
            "caution", "No p-value that allows for selection can be given.", inference.reason
        )
    design, surviving = fit.sample.design, inference.terms(SOLID)
    # A term that a surviving interaction or power needs is not there on its own merits.
    needed = {parent for term, parent in design.needs.tolist() if term in surviving}
    solid = [design.term_names[term] for term in surviving]
    unsure, weak = (
        [design.term_names[term] for term in inference.terms(kind) if term not in needed]
        for kind in (IF_INDEPENDENT, CHANCE)
    )
    at = f"at the {100 * (1 - fit.options.level):.3g}% level"
    parts = [
        f"{listing(solid, most=12)} {_is(solid)} solid {at}"
        if solid
        else f"no term is {'solid' if unsure else 'significant'} {at}"
    ]
    if unsure:
        parts.append(f"{listing(unsure)} {_is(unsure)} solid only if the rows are independent")
    if weak:
        parts.append(f"{listing(weak)} may be chance")
    seen = f"Allowing for selection, {'; '.join(parts)}."
    if len(parts) == 1 and solid:
        return Finding("good", seen, topic="verdict")
    them = "it" if len(weak) + len(unsure) == 1 else "them"
    remedy = f"Treat {them} as unproven until new data or subject knowledge support {them}."
    return Finding("caution" if solid else "problem", seen, "", remedy, "verdict")


def _is(names: Sequence[str]) -> str:
    return "is" if len(names) == 1 else "are"


def findings(inference: Inference, fit: Fit, rivals: Mapping[int, Sequence[int]]) -> list[Finding]:
    """Rows that look related, and solid terms that another could replace."""
    names, found = fit.sample.design.term_names, []
    if (related := inference.related) is not None:
        where, remedy = (
            "of neighbouring rows",
            (
                f"If the rows are in order of time, name that column as {option('time')}. "
                f"If they come in groups, name their column as {option('groups')}."
            ),
        )
        if related.column is not None:
            where = f"within each {related.column}"
            remedy = f"Run it again with {option('groups', related.column)}."
        unsure = [names[term] for term in inference.terms(IF_INDEPENDENT)]
        meaning = (
            "No verdict changes when that is allowed for, but the usual p-values and intervals "
            "ignore it, and so does cross-validation."
        )
        if unsure:
            meaning = f"Allowing for that, {listing(unsure)} may be chance."
        seen = f"The rows look related: residuals {where} correlate at {related.correlation:.2f}."
        size = max(
            impact.of_verdicts(len(unsure), len(fit.chosen)),
            impact.of_design_effect(related.design_effect),
        )
        found.append(Finding(graded(size), seen, meaning, remedy, "related", size))
    swaps = [
        f"{listing((names[t] for t in rivals[term][:3]), last='or')} could replace {names[term]}"
        for term in inference.terms(SOLID)
        if rivals.get(term)
    ]
    if swaps:
        found.append(
            Finding(
                "note",
                f"With no clear loss of fit, {'; '.join(swaps[:3])}.",
                "Solid means that a term carries real information, not that it is the cause.",
                "Choose between rivals by what you know of the subject.",
            )
        )
    return found


def blocks(inference: Inference, table: Table, fit: Fit) -> list[Block]:
    """The table, the strongest first if it is long, and the picture."""
    if not len(table):
        return []
    if len(table) > _MOST_SHOWN:
        # The levels of a wide factor go last, or they would push other terms off the end.
        leading = inference.by_term
        heads = [(leading[row.term], row) for row in inference.rows]
        keys = [(head.p, head is not row and head.df > _MOST_LEVELS) for head, row in heads]
        order = np.lexsort(np.transpose(keys))
        title = f"{table.title}, the strongest first"
        table = Table(title, table.take(order).columns, table.note, _MOST_SHOWN)
    shown = set(table["term"][:_MOST_SHOWN])
    rows = [row for row in inference.rows if row.name in shown and np.isfinite(row.estimate)]
    caption = "Each slope is for a change of one standard deviation in its column."
    figure = Figure(
        "inference",
        "Intervals before and after allowing for selection",
        lambda: [_panel(rows, fit)],
        caption,
    )
    return [table, figure] if rows else [table]


def _panel(rows: list[Judged], fit: Fit) -> Panel:
    position = {name: at for at, name in enumerate(fit.sample.design.column_names)}
    spread = fit.sample.summary.sds[[position[row.name] for row in rows]]
    figures = np.array([(row.estimate, row.low, row.high, *row.usual[1:]) for row in rows])
    estimate, low, high, usual_low, usual_high = figures.T * spread
    return Panel(
        [
            Rule("x", 0),
            PointRanges(estimate, low, high, "main", "Allowing for selection"),
            PointRanges(estimate, usual_low, usual_high, "muted", "Ignoring selection"),
        ],
        x_label=f"Change in {fit.left_side}",
        rows=[row.name for row in rows],
    )
