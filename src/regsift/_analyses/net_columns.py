"""Powers and interactions, net of their own lower-order terms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.design import Design
from regsift._linalg.projection import residualise
from regsift._linalg.summary import Summary
from regsift._linalg.triangular import TriangularFactor, from_columns


class NetColumns(NamedTuple):
    """The columns, with each power and interaction residualised on its lower-order terms.

    The model is the same, but how its terms overlap does not depend on any variable's zero.

    Attributes:
        root, noise: As the summary's. A column aliased with its lower-order terms stays as it
            was, so that the dependency still shows.
        recoding: The matrix that makes these columns from the given ones, in any resample too. It
            makes zeros of such an aliased column.
    """

    root: Floats
    noise: Floats
    recoding: Floats

    @classmethod
    def of(cls, design: Design, summary: Summary) -> NetColumns:
        root, noise = summary.root.copy(), summary.noise.copy()
        recoding = np.diag(summary.varies[:-1] * 1.0)
        higher, lower = design.needs.T
        for term in np.unique(higher).tolist():
            own = design.columns_of([term])
            net = residualise(summary, own, design.columns_of(lower[higher == term]))
            is_new = ~net.is_aliased
            lengths = np.where(is_new, net.lengths, np.inf)
            recoding[own, own] = 1 / lengths
            recoding[net.kept[:, None], own] = -net.slopes / lengths
            root[:, own[is_new]] = (net.residuals / lengths)[:, is_new]
            noise[own[is_new]] = (net.noise / lengths)[is_new]
        return cls(root, noise, recoding)

    def factorise(self, columns: Ints) -> TriangularFactor:
        """The factor of these columns, in this order, and the response."""
        chosen = np.append(columns, -1)
        return from_columns(self.root[:, chosen], self.noise[chosen])
