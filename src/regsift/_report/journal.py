"""The layout that every format gives to models side by side, in APA style (7th edition)."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from regsift._report.cells import LONG_TEXT, balanced, clean, width_of
from regsift._report.document import ModelCells, SideBySide

STARS = {"***": 0.001, "**": 0.01, "*": 0.05}
LEGEND = "*p < .05. **p < .01. ***p < .001."
HEADINGS = 2
"""The rows above the rule: the models' names, and their columns' headings."""
_SYMBOL = re.compile(r"((?<![A-Za-z])(?:SE|OR|RR|[BRFNp])(?![A-Za-z]))")


class Cell(NamedTuple):
    """`stars` hang to the right of a number. They are None in a column that has none."""

    text: str
    align: str = "right"
    span: int = 1
    stars: str | None = None
    has_symbols: bool = False
    height: int = 1
    """The rows that it covers, which is 0 for one that the cell above covers."""

    def runs(self) -> list[tuple[str, bool]]:
        """Its text in pieces, each with whether it is in italics."""
        return italicised(self.text) if self.has_symbols else [(self.text, False)]


class TablePart(NamedTuple):
    """As many models as fit across a page. A rule stands above the row `first_statistic`."""

    rows: list[list[Cell]]
    widths: list[int]
    first_statistic: int

    def spans(self, row: Sequence[Cell]) -> Iterator[tuple[Cell, range]]:
        """Each cell with the columns that it covers."""
        start = 0
        for cell in row:
            yield cell, range(start, start + cell.span)
            start += cell.span


def italicised(text: str) -> list[tuple[str, bool]]:
    """Latin letters that stand for statistics are set in italics, and Greek ones are not."""
    return [(piece, bool(at % 2)) for at, piece in enumerate(_SYMBOL.split(text)) if piece]


def _cells(model: ModelCells) -> list[list[Cell]]:
    span = len(model.headings)

    def row(texts: Sequence[str]) -> list[Cell]:
        if len(texts) == 1:
            return [Cell(texts[0], "center", span, has_symbols=True)]
        first, *rest = texts or [""] * span
        number = first.rstrip("*")
        starred = Cell(number, "right", 1, first[len(number) :], True)
        return [starred, *(Cell(text, "right", has_symbols=True) for text in rest)]

    return [[Cell(clean(model.name), "center", span)], *map(row, [model.headings, *model.rows])]


def _widths(rows: Sequence[Sequence[Cell]], gap: int) -> list[int]:
    """Of one model's columns, which widen evenly to hold what runs across them."""
    split = [[width_of(c.text) + 3 * (c.stars is not None) for c in r] for r in rows if len(r) > 1]
    widths = [max(column) for column in zip(*split, strict=True)]
    name, *across = (width_of(row[0].text) for row in rows if len(row) == 1)
    longest = max([min(name, LONG_TEXT), *across])
    for at in range(longest - sum(widths) - gap * (len(widths) - 1)):
        widths[at % len(widths)] += 1
    return widths


def _is_filled(body: Sequence[Sequence[Cell]], at: int) -> bool:
    """Whether any of these models has the term that this row belongs to."""
    return any(cell.text for cell in body[at - (not body[at][0].height)][1:])


def parts(block: SideBySide, room: int, gap: int) -> list[TablePart]:
    """The table in as few parts as fit `room` characters. Each repeats the names of the rows."""
    names = [Cell("", "left"), Cell("Variable", "left")]
    for term, below in zip_longest(block.terms, block.terms[1:]):
        names.append(Cell(clean(term), "left", height=bool(term) + (below == "")))
    names += [Cell(label, "left", has_symbols=True) for label in block.statistics]
    models = [_cells(model) for model in block.models]
    widths = [_widths(rows, gap) for rows in models]
    needs, longest = [sum(w) + gap * len(w) for w in widths], max(width_of(c.text) for c in names)
    found = []
    for run in balanced(needs, room - min(longest, 16)):
        first = max(min(longest, room - sum(needs[at] for at in run)), min(longest, 16))
        rows = [[name, *(c for at in run for c in models[at][i])] for i, name in enumerate(names)]
        columns = [first, *(width for at in run for width in widths[at])]
        head, body = rows[:HEADINGS], rows[HEADINGS : HEADINGS + len(block.terms)]
        body = [row for at, row in enumerate(body) if _is_filled(body, at)]
        found.append(
            TablePart(
                [*head, *body, *rows[HEADINGS + len(block.terms) :]], columns, HEADINGS + len(body)
            )
        )
    return found
