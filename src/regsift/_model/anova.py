"""Sums of squares for each term of a least-squares fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.design import Design
from regsift._linalg.summary import Summary
from regsift._linalg.tolerances import VALUE_NOISE
from regsift._linalg.triangular import TriangularFactor
from regsift._model.equations import Dependency, tangled_terms


class TermSums(NamedTuple):
    """For each term, a share of the total sum of squares and its degrees of freedom."""

    share: Floats
    df: Ints


def sequential(design: Design, terms: Sequence[int], triangle: TriangularFactor) -> TermSums:
    """Type I: each term given those before it."""
    owners = np.repeat(np.arange(len(terms)), np.diff(design.starts)[list(terms)])[triangle.kept]
    share = np.bincount(owners, triangle.effects**2, minlength=len(terms))
    return TermSums(share, np.bincount(owners, minlength=len(terms)))


def adjusted(
    design: Design,
    summary: Summary,
    terms: Sequence[int],
    triangle: TriangularFactor,
    dependencies: Sequence[Dependency] = (),
    *,
    marginal: bool = True,
) -> TermSums:
    """Each term given the others. Type II, `marginal`, leaves out the interactions that hold it."""
    columns = design.columns_of(terms)
    owners, inverse = design.owners[columns[triangle.kept]], triangle.inverse
    above = design.containing(terms) if marginal else {term: [] for term in terms}
    tangled = tangled_terms(design, dependencies)
    aliased = np.delete(np.arange(len(columns)), triangle.kept)

    def lost(dropped: list[int]) -> Floats:
        """The directions that go with these terms: along their rows of R⁻¹, less any stand-in's."""
        basis, upper = np.linalg.qr(np.vstack([inverse[owners == term] for term in dropped]).T)
        if tangled.isdisjoint(dropped):
            return basis
        stand_ins = aliased[~np.isin(design.owners[columns[aliased]], dropped)]
        values, noise = triangle.upper[:-1, stand_ins], summary.noise[columns]
        noise = noise[stand_ins] + noise[triangle.kept] @ np.abs(inverse @ values)
        # Rows that are nearly parallel, as a year's with its interactions, magnify the rounding.
        noise += VALUE_NOISE * np.linalg.norm(np.linalg.inv(upper / np.linalg.norm(upper, axis=0)))
        directions, lengths, _ = np.linalg.svd(basis.T @ values / noise)
        return basis @ directions[:, np.count_nonzero(lengths > 1) :]

    # A column that goes alone takes its coefficient squared, over its variance factor.
    size = len(design.terms)
    share = np.bincount(owners, triangle.beta**2 / triangle.inflation, size)[list(terms)]
    share, df = share.astype(float), np.bincount(owners, minlength=size)[list(terms)]
    for at, term in enumerate(terms):
        if df[at] > 1 or above[term] or term in tangled:
            both = lost([*above[term], term])
            along, df[at] = both @ (triangle.effects @ both), both.shape[1]
            if above[term]:
                given = lost(above[term])
                along, df[at] = along - given @ (along @ given), df[at] - given.shape[1]
            share[at] = along @ along if df[at] else 0.0
    return TermSums(share, df)
