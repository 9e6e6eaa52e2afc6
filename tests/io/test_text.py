import bz2
import gzip
import io
import lzma
import sys

import pytest

from regsift._io.load import load
from regsift.errors import DataError, OptionError
from tests.io.tables import NAMES, ROWS, TABLE, read, source, table, written

CLEAN = written()
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
SUMS = "18.125,25523.25,{},17.75\n"


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


SAME = {
    "crlf": written(end="\r\n"),
    "cr": written(end="\r"),
    "crcrlf": written(end="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "dos end of file": CLEAN + "\x1a",
    "double spaced": written(end="\n\n"),
    "tabs": written("\t"),
    "bars": written(" | "),
    "spaces": written(" "),
    "aligned": written("  ", lambda v: f"{v:>9}"),
    "spaces and decimal commas": written(" ", german),
    "space after comma": written(", "),
    "german": written(";", german),
    "german, quoted, with commas": written(",", lambda v: f'"{german(v)}"'),
    "french": written(";", lambda v: german(v).replace(".", "\u202f")),
    "swiss": written(";", lambda v: f"{v:,}".replace(",", "’")),
    "thousands": written(",", lambda v: f'"{v:,}"'),
    "euros": written(";", lambda v: f"{german(v)} €"),
    "accounting": written("\t", lambda v: f"(${-v:,})" if v < 0 else f" ${v:,} "),
    "trailing minus": written("\t", lambda v: f"{-v}-" if v < 0 else f"+{v}"),
    "unicode minus": CLEAN.replace("-", "−"),
    "wide digits": CLEAN.replace("1.5", "１．５"),
    "percent": written(",", lambda v: f"{v * 100}%"),
    "exponents": written(",", lambda v: f"{v:.8E}"),
    "sep line": "sep=;\n" + written(";"),
    "trailing separators": written(end=",\n"),
    "trailing separators in the rows only": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in the header only": HEADER.replace("\n", ",\n") + BODY,
    "empty first column": "".join("," + line for line in [HEADER, *LINES]),
    "title": 'A "small" study, wave 1\n\n' + CLEAN,
    "details": "Study,Dose,,\nExported,2024-03-01,,\nCases,6,,\n" + CLEAN,
    "comments": "# made by hand, twice, with, care\n" + HEADER + "# first\n" + BODY + "# end\n",
    "numpy header": "# " + written(" "),
    "group names": "Inputs,,Place,Result\n" + CLEAN,
    "units": HEADER + "mg,€,,points\n" + BODY,
    "dashes for units": HEADER + "-,-,-,-\n" + BODY,
    "markdown": "".join(
        f"| {line.strip().replace(',', ' | ')} |\n" for line in [HEADER, "---,---,---,--:", *LINES]
    ),
    "empty rows": HEADER + ",,,\n" + BODY + ",,,\n\n",
    "repeated header": HEADER + "".join(LINES[:3]) + HEADER + "".join(LINES[3:]),
    "total": CLEAN + SUMS.format("Total"),
    "unlabelled total": CLEAN + SUMS.format(""),
    "summaries": CLEAN + "Mean,4253.9,,2.96\nSD,4000,,4.1\nN,6,,6\n",
    "subtotals": HEADER
    + "".join(LINES[:3])
    + "11.75,16735.75,A total,10\n"
    + "".join(LINES[3:])
    + "6.375,8787.5,B total,7.75\n"
    + SUMS.format("Grand Total"),
    "notes": CLEAN + "\nSource: our lab, 2024 wave, all sites\n(6 rows)\n",
    "details below": CLEAN + "\nExported,2024-03-01\nCases,6\n",
    "cp1252": CLEAN.encode("cp1252"),
    "utf-8-sig": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAME)
def test_each_way_of_saving_gives_the_same_table(way):
    assert table(read(SAME[way])) == TABLE


def test_a_clean_file_needs_no_notes():
    assert read(CLEAN).notes == ()


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert table(load("-")) == TABLE


def test_r_row_names_without_a_heading():
    dataset = read(HEADER + "".join(f'"{i}",{line}' for i, line in enumerate(LINES, 1)))
    assert table(dataset, NAMES) == TABLE
    assert list(dataset.labels) == ["column 1"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,2\n3,4.5\n5,7\n", {"x1": [1, 3, 5], "x2": [2, 4.5, 7]}),
        ("Study,A\nCases,3\n\nx,y\n1,2\n3,4\n5,6\n7,8\n", {"x": [1, 3, 5, 7], "y": [2, 4, 6, 8]}),
        ("y,400,410\n1,.2,.3\n2,.4,.5\n", {"y": [1, 2], "400": [0.2, 0.4], "410": [0.3, 0.5]}),
        ("c,2001,2002,2003\nA,1,5,2\n", {"c": ["A"], "2001": [1], "2002": [5], "2003": [2]}),
        (",Pre,,Post,\nid,a,b,a,b\n1,2,3,4,5\n", {"Pre a": [2], "Post b": [5]}),
        ("city  y\nNew York  1\nRome  2\nLa Paz  3\n", {"city": ["New York", "Rome", "La Paz"]}),
        ('pipe,y\n5" steel,1\n6" iron,2\n', {"pipe": ['5" steel', '6" iron'], "y": [1, 2]}),
        ('"a\nb",y\n"x,\ny",1\nz,2\n', {"a b": ["x, y", "z"], "y": [1, 2]}),
        ("who,y\nAnn,1\nBo,2\nMax,3\n", {"y": [1, 2, 3]}),
        ("knee,y\nTotal,1\nPartial,2\nPartial,4\nTotal,6.5\n", {"y": [1, 2, 4, 6.5]}),
        ("g,y\nlow,1\nhigh,3\nlow,4\naverage,5\n", {"y": [1, 3, 4, 5]}),
        ("g,y\nlow,1\nhigh,3\nlow,4\nAverage,2.67\n", {"y": [1, 3, 4]}),
        ("y,g\n1,a\n2,b\n3,Total\n4,a\n", {"y": [1, 2, 3, 4]}),
        ("who,a,b,c\nAnn,1,2,3\nBo,4,5,6\nCy,1,1,1\n\nDi,7,,\n", {"a": [1, 4, 1, 7]}),
        ("a,b\n1,2\n1,1\n1,1\n3,4\n", {"a": [1, 1, 1, 3]}),
        (
            "g,y\nNa,1\nK,-\nNA,3\nNone,None\n",
            {"g": ["Na", "K", None, "None"], "y": [1, None, 3, None]},
        ),
        ("a,b\n+,1\n-,2\n", {"a": ["+", "-"]}),
        ("g,y\nAA,1\nAa,2\naa,3\nAa,4\n", {"g": ["AA", "Aa", "aa", "Aa"]}),
        ("a,b\nNA,NA\n1,2\n3,4\n", {"a": [None, 1, 3]}),
        ("a;b\n1.234;1,5\n950;2\n", {"a": [1234, 950]}),
        ("a\tb\n1,234\t1.5\n950\t2\n", {"a": [1234, 950]}),
        ("a\tb\n1.234\t1\n2.345\t2\n", {"a": [1.234, 2.345]}),
        ('a,b\n"12,34,567.5",1\n1,2\n', {"a": [1234567.5, 1]}),
        ("d,y\n1970-01-03,1\n1970-01-01,2\n", {"d": [2, 0]}),
        ("d,y\n13/01/1970,1\n01/02/1970,2\n", {"d": [12, 31]}),
        ("d,y\n3 Jan 1970,1\n1 February 1970,2\n", {"d": [2, 31]}),
        ("d,y\n03/01/1970,1\n01/02/1970,2\n", {"d": ["03/01/1970", "01/02/1970"]}),
        ("^a$,*\n1,2\n3 ,4\n", {"^a$": [1, 3], "*": [2, 4]}),
    ],
)
def test_awkward_tables(text, expected):
    assert table(read(text), expected) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (bytes(range(256)), "not text"),
        ('{"a": [1, 2]}', "not a table"),
        (HEADER, "no data rows"),
        (CLEAN[:-15], "line 7 has 2 fields, but 4"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (CLEAN.replace("Basel", '"Basel', 1), "quotation mark in line 3"),
        ("id,y\n1,2,5\n2,3,5\n3,4,5\n", "line 2 has 3 fields"),
        ("a;b\n1.234;1\n2.345;2\n", "1234 or 1.234"),
        ("a\tb\n1.234\t1\n950\t2\n", "1234 or 1.234"),
        ('a,b\n1.5,1\n2.5,1\n"3,5",2\n', "'3,5' in line 4"),
        ("a,b\n5%,1\n0.5,2\n", "'0.5' in line 3, while other cells are in %"),
        ("a,b\n$5,1\n€6,2\n", "'€6' in line 3"),
        ("g,y\nA,<0.5\nB,1\nA,2\n", "'<0.5' in line 2"),
        ("g,y\nA,1\nB,1\nA,lost\nB,2\nA,2\nB,3\nA,7\n", "'lost' in line 4"),
        ("g,y\nA,1\nB,2\nA,lost\n", "'lost' in line 4"),
        ("y,g\n1,A\n2,B\nlost,A\n", "'lost' in line 4"),
        ("w,y\n" + "".join(f"{k}.5 kg,1\n" for k in range(20)), "'0.5 kg' in line 2"),
    ],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(DataError, match=message):
        table(read(content))


