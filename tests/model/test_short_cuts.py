"""The quick ways to a printed fit, each against the long way."""

import numpy as np
import polars as pl
import pytest

import regsift as rs
from regsift._families import FAMILIES
from regsift._families.binomial import Binomial
from regsift._families.proportion import Proportion
from regsift._io.cells.column import ColumnReader
from regsift._io.load import load


@pytest.mark.parametrize("family", [*FAMILIES.values(), Proportion()], ids=repr)
def test_a_score_alone_is_the_one_that_evaluate_gives(family):
    family, eta = family.with_shape(2.0), np.linspace(-25, 25, 12).reshape(4, 3)
    y = np.array([0.0, 1.0, 0.25 if isinstance(family, Proportion) else 1.0])
    assert family.score(y, eta) == pytest.approx(family.evaluate(y, eta)[0], rel=1e-14, abs=0)


def test_a_tiny_logistic_deviance_keeps_its_digits():
    eta = np.linspace(-400, 400, 1601)
    half = Binomial().half_deviance(np.zeros(1), eta)
    assert half == pytest.approx(np.logaddexp(0, eta), rel=1e-15, abs=0)


@pytest.mark.parametrize(("family", "loss"), [("gaussian", "rss"), ("poisson", "deviance")])
def test_terms_beside_aliased_columns_are_tested_as_refits_would(family, loss):
    random = np.random.default_rng(1)
    (a, b, x), town = random.normal(size=(3, 300)), random.choice(list("pqrst"), 300)
    data = {"a": a, "b": b, "total": a + 1e-4 * b, "x": x, "town": town}
    data |= {"region": np.where(town < "r", "north", "south"), "y": random.poisson(np.exp(a / 2))}
    terms = ["a", "b", "total", "x", "region", "town", "x:town"]

    def without(*dropped):
        formula = "y ~ " + " + ".join(term for term in terms if term not in dropped)
        return rs.fit(data, formula, family=family, robust="none")

    table = without().tabulate("anova")
    for term in terms:
        above = ["x:town"] * (term in ("x", "town"))
        small, large, at = without(term, *above), without(*above), list(table["term"]).index(term)
        assert table["df"][at] == large.df_model - small.df_model
        if table["df"][at]:
            drop = getattr(small, loss) - getattr(large, loss)
            assert table["ss" if loss == "rss" else "chi2"][at] == pytest.approx(drop, rel=1e-8)


def test_rare_levels_among_rare_events_reach_the_maximum():
    """Least squares starts such levels far beyond their estimates, which are their own logits."""
    sizes, events = np.array([3000, 4, 6, 9]), np.array([30, 3, 2, 7])
    y = np.concatenate([np.arange(size) < k for size, k in zip(sizes, events, strict=True)])
    fit = rs.fit({"ward": np.repeat(list("abcd"), sizes), "y": y}, "y")
    logits = np.log(events / (sizes - events))
    assert fit.estimates == pytest.approx([logits[0], *(logits[1:] - logits[0])], rel=1e-9)


@pytest.mark.parametrize(
    "cells",
    [
        ["ward 3", "Ward 3 ", "A1", None],
        ["USD 5", "USD 6", "kr 7"],
        ["March 5, 2020", "May 6, 2021"],
        ["INF", "Infinity", "B2"],
        ["term_36", "NA", "?"],
    ],
)
def test_levels_with_digits_are_read_as_without_the_short_cut(cells, monkeypatch):
    frame = pl.DataFrame({"cells": cells * 20})
    quick = load(frame)
    monkeypatch.setattr(ColumnReader, "_has_plain_levels", lambda *_: False)
    slow = load(frame)
    assert (quick.notes, quick.labels, quick.faults) == (slow.notes, slow.labels, slow.faults)
    np.testing.assert_equal(quick.columns["cells"], slow.columns["cells"])
