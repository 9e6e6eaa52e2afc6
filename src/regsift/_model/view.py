"""The wording of a fit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from regsift._formula.terms import transforms_in
from regsift._formula.transforms.registry import TRANSFORMS
from regsift._model import interactions
from regsift._model.coding import is_worth_coding
from regsift._model.fit import Fit
from regsift._model.glance import gross_faults
from regsift._model.linear import LinearFit
from regsift._report.document import Block, Document, Figure, Finding, Text
from regsift._report.marks import Panel, PointRanges, Rule
from regsift._stats import impact
from regsift._wording import count, listing, number, p_phrase

_MOST_PLOTTED, _LONGEST_ALIAS, SHORT_EQUATION = 40, 160, 8
POINTERS = {
    "collinearity": "Run collinearity to see which terms move together.",
    "surface": "Run surface for its stationary point and a contour plot.",
}
"""The remedies that send the reader on to another analysis."""


class LinearFitView(LinearFit):
    def _find(self) -> list[Finding]:
        return [*common_findings(self), *_least_squares_findings(self)]

    def document(self) -> Document:
        return fit_document(self, f"Regression of {self.response}", [self.tabulate("anova")])


def fit_document(fit: Fit, title: str, tests: Sequence[Block]) -> Document:
    """Any problems, the equation, the headline figures and the coefficients, then the tests."""
    problems = [finding for finding in fit.findings if finding.severity == "problem"]
    blocks: list[Block] = [
        *problems,
        *short_equation(fit),
        fit.headline(),
        fit.tabulate("coefficients"),
        *tests,
        *fit.findings[len(problems) :],
    ]
    if np.isfinite(fit.estimates[len(fit.names) - len(fit.solution.columns) :]).any():
        caption = "Each slope is for a change of one standard deviation in its column."
        blocks.append(Figure("coefficients", "Coefficients", lambda: [slopes_panel(fit)], caption))
    return Document(title, fit.sample.describe(), blocks, fit.notes)


def short_equation(fit: Fit) -> list[Block]:
    """A long one is better read from the table of coefficients."""
    return [Text(fit.equation, "equation")] if len(fit.names) <= SHORT_EQUATION else []


def slopes_panel(fit: Fit) -> Panel:
    table, columns, summary = fit.tabulate("coefficients"), fit.solution.columns, fit.sample.summary
    spread = summary.sds[columns]
    estimate, low, high = (
        table[key][-len(columns) :] * spread for key in ("estimate", "low", "high")
    )
    shown = np.sort(np.argsort(-np.abs(estimate))[:_MOST_PLOTTED])
    shown = shown[np.isfinite(estimate[shown])]
    return Panel(
        [Rule("x", 0), PointRanges(estimate[shown], low[shown], high[shown])],
        x_label=f"Change in {fit.left_side}, with its {100 * fit.options.level:g}% interval",
        rows=[fit.names[at - len(columns)] for at in shown],
    )


def common_findings(fit: Fit) -> list[Finding]:
    """What any family's fit may show: lost rows, gross faults, aliasing and collinearity."""
    found = [*fit.sample.audit.findings(), *gross_faults(fit)]
    if aliased := fit.aliased:
        found.append(aliased_finding(list(aliased.values())))
    design, columns = fit.sample.design, fit.solution.columns
    # Factors, powers and interactions inflate their own columns, which is no fault.
    simple = np.diff(design.starts) == 1
    simple[design.needs.ravel()] = False
    severe = simple[design.owners[columns]] & (fit.inflation > 10)
    if severe.any():
        names = [design.column_names[column] for column in columns[severe]]
        found.append(
            Finding(
                "caution",
                f"Severe collinearity: {listing(names, most=5)} "
                f"(VIF up to {number(fit.inflation[severe].max(), 3)}).",
                "Their separate coefficients are unstable, though predictions need not be.",
                POINTERS["collinearity"],
                "collinearity",
                # A wide interval is an honest one, so this is never a problem.
                min(impact.of_errors(fit.inflation[severe].max() ** 0.5) / 3, 0.99),
            )
        )
    return found + _uncentred(fit)


