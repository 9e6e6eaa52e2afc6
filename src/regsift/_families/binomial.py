"""A yes/no response, as 0 or 1: logistic regression."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from regsift._arrays import Floats
from regsift._families.family import LARGEST_ETA, Family
from regsift._wording import listing, option
from regsift.errors import DataError


class Binomial(Family):
    name, adjective = "binomial", "logistic"
    is_canonical = is_yes_no = takes_levels = True
    ratio = ("odds_ratio", "Odds ratio")

    def link(self, mean: Any) -> Any:
        return special.logit(mean)

    def mean(self, eta: Any) -> Any:
        return special.expit(eta)

    def slope(self, eta: Floats) -> Floats:
        return special.expit(eta) * special.expit(-eta)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def half_deviance(self, y: Floats, eta: Floats) -> Floats:
        return self.evaluate(y, eta)[2]

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        # Working from the odds against what happened keeps every digit of a tiny residual.
        sign = 1 - 2 * y
        against = sign * eta
        odds = np.exp(np.minimum(against, LARGEST_ETA))
        right = 1 / (total := 1 + odds)
        wrong = odds * right
        # log1p(odds) in half the time: the logarithm of the sum, and what its rounding lost.
        odds -= total - 1
        odds *= right
        odds += np.log(total)
        return -sign * wrong, wrong * right, np.maximum(odds, against)

    def score(self, y: Floats, eta: Floats) -> Floats:
        sign = 2 * y - 1
        odds = np.multiply(sign, eta)
        np.exp(np.minimum(odds, LARGEST_ETA, out=odds), out=odds)
        return np.divide(sign, np.add(odds, 1, out=odds), out=odds)

    def saturated(self, y: Floats) -> Floats:
        return np.zeros_like(y)

    def guess(self, y: Floats) -> Floats:
        return 2 * y - 1

    def draw(self, mean: Floats, random: Generator) -> Floats:
        return random.random(mean.shape) < mean

    def left_side(self, response: str, event: str | None) -> str:
        return f"logit P({response} = {event})"

    def information_slope(self, eta: Floats) -> Floats:
        return -np.tanh(eta / 2)

    def levels_of(self, name: str, known: Floats) -> tuple[str, ...]:
        """Of two numbers, such as 1 and 2, the larger is the event."""
        if np.all((known == 0) | (known == 1)):
            return "0", "1"
        distinct = np.unique(known[np.isfinite(known)]).astype(float)
        levels = tuple(repr(value + 0.0).removesuffix(".0") for value in distinct[:5].tolist())
        if len(distinct) > 2 or np.any((distinct > 0) & (distinct < 1)):
            raise DataError(
                f"{option('family', self.name)} needs a yes/no response, but '{name}' has the "
                f"values {listing(levels[:4])}{', among others' * (len(levels) > 4)}. For events "
                f"out of trials, name the column of trials in {option('trials')}."
            )
        return levels

    def start(self, mean: float, slopes: Floats, unexplained: float) -> Floats | None:
        """Fisher's discriminant, unless the classes lie so far apart that it would overshoot."""
        if unexplained <= 0.2:
            return None
        distance = (1 / unexplained - 1) / (mean * (1 - mean))
        return np.append(self.link(mean) + (mean - 0.5) * distance, slopes)

    def latent_variance(self, mean: float) -> float:
        """That of the logistic distribution."""
        return math.pi**2 / 3

    def most_deviance(self, n: float) -> float:
        """A separated fit is certain of itself, but no n rows support odds beyond about 2n to 1."""
        return 2 * math.log(2 * n)
