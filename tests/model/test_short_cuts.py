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


@pytest.mark.parametrize("seed", [6, 11, 22, 31])
def test_the_origin_of_a_year_does_not_change_the_df_of_tangled_terms(seed):
    random = np.random.default_rng(seed)
    town, trade = np.minimum(random.geometric(0.35, (2, 40)), 6)
    town[0] = trade[0] = 9
    year, y = random.integers(10, size=40), random.normal(size=40)
    factors = {"town": town, "region": town // 2, "trade": trade}
    data = {name: [f"v{code}" for code in codes] for name, codes in factors.items()}
    near, far = (
        rs.fit({**data, "year": year + origin, "y": y}, "y ~ town + year*region + year*trade").anova
        for origin in (0.0, 2000.0)
    )
    assert far["df"].to_list() == near["df"].to_list()
    assert far["ss"].to_list() == pytest.approx(near["ss"].to_list())


@pytest.mark.parametrize("firth", [False, True])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("seed", range(8))
def test_shares_that_add_up_but_for_rounding_reach_the_maximum(seed, family, firth):
    random = np.random.default_rng(seed)
    a, b, c = np.round(100 * random.dirichlet([3, 2, 1], 200).T, 8)
    data = {"a": a, "b": b, "y": (random.logistic(size=200) < (a - 50) / 10) * 1}
    shares, plain = (
        rs.fit({**data, "c": last}, "y", family=family, firth=firth)
        for last in (c, np.round(1e8 * (a + b + c - 100)))
    )
    assert shares.df_model == 3
    assert shares.deviance == pytest.approx(plain.deviance, rel=1e-6)


@pytest.mark.parametrize("seed", range(2))
def test_columns_that_differ_only_a_little_and_in_separated_rows(seed):
    random = np.random.default_rng(seed)
    (a, gap), is_rare = random.normal(size=(2, 60)), np.arange(60) < 10
    y = (random.logistic(size=60) < a) & ~is_rare
    fit = rs.fit({"a": a, "b": a + 1e-6 * gap * is_rare, "rare": is_rare * 1, "y": y}, "y")
    assert fit.deviance == pytest.approx(rs.fit({"a": a[10:], "y": y[10:]}, "y").deviance)
    assert fit.separating == ("rare",)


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
