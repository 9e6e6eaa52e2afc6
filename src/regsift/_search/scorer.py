"""What each move is worth, for every problem in a batch.

A scorer holds the current model of each problem. Its `loss` is the residual sum of squares or the
deviance. A move's `drop` is the loss that it saves, so removals have negative drops.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple, Protocol

import numpy as np

from regsift._arrays import Bools, Floats, Ints
from regsift._linalg.cholesky import cholesky
from regsift._linalg.problems import Problems
from regsift._linalg.qr_sweep import QrSweep
from regsift._linalg.ragged import alike_in_size, padded_positions
from regsift._linalg.sweep import Swept, UpdatedSweep, eliminate
from regsift._stats import criteria
from regsift._stats.tails import log_chi2_tail, log_f_tail


class Entries(NamedTuple):
    """What each of some terms would do if it alone entered a model.

    Attributes:
        df: 0 for a term that cannot enter.
        slope, tolerance: Of its scaled column; NaN unless it has just one, and that can enter.
        separates: Whether it would have no finite estimate.
    """

    drop: Floats
    df: Ints
    slope: Floats
    tolerance: Floats
    separates: Bools


class Scorer(Protocol):
    """`member` is problem × term. `rank` counts coefficients, the intercept among them.

    `resolution` is the least difference between two losses that is not rounding error.
    """

    member: Bools
    n: Floats
    rank: Ints
    resolution: float

    @property
    def loss(self) -> Floats: ...

    def entries(self, terms: Ints) -> Entries:
        """For the first problem, exactly."""

    def moves(self, legal: Bools | None = None) -> tuple[Floats, Ints | None]:
        """Each term's drop and df if it moved. None means 1 df each.

        A term that cannot enter has a drop of -inf, or 0 df. Given `legal`, as problem × side ×
        term, only the best legal drop of each side and df need be exact.
        """

    def joint(self, chosen: Ints, bundles: Ints, legal: Bools | None = None) -> tuple[Floats, Ints]:
        """For some problems, the drop and df if each row of terms (padded with -1) entered.

        `legal` is as in `moves`, with one side.
        """

    def test(self, drop: Floats, df: Any, loss: Any, df_resid: Any) -> tuple[Floats, Floats]:
        """The statistic and log p of moves from models with this loss. A removal has df < 0."""

    def score(self, criterion: criteria.Criterion, loss: Floats, rank: Any) -> Floats:
        """The criterion of models given as problem × anything, in a scale where lowest is best."""

    def move(self, term: Ints, active: Bools | None = None) -> None:
        """Enter or remove one term in each problem, or in those that are `active`."""

    def toggle(self, terms: Bools) -> None:
        """Move several terms in each problem, which all enter or all leave."""

    def retain(self, chosen: Ints) -> None:
        """Go on with only these problems."""


class LeastSquaresScorer:
    """Partial F tests and criteria, read off the swept cross-products.

    A column of a term in the model is left unswept while it is aliased.
    """

    def __init__(self, problems: Problems, starts: Ints, min_tolerance: float = 0.0) -> None:
        self._problems, self._starts, self._min_tolerance = problems, starts, min_tolerance
        self._floor, self.resolution = problems.floor[:-1], problems.floor[-1]
        self._widths = starts[1:] - starts[:-1]
        self._owners = np.repeat(np.arange(len(self._widths)), self._widths)
        self._has_blocks = len(self._widths) < problems.width
        self._may_be_aliased = False
        self._alive = np.arange(len(problems))
        self._variance: Floats | None = None
        self.matrix = self._sweep(problems)
        self.member = np.zeros((len(problems), len(self._widths)), dtype=bool)
        self.n = problems.n
        self.rank = np.full(len(problems), int(problems.intercept))
        self._varies = self.matrix.diagonal > self._floor

    def _sweep(self, problems: Problems) -> Swept:
        """The cheapest form that is accurate enough, with nothing swept yet."""
        return QrSweep(problems) if problems.is_ill_conditioned else UpdatedSweep(problems)

    @property
    def loss(self) -> Floats:
        return np.maximum(self.matrix.rss, self.resolution)

    def entries(self, terms: Ints) -> Entries:
        drops, dfs = with_df(*self.moves())
        df = dfs[0, terms]
        drop, column = np.where(df > 0, drops[0, terms], 0.0), self._starts[terms]
        is_single = (self._widths[terms] == 1) & (df == 1)
        tolerance = np.where(is_single, self.matrix.diagonal[0, column], np.nan)
        slope = self.matrix.response[0, column] / tolerance * (drop > self.resolution)
        return Entries(drop, df, slope, tolerance, np.zeros(len(terms), dtype=bool))

    def retain(self, chosen: Ints) -> None:
        self.matrix.retain(chosen)
        self.member, self.n, self.rank = self.member[chosen], self.n[chosen], self.rank[chosen]
        self._alive, self._varies = self._alive[chosen], self._varies[chosen]

    def copies(self, count: int) -> LeastSquaresScorer:
        """A batch of this many of the first problem, each with its model."""
        other = copy(self)
        other.matrix = copy(self.matrix)
        other.retain(np.zeros(count, dtype=np.intp))
        return other

    def moves(self, legal: Bools | None = None) -> tuple[Floats, Ints | None]:
        diagonal, response = self.matrix.diagonal, self.matrix.response
        real = np.abs(diagonal) > self._floor
        if self._min_tolerance:
            self._bar_intolerable(real)
        if self._has_blocks or self._may_be_aliased:
            return self._term_moves(real, legal)
        drop = response * response
        if np.count_nonzero(real) == real.size:
            return np.divide(drop, diagonal, out=drop), None
        return np.divide(drop, diagonal, out=np.full(drop.shape, -np.inf), where=real), None

    def _term_moves(self, real: Bools, legal: Bools | None) -> tuple[Floats, Ints]:
        """The same, where a term's df may be other than 1. Only `real` columns can move."""
        response, first = self.matrix.response, self._starts[:-1]
        df = real[:, first].astype(np.intp)
        drop = response[:, first] ** 2 / np.where(df, self.matrix.diagonal[:, first], np.inf)
        is_wanted = np.ones(df.shape[1], dtype=bool) if legal is None else legal.any(axis=(0, 1))
        for terms in alike_in_size(self._widths * (is_wanted & (self._widths > 1))):
            index = self._columns_of(terms)
            sign = np.where(self.member[:, terms], -1.0, 1.0)
            usable = real[:, index] & (index >= 0)
            blocks = self.matrix.blocks(index) * (sign[..., None] * usable)[..., None]
            gain, df[:, terms] = eliminate(blocks, response[:, index], self._floor[index])
            drop[:, terms] = sign * gain
        if self._may_be_aliased:
            self._allow_for_aliased(drop, df, is_wanted)
        return drop, df

    def _columns_of(self, terms: Ints) -> Ints:
        """A row for each term, padded with -1."""
        offsets = np.arange(self._widths[terms].max())
        return np.where(
            offsets < self._widths[terms, None], self._starts[terms, None] + offsets, -1
        )

    def _aliased(self) -> Bools:
        return self.member[:, self._owners] & ~self.matrix.swept & self._varies

    def _allow_for_aliased(self, drop: Floats, df: Ints, is_wanted: Bools) -> None:
        """Removing a term costs less, or nothing, where aliased columns would take its place."""
        aliased, matrix = self._aliased(), self.matrix
        self._may_be_aliased = bool(aliased.any() or (self.member & (df == 0)).any())
        if not len(chosen := np.flatnonzero(aliased.any(axis=1))):
            return
        index = padded_positions(aliased[chosen])
        slopes, floor = matrix.rows(chosen, index), self._floor[index]
        slopes *= (index >= 0)[..., None] & (self._owners[index, None] != self._owners)
        least = floor[..., None] * -matrix.diagonal[chosen, None]
        frees = (slopes**2 > least).any(axis=1) & matrix.swept[chosen] & is_wanted[self._owners]
        places, terms = np.logical_or.reduceat(frees, self._starts[:-1], axis=1).nonzero()
        for some in alike_in_size(self._widths[terms]):
            place, term = places[some], terms[some]
            problem, own = chosen[place], self._columns_of(term)
            at = problem[:, None], own
            parts = -matrix.block_of(problem, own), slopes[place[:, None], :, own]
            both = np.concatenate([*parts, matrix.response[at][..., None]], axis=2)
            is_swept = matrix.swept[at] & (own >= 0)
            solved = cholesky(both.transpose(1, 2, 0), np.where(is_swept, 0, np.inf).T)
            cost, rank = _unexplained(solved[:, own.shape[1] :], floor[place].T)
            drop[problem, term] = -cost
            df[problem, term] -= rank

    def _bar_intolerable(self, real: Bools) -> None:
        """Bar a column whose entry would leave any tolerance, its own or another's, too low."""
        diagonal, swept = self.matrix.diagonal, self.matrix.swept
        real &= swept | (diagonal >= self._min_tolerance)
        # Entering j multiplies no VIF by more than 1/tolerance of j, so few need a closer look.
        largest = -diagonal.min(axis=1, keepdims=True)
        suspect = real & ~swept & (largest * self._min_tolerance > diagonal)
        for problem in np.flatnonzero(suspect.any(axis=1)):
            inside, outside = np.flatnonzero(swept[problem]), np.flatnonzero(suspect[problem])
            block = self.matrix.blocks(np.append(inside, outside)[None], np.array([problem]))[0, 0]
            added = block[: len(inside), len(inside) :] ** 2 / diagonal[problem, outside]
            inflation = added - diagonal[problem, inside, None]
            real[problem, outside] = inflation.max(axis=0) * self._min_tolerance <= 1

    def joint(self, chosen: Ints, bundles: Ints, legal: Bools | None = None) -> tuple[Floats, Ints]:
        involved = np.zeros(len(self._widths) + 1, dtype=bool)
        involved[bundles] = True
        involved = np.repeat(involved[:-1], self._widths)
        columns, position = np.flatnonzero(involved), involved.cumsum() - 1
        matrix = self.matrix.blocks(columns[None], chosen)[:, 0]
        response = self.matrix.response[chosen][:, columns]
        floor = np.maximum(self._floor[columns], self._min_tolerance)
        drop = np.empty((len(chosen), len(bundles)))
        df = np.empty(drop.shape, dtype=np.intp)
        # The batch goes last, so that each entry is fetched for all the problems at once.
        both = np.concatenate([matrix, response[..., None]], axis=2).transpose(1, 2, 0).copy()
        for some, own in bundle_columns(self._starts, bundles, len(chosen)):
            index = position[own].T
            blocks = both[index[:, None], np.pad(index, [(0, 1), (0, 0)], constant_values=-1)]
            solved = cholesky(blocks, floor[index, None])
            drop[:, some] = np.einsum("wkb,wkb->bk", solved[:, -1], solved[:, -1])
            df[:, some] = (solved.diagonal() > 0).sum(axis=2).T
        return drop, df

    def test(self, drop: Floats, df: Any, loss: Any, df_resid: Any) -> tuple[Floats, Floats]:
        size, df_term = np.abs(drop), np.abs(df)
        if (known := self._problems.dispersion) is not None:
            return size / known, log_chi2_tail(size / known, df_term)
        residual = np.maximum(loss - np.maximum(drop, 0.0), self.resolution)
        df_error = np.maximum(df_resid - np.maximum(df, 0.0), 1e-9)
        # Where the fit is exact, a drop within rounding of nothing must not look like evidence.
        f = np.where(size > self.resolution, size * df_error / (df_term * residual), 0.0)
        return f, log_f_tail(f, df_term, df_error)

    def score(self, criterion: criteria.Criterion, loss: Floats, rank: Any) -> Floats:
        per_problem = (slice(None), *[None] * (loss.ndim - 1))
        variance = None
        if criterion == "cp":
            if self._variance is None:
                self._variance = full_variances(self._problems)
            variance = self._variance[self._alive][per_problem]
        n, known = self.n[per_problem], self._problems.dispersion
        scale, shift = criteria.linear_form(criterion, np.maximum(rank, 0), n, variance, known)
        return np.log(np.maximum(loss, self.resolution) * scale + shift)

    def move(self, term: Ints, active: Bools | None = None) -> None:
        matrix, at = self.matrix, self.matrix.at(term)
        if active is None and not (self._has_blocks or self._may_be_aliased):
            self.member[at] = entering = ~self.member[at]
            self.rank = self.rank + (2 * entering - 1)
            matrix.pivot(term)
            return
        moving = np.arange(len(self._widths)) == term[:, None]
        self.toggle(moving if active is None else moving & active[:, None])

    def toggle(self, terms: Bools) -> None:
        matrix = self.matrix
        columns = terms[:, self._owners] & (~self.member[:, self._owners] | matrix.swept)
        self.member ^= terms
        matrix.pivot_block(columns, self._floor)
        self._may_be_aliased |= bool((self.member[:, self._owners] & ~matrix.swept).any())
        if (
            self._may_be_aliased
            and (free := self._aliased() & (matrix.diagonal > self._floor)).any()
        ):
            matrix.pivot_block(free, self._floor)
        self.rank = matrix.swept.sum(axis=1) + self._problems.intercept


