"""Batches whose members have unequal numbers of columns."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from regsift._arrays import Bools, Ints


def alike_in_size(sizes: Ints) -> Iterator[Ints]:
    """The places of the sizes above zero, in groups that waste little if they are padded."""
    classes = np.frexp(sizes - 0.5)[1] + np.where(sizes > 0, 1, 0)
    for each in np.flatnonzero(np.bincount(classes, minlength=1)[1:]) + 1:
        yield np.flatnonzero(classes == each)


def padded_positions(flags: Bools) -> Ints:
    """Where each row is true, padded with -1."""
    sizes = flags.sum(axis=1)
    index = np.full((len(flags), sizes.max(initial=0)), -1)
    index[np.arange(index.shape[1]) < sizes[:, None]] = flags.nonzero()[1]
    return index
