"""The most extreme of all streamed rows, which a random sample of them would miss."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._formula.columns import Columns
from regsift._io.dataset import Dataset
from regsift._sample.subsample import Piece, joined_pieces

RowScorer = Callable[[Dataset, Columns], Floats]
"""Gives kind × row, where larger is more extreme. It may be sent to Dask's workers."""

_MOST_KEPT = 100


class Extremes(NamedTuple):
    """The rows that score highest of each kind, and how many of all rows pass each limit."""

    piece: Piece
    scores: Floats
    counts: Ints

    def merged(self, other: Extremes) -> Extremes:
        piece = joined_pieces([self.piece, other.piece])
        scores = np.hstack([self.scores, other.scores])
        kept = _highest(scores)
        return Extremes(piece.taken(kept), scores[:, kept], self.counts + other.counts)


def extremes_of(
    batch: Dataset, rows: Columns, names: Sequence[str], scorer: RowScorer, limits: Floats | float
) -> Extremes:
    """Those of one batch, with the columns of these `names`."""
    scores = scorer(batch, rows)
    kept = _highest(scores)
    piece = Piece.of(batch, names).taken(rows.positions[kept])
    return Extremes(piece, scores[:, kept], np.sum(limits < scores.T, axis=0))


def _highest(scores: Floats) -> Ints:
    """A score of NaN is the lowest."""
    last = min(_MOST_KEPT, scores.shape[1]) - 1
    return np.unique(np.argpartition(-scores, last, axis=1)[:, : last + 1])
