"""Every analysis, crossed with every kind of input and every format.

Each kind of input comes with a twin that must give the same figures by another route: frequencies
and repeated rows, a streamed file and a frame. An analysis gives those figures or a clear refusal.
"""

import json
import re
import zipfile
from functools import cache
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._report.save import EXTENSIONS
from regsift.errors import ModelError, OptionError
from tests.support import EXAMPLES

QUICK = {"repeats": 20}


def _diagnosed(result):
    """The tests that do not depend on the order of the rows, and the most extreme row's figures."""
    tests = result.tests.filter(~pl.col("test").str.starts_with("durbin"))
    extremes = [result.rows[key].abs().max() or 0 for key in ("leverage", "cooks", "studentised")]
    return [result.n, *tests["statistic"].abs(), *tests["p"], *extremes]


def _left_out_r2(result):
    """With a fold for every case, cross-validation owes nothing to chance."""
    if result.selection.sample.summary.rows is None:
        return None
    return rs.validate(result.selection, folds=1000).cv_r2


def _along_the_path(analysis, step):
    """The penalty that is chosen depends on how the folds fall, but the path's do not."""

    def run(*arguments, **options):
        penalty = analysis(*arguments, **options).penalties[step]
        return analysis(*arguments, **options, penalty=penalty)

    return run


def _searches(study):
    return study.comparison.filter(~pl.col("method").is_in(["Lasso", "Ridge"]))


ANALYSES = {
    "fit": (rs.fit, lambda r: [r.r2, r.n]),
    "compare": (rs.compare, lambda r: [*r.models["r2"], *r.models["n"]]),
    "stepwise": (rs.stepwise, lambda r: [r.fit.r2, *r.steps["p"].fill_null(1)]),
    "ordering": (rs.ordering, lambda r: r.path["r2"]),
    "best_subsets": (rs.best_subsets, lambda r: r.models["r2"]),
    "collinearity": (rs.collinearity, lambda r: r.vif.values()),
    "suppressors": (
        lambda *a, **k: rs.suppressors(*a, **k, **QUICK),
        lambda r: [
            *sorted(r.pairs["p"].fill_null(1)),
            *sorted(r.pairs["change"].abs()),
            *r.weights["r2_alone"],
        ],
    ),
    "importance": (rs.importance, lambda r: r.shares.values()),
    "correlations": (rs.correlations, lambda r: r.predictors["partial"].abs().fill_null(0)),
    "diagnose": (rs.diagnose, _diagnosed),
    "effects": (
        rs.effects,
        lambda r: sorted(r.slopes.filter(pl.col("contrast").is_null())["p"].fill_null(1)),
    ),
    "lasso": (_along_the_path(rs.lasso, 15), lambda r: [r.r2, len(r.selected)]),
    "ridge": (_along_the_path(rs.ridge, 12), lambda r: [r.r2]),
    "optimize": (rs.optimize, lambda r: [r.prediction["fit"], r.prediction["ci_low"]]),
    "validate": (
        lambda *a, **k: rs.validate(*a, **k, **QUICK),
        lambda r: [r.r2, *r.selection.steps["p"].fill_null(1), _left_out_r2(r)],
    ),
    "analyze": (
        lambda *a, **k: rs.analyze(*a, **k, **QUICK),
        lambda r: [*_searches(r)["r2"].fill_null(0), *sorted(r.importance.shares.values())],
    ),
}


