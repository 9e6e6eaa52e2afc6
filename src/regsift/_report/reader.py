"""A document in its reader's language: readable names, remedies in words, and even digits."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from regsift._report import remedies
from regsift._report.cells import even_decimals
from regsift._report.document import (
    Block,
    Column,
    Document,
    Facts,
    Figure,
    Finding,
    Section,
    SideBySide,
    Table,
    Text,
)
from regsift._report.glossary import Glossary
from regsift._report.marks import Mark, Panel, Points

_ROW_LABELS = ("row", "label")
"""The keys of columns that hold the data's own text, and no names."""


class Reader(NamedTuple):
    """Someone with a document in hand; or with `controls`, at a page that can set those options."""

    glossary: Glossary
    controls: Collection[str] | None = None

    def document(self, document: Document) -> Document:
        """The same content, and then a key to any labels that were used."""
        title = self.glossary.title(document.title)
        blocks = self._blocks(document.blocks)
        # Notes are about the file's columns, by name, unless they explain a function of one.
        notes = [self.glossary.text(n) if re.match(r"\w+\(", n) else n for n in document.notes]
        if key := self.glossary.key():
            names, labels = zip(*key, strict=True)
            columns = [
                Column("name", "Name", names, "text"),
                Column("label", "Label", labels, "text"),
            ]
            blocks.append(Table("The variables' names in the data", columns))
        if self.controls is None:
            notes = [remedies.without_advice(note, self.glossary.theirs) for note in notes]
        else:
            notes = [self._in_words(note) for note in notes]
        return Document(title, document.subtitle, blocks, notes)

    def _in_words(self, text: str) -> str:
        return remedies.in_words(text, self.controls, self.glossary.theirs)

    def _text(self, text: str) -> str:
        return self.glossary.text(self._in_words(text))

    def _remedy(self, remedy: str) -> str:
        """At a page the terms may be typed into a formula, so they keep their real names."""
        remedy = self._in_words(remedy)
        return self.glossary.text(remedy, has_formulas=True) if self.controls is None else remedy

    def _blocks(self, blocks: Sequence[Block]) -> list[Block]:
        return [self._block(block) for block in blocks]

    def _block(self, block: Block) -> Block:
        text = self._text
        match block:
            case Text(role="code"):
                return block
            case Text(role="equation"):
                return block._replace(text=self.glossary.equation(block.text))
            case Text():
                return block._replace(text=text(block.text))
            case Facts():
                return Facts([fact._replace(label=text(fact.label)) for fact in block.items])
            case Finding():
                seen, meaning = text(block.seen), text(block.meaning)
                return replace(block, seen=seen, meaning=meaning, remedy=self._remedy(block.remedy))
            case Table():
                columns = [self._column(column, block.n_shown) for column in block.columns]
                return replace(
                    block, title=text(block.title), columns=columns, note=text(block.note)
                )
            case SideBySide():
                return block._replace(
                    title=self.glossary.title(block.title),
                    terms=self.glossary.entries(block.terms),
                    note=text(block.note),
                )
            case Figure():
                return block._replace(
                    title=text(block.title),
                    panels=lambda: [self._panel(panel) for panel in block.panels()],
                    caption=text(block.caption),
                )
            case Section():
                return block._replace(title=text(block.title), blocks=self._blocks(block.blocks))

    def _column(self, column: Column, n_shown: int) -> Column:
        if column.detail:
            return column
        column, shown = column._replace(label=self._text(column.label)), column.values[:n_shown]
        if column.style == "number" and column.places is None:
            return column._replace(places=even_decimals(shown))
        if column.style != "text" or column.key in _ROW_LABELS:
            return column
        return column._replace(
            values=[*self.glossary.entries(list(shown)), *column.values[n_shown:]]
        )

    def _panel(self, panel: Panel) -> Panel:
        axis, entries = self.glossary.axis, self.glossary.entries
        return panel._replace(
            marks=[self._mark(mark) for mark in panel.marks],
            x_label=axis(panel.x_label),
            y_label=axis(panel.y_label),
            title=axis(panel.title),
            rows=entries(panel.rows),
            columns=entries(panel.columns),
        )

    def _mark(self, mark: Mark) -> Mark:
        if isinstance(mark, Points):
            mark = mark._replace(names=self.glossary.entries(mark.names))
        label = getattr(mark, "label", "")
        return mark._replace(label=self.glossary.text(label)) if label else mark  # type: ignore[call-arg]