def _unexplained(columns: Floats, floor: Floats) -> tuple[Floats, Ints]:
    """What the other columns leave of the last one's sum of squares, and their rank.

    The batch is the last axis. Cross-products would have too high a rank, by rounding, so this is
    Gram and Schmidt's method.
    """
    floor = np.maximum(floor, 1e-24 * np.einsum("wab,wab->ab", columns, columns)[:-1].max(axis=0))
    rank = np.zeros(columns.shape[2], dtype=np.intp)
    for j, least in enumerate(floor):
        products = np.einsum("wb,wab->ab", columns[:, j], columns[:, j:])
        if (is_real := products[0] > least).any():
            slopes = products[1:] / np.where(is_real, products[0], np.inf)
            columns[:, j + 1 :] -= columns[:, j, None] * slopes
            rank += is_real
    return np.einsum("wb,wb->b", columns[:, -1], columns[:, -1]), rank


def with_df(drop: Floats, df: Ints | None) -> tuple[Floats, Ints]:
    """What `Scorer.moves` gives, with the df written out: 0 for a term that cannot enter."""
    return drop, np.isfinite(drop).astype(np.intp) if df is None else df


def enter_all(scorer: Scorer, terms: tuple[int, ...] | range) -> None:
    """Put these terms in every problem's model, whether or not they add anything."""
    if len(terms):
        entering = np.zeros(scorer.member.shape, dtype=bool)
        entering[:, terms] = True
        scorer.toggle(entering)


def full_variances(problems: Problems) -> Floats:
    """Each problem's residual variance with every column in."""
    scorer = LeastSquaresScorer(problems, np.array([0, problems.width]))
    enter_all(scorer, (0,))
    return scorer.loss / np.maximum(scorer.n - scorer.rank, 1)


def bundle_columns(starts: Ints, bundles: Ints, problems: int) -> Iterator[tuple[Ints, Ints]]:
    """Groups of bundles of equal width, few enough to work on at once, each with its columns."""
    widths = np.append(np.diff(starts), 0)[bundles]
    total = widths @ np.ones(bundles.shape[1], dtype=np.intp)
    is_simple = bool((widths == 1).all())
    for width in np.flatnonzero(np.bincount(total)).tolist():
        alike = np.flatnonzero(total == width)
        pieces = min(1 + len(alike) * problems * width**2 // 2**19, len(alike))
        for some in np.array_split(alike, pieces):
            first = starts[bundles[some]]
            columns = first if is_simple else _runs(first.ravel(), widths[some].ravel())
            yield some, columns.reshape(-1, width)


def _runs(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), end to end."""
    ends = lengths.cumsum()
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(lengths.sum())