def test_stray_text_stops_only_its_own_column():
    dataset = read(CLEAN.replace("4.25", "<5"))
    assert list(dataset.faults) == ["dose"]
    assert table(dataset, ["y"]) == {"y": TABLE["y"]}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a\tb\n3,781\t1\n", {"decimal": ","}, {"a": [3.781]}),
        ("a\tb\n3,781\t1\n", {"decimal": "."}, {"a": [3781]}),
        ("a:b\n1:2\n", {"sep": ":"}, {"a": [1], "b": [2]}),
        ("a,b\n-99.0,x\n2,lost\n", {"missing": [-99, "lost"]}, {"a": [None, 2], "b": ["x", None]}),
        ("a,b\n10,1\n9,2\n", {"factors": "a"}, {"a": ["10", "9"]}),
        ("a,b\nNA,1\nx,2\nX,3\n", {"verbatim": ["a"]}, {"a": ["NA", "x", "X"]}),
        ("5,7\n1,2\n", {"header": 1}, {"5": [1], "7": [2]}),
        ("a,b\nc,d\n", {"header": 0}, {"x1": ["a", "c"]}),
        ("a,b\nx,1\ny,2\nTotal,5\n", {"footer": 0}, {"b": [1, 2, 5]}),
        ("a,b\nx,1\ny,2\nz,5\n", {"footer": 2}, {"b": [1]}),
        ("a,b\nŁódź,1\n".encode("cp1250"), {"encoding": "cp1250"}, {"a": ["Łódź"]}),
    ],
)
def test_options_override_each_choice(text, options, expected):
    assert table(read(text, **options), expected) == expected


