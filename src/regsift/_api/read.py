"""Reading a file, to see what regsift makes of it or to override its choices."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from regsift._analyses.reading import Reading
from regsift._io.correlations import Diagonal
from regsift._io.dataset import Dataset
from regsift._io.large import is_large
from regsift._io.load import load
from regsift._io.source import ReadOptions, Source
from regsift._signatures import checked
from regsift.errors import DataError, OptionError


@checked
def read(
    path: Any,
    *,
    sheet: str | int | None = None,
    sep: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    missing: Sequence[str | float] | Mapping[Any, Any] | None = None,
    factors: Sequence[str] | None = None,
    verbatim: Sequence[str] | None = None,
    header: int | None = None,
    footer: int | None = None,
    exclude: Sequence[int] | None = None,
    keep_codes: bool = False,
    unweighted: bool = False,
    correlations: bool = False,
    n: int | None = None,
    diagonal: Diagonal | None = None,
    scheduler: str | None = None,
) -> Reading:
    r"""Read a table, and say what each column holds and which choices were made.

    Any analysis takes the result as its data. A large file is gone through, but not kept in memory.

    Args:
        path: A text, Excel, Parquet, Arrow, SPSS, Stata or SAS file; a folder or glob; or "-".
        sheet: The sheet of a workbook, by its name or its number from 1.
        sep: The separator of a text file: one character, "tab" or "space".
        decimal: The decimal mark.
        encoding: The encoding of a text file, such as cp1250.
        missing: More marks or codes that mean missing, such as -99. For one column, write
            Age=99, or in Python {"Age": [99]}.
        factors: Columns to read as categories, even if they hold numbers.
        verbatim: Columns of categories to keep as typed, with no merged spellings and NA a level.
        header: The line that holds the column names, or 0 if there is none.
        footer: How many lines at the end are not data, not counting blank ones.
        exclude: Lines that are not cases, such as units or subtotals. For cases, see omit_rows.
        keep_codes: Read the numbers behind SPSS and Stata value labels.
        unweighted: Ignore the case weight that an SPSS file declares.
        correlations: The file holds a correlation or covariance matrix, not rows.
        n: The number of cases behind that matrix.
        diagonal: What the diagonal of that matrix holds, if not ones.
        scheduler: The address of a Dask scheduler, whose workers are to read the files.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "doses.csv")
        ...     _ = file.write_text("dose;y\n1,5;3\n2,5;4\n")
        ...     reading = read(file)
        >>> reading.table["dose"].to_list()
        [1.5, 2.5]
    """
    options = ReadOptions(
        sheet=sheet,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        missing=missing,
        factors=factors,
        verbatim=verbatim,
        header=header,
        footer=footer,
        exclude=exclude,
        keep_codes=keep_codes,
        unweighted=unweighted,
        correlations=correlations,
        n=n,
        diagonal=diagonal,
        scheduler=scheduler,
    )
    if isinstance(path, Source):
        source = path if options == ReadOptions() else Source(path.path, options, path.name)
    elif isinstance(path, str | os.PathLike | bytes):
        source = Source(path, options)
    else:
        kind = type(path).__name__
        raise OptionError(f"read takes a path, not {kind}. Give a frame straight to an analysis.")
    reading = Reading(source if is_large(source) else load(source), source)
    if isinstance(data := reading.outline, Dataset):
        for name, fault in data.faults.items():
            if name not in data.labels:
                raise DataError(fault)
    return reading
