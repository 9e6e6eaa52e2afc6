"""A model in coded units, where each number runs from -1 to 1 so that its products overlap less."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import comb, prod
from typing import NamedTuple, TypeAlias

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._covariance.estimates import Estimates
from regsift._formula.design import Level
from regsift._formula.syntax import Call, Expression, spell
from regsift._linalg.solve import Solution
from regsift._report.document import Column, Table
from regsift._sample.sample import Sample
from regsift._wording import listing

Multiplicand: TypeAlias = Expression | Level


def multiplied(part: Multiplicand) -> list[Multiplicand]:
    """What a column is the product of: I(a^2) gives a and a."""
    match part:
        case Call("I" | "(", (inner,)):
            return multiplied(inner)
        case Call("*", operands):
            return [piece for operand in operands for piece in multiplied(operand)]
        case Call("^", (base, float(degree))) if degree in (2, 3, 4):
            return multiplied(base) * int(degree)
    return [part]


def powers_of(sample: Sample, columns: Ints) -> list[Counter[Multiplicand]]:
    """Each of these columns as a product of powers."""
    recipes = sample.design.recipes
    return [Counter(p for part in recipes[c] for p in multiplied(part)) for c in columns.tolist()]


class Coding(NamedTuple):
    """A part x is coded as (x - centre) / half-range.

    Attributes:
        scales: Each part's centre and half-range.
        matrix: It takes the intercept and slopes to those of the coded columns.
    """

    scales: Mapping[Multiplicand, tuple[float, float]]
    matrix: Floats

    def describe(self) -> str:
        """What -1 and 1 stand for."""
        ends = [
            f"{spell(part)} {centre - half:z.6g} to {centre + half:z.6g}"
            for part, (centre, half) in self.scales.items()
            if not isinstance(part, Level) and (centre, half) != (0, 1)
        ]
        text = f"In coded units, -1 to 1 is {listing(ends)}." if ends else ""
        halves = {half for part, (_, half) in self.scales.items() if isinstance(part, Level)}
        text += " A factor of two levels is coded 1 at the level named." * (0.5 in halves)
        return (text + " Other levels are set against the first." * (1.0 in halves)).strip()


def coding_of(sample: Sample, columns: Ints) -> Coding:
    """For a model with an intercept and these columns, over rows in memory.

    A product whose lower-order columns are not all there would become another model, so it stays.
    """
    powers = [Counter[Multiplicand](), *powers_of(sample, columns)]
    place = {frozenset(power.items()): at for at, power in enumerate(powers)}
    singles = {next(iter(p)): columns[at - 1] for at, p in enumerate(powers) if p.total() == 1}
    factors = {f.name: f for f in sample.experiment.numbers} if sample.experiment else {}
    rows, scales = sample.rows("Coding"), dict[Multiplicand, tuple[float, float]]()
    for part, column in singles.items():
        if isinstance(part, Level):
            size = len(sample.design.levels[part.factor])
            scales[part] = 1 / size, 0.5 if size == 2 else 1.0
        elif isinstance(part, str) and part in factors:
            scales[part] = factors[part].centre, factors[part].half_range
        else:
            values = rows.block(np.array([column])).values[:, 1]
            scales[part] = (values.max() + values.min()) / 2, np.ptp(values) / 2
    matrix = np.eye(len(powers))
    for at, power in enumerate(powers):
        lower = [
            dict(zip(power, degrees, strict=True))
            for degrees in product(*(range(degree + 1) for degree in power.values()))
        ]
        keys = [frozenset((+Counter(degrees)).items()) for degrees in lower]
        if all(key in place for key in keys):
            for key, degrees in zip(keys, lower, strict=True):
                matrix[place[key], at] = prod(
                    comb(power[p], d) * scales[p][0] ** (power[p] - d) * scales[p][1] ** d
                    for p, d in degrees.items()
                )
    return Coding(scales, matrix)


def is_worth_coding(sample: Sample, columns: Ints) -> bool:
    """Whether the model has a number with its square, or is of an experiment's numbers."""
    design = sample.design
    if design.is_plain or not design.intercept or sample.columns is None:
        return False
    powers = powers_of(sample, columns)
    singles = {part for power in powers if power.total() == 1 for part in power}
    if any(degree > 1 and part in singles for power in powers for part, degree in power.items()):
        return True
    has_products = any(p.total() > 1 and any(isinstance(part, str) for part in p) for p in powers)
    return has_products and sample.experiment is not None


def coded_lengths(coding: Coding, whitener: Floats) -> tuple[Floats, Floats]:
    """For each coded column: its length about its mean, and its variance inflation factor.

    The slopes' covariance is `whitener` times its transpose, at unit dispersion.
    """
    root = coding.matrix[1:, 1:] @ whitener
    errors = np.linalg.norm(root, axis=1)
    inflation = np.sum(np.linalg.pinv(root / errors[:, None]) ** 2, axis=0)
    return np.sqrt(inflation) / errors, inflation


def coded_table(
    title: str,
    sample: Sample,
    solution: Solution,
    natural: Estimates,
    names: Sequence[str],
    tss: float,
) -> Table:
    """For a model with an intercept, which has no Beta or VIF."""
    coding = coding_of(sample, solution.columns)
    estimates = natural.combined(coding.matrix)
    lengths, inflation = coded_lengths(coding, solution.whitener[1:])
    beta = np.append(np.nan, estimates.values[1:] * lengths / np.sqrt(tss))
    columns = [
        Column("term", "Term", names, "text"),
        Column("estimate", "Coefficient", estimates.values),
        Column("se", "SE", estimates.errors),
        Column(estimates.statistic, estimates.statistic, estimates.t, "statistic"),
        Column("p", "p", estimates.p, "p"),
        *([Column("beta", "Beta", beta, "fraction")] if sample.family.is_linear else []),
        Column("vif", "VIF", np.append(np.nan, inflation), "statistic"),
    ]
    return Table(title, columns, coding.describe())


def with_coded(natural: Table, coded: Table) -> Table:
    """In natural units a product overlaps its own parts, so Beta and VIF there say nothing."""
    columns = [c._replace(detail=c.detail or c.key in ("beta", "vif")) for c in natural.columns]
    labels = {"estimate": "Coded", "beta": "Coded Beta", "vif": "Coded VIF"}
    columns += [
        c._replace(key=f"coded_{c.key}", label=labels[c.key])
        for c in coded.columns
        if c.key in labels
    ]
    return replace(natural, columns=columns, note=f"{natural.note} {coded.note}".strip())
