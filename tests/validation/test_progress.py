"""What a watcher hears of the work inside a run of resamples."""

from contextlib import nullcontext

import numpy as np

from regsift._progress import task, watched_by
from regsift._sample.resampler import _run


def test_compiling_is_announced_and_inner_bars_are_not():
    heard = []

    def watcher(label, total, unit):
        heard.append(label)
        return nullcontext(lambda done: None)

    def statistic(batch):
        with task("Stepping", 10), task("Compiling", None):
            return batch

    with watched_by(watcher):
        _run(statistic, [np.zeros(3)], 3, "Resampling")
    assert heard == ["Resampling", "Compiling"]
