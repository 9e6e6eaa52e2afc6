"""The report opens with the right conclusion."""

import json
import subprocess

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._report.document import Section, Text, walk
from tests.support import EXAMPLES, correlated, program, shared

STORES = EXAMPLES / "stores.csv"


def opening(study):
    """The text of the first screen."""
    return " ".join(str(study).partition("Other methods")[0].split())


def reasons(study):
    return dict(study.comparison.select("method", "reason").rows())


def test_clean_data_get_a_calm_report():
    study = rs.analyze(STORES, "Sales")
    assert study.solid == study.selected == ("Advertising", "Retention", "Promotion")
    assert {finding.severity for finding in study.findings} <= {"good", "note"}
    assert not study.skipped
    assert "87% of the variation in Sales" in opening(study)
    assert "on new data" in opening(study)
    assert "Adds Size: needed early on" in reasons(study)["Forward"]


def test_wheat_shows_what_screening_loses():
    study = rs.analyze(EXAMPLES / "wheat.csv", "Yield")
    assert "Tillers suppresses Heading" in opening(study)
    assert "Lacks Tillers" in reasons(study)["Bivariate screening"]


@pytest.mark.parametrize(
    ("name", "model", "options", "conclusion"),
    [
        ("hamilton", "y", {"p_enter": 0.05}, "x1 and x2 entered together"),
        ("bodyfat", "bodyfat", {}, "triceps, thigh and midarm move together"),
        ("hitters", "Salary", {}, "Straight lines miss curves in AtBat and Years"),
        ("prestige", "prestige", {}, "may be chance"),
        ("sat", "sat ~ expend + ratio + salary + frac", {}, "expend changes sign"),
        ("pima", "type", {}, "logit P(type = Yes)"),
    ],
)
def test_public_data(name, model, options, conclusion):
    study = rs.analyze(shared("reference/data", f"{name}.csv"), model, repeats=50, **options)
    assert conclusion in opening(study)


def test_noise_is_called_noise():
    study = rs.analyze(*correlated(1, 100, 20), repeats=100)
    assert study.findings[0].seen.startswith("This result is what chance gives")
    assert "no better than its mean" in opening(study)
    assert "solid" not in opening(study)


def test_one_real_effect_among_much_noise_is_not_called_noise():
    study = rs.analyze(*correlated(2, 120, 60, rho=0, effects=[0.6]), repeats=100)
    assert "x1" in study.solid
    assert not study.is_chance


def test_the_comparison_is_of_each_methods_own_result():
    x, y = correlated(3, 80, 10, rho=0.7, effects=[0.5, -0.5, 0, 0.3])
    rows = {row["method"]: row for row in rs.analyze(x, y, repeats=20).comparison.to_dicts()}
    for name, chosen in [
        ("Forward", rs.stepwise(x, y, direction="forward")),
        ("Backward", rs.stepwise(x, y, direction="backward")),
        ("Best subsets", rs.best_subsets(x, y)),
    ]:
        assert tuple(rows[name]["terms"]) == chosen.selected
        assert rows[name]["cv_r2"] == approx(rs.validate(chosen).cv_r2)
    passing = [f"x{j + 1}" for j in range(10) if rs.fit(x[:, j], y).f_p < 0.05]
    assert rows["Bivariate screening"]["terms"] == passing


def test_the_call_reproduces_the_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.csv").write_text(STORES.read_text().replace(",970,", ",-99,"))
    data = rs.read(tmp_path / "my.csv", missing=["-99"])
    study = rs.analyze(data, "Sales", method="backward", keep=["Size"], repeats=30, seed=4)
    names = {}
    exec(study.call, names)
    assert names["study"].to_dict() == study.to_dict()
    assert str(tmp_path) not in json.dumps(study.to_dict())
    assert "backward selection (p > 0.15 to remove)" in study.methods


def test_json_names_no_row_and_loads_as_a_model(tmp_path):
    frame = pl.read_csv(STORES)
    frame[4, "Sales"] = 2000.0
    study = rs.analyze(frame, "Sales", repeats=20)
    study.save(tmp_path / "study.json")
    assert "S05" in opening(study)
    assert "S05" not in (tmp_path / "study.json").read_text("utf-8")
    assert rs.load(tmp_path / "study.json").predict(frame).equals(study.predict(frame))


