"""A document as LaTeX with booktabs tables. It compiles alone, and any table can be lifted out."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence

from regsift._report import cells, journal
from regsift._report.cells import Cells, width_of
from regsift._report.document import (
    Block,
    Document,
    Facts,
    Finding,
    Section,
    SideBySide,
    Table,
    Text,
)

_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[a4paper,margin=22mm]{geometry}
\usepackage{array,booktabs,caption,float,iftex,longtable,parskip}
\captionsetup{labelfont=bf,textfont=it,labelsep=newline,singlelinecheck=false,position=top}
\setlength{\tabcolsep}{4pt}
\setlength{\LTleft}{0pt}
\ifPDFTeX
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}"""
_ROOM, _GAP, _CHARACTER = 100, 2, 0.5
"""The characters across a page in small type, between columns, and the width of one in em."""
_MOST_ROWS = 45
"""A longer table may break across pages."""
_MATH = {
    "−": "-", "×": r"\times", "≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "±": r"\pm",
    "→": r"\rightarrow", "√": r"\surd", "✓": r"\surd", "∞": r"\infty", "·": r"\cdot",
    "<": "<", ">": ">",
    "|": "|", "Δ": r"\Delta", "Σ": r"\Sigma", "Ω": r"\Omega", "λ": r"\lambda", "µ": r"\mu",
    **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδεζηθικμνξπρστυφχψω"},
    **{c: f"^{digit}" for digit, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}  # fmt: skip
# A bracket or asterisk that opens a row would be taken as an argument of the \\ before it.
_SPELLINGS = str.maketrans({
    **{c: f"${name}$" for c, name in _MATH.items()},
    **{c: "\\" + c for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}", '"': r"\textquotedbl{}", "…": r"\dots{}", "–": r"\textendash{}",
    "—": r"\textemdash{}", "\xa0": "~",
})  # fmt: skip
_LIGATURE = re.compile(r"([-,'])(?=\1)")
_NOT_IN_T1 = re.compile("[^\0-\u017e‘’“”€]|[ĦħĸĿŀŉŦŧ]")


def to_latex(document: Document) -> str:
    """The whole document, detail sections included. It holds no figures."""
    parts = [rf"\section*{{{_escape(document.title)}}}", _escape(document.subtitle)]
    parts += [*_blocks(document.blocks, 0), *map(_aside, document.notes)]
    body = "\n\n".join(filter(None, parts))
    # pdfLaTeX stops at a script that it has no font for, so there such a character shows its code.
    codes = (f"{ord(character):04X}" for character in sorted(set(_NOT_IN_T1.findall(body))))
    spelt = [rf"\DeclareUnicodeCharacter{{{code}}}{{{{[U+{code}]}}}}" for code in codes]
    opening = [_PREAMBLE, *spelt, r"\else\usepackage{fontspec}\fi", r"\begin{document}\raggedright"]
    return "\n".join([*opening, "", body, "", r"\end{document}", ""])


def _escape(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", cells.clean(text).translate(_SPELLINGS)).replace("$$", "${}$")


def _marked_up(runs: Sequence[tuple[str, bool]]) -> str:
    return "".join(rf"\textit{{{_escape(t)}}}" if italic else _escape(t) for t, italic in runs)


def _aside(text: str) -> str:
    return text and rf"{{\footnotesize {_escape(text)}\par}}"


def _text(block: Text) -> str:
    if block.role == "code":
        return "\n".join(rf"\texttt{{{_escape(line)}}}\par" for line in block.text.split("\n"))
    if block.role == "equation":
        terms = (_signed(term).replace(" ", "~", 2) for term in cells.summands(block.text))
        return rf"\begin{{quote}}{' '.join(terms)}\end{{quote}}"
    return _aside(block.text) if block.role == "aside" else _escape(block.text)


def _wrapping(width: int, align: str) -> str:
    ragged = {"left": "raggedright", "right": "raggedleft", "center": "centering"}[align]
    return rf">{{\{ragged}\arraybackslash}}p{{{(width + 0.6) * _CHARACTER:g}em}}"


def _line(texts: Sequence[str]) -> str:
    return " & ".join(texts) + r" \\"


def _environment(caption: str, grids: Sequence[tuple[str, list[str], list[str]]], note: str) -> str:
    """A table of one or more parts, each given as its columns, its head and its body."""
    title = caption and rf"\caption{{{_escape(caption)}}}"
    if sum(len(head) + len(body) for _, head, body in grids) <= _MOST_ROWS:
        lines = [r"\begin{table}[H]\small", title]
        for columns, head, body in grids:
            lines += [rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\toprule", *head, r"\midrule"]
            lines += [*body, r"\bottomrule", r"\end{tabular}\par\medskip"]
        return "\n".join(filter(None, [*lines, note, r"\end{table}"]))
    lines = [r"{\small", title.replace(r"\caption", r"\captionof{table}", 1)]
    for columns, head, body in grids:
        lines += [rf"\begin{{longtable}}{{@{{}}{columns}@{{}}}}", r"\toprule", *head]
        lines += [
            r"\midrule\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}\addtocounter{table}{-1}",
        ]
    return "\n".join(filter(None, [*lines, note, "}"]))


def _signed(text: str) -> str:
    return _escape(re.sub(r"(^|= )-(?= ?[\d∞])", r"\1−", text))


def _number(text: str) -> str:
    """With a true minus, and with room where `cells` padded it to line up the points."""
    bare = text.rstrip(" ")
    blank = cells.typeset(text)[len(bare) :].replace("\u2008", ".").replace("\u2007", "0")
    return _signed(bare) + (blank and rf"\phantom{{{blank}}}")


def _grid(columns: Sequence[Cells], widths: Sequence[int]) -> tuple[str, list[str], list[str]]:
    kinds = (
        _wrapping(width, c.align) if max(map(width_of, [c.label, *c.texts])) > width else c.align[0]
        for c, width in zip(columns, widths, strict=True)
    )
    texts = [map(_number if c.align == "right" else _escape, c.texts) for c in columns]
    head = _line([_escape(column.label) for column in columns])
    return "".join(kinds), [head], [_line(row) for row in zip(*texts, strict=True)]


def _journal_cell(cell: journal.Cell) -> str:
    text = _marked_up(cell.runs())
    if cell.stars is not None and text:
        text += rf"\makebox[1.3em][l]{{{cell.stars and f'$^{{{cell.stars}}}$'}}}"
    return rf"\multicolumn{{{cell.span}}}{{c}}{{{text}}}" if cell.span > 1 else text


def _journal_grid(part: journal.TablePart) -> tuple[str, list[str], list[str]]:
    names, headings, *body = (_line([*map(_journal_cell, row)]) for row in part.rows)
    spans = [span for _, span in part.spans(part.rows[0])][1:]
    rules = "".join(rf"\cmidrule(lr){{{span.start + 1}-{span.stop}}}" for span in spans)
    body.insert(part.first_statistic - journal.HEADINGS, r"\midrule")
    first, is_cut = part.widths[0], max(width_of(row[0].text) for row in part.rows) > part.widths[0]
    kinds = (_wrapping(first, "left") if is_cut else "l") + "r" * (len(part.widths) - 1)
    return kinds, [names, rules, headings], body


def _side_by_side(block: SideBySide) -> str:
    legend = _marked_up(journal.italicised(journal.LEGEND))
    note = rf"{{\footnotesize\raggedright\textit{{Note.}} {_escape(block.note)} {legend}\par}}"
    grids = [_journal_grid(part) for part in journal.parts(block, _ROOM + 6, _GAP)]
    return _environment(block.title, grids, note)


def _blocks(blocks: Sequence[Block], depth: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Text(for_programmers=False):
                yield _text(block)
            case Facts():
                pairs = ((_escape(f.label), _number(cells.fact_text(f))) for f in block.items)
                yield " \\quad\n".join(rf"\mbox{{{a}: \textbf{{{b}}}}}" for a, b in pairs)
            case Finding():
                yield rf"\textbf{{{cells.SEVERITY_WORDS[block.severity]}.}} {_escape(str(block))}"
            case Table():
                groups = cells.fitted(cells.page_columns(block), _ROOM, _GAP)
                notes = "\n".join(map(_aside, cells.footnotes(block)))
                yield _environment(block.title, [_grid(*group) for group in groups], notes)
            case SideBySide():
                yield _side_by_side(block)
            case Section():
                if inside := list(_blocks(block.blocks, depth + 1)):
                    yield rf"\{'sub' * min(depth + 1, 2)}section*{{{_escape(block.title)}}}"
                    yield from inside
