"""Logistic and Poisson fits: the response, separation, findings, predictions and output."""

import json
import math

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

import regsift as rs
from regsift._model.prediction import Prediction
from regsift.errors import DataError, ModelError, OptionError


def study(family="binomial", n=200, seed=0):
    random = np.random.default_rng(seed)
    a, b, c = random.standard_normal((3, n))
    eta = a - 0.5 * b
    y = random.poisson(np.exp(eta)) if family == "poisson" else eta > random.logistic(size=n)
    return {"a": a, "b": b, "c": c, "g": np.resize(list("ABCD"), n), "y": y.astype(float)}


def seen(result):
    return " ".join(finding.seen for finding in result.findings)


@pytest.mark.parametrize(
    ("other", "event"),
    [
        *[("no", "yes"), ("No", "Yes"), ("control", "case"), ("alive", "dead"), (False, True)],
        *[("Survived", "Died"), ("not cured", "cured"), ("north", "south"), (0, 1)],
    ],
)
def test_the_event_is_named(other, event):
    data = study()
    fit = rs.fit(data | {"y": np.where(data["y"], event, other)}, "y ~ a")
    assert (fit.family, fit.event) == ("binomial", str(event))
    assert fit.coef == approx(rs.fit(data, "y ~ a").coef)
    assert f"The event is y = {event}" in fit.notes[-1]
    assert 'family="gaussian" gives least squares' in fit.notes[-1]


def test_other_codings_of_the_response():
    data = study()
    assert rs.fit(data, "y ~ a", family="gaussian").coef["a"] == approx(
        np.polyfit(data["a"], data["y"], 1)[0]
    )
    assert rs.fit(data | {"y": data["y"] + 1}, "y ~ a").family == "gaussian"
    data["y"][3] = np.nan
    shifted = rs.fit(data | {"y": data["y"] + 1}, "y ~ a", family="binomial")
    assert (shifted.event, shifted.n) == ("2", 199)
    assert shifted.coef == approx(rs.fit(data, "y ~ a").coef)


@pytest.mark.parametrize(
    ("formula", "options", "error", "words"),
    [
        ("a ~ b", {"family": "binomial"}, DataError, "yes/no response"),
        ("I(y/2) ~ b", {"family": "binomial"}, DataError, "events out of trials"),
        ("a ~ b", {"family": "poisson"}, DataError, "cannot be negative"),
        ("factor(y) ~ b", {"family": "poisson"}, DataError, "needs counts"),
        ("a ~ b + offset(c)", {}, OptionError, "offset is for counts"),
        ("I(0*y) ~ b", {"family": "poisson"}, DataError, "same value"),
    ],
)
def test_unsuitable_responses_are_refused(formula, options, error, words):
    with pytest.raises(error, match=words):
        rs.fit(study(), formula, **options)


def test_too_few_rows():
    with pytest.raises(ModelError, match="Too few rows"):
        rs.fit(np.random.default_rng(0).standard_normal((6, 9)), [0, 1] * 3)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_row_order_units_and_repeats_change_nothing(family):
    data = study(family)
    data["f"] = np.resize([1, 2, 3], 200)
    fit = rs.fit(data, "y ~ a + b + g", family=family, frequencies="f")
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(200), data["f"]))
    other = {name: values[rows] for name, values in data.items()}
    other |= {"a": other["a"] * 1e-9, "b": other["b"] + 1e7}
    again = rs.fit(other, "y ~ a + b + g", family=family)
    assert again.coef["a"] == approx(fit.coef["a"] * 1e9)
    for name in ("deviance", "aic", "bic", "r2", "auc", "overdispersion"):
        assert getattr(again, name) == approx(getattr(fit, name))
    assert again.anova["chi2"].to_list() == approx(fit.anova["chi2"].to_list())


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_term_tests_respect_interactions_and_aliases(family):
    data = study(family)

    def deviance(terms):
        return rs.fit(data, f"y ~ {terms}", family=family).deviance

    tests = dict(rs.fit(data, "y ~ a*g + b", family=family).anova.select("term", "chi2").rows())
    assert tests["a"] == approx(deviance("g + b") - deviance("a + g + b"))
    assert tests["a:g"] == approx(deviance("a + g + b") - deviance("a*g + b"))
    fit = rs.fit(data | {"s": data["a"] + data["b"]}, "y ~ a + b + s + c", family=family)
    assert fit.aliased == {"s": "s = a + b"}
    assert fit.anova["df"].to_list() == [3, 0, 0, 0, 1]


def test_auc_counts_ties_and_weights():
    data = study() | {"w": np.resize([1, 2.5], 200)}
    fit = rs.fit(data, "y ~ g", weights="w")
    assert fit.auc == approx(
        roc_auc_score(data["y"], fit.predict(data)["fit"], sample_weight=data["w"])
    )


