"""The best setting, against grid searches through `predict`."""

import json
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._cli.main import main
from regsift.errors import DataError, OptionError
from tests.support import EXAMPLES

COATING = EXAMPLES / "coating.csv"
SURFACES = {
    "peak": lambda a, b: -((a - 0.3) ** 2) - 2 * (b + 0.2) ** 2 + a * b,
    "far peak": lambda a, b: -((a - 3) ** 2) - b**2 + 0.5 * a * b,
    "saddle": lambda a, b: (a - 0.1) ** 2 - (b - 0.3) ** 2,
    "ridge": lambda a, b: -50 * (a - 0.7 * b) ** 2 + 0.1 * b,
}


def table(height):
    random = np.random.default_rng(0)
    a, b = np.tile(np.array([*product(np.linspace(-1, 1, 5), repeat=2)]).T, 2)
    g = np.repeat(["u", "v"], 25)
    y = height(a, b) + 0.4 * a * (g == "v") + 0.02 * random.standard_normal(50)
    return pl.DataFrame({"a": 100 + 20 * a, "b": 0.01 * b, "g": g, "y": y - y.min() + 1})


def grid(a=(80, 120), levels="uv"):
    points = product(np.linspace(*a, 161), np.linspace(-0.01, 0.01, 161), levels)
    return pl.DataFrame([*points], schema=["a", "b", "g"], orient="row")


@pytest.mark.parametrize("shape", SURFACES)
@pytest.mark.parametrize(
    "formula", ["y ~ quadratic(a, b) + a * g", "I(1/y) ~ ns(a, 3) * b + I(b^2) + g"]
)
def test_no_point_of_a_fine_grid_does_better(shape, formula):
    model = rs.fit(table(SURFACES[shape]), formula)
    for limits, points in (({}, grid()), ({"a": (85, 95), "g": "v"}, grid((85, 95), "v"))):
        heights = model.predict(points)["fit"].to_numpy() * (1 if formula[0] == "y" else -1)
        for goal, sign in (("max", 1), ("min", -1)):
            best = rs.optimize(model, goal=goal, limits=limits)
            there = model.predict({name: [value] for name, value in best.setting.items()})
            height = there["fit"][0] * (1 if formula[0] == "y" else -1)
            assert -1e-9 <= sign * height - np.max(sign * heights) < 1e-3 * np.ptp(heights)
            suffix = "" if formula[0] == "y" else "_original"
            assert best.prediction == approx({k: there[k + suffix][0] for k in best.prediction})


def test_a_target_is_hit_where_the_model_is_surest():
    model = rs.fit(table(SURFACES["peak"]), "log(y) ~ quadratic(a, b) + g")
    best, everywhere = rs.optimize(model, goal=4), model.predict(grid())
    assert best.reached
    assert best.prediction["fit"] == approx(4)
    near = everywhere.filter((pl.col("fit_original") - 4).abs() < 0.005)
    assert (
        model.predict({k: [v] for k, v in best.setting.items()})["se"][0] < 1.005 * near["se"].min()
    )
    far = rs.optimize(model, goal=500)
    assert (far.reached, far.setting) == (False, approx(rs.optimize(model).setting))


def test_other_families_and_switches():
    random = np.random.default_rng(1)
    x, on, t = random.uniform(-2, 2, 400), random.integers(0, 2, 400), random.uniform(1, 5, 400)
    eta = 1 - (x - 0.5) ** 2 + on
    rows = {"x": x, "on": on, "t": t, "k": random.poisson(t * np.exp(eta))}
    rows["yes"] = random.logistic(size=400) < eta
    counts = rs.fit(rows, "k ~ quadratic(x) + on + offset(log(t))", family="poisson")
    rate, total = rs.optimize(counts), rs.optimize(counts, limits={"t": 10})
    assert rate.setting == approx({"x": -counts.coef["x"] / counts.coef["I(x^2)"] / 2, "on": 1})
    assert total.prediction["fit"] == approx(10 * rate.prediction["fit"])
    chance = rs.optimize(rows, "yes ~ quadratic(x) + on", goal=0.8)
    assert chance.prediction["fit"] == approx(0.8)
    assert chance.setting["on"] in (0, 1)


def test_blocks_are_averaged_and_a_saved_model_agrees(tmp_path):
    study = rs.analyze(COATING, "Adhesion")
    best = rs.optimize(study)
    each = [rs.optimize(study, limits={"Blocks": block}).prediction["fit"] for block in (1, 2)]
    assert best.prediction["fit"] == approx(np.mean(each))
    study.save(tmp_path / "model.json")
    assert rs.optimize(rs.load(tmp_path / "model.json")).prediction == approx(best.prediction)
    assert not rs.optimize(study, goal="min").inside
    for model in (study, rs.load(tmp_path / "model.json")):
        averaged = model.predict({name: [value] for name, value in best.setting.items()})
        assert averaged["fit"][0] == approx(np.mean(each))


def test_a_saved_range_is_rounded_inwards(tmp_path):
    x = np.array([0.0137, 5.5, 17.25, 31.0, 62.481, 40.1, 9.9, 50.3])
    fit, path = rs.fit({"x": x, "y": np.log(x) + np.cos(x)}, "y ~ log(x)"), tmp_path / "m.json"
    fit.save(path)
    assert [rs.optimize(rs.load(path), goal=g).setting["x"] for g in ("min", "max")] == [1, 62]
    assert "62.481" not in path.read_text()
    saved = fit.to_dict()
    del saved["model"]["ranges"]
    path.write_text(json.dumps(saved))
    with pytest.raises(OptionError, match="range of 'x'"):
        rs.optimize(rs.load(path))
    assert rs.optimize(rs.load(path), limits={"x": (5, 9)}).setting["x"] == 9


def test_confirmation_runs(tmp_path, capsys):
    best = rs.optimize(COATING, "Adhesion")
    fit, low = best.prediction["fit"], best.prediction["pi_low"]
    assert best.confirmed is None
    assert best.confirm([fit - 0.3, fit + 0.5]).confirmed
    assert not best.confirm(low - 0.01).confirmed
    # Each is inside its own interval, but their mean is not inside its narrower one.
    assert not best.confirm([low + 0.05] * 5).confirmed
    moved = best.confirm({"Heat": [170.0], "Adhesion": [fit]}).confirmation
    assert moved["fit"][0] < low
    with pytest.raises(DataError, match="column 'Adhesion'"):
        best.confirm({"Gloss": [1.0]})
    (tmp_path / "runs.csv").write_text("Heat,Adhesion\n188,70.1\n188,70.4\n")
    rs.analyze(COATING, "Adhesion").save(tmp_path / "m.json")
    assert main(["optimize", str(tmp_path / "m.json"), "--new", str(tmp_path / "runs.csv")]) == 0
    assert "Not confirmed: 0 of 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "best"}, "max, min or"),
        ({"limits": {"Haet": 1}}, "Did you mean 'Heat'"),
        ({"limits": {"Heat": (190, 170)}}, "low one first"),
        ({"limits": {"Heat": "hot"}}, "is a number"),
        ({"limits": ["Heat"]}, "Heat=160:180"),
        ({"limits": {"Blocks": 7}}, "no level '7'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(OptionError, match=message):
        rs.optimize(COATING, "Adhesion", **options)


def test_a_saddle_is_not_offered_as_the_optimum():
    found = rs.surface(table(SURFACES["saddle"]), "y ~ quadratic(a, b)")
    assert found.shape == "saddle"
    assert found.highest == approx(rs.optimize(found.fit).setting)
    assert any("is highest" in finding.seen for finding in found.findings)
