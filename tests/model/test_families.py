"""The negative binomial, Firth's penalty and events out of trials."""

import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import optimize, special, stats

import regsift as rs
from regsift._inference.held_out import HeldOutFold, ProbabilityScores
from regsift._model.calibration import Outcomes
from regsift._model.firth import FirthFit
from regsift.errors import DataError, ModelError, OptionError
from tests.support import run_r

NB = {"family": "negative_binomial"}


def clinic(n=120, seed=0):
    """Ward d never has the event `ill`."""
    random = np.random.default_rng(seed)
    a, b, c = random.standard_normal((3, n))
    ward = np.array([*"abc"])[np.arange(n) % 3]
    ward[:6] = "d"
    years, size = random.uniform(1, 3, n), random.integers(1, 30, n)
    return pl.DataFrame(
        {
            "a": a,
            "b": 50 + 10 * b,
            "c": c,
            "ward": ward,
            "years": years,
            "size": size,
            "times": random.integers(1, 4, n),
            "site": np.arange(n) % 20,
            "visits": random.poisson(years * np.exp(0.5 + 0.6 * a) * random.gamma(2, 0.5, n)),
            "ill": (random.random(n) < special.expit(1.5 * a - 1)) * (ward != "d") * 1,
            "cured": random.binomial(size, special.expit(0.7 * a)),
            "spread": random.binomial(size, special.expit(0.7 * a + random.standard_normal(n))),
        }
    )


DATA = clinic()
CASES = {
    "counts": ("visits ~ a + b + ward + offset(log(years))", NB),
    "tallied": ("visits ~ a + b", NB | {"frequencies": "times"}),
    "firth": ("ill ~ a + b + ward", {"firth": True}),
    "origin": ("ill ~ 0 + a + c", {"firth": True, "weights": "times"}),
    "rates": ("visits ~ a + offset(log(years))", {"firth": True, "family": "poisson"}),
    "trials": ("cured ~ a + b + ward", {"trials": "size"}),
    "both": ("cured ~ a + ward", {"trials": "size", "firth": True}),
}


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    DATA.write_csv(path := tmp_path_factory.mktemp("r") / "clinic.csv")
    script = f"""
        d <- read.csv("{path.as_posix()}")
        tight <- glm.control(1e-13, 200)
        br <- function(...) glm(..., data = d, method = "brglmFit", epsilon = 1e-12, maxit = 500)
        fits <- list(
            counts = glm.nb(visits ~ a + b + ward + offset(log(years)), d, control = tight),
            tallied = glm.nb(visits ~ a + b, d[rep(1:nrow(d), d$times), ], control = tight),
            firth = br(ill ~ a + b + ward, binomial),
            origin = glm(ill ~ 0 + a + c, binomial, d, weights = times, method = "brglmFit",
                         epsilon = 1e-12),
            rates = br(visits ~ a + offset(log(years)), poisson),
            trials = glm(cbind(cured, size - cured) ~ a + b + ward, binomial, d, control = tight),
            both = br(cbind(cured, size - cured) ~ a + ward, binomial))
        for (name in names(fits)) {{
            m <- fits[[name]]
            show(name, c(coef(m), sqrt(diag(vcov(m))), deviance(m), m$null.deviance, AIC(m),
                         m$theta, m$SE.theta))
        }}
        show("counts_tests", drop1(fits$counts, test = "Chisq")$LRT[-1])
        show("trials_tests", drop1(fits$trials, test = "Chisq")$LRT[-1])
        show("counts_hc0", sqrt(diag(vcovHC(fits$counts, "HC0"))))
        show("trials_hc0", sqrt(diag(vcovHC(fits$trials, "HC0"))))
        show("counts_cooks", cooks.distance(fits$counts))
        show("trials_cooks", cooks.distance(fits$trials))"""
    return run_r(script, "MASS", "brglm2", "sandwich")


@pytest.mark.parametrize("name", CASES)
def test_fits_agree_with_r(from_r, name):
    formula, options = CASES[name]
    fit = rs.fit(DATA, formula, robust="none", **options)
    ours = [*fit.estimates, *fit.errors, fit.deviance, fit.null_deviance, fit.aic]
    ours += [fit.theta, fit.theta_se] if fit.theta else []
    assert ours == approx(from_r[name], rel=1e-6)


