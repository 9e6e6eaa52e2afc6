"""The first screen names the cause, measures it, and says nothing that its figures deny."""

import numpy as np
import pytest
from pytest import approx

import regsift as rs
from regsift._report.document import Figure, Finding, Section, Table, Text, ranked


def draws(n, seed=0):
    return np.random.default_rng(seed).normal(size=(4, n))


def study_of(data, model="y", **options):
    return rs.analyze(data, model, repeats=40, **options)


def screen(result):
    blocks = result.document().blocks
    return [block for block in blocks if not isinstance(block, Section)]


def told(result):
    return [block for block in screen(result) if isinstance(block, Finding)]


def house():
    area, beds, _, e = draws(80)
    data = {"area": area, "beds": beds, "y": 3 * area + beds + 1.5 * e}
    area[17] = 25
    return data


def series(n=60):
    x, z, _, e = draws(n, 1)
    for at in range(1, n):
        e[at] += 0.85 * e[at - 1]
    return {"x": x, "z": z, "y": 3 * x + e}


def test_one_wild_row_leads_and_its_symptoms_do_not():
    study, cured = study_of(house()), study_of(house(), omit_rows=[18])
    first = screen(study)[0]
    assert first == study.findings[0]
    assert (first.severity, first.options) == ("problem", {"omit_rows": [18]})
    assert f"to {cured.fit.coef['area']:.2f} " in first.meaning
    assert f"from {study.cv_r2:.2f} to about {cured.cv_r2:.2f}" in first.meaning
    assert "Do not use this model" not in str(study)
    assert "good" not in {finding.severity for finding in study.findings}
    assert [block.name for block in screen(study) if isinstance(block, Figure)] == ["fault"]


def test_a_wild_value_in_a_term_that_was_left_out_is_named():
    x, lot, _, e = draws(60, 2)
    y = 2 * x + lot + e
    lot[9] = 90
    study = study_of({"x": x, "lot": lot, "y": y})
    assert "lot" not in study.selected
    assert study.findings[0].seen == "lot has a wild value, on row 10."


def test_a_series_leads_with_its_related_rows_once():
    findings = study_of(series()).findings
    assert (findings[0].topic, findings[0].severity) == ("related", "problem")
    assert sum(finding.topic == "related" for finding in findings) == 1


def test_related_counts_are_not_said_to_have_no_other_fault():
    a, b, e, _ = draws(200)
    y = np.random.default_rng(1).poisson(np.exp(2 + a / 2 + np.repeat(e[:20], 10) / 2))
    findings = study_of({"a": a, "b": b, "y": y}, family="poisson").findings
    assert any(finding.topic == "related" for finding in findings)
    assert not any("no fault" in finding.seen for finding in findings)


def nested():
    """A wide factor that holds another, a factor with a rare reference level, and near twins."""
    a, b, c, e = draws(360)
    model, fuel = np.arange(360) % 36, np.repeat([*"abc"], [2, 70, 288])
    y = model % 5 + a + (fuel != "c") + e / 3
    text = {"model": np.char.add("m", model.astype(str)), "fuel": fuel}
    return text | {
        "make": np.array([*"uvwxyz"])[model // 6],
        "a": a,
        "b": b,
        "b2": b + c / 9,
        "y": y,
    }


def test_a_report_full_of_factors_agrees_with_its_own_figures():
    study = study_of(nested(), p_enter=0.001)
    assert set(study.selected) == {"model", "fuel", "a"}
    said = " ".join(f"{finding.seen} {finding.meaning}" for finding in study.findings)
    assert "1 term is aliased" in said
    assert "In the chosen model the largest VIF is 1." in said
    blocks = study.selection.document().blocks
    table = next(b for b in blocks if isinstance(b, Table) and "strongest first" in b.title)
    assert set(study.selected) <= set(table["term"][:6])


def test_collinear_candidates_of_which_none_is_chosen():
    _, b, c, e = draws(80)
    study = study_of({"b": b, "b2": b + c / 9, "y": e}, p_enter=1e-6)
    assert study.selected == ()
    assert any("among the candidates" in finding.seen for finding in study.findings)


def test_rows_sorted_along_a_curve_are_not_called_related():
    x, e = np.linspace(-1, 3, 90), draws(90)[0]
    study = study_of({"x": x + e[::-1] / 100, "y": x**2 + e / 3})
    assert [finding.topic for finding in told(study)] == ["shapes"]


def test_a_skewed_response_explains_its_own_outliers():
    x, z, _, e = draws(150, 3)
    found = rs.diagnose({"x": x, "z": z, "y": np.exp(x / 2 + z / 2 + e)}, "y").findings
    assert "log(y)" in found[0].seen
    assert {finding.severity for finding in found[1:]} == {"note"}
    assert "goes away with log(y)" in next(f for f in found if f.topic == "rows").meaning


def test_a_wide_model_opens_with_its_lost_rows_and_has_a_table_for_an_equation():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 16))
    y = x.sum(axis=1) + random.normal(size=300)
    x[random.random(x.shape) < 0.057] = np.nan
    study = study_of(x, y)
    blocks = screen(study)
    assert blocks[0].seen == f"Missing values cost {300 - study.n} of 300 rows."
    assert not any(isinstance(block, Text) and block.role == "equation" for block in blocks)
    (terms,) = (block for block in blocks if isinstance(block, Table))
    assert terms.n_shown == 16
    assert "The intercept is" in terms.note


def test_every_problem_is_on_the_first_screen():
    data = series(120)
    data["y"] = np.exp(data["y"] / 3)
    data["gappy"] = np.where(np.arange(120) < 65, np.nan, draws(120, 5)[0])
    study = study_of(data)
    problems = [finding for finding in study.findings if finding.severity == "problem"]
    assert len(problems) > 1
    assert screen(study)[: len(problems)] == problems