@cache
def inputs():
    """For each kind: (data, model, options), and the twin."""
    random = np.random.default_rng(0)
    a, b, c, noise = random.normal(size=(4, 48))
    g, f = np.resize(list("uvw"), 48), np.resize([1, 2, 1, 3], 48)
    y = 1 + a + 0.5 * b + (g == "v") + 0.6 * a * b + noise
    frame = pl.DataFrame({"a": a, "b": b + 0.5 * a, "c": c, "g": g, "f": f, "y": y})
    frame = frame.with_columns(yes=pl.col("y") > 1.3, k=(pl.col("y") / 2).exp().round())
    plain, mixed = "y ~ a + b + c", "y ~ a + b + g"
    numbers = frame.select("a", "b", "c", "y").to_numpy()
    matrix = rs.Correlations(np.corrcoef(numbers.T), names=[*"abcy"], n=48)
    gappy = frame.with_columns(b=pl.when(pl.col("c") < 1).then("b"))
    repeated, mirrored = frame[np.repeat(np.arange(48), f)], frame.with_columns(-pl.col("b"))
    wide = np.c_[a[:12], random.normal(size=(12, 14))]
    sums = frame.with_columns(c=pl.col("a") + pl.col("b"))
    return {
        "weights": (
            (frame, mixed, {"weights": "f"}),
            (frame.reverse(), mixed, {"weights": "3 * f"}),
        ),
        "frequencies": ((frame, mixed, {"frequencies": "f"}), (repeated, mixed, {})),
        "factors": ((frame, mixed, {}), (frame, "y ~ a + b + factor(g, ref='w')", {})),
        "hierarchy": (
            (frame, "y ~ a * b + I(a^2) + g", {}),
            (mirrored, "y ~ a * b + I(a^2) + g", {}),
        ),
        "missing": ((gappy, mixed, {}), (gappy.drop_nulls(), mixed, {})),
        "no intercept": (
            (frame, "y ~ 0 + a + b + c", {}),
            (mirrored.reverse(), plain + " - 1", {}),
        ),
        "two factors, no intercept": (
            (frame, "y ~ 0 + factor(f) + g + a", {}),
            (frame, "y ~ 0 + factor(f, ref=3) + factor(g, ref='v') + a", {}),
        ),
        "aliased": ((sums, plain, {}), (sums.reverse(), plain, {})),
        "exact": ((sums, "c ~ a + b + g", {}), (sums.reverse(), "c ~ a + b + g", {})),
        "no terms": ((frame, "y ~ 1", {}), (frame.reverse(), "y ~ 1", {})),
        "wide": ((wide, y[:12], {}), (wide[::-1] * 3, y[11::-1], {})),
        "correlations": ((matrix, "y", {}), (frame, plain, {})),
        "streamed": ((gappy.lazy(), mixed, {"weights": "f"}), (gappy, mixed, {"weights": "f"})),
        "logistic": (
            (frame, "yes ~ a + b + g", {"frequencies": "f"}),
            (repeated, "yes ~ a + b + g", {}),
        ),
        "negative binomial": (
            (frame.lazy(), "k ~ a + c + g", {"family": "negative_binomial"}),
            (frame.reverse(), "k ~ a + c + g", {"family": "negative_binomial"}),
        ),
        "firth": (
            (frame.lazy(), "yes ~ a + b + g", {"firth": True}),
            (frame.reverse(), "yes ~ a + b + g", {"firth": True}),
        ),
        "trials": (
            (frame.lazy(), "k ~ a + b + g", {"trials": "k + 3 * f"}),
            (frame.reverse(), "k ~ a + b + g", {"trials": "k + 3 * f"}),
        ),
        "poisson": (
            (frame.lazy(), "k ~ a + b + g", {"family": "poisson", "offset": "log(f)"}),
            (frame, "k ~ a + b + g + offset(log(f))", {"family": "poisson"}),
        ),
    }


