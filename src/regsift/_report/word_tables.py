"""Native Word tables, written as XML because python-docx takes long over each cell."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from regsift._report import cells, journal
from regsift._report.cells import Cells

INK, QUIET, _RULE = "1F2933", "59636E", "B8BFC7"
TEXT_WIDTH, TEXT_HEIGHT = 470, 620
"""The room in points on an A4 page, which also fits US Letter."""
CHARACTER = 5.2
"""The width in points allowed for a character of a table."""
GAP = 2
_HEADINGS = ("TableHeading", "FactLabel")
_MARGIN, _STARS_WIDTH = 70, 220
"""In twentieths of a point: each side of a cell, and the room for three asterisks."""


def xml_element(tag: str, rest: str) -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {rest}")


def _cell(
    content: str,
    width: int,
    style: str,
    align: str,
    *,
    rule: str,
    keep: bool,
    merge: str = "",
    tabs: str = "",
) -> str:
    """`content` is runs of text. A `rule` is the colour of the line below."""
    border = rule and f'<w:bottom w:val="single" w:sz="4" w:color="{rule}"/>'
    return (
        f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{merge}<w:tcBorders>{border}'
        f'</w:tcBorders><w:vAlign w:val="{"top" if style not in _HEADINGS else "bottom"}"/>'
        f'</w:tcPr><w:p><w:pPr><w:pStyle w:val="{style}"/>{"<w:keepNext/>" * keep}{tabs}'
        f'<w:jc w:val="{align}"/></w:pPr>{content}</w:p></w:tc>'
    )


def _run(text: str, is_italic: bool = False) -> str:
    look = "<w:rPr><w:i/></w:rPr>" * is_italic
    return f'<w:r>{look}<w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def _row(content: Iterable[str], *, is_heading: bool) -> str:
    repeat = "<w:tblHeader/>" * is_heading
    return f"<w:tr><w:trPr><w:cantSplit/>{repeat}</w:trPr>{''.join(content)}</w:tr>"


def _journal_cell(cell: journal.Cell, width: int, style: str, *, is_ruled: bool, keep: bool) -> str:
    content, align, tabs = "".join(starmap(_run, cell.runs())), cell.align, ""
    if cell.stars is not None and cell.text:
        # The number ends at a tab stop, so that its stars hang beyond it.
        end, tab = width - 2 * _MARGIN - _STARS_WIDTH, "<w:r><w:tab/></w:r>"
        stops = f'<w:tab w:val="right" w:pos="{end}"/><w:tab w:val="left" w:pos="{end + 12}"/>'
        content = tab + content + (cell.stars and tab + _run(cell.stars))
        align, tabs = "left", f'<w:tabs>{stops}</w:tabs><w:ind w:right="-{2 * _MARGIN}"/>'
    rule, merge = INK * is_ruled, f'<w:gridSpan w:val="{cell.span}"/>' * (cell.span > 1)
    merge += {0: "<w:vMerge/>", 1: "", 2: '<w:vMerge w:val="restart"/>'}[cell.height]
    return _cell(content, width, style, align, rule=rule, keep=keep, merge=merge, tabs=tabs)


def journal_grid(part: journal.TablePart, style: str) -> Any:
    """APA's rules: above and below the table, under headings, and over the statistics."""
    needs = [width + GAP for width in part.widths]
    widths = [round(20 * need * min(TEXT_WIDTH / sum(needs), 1.3 * CHARACTER)) for need in needs]
    ruled, written = (journal.HEADINGS, part.first_statistic, len(part.rows)), []
    for i, row in enumerate(part.rows):
        keep = (
            i < 3
            or i >= part.first_statistic
            or len(part.rows) <= 36
            or not part.rows[i + 1][0].text
        )
        tcs = (
            _journal_cell(
                cell,
                sum(widths[j] for j in span),
                style,
                is_ruled=i + 1 in ruled or span.start > 0 == i,
                keep=keep,
            )
            for cell, span in part.spans(row)
        )
        written.append(_row(tcs, is_heading=i < journal.HEADINGS))
    top = f'<w:tblBorders><w:top w:val="single" w:sz="4" w:color="{INK}"/></w:tblBorders>'
    return _table(written, widths, top)


def plain_grid(columns: Sequence[Cells], points: Sequence[float], *, facts: bool = False) -> Any:
    widths = [round(20 * width) for width in points]
    rows = [tuple(column.label for column in columns), *cells.page_rows(columns)]
    heading, body = ("FactLabel", "Fact") if facts else ("TableHeading", "TableText")
    written = []
    for i, row in enumerate(rows):
        last = i == len(rows) - 1
        rule = "" if facts else INK if i == 0 else _RULE if last else ""
        keep = not last and (i < 3 or len(rows) <= 20)
        tcs = (
            _cell(
                _run(cells.typeset(text) if i and column.align == "right" else text),
                width, body if i else heading, column.align, rule=rule, keep=keep,
            )
            for text, column, width in zip(row, columns, widths, strict=True)
        )  # fmt: skip
        written.append(_row(tcs, is_heading=i == 0))
    return _table(written, widths)


def _table(rows: Sequence[str], widths: Sequence[int], borders: str = "") -> Any:
    margins = "".join(f'<w:{side} w:w="{_MARGIN}" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return xml_element(
        "tbl",
        f'><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>{borders}'
        '<w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
        f"{''.join(rows)}</w:tbl>",
    )
