"""The gross faults that one pass over a fit's rows can show. `diagnose` looks much closer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regsift._linalg.residuals import Cases, Signs, cases
from regsift._model.fit import Fit
from regsift._report.document import Finding, graded
from regsift._stats import impact
from regsift._wording import number, option

TOPICS = ("rows", "related", "curve", "scatter")
_LEAST_DF = 5
# χ² on 1 df at p = 0.001, since nobody asked for these tests.
_ALARM = 10.8
_CORRELATED, _CURVED, _UNEVEN = 0.3, 0.1, 0.5
_POINTER = "Run diagnose to see it."


class Deletion(NamedTuple):
    """What leaving out some rows does to the coefficient that it moves most.

    Attributes:
        size: The move, in the standard errors that assume equal variance.
        share: Of the residual sum of squares, that goes with the rows.
    """

    name: str
    before: float
    after: float
    size: float
    share: float
    is_exact: bool

    @classmethod
    def of(cls, fit: Fit, rows: Cases) -> Deletion:
        """Exact for least squares, and one Newton step for other families (Pregibon 1981)."""
        root = np.sqrt(np.broadcast_to(rows.weight * rows.counts, len(rows.residual)))
        position, residual = rows.position * root[:, None], rows.residual * root
        left_out = np.linalg.lstsq(np.eye(len(root)) - position @ position.T, residual, 1e-9)[0]
        loadings = fit.estimated.directions
        moves = -loadings @ (position.T @ left_out)
        errors = np.linalg.norm(loadings, axis=1) * math.sqrt(fit.case_dispersion)
        first = len(moves) - (len(fit.solution.columns) or 1)
        at = first + int(np.argmax(np.abs(moves / errors)[first:]))
        before, is_linear = float(fit.estimates[at]), fit.sample.family.is_linear
        share = float(residual @ left_out) / fit.solution.rss * is_linear
        size = float(abs(moves[at]) / errors[at])
        return cls(fit.names[at], before, before + float(moves[at]), size, share, is_linear)

    @property
    def impact(self) -> float:
        """Rows that move nothing may still swell every error and interval."""
        return max(impact.of_move(self.size), impact.of_residual(self.share) * 0.8)

    def sentence(self, them: str) -> str:
        if not self.is_exact:
            return f"Without {them}, {self.name} moves by about {self.size:.1f} standard errors."
        smaller = f", and the residual variation falls by {self.share:.0%}" * (self.share > 0.1)
        return (
            f"Without {them}, the coefficient of {self.name} goes from {number(self.before, 3)} "
            f"to {number(self.after, 3)} ({self.size:.1f} standard errors){smaller}."
        )


def omission_remedy(fit: Fit, rows: Sequence[object], them: str) -> str:
    """With no `rows`, the option is named alone."""
    names = [str(row) for row in (*fit.sample.audit.omitted, *rows)]
    values = [int(name) if name.isdecimal() else name for name in names]
    setting = option("omit_rows", values if rows else ...)
    return f"Check {them} against the source. Try {setting}, and report both fits."


def one_row(fit: Fit, row: int) -> tuple[str, str]:
    """Where to find a row of those in use, in words that may be saved, and what to do about it."""
    dataset, used = fit.sample.dataset, fit.sample.rows("Naming rows").used
    assert dataset is not None
    row = row if used is None else int(used[row])
    place = dataset.place_by_number(row)
    return place, omission_remedy(fit, place.split()[1:] * (place == dataset.place(row)), "it")


def gross_faults(fit: Fit) -> list[Finding]:
    """For rows in memory. A wild row hides and mimics the other faults, so it is told alone."""
    sample, solution = fit.sample, fit.solution
    if sample.columns is None or fit.df_resid < _LEAST_DF or not len(solution.columns):
        return []
    if not (fit.dispersion and solution.rss) or fit.separating:
        return []
    found = _faults(fit)
    return [] if not found or sample.experiment else found


def _faults(fit: Fit) -> list[Finding]:
    sample, sums = fit.sample, fit.signs
    if (cooks := sums.cooks / len(fit.names)) > 1:
        return [_wild(fit, sums.row, cooks)]
    if not sample.family.is_linear:
        return []
    return [
        found for found in (_curved(fit, sums) or _related(fit, sums), _uneven(fit, sums)) if found
    ]


def _wild(fit: Fit, row: int, cooks: float) -> Finding:
    rows, solution = fit.sample.rows("Naming rows"), fit.solution
    meaning, size = (
        "It moves the coefficients by more than their own uncertainty.",
        math.sqrt(cooks),
    )
    if fit.sample.family.is_linear:
        chosen = np.append(solution.columns, fit.summary.width)
        block = rows.block(chosen, solution.shift, np.array([row]))
        deletion = Deletion.of(fit, cases(block, solution))
        meaning, size = deletion.sentence("it"), deletion.impact
    place, remedy = one_row(fit, row)
    return Finding(
        graded(size),
        f"The fit leans on {place} (Cook's distance {number(cooks, 2)}).",
        meaning,
        remedy,
        "rows",
        size,
    )


def _curved(fit: Fit, sums: Signs) -> Finding | None:
    """Tukey's test, of the square of the fitted values."""
    along, (with_residual, length) = sums.curve[:-2], sums.curve[-2:]
    if (left := length - along @ along) <= 1e-8 * length:
        return None
    share = float(with_residual**2 / left / sums.gram[0, 2])
    if share < _CURVED or share * fit.df_resid < _ALARM:
        return None
    seen = f"The residuals curve: a bend holds {share:.0%} of the variation left."
    meaning = "The model predicts too high in some ranges and too low in others."
    return Finding("caution", seen, meaning, _POINTER, "curve", impact.of_residual(share))


def _related(fit: Fit, sums: Signs) -> Finding | None:
    (products, variance), sample = sums.lagged, fit.sample
    correlation = float(products / sums.gram[0, 2])
    if sample.spec.relation or "frequencies" in sample.roles:
        return None
    # One end of a series can hold most of the variance, so a very clear sign needs less.
    is_clear = products**2 > _ALARM * variance or correlation**2 * fit.n > 1.5 * _ALARM
    if correlation < _CORRELATED or not is_clear:
        return None
    size = impact.of_design_effect(impact.serial_design_effect(correlation))
    return Finding(
        graded(size),
        f"Neighbouring rows have similar residuals (correlation {correlation:.2f}).",
        "If the rows are in order of time or group, and not just sorted by the response, these "
        "p-values are too small.",
        f"Name the column that orders them as {option('time')}, or the one that related rows "
        f"share as {option('groups')}.",
        "related",
        size,
    )


def _uneven(fit: Fit, sums: Signs) -> Finding | None:
    """Koenker's test, against the fitted values."""
    n, totals = sums.gram[0, 0], sums.gram[0, 1:]
    (fitted, both), (_, squares) = sums.gram[1:, 1:] - np.outer(totals, totals) / n
    if fit.robust or fitted <= 1e-12 * n or n * both**2 <= _ALARM * fitted * squares:
        return None
    if abs(both) / math.sqrt(fitted * n) < _UNEVEN * totals[1] / n:
        return None
    return Finding(
        "caution",
        f"The scatter {'grows' if both > 0 else 'shrinks'} with the fitted value.",
        "The coefficients stand, but their p-values and all intervals may mislead.",
        f"Fit with {option('robust', 'HC3')}. Run diagnose to see if a transform evens it.",
        "scatter",
    )
