"""A count whose variance is mean + mean²/θ: negative binomial regression (Lawless 1987)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from regsift._arrays import Floats
from regsift._families.family import LARGEST_ETA
from regsift._families.poisson import Poisson

# From here on, Stirling's series is more exact than a difference of large numbers, and quicker.
_ASYMPTOTIC = 12.0
_BERNOULLI, _ORDERS = (
    np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730]),
    np.arange(2, 13, 2),
)
_SERIES = np.array([_BERNOULLI / (_ORDERS * (_ORDERS - 1)), -_BERNOULLI / _ORDERS, _BERNOULLI]).T


class NegativeBinomial(Poisson):
    """Its `shape` is θ. With none yet, or an infinite one, it is the Poisson."""

    name, adjective = "negative_binomial", "negative binomial"
    is_canonical, has_shape = False, True

    @property
    def _is_poisson(self) -> bool:
        return self.shape is None or (np.ndim(self.shape) == 0 and math.isinf(self.shape))

    @property
    def _alpha(self) -> Any:
        return 0.0 if self._is_poisson else 1 / self.shape

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 + self._alpha * mean)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        if self._is_poisson:
            return super().evaluate(y, eta)
        eta, alpha = np.minimum(eta, LARGEST_ETA), self._alpha
        mean = np.exp(eta)
        seen, expected = alpha * y, alpha * mean
        shrink = 1 / (1 + expected)
        information = mean * shrink
        if self.is_stepping:
            information *= (1 + seen) * shrink
        gap = np.log(y + (y == 0)) - eta
        half = y * gap - (y + self.shape) * (np.log1p(seen) - np.log1p(expected))
        return (y - mean) * shrink, information, half

    def saturated(self, y: Floats) -> Floats:
        limit = super().saturated(y)
        return limit if self._is_poisson else limit - _by_count(y, self.shape)[0]

    def shape_sums(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        theta, mean = self.shape, np.exp(np.minimum(eta, LARGEST_ETA))
        distinct, place = np.unique(y, return_inverse=True)
        tables = np.array(_by_count(distinct, theta))
        if y.size == y.shape[-1]:
            lost, first, second = tables[..., place.ravel()]
        else:
            lost, first, second = np.take_along_axis(tables, place.reshape(1, *y.shape), axis=-1)
        relative = (y - mean) / (theta + mean)
        first = first - np.log1p(mean / theta) - relative
        second = second + relative**2 / (theta + y)
        # These are by θ, and the chain rule turns them into derivatives by 1/θ.
        parts = lost, -(theta**2) * first, theta**3 * (theta * second + 2 * first)
        return np.array([np.vecdot(part, weights) for part in parts])

    def information_slope(self, eta: Floats) -> Floats:
        return 1 / (1 + self._alpha * self.mean(eta))

    def draw(self, mean: Floats, random: Generator) -> Floats:
        rate = 1 if self._is_poisson else random.gamma(self.shape, self._alpha, mean.shape)
        return random.poisson(mean * rate)

    def case_limits(
        self, mean: Floats, se: Floats, level: float, dispersion: Any, df: float
    ) -> tuple[Floats, Floats]:
        return super().case_limits(mean, se, level, 1 + mean * self._alpha * (1 + se**2), df)

    def latent_variance(self, mean: float) -> float:
        return math.log1p(1 / mean + self._alpha)


def _by_count(y: Floats, theta: Any) -> tuple[Floats, Floats, Floats]:
    """The parts of `shape_sums` that do not depend on the mean, written to keep a large θ exact."""
    theta = np.asarray(theta)[(None,) * (y.ndim - np.ndim(theta))]
    (lost, first, second), growth = _stirling(theta + y) - _stirling(theta), np.log1p(y / theta)
    return growth / 2 - lost, first + growth, second


def _stirling(z: Floats) -> Floats:
    """log Γ(z) less Stirling's formula, ψ(z) - log z, and ψ'(z) - 1/z."""
    r = 1 / np.maximum(z, _ASYMPTOTIC)
    lost, first, second = np.polynomial.polynomial.polyval(square := r * r, _SERIES)
    found = np.array([r * lost, square * first - r / 2, square * (0.5 + r * second)])
    log = np.log(small := z[is_small := z < _ASYMPTOTIC])
    found[:, is_small] = (
        special.gammaln(small) - (small - 0.5) * log + small - math.log(2 * math.pi) / 2,
        special.digamma(small) - log,
        special.zeta(2, small) - 1 / small,
    )
    return found
