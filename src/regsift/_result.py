"""The base of every result: it describes itself once, and every output format follows from that."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from regsift._io.dataset import Flavour
from regsift._report.document import Document, Finding, Table, ranked
from regsift._signatures import checked
from regsift._version import __version__
from regsift._wording import option, suggestion
from regsift.errors import OptionError

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Plot

    from regsift._report.glossary import Glossary

FORMAT_VERSION = 1
"""The version of the JSON that `to_dict` gives and `load` reads."""


class table:
    """Marks a method that builds a `Table`. As an attribute it is a frame of the caller's kind."""

    def __init__(self, build: Callable[[Any], Table]) -> None:
        self.build = build
        self.__doc__ = build.__doc__

    def __get__(self, result: Result | None, owner: type | None = None) -> Any:
        if result is None:
            return self
        from regsift._report.frames import to_frame

        return to_frame(result.tabulate(self.build.__name__), result.flavour)


class Result(ABC):
    """What every analysis returns. Costly parts are computed when they are first read."""

    kind: ClassVar[str]
    """Its name in JSON."""
    fields: ClassVar[tuple[str, ...]]
    """The attributes that `to_dict` holds. The first table among them is the one a CSV gets."""
    flavour: Flavour = "polars"
    notes: Sequence[str] = ()
    brief_sections: ClassVar[tuple[str, ...] | None] = None
    """If it has a brief form, the sections that follow the first screen there, room allowing."""

    @abstractmethod
    def document(self) -> Document:
        """The result as headings, findings, tables and figures."""

    def _find(self) -> Sequence[Finding]:
        return ()

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What was seen, what it means and what to do, the gravest first."""
        return tuple(ranked(self._find()))

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {}

    def _table_names(self) -> list[str]:
        names = dict.fromkeys([*self.fields, *dir(type(self))])
        return [name for name in names if isinstance(getattr(type(self), name, None), table)]

    def tabulate(self, name: str) -> Table:
        """The table of this name, in the form that documents hold."""
        if name not in self._tables:
            if not isinstance(source := getattr(type(self), name, None), table):
                known = self._table_names()
                raise OptionError(f"There is no table '{name}'. {suggestion(name, known)}")
            self._tables[name] = source.build(self)
        return self._tables[name]

    def _field(self, name: str) -> Any:
        """An attribute as `to_dict` holds it."""
        if isinstance(getattr(type(self), name, None), table):
            return self.tabulate(name)
        value = getattr(self, name)
        return value.to_dict() if isinstance(value, Result) else value

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, with tables as lists of rows. It holds no row of the data."""
        from regsift._report.frames import plain

        header = {"format_version": FORMAT_VERSION, "regsift": __version__, "kind": self.kind}
        fields = {name: self._field(name) for name in (*self.fields, "findings", "notes")}
        return {**header, **plain(fields)}

    @checked
    def save(
        self,
        path: str | os.PathLike[str],
        *,
        table: str | None = None,
        plot: str | None = None,
        labels: bool | Mapping[str, str] = True,
        brief: bool = False,
    ) -> None:
        """Write a file, in the format that its extension names.

        Args:
            path: Ending in .html, .docx, .tex, .xlsx, .md, .txt, .json, .csv, .png or .svg.
            table: The table for a CSV file, if not the main one.
            plot: The plot for a picture, if not all of them.
            labels: Whether a document or plot calls variables by the file's labels; or your own.
            brief: For the report of `analyze`: only what a busy reader needs, in two pages at most.
        """
        from regsift._report.save import save

        if brief:
            self._require_brief(Path(path).suffix)
        document = partial(self._document_for, Path(path).suffix, labels, brief=brief)
        save(path, document, self.to_dict, table=lambda: self._csv(table), figure=plot)

    def _require_brief(self, extension: str) -> None:
        if self.brief_sections is None:
            raise OptionError(f"Only the report of analyze has {option('brief', True)}.")
        if extension.lower().removeprefix(".") in ("json", "csv"):
            raise OptionError(f"{option('brief', True)} is for documents, not for JSON or CSV.")

    def _samples(self) -> Sequence[Any]:
        """The samples whose variables the document names."""
        sample = getattr(self, "sample", None) or getattr(
            getattr(self, "fit", None), "sample", None
        )
        return [] if sample is None else [sample]

    def _glossary(self, labels: bool | Mapping[str, str]) -> Glossary:
        from regsift._formula.readable import glossary_of

        samples = self._samples()
        known = {name: text for s in samples if labels for name, text in s.variable_labels.items()}
        known |= labels if isinstance(labels, Mapping) else {}
        return glossary_of((sample.design for sample in samples), known)

    def _readable(
        self, labels: bool | Mapping[str, str] = True, controls: Collection[str] | None = None
    ) -> Document:
        """The document for someone who is not at a prompt: see `Reader`."""
        from regsift._report.reader import Reader

        return Reader(self._glossary(labels), controls).document(self.document())

    def _document_for(
        self, extension: str, labels: bool | Mapping[str, str] = True, *, brief: bool = False
    ) -> Document:
        """Text is the printout, and a workbook's tables keep the names that programs match."""
        if brief:
            from regsift._report.brief import brief_of

            self._require_brief(extension)
            return brief_of(self._document_for(extension, labels), self.brief_sections or ())
        match extension.lower().removeprefix("."):
            case "txt":
                return self.document()
            case "xlsx":
                from regsift._report.reader import Reader

                return Reader(self._glossary(False).as_written()).document(self.document())
        return self._readable(labels)

    def _csv(self, name: str | None = None) -> Table:
        return self.tabulate(name or self._table_names()[0])

    @checked
    def plot(self, name: str | None = None) -> Plot:
        """The plot of this name, or all of them on one sheet, as a matplotlib figure."""
        from regsift._report.plots import draw
        from regsift._report.save import figures

        return draw(figures(self._readable(), name))

    def __repr__(self) -> str:
        from regsift._report.terminal import encoding_of, to_text

        return to_text(self.document(), encoding=encoding_of(sys.stdout))

    def _repr_html_(self) -> str:
        from regsift._report.html import to_fragment

        return to_fragment(self.document())
