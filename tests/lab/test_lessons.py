"""Every lesson against its theory, and the classroom table against the published one."""

import json
import math
import re

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._lab.catalogue import LESSONS
from regsift._report.document import Figure, walk
from regsift.errors import OptionError


@pytest.mark.parametrize(
    ("scenario", "w", "published"),
    [
        ("independent", 20, (0.14, 0.14, 0, 0.20, 1)),
        ("collinear", 60, (0.27, 0.24, -0.85, 0.14, 2)),
        ("collinear", 20, (0.72, 0.71, -0.98, 0.14, 2)),
    ],
)
def test_the_classroom_table(scenario, w, published):
    lab = rs.simulate("collinearity", w=w, n=100, repeats=40_000)
    draws = lab.draws.filter(pl.col("scenario") == scenario)
    b1, b2 = draws["x1"].to_numpy(), draws["x2"].to_numpy()
    omitted = draws["x1_without_x2"].mean()
    found = (b1.std(), b2.std(), np.corrcoef(b1, b2)[0, 1], (b1 + b2).std(), omitted)
    assert found == approx(published, abs=0.012)
    summary = lab.summary.filter(pl.col("scenario") == scenario)
    assert summary["simulated"].to_list()[1:] == approx(found, abs=1e-4)
    assert summary["theory"].to_list()[1:] == approx(published, abs=0.01)


OTHER_SETTINGS = {
    "collinearity": {"w": 5, "n": 30, "sigma": 10},
    "sample-size": {"n": 25, "times": 3},
    "omitted-variable": {"w": 60, "n": 40},
    "irrelevant-variable": {"w": 60, "n": 40},
    "equal-variance": {"c": -0.7, "n": 15},
    "interaction": {"r": -0.5, "effect": 0.2, "n": 12},
    "prediction": {"w": 45, "n": 40},
    "suppressors": {"n": 15},
    "stepwise": {"candidates": 30, "p_enter": 0.02, "n": 20},
    "overfitting": {"real_r2": 0.8, "n": 20},
}


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.parametrize("by_default", [True, False])
def test_a_lesson_agrees_with_theory(name, by_default):
    settings = {} if by_default else OTHER_SETTINGS[name]
    summary = rs.simulate(name, repeats=8_000, **settings).summary.drop_nulls("theory")
    assert summary.height >= 3
    for row in summary.iter_rows(named=True):
        slack = 0 if row["basis"] == "exact" else 0.015 * abs(row["theory"])
        assert abs(row["simulated"] - row["theory"]) <= 4 * row["error"] + slack, row


def test_the_monte_carlo_errors_are_the_spread_between_seeds():
    runs = [rs.simulate("collinearity", repeats=200, n=20, seed=s).summary for s in range(120)]
    spread = np.std([run["simulated"] for run in runs], axis=0)
    assert np.mean([run["error"] for run in runs], axis=0) == approx(spread, rel=0.25)


def test_stepwise_flatters_noise():
    summary = rs.simulate("stepwise").summary
    shares = summary.filter(pl.col("figure") == "share with model p < 0.05")["simulated"]
    assert shares[0] < 0.08
    assert shares[1] > 0.7


@pytest.mark.parametrize("name", LESSONS)
def test_every_end_of_every_slider_works(name):
    parameters = LESSONS[name].parameters
    settings = [{p.name: getattr(p, end) for p in parameters} for end in ("low", "high")]
    settings += [{p.name: end} for p in parameters for end in (p.low, p.high)]
    for given in settings:
        lab = rs.simulate(name, repeats=1, **given)
        for result in (lab, lab.sample(len(lab.scenarios) - 1)):
            figures = [b for b in walk(result.document().blocks) if isinstance(b, Figure)]
            assert all(1 <= len(figure.panels()) <= 2 for figure in figures)
        assert math.isfinite(lab.draws["r2"][0])
        assert not re.search(r"\b(nan|inf)\b", moral(lab))


def moral(lab):
    return lab.document().blocks[3].text


