"""From blocks of cells to a dataset. Every format, at every size, passes through here."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from regsift._arrays import Ints
from regsift._io.cells import labels
from regsift._io.cells.column import ColumnReader
from regsift._io.cells.layout import no_rows
from regsift._io.cells.levels import Spelt, factors
from regsift._io.cells.marks import DeclaredMarks, key_of
from regsift._io.cells.numbers import Unreadable
from regsift._io.conventions import NO_CONVENTIONS, PLAIN, ColumnConventions, Conventions
from regsift._io.dataset import Dataset, DeferredColumns, unread
from regsift._io.forking import require_live_threads
from regsift._io.source import ReadOptions, Source
from regsift._wording import listing, option, suggestion
from regsift.errors import OptionError

_LONG = 100_000
"""Rows beyond which copying the blocks together is worth sharing among threads."""

_STARRED = re.compile(r"[-−–]?0?[.,]\d+\*+|\(0?[.,]\d+\)")

Cleaned = dict[str, pl.Series]
"""The wanted columns of a block, each as numbers or as text, with missing values as null."""


@dataclass(frozen=True)
class Metadata:
    """What a file says of its table, besides the cells.

    Attributes:
        conventions: Its separator, and any missing codes and value labels, already applied.
        matched: For each column, the missing marks that have been found and taken out.
        faults: Columns that cannot be used, each with its message.
    """

    conventions: Conventions = NO_CONVENTIONS
    case_weight: str | None = None
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    matched: Mapping[str, Sequence[str]] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)


@dataclass
class CellBlock:
    """Some rows of a table, as the format gave them.

    Attributes:
        frame: At least the wanted columns.
        names: All the table's columns.
        decimal: The decimal mark that the rest of the file shows, if it shows one.
        typed: Whether the format tells text from numbers, so that "1" was meant as text.
        file: The file's name, where it is one of several.
    """

    frame: pl.DataFrame
    names: Sequence[str]
    lines: Ints | None = None
    notes: Sequence[str] = ()
    decimal: str | None = "."
    typed: bool = False
    file: str = ""
    metadata: Metadata = Metadata()


class TableReader:
    """Reads one table, block after block, and gathers its notes and faults."""

    def __init__(
        self,
        wanted: Collection[str] | None,
        options: ReadOptions | None = None,
        name: str = "",
        expected: Conventions = NO_CONVENTIONS,
    ) -> None:
        require_live_threads()
        self.expected, self.metadata, self.marks = expected, Metadata(), DeclaredMarks((), ())
        self.wanted, self.options, self.name = wanted, options or ReadOptions(), name
        self.names: Sequence[str] = ()
        self.readers: dict[str, ColumnReader] = {}
        self.by_name: dict[str, str] | None = None
        self.faults: dict[str, str] = {}
        self.notes: dict[str, dict[str, None]] = {}
        self.rows_read = 0

    @classmethod
    def of(cls, source: Source, wanted: Collection[str] | None) -> TableReader:
        return cls(wanted, source.options, source.name, source.expected)

    def clean(self, block: CellBlock) -> Cleaned:
        if not self.names:
            self._begin(block.names, block.metadata)
        for sentence in block.notes:
            self.notes.setdefault(sentence, {})
        wanted = (series for series in block.frame if series.name in self.readers)
        cleaned = {series.name: self._guarded(series, block) for series in wanted}
        self.rows_read += block.frame.height
        return cleaned

    def dataset(self, blocks: Sequence[Cleaned], n_rows: int, lines: Ints | None) -> Dataset:
        """Cleaned blocks, joined. Each column's parts are let go as soon as it is whole."""
        columns, faults = unread(self.names, n_rows)
        sound = [name for name in self.readers if name not in self.faults]

        def joined(name: str) -> Any:
            return self.readers[name].values([block.pop(name) for block in blocks])

        if n_rows > _LONG and len(blocks) > 1:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
                read = dict(zip(sound, pool.map(joined, sound), strict=True))
        else:
            read = {name: joined(name) for name in sound}
        if spelt := {name: column for name, column in read.items() if type(column) is Spelt}:
            read |= factors(spelt)
        faults = {name: why for name, why in faults.items() if name not in self.readers}
        if self.by_name is None:
            known = {n: read.get(n, columns[n]) for n in self.readers}
            self.by_name = labels.by_name({n: v for n, v in known.items() if not callable(v)})
        found = self.by_name | {n: r.label for n, r in self.readers.items() if r.label}
        if weight := self.metadata.case_weight:
            found[weight] = labels.CASE_WEIGHT
        return Dataset(
            DeferredColumns({**columns, **read}),
            n_rows,
            self.name,
            self._notes(),
            found,
            faults | self.faults,
            lines,
            conventions=self._conventions(),
            case_weight=None if self.options.unweighted else weight,
            variable_labels=self.metadata.variable_labels,
        )

    def _conventions(self) -> Conventions:
        columns = {n: c for n, r in self.readers.items() if (c := r.conventions()) is not PLAIN}
        return replace(
            self.metadata.conventions,
            columns=columns,
            encoding=self.options.encoding,
            keep_codes=self.options.keep_codes,
        )

    def outline(self) -> Dataset:
        """No rows, but all the names, levels, labels and notes that have been met."""
        return self.dataset([{name: pl.Series(dtype=pl.Null) for name in self.readers}], 0, None)

    def turned_to(self, wanted: Collection[str] | None) -> TableReader:
        """A reader for these columns, which keeps any choices that this one has made for them."""
        other = TableReader(wanted, self.options, self.name, self.expected)
        other._begin(self.names, self.metadata)
        other.by_name = self.by_name
        other.absorb(self)
        return other

    def absorb(self, other: TableReader) -> bool:
        """Take in what a reader of later rows met, and say whether its choices agree with ours."""
        for sentence, columns in other.notes.items():
            self.notes.setdefault(sentence, {}).update(columns)
        self.faults = other.faults | self.faults
        shared = self.readers.keys() & other.readers.keys()
        agreed = [self.readers[name].absorb(other.readers[name]) for name in shared]
        return all(agreed)

    def require_rows(self) -> None:
        if not self.rows_read:
            raise no_rows(self.name or "The frame")

    def _begin(self, names: Sequence[str], metadata: Metadata) -> None:
        for key in ("factors", "verbatim"):
            for name in getattr(self.options, key) or ():
                if name not in names:
                    hint = suggestion(name, names)
                    raise OptionError(f"{option(key, [name])} names no column. {hint}")
        self.names, self.metadata, self.faults = names, metadata, dict(metadata.faults)
        self.marks = DeclaredMarks(self.options.missing or (), names)
        self.readers = {
            name: ColumnReader(name, self.options, self._expected_of(name), self._note)
            for name in names
            if self.wanted is None or name in self.wanted or name == metadata.case_weight
        }
        for name in self.readers.keys() & metadata.matched.keys():
            self.readers[name].matched.update(map(key_of, metadata.matched[name]))

    def _expected_of(self, name: str) -> ColumnConventions:
        """The marks of the user, of the file and of any model all count."""
        known, own = self.expected.column(name), self.metadata.conventions.column(name)
        if not (marks := self.marks.of(name)) and own is PLAIN:
            return known
        return known._replace(
            missing=tuple(dict.fromkeys([*marks, *own.missing, *known.missing])),
            missing_ranges=(*own.missing_ranges, *known.missing_ranges),
            value_labels=known.value_labels or own.value_labels,
        )

    def _guarded(self, series: pl.Series, block: CellBlock) -> pl.Series:
        name = series.name
        if name in self.faults or self.readers[name].takes_as_it_is(series):
            return series
        # polars would take a name such as "^a$" or "*" for a pattern.
        series = series.alias("cells")
        decimal = (self.expected.decimal if block.typed else None) or block.decimal
        try:
            return self.readers[name].clean(series, decimal, typed=block.typed)
        except Unreadable as fault:
            row, lines = fault.row, block.lines
            place = f"row {self.rows_read + row + 1}" if lines is None else f"line {lines[row]}"
            place += f" of {block.file}" if block.file and lines is not None else ""
            cell = str(series[row : row + 1].to_list()[0]).strip()[:60]
            self.faults[name] = f"Column '{name}' has '{cell}' in {place}, {fault.why}"
            if _STARRED.fullmatch(cell):
                matrix = (
                    f"If the file is a table of correlations, give {option('correlations', True)}."
                )
                self.faults[name] = f"Column '{name}' has '{cell}' in {place}. {matrix}"
            return series

    def _note(self, sentence: str, column: str) -> None:
        """Record a choice. Columns with the same sentence share it, listed at its {}."""
        self.notes.setdefault(sentence, {})[column] = None

    def _notes(self) -> tuple[str, ...]:
        notes = [s.replace("{}", listing(c)) if c else s for s, c in self.notes.items()]
        for name, reader in self.readers.items():
            if reader.kind == "text" and (merged := sorted(reader.levels.merged.items())):
                pairs = listing(f"'{was}' as '{now}'" for was, now in merged)
                keep = option("verbatim", [name])
                notes.append(f"Merged spellings in {name}: {pairs}. {keep} keeps them apart.")
        if self.options.missing:
            notes += self.marks.unmatched({n: r.matched for n, r in self.readers.items()})
        return tuple(notes)