@pytest.mark.parametrize("name", ["counts", "trials"])
def test_tests_sandwiches_and_influence_agree_with_r(from_r, name):
    formula, options = CASES[name]
    fit = rs.fit(DATA, formula, **options)
    assert fit.anova["chi2"][1:].to_list() == approx(from_r[f"{name}_tests"], rel=1e-6)
    assert rs.fit(fit, robust="HC0").errors == approx(from_r[f"{name}_hc0"], rel=1e-6)
    assert rs.diagnose(fit).influence.cooks == approx(from_r[f"{name}_cooks"], rel=1e-5)


def test_firths_profiles_agree_with_a_general_optimiser():
    fit = rs.fit(DATA, "ill ~ a + ward", firth=True)
    x = np.column_stack([np.ones(120), DATA["a"], *(DATA["ward"] == w for w in "bcd")])
    y = DATA["ill"].to_numpy()

    def least(held, values):
        def loss(free):
            coef = np.empty(5)
            coef[held], coef[np.setdiff1d(range(5), held)] = values, free
            p = special.expit(x @ coef)
            penalty = np.linalg.slogdet(x.T * (p * (1 - p)) @ x)[1]
            return -2 * stats.bernoulli.logpmf(y, p).sum() - penalty

        return optimize.minimize(loss, np.zeros(5 - len(held))).fun

    table, best = fit.coefficients, least([], [])
    for at in (1, 4):
        rises = [least([at], table[end][at]) - best for end in ("low", "high")]
        assert rises == approx([stats.chi2.ppf(0.95, 1)] * 2, rel=1e-5)
        assert table["p"][at] == approx(stats.chi2.sf(least([at], 0) - best, 1), rel=1e-4)
    assert fit.anova["chi2"][2] == approx(least([2, 3, 4], 0) - best, rel=1e-5)


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    cells = {"x": [0, 0, 1], "y": [0, 1, 0], "n": [30, 10, 12]}
    fit = rs.fit(cells, "y ~ x", frequencies="n", firth=True)
    assert fit.coefficients["odds_ratio"][1] == approx(0.5 / 12.5 / (10.5 / 30.5))


def test_walds_figures_stand_in_for_the_profile_only_where_they_agree(monkeypatch):
    data = clinic(20_000).with_columns(rare=pl.col("ward") == "d")
    exact = rs.fit(data, "ill ~ a + c + rare", firth=True).coefficients
    monkeypatch.setattr("regsift._model.firth._PROFILE_WORK", 0)
    monkeypatch.setattr("regsift._glm.firth._MOST_HELD", 0)
    quick = rs.fit(data, "ill ~ a + c + rare", firth=True).coefficients
    gaps = ((quick["low"] - exact["low"]) / exact["se"]).abs()
    assert 0 < gaps[2] <= gaps.max() < 0.03
    assert gaps[3] < 1e-6


def test_robust_errors_do_not_narrow_firths_interval_for_a_level_with_no_events():
    plain, robust = (
        rs.fit(DATA, "ill ~ a + ward", firth=True, robust=kind).coefficients
        for kind in (None, "HC0")
    )
    assert robust["se"][4] < plain["se"][4]
    assert robust["low"][4] == approx(plain["low"][4])


@pytest.mark.parametrize("family", ["binomial", "poisson", "negative_binomial"])
def test_a_separated_fit_shows_firths_estimates(family):
    data = DATA.with_columns(pl.col("ill") * (1 if family == "binomial" else pl.col("visits")))
    study = rs.analyze(data, "ill ~ a + ward", family=family, keep="ward", repeats=20)
    fit, firth = study.fit, study.fit.firth_estimates
    assert math.isnan(fit.coef["ward[d]"])
    assert firth["term"].to_list() == ["ward[d]"]
    assert firth["ratio_low"][0] < np.exp(firth["estimate"][0]) < min(firth["ratio_high"][0], 1)
    assert fit.equation.endswith("(Firth's estimates)")
    assert "undefined" not in str(fit) + str(study)
    assert "the ratio is Firth's" in str(study)


def test_walds_figures_stand_in_for_a_profile_that_does_not_settle(monkeypatch):
    def unsettled(*_):
        raise ModelError("The fit did not settle.")

    monkeypatch.setattr(FirthFit, "limits_of", unsettled)
    fit = rs.fit(DATA, "ill ~ a + ward")
    [row] = fit.firth_estimates.to_dicts()
    assert math.log(row["ratio_low"]) == approx(row["estimate"] - 1.959964 * row["se"])
    assert "are Wald's" in str(fit)


