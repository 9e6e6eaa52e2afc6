"""The wording of a validation."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from regsift._analyses.validation.result import Validation
from regsift._model.view import short_equation
from regsift._report.cells import decimals
from regsift._report.document import Block, Document, Fact, Facts, Figure, Finding, Section, Text
from regsift._report.marks import Bars, Histogram, Mark, Panel, PointRanges, Rule
from regsift._stats import impact
from regsift._wording import listing, number

UNSTABLE, _RARE = 0.6, 0.02
_MOST_PLOTTED = 25
USEFUL_AUC, _CALIBRATED = 0.55, 0.8


class ValidationView(Validation):
    def _find(self) -> list[Finding]:
        return _findings(self)

    def document(self) -> Document:
        return _document(self)


def _findings(result: Validation) -> list[Finding]:
    """One for each check that was made."""
    found = []
    if "noise" not in result.unavailable and result.is_search:
        found.append(_against_noise(result))
    if "folds" not in result.unavailable:
        # Its impact is the share of the held-out error that the fit hides.
        hidden = (result.r2 - result.cv_r2) / max(1 - result.cv_r2, 1e-12)
        held_out = _probabilities(result) or _on_held_out(result)
        size = max(hidden, 0.3) if held_out.severity == "caution" else None
        found.append(replace(held_out, topic="held_out", impact=size))
    if "bootstrap" not in result.unavailable and result.selected and result.is_search:
        found.append(_in_resamples(result))
    return [*found, *(result.prediction.findings if result.prediction else ())]


def _r2(value: float) -> str:
    """One that is not perfect must not read as 1.00."""
    return f"{value:z.{2 if value < 0.99 else decimals([value], 'fraction')}f}"


def _against_noise(result: Validation) -> Finding:
    usual = (
        f"On noise, the same search picks {number(result.noise_size, 2)} terms and reaches "
        f"R² = {result.noise_r2:.2f}, on average"
    )
    if result.beats_noise:
        seen = f"R² = {_r2(result.r2)} is more than chance gives."
        beaten = round(result.noise_p * (result.repeats + 1)) - 1
        meaning = f"{usual}; {beaten or 'none'} of {result.repeats:,} runs did as well."
        return Finding("good", seen, meaning)
    meaning = f"{usual}; {result.noise_p:.0%} of runs did as well."
    if not result.is_chance:
        solid = listing(result.selection.solid)
        seen = f"Apart from {solid}, this result is what chance gives (R² = {_r2(result.r2)})."
        return Finding("caution", seen, meaning, "Use a stricter rule, or fewer candidates.")
    remedy = "Collect more rows, or test fewer candidates."
    if result.selected:
        remedy = f"Do not report these terms as findings. {remedy}"
    seen = f"This result is what chance gives (R² = {_r2(result.r2)})."
    return Finding("problem", seen, meaning, remedy, "chance", impact.of_verdicts(1, 1))


def _probabilities(result: Validation) -> Finding | None:
    """A share of deviance can be nil for a model that ranks cases well, but is too sure of them."""
    if (scores := result.scores) is None or math.isnan(scores.auc):
        return None
    figures = f"cross-validated AUC is {scores.auc:.2f}, against {result.auc:.2f} on these rows"
    if scores.auc < USEFUL_AUC and result.cv_r2 < 0.01:
        seen = f"It will tell new cases apart little better than chance: {figures}."
        return Finding("problem", seen, remedy="Do not use this model to predict.")
    if scores.calibration_slope < _CALIBRATED:
        ranks = "still ranks them" if scores.auc >= USEFUL_AUC else "ranks them little"
        return Finding(
            "caution",
            f"Its probabilities are too extreme for new cases: the calibration slope is "
            f"{scores.calibration_slope:z.2f}, where 1 is right.",
            f"It {ranks} better than chance: {figures}.",
            "Quote the cross-validated figures. Use fewer candidates, or shrink the coefficients.",
        )
    return Finding("good", f"The fit holds up on held-out cases: {figures}.")


def score_facts(result: Validation) -> list[Fact]:
    """Those of a yes/no model on held-out cases."""
    if "folds" in result.unavailable or (scores := result.scores) is None:
        return []
    figures = {
        "AUC on new cases": scores.auc,
        "AUC on these data": result.auc or math.nan,
        "Brier score": scores.brier,
        "Calibration slope": scores.calibration_slope,
    }
    return [Fact(label, v, "fraction") for label, v in figures.items() if not math.isnan(v)]


def _on_held_out(result: Validation) -> Finding:
    figures = f"cross-validated R² is {_r2(result.cv_r2)}, against {_r2(result.r2)} on these rows"
    if result.cv_r2 < 0.01 and result.cv_r2 < result.r2 / 2 + 1e-9:
        seen = f"It will predict new cases no better than their mean: {figures}."
        return Finding("problem", seen, remedy="Do not use this model to predict.")
    if result.r2 - result.cv_r2 > max(0.1, result.r2 / 4):
        return Finding(
            "caution",
            f"It will predict new cases much less well than it fits: {figures}.",
            "Part of the fit is chance, or rests on a few rows.",
            "Quote the cross-validated figure. More rows or fewer candidates would close the gap.",
        )
    if result.cv_r2 < 0.7 * result.r2:
        return Finding("note", f"Part of the fit is lost on held-out cases: {figures}.")
    return Finding("good", f"The fit holds up on held-out cases: {figures}.")


def _in_resamples(result: Validation) -> Finding:
    inclusion = result.inclusion
    rare = sorted(
        (t for t in result.selected if inclusion[t] < UNSTABLE), key=inclusion.__getitem__
    )
    shaky = [f"{term} only {inclusion[term]:.0%} of the time" for term in rare[:1]]
    shaky += [f"{term} {inclusion[term]:.0%}" for term in rare[1:]]
    same = f"Exactly this model is chosen in {result.same_model:.0%} of resamples."
    if result.same_model < 0.005:
        same = "Hardly any resample chooses exactly this model."
    if not shaky:
        least = min(inclusion[term] for term in result.selected)
        if least < result.noise_ceiling + 0.2:
            same += f" In pure noise, the luckiest term reaches about {result.noise_ceiling:.0%}."
        share = f"at least {math.floor(round(100 * least, 6))}% of resamples"
        seen = f"Each chosen term returns in {share if least < 1 else 'every resample'}."
        return Finding("note", seen, same)
    return Finding(
        "caution",
        f"Resamples keep {listing(shaky, most=5)}.",
        f"Another sample could well do without {'them' if shaky[1:] else 'it'}. {same}",
        "Do not read much into which of several overlapping terms was chosen.",
        "stability",
    )


def headline(result: Validation) -> Facts:
    """The fit beside what is left of it on held-out cases, and what chance gives."""
    facts = [Fact("R² on these rows", result.r2, "fraction")]
    if "folds" not in result.unavailable:
        facts.append(Fact("Cross-validated R²", result.cv_r2, "fraction"))
    facts += score_facts(result)
    if "noise" not in result.unavailable:
        facts.append(Fact("R² on noise", result.noise_r2, "fraction"))
        facts.append(Fact("Terms on noise", result.noise_size, "statistic"))
        facts.append(Fact("p against noise", result.noise_p, "p"))
    return Facts(facts)


def blocks(result: Validation) -> list[Block]:
    """Everything but the headline and the findings."""
    shown: list[Block] = [Text(why, "aside") for why in dict.fromkeys(result.unavailable.values())]
    how = []
    if "noise" not in result.unavailable:
        how.append(f"Noise: {result.repeats:,} runs with {result.noise.method}.")
        caption = "The R² that the same search reaches on noise, beside what it reached here."
        shown.append(Figure("noise", "What chance gives", lambda: [_noise(result)], caption))
    if "folds" not in result.unavailable:
        rounds = len(result.cv_rounds)
        folds = f"{result.folds} folds of {result.reruns.units.kind}"
        folds += f", {rounds} times" if rounds > 1 else ""
        how.append(f"Cross-validation: {folds}, with the search redone in each.")
        caption = "The line spans the ways that the folds fell." if rounds > 1 else ""
        shown.append(Figure("folds", "Fit on held-out cases", lambda: [_folds(result)], caption))
    if "bootstrap" not in result.unavailable and result.is_search:
        how.append(f"Bootstrap: {result.repeats:,} resamples.")
        figure = Figure("inclusion", "Stability of the terms", lambda: [_inclusion(result)])
        models = result.tabulate("models")
        scattered = Text(f"No model is chosen in over {_RARE:.0%} of resamples. {models.note}")
        shown += [result.tabulate("stability"), figure]
        shown.append(models if models["share"][0] > _RARE else scattered)
    if result.prediction:
        shown.append(Section("New rows", result.prediction.confirmation_blocks()))
    return [*shown, Text(" ".join([*how, f"Seed: {result.seed}."]), "aside")]


def _document(result: Validation) -> Document:
    """The headline figures and findings, then each check."""
    selection = result.selection
    opening = [Text(result.method, "aside"), *short_equation(selection.fit)]
    shown = [*opening, headline(result), *result.findings, *blocks(result)]
    title = f"Validation of the model for {selection.sample.response}"
    return Document(title, selection.sample.describe(), shown, result.notes)


def _noise(result: Validation) -> Panel:
    r2 = result.noise.r2
    top = max(r2.max(), result.r2, 1e-6)
    counts, edges = np.histogram(r2, np.linspace(0, max(r2.max(), top / 3), 25))
    marks: list[Mark] = [Histogram(edges, counts, "muted", "On noise")]
    marks.append(Rule("x", result.r2, "alert", "These data"))
    return Panel(marks, "R²", "Runs", x_range=(0, 1.05 * top))


def _folds(result: Validation) -> Panel:
    rounds = result.cv_rounds
    estimates = PointRanges(
        [result.r2, result.cv_r2], [result.r2, rounds.min()], [result.r2, rounds.max()]
    )
    return Panel([Rule("x", 0), estimates], "R²", rows=["On these rows", "On held-out cases"])


def _inclusion(result: Validation) -> Panel:
    table, shown = result.tabulate("stability"), slice(_MOST_PLOTTED)
    marks: list[Mark] = [Bars(100 * np.array(table["inclusion"][shown]))]
    if not math.isnan(ceiling := result.noise_ceiling):
        marks.append(Rule("x", 100 * ceiling, "second", "The luckiest term in noise"))
    return Panel(marks, "Chosen in % of resamples", rows=table["term"][shown], x_range=(0, 100))
