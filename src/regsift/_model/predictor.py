"""What a model needs in order to predict. It holds no rows, and it is what a saved model keeps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Bools, Floats
from regsift._covariance.estimates import Covariance
from regsift._formula.columns import Columns
from regsift._formula.design import Design
from regsift._formula.syntax import Expression, columns_in, spell
from regsift._formula.terms import variables_in
from regsift._formula.variables import as_factor, evaluate_all, matched, missing
from regsift._io.conventions import Conventions
from regsift._io.dataset import Dataset, Factor, Values
from regsift._linalg.rows import RowBlock, joined
from regsift._linalg.solve import Solution
from regsift._model.equations import Dependency
from regsift._sample.sample import Sample
from regsift._sample.specification import Specification
from regsift._stats.tails import f_quantile
from regsift._wording import listing, suggestion
from regsift.errors import DataError

UNSEEN = "unseen level"


def case_dispersion(sample: Sample, dispersion: float) -> float:
    """The rows' dispersion as a `Predictor` holds it."""
    if "trials" not in sample.roles:
        return dispersion
    return 1 + min((dispersion - 1) / max(sample.summary.weight / sample.n - 1, 1e-9), 1)


def spread_of(covariance: Covariance, whitener: Floats, dispersion: float) -> Floats:
    """A `Predictor`'s. What single groups determine has only a classical variance."""
    spread = covariance.root_of(whitener)
    if covariance.unseen is None:
        return spread
    return np.hstack([spread, whitener @ covariance.unseen * math.sqrt(dispersion)])


def farthest_if_normal(n: float, slopes: int) -> float:
    """About the largest leverage among so many normal rows, times their total weight."""
    slopes = max(slopes, 1)
    return float(1 + slopes * f_quantile(1 - 0.5 / n, slopes, math.inf))


class Linear(NamedTuple):
    """The linear predictor of new rows. Where `notes` says why there is none, it is NaN."""

    value: Floats
    se: Floats
    outside: Bools
    notes: dict[str, Bools]
    offset: Any = 0.0