def test_counts_that_are_not_overdispersed_give_the_poisson_fit(tmp_path):
    data = DATA.with_columns(even=pl.Series(np.random.default_rng(0).binomial(6, 0.5, 120)))
    fit, poisson = (rs.fit(data, "even ~ a", family=f) for f in (NB["family"], "poisson"))
    assert fit.theta == math.inf
    assert (*fit.estimates, *fit.errors) == approx((*poisson.estimates, *poisson.errors))
    assert fit.aic == approx(poisson.aic + 2)
    assert "θ is infinite" in str(fit)
    fit.save(tmp_path / "m.json")
    assert rs.load(tmp_path / "m.json").predict(data).equals(fit.predict(data))
    models = rs.best_subsets(data, "even ~ a", keep="a", **NB).models
    assert models["aic"][0] == approx(fit.aic)


@pytest.mark.parametrize(
    ("mean", "theta"), [(0.05, 0.1), (3, 0.05), (50, 2e3), (1e7, 3), (1e6, 1e6)]
)
def test_theta_maximises_the_likelihood_at_any_scale(mean, theta):
    random = np.random.default_rng(3)
    x = random.standard_normal(3_000)
    y = random.poisson(mean * np.exp(0.3 * x) * random.gamma(theta, 1 / theta, len(x)))
    fit = rs.fit({"x": x, "y": y}, "y", **NB)
    fitted = fit.predict({"x": x})["fit"].to_numpy()
    below, at, above = (
        stats.nbinom.logpmf(y, t, t / (t + fitted)).sum()
        for t in fit.theta * np.array([0.99, 1, 1.01])
    )
    assert fit.log_likelihood == approx(at)
    assert max(below, above) < at


@pytest.mark.parametrize(("response", "options"), [("visits", NB), ("cured", {"trials": "size"})])
def test_searches_agree_with_fitting_every_model(response, options):
    terms = ["a", "b", "c", "ward"]
    aic = {
        model: rs.fit(DATA, f"{response} ~ {' + '.join(model)}", **options).aic
        for size in range(1, 5)
        for model in combinations(terms, size)
    }
    formula = f"{response} ~ {' + '.join(terms)}"
    models = rs.best_subsets(DATA, formula, criterion="aic", **options).models
    best = [min(v for model, v in aic.items() if len(model) == size) for size in range(1, 5)]
    assert models["aic"].to_list() == approx(best)
    chosen = rs.stepwise(DATA, formula, criterion="aic", **options)
    assert (chosen.steps["aic"][-1], chosen.steps["r2"][-1]) == approx((min(best), chosen.fit.r2))


def test_trials_agree_with_a_row_for_each_outcome():
    long = pl.concat(
        DATA.select("a", y=pl.lit(y), n=n)
        for y, n in [(1, pl.col("cured")), (0, pl.col("size") - pl.col("cured"))]
    )
    fit, each = rs.fit(DATA, "cured ~ a", trials="size"), rs.fit(long, "y ~ a", frequencies="n")
    for name in ("estimates", "errors", "auc", "cox_snell_r2", "nagelkerke_r2"):
        assert getattr(fit, name) == approx(getattr(each, name))
    null = each.null_deviance / each.n
    assert each.nagelkerke_r2 == approx(
        (1 - np.exp(each.deviance / each.n - null)) / (1 - np.exp(-null))
    )


def test_overdispersion_gets_robust_errors_and_a_remedy():
    assert rs.fit(DATA, "cured ~ a", trials="size").robust is None
    assert rs.fit(DATA, "spread ~ a", trials="size").robust == "HC3"
    counts = rs.fit(DATA, "visits ~ a", family="poisson")
    assert 'family="negative_binomial"' in counts.findings[0].remedy
    assert counts.share_explained == approx(1 - counts.deviance / counts.null_deviance)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("visits ~ a + offset(log(years))", NB),
        ("cured ~ a", {"trials": "size"}),
        ("spread ~ a", {"trials": "size"}),
    ],
)
def test_a_saved_models_intervals_cover_new_rows(formula, options, tmp_path):
    fit, new = rs.fit(clinic(600), formula, **options), clinic(3_000, 1)
    fit.save(tmp_path / "m.json")
    found = rs.load(tmp_path / "m.json").predict(new)
    assert found.equals(fit.predict(new))
    assert 0.945 < found["observed"].is_between(found["pi_low"], found["pi_high"]).mean() < 0.99


