"""The text of cells, facts and findings, as every page format shows it."""

from __future__ import annotations

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import repeat
from numbers import Real
from typing import Any, NamedTuple, TypeGuard
from unicodedata import combining, east_asian_width

from regsift._report.document import Column, Fact, Severity, Style, Table
from regsift._wording import count, number, p_value

SEVERITY_WORDS: dict[Severity, str] = {
    "problem": "Problem",
    "caution": "Caution",
    "note": "Note",
    "good": "Good",
}
_CHECK_MARK = "✓"
_USUAL = float, int
_SMALLEST, _LARGEST = 1e-4, 1e12
"""Outside these magnitudes a number is written with an exponent."""
LONG_TEXT, LONG_WORD = 24, 14
"""A narrow page may wrap a cell, and cut a word of a heading, that is longer than this."""
_TIGHT_TEXT = 10
_FIRST_COMBINING = "\u0300"

_BREAKS = re.compile("\r\n|[\t\n\r\u2028\u2029]")
# Control codes, overrides of the writing direction, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_WHOLE_PART = "-<0123456789,∞"


class Cells(NamedTuple):
    """A column as a page shows it. Numbers are padded so that aligning right aligns the points."""

    label: str
    texts: list[str]
    align: str


def clean(text: str) -> str:
    """One line of printable text: a break becomes a space, and a control code is spelt out."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))


def clean_lines(text: str) -> list[str]:
    """The lines of a block of code, each printable."""
    return [clean(line) for line in text.split("\n")]


def width_of(text: str) -> int:
    """The width in fixed-pitch cells, of which an East Asian character takes two."""
    if text.isascii() or max(text) < _FIRST_COMBINING:
        return len(text)
    return sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))


def widest(texts: Sequence[str]) -> int:
    return max(map(len if "".join(texts).isascii() else width_of, texts), default=0)


def padded(text: str, width: int, align: str) -> str:
    """The text with spaces round it, in a field of this width."""
    spare = width - width_of(text)
    before = {"left": 0, "center": spare // 2, "right": spare}[align]
    return " " * before + text + " " * (spare - before)


def all_padded(column: Cells, width: int) -> list[str]:
    if column.align == "center" or not "".join(column.texts).isascii():
        return [padded(text, width, column.align) for text in column.texts]
    return [*map(str.ljust if column.align == "left" else str.rjust, column.texts, repeat(width))]


def summands(equation: str) -> list[str]:
    """An equation in the pieces between which a line may break."""
    return re.split(r" (?=[-+−] )", equation)


def _is_number(value: object) -> TypeGuard[float]:
    """The abstract class is slow to test, so the usual types go first."""
    return isinstance(value, _USUAL) or (not isinstance(value, str) and isinstance(value, Real))


def is_blank(value: object) -> bool:
    """Whether a cell is None or NaN."""
    return value is None or (_is_number(value) and math.isnan(value))


def as_text(value: object) -> str:
    """A cell of a text column, not yet cleaned."""
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return "" if is_blank(value) else str(value)


def _magnitude(size: float) -> int:
    return int(f"{size:.3e}".partition("e")[2])


def decimals(values: Iterable[Any], style: Style) -> int:
    """The decimal places that a column's numbers share."""
    if style not in ("number", "fraction"):
        return {"statistic": 2, "percent": 1, "p": 3}.get(style, 0)
    finite = [float(v) for v in values if _is_number(v) and math.isfinite(v)]
    if style == "fraction":
        # An R² of 0.9998 must not read as a perfect fit.
        gaps = [1 - abs(v) for v in finite if 1e-6 < 1 - abs(v) < 5e-4]
        return -_magnitude(min(gaps)) if gaps else 3
    sizes = [size for size in map(abs, finite) if _SMALLEST <= size < _LARGEST]
    if all(map(float.is_integer, sizes)):
        return 0
    # Four figures of the smallest, and three of the range (for AIC), but six of the largest.
    finest = min(*sizes, 10 * (max(finite) - min(finite)) or math.inf)
    return max(min(3 - _magnitude(finest), 5 - _magnitude(max(sizes))), 0)


