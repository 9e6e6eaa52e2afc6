"""A document as aligned text, for `str(result)` and for the command line."""

from __future__ import annotations

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TextIO

from regsift._report import cells, journal
from regsift._report.cells import Cells, clean, padded, width_of
from regsift._report.document import (
    Block,
    Document,
    Facts,
    Finding,
    ModelCells,
    Section,
    SideBySide,
    Table,
    Text,
)

_PROSE_WIDTH = 100
_GAP = 2
_BOLD, _FAINT = "1", "2"
_SEVERITY_CODES = {"problem": "1;31", "caution": "1;33", "note": "1;36", "good": "1;32"}
_NO_BREAK = "\0"  # Stands for a space at which a line may not break; cleaned text never holds one.
_STAND_INS = {
    "─": "-", "═": "=", "−": "-", "–": "-", "—": "-", "✓": "x", "×": "x", "·": "*", "…": "...",
    "∞": "Inf", "²": "^2", "³": "^3", "≤": "<=", "≥": ">=", "≈": "~", "±": "+/-", "→": "->",
    "√": "sqrt", "Δ": "delta ", "α": "alpha", "β": "beta", "λ": "lambda", "ρ": "rho",
    "σ": "sigma", "χ": "chi", "‘": "'", "’": "'", "“": '"', "”": '"',
}  # fmt: skip


def to_text(
    document: Document, *, width: int | None = None, detail: bool = False, encoding: str = "utf-8"
) -> str:
    """The document as plain text, without figures, and with detail sections only if asked."""
    page = _Page(width or _terminal_width(), encoding=encoding, detail=detail)
    return page.document(document, document.notes)


def show(document: Document) -> None:
    """Print the notes to stderr and the result to stdout."""
    aside = _page_for(sys.stderr)
    for note in document.notes:
        print(*aside.paragraph(note, _FAINT), sep="\n", file=sys.stderr)
    print(_page_for(sys.stdout).document(document, ()))


def printable(text: str, stream: TextIO) -> str:
    """A message, such as an error, with nothing in it that the stream would obey or refuse."""
    return "\n".join(map(_page_for(stream).spell, cells.clean_lines(text)))


def encoding_of(stream: TextIO | None) -> str:
    return getattr(stream, "encoding", None) or "utf-8"


def respelt(text: str, encoding: str) -> str:
    """The text, in characters that this encoding has."""
    if text.isascii() or encoding == "utf-8":
        return text
    known = (c if c.encode(encoding, "ignore") else _STAND_INS.get(c, c) for c in text)
    return "".join(known).encode(encoding, "backslashreplace").decode(encoding)


def _terminal_width() -> int:
    return max(shutil.get_terminal_size((_PROSE_WIDTH, 24)).columns, 40)


def _page_for(stream: TextIO) -> _Page:
    # The old Windows console prints colour codes as they are; its successors announce themselves.
    able = os.name != "nt" or any(name in os.environ for name in ("WT_SESSION", "TERM_PROGRAM"))
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return _Page(_terminal_width(), stream.isatty() and able and wanted, encoding_of(stream))


