"""Small pieces of English and of number formatting, shared by messages, findings and tables."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


BARE_WORDS = (
    "none", "HC0", "HC1", "HC2", "HC3", "CR1", "CR2", "HAC", "gaussian", "binomial", "poisson",
    "negative_binomial", "aic", "aicc", "bic", "holm", "pearson", "spearman", "sampled", "stepwise",
    "forward", "backward", "reliabilities", "variances", "sds",
)  # fmt: skip
"""Any other text is quoted after a flag, or it could be taken for the sentence's next word."""


class Setting(NamedTuple):
    """An option, and its value, or `...` where only the option is meant."""

    name: str
    value: object = ...

    def in_python(self) -> str:
        name, value = self
        return f"{name}=" if value is ... else f"{name}={_literal(value)}"

    def as_flag(self) -> str:
        flag, value = self.name.replace("_", "-"), self.value
        if value is ... or value is True:
            return f"--{flag}"
        if value is False:
            return f"--no-{flag}"
        values = value if isinstance(value, list | tuple) else [value]
        words = [v if isinstance(v, str) and v in BARE_WORDS else _literal(v) for v in values]
        return " ".join(f"--{flag} {word}" for word in words)


def _literal(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return '"{}"'.format(value.replace("\\", "\\\\").replace('"', '\\"'))
    return str(value)


def option(name: str, value: object = ...) -> str:
    """Spell an option as the caller would type it: `p_enter=0.1`, or `--p-enter 0.1` in a shell.

    Use it as a singular noun. `_report/spelling.py` reads it back, to put a phrase in its place.
    """
    setting = Setting(name, value)
    return setting.as_flag() if on_command_line.get() else setting.in_python()


def listing(items: Iterable[object], *, most: int = 8, last: str = "and") -> str:
    """Join as prose: "a, b and c", or "a, b and 5 more"."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def some_of(first: Sequence[str], total: int) -> str:
    """The first few of `total` things, as prose: "a, b and 40 more"."""
    rest = total - len(first)
    return listing([*first, f"{rest:,} more"] if rest else first)


def distinct(names: Sequence[str], reserved: Collection[str]) -> list[str]:
    """The names, with underscores after any that is reserved, until it is like no other."""
    taken, found = {*names, *reserved}, []
    for name in names:
        free = name
        while name in reserved and free in taken:
            free += "_"
        taken.add(free)
        found.append(free)
    return found


def count(n: float, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 row", "1,200 rows"."""
    return f"{n:,.0f} {noun if n == 1 else plural or noun + 's'}"


def left_out(name: str, reason: str) -> str:
    """The note on a column that is no candidate."""
    return f"Left out '{name}': {reason.rstrip('.')}."


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one, or else lists them."""
    from difflib import get_close_matches

    folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean '{folded[close[0]]}'?"
    return f"The choices are {listing(folded.values(), most=12)}." if folded else "There are none."


def number(value: float, digits: int = 4) -> str:
    """A number to `digits` significant figures, without an exponent where that is readable."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:.{max(digits - 1 - magnitude, 0)}f}"


def p_value(p: float) -> str:
    """A p-value as a table cell: "0.042" or "<0.001"."""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def p_phrase(p: float) -> str:
    """A p-value in a sentence: "p = 0.042" or "p < 0.001"."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