@dataclass(frozen=True, eq=False)
class Predictor:
    """For a row x of the design's columns, let z = [1, x - shift[:-1]].

    Its linear predictor is shift[-1] + z·coef, with standard error ‖z·spread‖. It lies outside
    the data if ‖z·region‖² is above `farthest`, or if it breaks an exact dependency that held
    in the data: ‖z·breaches‖ is then above 1. Aliased columns have zeros in the other three.
    """

    design: Design
    spec: Specification
    shift: Floats
    coef: Floats
    spread: Floats
    region: Floats
    breaches: Floats
    farthest: float
    dispersion: float
    """That of a new case. With trials it is that of a row of two: 1 + their correlation."""
    df: float
    mean: float
    """What one would predict with no terms: the response's mean, where any offset is zero."""
    is_penalised: bool = False
    """Shrunken coefficients have no standard errors, so the mean has no interval."""

    @classmethod
    def of(
        cls,
        sample: Sample,
        terms: Sequence[int],
        solution: Solution,
        dependencies: Sequence[Dependency],
        *,
        spread: Floats,
        region: Floats,
        **figures: Any,
    ) -> Predictor:
        """From the solution for these terms. `spread` and `region` have a row for each `coef`."""
        summary, columns = sample.summary, sample.design.columns_of(terms)
        place = {column: at for at, column in enumerate(columns.tolist(), start=1)}
        rows = [0, *(place[column] for column in solution.columns.tolist())]

        def spread_out(values: Floats) -> Floats:
            whole = np.zeros((len(columns) + 1, *values.shape[1:]))
            whole[rows] = values
            return whole

        shift = np.append(summary.means[columns] * summary.intercept, solution.shift[-1])
        shift[np.array(rows[1:], dtype=np.intp) - 1] = solution.shift[:-1]
        breaches = np.zeros((len(columns) + 1, len(dependencies)))
        for breach, (column, others, slopes, constant) in zip(
            breaches.T, dependencies, strict=True
        ):
            breach[[place[column], *(place[other] for other in others)]] = [1, *-slopes]
            breach[0] = breach[1:] @ shift[:-1] - constant
            size = summary.scale[column] / math.sqrt(summary.weight)
            breach /= 1e-6 * size + 1e-9 * np.abs(breach[1:]) @ np.abs(shift[:-1])
        return cls(
            sample.design.subset(terms),
            sample.spec,
            shift,
            spread_out(solution.coef),
            spread_out(spread),
            spread_out(region),
            breaches,
            **figures,
        )

    @property
    def offset(self) -> Expression | None:
        return self.spec.roles.get("offset")

    @property
    def variables(self) -> list[Expression]:
        """Each single variable of the terms, and any offset."""
        return [*variables_in(self.design.terms), *filter(None, [self.offset])]

    @property
    def inputs(self) -> list[str]:
        """The columns that new rows must have."""
        return list(dict.fromkeys(name for part in self.variables for name in columns_in(part)))

    @property
    def outcome_columns(self) -> list[str]:
        """Those that say what happened, if new rows have them: the response's, and any trials'."""
        parts = [self.design.response, *filter(None, [self.spec.roles.get("trials")])]
        return [name for part in parts for name in columns_in(part)]

    @property
    def wanted(self) -> list[str]:
        return [*self.inputs, *self.outcome_columns]

    @cached_property
    def reading(self) -> Conventions:
        """How to read new rows: as our own were read, each column as the kind that we take."""
        design, own = self.design, self.spec.reading
        levels = {**design.levels, design.response: self.spec.levels}
        columns = dict(own.columns)
        for name in (*self.variables, design.response):
            if isinstance(name, str):
                column, known = own.column(name), levels.get(name, ())
                kind = column.kind or (
                    "text" if name in design.levels else None if known else "number"
                )
                columns[name] = column._replace(kind=kind, levels=known * (kind == "text"))
        return replace(own, columns=columns)

    def linear(self, dataset: Dataset) -> Linear:
        """One value for each row of `dataset`."""
        notes: dict[str, Bools] = {}
        for name in self.inputs:
            if name not in dataset.columns:
                nearest = suggestion(name, dataset.columns)
                if name == self.offset and name.rstrip("_") == "offset":
                    nearest = (
                        "An offset that was given as a vector must be there under that name. Or "
                        "fit with one written in terms of columns, such as 'log(years)'."
                    )
                raise DataError(
                    f"The new data have no column '{name}', which the model needs. {nearest}"
                )
            notes[f"{name} is missing"] = missing(dataset.column(name))
        lacking = np.logical_or.reduce([np.zeros(dataset.n_rows, dtype=bool), *notes.values()])
        values = {
            variable: self._checked(variable, found, lacking, notes)
            for variable, found in evaluate_all(self.variables, dataset, self.design.learnt).items()
        }
        rows = Columns(self.design, values, np.broadcast_to(0.0, dataset.n_rows))
        width = np.arange(len(self.design.recipes))
        blocks = rows.fold(width, self.shift[:-1], self._of, joined)
        value, se, outside = np.hstack(blocks)
        offset: Any = 0.0 if self.offset is None else values[self.offset]
        value += offset
        void = np.logical_or.reduce([lacking, *notes.values()])
        value[void] = se[void] = np.nan
        notes = {note: where for note, where in notes.items() if where.any()}
        return Linear(value, se, (outside > 0) & ~void, notes, offset)

    def _of(self, block: RowBlock) -> list[Floats]:
        def squared_length(matrix: Floats) -> Floats:
            product = block.values @ matrix
            return np.vecdot(product, product)

        outside = squared_length(self.breaches) > 1
        outside |= squared_length(self.region) > self.farthest * (1 + 1e-7)
        value = block.values @ self.coef + self.shift[-1]
        return [np.array([value, np.sqrt(squared_length(self.spread)), outside])]

    def _checked(
        self, variable: Expression, values: Values, lacking: Bools, notes: dict[str, Bools]
    ) -> Values:
        """A variable in the new rows, adding to `notes` where its value cannot be used."""
        if variable in self.design.levels:
            known = self.design.levels[variable]
            verbatim = (
                isinstance(values, Factor) and self.reading.column(columns_in(variable)[0]).verbatim
            )
            factor = matched(as_factor(values), known, verbatim=verbatim)
            for code, level in enumerate(factor.levels[len(known) :][:20], start=len(known)):
                notes[f"{spell(variable)} has the {UNSEEN} '{level}'"] = factor.codes == code
            notes[f"{spell(variable)} has an {UNSEEN}"] = factor.codes >= len(known) + 20
            return factor
        if isinstance(values, Factor):
            raise DataError(
                f"The model takes '{spell(variable)}' as a number, but in the new data it holds "
                f"text: {listing(values.levels, most=4)}."
            )
        notes[f"{spell(variable)} is not finite"] = ~np.isfinite(values) & ~lacking
        return values
