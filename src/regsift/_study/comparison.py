"""The usual ways of choosing terms, side by side on the same rows and the same folds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._inference.reruns import Reruns
from regsift._model.fitting import fit_terms
from regsift._report.document import Column, Finding, Table
from regsift._search.penalised.problem import FOR_PATH, PenalisedProblem
from regsift._search.penalised.tuning import tune
from regsift._search.procedure import TOO_LONG, Procedure
from regsift._search.registry import PROCEDURES, plain_rule
from regsift._selection.selection import Selection
from regsift._stats import impact
from regsift._wording import listing
from regsift.errors import ModelError

FOLDS = 10
# The most work for one method, in the units of `Procedure.cost`.
_AFFORDABLE = 5e9
# Its cross-validation is repeated only as often as comes to this.
_ROUNDS_WORK = 5e7
# For the lasso or ridge: the work of as many rounds as are run, and the most for one.
_PENALISED_WORK, _MOST_PENALISED_WORK, _PENALTIES = 1e8, 2e9, 25
_CLOSE_RELATIVE = 0.6
_LEAST_GAIN, _AMPLE_GAIN, _CLEAR = 0.002, 0.02, 2.0

Reasons = tuple[str | None, str | None]
"""As `Procedure.reasons`."""


class Contender(NamedTuple):
    """A method's model. If it could not be run, `terms` is None and `remark` says why.

    Attributes:
        is_ahead: Whether it predicts better than the report's own, beyond the noise of the folds.
        remedy: How to get its model.
        losses: On held-out cases, as round × fold.
    """

    name: str
    terms: tuple[int, ...] | None
    r2: float = math.nan
    cv_r2: float = math.nan
    remark: str = ""
    is_ahead: bool = False
    remedy: str = "Look at that model too."
    losses: Floats | None = None


def compare(selection: Selection, reruns: Reruns, cv_r2: float) -> Iterator[Contender]:
    """Run each method. `cv_r2` is the selection's own, or NaN where there can be none."""
    own = selection.procedure
    ours = None if math.isnan(cv_r2) else reruns.fold_losses(own, reruns.folds(FOLDS))
    others = (make(plain_rule(own)) for make in PROCEDURES.values())
    for name, procedure in {each.name: each for each in (*others, own)}.items():
        if procedure is own:
            r2 = selection.fit.share_explained
            yield Contender(name, selection.chosen, r2, cv_r2, "This report's model.")
            continue
        yield _or_stand_in(procedure, selection, reruns, ours)
    if ours is not None and own.scope.has_choice:
        yield from _penalised(selection, reruns, ours)


def scored(ours: Floats, theirs: Floats) -> tuple[float, bool]:
    """A method's R², and whether it `is_ahead`, from losses as round × fold in our first rounds.

    The variance allows for the overlap of the training folds (Nadeau and Bengio 2003).
    """
    gaps, folds = ours[: len(theirs)] - theirs, ours.shape[1]
    error = math.sqrt(gaps.var(ddof=1) * (1 / gaps.size + 1 / (folds - 1)))
    return float(1 - folds * (ours.mean() - gaps.mean())), bool(gaps.mean() > _CLEAR * error)


def _or_stand_in(
    procedure: Procedure, selection: Selection, reruns: Reruns, ours: Floats | None
) -> Contender:
    try:
        return _searched(procedure, selection, reruns, ours, procedure.reasons)
    except ModelError as error:
        other, name = procedure.stand_in(), procedure.name
        reason = f"{str(error).split('. ')[0].rstrip('.')}."
    if reason == TOO_LONG and other is not procedure:
        with suppress(ModelError):
            found = _searched(other, selection, reruns, ours, (None, procedure.reasons[1]))
            how = other.phrase.partition(",")[0]
            remark = f"By {how}, as an exact search would take too long. {found.remark}"
            return found._replace(name=f"In place of {name.lower()}", remark=remark)
    return Contender(name, None, remark=f"Not run. {reason}")


