"""Columns that only name the rows, which `y ~ .` leaves out."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from regsift._io.dataset import Factor, Values

SAMPLE = 10_000
"""Rows looked at, so that the check costs the same at any size."""

DATES = "it holds dates"
CASE_WEIGHT = "it is the file's case weight"
DISTINCT = "nearly every row has its own text"
SELDOM_REPEATED = "many rows have a text that no other row has"
COUNTER, UNNAMED = "it only numbers the rows", "it has no name"
NAMING = (DISTINCT, COUNTER, UNNAMED)
"""The reasons of those labels by which a reader would know a row."""

_IDENTIFIER = re.compile(
    r"(?i:(?:.*[\W_])?(?:id|identifier)|id[\W_].*|(?:subj(?:ect)?|case|row|user|record)id)"
    r"|.*[a-z](?:ID|Id)"
)
# These may also name a quantity ("index", "sample no"), so their values must count the rows.
_COUNTER = re.compile(
    r"(?:.*[\W_])?(?:no|nr|num|number|n°|nº|#)\.?|#|obs(?:ervation)?|case|row(?:[\W_]?names?)?"
    r"|index|idx|subj(?:ect)?|participant|respondent|patient|record|sample|serial|seq"
    r"|_n_?|(?:std|run)[\W_]?order|run|trial",
    re.IGNORECASE,
)
# How this reader, pandas and R's readr call a column with an empty header.
_UNNAMED = re.compile(r"|(?:column |Unnamed: |\.\.\.)\d+|__index_level_\d+__")
_DAY = re.compile(r"(?:.*[\W_])?(?:date|datum)|date[\W_].*|day|timestamp", re.IGNORECASE)


def nearly_distinct(distinct: int, present: int) -> bool:
    return present >= 4 and distinct >= 0.9 * present


def is_mostly_new(distinct: int, alone: int, present: int) -> bool:
    """As with addresses and surnames. The share of values that are `alone` is the chance that a
    new row has a level that no model has seen (Good 1953)."""
    return distinct >= 40 and 3 * alone >= present


def by_name(columns: Mapping[str, Values]) -> dict[str, str]:
    """Columns that have no name, or whose name and numbers both mark them as labels."""
    # Wide data have thousands of names like x17, which one test dismisses.
    names = (n for n in columns if not n[-1:].isdigit() or n.startswith(("column ", "Unn", "...")))
    return {name: reason for name in names if (reason := _reason(name, columns))}


def _reason(name: str, columns: Mapping[str, Values]) -> str | None:
    if _UNNAMED.fullmatch(name):
        return UNNAMED
    identifier, day = _IDENTIFIER.fullmatch(name), _DAY.fullmatch(name)
    if not (identifier or day or _COUNTER.fullmatch(name)):
        return None
    if isinstance(values := columns[name], Factor):
        return None
    head = values[:SAMPLE].astype(float)
    head = head[np.isfinite(head)]
    if len(head) < 3:
        return None
    if day:
        # Excel counts days from 1900, so these are the years 1968 to 2064.
        return DATES if head.min() > 25_000 and head.max() < 60_000 else None
    if (head != np.round(head)).any():
        return None
    distinct = len(np.unique(head))
    counts = distinct == len(head) and head.max() < head.min() + 1.5 * distinct
    numbers = counts or (identifier and nearly_distinct(distinct, len(head)))
    return COUNTER if numbers else None
