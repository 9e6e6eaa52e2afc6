"""Predictions, buttons and the other analyses, for every kind of model."""

import base64
import json
import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._report.document import Finding, FormulaFinding
from regsift._web.assets import assets
from regsift._web.buttons import Buttons
from regsift._web.choices import ANALYSES, OPTIONS
from regsift._web.inputs import offered
from regsift._web.protocol import Job
from regsift._web.uploads import Upload
from regsift._wording import option
from tests.support import EXAMPLES
from tests.web.test_jobs import do, merged

CASE = "95% interval for a new case"


@cache
def table():
    random = np.random.default_rng(0)
    a, noise = random.uniform(1, 3, 90), random.standard_normal(90)
    return pl.DataFrame(
        {
            "a": a,
            "gappy": np.where(np.arange(90) % 9, a, np.nan),
            "g": ["p", "q", "r"] * 30,
            "switch": [0, 1] * 45,
            "n": random.integers(20, 30, 90),
            "y": np.exp(3 * (a - 2) ** 2 + noise / 5),
            "ill": np.where(a + noise > 2, "yes", "no"),
            "k": random.negative_binomial(5, 5 / (5 + a)),
        }
    )


def profile(offer, values):
    found = merged(Job("profile", {"values": values}, snapshot=offer["predictor"]))
    texts = (text.replace("−", "-") for _, text in found["figures"])
    return found, [float(n) for text in texts for n in text.split(" to ")]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("log(y) ~ ns(a, 3) + g*switch", {}),
        ("log(y) ~ log(gappy) + g", {"impute": 2}),
        ("log(y) ~ a + g", {"shapes": True}),
        ("ill ~ a + g", {"firth": True}),
        ("k ~ a + switch", {"trials": "n"}),
        ("k ~ a + g", {"family": "negative_binomial", "offset": "log(n)"}),
    ],
)
@pytest.mark.parametrize("is_saved", [False, True])
def test_the_prediction_is_the_models_own(formula, options, is_saved, tmp_path):
    fit = (rs.stepwise if "shapes" in options else rs.fit)(table(), formula, **options)
    fit = getattr(fit, "fit", fit)
    fit.save(tmp_path / "m.json")
    offer = offered(rs.load(tmp_path / "m.json") if is_saved else fit)
    inputs = {each["name"]: each for each in offer["inputs"]}
    slider = inputs.get("a") or inputs["gappy"]
    assert [slider["min"], slider["start"], slider["max"]] == approx([1, 2, 3], abs=0.9)
    assert inputs.get("switch", {"levels": ("0", "1")})["levels"] == ("0", "1")
    row = {"a": 2.5, "gappy": 2.5, "g": "q", "switch": 1, "n": 24}
    found, figures = profile(offer, [row[name] for name in inputs])
    expected = fit.predict({name: [row[name]] for name in inputs}).row(0, named=True)
    keys = [key for key in ("fit", "ci_low", "ci_high", "pi_low", "pi_high") if key in expected]
    assert figures == approx([expected.get(f"{k}_original", expected[k]) for k in keys], rel=1e-3)
    assert [name for name, _ in found["plots"]] == [name for name in inputs if name != "n"]
    assert not found["warning"]
    beyond = profile(offer, [(row | {"a": 3.5, "gappy": 3.5})[name] for name in inputs])[0]
    assert "no such value" in beyond["warning"]


def test_a_prediction_warns_of_a_pair_that_the_data_lack_and_of_no_value():
    frame = table().with_columns(b=pl.col("a") + pl.col("switch") / 20)
    offer = offered(rs.fit(frame, "k ~ log(a) + b"))
    assert "all of these values at once" in profile(offer, [1.2, 2.8])[0]["warning"]
    found = merged(Job("profile", {"values": [-1, 2]}, snapshot=offer["predictor"]))
    assert found["warning"] == "No prediction: log(a) is not finite."
    assert (
        "must be a number"
        in merged(Job("profile", {"values": ["x", 2]}, snapshot=offer["predictor"]))["error"]
    )


