"""One column: its first values decide its kind, and later blocks are held to that."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

import polars as pl

from regsift._arrays import Floats
from regsift._io.cells import dates, labels, spellings
from regsift._io.cells.levels import LevelReader, Spelt, Unlisted, as_text
from regsift._io.cells.marks import is_within, key_of
from regsift._io.cells.numbers import NumberReader, Unreadable, holds_numbers
from regsift._io.conventions import ColumnConventions, Kind
from regsift._io.source import ReadOptions
from regsift._wording import option

_DAYS = "Read dates as days since 1970-01-01 in {}."
_UNCLEAR_DATES = "Kept the dates in {} as text: their format is unclear. Write them as 2024-01-31."
_DOUBTFUL = ["?", "*", "..", "...", "…", "--", "—"]
"""Among words these may be levels, but more often they are not."""
_INFINITE = [sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "nan")]
_NOT_WORDS = {*spellings.MISSING_NUMBER, *_DOUBTFUL, *_INFINITE} - {"none"}


class ColumnReader:
    """Reads one column.

    Attributes:
        expected: What the user, the file or a model has declared of it.
        label: The reason, if any, why it only names the rows.
        matched: The keys of the declared missing marks that it has held.
    """

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        expected: ColumnConventions,
        note: Callable[[str, str], None],
    ) -> None:
        self.name, self.options, self.expected, self.note = name, options, expected, note
        self.missing = {key_of(mark): mark for mark in expected.missing}
        self.has_marks = bool(self.missing or expected.missing_ranges)
        self.matched: set[float | str] = set()
        self.verbatim = expected.verbatim or name in (options.verbatim or ())
        as_factor = self.verbatim or expected.kind == "text" or name in (options.factors or ())
        self.kind: Kind | None = "text" if as_factor else None
        self.holds_codes: bool | None = None if as_factor else False
        self.label = ""
        self.date_format: str | None = None

    def conventions(self) -> ColumnConventions:
        """What was declared and decided. That numbers were numbers goes without saying."""
        if self.kind in (None, "number"):
            return self.expected
        return self.expected._replace(
            kind=self.kind, date_format=self.date_format, verbatim=self.verbatim
        )

    @cached_property
    def numbers(self) -> NumberReader:
        return NumberReader(self.name, self.options.decimal, self.note)

    @cached_property
    def levels(self) -> LevelReader:
        return LevelReader()

    def takes_as_it_is(self, series: pl.Series) -> bool:
        """A short cut for the commonest case, which counts when there are thousands of columns."""
        return self.kind == "number" and not self.has_marks and type(series.dtype) is pl.Float64

    def clean(self, series: pl.Series, decimal: str | None, *, typed: bool) -> pl.Series:
        """A block of cells as numbers or as text, with missing values as null."""
        dtype = series.dtype
        if dtype.is_numeric() and self.kind != "text":
            return self._numeric(series)
        if series.null_count() == len(series):
            return _blank(len(series))
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            self.label = "it holds neither numbers nor text"
            raise Unreadable(0, "which is neither a number nor text. Convert or drop the column.")
        if dtype.is_temporal() and self.kind != "text":
            return self._temporal(series)
        declared = self.verbatim or dtype in (pl.Categorical, pl.Enum, pl.Boolean)
        if declared and self.kind in (None, "text") and self.expected.kind in (None, "text"):
            return self._as_given(series)
        return self._text(as_text(series), decimal, typed)

    def values(self, parts: Sequence[pl.Series]) -> Floats | Spelt | Unlisted:
        """Cleaned blocks as one array. A column that has been empty so far comes as numbers."""
        if self.kind == "text":
            text = pl.concat([p if p.dtype == pl.String else p.cast(pl.String) for p in parts])
            if self.expected.value_labels and self.expected.levels:
                codes = self.expected.value_labels
                text = text.replace({c: v for c, v in codes if c not in self.expected.levels})
            # A model matches spellings to its own levels, some of which may differ only in case.
            self.levels.merge &= not self.expected.levels
            return Unlisted(text) if self.label else self.levels.read(text)
        if len(parts) == 1 and parts[0].dtype.is_numeric() and not parts[0].has_nulls():
            return parts[0].to_numpy()
        floats = [
            part if type(part.dtype) is pl.Float64 else part.cast(pl.Float64) for part in parts
        ]
        return pl.concat(floats, rechunk=True).to_numpy()

    def absorb(self, other: ColumnReader) -> bool:
        """As `TableReader.absorb`. Our own choices stand."""
        self.matched |= other.matched
        if self.holds_codes is None:
            self.holds_codes = other.holds_codes
        if self.kind is None:
            self.kind, self.label, self.date_format = other.kind, other.label, other.date_format
        if other.kind is None:
            return True
        if (self.kind, self.date_format) != (other.kind, other.date_format):
            return False
        if self.kind == "text":
            return self.levels.absorb(other.levels)
        mine, theirs = self.numbers, other.numbers
        mine.decimal, mine.unit = mine.decimal or theirs.decimal, mine.unit or theirs.unit
        return theirs.decimal in (None, mine.decimal) and theirs.unit in (None, mine.unit)

    def _numeric(self, series: pl.Series) -> pl.Series:
        if self.kind is None and series.null_count() < len(series):
            self.kind = "number"
        if series.dtype.is_decimal() or series.dtype == pl.Int128:
            series = series.cast(pl.Float64)
        for key, mark in self.missing.items():
            if isinstance(key, float):
                # A code such as 99.9 is another number in single precision.
                coded = series == key if series.dtype.is_float() else series.cast(float) == key
                if coded.any():
                    self._note_missing([mark])
                    series = series.set(coded.fill_null(False), None)
        for low, high in self.expected.missing_ranges:
            if (coded := series.cast(float).is_between(low, high).fill_null(False)).any():
                self._note_missing(as_text(series.filter(coded).unique().sort()).head(5))
                series = series.set(coded, None)
        return series

    def _note_missing(self, marks: Iterable[str]) -> None:
        for mark in filter(None, marks):
            self.matched.add(key_of(mark))
            self.note(f"Read '{mark}' as missing in {{}}.", self.name)

    def _declared_missing(self, texts: pl.Series) -> list[str]:
        """Those of these cells that are a declared mark, in any spelling unless `verbatim`."""
        if not self.has_marks:
            return []
        if self.verbatim:
            return texts.filter(texts.is_in(self.expected.missing)).unique().to_list()
        keys = ((cell, key_of(cell)) for cell in texts.drop_nulls().unique())
        ranges = self.expected.missing_ranges
        return sorted(cell for cell, key in keys if key in self.missing or is_within(key, ranges))

    def _temporal(self, series: pl.Series) -> pl.Series:
        if series.dtype in (pl.Time, pl.Duration):
            self.note("Read times as seconds in {}.", self.name)
        else:
            self.note(_DAYS, self.name)
            self.label = labels.DATES
        self.kind = self.kind or "date"
        if self.missing and series.dtype in (pl.Date, pl.Datetime):
            day = series.dt.to_string("%Y-%m-%d")
            self._note_missing(found := self._declared_missing(day))
            return dates.days(series).set(day.is_in(found).fill_null(False), None)
        return dates.days(series)

    def _as_given(self, series: pl.Series) -> pl.Series:
        """Categories that the source or the user has declared are not tidied."""
        self.kind, self.levels.merge = "text", False
        text, dtype = as_text(series), series.dtype
        self._note_missing(found := self._declared_missing(text))
        missing = ["", *found]
        order = list(dtype.categories) if isinstance(dtype, pl.Enum) else []
        order = ["False", "True"] if dtype == pl.Boolean else order
        self.levels.declared |= dict.fromkeys(level for level in order if level not in missing)
        return text.set(text.is_in(missing).fill_null(False), None)

    def _text(self, text: pl.Series, decimal: str | None, typed: bool) -> pl.Series:
        if self._has_plain_levels(text):
            self.kind = "text"
            return text
        bare = text.str.strip_chars(spellings.SPACES)
        if self.kind is None:
            self._decide(bare, typed)
        if self.holds_codes is None and len(head := self._head(bare)):
            self.holds_codes = holds_numbers(head)
        among_words = self.kind == "text" and not self.holds_codes
        gone = self._gaps(bare, spellings.MISSING if among_words else spellings.MISSING_NUMBER)
        if self.kind is None:
            return _blank(len(text))
        if self.kind == "text":
            return text.set(gone, None)
        bare = bare.set(gone, None)
        if self.kind == "number":
            return self._numeric(self.numbers.read(bare, decimal, typed=typed))
        moments = bare.str.to_datetime(self.date_format or "%Y-%m-%d", strict=False)
        if (failed := moments.is_null() & ~gone).any():
            raise Unreadable(failed.arg_true()[0], "which is not a date like the others.")
        return dates.days(moments)

    def _has_plain_levels(self, text: pl.Series) -> bool:
        """A short cut for a few words, none of which could be a number, a date or a gap."""
        if self.has_marks or self.holds_codes is not False or self.kind not in (None, "text"):
            return False
        most = min(len(text) - text.null_count(), labels.SAMPLE) // 4
        if self.expected.kind or not _are_words(text.head(20).to_list()):
            return False
        counts = text.value_counts()
        if counts.height > most or not _are_words(counts.to_series().to_list()):
            return False
        self.levels.counted = text, counts
        return True

    def _gaps(self, bare: pl.Series, marks: Collection[str]) -> pl.Series:
        """Which cells are missing. Only words are looked up, which spares a column of numbers."""
        words = bare.filter(~bare.str.contains("[0-9]$") | bare.is_in(self.expected.missing))
        words = words.unique()
        known = words.str.to_lowercase().is_in(list(marks))
        if self.kind == "text":
            # Sodium and a name are levels.
            known &= ~words.is_in(["Na", "Nan", *self.expected.levels])
        declared = self._declared_missing(bare if self.kind == "text" else words)
        found = sorted({*words.filter(known), *declared})
        self._note_missing(found)
        for sign in sorted(set(words.filter(words.is_in(_DOUBTFUL))).difference(found)):
            cure = option("missing", [sign])
            self.note(f"Kept '{sign}' as a level of {{}}. {cure} makes it missing.", self.name)
        return bare.is_in(found).fill_null(True) if found else bare.is_null()

    def _head(self, bare: pl.Series) -> pl.Series:
        """The first cells that are not missing in a column of any kind."""
        head = bare.filter(~bare.is_in(["", "NA", *self.expected.missing])).head(10 * labels.SAMPLE)
        head = head.filter(~head.str.to_lowercase().is_in(list(spellings.MISSING))).head(
            labels.SAMPLE
        )
        return head.filter(~head.is_in(self._declared_missing(head))) if self.has_marks else head

    def _decide(self, bare: pl.Series, typed: bool) -> None:
        head, as_expected = self._head(bare), self.expected.kind is not None
        levels = set() if as_expected else {"none"}
        if head.str.to_lowercase().is_in(list(spellings.MISSING_NUMBER - levels)).all():
            return
        self.kind, distinct = "text", head.str.to_lowercase().n_unique()
        # In a frame, a few repeated codes such as "1" and "2" were made text on purpose.
        coded = typed and not as_expected and distinct <= min(20, len(head) / 2)
        days = head.filter(~head.str.to_lowercase().is_in(list(spellings.MISSING_NUMBER)))
        if dates.holds_dates(days):
            self.label = labels.DATES
            self.date_format = dates.date_format(days, self.expected.date_format)
            if self.date_format:
                self.kind = "date"
                self.note(_DAYS, self.name)
            else:
                self.note(_UNCLEAR_DATES, self.name)
        elif not (coded and not head.str.contains("[.,]").any()) and holds_numbers(head):
            self.kind = "number"
            if typed:
                self.note("Read numbers stored as text in {}.", self.name)
        elif labels.nearly_distinct(distinct, len(head)):
            self.label = labels.DISTINCT
        elif labels.is_mostly_new(distinct, int(head.is_unique().sum()), len(head)):
            self.label = labels.SELDOM_REPEATED
        if self.kind == "text" and coded:
            self.holds_codes = holds_numbers(head)


def _are_words(texts: Iterable[str | None]) -> bool:
    """Whether none is a gap, and any digits are in a name such as "ward 3"."""
    words = [text.strip(spellings.SPACES) for text in set(texts) if text is not None]
    coded = [word for word in words if not word.isalpha() and any(map(str.isdigit, word))]
    are_names = (w.isascii() and w[0].isalpha() and not spellings.is_value(w) for w in coded)
    return _NOT_WORDS.isdisjoint(map(str.lower, words)) and all(are_names)


def _blank(n_rows: int) -> pl.Series:
    return pl.Series("cells").extend_constant(None, n_rows)
