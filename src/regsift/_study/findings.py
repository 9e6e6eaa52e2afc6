"""A study's findings: each told once, with symptoms traced to their cause."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regsift._analyses.diagnostics import cures, form
from regsift._analyses.importance import view as importance
from regsift._analyses.suppression import view as suppression
from regsift._arrays import Floats, Ints
from regsift._formula.syntax import spell
from regsift._inference.reruns import reruns_of
from regsift._inference.verdicts import IF_INDEPENDENT
from regsift._model import glance
from regsift._model.view import POINTERS
from regsift._report.document import Finding, FormulaFinding, Topic, graded, ranked, traced
from regsift._stats import impact
from regsift._study import comparison
from regsift._study.comparison import FOLDS
from regsift._study.study import Study
from regsift._wording import count, listing, number
from regsift.errors import RegsiftError

# For a second cross-validation, in the units of `Procedure.cost`: all its rounds, and just one.
_WORK, _MOST_WORK = 5e7, 3e8
_MOST_CELLS, _MATERIAL_R2, _SKEWED = 1e6, 0.05, 2.0
# One value's share of its column's sum of squares.
_FAR_OUT = 0.4
_FEWEST_LEVELS, _ROWS_PER_LEVEL = 10, 4
_DOMINANT, _STRONGLY_RELATED = 3.0, 1.5
_SWAYED: tuple[Topic, ...] = ("verdict", "sign", "scale", "scatter", "normal", "stability")


class WithoutRows(NamedTuple):
    """R² on new cases without the flagged rows, or without one `row` far out in a `column`."""

    cv_r2: float
    column: str = ""
    row: int = -1


class Findings:
    """Gathers what the parts of a study found, and measures what only the whole can."""

    def __init__(self, study: Study) -> None:
        self._study = study

    def by_part(self, *, anonymous: bool = False) -> dict[str, list[Finding]]:
        """With `anonymous`, rows are counted and not named."""
        parts = self._gathered(anonymous=anonymous)
        owners = [name for name, found in parts.items() for _ in found]
        every = self._traced([finding for found in parts.values() for finding in found])
        return {
            name: ranked([f for owner, f in zip(owners, every, strict=True) if owner == name])
            for name in parts
        }

    def _gathered(self, *, anonymous: bool) -> dict[str, list[Finding]]:
        study = self._study
        sources: dict[str, Callable[[Any], Sequence[Finding]]] = {
            "rival": lambda part: part.findings,
            "validation": lambda part: [*self._hidden_row(), *map(self._overfit, part.findings)],
            "selection": lambda _: self._of_selection(),
            "surface": lambda part: part.findings,
            "suppressors": lambda part: [*map(self._if_solid, suppression.own_findings(part))],
            "diagnostics": lambda part: [
                self._for_study(f)
                for f in (part.anonymous_findings if anonymous else part.findings)
                # Related rows are a fault, though it was the verdicts that found it.
                if "found no fault" not in f.seen or study.selection.honest.related is None
            ],
            "collinearity": lambda part: [*map(self._of_candidates, part.findings)],
            "contenders": lambda part: comparison.findings(part, study.selection),
            "correlations": lambda part: [*map(self._of_candidates, part.findings)],
            "importance": lambda part: [
                Finding("note", f.seen, f.meaning) for f in importance.importance_findings(part)[:1]
            ],
        }
        told: set[str] = set()
        parts = {}
        for name, source in sources.items():
            found = source(part) if (part := getattr(study, name)) else ()
            parts[name] = [f for f in found if told.isdisjoint((f.seen, f.topic))]
            told.update(f.seen for f in found)
            told.update(f.topic for f in found if f.topic in ("related", "sign", "aliased"))
        return parts

    def _of_selection(self) -> list[Finding]:
        """Less the fit's pointers and quick checks, where the report has the full analysis."""
        study, selection = self._study, self._study.selection
        pointers = {remedy for name, remedy in POINTERS.items() if name not in study.skipped}
        checked = glance.TOPICS if study.diagnostics else ()
        of_fit = [f for f in study.fit.findings if f.remedy not in pointers]
        verdict = selection.verdict
        if verdict.topic and verdict.severity == "problem":
            # The table names the terms.
            seen = f"{verdict.seen.partition(';')[0]}."
            remedy = "Treat each term as unproven until new data or subject knowledge support it."
            verdict = replace(verdict, seen=seen, remedy=remedy)
        return [
            *([] if study.is_chance and study.solid else [verdict]),
            *selection.verdict_findings(),
            *self._many_levels(),
            *(finding for finding in of_fit if finding.topic not in checked),
            *selection.search_findings(),
        ]

    def _if_solid(self, finding: Finding) -> Finding:
        """A term that is not solid has no sign to speak of."""
        is_solid = finding.seen.startswith(tuple(f"{term} " for term in self._study.solid))
        if finding.topic != "sign" or is_solid:
            return finding
        return Finding(
            "note", finding.seen, "It is not solid, so neither is its sign.", topic="sign"
        )

    def _overfit(self, finding: Finding) -> Finding:
        """The headline has both figures of R², so this gives their reason."""
        study, (seen, figures, _) = self._study, finding.seen.partition(": cross-validated R²")
        if finding.severity != "caution" or not figures or not study.sample.family.is_linear:
            return finding
        sizes = count(study.sample.summary.width, "candidate column"), count(study.n, "row")
        return replace(finding, seen=f"{seen}, after a search of {sizes[0]} in {sizes[1]}.")

    def _of_candidates(self, finding: Finding) -> Finding:
        """These parts cover every candidate, but it is the model's own terms that matter."""
        study = self._study
        if finding.topic == "aliased":
            seen = f"With every candidate in the model, {finding.seen}"
            return replace(finding, severity="note", seen=seen)
        if finding.severity != "caution" or finding.topic not in ("sign", "collinearity"):
            return finding
        if finding.topic == "sign":
            return replace(finding, severity="note")
        own = [f for f in study.fit.findings if f.topic == "collinearity"]
        if study.explains_all and len(study.selected) < len(study.sample.design.terms):
            seen = finding.seen.replace(" (VIF", " among the candidates (VIF", 1)
            assert study.collinearity is not None
            vifs = study.collinearity.net_among(study.selection.chosen)
            largest = number(vifs[np.isfinite(vifs)].max(initial=1), 3)
            meaning = (
                "Which of them is chosen is partly chance. In the chosen model the largest VIF "
                f"is {largest}. Predictions for rows like these are not harmed."
            )
            finding = replace(finding, seen=seen, meaning=meaning)
        return replace(finding, impact=own[0].impact if own else 0.35)

    def _for_study(self, finding: Finding) -> Finding:
        """A finding of the diagnostics, with what the search and its validation add."""
        study, checks = self._study, self._study.diagnostics
        assert checks is not None
        is_scale = finding.topic == "scale"
        if (
            isinstance(finding, FormulaFinding)
            and is_scale
            and (better := form.better_response(checks))
        ):
            remedy = f"Run it again with {spell(better)} as the response."
            if skewed := self._skewed():
                remedy += f" Try the logarithm of {listing(skewed, most=4)} too."
            design = study.selection.straight.design
            model = replace(design, response=better).formula(range(len(design.terms)))
            return replace(finding, remedy=remedy, model=model)
        if finding.topic == "scatter" and study.selection.honest.method == "reruns":
            return replace(finding, impact=finding.weight / 2)
        found = self._without_rows if finding.topic == "rows" and finding.remedy else None
        if found is None or found.column:
            return finding
        size = max(finding.weight, impact.of_held_out(study.cv_r2, found.cv_r2))
        meaning = f"{finding.meaning} R² on new cases goes {self._rise(found)}."
        return replace(finding, severity=graded(size), meaning=meaning, impact=size)

    def _rise(self, found: WithoutRows) -> str:
        return f"from {self._study.cv_r2:z.2f} to about {found.cv_r2:z.2f}"

    def _traced(self, findings: list[Finding]) -> list[Finding]:
        study, rival, checks = self._study, self._study.rival, self._study.diagnostics
        if (found := self._without_rows) and found.cv_r2 > 0.7 * study.r2 > 0:
            reason = "Most of that loss goes away without the rows that the fit leans on."
            is_most = found.cv_r2 - study.cv_r2 > (study.r2 - study.cv_r2) / 2
            findings = traced(findings, "rows", ["held_out"] if is_most else [], reason)
        weights = {f.topic: f.weight for f in reversed(ranked(findings))}
        if weights.get("rows", 0) > _DOMINANT:
            reason = "The rows that the fit leans on may be the cause: look again without them."
            findings = traced(findings, "rows", _SWAYED, reason)
        if weights.get("related", 0) > _STRONGLY_RELATED:
            # A curve can follow neighbours into a held-out fold, so its gain is flattered.
            findings = [
                replace(f, impact=min(f.weight, 1)) if f.topic == "shapes" else f for f in findings
            ]
        if rival:
            cured: set[Topic] = {"curve", "misfit"}
            shaped = rival.selection
            if checks and shaped.sample.n == checks.n and cures.is_quick(shaped.fit):
                cured |= checks.cured_by(shaped.sample, shaped.chosen)
            if weights.get("rows", 0) > max(weights.get("shapes", 0), 1):
                # A curve can bend to meet one wild value.
                cured.discard("rows")
            findings = traced(
                findings, "shapes", cured, "The curves and interactions explain this."
            )
        if study.selection.honest.terms(IF_INDEPENDENT):
            findings = traced(findings, "related", ["verdict"], "")
        findings = traced(findings, "chance", ("held_out", "verdict", "stability", "sign"), "")
        if weights.get("collinearity", 0) > 0.5:
            reason = "With terms that overlap so much, a sign says little."
            findings = traced(findings, "collinearity", ["sign"], reason)
        return findings

    def _many_levels(self) -> list[Finding]:
        """A chosen factor that is nearly a label for each row."""
        study, design = self._study, self._study.sample.design
        sizes = {term: len(design.columns_of([term])) for term in study.selection.chosen}
        factors = [term for term in sizes if design.terms[term][0] in design.levels]
        gap = impact.of_held_out(study.cv_r2, study.r2)
        return [
            Finding(
                "problem" if gap > 2 else "caution",
                f"{design.term_names[term]} takes {count(sizes[term], 'coefficient')}, from only "
                f"{count(study.n, 'row')}.",
                "With so few rows to a level, the model learns them by heart.",
                "Leave it out, or merge its levels into a few.",
                impact=gap if gap > 2 else 0.5,
            )
            for term in factors
            if sizes[term] >= max(_FEWEST_LEVELS, study.n / _ROWS_PER_LEVEL)
        ]

    @cached_property
    def _numbers(self) -> tuple[list[str], Floats]:
        """The candidates that are plain numbers with many values, if the table is small."""
        sample = self._study.sample
        design, rows = sample.design, sample.columns
        if rows is None or len(rows) * sample.summary.width > _MOST_CELLS:
            return [], np.empty((0, 0))
        plain = [
            c
            for c, (first, *more) in enumerate(design.recipes)
            if isinstance(first, str) and not more
        ]
        values = rows.block(np.array(plain, dtype=np.intp)).values[:, 1:]
        is_many = np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0) > 5
        return [design.column_names[c] for c in np.array(plain, int)[is_many]], values[:, is_many]

    def _skewed(self) -> list[str]:
        names, values = self._numbers
        if not names:
            return []
        skewness = np.mean(((values - values.mean(axis=0)) / values.std(axis=0)) ** 3, axis=0)
        return [*map(names.__getitem__, np.flatnonzero((skewness > _SKEWED) & (values.min(0) > 0)))]

    @cached_property
    def _without_rows(self) -> WithoutRows | None:
        """A value far out in any candidate can spoil the folds, though the model leaves it out."""
        study, checks = self._study, self._study.diagnostics
        if math.isnan(study.cv_r2) or study.sample.columns is None or checks is None:
            return None
        if len(wild := cures.wild_rows(checks)) and (found := self._cross_validated(wild)):
            return WithoutRows(found)
        names, values = self._numbers
        if not names or len(wild) or study.r2 - study.cv_r2 < 2 * _MATERIAL_R2:
            return None
        squares = (values - values.mean(axis=0)) ** 2
        shares = squares / squares.sum(axis=0)
        row, column = map(int, np.unravel_index(shares.argmax(), shares.shape))
        if shares[row, column] < _FAR_OUT or not (found := self._cross_validated(np.array([row]))):
            return None
        return WithoutRows(found, names[column], row)

    def _cross_validated(self, rows: Ints) -> float | None:
        """R² on new cases without these rows, if it is quick to find and materially higher."""
        study, procedure = self._study, self._study.selection.procedure
        try:
            reruns = reruns_of(cures.without(study.fit.sample, rows), study.seed)
            folds = reruns.folds(FOLDS)
            work = folds * reruns.cost(procedure, len(study.selected))
            if work > _MOST_WORK:
                return None
            rounds = int(np.clip(_WORK // work, 1, reruns.rounds(folds)))
            found = float(reruns.cross_validate(procedure, folds, rounds).mean())
        except RegsiftError:
            return None
        return found if found > max(study.cv_r2, 0) + _MATERIAL_R2 else None

    def _hidden_row(self) -> list[Finding]:
        study, found = self._study, self._without_rows
        if found is None or not found.column:
            return []
        place, remedy = glance.one_row(study.fit, found.row)
        if found.column in self._skewed():
            remedy += " If it is right, try the logarithm of that column."
        size = impact.of_held_out(study.cv_r2, found.cv_r2)
        return [
            Finding(
                graded(size),
                f"{found.column} has a wild value, on {place}.",
                f"Without that row, R² on new cases goes {self._rise(found)}.",
                remedy,
                "rows",
                size,
            )
        ]