@pytest.mark.parametrize(
    ("formula", "options", "error", "words"),
    [
        ("size ~ a", {"trials": "cured"}, DataError, "more events than trials on"),
        ("I(cured / 100) ~ a", {"trials": "size"}, DataError, "not their share"),
        ("ward ~ a", {"trials": "size"}, DataError, "must be a count, but it is text"),
        ("cured ~ a", {"trials": "size", "family": "poisson"}, OptionError, "binomial model"),
        ("cured ~ a", {"trials": "size", "weights": "times"}, OptionError, "already weighs"),
        ("cured ~ a", {"trials": "size", "event": 1}, OptionError, "counts events"),
        ("cured ~ a", {"family": "binomial"}, DataError, "column of trials"),
        ("b ~ a", {"firth": True}, OptionError, "least-squares"),
        ("visits ~ a", {"firth": True, **NB}, OptionError, "negative binomial"),
        ("ill ~ a", {"firth": "no"}, OptionError, "True or False"),
    ],
)
def test_refusals(formula, options, error, words):
    with pytest.raises(error, match=words):
        rs.fit(DATA, formula, **options)


def test_firth_is_never_ignored():
    with pytest.raises(OptionError, match="firth"):
        rs.stepwise(rs.fit(DATA, "ill ~ a"), firth=True)
    with pytest.raises(ModelError, match="firth"):
        rs.fit(rs.Correlations([[1, 0.5], [0.5, 1]], names=["y", "x"], n=50), "y", firth=True)


def test_rows_with_no_trials_are_left_out():
    data = {"x": [1, 2, 3, 4, 5, 6], "k": [1, 0, 3, 4, 2, 5], "n": [6, 0, 6, 6, None, 6]}
    assert rs.fit(data, "k", trials="n").n == 4


@pytest.mark.parametrize("firth", [False, True])
def test_held_out_scores_agree_with_refitting_without_each_row(firth):
    data = DATA.head(40)
    checked = rs.validate(rs.fit(data, "ill ~ a", firth=firth), folds=40, repeats=20)
    rests = [data.filter(np.arange(40) != row) for row in range(40)]
    fits = [rs.fit(rest, "ill ~ a", firth=firth) for rest in rests]
    logit = np.array([fit.predict(data[row])["link"][0] for row, fit in enumerate(fits)])
    logit, y = logit.clip(-np.log(80), np.log(80)), data["ill"].to_numpy()
    assert checked.cv_brier == approx(np.mean((y - special.expit(logit)) ** 2), rel=1e-5)
    centred = logit - special.logit(
        [fit.predict(data)["fit"].clip(1 / 81, 80 / 81).mean() for fit in fits]
    )
    expected = rs.fit({"y": y, "logit": centred}, "y")
    assert checked.calibration_slope == approx(expected.coef["logit"], rel=1e-4)
    assert checked.to_dict()["cv_auc"] == approx(np.mean(centred[y == 1, None] > centred[y == 0]))


def test_a_model_with_no_terms_has_an_auc_of_a_half_and_no_slope():
    family, ones = rs.fit(DATA, "ill ~ a").sample.family, np.ones(4)
    folds = [
        HeldOutFold(Outcomes(family, np.array(y), base * ones, ones, ones), base)
        for y, base in [([1, 1, 1, 0], -1.1), ([1, 0, 0, 0], 1.1)]
    ]
    scores = ProbabilityScores.of(folds)
    assert scores.auc == 0.5
    assert math.isnan(scores.calibration_slope)


def test_a_model_that_ranks_well_is_not_called_useless():
    random = np.random.default_rng(3)
    x = random.standard_normal((100, 15))
    study = rs.analyze(x, (random.random(100) < special.expit(x[:, 0])) * 1, repeats=20)
    assert study.cv_r2 < 0.005 < 0.6 < study.validation.cv_auc
    text = " ".join(str(study).split())
    assert "no better than" not in text
    for words in ("Odds ratio", "AUC on new cases", "Calibration slope", "too extreme"):
        assert words in text


@pytest.mark.parametrize("seed", range(4))
def test_a_negative_binomial_search_takes_the_path_of_refitting_every_move(seed, monkeypatch):
    random = np.random.default_rng(seed)
    x = random.standard_normal(((40, 400)[seed % 2], 10))
    y = random.poisson(
        np.exp(x[:, :4].sum(axis=1) / 3) * random.gamma(1 + 9 * (seed > 1), 1, len(x))
    )
    quick = rs.stepwise(x, y, **NB).steps
    monkeypatch.setattr("regsift._search.likelihood_scorer._with_shape_free", lambda b, _: b + 1e9)
    every = rs.stepwise(x, y, **NB).steps
    assert quick["term"].to_list() == every["term"].to_list()
    assert quick["chi2"].to_list() == approx(every["chi2"].to_list())