def test_profile_intervals_raise_the_deviance_by_the_quantile():
    data = study("poisson", 30) | {"one": np.ones(30)}
    fit = rs.fit(data, "y ~ a + b", family="poisson", level=0.9)
    for row, (held, rest) in zip(
        fit.profile_intervals.to_dicts(),
        [("one", "0 + a + b"), ("a", "b"), ("b", "a")],
        strict=True,
    ):
        for limit in (row["low"], row["high"]):
            refit = rs.fit(data, f"y ~ {rest}", family="poisson", offset=limit * data[held])
            assert refit.deviance - fit.deviance == approx(stats.chi2.ppf(0.9, 1))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("level", ["A", "C"])
def test_a_level_without_events(family, level):
    data = study(family)
    data["y"][data["g"] == level] = 0
    fit = rs.fit(data, "y ~ a + b + g", family=family)
    rest = rs.fit(data, "y ~ a + b + g", family=family, frequencies=1.0 * (data["g"] != level))
    blank = [name for name, value in fit.coef.items() if math.isnan(value)]
    assert blank == (["g[C]"] if level == "C" else ["Intercept", "g[B]", "g[C]", "g[D]"])
    assert (fit.coef["a"], fit.se["a"]) == approx((rest.coef["a"], rest.se["a"]))
    assert fit.deviance == approx(rest.deviance)
    assert fit.separating == ("g",)
    assert "in 50 of 200 rows" in seen(fit)
    assert fit.profile_intervals["low"][-5] == approx(rest.profile_intervals["low"][1])
    assert fit.test("a").p == approx(rest.test("a").p)
    with pytest.raises(ModelError, match="separation"):
        fit.test("g")
    new = fit.predict({"a": [0, 0], "b": [0, 0], "g": [level, "B"]})
    assert new["fit"].to_list() == approx(
        [0, rest.predict({"a": [0], "b": [0], "g": ["B"]})["fit"][0]], abs=1e-7
    )
    assert new["ci_high"][0] == (1 if family == "binomial" else math.inf)


def test_complete_separation_names_only_the_terms_that_cause_it():
    data = study()
    fit = rs.fit(data | {"y": data["a"] + data["c"] > 0.3}, "y")
    assert fit.separating == ("a", "c")
    assert np.isnan([*fit.coef.values(), *fit.se.values(), *fit.p.values()]).all()
    assert (fit.deviance, fit.auc) == (0, 1)


@pytest.mark.parametrize("tied", [0, 40])
def test_separation_by_a_hair(tied):
    x = np.random.default_rng(0).standard_normal((3000, 3))
    x[:2, 1], x[2 : 2 + tied, 1] = [1e-6, -1e-6], 0
    y = x[:, 1] > 0
    y[2 : 2 + tied : 2] = True
    fit = rs.fit(x, y)
    assert (fit.separating, fit.separation.cases) == (("x2",), 3000 - tied)
    without = rs.fit(x[:, 1:], y).deviance
    assert fit.anova["chi2"][1] == approx(without - fit.deviance, abs=1e-6)
    assert rs.ordering(x, y).path["deviance"][-1] == approx(fit.deviance, abs=0.01)


def separable(x, y):
    """By linear programming: is there a direction that no row contradicts and some row follows?"""
    signed = np.column_stack([np.ones(len(x)), x]) * (2 * y - 1)[:, None]
    return (
        optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(x)), bounds=(-1, 1)).fun < -1e-7
    )


def test_separation_agrees_with_linear_programming():
    random, found = np.random.default_rng(0), []
    for _ in range(70):
        x = random.standard_t(2, (20, 3)).round(random.integers(3))
        y = (x[:, 0] + x[:, 1] > random.logistic(size=20) / 1.5).astype(float)
        found.append(separable(x, y))
        assert (rs.fit(x, y).separation is not None) == found[-1]
    assert 10 < sum(found) < 60


def test_separation_in_rows_of_little_weight():
    data = study()
    data["y"][data["g"] == "C"] = 0
    assert rs.fit(data, "y", weights=np.where(data["g"] == "C", 1e-7, 1)).separating == ("g",)


@pytest.mark.parametrize(("family", "offset"), [("binomial", None), ("poisson", "c/10")])
def test_streamed_rows_give_the_same_fit(family, offset, tmp_path, monkeypatch):
    frame = pl.DataFrame(study(family, 3000))
    frame.write_parquet(tmp_path / "rows.parquet")
    options = {"family": family, "offset": offset, "robust": "HC1"}
    held = rs.fit(frame, "y ~ a + b + g", **options)
    monkeypatch.setattr("regsift._io.large.LARGE", 100)
    streamed = rs.fit(tmp_path / "rows.parquet", "y ~ a + b + g", **options)
    assert streamed.sample.columns is None
    assert (streamed.coef, streamed.se) == (approx(held.coef), approx(held.se))
    assert streamed.anova["chi2"].to_list() == approx(held.anova["chi2"].to_list())
    assert streamed.auc == approx(held.auc, abs=1e-4)
    assert set(held.notes) <= set(streamed.notes)
    assert rs.ordering(streamed).order == rs.ordering(held).order


def test_a_far_row_is_not_separation():
    data = study()
    data["a"][0], data["y"][0] = 1e4, 1
    fit = rs.fit(data, "y ~ a + b")
    assert fit.separating == ()
    assert fit.coef == approx(rs.fit({k: v[1:] for k, v in data.items()}, "y ~ a + b").coef)


