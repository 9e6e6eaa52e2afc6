"""How predictions compare with what happened in new rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from regsift._arrays import Floats
from regsift._model.calibration import Outcomes
from regsift._model.predictor import Linear, Predictor
from regsift._report.document import Fact, Facts, Finding
from regsift._stats.tails import t_multiplier
from regsift._wording import count, number

_REMEDY = "See what differs about the new rows, or refit with them included."


class Confirmation(NamedTuple):
    """Sums over new rows whose response is known. They merge, so batches can be scored apart.

    `baseline` is the squared error of predicting the mean of the original data for every row, and
    `variance` the squared error that the model expects of itself.
    """

    n: int
    inside: int
    error: float
    squared_error: float
    baseline: float
    variance: float

    def merged(self, other: Confirmation) -> Confirmation:
        return Confirmation._make(mine + theirs for mine, theirs in zip(self, other, strict=True))

    @property
    def rmse(self) -> float:
        return math.sqrt(self.squared_error / self.n)

    @property
    def r2(self) -> float:
        return 1 - self.squared_error / self.baseline if self.baseline else math.nan

    def to_dict(self) -> dict[str, float]:
        figures = {"bias": self.error / self.n, "rmse": self.rmse, "r2": self.r2}
        return {"n": self.n, "inside": self.inside, **figures}

    def facts(self) -> Facts:
        return Facts(
            [
                Fact("New rows with a response", self.n, "integer"),
                Fact("Within their intervals", self.inside / self.n, "percent"),
                Fact("Typical error (RMSE)", self.rmse),
                Fact("Mean error", self.error / self.n),
                Fact("R² on new rows", self.r2, "fraction"),
            ]
        )

    def finding(self, level: float) -> Finding:
        """Whether so many misses are more than the intervals' level allows."""
        seen = (
            f"{self.inside:,} of {count(self.n, 'new row')} fell within their "
            f"{100 * level:g}% prediction intervals."
        )
        sigma = math.sqrt(self.variance / self.n)
        error = f"The typical error was {number(self.rmse, 3)}; {number(sigma, 3)} was expected."
        if _too_many_misses(self.inside, self.n, level):
            return Finding("problem", f"The model is not confirmed: {seen}", error, _REMEDY)
        return Finding("good", seen, error + (" So few rows prove little." if self.n < 10 else ""))


class GeneralisedConfirmation(NamedTuple):
    """As `Confirmation`, for a logistic or count model.

    Attributes:
        outcomes: The rows, merged where their linear predictors agree to four decimals.
        baseline: The deviance of the original data's model with no terms.
        squared_gain: The sum of squares of each row's part in `baseline - deviance`.
        variance, drift: What chance, and at most what error in the model, adds to the total.
        inside: For counts, how many fell within their prediction intervals.
    """

    outcomes: Outcomes
    n: int
    observed: float
    expected: float
    deviance: float
    baseline: float
    squared_gain: float
    variance: float
    drift: float
    squared_error: float
    inside: int

    @classmethod
    def of(
        cls, predictor: Predictor, linear: Linear, y: Floats, inside: int, trials: Floats | None
    ) -> GeneralisedConfirmation:
        """From rows that all have a prediction and a response: with `trials`, a share of them."""
        family, ones = predictor.spec.family, np.ones(len(y))
        mean, half = family.mean(linear.value), family.half_deviance(y, linear.value)
        plain = family.half_deviance(y, family.link(predictor.mean) + linear.offset * ones)
        trials = ones if trials is None else trials
        parts = [y, mean, 2 * half, 2 * plain, 4 * trials * (plain - half) ** 2]
        parts.append(family.variance(mean) * (1 + (trials - 1) * (predictor.dispersion - 1)))
        parts.append(family.slope(linear.value) * linear.se)
        outcomes = Outcomes(family, y, linear.value, trials, ones)
        sums = [*(np.array(parts) @ trials).tolist(), outcomes.squared_error()]
        return cls._make([outcomes.merged(), len(y), *sums, inside])

    @property
    def _cases(self) -> float:
        return float(self.outcomes.weights.sum())

    def merged(self, other: GeneralisedConfirmation) -> GeneralisedConfirmation:
        sums = (mine + theirs for mine, theirs in zip(self[1:], other[1:], strict=True))
        return GeneralisedConfirmation._make([self.outcomes.merged(other.outcomes), *sums])

    @property
    def _is_count(self) -> bool:
        return not self.outcomes.family.is_yes_no

    @property
    def r2(self) -> float:
        """The share of the baseline's deviance that the model removes."""
        return 1 - self.deviance / self.baseline if self.baseline else math.nan

    def to_dict(self) -> dict[str, float]:
        figures = {
            key: getattr(self, key) for key in ("n", "observed", "expected", "deviance", "r2")
        }
        if self._is_count:
            return {**figures, "inside": self.inside}
        return {**figures, "auc": self.outcomes.auc(), "brier": self.squared_error / self._cases}

    def facts(self) -> Facts:
        what = "Total" if self._is_count else "Events"
        own = [Fact("Within their intervals", self.inside / self.n, "percent")]
        if not self._is_count:
            own = [Fact("AUC", self.outcomes.auc(), "fraction")]
            own.append(Fact("Brier score", self.squared_error / self._cases, "fraction"))
        return Facts(
            [
                Fact("New rows with a response", self.n, "integer"),
                Fact(f"{what} observed", self.observed, "integer"),
                Fact(f"{what} expected", self.expected),
                *own,
                Fact("Deviance explained", self.r2, "fraction"),
            ]
        )

    def finding(self, level: float) -> Finding:
        """Whether the total, the fit or the intervals are materially worse than chance allows."""
        total = (
            f"a total of {self.observed:,.0f}" if self._is_count else count(self.observed, "event")
        )
        expected = number(self.expected, 3)
        seen = f"{count(self.n, 'new row')} had {total}, where the model expected {expected}."
        gap, critical = abs(self.observed - self.expected), t_multiplier(0.99, math.inf)
        scale = self.expected if self._is_count else min(self.expected, self._cases - self.expected)
        fault = ""
        if gap > max(scale / 10, 0.5 + critical * math.sqrt(self.variance + self.drift**2)):
            fault = seen
        elif self.r2 < -0.02 and self.deviance - self.baseline > critical * self.squared_gain**0.5:
            fault = "it predicts the new rows worse than a model with no terms does."
        elif self._is_count and _too_many_misses(self.inside, self.n, level):
            fault = f"only {self.inside:,} of {self.n:,} counts fell within their intervals."
        if fault:
            return Finding("problem", f"The model is not confirmed: {fault}", remedy=_REMEDY)
        return Finding("good", seen, "So few rows prove little." if self.n < 50 else "")


def _too_many_misses(inside: int, n: int, level: float) -> bool:
    """Whether intervals missed materially more often than their level allows (binomial, at 1%)."""
    return inside / n < level - (1 - level) / 2 and special.bdtr(inside, n, level) < 0.01
