"""Documents speak the reader's language, and programs keep the real names."""

import inspect
import re
from functools import cache

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest

import regsift as rs
from regsift._api.inputs import ModelOptions
from regsift._cli.main import main
from regsift._report import cells
from regsift._report.document import Column, Document, Finding, Table, Text
from regsift._report.glossary import Glossary
from regsift._report.reader import Reader
from regsift._report.remedies import in_words, without_advice
from regsift._report.spelling import UNQUOTED, settings_in
from regsift._report.terminal import to_text
from regsift._wording import Setting, on_command_line, option

LABELS = {"pay": "Hourly pay", "tenure": "Years in the job", "sector": "Sector of work"}
MODEL = "pay ~ tenure * sector + I(tenure^2) + hrs"


@cache
def staff():
    random = np.random.default_rng(1)
    tenure, hrs, noise = random.uniform(1, 9, 90), *random.normal(size=(2, 90))
    sector = np.resize(["private", "public"], 90)
    pay = 9 + tenure * (1 + (sector == "public")) - 0.2 * tenure**2 + hrs + noise * tenure**2 / 20
    return pd.DataFrame({"pay": pay, "tenure": tenure, "sector": sector, "hrs": hrs})


@pytest.fixture
def spss(tmp_path):
    pyreadstat.write_sav(staff(), tmp_path / "staff.sav", column_labels=LABELS)
    return tmp_path / "staff.sav"


def saved(result, path, **options):
    result.save(path, **options)
    return path.read_text("utf-8-sig")


def words_of(path):
    return "\n".join(node.text or "" for node in docx.Document(path).element.xpath("//w:t"))


def test_documents_have_labels_and_programs_have_names(spss, tmp_path):
    fit = rs.fit(spss, MODEL)
    page = saved(fit, tmp_path / "fit.html")
    assert "Regression of Hourly pay" in page
    assert "(Years in the job)²" in page
    assert "Years in the job × Sector of work [public]" in page
    assert "I(tenure" not in page
    assert "tenure:sector" not in page
    for extension in (".json", ".csv", ".txt"):
        text = saved(fit, tmp_path / f"fit{extension}")
        assert "I(tenure^2)" in text
        assert "Years in" not in text
    assert "(Years in the job)²" in [t.get_text() for t in fit.plot().axes[0].get_yticklabels()]
    plain = saved(fit, tmp_path / "fit.md", labels=False)
    assert "tenure²" in plain
    assert "Years in" not in plain
    assert "Hours" in saved(fit, tmp_path / "fit.md", labels={"hrs": "Hours"})


@cache
def relabelled(name):
    fit = rs.fit(staff().rename(columns={"hrs": name}), f"pay ~ tenure * sector + `{name}`")
    results = fit, rs.diagnose(fit), rs.importance(fit), rs.stepwise(fit)
    text = " ".join(to_text(r._readable({name: "QQ"}), width=5000, detail=True) for r in results)
    return " ".join(re.sub("[─═]", "", text.replace(f"QQ ({name})", "QQ")).split())


@pytest.mark.parametrize(
    "name",
    [
        "a", "R", "p", "the", "Total", "rows", "is", "mean", "model", "public", "t", "1", "on",
        "of", "fit", "time", "group", "weight", "size", "distance", "log", "standard errors",
    ],
)  # fmt: skip
def test_a_label_never_takes_the_place_of_our_own_words(name):
    """The text is that for a name like no word, with the label or else the name in its places."""
    found, expected = relabelled(name), relabelled("x_9")
    assert "QQ" in found
    parts = map(re.escape, re.split("QQ|x_9", expected))
    assert re.fullmatch(f"(?:QQ|{name})".join(parts), found)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("time", "time is solid, in order of time.", "QQ is solid, in order of time."),
        ("Time", "Time ran out over Time.", "Time ran out over QQ."),
        ("distance", "distance moves (Cook's distance 2).", "QQ moves (Cook's distance 2)."),
        ("exp", "exp(Coefficient) of exp", "exp(Coefficient) of QQ"),
        ("model", "model is solid in the model.", "model is solid in the model."),
    ],
)
def test_a_common_name_of_a_column_is_ours_only_in_our_phrases(name, text, expected):
    assert Glossary({name: "QQ"}, {name: "QQ"}).text(text) == expected


