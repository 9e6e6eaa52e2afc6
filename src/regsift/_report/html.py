"""A document as HTML: a page that stands alone, or a fragment for a notebook or another page."""

from __future__ import annotations

import html
import itertools
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from regsift._report import cells, journal
from regsift._report.cells import Cells, width_of
from regsift._report.document import (
    Block,
    Document,
    Facts,
    Figure,
    Finding,
    Section,
    SideBySide,
    Table,
    Text,
)
from regsift._version import __version__

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="generator" content="regsift {version}">
<title>{title}</title>
<style>
body {{ margin: 0; padding: clamp(1rem, 4vw, 2.5rem) 1rem 3rem; background: #fff; color: #1f2933; }}
main {{ margin: auto; }}
/* A shadow at the edge tells that a table goes on; white covers it once the end is in view. */
@media screen {{ .rs-tables {{ background:
  linear-gradient(to left, #fff 50%, transparent) right / 3em 100% no-repeat local,
  linear-gradient(to left, #0003, transparent) right / 1em 100% no-repeat; }} }}
@page {{ margin: 18mm; }}
@media print {{ body {{ padding: 0; }} }}
{style}</style>
</head>
<body>
<main class="regsift">
{body}
</main>
</body>
</html>
"""
_SECTIONS_FOR_CONTENTS = 3
_LINE_LENGTH = 98
"""The characters of a table that fit across the page, on a wide screen or on paper."""

Draw = Callable[[Figure], list[str]]
"""Gives an element for each of a figure's panels, in place of matplotlib's."""


def to_page(document: Document) -> str:
    """A whole page, which needs no network and runs no script."""
    body = _HtmlWriter("").document(document)
    title = _escape(document.title)
    return _PAGE.format(version=__version__, title=title, style=stylesheet(), body=body)


def to_fragment(document: Document, draw: Draw | None = None) -> str:
    """An element with its own styles, which affect nothing outside it."""
    body = _HtmlWriter(f"rs{os.urandom(4).hex()}-", draw).document(document)
    return f'<div class="regsift">\n<style>{stylesheet()}</style>\n{body}\n</div>'


@cache
def stylesheet() -> str:
    """The styles of everything inside an element of class "regsift"."""
    return Path(__file__).with_name("report.css").read_text("utf-8")


def _escape(text: str) -> str:
    return html.escape(cells.clean(text))


def _prose(text: str) -> str:
    """Escaped text in which a notebook's MathJax finds no pair of delimiters."""
    return _escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _aside(text: str) -> str:
    return f'<p class="rs-aside">{_prose(text)}</p>' if text else ""


def _text(block: Text) -> str:
    if block.role == "aside":
        return _aside(block.text)
    if block.role == "code":
        return "<pre>" + "\n".join(map(_escape, cells.clean_lines(block.text))) + "</pre>"
    if block.role == "equation":
        terms = " ".join(f"<span>{_prose(part)}</span>" for part in cells.summands(block.text))
        return f'<p class="rs-equation">{terms}</p>'
    return f"<p>{_prose(block.text)}</p>"


def _facts(block: Facts) -> str:
    items = (
        f"<div><dt>{_prose(fact.label)}</dt><dd>{_prose(cells.fact_text(fact))}</dd></div>"
        for fact in block.items
    )
    return f'<dl class="rs-facts">{"".join(items)}</dl>'


def _finding(finding: Finding) -> str:
    remedy = finding.remedy and f' <span class="rs-remedy">→ {_prose(finding.remedy)}</span>'
    return (
        f'<div class="rs-finding rs-{finding.severity}">'
        f"<span>{cells.SEVERITY_WORDS[finding.severity]}</span> "
        f"<p><strong>{_prose(finding.seen)}</strong> {_prose(finding.meaning)}{remedy}</p></div>"
    )


def _class(*names: str) -> str:
    return f' class="{" ".join(f"rs-{name}" for name in names if name)}"' if any(names) else ""


def _column(column: Cells, width: int, first: bool) -> list[str]:
    """A column's heading and then its cells. The first column's cells head their rows."""
    numeric = column.align == "right"
    align = "" if numeric else column.align
    longest = max(map(width_of, column.texts), default=0)
    long = "long" if longest > cells.LONG_TEXT <= width else "fold" * (longest > width)
    cut = "cut" * any(width_of(word) > cells.LONG_WORD for word in column.label.split())
    heading = _class(align, "fold" * (width_of(column.label) > 12), cut)
    tag, scope = ("th", ' scope="row"') if first else ("td", "")
    opening = f"<{tag}{scope}{_class(align, long)}>"
    return [
        f'<th scope="col"{heading}>{_prose(column.label)}</th>',
        *(f"{opening}{_prose(cells.typeset(t) if numeric else t)}</{tag}>" for t in column.texts),
    ]


def _grid(columns: Sequence[Cells], widths: Sequence[int]) -> str:
    written = [_column(column, widths[i], i == 0) for i, column in enumerate(columns)]
    head, *rows = (f"<tr>{''.join(row)}</tr>\n" for row in zip(*written, strict=True))
    return f"<table><thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"


def _figure(kind: str, title: str, box: str, content: str, notes: str) -> str:
    """A titled table or picture, in a box that a keyboard too can scroll sideways."""
    caption = title and f"<figcaption>{_prose(title)}</figcaption>"
    label = f'tabindex="0" role="group" aria-label="{_escape(title)}"'
    scrolling = content and f"<div{_class('scroll', box)} {label}>{content}</div>"
    return f"<figure{_class(kind)}>{caption}{scrolling}{notes}</figure>"


def _table(table: Table) -> str:
    # Paper cannot scroll, so a table too wide for it is set in parts, one below another.
    groups = cells.fitted(cells.page_columns(table), _LINE_LENGTH, 3)
    grids = "".join(_grid(*group) for group in groups)
    short = "short" * (len(table) * len(groups) <= 20)
    return _figure(
        short, table.title, "tables", grids, "".join(map(_aside, cells.footnotes(table)))
    )


def _marked_up(runs: Sequence[tuple[str, bool]]) -> str:
    return "".join(f"<i>{_prose(text)}</i>" if italic else _prose(text) for text, italic in runs)


def _journal_row(part: journal.TablePart, i: int) -> str:
    written = []
    for j, cell in enumerate(part.rows[i]):
        if not cell.height:
            continue
        scope = ("col" if i else "colgroup") if i < journal.HEADINGS else "" if j else "row"
        tag = "th" if scope and cell.text else "td"
        kind = _class("" if cell.align == "right" else cell.align, "model" * (j > 0 == i))
        attributes = f' scope="{scope}"' * (tag == "th") + f' colspan="{cell.span}"' * (
            cell.span > 1
        )
        attributes += f' rowspan="{cell.height}"' * (cell.height > 1)
        stars = "" if cell.stars is None else f'<span class="rs-stars">{cell.stars}</span>'
        written.append(f"<{tag}{attributes}{kind}>{_marked_up(cell.runs())}{stars}</{tag}>")
    return f"<tr{_class('ruled' * (i == part.first_statistic))}>{''.join(written)}</tr>\n"


def _side_by_side(block: SideBySide) -> str:
    grids = []
    for part in journal.parts(block, _LINE_LENGTH + 10, 2):
        rows = [_journal_row(part, i) for i in range(len(part.rows))]
        head, body = "".join(rows[: journal.HEADINGS]), "".join(rows[journal.HEADINGS :])
        grids.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
    legend = _marked_up(journal.italicised(journal.LEGEND))
    note = f'<p class="rs-aside"><i>Note.</i> {_prose(block.note)} {legend}</p>'
    return _figure("journal", block.title, "tables", "".join(grids), note)


class _HtmlWriter:
    """Writes one document. Its ids begin with `prefix`, as a host page may hold several."""

    def __init__(self, prefix: str, draw: Draw | None = None) -> None:
        self.prefix, self.draw = prefix, draw
        self.figures = itertools.count()

    def document(self, document: Document) -> str:
        subtitle = document.subtitle and f"<p>{_prose(document.subtitle)}</p>"
        parts = [f"<header><h1>{_prose(document.title)}</h1>{subtitle}</header>"]
        blocks = document.blocks
        sections = {i: block for i, block in enumerate(blocks) if isinstance(block, Section)}
        anchors = {i: f"{self.prefix}section-{n}" for n, i in enumerate(sections, 1)}
        for i, block in enumerate(blocks):
            if len(sections) >= _SECTIONS_FOR_CONTENTS and i == min(sections):
                links = "".join(
                    f'<li><a href="#{anchors[at]}">{_prose(section.title)}</a></li>'
                    for at, section in sections.items()
                )
                parts.append(f'<nav aria-label="Contents"><ul><li>Contents</li>{links}</ul></nav>')
            parts.append(self.block(block, 2, anchors.get(i, "")))
        if document.notes:
            parts.append(f"<footer>{''.join(map(_aside, document.notes))}</footer>")
        return "\n".join(parts)

    def block(self, block: Block, level: int, anchor: str = "") -> str:
        match block:
            case Text():
                return _text(block)
            case Facts():
                return _facts(block)
            case Finding():
                return _finding(block)
            case Table():
                return _table(block)
            case SideBySide():
                return _side_by_side(block)
            case Figure():
                from regsift._report.plots import panel_svgs

                salt = f"{self.prefix}{next(self.figures)}"
                svgs = self.draw(block) if self.draw else panel_svgs(block, salt)
                short, panels = "short" * (len(svgs) <= 2), "".join(svgs)
                return panels and _figure(
                    short, block.title, "panels", panels, _aside(block.caption)
                )
            case Section():
                inside = "\n".join(self.block(inner, min(level + 1, 6)) for inner in block.blocks)
                opening = f'<section id="{anchor}">' if anchor else "<section>"
                return f"{opening}<h{level}>{_prose(block.title)}</h{level}>\n{inside}</section>"