def _wrap(text: str, width: int) -> list[str]:
    """Lines of at most `width` cells."""
    if width_of(text) <= width:
        return [text]
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    if any(width_of(line) > width for line in lines):
        lines = textwrap.wrap(text, max(width // 2, 1), break_on_hyphens=False)
    return lines


def _row(texts: Iterable[str], columns: Sequence[Cells], widths: Sequence[int]) -> str:
    fields = map(padded, texts, widths, (column.align for column in columns))
    return (" " * _GAP).join(fields).rstrip()


def _spanning(part: journal.TablePart, row: Sequence[journal.Cell]) -> list[str]:
    """The lines of a row whose cells may run across columns."""
    widths = [sum(part.widths[j] + _GAP for j in span) - _GAP for _, span in part.spans(row)]
    texts = [cell.text + ("" if cell.stars is None else cell.stars.ljust(3)) for cell in row]
    columns = [Cells("", [], cell.align) for cell in row]
    wrapped = zip_longest(*map(_wrap, texts, widths), fillvalue="")
    return [_row(line, columns, widths) for line in wrapped]


class _Page(NamedTuple):
    """Lays blocks out as lines, for a device of this width, colour and encoding."""

    width: int
    colour: bool = False
    encoding: str = "utf-8"
    detail: bool = False

    def spell(self, text: str) -> str:
        """Clean text, in characters that the device has."""
        return respelt(clean(text), self.encoding)

    def paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour and code and text else text

    def paragraph(self, text: str, code: str = "", indent: int = 0) -> list[str]:
        lines = _wrap(self.spell(text), min(self.width, _PROSE_WIDTH) - indent) if text else []
        return [" " * indent + self.paint(line, code) for line in lines]

    def rule(self, character: str, length: int) -> str:
        return self.paint(self.spell(character) * min(length, self.width), _FAINT)

    def document(self, document: Document, notes: Sequence[str]) -> str:
        head = self.paragraph(document.title, _BOLD) + self.paragraph(document.subtitle, _FAINT)
        foot = [line for note in notes for line in self.paragraph(note, _FAINT)]
        parts = [head, *self.blocks(document.blocks, 0), foot]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def blocks(self, blocks: Sequence[Block], depth: int) -> Iterator[list[str]]:
        """The lines of each block that a terminal shows."""
        for block in blocks:
            match block:
                case Text():
                    yield self.text(block)
                case Facts():
                    yield self.facts(block)
                case Finding():
                    yield self.finding(block)
                case Table():
                    yield self.table(block)
                case SideBySide():
                    yield self.side_by_side(block)
                case Section() if self.detail or not block.detail:
                    if inside := [lines for lines in self.blocks(block.blocks, depth + 1) if lines]:
                        rule = self.rule("─" if depth else "═", width_of(self.spell(block.title)))
                        yield [*self.paragraph(block.title, _BOLD), rule]
                        yield from inside

    def text(self, block: Text) -> list[str]:
        if block.role == "code":
            return ["  " + self.spell(line) for line in block.text.split("\n")]
        if block.role != "equation":
            return self.paragraph(block.text, _FAINT if block.role == "aside" else "")
        unbroken = " ".join(
            part.replace(" ", _NO_BREAK) for part in cells.summands(self.spell(block.text))
        )
        lines = [
            x.replace(_NO_BREAK, " ") for x in _wrap(unbroken, min(self.width, _PROSE_WIDTH) - 6)
        ]
        return [" " * (6 if i else 2) + self.paint(line, _BOLD) for i, line in enumerate(lines)]

    def facts(self, block: Facts) -> list[str]:
        """Labels over values, in as many rows as the width needs."""
        pairs = [(self.spell(f.label), self.spell(cells.fact_text(f))) for f in block.items]
        rows = [("", "")]
        for label, value in pairs:
            width = max(width_of(label), width_of(value))
            if rows[-1][0] and width_of(rows[-1][0]) + width > self.width:
                rows.append(("", ""))
            labels, values = rows[-1]
            room = width + 2 * _GAP
            rows[-1] = labels + padded(label, room, "left"), values + padded(value, room, "left")
        lines = [[top.rstrip(), self.paint(low.rstrip(), _BOLD), ""] for top, low in rows if top]
        return [line for three in lines for line in three][:-1]

    def finding(self, finding: Finding) -> list[str]:
        indent = 9
        lines = self.paragraph(f"{finding.seen} {finding.meaning}".strip(), indent=indent) or [""]
        word = cells.SEVERITY_WORDS[finding.severity]
        lines[0] = self.paint(word, _SEVERITY_CODES[finding.severity]) + lines[0][len(word) :]
        return lines + self.paragraph(finding.remedy and f"→ {finding.remedy}", indent=indent)

    def table(self, table: Table) -> list[str]:
        columns, spell = cells.page_columns(table), self.spell
        if self.encoding != "utf-8":
            columns = [Cells(spell(c.label), [*map(spell, c.texts)], c.align) for c in columns]
        lines = self.paragraph(table.title, _BOLD)
        for i, (group, widths) in enumerate(cells.fitted(columns, self.width, _GAP)):
            lines += [""] * bool(i) + self.grid(group, widths)
        return lines + [x for note in cells.footnotes(table) for x in self.paragraph(note, _FAINT)]

    def side_by_side(self, block: SideBySide) -> list[str]:
        spell, lines = self.spell, self.paragraph(block.title, _BOLD)
        models = [
            ModelCells(spell(name), [*map(spell, headings)], [[*map(spell, row)] for row in rows])
            for name, headings, rows in block.models
        ]
        terms, statistics = [*map(spell, block.terms)], [*map(spell, block.statistics)]
        spelt = block._replace(terms=terms, statistics=statistics, models=models)
        for at, part in enumerate(journal.parts(spelt, self.width, _GAP)):
            lines += [""] * bool(at)
            for i, row in enumerate(part.rows):
                if i in (journal.HEADINGS, part.first_statistic):
                    lines.append(self.rule("─", sum(part.widths) + _GAP * (len(part.widths) - 1)))
                lines += _spanning(part, row)
        return lines + self.paragraph(f"{block.note} {journal.LEGEND}", _FAINT)

    def grid(self, columns: Sequence[Cells], widths: Sequence[int]) -> list[str]:
        labels = [_wrap(c.label, width)[::-1] for c, width in zip(columns, widths, strict=True)]
        lines = [_row(texts, columns, widths) for texts in zip_longest(*labels, fillvalue="")][::-1]
        lines.append(self.rule("─", length := sum(widths) + _GAP * (len(widths) - 1)))
        for at, fields in enumerate(zip(*map(cells.all_padded, columns, widths), strict=True)):
            if width_of(line := (" " * _GAP).join(fields)) <= length:
                lines.append(line.rstrip())
            else:
                wrapped = map(_wrap, (column.texts[at] for column in columns), widths)
                lines += [_row(row, columns, widths) for row in zip_longest(*wrapped, fillvalue="")]
        return lines