@pytest.mark.parametrize(
    "options",
    [{"sep": "ab"}, {"decimal": ";"}, {"encoding": "zip"}, {"header": -1}, {"factors": ["z"]},
     {"sheet": "A"}, {"n": 5}],
)  # fmt: skip
def test_bad_options(options):
    with pytest.raises(OptionError, match=next(iter(options))):
        read(CLEAN, **options)


def test_levels_are_ordered_for_readers():
    dataset = read("g,k\nb,10\nÄ,9\nC,9\nNone,2\nb,2\n", factors=["k"])
    assert dataset.column("g").levels == ("None", "Ä", "b", "C")
    assert dataset.column("k").levels == ("2", "9", "10")


def test_row_labels():
    rows = (
        f"{k},{k + 1},p{k},2024-01-{k // 2 + 1:02},{1990 + k},{k * 7 % 4},{45300 + k}\n"
        for k in range(9)
    )
    dataset = read("PatientID,No.,name,when,year,index,date\n" + "".join(rows))
    assert set(dataset.labels) == {"PatientID", "No.", "name", "when", "date"}


def test_surnames_are_labels_but_matched_pairs_are_a_factor():
    rows = (f"name {k if k < 50 else k // 4 + 50},pair {k // 2},{k % 7}\n" for k in range(119))
    assert list(read("surname,pair,y\n" + "".join(rows)).labels) == ["surname"]


@pytest.mark.parametrize(
    "names",
    [
        [1850, 1860, 1880, 1900, 1950, 2000, 2001, 2002],
        [1000.5, 998.7, 996.8, 995, 993.1, 991.3, 989.4, 987.6],
    ],
    ids=["census years", "wavelengths"],
)
def test_numbers_in_order_name_the_columns_unless_other_rows_are_in_order_too(names):
    def text(rows):
        return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])

    shares = [[(3 * row + column) % 7 / 8 for column in range(8)] for row in range(6)]
    assert list(read(text(shares)).columns) == [*map(str, names)]
    assert read(text([[name + row for name in names] for row in range(1, 7)])).n_rows == 7


def test_a_quantity_called_a_number_stays_in():
    assert read("Reynolds number,y\n100,1\n200,2\n400,3\n800,5\n").labels == {}


def test_unwanted_columns_stay_listed():
    dataset = load(source(CLEAN), ["y", "absent"])
    assert list(dataset.columns) == NAMES
    assert table(dataset, ["y"]) == {"y": [row[3] for row in ROWS]}
    assert dataset.column("dose").tolist() == load(source(CLEAN)).column("dose").tolist()


def test_a_missing_file_gets_a_suggestion(tmp_path):
    (tmp_path / "stores.csv").write_text(CLEAN, "utf-8")
    with pytest.raises(DataError, match=r"no file .* Did you mean 'stores\.csv'"):
        load(tmp_path / "store.csv")