def test_huge_counts():
    data = study()
    data["y"] = np.random.default_rng(0).poisson(np.exp(18 + 2 * data["a"]))
    theirs = sm.GLM(data["y"], sm.add_constant(data["a"]), sm.families.Poisson()).fit()
    fit = rs.fit(data, "y ~ a", family="poisson")
    assert fit.estimates == approx(theirs.params, rel=1e-12)
    assert fit.deviance == approx(theirs.deviance, rel=1e-5)
    assert rs.stepwise(data, "y", family="poisson", p_enter=0.001).selected == ("a",)


def test_overdispersion_is_found_and_not_imagined():
    random = np.random.default_rng(0)
    x = random.standard_normal((300, 1))
    rare = [random.poisson(0.08 * np.exp(x[:, 0])) for _ in range(60)]
    assert sum("Overdispersion" in seen(rs.fit(x, y, family="poisson")) for y in rare) <= 2
    mixed = random.poisson(random.gamma(2, 2, 300))
    assert "Overdispersion" in seen(rs.fit(x, mixed, family="poisson"))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_predictions_and_saved_models(family, tmp_path):
    data, new = study(family), study(family, 3000, seed=1)
    fit = rs.fit(data, "y ~ a + b + offset(c/10)", family=family)
    kind = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    x, ahead = (sm.add_constant(np.column_stack([d["a"], d["b"]])) for d in (data, new))
    model = sm.GLM(data["y"], x, kind, offset=data["c"] / 10).fit(tol=1e-13)
    theirs = model.get_prediction(ahead, offset=new["c"] / 10).summary_frame().to_numpy()
    ours = fit.predict(new)
    assert ours.select("fit", "se", "ci_low", "ci_high").to_numpy() == approx(theirs)
    assert not fit.predict(data)["outside"].any()
    fit.save(tmp_path / "model.json")
    assert rs.load(tmp_path / "model.json").predict(new).equals(ours)
    whole = Prediction(fit.predictor, new).confirmation
    assert whole.finding(0.95).severity == "good"
    halves = [{name: values[at::2] for name, values in new.items()} for at in (0, 1)]
    first, second = (Prediction(fit.predictor, half).confirmation for half in halves)
    assert first.merged(second).to_dict() == approx(whole.to_dict())
    if family == "poisson":
        assert 0.95 < whole.inside / whole.n < 0.995
    else:
        assert whole.to_dict()["auc"] == approx(roc_auc_score(new["y"], ours["fit"]), abs=1e-5)
    for change in ({"a": -new["a"]}, {"a": new["a"] + 2}):
        assert "not confirmed" in seen(Prediction(fit.predictor, new | change))


def test_new_responses_are_matched_to_the_models_levels():
    data = study()
    words = data | {"y": np.where(data["y"], "case", "control")}
    predictor = rs.fit(words, "y ~ a").predictor
    assert Prediction(predictor, words).observed == approx(data["y"])
    flags = data | {"y": data["y"] > 0}
    assert Prediction(rs.fit(data, "y ~ a").predictor, flags).observed == approx(data["y"])
    strange = Prediction(predictor, {"a": [0, 0], "y": ["case", "unsure"]})
    assert strange.confirmation.n == 1
    assert "cannot have, on row 2" in seen(strange)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("terms", ["1", "0", "0 + g", "a + g + leak"])
def test_every_kind_of_model_describes_itself(family, terms, tmp_path):
    data = study(family)
    fit = rs.fit(data | {"leak": data["y"] == 0}, f"y ~ {terms}", family=family)
    assert "regression of y" in repr(fit)
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["family"] == family
    assert "regression of y" in fit._repr_html_()
    assert len(fit.predict(data | {"leak": data["y"] == 0})) == 200


def test_the_weighted_summary_spans_all_candidates():
    fit = rs.stepwise(study(), "y ~ c + a + b", p_enter=0.01).fit
    assert fit.terms == ("a", "b")
    data, mean = study(), fit.predict(study())["fit"].to_numpy()
    cross = np.cov([data[name] for name in "cab"], aweights=mean * (1 - mean))
    spread = np.sqrt(cross.diagonal())
    assert fit.summary.gram[:3, :3] == approx(cross / spread / spread[:, None])


def test_a_quadratic_has_coded_columns():
    random = np.random.default_rng(0)
    a, b = random.normal(5, 1, (2, 200))
    y = a - b > random.logistic(size=200)
    coded = {name: (2 * x - x.max() - x.min()) / np.ptp(x) for name, x in (("a", a), ("b", b))}
    ours, theirs = (rs.fit(d | {"y": y}, "y ~ a*b + I(a^2)") for d in ({"a": a, "b": b}, coded))
    assert ours.coefficients["coded_estimate"].to_list() == approx(list(theirs.coef.values()))
    assert ours.coefficients["coded_vif"][1] == approx(theirs.coefficients["vif"][1])
    assert "In coded units" in str(ours)