def _uncentred(fit: Fit) -> list[Finding]:
    """Beside a product, a column's own coefficient is its slope where the other part is zero."""
    design, summary, columns = fit.sample.design, fit.sample.summary, fit.solution.columns
    far = interactions.uncentred(design, summary, columns)
    if not far or fit.unbounded.any() or is_worth_coding(fit.sample, columns):
        return []
    means = np.zeros(len(columns))
    means[far] = summary.means[columns[far]]
    centring = interactions.centring(design, columns, means)
    moved = np.flatnonzero(np.count_nonzero(centring, axis=1) > 1)
    slopes = fit.estimated.combined(np.pad(centring[moved], [(0, 0), (1, 0)]))
    names = fit.names[1:]
    # After a search, the usual p-values would flatter.
    tests = ["" if fit.after_selection or np.isnan(p) else f", {p_phrase(p)}" for p in slopes.p]
    figures = [
        f"{number(value)} for {names[at]} (SE {number(se, 3)}{test})"
        for at, value, se, test in zip(moved, slopes.values, slopes.errors, tests, strict=True)
    ]
    mean = "weighted mean" if "weights" in fit.sample.roles else "mean"
    centres = listing((f"{names[at]} = {number(means[at])}" for at in far), most=4)
    has_several = len(moved) > 1
    return [
        Finding(
            "note",
            f"The {'coefficients' if has_several else 'coefficient'} of "
            f"{listing((names[at] for at in moved), most=4)} {'hold' if has_several else 'holds'} "
            "only where the other part of an interaction is 0.",
            f"At the {mean}{'s' * (len(far) > 1)}, {centres}, "
            f"{'they are' if has_several else 'it is'} {listing(figures, most=4)}.",
            "Run effects for the slopes at other values, or put center() round each number.",
        )
    ]


def aliased_finding(equations: Sequence[str], unit: str = "column") -> Finding:
    """Columns, or whole terms, that were set aside, given an equation for each."""
    shown = "; ".join(
        text if len(text) <= _LONGEST_ALIAS else f"{text[:_LONGEST_ALIAS].rpartition(' ')[0]} …"
        for text in equations[:5]
    )
    if len(equations) > 5:
        shown += f"; and {len(equations) - 5:,} more"
    return Finding(
        "caution",
        f"{count(len(equations), f'{unit} is', f'{unit}s are')} aliased, and set aside: {shown}.",
        "A column that is constant, or follows exactly from others, cannot have its own effect.",
        "Leave out whichever column of each equation matters least to you.",
        "aliased",
    )


def _least_squares_findings(fit: Fit) -> list[Finding]:
    """What only a least-squares fit may show."""
    found = []
    if not fit.dispersion:
        found.append(
            Finding(
                "problem",
                f"The fit is exact: the terms give {fit.response} with no error.",
                "There is no scatter to test against, so there are no p-values.",
                "Check whether a predictor was computed from the response, or the reverse.",
                impact=np.inf,
            )
        )
    design = fit.sample.design
    powers = {*design.needs[:, 0].tolist()} - {*design.contains[:, 0].tolist()}
    # The square of a clipped number is no second-order surface.
    powers &= set(fit.chosen)
    calls = transforms_in(part for term in powers for part in design.terms[term])
    if powers and not any(TRANSFORMS[c.function].is_clipped for c in calls):
        remedy = POINTERS["surface"]
        found.append(
            Finding("note", "The model is curved, so it may have a peak or a pit.", "", remedy)
        )
    if not fit.summary.intercept:
        found.append(
            Finding(
                "note",
                "There is no intercept, so R², beta and VIF are measured about zero.",
                "They cannot be compared with those of a model that has one.",
            )
        )
    return found
