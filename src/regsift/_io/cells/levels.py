"""A column of text as a factor."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from regsift._arrays import Ints
from regsift._io.cells import spellings
from regsift._io.dataset import Factor, Values


class Spelt(NamedTuple):
    """Cells as an Enum of their spellings, with the code of each spelling and then of a gap."""

    cells: pl.Series
    codes: Ints
    levels: tuple[str, ...]


def factors(columns: Mapping[str, Spelt]) -> dict[str, Factor]:
    """In one query, which for a short column costs more than the work in it."""
    cells = [column.cells.alias(str(at)) for at, column in enumerate(columns.values())]
    frame, found = pl.DataFrame(cells), {}
    for name, places in zip(columns, frame.select(pl.all().to_physical()), strict=True):
        filled = places.cast(pl.Int32).fill_null(-1) if places.has_nulls() else places
        found[name] = Factor(columns[name].codes.take(filled.to_numpy()), columns[name].levels)
    return found


class LevelReader:
    """Reads one column, block after block, and gives each level one spelling throughout.

    Levels that the source `declared` come first, in their own order, and are never merged.
    Cells that were `counted` already come with their counts.
    """

    def __init__(self) -> None:
        self.merge = True
        self.spellings: dict[str, str] = {}
        self.merged: dict[str, str] = {}
        self.declared: dict[str, None] = {}
        self.seen: set[str] = set()
        self.known: set[str] = set()
        self.counted: tuple[pl.Series, pl.DataFrame] | None = None

    def read(self, text: pl.Series) -> Spelt:
        counted, self.counted = self.counted, None
        table = counted[1] if counted and counted[0] is text else text.rename("text").value_counts()
        counts = [row for row in table.rows() if row[0] is not None]
        # The commonest spelling names the level; of equals, "Basel" comes before "BASEL".
        counts.sort(key=lambda row: (-row[1], row[0].isupper(), row[0]))
        found = [spelling for spelling, _ in counts]
        names = [self._level(s) for s in found] if self.merge else found
        self.seen.update(found)
        for spelling, name in zip(found, names, strict=True):
            if spelling != name and (name in self.seen or name != spelling.strip()):
                self.merged[spelling] = name
        self.known.update(names)
        levels = (*self.declared, *sorted_levels(list(self.known.difference(self.declared))))
        position = {level: code for code, level in enumerate(levels)}
        recode = np.array([*(position[name] for name in names), -1], dtype=np.int32)
        return Spelt(text.cast(pl.Enum(found)), recode, levels)

    def absorb(self, other: LevelReader) -> bool:
        """Take in the levels of later rows, and say whether they were all spelt as ours are."""
        self.merge &= other.merge
        self.declared |= other.declared
        self.seen |= other.seen
        names = {level: self._level(level) if self.merge else level for level in other.known}
        self.known.update(names.values())
        agreed = all(level == name for level, name in names.items())
        self.merged |= other.merged if agreed else {}
        return agreed

    def _level(self, spelling: str) -> str:
        tidy = unicodedata.normalize("NFC", " ".join(spelling.strip(spellings.SPACES).split()))
        return self.spellings.setdefault(spellings.level_key(tidy), tidy)


class Unlisted(NamedTuple):
    """Text that only names the rows. Its many levels are listed only if it is called."""

    text: pl.Series

    def __call__(self) -> Factor:
        return factors({"text": LevelReader().read(self.text)})["text"]


def sorted_levels(levels: Sequence[str]) -> tuple[str, ...]:
    """Alphabetically, ignoring case and accents; or by value, if all are numbers.

    A level called "None" comes first, since it is the natural reference.
    """
    if all(spellings.is_plain(level, ".") for level in levels):
        return tuple(sorted(levels, key=lambda level: (float(level), level)))
    keys = {level: unicodedata.normalize("NFKD", level.casefold()) for level in levels}
    return tuple(sorted(levels, key=lambda level: (keys[level] != "none", keys[level], level)))


def as_series(values: Values) -> pl.Series:
    """Numbers with null for NaN, or a factor as an Enum."""
    if not isinstance(values, Factor):
        return pl.Series(values, nan_to_null=True)
    levels = pl.Series([*values.levels, None], dtype=pl.Enum(values.levels))
    return levels.gather(values.codes)


def as_text(series: pl.Series) -> pl.Series:
    """Any column as people would write it: 3.0 as "3", and true as "True"."""
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = series.cast(pl.String)
    return text.str.to_titlecase() if series.dtype == pl.Boolean else text
