"""Each option of a model, in each analysis, changes the result or is refused by name."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

import regsift as rs
from regsift._api.inputs import MODEL_OPTIONS
from regsift._cli.main import main
from regsift.errors import RegsiftError

ANALYSES = {
    "fit": {},
    "compare": {},
    "stepwise": {},
    "ordering": {},
    "best_subsets": {},
    "collinearity": {},
    "suppressors": {"repeats": 20},
    "importance": {"repeats": 20},
    "correlations": {},
    "diagnose": {},
    "effects": {},
    "lasso": {},
    "ridge": {},
    "optimize": {},
    "validate": {"repeats": 20},
    "analyze": {"repeats": 20},
}
# The response, the option's value, and any others that it is tried beside.
OPTIONS = {
    "weights": ("y", "w", {}),
    "frequencies": ("y", "w", {}),
    "family": ("k", "negative_binomial", {"family": "poisson"}),
    "event": ("yes", "no", {}),
    "offset": ("k", "log(w)", {"family": "poisson"}),
    "trials": ("k", "k + 3 * w", {}),
    "firth": ("yes", True, {}),
    "groups": ("y", "site", {}),
    "time": ("y", "day", {}),
    "robust": ("y", "HC3", {}),
    "impute": ("y", 3, {}),
    "omit_rows": ("y", [3, 4], {}),
}
# These figures have no standard errors, or do not depend on which level is the event. A search
# keeps its classical rule, and diagnostics are of the complete rows.
UNMOVED = {
    "collinearity": {"event", "groups", "time", "robust"},
    "diagnose": {"impute"},
    "importance": {"event", "robust"},
    "ordering": {"event", "firth", "groups", "time", "robust"},
    "validate": {"robust"},
}


@cache
def table():
    random = np.random.default_rng(0)
    a, b, c, noise = random.normal(size=(4, 90))
    y = 1 + a + 0.5 * b + noise
    frame = pl.DataFrame({"a": a, "b": b + 0.5 * a, "c": c, "y": y, "day": np.arange(90)})
    return frame.with_columns(
        b=pl.when(pl.col("c") < 1.2).then("b"),
        w=np.resize([1, 2, 1, 3], 90),
        site=random.integers(15, size=90),
        yes=np.where(y > 1, "yes", "no"),
        k=random.poisson(np.exp(y / 1.5)),
    )


def numbers(value):
    """Every float within, so that a mere echo of an option is no change."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers(item)]
    return [round(value, 8)] if isinstance(value, float) else []


@cache
def figures(name, response, options):
    analysis, options = getattr(rs, name), json.loads(options)
    result = analysis(table(), f"{response} ~ a + b + c", **ANALYSES[name], **options)
    str(result)
    return numbers(result.to_dict())


def test_every_option_is_tried():
    assert set(OPTIONS) == set(MODEL_OPTIONS)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("name", ANALYSES)
def test_no_option_is_ignored(name, option):
    response, value, others = OPTIONS[option]
    try:
        found = figures(name, response, json.dumps(others | {option: value}))
    except RegsiftError as error:
        found = str(error)
    if isinstance(found, str):
        assert any(given in found for given in (option, *others))
    else:
        is_same = found == figures(name, response, json.dumps(others))
        assert is_same == (option in UNMOVED.get(name, ()))


@cache
def stand_in(kind, response, options):
    """What may be given in the place of a frame, with any model that it needs."""
    model = f"{response} ~ a + b + c"
    if kind == "streamed":
        return table().lazy(), model
    if kind == "matrix":
        rows = table().drop_nulls().with_columns(yes=pl.col("yes") == "yes").cast(pl.Float64)
        return rs.Correlations(np.corrcoef(rows.to_numpy().T), names=rows.columns, n=80), model
    return (getattr(rs, kind)(table(), model, **json.loads(options)),)


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("kind", ["streamed", "matrix", "fit", "stepwise"])
def test_no_kind_of_input_drops_an_option(kind, option):
    response, value, others = OPTIONS[option]
    given = stand_in(kind, response, json.dumps(others))
    others = others if kind == "streamed" else {}
    try:
        found = numbers(rs.fit(*given, **others | {option: value}).to_dict())
    except RegsiftError as error:
        found = str(error)
    if isinstance(found, str):
        assert option in found or value in found
    else:
        assert found != numbers(rs.fit(*given, **others).to_dict())


@pytest.mark.parametrize("option", OPTIONS)
def test_the_command_line_passes_each_option_on(option, tmp_path):
    response, value, others = OPTIONS[option]
    table().write_csv(path := tmp_path / "rows.csv")
    options, words = others | {option: value}, ["fit", str(path), f"{response} ~ a + b + c"]
    for name, given in options.items():
        for each in given if isinstance(given, list) else [given]:
            words += [f"--{name.replace('_', '-')}", *[str(each)] * (each is not True)]
    assert main([*words, "-o", str(tmp_path / "fit.json")]) == 0
    saved = json.loads((tmp_path / "fit.json").read_text("utf-8"))
    assert numbers(saved) == numbers(rs.fit(path, words[2], **options).to_dict())


@pytest.mark.parametrize(
    ("name", "kind", "option", "value"),
    [
        ("lasso", "matrix", "folds", 3),
        ("ridge", "matrix", "seed", 3),
        ("analyze", "stepwise", "shapes", True),
        ("analyze", "stepwise", "experiment", False),
        ("validate", "fit", "shapes", True),
    ],
)
def test_an_option_that_cannot_apply_is_refused_by_name(name, kind, option, value):
    with pytest.raises(RegsiftError, match=option):
        getattr(rs, name)(*stand_in(kind, "y", "{}"), **{option: value})
