"""The range of each number that a model uses, within which its best setting is sought."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from regsift._arrays import Floats
from regsift._formula.columns import Columns
from regsift._formula.syntax import columns_in
from regsift._formula.terms import variables_in
from regsift._formula.variables import numbers
from regsift._io.dataset import Dataset
from regsift._model.predictor import Predictor
from regsift._sample.sample import Sample

MOST_ROUNDED = 0.1

Range: TypeAlias = tuple[float, float, bool]
"""The least and the greatest value, and whether it is a switch, which is only ever 0 or 1."""


def numbers_in(predictor: Predictor) -> list[str]:
    """The columns that the terms compute with."""
    design = predictor.design
    parts = (part for part in variables_in(design.terms) if part not in design.levels)
    return list(dict.fromkeys(name for part in parts for name in columns_in(part)))


def ranges_of(sample: Sample, predictor: Predictor) -> dict[str, Range]:
    """Over the rows in use. A correlation matrix has none."""
    sample = sample.stacked
    if not (names := numbers_in(predictor)) or sample.summary.rows is None:
        return {}
    work = partial(_extremes, names=names)
    if (streamed := sample.streamed) is not None:
        found = streamed.fold_batches(streamed.replay(predictor.design), work, _larger)
    else:
        assert sample.dataset is not None
        found = work(sample.dataset, sample.rows("Finding ranges"))
    return {
        name: (0.0 - negated, high, not is_graded)
        for name, (negated, high, is_graded) in zip(names, found.tolist(), strict=True)
    }


def saved_ranges(sample: Sample, predictor: Predictor) -> dict[str, dict[str, Range]]:
    """An extreme is some row's own value, which only the settings of a design may give away.

    Streamed rows are not read once more for this.
    """
    if sample.streamed is not None and not sample.experiment:
        return {}
    ranges = ranges_of(sample, predictor)
    if not sample.experiment:
        ranges = {name: (*_rounded(low, high), flag) for name, (low, high, flag) in ranges.items()}
    return {"ranges": ranges} if ranges else {}


def _rounded(low: float, high: float) -> tuple[float, float]:
    """Inwards, so that every transform has a value, and by under `MOST_ROUNDED` of the range."""
    if not 0 < high - low < math.inf:
        return low, high
    digits = -math.floor(math.log10(MOST_ROUNDED * (high - low)))
    step, (near_low, near_high) = 10.0**-digits, (round(end, digits) for end in (low, high))
    ends = near_low + step * (near_low < low), near_high - step * (near_high > high)
    return round(ends[0], digits), round(ends[1], digits)


def _larger(first: Floats, second: Floats) -> Floats:
    return np.maximum(first, second)


def _extremes(dataset: Dataset, rows: Columns, names: Sequence[str]) -> Floats:
    """The least value negated, the greatest, and whether any is neither 0 nor 1."""
    columns = (rows.in_use(numbers(name, dataset)) for name in names)
    return np.array([(-x.min(), x.max(), np.any((x != 0) & (x != 1))) for x in columns])
