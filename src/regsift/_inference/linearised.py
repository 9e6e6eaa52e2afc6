"""From a fit to the rows that its search is rerun on, whatever its family, size and source.

A logistic or count model is rerun on the weighted least-squares problem that approximates it. Up to
a few thousand cases are held. More come to a few rows for each group, or to the sandwich's meat.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from regsift._arrays import Floats, Ints
from regsift._covariance import ESTIMATORS
from regsift._glm.problems import GlmProblems
from regsift._inference.related import Neighbours
from regsift._inference.spread import ByGroup, ByRow, BySandwich, Spread
from regsift._inference.working import RerunRows
from regsift._linalg.cholesky import whitener
from regsift._linalg.problems import Problems
from regsift._linalg.resamples import coordinates, in_coordinates
from regsift._linalg.residuals import FULL_LEVERAGE, cases
from regsift._linalg.rows import RowBlock, joined
from regsift._linalg.solve import Solution, solve
from regsift._linalg.tolerances import ALIASED
from regsift._linalg.triangular import square_root, symmetric_root
from regsift._model.fit import Fit
from regsift._search.batches import fit_models, glm_problems_of

MOST_HELD = 5_000
"""The most cases that are held, unless they come to no more than `_MOST_CELLS`."""
_MOST_CELLS = 1_000_000
_FEW_GROUPS = 50


class _Held(NamedTuple):
    """[1, columns, response] × case. `source` says which of the sample's rows each case is."""

    values: Floats
    weights: Floats
    source: Ints
    groups: Ints | None = None
    time: Floats | None = None

    def take(self, order: Ints) -> _Held:
        return _Held._make(None if part is None else part[..., order] for part in self)