def even_decimals(values: Iterable[Any]) -> int:
    """Places for a whole column: four figures of a typical number, and two of the smallest."""
    finite = [float(v) for v in values if _is_number(v) and math.isfinite(v)]
    sizes = [abs(v) for v in finite if _SMALLEST <= abs(v) < _LARGEST]
    if all(size.is_integer() for size in sizes):
        return 0
    small, large = _magnitude(min(sizes)), _magnitude(max(sizes))
    # One value that happens to lie near zero does not set the places of all.
    typical = _magnitude(sorted(sizes)[len(sizes) // 2])
    wanted = min(2 - small, max(3 - typical, 1 - small))
    return max(min(decimals(finite, "number"), 3 - typical), min(wanted, 7 - large), 0)


def even_cell(value: Any, places: int) -> str:
    """A number to so many places, or with an exponent if they would leave it under two figures."""
    if not _is_number(value) or not abs(real := float(value)) < _LARGEST:
        return cell(value, "number", places)
    if abs(real) < 0.95 * 10 ** (1 - places) and round(real, places) != real:
        return f"{real:.2e}" if abs(real) < 0.001 else number(real, 2)
    return f"{real:z.{places}f}"


def own_decimals(value: float, style: Style, shared: int) -> int | None:
    """More places for a number that its column would round away; None if it needs an exponent."""
    size = abs(value)
    if size >= _LARGEST or (style == "number" and 0 < size < _SMALLEST):
        return None
    is_enough = style != "number" or size >= 10 ** (3 - shared) or round(size, shared) == size
    return shared if is_enough else max(shared, 3 - _magnitude(size))


def cell(value: Any, style: Style, places: int) -> str:
    """The text of one value, in a column whose numbers share `places` decimals."""
    if style == "flag" and not isinstance(value, str):
        return _CHECK_MARK if not is_blank(value) and value else ""
    if style == "text" or not (type(value) is float or _is_number(value)):
        return clean(value if type(value) is str else as_text(value))
    if math.isnan(real := float(value)):
        return ""
    if style == "p":
        return p_value(real)
    if (own := own_decimals(real, style, places)) is None:
        return number(real)
    if style == "integer":
        return f"{real:z,.0f}"
    return f"{real:z.{own}%}" if style == "percent" else f"{real:z.{own}f}"


def fact_text(fact: Fact) -> str:
    """The value of a headline figure."""
    return cell(fact.value, fact.style, decimals([fact.value], fact.style))


def _decimal_aligned(texts: list[str]) -> list[str]:
    """Pad on the right, so that all have as many characters after their whole part."""
    tails = [len(t.lstrip(_WHOLE_PART)) if t[-1:] in "0123456789%∞" else 0 for t in texts]
    longest = max(tails, default=0)
    return [t and t + " " * (longest - tail) for t, tail in zip(texts, tails, strict=True)]


def alignment(style: Style) -> str:
    """Where cells of this style stand in their column."""
    return {"text": "left", "flag": "center"}.get(style, "right")


def _cells(column: Column, limit: int) -> Cells:
    values = column.values[:limit]
    values = values.tolist() if hasattr(values, "tolist") else values
    places = decimals(values, column.style)
    if column.places is None:
        texts = [cell(value, column.style, places) for value in values]
    else:
        texts = [even_cell(value, column.places) for value in values]
    align = alignment(column.style)
    return Cells(clean(column.label), _decimal_aligned(texts) if align == "right" else texts, align)


def page_columns(table: Table) -> list[Cells]:
    """The columns and rows of a table that belong on a page. An empty table has none."""
    shown = [column for column in table.columns if not column.detail] if len(table) else []
    return [_cells(column, table.n_shown) for column in shown]


def page_rows(columns: Sequence[Cells]) -> list[tuple[str, ...]]:
    """The same cells, row by row."""
    return list(zip(*(column.texts for column in columns), strict=True))


def footnotes(table: Table) -> list[str]:
    """The lines under a table: how many rows are not shown, and its note."""
    hidden = len(table) - table.n_shown
    more = f"… and {count(hidden, 'more row')}" if hidden > 0 else ""
    return [line for line in (more if len(table) else "None.", clean(table.note)) if line]


def typeset(number_cell: str) -> str:
    """A padded number for a proportional font, with spaces as wide as a point and as digits."""
    text = number_cell.rstrip(" ")
    padding = len(number_cell) - len(text)
    point = "\u2008" if padding and "." not in text else ""
    return text + point + "\u2007" * (padding - len(point))


def _narrowest(column: Cells, long_text: int) -> int:
    """The width below which a column would cut a number, or be too narrow to read."""
    longest = widest(column.texts)
    if column.align == "left":
        word = widest(" ".join(column.texts).split()) if long_text < LONG_WORD else 0
        longest = min(longest, max(long_text, min(word, LONG_WORD)))
    return max(longest, min(widest(column.label.split()), LONG_WORD), 1)


def _widened(columns: Sequence[Cells], room: int, gap: int, long_text: int) -> list[int]:
    """Widths that fit the room: spare space unwraps the cells first, and then the labels."""
    widths = [_narrowest(column, long_text) for column in columns]
    for wanted in (
        [widest(column.texts) for column in columns],
        [width_of(column.label) for column in columns],
    ):
        short = sorted((want - widths[i], i) for i, want in enumerate(wanted) if want > widths[i])
        for served, (lack, i) in enumerate(short):
            spare = room - sum(widths) - gap * (len(widths) - 1)
            widths[i] += max(min(lack, spare // (len(short) - served)), 0)
    return widths


def _packed(needs: Sequence[int], room: int) -> list[list[int]]:
    """Runs of positions whose needs fit the room. One that alone is too large has its own run."""
    runs: list[list[int]] = []
    for at, need in enumerate(needs):
        if not runs or sum(needs[i] for i in runs[-1]) + need > room:
            runs.append([])
        runs[-1].append(at)
    return runs


def balanced(needs: Sequence[int], room: int) -> list[list[int]]:
    """As few runs as fit the room, and as even in width as so few can be."""
    fewest = len(_packed(needs, room))
    if fewest < 2:
        return _packed(needs, room)
    least = bisect_left(range(room), True, key=lambda tried: len(_packed(needs, tried)) <= fewest)
    runs = _packed(needs, least)
    is_widow = len(runs[-1]) == 1 and len(runs[-2]) > 2
    if is_widow and needs[-2] + needs[-1] <= room:
        runs[-1].insert(0, runs[-2].pop())
    return runs


def fitted(columns: Sequence[Cells], room: int, gap: int) -> list[tuple[list[Cells], list[int]]]:
    """Groups of columns, with widths, that fit `room` characters. Each repeats the first column.

    Text is wrapped more tightly if that saves a group.
    """
    if not columns:
        return []
    whole = [max(width_of(column.label), widest(column.texts), 1) for column in columns]
    if sum(whole) + gap * (len(columns) - 1) <= room:
        return [(list(columns), whole)]

    def runs(long_text: int) -> list[list[int]]:
        first, *rest = (_narrowest(column, long_text) for column in columns)
        return balanced([gap + width for width in rest], room - first) or [[]]

    long_text, fewest = LONG_TEXT, runs(LONG_TEXT)
    for tighter in (LONG_WORD, _TIGHT_TEXT):
        if len(fewest) > 1 and len(fewer := runs(tighter)) < len(fewest):
            long_text, fewest = tighter, fewer
    groups = [[columns[0], *(columns[1 + at] for at in run)] for run in fewest]
    return [(group, _widened(group, room, gap, long_text)) for group in groups]
