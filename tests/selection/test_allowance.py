"""Intervals for the mean, for counts and for effects, after a search."""

import numpy as np
import pytest
from pytest import approx
from scipy import special

import regsift as rs
from tests.support import correlated

MEANS = {"gaussian": lambda eta: eta, "binomial": special.expit, "poisson": np.exp}


def simulated(seed, n, p, slopes, family):
    """A table, 100 new rows, and their true means."""
    x, random = correlated(seed, n + 100, p, rho=0.3)[0], np.random.default_rng([seed, 1])
    mean = MEANS[family](x[:, : len(slopes)] @ np.array(slopes, float))
    draws = {
        "gaussian": random.normal,
        "binomial": lambda m: random.binomial(1, m),
        "poisson": random.poisson,
    }
    columns = {**{f"x{j}": own for j, own in enumerate(x.T)}, "y": draws[family](mean)}
    return *({k: v[at] for k, v in columns.items()} for at in (slice(n), slice(n, None))), mean[n:]


@pytest.mark.parametrize(
    ("n", "p", "slopes", "family"),
    [
        (41, 30, [], "gaussian"),
        (100, 20, [0.2, -0.2] * 3, "gaussian"),
        (300, 15, [0.25, -0.25] * 3, "binomial"),
        (60, 20, [0.4], "poisson"),
    ],
)
def test_intervals_cover_the_true_mean(n, p, slopes, family):
    ours, usual, cases = [], [], []
    for seed in range(20):
        data, new, mean = simulated(seed, n, p, slopes, family)
        chosen = rs.stepwise(data, "y", family=family)
        found, plain = chosen.predict(new), rs.fit(data, chosen.fit.formula, family=family)
        for rates, table in ((ours, found), (usual, plain.predict(new))):
            low, high = table["ci_low"].to_numpy(), table["ci_high"].to_numpy()
            rates.append(np.mean((low <= mean) & (mean <= high)))
        if family != "binomial":
            cases.append(found["observed"].is_between(found["pi_low"], found["pi_high"]).mean())
    assert np.mean(usual) < 0.85
    assert 0.92 < np.mean(ours) < 0.998
    assert np.mean(cases or [1]) > 0.93


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("options", [{}, {"robust": "HC3"}, {"groups": "batch"}, {"level": 0.9}])
def test_effects_agree_with_the_verdicts(family, options):
    verdicts = set()
    for seed in range(3):
        data = simulated(seed, 150, 12, [0.8, 0.2], family)[0]
        model = "y ~ g + " + " + ".join(list(data)[:-1])
        data |= {"batch": np.arange(150) // 5, "g": np.resize(list("abcd"), 150)}
        chosen = rs.stepwise(data, model, family=family, p_enter=0.3, **options)
        rows = {row["term"]: row for row in chosen.inference.to_dicts()}
        for slope in rs.effects(chosen).slopes.to_dicts():
            row = rows[slope["variable"]]
            verdicts.add(row["solid"])
            if slope["variable"] != "g":
                end = "low" if row["estimate"] > 0 else "high"
                assert slope[end] == approx(row[end], abs=1e-7)
            if not row["solid"]:
                assert slope["low"] < 0 < slope["high"]
    assert verdicts == {True, False}


def test_no_band_of_an_unproven_curve_leaves_out_a_flat_line():
    seen = 0
    for seed in range(12):
        data = simulated(seed, 80, 8, [], "gaussian")[0]
        chosen = rs.stepwise(data, "y ~ " + " + ".join(f"ns(x{j}, 3)" for j in range(8)))
        for term in set(chosen.selected) - set(chosen.solid):
            curve = rs.effects(chosen, term[3:5]).curve
            assert curve["low"].max() < curve["high"].min()
            seen += 1
    assert seen > 5


@pytest.mark.parametrize("family", MEANS)
def test_a_saved_selection_has_the_same_intervals(family, tmp_path):
    data, new, _ = simulated(0, 80, 10, [0.6], family)
    chosen = rs.stepwise(data, "y", family=family)
    chosen.save(tmp_path / "model.json")
    assert rs.load(tmp_path / "model.json").predict(new).equals(chosen.predict(new))


def test_a_strong_factor_that_few_rows_cannot_prove_leaves_predictions_narrow():
    data = simulated(0, 200, 4, [1], "gaussian")[0]
    data["fuel"] = np.array(["diesel"] * 2 + ["gas"] + ["petrol", "premium"] * 98 + ["petrol"])
    data["y"] = data["y"] + 12 * (data["fuel"] == "gas") + np.r_[20, 5, np.zeros(198)]
    chosen = rs.stepwise(data, "y")
    assert "fuel" in set(chosen.selected) - set(chosen.solid)
    ours, usual = chosen.predict(data), rs.fit(data, chosen.fit.formula).predict(data)
    assert 1 < np.sqrt((ours["se"] ** 2).sum() / (usual["se"] ** 2).sum()) < 1.5
