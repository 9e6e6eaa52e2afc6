"""What workers do, run in this process and set beside the library's own answers."""

import base64
import bz2
import gzip
import io
import json
import lzma
import secrets
import zipfile
from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx

import regsift as rs
from regsift._progress import task
from regsift._report.save import EXTENSIONS
from regsift._web import limits, worker
from regsift._web.jobs import JOBS, warm_ups
from regsift._web.protocol import Job
from regsift._web.uploads import Upload
from regsift._web.worker import perform
from tests.support import EXAMPLES

STORES = (EXAMPLES / "stores.csv").read_bytes()


def merged(job, jobs=JOBS):
    """A job's messages, which must be strict JSON."""
    found = {}
    perform(jobs, job, lambda said: found.update(said))
    kept = {key: found.pop(key) for key in ("snapshot", "predictor") if key in found}
    return json.loads(json.dumps(found, allow_nan=False)) | kept


def do(kind, content=STORES, name="stores.csv", **request):
    return merged(Job(kind, request, Upload(secrets.token_hex(), name, content)))


def test_the_rehearsals_succeed():
    assert all("done" in merged(job) for job in warm_ups())


def test_a_reading_shows_columns_first_rows_and_the_effect_of_its_options():
    content = b"made in 2020\ndose mg;site;y\n1,5;1;3\n-99;2;4\n2,5;1;6\n"
    read = do("read", content, reading={"missing": ["-99"], "factors": ["site"], "sep": None})
    assert read["rows"] == [["1.5", "1", "3"], ["", "2", "4"], ["2.5", "1", "6"]]
    assert [(c["code"], c["kind"], c["missing"]) for c in read["columns"]] == [
        ("`dose mg`", "number", 1),
        ("site", "factor", 0),
        ("y", "number", 0),
    ]


def test_dates_and_long_numbers_are_shown_as_in_the_file():
    rows = [
        [f"{13 + i}.01.2024", f"1234567890123456789{i}", f"1234567.8912{i + 1}"] for i in range(4)
    ]
    rows[1][0] = ""
    content = "\n".join(map(",".join, [["seen", "card", "y"], *rows])).encode()
    assert do("read", content)["rows"] == rows
    frame = pl.DataFrame({"seen": [date(2024, 1, 13), None], "card": [2**60 + 1, 2], "y": [1, 2]})
    frame.write_parquet(parquet := io.BytesIO())
    assert do("read", parquet.getvalue())["rows"][0] == ["2024-01-13", str(2**60 + 1), "1"]
    frame.write_excel(book := io.BytesIO())
    assert [row[0] for row in do("read", book.getvalue())["rows"]] == ["2024-01-13", ""]


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ({"formula": "Sales ~ Size", "method": "backward"}, True),
        ({"formula": "Sales ~ 0 + Advertising"}, False),
        ({"formula": "Sales ~ Advertising", "weights": "Size"}, False),
    ],
)
def test_studies_share_a_baseline_only_if_their_r2_can_be_compared(other, is_same):
    def baseline(model):
        messages = JOBS["analyze"](Job("analyze", {"model": model}, Upload("", "a", STORES)))
        return next(message["baseline"] for message in messages if "baseline" in message)

    assert (baseline({"formula": "Sales ~ Advertising"}) == baseline(other)) == is_same


def test_a_study_is_the_librarys_and_its_python_gives_it_again(tmp_path, monkeypatch, capsys):
    model = {"formula": "Sales", "p_enter": 0.05}
    model |= {"force_in": ["Satisfaction", "gone"], "leave_out": ["Retention"]}
    content = STORES.replace(b",1070,", b",-99,")
    found = do("analyze", content, "my stores.csv", model=model, reading={"missing": ["-99"]})
    (tmp_path / "my stores.csv").write_bytes(content)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(found["call"], names)
    study = names["study"]
    assert "What predicts Sales?" in capsys.readouterr().out
    assert "Satisfaction" in study.selected
    assert "Retention" not in study.selected
    assert (found["selected"], found["n"]) == (list(study.selected), 40)
    assert (found["r2"], found["cv_r2"]) == approx((study.r2, study.cv_r2))


@pytest.mark.parametrize("name", ["wheat.csv", "*.csv", "-", "."])
def test_a_study_never_takes_the_name_for_a_path(name, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    found = do("analyze", STORES, name, model={"formula": "Sales ~ Size"})
    assert (found["n"], found["done"]) == (41, True)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ({"formula": "ill ~ a + b"}, "binomial"),
        ({"formula": "visits ~ a + b", "family": "poisson", "offset": "log(years)"}, "poisson"),
    ],
)
def test_yes_no_and_count_responses(model, family):
    random = np.random.default_rng(1)
    a, b = random.standard_normal((2, 120))
    years = random.uniform(1, 3, 120)
    ill = np.where(random.logistic(size=120) < 2 * a, "yes", "no")
    visits = random.poisson(years * np.exp(0.6 * a))
    frame = pl.DataFrame({"a": a, "b": b, "years": years, "ill": ill, "visits": visits})
    found = do("analyze", frame.write_csv().encode(), model=model)
    assert (found.get("error"), found["selected"][0]) == (None, "a")
    assert family in found["baseline"]
    assert found["r2_label"] in found["html"]
    assert bool(found["cv_auc"]) == (family == "binomial")
    assert not found["auc"] or f"{found['cv_auc']:.3f}" in found["html"]
    assert "McFadden" in found["html"]


@pytest.mark.parametrize("role", ["weights", "frequencies", "groups"])
def test_a_column_with_an_odd_name_can_serve_in_another_role(role):
    content = STORES.replace(b"Retention", b"kept (%)")
    model = {"formula": "Sales ~ Size + Advertising", role: "kept (%)"}
    found = do("analyze", content, model=model)
    study = rs.analyze(pl.read_csv(content), model.pop("formula"), **model)
    assert (found["r2"], found["cv_r2"]) == approx((study.r2, study.cv_r2))


