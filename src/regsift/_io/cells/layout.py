"""Where a table begins among the rows of a file or sheet, and what its columns are called."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from regsift._io.cells import spellings
from regsift._io.dataset import repeated_names
from regsift._wording import listing, option
from regsift.errors import DataError

HEAD = 300
"""Rows from which the layout is decided."""

_YEAR = r"19[5-9][0-9]|20[0-4][0-9]"
_MINITAB = re.compile(r"C[0-9]+(?:-[TD])?")
_UNIT = re.compile(
    r"[(\[].*|[^\w\s]+|.*[/°%²³€$£].*|[kcdmµμn]?(?:g|m|l|s|mol|pa|hz|w|v|j)|mmhg|pp[mb]|rpm|psi|bar"
    r"|h|hrs?|min|sec|(?:year|yr|month|week|day|hour|minute|second|point|unit|lb)s?|ft|in|usd|eur",
    re.IGNORECASE,
)


class Row(NamedTuple):
    """A line of a file or a row of a sheet, numbered from 1. A sheet's cells need not be text."""

    line: int
    cells: Sequence[Any]

    def texts(self) -> list[str]:
        return [text_of(cell) for cell in self.cells]


def text_of(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip(spellings.SPACES)
    return str(cell).removesuffix(".0")


@dataclass
class Layout:
    """The shape of a table.

    Attributes:
        names: One for each field of a row. A field with no name and no values is `spare`.
        header: The header's cells as typed, by which a repeat of it is known.
        start: The first line that may hold data.
        numeric: The fields that hold numbers or dates.
        faults: A message for each name that several columns share.
    """

    names: list[str]
    spare: set[int]
    header: list[str]
    start: int
    numeric: list[int]
    notes: list[str] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)


def lines_phrase(lines: Sequence[int]) -> str:
    """Such as "line 3", "lines 1 to 3" or "lines 4, 9 and 12"."""
    if len(lines) > 2 and lines[-1] - lines[0] == len(lines) - 1:
        return f"lines {lines[0]} to {lines[-1]}"
    return f"line{'s' * (len(lines) > 1)} {listing(lines)}"


class NoRows(DataError):
    """A file has no data, which is no fault in one file of many."""


def no_rows(name: str) -> DataError:
    return NoRows(f"{name} has no data rows. Save the table with its values under the header.")


class _TwoHeaders(Exception):
    """Either of two lines, the arguments, could hold the names."""


