"""Finds the options that a sentence names, from the way that `option` spells them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from regsift._wording import BARE_WORDS, Setting

UNQUOTED = frozenset({
    "at", "brief", "correlations", "each_size", "exclude", "experiment", "firth", "folds", "footer",
    "goal", "header", "hierarchy", "impute", "keep_codes", "level", "lookahead", "max_size",
    "max_terms", "max_vif", "missing", "mix", "n", "nbest", "omit_rows", "orderings", "p_enter",
    "p_remove", "penalty", "repeats", "seed", "shapes", "sheet", "time_limit", "unweighted",
})  # fmt: skip
"""The options that take a number or True. Anything else like `time=3` is the user's own text."""

_SCALAR = r'"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?(?:e[-+]\d+)?|True|False'
_VALUE = "|".join([_SCALAR, *BARE_WORDS])
_LIST = rf"\[(?:(?:{_SCALAR})(?:, (?:{_SCALAR}))*)?\]"
_END = r"(?=[.,;:]?(?:\s|$))"
_KEYWORD = rf"(?P<name>[a-z][a-z_]*)=(?P<value>{_SCALAR}|{_LIST})?"
# For a list, the flag is repeated.
_FLAG = rf"--(?P<flag>[a-z]+(?:-[a-z]+)*)(?P<values> (?:{_VALUE})(?: --(?P=flag) (?:{_VALUE}))*)?"
_CALLED = r"\w\([^()]*\)"
QUOTED = r"(?<!\w)'[^']*'(?!\w)|`[^`]*`"
"""How a sentence sets off the user's own text."""


def settings_in(text: str, names: Iterable[str] = ()) -> list[tuple[int, int, Setting]]:
    """Each option, with where it starts and ends. None is sought within the user's `names`."""
    if "=" not in text and "--" not in text:
        return []
    theirs = [re.escape(name) for name in names if ("=" in name or "--" in name) and name in text]
    passed_over = "|".join([*sorted(theirs, key=len, reverse=True), QUOTED, _CALLED])
    places = re.finditer(rf"{passed_over}|(?<!\S)(?:{_KEYWORD}|{_FLAG}){_END}", text)
    found = [(*at.span(), _setting(at)) for at in places if at["name"] or at["flag"]]
    return [(start, end, setting) for start, end, setting in found if _is_possible(setting)]


def _setting(place: re.Match[str]) -> Setting:
    if name := place["name"]:
        spelt = place["value"] or ""
        values = _values(spelt)
        return Setting(name, values if spelt.startswith("[") else values[0] if values else ...)
    name = place["flag"].replace("-", "_")
    if name.startswith("no_"):
        return Setting(name.removeprefix("no_"), False)
    values = _values(place["values"] or "")
    return Setting(name, values if values[1:] else values[0] if values else ...)


def _values(spelt: str) -> list[object]:
    return [_value(word) for word in re.findall(rf"(?<![\w-])(?:{_VALUE})(?![\w-])", spelt)]


def _value(word: str) -> object:
    if word.startswith('"'):
        return re.sub(r"\\(.)", r"\1", word[1:-1])
    if word in ("True", "False"):
        return word == "True"
    if word in BARE_WORDS:
        return word
    return int(word) if word.removeprefix("-").isdecimal() else float(word)


def _is_possible(setting: Setting) -> bool:
    return setting.name in UNQUOTED or not isinstance(setting.value, int | float)