def test_a_correlation_matrix_is_analysed():
    content = b",a,b,y\na,1,0.3,0.6\nb,0.3,1,0.2\ny,0.6,0.2,1\n"
    reading = {"correlations": True, "n": 100}
    assert do("read", content, reading=reading)["size"].endswith("n = 100")
    found = do("analyze", content, reading=reading, model={"formula": "y"})
    assert (found["selected"], found["r2"], found["done"]) == (["a"], approx(0.36), True)


def test_every_format_downloads():
    snapshot, starts = do("analyze", model={"formula": "Sales ~ Size"})["snapshot"], {}
    for extension in EXTENSIONS:
        found = merged(Job("save", {"format": extension[1:]}, snapshot=snapshot))
        starts[extension] = base64.b64decode(found["content"])
    assert starts[".docx"][:2] == starts[".xlsx"][:2] == b"PK"
    assert starts[".png"][1:4] == b"PNG"
    assert json.loads(starts[".json"])["selected"] == ["Size"]
    assert all(b"Size" in starts[text] for text in (".html", ".md", ".txt", ".csv", ".svg"))
    assert "no format" in merged(Job("save", {"format": "../a.py"}, snapshot=snapshot))["error"]


@pytest.mark.parametrize(
    "request_",
    [
        {"reading": {"scheduler": "somewhere"}},
        {"reading": {"path": "other.csv"}},
        {"model": {"formula": "Sales", "new": "other.csv"}},
        {"model": {"formula": "Sales", "data": "other.csv"}},
        {"model": {"formula": "Sales", "repeats": 10**9}},
    ],
)
def test_options_that_name_files_or_machines_never_reach_the_library(request_):
    assert (
        "This page has no option"
        in do("analyze", **{"model": {"formula": "Sales"}} | request_)["error"]
    )


@pytest.mark.parametrize(
    "model", [{"formula": [1]}, {"formula": "Sales", "force_in": [{}]}, [], {}]
)
def test_options_of_the_wrong_kind_are_refused_in_words(model):
    assert do("analyze", model=model)["error"] != worker.UNEXPECTED


def zipped(content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", content)
    return out.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zipped, lambda b: gzip.compress(zipped(b))]
)
def test_a_file_is_bounded_once_unpacked(pack, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * limits.MEGABYTE)
    assert "unpacks to over 2 MB" in do("read", pack(b"a,y\n" + b"1,2\n" * 600_000))["error"]
    assert do("read", gzip.compress(STORES))["size"] == "41 rows, 7 columns"


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc"])
def test_a_columnar_file_is_bounded_in_cells(write, monkeypatch):
    getattr(pl.read_csv(STORES), write)(out := io.BytesIO(), compression="zstd")
    assert "done" in do("read", out.getvalue())
    monkeypatch.setattr(limits, "CELLS", 41 * 7 - 1)
    assert "too much for this page" in do("read", out.getvalue())["error"]


def test_an_unexpected_error_keeps_its_details_out_of_the_page(capsys):
    def fail(job):
        raise KeyError("inner detail")

    assert merged(Job("fail", {}), {"fail": fail}) == {"error": worker.UNEXPECTED}
    assert "inner detail" in capsys.readouterr().err


def test_work_that_never_reports_is_still_announced():
    def silent(job):
        with task("Compiling", None):
            yield {}

    expected = {"progress": "Compiling", "share": None, "done": True}
    assert merged(Job("silent", {}), {"silent": silent}) == expected


def test_progress_is_passed_on(monkeypatch):
    def slow(job):
        with task("Resampling", 8) as advance:
            advance(2)
        yield {}

    monkeypatch.setattr(worker, "_SECONDS_BETWEEN_REPORTS", -1)
    expected = {"progress": "Resampling", "share": 0.25, "done": True}
    assert merged(Job("slow", {}), {"slow": slow}) == expected


@pytest.mark.parametrize("lesson", do("lessons")["lessons"], ids=lambda lesson: lesson["name"])
def test_every_lesson_shows_a_single_sample_with_its_sliders_at_their_low_ends(lesson):
    settings = {slider["name"]: slider["low"] for slider in lesson["parameters"]}
    found = do("simulate", lesson=lesson["name"], settings=settings, repeats=1, scenario=0)
    assert "The newest sample" in found.get("html", found.get("error"))


def test_the_labs_python_and_downloads_give_its_draws():
    request = {"lesson": "collinearity", "settings": {"w": 50}, "repeats": 7, "seed": 3}
    names = {}
    exec(do("simulate", **request)["call"], names)
    saved = pl.read_csv(base64.b64decode(do("save-lesson", **request, format="csv")["content"]))
    expected = rs.simulate("collinearity", w=50, repeats=7, seed=3).draws["x1"].to_list()
    assert saved["x1"].to_list() == approx(expected)
    assert names["lab"].draws["x1"].to_list() == expected
    book = base64.b64decode(do("save-lesson", **request, format="xlsx")["content"])
    assert b"RAND()" in zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize(
    "request_",
    [
        {"repeats": limits.REPEATS + 1},
        {"repeats": None},
        {"settings": {"n": 1001}},
        {"settings": {"n": float("nan")}},
        {"settings": {"repeats": 10**6}},
        {"scenario": 2},
        {"axes": {"n": 10**6}},
        {"seed": "x"},
    ],
)
def test_simulations_are_bounded(request_):
    assert do("simulate", lesson="collinearity", **request_)["error"] != worker.UNEXPECTED