def test_a_title_has_the_labels_of_what_it_is_of():
    labels = {name: name.upper() for name in ("model", "of", "on", "the", "selection")}
    title = Glossary(labels, labels).title
    assert title("Checks on the model of model") == "Checks on the model of MODEL"
    assert title("Effect of of on on, by the") == "Effect of OF on ON, by THE"
    assert title("Regression of on, ignoring selection") == "Regression of ON, ignoring selection"


def test_what_is_typed_or_is_data_keeps_its_name():
    names = {"age": "Age now", "male": "Is a man", "educ": "Schooling", "age group": "age group"}
    labels = {name: read for name, read in names.items() if name != read}
    glossary = Glossary(names, labels, [("female", "male")])
    assert glossary.text("age, age group, page, age.sav and age:educ.") == (
        "Age now, age group, page, age.sav and Age now × Schooling."
    )
    typed = "Add quadratic(age, educ), fit age * educ, or write '~ . - age'."
    assert glossary.text(typed, has_formulas=True) == typed
    assert (
        glossary.text("I(1/age) fits. Fit I(1/age) ~ educ") == "1/Age now fits. Fit I(1/age) ~ educ"
    )
    assert glossary.entries(["female", "male"]) == ["female", "male"]
    assert glossary.entries(["age", "male"]) == ["Age now", "Is a man (male)"]


def test_long_and_shared_labels_stay_apart(tmp_path):
    question = "All things considered, how many hours would you say that you worked last week?"
    labels = {"hrs": question, "tenure": "Job", "sector": "Job"}
    text = saved(rs.fit(staff(), "pay"), tmp_path / "fit.md", labels=labels)
    assert "× hrs" in text
    assert f"{question} (hrs)" in text
    assert "× Job (tenure)" in text
    assert "× Job (sector)" in text


def test_the_word_report_has_no_flags_and_no_python(spss, tmp_path, capsys):
    report = tmp_path / "report.docx"
    assert main(["diagnose", str(spss), MODEL, "-o", str(report)]) == 0
    assert "--robust HC3" in capsys.readouterr().out
    assert "Fit with the robust (HC3) variance estimator" in words_of(report)
    rs.analyze(spss, MODEL, repeats=20).save(report)
    assert not re.search(r"--\w|\w=|import |\brs\.|I\(", words_of(report))


@pytest.mark.parametrize("in_shell", [False, True])
def test_a_remedy_is_worded_for_each_reader_and_is_also_data(in_shell):
    token = on_command_line.set(in_shell)
    remedy = (
        f"Leave out {option('robust', 'none')}, or use {option('groups', 'my school')}. "
        f"{option('novel')} or {option('time')} may help. Run effects."
    )
    note = f"Read the sheet 'A', not B. {option('sheet')} chooses another. It has 3 rows."
    on_command_line.reset(token)
    assert Finding("note", "", "", remedy).options == (
        {"robust": None, "groups": "my school", "novel": ..., "time": ...}
    )
    assert in_words(remedy) == (
        "Leave out the classical variance estimator, or use my school as the grouping variable. "
        "The novel setting or the time variable may help. Run an analysis of effects."
    )
    on_page = in_words(remedy, {"groups"})
    assert '(in Python, robust="none")' in on_page
    assert "groups" not in on_page
    assert without_advice(note) == "Read the sheet 'A', not B. It has 3 rows."


