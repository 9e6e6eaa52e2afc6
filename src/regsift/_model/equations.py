"""Equations in words: a fitted model, and the exact dependencies among columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.design import Design
from regsift._linalg.solve import Solution
from regsift._linalg.summary import Summary
from regsift._linalg.triangular import TriangularFactor
from regsift._wording import number


class Dependency(NamedTuple):
    """column = constant + Σ slopes·others, exactly. Columns are positions in the design."""

    column: int
    others: Ints
    slopes: Floats
    constant: float

    def equation(self, names: Sequence[str]) -> str:
        parts = [(s, names[other]) for s, other in zip(self.slopes, self.others, strict=True)]
        if self.constant or not parts:
            parts.insert(0, (self.constant, ""))
        return write_equation(names[self.column], parts, digits=6, exact=True)


def dependencies(summary: Summary, columns: Ints, triangle: TriangularFactor) -> list[Dependency]:
    """How each of `columns` that `triangle` set aside follows from those that it kept."""
    if len(triangle.kept) == len(columns):
        return []
    kept = columns[triangle.kept]
    found = []
    for position in np.setdiff1d(np.arange(len(columns)), triangle.kept):
        column = int(columns[position])
        weights = triangle.inverse @ triangle.upper[:-1, position]
        real = np.abs(weights) > max(1e-9, 10 * summary.noise[column])
        others = kept[real]
        slopes = weights[real] * summary.scale[column] / summary.scale[others]
        pieces = np.append(-slopes * summary.means[others], summary.means[column])
        spread = summary.varies[column] * summary.scale[column] / math.sqrt(summary.weight)
        matters = summary.intercept and abs(pieces.sum()) > 1e-7 * (np.abs(pieces).sum() + spread)
        found.append(Dependency(column, others, slopes, float(pieces.sum()) if matters else 0.0))
    return found


def tangled_terms(design: Design, found: Sequence[Dependency]) -> set[int]:
    """The terms that have a column in any of these equations."""
    return {term for d in found for term in design.owners[[d.column, *d.others]].tolist()}


def digits_needed(summary: Summary, solution: Solution, dispersion: float) -> int:
    """For a model's equation, so that rounding moves a prediction by under 1% of s."""
    columns = solution.columns
    size = np.abs(summary.means[columns]) + summary.scale[columns] / math.sqrt(summary.weight)
    largest = np.abs(solution.estimates * np.append(1, size)).max()
    spread = math.sqrt(dispersion * summary.n / summary.weight)
    digits = math.ceil(math.log10(100 * largest / spread)) if largest * spread else 6
    return min(max(digits, 4), 15)


def write_equation(
    left: str, parts: Sequence[tuple[float, str]], *, digits: int, exact: bool = False
) -> str:
    """`left = a + b × x`, from (number, name) pairs. An exact one drops needless digits and 1s."""
    text = ""
    for value, name in parts:
        size = f"{abs(value):.{digits}g}" if exact else number(abs(value), digits)
        piece = size if not name else name if exact and size == "1" else f"{size} × {name}"
        if value < 0:
            text += f" - {piece}" if text else f"-{piece}"
        else:
            text += f" + {piece}" if text else piece
    return f"{left} = {text or 0}"
