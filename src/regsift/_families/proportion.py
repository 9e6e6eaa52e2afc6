"""Events out of trials. The response is their share, and its precision the number of trials."""

from __future__ import annotations

import numpy as np
from scipy import special

from regsift._arrays import Floats
from regsift._families.binomial import Binomial
from regsift._families.family import Family

_FEW_TRIALS, _UNBOUNDED_SE = 100, 30.0


class Proportion(Binomial):
    can_be_overdispersed, takes_levels = True, False
    overdispersion_words = ("proportions", "binomial", "")

    def score(self, y: Floats, eta: Floats) -> Floats:
        return self.evaluate(y, eta)[0]

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        yes, no = special.expit(eta), special.expit(-eta)
        loss = np.log1p(np.exp(-np.abs(eta))) + np.where(eta > 0, 1 - y, -y) * eta
        return y * no - (1 - y) * yes, yes * no, loss + self.saturated(y)

    def saturated(self, y: Floats) -> Floats:
        return special.xlogy(y, y) + special.xlogy(1 - y, 1 - y)

    def saturated_total(self, y: Floats, weights: Floats, counts: Floats) -> float:
        """With the binomial coefficients, as R has it."""
        trials = weights / counts
        ways = -np.log1p(trials) - special.betaln(trials * y + 1, trials * (1 - y) + 1)
        return float(self.saturated(y) @ weights + ways @ counts)

    def left_side(self, response: str, event: str | None) -> str:
        return f"logit P({response})"

    def overdispersion_score(
        self, y: Floats, eta: Floats, precision: Floats
    ) -> tuple[Floats, Floats]:
        """The correlation of each pair of a row's trials, summed."""
        mean, variance = self.mean(eta), self.slope(eta) + 1e-300
        alone = precision * (y * (1 - mean) ** 2 + (1 - y) * mean**2)
        return ((precision * (y - mean)) ** 2 - alone) / variance, 2 * precision * (precision - 1)

    def levels_of(self, name: str, known: Floats) -> tuple[str, ...]:
        return ()

    start = Family.start

    def trial_limits(
        self, mean: Floats, se: Floats, level: float, correlation: float, trials: Floats
    ) -> tuple[Floats, Floats]:
        """Of a beta-binomial, whose beta also has the error of the mean."""
        mean = np.clip(mean, 1e-12, 1 - 1e-12)
        related = np.clip(correlation + mean * (1 - mean) * se**2, 1e-7, 1 - 1e-7)
        tails = np.array([[1 - level], [1 + level]]) / 2
        # For many trials, a beta with the same variance is as good, once rounded outwards.
        size = 1 / (related + (1 - related) / trials) - 1 + 1e-9
        events = trials * special.betaincinv(mean * size, (1 - mean) * size, tails)
        events = np.array([np.floor(events[0]), np.ceil(events[1])])
        for count in np.unique(trials[trials <= _FEW_TRIALS]).tolist():
            rows, k = np.flatnonzero(trials == count), np.arange(count + 1)
            a, b = (v[rows, None] * (1 / related[rows, None] - 1) for v in (mean, 1 - mean))
            ways = -np.log1p(count) - special.betaln(k + 1, count - k + 1)
            chance = np.exp(ways + special.betaln(k + a, count - k + b) - special.betaln(a, b))
            events[:, rows] = np.sum(chance.cumsum(axis=1) < tails[..., None], axis=2)
        events[:, se > _UNBOUNDED_SE] = np.outer([0, 1], trials[se > _UNBOUNDED_SE])
        low, high = np.where(np.isnan(mean), np.nan, events / trials)
        return low, high