@pytest.mark.parametrize("in_shell", [False, True])
@pytest.mark.parametrize(
    "setting",
    [
        Setting("groups"),
        Setting("groups", "or"),
        Setting("groups", "7"),
        Setting("groups", "O'Brien's \"n=5\" (a\\b) --time"),
        Setting("family", "negative_binomial"),
        Setting("criterion", "aicc"),
        Setting("experiment", False),
        Setting("p_enter", 1e-05),
        Setting("max_vif", np.float64(7.5)),
        Setting("at", -2.5),
        Setting("omit_rows", [18, "Ben Nevis", 7]),
        Setting("keep", ["a, b", "log(c)"]),
    ],
)
def test_an_option_is_read_back_from_its_spelling_alone(setting, in_shell):
    spelt = setting.as_flag() if in_shell else setting.in_python()
    for after in ("", ".", ", or not.", " or not."):
        assert settings_in(f"Give {spelt}{after}") == [(5, 5 + len(spelt), setting)]


@pytest.mark.parametrize(
    "text",
    [
        "The level overtime=3, time=3 or smoker=True.",
        "Control (n=12) and arm[big n=12] differ.",
        "Write ns(x, n=4, b=1), or `a n=4 b`, for 'a --firth b'.",
    ],
)
def test_what_only_looks_like_an_option_stays(text):
    assert in_words(text) == text


@pytest.mark.parametrize("extension", ["html", "xlsx"])
def test_a_name_that_spells_an_option_stays(extension):
    chosen = rs.stepwise(staff().rename(columns={"sector": "arm n=12"}), "pay")
    assert "arm n=12" in chosen.verdict.seen
    assert chosen.verdict.seen in to_text(chosen._document_for(extension), width=500)


def test_every_option_that_takes_a_number_or_true_is_known():
    functions = filter(inspect.isfunction, (getattr(rs, name) for name in rs.__all__))
    kinds = [pair for f in (*functions, ModelOptions) for pair in f.__annotations__.items()]
    assert {name for name, kind in kinds if re.search(r"\b(int|float|bool)\b", str(kind))} <= (
        UNQUOTED | {"return"}
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([512.345, 3.21456, -0.45678], ["512.345", "3.215", "-0.457"]),
        ([1204.5678, 0.004312], ["1204.5678", "0.0043"]),
        ([1234567.8, 23456.7, 345.6], ["1234568", "23457", "346"]),
        ([12.5, 3e-9, 0.0], ["12.50", "3.00e-09", "0.00"]),
    ],
)
def test_digits_are_even_down_a_column(values, expected):
    document = Document("", "", [Table("", [Column("x", "x", values)]), Text("")])
    table = Reader(Glossary({}, {})).document(document).blocks[0]
    assert [text.strip() for text in cells.page_columns(table)[0].texts] == expected


@pytest.mark.parametrize("width", range(4, 16))
def test_no_part_of_a_table_carries_one_column(width):
    columns = [Column(f"c{j}", "x", [1234.567 + j], "statistic") for j in range(width)]
    parts = cells.fitted(cells.page_columns(Table("", columns)), 50, 2)
    assert min(len(group) for group, _ in parts) > 2
    assert all(sum(widths) + 2 * (len(widths) - 1) <= 50 for _, widths in parts)
    assert [c.texts for group, _ in parts for c in group[1:]] == [
        [f"{1234.567 + j:.2f}"] for j in range(1, width)
    ]


def test_just_one_row_is_never_hidden():
    table = Table("", [Column("x", "x", [1, 2, 3, 4])], limit=3)
    assert len(cells.page_columns(table)[0].texts) == 4
    assert not cells.footnotes(table)


def test_the_csv_of_a_report_holds_every_coefficient(tmp_path):
    data = staff().assign(shift=np.resize(["a", "b", "c"], 90))
    data["pay"] += 9 * (data["shift"] == "b")
    study = rs.analyze(data, "pay", repeats=20)
    study.save(tmp_path / "report.csv")
    rows = pd.read_csv(tmp_path / "report.csv", index_col="term")
    assert rows["estimate"].to_dict() == pytest.approx(study.fit.coef)
    assert {"Intercept", "shift[b]", "shift[c]"} <= set(rows.index)
    assert rows.loc["shift[b]", "verdict"] == "solid"
    assert rows.loc["shift[c]", "p_term"] < 0.05
