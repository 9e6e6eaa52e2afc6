"""Bivariate screening: the habit of keeping each predictor that is significant on its own."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from regsift._arrays import Bools
from regsift._search.batches import Batch, in_pieces, scorer_for
from regsift._search.procedure import Procedure
from regsift._search.scorer import enter_all, with_df


@dataclass(frozen=True, eq=False)
class Screening(Procedure):
    """Each term is tested beside the kept terms alone, so an interaction never passes."""

    alpha: float = 0.05
    weighs_terms_together = can_be_linearised = False

    @property
    def name(self) -> str:
        return "Bivariate screening"

    @property
    def phrase(self) -> str:
        return f"bivariate screening (p < {self.alpha:g} alone)"

    @property
    def reasons(self) -> tuple[str, str]:
        return (
            "related alone, but other terms carry the same information",
            "too weak alone to pass",
        )

    def select(self, problems: Batch) -> Bools:
        def screen(piece: Batch) -> Bools:
            scorer = scorer_for(self.scaled(piece), self.scope.starts)
            enter_all(scorer, self.scope.keep)
            drop, df = with_df(*scorer.moves())
            tested = self.scope.legal(scorer.member)[:, 0] & (df > 0)
            loss, df_resid = scorer.loss[:, None], (scorer.n - scorer.rank)[:, None]
            log_p = scorer.test(np.where(tested, drop, 0), np.maximum(df, 1), loss, df_resid)[1]
            return scorer.member | (tested & (log_p < math.log(self.alpha)))

        return in_pieces(screen, problems, self.scope.starts)
