"""How a fit's predictions allow for the search that chose its terms."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regsift._arrays import Floats
from regsift._model.predictor import spread_of


class Allowance(NamedTuple):
    """Two functions of the fit, which a selection gives: see `_selection/allowance.py`."""

    stretch: Callable[[Any], Floats]
    variance: Callable[[Any], float]

    def spread(self, fit: Any) -> Floats:
        """A `Predictor`'s. The variance that `stretch` does not account for is shared equally."""
        covariance, whitener = fit.estimated.covariance, fit.solution.whitener
        stretch = self.stretch(fit)
        wide, usual = (np.sum(covariance.root_of(m) ** 2) for m in (stretch, np.eye(len(stretch))))
        rest = max(self.variance(fit) * fit.n - (wide - usual), 0) / fit.summary.weight
        shared = np.eye(len(whitener), 1) * math.sqrt(rest)
        return np.hstack([spread_of(covariance, whitener @ stretch, fit.case_dispersion), shared])
