"""Residual checks and influence, against R, scipy, statsmodels and simulation."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

import regsift as rs
from regsift._analyses.diagnostics import influence, plots, serial
from regsift._report.document import Figure, walk
from regsift.errors import ModelError
from tests.support import EXAMPLES, A, B, C, E, correlated, reference_cases, reference_options


def diagnosed(case):
    return rs.diagnose(case["data"], case["formula"], **reference_options(case))


def figures(result):
    return {key: (check.statistic, check.p) for key, check in result.checks.items()}


def said(result):
    return " ".join(map(str, result.findings))


@pytest.mark.parametrize("case", reference_cases("influence"))
def test_influence_agrees_with_r(case):
    result = diagnosed(case)
    rows, theirs = result.rows, case["influence"]["value"]
    ours = np.hstack(
        [
            result.dfbetas.select(result.fit.names).to_numpy(),
            rows.select("dffits", "covariance_ratio", "cooks", "leverage").to_numpy(),
        ]
    )
    assert ours == approx(np.array(theirs["values"]), rel=1e-6, abs=1e-9)
    ours = rows.select("fitted", "residual", "standardised", "studentised").to_numpy()
    assert ours == approx(np.array(case["residuals"]["value"]["values"]), rel=1e-6)
    assert rows["row"].to_list() == [int(row) + 1 for row in theirs["rows"]]


@pytest.mark.parametrize("case", reference_cases("robust_and_residual_tests"))
def test_residual_tests_agree_with_r(case, monkeypatch):
    if "warning" in case.get("dwtest_two_sided", ()):
        # R's exact algorithm failed on these data, and it gave the approximation instead.
        monkeypatch.setattr(serial, "EXACT_BELOW", 0)
    ours = figures(diagnosed(case))
    for key, name in {
        "breusch_pagan": "bptest_koenker",
        "breusch_pagan_original": "bptest_original",
        "durbin_watson": "dwtest_two_sided",
        "durbin_watson_positive": "dwtest_greater",
        "shapiro_wilk": "shapiro",
    }.items():
        if name in case:
            assert ours[key] == approx((case[name]["statistic"], case[name]["p_value"]), rel=1e-5)


@pytest.mark.parametrize("n", [4, 5, 6, 11, 12, 300, 5000])
@pytest.mark.parametrize("unit", [1, 1e-30])
def test_shapiro_wilk_agrees_with_scipy(n, unit):
    values = np.random.default_rng(n).standard_t(30, n)
    found = figures(rs.diagnose({"y": values * unit}, "y ~ 1"))["shapiro_wilk"]
    assert found == approx(tuple(stats.shapiro(values)), rel=1e-3)


def test_the_exact_durbin_watson_p_agrees_with_simulation():
    x, y = correlated(0, 9, 2)
    weights = np.linspace(1, 9, 9)
    d, p = figures(rs.diagnose(x, y, weights=weights))["durbin_watson_positive"]
    basis = np.linalg.qr(sm.add_constant(x) * np.sqrt(weights)[:, None])[0]
    errors = np.random.default_rng(1).standard_normal((100_000, 9)) @ (np.eye(9) - basis @ basis.T)
    simulated = np.sum(np.diff(errors) ** 2, axis=1) / np.sum(errors**2, axis=1)
    assert p == approx(np.mean(simulated < d), abs=0.005)


def test_curvature_is_the_t_of_the_added_square():
    x, y = correlated(0, 50, 2, effects=(1, 1))
    data = {"a": x[:, 0] + 9, "b": x[:, 1], "two": 1.0 * (x[:, 0] > 0), "y": y}
    w = np.linspace(1, 2, 50)
    result = rs.diagnose(data, "y", weights=w)
    assert result.curvature["term"].to_list() == ["a", "b", "fitted values"]
    for name, p in zip("abf", result.curvature["p"], strict=True):
        more = {**data, "f": result.rows["fitted"]}
        refit = rs.fit(more, f"y ~ a + b + two + I({name}^2)", weights=w)
        assert p == approx(refit.p[f"I({name}^2)"])


def test_blocks_of_rows_change_nothing(monkeypatch):
    x, y = correlated(1, 301, 3, effects=(1,))
    whole = figures(rs.diagnose(x, y))
    monkeypatch.setattr(influence, "_CHUNK_ROWS", 50)
    for key, values in figures(rs.diagnose(x, y)).items():
        assert values == approx(whole[key])


def test_frequencies_are_repeated_rows():
    x, y = correlated(2, 40, 2, effects=(1,))
    counts = np.arange(40) % 3 + 1
    short = rs.diagnose(x, y, frequencies=counts)
    long = rs.diagnose(x.repeat(counts, axis=0), y.repeat(counts))
    assert short.rows.to_numpy()[:, 1:].repeat(counts, axis=0) == approx(
        long.rows.to_numpy()[:, 1:]
    )
    assert set(figures(long)) - set(short.checks) == {"durbin_watson", "durbin_watson_positive"}
    for key, values in figures(short).items():
        assert values == approx(figures(long)[key])


def test_clean_data_raise_few_findings():
    results = [rs.diagnose(*correlated(seed, 60, 3, effects=(1,))) for seed in range(150)]
    assert sum(result.findings[0].severity != "good" for result in results) <= 22


def test_each_fault_is_found():
    x, e = correlated(3, 200, 2)
    faults = {
        "Add I(x2^2)": x[:, 1] ** 2 + e,
        "not even": e * np.exp(x[:, 0] / 2),
        "skewed to the right": np.exp(e / 2),
        "similar residuals": e + np.roll(e, 1),
        "misses row 8 ": e + 9 * (np.arange(200) == 7),
    }
    for words, y in faults.items():
        assert words in said(rs.diagnose(x, y))


def test_a_trivial_fault_at_large_n_is_no_finding_and_plots_keep_extremes():
    x, e = correlated(4, 60_000, 2)
    result = rs.diagnose(x, e * (1 + 0.03 * x[:, 0]) + 0.03 * x[:, 1] ** 2)
    assert max(result.checks[key].p for key in ("curvature", "breusch_pagan")) < 1e-4
    assert "caution" not in [finding.severity for finding in result.findings]
    rows, shown = result.rows, plots.plotted_rows(result)
    assert figures(result)["jarque_bera"] == approx(tuple(stats.jarque_bera(rows["residual"])))
    assert len(shown) < 3200
    assert {rows["residual"].arg_min(), rows["cooks"].arg_max()} <= set(shown)


def test_rows_are_named_but_never_in_json(tmp_path):
    x, y = correlated(5, 30, 1)
    y[2], y[9] = np.nan, 40
    frame = pd.DataFrame({"who": [f"Person{i}" for i in range(30)], "x": x[:, 0], "y": y})
    frame.to_csv(tmp_path / "d.csv", index=False)
    for data, name in (
        (tmp_path / "d.csv", "line 11 (Person9)"),
        (frame.set_index("who"), "Person9"),
    ):
        result = rs.diagnose(data, "y ~ x")
        assert name in said(result)
        assert "Person" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_generalised_fits_agree_with_statsmodels(family):
    x, latent = correlated(6, 120, 2, effects=(1,))
    counts = np.random.default_rng(0).poisson(np.exp(x[:, 0] / 2 + 1))
    y, offset = (1.0 * (latent > 0), None) if family == "binomial" else (counts, latent / 9)
    kind = getattr(sm.families, family.capitalize())()
    theirs = sm.GLM(y, sm.add_constant(x), kind, offset=offset).fit(tol=1e-13)
    result, pull = rs.diagnose(x, y, family=family, offset=offset), theirs.get_influence()
    expected = [theirs.mu, theirs.resid_pearson, theirs.resid_deviance, pull.hat_matrix_diag]
    ours = result.rows.select("fitted", "pearson", "deviance", "leverage", "cooks").to_numpy().T
    assert ours == approx(np.array([*expected, pull.cooks_distance[0]]), rel=1e-4)
    score = theirs.score_test(exog_extra=x[:, :1] ** 2)
    assert family == "poisson" or result.curvature["p"][0] == approx(
        np.ravel(score[1])[0], rel=1e-4
    )
    assert "Deviance" in repr(result)


def test_a_selection_is_checked_on_its_own_terms():
    x, y = correlated(7, 20, 600, rho=0, effects=(9,))
    chosen = rs.stepwise(x, y, max_terms=2)
    direct = rs.diagnose(x[:, list(chosen.chosen)], y)
    assert rs.diagnose(chosen).rows.to_numpy() == approx(direct.rows.to_numpy())


def test_added_variables_are_residuals_on_the_rest():
    x, y = correlated(8, 30, 3)
    across, up = rs.diagnose(x, y).influence.added_variables(np.arange(30), np.array([0]))
    for ours, values in (across, x[:, 0]), (up, y):
        assert ours[0] == approx(sm.OLS(values, sm.add_constant(x[:, 1:])).fit().resid)


def test_a_short_stream_is_checked_whole():
    x, y = correlated(9, 150, 1, effects=(1,))
    frame = pl.DataFrame({"x": x[:, 0], "y": y})
    streamed = figures(rs.diagnose(frame.lazy(), "y"))
    for key, values in figures(rs.diagnose(frame, "y")).items():
        assert streamed[key] == approx(values)


def test_streamed_rows_are_checked_on_a_sample():
    x, y = correlated(9, 250_000, 1, effects=(1,))
    result = rs.diagnose(pl.LazyFrame({"x": x[:, 0], "y": y}), "y")
    assert result.rows_checked < result.n == 250_000
    assert "drawn at random" in repr(result)
    at, rows = result.rows["row"].to_numpy() - 1, result.rows
    assert (rows["fitted"] + rows["residual"]).to_numpy() == approx(y[at])


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("y ~ 1", "no fault"),
        ("y ~ 0", "no fault"),
        ("y ~ 0 + a", "no fault"),
        ("y ~ a + I(2*a) + k", "no fault"),
        ("a ~ I(2*a)", "exact"),
        ("y ~ a*b + c + a:c", "cannot be checked"),
        ("y ~ g", "exactly through row 1"),
    ],
)
def test_odd_models(model, words):
    y = np.array([0.3, -1.2, 0.8, 0.1, -0.4, 1.5, 0.6, -0.9])
    result = rs.diagnose({"a": A, "b": B, "c": C, "k": E * E, "g": [*"xyzyzzyy"], "y": y}, model)
    assert words in said(result)
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert len(result.dfbetas) == 8
    assert all(b.panels() for b in walk(result.document().blocks) if isinstance(b, Figure))


def test_refusals():
    with pytest.raises(ModelError, match="needs the rows"):
        rs.diagnose(rs.Correlations([[1, 0.5], [0.5, 1]], names=["x", "y"], n=30), "y")
    with pytest.raises(ModelError, match="perfectly"):
        rs.diagnose({"x": np.arange(8), "y": 1.0 * (A > 0)}, "y")


@pytest.mark.parametrize("extension", ["html", "xlsx", "md", "json", "csv"])
def test_saves(tmp_path, extension):
    rs.diagnose(EXAMPLES / "stores.csv", "Sales ~ Size").save(path := tmp_path / f"d.{extension}")
    assert (b"S41" in path.read_bytes()) == (extension not in ("json", "xlsx"))


def test_dfbetas_has_a_column_for_each_coefficient_whatever_its_name():
    y, a, b = np.random.default_rng(0).normal(size=(3, 30))
    plain = rs.diagnose({"y": y, "a": a, "b": b}, "y ~ a + b").dfbetas
    awkward = rs.diagnose({"y": y, "row": a, "row_": b}, "y ~ row + row_").dfbetas
    for key, name in {"row": "row", "row__": "a", "row_": "b"}.items():
        assert awkward[key].to_list() == approx(plain[name].to_list())


def test_a_fit_that_lists_its_terms_still_names_its_rows(tmp_path):
    path = tmp_path / "stores.csv"
    path.write_bytes((EXAMPLES / "stores.csv").read_bytes())
    for data in (path, pl.read_csv(path)):
        assert rs.diagnose(rs.fit(data, "Sales ~ Size")).rows["label"][0] == "S01"
    fit = rs.fit(path, "Sales ~ Size")
    path.unlink()
    assert "label" not in rs.diagnose(fit).rows.columns