def test_the_verdicts_are_in_the_table_and_not_again_beneath_it():
    x, z, _, e = draws(80, 4)
    study = study_of({"x": x, "z": z, "y": x + z + e})
    assert [finding.seen for finding in told(study)] == ["The checks found no fault that matters."]


def test_a_factor_with_nearly_a_level_a_row_is_the_cause_of_overfitting():
    x, _, _, e = draws(90)
    names = [f"n{at % 40}" for at in range(90)]
    study = study_of({"x": x, "name": names, "y": x + e}, "y ~ x + name", keep="name")
    assert study.findings[0].seen == "name takes 39 coefficients, from only 90 rows."


def test_copied_rows_are_not_pure_error():
    x, z, _, e = draws(100)[:, [*range(100), 0, 1, 2]]
    checks = rs.diagnose({"x": x, "z": z, "y": x + e + draws(103)[1] / 1e3}, "y")
    assert checks.lack_of_fit["p"] < 0.001
    assert "misfit" not in {finding.topic for finding in checks.findings}


def test_beside_a_problem_nothing_is_good():
    found = ranked(
        [Finding("good", "a"), Finding("problem", "b"), Finding("problem", "c", impact=2)]
    )
    assert [(f.severity, f.seen) for f in found] == [
        ("problem", "c"),
        ("problem", "b"),
        ("note", "a"),
    ]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_plain_fit_names_a_wild_row_and_measures_it_exactly(weighted):
    data = house() | {"w": 1 + weighted * np.arange(80) / 40}
    options = {"model": "y ~ area + beds", "weights": "w"}
    fit, without = rs.fit(data, **options), rs.fit(data, omit_rows=[18], **options)
    first = fit.document().blocks[0]
    cooks = rs.diagnose(fit).rows["cooks"][17]
    assert first.seen == f"The fit leans on row 18 (Cook's distance {cooks:.0f})."
    assert f"to {without.coef['area']:.2f} " in first.meaning
    assert f"falls by {1 - without.rss / fit.rss:.0%}" in first.meaning
    assert not without.findings


def test_a_plain_fit_tells_of_other_gross_faults():
    x, z, _, e = draws(300)
    for topic, y in {"curve": x + x**2 / 2 + e, "scatter": 3 * x + np.exp(x / 2) * e}.items():
        assert [finding.topic for finding in rs.fit({"x": x, "z": z, "y": y}, "y").findings] == [
            topic
        ]
    assert [finding.topic for finding in rs.fit(series(), "y").findings] == ["related"]
    assert not rs.fit(series() | {"t": np.arange(60)}, "y ~ x", time="t").findings


def test_a_plain_fit_of_sound_data_seldom_warns():
    warned = [
        bool(rs.fit(v[:3].T, v[0] + v[3]).findings) for v in map(draws, [40] * 200, range(200))
    ]
    assert np.mean(warned) == approx(0, abs=0.02)


def test_the_wording_of_resamples_agrees_with_their_figures():
    x, z, _, e = draws(80, 4)
    sure = rs.validate({"x": x, "y": 3 * x + e}, "y", repeats=40)
    assert "Each chosen term returns in every resample." in [f.seen for f in sure.findings]
    slope = rs.fit({"x": x, "z": z, "y": e}, "y")
    y = 3 * x + e + z * (1.5 * slope.se["z"] - slope.coef["z"])
    weak = rs.validate({"x": x, "z": z, "y": y}, "y")
    share = weak.inclusion["z"]
    assert f"Resamples keep z only {share:.0%} of the time." in [f.seen for f in weak.findings]


@pytest.mark.parametrize(("r", "is_unrelated"), [(0.02, True), (0.19, False)])
def test_only_a_tiny_correlation_is_all_but_unrelated(r, is_unrelated):
    matrix = rs.Correlations([[1], [0.6, 1], [r, 0.7, 1]], names=["y", "a", "b"], n=90)
    text = " ".join(map(str, rs.suppressors(matrix, "y").findings))
    assert "standardised weight" in text
    assert ("all but unrelated" in text) == is_unrelated


def test_one_separated_level_leaves_the_diagnostics_and_suppressors():
    x, z, _, e = draws(300)
    y, ward = x + z + 2 * e > 0, np.array(["a", "b"] * 150)
    ward[np.flatnonzero(y)[:3]] = "c"
    data = {"x": x, "z": z, "ward": ward.tolist(), "y": y}
    study = study_of(data, keep="ward")
    assert study.fit.separating == ("ward",)
    assert not study.skipped
    checks = rs.diagnose(data, "y")
    assert checks.rows.equals(rs.diagnose(data, "y", firth=True).rows)
    assert "Firth's fit" in checks.notes[-1]


def test_an_r2_near_one_does_not_read_as_perfect():
    x, _, _, e = draws(50)
    text = str(rs.validate({"x": x, "y": x + e / 25}, "y", repeats=40).findings)
    assert "R² = 0.99" in text
    assert "1.00" not in text


def test_a_calm_finding_owns_to_a_borderline_test():
    x, _, _, e = draws(120, 4)
    square = rs.fit({"x": x, "y": e}, "y ~ x + I(x^2)")
    bend = 2.3 * square.se["I(x^2)"] - square.coef["I(x^2)"]
    (finding,) = rs.diagnose({"x": x, "y": x + e + bend * x**2}, "y").findings
    assert finding.severity == "good"
    assert "slight signs of a curve (p = 0.02" in finding.meaning
