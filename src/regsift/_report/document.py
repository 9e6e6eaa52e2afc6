"""The vocabulary in which every result describes itself, once, for all output formats.

All text here is plain text, and may hold users' own words: each renderer escapes it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from regsift._arrays import Floats, Ints
from regsift._report.marks import Panel
from regsift._report.spelling import settings_in

Style = Literal["text", "integer", "number", "statistic", "fraction", "percent", "p", "flag"]
"""How cells read. A statistic (t, F, VIF) gets two decimals, and a fraction (r, R²) three.

A percent is given as a share of 1. A flag is a mark or a blank.
"""

Severity = Literal["problem", "caution", "note", "good"]
"""From the gravest down."""

Topic = Literal[
    "", "rows", "scale", "shapes", "curve", "misfit", "scatter", "normal", "related", "gaps",
    "chance", "held_out", "verdict", "stability", "collinearity", "sign", "aliased",
]  # fmt: skip
"""What a finding is about, where several analyses may see it or one fault may cause another."""


class Column(NamedTuple):
    """`key` names it in frames, JSON and CSV, and `label` for readers. NaN and None are blank.

    A cell of a text column may be a tuple of names. A `detail` column is in the data formats
    (frames, JSON, CSV, Excel) but not on a page (terminal, HTML, Word, Markdown). With
    `places`, its numbers have that many decimals, and otherwise each keeps four figures.
    """

    key: str
    label: str
    values: Sequence[Any] | Floats
    style: Style = "number"
    detail: bool = False
    places: int | None = None


@dataclass(frozen=True)
class Table:
    """A page shows the first `limit` rows and says how many follow; data formats hold them all."""

    title: str
    columns: Sequence[Column]
    note: str = ""
    limit: int = 60

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def n_shown(self) -> int:
        """How many rows a page shows. To say that one is hidden would take its room."""
        return len(self) if len(self) <= self.limit + 1 else self.limit

    def __getitem__(self, key: str) -> Any:
        return {column.key: column.values for column in self.columns}[key]

    def showing(self, *keys: str) -> Table:
        """The same table with only these columns on a page."""
        return replace(self, columns=[c._replace(detail=c.key not in keys) for c in self.columns])

    def take(self, rows: Sequence[int] | Ints) -> Table:
        """These rows, in this order."""
        order = np.asarray(rows, dtype=np.intp)
        return replace(
            self, columns=[c._replace(values=_at(c.values, order)) for c in self.columns]
        )


def stacked(title: str, names: Column, tables: Sequence[Table]) -> Table:
    """The tables one below another, each under its entry in `names`. What one lacks is blank."""
    columns = {column.key: column for table in tables for column in table.columns}

    def values(key: str) -> list[Any]:
        found = ({c.key: c.values for c in t.columns}.get(key, [None] * len(t)) for t in tables)
        return [value for part in found for value in part]

    each = [
        name for name, table in zip(names.values, tables, strict=True) for _ in range(len(table))
    ]
    rest = [column._replace(values=values(key)) for key, column in columns.items()]
    return Table(title, [names._replace(values=each), *rest])


def _at(values: Sequence[Any] | Floats, rows: Ints) -> Sequence[Any] | Floats:
    return values[rows] if isinstance(values, np.ndarray) else [values[i] for i in rows.tolist()]


@dataclass(frozen=True)
class Finding:
    """What was seen (one short sentence), what it means, and what to do about it.

    Its `impact` is how far the conclusions move when it is dealt with: see `_stats/impact.py`.
    """

    severity: Severity
    seen: str
    meaning: str = ""
    remedy: str = ""
    topic: Topic = field(default="", compare=False, repr=False)
    impact: float | None = field(default=None, compare=False, repr=False)

    @property
    def weight(self) -> float:
        """The impact, or where that was not measured, what is usual for its severity."""
        usual = {"problem": 1.0, "caution": 0.25}.get(self.severity, 0.0)
        return usual if self.impact is None or not usual else self.impact

    def __str__(self) -> str:
        return " ".join(part for part in (self.seen, self.meaning, self.remedy) if part)

    @property
    def options(self) -> dict[str, Any]:
        """The options that the remedy names: None to leave one out, `...` if it needs a value."""
        return {
            name: None if self.remedy[:start].lower().endswith("leave out ") else value
            for start, _, (name, value) in settings_in(self.remedy)
        }


@dataclass(frozen=True)
class FormulaFinding(Finding):
    """A finding whose remedy is to fit another `model`, which is a formula."""

    model: str = ""

    @property
    def options(self) -> dict[str, Any]:
        return super().options | ({"model": self.model} if self.model and self.remedy else {})


class Text(NamedTuple):
    """A paragraph; a quiet aside; a model's equation; or code to copy.

    Text that is `for_programmers` is left out of a manuscript: Word and LaTeX.
    """

    text: str
    role: Literal["body", "aside", "equation", "code"] = "body"
    for_programmers: bool = False


class Fact(NamedTuple):
    """One headline figure."""

    label: str
    value: float | str
    style: Style = "number"


class Facts(NamedTuple):
    """A row of headline figures."""

    items: Sequence[Fact]


class Figure(NamedTuple):
    """A picture. `panels` is called only by a format that shows pictures.

    `name` is what `plot(name)` takes. With `shared`, all panels have the same axes.
    """

    name: str
    title: str
    panels: Callable[[], Sequence[Panel]]
    caption: str = ""
    shared: bool = False


class ModelCells(NamedTuple):
    """One model's part of a `SideBySide`: a row has a cell for each heading, or one across them."""

    name: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class SideBySide(NamedTuple):
    """Models as a journal prints them. The cells are text, and `data` has their numbers.

    The rows are `terms`, where a blank one continues the last, and then `statistics`.
    """

    title: str
    terms: Sequence[str]
    statistics: Sequence[str]
    models: Sequence[ModelCells]
    note: str
    data: Sequence[Table]