def test_what_cannot_be_done_says_why_and_the_rest_goes_on():
    matrix = rs.Correlations([[1], [0.6, 1], [0, 0.5, 1]], names=["y", "a", "b"], n=100)
    study = rs.analyze(matrix, "y")
    assert list(study.skipped) == ["diagnostics"]
    assert "b suppresses a" in opening(study)
    texts = [block.text for block in walk(study.document().blocks) if isinstance(block, Text)]
    assert any(text.startswith("Not done.") and "needs the rows" in text for text in texts)


def test_more_columns_than_rows():
    study = rs.analyze(*correlated(0, 60, 700, effects=[3, 0, 0, 0, 0, 0, -3]), repeats=20)
    assert study.solid == ("x1", "x7")
    assert "p_enter=0.0007" in study.call
    assert reasons(study)["Backward"].startswith("Not run.")


def test_steps_by_bic_stand_in_where_best_subsets_would_take_too_long():
    x, y = correlated(0, 300, 70, effects=[1, 0, 0, -1])
    rows = {row["method"]: row for row in rs.analyze(x, y, repeats=20).comparison.to_dicts()}
    steps = rs.stepwise(x, y, criterion="bic", lookahead=True)
    assert "Best subsets" not in rows
    assert rows["In place of best subsets"]["r2"] == approx(steps.fit.r2)
    assert "BIC asks more of a term" in rows["In place of best subsets"]["reason"]


def test_a_curved_model_gets_its_surface():
    a, b, noise = np.random.default_rng(0).uniform(-1, 1, (3, 40))
    data = {"a": a, "b": b, "y": 5 - (a - 0.2) ** 2 - 2 * b**2 + noise / 20}
    study = rs.analyze(data, "y ~ quadratic(a, b)", repeats=20)
    assert study.surface.shape == "peak"
    assert "The response surface" in [
        b.title for b in study.document().blocks if isinstance(b, Section)
    ]


def test_groups_are_not_candidates():
    frame = pl.read_csv(STORES).with_columns(Region=pl.int_range(41) // 4)
    study = rs.analyze(frame, "Sales", groups="Region", repeats=20)
    assert "Region" not in study.validation.inclusion
    assert study.validation.reruns.units.kind == "groups"


def test_libreoffice_opens_the_word_report(tmp_path):
    soffice = program("soffice", "libreoffice")
    rs.analyze(STORES, "Sales", repeats=20).save(tmp_path / "report.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", "txt:Text", "report.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert "What predicts Sales?" in (tmp_path / "report.txt").read_text("utf-8", "replace")


def test_a_study_of_a_selection_uses_its_own_seed_and_leaves_the_selection_alone():
    random = np.random.default_rng(0)
    x = random.normal(size=(60, 80))
    y = 3 * x[:, 0] + random.normal(size=60)
    fresh, seen, untouched = (rs.stepwise(x, y, max_terms=2) for _ in range(3))
    assert seen.inference_method == "reruns"
    before = seen.to_dict()
    first, second = (rs.analyze(given, seed=5).selection.to_dict() for given in (fresh, seen))
    assert first == second != before
    assert fresh.to_dict() == seen.to_dict() == untouched.to_dict()


def test_a_peak_that_the_search_cannot_see_leads_the_report():
    x, noise = correlated(0, 60, 4)
    x[:, 2] = np.linspace(-1, 1, 60)
    study = rs.analyze(x, 5 - 4 * x[:, 2] ** 2 + noise / 2, repeats=20)
    assert study.findings[0].seen.startswith("Straight lines miss a curve in x3")
    assert "shapes" in opening(study)


def test_look_ahead_that_is_asked_for_is_used_or_refused():
    assert "pairs" not in rs.analyze(STORES, "Sales", preset="spss").methods
    assert "pairs" in rs.analyze(STORES, "Sales", preset="spss", lookahead=True).methods
    with pytest.raises(rs.errors.OptionError, match="lookahead"):
        rs.analyze(STORES, "Sales", method="best_subsets", lookahead=True)
