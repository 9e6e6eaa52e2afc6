"""The wording of a stepwise selection."""

from __future__ import annotations

import math

import numpy as np

from regsift._model.view import aliased_finding, short_equation
from regsift._report.document import Block, Column, Document, Figure, Finding, Section, Table, Text
from regsift._report.marks import Bars, Panel
from regsift._selection.stepwise import StepwiseSelection
from regsift._wording import listing, option, p_phrase

_MOST_STEPS_SIDE_BY_SIDE = 8


class StepwiseView(StepwiseSelection):
    def document(self) -> Document:
        if self.entered_blocks and not self.procedure.scope.has_choice:
            return _hierarchical(self)
        return super().document()

    def search_findings(self) -> list[Finding]:
        return _findings(self)

    def search_blocks(self) -> list[Block]:
        return _search_blocks(self)


def _findings(result: StepwiseSelection) -> list[Finding]:
    """What the search itself showed."""
    found, trace, procedure = [], result.trace, result.procedure
    if (entry := result.missed_pair) is not None:
        terms = [term for term in entry.terms[0].tolist() if term >= 0]
        *parents, last = result.term_names(terms)
        p = p_phrase(math.exp(entry.log_p[0]))
        if terms[-1] in procedure.scope.needs[:, 0] and not _enters_alone(result, terms[-1]):
            seen = f"{last} would enter with {listing(parents)}, which it needs ({p})."
        else:
            seen = (
                f"{parents[0]} and {last} would enter as a pair ({p}), though neither does alone."
            )
        remedy = f"Run it again with {option('lookahead', True)}, or use best subsets."
        if procedure.direction == "backward":
            remedy = "Compare with best subsets."
        found.append(Finding("problem", seen, "One step at a time cannot find this.", remedy))
    found += [
        Finding(
            "note",
            f"{listing(result.term_names(terms))} entered together, by looking ahead.",
            "None of them would have entered alone, so keep or drop them as one.",
        )
        for terms in trace.moved
        if len(terms) > 1
    ]
    if result.aliases:
        found.append(aliased_finding(list(result.aliases.values()), "term"))
    if trace.models[-1] in trace.models[:-1]:
        found.append(
            Finding(
                "note",
                "The search came back to a model that it had already held, and stopped there.",
                remedy=f"Make {option('p_remove')} at least as large as {option('p_enter')}."
                if procedure.p_enter > procedure.p_remove
                else "",
            )
        )
    if result.straight.summary.is_saturated and procedure.scope.max_terms is None:
        found.append(
            Finding(
                "caution",
                "There are at least as many candidate columns as rows.",
                "A search can then fit any response closely, so R² says little.",
                f"Set {option('max_terms')} or a far smaller {option('p_enter')}, and validate.",
            )
        )
    return found


def _enters_alone(result: StepwiseSelection, term: int) -> bool:
    scope = result.procedure.scope
    return bool(scope.legal(scope.members(result.chosen)[None])[0, 0, term])


def _hierarchical(result: StepwiseSelection) -> Document:
    """Blocks that hold every term. Nothing is selected, so the usual figures stand."""
    fit = result.fit
    blocks: list[Block] = [
        *short_equation(fit),
        fit.headline(),
        *map(result.tabulate, ("blocks", "block_coefficients")),
        *fit.findings,
        Section("The final model", [*map(fit.tabulate, ("coefficients", "anova"))], detail=True),
    ]
    title = f"Hierarchical regression of {fit.response}"
    return Document(title, result.sample.describe(), blocks, result.notes)


def _search_blocks(result: StepwiseSelection) -> list[Block]:
    """The blocks, the steps and the terms left out."""
    steps, excluded = result.tabulate("steps"), result.tabulate("excluded")
    blocks: list[Block] = [table for table in [result.tabulate("blocks")] if len(table)]
    if len(steps):
        blocks += [steps, Figure("steps", "R² after each step", lambda: [_progress(steps)])]
    else:
        blocks.append(Text("No term met the rule, so the search took no step."))
    # Each step's model is fitted afresh, which would read streamed rows again, or every imputation.
    is_quick = result.sample.streamed is None and result.sample.imputed is None
    if 0 < len(steps) <= _MOST_STEPS_SIDE_BY_SIDE and is_quick:
        blocks.append(Section("Coefficients at each step", [_side_by_side(result)], detail=True))
    if len(excluded):
        has_blocks = np.any(np.array(excluded["df"]) > 1)
        hidden = {"log_p", *(() if has_blocks else ("df", "f"))}
        blocks.append(
            excluded.showing(
                *(c.key for c in excluded.columns if not c.detail and c.key not in hidden)
            )
        )
    return blocks


def _side_by_side(result: StepwiseSelection) -> Table:
    """The coefficients with a column for each step, as Minitab shows them."""
    long = result.tabulate("step_coefficients")
    cells = dict(zip(zip(long["step"], long["term"], strict=True), long["estimate"], strict=True))
    names = list(dict.fromkeys(long["term"]))
    columns = [
        Column(f"step_{step}", f"Step {step}", [cells.get((step, name)) for name in names])
        for step in dict.fromkeys(long["step"])
    ]
    return Table("", [Column("term", "Term", names, "text"), *columns])


def _progress(steps: Table) -> Panel:
    shown = slice(steps.n_shown)
    signs = ["+" if action == "enter" else "−" for action in steps["action"][shown]]
    rows = [f"{sign} {term}" for sign, term in zip(signs, steps["term"][shown], strict=True)]
    label = next(column.label for column in steps.columns if column.key == "r2")
    return Panel([Bars(steps["r2"][shown])], x_label=label, rows=rows, x_range=(0, 1))