KINDS = list(inputs())
REFUSED = {
    "firth": ("firth", "lasso ridge"),
    "wide": (
        "rows",
        "fit compare ordering collinearity suppressors importance diagnose effects optimize",
    ),
    "correlations": ("rows", "diagnose"),
    "two factors, no intercept": (
        "Leave the intercept in",
        "stepwise ordering best_subsets collinearity suppressors importance validate analyze "
        "lasso ridge",
    ),
}
WITHOUT_EFFECTS = {"no terms": "no terms", "correlations": "means and SDs"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_with_every_kind_of_input(name, kind, tmp_path):
    (analysis, figures), ((data, model, options), twin) = ANALYSES[name], inputs()[kind]
    if name == "correlations" and kind in ("poisson", "negative binomial", "firth", "trials"):
        data, model, options = data, "k ~ a + b + g", {}
        twin = twin[0], model, options
    reason, refusing = REFUSED.get(kind, ("", ""))
    if name in ("effects", "optimize") and kind in WITHOUT_EFFECTS:
        reason, refusing = WITHOUT_EFFECTS[kind], name
    if name in ("lasso", "ridge") and kind == "no terms":
        reason, refusing = kind, name
    if name in refusing.split():
        with pytest.raises(OptionError if kind == "firth" else ModelError, match=reason):
            analysis(data, model, **options)
        return
    result = analysis(data, model, **options)
    expected = list(figures(analysis(twin[0], twin[1], **twin[2])))
    found = list(figures(result))
    if (name, kind) == ("validate", "correlations"):
        assert found.pop() is None is not expected.pop()
    elif name == "validate" and "frequencies" in options:
        # The repeats of a row fall into folds at random.
        assert found.pop() == approx(expected.pop(), abs=0.01)
    assert found == approx(expected, rel=1e-6, abs=1e-9)
    assert not re.search(r"\b(nan|inf)\b", str(result))
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert saved["format_version"] == 1
    assert saved.keys() - {"format_version", "regsift"} <= set(dir(result))
    result.save(tmp_path / "result.md")


HOSTILE = ["<script>", "=1+1", "[red]", "$x^$", "a|b"]


@cache
def hostile():
    """Columns, levels and a response named so as to trip each format."""
    stores = pl.read_csv(EXAMPLES / "stores.csv").drop("Store", "Satisfaction")
    stores = stores.with_columns(pl.col("Promotion").replace({"no": "$x^$", "yes": "<script>"}))
    return stores.rename(dict(zip(stores.columns, HOSTILE, strict=True)))


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_in_every_format(name, tmp_path):
    result = ANALYSES[name][0](hostile(), "a|b")
    files = {}
    for extension in EXTENSIONS:
        result.save(tmp_path / f"result{extension}")
        files[extension] = (tmp_path / f"result{extension}").read_bytes()
    assert files[".png"].startswith(b"\x89PNG")
    assert result.plot().axes
    for markup in (files[".html"].decode(), files[".svg"].decode(), result._repr_html_()):
        assert "<script" not in markup
    assert "a|b" in files[".html"].decode()
    assert "a|b" in str(result)
    with zipfile.ZipFile(BytesIO(files[".xlsx"])) as book:
        assert not any(b"<f>" in book.read(part) for part in book.namelist())
    with zipfile.ZipFile(BytesIO(files[".docx"])) as word:
        assert b"<w:tbl>" in word.read("word/document.xml")
    assert not any(line.lstrip('"').startswith("=") for line in files[".csv"].decode().splitlines())


@pytest.mark.parametrize("name", ANALYSES)
def test_a_selection_stands_in_for_data_and_model(name):
    analysis, figures = ANALYSES[name]
    chosen = rs.stepwise(EXAMPLES / "stores.csv", "Sales")
    found = list(figures(analysis(chosen)))
    if name == "suppressors":
        # It also looks at the terms that were left out, and pairs of chosen ones are as in the fit.
        pairs, within = analysis(chosen).pairs, analysis(chosen.fit).pairs
        inside = pairs.filter(
            pl.col("suppressor", "suppressed").is_in(chosen.selected).pipe(pl.all_horizontal)
        )
        assert len(pairs) > len(inside)
        assert sorted(inside["change"]) == approx(sorted(within["change"]))
    elif name == "optimize":
        # The best setting is the same, and its interval allows for the search.
        plain = list(figures(analysis(EXAMPLES / "stores.csv", chosen.fit.formula)))
        assert found[0] == approx(plain[0])
        assert found[1] < plain[1]
    elif name in ("validate", "analyze"):
        # These repeat the search among all its candidates.
        options = {"lookahead": False} if name == "analyze" else {}
        assert found == approx(list(figures(analysis(EXAMPLES / "stores.csv", "Sales", **options))))
    else:
        assert found == approx(list(figures(analysis(EXAMPLES / "stores.csv", chosen.fit.formula))))


@pytest.mark.parametrize("name", ANALYSES)
def test_pandas_in_gives_pandas_out(name):
    result = ANALYSES[name][0](pl.read_csv(EXAMPLES / "stores.csv").to_pandas(), "Sales")
    tables = [getattr(result, table) for table in result._table_names()]
    assert {type(table).__module__.partition(".")[0] for table in tables} == {"pandas"}