@pytest.mark.parametrize(
    ("name", "settings", "said", "unsaid"),
    [
        ("collinearity", {}, "their sum is more precise", "little collinearity"),
        ("collinearity", {"w": 200}, "the SD of b2 falls", "their sum is more precise"),
        ("collinearity", {"sigma": 1}, "b1 stays near 1", "little collinearity"),
        ("omitted-variable", {}, "looks more precise", "gains no precision"),
        ("omitted-variable", {"w": 200}, "gains no precision", "looks more precise"),
        ("omitted-variable", {"sigma": 1}, "grows 29 times", "looks more precise"),
        ("irrelevant-variable", {}, "dropping x2 is the cure", "little difference"),
        ("irrelevant-variable", {"sigma": 1}, "little difference", "the cure"),
        ("equal-variance", {"c": -0.9}, "tilts upwards", "downwards"),
        ("equal-variance", {"c": 0}, "nearly round", "tilts"),
        ("interaction", {"r": 0, "effect": -1}, "moves the dots down", "false alarm"),
        ("interaction", {"effect": 0}, "no scenario has an interaction", "is significant"),
        ("prediction", {}, "this is extrapolation", "holds both points"),
        ("prediction", {"w": 200}, "holds both points", "this is extrapolation"),
        ("suppressors", {"n": 1000}, "by chance in 0%", "test a suppressor"),
        ("stepwise", {"candidates": 3, "p_enter": 0.01}, "little luck", "too small"),
        ("overfitting", {"real_r2": 0}, "best with 1 term", "best with 2"),
        ("overfitting", {"n": 200}, "best with 2 terms", "Below zero"),
    ],
)
def test_the_words_fit_the_figures(name, settings, said, unsaid):
    words = moral(rs.simulate(name, **settings))
    assert said in words
    assert unsaid not in words


@pytest.mark.parametrize("settings", [{"w": 2}, {"w": 200}, {"sigma": 1}, {"n": 10}])
def test_the_words_quote_the_sds_that_the_samples_have(settings):
    lab = rs.simulate("omitted-variable", repeats=3_000, **settings)
    quoted = np.array(re.findall(r"from ([\d.]+) to ([\d.]*\d)", moral(lab)), float).ravel()
    assert quoted == approx([run["x1"].std() for run in lab.runs], rel=0.12)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_drawn_with_its_sample_marked(name):
    sample = rs.simulate(name, repeats=20).sample(3)
    assert sample.plot("draws").axes
    (picture,) = [b for b in sample.document().blocks if getattr(b, "name", "") == "draws"]
    assert any(mark.tone == "alert" for panel in picture.panels() for mark in panel.marks)


@pytest.mark.parametrize("extension", ["html", "docx", "xlsx", "md", "txt", "svg"])
def test_formats(extension, tmp_path):
    rs.simulate("overfitting", repeats=5).save(path := tmp_path / f"lab.{extension}")
    assert path.stat().st_size > 500


def test_csv_and_json_hold_the_draws(tmp_path):
    lab = rs.simulate("collinearity", repeats=7)
    lab.save(tmp_path / "lab.csv")
    lab.save(tmp_path / "lab.json")
    saved = json.loads((tmp_path / "lab.json").read_text("utf-8"))
    assert saved["draws"] == lab.draws.to_dicts()
    assert saved["settings"] == {"w": 20, "n": 100, "sigma": 40}
    assert pl.read_csv(tmp_path / "lab.csv")["x2"].to_list() == approx(lab.draws["x2"].to_list())


def test_the_catalogue_has_every_lesson_and_slider():
    catalogue = rs.simulate()
    assert catalogue.lessons["lesson"].to_list() == list(OTHER_SETTINGS)
    sliders = catalogue.parameters
    assert sliders["default"].is_between(sliders["low"], sliders["high"]).all()


@pytest.mark.parametrize(
    ("lesson", "options", "message"),
    [
        ("colinearity", {}, "Did you mean 'collinearity'"),
        ("collinearity", {"width": 3}, "no setting width=. It has w=, n= and sigma="),
        ("collinearity", {"w": 0}, "between 2 and"),
        ("collinearity", {"w": math.nan}, "between 2 and"),
        ("collinearity", {"n": 10.5}, "whole number"),
        ("collinearity", {"repeats": 0}, "whole number"),
        ("collinearity", {"seed": -1}, "whole number"),
        ("collinearity", {"repeats": 10**9}, "The most is"),
        ("sample-size", {"n": 10**6, "times": 25}, "at most 5,000,000 rows"),
        (3, {}, "lesson's name or a Scenario"),
    ],
)
def test_refusals(lesson, options, message):
    with pytest.raises(OptionError, match=message):
        rs.simulate(lesson, **options)


def test_the_list_of_lessons_takes_no_settings():
    with pytest.raises(OptionError, match="Name a lesson or a Scenario for n= and seed="):
        rs.simulate(n=50, seed=2)