class _Head:
    """The first rows, with each cell marked as a value, a word or neither."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = [row for row in (Row(r.line, r.texts()) for r in rows) if any(row.cells)]
        self.filled = [{j for j, cell in enumerate(row.cells) if cell} for row in self.rows]
        self.values = [
            {j for j in filled if spellings.is_value(row.cells[j])}
            for row, filled in zip(self.rows, self.filled, strict=True)
        ]
        sizes = Counter(map(len, self.filled))
        usual = max(sizes, key=lambda size: size * sizes[size], default=0)
        self.wide = [i for i, filled in enumerate(self.filled) if 2 * len(filled) > usual]
        data = [i for i in self.wide if self.values[i]]
        values = Counter(j for i in data for j in self.values[i])
        words = Counter(j for i in data for j in self.words(i))
        self.numeric = {j for j in values if values[j] >= words[j]}

    def words(self, i: int) -> set[int]:
        row = self.rows[i].cells
        rest = self.filled[i] - self.values[i]
        return {j for j in rest if row[j].lower() not in spellings.MISSING_NUMBER}

    def is_data(self, i: int) -> bool:
        return len(self.values[i] & self.numeric) >= len(self.words(i) & self.numeric)

    def is_comment(self, i: int) -> bool:
        return re.match(r"#+(?! of )(?: |$|[A-Za-z].* )|//", self.rows[i].cells[0]) is not None

    def after_blank(self, i: int) -> bool:
        return i > 0 and self.rows[i].line > self.rows[i - 1].line + 1

    def header(self) -> int | None:
        """The row of names, or None if the values begin at once."""
        wide = [i for i in self.wide if not self.is_comment(i)] or self.wide
        if not self.numeric:
            return wide[0]
        wide = wide[self._preamble(wide) :]
        if len(wide) > 2 and self._numbers_columns(wide[0]) and self._has_names(wide[1]):
            wide = wide[1:]
        top = wide[0]
        if self.is_data(top):
            if self.words(top) & self.numeric or self._is_scale(top) or self._is_years(top):
                return top
            above = top - 1
            return above if above >= 0 and self._names_columns(above) else None
        first_data = next((i for i in wide if self.is_data(i)), len(self.rows))
        block = [i for i in wide if i < first_data]
        block = block[max((k for k, i in enumerate(block) if self._restarts(i)), default=0) :]
        named = [i for i in block if not self._is_units(i)] or block
        widths = {i: len(set(self.rows[i].cells) - {""}) for i in named}
        best = max(named, key=widths.__getitem__)
        rivals = [i for i in named if i > best and widths[i] == widths[best]]
        rivals = [i for i in rivals[:1] if self.is_subheading(i) and not self._explains(i, best)]
        if first_data < len(self.rows) and len(self.values[first_data]) > 1:
            rivals += [first_data] * self._is_years(first_data)
        if rivals:
            raise _TwoHeaders(self.rows[best].line, self.rows[rivals[0]].line)
        return best

    def _numbers_columns(self, i: int) -> bool:
        """Minitab's C1, C2-T, C3 above the names."""
        return all(_MINITAB.fullmatch(self.rows[i].cells[j]) for j in self.filled[i])

    def _has_names(self, i: int) -> bool:
        """Whether row i has words over numbers, which are neither units nor such as <0.5."""
        words = [self.rows[i].cells[j] for j in self.words(i) & self.numeric]
        units = all(_UNIT.fullmatch(cell) for cell in self.rows[i].cells if cell)
        return not units and any(word[0] not in "<>" for word in words)

    def _explains(self, i: int, names: int) -> bool:
        """Whether row i is plainly units, or sentences under names that are single words."""
        below, above = ([c for c in self.rows[k].cells if c] for k in (i, names))
        units = sum(_UNIT.fullmatch(cell) is not None for cell in below)
        phrases = sum(" " in cell for cell in below) - 2 * sum(" " in cell for cell in above)
        return 2 * max(units, phrases) >= len(below)

    def _is_years(self, i: int) -> bool:
        """Whether the numbers of row i are distinct years, above columns that hold none."""

        def is_year(row: int, j: int) -> bool:
            return j in self.values[row] and bool(re.fullmatch(_YEAR, self.rows[row].cells[j]))

        fields, below = self.values[i], range(i + 1, len(self.rows))
        distinct = len({self.rows[i].cells[j] for j in fields}) == len(fields) > 0
        years = distinct and len(below) > 1 and all(is_year(i, j) for j in fields)
        return years and not any(is_year(row, j) for row in below for j in fields)

    def _restarts(self, i: int) -> bool:
        return self.after_blank(i) and not self._is_units(i) and self.numeric <= self.filled[i]

    def _names_columns(self, i: int) -> bool:
        """A header in a comment, as NumPy writes it, or one with many names left blank."""
        return len(self.words(i) & self.numeric) >= min(2, len(self.numeric) + 1) or (
            self.is_comment(i) and len(self.filled[i]) >= len(self.numeric)
        )

    def _preamble(self, wide: list[int]) -> int:
        """How many rows are details such as "Cases,30", which can be as wide as a narrow table."""
        for k, i in enumerate(wide[: min(30, len(wide) - 1)]):
            if len(self.filled[i]) > 4 and k == 0:
                break
            names = self.numeric <= self.words(i) and self.is_data(wide[k + 1])
            keyed = all(min(self.filled[above]) in self.words(above) for above in wide[:k])
            detailed = any(self.values[above] for above in wide[:k])
            keys_stand_out = (detailed and min(self.filled[i]) in self.numeric) or self.after_blank(
                i
            )
            if k and names and keyed and keys_stand_out and 2 * k < len(wide):
                repeated = self.rows[i].cells == self.rows[wide[0]].cells
                return 0 if repeated or self._is_units(i) else k
        return 0

    def _is_scale(self, i: int) -> bool:
        """Years or wavelengths as names.

        They are whole numbers in even steps, unlike the next row; or many in order, unlike all.
        """

        def even(row: int) -> bool:
            texts = [self.rows[row].cells[j] for j in sorted(self.values[row])]
            if len(texts) < 3 or not all(t.isdecimal() and len(t) < 6 for t in texts):
                return False
            steps = {int(b) - int(a) for a, b in pairwise(texts)}
            return len(steps) == 1 and 0 not in steps and (int(texts[0]) > 99 or texts[0] == "0")

        def in_order(row: int) -> bool:
            texts = [self.rows[row].cells[j] for j in sorted(self.values[row])]
            if len(texts) < 8 or not all(re.fullmatch(r"[0-9]{3,5}(\.[0-9]+)?", t) for t in texts):
                return False
            steps = [float(b) - float(a) for a, b in pairwise(texts)]
            return min(steps) > 0 or max(steps) < 0

        below = range(i + 1, len(self.rows))
        is_alone = len(below) > 4 and in_order(i) and not any(map(in_order, below))
        return is_alone or (bool(below) and even(i) and not even(i + 1))

    def _is_units(self, i: int) -> bool:
        return all(self.rows[i].cells[j][0] in "([" for j in self.words(i))

    def is_subheading(self, i: int) -> bool:
        """Units or descriptions under the names, rather than a first row with stray text."""
        row, words = self.rows[i].cells, self.words(i)
        if all(re.fullmatch(r":?[-=–—][-=+:]*", row[j]) for j in self.filled[i]):
            return bool(self.numeric)
        below = [r.cells for r in self.rows[i + 1 :]]
        return (
            bool(words & self.numeric)
            and not self.values[i] & self.numeric
            and not any(
                re.match(r"[<>≤≥~]?=? ?-?[0-9]+(?!/)", row[j]) for j in words & self.numeric
            )
            and not any(j < len(r) and r[j] == row[j] for j in words - self.numeric for r in below)
        )


