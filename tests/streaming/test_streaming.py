import gc
import weakref
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._io import stream
from regsift._progress import watched_by
from regsift._sample import subsample
from regsift._sample.prepare import prepare
from regsift._sample.specification import Request
from regsift.errors import DataError, ModelError
from tests.streaming.cases import FRAME, MODELS, N, assert_same_fit


@pytest.mark.parametrize("options", MODELS, ids=lambda options: options["model"])
def test_streamed_rows_give_the_fit_in_memory(options, file, folder):
    expected = rs.fit(FRAME, **options)
    for data in (file, folder, FRAME.lazy()):
        assert_same_fit(rs.fit(data, **options), expected)


def test_later_passes_use_the_same_rows(file):
    options = {"model": "y ~ site + x + far", "weights": "w", "robust": "HC3"}
    found, expected = rs.fit(file, **options), rs.fit(FRAME, **options)
    assert_same_fit(found, expected)
    assert found.press == approx(expected.press, rel=1e-9)
    # The gaps in x still cost their rows, though x is no longer in the model.
    found, expected = (
        rs.fit(rs.stepwise(d, "far ~ x + y", keep="y", max_terms=1)) for d in (file, FRAME)
    )
    assert (found.terms, found.press) == (("y",), approx(expected.press, rel=1e-9))


def test_nearly_collinear_columns_get_the_accurate_pass():
    frame = FRAME.with_columns(twin=pl.col("x") + 1e-4 * pl.col("w"))
    assert_same_fit(*(rs.fit(data, "y ~ x + twin") for data in (frame.lazy(), frame)))


