"""What a watcher hears of the work inside a run of resamples."""

from contextlib import nullcontext

import numpy as np

import regsift as rs
from regsift._progress import task, watched_by
from regsift._sample.resampler import Resampler


def test_compiling_is_announced_and_inner_bars_are_not():
    heard = []

    def watcher(label, total, unit):
        heard.append(label)
        return nullcontext(lambda done: None)

    def statistic(batch):
        with task("Stepping", 10), task("Compiling", None):
            return batch

    resampler = Resampler(rs.fit({"x": [1, 2, 4], "y": [1, 3, 2]}, "y").sample, 0, 0)
    with watched_by(watcher):
        resampler.simulate(np.zeros, statistic, 3, 3, "Resampling")
    assert heard == ["Resampling", "Compiling"]
