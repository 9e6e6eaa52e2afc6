"""What a family must say about its response (McCullagh and Nelder 1989).

`eta` is the linear predictor, and every figure is that of one case of unit weight.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from regsift._arrays import Floats

LARGEST_ETA = 300.0
"""Beyond this, squares of exp(eta) would overflow."""


@dataclass(frozen=True)
class Family(ABC):
    """A link, a variance and a deviance, a way to simulate, and the words for its figures.

    Attributes:
        shape: Where it `has_shape`, the value at which it is held: one, or model × 1.
        is_stepping: Whether `evaluate` may give the observed information, for Newton's method.
    """

    shape: Any = None
    is_stepping: bool = False

    name: ClassVar[str]
    adjective: ClassVar[str]
    """As in "logistic regression"."""

    is_linear: ClassVar[bool] = False
    """Whether one least-squares solve is the fit, so that cross-products answer everything."""

    is_canonical: ClassVar[bool] = False
    """Whether the link is the canonical one, which lets a search bound a move without a refit."""

    is_yes_no: ClassVar[bool] = False
    """Whether the mean is the probability of an event."""

    takes_levels: ClassVar[bool] = False
    """Whether a response of two categories may stand as 0 and 1."""

    can_be_overdispersed: ClassVar[bool] = False
    """Whether responses may vary more than `variance` says, which fixes their dispersion at 1."""

    has_shape: ClassVar[bool] = False
    """Whether the variance has a parameter that each model estimates, and that may be infinite."""

    overdispersion_words: ClassVar[tuple[str, str, str]] = ("responses", "model", "")
    """What varies too much, whose variance it exceeds, and any family that would allow for it."""

    r2_label: ClassVar[str] = "McFadden R²"
    loss_name: ClassVar[str] = "uncertainty (deviance)"
    ratio: ClassVar[tuple[str, str]] = ("ratio", "exp(Coefficient)")
    """The key and label of exp(coefficient)."""

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """The linear predictor that gives this mean."""

    @abstractmethod
    def mean(self, eta: Any) -> Any: ...

    @abstractmethod
    def slope(self, eta: Floats) -> Floats:
        """The derivative of the mean."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats: ...

    @abstractmethod
    def half_deviance(self, y: Floats, eta: Floats) -> Floats: ...

    @abstractmethod
    def saturated(self, y: Floats) -> Floats:
        """The log-likelihood if each mean were y."""

    @abstractmethod
    def guess(self, y: Floats) -> Floats:
        """A finite linear predictor near each response."""

    @abstractmethod
    def draw(self, mean: Floats, random: Generator) -> Floats:
        """A simulated response for each mean."""

    @abstractmethod
    def left_side(self, response: str, event: str | None) -> str:
        """What the linear predictor is, as the left side of an equation."""

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """The score and the expected information for `eta`, and half the deviance.

        Under a canonical link, the first two are y - mean and the variance.
        """
        mean, slope = self.mean(eta), self.slope(eta)
        ratio = slope / np.maximum(self.variance(mean), 1e-300)
        return (y - mean) * ratio, slope * ratio, self.half_deviance(y, eta)

    def score(self, y: Floats, eta: Floats) -> Floats:
        """The first of `evaluate`, where that is quicker alone."""
        return self.evaluate(y, eta)[0]

    def with_shape(self, shape: Any, *, is_stepping: bool = False) -> Self:
        return replace(self, shape=shape, is_stepping=is_stepping) if self.has_shape else self

    def shape_sums(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Three sums along the last axis, for a family that `has_shape`.

        They are what the shape takes from the `saturated` log-likelihood of its infinite limit,
        and the first two derivatives of the log-likelihood by 1/shape.
        """
        raise NotImplementedError

    def saturated_total(self, y: Floats, weights: Floats, counts: Floats) -> float:
        """Over rows whose `weights` are their precision times their `counts`."""
        return float(self.saturated(y) @ weights)

    def information_slope(self, eta: Floats) -> Floats:
        """The derivative of the logarithm of the expected information, for Firth's penalty."""
        above, below = (
            self.evaluate(self.mean(e), e)[1] + 1e-300 for e in (eta + 1e-5, eta - 1e-5)
        )
        return np.log(above / below) / 2e-5

    def overdispersion_score(
        self, y: Floats, eta: Floats, precision: Floats
    ) -> tuple[Floats, Floats]:
        """Each row's score for overdispersion, and its variance (Dean 1992)."""
        squares = (y - self.mean(eta)) ** 2 * precision / self.variance(self.mean(eta))
        return squares - 1, np.full_like(y, 2.0)

    def levels_of(self, name: str, known: Floats) -> tuple[str, ...]:
        """What counts as 0 and as 1, if a numeric response has two levels. It may refuse.

        `known` are the values of the rows in use, among which may be missing ones.
        """
        return ()

    def start(self, mean: float, slopes: Floats, unexplained: float) -> Floats | None:
        """Coefficients about the means, if least squares gives good ones to start from.

        `slopes` are those of least squares over its residual variance, and `unexplained` is 1 - R².
        """
        return None

    def case_limits(
        self, mean: Floats, se: Floats, level: float, dispersion: float, df: float
    ) -> tuple[Floats, Floats] | None:
        """A prediction interval, if one means anything. `se` is that of the linear predictor."""
        return None

    def trial_limits(
        self, mean: Floats, se: Floats, level: float, correlation: float, trials: Floats
    ) -> tuple[Floats, Floats] | None:
        """The same for the share of events in so many trials, which have this `correlation`."""
        return None

    def latent_variance(self, mean: float) -> float:
        """The variance of the noise on the scale of the link, by the delta method."""
        return float(self.variance(np.array(mean)) / self.slope(self.link(mean)) ** 2)

    def most_deviance(self, n: float) -> float:
        """The most that one held-out case may count against a model fitted to `n`."""
        return math.inf