def _searched(
    procedure: Procedure, selection: Selection, reruns: Reruns, ours: Floats | None, why: Reasons
) -> Contender:
    sample, size = selection.sample, len(selection.chosen)
    procedure.check(sample)
    if reruns.cost(procedure, size) > _AFFORDABLE:
        raise ModelError(TOO_LONG)
    terms = tuple(np.flatnonzero(reruns.on_all_rows(procedure, size)).tolist())
    r2, cv_r2, is_ahead = fit_terms(sample.stacked, terms).share_explained, math.nan, False
    remark, losses = _why(procedure, set(terms), selection, why), None
    work = (
        math.inf if ours is None else reruns.cost(procedure, max(size, len(terms))) * len(ours[0])
    )
    if ours is not None and work <= _AFFORDABLE:
        rounds = int(np.clip(_ROUNDS_WORK // work, 1, len(ours)))
        with suppress(ModelError):
            losses = reruns.fold_losses(procedure, len(ours[0]), rounds)
            cv_r2, is_ahead = scored(ours, losses)
        if terms == selection.chosen and abs(cv_r2 - scored(ours, ours)[0]) >= 5e-4:
            remark = "The same terms, but others in some folds, so its CV R² differs."
    elif ours is not None:
        remark += " Cross-validation would take too long."
    return Contender(procedure.name, terms, r2, cv_r2, remark, is_ahead, losses=losses)


def _penalised(selection: Selection, reruns: Reruns, ours: Floats) -> Iterator[Contender]:
    """The lasso and ridge, on a coarser path than their own functions take."""
    sample, (rounds, folds) = selection.sample, ours.shape
    lasso, in_folds = PenalisedProblem(sample, 1.0, selection.procedure.scope.keep), None
    rounds = int(np.clip(_PENALISED_WORK // (folds * lasso.with_mix(0).cost()), 1, rounds))
    for mix in (1.0, 0.0):
        # Ridge is made after the lasso has run, so that it has the same rows and sums.
        problem = lasso.with_mix(mix) if mix < 1 else lasso
        remedy = f"Run {problem.name.lower()} for that model."
        if folds * problem.cost() > _MOST_PENALISED_WORK:
            yield Contender(problem.name, None, remark=f"Not run. {TOO_LONG} {remedy}")
            continue
        in_folds = in_folds or reruns.penalised_folds(lasso, reruns.held_out(folds, rounds))
        tuning = tune(problem, in_folds, problem.penalties(_PENALTIES))
        model = problem.model(tuning.penalties[tuning.best], FOR_PATH)
        terms = tuple(np.flatnonzero(problem.members(model)).tolist())
        cv_r2, is_ahead = scored(ours, losses := tuning.honest_losses(folds))
        remark = (
            _why_shrunk(set(terms), selection) if mix else "Keeps every term, and shrinks them."
        )
        r2 = float(problem.r2(model)[0])
        yield Contender(problem.name, terms, r2, cv_r2, remark, is_ahead, remedy, losses)


def _why_shrunk(terms: set[int], selection: Selection) -> str:
    changes = {"adds": terms - {*selection.chosen}, "lacks": {*selection.chosen} - terms}
    told = [
        f"{verb} {listing(selection.term_names(sorted(which)), most=4)}"
        for verb, which in changes.items()
        if which
    ]
    if not told:
        return "The same terms, but with their coefficients shrunk."
    return f"Shrinks the coefficients; {'; '.join(told)}."


def _why(procedure: Procedure, terms: set[int], selection: Selection, usual: Reasons) -> str:
    """How a method's model differs from the selection's, and the likely reason."""
    extra, lacking = terms - {*selection.chosen}, {*selection.chosen} - terms
    if not extra and not lacking:
        return "The same terms."
    reasons = []
    if procedure.weighs_terms_together and (swap := _closest(extra, lacking, selection)):
        one, other = selection.term_names(swap[:2])
        reasons.append(f"Takes {one} for {other}: they overlap (r = {swap[2]:.2f}).")
        extra, lacking = extra - {swap[0]}, lacking - {swap[1]}
    moved, (adds, lacks) = selection.moves, usual
    if extra:
        why = adds or ("found by another route" if moved else "its rule is more lenient")
        if not (adds or procedure.removes_terms) and extra <= {t for step in moved for t in step}:
            why = "needed early on, and a forward search cannot remove a term"
        reasons.append(f"Adds {listing(selection.term_names(sorted(extra)), most=4)}: {why}.")
    if lacking:
        why = lacks or "not reached one step at a time"
        if not lacks and any(len(s) > 1 and {*s} & lacking for s in moved):
            why = "useful only together, which one step at a time cannot see"
        reasons.append(f"Lacks {listing(selection.term_names(sorted(lacking)), most=4)}: {why}.")
    return " ".join(reasons)


def _closest(
    extra: set[int], lacking: set[int], selection: Selection
) -> tuple[int, int, float] | None:
    """The most correlated pair of single columns, one from each set, if they are close."""
    design, summary = selection.sample.design, selection.sample.summary
    ours, theirs = (
        [term for term in sorted(terms) if len(design.columns_of([term])) == 1]
        for terms in (extra, lacking)
    )
    if not (ours and theirs):
        return None
    r = summary.cross_products(design.columns_of(ours + theirs))[: len(ours), len(ours) :]
    row, column = np.unravel_index(np.abs(r).argmax(), r.shape)
    is_close = abs(r[row, column]) >= _CLOSE_RELATIVE
    return (ours[row], theirs[column], float(r[row, column])) if is_close else None


def comparison_table(contenders: list[Contender], selection: Selection) -> Table:
    """A row for each method."""
    terms = [None if c.terms is None else selection.term_names(c.terms) for c in contenders]
    held_out = np.array([c.cv_r2 for c in contenders])
    return Table(
        "Other ways of choosing",
        [
            Column("method", "Method", [c.name for c in contenders], "text"),
            Column("size", "Terms", [None if t is None else len(t) for t in terms], "integer"),
            Column("r2", "R²", [c.r2 for c in contenders], "fraction"),
            Column("cv_r2", "CV R²", held_out, "fraction", all(np.isnan(held_out))),
            Column("reason", "Against this report's model", [c.remark for c in contenders], "text"),
            Column("terms", "Which terms", terms, "text", detail=True),
        ],
        note="CV R² is on the same held-out cases, with each method redone in every fold. "
        "Screening keeps each term that has p < 0.05 on its own.",
    )


def findings(contenders: list[Contender], selection: Selection) -> list[Finding]:
    """Where another method predicts better, by enough to matter and beyond the folds' noise."""
    own = next(c for c in contenders if c.name == selection.procedure.name)
    material = float(np.clip((1 - own.cv_r2) / 5, _LEAST_GAIN, _AMPLE_GAIN))
    better = [c for c in contenders if c.cv_r2 > max(own.cv_r2, 0) + material and c.is_ahead]
    if not better:
        return []
    best = max(better, key=lambda c: c.cv_r2)
    places = 2 if best.cv_r2 - own.cv_r2 >= _AMPLE_GAIN else 3
    return [
        Finding(
            "caution",
            f"{best.name} predicts better here: cross-validated R² is {best.cv_r2:.{places}f}, "
            f"against {own.cv_r2:z.{places}f}.",
            f"The gap is beyond the noise of the folds. {best.remark}",
            f"{best.remedy} Choosing between methods on these data flatters the winner.",
            impact=min(impact.of_held_out(own.cv_r2, best.cv_r2) / 2, 0.99),
        )
    ]
