"""How a fit's predictions allow for the search that chose its terms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._model.predictor import spread_of


class Allowance(NamedTuple):
    """Functions of the fit, which a selection gives: see `_selection/allowance.py`."""

    stretch: Callable[[Any], Floats]
    variance: Callable[[Any], float]
    widest: Callable[[Any], float] = lambda fit: math.inf

    def spread(self, fit: Any) -> Floats:
        """A `Predictor`'s. The variance that `stretch` does not account for is shared equally.

        Over the rows, the stretch multiplies the root mean square error by at most `widest`.
        """
        covariance, whitener = fit.estimated.covariance, fit.solution.whitener
        stretch, identity = self.stretch(fit), np.eye(whitener.shape[1])

        def total(linear_map: Floats) -> float:
            return float(np.sum(covariance.root_of(linear_map) ** 2))

        usual, wide, widest = total(identity), total(stretch), self.widest(fit)
        if usual and (ratio := math.sqrt(wide / usual)) > widest:
            stretch = identity + (stretch - identity) * (widest - 1) / (ratio - 1)
            wide = usual * widest**2
        wanted = max(wide, usual + self.variance(fit) * fit.n)
        rest = max(wanted - total(stretch), 0) / fit.summary.weight
        shared = np.eye(len(whitener), 1) * math.sqrt(rest)
        return np.hstack([spread_of(covariance, whitener @ stretch, fit.case_dispersion), shared])
