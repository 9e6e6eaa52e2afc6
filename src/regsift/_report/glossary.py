"""Variables and terms under the names that a reader knows: labels, `Time²` and `A × B`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from regsift._report.own_words import is_ours, may_be_ours
from regsift._report.spelling import QUOTED

_LONGEST = 60
"""A longer label, such as a survey's whole question, would swamp a sentence or an equation."""
_TOKEN = re.compile(r"\w+|\S")
_GOES_ON = re.compile(r"\w|\.\w")
_VERBATIM = re.compile(rf"{QUOTED}|\S+ ~ .*")
_TO_BE_TYPED = re.compile(rf"{_VERBATIM.pattern}|\b[a-z]+\([^()]*\)|\S+(?: \* \S+)+")
_OF = re.compile(r"(?:\b(?:of|for|on|by|and|given|predicts|affects)|,) $")
_AND_SO_ON = re.compile(r"$|[?,]| on | and ")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_RECIPROCAL = re.compile(r"I\((1/(?:sqrt\([^()]*\)|[^()]*))\)")
_POWER = re.compile(r"\^(\d+)\)")


def raised(base: str, degree: int) -> str:
    """`Time²`, or `(Age in years)²`."""
    is_whole = re.fullmatch(r"[\w.]+(\([^()]*\))?|\([^()]*\)", base)
    return (base if is_whole else f"({base})") + str(degree).translate(_RAISED)


def usable(labels: Mapping[str, str], variables: Collection[str]) -> dict[str, str]:
    """The labels that say something, each made unlike any other label or name."""
    told = {
        v: text for v in variables if (text := " ".join(labels.get(v, "").split())) not in ("", v)
    }
    uses = Counter([*told.values(), *variables])
    return {v: text if uses[text] == 1 else f"{text} ({v})" for v, text in told.items()}


def brief(labels: Mapping[str, str]) -> dict[str, str]:
    """Those that can stand for their variables anywhere."""
    return {name: text for name, text in labels.items() if len(text) <= _LONGEST}


class Glossary:
    """Puts readable names into text, and leaves a word alone wherever it may not be a name.

    Args:
        names: Each variable, and each function or level of one, with how it reads.
        labels: The label of each variable that has one.
        levels: The levels of each factor, which a variable's name must not be mistaken for.
    """

    def __init__(
        self,
        names: Mapping[str, str],
        labels: Mapping[str, str],
        levels: Sequence[Collection[str]] = (),
    ) -> None:
        self.names, self.labels, self._levels = names, labels, [set(each) for each in levels]
        self._all_levels = {level for each in levels for level in each}
        self._met: set[str] = set()

    @cached_property
    def theirs(self) -> list[str]:
        """Every name and level."""
        return [*self.names, *self._all_levels]

    def as_written(self) -> Glossary:
        """One that takes each name as it takes a level: for the user's text, to be left alone."""
        return Glossary({}, {}, [self.theirs])

    @cached_property
    def _by_first_token(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in sorted(self.names, key=len, reverse=True):
            if token := _TOKEN.match(name):
                found.setdefault(token[0], []).append(name)
        return found

    def _name_at(self, text: str, start: int) -> tuple[str, str]:
        """The longest name that starts here, and how it reads; or two empty strings."""
        token = _TOKEN.match(text, start)
        for name in self._by_first_token.get(token[0], ()) if token else ():
            if text.startswith(name, start) and not _GOES_ON.match(text, start + len(name)):
                return name, self.names[name]
        # A power that is only proposed is in no design.
        if reciprocal := _RECIPROCAL.match(text, start):
            return reciprocal[0], self.equation(reciprocal[1]).replace("^2", "²")
        if text.startswith("I(", start):
            name, read = self._name_at(text, start + 2)
            if name and (power := _POWER.match(text, start + 2 + len(name))):
                return text[start : power.end()], raised(read, int(power[1]))
        return "", ""

    def _term_at(self, text: str, start: int) -> tuple[str, str]:
        """As `_name_at`, for a product of names too."""
        name, read = self._name_at(text, start)
        if name and text.startswith(":", start + len(name)):
            rest, rest_read = self._term_at(text, start + len(name) + 1)
            if rest:
                return f"{name}:{rest}", f"{read} × {rest_read}"
        return name, read

    def _is_doubtful(self, name: str) -> bool:
        """Whether this labelled name is also a level, a number or a word of our own."""
        return name in self.labels and (name in self._all_levels or may_be_ours(name))

    def text(self, text: str, *, has_formulas: bool = False) -> str:
        """Prose, in which a name that may be something else stays as it is."""
        return self._read(text, lambda *_: False, _TO_BE_TYPED if has_formulas else _VERBATIM)

    def equation(self, text: str) -> str:
        """Every lone word is a name."""
        return self._read(text, lambda *_: True)

    def title(self, text: str) -> str:
        """A result's title is some words of ours, and then what it is of."""
        return self._read(
            text, lambda start, end: _OF.search(text, 0, start) and _AND_SO_ON.match(text, end)
        )

    def _read(
        self,
        text: str,
        is_place_of_name: Callable[[int, int], object],
        verbatim: re.Pattern[str] = _VERBATIM,
    ) -> str:
        kept = [range(*at.span()) for at in verbatim.finditer(text) if not self._is_term(at[0])]
        parts, done = [], 0
        for token in _TOKEN.finditer(text) if self.names else ():
            start = token.start()
            if (
                start < done
                or text[start - 1 : start] in (".", "[")
                or any(start in k for k in kept)
            ):
                continue
            name, read = self._term_at(text, start)
            if name in self.labels:
                is_level = text.endswith(" = ", 0, start) and name in self._all_levels
                is_placed = is_place_of_name(start, start + len(name))
                is_sure = is_placed and not is_level and any(map(str.isalpha, name))
                if is_ours(text, start, name) or (self._is_doubtful(name) and not is_sure):
                    read = name
            if name:
                parts += [text[done:start], read]
                done = start + len(name)
                self._met.update(_TOKEN.findall(name), [name])
        return "".join(parts) + text[done:]

    def _is_term(self, text: str) -> bool:
        return bool(text) and self._term_at(text, 0)[0] == text

    def axis(self, label: str) -> str:
        """Our own axes are named by a capital or a symbol, so another word alone is a variable."""
        is_name = label in self.names and label.islower() and label not in ("n", "p", "r", "t", "z")
        return self.equation(label) if is_name else self.text(label)

    def entries(self, values: Sequence[Any]) -> list[Any]:
        """The cells of a text column, or the rows of a plot. A cell may be a tuple of names."""
        texts = {value for value in values if isinstance(value, str) and value}
        if any(texts and texts <= levels for levels in self._levels):
            return list(values)
        only_names = all(map(self._is_term, texts - {"Intercept"}))

        def entry(value: Any, is_name: bool) -> Any:
            if isinstance(value, tuple | list):
                return tuple(entry(item, True) for item in value)
            if not isinstance(value, str):
                return value
            if value not in self.labels or not is_name:
                return self.text(value)
            self._met.add(value)
            # Where sentences keep the name, a table ties it to its label.
            is_kept = self.names.get(value, value) == value or self._is_doubtful(value)
            return f"{self.labels[value]} ({value})" if is_kept else self.labels[value]

        return [entry(value, only_names) for value in values]

    def key(self) -> list[tuple[str, str]]:
        """The labelled variables that have been met so far, each with its label."""
        return [(name, label) for name, label in self.labels.items() if name in self._met]