def test_a_saved_lasso_predicts_but_has_no_best_setting():
    content = json.dumps(rs.lasso(table(), "y ~ a", penalty=0.01).to_dict()).encode()
    found = profile(do("open-model", content, "m.json"), [2])[0]
    assert [label for label, _ in found["figures"]] == ["Predicted y", CASE]
    options = {"limits": {"a": [1, 3]}}
    assert "penalised" in do("best-setting", content, "m.json", options=options)["error"]


def test_blocks_are_averaged_as_for_the_best_setting():
    fit = rs.fit(EXAMPLES / "coating.csv", "Adhesion ~ factor(Blocks) + quadratic(Heat)")
    best, offer = rs.optimize(fit), offered(fit)
    assert profile(offer, [None, best.setting["Heat"]])[1] == approx(
        list(best.prediction.values()), rel=1e-3
    )
    upload = Upload("", "runs.csv", b"Heat,Adhesion\n180,70\n")
    assert "averaged over Blocks" in merged(Job("new-rows", {}, upload, offer["predictor"]))["html"]


@pytest.mark.parametrize(
    ("remedy", "expected"),
    [
        (option("firth", True), {"firth": True}),
        (option("family", "negative_binomial"), {"family": "negative_binomial"}),
        (option("groups", "g"), {"groups": "g", "time": None, "robust": None}),
        (option("omit_rows", [7, 4]), {"omit_rows": [4, 7]}),
        (option("impute", 50), {"impute": True, "imputations": 50}),
        (option("keep", ["a"]), {"force_in": ["a"]}),
        (f"Leave out {option('robust', 'none')}.", {"robust": None}),
    ],
)
def test_a_button_sets_options_that_the_page_has(remedy, expected):
    asked = {"formula": "ill ~ .", "omit_rows": [4], "robust": "none"}
    buttons = Buttons(rs.fit(table(), "ill ~ a"), asked)
    assert [b["sets"] for b in buttons(Finding("note", "", "", remedy))] == [expected]
    assert [b["sets"] for b in buttons.for_event()] == [{"event": "no"}]


def test_a_formula_remedy_keeps_the_candidates():
    frame = table().rename({"a": "dose (mg)"})
    buttons = Buttons(rs.fit(frame, "y ~ `dose (mg)`"), {"formula": "y ~ . + g:switch"})
    finding = FormulaFinding("note", "", "", "Add it.", model="y ~ `dose (mg)` + I(`dose (mg)`^2)")
    assert buttons(finding)[0]["sets"] == {"formula": "y ~ . + g:switch + I(`dose (mg)`^2)"}


def test_every_option_of_the_server_has_a_control():
    script = "".join(
        assets()[name].read_text("utf-8") for name in ("options.js", "more_options.js")
    )
    controls = {*re.findall(r'name: "(\w+)"', script), "formula", "force_in", "leave_out"}
    assert controls >= set(OPTIONS).union(*ANALYSES.values())
    assert set(re.findall(r'\["(\w+)", "(?:The chosen|Every)', script)) == set(ANALYSES)


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("ridge", {"penalty": 2}),
        ("compare", {"models": ["k ~ a", "+ g"]}),
        ("effects", {"variable": "a"}),
    ],
)
def test_another_analysis_has_the_models_options_and_its_python_gives_it(
    analysis, options, tmp_path, monkeypatch
):
    table().drop("gappy").write_csv(tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)
    model = {"formula": "k ~ a", "omit_rows": [2, 3], "force_in": ["a"] * (analysis != "ridge")}
    upload = Upload("", "t.csv", (tmp_path / "t.csv").read_bytes())
    found = merged(Job("more", {"model": model, "analysis": analysis, "options": options}, upload))
    assert "88" in found["html"]
    assert "in Python" not in found["html"]
    printed = []
    exec(found["call"], {"print": printed.append})
    saved = merged(Job("save", {"format": "json"}, snapshot=found["snapshot"]))
    assert json.loads(base64.b64decode(saved["content"])) == printed[0].to_dict()


def test_only_listed_functions_can_be_run():
    assert "no analysis 'load'" in do("more", model={"formula": "Sales"}, analysis="load")["error"]