class Section(NamedTuple):
    """A heading and what stands under it. The terminal leaves out a `detail` section."""

    title: str
    blocks: Sequence[Block]
    detail: bool = False


Block: TypeAlias = Text | Facts | Finding | Table | SideBySide | Figure | Section


class Document(NamedTuple):
    """A whole result. `notes` say how the data were read: a shell gets them on stderr."""

    title: str
    subtitle: str
    blocks: Sequence[Block]
    notes: Sequence[str] = ()


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block in reading order, with each section followed by its contents."""
    for block in blocks:
        yield block
        if isinstance(block, Section):
            yield from walk(block.blocks)


def ranked(findings: Sequence[Finding]) -> list[Finding]:
    """The gravest first, and otherwise in the order given. Beside a problem, nothing is good."""
    if any(finding.severity == "problem" for finding in findings):
        findings = [replace(f, severity="note") if f.severity == "good" else f for f in findings]
    return sorted(findings, key=lambda f: (get_args(Severity).index(f.severity), -f.weight))


def graded(impact: float) -> Severity:
    """The severity of a fault with this impact."""
    return "problem" if impact >= 1 else "caution"


def traced(
    findings: Sequence[Finding], cause: Topic, cured: Collection[Topic], reason: str
) -> list[Finding]:
    """The faults that are `cured` become notes with this `reason`, and their cause as grave."""
    faults = [f for f in findings if f.severity in ("problem", "caution")]
    symptoms = [f for f in faults if f.topic in cured and f.topic != cause]
    if not (causes := [f for f in faults if f.topic == cause]):
        return list(findings)
    worst = ranked([causes[0], *symptoms])[0]
    changed = {f: Finding("note", f.seen, reason, topic=f.topic) for f in symptoms}
    changed[causes[0]] = replace(causes[0], severity=worst.severity, impact=worst.weight)
    return [changed.get(finding, finding) for finding in findings]