class Linearised:
    """The rows of all a fit's candidates. With `in_time`, neighbours in time may be related."""

    def __init__(self, fit: Fit, *, in_time: bool = False) -> None:
        self._fit, self._sample, self._in_time = fit, fit.sample, in_time
        self._template = Problems.of(fit.sample.summary)
        self._has_groups = "groups" in fit.sample.roles
        self._rows: dict[tuple[int, ...], RerunRows] = {}

    @cached_property
    def is_held(self) -> bool:
        """Whether each case is at hand. Cases that a frequency counts must be whole."""
        summary, counts = self._sample.summary, getattr(self._sample.columns, "counts", None)
        if summary.rows is None:
            return False
        if summary.is_saturated:
            return True
        is_few = summary.n <= max(MOST_HELD, _MOST_CELLS // (summary.width + 20))
        return is_few and not summary.n % 1 and (counts is None or not np.any(counts % 1))

    @property
    def null_method(self) -> str:
        """How the null responses are made, in words."""
        rows = self.rows_at(self._fit.chosen)
        if rows.simulate:
            return "a parametric bootstrap of the fitted probabilities"
        if isinstance(rows.spread, BySandwich):
            return "normal scores with the sandwich's covariance"
        if rows.spread is None:
            return "normal errors"
        unit = "group" if self._has_groups else "frequency" if self._in_time else "row"
        return f"a wild bootstrap of the residuals, by {unit}"

    def rows_at(self, terms: Sequence[int]) -> RerunRows:
        """About the fit of these terms. Many rows are linearised just once, at the chosen model."""
        is_fixed = self._sample.family.is_linear or not self.is_held
        if (key := () if is_fixed else tuple(terms)) not in self._rows:
            self._rows[key] = self._from_cases(self._held, key) if self.is_held else self._reduced()
        return self._rows[key]

    @property
    def neighbours(self) -> Neighbours:
        """How the fit's residuals follow one another, in the order of the table."""
        return self._neighbours if self.is_held else self._meat[1]

    @cached_property
    def _gathered(self) -> _Held:
        summary = self._sample.summary
        assert summary.rows is not None
        shift = summary.means * summary.intercept
        blocks = summary.rows.fold(np.arange(summary.width + 1), shift, _copied, joined)
        values, weights, counts, groups, time = (
            None if parts[0] is None else np.concatenate(parts)
            for parts in zip(*blocks, strict=True)
        )
        assert values is not None
        weights = np.ones(len(values)) if weights is None else weights
        held = _Held(values.T, weights, np.arange(len(values)), groups, time)
        if counts is None:
            return held
        repeats = np.maximum(np.rint(counts), 1).astype(np.intp)
        return held._replace(weights=weights / repeats).take(held.source.repeat(repeats))

    @cached_property
    def _residual(self) -> Floats:
        """Of the chosen model, for each case gathered."""
        rows = self._scaled(self._weighted(self._gathered, self._fit.chosen)[0], None)
        basis = rows.basis_of(self._fit.chosen)
        return rows.y - rows.y @ basis.T @ basis

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours.of(self._residual[np.unique(self._gathered.source, return_index=True)[1]])

    @cached_property
    def _held(self) -> _Held:
        held = self._gathered
        order = _canonical(held.values, self._residual, held.groups)
        if self._in_time:
            assert held.time is not None
            order = order[np.argsort(held.time[order], kind="stable")]
        return held.take(order)

    @cached_property
    def _likelihood(self) -> GlmProblems:
        return glm_problems_of(self._sample)

    def _weighted(self, held: _Held, terms: Sequence[int]) -> tuple[Floats, Floats | None]:
        """The weighted values, with the working response; and the means, unless it is linear."""
        family = self._sample.family
        if family.is_linear:
            return held.values * np.sqrt(held.weights), None
        problems, starts = self._likelihood, self._sample.design.starts
        coef = fit_models(problems, starts, np.isin(np.arange(len(starts) - 1), terms)[None]).coef
        eta, own = problems.linear(coef)[0, held.source], (coef @ problems.x[:-1])[0, held.source]
        score, information, _ = family.evaluate(problems.y[0, held.source], eta)
        information = np.maximum(information, 1e-30)
        values = np.vstack([held.values[:-1], own + score / information])
        return values * np.sqrt(held.weights * information), family.mean(eta)

    def _from_cases(self, held: _Held, terms: Sequence[int]) -> RerunRows:
        (values, mean), family = self._weighted(held, terms), self._sample.family
        if held.groups is not None:
            return self._scaled(values, ByGroup(_run_lengths(held.groups)))
        if self._in_time:
            from scipy.fft import dct

            # The cosine transform of a stationary series has all but independent terms.
            return self._scaled(dct(values, norm="ortho"), ByRow())
        if self._sample.is_small_experiment:
            return self._scaled(values, None)
        if mean is None or family.can_be_overdispersed or "weights" in self._sample.roles:
            return self._scaled(values, ByRow(), may_be_skewed=mean is None)
        return self._scaled(values, None, mean=mean)

    def _scaled(
        self,
        values: Floats,
        spread: Spread | None,
        *,
        mean: Floats | None = None,
        may_be_skewed: bool = False,
    ) -> RerunRows:
        """From weighted [1, columns, response] × row. With `mean`, outcomes are simulated."""
        sample, family = self._sample, self._sample.family
        constant = values[: int(sample.summary.intercept)] / np.linalg.norm(values[0])
        centred = np.ascontiguousarray(values[1:] - values[1:] @ constant.T @ constant)
        squares = np.vecdot(centred, centred)
        # Under separation, a column's rows may be left with no weight.
        usual = sample.summary.scale**2 * (values[0] @ values[0]) / sample.summary.weight
        varies = np.append((sample.summary.varies & (squares > ALIASED * usual))[:-1], True)
        lengths = np.sqrt(np.where(varies & (squares > 0), squares, np.inf))
        centred /= lengths[:, None]

        def simulate(count: int, random: Generator) -> Floats:
            assert mean is not None
            drawn = family.draw(np.broadcast_to(mean, (count, len(mean))), random)
            return (drawn - mean) / (np.sqrt(family.variance(mean) + 1e-30) * lengths[-1])

        return RerunRows(
            centred[:-1],
            centred[-1],
            constant,
            sample.design.starts,
            self._template,
            spread,
            None if family.is_linear else float(lengths[-1] ** -2),
            None if mean is None else simulate,
            may_be_skewed,
        )

    def _reduced(self) -> RerunRows:
        summary, spread = self._fit.summary, None
        if self._has_groups and (rows := self._by_group()) is not None:
            return rows
        root = summary.root
        if summary.rows is not None:
            meat = self._meat[0] / summary.tss
            spread = BySandwich(symmetric_root(meat), float(root[-1, -1]))
        return RerunRows(
            root[:, :-1].T,
            root[:, -1],
            np.empty((0, len(root))),
            self._sample.design.starts,
            self._template,
            spread,
            None if self._sample.family.is_linear else 1 / summary.tss,
        )

    def _by_group(self) -> RerunRows | None:
        """If the groups are few, each is stood in for by rows with its own cross-products."""
        summary = self._fit.summary
        most = max(_FEW_GROUPS, MOST_HELD // (summary.width + 2))
        assert summary.rows is not None
        shift, basis = coordinates(summary)
        part = partial(_group_sums, scale=summary.scale, basis=basis, most=most)
        merge = partial(_merged_groups, most=most)
        sums = summary.rows.fold(np.arange(summary.width + 1), shift, part, merge)
        if not sums:
            return None
        roots = square_root(np.array([*sums.values()]))
        columns = roots[..., 1:] if basis is None else roots[..., 1:] @ summary.root
        values = (
            np.dstack([roots[..., :1], columns * summary.scale]).reshape(-1, summary.width + 2).T
        )
        groups = np.arange(len(roots)).repeat(roots.shape[1])
        rows = self._scaled(values, None)
        model = rows.basis_of(self._fit.chosen)
        order = _canonical(values, rows.y - rows.y @ model.T @ model, groups)
        return self._scaled(values[:, order], ByGroup(_run_lengths(groups[order])))

    @cached_property
    def _meat(self) -> tuple[Floats, Neighbours]:
        """The covariance of the scores along the summary's root, from the fit's residuals."""
        fit, summary = self._fit, self._fit.summary
        if summary.rows is None:
            return np.empty(0), Neighbours.of(np.empty(0))
        shift, basis = coordinates(summary)
        solution, everything = fit.solution, np.arange(summary.width + 1)
        if self._has_groups or self._in_time:
            return self._dependent_meat(), Neighbours.of(np.empty(0))
        gap = np.append(0, shift[[*solution.columns, -1]] - solution.shift)
        part = partial(_scores, solution=solution, gap=gap, scale=summary.scale, basis=basis)
        meat, neighbours = summary.rows.fold(everything, shift, part, _merged_scores)
        if basis is None:
            kept, scale = summary.full.kept, summary.scale[summary.full.kept, None]
            inverse = summary.full.inverse / scale
            return inverse.T @ meat[np.ix_(1 + kept, 1 + kept)] @ inverse, neighbours
        return meat[1:-1, 1:-1], neighbours

    def _dependent_meat(self) -> Floats:
        """The estimator's own, for all the columns with the coefficients of the fit."""
        fit, summary = self._fit, self._fit.summary
        whole, own = solve(summary, np.arange(summary.width)), fit.solution
        slopes = np.zeros(summary.width)
        slopes[own.columns] = own.coef[1:]
        # A chosen column that is aliased among all the candidates acts through those that are not.
        slopes = summary.full.inverse @ (summary.root[:-1, :-1] @ (slopes * summary.scale[:-1]))
        slopes /= summary.scale[whole.columns]
        means = summary.means - whole.shift[-1] * (np.arange(summary.width + 1) == summary.width)
        centre = means[-1] - (means[whole.columns] - whole.shift[:-1]) @ slopes
        whole = whole._replace(coef=np.append(centre * summary.intercept, slopes))
        regression = fit.regression._replace(
            rows=summary.rows, solution=whole, response=summary.width
        )
        root = ESTIMATORS["CR1" if self._has_groups else "HAC"].covariance(regression).root
        return np.asarray(root)[1:] @ np.asarray(root)[1:].T


def _scores(
    block: RowBlock, solution: Solution, gap: Floats, scale: Floats, basis: Floats | None
) -> tuple[Floats, Neighbours]:
    """HC2's meat for all columns. A row that is fitted exactly counts with its whole response."""
    own = block.values[:, [0, *(1 + solution.columns), -1]]
    own += gap
    rows = cases(block._replace(values=own), solution)
    is_exact = rows.leverage >= FULL_LEVERAGE
    errors = rows.residual / np.sqrt(np.where(is_exact, 1, 1 - rows.leverage))
    errors[is_exact] = block.values[is_exact, -1]
    scores = block.values if basis is None else in_coordinates(block.values, scale, basis)
    scores *= (errors * rows.weight * np.sqrt(rows.counts))[:, None]
    return scores.T @ scores, Neighbours.of(rows.residual * np.sqrt(rows.weight))


def _merged_scores(
    first: tuple[Floats, Neighbours], second: tuple[Floats, Neighbours]
) -> tuple[Floats, Neighbours]:
    return first[0] + second[0], first[1].merged(second[1])


def _copied(block: RowBlock) -> list[RowBlock]:
    return [block._replace(values=block.values.copy())]


def _canonical(values: Floats, residual: Floats, groups: Ints | None) -> Ints:
    """An order of the rows that no shuffle, unit or reference level changes: by size of residual.

    Ties go by leverage. Groups stay together, and those of equal size follow one another.
    """
    unit = np.arange(len(residual)) if groups is None else np.unique(groups, return_inverse=True)[1]
    size = np.sqrt(np.bincount(unit, residual**2)).round(10)
    keys = [size]
    if len(np.unique(size)) < len(size) and len(values) <= len(residual):
        positions = whitener(values[:-1] @ values[:-1].T) @ values[:-1]
        keys.insert(0, np.bincount(unit, np.sum(positions**2, axis=0)).round(6))
    return np.lexsort([unit, *(key[unit] for key in (*keys, np.bincount(unit)))])


def _run_lengths(keys: Ints) -> Ints:
    return np.diff(np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True]))


def _group_sums(
    block: RowBlock, scale: Floats, basis: Floats | None, most: int
) -> dict[int, Floats]:
    """Each group's cross-products, or none at all if there are over `most` groups."""
    assert block.groups is not None
    order = np.argsort(block.groups, kind="stable")
    keys, starts = np.unique(block.groups[order], return_index=True)
    if len(keys) > most:
        return {}
    runs = np.split(in_coordinates(block.weighted(), scale, basis)[order], starts[1:])
    return {key: run.T @ run for key, run in zip(keys.tolist(), runs, strict=True)}


def _merged_groups(
    first: dict[int, Floats], second: dict[int, Floats], most: int
) -> dict[int, Floats]:
    if not first or not second or len(first.keys() | second.keys()) > most:
        return {}
    return first | {key: sums + first.get(key, 0) for key, sums in second.items()}