def test_the_family_is_settled_over_all_rows():
    def outcome(values):
        frame = pl.DataFrame({"x": np.arange(N), "y": np.array(values)})
        return prepare(frame.lazy(), Request("y")).spec

    assert outcome([0] * (N - 1) + [1]).family.name == "binomial"
    assert outcome([0, 1] * (N // 2 - 1) + [0.5, 1]).family.name == "gaussian"
    assert outcome(["yes"] * (N - 1) + ["no"]).levels == ("no", "yes")
    with pytest.raises(DataError, match="3 values"):
        outcome(np.repeat(["a", "b", "c"], N // 3))


def test_declared_order_lost_levels_and_a_column_that_starts_empty():
    grade = pl.Series([None] * 2000 + ["low", "high"] * 1999 + ["gone"] * 2)
    frame = FRAME.with_columns(grade=grade, y=pl.when(grade.ne_missing("gone")).then("y"))
    for frame_ in (frame, frame.cast({"grade": pl.Enum(["gone", "low", "high"])})):
        found, expected = (rs.fit(data, "y ~ grade") for data in (frame_.lazy(), frame_))
        assert_same_fit(found, expected)
        assert found.sample.audit.lost_levels == {"grade": ("gone",)}


def test_the_drawn_rows_are_named_by_their_lines(file, monkeypatch):
    monkeypatch.setattr(subsample, "MOST_ROWS", 300)
    sample = prepare(file, Request("y ~ site + x + far", weights="w"))
    drawn = sample.restricted([0, 2]).subsample
    rows = np.asarray(drawn.dataset.lines) - 2
    assert drawn.design.column_names == sample.restricted([0, 2]).design.column_names
    assert (drawn.n, drawn.subsample) == (300, None)
    assert rows.mean() == approx(N / 2, rel=0.1)
    assert FRAME[rows].drop_nulls().filter(pl.col("w") > 0).height == 300
    assert drawn.columns.response.tolist() == FRAME["y"][rows].to_list()
    assert drawn.columns.block(np.array([2])).values[:, 1].tolist() == [
        site == "west" for site in FRAME["site"][rows]
    ]
    lazy = prepare(FRAME.lazy(), Request("y ~ site + x + far", weights="w"))
    assert lazy.subsample.dataset.index == (rows + 1).tolist()
    assert prepare(FRAME, Request("y ~ x")).subsample is None


@pytest.mark.parametrize("options", MODELS, ids=lambda options: options["model"])
def test_a_batch_is_freed_without_waiting_for_the_garbage_collector(options, file, monkeypatch):
    made, batches_of = [], stream.batches_of

    def watched(*arguments):
        for batch in batches_of(*arguments):
            made.append(weakref.ref(batch))
            yield batch

    monkeypatch.setattr(stream, "batches_of", watched)
    gc.disable()
    try:
        fit = rs.fit(file, **options)
        assert str(fit)
        assert fit.to_dict()
        assert len(made) > 3
        assert sum(batch() is not None for batch in made) <= 1
    finally:
        gc.enable()


def test_one_pass_to_select_and_one_more_for_the_verdicts(file):
    tasks, done = [], []
    with watched_by(lambda *task: tasks.append(task) or nullcontext(done.append)):
        chosen = rs.stepwise(file, "y ~ x + far + site + w")
        assert "far" in str(chosen.fit)
        assert [task for task in tasks if task[2] == "rows"] == [("Reading", None, "rows")]
        assert "far" in str(chosen)
        assert chosen.sample.subsample.n == chosen.sample.n
        assert len([task for task in tasks if task[2] == "rows"]) == 2
        # A saved model has the region of the data, which takes every row.
        chosen.to_dict()
    assert len([task for task in tasks if task[2] == "rows"]) == 3
    assert N in done


@pytest.mark.parametrize(
    ("terms", "passes"), [("ns(x, 3) + scale(far)", 1), ("ns(center(x), 3) + scale(far)", 2)]
)
def test_transforms_learn_together_in_a_pass_for_each_depth(file, terms, passes):
    tasks = []
    with watched_by(lambda *task: tasks.append(task) or nullcontext(lambda done: None)):
        prepare(file, Request(f"y ~ {terms}"))
    assert [task[0] for task in tasks] == ["Learning"] * passes + ["Reading"]


@pytest.mark.parametrize("family", ["auto", "binomial"])
def test_a_response_of_two_numbers_is_coded_and_noted_as_in_memory(family):
    frame = FRAME.select("x", y=(pl.col("y") > 0) * 3 + 2, empty=np.nan)
    found, expected = (
        prepare(data, Request("y ~ . + center(x)", family=family)) for data in (frame.lazy(), frame)
    )
    assert found.notes == expected.notes
    assert found.summary.means == approx(expected.summary.means, abs=1e-12)
    assert found.summary.gram == approx(expected.summary.gram)


def test_a_file_that_changes_between_passes(file):
    fit = rs.fit(file, "y ~ x")
    FRAME.reverse()[1:].write_csv(file)
    with pytest.raises(DataError, match=r"rows\.csv has changed"):
        _ = fit.press


def test_errors_name_the_true_line(file):
    FRAME.with_columns(w=FRAME["w"].scatter(5000, -1)).write_csv(file)
    with pytest.raises(DataError, match="line 5002"):
        rs.fit(file, "y ~ far", weights="w")


def test_rows_are_loaded_only_if_they_fit(file, monkeypatch):
    request = Request("y ~ site + x")
    found, expected = (
        prepare(data, request).restricted([0]).rows("This") for data in (file, FRAME)
    )
    assert np.array_equal(found.block(np.arange(4)).values, expected.block(np.arange(4)).values)
    by_vector = rs.fit(file, "y ~ x", weights=FRAME["w"].to_numpy())
    assert by_vector.coef == approx(rs.fit(FRAME, "y ~ x", weights="w").coef)
    monkeypatch.setattr(stream, "MOST_LOADED", N)
    with pytest.raises(ModelError, match="This needs all the rows in memory"):
        prepare(file, request).rows("This")


def test_more_columns_than_rows():
    frame = pl.DataFrame(np.random.default_rng(1).normal(size=(30, 600)))
    assert prepare(frame.lazy(), Request("column_0")).summary.is_wide


def test_a_lazy_frame_whose_file_changes(file):
    fit = rs.fit(pl.scan_csv(file), "y ~ x")
    FRAME.with_columns(x=pl.col("x") + 1).write_csv(file)
    with pytest.raises(DataError, match="The frame has changed"):
        _ = fit.press


def test_the_offset_can_stream_as_a_column(file):
    sample = prepare(file, Request("times ~ far + site", family="poisson", offset="log(dose)"))
    sample = sample.restricted([1])
    rows = sample.streamed.with_offset(sample.design)
    found = rows.fold(np.array([3, 4]), np.zeros(2), lambda block: block.values.sum(axis=0), np.add)
    used = FRAME.drop_nulls("site")
    assert found == approx([used.height, used["dose"].log().sum(), used["times"].sum()])


def test_few_columns_are_read_again_only_once(file, monkeypatch):
    monkeypatch.setattr("regsift._sample.stream.KEPT", 3 * N)
    tasks = []
    with watched_by(lambda *task: tasks.append(task) or nullcontext(lambda done: None)):
        fit = rs.fit(file, "ill ~ x + far")
    assert fit.coef == approx(rs.fit(FRAME, "ill ~ x + far").coef, rel=1e-7)
    assert [label for label, _, unit in tasks if unit == "rows"] == ["Reading", "Loading"]
    stale = rs.fit(pl.scan_csv(file), "y ~ x")
    FRAME.with_columns(x=pl.col("x") + 1).write_csv(file)
    with pytest.raises(DataError, match="has changed"):
        _ = stale.press


def test_validation_is_that_in_memory(file):
    found, expected = (
        rs.validate(rs.stepwise(data, "y ~ x + far + w + times"), repeats=30)
        for data in (file, FRAME)
    )
    assert (found.cv_r2, found.inclusion) == (approx(expected.cv_r2, rel=1e-9), expected.inclusion)


@pytest.mark.parametrize("codes", [(1.0, 2.0), (False, True), ("died", "survived")])
def test_any_two_values_are_coded_as_in_memory(codes):
    frame = FRAME.with_columns(ill=np.where(FRAME["ill"] == "yes", codes[1], codes[0]))
    found, expected = (rs.fit(d, "ill ~ x + w", family="binomial") for d in (frame.lazy(), frame))
    assert found.sample.summary.gram == approx(expected.sample.summary.gram)
    assert_same_fit(found, expected, ("coef", "se", "deviance"))


def test_no_usable_rows_and_no_rows():
    with pytest.raises(DataError, match="0 rows can be used"):
        rs.fit(FRAME.with_columns(w=0).lazy(), "y ~ site", weights="w")
    with pytest.raises(DataError, match="no data rows"):
        rs.fit(FRAME[:0].lazy(), "y ~ site")


def test_an_empty_column_is_left_out():
    frame = FRAME.select("x", "y", blank=pl.lit(None, pl.Float64))
    found, expected = (rs.fit(data, "y") for data in (frame.lazy(), frame))
    assert_same_fit(found, expected)
    assert found.notes == expected.notes