def find_layout(
    rows: Sequence[Row], name: str, header: int | None, sep: str = "", *, quotes_first: bool = False
) -> Layout:
    """`header` is the user's own choice of line, or 0 for none.

    With `quotes_first`, each line of a text file begins with a quoted cell.
    """
    head = _Head([row for row in rows if row.line >= (header or 0)][:HEAD])
    if header and (not head.rows or head.rows[0].line != header):
        raise DataError(f"{name} has nothing in line {header}: check {option('header', header)}.")
    if not head.rows:
        raise NoRows(f"{name} is empty. Save the table again, or choose another file.")
    try:
        at = head.header() if header is None else 0 if header else None
    except _TwoHeaders as doubt:
        upper, lower = doubt.args
        raise DataError(
            f"In {name}, the column names could be in line {upper} or in line {lower}. Give "
            f"{option('header', lower)} if line {upper} is a title. Otherwise give "
            f"{option('header', upper)}, with {option('exclude', [lower])} if line {lower} holds "
            "units or captions."
        ) from None
    if at is None:
        return _without_header(head, guessed=header is None)
    first = at + 1
    while header is None and first < min(at + 4, len(head.rows) - 1) and head.is_subheading(first):
        first += 1
    if first == len(head.rows):
        raise no_rows(name)
    body = [row.cells for row in head.rows[first:]]
    names = _fitted(_names(head, at, first), body, sep, quotes_first)
    used = set().union(*head.filled[first:])
    spare = {j for j, title in enumerate(names) if not title and j not in used}
    own, faults = repeated_names([title or f"column {j + 1}" for j, title in enumerate(names)])
    layout = Layout([*own], spare, list(head.rows[at].cells), 0, sorted(head.numeric), [], faults)
    layout.start = head.rows[first - 1].line + 1
    if at:
        line = head.rows[at].line
        layout.notes.append(
            f"Took the column names from line {line}, and skipped "
            f"{lines_phrase(range(1, line))} above it. {option('header')} names another line."
        )
    if first > at + 1:
        skipped = lines_phrase([row.line for row in head.rows[at + 1 : first]])
        layout.notes.append(f"Skipped {skipped} under the column names: units or captions.")
    return layout


def _without_header(head: _Head, *, guessed: bool) -> Layout:
    first = next((i for i in head.wide if head.is_data(i) and not head.is_comment(i)), 0)
    first = first if guessed else 0
    line = head.rows[first].line
    width = Counter(len(row.cells) for row in head.rows[first:]).most_common(1)[0][0]
    spare = set(range(width)).difference(*head.filled[first:])
    layout = Layout([f"x{j + 1}" for j in range(width)], spare, [], line, sorted(head.numeric))
    if guessed:
        layout.notes.append(
            f"Line {line} holds values, not names, so the columns are called x1, x2, ... "
            f"{option('header', line)} takes it as names."
        )
    return layout


def _names(head: _Head, at: int, first: int) -> list[str]:
    """The header's cells, completed from a row of group names above it or a second row below."""
    names = list(head.rows[at].cells)
    if head.is_comment(at) and names[0] != "#":
        names[0] = names[0].lstrip("#/ ")
    groups: Sequence[str] = ()
    if at and not head.after_blank(at) and head.filled[at - 1] != {0}:
        groups = head.rows[at - 1].cells
    below = head.rows[at + 1].cells if first > at + 1 else ()
    times, group = Counter(names), ""
    for j, name in enumerate(names):
        above, under = (row[j] if j < len(row) else "" for row in (groups, below))
        group = above or group
        if not name:
            names[j] = above or under
        elif times[name] > 1:
            names[j] = f"{group} {name}" if group else f"{name} {under}"
    return [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]


def _fitted(
    names: list[str], body: Sequence[Sequence[str]], sep: str, quotes_first: bool
) -> list[str]:
    """Names for as many fields as the rows have, where the difference has an innocent cause."""
    width = Counter(map(len, body)).most_common(1)[0][0]
    rows = [row for row in body if len(row) == width]
    if width < len(names):
        if names[0] == "#" and len(names) == width + 1:
            return names[1:]
        return names if any(names[width:]) else names[:width]
    if not any(cell for row in rows for cell in row[len(names) :]):
        return names + [""] * (width - len(names))
    # R's write.table gives the row names no heading at all.
    first = [row[0] for row in rows]
    counted = first == [str(k + 1) for k in range(len(rows))]
    worded = not any(map(spellings.is_value, first)) and all(spellings.is_value(r[1]) for r in rows)
    evident = quotes_first or ((counted or worded) and not (sep == "," and _splits_decimals(rows)))
    is_named = width == len(names) + 1 and len(set(first)) == len(first) > 2 and evident
    return ["", *names] if is_named else names


def _splits_decimals(rows: Sequence[Sequence[str]]) -> bool:
    """Whether an extra field might come from a decimal comma: no other mark is in use."""
    return "." not in spellings.decimal_marks(cell for row in rows for cell in row)
