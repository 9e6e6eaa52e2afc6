"""Estimates with their covariance: what every test and interval reads."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._stats.tails import f_quantile, f_tail, t_multiplier, two_sided_p


@dataclass(frozen=True, eq=False)
class Covariance:
    """That of a fit's effects: its coefficients in coordinates where X'WX is the identity.

    Attributes:
        root: A matrix whose product with its transpose is the covariance, or else the one
            standard deviation that all effects have.
        df: That of a t ratio, or infinity for a z.
        groups, lag: The number of groups, or the longest lag, that it allows for.
    """

    root: Floats | float
    df: float
    groups: int | None = None
    lag: int | None = None

    @property
    def unseen(self) -> Floats | None:
        """Directions, as columns, whose variance it misses because single groups determine them."""
        return None

    def root_of(self, directions: Floats) -> Floats:
        """The same for the combinations of effects in each row of `directions`."""
        return directions @ self.root if np.ndim(self.root) else directions * self.root

    def joint_root(self, basis: Floats) -> Floats:
        """What a joint test of these orthonormal directions takes for their `root_of`."""
        return self.root_of(basis)

    def df_of(self, directions: Floats) -> Any:
        """The df of each combination's t ratio, or one for all."""
        return self.df

    def reference(self, basis: Floats) -> tuple[float, float]:
        """For a joint test of these orthonormal directions: a factor for its F, and its df."""
        return 1.0, self.df


class WaldTest(NamedTuple):
    """With infinite `df_resid`, `df` times `f` is chi-square."""

    f: float
    df: int
    df_resid: float

    @property
    def p(self) -> float:
        return float(f_tail(self.f, self.df, self.df_resid))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each value is the combination of a fit's effects in its row of `directions`.

    A value of NaN has no finite estimate.
    """

    values: Floats
    directions: Floats
    covariance: Covariance

    @cached_property
    def root(self) -> Floats:
        """L, such that LL' is the covariance matrix of the values."""
        return self.covariance.root_of(self.directions)

    @cached_property
    def errors(self) -> Floats:
        return np.where(np.isnan(self.values), np.nan, np.sqrt(np.vecdot(self.root, self.root)))

    @cached_property
    def df(self) -> Any:
        return self.covariance.df_of(self.directions)

    @property
    def statistic(self) -> str:
        """The name of an estimate over its standard error."""
        return "z" if math.isinf(self.covariance.df) else "t"

    @cached_property
    def t(self) -> Floats:
        """An exact fit has no error to test against, and nor has an estimate with no df."""
        return self.values / np.where((self.errors > 0) & (self.df > 0), self.errors, np.nan)

    @cached_property
    def p(self) -> Floats:
        return two_sided_p(self.t, self.df)

    def interval(self, level: float, dimensions: int | None = None) -> tuple[Floats, Floats]:
        """With `dimensions`, by Scheffé's rule: at once for all combinations of that many."""
        critical = t_multiplier(level, self.df)
        if dimensions is not None:
            dimensions = max(dimensions, 1)
            critical = np.sqrt(dimensions * f_quantile(level, dimensions, self.df))
        return self.values - critical * self.errors, self.values + critical * self.errors

    def combined(self, weights: Floats, less: Floats | float = 0.0) -> Estimates:
        """The combination of the values in each row of `weights`, less a constant."""
        values = weights @ np.nan_to_num(self.values) - less
        return Estimates(values, weights @ self.directions, self.covariance)

    def wald(self) -> WaldTest | None:
        """The test that all values are zero, or None if they are tied so that they cannot be."""
        lengths = np.linalg.norm(self.directions, axis=1)
        left, sizes, basis = np.linalg.svd(self.directions / lengths[:, None], full_matrices=False)
        is_real, values = sizes > 1e-12 * sizes[0], self.values / lengths
        left, basis = left[:, is_real], basis[is_real]
        scale = np.abs(values).max() + (self.errors / lengths).max()
        is_tied = len(basis) < len(values)
        if is_tied and not np.allclose(left @ (values @ left), values, atol=1e-6 * scale):
            return None
        root, effects = self.covariance.joint_root(basis), values @ left / sizes[is_real]
        standard, _, rank, _ = np.linalg.lstsq(root, effects, rcond=1e-10)
        if rank < len(basis):
            return WaldTest(math.nan, len(basis), self.covariance.df)
        factor, df_resid = self.covariance.reference(basis)
        return WaldTest(factor * float(standard @ standard) / len(basis), len(basis), df_resid)
